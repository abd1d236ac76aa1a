\name{save_fit}
\alias{save_fit}
\alias{load_fit}
\title{Share a fit with the command and Python}
\description{
Writes and reads the fit files of the \command{hazbayes} command. They hold the draws and the
criteria, but no row of the data.
}
\usage{
save_fit(fit, file)
load_fit(file)
}
\arguments{
\item{fit}{A fit from \code{\link{hazbayes}} or \code{load_fit}. \code{save_report} also takes the
  result of \code{\link{check_fit}}.}
\item{file}{The path.}
}
\details{
A file knows \code{log(x)}, \code{factor(x)} and interactions, but holds no R code. To predict from
a loaded fit with a term such as \code{I(x^2)}, give it a column of that name. Within R,
\code{\link{saveRDS}} keeps everything.
}
\value{\code{save_fit} gives the path, invisibly, and \code{load_fit} the fit.}
\examples{
fit <- hazbayes(Surv(entry, exit, death) ~ sex, hazbayes_data("channing"), seed = 1)
file <- save_fit(fit, tempfile())
predict(load_fit(file), data.frame(sex = "male"), times = 960, given = 840)
}
