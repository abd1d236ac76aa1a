curved <- quick(Surv(time, status) ~ poly(age, degree = 2) + scale(sex), lung)

test_that("terms that learn from the data are computed as in the fit", {
  skip_if_not_installed("splines")
  spline <- quick(Surv(time, status) ~ splines::ns(age, 2) + relevel(factor(sex), "2"), lung)
  for (fit in list(curved, spline)) {
    fitted <- quietly(predict(fit, times = 365))
    expect_equal(quietly(predict(fit, lung[6:7, ], times = 365))$mean, fitted$mean[6:7])
  }
})

test_that("a factor inside a term keeps its levels", {
  fit <- quick(Surv(entry, exit, death) ~ as.integer(sex), channing)
  men <- quietly(predict(fit, data.frame(sex = "male"), times = 900))
  fitted <- quietly(predict(fit, times = 900))
  expect_equal(men$mean, fitted$mean[match("male", channing$sex)])
})

test_that("a term that depends on other rows is refused for new ones", {
  fit <- quick(Surv(time, status) ~ I(age - mean(age)), lung)
  expect_bad_input(predict(fit, data.frame(age = 60)), "depends on the other rows")
})

test_that("new data are never completed from the workspace", {
  age <- 60
  fit <- quick(Surv(time, status) ~ sqrt(age), lung)
  expect_bad_input(predict(fit, data.frame(years = age)), "there is no column `age`")
})

test_that("a hazard ratio is the exponential of the coefficient", {
  fit <- quick(Surv(entry, exit, death) ~ sex, channing)
  both <- data.frame(sex = c("female", "male"))
  ratio <- quietly(predict(fit, both, "hazard", 900, contrast = "ratio"))
  # Two middle draws are averaged, before or after exponentiating.
  middle <- exp(sort(coefficient_draws(fit))[30:31])
  expect_true(middle[1] <= ratio$mean && ratio$mean <= middle[2])
  expect_equal(attr(ratio, "estimate"), "median")
  expect_bad_input(predict(fit, data.frame(sex = "other")), "\"other\" is not a level")
})

test_that("set and versus reach the terms computed from a column", {
  average <- function(...) quietly(predict(curved, ..., times = 365, standardise = TRUE))$mean
  at <- function(years) average(transform(lung, age = years))
  expect_equal(average(set = list(age = 50)), at(50))
  expect_equal(average(set = c(age = 50), versus = c(age = 70)), at(50) - at(70))
  expect_equal(average(lung, weights = 2 - sex), average(lung[lung$sex == 1, ]))
  expect_bad_input(average(set = list(height = 2)), "does not use a column `height`")
  fit <- quick(Surv(time, status) ~ scale(age * sex), lung)
  expect_bad_input(predict(fit, lung, set = list(age = 50)), "computed from: age, sex")
})

test_that("fitted rows keep their numbers, and late times are marked", {
  fit <- quick(Surv(time, status) ~ wt.loss, lung, subset = sex == 1)
  notes <- capture_messages(late <- predict(fit, times = 5000))
  expect_match(notes, "extrapolated", all = FALSE)
  expect_equal(late$row, which(lung$sex == 1 & !is.na(lung$wt.loss)))
  expect_true(all(late$extrapolated))
  expect_null(quietly(predict(fit, type = "median"))$time)
})
