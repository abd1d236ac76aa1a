//! Chains on the whitened posterior.

use super::judge::Judge;
use super::moves::Moves;
use super::{Laplace, Method};
use crate::kernels::Rescaled;
use crate::{Gradient, Rng};

/// Chains start this many times as far apart as the approximation spreads its leading coordinates.
const DISPERSION: f64 = 2.0;
/// A guided chain warms up on its guide alone, but for this many iterations at the end.
const JUDGED_WARMUP: usize = 10;

/// A chain on a posterior that a [`Laplace`] approximates.
#[derive(Clone, Debug)]
pub struct LatentChain<'a, D> {
    moves: Moves<'a, D>,
    /// Present if the moves are on a guide.
    judge: Option<Judge<'a, D>>,
    /// The iterations since the work was last set to zero.
    iterations: usize,
}

impl<D: Gradient + Clone> Laplace<D> {
    /// A chain that starts well away from the mode, in a random direction.
    pub fn chain(&self, method: Method, rng: &mut Rng) -> LatentChain<'_, D> {
        LatentChain {
            moves: Moves::new(self, self.cheapest(), method, DISPERSION, rng),
            judge: self
                .guide
                .as_ref()
                .map(|_| Judge::new(self.whitened(&self.density), self.whitening.dimension())),
            iterations: 0,
        }
    }
}

impl<D: Gradient> LatentChain<'_, D> {
    /// A warm-up iteration, after `done` of `total`.
    pub fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        if done == total / 2 {
            (self.moves.target.inner.work, self.iterations) = (0.0, 0);
        }
        self.iterations += 1;
        let is_late = done + JUDGED_WARMUP.min(total / 2) >= total;
        match self.judge.as_mut().filter(|_| is_late) {
            Some(judge) => {
                judge.warm_up(&mut self.moves, rng);
                if done + 1 == total {
                    judge.plan(self.moves.target.inner.work / self.iterations as f64, &self.moves);
                }
            }
            None => self.moves.warm_up(done, total, rng),
        }
        self.moves.divergences = 0;
    }

    /// An iteration that leaves the posterior unchanged.
    pub fn step(&mut self, rng: &mut Rng) {
        self.iterations += 1;
        match &mut self.judge {
            Some(judge) => judge.step(&mut self.moves, rng),
            None => self.moves.sweep(false, rng),
        }
    }

    /// One of the chain's copies of the density or of its guide, and the current point.
    pub fn state(&mut self) -> (&mut D, &[f64]) {
        let Moves { target, state, .. } = &mut self.moves;
        target.locate(state.point());
        let Rescaled { inner, point, .. } = target;
        inner.locate(point);
        (&mut inner.density, &inner.point)
    }

    /// That copy, as an evaluation at the current point left it or, if the last one was elsewhere,
    /// after `move_to` has been given that point.
    pub fn density(&mut self, move_to: impl FnOnce(&mut D, &[f64])) -> &D {
        if !self.moves.is_current {
            let (density, point) = self.state();
            move_to(density, point);
        }
        &self.moves.target.inner.density
    }

    /// Changes the density that the chain targets, as a step of a larger Gibbs sampler does. The
    /// approximation and any guide stay as they were.
    pub fn change_density(&mut self, change: impl FnOnce(&mut D)) {
        match &mut self.judge {
            Some(judge) => change(judge.density_mut()),
            None => {
                change(&mut self.moves.target.inner.density);
                self.moves.refresh();
            }
        }
    }

    /// The mean work of an iteration since the middle of warm-up.
    pub fn cost(&self) -> f64 {
        let planned = self.judge.as_ref().and_then(|judge| judge.cost);
        planned.unwrap_or(self.moves.target.inner.work / self.iterations as f64)
    }

    /// The trajectories that diverged since warm-up, over the mean number in an iteration.
    pub fn divergences(&self) -> usize {
        let sweeps = self.judge.as_ref().map_or(1.0, Judge::mean_sweeps);
        (self.moves.divergences as f64 / sweeps).ceil() as usize
    }
}
