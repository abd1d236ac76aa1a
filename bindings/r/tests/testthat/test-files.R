test_that("a fit read by readRDS in a new process is whole", {
  skip_if_not_installed("callr")
  fit <- quick(Surv(time, status) ~ poly(age, 2), lung)
  environment(fit$formula) <- globalenv()
  saveRDS(fit, file <- tempfile())
  use <- function(file) {
    fit <- readRDS(file)
    ranked <- suppressMessages(hazbayes::compare_fits(a = fit, b = fit))
    list(ranked, coef(fit), suppressMessages(predict(fit, data.frame(age = 60))))
  }
  expect_identical(callr::r(use, list(file)), use(file))
})

test_that("a saved fit loads, predicts and can be compared", {
  fit <- quick(Surv(time, status) ~ log(age) + factor(sex), lung)
  expect_silent(save_fit(fit, file <- tempfile()))
  loaded <- load_fit(file)
  expect_same_draws(fit, loaded)
  expect_identical(quietly(predict(loaded, lung[1:2, ])), quietly(predict(fit, lung[1:2, ])))
  expect_equal(quietly(compare_fits(fit, loaded))$elpd_diff, c(0, 0))
  expect_bad_input(predict(loaded), "give data to predict for")
})

test_that("saving says what a file cannot hold, and bad files are named", {
  fit <- quick(Surv(time, status) ~ scale(age), lung)
  expect_message(save_fit(fit, file <- tempfile()), "scale(age)", fixed = TRUE)
  writeBin(readBin(file, "raw", 100), file)
  expect_bad_input(load_fit(file), "is cut off")
  expect_bad_input(save_fit(fit, file.path(tempfile(), "fit")), "folder does not exist")
})

test_that("R and the command give the same draws, and read each other's fits", {
  command <- Sys.getenv("HAZBAYES_COMMAND")
  skip_if(command == "", "HAZBAYES_COMMAND does not name the command")
  files <- replicate(3, tempfile())
  write.csv(channing, files[1], row.names = FALSE)
  formula <- "Surv(entry, exit, death) ~ sex"
  run <- function(...) system2(command, shQuote(c(...)), stdout = TRUE, stderr = FALSE)
  run("fit", files[1], "--formula", formula, "--gamma", 0.5, "--seed", 7, "--out", files[2])
  fit <- hazbayes(formula, channing, gamma = 0.5, seed = 7)
  expect_same_draws(fit, load_fit(files[2]))
  save_fit(fit, files[3])
  theirs <- read.csv(text = run("predict", files[3], "--set", "sex=male", "--csv"))
  expect_equal(theirs$mean, quietly(predict(fit, set = c(sex = "male")))$mean)
})
