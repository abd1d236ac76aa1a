# Methods for broom's generics.

# mice passes these to the method of every model.
for_other_models <- c("effects", "parametric", "dfcom")

# nolint start: object_name_linter.
tidy_fit <- function(x, conf.int = TRUE, conf.level = 0.95, exponentiate = FALSE, ...) {
  # nolint end
  refuse_dots(..., passing = for_other_models)
  draws <- coefficient_draws(x)
  table <- data.frame(
    term = as.character(colnames(draws)),
    estimate = unname(colMeans(draws)),
    std.error = unname(sqrt(diag(stats::cov(draws))))
  )
  ends <- as.data.frame(intervals_from(draws, conf.level))
  if (conf.int) table[c("conf.low", "conf.high")] <- ends
  if (exponentiate) {
    if (!is_proportional(x)) abort("coefficients are log hazard ratios only at gamma = 0")
    scaled <- setdiff(names(table), c("term", "std.error"))
    table[scaled] <- exp(table[scaled])
  }
  if (requireNamespace("tibble", quietly = TRUE)) tibble::as_tibble(table) else table
}

glance_fit <- function(x, ...) {
  refuse_dots(...)
  summary <- x$summary
  criteria <- sapply(
    c("elpd_loo", "lpml", "waic", "dic"),
    function(name) summary$criteria[[name]] %||% NA_real_,
    simplify = FALSE
  )
  row <- data.frame(
    nobs = nobs(x), nevent = as.integer(summary$events), converged = summary$converged,
    draws = as.integer(summary$model$chains * summary$model$draws), criteria
  )
  if (requireNamespace("tibble", quietly = TRUE)) tibble::as_tibble(row) else row
}

is_proportional <- function(fit) {
  if (inherits(fit, "hazbayes_pool")) fit <- fit$fits[[1]]
  isTRUE(fit$summary$model$fixed_gamma == 0)
}
