# The right side of a formula, as the library's text and the variables that it reads.

operators <- c("+", "-", "*", ":", "^")
groupings <- c("(", "constant", "varying", "dynamic")
# Terms that the library gives a meaning, whose arguments are columns or expressions.
specials <- c("strata", "offset", "s", "cluster")
not_supported <- c(
  "/" = "write a + a:b to nest, or I(a / b) to divide",
  "%in%" = "write a:b to nest, or I(a %in% b) to test",
  "|" = "write (1 | g) for group effects, or I(a | b) for `or`",
  frailty = "write (1 | g) for group effects",
  pspline = "write s(x) for a smooth effect",
  ridge = "pass `coef_prior` to shrink coefficients",
  tt = "write dynamic(x) or varying(x) for an effect that changes with time"
)

# Gives the `text` of the terms and the `variables` that they use.
read_terms <- function(expression, scope) {
  name <- function_name(expression)
  arguments <- as.list(expression)[-1]
  if (name %in% names(not_supported) && !(name == "%in%" && is.call(arguments[[2]]))) {
    abort("the term `", label_of(expression), "` is not supported: ", not_supported[[name]])
  }
  if (is.numeric(expression)) {
    list(text = label_of(expression))
  } else if (name %in% operators) {
    read_operation(name, arguments, scope)
  } else if (name == "(" && function_name(arguments[[1]]) %in% c("|", "||")) {
    read_group_effects(arguments[[1]], scope)
  } else if (name %in% groupings) {
    read_call(name, arguments, read_terms, scope)
  } else if (name %in% specials) {
    read_call(name, arguments, read_value, scope)
  } else {
    read_covariate(expression, scope)
  }
}

read_operation <- function(operator, operands, scope) {
  parts <- lapply(operands, read_terms, scope)
  labels <- lapply(parts, function(part) {
    names(Filter(function(variable) length(variable$columns) > 1, part$variables))
  })
  crossed <- switch(operator, "^" = labels[[1]], "*" = , ":" = Reduce(intersect, labels))
  if (length(crossed) > 0) {
    abort("`", crossed[1], "` has several columns, so write out its interactions one by one")
  }
  if (!operator %in% c(":", "^")) operator <- paste0(" ", operator, " ")
  joined(parts, operator, before = if (length(parts) == 1) trimws(operator) else "")
}

# A named argument, as in s(x, k = 5), is a setting and not a column.
read_call <- function(name, arguments, read, scope) {
  part <- function(argument, label) {
    if (!nzchar(label)) {
      return(read(argument, scope))
    }
    setting <- deparse1(evaluate(argument, scope), control = NULL)
    list(text = paste(quoted(label), "=", setting))
  }
  parts <- Map(part, arguments, names(arguments) %||% character(length(arguments)))
  joined(unname(parts), ", ", before = if (name == "(") name else paste0(name, "("), after = ")")
}

read_group_effects <- function(bar, scope) {
  read_groups <- function(groups) {
    operator <- function_name(groups)
    if (!operator %in% c("/", ":")) {
      return(read_value(groups, scope))
    }
    joined(lapply(as.list(groups)[-1], read_groups), operator, before = "")
  }
  parts <- list(read_terms(bar[[2]], scope), read_groups(bar[[3]]))
  joined(parts, paste0(" ", function_name(bar), " "), before = "(", after = ")")
}

read_covariate <- function(expression, scope) {
  may_have_contrasts <- sets_contrasts() || !is_delegated(expression, scope)
  contrasts <- if (may_have_contrasts) chosen_contrasts(values_if_known(expression, scope))
  if (is.null(contrasts)) {
    read_value(expression, scope)
  } else {
    as_part(contrasted_variable(expression, contrasts, scope))
  }
}

joined <- function(parts, separator, before, after = "") {
  text <- paste(vapply(parts, `[[`, "", "text"), collapse = separator)
  variables <- do.call(c, lapply(parts, `[[`, "variables"))
  # A factor may be wanted both by its contrasts and as it stands, as in x + strata(x).
  is_repeat <- duplicated(lapply(variables, function(variable) names(variable$columns)))
  list(text = paste0(before, text, after), variables = variables[!is_repeat])
}
