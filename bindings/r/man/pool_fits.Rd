\name{pool_fits}
\alias{pool_fits}
\alias{summary.hazbayes_pool}
\title{Pool fits to multiply imputed data}
\description{Stacks as many draws from each fit as the shortest has, which averages the posterior over
the imputations. Use 20 imputations or more.}
\usage{
pool_fits(fits)
\method{summary}{hazbayes_pool}(object, level = NULL, hypothesis = NULL, ...)
}
\arguments{
\item{fits}{A list of fits of one model, or the result of \code{with()} on imputations from
  \pkg{mice}.}
\item{object}{The result of \code{pool_fits}.}
\item{level, hypothesis}{As for \code{\link{summary.hazbayes}}.}
\item{\dots}{Not used.}
}
\value{
An object with methods for \code{print}, \code{summary}, \code{coef}, \code{confint}, \code{vcov},
\code{as.matrix}, \code{tidy} and \code{as_draws}, which cover the constant effects, and for
\code{\link[=predict.hazbayes]{predict}}. Without \code{newdata}, each fit predicts for its own rows.
}
\examples{
lung <- survival::lung
fill <- function(seed) {
  gaps <- is.na(lung$meal.cal)
  lung$meal.cal[gaps] <- sample(lung$meal.cal[!gaps], sum(gaps))
  hazbayes(Surv(time, status) ~ sex + I(meal.cal / 1000), lung, seed = seed)
}
summary(pool_fits(lapply(1:3, fill)), hypothesis = "sex < 0")
}
