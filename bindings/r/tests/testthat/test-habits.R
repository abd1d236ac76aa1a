# What R's users take for granted, and what would go wrong in silence if it were ignored.

by_design <- function(terms, data) {
  design <- model.matrix(terms, data)[, -1, drop = FALSE]
  by_hand <- data.frame(data[c("time", "status")], unname(design))
  fit <- quick(Surv(time, status) ~ ., by_hand, cuts = 300) # nolint: object_usage_linter.
  stats::setNames(coef(fit), colnames(design))
}

test_that("the library computes what it can, so a saved fit takes raw columns", {
  lung$site <- c("north", "south", "west")[lung$inst %% 3 + 1]
  formula <- Surv(time / 30, status) ~ I(age / 10) + I(site %in% c("north", "west")) +
    coalesce(wt.loss, 0) + sex * strata(age > 60)
  fit <- quick(formula, lung)
  file <- tempfile()
  expect_silent(save_fit(fit, file))
  expect_equal(
    quietly(predict(load_fit(file), lung[1:3, ], times = 12))$mean,
    quietly(predict(fit, times = 12))$mean[1:3]
  )
  expect_equal(names(coef(fit))[1], "I(age/10)")
})

test_that("R computes what the library would read otherwise", {
  lung <- transform(lung[!is.na(lung$ph.ecog), ], grade = ordered(10 * ph.ecog))
  cutoff <- 60
  sqrt <- function(x) x^2
  terms <- ~ as.numeric(grade) + I(grade >= "10") + I(age > cutoff) + sqrt(age)
  fit <- quick(update(terms, Surv(time, status) ~ .), lung, cuts = 300)
  expect_equal(unname(coef(fit)), unname(by_design(terms, lung)))
  expect_equal(
    quietly(predict(fit, lung[2, ], times = 365))$mean,
    quietly(predict(fit, times = 365))$mean[2]
  )
})

test_that("a mistyped label is refused wherever it is compared", {
  channing$text <- as.character(channing$sex)
  typo <- "mael"
  formula <- Surv(entry, exit, death) ~ 1
  never <- "never \"mael\""
  expect_bad_input(quick(Surv(entry, exit, text != "mael") ~ 1, channing), never)
  expect_bad_input(quick(Surv(entry, exit, death) ~ I(sex != typo), channing), never)
  expect_bad_input(quick(formula, channing, subset = sex != "mael"), never)
  expect_bad_input(quick(formula, channing, subset = text != typo & entry > 0), never)
  women <- quick(formula, channing, subset = text != "male")
  expect_equal(nobs(with_criteria(women)), sum(channing$sex == "female"))
})

test_that("contrasts give the columns of R's own design matrix", {
  lung <- transform(lung[lung$ph.ecog %in% 0:2, ], ecog = factor(ph.ecog), sex = factor(sex))
  terms <- ~ ecog * sex + I(age > 60)
  fitted <- function() quick(update(terms, Surv(time, status) ~ .), lung, cuts = 300)
  old <- options(contrasts = c("contr.sum", "contr.poly"))
  on.exit(options(old))
  summed <- fitted()
  expect_equal(coef(summed), by_design(terms, lung))
  expect_bad_input(quick(Surv(time, status) ~ age:ecog, lung), "main effects")
  options(old)
  expect_equal(
    quietly(predict(summed, lung[4:5, ], times = 365))$mean,
    quietly(predict(summed, times = 365))$mean[4:5]
  )
  contrasts(lung$ecog) <- contr.treatment(3, base = 2)
  expect_equal(unname(coef(fitted())), unname(by_design(terms, lung)))
})

test_that("haven's user-missing codes are missing", {
  skip_if_not_installed("haven")
  lung$age[1:5] <- NA
  coded <- replace(lung$age, 1:5, c(98, 99, 99, -1, -7))
  for (terms in c("age", "scale(age)")) {
    formula <- reformulate(terms, quote(Surv(time, status)))
    labelled <- lung
    labelled$age <- haven::labelled_spss(coded, na_values = c(98, 99), na_range = c(-9, -1))
    labelled$status <- haven::labelled(lung$status, c(alive = 1, dead = 2))
    expect_same_draws(quick(formula, labelled), quick(formula, lung))
  }
})

test_that("a blank among codes is missing, and the codes stay labels", {
  lung$code <- replace(as.character(lung$ph.ecog %% 3), 1, "")
  for (data in list(lung, transform(lung, code = factor(code)))) {
    fit <- quick(Surv(time, status) ~ code, data)
    expect_named(coef(fit), c("code[1]", "code[2]"))
    expect_equal(summary(fit)$dropped_rows, 2)
  }
})

test_that("dates and durations are counted in days", {
  fit <- quick(Surv(entry, exit, death) ~ sex, channing)
  born <- as.Date("1969-03-01") + seq_len(nrow(channing))
  dated <- transform(
    channing,
    hours = as.difftime(24 * entry, units = "hours"), days = as.difftime(exit, units = "days"),
    born = born, left = born + exit, moment = as.POSIXct(paste(born + exit), tz = "UTC")
  )
  expect_same_draws(fit, quick(Surv(hours, days, death) ~ sex, dated))
  expect_same_draws(fit, quick(Surv(entry, left - born, death) ~ sex, dated))
  in_minutes <- Surv(entry, difftime(moment, born, units = "mins"), death) ~ sex
  expect_same_draws(fit, quick(in_minutes, dated))
  notes <- capture_messages(hazbayes(Surv(hours, days, death) ~ 1, dated, seed = 1))
  expect_match(notes, "`hours`.*in days", all = FALSE)
})

test_that("misreadings are refused in R's own terms", {
  channing$alive <- 1 - channing$death
  channing$at_death <- ifelse(channing$death == 1, channing$exit, NA)
  expect_bad_input(quick(Surv(exit, alive) ~ sex, channing), "alive == 0")
  expect_bad_input(quick(Surv(at_death, death) ~ sex, channing), "subset = !is.na(at_death)")
  expect_same_draws(
    quick(Surv(exit, death) ~ sex, channing),
    quick(Surv(coalesce(at_death, exit), death) ~ sex, channing)
  )
})

test_that("a named `coef_prior` is for that coefficient alone", {
  formula <- Surv(time, status) ~ age + sex
  fit <- quick(formula, lung, coef_prior = c(sex = "normal(1, 0.001)"))
  expect_same_draws(fit, quick(formula, lung, prior = list(sex = "normal(1, 0.001)")))
  expect_equal(round(unname(coef(fit)), 1), c(0, 1))
})

test_that("no method hides a mistyped argument", {
  fit <- quick(Surv(time, status) ~ age, lung)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  for (method in list(print, summary, coef, vcov, confint, nobs, predict, plot, residuals)) {
    expect_bad_input(method(fit, colour = 1), "`colour`")
  }
  expect_output(print(list(fit), digits = 3), "age")
  narrow <- summary(fit, level = 0.5)$coefficients
  expect_equal(c(narrow$lower, narrow$upper), c(confint(fit, level = 0.5)))
})

test_that("the library's own terms and column options come through", {
  formula <- function(fit) summary(fit)$formula
  terms <- Surv(time, status) ~ s(age) + offset(log(sex)) + (1 | inst)
  expect_equal(
    formula(quick(terms, lung)),
    "Surv(time, status == 2) ~ s(age) + offset(log(sex)) + (1 | inst)"
  )
  lung$share <- 1 / lung$sex
  clustered <- Surv(time, status) ~ age + cluster(inst)
  expect_same_draws(
    quick(clustered, lung, sampling_weights = share),
    quick(clustered, lung, sampling_weights = 1 / sex)
  )
})
