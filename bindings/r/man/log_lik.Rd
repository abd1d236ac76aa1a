\name{log_lik}
\alias{log_lik}
\alias{log_lik.hazbayes}
\title{Each subject's log-likelihood in every draw}
\description{The matrix behind the fit's criteria, for tools such as \pkg{loo}.}
\usage{
log_lik(object, ...)
}
\arguments{
\item{object}{A fit from \code{\link{hazbayes}}. Other objects go to the generic of \pkg{rstantools}.}
\item{\dots}{Not used for a fit.}
}
\value{
A matrix with a row for each draw, chain after chain, and a column for each subject. A subject is
repeated for each that its weight stands for. It may have at most 250 million values.
}
\examples{
dim(log_lik(hazbayes(Surv(time, status) ~ age, survival::lung, seed = 1)))
}
