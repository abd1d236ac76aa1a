//! Metropolis-Hastings with any proposal, and two that need no gradient.

use rand::RngExt;
use statrs::function::gamma::ln_gamma;

use crate::{LogDensity, Rng, accept, dot, exponential, log_add_exp, normal};

/// A way to propose the next point.
pub trait Proposal {
    /// Writes a point to `proposed` and returns `ln q(current | proposed) − ln q(proposed | current)`.
    fn propose(&mut self, current: &[f64], proposed: &mut [f64], rng: &mut Rng) -> f64;
}

/// The state of a Metropolis-Hastings chain.
#[derive(Clone, Debug)]
pub struct MetropolisHastings {
    point: Vec<f64>,
    pub(crate) log_density: f64,
    /// The log of the last proposal's acceptance ratio.
    pub(crate) log_ratio: f64,
    proposed: Vec<f64>,
}

impl MetropolisHastings {
    /// Starts at `point`.
    pub fn new(point: Vec<f64>, density: &mut impl LogDensity) -> Self {
        let log_density = density.log_density(&point).max(f64::NEG_INFINITY);
        Self { proposed: point.clone(), point, log_density, log_ratio: 0.0 }
    }

    /// The current point.
    pub fn point(&self) -> &[f64] {
        &self.point
    }

    /// Continues from a point that another kernel has moved to.
    pub fn move_to(&mut self, point: &[f64], density: &mut impl LogDensity) {
        self.point.copy_from_slice(point);
        self.log_density = density.log_density(point);
    }

    /// The same, for a point whose log density is known.
    pub(crate) fn restore(&mut self, point: &[f64], log_density: f64) {
        self.point.copy_from_slice(point);
        self.log_density = log_density;
    }

    /// One proposal; true if it was accepted.
    pub fn step(
        &mut self,
        density: &mut impl LogDensity,
        proposal: &mut impl Proposal,
        rng: &mut Rng,
    ) -> bool {
        let hastings = proposal.propose(&self.point, &mut self.proposed, rng);
        let log_density = density.log_density(&self.proposed);
        self.log_ratio = log_density - self.log_density + hastings;
        let accepted = accept(self.log_ratio, rng);
        if accepted {
            std::mem::swap(&mut self.point, &mut self.proposed);
            self.log_density = log_density;
        }
        accepted
    }
}

/// Normal steps of one standard deviation in every coordinate.
#[derive(Clone, Copy, Debug)]
pub struct RandomWalk(pub f64);

impl Proposal for RandomWalk {
    fn propose(&mut self, current: &[f64], proposed: &mut [f64], rng: &mut Rng) -> f64 {
        for (proposed, current) in proposed.iter_mut().zip(current) {
            *proposed = current + self.0 * normal(rng);
        }
        0.0
    }
}

/// Independent proposals for a target that is close to standard normal: that normal, mixed with a
/// Student t on 4 degrees of freedom so that a chain does not stick in a heavier tail.
#[derive(Clone, Copy, Debug)]
pub struct Independence {
    heavy_share: f64,
    /// The log of the t component's share and constant, relative to the normal's.
    heavy_offset: f64,
    heavy_power: f64,
    /// Minus the normal's correlation with the current point, and the log of its relative constant.
    recoil: f64,
    normal_offset: f64,
}

impl Independence {
    /// Takes the share of proposals that come from the t.
    pub fn new(dimension: usize, heavy_share: f64) -> Self {
        let half = dimension as f64 / 2.0;
        let constant = ln_gamma(2.0 + half) - half * 2f64.ln();
        Self {
            heavy_share,
            heavy_offset: (heavy_share / (1.0 - heavy_share)).ln() + constant,
            heavy_power: 2.0 + half,
            recoil: 0.0,
            normal_offset: 0.0,
        }
    }

    /// The same, with the normal's proposals correlated by `−recoil` with the current point. That
    /// offsets the correlation which rejections bring.
    #[must_use]
    pub fn with_recoil(self, recoil: f64) -> Self {
        let normal_offset = (2.0 - self.heavy_power) * (1.0 - recoil * recoil).ln();
        Self { recoil, normal_offset, ..self }
    }

    /// The log density of a move between points with these squared radii and this inner product.
    fn log_density(&self, [from, to]: [f64; 2], product: f64) -> f64 {
        let recoil = self.recoil;
        let distance = (to + recoil * (2.0 * product + recoil * from)) / (1.0 - recoil * recoil);
        let heavy = self.heavy_offset - self.heavy_power * (1.0 + to / 4.0).ln();
        log_add_exp(self.normal_offset - 0.5 * distance, heavy)
    }
}

impl Proposal for Independence {
    fn propose(&mut self, current: &[f64], proposed: &mut [f64], rng: &mut Rng) -> f64 {
        let (recoil, scale) = match rng.random::<f64>() < self.heavy_share {
            true => (0.0, (2.0 / (exponential(rng) + exponential(rng))).sqrt()),
            false => (self.recoil, (1.0 - self.recoil * self.recoil).sqrt()),
        };
        for (value, current) in proposed.iter_mut().zip(current) {
            *value = scale * normal(rng) - recoil * current;
        }
        let [from, to, product] =
            [dot(current, current), dot(proposed, proposed), dot(current, proposed)];
        self.log_density([to, from], product) - self.log_density([from, to], product)
    }
}
