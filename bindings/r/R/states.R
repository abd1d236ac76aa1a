# Several kinds of event: the options of single transitions, and names that say which one is meant.

# Takes `list(relapse = list(terms = ~ . + stage, gamma = 1))`. Gives the library's `pairs`, and the
# `variables` that the terms need. `right` is the right side of the shared formula.
read_transitions <- function(transitions, right, scope) {
  if (!all_named(transitions) || !all(vapply(transitions, is_named_list, NA))) {
    abort("`transition` must be a named list of named lists, as in list(death = list(gamma = 1))")
  }
  pairs <- list()
  variables <- list()
  for (place in seq_along(transitions)) {
    own <- with_named_priors(transitions[[place]])
    if (!is.null(own[["terms"]])) {
      terms <- read_terms(changed_terms(right, own[["terms"]]), scope)
      own[["terms"]] <- terms$text
      variables <- c(variables, terms$variables)
    }
    own <- do.call(c, unname(Map(spelt_pairs, own, names(own))))
    pairs <- c(pairs, stats::setNames(own, paste0(names(transitions)[place], ": ", names(own))))
  }
  list(pairs = if (length(pairs) > 0) pairs, variables = variables)
}

is_named_list <- function(value) {
  is.list(value) && length(value) > 0 && all_named(value)
}

changed_terms <- function(right, change) {
  if (is.character(change)) change <- stats::as.formula(paste("~", sub("^ *~", "", change)))
  change <- change[[length(change)]]
  if ("." %in% all.vars(change)) update_terms(right, change) else change
}

update_terms <- function(right, change) {
  stats::update(stats::as.formula(call("~", right)), stats::as.formula(call("~", change)))[[2]]
}

# An option that takes pairs, such as `prior`, gives one for each of its names.
spelt_pairs <- function(value, name) {
  if (is.null(names(value))) {
    return(stats::setNames(list(value), name))
  }
  stats::setNames(as.list(value), paste0(name, "=", names(value)))
}

has_states <- function(fit) {
  !is.null(fit$summary[["states"]])
}

# Each record with its transition before its name, as in `ill -> dead: age`.
with_transitions <- function(records, field = "name") {
  lapply(records, function(record) {
    if (!is.null(record[["to"]])) {
      record[[field]] <- paste0(record[["from"]], " -> ", record[["to"]], ": ", record[[field]])
    }
    record
  })
}
