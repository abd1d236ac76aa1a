//! Chains on the whitened posterior.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;

use super::Laplace;
use super::jumps::Jumps;
use super::whitened::Whitened;
use crate::kernels::{Rescaled, Rotation, TunedNuts, is_divergent};
use crate::{Arms, Gradient, Independence, LogDensity, MetropolisHastings, Rng, accept, normal};

/// Chains start this many times as far apart as the approximation spreads its leading coordinates.
const DISPERSION: f64 = 2.0;
/// Enough to offset the rejections of independent proposals, and too little to slow their squares.
const RECOIL: f64 = 0.25;
/// Correlations are learnt among at most this many coordinates.
pub(super) const MOST_MIXED: usize = 64;

/// How a [`LatentChain`] moves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Independent proposals from the approximation.
    Independence {
        /// The expected acceptance rate, which sets how many proposals make an iteration.
        acceptance: f64,
    },
    /// Hamiltonian trajectories of a quarter of the approximation's period.
    SplitHmc {
        /// The gradients of a trajectory.
        steps: usize,
    },
    /// The No-U-Turn sampler.
    Nuts {
        /// Whether it takes steps so small that nearly all are accepted.
        is_careful: bool,
    },
    /// ARMS on each whitened coordinate in turn.
    Arms,
}

impl Method {
    /// The warm-up iterations that the method needs.
    pub fn warmup(self) -> usize {
        match self {
            Self::Independence { .. } | Self::SplitHmc { .. } => 20,
            Self::Nuts { .. } => 300,
            Self::Arms => 100,
        }
    }

    /// A slower method that is less likely to stick or diverge, if there is one.
    pub fn safer(self) -> Option<Self> {
        match self {
            Self::Independence { .. } | Self::SplitHmc { .. } => {
                Some(Self::Nuts { is_careful: false })
            }
            Self::Nuts { is_careful: false } => Some(Self::Nuts { is_careful: true }),
            _ => None,
        }
    }
}

pub(super) type Target<'a, D> = Rescaled<Whitened<'a, D>>;

#[derive(Clone, Debug)]
enum Kernel {
    Independence { proposal: Independence, acceptance: f64 },
    SplitHmc { steps: usize },
    Nuts(Box<TunedNuts>),
    Arms { arms: Arms, u: Vec<f64> },
}

/// A chain on a posterior that a [`Laplace`] approximates.
#[derive(Clone, Debug)]
pub struct LatentChain<'a, D> {
    pub(super) target: Target<'a, D>,
    pub(super) rotation: Rotation<Target<'a, D>>,
    pub(super) state: MetropolisHastings,
    kernel: Kernel,
    jumps: Option<Jumps<'a>>,
    /// The point before a proposal of jumps.
    before: Vec<f64>,
    /// The iterations since the work was last set to zero.
    iterations: usize,
    divergences: usize,
    /// Whether the target was last evaluated at the current point.
    is_current: bool,
}

impl<D: Gradient + Clone> Laplace<D> {
    /// A chain that starts well away from the mode, in a random direction.
    pub fn chain(&self, method: Method, rng: &mut Rng) -> LatentChain<'_, D> {
        self.chain_on(
            [&self.density, self.guide.as_ref().unwrap_or(&self.density)],
            method,
            DISPERSION,
            rng,
        )
    }

    /// The leading coordinates whose correlations are worth learning.
    pub(super) fn mixed(&self) -> usize {
        let counts =
            [self.whitening.dimension(), self.whitening.leading(), self.whitening.scales()];
        counts.into_iter().find(|&count| count <= MOST_MIXED).unwrap_or(0)
    }

    pub(super) fn chain_on(
        &self,
        [density, guide]: [&D; 2],
        method: Method,
        dispersion: f64,
        rng: &mut Rng,
    ) -> LatentChain<'_, D> {
        let (mut jumps, mut held) = (Jumps::new(&self.whitening), self.mode.clone());
        jumps.iter_mut().for_each(|jumps| jumps.scatter(&mut held, rng));
        let [mut target, guide] = [density, guide].map(|density| {
            Rescaled::new(
                Whitened::new(&self.whitening, density.clone(), &held),
                self.metric.clone(),
            )
        });
        let (size, leading) =
            (self.whitening.dimension(), self.whitening.leading().min(MOST_MIXED));
        let spread = |i: usize| if i < leading { dispersion } else { 1.0 };
        let mut u: Vec<f64> = (0..size).map(|i| spread(i) * normal(rng)).collect();
        // A draw from a poor approximation can be impossible, or hopelessly far out.
        let mode = self.metric.invert(&target.inner.whiten(&self.mode));
        let floor = target.log_density(&mode) - 15.0 - 2.0 * (size + leading) as f64;
        for _ in 0..60 {
            if target.log_density(&u) > floor {
                break;
            }
            u.iter_mut().zip(&mode).for_each(|(u, mode)| *u = 0.5 * (*u + mode));
        }
        let kernel = match method {
            Method::Independence { acceptance } => Kernel::Independence {
                proposal: Independence::new(size, (0.4 * (1.0 - acceptance)).max(0.02))
                    .with_recoil(RECOIL),
                acceptance,
            },
            Method::SplitHmc { steps } => Kernel::SplitHmc { steps },
            Method::Nuts { is_careful } => {
                let kernel = TunedNuts::new(u.clone(), &mut target, self.mixed());
                Kernel::Nuts(Box::new(if is_careful { kernel.careful() } else { kernel }))
            }
            Method::Arms => Kernel::Arms { arms: Arms::default(), u: u.clone() },
        };
        LatentChain {
            state: MetropolisHastings::new(u, &mut target),
            target,
            rotation: Rotation::new(guide, size),
            kernel,
            jumps,
            before: held,
            iterations: 0,
            divergences: 0,
            is_current: false,
        }
    }
}

impl<D: Gradient> LatentChain<'_, D> {
    /// A warm-up iteration, after `done` of `total`.
    pub fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        let is_early = done < total / 2;
        if done == total / 2 {
            (self.target.inner.work, self.rotation.guide.inner.work, self.iterations) =
                (0.0, 0.0, 0);
        }
        self.iterations += 1;
        self.move_jumps(Some(done as f64 / total as f64), rng);
        match &mut self.kernel {
            Kernel::Nuts(kernel) => {
                kernel.warm_up(&mut self.target, (done, total), rng);
                self.state.restore(kernel.nuts.point(), kernel.nuts.current.log_density);
            }
            // Far out, the approximation is no guide, and short careful steps lead in.
            Kernel::Independence { .. } | Kernel::SplitHmc { .. } if is_early && done < 10 => {
                let steps = if let Kernel::SplitHmc { steps } = self.kernel { steps } else { 1 };
                let attempts = [(1.0, 2), (0.5, 3), (0.1, 3)];
                _ = attempts.into_iter().any(|(turn, more)| self.turn(turn, steps * more, rng));
            }
            _ => self.move_smoothly(rng),
        }
        self.divergences = 0;
    }

    /// An iteration that leaves the posterior unchanged.
    pub fn step(&mut self, rng: &mut Rng) {
        self.iterations += 1;
        self.move_jumps(None, rng);
        self.move_smoothly(rng);
    }

    /// The chain's copy of the density, and the current point.
    pub fn state(&mut self) -> (&mut D, &[f64]) {
        self.target.locate(self.state.point());
        let Rescaled { inner, point, .. } = &mut self.target;
        inner.locate(point);
        (&mut inner.density, &inner.point)
    }

    /// The chain's copy of the density, as an evaluation at the current point left it or, if the
    /// last one was elsewhere, after `move_to` has been given that point.
    pub fn density(&mut self, move_to: impl FnOnce(&mut D, &[f64])) -> &D {
        if !self.is_current {
            let (density, point) = self.state();
            move_to(density, point);
        }
        &self.target.inner.density
    }

    /// Changes the density that the chain targets, as a step of a larger Gibbs sampler does. The
    /// approximation and any guide stay as they were.
    pub fn change_density(&mut self, change: impl FnOnce(&mut D)) {
        change(&mut self.target.inner.density);
        match &mut self.kernel {
            Kernel::Nuts(kernel) => {
                kernel.nuts.move_to(self.state.point(), &mut self.target);
                self.state.log_density = kernel.nuts.current.log_density;
            }
            _ => self.state.log_density = self.target.log_density(self.state.point()),
        }
    }

    /// The mean work of an iteration since the middle of warm-up.
    pub fn cost(&self) -> f64 {
        (self.target.inner.work + self.rotation.guide.inner.work) / self.iterations as f64
    }

    /// The iterations since warm-up whose trajectory diverged.
    pub fn divergences(&self) -> usize {
        self.divergences
    }

    /// One trajectory of about this many quarter turns; true if it was accepted.
    pub(super) fn turn(&mut self, quarters: f64, steps: usize, rng: &mut Rng) -> bool {
        self.rotation.angle = quarters * FRAC_PI_2 * rng.random_range(0.85..1.2);
        self.rotation.steps = steps;
        self.is_current = self.state.step(&mut self.target, &mut self.rotation, rng);
        self.is_current
    }

    fn move_smoothly(&mut self, rng: &mut Rng) {
        let Self { target, state, .. } = self;
        match &mut self.kernel {
            &mut Kernel::Independence { ref mut proposal, acceptance } => {
                for _ in 0..(1.25 / acceptance.powi(2)).max(1.0) as usize {
                    self.is_current = state.step(target, proposal, rng);
                }
                // A chain that lands where the approximation is far too thin would otherwise stay.
                if rng.random::<f64>() < (1.0 - acceptance).powi(2) {
                    self.turn(rng.random_range(0.3..1.0), 3, rng);
                }
            }
            &mut Kernel::SplitHmc { steps } => {
                // Now and then finer steps reach where the curvature is higher than usual.
                let is_fine = rng.random::<f64>() < 0.1;
                self.turn(1.0, if is_fine { 3 * steps } else { steps }, rng);
                self.divergences += usize::from(is_divergent(self.state.log_ratio));
            }
            Kernel::Nuts(kernel) => {
                kernel.step(target, rng);
                self.divergences += usize::from(kernel.nuts.diverged());
                state.restore(kernel.nuts.point(), kernel.nuts.current.log_density);
            }
            Kernel::Arms { arms, u } => {
                for i in 0..u.len() {
                    let current = u[i];
                    let conditional = |value: f64| {
                        u[i] = value;
                        target.log_density(u)
                    };
                    u[i] = arms.step(current, Arms::REAL_LINE, (0.0, 1.5), conditional, rng);
                }
                state.move_to(u, target);
            }
        }
    }

    /// Proposes jumps with the whitened coordinates fixed, so that everything else follows them.
    /// `progress` is the share of warm-up that is done.
    pub(super) fn move_jumps(&mut self, progress: Option<f64>, rng: &mut Rng) {
        let Self { target, state, before, jumps: Some(jumps), .. } = self else { return };
        let nudges = usize::from(rng.random::<f64>() < 0.25);
        for proposal in 0..nudges + jumps.proposals() {
            jumps.copy(&target.inner.point, before);
            let mut log_hastings = 0.0;
            if proposal >= nudges {
                log_hastings = jumps.propose(&mut target.inner.point, rng);
            } else if !jumps.nudge(&mut target.inner.point, rng) {
                continue;
            }
            // At first, whatever the approximation much prefers is given the benefit of the doubt.
            if progress.is_some_and(|progress| progress < 0.25) {
                log_hastings = log_hastings.max(-15.0);
            }
            let log_density = target.log_density(state.point());
            let accepted = accept(log_density - state.log_density + log_hastings, rng);
            match accepted {
                true => state.log_density = log_density,
                false => jumps.copy(before, &mut target.inner.point),
            }
            if let Some(progress) = progress.filter(|_| proposal >= nudges) {
                jumps.stride.learn(accepted, progress);
            }
        }
        jumps.copy(&target.inner.point, &mut self.rotation.guide.inner.point);
        if let Kernel::Nuts(kernel) = &mut self.kernel {
            kernel.nuts.move_to(state.point(), target);
        }
    }
}
