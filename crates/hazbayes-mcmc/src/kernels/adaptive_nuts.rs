//! NUTS that tunes its step size and a linear change of variables during warm-up.

use rand::RngExt;

use super::{Metric, Rescaled, StepSize, Window};
use crate::{Gradient, Nuts, Rng};

const TARGET_ACCEPTANCE: f64 = 0.8;
/// Each divergence late in warm-up leaves this share of the rejections that were tolerated.
const CAUTION: f64 = 0.6;
const HIGHEST_TARGET: f64 = 0.98;
/// Shares of warm-up between which draws are collected, and at which the metric is refitted.
const WINDOWS: [f64; 4] = [0.1, 0.25, 0.45, 0.8];
const SHORTEST_WINDOW: usize = 20;
const LARGEST_DENSE_METRIC: usize = 128;

/// A NUTS chain that owns its density and needs no tuning by the caller.
#[derive(Clone, Debug)]
pub struct AdaptiveNuts<D> {
    density: Rescaled<D>,
    kernel: TunedNuts,
}

impl<D: Gradient> AdaptiveNuts<D> {
    /// Starts at `point`, where the density must be positive.
    pub fn new(density: D, point: Vec<f64>) -> Self {
        let size = point.len();
        let mut density = Rescaled::new(density, Metric::identity(size));
        let mixed = if size <= LARGEST_DENSE_METRIC { size } else { 0 };
        Self { kernel: TunedNuts::new(point, &mut density, mixed), density }
    }

    /// The density and the current point.
    pub fn state(&mut self) -> (&mut D, &[f64]) {
        self.density.locate(self.kernel.nuts.point());
        (&mut self.density.inner, &self.density.point)
    }

    /// A warm-up iteration, after `done` of `total`. Returns the gradients that it took.
    pub fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) -> f64 {
        self.kernel.warm_up(&mut self.density, (done, total), rng);
        self.kernel.nuts.length
    }

    /// An iteration with everything fixed.
    pub fn step(&mut self, rng: &mut Rng) {
        self.kernel.step(&mut self.density, rng);
    }
}

/// The same, for a density that other kernels share.
#[derive(Clone, Debug)]
pub(crate) struct TunedNuts {
    pub(crate) nuts: Nuts,
    step_size: StepSize,
    target: f64,
    window: Window,
}

impl TunedNuts {
    /// Correlations are learnt among the first `mixed` coordinates.
    pub(crate) fn new(point: Vec<f64>, density: &mut impl Gradient, mixed: usize) -> Self {
        let size = point.len();
        Self {
            nuts: Nuts::new(point, density),
            step_size: StepSize::new((size as f64).powf(-0.25)),
            target: TARGET_ACCEPTANCE,
            window: Window::new(size, mixed, false),
        }
    }

    pub(crate) fn careful(self) -> Self {
        Self { target: HIGHEST_TARGET, ..self }
    }

    pub(crate) fn warm_up<D: Gradient>(
        &mut self,
        density: &mut Rescaled<D>,
        (done, total): (usize, usize),
        rng: &mut Rng,
    ) {
        let edges = WINDOWS.map(|share| (share * total as f64) as usize);
        let is_modest = self.step_size.current <= self.step_size.average;
        let acceptance = self.nuts.step(density, self.step_size.current, rng);
        if self.nuts.diverged() && is_modest && done > edges[2] {
            self.target = (1.0 - CAUTION * (1.0 - self.target)).min(HIGHEST_TARGET);
        }
        self.step_size.learn(acceptance, self.target);
        if (edges[0]..=edges[3]).contains(&done) {
            self.window.add(density, self.nuts.point(), &self.nuts.current.gradient);
        }
        if edges[1..].contains(&done) && self.window.count >= SHORTEST_WINDOW {
            density.metric = self.window.fit(&density.metric);
            let point = density.metric.invert(&density.point);
            self.nuts.move_to(&point, density);
            self.step_size = StepSize::new(self.step_size.average);
        }
    }

    pub(crate) fn step(&mut self, density: &mut impl Gradient, rng: &mut Rng) {
        // Jitter keeps trajectories from falling into step with the target's period.
        self.nuts.step(density, self.step_size.average * rng.random_range(0.75..1.15), rng);
    }
}
