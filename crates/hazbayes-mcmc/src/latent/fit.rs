//! Finding the approximation.

use rayon::prelude::*;

use super::Layout;
use super::climb::Climb;
use super::curvature::Curvature;
use super::gaussian::Gaussian;
use super::whitened::Whitened;
use crate::{
    Gradient, LogDensity, Monitor, Rng, RunError, add_scaled, dot, normal, quantile, stream,
};

const MOST_CURVATURES: usize = 10;
/// Pairs of opposite draws, which score an approximation and move its centre towards the mean.
const PAIRS: usize = 10;
/// A later approximation is usually the better one, so it must score this much worse to be refused.
const BENEFIT_OF_THE_DOUBT: f64 = 0.5;

/// A normal approximation to a posterior, with the density that it approximates.
#[derive(Clone, Debug)]
pub struct Laplace<D> {
    pub(super) density: D,
    pub(super) layout: Layout,
    pub(super) gaussian: Gaussian,
    /// The 5%, 50% and 95% quantiles of ln σ.
    pub(super) log_size: [f64; 3],
    /// A high point, which is certainly possible.
    pub(super) mode: Vec<f64>,
    /// Each coordinate's standard deviation given the others.
    pub(super) widths: Vec<f64>,
}

impl<D: Gradient + Clone + Send + Sync> Laplace<D> {
    /// Climbs from `start`, where the density must be positive. Coordinates should be scaled so
    /// that a change of 1 is large.
    ///
    /// Curvature measured at a kink can be nonsense, so each approximation on the way up is scored
    /// against the density, and a worse one does not replace a better.
    pub fn fit(
        mut density: D,
        layout: Layout,
        start: Vec<f64>,
        monitor: &dyn Monitor,
    ) -> Result<Self, RunError> {
        let mut climb =
            Climb::new(&mut density, &layout, start).ok_or(RunError::ImpossibleStart)?;
        let mut widths = vec![0.01f64; layout.dimension()];
        let mut best: Option<(Self, f64)> = None;
        for round in 0..MOST_CURVATURES {
            if monitor.interrupted() {
                return Err(RunError::Interrupted);
            }
            let steps: Vec<f64> = widths.iter().map(|width| (0.7 * width).min(0.5)).collect();
            let curvature = Curvature::measure(&density, &layout, &climb.point, &steps);
            widths = climb.conditional_widths(&curvature, &layout);
            let mut gaussian = Gaussian::new(&curvature, &layout, climb.tau());
            let gain = climb.ascend(&mut density, &layout, &mut gaussian);
            let (density, layout, mode, widths) =
                (density.clone(), layout.clone(), climb.point.clone(), widths.clone());
            let candidate = Self { density, layout, gaussian, log_size: [0.0; 3], mode, widths };
            let gradient = climb.balancing_gradient(&candidate.layout);
            candidate.centred(&gradient, climb.tau()).challenge(&mut best);
            if round > 0 && gain < 0.3 {
                break;
            }
        }
        let centred_on_mean = best.as_ref().and_then(|(laplace, _)| {
            Some(
                laplace
                    .clone()
                    .centred(&laplace.mean_gradient()?, (-2.0 * laplace.log_size[1]).exp()),
            )
        });
        centred_on_mean.into_iter().for_each(|candidate| candidate.challenge(&mut best));
        Ok(best.expect("the first round has no rival").0)
    }

    /// The same curvature, with this gradient at the mode.
    fn centred(mut self, gradient: &[f64], tau: f64) -> Self {
        self.gaussian.centre(&self.mode, gradient, tau);
        self.log_size = self.gaussian.size_quantiles(&self.layout);
        self
    }

    fn challenge(self, best: &mut Option<(Self, f64)>) {
        let mut weights = self.log_weights(2 * PAIRS);
        let score = quantile(&mut weights, 0.4) + self.gaussian.log_determinant();
        if best
            .as_ref()
            .is_none_or(|(_, best)| score > best - BENEFIT_OF_THE_DOUBT || best.is_nan())
        {
            *best = Some((self, score));
        }
    }

    /// The log of the density over the approximation at some fixed draws, up to the determinant.
    pub(super) fn log_weights(&self, draws: usize) -> Vec<f64> {
        let log_weight = |whitened: &mut Whitened<D>, draw: usize| {
            let u = self.fixed_draw(draw);
            (whitened.log_density(&u) + 0.5 * dot(&u, &u)).max(f64::MIN)
        };
        (0..draws).into_par_iter().map_init(|| Whitened::new(self), log_weight).collect()
    }

    /// The gradient averaged about the mode, over the approximation's spread.
    fn mean_gradient(&self) -> Option<Vec<f64>> {
        let size = self.layout.dimension();
        let origin = Whitened::new(self).locate_copy(&vec![0.0; self.whitened_dimension()]);
        let gradient = |whitened: &mut Whitened<D>, draw: usize| {
            let mut u = self.fixed_draw(draw);
            u[size..].fill(0.0);
            let (mut point, mut gradient) = (whitened.locate_copy(&u), vec![0.0; size]);
            add_scaled(&mut point, -1.0, &origin);
            add_scaled(&mut point, 1.0, &self.mode);
            whitened.density.gradient(&point, &mut gradient).is_finite().then_some(gradient)
        };
        let gradients = (0..2 * PAIRS).into_par_iter().map_init(|| Whitened::new(self), gradient);
        let mut mean = vec![0.0; size];
        for gradient in gradients.collect::<Option<Vec<_>>>()? {
            add_scaled(&mut mean, 0.5 / PAIRS as f64, &gradient);
        }
        Some(mean)
    }
}

impl<D> Laplace<D> {
    /// The point about which the approximation was made.
    pub fn mode(&self) -> &[f64] {
        &self.mode
    }

    pub(super) fn whitened_dimension(&self) -> usize {
        self.layout.dimension() + usize::from(self.layout.walk.is_some())
    }

    pub(super) fn standard_normal(&self, rng: &mut Rng) -> Vec<f64> {
        (0..self.whitened_dimension()).map(|_| normal(rng)).collect()
    }

    /// Each odd draw is the opposite of the one before.
    fn fixed_draw(&self, draw: usize) -> Vec<f64> {
        let side = if draw.is_multiple_of(2) { 1.0 } else { -1.0 };
        self.standard_normal(&mut stream(0, &[draw as u64 / 2]))
            .into_iter()
            .map(|u| side * u)
            .collect()
    }
}
