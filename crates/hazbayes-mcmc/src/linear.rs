use std::ops::Range;

use nalgebra::DMatrix;

use crate::simd::vectorised;

/// For a precision matrix `A`, the upper-triangular `V` with `V'AV = I`, and its inverse.
///
/// `A` comes from differences of gradients, so it is first made symmetric and, where it is not
/// positive definite, given the smallest tried ridge that makes it so.
pub(crate) fn whitener(precision: &DMatrix<f64>) -> [DMatrix<f64>; 2] {
    let identity = DMatrix::identity(precision.nrows(), precision.nrows());
    let symmetric = (precision + precision.transpose()) / 2.0;
    let ridge = DMatrix::from_diagonal(&symmetric.diagonal().map(|value| value.abs() + 1e-6));
    let factor = [0.0, 1e-4, 1e-3, 0.01, 0.1, 0.3, 1.2, 3.0, 10.0, 1e2, 1e4]
        .into_iter()
        .find_map(|size| (&symmetric + &ridge * size).cholesky());
    let inverse = factor.map_or(identity.clone(), |factor| factor.l().transpose());
    [inverse.solve_upper_triangular(&identity).unwrap_or(identity), inverse]
}

/// A symmetric matrix with its eigenvalues made positive, unless none is far below zero. Curvature
/// that was measured across a kink can have large negative ones.
pub(crate) fn without_saddles(matrix: DMatrix<f64>) -> DMatrix<f64> {
    const SLIGHT: f64 = 0.05;
    let size = matrix.nrows();
    let is_sound = (&matrix + DMatrix::identity(size, size) * SLIGHT).cholesky().is_some();
    let eigen = (!is_sound).then(|| matrix.clone().try_symmetric_eigen(1e-10, 100 * size));
    eigen.flatten().map_or(matrix, |mut eigen| {
        eigen.eigenvalues.apply(|value| *value = value.abs());
        eigen.recompose()
    })
}

/// Adds `matrix · x` to `y`, over as many columns as `x` has values. Zeros in `x` cost nothing.
pub(crate) fn add_product(y: &mut [f64], matrix: &DMatrix<f64>, x: &[f64]) {
    add_columns(y, matrix.as_slice().chunks(matrix.nrows().max(1)).map(|column| (0, column)), x);
}

/// The same, for columns that each start at some row.
fn add_columns<'a>(y: &mut [f64], columns: impl Iterator<Item = (usize, &'a [f64])>, x: &[f64]) {
    vectorised!(_ => for ((first, column), &x) in columns.zip(x) {
        if x != 0.0 {
            crate::add_scaled(&mut y[first..], x, column);
        }
    });
}

/// Writes `matrix' · x` to `y`.
pub(crate) fn transposed_product(y: &mut [f64], matrix: &DMatrix<f64>, x: &[f64]) {
    if !matrix.is_empty() {
        vectorised!(_ => {
            for (y, column) in y.iter_mut().zip(matrix.as_slice().chunks_exact(x.len())) {
                *y = crate::dot(column, x);
            }
        });
    }
}

/// Takes rows of this length, one after another, and writes their columns one after another.
pub(crate) fn transpose<T: Copy>(from: &[T], length: usize, to: &mut [T]) {
    if length == 1 || length == from.len() {
        return to.copy_from_slice(from);
    }
    for (index, column) in to.chunks_exact_mut(from.len() / length).enumerate() {
        column.iter_mut().zip(from.chunks_exact(length)).for_each(|(to, row)| *to = row[index]);
    }
}

/// A matrix whose products pass over the zeros at each end of a column.
#[derive(Clone, Debug)]
pub(crate) struct Trimmed {
    pub(crate) matrix: DMatrix<f64>,
    rows: Vec<Range<usize>>,
}

impl Trimmed {
    pub(crate) fn new(matrix: DMatrix<f64>) -> Self {
        let rows = matrix.as_slice().chunks(matrix.nrows()).map(|column| {
            let end = column.iter().rposition(|&entry| entry != 0.0).map_or(0, |last| last + 1);
            column.iter().position(|&entry| entry != 0.0).unwrap_or(0)..end
        });
        Self { rows: rows.collect(), matrix }
    }

    /// Each column without its ends, after the row at which that starts.
    fn columns(&self) -> impl Iterator<Item = (usize, &[f64])> {
        let columns = self.matrix.as_slice().chunks_exact(self.matrix.nrows()).zip(&self.rows);
        columns.map(|(column, rows)| (rows.start, &column[rows.clone()]))
    }

    /// The entries that a product visits, from the column `first` on.
    pub(crate) fn entries(&self, first: usize) -> usize {
        self.rows.iter().skip(first).map(Range::len).sum()
    }

    /// As [`add_product`] does.
    pub(crate) fn add_product(&self, y: &mut [f64], x: &[f64]) {
        add_columns(y, self.columns(), x);
    }

    /// Adds `matrix' · x` to `y`, from the column `first` on.
    pub(crate) fn add_transposed_product(&self, y: &mut [f64], first: usize, x: &[f64]) {
        vectorised!(_ => for ((row, column), y) in self.columns().zip(y).skip(first) {
            *y += crate::dot(column, &x[row..]);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saddle_is_turned_over_and_a_peak_left_alone() {
        // The eigenvalues are 4 and −2, along the diagonals.
        let peak = DMatrix::from_row_slice(2, 2, &[3.0, 1.0, 1.0, 3.0]);
        let turned = without_saddles(DMatrix::from_row_slice(2, 2, &[1.0, 3.0, 3.0, 1.0]));
        assert!((turned - &peak).norm() < 1e-9);
        assert_eq!(without_saddles(peak.clone()), peak);
    }
}
