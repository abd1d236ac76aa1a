# Prints the elapsed seconds of coxph or coxme on data.csv, without reading it.
# Usage: Rscript peers.R FORMULA

library(survival)

text <- commandArgs(trailingOnly = TRUE)[1]
model <- if (grepl("|", text, fixed = TRUE)) coxme::coxme else coxph
data <- read.csv("data.csv")
seconds <- function() system.time(suppressWarnings(model(as.formula(text), data)))[["elapsed"]]

first <- seconds()
cat(if (first < 3) median(replicate(5, seconds())) else first)
