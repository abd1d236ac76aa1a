test_that("Channing House agrees with the partial likelihood", {
  formula <- survival::Surv(entry, exit, death) ~ sex
  residents <- subset(channing, exit > entry)
  fit <- hazbayes(formula, residents, seed = 1)
  cox <- survival::coxph(formula, residents)
  error <- sqrt(vcov(cox)[[1]])
  expect_true(summary(fit)$converged)
  # An ESS of 400 leaves Monte Carlo errors of 5% of the SD in the mean, and 3.5% in the SD.
  expect_lt(abs(coef(fit) - coef(cox)), 4 * 0.05 * error)
  expect_lt(abs(sqrt(vcov(fit)[[1]]) / error - 1), 4 * 0.035)
})

test_that("set.seed repeats a fit, and a seed of its own leaves R's generator alone", {
  fit <- function(...) hazbayes(Surv(time, status) ~ age, lung, ...)
  set.seed(1)
  first <- fit()
  expect_false(identical(coef(first), coef(fit())))
  set.seed(1)
  expect_same_draws(first, fit())
  state <- .Random.seed
  expect_same_draws(first, fit(seed = summary(first)$model$seed, threads = 1))
  expect_identical(.Random.seed, state)
})

test_that("options reach the library, and its errors come back with a class", {
  formula <- Surv(time, status) ~ age
  cuts <- quantile(lung$time, c(1, 2) / 3) + 1 / 3
  fit <- quick(formula, lung, gamma = 0.5, cuts = cuts, coef_bounds = list(age = c(0, Inf)))
  expect_identical(summary(fit)$cuts, unname(cuts))
  expect_equal(summary(fit)$model$fixed_gamma, 0.5)
  expect_gte(min(coefficient_draws(fit)), 0)
  expect_bad_input(quick(formula, lung, gamma = 2), "from 0 to 1")
  expect_bad_input(quick(formula, lung, gamma = NA), "none missing")
  expect_bad_input(quick(formula, lung, iter = 2), "there is no option `iter`")
  expect_true("baseline_prior" %in% hazbayes_options()$name)
})

test_that("a short run warns that it has not converged", {
  expect_warning(
    hazbayes(Surv(time, status) ~ age, lung, draws = 10),
    class = "hazbayes_convergence_warning"
  )
})

test_that("coef, confint and print agree with the summary", {
  fit <- quick(Surv(time, status) ~ age + varying(sex), lung, cuts = 200)
  summary <- summary(fit)
  rows <- rbind(summary$coefficients, summary$curves[names(summary$coefficients)])
  expect_equal(unname(coef(fit)), rows$mean)
  expect_equal(unname(confint(fit)), cbind(rows$lower, rows$upper))
  expect_equal(dimnames(confint(fit, 1, level = 0.5)), list("age", c("25 %", "75 %")))
  expect_bad_input(confint(fit, "weight"), "age")
  expect_bad_input(confint(fit, level = 95), "between 0 and 1")
  expect_output(print(fit), "228 rows used")
  expect_identical(capture.output(summary), capture.output(fit))
})

test_that("a model with no terms works, and update() changes it", {
  fit <- hazbayes(Surv(time, status) ~ 1, lung, seed = 1)
  expect_length(coef(fit), 0)
  expect_equal(dim(confint(fit)), c(0, 2))
  expect_equal(nrow(summary(fit)$coefficients), 0)
  expect_equal(nrow(predict(fit, times = 100)), 1)
  expect_named(coef(update(fit, . ~ . + age)), "age")
})

test_that("posterior reads the chains in the right order", {
  skip_if_not_installed("posterior")
  fit <- quick(Surv(time, status) ~ age, lung)
  draws <- posterior::as_draws_df(fit)
  expect_equal(posterior::nchains(draws), 2)
  rhat <- posterior::rhat(posterior::extract_variable_matrix(draws, "beta[1]"))
  expect_equal(rhat, summary(fit)$coefficients$rhat)
})
