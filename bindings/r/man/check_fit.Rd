\name{check_fit}
\alias{check_fit}
\alias{plot.hazbayes_checks}
\alias{residuals.hazbayes}
\alias{fitted.hazbayes}
\title{How well a fit describes some data}
\description{Concordance, Brier score, calibration, residuals and evidence against constant effects,
on the fitted data or on new data.}
\usage{
check_fit(fit, newdata = NULL, times = NULL, ...)
\method{plot}{hazbayes_checks}(x, type = names(x$plots)[1], ...)
\method{residuals}{hazbayes}(object, type = c("martingale", "deviance"), newdata = NULL, ...)
\method{fitted}{hazbayes}(object, type = c("risk", "expected"), newdata = NULL, ...)
}
\arguments{
\item{fit, object}{A fit from \code{\link{hazbayes}} or \code{\link{load_fit}}.}
\item{newdata}{A data frame with the response and the covariates; by default the fitted rows.}
\item{times}{The times for the Brier score and calibration; by default the quartiles of the event
  times.}
\item{x}{The result of \code{check_fit}.}
\item{type}{For \code{plot}, \code{"observed"}, \code{"calibration"}, \code{"constancy"} or
  \code{"residuals"}. For \code{fitted}, the centred log risk, which under proportional hazards is
  the linear predictor, or the expected number of events.}
\item{\dots}{For \code{check_fit}, \code{given}, \code{level} and the rest of
  \code{\link{hazbayes_options}("check")}, with columns and conditions as text. For \code{plot},
  graphical parameters.}
}
\value{
\code{check_fit} gives a list that prints as tables, and that \code{\link{save_report}} can write:
\item{concordance}{Harrell's C, as \code{mean}, \code{sd}, \code{lower} and \code{upper}.}
\item{brier, calibration, calibration_groups}{Data frames, by time.}
\item{constant_effect}{A data frame whose \code{probability} is small where an effect changes with
  time.}
\item{residuals}{A data frame with a line for each \code{row} used.}
\item{unavailable}{The measures that the design does not allow, with the reasons.}

\code{residuals} and \code{fitted} give a number for each row used, named by the row's position.
}
\examples{
fit <- hazbayes(Surv(time, status) ~ factor(trt) + karno, survival::veteran, seed = 1)
checks <- check_fit(fit, times = c(90, 180))
checks
plot(checks, "constancy")
head(residuals(fit, "deviance"))
}
