//! A block update for use inside a Gibbs sampler, where the target changes between calls.

use nalgebra::DMatrix;

use crate::kernels::Stride;
use crate::linear::{add_product, transposed_product, whitener};
use crate::{Gradient, Rng, accept, dot, normal};

/// Metropolis-Hastings whose proposal is a Newton step plus noise, under a curvature fixed in
/// warm-up. For a normal target it gives independent draws, wherever the mean has moved.
#[derive(Clone, Debug)]
pub struct Langevin {
    whitener: DMatrix<f64>,
    stride: Stride,
    proposed: Vec<f64>,
    gradient: Vec<f64>,
    whitened: Vec<f64>,
    jump: Vec<f64>,
}

impl Langevin {
    /// A kernel for points of this many coordinates, each of roughly unit scale or less.
    pub fn new(dimension: usize) -> Self {
        let zeros = vec![0.0; dimension];
        Self {
            whitener: DMatrix::identity(dimension, dimension) * 0.1,
            stride: Stride(1.0),
            proposed: zeros.clone(),
            gradient: zeros.clone(),
            whitened: zeros.clone(),
            jump: zeros,
        }
    }

    /// Like [`Self::step`], tuning as it goes; `done` of `total` warm-up iterations came before.
    pub fn warm_up(
        &mut self,
        point: &mut [f64],
        density: &mut impl Gradient,
        (done, total): (usize, usize),
        rng: &mut Rng,
    ) -> bool {
        if (done + 1).is_power_of_two() {
            self.measure_curvature(point, density);
        }
        let accepted = self.step(point, density, rng);
        self.stride.learn(accepted, done as f64 / total as f64);
        accepted
    }

    /// Updates `point`; true if it moved, in which case it was the last point evaluated.
    pub fn step(&mut self, point: &mut [f64], density: &mut impl Gradient, rng: &mut Rng) -> bool {
        let stride = self.stride.draw(rng);
        let (_, noise) = Stride::weights(stride);
        let before = density.gradient(point, &mut self.gradient);
        transposed_product(&mut self.whitened, &self.whitener, &self.gradient);
        let mut forward = 0.0;
        for (jump, slope) in self.jump.iter_mut().zip(&self.whitened) {
            let draw = normal(rng);
            forward += draw * draw;
            *jump = stride * slope + noise * draw;
        }
        self.proposed.copy_from_slice(point);
        add_product(&mut self.proposed, &self.whitener, &self.jump);

        let after = density.gradient(&self.proposed, &mut self.gradient);
        transposed_product(&mut self.whitened, &self.whitener, &self.gradient);
        for (jump, slope) in self.jump.iter_mut().zip(&self.whitened) {
            *jump = (*jump + stride * slope) / noise;
        }
        let accepted = accept(after - before + 0.5 * (forward - dot(&self.jump, &self.jump)), rng);
        if accepted {
            point.copy_from_slice(&self.proposed);
        }
        accepted
    }

    fn measure_curvature(&mut self, point: &[f64], density: &mut impl Gradient) {
        const STEP: f64 = 1e-4;
        density.gradient(point, &mut self.gradient);
        let mut curvature = DMatrix::zeros(point.len(), point.len());
        for (j, mut column) in curvature.column_iter_mut().enumerate() {
            self.proposed.copy_from_slice(point);
            self.proposed[j] += STEP;
            density.gradient(&self.proposed, &mut self.whitened);
            for (i, entry) in column.iter_mut().enumerate() {
                *entry = (self.gradient[i] - self.whitened[i]) / STEP;
            }
        }
        [self.whitener, _] = whitener(&curvature);
    }
}
