test_that("a factor keeps the user's reference level and loses unused ones", {
  channing$sex <- factor(channing$sex, c("other", "male", "female"))
  expect_named(coef(quick(Surv(entry, exit, death) ~ sex, channing)), "sex[female]")
  channing$sex <- as.character(channing$sex)
  expect_named(coef(quick(Surv(entry, exit, death) ~ sex, channing)), "sex[male]")
  fit <- quick(Surv(entry, exit, death) ~ sex, channing, reference = c(sex = "male"))
  expect_named(coef(fit), "sex[female]")
})

test_that("digits in a character vector are labels", {
  lung$sex <- as.character(lung$sex)
  expect_named(coef(quick(Surv(time, status) ~ sex, lung)), "sex[2]")
})

test_that("text in any encoding, and any name, comes through", {
  skip_if_not(l10n_info()$`UTF-8`)
  lung$`home town` <- iconv(c("Bern", "Z\u00fcrich")[lung$sex], "UTF-8", "latin1")
  expect_named(coef(quick(Surv(time, status) ~ `home town`, lung)), "home town[Z\u00fcrich]")
})

test_that("R's terms give the columns of R's own design matrix", {
  terms <- ~ poly(age, 2) * factor(sex) + I(inst^2) + log(pat.karno) + I(wt.loss > 0)
  data <- na.omit(lung)
  design <- unname(model.matrix(terms, data)[, -1])
  by_hand <- data.frame(data[c("time", "status")], design)
  fit <- quick(update(terms, Surv(time, status) ~ .), data, cuts = 300)
  expect_equal(
    unname(coef(fit)),
    unname(coef(quick(Surv(time, status) ~ ., by_hand, cuts = 300)))
  )
  expect_equal(names(coef(fit))[1:3], c("poly(age, 2)1", "poly(age, 2)2", "sex[2]"))
})

test_that("effects and strata wrap any term", {
  formula <- Surv(time, status) ~ dynamic(scale(age)) + survival::strata(sex, age > 60)
  fit <- quick(formula, lung, cuts = c(100, 300))
  expect_named(coef(fit), paste("scale(age)", c("(0, 100]", "(100, 300]", "(300, Inf]")))
  expect_length(summary(fit)$model$strata, 4)
})

test_that("terms that would be misread are refused", {
  refused <- function(term) quick(reformulate(term, quote(Surv(time, status))), lung)
  expect_bad_input(refused("survival::frailty.gamma(inst)"), "(1 | g)")
  expect_bad_input(refused("age / sex"), "I(a / b)")
  expect_bad_input(refused("(poly(age, 2) + sex)^2"), "several columns")
  expect_bad_input(refused("age - 1"), "intercept")
  expect_bad_input(refused("sqrt(agee)"), "The nearest name is `age`")
  expect_bad_input(refused("no_such_function(age)"), "no_such_function")
  expect_bad_input(quick(Surv(time, death) ~ sex, channing), "there is no column `time`")
})
