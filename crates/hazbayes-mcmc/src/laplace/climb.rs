//! Newton's method, with each scale following its marginal posterior.

use super::Layout;
use super::curvature::{Curvature, Differences};
use super::factor::Precision;
use super::gaussian::Gaussian;
use crate::{Gradient, LogDensity, RunError};

/// Each coordinate's width, until one has been measured.
pub(super) const FIRST_WIDTH: f64 = 0.1;
const MOST_STEPS_FOR_A_CURVATURE: usize = 20;
/// A factorisation serves until some log scale has moved this far.
const STALE: f64 = 0.5;

/// A density less the priors of its layout. Only its gradient is of use.
#[derive(Clone)]
pub(super) struct DataPart<'a, D> {
    pub(super) density: D,
    pub(super) layout: &'a Layout,
}

impl<D: Gradient> LogDensity for DataPart<'_, D> {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self.density.log_density(point)
    }
}

impl<D: Gradient> Gradient for DataPart<'_, D> {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let log_density = self.density.gradient(point, gradient);
        gradient.iter_mut().for_each(|slope| *slope = -*slope);
        self.layout.log_prior(point, gradient);
        gradient.iter_mut().for_each(|slope| *slope = -*slope);
        log_density
    }
}

pub(super) struct Climb<'a, D> {
    pub(super) data: DataPart<'a, D>,
    /// The leading coordinates that will be jumps.
    jumps: usize,
    pub(super) point: Vec<f64>,
    gradient: Vec<f64>,
    height: f64,
    /// Each log scale's last move under the present curvature.
    scale_moves: Vec<f64>,
}

impl<'a, D: Gradient> Climb<'a, D> {
    /// Climbs from `point` with each scale at its prior's mode, and with the dense blocks that have a
    /// prior held still. To climb further, `density` must be under the relaxed form of the layout.
    pub(super) fn roughly(
        density: D,
        (layout, relaxed): (&Layout, &'a Layout),
        mut point: Vec<f64>,
    ) -> Result<Self, RunError>
    where
        D: Clone + Sync,
    {
        let jumps = layout.jump_blocks().last().map_or(0, |block| block.range.end);
        let mut data = DataPart { density, layout: relaxed };
        point.truncate(data.layout.values());
        point.extend(data.layout.scales.iter().map(|prior| prior.log_mode()));
        let mut gradient = vec![0.0; point.len()];
        let height = data.gradient(&point, &mut gradient);
        if !height.is_finite() {
            return Err(RunError::ImpossibleStart);
        }
        let widths = vec![FIRST_WIDTH; layout.measured()];
        let curvature = Curvature::measure(&data, relaxed, (&point, &widths), Differences::Partial);
        let mut climb = Self { data, jumps, point, gradient, height, scale_moves: Vec::new() };
        climb.ascend(&curvature, false);
        Ok(climb)
    }

    /// Takes steps under one curvature, for as long as it serves. Returns the height gained, and
    /// the curvature factorised at the scales reached.
    pub(super) fn ascend(&mut self, curvature: &Curvature, moves_scales: bool) -> (f64, Gaussian) {
        let layout = self.data.layout;
        let mut gaussian = Gaussian::new(curvature, layout, &self.point, self.jumps);
        let mut total = 0.0;
        self.scale_moves = vec![0.0; layout.scales.len()];
        for _ in 0..MOST_STEPS_FOR_A_CURVATURE {
            let mut peak = gaussian.centre(layout, &self.point, &self.gradient);
            let Some((gain, halvings)) = self.step_towards(&peak) else { break };
            // A model whose own step failed is no guide to the scales, unless made to peak here.
            if halvings > 0 {
                peak = gaussian.centre(layout, &self.point, &self.balancing_gradient());
            }
            let is_settled = !moves_scales || self.move_scales(&gaussian, &peak);
            total += gain;
            if halvings > 2 || (gain < 0.01 && is_settled) {
                break;
            }
            self.refresh(&mut gaussian, curvature, STALE);
        }
        self.refresh(&mut gaussian, curvature, STALE / 5.0);
        (total, gaussian)
    }

    fn refresh(&self, gaussian: &mut Gaussian, curvature: &Curvature, tolerance: f64) {
        let scales = &self.point[self.data.layout.values()..];
        if scales.iter().zip(&gaussian.log_scales).any(|(a, b)| (a - b).abs() > tolerance) {
            *gaussian = Gaussian::new(curvature, self.data.layout, &self.point, self.jumps);
        }
    }

    /// Halves the step until it gains. Returns the gain and the number of halvings.
    fn step_towards(&mut self, peak: &[f64]) -> Option<(f64, i32)> {
        let mut gradient = self.gradient.clone();
        (0..20).find_map(|halvings| {
            let share = 0.5f64.powi(halvings);
            let point: Vec<f64> =
                self.point.iter().zip(peak).map(|(at, peak)| at + share * (peak - at)).collect();
            let height = self.data.gradient(&point, &mut gradient);
            let is_usable = gradient.iter().all(|slope| slope.is_finite());
            (is_usable && height > self.height - 1e-6).then(|| {
                self.point = point;
                self.gradient.copy_from_slice(&gradient);
                (height - std::mem::replace(&mut self.height, height), halvings)
            })
        })
    }

    /// Moves each scale towards its median, unless all are close to theirs already.
    fn move_scales(&mut self, gaussian: &Gaussian, peak: &[f64]) -> bool {
        let layout = self.data.layout;
        let (mut point, mut is_settled) = (self.point.clone(), true);
        for (index, scale) in point[layout.values()..].iter_mut().enumerate() {
            let [low, median, high] = gaussian.scale_quantiles(layout, index, peak);
            let (gap, last) = (median - *scale, &mut self.scale_moves[index]);
            // Under a poor curvature a scale could swing to and fro for ever.
            let most = if gap * *last < 0.0 { 0.5 * last.abs() } else { 1.0 };
            *last = gap.clamp(-most, most);
            is_settled &= last.abs() < 0.05 * (high - low).min(1.0);
            *scale += *last;
        }
        if !is_settled {
            self.point = point;
            self.height = self.data.gradient(&self.point, &mut self.gradient);
        }
        is_settled
    }

    /// The data's gradient that would just balance the priors here. At a smooth peak it is the true
    /// one; at a kink or a wall, the true one never balances them.
    pub(super) fn balancing_gradient(&self) -> Vec<f64> {
        let mut gradient = vec![0.0; self.point.len()];
        self.data.layout.log_prior(&self.point, &mut gradient);
        gradient.iter().map(|slope| -slope).collect()
    }

    /// Each measured coordinate's standard deviation given the others.
    pub(super) fn conditional_widths(&self, curvature: &Curvature) -> Vec<f64> {
        let layout = self.data.layout;
        let mut precisions: Vec<f64> = curvature.diagonal().map(f64::abs).collect();
        for block in &layout.blocks {
            let Some(prior) = &block.prior else { continue };
            let (own, tau) = (&mut precisions[block.range.clone()], layout.tau(block, &self.point));
            let precision = Precision::diagonal(own, Some(&prior.pattern));
            own.iter_mut().zip(precision.prior_diagonal()).for_each(|(sum, q)| *sum += tau * q);
        }
        precisions.iter().map(|precision| precision.clamp(1e-4, 1e8).sqrt().recip()).collect()
    }
}
