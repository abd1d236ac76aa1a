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
  fit <- coxme::coxme(formula, data)
  variances <- coxme::VarCorr(fit)
  rbind(coefficients_of(fit), reference("sd", names(variances), sqrt(unlist(variances))))
}

plain <- function(formula, data, weights) coefficients_of(coxph(formula, data))

robust <- function(formula, data, weights) {
  data$w <- if (weights == "") 1 else data[[weights]]
  coefficients_of(do.call(coxph, list(formula, data, weights = data$w, robust = TRUE)), "robust")
}

# Each pspline term at the deciles of its column, less its mean over the rows.
smooth <- function(formula, data, weights) {
  fit <- coxph(as.formula(gsub("s\\(", "pspline(", deparse1(formula))), data, model = TRUE)
  terms <- predict(fit, type = "terms", se.fit = TRUE)
  do.call(rbind, lapply(grep("pspline", colnames(terms$fit), value = TRUE), function(label) {
    name <- gsub("pspline\\(|\\)", "", label)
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
  cgd = list(mixed, cgd, Surv(tstart, tstop, status) ~ treated + age + (1 | id)),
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
