library(testthat)
library(hazbayes)

test_check("hazbayes", stop_on_warning = TRUE)
