\name{plot.hazbayes}
\alias{plot.hazbayes}
\alias{save_report}
\title{Plot a fit, or write its report}
\description{
\code{plot} draws one plot with base graphics. \code{save_report} writes them all, with the summary,
to one HTML file that works offline.
}
\usage{
\method{plot}{hazbayes}(x, type = NULL, newdata = NULL, given = NULL, ...)
save_report(fit, file, newdata = NULL, given = NULL)
}
\arguments{
\item{x, fit}{A fit from \code{\link{hazbayes}} or \code{\link{load_fit}}.}
\item{type}{\code{"effects"}, \code{"curves"}, \code{"jumps"}, \code{"pieces"}, \code{"gamma"},
  \code{"survival"}, \code{"hazard"}, \code{"observed"}, \code{"trace"} or \code{"rank"}. The default
  is \code{"curves"} if an effect changes with time and there is no \code{newdata}, and otherwise
  \code{"survival"}.}
\item{newdata}{The subjects whose survival and hazard are drawn; by default typical ones.}
\item{given}{The time to which survival is taken as given.}
\item{\dots}{Arguments for each panel's frame, such as \code{main}, \code{xlab} or \code{ylim}.}
\item{file}{The path to write.}
}
\value{Invisibly, the plot's caption or the path.}
\examples{
fit <- hazbayes(Surv(left, right, type = "interval2") ~ dynamic(chemo),
                hazbayes_data("cosmesis"), seed = 1)
plot(fit, xlab = "Months")
plot(fit, "observed")
save_report(fit, tempfile(fileext = ".html"))
}
