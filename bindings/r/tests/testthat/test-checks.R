library(survival)

test_that("a model of rotterdam predicts gbsg as well as coxph's does", {
  training <- transform(rotterdam, rfstime = ifelse(recur == 1, rtime, dtime))
  training$status <- pmax(training$recur, training$death)
  testing <- transform(gbsg, size = cut(size, c(0, 20, 50, Inf), levels(rotterdam$size)))
  formula <- Surv(rfstime, status) ~ age + meno + size + grade + log1p(nodes) + hormon
  checks <- check_fit(hazbayes(formula, training, seed = 1), testing, times = 1826)
  cox <- coxph(formula, training)
  expect_lt(abs(checks$concordance$mean - concordance(cox, newdata = testing)$concordance), 0.01)

  predicted <- summary(survfit(cox, testing, se.fit = FALSE), times = 1826)$surv[1, ]
  weights <- rttright(Surv(rfstime, status) ~ 1, testing, times = 1826)
  brier <- weighted.mean(((testing$rfstime > 1826) - predicted)^2, weights)
  expect_lt(abs(checks$brier$mean - brier), 0.005)
  expect_false(checks$fitted_data)
})

test_that("residuals, fitted values and constancy follow coxph, row for row", {
  formula <- Surv(time, status) ~ age + sex + ph.ecog + wt.loss
  fit <- quietly(hazbayes(formula, lung, subset = inst > 1, seed = 1))
  cox <- coxph(formula, lung, subset = inst > 1)
  expect_named(residuals(fit), names(residuals(cox)))
  expect_gt(cor(residuals(fit), residuals(cox)), 0.99)
  expect_gt(cor(residuals(fit, "deviance"), residuals(cox, "deviance")), 0.99)
  expect_gt(cor(fitted(fit), cox$linear.predictors), 0.99)
  expect_equal(unname(residuals(fit) + fitted(fit, "expected")), unname(cox$y[, "status"]))

  ours <- qchisq(check_fit(fit)$constant_effect$probability, 1, lower.tail = FALSE)
  theirs <- cox.zph(cox, transform = "rank")$table[1:4, "chisq"]
  expect_lt(max(abs(sqrt(ours) - sqrt(theirs))), 0.5)
})

test_that("checks are drawn and saved, and a loaded fit needs data", {
  fit <- quick(Surv(time, status) ~ sex + age, lung)
  checks <- check_fit(fit, times = 365)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (type in c("observed", "calibration", "constancy", "residuals")) {
    expect_type(plot(checks, type), "character")
  }
  page <- readLines(save_report(checks, tempfile()), warn = FALSE)
  expect_match(page, "Brier", all = FALSE)

  loaded <- load_fit(save_fit(fit, tempfile()))
  expect_bad_input(check_fit(loaded), "pass `newdata`")
  expect_equal(check_fit(loaded, lung, times = 365)$brier, checks$brier)
  expect_bad_input(check_fit(fit, lung[c("sex", "age", "status")]), "`time`")
})

test_that("a summary takes a level and hypotheses", {
  fit <- quick(Surv(time, status) ~ sex + age, lung)
  statements <- c("exp(sex) < 0.6", "pmin(sex, age) > 0")
  found <- summary(fit, level = 0.5, hypothesis = statements)
  expect_equal(found$coefficients$lower, unname(confint(fit, level = 0.5)[, 1]))
  expect_equal(found$hypotheses$probability[1], mean(exp(as.matrix(fit)[, "sex"]) < 0.6))
  expect_equal(found$hypotheses$text, statements)
  expect_bad_input(summary(fit, levels = 0.5), "no argument `levels`")
})

test_that("paths follow survfit, and an average is over subjects", {
  formula <- Surv(start, stop, event) ~ age + transplant
  fit <- hazbayes(formula, heart, id = id, seed = 1)
  path <- data.frame(
    id = "a", start = c(0, 50), stop = c(50, 400), event = 0, age = 5, transplant = factor(0:1)
  )
  found <- predict(fit, path, times = 300, id = id)
  theirs <- summary(survfit(coxph(formula, heart), path, id = id), times = 300)
  expect_lt(abs(found$mean - theirs$surv), theirs$std.err / 2)
  expect_equal(found$id, "a")
  draws <- predict(fit, path, times = 300, id = id, draws = TRUE)
  expect_equal(mean(draws), found$mean, tolerance = 0.02)

  first <- mean(predict(fit, heart[!duplicated(heart$id), ], times = 300)$mean)
  expect_equal(quietly(predict(fit, times = 300, standardise = TRUE))$mean, first)
  expect_equal(quietly(predict(fit, heart, times = 300, standardise = TRUE))$mean, first)
})
