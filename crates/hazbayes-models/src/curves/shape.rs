//! The shape that many strata's smooth baselines share.

use hazbayes_mcmc::{CurvePrior, ReversibleJump, Rng, normal};

use crate::{BASELINE_LEVEL_SD, Scales};

pub(super) struct SharedShape {
    pub(super) curve: ReversibleJump,
    change: Vec<f64>,
}

impl SharedShape {
    pub(super) fn new(prior: CurvePrior) -> Self {
        let zeros = vec![0.0; prior.intervals];
        Self { curve: ReversibleJump::new(prior, zeros.clone()), change: zeros }
    }

    /// Draws afresh how much of the log hazards is shared and how much each stratum's own, leaving
    /// their sums alone. The data pin those sums, so updating one part at a time would be slow.
    pub(super) fn redivide(&mut self, own: &mut ReversibleJump, scales: &Scales, rng: &mut Rng) {
        let (shared, central) = (self.curve.values(), scales.central_interval);
        // A level or a step has a normal prior as a shared part, and another in each stratum.
        let mut change_in =
            |part: &dyn Fn(&[f64]) -> f64, shared_precision: f64, own_precision: f64| {
                let precision = shared_precision + scales.strata() as f64 * own_precision;
                let own_total: f64 = own.values().chunks(shared.len()).map(part).sum();
                (own_precision * own_total - shared_precision * part(shared)) / precision
                    + normal(rng) / precision.sqrt()
            };
        self.change[0] = 0.0;
        for (k, share) in scales.step_shares.iter().enumerate() {
            let [shared, own] =
                [self.curve.variance(), own.variance()].map(|variance| (variance * share).recip());
            self.change[k + 1] =
                self.change[k] + change_in(&|values| values[k + 1] - values[k], shared, own);
        }
        let level = change_in(
            &|values| values[central],
            self.curve.level_precision(),
            BASELINE_LEVEL_SD.powi(-2),
        );
        let change =
            |cell: usize| self.change[cell % self.change.len()] - self.change[central] + level;
        self.curve.shift(change);
        own.shift(|cell| -change(cell));
    }
}
