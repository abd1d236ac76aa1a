//! The shape of a point: its blocks, and their priors.

use std::ops::Range;

use rand::seq::{IndexedRandom, index};
use statrs::function::factorial::ln_binomial;

use super::prior::{Pattern, Prior, Scale, ScalePrior};
use crate::{Rng, log_gamma_draw, normal};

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
    /// See [`Self::mark_level`].
    pub(super) level: Option<usize>,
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

    /// Marks a dense coordinate that a diagonal block all but cancels. What ties a local block to it
    /// then ties that to the diagonal block too, and an approximation must leave out both or neither.
    pub fn mark_level(&mut self, place: usize) {
        self.level = Some(place);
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
