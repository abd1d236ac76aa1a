# Predictions from a fit.

predict.hazbayes <- function(object, newdata = NULL, type = NULL, times = NULL, ...,
                             standardise = FALSE, weights = NULL, set = NULL, versus = NULL,
                             id = NULL, draws = FALSE) {
  scope <- new_scope(newdata, parent.frame(), substitute(newdata))
  extras <- lapply(list(weights = substitute(weights), id = substitute(id)), as_expression, scope)
  requests <- lapply(
    if (inherits(object, "hazbayes_pool")) object$fits else list(object),
    prediction_request,
    scope = scope, extras = Filter(Negate(is.null), extras), set = set, versus = versus,
    options = list(type = type, times = times, standardise = standardise, ...)
  )
  result <- checked(.Call(C_predictions, requests, isTRUE(draws)))
  tell(result$notes)
  if (isTRUE(draws)) do.call(cbind, result$draws) else predictions_frame(result, requests[[1]])
}

# `extras` are the arguments that stand for columns.
prediction_request <- function(fit, scope, extras, set, versus, options) {
  env <- environment_of(fit)
  variables <- Filter(function(v) !is_set(v, names(set)), fit$variables)
  labels <- Map(extra_label, extras, names(extras))
  table <- NULL
  if (!is.null(scope$data)) {
    table <- new_data_table(c(variables, optional_variables(fit, scope$data)), scope, env)
    table$columns[unlist(labels)] <- Map(as_column, lapply(extras, evaluate, scope), labels)
    table <- with_columns(table, scope$data, fit$data_columns)
  } else if (length(variables) > 0 || length(extras) > 0) {
    table <- fit$problem$table
    absent <- names(Filter(function(label) is.null(table$columns[[label]]), labels))
    if (length(absent) > 0) abort("`", absent[1], "` needs `newdata`")
    if (isTRUE(options$standardise)) options$weights <- fit$problem$options$weights
  }
  options[names(labels)] <- labels
  list(
    bytes = fit$bytes, options = as_settings(options, "predict"), table = table,
    set = recompute_setting(set, "set", fit$variables, env),
    versus = recompute_setting(versus, "versus", fit$variables, env)
  )
}

optional_variables <- function(fit, data) {
  Filter(function(variable) is_set(variable, names(data)), fit$optional_variables)
}

# Adds those of the named columns that the data have and the table lacks.
with_columns <- function(table, data, names) {
  names <- setdiff(intersect(names, names(data)), names(table$columns))
  table$columns[names] <- Map(as_column, as.list(data)[names], names)
  table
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

predictions_frame <- function(result, request) {
  columns <- result$columns
  if (!is.null(request$options[["id"]])) {
    columns <- c(list(id = request$table$columns[[request$options[["id"]]]][columns$row]), columns)
  }
  columns$row <- (request$table$rows %||% 1L)[columns$row]
  columns$state <- factor(columns$state, seq_along(result$states), as.character(result$states))
  columns$extrapolated <- as.logical(columns$extrapolated)
  columns$negative_draws <- as.integer(columns$negative_draws)
  frame <- list2DF(columns[lengths(columns) > 0])
  structure(frame, title = result$title, estimate = result$estimate)
}
