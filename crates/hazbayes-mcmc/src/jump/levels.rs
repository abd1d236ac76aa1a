//! Updating ω and all levels at once, under the stand-in likelihood.

use super::curve::{Curve, CurvePrior, Potential, Quadratic, StepVariance};
use crate::kernels::Stride;
use crate::{Rng, accept, normal};

const VARIANCE_PROPOSALS: usize = 2;

/// A forward filter: each level given the next one, with those before it integrated out.
#[derive(Clone, Debug, Default)]
struct Filter {
    /// A level's potential from everything up to it, and the precision of the step after it.
    levels: Vec<(Potential, f64)>,
    /// The log density of ln ω with every level integrated out.
    log_density: f64,
}

impl Filter {
    fn run(&mut self, curve: &Curve, variance: f64, prior: &CurvePrior, quadratic: &Quadratic) {
        let (level_precision, precision) = (prior.level_precision(variance), variance.recip());
        self.levels.clear();
        let mut carried = Potential::default();
        let (mut twice_log, mut product) = (prior.anchors.len() as f64 * level_precision.ln(), 1.0);
        for piece in 0..curve.levels.len() {
            let mut own = quadratic.piece(curve.range(piece), level_precision);
            own.linear += carried.linear;
            own.precision += carried.precision;
            let step = precision * prior.step_weight(curve.edges[piece + 1]);
            self.levels.push((own, step));
            let inverse = (own.precision + step).recip();
            let passed = step * inverse;
            carried = Potential { linear: passed * own.linear, precision: passed * own.precision };
            twice_log += own.linear * own.linear * inverse;
            product *= if step > 0.0 { passed } else { inverse };
            if !(1e-100..1e100).contains(&product) {
                twice_log += std::mem::replace(&mut product, 1.0).ln();
            }
        }
        self.log_density =
            0.5 * (twice_log + product.ln()) + prior.step_variance.log_density(variance.ln());
    }

    fn conditional(&self, piece: usize, levels: &[f64]) -> Potential {
        let (own, step) = self.levels[piece];
        own.tied(levels.get(piece + 1).copied().unwrap_or(0.0), step)
    }
}

/// Scratch space for [`Levels::refresh`].
#[derive(Clone, Debug)]
pub(super) struct Levels {
    filters: [Filter; 2],
    noise: Vec<f64>,
}

impl Levels {
    pub(super) fn new(intervals: usize) -> Self {
        let filter = || Filter { levels: Vec::with_capacity(intervals), log_density: 0.0 };
        Self { filters: [filter(), filter()], noise: vec![0.0; intervals] }
    }

    /// Turns the levels into standard normals, which are independent of ω; moves each of the two
    /// reversibly; and turns them back.
    pub(super) fn refresh(
        &mut self,
        curve: &mut Curve,
        prior: &CurvePrior,
        quadratic: &Quadratic,
        stride: f64,
        rng: &mut Rng,
    ) {
        let [filter, trial] = &mut self.filters;
        filter.run(curve, curve.variance, prior, quadratic);
        let (kept, fresh) = Stride::weights(stride);
        for (piece, noise) in self.noise[..curve.levels.len()].iter_mut().enumerate() {
            *noise = fresh * normal(rng);
            if kept > 0.0 {
                let Potential { linear, precision } = filter.conditional(piece, &curve.levels);
                *noise += kept * (precision * curve.levels[piece] - linear) / precision.sqrt();
            }
        }
        if !matches!(prior.step_variance, StepVariance::Fixed(_)) {
            for _ in 0..VARIANCE_PROPOSALS {
                let variance = curve.variance * (1.5 * fresh * normal(rng)).exp();
                trial.run(curve, variance, prior, quadratic);
                if accept(trial.log_density - filter.log_density, rng) {
                    curve.variance = variance;
                    std::mem::swap(filter, trial);
                }
            }
        }
        for piece in (0..curve.levels.len()).rev() {
            let Potential { linear, precision } = filter.conditional(piece, &curve.levels);
            curve.levels[piece] = (linear + self.noise[piece] * precision.sqrt()) / precision;
        }
    }
}
