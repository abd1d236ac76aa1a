# The draws, and the coefficients as R's generics give them.

# One row for each draw, chain after chain.
draws_matrix <- function(fit, named = FALSE) {
  do.call(cbind, checked(.Call(C_draws, fit$bytes, named)))
}

as.matrix.hazbayes <- function(x, ...) {
  refuse_dots(...)
  if (inherits(x, "hazbayes_pool")) coefficient_draws(x) else draws_matrix(x, named = TRUE)
}

draws_of_fit <- function(x, named = FALSE, ...) {
  refuse_dots(...)
  as_chains(draws_matrix(x, isTRUE(named)), x$summary$model$chains)
}

as_chains <- function(draws, chains) {
  shape <- c(nrow(draws) / chains, chains, ncol(draws))
  posterior::as_draws_array(array(draws, shape, list(NULL, NULL, colnames(draws))))
}

# The draws of `beta[j]` and `beta[j,k]`, named after their covariates and intervals. The columns
# of smooths, which come last, mean nothing one by one.
coefficient_draws <- function(fit) {
  if (inherits(fit, "hazbayes_pool")) {
    return(do.call(cbind, fit$draws))
  }
  draws <- draws_matrix(fit)
  is_coefficient <- startsWith(colnames(draws), "beta[")
  if (has_states(fit)) {
    draws <- draws_matrix(fit, named = TRUE)[, is_coefficient, drop = FALSE]
    return(draws[, !colnames(draws) %in% fit$smooth_columns, drop = FALSE])
  }
  draws <- draws[, is_coefficient, drop = FALSE]
  intervals <- intervals_of(fit)
  name <- function(index) {
    span <- if (length(index) == 2) paste0("(", toString(unlist(intervals[index[2], ])), "]")
    paste(c(fit$covariates[index[1]], span), collapse = " ")
  }
  indices <- regmatches(colnames(draws), gregexpr("[0-9]+", colnames(draws)))
  indices <- lapply(indices, as.integer)
  colnames(draws) <- vapply(indices, name, "")
  draws[, !colnames(draws) %in% fit$smooth_columns, drop = FALSE]
}

coef.hazbayes <- function(object, complete = TRUE, ...) {
  refuse_dots(...)
  colMeans(coefficient_draws(object))
}

vcov.hazbayes <- function(object, complete = TRUE, ...) {
  refuse_dots(...)
  stats::cov(coefficient_draws(object))
}

confint.hazbayes <- function(object, parm, level = 0.95, ...) {
  refuse_dots(...)
  draws <- coefficient_draws(object)
  names <- as.character(colnames(draws))
  chosen <- if (missing(parm)) names else if (is.character(parm)) parm else names[parm]
  if (!all(chosen %in% names)) abort("`parm` must be among the coefficients: ", toString(names))
  intervals_from(draws[, chosen, drop = FALSE], level)
}

intervals_from <- function(draws, level) {
  if (!is.numeric(level) || !isTRUE(level > 0 & level < 1)) {
    abort("`level` must be one number between 0 and 1")
  }
  shares <- c(1 - level, 1 + level) / 2
  ends <- stats::setNames(shares, paste(format(100 * shares, trim = TRUE), "%"))
  t(vapply(as.character(colnames(draws)), function(j) stats::quantile(draws[, j], shares), ends))
}
