# Errors, warnings and notes, whether from R or from the compiled library.

abort <- function(..., bad_input = TRUE) {
  classes <- c(if (bad_input) "hazbayes_input_error", "hazbayes_error")
  stop(errorCondition(paste0(...), class = classes))
}

warn <- function(class, ...) {
  warning(warningCondition(paste0(...), class = class))
}

tell <- function(notes) {
  for (note in notes) message(note)
}

# A method's `...` is there for its generic, and must not hide a mistyped argument.
refuse_dots <- function(..., passing = character()) {
  given <- as.list(substitute(list(...)))[-1]
  names <- names(given) %||% character(length(given))
  odd <- match(FALSE, names %in% passing)
  if (!is.na(odd)) {
    name <- if (nzchar(names[odd])) names[odd] else label_of(given[[odd]])
    abort("there is no argument `", name, "`")
  }
}

# The result of a call to the library, which hands back a failure for R to signal.
checked <- function(result) {
  if (is.list(result) && !is.null(result[["failure"]])) {
    abort(result$failure, bad_input = result$bad_input)
  }
  result
}
