# Small helpers for the lists that the library returns.

# Collects the same fields of some lists into a data frame.
records_as_frame <- function(records, fields) {
  field <- function(name) {
    unlist(lapply(records, function(record) record[[name]] %||% NA)) %||% numeric()
  }
  data.frame(sapply(fields, field, simplify = FALSE))
}

`%||%` <- function(value, fallback) {
  if (is.null(value)) fallback else value
}
