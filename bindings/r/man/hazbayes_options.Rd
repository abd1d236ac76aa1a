\name{hazbayes_options}
\alias{hazbayes_options}
\title{List the options}
\description{
The options of \code{\link{hazbayes}} and \code{\link{predict.hazbayes}}, which are the command's
with \code{_} for \code{-}. A switch takes \code{TRUE}, and a list of numbers a vector. An option
that repeats takes a named list, as in \code{coef_bounds = list(age = c(0, Inf))}.
}
\usage{
hazbayes_options(of = c("fit", "predict", "check", "summary"))
}
\arguments{
\item{of}{Whose options to list.}
}
\value{A data frame with the columns \code{name}, \code{repeats} and \code{help}.}
\examples{
with(hazbayes_options(), writeLines(formatDL(name, help)))
}
