//! The posterior in coordinates where its approximation is standard normal.

use super::gaussian::Gaussian;
use super::root::Root;
use super::{Layout, layout::Block};
use crate::{Gradient, LogDensity, add_scaled};

/// Where the data do not rule out σ = 0, ln σ has a long low tail that a chain would wander in. So
/// from this far down its map gains a cubic, of this size in its SDs, or in the last number if less.
const TAIL_START: f64 = 2.0;
const TAIL_GROWTH: f64 = 1.2;
const WIDE_SCALE: f64 = 0.3;

/// A change of variables from standard normals to points. Jumps and their scales are not among its
/// coordinates: they are *held*, and the rest follow them.
///
/// The standard normals are those of the other scales, and then those of the other blocks.
#[derive(Clone, Debug)]
pub(super) struct Whitening {
    pub(super) layout: Layout,
    pub(super) gaussian: Gaussian,
    /// The 5%, 50% and 95% quantiles of each log scale.
    pub(super) quantiles: Vec<[f64; 3]>,
    held_blocks: usize,
    held_values: usize,
    held_scales: usize,
}

impl Whitening {
    pub(super) fn new(layout: Layout, gaussian: Gaussian, quantiles: Vec<[f64; 3]>) -> Self {
        let held = layout.jump_blocks();
        Self {
            held_blocks: held.len(),
            held_values: held.last().map_or(0, |block| block.range.end),
            held_scales: held.iter().filter_map(Block::unknown_scale).count(),
            layout,
            gaussian,
            quantiles,
        }
    }

    pub(super) fn scales(&self) -> usize {
        self.quantiles.len() - self.held_scales
    }

    /// The standard normals of the scales and the dense blocks.
    pub(super) fn leading(&self) -> usize {
        self.scales() + self.layout.dense() - self.held_values
    }

    pub(super) fn dimension(&self) -> usize {
        self.scales() + self.layout.values() - self.held_values
    }

    /// The log of the volume that the bases give to a unit cube.
    pub(super) fn log_determinant(&self) -> f64 {
        let bases = self.gaussian.conditionals.iter().filter_map(|block| block.basis.as_ref());
        bases.map(|basis| basis.log_determinant).sum()
    }

    /// Roughly the arithmetic of locating a point.
    fn cost(&self) -> f64 {
        let products = self.gaussian.conditionals[self.held_blocks..].iter().map(|block| {
            let own = block.basis.as_ref().map_or(0, |basis| basis.matrix.len());
            own + block.coupling.entries(self.held_values)
        });
        100.0 + 15.0 * self.dimension() as f64 + 0.2 * products.sum::<usize>() as f64
    }

    /// A log scale and its first two derivatives. The map bends so as to meet the three quantiles.
    fn log_scale(&self, free_scale: usize, u: f64) -> [f64; 3] {
        const QUANTILE: f64 = 1.645;
        let [low, median, high] = self.quantiles[self.held_scales + free_scale];
        let slope = ((high - low) / (2.0 * QUANTILE)).max(1e-4);
        let bend = (0.5 * (high + low) - median) / (QUANTILE.hypot(1.0) - 1.0);
        let (bend, root) = (bend.max(-0.7 * slope).min(0.7 * slope), (1.0 + u * u).sqrt());
        let may_vanish = self.layout.scales[self.held_scales + free_scale].allows_zero();
        let far = if may_vanish { (-u - TAIL_START).max(0.0) } else { 0.0 };
        let size = TAIL_GROWTH * slope.min(WIDE_SCALE);
        [
            median + slope * u + bend * (root - 1.0) - size * far.powi(3),
            slope + bend * u / root + 3.0 * size * far * far,
            bend / root.powi(3) - 6.0 * size * far,
        ]
    }

    /// The place of a block's standard normals.
    fn place_of(&self, block: &Block) -> std::ops::Range<usize> {
        let first = self.scales() + block.range.start - self.held_values;
        first..first + block.range.len()
    }
}

/// A density seen through a [`Whitening`].
#[derive(Clone, Debug)]
pub(super) struct Whitened<'a, D> {
    whitening: &'a Whitening,
    pub(super) density: D,
    /// The last located point. Its held coordinates are the owner's to set.
    pub(super) point: Vec<f64>,
    /// The density's own log at the last evaluation, without the Jacobian.
    pub(super) last_value: f64,
    /// The work done so far.
    pub(super) work: f64,
    cost: f64,
    roots: Vec<Root>,
    /// By coordinate of the point, in each block's basis: `R'r`, the value, and the slope in `r`.
    means: Vec<f64>,
    values: Vec<f64>,
    pull_slopes: Vec<f64>,
    slopes: Vec<f64>,
}

impl<'a, D: Gradient> Whitened<'a, D> {
    /// Held coordinates are taken from `point`.
    pub(super) fn new(whitening: &'a Whitening, density: D, point: &[f64]) -> Self {
        let (blocks, zeros) = (&whitening.gaussian.conditionals, vec![0.0; point.len()]);
        Self {
            whitening,
            point: point.to_vec(),
            last_value: f64::NAN,
            work: 0.0,
            cost: whitening.cost() + density.cost(),
            density,
            roots: blocks.iter().map(|block| Root::new(&block.precision, 0.0)).collect(),
            means: zeros.clone(),
            values: zeros.clone(),
            pull_slopes: zeros.clone(),
            slopes: zeros,
        }
    }
}

impl<D> Whitened<'_, D> {
    /// Sets [`Self::point`] and returns the log Jacobian, up to a constant.
    pub(super) fn locate(&mut self, u: &[f64]) -> f64 {
        let whitening @ Whitening { layout, gaussian, .. } = self.whitening;
        let mut log_jacobian = 0.0;
        let scales = &mut self.point[layout.values() + whitening.held_scales..];
        for (index, scale) in scales.iter_mut().enumerate() {
            let [value, slope, _] = whitening.log_scale(index, u[index]);
            (*scale, log_jacobian) = (value, log_jacobian + slope.ln());
        }
        let blocks = layout.blocks.iter().zip(&gaussian.conditionals).zip(&mut self.roots);
        for ((block, conditional), root) in blocks.skip(whitening.held_blocks) {
            root.set(&conditional.precision, layout.tau(block, &self.point));
            log_jacobian += root.log_determinant;
            let (mean, values) =
                (&mut self.means[block.range.clone()], &mut self.values[block.range.clone()]);
            conditional.pull(&self.point, mean);
            root.forward(mean);
            values.copy_from_slice(&u[whitening.place_of(block)]);
            add_scaled(values, 1.0, mean);
            root.backward(values);
            conditional.place(values, &mut self.point);
        }
        log_jacobian
    }

    /// The standard normals that give the blocks of `point`, with each scale at its median.
    pub(super) fn whiten(&mut self, point: &[f64]) -> Vec<f64> {
        let whitening @ Whitening { layout, gaussian, held_values, .. } = self.whitening;
        let mut u = vec![0.0; whitening.dimension()];
        self.locate(&u);
        self.point[*held_values..layout.values()]
            .copy_from_slice(&point[*held_values..layout.values()]);
        let blocks = layout.blocks.iter().zip(&gaussian.conditionals).zip(&self.roots);
        for ((block, conditional), root) in blocks.skip(whitening.held_blocks) {
            let (own, mean) =
                (&mut u[whitening.place_of(block)], &mut self.means[block.range.clone()]);
            own.copy_from_slice(&conditional.in_basis(point));
            root.undo_backward(own);
            conditional.pull(&self.point, mean);
            root.forward(mean);
            add_scaled(own, -1.0, mean);
        }
        u
    }
}

impl<D: LogDensity> LogDensity for Whitened<'_, D> {
    fn log_density(&mut self, u: &[f64]) -> f64 {
        self.work += self.cost;
        let log_jacobian = self.locate(u);
        self.last_value = self.density.log_density(&self.point);
        log_jacobian + self.last_value
    }
}

impl<D: Gradient> Gradient for Whitened<'_, D> {
    fn gradient(&mut self, u: &[f64], gradient: &mut [f64]) -> f64 {
        let whitening @ Whitening { layout, gaussian, held_values, .. } = self.whitening;
        self.work += 2.0 * self.cost;
        let log_jacobian = self.locate(u);
        self.last_value = self.density.gradient(&self.point, &mut self.slopes);
        let blocks = layout.blocks.iter().zip(&gaussian.conditionals).zip(&self.roots);
        for ((block, conditional), root) in blocks.skip(whitening.held_blocks).rev() {
            let (range, place) = (block.range.clone(), whitening.place_of(block));
            let (by_u, by_pull) =
                (&mut gradient[place.clone()], &mut self.pull_slopes[range.clone()]);
            conditional.slopes(&self.slopes, by_u);
            root.forward(by_u);
            by_pull.copy_from_slice(by_u);
            root.backward(by_pull);
            conditional.coupling.add_transposed_product(&mut self.slopes, *held_values, by_pull);
            if let Some(scale) = block.unknown_scale() {
                let state = [&self.means[range.clone()], &u[place], &self.values[range.clone()]];
                let spent = &mut self.slopes[range];
                let by_log_tau =
                    root.log_tau_slope(&conditional.precision, state, [by_u, by_pull], spent);
                self.slopes[layout.values() + scale] -= 2.0 * by_log_tau;
            }
        }
        let by_scales = &self.slopes[layout.values() + whitening.held_scales..];
        for (index, by_scale) in by_scales.iter().enumerate() {
            let [_, slope, bend] = whitening.log_scale(index, u[index]);
            gradient[index] = by_scale * slope + bend / slope;
        }
        log_jacobian + self.last_value
    }

    fn cost(&self) -> f64 {
        self.cost
    }
}
