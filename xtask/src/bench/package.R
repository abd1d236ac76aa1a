# Times the R package on data.csv. Usage: Rscript package.R FORMULA

library(hazbayes)

data <- read.csv("data.csv")
report <- function(verb, code) {
  seconds <- system.time(code)
  cat(sprintf("%s,%.3f,%.3f\n", verb, seconds[[1]] + seconds[[2]], seconds[[3]]))
}

report("fit", fit <- hazbayes(as.formula(commandArgs(trailingOnly = TRUE)[1]), data))
report("predict each row at 3 times", predict(fit, data, times = c(0.5, 1, 2)))
report("check", check_fit(fit))
report("report", save_report(fit, "report.html"))
report("save", save_fit(fit, "saved.fit"))
report("load", load_fit("saved.fit"))
