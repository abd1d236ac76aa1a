//! A block's precision `H + τQ`, held so that it can be factorised in linear time at any `τ = 1/σ²`.
//! `H` comes from the data and `Q` from the prior.

use fearless_simd::{Level, dispatch};
use nalgebra::DMatrix;

use super::layout::Pattern;
use crate::linear::whitener;
use crate::numeric::log_product;

/// Stands in for a curvature that is zero or negative.
const LEAST_CURVATURE: f64 = 1e-6;

/// `H` is diagonal, and `Q` is diagonal or that of a random walk.
#[derive(Clone, Debug)]
pub(super) struct Precision {
    pub(super) data: Vec<f64>,
    /// The diagonal of `Q`; or, for a walk, the precision of each step and then 0.
    prior: Vec<f64>,
    is_walk: bool,
}

/// A matrix from coordinates in which a [`Precision`] is diagonal to a block's own.
#[derive(Clone, Debug)]
pub(super) struct Basis {
    pub(super) matrix: DMatrix<f64>,
    pub(super) inverse: DMatrix<f64>,
    pub(super) log_determinant: f64,
}

impl Precision {
    pub(super) fn diagonal(data: &[f64], pattern: Option<&Pattern>) -> Self {
        let mut prior = match pattern {
            Some(Pattern::Independent(precisions) | Pattern::Walk(precisions)) => {
                precisions.clone()
            }
            _ => Vec::new(),
        };
        prior.resize(data.len(), 0.0);
        let data = data.iter().map(|value| value.abs().max(LEAST_CURVATURE)).collect();
        Self { data, prior, is_walk: matches!(pattern, Some(Pattern::Walk(_))) }
    }

    /// Diagonalises a dense `H` together with `Q`. The result is the identity at `tau`.
    pub(super) fn dense(data: &DMatrix<f64>, pattern: Option<&Pattern>, tau: f64) -> (Self, Basis) {
        let size = data.nrows();
        let prior = Self::diagonal(&vec![0.0; size], pattern).prior_matrix();
        let [matrix, inverse] = whitener(&(data + &prior * tau));
        let log_determinant = matrix.diagonal().iter().map(|entry| entry.ln()).sum();
        let eigen = pattern
            .and_then(|_| (matrix.tr_mul(&prior) * &matrix).try_symmetric_eigen(1e-12, 100 * size));
        let Some(eigen) = eigen else {
            let basis = Basis { matrix, inverse, log_determinant };
            return (Self::diagonal(&vec![1.0; size], None), basis);
        };
        // A walk says nothing about its level; rounding must not either.
        let prior: Vec<f64> =
            eigen.eigenvalues.iter().map(|&q| if q * tau < 1e-10 { 0.0 } else { q }).collect();
        let data = prior.iter().map(|q| (1.0 - q * tau).abs().max(LEAST_CURVATURE)).collect();
        let (matrix, inverse) = (matrix * &eigen.eigenvectors, eigen.eigenvectors.tr_mul(&inverse));
        (Self { data, prior, is_walk: false }, Basis { matrix, inverse, log_determinant })
    }

    fn prior_matrix(&self) -> DMatrix<f64> {
        let mut matrix = DMatrix::zeros(self.prior.len(), self.prior.len());
        for (k, &precision) in self.prior.iter().enumerate() {
            matrix[(k, k)] += precision;
            if self.is_walk && precision > 0.0 {
                matrix[(k + 1, k + 1)] += precision;
                (matrix[(k, k + 1)], matrix[(k + 1, k)]) = (-precision, -precision);
            }
        }
        matrix
    }

    /// The diagonal of `Q`.
    pub(super) fn prior_diagonal(&self) -> impl Iterator<Item = f64> {
        let before = [0.0].into_iter().chain(self.prior.iter().copied());
        self.prior.iter().zip(before).map(|(own, before)| own + f64::from(self.is_walk) * before)
    }
}

/// The upper triangular `R` with `RR' = (H + τQ)⁻¹`.
///
/// For a walk this is a Kalman filter: `(Rz)ₖ = spreadₖ zₖ + passₖ (Rz)ₖ₊₁`.
#[derive(Clone, Debug)]
pub(super) struct Root {
    tau: f64,
    spreads: Vec<f64>,
    /// Empty unless the prior is a walk.
    passes: Vec<f64>,
    pub(super) log_determinant: f64,
}

impl Root {
    pub(super) fn new(precision: &Precision, tau: f64) -> Self {
        let size = precision.data.len();
        let passes = vec![0.0; if precision.is_walk { size } else { 0 }];
        let mut root =
            Self { tau: f64::NAN, spreads: vec![0.0; size], passes, log_determinant: 0.0 };
        root.set(precision, tau);
        root
    }

    pub(super) fn set(&mut self, precision: &Precision, tau: f64) {
        if tau == std::mem::replace(&mut self.tau, tau) {
            return;
        }
        let terms = self.spreads.iter_mut().zip(precision.data.iter().zip(&precision.prior));
        if precision.is_walk {
            let mut carried = 0.0;
            for ((spread, (data, prior)), pass) in terms.zip(&mut self.passes) {
                let (own, step) = (data + carried, tau * prior);
                (*spread, *pass) = (own + step, step);
                carried = own * step / *spread;
            }
            dispatch!(Level::new(), _ => for (spread, pass) in self.spreads.iter_mut().zip(&mut self.passes) {
                let variance = spread.recip();
                (*spread, *pass) = (variance.sqrt(), *pass * variance);
            });
        } else {
            dispatch!(Level::new(), _ => for (spread, (data, prior)) in terms {
                *spread = (data + tau * prior).sqrt().recip();
            });
        }
        self.log_determinant = log_product(&self.spreads);
    }

    /// Multiplies by `R'`.
    pub(super) fn forward(&self, values: &mut [f64]) {
        let mut carried = 0.0;
        for (value, pass) in values.iter_mut().zip(&self.passes) {
            *value += carried;
            carried = pass * *value;
        }
        values.iter_mut().zip(&self.spreads).for_each(|(value, spread)| *value *= spread);
    }

    /// Multiplies by `R`.
    pub(super) fn backward(&self, values: &mut [f64]) {
        values.iter_mut().zip(&self.spreads).for_each(|(value, spread)| *value *= spread);
        let mut next = 0.0;
        for (value, pass) in values.iter_mut().zip(&self.passes).rev() {
            *value += pass * next;
            next = *value;
        }
    }

    /// Multiplies by `R⁻¹`.
    pub(super) fn undo_backward(&self, values: &mut [f64]) {
        for k in 0..self.passes.len().saturating_sub(1) {
            values[k] -= self.passes[k] * values[k + 1];
        }
        values.iter_mut().zip(&self.spreads).for_each(|(value, spread)| *value /= spread);
    }

    /// For `y = R(R'r + u)` and a function `f(y)`, the derivative of `f + ln det R` in ln τ. It takes
    /// `R'r`, `u` and `y`, and the gradients of `f` in `u` and in `r`.
    pub(super) fn log_tau_slope(
        &self,
        precision: &Precision,
        [mean, u, y]: [&[f64]; 3],
        [by_u, by_r]: [&[f64]; 2],
    ) -> f64 {
        let own_term = |k: usize| by_u[k] * (mean[k] + 0.5 * u[k]) + 0.5;
        if !precision.is_walk {
            let terms = precision.prior.iter().zip(&self.spreads).enumerate();
            return -self.tau * terms.map(|(k, (q, s))| q * s * s * own_term(k)).sum::<f64>();
        }
        // The derivative of the precision that the filter carries into each coordinate.
        let (mut total, mut carried) = (0.0, 0.0);
        for (k, (&spread, &pass)) in self.spreads.iter().zip(&self.passes).enumerate() {
            let relative_change = carried * spread * spread + pass;
            total -= relative_change * own_term(k);
            if pass > 0.0 {
                let pass_change = pass * (1.0 - relative_change);
                total += pass_change * (by_u[k] * y[k + 1] + by_r[k + 1] * mean[k]) / spread;
            }
            carried = self.tau * precision.prior[k] * (1.0 - pass).powi(2) + pass * pass * carried;
        }
        total
    }
}
