//! A block's precision `H + τQ`, held so that it can be factorised in linear time at any `τ = 1/σ²`.
//! `H` comes from the data and `Q` from the prior.

use nalgebra::DMatrix;

use super::prior::Pattern;
use crate::linear::{transpose, whitener};

/// Stands in for a curvature that is zero or negative.
const LEAST_CURVATURE: f64 = 1e-6;

/// `H` is diagonal, and `Q` is diagonal or that of a random walk.
#[derive(Clone, Debug)]
pub(super) struct Precision {
    pub(super) data: Vec<f64>,
    /// The diagonal of `Q`; or, for a walk, the precision of each step and then 0.
    pub(super) prior: Vec<f64>,
    pub(super) is_walk: bool,
    /// A step joins coordinates this far apart: see [`Self::interleaved`].
    pub(super) walks: usize,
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
        Self { data, prior, is_walk: matches!(pattern, Some(Pattern::Walk(_))), walks: 1 }
    }

    /// The same precision, with so many walks [interleaved](Pattern::interleaved_walks).
    pub(super) fn interleaved(self, walks: usize) -> Self {
        let (length, mut interleaved) = (self.data.len() / walks, Self { walks, ..self.clone() });
        transpose(&self.data, length, &mut interleaved.data);
        transpose(&self.prior, length, &mut interleaved.prior);
        interleaved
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
        (Self { data, prior, is_walk: false, walks: 1 }, Basis { matrix, inverse, log_determinant })
    }

    pub(super) fn prior_matrix(&self) -> DMatrix<f64> {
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

    /// The diagonal of `Q`, before any interleaving.
    pub(super) fn prior_diagonal(&self) -> impl Iterator<Item = f64> {
        let before = [0.0].into_iter().chain(self.prior.iter().copied());
        self.prior.iter().zip(before).map(|(own, before)| own + f64::from(self.is_walk) * before)
    }
}
