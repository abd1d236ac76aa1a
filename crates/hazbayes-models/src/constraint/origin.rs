//! Explicit priors on the hazards λ at `z = 0`: their bounds, and their gamma densities.

use super::Transform;
use crate::likelihood::Slopes;

impl Transform<'_> {
    /// Their log density, as one of the log hazards at the anchors. With `GRADIENT`, adds to `slopes`.
    pub(crate) fn log_origin_prior<const GRADIENT: bool>(&mut self, slopes: &mut Slopes) -> f64 {
        let Some((floor, ceiling)) = self.problem.origin_bounds else { return 0.0 };
        let gamma = self.state.gamma;
        let mut shapes = self.problem.priors.gamma_baseline.iter().flatten().cycle();
        let mut total = 0.0;
        for index in 0..self.state.cells.len() {
            let cell = self.state.cells[index];
            let effect = -self.anchor_effect(index) / cell.power;
            // A small shape piles mass up at λ = 0, far closer than a difference could resolve.
            let near_zero =
                self.raised[index].as_mut().filter(|cell| cell.by_origin && floor.is_infinite());
            let log_lambda = match &near_zero {
                Some(raised) => {
                    let log_gap =
                        raised.gap.log_value + relative_exp_m1(gamma * raised.gap.value).ln();
                    raised.bound + (gamma.ln() + log_gap) / gamma
                }
                None if gamma == 0.0 => cell.log_hazard + effect,
                None => cell.log_hazard + (gamma * effect).ln_1p() / gamma,
            };
            if !(floor..=ceiling).contains(&log_lambda) {
                total = f64::NEG_INFINITY;
                continue;
            }
            let Some(&(shape, rate)) = shapes.next() else { continue };
            // The terms in γ are the Jacobian from the log hazard at the anchor to ln λ.
            let expected = rate * log_lambda.exp();
            total += (shape - gamma) * log_lambda - expected + gamma * cell.log_hazard;
            if !GRADIENT {
                continue;
            }
            let slope = shape - gamma - expected;
            slopes.cells[index] += gamma;
            if let Some(raised) = near_zero {
                let by_log_gap = (gamma * relative_exp_m1(-gamma * raised.gap.value)).recip();
                raised.slopes = (slope, slope * by_log_gap * raised.gap.log_rate);
            } else {
                let by_level = slope / (1.0 + gamma * effect);
                slopes.cells[index] += by_level;
                self.add_by_origin(index, -by_level / cell.power, slopes);
            }
        }
        total
    }

    /// Adds a slope in the predictor of a cell's anchor less that of `z = 0`.
    pub(super) fn add_by_origin(&self, index: usize, slope: f64, slopes: &mut Slopes) {
        let cell = &self.state.cells[index];
        slopes.add_effect(cell, slope, self.problem.anchor(index));
        slopes.add_effect(cell, -slope, &self.problem.origin);
    }
}

/// `(eˣ − 1) / x`.
fn relative_exp_m1(x: f64) -> f64 {
    if x.abs() < 1e-100 { 1.0 } else { x.exp_m1() / x }
}
