\name{hazbayes_data}
\alias{hazbayes_data}
\title{Example data}
\description{
\describe{
\item{\code{"centres"}}{A simulated trial: \code{months} until a patient \code{died}, with \code{arm},
  \code{age} and \code{centre}.}
\item{\code{"channing"}}{Residents of Channing House: age in months at \code{entry} and at
  \code{exit}, \code{death} and \code{sex}.}
\item{\code{"cosmesis"}}{Months to breast deterioration, known to lie between \code{left} and
  \code{right}, with or without \code{chemo}.}
\item{\code{"remission"}}{A simulated trial, as rows from \code{start} to \code{stop} for each
  \code{id}: the \code{state} entered, with \code{arm} and \code{age}.}
}
}
\usage{
hazbayes_data(name)
}
\arguments{
\item{name}{The data set.}
}
\value{A data frame.}
\source{Hyde (1980) and Finkelstein and Wolfe (1985), both as in the R package KMsurv.}
\examples{
head(hazbayes_data("channing"))
}
