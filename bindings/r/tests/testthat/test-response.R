test_that("every way of coding the event gives one fit", {
  fit <- quick(Surv(time, status) ~ age, lung)
  expect_equal(summary(fit)$events, sum(lung$status == 2))
  expect_equal(summary(fit)$formula, "Surv(time, status == 2) ~ age")
  expect_same_draws(fit, quick(Surv(time, status == 2) ~ age, lung))
  expect_same_draws(fit, quick(Surv(time, status - 1) ~ age, lung))
  expect_same_draws(fit, quick(survival::Surv(event = status %in% 2, time = time) ~ age, lung))
  expect_same_draws(fit, quick(Surv(as.difftime(time, units = "days"), status) ~ age, lung))
  lung$y <- survival::Surv(lung$time, lung$status)
  expect_same_draws(fit, quick(y ~ age, lung))
})

test_that("a coding that Surv() would blank is refused", {
  expect_bad_input(quick(Surv(time, status) ~ age, survival::pbc), "status == 2")
  expect_bad_input(quick(Surv(time, factor(status)) ~ age, lung), "== 2")
  expect_bad_input(quick(time ~ age, lung), "must be a Surv object")
  expect_bad_input(quick(~age, lung), "needs a response")
})

test_that("rows whose entry equals their exit are kept", {
  expect_gt(sum(channing$entry == channing$exit), 0)
  expect_warning(fit <- quick(Surv(entry, exit, death) ~ sex, channing), NA)
  expect_equal(nobs(fit), nrow(channing))
})

test_that("rows that a ready-made Surv object has lost are reported", {
  y <- suppressWarnings(with(channing, survival::Surv(entry, exit, death)))
  expect_warning(fit <- quick(y ~ sex, channing), class = "hazbayes_blanked_rows_warning")
  expect_equal(summary(fit)$data$dropped[[1]]$lines, which(channing$entry == channing$exit))
})

test_that("impossible times are an error that gives the remedy in R's terms", {
  channing$exit[7] <- 1
  formula <- Surv(entry, exit, death) ~ sex
  expect_error(quick(formula, channing), "row 7 .*drop_invalid = TRUE")
  expect_equal(summary(quick(formula, channing, drop_invalid = TRUE))$dropped_rows, 1)
  cosmesis$right[is.na(cosmesis$right)] <- 999
  expect_bad_input(quick(Surv(left, right, type = "interval2") ~ 1, cosmesis), "no_event = 999")
})

test_that("the interval forms agree", {
  fit <- quick(Surv(left, right, type = "interval2") ~ chemo, cosmesis)
  expect_equal(nobs(fit), nrow(cosmesis))
  y <- with(cosmesis, survival::Surv(ifelse(left == 0, NA, left), right, type = "interval2"))
  expect_same_draws(fit, quick(y ~ chemo, cosmesis))
  coded <- as.data.frame(unclass(y))
  expect_same_draws(
    fit,
    quick(Surv(time1, time2, status, type = "interval") ~ chemo, cbind(coded, cosmesis))
  )
  expect_same_draws(
    fit,
    quick(Surv(left, right, type = "interval2") ~ chemo, cosmesis, na.action = na.fail)
  )
})

test_that("left censoring is an interval from zero", {
  lung$from <- ifelse(lung$status == 2, lung$time, 0)
  fit <- quick(Surv(time, status, type = "left") ~ age, lung)
  expect_equal(summary(fit)$data$left_censored, sum(lung$status == 1))
  expect_same_draws(fit, quick(Surv(from, time, type = "interval2") ~ age, lung))
})

test_that("intervals can have delayed entry", {
  cosmesis$joined <- cosmesis$left / 2
  fit <- quick(Surv(left, right, type = "interval2", entry = joined) ~ chemo, cosmesis)
  expect_equal(summary(fit)$data$delayed_entry, sum(cosmesis$left > 0))
  y <- with(cosmesis, survival::Surv(left, right, type = "interval2"))
  expect_same_draws(fit, quick(y ~ chemo, cosmesis, entry = joined))
})

test_that("dates are not times", {
  lung$day <- as.Date("2020-01-01") + lung$time
  expect_bad_input(quick(Surv(day, status) ~ age, lung), "date")
})
