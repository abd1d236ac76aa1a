\name{summary.hazbayes}
\alias{summary.hazbayes}
\alias{print.hazbayes}
\alias{print.summary.hazbayes}
\alias{coef.hazbayes}
\alias{confint.hazbayes}
\alias{vcov.hazbayes}
\alias{nobs.hazbayes}
\alias{as.matrix.hazbayes}
\alias{as_draws.hazbayes}
\title{Summaries and draws of a fit}
\description{Posterior summaries in the data's own units.}
\usage{
\method{summary}{hazbayes}(object, level = NULL, hypothesis = NULL, ...)
\method{coef}{hazbayes}(object, complete = TRUE, ...)
\method{confint}{hazbayes}(object, parm, level = 0.95, ...)
\method{vcov}{hazbayes}(object, complete = TRUE, ...)
\method{nobs}{hazbayes}(object, ...)
}
\arguments{
\item{object}{A fit from \code{\link{hazbayes}} or \code{\link{load_fit}}.}
\item{parm}{Names or positions of coefficients; by default all.}
\item{level}{The probability within each equal-tailed credible interval.}
\item{hypothesis}{Statements about the coefficients, such as \code{"exp(arm) < 0.8"}, whose
  probabilities are wanted.}
\item{complete}{Makes no difference, since a fit has no aliased coefficients.}
\item{\dots}{Not used.}
}
\value{
\code{coef}, \code{confint} and \code{vcov} give posterior means, intervals and covariances. An effect
that changes with time has an entry for each interval, named as in \code{"chemo (10, 20]"}.
\code{nobs} gives the number of rows used.

\code{summary} gives a list that prints as the fit does. It has the fields of the command's JSON,
among them:
\item{coefficients}{A data frame of the constant effects.}
\item{curves}{A data frame with a row for each changing effect and interval. Its
  \code{jump_probability} is that of a jump at the interval's start.}
\item{pieces}{For each changing effect, the probabilities of 1, 2, \dots pieces.}
\item{smooths}{A data frame with each \code{s(x)} at many values of \code{x}, centred over the rows.}
\item{groups, group_effects}{Data frames: the SD of each group effect, and each level's effect on the
  log hazard.}
\item{hypotheses, prior_sensitivity}{Data frames: each statement's probability, and how much the
  prior drives each constant effect.}
\item{gamma}{The posterior of the power, if it was estimated.}
\item{converged, cuts, notes}{Whether the chains converged, the interior cuts, and what to know.}
}
\section{Draws}{
\code{posterior::as_draws(fit)} and its relatives give every draw. \code{beta[j]} is the effect of
\code{fit$covariates[j]}, and \code{beta[j,k]} that effect in interval \code{k}. \code{lambda[k]} is
the hazard where every covariate is 0. Row \code{g} of \code{groups} has \code{sd[g]}, \code{b[g,l]} for
its levels, and \code{cor[g,h]}. In \code{as_draws(fit, named = TRUE)} and \code{as.matrix(fit)},
coefficients go by their own names.
}
\section{Other packages}{
A fit has methods for \code{tidy} and \code{glance} in \pkg{broom}, and for \pkg{emmeans}.
}
\examples{
fit <- hazbayes(Surv(time, status) ~ age + factor(sex), survival::lung, seed = 1)
summary(fit)$coefficients
exp(confint(fit, level = 0.9))
if (requireNamespace("posterior", quietly = TRUE)) {
  mean(posterior::as_draws_df(fit)[["beta[1]"]] > 0)
}
}
