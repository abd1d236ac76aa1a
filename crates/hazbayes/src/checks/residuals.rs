//! Martingale and deviance residuals.

use super::expected::Answers;
use crate::cohort::Cohort;

/// How one row differs from what the fit expects of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Residual {
    /// The table's row, from 1.
    pub row: usize,
    /// Its events, 0 or 1, less `expected`.
    pub martingale: f64,
    /// The same on a scale that is more nearly symmetric about 0.
    pub deviance: f64,
    /// The cumulative hazard over its time at risk. For a bracketed event, that is averaged over
    /// where in the bracket the event may be.
    pub expected: f64,
    /// Its log risk, centred within its stratum: the linear predictor, under proportional hazards.
    pub risk: f64,
}

pub(super) fn residuals(cohort: Cohort, kept_rows: &[usize], answers: &Answers) -> Vec<Residual> {
    let (data, strata) = (cohort.data, cohort.strata());
    let mut sums = vec![(0.0, 0.0); cohort.stratum_count()];
    for (row, weight) in data.weights().iter().enumerate() {
        let (risk, total) = &mut sums[strata[row] as usize];
        (*risk, *total) = (*risk + weight * answers.risk(row), *total + weight);
    }
    let residual = |(row, &kept): (usize, &usize)| {
        let bracket: f64 = answers.in_bracket(row).iter().sum();
        // The mean of a unit exponential that is known to lie below `bracket`.
        let within = if bracket > 0.0 { 1.0 - bracket / bracket.exp_m1() } else { 0.0 };
        let expected = answers.survived(row).iter().sum::<f64>() + within;
        let has_event = data.observations()[row].has_event();
        let martingale = f64::from(has_event) - expected;
        let half = if has_event { -martingale - expected.ln() } else { expected };
        let deviance = (2.0 * half.max(0.0)).sqrt().copysign(martingale);
        let (risk, total) = sums[strata[row] as usize];
        let risk = answers.risk(row) - risk / total;
        Residual { row: kept + 1, martingale, deviance, expected, risk }
    };
    kept_rows.iter().enumerate().map(residual).collect()
}
