test_that("broom tidies a fit as it does coxph's", {
  skip_if_not_installed("broom")
  formula <- survival::Surv(time, status) ~ sex + age
  fit <- hazbayes(formula, lung, seed = 1)
  ours <- broom::tidy(fit, exponentiate = TRUE)
  theirs <- broom::tidy(survival::coxph(formula, lung), exponentiate = TRUE, conf.int = TRUE)
  expect_equal(ours, theirs[names(ours)], tolerance = 0.05)
  expect_equal(unlist(broom::glance(fit)[c("nobs", "nevent")]), c(nobs = 228, nevent = 165))
  expect_bad_input(broom::tidy(quick(formula, lung, gamma = 1), exponentiate = TRUE), "gamma = 0")
})

test_that("broom's methods refuse an argument that they do not know", {
  fit <- hazbayes(Surv(entry, exit, death) ~ sex, hazbayes_data("channing"))
  expect_error(broom::tidy(fit, level = 0.9), "no argument `level`")
  expect_error(broom::glance(fit, level = 0.9), "no argument `level`")
})

test_that("loo finds the fit's own criteria in log_lik, and weighs fits of any length", {
  skip_if_not_installed("loo")
  lung$copies <- rep(1:3, 76)
  short <- quick(Surv(time, status) ~ age, lung, weights = copies)
  long <- hazbayes(Surv(time, status) ~ sex, lung, weights = copies, draws = 500, seed = 1)
  theirs <- suppressWarnings(loo::loo(log_lik(long), r_eff = rep(1, 456)))
  expect_equal(loo::loo(long)$pointwise[, "elpd_loo"], theirs$pointwise[, "elpd_loo"])
  weights <- loo::loo_model_weights(list(short = loo::loo(short), long = loo::loo(long)))
  expect_gt(weights[["long"]], 0.5)
  expect_output(print(loo::loo(short)), "60 draws")
  skip_if_not_installed("rstantools")
  expect_identical(rstantools::log_lik(short), log_lik(short))
})

test_that("posterior gets draws under the coefficients' names", {
  skip_if_not_installed("posterior")
  fit <- quick(Surv(time, status) ~ age + factor(sex), lung)
  draws <- posterior::as_draws_df(posterior::as_draws(fit, named = TRUE))
  expect_identical(draws[["sex[2]"]], posterior::as_draws_df(fit)[["beta[2]"]])
  expect_identical(draws$age, as.matrix(fit)[, "age"])
})

test_that("emmeans gives coxph's contrasts, from the draws", {
  skip_if_not_installed("coda")
  skip_if_not_installed("emmeans")
  veteran <- survival::veteran
  formula <- survival::Surv(time, status) ~ celltype * factor(trt) + poly(karno, 2)
  contrasts <- function(fit) pairs(emmeans::emmeans(fit, ~ trt | celltype))
  fit <- hazbayes(formula, veteran, seed = 1)
  ours <- summary(contrasts(fit))
  theirs <- summary(contrasts(survival::coxph(formula, veteran)))
  expect_equal(as.character(ours$celltype), as.character(theirs$celltype))
  expect_lt(max(abs(ours$estimate - theirs$estimate) / theirs$SE), 0.3)
  expect_equal(ours$estimate[1], -median(as.matrix(fit)[, "trt[2]"]))
  expect_named(summary(contrasts(fit), type = "response")[3], "ratio")
})

test_that("stacking over mice's imputations agrees with Rubin's rules", {
  skip_if_not_installed("mice")
  skip_if_not_installed("broom")
  holed <- lung[c("time", "status", "sex", "meal.cal")]
  imputed <- mice::mice(holed, 5, seed = 1, printFlag = FALSE)
  fits <- with(imputed, hazbayes(Surv(time, status) ~ sex + meal.cal, draws = 500, seed = 1))
  expect_message(pooled <- pool_fits(fits), "only 5 imputations")
  rubin <- mice::pool(fits)$pooled
  expect_equal(unname(coef(pooled)), rubin$estimate)
  expect_equal(summary(pooled)$coefficients$sd^2, rubin$ubar + 0.8 * rubin$b, tolerance = 1e-3)
  expect_equal(broom::tidy(pooled)$conf.low, summary(pooled)$coefficients$lower)

  average <- function(fit) predict(fit, times = 365, standardise = TRUE, set = list(sex = 2))$mean
  expect_equal(average(pooled), mean(vapply(fits$analyses, average, 0)))
})
