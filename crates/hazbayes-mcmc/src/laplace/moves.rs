//! The moves of a chain on one whitened density: the posterior, or a guide that stands for it.

use std::f64::consts::FRAC_PI_2;

use rand::RngExt;

use super::jumps::Jumps;
use super::whitened::Whitened;
use super::{Laplace, Method};
use crate::kernels::{Rescaled, Rotation, TunedNuts, is_divergent};
use crate::{Arms, Gradient, Independence, LogDensity, MetropolisHastings, Rng, accept, normal};

/// Enough to offset the rejections of independent proposals, and too little to slow their squares.
const RECOIL: f64 = 0.25;
/// The proposals of jumps for each gradient of a long trajectory, and the share that are nudges.
const JUMPS_FOR_A_GRADIENT: f64 = 0.7;
const NUDGE_SHARE: f64 = 0.2;
/// Correlations are learnt among at most this many coordinates.
pub(super) const MOST_MIXED: usize = 64;

#[derive(Clone, Debug)]
enum Kernel {
    Independence { proposal: Independence, acceptance: f64 },
    SplitHmc { steps: usize },
    Nuts(Box<TunedNuts>),
    Arms { arms: Arms, u: Vec<f64> },
}

#[derive(Clone, Debug)]
pub(super) struct Moves<'a, D> {
    pub(super) target: Rescaled<Whitened<'a, D>>,
    pub(super) state: MetropolisHastings,
    pub(super) rotation: Rotation,
    kernel: Kernel,
    jumps: Option<Jumps<'a>>,
    /// The usual gradients of a smooth move. Where they are many, so are the proposals of jumps.
    gradients: f64,
    /// The point before a proposal of jumps.
    before: Vec<f64>,
    pub(super) divergences: usize,
    /// Whether the target was last evaluated at the current point.
    pub(super) is_current: bool,
}

impl<D> Laplace<D> {
    /// The leading coordinates whose correlations are worth learning.
    pub(super) fn mixed(&self) -> usize {
        let counts =
            [self.whitening.dimension(), self.whitening.leading(), self.whitening.scales()];
        counts.into_iter().find(|&count| count <= MOST_MIXED).unwrap_or(0)
    }
}

impl<'a, D: Gradient + Clone> Moves<'a, D> {
    /// Starts with the leading coordinates `dispersion` times as far out as the approximation's.
    pub(super) fn new(
        laplace: &'a Laplace<D>,
        density: &D,
        method: Method,
        dispersion: f64,
        rng: &mut Rng,
    ) -> Self {
        let Laplace { whitening, metric, mode, .. } = laplace;
        let (mut jumps, mut held) = (Jumps::new(whitening), mode.clone());
        jumps.iter_mut().for_each(|jumps| jumps.scatter(&mut held, rng));
        let mut target =
            Rescaled::new(Whitened::new(whitening, density.clone(), &held), metric.clone());
        let (size, leading) = (whitening.dimension(), whitening.leading().min(MOST_MIXED));
        let spread = |i: usize| if i < leading { dispersion } else { 1.0 };
        let mut u: Vec<f64> = (0..size).map(|i| spread(i) * normal(rng)).collect();
        // A draw from a poor approximation can be impossible, or hopelessly far out.
        let mode = metric.invert(&target.inner.whiten(mode));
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
                let kernel = TunedNuts::new(u.clone(), &mut target, laplace.mixed());
                Kernel::Nuts(Box::new(if is_careful { kernel.careful() } else { kernel }))
            }
            Method::Arms => Kernel::Arms { arms: Arms::default(), u: u.clone() },
        };
        Self {
            state: MetropolisHastings::new(u, &mut target),
            target,
            rotation: Rotation::new(size),
            kernel,
            jumps,
            gradients: if let Method::SplitHmc { steps } = method { steps as f64 } else { 1.0 },
            before: held,
            divergences: 0,
            is_current: false,
        }
    }
}

impl<D: Gradient> Moves<'_, D> {
    /// A sweep that tunes the moves, after `done` of `total`.
    pub(super) fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        self.move_jumps(Some(done as f64 / total as f64), rng);
        match &mut self.kernel {
            Kernel::Nuts(kernel) => {
                kernel.warm_up(&mut self.target, (done, total), rng);
                self.gradients += 0.05 * (kernel.nuts.length - self.gradients);
                self.state.restore(kernel.nuts.point(), kernel.nuts.current.log_density);
            }
            // Far out, the approximation is no guide, and short careful steps lead in.
            Kernel::Independence { .. } | Kernel::SplitHmc { .. } if done < 10.min(total / 2) => {
                let steps = if let Kernel::SplitHmc { steps } = self.kernel { steps } else { 1 };
                let attempts = [(1.0, 2), (0.5, 3), (0.1, 3)];
                if !attempts.into_iter().any(|(turn, more)| self.turn(turn, steps * more, rng)) {
                    let inwards: Vec<f64> = self.state.point().iter().map(|u| 0.7 * u).collect();
                    let log_density = self.target.log_density(&inwards);
                    if log_density > self.state.log_density {
                        self.state.restore(&inwards, log_density);
                        self.assume(log_density);
                    }
                }
            }
            _ => self.move_smoothly(rng),
        }
    }

    /// Moves the jumps and then the rest, or the reverse. Apart from ARMS, each of those two moves
    /// is reversible.
    pub(super) fn sweep(&mut self, is_reversed: bool, rng: &mut Rng) {
        if is_reversed {
            self.move_smoothly(rng);
            self.move_jumps(None, rng);
        } else {
            self.move_jumps(None, rng);
            self.move_smoothly(rng);
        }
    }

    /// Goes back to an earlier state, given with the point that holds its jumps.
    pub(super) fn restore(&mut self, [state, point]: &[Vec<f64>; 2], log_density: f64) {
        self.state.restore(state, log_density);
        self.target.inner.point.copy_from_slice(point);
        self.assume(log_density);
    }

    /// Takes account of a change in the target.
    pub(super) fn refresh(&mut self) {
        let log_density = self.target.log_density(self.state.point());
        self.assume(log_density);
    }

    /// The same, where the log density at the current point is known.
    pub(super) fn assume(&mut self, log_density: f64) {
        (self.state.log_density, self.is_current, self.rotation.is_stale) =
            (log_density, false, true);
        if let Kernel::Nuts(kernel) = &mut self.kernel {
            kernel.nuts.move_to(self.state.point(), &mut self.target);
        }
    }

    /// One trajectory of about this many quarter turns; true if it was accepted.
    pub(super) fn turn(&mut self, quarters: f64, steps: usize, rng: &mut Rng) -> bool {
        let angle = quarters * FRAC_PI_2 * rng.random_range(0.85..1.2);
        let accepted = self.rotation.step(&mut self.state, &mut self.target, (angle, steps), rng);
        self.is_current = accepted && !self.rotation.was_refined();
        accepted
    }

    fn move_smoothly(&mut self, rng: &mut Rng) {
        let Self { target, state, .. } = self;
        match &mut self.kernel {
            &mut Kernel::Independence { mut proposal, acceptance } => {
                for _ in 0..(1.25 / acceptance.powi(2)).max(1.0) as usize {
                    self.rotation.is_stale = true;
                    // A chain that lands where the approximation is far too thin would otherwise stay.
                    if rng.random::<f64>() < (1.0 - acceptance).powi(2) {
                        self.turn(rng.random_range(0.5..1.1), 3, rng);
                    } else {
                        self.is_current = self.state.step(&mut self.target, &mut proposal, rng);
                    }
                }
            }
            &mut Kernel::SplitHmc { steps } => {
                self.turn(1.0, steps, rng);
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
        let Self { target, state, before, gradients, jumps: Some(jumps), .. } = self else {
            return;
        };
        let mut has_moved = false;
        for _ in 0..jumps.proposals().max((JUMPS_FOR_A_GRADIENT * *gradients) as usize) {
            jumps.copy(&target.inner.point, before);
            let is_nudge = rng.random::<f64>() < NUDGE_SHARE;
            let log_hastings = match is_nudge {
                true => jumps.nudge(&mut target.inner.point, rng),
                false => Some(jumps.propose(&mut target.inner.point, rng)),
            };
            let Some(mut log_hastings) = log_hastings else { continue };
            // At first, whatever the approximation much prefers is given the benefit of the doubt.
            if progress.is_some_and(|progress| progress < 0.25) {
                log_hastings = log_hastings.max(-15.0);
            }
            let log_density = target.log_density(state.point());
            let accepted = accept(log_density - state.log_density + log_hastings, rng);
            match accepted {
                true => (state.log_density, has_moved) = (log_density, true),
                false => jumps.copy(before, &mut target.inner.point),
            }
            if let Some(progress) = progress.filter(|_| !is_nudge) {
                jumps.stride.learn(accepted, progress);
            }
        }
        self.is_current = false;
        if has_moved {
            self.assume(self.state.log_density);
        }
    }
}
