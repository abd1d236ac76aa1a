//! The penalised basis of `s(x)`: a natural cubic spline in mixed-model form.
//!
//! Independent normal coefficients on these columns give the prior that penalises `∫ f″²`. The
//! columns are orthogonal to each other, the constant and the line, and their mean squares add to
//! 1. All of that is over the distinct values of x, so splitting or weighting rows changes nothing.

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// Fewer distinct values than this are better served by a factor.
pub(super) const FEWEST_VALUES: usize = 4;
const MOST_KNOTS: usize = 16;
/// The basis is made orthogonal over at most this many of the values, evenly spaced in rank.
const MOST_POINTS: usize = 2000;
/// Knots stay within this many times the span of the central 90% of the values, beyond that span.
const FENCE: f64 = 3.0;
/// Relative to the whole, gaps between knots and mean squares below this are rounding error.
const NEGLIGIBLE: f64 = 1e-9;

/// Cubic splines on one set of knots, each linear beyond the first and the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Spline {
    knots: Vec<f64>,
    /// Each column's value, slope and second derivative at each knot, with the knots' span as 1.
    columns: Vec<Vec<[f64; 3]>>,
    /// Each column's mean over the rows of the data.
    means: Vec<f64>,
}

impl Spline {
    /// `None` with too few distinct values.
    pub fn new(values: &[f64], weights: &[f64]) -> Option<Self> {
        let mut distinct: Vec<f64> = values.iter().copied().filter(|x| x.is_finite()).collect();
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        let mut spline = Self { knots: knots(&distinct)?, columns: Vec::new(), means: Vec::new() };
        spline.columns = spline.double_integrals();
        spline.whiten();
        spline.orthogonalise(&evenly(&distinct, MOST_POINTS))?;
        let total: f64 = weights.iter().sum();
        let mean = |j| values.iter().zip(weights).map(|(&x, w)| w / total * spline.at(j, x)).sum();
        spline.means = (0..spline.len()).map(mean).collect();
        Some(spline)
    }

    /// The number of columns.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn knots(&self) -> &[f64] {
        &self.knots
    }

    pub fn mean(&self, column: usize) -> f64 {
        self.means[column]
    }

    pub fn at(&self, column: usize, x: f64) -> f64 {
        let (knots, column) = (&self.knots, &self.columns[column]);
        let knot = knots.partition_point(|&knot| knot <= x).saturating_sub(1);
        let ([value, slope, bend], step) = (column[knot], (x - knots[knot]) / self.span());
        match column.get(knot + 1).filter(|_| step > 0.0) {
            None => value + step * slope,
            Some([_, _, next]) => {
                let third = (next - bend) / self.width(knot);
                value + step * (slope + step * (bend / 2.0 + step * third / 6.0))
            }
        }
    }

    pub fn is_consistent(&self) -> bool {
        self.knots.len() >= 2
            && self.knots.is_sorted_by(|a, b| a < b)
            && self.means.len() == self.len()
            && self.columns.iter().all(|column| column.len() == self.knots.len())
    }

    fn span(&self) -> f64 {
        self.knots[self.knots.len() - 1] - self.knots[0]
    }

    fn width(&self, knot: usize) -> f64 {
        (self.knots[knot + 1] - self.knots[knot]) / self.span()
    }

    /// For each inner knot, the spline whose second derivative is 1 there and 0 at the others.
    fn double_integrals(&self) -> Vec<Vec<[f64; 3]>> {
        let integral = |peak: usize| {
            let mut column = vec![[0.0; 3]];
            for knot in 0..self.knots.len() - 1 {
                let ([value, slope, bend], h) = (column[knot], self.width(knot));
                let next = f64::from(knot + 1 == peak);
                let value = value + h * slope + h * h * (2.0 * bend + next) / 6.0;
                column.push([value, slope + h * (bend + next) / 2.0, next]);
            }
            column
        };
        (1..self.knots.len() - 1).map(integral).collect()
    }

    /// Makes `∫ f″²` the sum of the squared coefficients.
    fn whiten(&mut self) {
        let penalty = DMatrix::from_fn(self.len(), self.len(), |i, j| match i.abs_diff(j) {
            0 => (self.width(i) + self.width(i + 1)) / 3.0,
            1 => self.width(i.max(j)) / 6.0,
            _ => 0.0,
        });
        let root = penalty.cholesky().expect("the penalty is diagonally dominant").unpack();
        self.mix(&root.transpose().try_inverse().expect("the knots are apart"));
    }

    /// Takes the constant and the line out of each column, and then turns and scales the columns.
    fn orthogonalise(&mut self, points: &[f64]) -> Option<()> {
        let place = |x: f64| (x - self.knots[0]) / self.span();
        let line = DVector::from_iterator(points.len(), points.iter().map(|&x| place(x)));
        let places: Vec<f64> = self.knots.iter().map(|&knot| place(knot)).collect();
        let (centre, line) = (line.mean(), line.add_scalar(-line.mean()));
        let mut basis = DMatrix::from_fn(points.len(), self.len(), |i, j| self.at(j, points[i]));
        for (mut values, column) in basis.column_iter_mut().zip(&mut self.columns) {
            let (level, trend) = (values.mean(), values.dot(&line) / line.norm_squared());
            values.axpy(-trend, &line, 1.0);
            values.add_scalar_mut(-level);
            for ([value, slope, _], place) in column.iter_mut().zip(&places) {
                *value -= level + trend * (place - centre);
                *slope -= trend;
            }
        }
        let products = basis.tr_mul(&basis) / points.len() as f64;
        let total = Some(products.trace()).filter(|total| total.is_normal())?;
        let eigen = (products / total).symmetric_eigen();
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.retain(|&j| eigen.eigenvalues[j] > NEGLIGIBLE);
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        self.mix(&(eigen.eigenvectors.select_columns(&order) / total.sqrt()));
        Some(())
    }

    /// Replaces the columns by the combinations of them that the columns of `weights` give.
    fn mix(&mut self, weights: &DMatrix<f64>) {
        let part = |j: usize, knot: usize, order: usize| -> f64 {
            self.columns.iter().enumerate().map(|(i, old)| weights[(i, j)] * old[knot][order]).sum()
        };
        let column = |j| (0..self.knots.len()).map(|k| [0, 1, 2].map(|d| part(j, k, d))).collect();
        self.columns = (0..weights.ncols()).map(column).collect();
    }
}

/// Quantiles of the distinct values, leaving out any that lie far from the rest.
fn knots(distinct: &[f64]) -> Option<Vec<f64>> {
    let tail = distinct.len() / 20;
    let (low, high) = (distinct.get(tail)?, distinct[distinct.len() - 1 - tail]);
    let fences = low - FENCE * (high - low)..=high + FENCE * (high - low);
    let inside: Vec<f64> = distinct.iter().copied().filter(|x| fences.contains(x)).collect();
    let mut knots = evenly(&inside, MOST_KNOTS);
    let span = knots.last()? - knots[0];
    knots.dedup_by(|later, earlier| *later - *earlier <= NEGLIGIBLE * span);
    (knots.len() >= FEWEST_VALUES && span.is_normal()).then_some(knots)
}

/// At most `most` of some values, evenly spaced in rank from the first to the last.
fn evenly(sorted: &[f64], most: usize) -> Vec<f64> {
    let gaps = sorted.len().min(most).saturating_sub(1);
    let rank = |i: usize| (i * (sorted.len() - 1) + gaps / 2) / gaps.max(1);
    (0..sorted.len().min(most)).map(|i| sorted[rank(i)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn skewed() -> Vec<f64> {
        (1..=300).map(|i| 5.0 - (f64::from(i) / 301.0).ln()).collect()
    }

    fn spline(values: &[f64]) -> Spline {
        Spline::new(values, &vec![1.0; values.len()]).unwrap()
    }

    #[test]
    fn columns_are_orthogonal_to_each_other_and_to_lines() {
        let (x, spline) = (skewed(), spline(&skewed()));
        let mean = |f: &dyn Fn(f64) -> f64| x.iter().map(|&x| f(x)).sum::<f64>() / 300.0;
        let mut total = 0.0;
        for j in 0..spline.len() {
            total += mean(&|x| spline.at(j, x).powi(2));
            let others = (0..j).map(|i| mean(&|x| spline.at(i, x) * spline.at(j, x)));
            let lines = [mean(&|x| spline.at(j, x)), mean(&|x| x * spline.at(j, x))];
            assert!(others.chain(lines).all(|product| product.abs() < 1e-10), "column {j}");
        }
        assert_eq!(spline.len(), MOST_KNOTS - 2);
        assert!((total - 1.0).abs() < 1e-10);
    }

    #[test]
    fn the_penalty_is_the_sum_of_squared_coefficients() {
        let spline = spline(&skewed());
        let h = 1e-3;
        // The range runs past both ends, where a bend would add to the integral.
        let bends = |j: usize| -> Vec<f64> {
            let bend = |x: f64| spline.at(j, x + h) - 2.0 * spline.at(j, x) + spline.at(j, x - h);
            (4000..12_000).map(|i| bend(f64::from(i) * h)).collect()
        };
        let product = |i, j| bends(i).iter().zip(bends(j)).map(|(a, b)| a * b).sum::<f64>();
        for (i, j) in [(1, 1), (13, 13), (0, 1), (4, 13)] {
            assert!((product(i, j) / product(0, 0) - f64::from(i == j)).abs() < 2e-3, "{i}, {j}");
        }
    }

    #[test]
    fn an_outlier_moves_no_knot_far_and_leaves_the_rest_their_freedom() {
        let mut x = skewed();
        x.push(1e7);
        let spline = spline(&x);
        assert!(spline.knots().iter().all(|&knot| knot < 11.0));
        let rough = |x: &f64| (2..spline.len()).map(|j| spline.at(j, *x).powi(2)).sum::<f64>();
        assert!(skewed().iter().map(rough).sum::<f64>() / 300.0 > 1e-3);
    }

    #[test]
    fn too_few_values_give_no_basis() {
        assert_eq!(Spline::new(&[1.0, 2.0, 3.0, 2.0, 3.0 + 1e-15], &[1.0; 5]), None);
        assert_eq!(Spline::new(&[f64::INFINITY], &[1.0]), None);
    }
}
