# How well a fit describes some data.

check_fit <- function(fit, newdata = NULL, times = NULL, ...) {
  require_fit(fit, "fit")
  result <- run_checks(fit, newdata, substitute(newdata), list(times = times, ...), plots = TRUE)
  checks <- result$fields
  agreement <- c("predicted", "observed", "lower", "upper")
  in_groups <- function(at) {
    data.frame(time = rep(at$time, length(at$groups)), records_as_frame(at$groups, agreement))
  }
  if (has_states(fit)) {
    checks$constant_effect <- with_transitions(checks$constant_effect)
    with_mean <- function(own) replace(own, "concordance", list(own$concordance$mean))
    checks$transitions <- records_as_frame(
      lapply(checks$transitions, with_mean),
      c("from", "to", "events", "expected_events", "concordance")
    )
  } else {
    checks$calibration_groups <- do.call(rbind, lapply(checks$calibration, in_groups))
  }
  frames <- list(
    brier = c("time", "mean", "without_covariates"),
    calibration = c("time", if (has_states(fit)) "state", agreement),
    constant_effect = c("name", "probability", "evidence", "change"),
    unavailable = c("measure", "reason")
  )
  checks[names(frames)] <- Map(records_as_frame, checks[names(frames)], frames)
  checks$notes <- as.character(checks$notes)
  structure(c(checks, result[c("residuals", "plots", "text", "html")]), class = "hazbayes_checks")
}

run_checks <- function(fit, newdata, expression, options = list(), plots = FALSE) {
  if (is.null(newdata)) {
    data <- require_problem(fit, "pass `newdata`")
    rows <- (data$whole %||% data$table)$rows
  } else {
    data <- followed_table(fit, new_scope(newdata, environment_of(fit), expression))
    rows <- data$rows
  }
  options <- as_settings(options, "check")
  data <- with_named_columns(data, newdata, options)
  result <- checked(.Call(C_checks, fit$bytes, data, options, plots))
  result$residuals$row <- rows[result$residuals$row]
  if (has_states(fit)) result$residuals$transition <- as.character(result$transitions)
  result$residuals <- list2DF(result$residuals)
  result
}

require_problem <- function(fit, remedy) {
  fit$problem %||% abort("a fit from a file does not hold its data; ", remedy)
}

# New data with their response. What the fit took from outside its data frame, they must have.
followed_table <- function(fit, scope) {
  table <- new_data_table(c(fit$variables, optional_variables(fit, scope$data)), scope, scope$env)
  if (!is.null(fit$formula)) {
    entry <- as_expression(fit$call$entry, scope)
    is_constant <- function(name) {
      value <- get0(name, scope$env)
      is.vector(value) && length(value) < nobs(fit)
    }
    inputs <- c(all.vars(fit$formula[[2]]), all.vars(entry))
    require_columns(Filter(Negate(is_constant), inputs), scope)
    columns <- read_response(fit$formula[[2]], entry, scope)$columns
    table$columns[names(columns)] <- Map(as_column, columns, names(columns))
  }
  with_columns(table, scope$data, fit$data_columns)
}

# The columns that options such as `id` and `subset` name.
with_named_columns <- function(table, newdata, options) {
  if (is.null(newdata)) {
    return(table)
  }
  tested <- if (!is.null(options$subset)) all.vars(str2lang(options$subset))
  with_columns(table, newdata, c(options$id, options$weights, tested))
}

plot.hazbayes_checks <- function(x, type = names(x$plots)[1], ...) {
  if (!isTRUE(type %in% names(x$plots))) abort("`type` must be one of ", toString(names(x$plots)))
  draw_plot(x$plots[[type]], ...)
}

residuals.hazbayes <- function(object, type = c("martingale", "deviance"), newdata = NULL, ...) {
  refuse_dots(...)
  rows <- run_checks(object, newdata, substitute(newdata))$residuals
  by_row(rows, match.arg(type))
}

fitted.hazbayes <- function(object, type = c("risk", "expected"), newdata = NULL, ...) {
  refuse_dots(...)
  rows <- run_checks(object, newdata, substitute(newdata))$residuals
  by_row(rows, match.arg(type))
}

by_row <- function(rows, column) {
  labels <- if (is.null(rows$transition)) rows$row else paste0(rows$transition, ": ", rows$row)
  stats::setNames(rows[[column]], labels)
}
