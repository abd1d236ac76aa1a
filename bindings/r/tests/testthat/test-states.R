remission <- hazbayes_data("remission")
remission$state <- factor(remission$state, c("0", "relapse", "death"), c("no", "relapse", "death"))
paths <- hazbayes(
  Surv(start, stop, state) ~ arm + age, remission, id = id, intervals = 6, seed = 1
)

test_that("a factor status with id gives coxph's multi-state coefficients", {
  cox <- survival::coxph(survival::Surv(start, stop, state) ~ arm + age, remission, id = id)
  errors <- sqrt(diag(cox$naive.var))
  expect_lt(max(abs(coef(paths) - coef(cox)) / errors), 0.3)
  expect_identical(names(coef(paths))[6], "relapse -> death: age")
  expect_identical(rownames(summary(paths)$coefficients), names(coef(paths)))
  expect_identical(summary(paths)$transitions$count, c(185, 82, 127))
})

test_that("state probabilities agree with survfit, and survive a file", {
  shares <- quietly(predict(paths, times = 4, standardise = TRUE))
  expect_identical(levels(shares$state), c("(start)", "relapse", "death"))
  observed <- survival::survfit(survival::Surv(start, stop, state) ~ 1, remission, id = id)
  observed <- summary(observed, times = 4)
  expect_lt(max(abs(shares$mean - observed$pstate) / observed$std.err), 1.96)
  expect_equal(check_fit(paths, times = 4)$calibration$observed, c(observed$pstate))

  file <- tempfile()
  save_fit(paths, file)
  after <- function(fit) predict(fit, remission[1, ], from = "relapse", given = 2, times = 5)$mean
  expect_identical(after(load_fit(file)), after(paths))
  expect_bad_input(predict(paths, type = "survival"), "is not a risk")
  expect_bad_input(log_lik(paths), "one kind of event")
})

test_that("a transition takes its own terms and priors", {
  own <- list(
    relapse = list(terms = ~ . - age + poly(age, 2)),
    "relapse -> death" = list(terms = "age", coef_bounds = list(age = c(0.1, 1)))
  )
  fit <- quick(Surv(start, stop, state) ~ arm + age, remission, id = id, transition = own)
  expect_length(coef(fit), 3 + 2 + 1)
  expect_gte(min(as.matrix(fit)[, "relapse -> death: age"]), 0.1)
  expect_equal(sum(quietly(predict(fit, remission[1, ], times = 2))$mean), 1)
  expect_identical(nrow(quietly(compare_fits(fit, paths))), 2L)
  expect_length(residuals(fit), 400 + 400 + 185)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_match(quietly(plot(paths)), "stacked")
})

test_that("a Surv object with states gives the same fit as the factor", {
  pbc <- survival::pbc
  pbc$state <- factor(pbc$status, 0:2, c("alive", "transplant", "death"))
  fit <- quick(Surv(time, state) ~ age, pbc)
  expect_equal(summary(fit)$formula, "Surv(time, state, type=\"mstate\") ~ age")
  expect_equal(summary(fit)$events, sum(pbc$status > 0))
  pbc$y <- survival::Surv(pbc$time, pbc$state)
  expect_same_draws(fit, quick(y ~ age, pbc))
})
