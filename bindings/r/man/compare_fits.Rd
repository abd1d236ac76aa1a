\name{compare_fits}
\alias{compare_fits}
\alias{loo.hazbayes}
\title{Compare fits}
\description{Ranks fits to the same rows by how well they predict a subject left out.}
\usage{
compare_fits(...)
}
\arguments{
\item{\dots}{Two or more fits, with names if you like.}
}
\details{
Criteria are computed each time they are needed, unless the fit was made with
\code{criteria = TRUE}.

\code{loo::loo(fit)} gives the same PSIS-LOO in a form that \code{loo::loo_compare} takes. It has a
point for each subject, repeated by its weight. Monte Carlo errors, effective sample sizes and each
point's \code{p_loo} are \code{NA}.
}
\value{
A data frame with a row for each fit, the best first: PSIS-LOO and LPML, their differences from
the best with standard errors, WAIC and DIC.
}
\examples{
channing <- hazbayes_data("channing")
proportional <- hazbayes(Surv(entry, exit, death) ~ sex, channing, seed = 1)
additive <- update(proportional, gamma = 1)
compare_fits(proportional, additive)
if (requireNamespace("loo", quietly = TRUE)) {
  loo::loo_compare(loo::loo(proportional), loo::loo(additive))
}
}
