//! The likelihood of one curve, given everything else.

use std::ops::Range;

use hazbayes_mcmc::CurveLikelihood;

use super::risk::Risk;
use crate::simd::vectorised;

/// The events that a baseline's reference is worth, in choosing where to expand its likelihood.
const REFERENCE_WEIGHT: f64 = 4.0;

/// A covariate's curve, which all strata share.
pub(super) struct EffectCurve<'a, 'b> {
    pub(super) risk: &'a mut Risk<'b>,
    pub(super) covariate: usize,
    /// Each cell's `ln R` under the last proposal.
    pub(super) proposed_risks: &'a mut [f64],
}

impl CurveLikelihood for EffectCurve<'_, '_> {
    fn expand(
        &mut self,
        current: &[f64],
        reference: &[f64],
        slopes: &mut [f64],
        curvatures: &mut [f64],
    ) {
        let (risk, j) = (&*self.risk, self.covariate);
        slopes.fill(0.0);
        curvatures.fill(0.0);
        vectorised!(simd => {
            for (cell, rows) in risk.table.cells.iter().enumerate() {
                let (k, step) = (rows.interval, reference[rows.interval] - current[rows.interval]);
                let [total, first, second] = risk.tilted::<_, true>(simd, cell, j, step);
                slopes[k] += risk.event_sum(cell, j);
                if total > 0.0 {
                    let cost = risk.cost(cell, risk.tilted_log_risk(cell, j, step, total));
                    let (mean, offset) = (first / total, first / total - risk.anchor(cell, j));
                    slopes[k] -= cost.slope * offset;
                    curvatures[k] += cost.slope * (second / total - mean * mean) + cost.curvature * offset * offset;
                }
            }
        });
    }

    fn change(&mut self, current: &[f64], proposed: &[f64]) -> f64 {
        let (risk, j) = (&*self.risk, self.covariate);
        let mut change = 0.0;
        vectorised!(simd => {
            for (cell, rows) in risk.table.cells.iter().enumerate() {
                let step = proposed[rows.interval] - current[rows.interval];
                if step != 0.0 {
                    let log_risk = risk.tilted_log_risk(cell, j, step, risk.tilted::<_, false>(simd, cell, j, step)[0]);
                    self.proposed_risks[cell] = log_risk;
                    let cost = risk.cost(cell, log_risk).value - risk.cost(cell, risk.log_risks[cell]).value;
                    change += step * risk.event_sum(cell, j) - cost;
                }
            }
        });
        change
    }

    fn commit(&mut self, current: &[f64], proposed: &[f64]) {
        let (table, j) = (self.risk.table, self.covariate);
        vectorised!(simd => {
            for (cell, rows) in table.cells.iter().enumerate() {
                let step = proposed[rows.interval] - current[rows.interval];
                if step != 0.0 {
                    self.risk.add_to_predictors(simd, cell, step, &table.covariates[j]);
                    self.risk.centres[cell] += step * self.risk.anchor(cell, j);
                    self.risk.log_risks[cell] = self.proposed_risks[cell];
                }
            }
        });
    }
}

/// The log hazards of one stratum, each of which has a Poisson likelihood.
pub(super) struct BaselineCurve<'a, 'b> {
    pub(super) risk: &'a mut Risk<'b>,
    pub(super) cells: Range<usize>,
}

impl BaselineCurve<'_, '_> {
    /// The events of interval `k`, and those expected once its log hazard moves by `step`.
    fn counts(&self, k: usize, step: f64) -> (f64, f64) {
        let (Risk { counts, levels, log_risks, .. }, cell) = (&*self.risk, self.cells.start + k);
        (counts.events[cell], (levels[cell] + step + log_risks[cell]).exp())
    }
}

impl CurveLikelihood for BaselineCurve<'_, '_> {
    fn expand(
        &mut self,
        current: &[f64],
        reference: &[f64],
        slopes: &mut [f64],
        curvatures: &mut [f64],
    ) {
        for k in 0..current.len() {
            // Imputation can move a cell's peak far from the reference, so the expansion is made
            // between the two, nearer the peak the more events there are.
            let (events, expected) = self.counts(k, reference[k] - current[k]);
            let ratio = (events + REFERENCE_WEIGHT) / (expected + REFERENCE_WEIGHT);
            curvatures[k] = expected * ratio;
            slopes[k] = events + curvatures[k] * (ratio.ln() - 1.0);
        }
    }

    fn change(&mut self, current: &[f64], proposed: &[f64]) -> f64 {
        let steps = proposed.iter().zip(current).map(|(to, from)| to - from).enumerate();
        let change = |(k, step): (usize, f64)| {
            // Scaling down from the higher of the two values cannot overflow.
            let (events, expected) = self.counts(k, step.max(0.0));
            events * step + step.signum() * expected * (-step.abs()).exp_m1()
        };
        steps.filter(|&(_, step)| step != 0.0).map(change).sum()
    }

    fn commit(&mut self, current: &[f64], proposed: &[f64]) {
        let steps = proposed.iter().zip(current);
        for (level, (to, from)) in self.risk.levels[self.cells.clone()].iter_mut().zip(steps) {
            *level += to - from;
        }
    }
}
