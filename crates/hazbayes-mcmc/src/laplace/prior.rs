//! The normal priors on blocks, and the priors on their scales.

use std::f64::consts::TAU;

use statrs::function::factorial::ln_binomial;

use crate::simd::vectorised;
use crate::{add_scaled, dot};

/// The prior on an unknown scale σ.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ScalePrior {
    /// σ is exponential with this mean.
    Exponential(f64),
    /// σ is the size of a normal with this standard deviation.
    HalfNormal(f64),
    /// σ² is inverse-gamma.
    InverseGamma {
        /// The shape.
        shape: f64,
        /// The scale.
        scale: f64,
    },
}

impl ScalePrior {
    /// Relative to its mode, this power of σ is gamma with this shape and a mean of 1.
    pub(super) fn shape_and_power(self) -> (f64, f64) {
        match self {
            Self::Exponential(_) => (1.0, 1.0),
            Self::HalfNormal(_) => (0.5, 2.0),
            Self::InverseGamma { shape, .. } => (shape, -2.0),
        }
    }

    /// The log density of ln σ up to a constant, and its derivative.
    pub(super) fn log_density(self, log_scale: f64) -> (f64, f64) {
        let (relative, (shape, power)) = (log_scale - self.log_mode(), self.shape_and_power());
        let raised = (power * relative).exp();
        (shape * (power * relative - raised), shape * power * (1.0 - raised))
    }

    /// Whether the density of σ stays above zero as σ vanishes.
    pub(super) fn allows_zero(self) -> bool {
        !matches!(self, Self::InverseGamma { .. })
    }

    /// The most probable ln σ.
    pub(super) fn log_mode(self) -> f64 {
        match self {
            Self::Exponential(size) | Self::HalfNormal(size) => size.ln(),
            Self::InverseGamma { shape, scale } => 0.5 * (scale / shape).ln(),
        }
    }
}

/// The scale σ of a [`Prior`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// This value.
    Known(f64),
    /// One of the layout's unknown scales, from [`Layout::add_scale`].
    Unknown(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Pattern {
    /// Each coordinate's precision, times σ².
    Independent(Vec<f64>),
    /// Each step's precision, times σ².
    Walk(Vec<f64>),
    /// For each count of coordinates that are not zero, the log prior of any one such set.
    Jumps(Vec<f64>),
}

impl Pattern {
    /// The number of walks, if there are many of one length; otherwise 1. Such walks are quicker
    /// taken together: the first coordinate of each, then the second, and so on.
    pub(super) fn interleaved_walks(&self) -> usize {
        const FEWEST: usize = 8;
        let Self::Walk(steps) = self else { return 1 };
        let length = steps.iter().take_while(|&&step| step != 0.0).count() + 1;
        let is_even = (steps.len() + 1).is_multiple_of(length)
            && steps.iter().skip(length - 1).step_by(length).all(|&step| step == 0.0);
        Some((steps.len() + 1) / length).filter(|&walks| is_even && walks >= FEWEST).unwrap_or(1)
    }
}

/// A normal prior on a block, centred on zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Prior {
    pub(super) pattern: Pattern,
    pub(super) scale: Scale,
    /// The number of normal terms; for jumps, that depends on the point.
    pub(super) rank: f64,
}

impl Prior {
    /// Independent coordinates, each with variance σ² times its share.
    pub fn independent(shares: &[f64], scale: Scale) -> Self {
        let pattern = Pattern::Independent(shares.iter().map(|share| share.recip()).collect());
        Self { pattern, scale, rank: shares.len() as f64 }
    }

    /// A random walk whose steps have variance σ² times their shares. An infinite share starts a
    /// new walk. It says nothing of a walk's level.
    pub fn walk(shares: &[f64], scale: Scale) -> Self {
        let pattern = Pattern::Walk(shares.iter().map(|share| share.recip()).collect());
        Self { pattern, scale, rank: shares.iter().filter(|s| s.is_finite()).count() as f64 }
    }

    /// Coordinates that are zero or else have variance σ². The chance that `m` are not zero is
    /// proportional to `ratioᵐ`, and all sets of `m` are equally likely.
    pub fn jumps(length: usize, ratio: f64, scale: Scale) -> Self {
        let log_prior = |m: u64| m as f64 * ratio.ln() - ln_binomial(length as u64, m);
        let pattern = Pattern::Jumps((0..=length as u64).map(log_prior).collect());
        Self { pattern, scale, rank: 0.0 }
    }

    /// The log density given ln σ, and its derivative in ln σ. Derivatives in the values are added
    /// to `slopes` unless that is empty.
    pub(super) fn log_density(
        &self,
        values: &[f64],
        log_scale: f64,
        slopes: &mut [f64],
    ) -> (f64, f64) {
        let tau = (-2.0 * log_scale).exp();
        let (mut rank, mut constant) = (self.rank, 0.0);
        let squares: f64 = match &self.pattern {
            Pattern::Independent(precisions) => {
                independent_squares(precisions, values, tau, slopes)
            }
            Pattern::Walk(precisions) => walk_squares(precisions, values, tau, slopes),
            Pattern::Jumps(log_priors) => {
                let count = values.iter().filter(|&&value| value != 0.0).count();
                rank = count as f64;
                constant = log_priors[count] - 0.5 * rank * TAU.ln();
                add_scaled(slopes, -tau, values);
                dot(values, values)
            }
        };
        (constant - rank * log_scale - 0.5 * tau * squares, tau * squares - rank)
    }
}

/// Values are taken so many at a time, so that each step on them is a loop of vectors.
const CHUNK: usize = 64;

/// `Σ precision · value²`. The slopes of `−τ/2` times that are added to `slopes` unless it is empty.
fn independent_squares(precisions: &[f64], values: &[f64], tau: f64, slopes: &mut [f64]) -> f64 {
    let (mut total, mut pulls) = (0.0, [0.0; CHUNK]);
    vectorised!(_ => for first in (0..precisions.len()).step_by(CHUNK) {
        let (pulls, values) = (&mut pulls[..CHUNK.min(precisions.len() - first)], &values[first..]);
        for ((pull, value), precision) in pulls.iter_mut().zip(values).zip(&precisions[first..]) {
            *pull = precision * value;
        }
        add_scaled(slopes.get_mut(first..).unwrap_or_default(), -tau, pulls);
        total += dot(pulls, values);
    });
    total
}

/// The same for the steps between values.
fn walk_squares(precisions: &[f64], values: &[f64], tau: f64, slopes: &mut [f64]) -> f64 {
    let (mut total, mut steps, mut pulls) = (0.0, [0.0; CHUNK], [0.0; CHUNK]);
    vectorised!(_ => for first in (0..precisions.len()).step_by(CHUNK) {
        let pulls = &mut pulls[..CHUNK.min(precisions.len() - first)];
        let given = values[first..].iter().zip(&values[first + 1..]).zip(&precisions[first..]);
        for ((pull, step), ((from, to), precision)) in pulls.iter_mut().zip(&mut steps).zip(given) {
            (*step, *pull) = (to - from, precision * (to - from));
        }
        add_scaled(slopes.get_mut(first..).unwrap_or_default(), tau, pulls);
        add_scaled(slopes.get_mut(first + 1..).unwrap_or_default(), -tau, pulls);
        total += dot(pulls, &steps);
    });
    total
}
