# Methods for emmeans, which then works on the draws of the linear predictor.

recover_fit_data <- function(object, data = NULL, ...) {
  inputs <- unique(unlist(lapply(object$variables, `[[`, "inputs")))
  data <- as.data.frame(data %||% fitted_inputs(object, inputs), optional = TRUE)
  # A number under factor() has levels too.
  factors <- Filter(function(name) any(startsWith(object$covariates, paste0(name, "["))), inputs)
  data[factors] <- lapply(data[factors], factor)
  emmeans::recover_data(
    quote(hazbayes()), input_terms(object, inputs), na.action = NULL, data = data
  )
}

# The fit keeps its columns, but not those from which R computed them.
fitted_inputs <- function(fit, inputs) {
  table <- require_problem(fit, "pass `data`")$table
  original <- function(name) {
    eval(as.name(name), eval(fit$call$data, environment_of(fit)), environment_of(fit))[table$rows]
  }
  sapply(inputs, function(name) table$columns[[name]] %||% original(name), simplify = FALSE)
}

# The model's terms, each reduced to the product of its inputs.
input_terms <- function(fit, inputs) {
  labels <- if (!is.null(fit$formula)) labels(stats::terms(fit$formula, allowDotAsName = TRUE))
  products <- lapply(labels, function(label) intersect(all.vars(str2lang(label)), inputs))
  spell <- function(names) paste0("`", names, "`", collapse = ":")
  stats::terms(stats::reformulate(vapply(c(inputs, Filter(length, products)), spell, "")))
}

fit_basis <- function(object, trms, xlev, grid, ...) {
  if (length(object$summary$curves) > 0) {
    abort("effects that change with time have no one marginal mean; use predict() with `versus`")
  }
  env <- environment_of(object)
  numbers <- names(Filter(is.numeric, object$problem$table$columns))
  numbers <- intersect(numbers, names(Filter(is.factor, grid)))
  grid[numbers] <- lapply(grid[numbers], function(levels) as.numeric(as.character(levels)))
  table <- new_data_table(object$variables, new_scope(grid, env, quote(grid)), env)
  linear <- lapply(checked(.Call(C_linear_predictor, object$bytes, table)), do.call, what = cbind)
  list(
    X = linear$design, bhat = colMeans(linear$draws), V = stats::cov(linear$draws),
    nbasis = matrix(NA), dffun = function(k, dfargs) Inf, dfargs = list(),
    misc = if (is_proportional(object)) list(tran = "log", inv.lbl = "hazard") else list(),
    post.beta = structure(linear$draws, n.chains = object$summary$model$chains)
  )
}
