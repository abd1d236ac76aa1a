# Fitting a model.

hazbayes <- function(formula, data = NULL, weights = NULL, subset = NULL,
                     na.action = getOption("na.action"), # nolint: object_name_linter.
                     id = NULL, entry = NULL, gamma = 0, ..., seed = NULL,
                     progress = interactive()) {
  formula <- stats::as.formula(formula, env = parent.frame())
  if (length(formula) != 3) abort("the formula needs a response, as in Surv(time, event) ~ x")
  scope <- new_scope(data, environment(formula), substitute(data))
  action <- match.fun(na.action %||% stats::na.omit)
  # Any other action must see the computed columns, and only the subset's rows.
  scope$delegates <- is_left_to_library(action)
  response <- read_response(formula[[2]], as_expression(substitute(entry), scope), scope)
  right <- expand_dot(formula, data)[[3]]
  terms <- read_terms(right, scope)
  refuse_bare_interactions(right, terms$variables)
  subset <- read_subset(substitute(subset), scope)

  given <- as.list(substitute(list(...)))[-1]
  names_column <- chartr(".", "_", names(given) %||% character(length(given))) %in% column_options()
  positions <- stats::setNames(seq_along(given), names(given))
  options <- lapply(positions[!names_column], function(position) ...elt(position))
  options$censored <- options$censored %||% response$censored
  own <- read_transitions(options[["transition"]], right, scope)
  options[["transition"]] <- own$pairs
  terms$variables <- c(terms$variables, own$variables)
  extras <- c(list(weights = substitute(weights), id = substitute(id)), given[names_column])
  extras <- Filter(Negate(is.null), lapply(extras, as_expression, scope))
  labels <- Map(extra_label, extras, names(extras))

  columns <- c(response$columns, columns_of(c(terms$variables, subset$variables)))
  columns[unlist(labels)] <- lapply(extras, evaluate, scope)
  table <- whole_table(columns[!duplicated(names(columns))], scope)
  table <- select_rows(table, subset$left_to_r, scope)
  table <- apply_na_action(table, action, response$ends)
  # Drawing the seed from R's generator is what lets set.seed() repeat a fit.
  seed <- seed %||% sample.int(.Machine$integer.max, 1)
  options <- c(list(gamma = gamma, seed = seed, subset = subset$text), options, labels)
  problem <- list(
    formula = paste(response$text, "~", terms$text),
    options = as_settings(with_named_priors(options), "fit"),
    table = table
  )

  result <- checked(.Call(C_fit_new, problem, isTRUE(progress)))
  # The library may need to read the data again, and must then find the labels of every row.
  problem$whole <- table
  if (length(result$kept) < length(table$rows)) problem$table <- table_rows(table, result$kept)
  variables <- Filter(
    function(variable) any(names(variable$columns) %in% result$fit$columns),
    terms$variables
  )
  fit <- new_fit(result$fit, lapply(variables, `[[<-`, "columns", NULL))
  # Such as the levels of (1 | interaction(a, b)), which new data may do without.
  optional <- Filter(is_computed, terms$variables[!names(terms$variables) %in% names(variables)])
  fit$optional_variables <- lapply(optional, `[[<-`, "columns", NULL)
  fit[c("call", "formula", "problem")] <- list(match.call(), formula, problem)
  tell(result$notes)
  if (!fit$summary$converged) warn("hazbayes_convergence_warning", fit$summary$verdict)
  fit
}

new_fit <- function(described, variables) {
  structure(c(described, list(variables = variables)), class = "hazbayes")
}

require_fit <- function(fit, name) {
  if (!inherits(fit, "hazbayes")) abort("`", name, "` must be a fit from hazbayes() or load_fit()")
}

# An argument that stands for a column may also be its name in quotes, or be NULL.
as_expression <- function(argument, scope) {
  if (is.character(argument) && length(argument) == 1) {
    as.name(argument)
  } else if (!is.name(argument) || !is_null_variable(as.character(argument), scope)) {
    argument
  }
}

is_null_variable <- function(name, scope) {
  exists(name, scope$env) && is.null(look_up(name, scope))
}

extra_label <- function(expression, argument) {
  if (is.name(expression)) label_of(expression) else paste0("(", argument, ")")
}

expand_dot <- function(formula, data) {
  if (!"." %in% all.vars(formula[[3]])) {
    return(formula)
  }
  if (!is.data.frame(data)) abort("`.` in the formula needs a data frame")
  stats::formula(stats::terms(formula, data = data))
}
