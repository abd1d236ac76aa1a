//! Finding the approximation, by Newton's method.

use rayon::prelude::*;

use super::Layout;
use super::curvature::Curvature;
use super::gaussian::Gaussian;
use super::whitened::Whitened;
use crate::{Gradient, Monitor, RunError, add_scaled, dot, normal, stream};

const MOST_CURVATURES: usize = 12;
const MOST_STEPS_FOR_A_CURVATURE: usize = 20;
/// Pairs of opposite draws whose gradients move the centre from the mode towards the mean.
const CENTRING_PAIRS: usize = 12;

/// A normal approximation to a posterior, with the density that it approximates.
#[derive(Clone, Debug)]
pub struct Laplace<D> {
    pub(super) density: D,
    pub(super) layout: Layout,
    pub(super) gaussian: Gaussian,
    /// The 5%, 50% and 95% quantiles of ln σ.
    pub(super) log_size: [f64; 3],
    /// The highest point found, which is certainly possible.
    pub(super) mode: Vec<f64>,
    /// Each coordinate's standard deviation given the others.
    pub(super) widths: Vec<f64>,
}

impl<D: Gradient + Clone + Send + Sync> Laplace<D> {
    /// Climbs from `start`, where the density must be positive. Coordinates should be scaled so
    /// that a change of 1 is large.
    pub fn fit(
        mut density: D,
        layout: Layout,
        start: Vec<f64>,
        monitor: &dyn Monitor,
    ) -> Result<Self, RunError> {
        let mut gradient = vec![0.0; start.len()];
        let height = density.gradient(&start, &mut gradient);
        if !height.is_finite() {
            return Err(RunError::ImpossibleStart);
        }
        let first_size = layout.walk.as_ref().map_or(0.0, |walk| walk.mean_size.ln());
        let mut climb = Climb { point: start, gradient, height, log_size: first_size };
        let mut widths = vec![0.01f64; layout.dimension()];
        let mut curvatures = 0;
        let gaussian = loop {
            if monitor.interrupted() {
                return Err(RunError::Interrupted);
            }
            let steps: Vec<f64> = widths.iter().map(|width| (0.7 * width).min(0.5)).collect();
            let curvature = Curvature::measure(&density, &layout, &climb.point, &steps);
            widths = conditional_widths(&curvature, &layout, climb.tau());
            let mut gaussian = Gaussian::new(&curvature, &layout, climb.tau());
            let gain = climb.ascend(&mut density, &layout, &mut gaussian);
            curvatures += 1;
            if (curvatures > 1 && gain < 0.3) || curvatures == MOST_CURVATURES {
                break gaussian;
            }
        };
        let mode = climb.point.clone();
        let mut laplace = Self { density, layout, gaussian, log_size: [0.0; 3], mode, widths };
        laplace.recentre(&climb.point, &climb.gradient, climb.tau());
        if let Some(gradient) = laplace.mean_gradient(&climb) {
            laplace.recentre(&climb.point, &gradient, climb.tau());
        }
        Ok(laplace)
    }

    fn recentre(&mut self, point: &[f64], gradient: &[f64], tau: f64) {
        self.gaussian.centre(point, gradient, tau);
        self.log_size = self.gaussian.size_quantiles(&self.layout);
    }

    /// The gradient averaged over the approximation, unless that is too wild to trust.
    fn mean_gradient(&self, climb: &Climb) -> Option<Vec<f64>> {
        let size = self.layout.dimension();
        let origin = Whitened::new(self).locate_copy(&vec![0.0; self.whitened_dimension()]);
        let pair = |whitened: &mut Whitened<D>, pair: usize| {
            let mut rng = stream(0, &[pair as u64]);
            let mut u: Vec<f64> = (0..size).map(|_| normal(&mut rng)).collect();
            u.resize(self.whitened_dimension(), 0.0);
            let mut offset = whitened.locate_copy(&u);
            add_scaled(&mut offset, -1.0, &origin);
            let (mut sum, mut gradient) = (vec![0.0; size], vec![0.0; size]);
            for side in [-1.0, 1.0] {
                let mut point = climb.point.clone();
                add_scaled(&mut point, side, &offset);
                whitened.density.gradient(&point, &mut gradient).is_finite().then_some(())?;
                add_scaled(&mut sum, 0.5 / CENTRING_PAIRS as f64, &gradient);
            }
            Some(sum)
        };
        let pairs = (0..CENTRING_PAIRS).into_par_iter().map_init(|| Whitened::new(self), pair);
        let mut mean = vec![0.0; size];
        pairs.collect::<Option<Vec<_>>>()?.iter().for_each(|sum| add_scaled(&mut mean, 1.0, sum));

        let mut shift = self.gaussian.clone().centre(&climb.point, &mean, climb.tau());
        add_scaled(&mut shift, -1.0, &origin);
        let distance = dot(&shift, &mean) - dot(&shift, &climb.gradient);
        (distance < 1.0 + 0.25 * size as f64).then_some(mean)
    }
}

impl<D> Laplace<D> {
    pub(super) fn whitened_dimension(&self) -> usize {
        self.layout.dimension() + usize::from(self.layout.walk.is_some())
    }
}

struct Climb {
    point: Vec<f64>,
    gradient: Vec<f64>,
    height: f64,
    log_size: f64,
}

impl Climb {
    fn tau(&self) -> f64 {
        (-2.0 * self.log_size).exp()
    }

    /// Takes Newton steps under one curvature, for as long as it serves. Returns the height gained.
    fn ascend(
        &mut self,
        density: &mut impl Gradient,
        layout: &Layout,
        gaussian: &mut Gaussian,
    ) -> f64 {
        let mut gradient = self.gradient.clone();
        let mut total = 0.0;
        for _ in 0..MOST_STEPS_FOR_A_CURVATURE {
            let tau = self.tau();
            let peak = gaussian.centre(&self.point, &self.gradient, tau);
            let before = self.height - 0.5 * tau * layout.roughness(&self.point);
            let improvement = (0..20).find_map(|halvings| {
                let share = 0.5f64.powi(halvings);
                let point: Vec<f64> = self
                    .point
                    .iter()
                    .zip(&peak)
                    .map(|(at, peak)| at + share * (peak - at))
                    .collect();
                let height = density.gradient(&point, &mut gradient);
                let gain = height - 0.5 * tau * layout.roughness(&point) - before;
                (gain > -1e-6).then_some((point, height, gain, halvings))
            });
            let Some((point, height, gain, halvings)) = improvement else { break };
            (self.point, self.height) = (point, height);
            self.gradient.copy_from_slice(&gradient);
            let size_change = gaussian.size_quantiles(layout)[1] - self.log_size;
            self.log_size += size_change.clamp(-1.5, 1.5);
            total += gain;
            if halvings > 2 || (gain < 0.01 && size_change.abs() < 0.05) {
                break;
            }
        }
        total
    }
}

fn conditional_widths(curvature: &Curvature, layout: &Layout, tau: f64) -> Vec<f64> {
    let mut precisions: Vec<f64> = curvature.diagonal().map(f64::abs).collect();
    let shares = layout.walk.iter().flat_map(|walk| walk.step_shares.iter().enumerate());
    for block in precisions[..layout.locals()].chunks_mut(layout.block_length) {
        for (k, share) in shares.clone() {
            block[k] += tau / share;
            block[k + 1] += tau / share;
        }
    }
    precisions.iter().map(|precision| precision.max(1e-4).sqrt().recip()).collect()
}
