# Predictions from a fit.

predict.hazbayes <- function(object, newdata = NULL, type = "survival", times = NULL, ...,
                             standardise = FALSE, weights = NULL, set = NULL, versus = NULL) {
  options <- list(type = type, times = times, standardise = standardise, ...)
  env <- environment_of(object)
  variables <- Filter(function(v) !is_set(v, names(set)), object$variables)
  weights <- substitute(weights)
  scope <- new_scope(newdata, parent.frame(), substitute(newdata))
  weights <- as_expression(weights, scope)

  table <- NULL
  if (!is.null(newdata)) {
    table <- new_data_table(variables, scope, env)
  } else if (length(variables) > 0) {
    table <- object$problem$table
    if (isTRUE(standardise)) options$weights <- object$problem$options$weights
  }
  if (!is.null(weights)) {
    if (is.null(newdata)) abort("`weights` needs `newdata`")
    options$weights <- extra_label(weights, "weights")
    table$columns[[options$weights]] <- as_column(evaluate(weights, scope), options$weights)
  }

  result <- checked(.Call(
    C_predictions, object$bytes, as_settings(options, "predict"),
    recompute_setting(set, "set", object$variables, env),
    recompute_setting(versus, "versus", object$variables, env),
    table
  ))
  tell(result$notes)
  predictions_frame(result, table$rows %||% 1L)
}

environment_of <- function(fit) {
  if (is.null(fit$formula)) baseenv() else environment(fit$formula)
}

is_set <- function(variable, names) {
  length(variable$inputs) > 0 && all(variable$inputs %in% names)
}

# The fit's columns for new data. `env` is where the fit's own functions and constants are found.
new_data_table <- function(variables, scope, env) {
  scope$data <- as.data.frame(scope$data, optional = TRUE)
  scope$env <- env
  new_table(as.list(recompute(variables, scope)), seq_len(nrow(scope$data)), scope$source)
}

predictions_frame <- function(result, rows) {
  columns <- result$columns
  columns$row <- rows[columns$row]
  columns$extrapolated <- as.logical(columns$extrapolated)
  columns$negative_draws <- as.integer(columns$negative_draws)
  frame <- list2DF(columns[lengths(columns) > 0])
  structure(frame, title = result$title, estimate = result$estimate)
}
