# Writes data sets of survival and KMsurv, each with its Cox, grouped and Kaplan-Meier estimates.
# Usage: Rscript references.R FOLDER TEXT, for the data sets whose names hold TEXT.

library(survival)

arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
only <- if (length(arguments) > 1) arguments[2] else ""

book <- function(name) get(data(list = name, package = "KMsurv", envir = environment()))
years <- function(days) ceiling(days / 365.25)
one_row_each <- subset(colon, etype == 2)

cases <- list(
  aml = list(aml, Surv(time, status) ~ x),
  cgd = list(cgd, Surv(tstart, tstop, status) ~ treat + age),
  colon = list(one_row_each, Surv(time, status) ~ rx + sex + age + obstruct + node4),
  `colon-recurrence` = list(subset(colon, etype == 1), Surv(time, status) ~ rx + nodes + extent),
  `colon-visits` = list(
    transform(one_row_each, time = c(0.5, 1, 2, 3, 5, 10)[
      findInterval(time / 365.25, c(0, 0.5, 1, 2, 3, 5))
    ]),
    Surv(time, status) ~ rx + node4
  ),
  diabetic = list(diabetic, Surv(time, status) ~ trt + laser + risk),
  flchain = list(flchain, Surv(futime, death) ~ age + sex + log(kappa + lambda)),
  `flchain-age` = list(
    subset(flchain, futime > 0),
    Surv(age, age + futime / 365.25, death) ~ sex + log(kappa + lambda)
  ),
  `flchain-years` = list(flchain, Surv(years(futime), death) ~ age + sex),
  gbsg = list(gbsg, Surv(rfstime, status) ~ age + size + grade + nodes + hormon + log1p(pgr)),
  heart = list(heart, Surv(start, stop, event) ~ age + surgery + transplant),
  kidney = list(survival::kidney, Surv(time, status) ~ age + sex),
  lung = list(lung, Surv(time, status) ~ age + sex + ph.ecog),
  `lung-years` = list(lung, Surv(years(time), status) ~ age + sex + ph.ecog),
  `lung-years-down` = list(lung, Surv(floor(time / 365.25), status) ~ sex + ph.ecog),
  mgus = list(mgus, Surv(futime, death) ~ age + sex + hgb),
  mgus2 = list(mgus2, Surv(futime, death) ~ age + sex + hgb + mspike),
  myeloid = list(myeloid, Surv(futime, death) ~ trt + sex),
  myeloma = list(subset(myeloma, futime > entry), Surv(entry, futime, death) ~ year),
  nafld1 = list(nafld1, Surv(futime, status) ~ age + male + bmi),
  nwtco = list(nwtco, Surv(edrel, rel) ~ factor(histol) + factor(stage) + age),
  ovarian = list(ovarian, Surv(futime, fustat) ~ age),
  pbc = list(pbc, Surv(time, status == 2) ~ age + edema + log(bili) + log(protime) + albumin),
  rats = list(survival::rats, Surv(time, status) ~ rx),
  rotterdam = list(rotterdam, Surv(dtime, death) ~ age + size + grade + nodes + hormon + chemo),
  stanford2 = list(stanford2, Surv(time, status) ~ age + t5),
  transplant = list(transplant, Surv(futime, event == "ltx") ~ age + sex + abo),
  udca1 = list(udca1, Surv(futime, status) ~ trt + log(bili)),
  veteran = list(veteran, Surv(time, status) ~ trt + celltype + karno),
  alloauto = list(book("alloauto"), Surv(time, delta) ~ type),
  bfeed = list(book("bfeed"), Surv(duration, delta) ~ factor(race) + poverty + smoke + yschool),
  bmt = list(book("bmt"), Surv(t2, d3) ~ factor(group) + z8),
  burn = list(book("burn"), Surv(T3, D3) ~ Z1 + Z4),
  channing = list(subset(book("channing"), age > ageentry), Surv(ageentry, age, death) ~ gender),
  kidtran = list(book("kidtran"), Surv(time, delta) ~ gender + race + age),
  larynx = list(book("larynx"), Surv(time, delta) ~ stage + age),
  pneumon = list(book("pneumon"), Surv(chldage, hospital) ~ mthage + smoke + nsibs),
  std = list(book("std"), Surv(time, rinfct) ~ race + age + yschool + npartner + condom),
  tongue = list(book("tongue"), Surv(time, delta) ~ type)
)

write <- function(frame, name, part) {
  write.csv(frame, file.path(folder, paste0(name, ".", part, ".csv")), row.names = FALSE, na = "")
}

# The complementary log-log model, with a level for each event time.
grouped_fit <- function(rows, x) {
  times <- sort(unique(rows$exit[rows$event == 1]))
  if (length(times) > 100) {
    return(matrix(NA, ncol(x), 2))
  }
  entered <- outer(rows$entry, times, "<") | rows$entry == 0
  at_risk <- which(entered & outer(rows$exit, times, ">="), arr.ind = TRUE)
  row <- at_risk[, 1]
  periods <- list(
    failed = rows$event[row] == 1 & rows$exit[row] == times[at_risk[, 2]],
    period = factor(at_risk[, 2]), x = x[row, ]
  )
  fit <- suppressWarnings(glm(failed ~ period + x, binomial("cloglog"), periods))
  tail(coef(summary(fit))[, 1:2], ncol(x))
}

# Kaplan-Meier from `start`, at each event time and at the end, for as long as it is above 0.
kaplan_meier <- function(rows, start) {
  rows <- rows[rows$exit > start | start == 0, ]
  rows$entry <- ifelse(pmax(rows$entry, start) == 0, -1, pmax(rows$entry, start))
  fit <- survfit(Surv(entry, exit, event) ~ 1, rows)
  curve <- data.frame(start, unclass(fit)[c("time", "surv", "lower", "upper", "std.err")])
  last <- max(which(fit$surv > 0), 0)
  curve[fit$surv > 0 & (fit$n.event > 0 | seq_along(fit$time) == last), ]
}

# The risk in the last third of follow-up, with a Clopper-Pearson interval on the effective size.
last_third <- function(rows, curve) {
  end <- max(curve$time)
  start <- curve$start[1] + (end - curve$start[1]) * 2 / 3
  # Between tied times Kaplan-Meier is only a convention, so start at a recorded time.
  start <- max(rows$exit[rows$exit <= start], curve$start[1])
  late <- kaplan_meier(rows, start)
  late <- tail(late[late$time <= end, ], 1)
  risk <- 1 - late$surv
  at_risk <- sum(pmax(0, pmin(rows$exit, end) - pmax(rows$entry, start))) / (end - start)
  size <- if (risk > 0) risk / (late$surv * late$std.err^2) else at_risk
  failed <- risk * size
  data.frame(
    start, time = end, surv = late$surv, lower = 1 - qbeta(0.975, failed + 1, size - failed),
    upper = 1 - qbeta(0.025, failed, size - failed + 1)
  )
}

for (name in grep(only, names(cases), fixed = TRUE, value = TRUE)) {
  cox <- coxph(cases[[name]][[2]], cases[[name]][[1]], x = TRUE)
  y <- unclass(cox$y)
  rows <- data.frame(
    entry = if (ncol(y) == 3) y[, 1] else 0, exit = y[, ncol(y) - 1], event = y[, ncol(y)]
  )
  grouped <- grouped_fit(rows, cox$x)
  write(cbind(rows, setNames(data.frame(cox$x), paste0("x", seq_len(ncol(cox$x))))), name, "data")
  write(data.frame(
    term = names(coef(cox)), cox = coef(cox), cox_se = sqrt(diag(vcov(cox))),
    grouped = grouped[, 1], grouped_se = grouped[, 2]
  ), name, "coefficients")
  # One death among the first few to enter would otherwise decide the whole curve.
  curve <- kaplan_meier(rows, sort(rows$entry)[10])
  write(curve, name, "curve")
  write(last_third(rows, curve), name, "late")
  cat(name, "\n", sep = "")
}
