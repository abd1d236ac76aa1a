channing <- hazbayes_data("channing")
cosmesis <- hazbayes_data("cosmesis")
lung <- survival::lung

# A short run, for tests of how data are read rather than of the answer.
quick <- function(...) {
  call <- match.call()
  call[[1]] <- quote(hazbayes)
  call[c("seed", "chains", "warmup", "draws")] <- list(1, 2, 30, 30)
  suppressWarnings(
    suppressMessages(eval(call, parent.frame())),
    classes = "hazbayes_convergence_warning"
  )
}

quietly <- suppressMessages

# One seed gives the same draws exactly when the library was given the same problem.
expect_same_draws <- function(first, second) {
  testthat::expect_identical(draws_matrix(first), draws_matrix(second))
}

expect_bad_input <- function(code, message) {
  testthat::expect_error(code, message, fixed = TRUE, class = "hazbayes_input_error")
}
