//! A quadratic model of the log density, in a basis where each block's precision is diagonal at
//! every size of the walk.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

use super::Layout;
use super::curvature::Curvature;
use crate::dot;
use crate::linear::{add_product, transposed_product, whitener};

/// One direction in a block. With `τ = 1/σ²` and the globals `δ` from their centre, its coordinate
/// is normal with precision `data + walk · τ` and mean `(linear − coupling · δ) / precision`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mode {
    pub(super) data: f64,
    pub(super) walk: f64,
    pub(super) linear: f64,
}

impl Mode {
    #[inline]
    pub(super) fn precision(&self, tau: f64) -> f64 {
        self.data + self.walk * tau
    }
}

#[derive(Clone, Debug)]
pub(super) struct Gaussian {
    /// For each block, the matrix from modes to coordinates, and its inverse.
    pub(super) bases: Vec<[DMatrix<f64>; 2]>,
    pub(super) modes: Vec<Mode>,
    /// One row for each mode and one column for each global.
    pub(super) coupling: DMatrix<f64>,
    block_log_determinant: f64,
    global_curvature: DMatrix<f64>,
    pub(super) global_centre: Vec<f64>,
    /// The matrix from standard normals to the globals' offsets, and its inverse.
    pub(super) global_basis: [DMatrix<f64>; 2],
}

impl Gaussian {
    /// Diagonalises the curvature together with the walk. The model has no centre yet.
    pub(super) fn new(curvature: &Curvature, layout: &Layout, tau: f64) -> Self {
        let (length, globals) = (layout.block_length, layout.globals);
        let walk = layout.walk.as_ref().map(|walk| walk_precision(&walk.step_shares));
        let (bases, (modes, log_determinants)): (Vec<_>, (Vec<_>, Vec<f64>)) =
            curvature.blocks.par_iter().map(|block| diagonalise(block, walk.as_ref(), tau)).unzip();
        let mut coupling = DMatrix::zeros(layout.locals(), globals);
        for (block, [basis, _]) in bases.iter().enumerate() {
            let rows = basis.tr_mul(&curvature.globals.rows(block * length, length));
            coupling.rows_mut(block * length, length).copy_from(&rows);
        }
        Self {
            bases,
            modes: modes.concat(),
            block_log_determinant: log_determinants.iter().sum(),
            coupling,
            global_curvature: curvature.globals.rows(layout.locals(), globals).into_owned(),
            global_centre: vec![0.0; globals],
            global_basis: [DMatrix::zeros(0, 0), DMatrix::zeros(0, 0)],
        }
    }

    /// Gives the model this gradient at `point`, and returns the point at which it then peaks.
    pub(super) fn centre(&mut self, point: &[f64], gradient: &[f64], tau: f64) -> Vec<f64> {
        let locals = self.modes.len();
        let length = locals / self.bases.len();
        let (mut at, mut slope) = (vec![0.0; locals], vec![0.0; locals]);
        for (block, [basis, inverse]) in self.bases.iter().enumerate() {
            let range = block * length..(block + 1) * length;
            add_product(&mut at[range.clone()], inverse, &point[range.clone()]);
            transposed_product(&mut slope[range.clone()], basis, &gradient[range]);
        }
        let mut weighted = self.coupling.clone();
        let mut local_step = DVector::zeros(locals);
        for (i, mode) in self.modes.iter_mut().enumerate() {
            mode.linear = slope[i] + mode.data * at[i];
            weighted.row_mut(i).unscale_mut(mode.precision(tau));
            local_step[i] = mode.linear / mode.precision(tau) - at[i];
        }
        self.global_basis = whitener(&(&self.global_curvature - self.coupling.tr_mul(&weighted)));
        let pull =
            DVector::from_column_slice(&gradient[locals..]) - self.coupling.tr_mul(&local_step);
        let global_step = &self.global_basis[0] * self.global_basis[0].tr_mul(&pull);
        self.global_centre =
            point[locals..].iter().zip(&global_step).map(|(g, step)| g + step).collect();

        let pushes = &self.coupling * global_step;
        for ((mode, push), at) in self.modes.iter_mut().zip(&pushes).zip(&mut at) {
            mode.linear -= push;
            *at = mode.linear / mode.precision(tau);
        }
        let mut peak = vec![0.0; locals];
        for ((peak, at), [basis, _]) in
            peak.chunks_mut(length).zip(at.chunks(length)).zip(&self.bases)
        {
            add_product(peak, basis, at);
        }
        [peak, self.global_centre.clone()].concat()
    }

    /// The log of the volume that the bases give to a unit cube.
    pub(super) fn log_determinant(&self) -> f64 {
        self.block_log_determinant + log_determinant(&self.global_basis[0])
    }

    /// The 5%, 50% and 95% quantiles of ln σ with the blocks integrated out.
    pub(super) fn size_quantiles(&self, layout: &Layout) -> [f64; 3] {
        const POINTS: usize = 32;
        let Some(walk) = &layout.walk else { return [0.0; 3] };
        let log_marginal = |log_size: f64| {
            let tau = (-2.0 * log_size).exp();
            let term = |m: &Mode| m.linear.powi(2) / m.precision(tau) - m.precision(tau).ln();
            layout.size_prior(log_size).0 + 0.5 * self.modes.iter().map(term).sum::<f64>()
        };
        // The second pass looks closely at wherever the first found the mass.
        let (mut low, mut high) = (walk.mean_size.ln() - 10.0, walk.mean_size.ln() + 3.0);
        let mut quantiles = [0.0; 3];
        for _ in 0..2 {
            let width = (high - low) / POINTS as f64;
            let logs: [f64; POINTS] =
                std::array::from_fn(|i| log_marginal(low + (i as f64 + 0.5) * width));
            let top = logs.into_iter().fold(f64::NEG_INFINITY, f64::max);
            let masses = logs.map(|log| (log - top).exp());
            let total = dot(&masses, &[1.0; POINTS]);
            let quantile = |probability: f64| {
                let mut left = probability * total;
                low + masses.iter().fold(0.0, |passed, mass| {
                    let share = if left > 0.0 { (left / mass).min(1.0) } else { 0.0 };
                    left -= mass;
                    passed + share * width
                })
            };
            quantiles = [0.05, 0.5, 0.95].map(quantile);
            (low, high) = (quantile(1e-3) - width, quantile(1.0 - 1e-3) + width);
        }
        quantiles
    }
}

fn walk_precision(step_shares: &[f64]) -> DMatrix<f64> {
    let mut precision = DMatrix::zeros(step_shares.len() + 1, step_shares.len() + 1);
    for (k, share) in step_shares.iter().enumerate() {
        let mut corner = precision.view_mut((k, k), (2, 2));
        corner += DMatrix::from_row_slice(2, 2, &[1.0, -1.0, -1.0, 1.0]) / *share;
    }
    precision
}

fn log_determinant(triangular: &DMatrix<f64>) -> f64 {
    triangular.diagonal().iter().map(|entry| entry.ln()).sum()
}

/// A block's basis and its inverse, its modes, and the basis's log determinant.
fn diagonalise(
    block: &DMatrix<f64>,
    walk: Option<&DMatrix<f64>>,
    tau: f64,
) -> ([DMatrix<f64>; 2], (Vec<Mode>, f64)) {
    let [basis, inverse] = whitener(&walk.map_or(block.clone(), |walk| block + walk * tau));
    let volume = log_determinant(&basis);
    let Some(walk) = walk else {
        return (
            [basis, inverse],
            (vec![Mode { data: 1.0, walk: 0.0, linear: 0.0 }; block.nrows()], volume),
        );
    };
    let mut eigen = (basis.tr_mul(walk) * &basis).symmetric_eigen();
    // The walk says nothing about a block's overall level; rounding must not either.
    let level = eigen.eigenvalues.imin();
    eigen.eigenvalues[level] = 0.0;
    let mode = |&walk: &f64| Mode { data: (1.0 - walk * tau).abs().max(1e-4), walk, linear: 0.0 };
    let modes = eigen.eigenvalues.iter().map(mode).collect();
    ([basis * &eigen.eigenvectors, eigen.eigenvectors.tr_mul(&inverse)], (modes, volume))
}
