//! Short trials that choose how to sample. They use streams of their own, so every seed gets the
//! same choice.

use std::ops::Range;

use rayon::prelude::*;

use super::fit::log_weights;
use super::moves::{MOST_MIXED, Moves};
use super::whitened::Whitened;
use super::{Coupling, Laplace, Method};
use crate::kernels::{Metric, StepCount, Window, is_divergent};
use crate::{Gradient, LogDensity, Monitor, Rng, RunError, mean_and_variance, stream};

const PILOT_DRAWS: usize = 128;
/// This many standard deviations out, a normal log density has fallen by 10. One that has not
/// fallen by `LEAST_FALL` has a heavy tail.
const FAR: f64 = 4.5;
const LEAST_FALL: f64 = 4.5;
/// A guide that falls this much further has missed such a tail. It is probed on so many axes.
const MISSED_FALL: f64 = 2.0;
const MOST_PROBED: usize = 32;
/// Independent proposals are used from this acceptance rate; or from the second, when trajectories
/// can follow a guide and so cost hardly more.
const LEAST_ACCEPTANCE: [f64; 2] = [0.8, 0.9];
/// The most that a guide's log density may stray from the true one, as a standard deviation: so
/// much for each time that it is cheaper, counting at least two, up to the second number. Chains
/// stick where it is wrong.
const GUIDE_TOLERANCE: (f64, f64) = (0.04, 0.5);
/// The pilot's chains, and the iterations that each takes in each stage. The metric is refitted
/// after all stages but the first and the last.
const PILOT_CHAINS: u64 = 2;
const STAGES: [usize; 4] = [12, 15, 30, 20];
/// The share of trajectories to be rejected. It falls with a guide's saving, down to the second
/// number, since steps are then cheap beside the pass that judges them.
const REJECTED_SHARE: (f64, f64) = (0.15, 0.07);
/// With more steps than this, NUTS is the safer choice.
const MOST_STEPS: usize = 24;
/// It is also quicker once some coordinate's autocorrelation is within this much of 1: the first
/// number, and the second for each step.
const LEAST_RENEWAL: (f64, f64) = (0.04, 0.005);
/// Beyond so many coordinates its trajectories are long, and the first number alone applies.
const MANY_COORDINATES: usize = 500;
/// The mixing of so many leading coordinates is judged.
const MOST_WATCHED: usize = 2000;
const GUIDED_PILOTS: u64 = 3;
const TRIAL_ITERATIONS: usize = 80;
const TRIAL_GRADIENTS: f64 = 4000.0;

impl<D: Gradient + Clone + Send + Sync> Laplace<D> {
    /// Lets chains move under `guide`, a cheaper density, if that is close enough to the true one,
    /// which still judges where they go. Returns whether it is. It must be positive wherever the
    /// true one is.
    pub fn offer_guide(&mut self, guide: D) -> bool {
        self.offer_guide_within(guide, GUIDE_TOLERANCE.1)
    }

    pub(super) fn offer_guide_within(&mut self, guide: D, most_error: f64) -> bool {
        let tolerance = (GUIDE_TOLERANCE.0 * self.saving(&guide).max(2.0)).min(most_error);
        let is_close = self.guide_error(&guide) < tolerance && !self.misses_a_tail(&guide);
        self.guide = is_close.then_some(guide);
        is_close
    }

    /// The standard deviation of a guide's log density less the true one.
    fn guide_error(&self, guide: &D) -> f64 {
        let [exact, rough] = [&self.density, guide]
            .map(|density| log_weights(&self.whitened(density), self.whitening.dimension(), 24));
        let mut errors: Vec<f64> = exact.iter().zip(rough).map(|(a, b)| a - b).collect();
        // The worst draws come from the approximation's tails, where the posterior seldom goes.
        errors.sort_by(f64::total_cmp);
        mean_and_variance(&errors[1..errors.len() - 1]).1.sqrt()
    }

    /// Picks the fastest method that suits the posterior, and tunes the approximation for it.
    pub fn tune(&mut self, monitor: &dyn Monitor) -> Result<Method, RunError> {
        let acceptance = self.independence_acceptance();
        let is_close = acceptance >= LEAST_ACCEPTANCE[usize::from(self.guide.is_some())];
        if is_close && !self.has_heavy_tail() {
            // One such proposal is a whole draw, so a guide would spare it no pass.
            if self.whitening.layout.jump_blocks().is_empty() {
                self.drop_guide();
            }
            return Ok(Method::Independence { acceptance });
        }
        // A pilot on a guide costs little, and may stray where the guide is wrong.
        for attempt in 0..if self.guide.is_some() { GUIDED_PILOTS } else { 1 } {
            if let Some((metric, steps)) = self.pilot(monitor, attempt)? {
                self.metric = metric;
                return Ok(Method::SplitHmc { steps });
            }
        }
        Ok(Method::Nuts { is_careful: false })
    }

    /// The metric and the steps of split HMC, if that serves.
    fn pilot(
        &self,
        monitor: &dyn Monitor,
        attempt: u64,
    ) -> Result<Option<(Metric, usize)>, RunError> {
        let start = |chain: u64| {
            let mut rng = stream(1, &[attempt, chain]);
            (Moves::new(self, self.cheapest(), Method::SplitHmc { steps: 1 }, 0.7, &mut rng), rng)
        };
        let mut pilot = Pilot {
            chains: (0..PILOT_CHAINS).into_par_iter().map(start).collect(),
            window: Window::new(self.whitening.dimension(), self.pilot_mixed(), true),
            steps: StepCount::new(
                (REJECTED_SHARE.0 / self.saving(self.cheapest()).sqrt()).max(REJECTED_SHARE.1),
            ),
        };
        for stage in 0..STAGES.len() - 1 {
            pilot.run(stage, monitor)?;
            if pilot.steps.get() >= MOST_STEPS && stage > 1 {
                return Ok(None);
            }
        }
        let is_sound = pilot.run(STAGES.len() - 1, monitor)?;
        let steps = pilot.steps.get();
        let metric = pilot.chains.swap_remove(0).0.target.metric;
        Ok((is_sound && steps < MOST_STEPS).then_some((metric, steps)))
    }

    /// The gradients that an iteration of NUTS takes, in a short trial.
    pub fn nuts_cost(&self) -> f64 {
        let rng = &mut stream(2, &[]);
        let mut chain =
            Moves::new(self, self.cheapest(), Method::Nuts { is_careful: false }, 1.0, rng);
        let (mut done, mut gradients) = (0, 0.0);
        while done < TRIAL_ITERATIONS && gradients < TRIAL_GRADIENTS {
            chain.target.inner.work = 0.0;
            chain.warm_up(done, TRIAL_ITERATIONS, rng);
            gradients += chain.target.inner.work / (2.0 * chain.target.inner.cost());
            done += 1;
        }
        gradients / done as f64
    }

    /// The leading coordinates whose correlations the pilot learns. A diagonal block's scale moves
    /// the other sparse blocks too, which the approximation leaves out.
    fn pilot_mixed(&self) -> usize {
        let (whitening, leading) = (&self.whitening, self.whitening.leading());
        let diagonal =
            whitening.layout.blocks.iter().find(|block| block.coupling == Coupling::Diagonal);
        let before = diagonal
            .map_or(leading, |block| leading + block.range.start - whitening.layout.dense());
        if before <= MOST_MIXED { before } else { self.mixed().min(leading) }
    }

    /// How many times cheaper a guide is.
    fn saving(&self, guide: &D) -> f64 {
        self.whitened(&self.density).cost() / self.whitened(guide).cost()
    }

    /// The mean over pairs of draws of the smaller weight, relative to the mean weight.
    fn independence_acceptance(&self) -> f64 {
        // In many dimensions the rate is nil, and finding that out is costly.
        if self.whitening.dimension() > 2000 {
            return 0.0;
        }
        let whitened = self.whitened(self.cheapest());
        let mut logs = log_weights(&whitened, self.whitening.dimension(), PILOT_DRAWS);
        logs.sort_by(|a, b| b.total_cmp(a));
        let weights = logs.iter().map(|log| (log - logs[0]).exp());
        let smaller: f64 =
            weights.clone().enumerate().map(|(i, weight)| 2.0 * i as f64 * weight).sum();
        f64::from(logs[0] > f64::MIN) * smaller / ((PILOT_DRAWS - 1) as f64 * weights.sum::<f64>())
    }

    /// Draws from the approximation cannot reveal a tail that they never reach, and a chain that
    /// misses it looks well mixed. So this looks far along each axis.
    fn has_heavy_tail(&self) -> bool {
        let falls = self.falls(self.cheapest(), 0..self.whitening.dimension());
        falls.into_iter().any(|fall| fall < LEAST_FALL)
    }

    /// Whether the density has such a tail, along one of the last dense axes, where a guide has none.
    fn misses_a_tail(&self, guide: &D) -> bool {
        let axes = self.whitening.leading().saturating_sub(MOST_PROBED)..self.whitening.leading();
        let [exact, rough] = [&self.density, guide].map(|own| self.falls(own, axes.clone()));
        exact
            .into_iter()
            .zip(rough)
            .any(|(exact, rough)| exact < LEAST_FALL.min(rough - MISSED_FALL))
    }

    /// How far a log density has fallen at `FAR` to each side, along some axes.
    fn falls(&self, density: &D, axes: Range<usize>) -> Vec<f64> {
        let (mut whitened, size) = (self.whitened(density), self.whitening.dimension());
        let top = whitened.log_density(&vec![0.0; size]);
        let fall = |whitened: &mut Whitened<D>, probe: usize| {
            let mut u = vec![0.0; size];
            u[probe / 2] = if probe.is_multiple_of(2) { FAR } else { -FAR };
            top - whitened.log_density(&u)
        };
        let probes = (2 * axes.start..2 * axes.end).into_par_iter();
        probes
            .with_min_len(axes.len().div_ceil(2).max(1))
            .map_init(|| whitened.clone(), fall)
            .collect()
    }
}

/// Chains of split HMC that run side by side, and learn one number of steps and one metric.
struct Pilot<'a, D> {
    chains: Vec<(Moves<'a, D>, Rng)>,
    window: Window,
    steps: StepCount,
}

impl<D: Gradient + Send> Pilot<'_, D> {
    /// Runs one of the `STAGES`. Returns whether its trajectories were stable and went far.
    fn run(&mut self, stage: usize, monitor: &dyn Monitor) -> Result<bool, RunError> {
        let learns_metric = (1..STAGES.len() - 1).contains(&stage);
        let progress = if stage == 0 { 0.0 } else { 0.3 + 0.2 * stage as f64 };
        let mut lasts: Vec<_> =
            self.chains.iter().map(|own| own.0.state.point().to_vec()).collect();
        let size = lasts[0].len();
        // For each coordinate, the sums of its squares and of its squared steps.
        let (mut sums, mut divergences) = (vec![(0.0, 0.0); size.min(MOST_WATCHED)], 0);
        for done in 0..STAGES[stage] {
            if monitor.interrupted() {
                return Err(RunError::Interrupted);
            }
            let steps = self.steps.get();
            self.chains.par_iter_mut().for_each(|(chain, rng)| {
                chain.move_jumps(Some(progress), rng);
                chain.turn((MOST_STEPS as f64 / steps as f64).min(1.0), steps.min(MOST_STEPS), rng);
            });
            for ((chain, _), last) in self.chains.iter_mut().zip(&mut lasts) {
                let Moves { target, state, rotation, .. } = chain;
                divergences += usize::from(is_divergent(state.log_ratio) && done > 2);
                self.steps.learn(steps, rotation.first_log_ratio);
                for ((sums, last), &now) in sums.iter_mut().zip(last).zip(state.point()) {
                    *sums =
                        (sums.0 + now * now, sums.1 + (now - std::mem::replace(last, now)).powi(2));
                }
                if learns_metric {
                    self.window.add(target, state.point(), &rotation.first_gradient);
                }
            }
        }
        if learns_metric {
            let metric = self.window.fit(&self.chains[0].0.target.metric);
            self.chains.par_iter_mut().for_each(|(chain, _)| {
                chain.target.metric = metric.clone();
                chain.state.move_to(&metric.invert(&chain.target.point), &mut chain.target);
                chain.assume(chain.state.log_density);
            });
        }
        self.steps.loosen();
        let steps = if size > MANY_COORDINATES { 0 } else { self.steps.get() };
        let least = LEAST_RENEWAL.0 + LEAST_RENEWAL.1 * steps as f64;
        let goes_far = |&(squares, steps): &(f64, f64)| steps > 2.0 * least * squares;
        Ok(divergences == 0 && sums.iter().all(goes_far))
    }
}
