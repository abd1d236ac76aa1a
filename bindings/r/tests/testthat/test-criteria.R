test_that("criteria are the same whether computed with the fit or later", {
  later <- with_criteria(quick(Surv(time, status) ~ wt.loss, lung))
  at_once <- quick(Surv(time, status) ~ wt.loss, lung, criteria = TRUE)
  expect_identical(summary(later)$criteria, summary(at_once)$criteria)
})

test_that("loo_compare and compare_fits agree, with weights too", {
  skip_if_not_installed("loo")
  lung$copies <- rep(1:3, 76)
  none <- quick(Surv(time, status) ~ 1, lung, weights = copies)
  sex <- quick(Surv(time, status) ~ sex, lung, weights = copies)
  ours <- quietly(compare_fits(none, by_sex = sex))
  theirs <- loo::loo_compare(list(none = loo::loo(none), by_sex = loo::loo(sex)))
  columns <- c("elpd_diff", "se_diff", "elpd_loo", "p_loo")
  expect_equal(as.matrix(ours[columns]), unclass(theirs)[, columns])
  expect_output(print(loo::loo(sex)), "Pareto k")
})

test_that("fits to different data are not compared", {
  days <- quick(Surv(time, status) ~ age, lung)
  weeks <- quick(Surv(time / 7, status) ~ age, lung)
  expect_bad_input(compare_fits(days, weeks), "days and weeks are fits to different data")
  expect_bad_input(compare_fits(days), "at least two")
  expect_bad_input(compare_fits(days, lung), "`lung` must be a fit")
  skip_if_not_installed("loo")
  expect_warning(loo::loo_compare(loo::loo(days), loo::loo(weeks)), "same y variable")
})
