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
    /// No step joins two runs of this length. Taken one by one, runs overlap in the processor.
    run: usize,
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
        let first = prior.iter().position(|&step| step == 0.0).map_or(prior.len(), |k| k + 1);
        let is_even = prior.chunks(first).all(|run| run.last() == Some(&0.0));
        let run = if is_even { first } else { prior.len() };
        Self { data, prior, is_walk: matches!(pattern, Some(Pattern::Walk(_))), run }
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
        (
            Self { data, prior, is_walk: false, run: size },
            Basis { matrix, inverse, log_determinant },
        )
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
    run: usize,
    pub(super) log_determinant: f64,
}

impl Root {
    pub(super) fn new(precision: &Precision, tau: f64) -> Self {
        let size = precision.data.len();
        let passes = vec![0.0; if precision.is_walk { size } else { 0 }];
        let mut root = Self {
            tau: f64::NAN,
            spreads: vec![0.0; size],
            passes,
            run: precision.run,
            log_determinant: 0.0,
        };
        root.set(precision, tau);
        root
    }

    pub(super) fn set(&mut self, precision: &Precision, tau: f64) {
        if tau == std::mem::replace(&mut self.tau, tau) {
            return;
        }
        if precision.is_walk {
            let Self { spreads, passes, run, .. } = self;
            let given = precision.data.chunks(*run).zip(precision.prior.chunks(*run));
            for ((spreads, passes), (data, prior)) in
                spreads.chunks_mut(*run).zip(passes.chunks_mut(*run)).zip(given)
            {
                let mut carried = 0.0;
                for ((spread, pass), (data, prior)) in
                    spreads.iter_mut().zip(passes).zip(data.iter().zip(prior))
                {
                    let (own, step) = (data + carried, tau * prior);
                    (*spread, *pass) = (own + step, step);
                    carried = own * step / *spread;
                }
            }
            dispatch!(Level::new(), _ => for (spread, pass) in self.spreads.iter_mut().zip(&mut self.passes) {
                let variance = spread.recip();
                (*spread, *pass) = (variance.sqrt(), *pass * variance);
            });
        } else {
            let terms = self.spreads.iter_mut().zip(precision.data.iter().zip(&precision.prior));
            dispatch!(Level::new(), _ => for (spread, (data, prior)) in terms {
                *spread = (data + tau * prior).sqrt().recip();
            });
        }
        self.log_determinant = log_product(&self.spreads);
    }

    /// Each run of some values, with its spreads and passes.
    fn runs<'a>(
        &'a self,
        values: &'a mut [f64],
    ) -> impl Iterator<Item = impl DoubleEndedIterator<Item = (&'a mut f64, (&'a f64, &'a f64))>>
    {
        let factors = self.spreads.chunks(self.run).zip(self.passes.chunks(self.run));
        let runs = values.chunks_mut(self.run).zip(factors);
        runs.map(|(values, (spreads, passes))| values.iter_mut().zip(spreads.iter().zip(passes)))
    }

    /// Multiplies by `R'`.
    pub(super) fn forward(&self, values: &mut [f64]) {
        if self.passes.is_empty() {
            return values
                .iter_mut()
                .zip(&self.spreads)
                .for_each(|(value, spread)| *value *= spread);
        }
        for run in self.runs(values) {
            let mut carried = 0.0;
            for (value, (spread, pass)) in run {
                let sum = *value + carried;
                (*value, carried) = (spread * sum, pass * sum);
            }
        }
    }

    /// Multiplies by `R`.
    pub(super) fn backward(&self, values: &mut [f64]) {
        if self.passes.is_empty() {
            return self.forward(values);
        }
        for run in self.runs(values) {
            let mut next = 0.0;
            for (value, (spread, pass)) in run.rev() {
                *value = spread * *value + pass * next;
                next = *value;
            }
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
        let mut total = 0.0;
        for first in (0..self.spreads.len()).step_by(self.run) {
            // The derivative of the precision that the filter carries into each coordinate.
            let (mut sum, mut carried) = (0.0, 0.0);
            for k in first..self.spreads.len().min(first + self.run) {
                let (spread, pass) = (self.spreads[k], self.passes[k]);
                let (relative_change, step) =
                    (carried * (spread * spread) + pass, self.tau * precision.prior[k]);
                // This is `pass / spread` times what follows the pass.
                let onward = match step > 0.0 {
                    true => step * spread * (by_u[k] * y[k + 1] + by_r[k + 1] * mean[k]),
                    false => 0.0,
                };
                sum += onward - relative_change * (own_term(k) + onward);
                carried = step * (1.0 - pass).powi(2) + pass * pass * carried;
            }
            total += sum;
        }
        total
    }
}
