centres <- hazbayes_data("centres")

test_that("groups and smooths come as data frames, and predictions use known levels", {
  fit <- hazbayes(Surv(months, died) ~ arm + s(age) + (1 | centre), centres, seed = 1)
  found <- summary(fit)
  expect_named(coef(fit), "arm[drug]")
  expect_equal(found$groups$mean, mean(as.matrix(fit)[, "sd[1]"]))
  expect_identical(found$group_effects$level, LETTERS[1:12])
  expect_equal(range(found$smooths$x), range(centres$age))

  extremes <- with(found$group_effects, level[c(which.min(mean), which.max(mean))])
  new <- data.frame(arm = "drug", age = 60, centre = c(extremes[1], "elsewhere", extremes[2]))
  expect_message(known <- predict(fit, new, times = 24), "not a level of the fit")
  expect_true(all(diff(known$mean) < 0))
  expect_equal(quietly(predict(fit, new[1, 1:2], times = 24))$mean, known$mean[2])
})

test_that("clusters and sampling weights match coxph's robust standard errors", {
  eyes <- transform(survival::diabetic, w = 1 + id %% 4)
  formula <- Surv(time, status) ~ trt + risk + cluster(id)
  environment(formula) <- asNamespace("survival")
  cox <- survival::coxph(formula, eyes, weights = w)
  fit <- quietly(hazbayes(formula, eyes, sampling_weights = w, draws = 2000, seed = 1))
  expect_lt(max(abs(sqrt(diag(vcov(fit)) / diag(vcov(cox))) - 1)), 0.1)
})

test_that("priors by name, offsets and the subject effect reach the library", {
  fit <- quick(Surv(time, status) ~ age + offset(log(sex)), lung, prior = c(age = "normal(1, 2)"))
  expect_match(fit$text, "age: normal(mean 1, SD 2)", fixed = TRUE)
  expect_identical(unlist(fit$summary$model$offsets), "log(sex)")
  formula <- Surv(tstart, tstop, status) ~ treat
  expect_identical(summary(quick(formula, survival::cgd, id = id))$groups$name, "id")
  expect_null(summary(quick(formula, survival::cgd, id = id, subject_effect = FALSE))$groups)
})

test_that("a group that R computes is computed for new data too", {
  centres$old <- centres$age > 60
  fit <- hazbayes(Surv(months, died) ~ arm + (1 | interaction(centre, old)), centres, seed = 1)
  new <- data.frame(arm = "drug", centre = c("D", "E"), old = TRUE)
  survival <- predict(fit, new, times = 24)$mean
  expect_gt(survival[1], survival[2])
  expect_message(predict(fit, new["arm"], times = 24), "new level")
})
