//! Sampling smooth posteriors through a Laplace approximation.
//!
//! A point is a run of equal *blocks*, which interact only through the *globals* that follow them.
//! Each block may have a random-walk prior of unknown size. The approximation is a change of
//! variables under which the posterior is nearly standard normal at every size of the walk, so the
//! usual funnel between that size and the blocks does not arise. The samplers are exact however
//! poor the approximation is.

mod chains;
mod climb;
mod curvature;
mod fit;
mod gaussian;
mod whitened;

pub use chains::{LatentChain, Method};
pub use fit::Laplace;

/// The shape of a point.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// The number of blocks.
    pub blocks: usize,
    /// The coordinates in each block, at least 1.
    pub block_length: usize,
    /// The coordinates after the blocks.
    pub globals: usize,
    /// A prior that multiplies the density.
    pub walk: Option<Walk>,
}

/// A normal random walk along each block, whose size σ has an exponential prior.
#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    /// The variance of each step, over σ².
    pub step_shares: Vec<f64>,
    /// The prior mean of σ.
    pub mean_size: f64,
}

impl Layout {
    fn locals(&self) -> usize {
        self.blocks * self.block_length
    }

    fn dimension(&self) -> usize {
        self.locals() + self.globals
    }

    /// Each step of the walk: the coordinate that it leaves, and its share.
    fn steps(&self) -> impl Iterator<Item = (usize, f64)> {
        let shares = self.walk.as_ref().map_or(&[][..], |walk| &walk.step_shares);
        (0..self.blocks)
            .flat_map(move |block| (block * self.block_length..).zip(shares.iter().copied()))
    }

    /// The sum over all steps of the squared step over its share.
    fn roughness(&self, point: &[f64]) -> f64 {
        self.steps().map(|(i, share)| (point[i + 1] - point[i]).powi(2) / share).sum()
    }

    /// The log density of the walk and of ln σ, and its derivative in ln σ. Derivatives in the
    /// blocks' `values` are added to `slopes` unless that is empty.
    ///
    /// This is for a density that holds the walk itself, and is sampled under a layout without one.
    pub fn walk_density(
        &self,
        values: impl Fn(usize) -> f64,
        log_size: f64,
        slopes: &mut [f64],
    ) -> (f64, f64) {
        let (tau, mut squares) = ((-2.0 * log_size).exp(), 0.0);
        for (i, share) in self.steps() {
            let step = values(i + 1) - values(i);
            squares += tau * step * step / share;
            if let Some([before, after]) = slopes.get_mut(i..i + 2) {
                *before += tau * step / share;
                *after -= tau * step / share;
            }
        }
        let (prior, slope) = self.size_prior(log_size);
        (prior - 0.5 * squares, slope + squares)
    }

    /// The log prior of ln σ with the walk's normalising constant, and its derivative.
    fn size_prior(&self, log_size: f64) -> (f64, f64) {
        let Some(walk) = &self.walk else { return (0.0, 0.0) };
        let power = 1.0 - (self.blocks * walk.step_shares.len()) as f64;
        let ratio = log_size.exp() / walk.mean_size;
        (power * log_size - ratio, power - ratio)
    }
}
