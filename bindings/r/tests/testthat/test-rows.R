test_that("missing values are reported by their rows in the data, also within a subset", {
  notes <- capture_messages(
    fit <- hazbayes(Surv(time, status) ~ ph.ecog, lung, subset = age > 55, seed = 1)
  )
  expect_match(notes, paste0("`ph.ecog` is missing .* ", which(is.na(lung$ph.ecog))), all = FALSE)
  expect_equal(nobs(fit), sum(lung$age > 55) - 1)
})

test_that("a subset is the same as fewer rows", {
  formula <- Surv(time, status) ~ age
  fit <- quick(formula, lung[lung$sex == 1, ])
  expect_same_draws(fit, quick(formula, lung, subset = sex == 1))
  expect_same_draws(fit, quick(formula, lung, subset = -which(sex == 2)))
  expect_bad_input(quick(formula, lung, subset = factor(sex)), "must be a condition")
  expect_bad_input(quick(formula, lung, subset = 1:500), "names rows")
  expect_bad_input(quick(formula, lung, subset = c(TRUE, FALSE)), "2 values for 228 rows")
})

test_that("na.action can refuse, drop or fill in missing values", {
  formula <- Surv(time, status) ~ wt.loss
  expect_error(quick(formula, lung, na.action = na.fail), "missing values")
  complete <- function(frame) frame[stats::complete.cases(frame), ]
  expect_same_draws(quick(formula, lung), quick(formula, lung, na.action = complete))
  fill <- function(frame) replace(frame, is.na(frame), 0)
  expect_same_draws(quick(formula, fill(lung)), quick(formula, lung, na.action = fill))
})

test_that("weights count rows", {
  lung$copies <- rep(1:2, length.out = nrow(lung))
  formula <- Surv(time, status) ~ age
  fit <- quick(formula, lung, weights = copies)
  expect_equal(summary(fit)$data$total_weight, sum(lung$copies))
  expect_same_draws(fit, quick(formula, lung, weights = "copies"))
  expect_same_draws(fit, quick(formula, lung, weights = rep(1:2, 114)))
  expect_bad_input(quick(formula, lung, weights = copies / 2), "is not a count")
  expect_bad_input(quick(formula, lung, weights = 1:3), "has length 3, but `time` has length 228")
  none <- NULL
  expect_same_draws(quick(formula, lung), quick(formula, lung, weights = none, subset = none))
})

test_that("id names the subjects of start-stop rows", {
  fit <- quick(Surv(start, stop, event) ~ transplant, survival::heart, id = id)
  expect_equal(summary(fit)$data$subjects, length(unique(survival::heart$id)))
})

test_that("variables may live outside a data frame", {
  fit <- with(lung, quick(Surv(time, status) ~ age))
  expect_same_draws(fit, quick(Surv(time, status) ~ age, lung))
})
