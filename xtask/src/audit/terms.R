# Writes data sets, each with the estimates of coxme or coxph for one kind of term.
# Usage: Rscript terms.R FOLDER. It prints the cases as CSV.

library(survival)
library(coxme)

folder <- commandArgs(trailingOnly = TRUE)[1]
data(eortc, package = "coxme")

reference <- function(kind, term, estimate, se = NA, x = NA) data.frame(kind, term, x, estimate, se)
coefficients_of <- function(fit, kind = "coefficient") {
  reference(kind, names(coef(fit)), coef(fit), sqrt(diag(as.matrix(vcov(fit)))))
}

mixed <- function(formula, data, weights) {
  fit <- coxme(formula, data)
  variances <- VarCorr(fit)
  rbind(coefficients_of(fit), reference("sd", names(variances), sqrt(unlist(variances))))
}

# With under one event for each level, coxme's Laplace approximation shrinks the coefficients. This
# is the likelihood's own maximum, by quadrature, with a step in the baseline every 6 events.
by_quadrature <- function(formula, data, weights) {
  x <- model.matrix(~ treated + age, data)[, -1]
  times <- sort(data$tstop[data$status == 1])
  edges <- c(0, times[seq(6, length(times) - 6, 6)], Inf)
  at_risk <- t(diff(t(outer(data$tstop, edges, pmin) - outer(data$tstart, edges, pmin))))
  step <- findInterval(data$tstop, edges, left.open = TRUE)
  nodes <- seq(-5, 5, 0.25)
  deviance <- function(p) {
    risk <- drop(x %*% p[1:2])
    expected <- rowsum(exp(risk) * at_risk %*% exp(p[-(1:3)]), data$id)
    given <- rowsum(data$status, data$id) %*% (p[3] * nodes) - expected %*% exp(p[3] * nodes)
    -sum(data$status * (risk + p[3 + step])) - sum(log(exp(given) %*% dnorm(nodes)))
  }
  start <- c(0, 0, 1, rep(-6, ncol(at_risk)))
  scale <- c(1, 0.1, rep(1, length(start) - 2))
  fit <- optim(start, deviance, method = "BFGS", hessian = TRUE, control = list(parscale = scale))
  errors <- sqrt(diag(solve(fit$hessian)))
  rbind(
    reference("coefficient", colnames(x), fit$par[1:2], errors[1:2]),
    reference("sd", "id", abs(fit$par[3]))
  )
}

plain <- function(formula, data, weights) coefficients_of(coxph(formula, data))

robust <- function(formula, data, weights) {
  data$w <- if (weights == "") 1 else data[[weights]]
  coefficients_of(do.call(coxph, list(formula, data, weights = data$w, robust = TRUE)), "robust")
}

# Each pspline term, with its smoothness chosen by AIC, at the deciles of its column, less its mean.
smooth <- function(formula, data, weights) {
  text <- gsub("s\\((\\w+)", "pspline(\\1, df = 0", deparse1(formula))
  fit <- coxph(as.formula(text), data, model = TRUE)
  terms <- predict(fit, type = "terms", se.fit = TRUE)
  do.call(rbind, lapply(grep("pspline", colnames(terms$fit), value = TRUE), function(label) {
    name <- gsub("pspline\\(|,.*", "", label)
    rows <- match(quantile(data[[name]], 1:9 / 10, type = 1), data[[name]])
    curve <- terms$fit[, label] - mean(terms$fit[, label])
    reference("smooth", name, curve[rows], terms$se.fit[rows, label], data[[name]][rows])
  }))
}

# Inverse-probability weights for treatment, and a case-cohort sample.
chance <- fitted(glm(hormon ~ age + meno + nodes + log1p(pgr), binomial, rotterdam))
treated <- transform(rotterdam, ipw = 1 / ifelse(hormon == 1, chance, 1 - chance))
sampled <- transform(subset(nwtco, in.subcohort | rel == 1), ipw = ifelse(rel == 1, 1, 6))
cgd$treated <- as.numeric(cgd$treat == "rIFN-g")

cases <- list(
  eortc = list(mixed, eortc, Surv(y, uncens) ~ trt + (1 | center)),
  `eortc-nested` = list(mixed, eortc, Surv(y, uncens) ~ trt + (1 | center / trt)),
  rats = list(mixed, subset(rats, sex == "f"), Surv(time, status) ~ rx + (1 | litter)),
  cgd = list(by_quadrature, cgd, Surv(tstart, tstop, status) ~ treated + age + (1 | id)),
  `diabetic-matched` = list(plain, diabetic, Surv(time, status) ~ trt + strata(id)),
  `lung-offset` = list(plain, lung, Surv(time, status == 2) ~ sex + offset(age / 50)),
  `diabetic-cluster` = list(robust, diabetic, Surv(time, status) ~ trt + risk + cluster(id)),
  `cgd-cluster` = list(robust, cgd, Surv(tstart, tstop, status) ~ treated + age + cluster(id)),
  `eortc-cluster` = list(robust, eortc, Surv(y, uncens) ~ trt + cluster(center)),
  `rotterdam-weights` = list(robust, treated, Surv(dtime, death) ~ hormon, "ipw"),
  `nwtco-weights` = list(robust, sampled, Surv(edrel, rel) ~ histol + stage + age, "ipw"),
  `pbc-smooth` = list(smooth, pbc, Surv(time, status == 2) ~ s(age) + s(bili)),
  `flchain-smooth` = list(smooth, flchain, Surv(futime, death) ~ s(age) + sex)
)

listing <- lapply(names(cases), function(name) {
  case <- setNames(c(cases[[name]], "")[1:4], c("fit", "data", "formula", "weights"))
  path <- function(part) file.path(folder, paste0(name, ".", part, ".csv"))
  write.csv(case$data, path("data"), row.names = FALSE, na = "")
  found <- case$fit(case$formula, case$data, case$weights)
  write.csv(found, path("references"), row.names = FALSE, na = "")
  data.frame(name, formula = deparse1(case$formula), weights = case$weights)
})
write.csv(do.call(rbind, listing), row.names = FALSE)
