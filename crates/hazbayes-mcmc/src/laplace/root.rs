//! The square root of a block's covariance, at any `τ`.

use super::factor::Precision;
use crate::numeric::{log_product, sum};
use crate::simd::vectorised;

/// The upper triangular `R` with `RR' = (H + τQ)⁻¹`.
///
/// For a walk this is a Kalman filter: `(Rz)ₖ = spreadₖ zₖ + passₖ (Rz)ₖ₊₁`.
#[derive(Clone, Debug)]
pub(super) struct Root {
    tau: f64,
    spreads: Vec<f64>,
    /// Empty unless the prior is a walk.
    passes: Vec<f64>,
    walks: usize,
    pub(super) log_determinant: f64,
}

/// Takes rows that hold one coordinate of each walk, and runs the body on each coordinate and the
/// one in the next row, with what `$given` holds in the same row as the first.
macro_rules! along_walks {
    ($walks:expr, |$width:ident| $rows:expr, $given:expr, |$own:ident, $next:ident, $with:pat_param| $body:block) => {{
        macro_rules! filter {
            ($count:expr) => {{
                let $width = $count;
                let mut rows = $rows;
                if let Some(mut row) = rows.next() {
                    for (next_row, given) in rows.zip($given) {
                        for (($own, $next), $with) in row.iter_mut().zip(&mut *next_row).zip(given) $body
                        row = next_row;
                    }
                }
            }};
        }
        // A lone walk has no use for vectors, and would pay for their loops.
        match $walks {
            1 => filter!(1),
            walks => vectorised!(_ => filter!(walks)),
        }
    }};
}

impl Root {
    pub(super) fn new(precision: &Precision, tau: f64) -> Self {
        let size = precision.data.len();
        let mut root = Self {
            tau: f64::NAN,
            spreads: vec![0.0; size],
            passes: vec![0.0; if precision.is_walk { size } else { 0 }],
            walks: precision.walks,
            log_determinant: 0.0,
        };
        root.set(precision, tau);
        root
    }

    pub(super) fn set(&mut self, Precision { data, prior, is_walk, .. }: &Precision, tau: f64) {
        if tau == std::mem::replace(&mut self.tau, tau) {
            return;
        }
        let Self { spreads, passes, walks, .. } = self;
        spreads.copy_from_slice(data);
        if *is_walk {
            along_walks!(
                *walks,
                |n| spreads.chunks_exact_mut(n),
                prior.chunks_exact(n),
                |own, next, prior| {
                    *next += *own * (tau * prior) / (*own + tau * prior);
                }
            );
        }
        vectorised!(_ => {
            for (spread, prior) in spreads.iter_mut().zip(prior) {
                *spread = (*spread + tau * prior).sqrt().recip();
            }
            for ((pass, spread), prior) in passes.iter_mut().zip(&*spreads).zip(prior) {
                *pass = tau * prior * spread * spread;
            }
            self.log_determinant = log_product(spreads);
        });
    }

    /// Multiplies by `R'`.
    pub(super) fn forward(&self, values: &mut [f64]) {
        along_walks!(
            self.walks,
            |n| values.chunks_exact_mut(n),
            self.passes.chunks_exact(n),
            |own, next, pass| {
                *next += pass * *own;
            }
        );
        self.spread(values);
    }

    /// Multiplies by `R`.
    pub(super) fn backward(&self, values: &mut [f64]) {
        self.spread(values);
        let passes = &self.passes[..self.passes.len().saturating_sub(self.walks)];
        along_walks!(
            self.walks,
            |n| values.rchunks_exact_mut(n),
            passes.rchunks_exact(n),
            |own, earlier, pass| {
                *earlier += pass * *own;
            }
        );
    }

    fn spread(&self, values: &mut [f64]) {
        let terms = values.iter_mut().zip(&self.spreads);
        vectorised!(_ => for (value, spread) in terms { *value *= spread });
    }

    /// Multiplies by `R⁻¹`.
    pub(super) fn undo_backward(&self, values: &mut [f64]) {
        for k in 0..self.passes.len().saturating_sub(self.walks) {
            values[k] -= self.passes[k] * values[k + self.walks];
        }
        values.iter_mut().zip(&self.spreads).for_each(|(value, spread)| *value /= spread);
    }

    /// For `y = R(R'r + u)` and a function `f(y)`, the derivative of `f + ln det R` in ln τ. It takes
    /// `R'r`, `u` and `y`, the gradients of `f` in `u` and in `r`, and scratch space as long.
    pub(super) fn log_tau_slope(
        &self,
        Precision { prior, .. }: &Precision,
        [mean, u, y]: [&[f64]; 3],
        [by_u, by_r]: [&[f64]; 2],
        terms: &mut [f64],
    ) -> f64 {
        let Self { tau, spreads, passes, walks, .. } = self;
        // At first, the derivative of the precision that the filter carries into each coordinate.
        terms.fill(0.0);
        let given = |n: usize| {
            passes.chunks_exact(n).zip(prior.chunks_exact(n)).map(|(a, b)| a.iter().zip(b))
        };
        along_walks!(
            *walks,
            |n| terms.chunks_exact_mut(n),
            given(n),
            |own, next, (pass, prior)| {
                *next = tau * prior * (1.0 - pass).powi(2) + pass * pass * *own;
            }
        );
        let (tau, size, joined) = (*tau, terms.len(), passes.len().saturating_sub(*walks));
        vectorised!(_ => {
            let mut total = 0.0;
            for (range, shift) in [(0..joined, *walks), (joined..size, 0)] {
                let (first, terms) = (range.start, &mut terms[range]);
                let count = terms.len();
                let (spreads, prior) = (&spreads[first..][..count], &prior[first..][..count]);
                let (mean, u, by_u) = (&mean[first..][..count], &u[first..][..count], &by_u[first..][..count]);
                let (next_y, next_by_r) = (&y[first + shift..][..count], &by_r[first + shift..][..count]);
                for k in 0..count {
                    let (spread, step) = (spreads[k], tau * prior[k]);
                    let later = if shift > 0 { by_u[k] * next_y[k] + next_by_r[k] * mean[k] } else { 0.0 };
                    let (change, onward) = ((terms[k] + step) * spread * spread, step * spread * later);
                    terms[k] = onward - change * (by_u[k] * (mean[k] + 0.5 * u[k]) + 0.5 + onward);
                }
                total += sum(terms);
            }
            total
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::prior::Pattern;
    use super::*;
    use crate::linear::transpose;
    use crate::{add_scaled, dot, normal, stream};

    /// Precisions of 36 coordinates: independent, one walk, and nine walks.
    fn precisions() -> [(Precision, Precision); 3] {
        let data: Vec<f64> = (0..36).map(|k| 1.5 + f64::from(k).sin()).collect();
        let steps = |length: usize| (1..36).map(|k| (k % length) as f64).collect();
        [Pattern::Independent(vec![2.0; 36]), Pattern::Walk(steps(36)), Pattern::Walk(steps(4))]
            .map(|pattern| {
                let plain = Precision::diagonal(&data, Some(&pattern));
                (plain.clone(), plain.interleaved(pattern.interleaved_walks()))
            })
    }

    #[test]
    fn a_root_times_its_transpose_inverts_the_precision() {
        for ((plain, precision), walks) in precisions().into_iter().zip([1, 1, 9]) {
            assert_eq!(precision.walks, walks);
            let mut matrix = plain.prior_matrix() * 0.7;
            (0..36).for_each(|k| matrix[(k, k)] += plain.data[k]);
            let root = Root::new(&precision, 0.7);
            assert!((root.log_determinant + 0.5 * matrix.determinant().ln()).abs() < 1e-9);
            for (k, column) in matrix.column_iter().enumerate() {
                let (mut values, mut found) = ([0.0; 36], [0.0; 36]);
                transpose(column.as_slice(), 36 / walks, &mut values);
                root.forward(&mut values);
                let half = values;
                root.backward(&mut values);
                transpose(&values, walks, &mut found);
                assert!((0..36).all(|i| (found[i] - f64::from(i == k)).abs() < 1e-9));
                root.undo_backward(&mut values);
                assert!((0..36).all(|i| (values[i] - half[i]).abs() < 1e-9));
            }
        }
    }

    #[test]
    fn the_slope_in_tau_matches_a_difference() {
        let rng = &mut stream(1, &[]);
        let [r, u, by_y] = [(); 3].map(|()| [(); 36].map(|()| normal(rng)));
        for (_, precision) in precisions() {
            let at = |log_tau: f64| {
                let (root, mut mean) = (Root::new(&precision, log_tau.exp()), r);
                root.forward(&mut mean);
                let mut y = mean;
                add_scaled(&mut y, 1.0, &u);
                root.backward(&mut y);
                (dot(&by_y, &y) + root.log_determinant, root, mean, y)
            };
            let ((_, root, mean, y), mut by_u) = (at(0.3), by_y);
            root.forward(&mut by_u);
            let mut by_r = by_u;
            root.backward(&mut by_r);
            let slope =
                root.log_tau_slope(&precision, [&mean, &u, &y], [&by_u, &by_r], &mut [0.0; 36]);
            assert!((slope - (at(0.3 + 1e-5).0 - at(0.3 - 1e-5).0) / 2e-5).abs() < 1e-6);
        }
    }
}
