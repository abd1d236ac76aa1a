# Printing and summarising a fit.

print.hazbayes <- function(x, ...) {
  # Printing a list hands these to each of its elements.
  refuse_dots(..., passing = names(formals(print.default)))
  cat(x$text)
  invisible(x)
}

summary.hazbayes <- function(object, level = NULL, hypothesis = NULL, ...) {
  refuse_dots(...)
  options <- as_settings(list(level = level, hypothesis = hypothesis), "summary")
  if (length(options) > 0) object <- checked(.Call(C_fit_summarised, object$bytes, options))
  summary <- object$summary
  named <- c("coefficients", "curves", "smooths", "groups", "prior_sensitivity")
  summary[named] <- lapply(named, function(name) with_transitions(summary[[name]]))
  if (has_states(object)) {
    summary$by_transition <- summary$transitions
    counts <- c("from", "to", "count", "at_risk")
    summary$transitions <- records_as_frame(summary$transitions, counts)
  }
  statistics <- c("mean", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail", "mcse")
  coefficients <- records_as_frame(summary$coefficients, statistics)
  rownames(coefficients) <- vapply(summary$coefficients, `[[`, "", "name")
  by_interval <- function(curve) {
    jumps <- c(NA, curve$jump_probability)
    intervals <- intervals_of(object, curve[["cuts"]])
    data.frame(name = curve$name, intervals, curve[statistics], jump_probability = jumps)
  }
  pieces <- lapply(summary$curves, `[[`, "pieces")
  names(pieces) <- vapply(summary$curves, `[[`, "", "name")
  summary[c("coefficients", "curves", "pieces", "text")] <- list(
    coefficients, do.call(rbind, lapply(summary$curves, by_interval)), pieces, object$text
  )
  summary[c("smooths", "groups", "group_effects")] <- list(
    smooths_frame(summary$smooths), groups_frame(summary$groups, statistics),
    group_effects_frame(summary$groups)
  )
  summary$hypotheses <- hypotheses_frame(summary)
  summary$prior_sensitivity <- records_as_frame(
    summary$prior_sensitivity, c("name", "mean_shift", "sd_change", "prior_driven")
  )
  summary$notes <- as.character(summary$notes)
  structure(summary, class = "summary.hazbayes")
}

smooths_frame <- function(smooths) {
  points <- function(smooth) data.frame(smooth[c("name", "x", "mean", "lower", "upper")])
  do.call(rbind, lapply(smooths, points))
}

groups_frame <- function(groups, statistics) {
  row <- function(group) {
    data.frame(
      group[c("name", "term")], records_as_frame(list(group$sd), statistics),
      median_hazard_ratio = group$median_hazard_ratio$estimate %||% NA_real_
    )
  }
  do.call(rbind, lapply(groups, row))
}

group_effects_frame <- function(groups) {
  rows <- function(group) {
    levels <- records_as_frame(group$levels, c("name", "mean", "sd", "lower", "upper"))
    data.frame(group[c("name", "term")], level = levels$name, levels[-1])
  }
  do.call(rbind, lapply(groups, rows))
}

hypotheses_frame <- function(summary) {
  records_as_frame(with_transitions(summary$hypotheses, "text"), c("text", "probability", "mcse"))
}

print.summary.hazbayes <- print.hazbayes

nobs.hazbayes <- function(object, ...) {
  refuse_dots(..., passing = "use.fallback")
  as.integer(object$summary$rows)
}

intervals_of <- function(fit, cuts = NULL) {
  cuts <- cuts %||% fit$summary[["cuts"]]
  data.frame(start = c(0, cuts), end = c(cuts, Inf))
}
