# Files that the command and the Python package share.

save_fit <- function(fit, file) {
  require_fit(fit, "fit")
  checked(.Call(C_fit_save, with_criteria(fit)$bytes, as_path(file)))
  computed <- names(Filter(is_computed, fit$variables))
  if (length(computed) > 0) {
    tell(paste0(
      "The file does not say how to compute ", toString(computed), ", so predicting from it needs ",
      "columns named as the coefficients are. saveRDS() keeps everything."
    ))
  }
  invisible(file)
}

load_fit <- function(file) {
  described <- checked(.Call(C_fit_load, as_path(file)))
  new_fit(described, plain_variables(described$columns))
}

save_report <- function(fit, file, newdata = NULL, given = NULL) {
  if (inherits(fit, "hazbayes_checks")) {
    if (!is.null(newdata) || !is.null(given)) abort("give `newdata` and `given` to check_fit()")
    checked(.Call(C_text_save, fit$html, as_path(file)))
    return(invisible(file))
  }
  require_fit(fit, "fit")
  view <- report_view(fit, newdata, substitute(newdata), given)
  checked(.Call(C_report_save, fit$bytes, view, as_path(file)))
  if (is.null(newdata)) tell_of_shared_inputs(fit)
  invisible(file)
}

hazbayes_data <- function(name) {
  examples <- .Call(C_catalogue)$examples
  if (!isTRUE(name %in% names(examples))) abort("`name` must be one of ", toString(names(examples)))
  utils::read.csv(text = examples[[name]], stringsAsFactors = TRUE)
}
