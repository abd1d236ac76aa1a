# The words on a plot, read back from an uncompressed PDF.
words_of <- function(drawing) {
  grDevices::pdf(file <- tempfile(), compress = FALSE, useKerning = FALSE)
  tryCatch(drawing, finally = grDevices::dev.off())
  paste(grep("Tj$", readLines(file, warn = FALSE), value = TRUE, useBytes = TRUE), collapse = " ")
}

fit <- quick(Surv(time, status) ~ dynamic(sex) + sqrt(age), lung, intervals = 4)

test_that("every plot is drawn, and leaves the layout as it was", {
  for (type in c("effects", "curves", "jumps", "pieces", "survival", "hazard", "observed")) {
    expect_match(words_of(plot(fit, type)), "sex|age")
  }
  words_of({
    before <- graphics::par("mfrow", "mar")
    plot(fit, "trace")
    plot(fit, "rank")
    expect_identical(graphics::par("mfrow", "mar"), before)
  })
  expect_bad_input(plot(fit, "gamma"), "needs gamma to be estimated")
})

test_that("a plot takes new data and labels", {
  words <- words_of(plot(fit, newdata = data.frame(sex = 2, age = c(49, 64)), xlab = "Days"))
  expect_match(words, "Days.*= 49.*= 64")
})

test_that("typical subjects that cannot exist are owned up to", {
  curved <- quick(Surv(time, status) ~ age + scale(age^2), lung)
  expect_message(words_of(plot(curved)), "pass `newdata`")
  expect_silent(words_of(plot(fit, "survival")))
})

test_that("the report is written", {
  save_report(fit, file <- tempfile())
  expect_match(readLines(file, warn = FALSE), "<svg", all = FALSE)
})
