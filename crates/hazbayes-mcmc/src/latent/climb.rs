//! Newton's method, with σ following its marginal posterior.

use super::Layout;
use super::curvature::Curvature;
use super::gaussian::Gaussian;
use crate::Gradient;

const MOST_STEPS_FOR_A_CURVATURE: usize = 20;

pub(super) struct Climb {
    pub(super) point: Vec<f64>,
    pub(super) gradient: Vec<f64>,
    height: f64,
    log_size: f64,
}

impl Climb {
    /// `None` if the start is impossible.
    pub(super) fn new(
        density: &mut impl Gradient,
        layout: &Layout,
        point: Vec<f64>,
    ) -> Option<Self> {
        let mut gradient = vec![0.0; point.len()];
        let height = density.gradient(&point, &mut gradient);
        let log_size = layout.walk.as_ref().map_or(0.0, |walk| walk.mean_size.ln());
        height.is_finite().then_some(Self { point, gradient, height, log_size })
    }

    pub(super) fn tau(&self) -> f64 {
        (-2.0 * self.log_size).exp()
    }

    /// Takes steps under one curvature, for as long as it serves. Returns the height gained.
    pub(super) fn ascend(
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
            // A model whose own step failed is no guide to σ, unless it is made to peak here.
            if halvings > 0 {
                gaussian.centre(&self.point, &self.balancing_gradient(layout), tau);
            }
            let size_change = gaussian.size_quantiles(layout)[1] - self.log_size;
            self.log_size += size_change.clamp(-1.0, 1.0);
            total += gain;
            if halvings > 2 || (gain < 0.01 && size_change.abs() < 0.05) {
                break;
            }
        }
        total
    }

    /// The gradient that would just balance the walk here. At a smooth peak it is the true one; at
    /// a kink or a wall, the true one never vanishes.
    pub(super) fn balancing_gradient(&self, layout: &Layout) -> Vec<f64> {
        let mut gradient = vec![0.0; self.point.len()];
        layout.walk_density(|i| -self.point[i], self.log_size, &mut gradient);
        gradient
    }

    /// Each coordinate's standard deviation given the others.
    pub(super) fn conditional_widths(&self, curvature: &Curvature, layout: &Layout) -> Vec<f64> {
        let mut precisions: Vec<f64> = curvature.diagonal().map(f64::abs).collect();
        for (i, share) in layout.steps() {
            precisions[i..=i + 1].iter_mut().for_each(|precision| *precision += self.tau() / share);
        }
        precisions.iter().map(|precision| precision.max(1e-4).sqrt().recip()).collect()
    }
}
