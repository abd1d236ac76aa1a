//! The reversible-jump kernel.

use super::curve::{Curve, CurvePrior, Pieces, Quadratic, StepVariance};
use super::levels::Levels;
use super::moves::Moves;
use crate::kernels::Stride;
use crate::{Arms, Rng, accept};

/// Births, deaths and moves in a proposal of full stride, for each interval.
const MOVES_FOR_AN_INTERVAL: f64 = 1.5;

/// A likelihood that is a product over intervals. It may change between steps, as inside a Gibbs
/// sampler.
pub trait CurveLikelihood {
    /// Writes each interval's first and negated second derivative at `reference`.
    ///
    /// These only guide proposals, so they may be rough, but their values **must not depend on
    /// `current`**, which is given for likelihoods that keep their state relative to it.
    fn expand(
        &mut self,
        current: &[f64],
        reference: &[f64],
        slopes: &mut [f64],
        curvatures: &mut [f64],
    );

    /// The log-likelihood of `proposed` less that of `current`.
    fn change(&mut self, current: &[f64], proposed: &[f64]) -> f64;

    /// Called when the curve takes the values that [`Self::change`] was last given.
    fn commit(&mut self, _current: &[f64], _proposed: &[f64]) {}
}

/// A chain over step functions. Warm-up fits its proposals to the data.
#[derive(Clone, Debug)]
pub struct ReversibleJump {
    prior: CurvePrior,
    curve: Curve,
    values: Vec<f64>,
    /// Where the likelihood is expanded: the mean curve of warm-up.
    reference: Vec<f64>,
    stride: Stride,
    proposal: Curve,
    proposed: Vec<f64>,
    slopes: Vec<f64>,
    curvatures: Vec<f64>,
    quadratic: Quadratic,
    levels: Levels,
}

impl ReversibleJump {
    /// Starts from a value for each interval, which should be a rough fit.
    ///
    /// # Panics
    /// If the prior has another number of intervals.
    pub fn new(prior: CurvePrior, values: Vec<f64>) -> Self {
        assert_eq!(values.len(), prior.intervals, "there is one value for each interval");
        Self {
            curve: Curve::new(&prior, &values),
            proposal: Curve::new(&prior, &values),
            quadratic: Quadratic::new(&prior),
            levels: Levels::new(prior.intervals),
            prior,
            stride: Stride(1.0),
            reference: values.clone(),
            proposed: values.clone(),
            slopes: values.clone(),
            curvatures: values.clone(),
            values,
        }
    }

    /// The curve's value in each interval.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The number of pieces.
    pub fn pieces(&self) -> usize {
        self.curve.levels.len()
    }

    /// The step variance ω.
    pub fn variance(&self) -> f64 {
        self.curve.variance
    }

    /// The prior precision of the level at an anchor, given the current ω.
    pub fn level_precision(&self) -> f64 {
        self.prior.level_precision(self.curve.variance)
    }

    /// Adds to each piece the `amount` of its first interval, for a move that the caller makes and
    /// judges.
    pub fn shift(&mut self, amount: impl Fn(usize) -> f64) {
        for (level, &start) in self.curve.levels.iter_mut().zip(&self.curve.edges) {
            *level += amount(start);
        }
        self.curve.write_values(&mut self.values);
    }

    /// Sets how far a proposal goes, from 0 to 1. This affects only the speed of mixing.
    pub fn set_boldness(&mut self, stride: f64) {
        self.stride = Stride(stride);
    }

    /// Learns from a warm-up step, which came after `done` of `total`.
    pub fn tune(&mut self, accepted: bool, (done, total): (usize, usize)) {
        self.stride.learn(accepted, done as f64 / total as f64);
        // The reference follows the curve at first, and then settles into its running mean.
        let weight = (1.0 + done.saturating_sub(total / 8) as f64 / 2.0).recip();
        for (reference, value) in self.reference.iter_mut().zip(&self.values) {
            *reference += weight * (value - *reference);
        }
    }

    /// Proposes new jumps, levels and ω together; true if they were accepted.
    pub fn step(&mut self, likelihood: &mut impl CurveLikelihood, rng: &mut Rng) -> bool {
        let stride = self.begin(likelihood, rng);
        // The same sequence forwards and backwards keeps the whole run reversible.
        self.levels.refresh(&mut self.proposal, &self.prior, &self.quadratic, stride, rng);
        if self.move_jumps(stride, rng) {
            self.levels.refresh(&mut self.proposal, &self.prior, &self.quadratic, stride, rng);
        }
        self.judge(likelihood, rng)
    }

    /// Proposes new jumps, and then updates each level and ω in turn by ARMS. True if the jumps
    /// were accepted.
    pub fn step_singly(
        &mut self,
        likelihood: &mut impl CurveLikelihood,
        arms: &mut Arms,
        rng: &mut Rng,
    ) -> bool {
        let stride = self.begin(likelihood, rng);
        let accepted = !self.move_jumps(stride, rng) || self.judge(likelihood, rng);
        self.update_each_level(likelihood, arms, rng);
        if !matches!(self.prior.step_variance, StepVariance::Fixed(_)) {
            self.update_variance(arms, rng);
        }
        accepted
    }

    fn begin(&mut self, likelihood: &mut impl CurveLikelihood, rng: &mut Rng) -> f64 {
        likelihood.expand(&self.values, &self.reference, &mut self.slopes, &mut self.curvatures);
        self.quadratic.set(&self.reference, &self.slopes, &self.curvatures);
        self.proposal.copy_from(&self.curve);
        self.stride.draw(rng)
    }

    /// False if the jumps are fixed.
    fn move_jumps(&mut self, stride: f64, rng: &mut Rng) -> bool {
        let Pieces::Random { ratio } = self.prior.pieces else { return false };
        let mut moves = Moves {
            step_precision: self.proposal.variance.recip(),
            level_precision: self.prior.level_precision(self.proposal.variance),
            curve: &mut self.proposal,
            quadratic: &self.quadratic,
            ratio,
        };
        let count = stride * (8.0 + MOVES_FOR_AN_INTERVAL * self.prior.intervals as f64);
        (0..=count as usize).for_each(|_| moves.step(rng));
        true
    }

    fn judge(&mut self, likelihood: &mut impl CurveLikelihood, rng: &mut Rng) -> bool {
        self.proposal.write_values(&mut self.proposed);
        let expected = self.quadratic.log_likelihood(&self.proposal)
            - self.quadratic.log_likelihood(&self.curve);
        let accepted = accept(likelihood.change(&self.values, &self.proposed) - expected, rng);
        if accepted {
            likelihood.commit(&self.values, &self.proposed);
            std::mem::swap(&mut self.curve, &mut self.proposal);
            std::mem::swap(&mut self.values, &mut self.proposed);
        }
        accepted
    }

    fn update_each_level(
        &mut self,
        likelihood: &mut impl CurveLikelihood,
        arms: &mut Arms,
        rng: &mut Rng,
    ) {
        let Self { prior, curve, values, proposed, quadratic, .. } = self;
        let level_precision = prior.level_precision(curve.variance);
        proposed.copy_from_slice(values);
        for piece in 0..curve.levels.len() {
            let range = curve.range(piece);
            let mut guide = quadratic.piece(range.clone(), level_precision);
            for (neighbour, cut) in [(piece.wrapping_sub(1), range.start), (piece + 1, range.end)] {
                if let Some(&level) = curve.levels.get(neighbour) {
                    guide = guide.tied(level, prior.step_weight(cut) / curve.variance);
                }
            }
            let stand_in = quadratic.piece(range.clone(), 0.0);
            let conditional = |level: f64| {
                proposed[range.clone()].fill(level);
                guide.at(level) - stand_in.at(level) + likelihood.change(values, proposed)
            };
            let placement = (guide.linear / guide.precision, guide.precision.sqrt().recip());
            curve.levels[piece] =
                arms.step(curve.levels[piece], Arms::REAL_LINE, placement, conditional, rng);
            proposed[range.clone()].copy_from_slice(&values[range]);
        }
        curve.write_values(proposed);
        likelihood.change(values, proposed);
        likelihood.commit(values, proposed);
        std::mem::swap(values, proposed);
    }

    fn update_variance(&mut self, arms: &mut Arms, rng: &mut Rng) {
        let Self { prior, curve, values, .. } = self;
        let (mut steps, mut squares) = (0.0, 0.0);
        for (pair, &cut) in curve.levels.windows(2).zip(&curve.edges[1..]) {
            steps += f64::from(prior.step_weight(cut) > 0.0);
            squares += prior.step_weight(cut) * (pair[1] - pair[0]).powi(2);
        }
        let anchored: f64 = prior.anchors.iter().map(|&k| values[k].powi(2)).sum();
        let conditional = |log_variance: f64| {
            let variance = log_variance.exp();
            let level_precision = prior.level_precision(variance);
            let levels =
                prior.anchors.len() as f64 * level_precision.ln() - level_precision * anchored;
            prior.step_variance.log_density(log_variance)
                + 0.5 * (levels - steps * log_variance - squares / variance)
        };
        let centre = ((squares + prior.step_variance.typical()) / (steps + 1.0)).ln();
        let placement = (centre, (2.0 / (steps + 2.0)).sqrt());
        curve.variance =
            arms.step(curve.variance.ln(), Arms::REAL_LINE, placement, conditional, rng).exp();
    }
}
