//! The shape of a point, and the normal priors on its parts.

use std::f64::consts::TAU;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use rand::seq::{IndexedRandom, index};
use statrs::function::factorial::ln_binomial;

use crate::{Rng, add_scaled, dot, log_gamma_draw, normal};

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
    fn shape_and_power(self) -> (f64, f64) {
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
    fn log_density(&self, values: &[f64], log_scale: f64, slopes: &mut [f64]) -> (f64, f64) {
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
    dispatch!(Level::new(), _ => for first in (0..precisions.len()).step_by(CHUNK) {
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
    dispatch!(Level::new(), _ => for first in (0..precisions.len()).step_by(CHUNK) {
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

/// How a block's coordinates interact in the density, apart from its [`Prior`]. It only guides the
/// approximation, so it need not be quite true.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Coupling {
    /// With everything. These blocks come first.
    Dense,
    /// With each other and with the dense blocks, as the logs of rates that are seen in sums.
    Local,
    /// With the dense blocks alone.
    Diagonal,
    /// The same, and each is like the log of a Poisson rate.
    LogRates,
    /// Too far from normal to approximate. They are taken to lie within about this distance of
    /// where they start. These blocks come last.
    Unmeasured(f64),
    /// The same, where that is only the prior's doing. An [`Expansion`](super::Expansion) of the
    /// likelihood takes them as dense.
    Shrunk(f64),
}

/// Consecutive coordinates of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Its place in a point.
    pub range: Range<usize>,
    /// How it interacts.
    pub coupling: Coupling,
    /// Its prior, if that is normal with a scale.
    pub prior: Option<Prior>,
}

impl Block {
    pub(super) fn has_jumps(&self) -> bool {
        matches!(self.prior, Some(Prior { pattern: Pattern::Jumps(_), .. }))
    }

    pub(super) fn is_walk(&self) -> bool {
        matches!(self.prior, Some(Prior { pattern: Pattern::Walk(_), .. }))
    }

    pub(super) fn interleaved_walks(&self) -> usize {
        self.prior.as_ref().map_or(1, |prior| prior.pattern.interleaved_walks())
    }

    pub(super) fn unknown_scale(&self) -> Option<usize> {
        let Scale::Unknown(index) = self.prior.as_ref()?.scale else { return None };
        Some(index)
    }
}

/// The shape of a point: its blocks, and then the log of each unknown scale.
///
/// A dense block is approximated with those after it integrated out, and given those before it. So
/// dense blocks with a scale should come before those without. Blocks with jumps come first of all:
/// they are dense and equally long, and any unknown scales of theirs are the first, one for each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    pub(super) blocks: Vec<Block>,
    pub(super) scales: Vec<ScalePrior>,
}

impl Layout {
    /// Adds an unknown scale.
    pub fn add_scale(&mut self, prior: ScalePrior) -> Scale {
        self.scales.push(prior);
        Scale::Unknown(self.scales.len() - 1)
    }

    /// Adds a block, unless it is empty, and returns its place in a point.
    pub fn add_block(
        &mut self,
        length: usize,
        coupling: Coupling,
        prior: Option<Prior>,
    ) -> Range<usize> {
        let range = self.values()..self.values() + length;
        self.blocks.extend((length > 0).then(|| Block { range: range.clone(), coupling, prior }));
        range
    }

    /// The blocks, in order.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The coordinates before the scales.
    pub fn values(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.range.end)
    }

    /// The coordinates of a point.
    pub fn dimension(&self) -> usize {
        self.values() + self.scales.len()
    }

    /// ln σ at a point.
    pub fn log_scale(&self, scale: Scale, point: &[f64]) -> f64 {
        match scale {
            Scale::Known(value) => value.ln(),
            Scale::Unknown(index) => point[self.values() + index],
        }
    }

    /// The log density of the blocks' priors and of the scales, up to a constant. Its gradient is
    /// added to `gradient` unless that is empty.
    pub fn log_prior(&self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (first, mut total) = (self.values(), 0.0);
        for (index, prior) in self.scales.iter().enumerate() {
            let (value, slope) = prior.log_density(point[first + index]);
            total += value;
            gradient.get_mut(first + index).into_iter().for_each(|sum| *sum += slope);
        }
        for block in &self.blocks {
            let Some(prior) = &block.prior else { continue };
            let (value, slope) = prior.log_density(
                &point[block.range.clone()],
                self.log_scale(prior.scale, point),
                gradient.get_mut(block.range.clone()).unwrap_or_default(),
            );
            total += value;
            let sum = block.unknown_scale().and_then(|index| gradient.get_mut(first + index));
            sum.into_iter().for_each(|sum| *sum += slope);
        }
        total
    }

    /// A point drawn from [`Self::log_prior`], with zeros where that says nothing, and the standard
    /// normals that gave its blocks.
    pub fn draw_prior(&self, rng: &mut Rng) -> (Vec<f64>, Vec<f64>) {
        let (mut point, mut noise) = (vec![0.0; self.values()], vec![0.0; self.values()]);
        point.extend(self.scales.iter().map(|prior| {
            let (shape, power) = prior.shape_and_power();
            prior.log_mode() + (log_gamma_draw(shape, rng) - shape.ln()) / power
        }));
        for Block { range, prior, .. } in &self.blocks {
            let Some(Prior { pattern, scale, .. }) = prior else { continue };
            let (size, mut precisions) =
                (self.log_scale(*scale, &point).exp(), vec![0.0; range.len()]);
            match pattern {
                Pattern::Independent(own) => precisions.copy_from_slice(own),
                Pattern::Walk(steps) => precisions[1..].copy_from_slice(steps),
                Pattern::Jumps(log_priors) => {
                    let weight = |&m: &usize| {
                        (log_priors[m] + ln_binomial(range.len() as u64, m as u64)).exp()
                    };
                    let counts = Vec::from_iter(0..=range.len());
                    let count = counts.choose_weighted(rng, weight).map_or(0, |&count| count);
                    index::sample(rng, range.len(), count).iter().for_each(|i| precisions[i] = 1.0);
                }
            }
            for (i, precision) in range.clone().zip(precisions).filter(|own| own.1 > 0.0) {
                noise[i] = normal(rng);
                let from = if matches!(pattern, Pattern::Walk(_)) { point[i - 1] } else { 0.0 };
                point[i] = from + size * noise[i] / precision.sqrt();
            }
        }
        (point, noise)
    }

    /// The terms of [`Self::log_prior`] that belong to a block with a scale of its own.
    pub(super) fn block_log_prior(&self, block: &Block, point: &[f64]) -> f64 {
        block.prior.as_ref().map_or(0.0, |prior| {
            let log_scale = self.log_scale(prior.scale, point);
            let of_scale = block.unknown_scale().map(|s| self.scales[s].log_density(log_scale).0);
            prior.log_density(&point[block.range.clone()], log_scale, &mut []).0
                + of_scale.unwrap_or(0.0)
        })
    }

    /// The same layout with every jump made many small steps, so that a density under it is
    /// smooth and can be climbed.
    pub fn relaxed(&self) -> Self {
        let mut relaxed = self.clone();
        for block in relaxed.blocks.iter_mut().filter(|block| block.has_jumps()) {
            let shares = vec![(2.0 / block.range.len() as f64).min(1.0); block.range.len()];
            block.prior = block.prior.take().map(|prior| Prior::independent(&shares, prior.scale));
        }
        relaxed
    }

    /// The coordinates of the dense blocks.
    pub(super) fn dense(&self) -> usize {
        let dense = self.blocks.iter().take_while(|block| block.coupling == Coupling::Dense);
        dense.last().map_or(0, |block| block.range.end)
    }

    /// The coordinates before the unmeasured blocks.
    pub(super) fn measured(&self) -> usize {
        let is_unmeasured = |block: &&Block| {
            matches!(block.coupling, Coupling::Unmeasured(_) | Coupling::Shrunk(_))
        };
        self.blocks.iter().find(is_unmeasured).map_or(self.values(), |block| block.range.start)
    }

    pub(super) fn jump_blocks(&self) -> &[Block] {
        &self.blocks[..self.blocks.iter().take_while(|block| block.has_jumps()).count()]
    }

    /// `1/σ²` of a block's prior at a point; 0 if it has none.
    pub(super) fn tau(&self, block: &Block, point: &[f64]) -> f64 {
        block.prior.as_ref().map_or(0.0, |prior| (-2.0 * self.log_scale(prior.scale, point)).exp())
    }
}
