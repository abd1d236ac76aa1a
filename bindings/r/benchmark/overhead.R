# What the R package adds to a fit of 100,000 rows. Usage: Rscript overhead.R PATH_TO_COMMAND

library(hazbayes)

command <- commandArgs(trailingOnly = TRUE)[1]
rows <- 1e5
repeats <- 31

set.seed(1)
data <- data.frame(
  age = round(rnorm(rows, 60, 10), 1),
  dose = round(runif(rows), 3),
  arm = factor(sample(c("a", "b", "c"), rows, replace = TRUE))
)
death <- rexp(rows, exp(0.02 * (data$age - 60) - 0.5 * data$dose + 0.3 * (data$arm == "b")))
end <- runif(rows, 0, 4)
data$time <- round(pmin(death, end), 5)
data$event <- as.integer(death < end)
write.csv(data, file <- tempfile(), row.names = FALSE)
formula <- "Surv(time, event) ~ age + dose + arm"

# Processor time, of child processes too, depends little on what else the machine is doing.
seconds <- function(code) sum(summary(system.time(code))[c("user", "system")])

for (gamma in c(0, 0.5)) {
  arguments <- shQuote(c("fit", file, "--formula", formula, "--gamma", gamma, "--seed", 1))
  in_r <- function() hazbayes(formula, data, gamma = gamma, seed = 1)
  problem <- in_r()$problem
  times <- replicate(repeats, c(
    r = seconds(in_r()),
    compiled_part = seconds(.Call(hazbayes:::C_fit_new, problem, FALSE)),
    command = seconds(system2(command, arguments, stdout = FALSE))
  ))
  cat("gamma =", gamma, "\n")
  print(apply(times, 1, median))
}
