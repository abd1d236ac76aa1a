# Choosing between fits.

# Criteria cost time, so they wait until they are needed. A fit from a file has no data for them.
with_criteria <- function(fit) {
  if (is.null(fit$summary$criteria) && !is.null(fit$problem)) {
    described <- checked(.Call(C_fit_with_criteria, fit$bytes, fit$problem))
    fit[names(described)] <- described
  }
  fit
}

compare_fits <- function(...) {
  fits <- list(...)
  is_variable <- vapply(as.list(substitute(list(...)))[-1], is.name, NA)
  labels <- paste0("model", seq_along(fits))
  labels[is_variable] <- vapply(as.list(substitute(list(...)))[-1][is_variable], label_of, "")
  is_named <- nzchar(names(fits))
  labels[is_named] <- names(fits)[is_named]
  Map(require_fit, fits, labels)
  bytes <- lapply(fits, function(fit) with_criteria(fit)$bytes)
  names(bytes) <- make.unique(as_utf8(labels))[seq_along(bytes)]
  result <- checked(.Call(C_comparison, bytes))
  tell(result$notes)
  ranked <- records_as_frame(result$models, names(result$models[[1]]))
  data.frame(ranked, row.names = "name")
}

# The most draws that the criteria use.
nominal_draws <- 4000

# The library's own PSIS-LOO in the form of loo::loo(). It never stores the draws-by-subjects
# matrix of log-likelihoods, so what only that matrix could give is NA.
loo_of_fit <- function(x, cores = 1, ...) {
  refuse_dots(...)
  x <- with_criteria(x)
  subjects <- checked(.Call(C_pointwise, x$bytes))
  criteria <- x$summary$criteria
  # loo has no weights, so a subject is repeated for each that it stands for.
  elpd <- rep(subjects$elpd_loo, subjects$weight)
  pareto_k <- rep(subjects$pareto_k, subjects$weight)
  pointwise <- cbind(
    elpd_loo = elpd, mcse_elpd_loo = NA, p_loo = NA, looic = -2 * elpd,
    influence_pareto_k = pareto_k
  )
  elpd_loo <- c(Estimate = criteria$elpd_loo, SE = criteria$se_elpd_loo)
  estimates <- rbind(elpd_loo, p_loo = c(criteria$p_loo, NA), looic = c(-2, 2) * elpd_loo)
  diagnostics <- list(pareto_k = pareto_k, n_eff = rep(NA_real_, length(elpd)))
  structure(
    list(estimates = estimates, pointwise = pointwise, diagnostics = diagnostics),
    # loo weighs only models of equal dimensions, though it needs no more than equal subjects.
    dims = c(nominal_draws, length(elpd)),
    draws = criteria$draws,
    yhash = format(subjects$fingerprint, scientific = FALSE),
    class = c("hazbayes_loo", "psis_loo", "importance_sampling_loo", "loo")
  )
}

print_loo_size <- function(x, ...) {
  cat("Computed from", attr(x, "draws"), "draws and", dim(x)[2], "subjects\n")
}

log_lik <- function(object, ...) {
  UseMethod("log_lik")
}

# Attaching this package masks rstantools' generic, which other packages' fits need.
log_lik.default <- function(object, ...) {
  if (!isNamespaceLoaded("rstantools")) require_fit(object, "object")
  # From this namespace, that generic would find this very method again.
  do.call(rstantools::log_lik, list(object, ...), envir = globalenv())
}

log_lik.hazbayes <- function(object, ...) {
  refuse_dots(...)
  problem <- require_problem(object, "fit it again")
  values <- checked(.Call(C_log_likelihoods, object$bytes, problem))
  matrix(values, nrow = object$summary$model$chains * object$summary$model$draws)
}
