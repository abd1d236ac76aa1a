# Factors that R would code otherwise than against their first level.

usual_contrasts <- c("contr.treatment", "contr.poly")

sets_contrasts <- function() {
  !identical(unname(getOption("contrasts", usual_contrasts)), usual_contrasts)
}

# The contrasts that the user chose for some values, or NULL if the library's own coding is meant.
chosen_contrasts <- function(values) {
  is_categorical <- is.factor(values) || is.character(values) || is.logical(values)
  has_own <- !is.null(attr(values, "contrasts"))
  if (!is_categorical || !(has_own || sets_contrasts())) {
    return(NULL)
  }
  categories <- if (has_own) values else factor(values, exclude = c(NA, ""))
  if (nlevels(categories) < 2) {
    return(NULL)
  }
  chosen <- stats::contrasts(categories)
  if (identical(unname(chosen), unname(stats::contr.treatment(nlevels(categories))))) {
    return(NULL)
  }
  dimnames(chosen) <- list(levels(categories), colnames(chosen) %||% seq_len(ncol(chosen)))
  chosen
}

# A variable whose columns are the contrasts, named as lm() names them.
contrasted_variable <- function(expression, contrasts, scope) {
  variable <- new_variable(expression, scope)
  variable$contrasts <- contrasts
  variable$columns <- contrast_columns(variable$columns[[1]], variable)
  variable
}

contrast_columns <- function(values, variable) {
  labels <- as.character(values)
  rows <- match(labels, rownames(variable$contrasts))
  unseen <- labels[is.na(rows) & !labels %in% c(NA, "")]
  if (length(unseen) > 0) {
    abort("`", variable$label, "`: \"", unseen[1], "\" is not a level of the fitted data")
  }
  column <- function(name) unname(variable$contrasts[rows, name])
  names <- colnames(variable$contrasts)
  stats::setNames(lapply(names, column), paste0(variable$label, names))
}

# Where a main effect is left out R drops the contrasts, which the library cannot know.
refuse_bare_interactions <- function(terms, variables) {
  coded <- names(Filter(function(variable) !is.null(variable$contrasts), variables))
  if (length(coded) == 0) {
    return(invisible())
  }
  brackets <- sapply(groupings, function(name) as.name("("))
  plain <- stats::as.formula(call("~", do.call(substitute, list(terms, brackets))))
  codings <- attr(stats::terms(plain), "factors")
  bare <- intersect(coded, gsub("^`|`$", "", rownames(codings)[rowSums(codings == 2) > 0]))
  if (length(bare) > 0) {
    abort("`", bare[1], "` has contrasts, so its interactions need their main effects: write a * b")
  }
}
