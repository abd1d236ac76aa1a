# The right side of a formula, in the library's notation.
#
# The library crosses terms and codes factors. R computes whatever else a term asks for, such as
# I(x^2), and passes the result as columns named after the term.

operators <- c("+", "-", "*", ":", "^")
groupings <- c("(", "constant", "varying", "dynamic")
not_supported <- c(
  "/" = "write a + a:b to nest, or I(a / b) to divide",
  "%in%" = "write a:b to nest, or I(a %in% b) to test",
  "|" = "there are no random effects",
  cluster = "to name each row's subject, pass `id`",
  frailty = "there are no random effects",
  offset = "every term has a coefficient",
  pspline = "write splines::ns(x, df) for a smooth effect",
  ridge = "pass `coef_prior` to shrink coefficients",
  tt = "write dynamic(x) or varying(x) for an effect that changes with time"
)

# Gives the `text` of the terms and the `variables` that they use.
read_terms <- function(expression, scope) {
  name <- function_name(expression)
  if (name %in% names(not_supported)) {
    abort("the term `", label_of(expression), "` is not supported: ", not_supported[[name]])
  }
  if (is.numeric(expression)) {
    list(text = label_of(expression))
  } else if (name %in% operators) {
    read_operation(name, as.list(expression)[-1], scope)
  } else if (name %in% c(groupings, "strata")) {
    read_group(name, as.list(expression)[-1], scope)
  } else {
    read_term(expression, scope)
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

read_group <- function(name, arguments, scope) {
  if (any(nzchar(names(arguments)))) abort(name, "() takes no named arguments")
  parts <- lapply(arguments, if (name == "strata") read_stratifier else read_terms, scope)
  joined(parts, ", ", before = if (name == "(") name else paste0(name, "("), after = ")")
}

read_stratifier <- function(expression, scope) {
  read_term(expression, scope, wrappers = c("factor", "as.factor"))
}

joined <- function(parts, separator, before, after = "") {
  text <- paste(vapply(parts, `[[`, "", "text"), collapse = separator)
  variables <- do.call(c, lapply(parts, `[[`, "variables"))
  list(text = paste0(before, text, after), variables = variables[!duplicated(names(variables))])
}

# `wrappers` are left to the library, so that the command and Python can predict from the fit.
read_term <- function(expression, scope, wrappers = c("factor", "as.factor", "log")) {
  wrapper <- function_name(expression)
  is_wrapped <- wrapper %in% wrappers && length(expression) == 2 && is.name(expression[[2]])
  variable <- new_variable(if (is_wrapped) expression[[2]] else expression, scope)
  text <- vapply(names(variable$columns), quoted, "")
  if (is_wrapped) text <- paste0(wrapper, "(", text, ")")
  if (length(text) > 1) text <- paste0("(", paste(text, collapse = " + "), ")")
  list(text = unname(text), variables = stats::setNames(list(variable), variable$label))
}
