# Who computes an expression. The library does wherever it can, so that a saved fit keeps the
# expression. R computes the rest, such as poly(x, 2), and passes columns named after it.

# The calls in which the library reads labels, or moments in time, as R would.
take_labels <- c("== text", "is.na", "coalesce", "factor", "as.factor", "as.Date", "-")
take_moments <- c("is.na", "coalesce", "pmin", "pmax", "-")

# Gives an expression's `text` in the library's formula, and the `variables` that it reads.
read_value <- function(expression, scope) {
  if (!is_delegated(expression, scope)) {
    return(as_part(new_variable(expression, scope)))
  }
  inputs <- lapply(lapply(all.vars(expression), as.name), new_variable, scope)
  names(inputs) <- vapply(inputs, `[[`, "", "label")
  list(text = label_of(expression), variables = inputs)
}

as_part <- function(variable) {
  text <- unname(vapply(names(variable$columns), quoted, ""))
  if (length(text) > 1) text <- paste0("(", paste(text, collapse = " + "), ")")
  list(text = text, variables = stats::setNames(list(variable), variable$label))
}

is_delegated <- function(expression, scope, kinds = c("value", "condition")) {
  if (!is.call(expression) || length(all.vars(expression)) == 0) {
    return(FALSE)
  }
  text <- label_of(expression)
  (!isFALSE(scope$delegates) || wraps_column(expression)) &&
    .Call(C_expression_kind, text) %in% kinds &&
    survives_deparsing(expression, text) &&
    means_the_same(expression, scope, "== text")
}

# These keep a column's missing values as they are, so any `na.action` sees the same rows.
wraps_column <- function(call) {
  wrappers <- c("log", "factor", "as.factor")
  function_name(call) %in% wrappers && length(call) == 2 && is.name(call[[2]])
}

survives_deparsing <- function(expression, text) {
  !grepl("\\\\|<U\\+|<[[:xdigit:]]{2}>", text) && identical(str2lang(text), expression)
}

# Whether the library would give R's values. `within` names the call around the expression.
means_the_same <- function(expression, scope, within) {
  if (is.name(expression)) {
    return(is_readable(as.character(expression), scope, within))
  }
  if (!is.call(expression)) {
    return(TRUE)
  }
  name <- function_name(expression)
  arguments <- as.list(expression)[-1]
  if (is_users_own(name, scope) || (endsWith(name, "factor") && !within %in% take_labels)) {
    return(FALSE)
  }
  if (name %in% c("==", "!=", "%in%") && any(vapply(arguments, is_text, NA))) name <- "== text"
  all(vapply(arguments, means_the_same, NA, scope, name))
}

is_text <- function(expression) {
  is.character(expression) ||
    (function_name(expression) == "c" && any(vapply(as.list(expression), is.character, NA)))
}

is_users_own <- function(name, scope) {
  found <- get0(name, scope$env, mode = "function")
  !is.null(found) && !is.primitive(found) && !isNamespace(environment(found))
}

# Whether a name is a column, not a constant or a matrix, of a type that the call reads as R does.
is_readable <- function(name, scope, within) {
  values <- look_up(name, scope)
  is_column <- length(values) > 1
  if (inherits(values, "POSIXt")) {
    is_column && within %in% take_moments
  } else if (inherits(values, "difftime")) {
    is_column && (units(values) == "days" || within == "is.na")
  } else {
    is_column && is.atomic(values) && is.null(dim(values)) &&
      (within %in% take_labels || !(is.factor(values) || is.character(values)))
  }
}

# R's values for an expression, or NULL if only the library can compute it.
values_if_known <- function(expression, scope) {
  tryCatch(suppressWarnings(eval(expression, scope$data, scope$env)), error = function(error) NULL)
}

# In R, x != "typo" is true throughout. The library refuses such a label, so it is asked here too.
refuse_typos <- function(expression, scope) {
  if (!is.call(expression)) {
    return(invisible())
  }
  parts <- Filter(function(part) !identical(part, substitute()), as.list(expression)[-1])
  if (function_name(expression) %in% c("==", "!=") && length(parts) == 2) {
    sides <- lapply(parts, values_if_known, scope)
    label <- which(lengths(sides) == 1 & vapply(sides, is.character, NA))
    column <- if (length(label) == 1) sides[[3 - label]]
    if (length(column) > 1 && (is.factor(column) || is.character(column))) {
      table <- new_table(list(column), seq_along(column), scope$source)
      names(table$columns) <- label_of(parts[[3 - label]])
      checked(.Call(C_require_label, table, names(table$columns), as_utf8(sides[[label]])))
    }
  }
  lapply(parts, refuse_typos, scope)
  invisible()
}
