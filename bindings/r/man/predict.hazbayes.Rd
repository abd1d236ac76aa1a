\name{predict.hazbayes}
\alias{predict.hazbayes}
\title{Predict from a fit}
\description{Predictions for single rows or their average, with credible intervals.}
\usage{
\method{predict}{hazbayes}(object, newdata = NULL, type = NULL, times = NULL, ...,
        standardise = FALSE, weights = NULL, set = NULL, versus = NULL, id = NULL,
        draws = FALSE)
}
\arguments{
\item{object}{A fit from \code{\link{hazbayes}} or \code{\link{load_fit}}.}
\item{newdata}{A data frame; by default the rows that were fitted.}
\item{type}{\code{"survival"} (the default), \code{"hazard"}, \code{"cumulative-hazard"}, \code{"rmst"} or
  \code{"median"}. With several kinds of event, \code{"probability"} (the default),
  \code{"time-in-state"} or either hazard; the result then has a column \code{state}.}
\item{times}{The times; by default a few that span the follow-up.}
\item{\dots}{\code{given}, \code{from}, \code{contrast}, \code{level} and \code{threads}: see
  \code{\link{hazbayes_options}("predict")}.}
\item{standardise}{Whether to average over the subjects.}
\item{weights}{Weights for that average, looked up in \code{newdata}. The fitted rows keep the
  weights of the fit.}
\item{set}{A named list of values to give every row. If it covers the whole model, no data are
  needed.}
\item{versus}{A named list of values for a second setting, to compare with the first.}
\item{id}{Each row's subject. A subject's start-stop rows are then its covariate path, and give one
  curve.}
\item{draws}{Whether to give a matrix of every draw, with a column for each prediction, instead.}
}
\value{
A data frame with the columns \code{row}, \code{time}, \code{mean}, \code{lower}, \code{upper},
\code{extrapolated} and \code{negative_draws}. An average has no \code{row}, and a median no
\code{time}. For medians and ratios \code{mean} holds the posterior median, as the attribute
\code{estimate} says. The attribute \code{title} says what was predicted.
}
\examples{
fit <- hazbayes(Surv(time, status) ~ poly(age, 2) + factor(sex), survival::lung, seed = 1)
predict(fit, data.frame(age = c(50, 70), sex = 2), times = 365)

# The days gained in the first year, averaged over these patients' ages
predict(fit, type = "rmst", times = 365, standardise = TRUE,
        set = list(sex = 2), versus = list(sex = 1))
}
