# Fits to multiply imputed data, pooled by stacking their draws.

pool_fits <- function(fits) {
  if (inherits(fits, "mira")) fits <- fits$analyses
  if (!is.list(fits) || !all(vapply(fits, inherits, NA, "hazbayes"))) {
    abort("`fits` must be a list of fits, or the result of with() on mice's imputations")
  }
  pooled <- pool_with(unname(fits), list())
  tell(pooled$summary$notes)
  pooled
}

pool_with <- function(fits, options) {
  bytes <- lapply(fits, `[[`, "bytes")
  result <- checked(.Call(C_pooled, bytes, as_settings(options, "summary")))
  structure(c(result, list(fits = fits)), class = "hazbayes_pool")
}

summary.hazbayes_pool <- function(object, level = NULL, hypothesis = NULL, ...) {
  refuse_dots(...)
  object <- pool_with(object$fits, list(level = level, hypothesis = hypothesis))
  summary <- object$summary
  statistics <- c("mean", "sd", "lower", "upper", "missing_information", "mcse")
  summary$coefficients <- data.frame(
    records_as_frame(summary$coefficients, c("name", statistics)),
    row.names = "name"
  )
  summary$hypotheses <- hypotheses_frame(summary)
  summary$notes <- as.character(summary$notes)
  structure(c(summary, object["text"]), class = "summary.hazbayes")
}

# Each imputation is one chain.
draws_of_pool <- function(x, ...) {
  refuse_dots(...)
  as_chains(coefficient_draws(x), length(x$fits))
}
