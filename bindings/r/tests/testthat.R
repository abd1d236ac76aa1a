library(testthat)
library(hazbayes)

test_check("hazbayes")
