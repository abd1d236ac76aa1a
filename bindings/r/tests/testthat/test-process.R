test_that("a panic on a sampling thread is an ordinary error", {
  expect_error(checked(.Call(C_rehearse_panic)), "a rehearsal", class = "hazbayes_error")
  expect_s3_class(quick(Surv(time, status) ~ age, lung), "hazbayes")
})

test_that("Ctrl-C stops a fit that would take hours, and the next one works", {
  skip_if_not_installed("callr")
  session <- function() {
    fit <- function(...) hazbayes::hazbayes(Surv(time, status) ~ age, survival::lung, ...)
    outcome <- tryCatch(
      fit(draws = 1000, thin = 2e6, progress = TRUE),
      interrupt = function(condition) "interrupted"
    )
    list(outcome, nobs(fit()))
  }
  process <- callr::r_bg(session)
  on.exit(process$kill())
  # Progress shows that the signal will land in the sampler, not in R.
  shown <- ""
  while (process$is_alive() && !grepl("Sampling", shown)) {
    process$poll_io(-1)
    shown <- paste0(shown, process$read_error())
  }
  process$interrupt()
  process$wait(300 * 1000)
  expect_equal(process$get_result(), list("interrupted", 228))
})

test_that("a forked process can fit after its parent has", {
  fit <- quick(Surv(time, status) ~ age, lung)
  refit <- function(i) quick(Surv(time, status) ~ age, lung)
  children <- parallel::mclapply(1:2, refit, mc.cores = 2)
  expect_same_draws(children[[2]], fit)
})
