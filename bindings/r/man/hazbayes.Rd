\name{hazbayes}
\alias{hazbayes}
\title{Fit a Bayesian survival regression}
\description{
Fits a Box-Cox hazards model, which runs from proportional to additive hazards, or a Cox model
whose effects change with time. Sampling goes on until the chains converge.
}
\usage{
hazbayes(formula, data = NULL, weights = NULL, subset = NULL,
         na.action = getOption("na.action"), id = NULL, entry = NULL,
         gamma = 0, ..., seed = NULL, progress = interactive())
}
\arguments{
\item{formula}{A \code{\link[survival]{Surv}} response, \code{~}, and the terms.}
\item{data}{A data frame. Names that it lacks are looked up where the formula was written.}
\item{weights}{Whole numbers that say how many identical rows each row stands for.}
\item{subset}{The rows to use.}
\item{na.action}{What to do with missing values. Under \code{na.omit}, \code{na.exclude} and
  \code{na.pass} their rows are dropped and listed. An interval that lacks one end is censored, not
  missing.}
\item{id}{Each row's subject, for start-stop rows.}
\item{entry}{Times of delayed entry, for a response that does not hold them.}
\item{gamma}{From 0 (proportional hazards) to 1 (additive hazards), or \code{"estimate"}.}
\item{\dots}{Further options by name, such as \code{cuts = c(10, 20)}, \code{effects = "dynamic"},
  \code{coef_prior = "normal(0, 10)"}, \code{prior = list(age = "student_t(3, 0, 0.1)")},
  \code{chains}, \code{draws} or \code{threads}.
  \code{\link{hazbayes_options}} lists them all. A factor status gives several kinds of event;
  \code{transition = list(death = list(terms = ~ . + age, gamma = 1))} then changes some transitions
  alone.}
\item{seed}{A whole number, which gives the same draws as the \command{hazbayes} command's
  \option{--seed}. By default it comes from R's generator, so \code{\link{set.seed}} repeats a fit.}
\item{progress}{Whether to show progress once a fit has taken a second.}
}
\section{Responses}{
Every type of \code{Surv} works. An event is coded 0/1, \code{FALSE}/\code{TRUE} or,
by R's rule, 1/2 with 2 the event. For delayed entry with intervals, write
\code{Surv(left, right, type = "interval2", entry = age)}.

Write \code{Surv()} in the formula itself where you can. Rows whose entry equals their exit are
then kept, and impossible times are an error. A \code{Surv} object made beforehand has already
turned both into missing values, so they are dropped and listed.
}
\section{Terms}{
\code{varying(x)} gives a term an effect in each interval, \code{dynamic(x)} one that jumps at times
learnt from the data, and \code{constant(x)} one effect throughout. \code{strata(x)} gives each
level its own baseline. Other calls, such as \code{I(x^2)}, \code{poly(x, 2)} and
\code{splines::ns(x, 3)}, work as in \code{\link{lm}}. A factor, ordered or not, is coded against
its first level in use, unless it has contrasts of its own or \code{options(contrasts = )} is changed.
Durations, and differences of dates, are counted in days.

\code{s(x)} is a smooth effect and \code{offset(x)} is added to the log hazard. Group effects are
written as in \pkg{lme4}: \code{(1 | centre)}, \code{(1 + x | centre)} or \code{(1 | centre/ward)}.
\code{cluster(g)}, and the option \code{sampling_weights}, give intervals that match robust standard
errors. When a subject of \code{id} has several events, a subject effect is added unless
\code{subject_effect = FALSE}. Many small strata, such as matched pairs, are fitted by the partial
likelihood, which gives no predictions.
}
\section{Conditions}{
Errors have the class \code{hazbayes_error}, and also \code{hazbayes_input_error} when the data,
formula or options are at fault. A fit that has not converged gives a
\code{hazbayes_convergence_warning}. Dropped rows are reported as messages.
}
\value{
An object of class \code{hazbayes}. It holds the draws and the columns that were fitted, and
\code{\link{saveRDS}} keeps it whole.
}
\seealso{
\code{\link{summary.hazbayes}}, \code{\link{predict.hazbayes}}, \code{\link{plot.hazbayes}},
\code{\link{compare_fits}}, \code{\link{save_fit}}
}
\examples{
set.seed(1)
hazbayes(Surv(entry, exit, death) ~ sex, hazbayes_data("channing"), gamma = 0.5)

hazbayes(Surv(left, right, type = "interval2") ~ dynamic(chemo),
         hazbayes_data("cosmesis"), cuts = c(10, 20, 30))
}
