//! The posterior in coordinates where its approximation is standard normal.

use super::Laplace;
use crate::linear::{add_product, transposed_product};
use crate::{Gradient, LogDensity, add_scaled};

/// Coordinates are the modes of every block, the globals, and then σ if there is a walk.
#[derive(Clone, Debug)]
pub(super) struct Whitened<'a, D> {
    pub(super) laplace: &'a Laplace<D>,
    pub(super) density: D,
    /// The last located point, and its ln σ.
    pub(super) point: Vec<f64>,
    pub(super) log_size: f64,
    means: Vec<f64>,
    /// Each mode's standard deviation at the last σ.
    spreads: Vec<f64>,
    modes: Vec<f64>,
    slopes: Vec<f64>,
    offsets: Vec<f64>,
}

impl<'a, D: Clone> Whitened<'a, D> {
    pub(super) fn new(laplace: &'a Laplace<D>) -> Self {
        let (layout, locals) = (&laplace.layout, laplace.layout.locals());
        Self {
            laplace,
            density: laplace.density.clone(),
            point: vec![0.0; layout.dimension()],
            log_size: 0.0,
            means: vec![0.0; locals],
            spreads: vec![1.0; locals],
            modes: vec![0.0; locals],
            slopes: vec![0.0; layout.dimension()],
            offsets: vec![0.0; layout.globals],
        }
    }
}

impl<D> Whitened<'_, D> {
    /// ln σ and its first two derivatives. The map bends so as to meet the three fitted quantiles.
    pub(super) fn size_at(&self, u: f64) -> [f64; 3] {
        const QUANTILE: f64 = 1.645;
        let [low, median, high] = self.laplace.log_size;
        let slope = ((high - low) / (2.0 * QUANTILE)).max(1e-3);
        let bend = (0.5 * (high + low) - median) / (QUANTILE.hypot(1.0) - 1.0);
        let (bend, root) = (bend.max(-0.7 * slope).min(0.7 * slope), (1.0 + u * u).sqrt());
        [median + slope * u + bend * (root - 1.0), slope + bend * u / root, bend / root.powi(3)]
    }

    /// Sets each mode's mean and spread, given σ and the globals' offsets.
    fn condition(&mut self, tau: f64) {
        let gaussian = &self.laplace.gaussian;
        self.means.fill(0.0);
        add_product(&mut self.means, &gaussian.coupling, &self.offsets);
        if self.laplace.layout.walk.is_some() {
            for (spread, mode) in self.spreads.iter_mut().zip(&gaussian.modes) {
                *spread = mode.precision(tau).sqrt().recip();
            }
        }
        for ((mean, spread), mode) in self.means.iter_mut().zip(&self.spreads).zip(&gaussian.modes)
        {
            *mean = (mode.linear - *mean) * spread * spread;
        }
    }

    /// Sets [`Self::point`] and returns `τ = 1/σ²`.
    pub(super) fn locate(&mut self, u: &[f64]) -> f64 {
        let Laplace { layout, gaussian, .. } = self.laplace;
        let (length, locals) = (layout.block_length, layout.locals());
        let tau = u.get(layout.dimension()).map_or(0.0, |&u| {
            self.log_size = self.size_at(u)[0];
            (-2.0 * self.log_size).exp()
        });
        self.offsets.fill(0.0);
        add_product(&mut self.offsets, &gaussian.global_basis[0], &u[locals..]);
        self.condition(tau);
        for (((mode, mean), spread), u) in
            self.modes.iter_mut().zip(&self.means).zip(&self.spreads).zip(u)
        {
            *mode = mean + spread * u;
        }
        let (blocks, globals) = self.point.split_at_mut(locals);
        blocks.fill(0.0);
        for (block, [basis, _]) in gaussian.bases.iter().enumerate() {
            add_product(
                &mut blocks[block * length..][..length],
                basis,
                &self.modes[block * length..],
            );
        }
        for ((global, centre), offset) in
            globals.iter_mut().zip(&gaussian.global_centre).zip(&self.offsets)
        {
            *global = centre + offset;
        }
        tau
    }

    pub(super) fn locate_copy(&mut self, u: &[f64]) -> Vec<f64> {
        self.locate(u);
        self.point.clone()
    }

    /// The inverse of [`Self::locate`], given the coordinate of σ that `u` already ends with.
    pub(super) fn whiten(&mut self, point: &[f64], u: &mut [f64]) {
        let Laplace { layout, gaussian, .. } = self.laplace;
        let (length, locals) = (layout.block_length, layout.locals());
        for ((offset, global), centre) in
            self.offsets.iter_mut().zip(&point[locals..]).zip(&gaussian.global_centre)
        {
            *offset = global - centre;
        }
        self.condition(u.get(point.len()).map_or(0.0, |&u| (-2.0 * self.size_at(u)[0]).exp()));
        u[..point.len()].fill(0.0);
        add_product(&mut u[locals..point.len()], &gaussian.global_basis[1], &self.offsets);
        for (block, [_, inverse]) in gaussian.bases.iter().enumerate() {
            add_product(&mut u[block * length..][..length], inverse, &point[block * length..]);
        }
        for ((u, mean), spread) in u.iter_mut().zip(&self.means).zip(&self.spreads) {
            *u = (*u - mean) / spread;
        }
    }

    /// The walk's log prior and the map's log Jacobian at the last located point.
    fn walk_terms(&self, u: &[f64], tau: f64) -> f64 {
        let Laplace { layout, gaussian, .. } = self.laplace;
        let Some(&u) = u.get(layout.dimension()) else { return 0.0 };
        let roughness: f64 =
            gaussian.modes.iter().zip(&self.modes).map(|(m, y)| m.walk * y * y).sum();
        let jacobian: f64 =
            self.spreads.chunks(8).map(|some| some.iter().product::<f64>().ln()).sum();
        layout.size_prior(self.log_size).0 - 0.5 * tau * roughness
            + jacobian
            + self.size_at(u)[1].ln()
    }
}

impl<D: LogDensity> LogDensity for Whitened<'_, D> {
    fn log_density(&mut self, u: &[f64]) -> f64 {
        let tau = self.locate(u);
        self.density.log_density(&self.point) + self.walk_terms(u, tau)
    }
}

impl<D: Gradient> Gradient for Whitened<'_, D> {
    fn gradient(&mut self, u: &[f64], gradient: &mut [f64]) -> f64 {
        let Laplace { layout, gaussian, .. } = self.laplace;
        let (length, locals, size) = (layout.block_length, layout.locals(), layout.dimension());
        let tau = self.locate(u);
        let log_density =
            self.density.gradient(&self.point, &mut self.slopes) + self.walk_terms(u, tau);

        for (block, [basis, _]) in gaussian.bases.iter().enumerate() {
            let range = block * length..(block + 1) * length;
            transposed_product(&mut gradient[range.clone()], basis, &self.slopes[range]);
        }
        let mut by_tau = 0.0;
        for (i, mode) in gaussian.modes.iter().enumerate() {
            let (y, variance) = (self.modes[i], self.spreads[i].powi(2));
            let by_mode = gradient[i] - tau * mode.walk * y;
            by_tau -=
                0.5 * mode.walk * (by_mode * variance * (y + self.means[i]) + y * y + variance);
            gradient[i] = by_mode * self.spreads[i];
            self.slopes[i] = by_mode * variance;
        }
        let (by_linear, by_global) = self.slopes.split_at_mut(locals);
        transposed_product(&mut self.offsets, &gaussian.coupling, by_linear);
        add_scaled(by_global, -1.0, &self.offsets);
        transposed_product(&mut gradient[locals..size], &gaussian.global_basis[0], by_global);
        if let Some(&u) = u.get(size) {
            let [_, slope, bend] = self.size_at(u);
            gradient[size] =
                (layout.size_prior(self.log_size).1 - 2.0 * tau * by_tau) * slope + bend / slope;
        }
        log_density
    }
}
