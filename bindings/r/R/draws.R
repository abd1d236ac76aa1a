# The draws, and the coefficients as R's generics give them.

# One row for each draw, chain after chain.
draws_matrix <- function(fit) {
  do.call(cbind, checked(.Call(C_draws, fit$bytes)))
}

draws_of_fit <- function(x, ...) {
  draws <- draws_matrix(x)
  shape <- c(x$summary$model$draws, x$summary$model$chains, ncol(draws))
  posterior::as_draws_array(array(draws, shape, list(NULL, NULL, colnames(draws))))
}

# The draws of `beta[j]` and `beta[j,k]`, named after their covariates and intervals.
coefficient_draws <- function(fit) {
  draws <- draws_matrix(fit)
  draws <- draws[, startsWith(colnames(draws), "beta["), drop = FALSE]
  intervals <- intervals_of(fit)
  name <- function(index) {
    span <- if (length(index) == 2) paste0("(", toString(unlist(intervals[index[2], ])), "]")
    paste(c(fit$covariates[index[1]], span), collapse = " ")
  }
  indices <- regmatches(colnames(draws), gregexpr("[0-9]+", colnames(draws)))
  colnames(draws) <- vapply(lapply(indices, as.integer), name, "")
  draws
}

coef.hazbayes <- function(object, ...) {
  colMeans(coefficient_draws(object))
}

vcov.hazbayes <- function(object, ...) {
  stats::cov(coefficient_draws(object))
}

confint.hazbayes <- function(object, parm, level = 0.95, ...) {
  if (!is.numeric(level) || !isTRUE(level > 0 & level < 1)) {
    abort("`level` must be one number between 0 and 1")
  }
  draws <- coefficient_draws(object)
  names <- as.character(colnames(draws))
  chosen <- if (missing(parm)) names else if (is.character(parm)) parm else names[parm]
  if (!all(chosen %in% names)) abort("`parm` must be among the coefficients: ", toString(names))
  shares <- c(1 - level, 1 + level) / 2
  ends <- stats::setNames(shares, paste(format(100 * shares, trim = TRUE), "%"))
  t(vapply(chosen, function(name) stats::quantile(draws[, name], shares), ends))
}
