//! Learning a [`Metric`] from a chain's points and their gradients.

use nalgebra::{DMatrix, DVector};

use super::bend::Bend;
use super::{Metric, Rescaled};

/// A bend counts only as far as it exceeds this many of its standard errors.
const SIGNIFICANCE: f64 = 2.5;

/// A chain's recent points and their gradients.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    /// The leading coordinates, whose correlations are learnt too.
    mixed: usize,
    /// Whether the skewness of the others is.
    bends: bool,
    pub(crate) count: usize,
    sums: Vec<Sums>,
    /// The mixed coordinates of every point, and of every gradient.
    rows: [Vec<f64>; 2],
}

/// One coordinate's sums, with `x` measured from its first value and `g` its gradient.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    first: f64,
    /// Of `x` to `x⁴`.
    powers: [f64; 4],
    /// Of `g`, `gx`, `gx²` and `g²`.
    slopes: [f64; 4],
}

/// What a window says of one coordinate.
struct Shape {
    /// Of the points, and of the gradients less their part that the bend explains.
    means: [f64; 2],
    scale: f64,
    bend: Bend,
}

impl Sums {
    /// With `bends`, the gradient is first regressed on a parabola.
    fn shape(&self, count: f64, bends: bool) -> Shape {
        let ([x, x2, x3, x4], [g, gx, gx2, g2]) =
            (self.powers.map(|sum| sum / count), self.slopes.map(|sum| sum / count));
        let (variance, steepness) = (x2 - x * x, g2 - g * g);
        let scale = (variance / steepness).powf(0.25);
        let straight = Shape { means: [self.first + x, g], scale, bend: Bend(0.0) };
        if !bends {
            return straight;
        }
        // Covariances of `x`, `g` and the squared distance `s` from the centre.
        let centre = x + scale * scale * g;
        let (x_g, x_x2) = (gx - g * x, x3 - x2 * x);
        let (s_x, s_g) = (x_x2 - 2.0 * centre * variance, gx2 - g * x2 - 2.0 * centre * x_g);
        let s_s = x4 - x2 * x2 - 2.0 * centre * (x_x2 + s_x);
        let own = s_s - s_x * s_x / variance;
        let slope = (s_g - s_x * x_g / variance) / own;
        let squared_error =
            (steepness - x_g * x_g / variance - slope * slope * own) / ((count - 3.0) * own);
        let share = (1.0 - SIGNIFICANCE.powi(2) * squared_error / (slope * slope)).min(1.0);
        let bend = (share * slope * scale.powi(3) / 3.0).clamp(-Bend::LARGEST, Bend::LARGEST);
        if !(own > 0.0 && share > 0.0 && bend.is_finite()) {
            return straight;
        }
        let slope = 3.0 * bend / scale.powi(3);
        let excess = variance + (x - centre).powi(2) - scale * scale;
        Shape {
            means: [self.first + x, g - slope * excess],
            scale: (variance / (steepness - slope * (2.0 * s_g - slope * s_s))).powf(0.25),
            bend: Bend(bend),
        }
    }
}

impl Window {
    pub(crate) fn new(size: usize, mixed: usize, bends: bool) -> Self {
        Self { mixed, bends, count: 0, sums: vec![Sums::default(); size], rows: Default::default() }
    }

    /// Adds `v` and its gradient, both in the rescaled coordinates.
    pub(crate) fn add<D>(&mut self, density: &mut Rescaled<D>, v: &[f64], gradient: &[f64]) {
        density.locate(v);
        let gradient = density.metric.push_forward(v, gradient);
        self.rows[0].extend(&density.point[..self.mixed]);
        self.rows[1].extend(&gradient[..self.mixed]);
        for ((sums, &point), g) in self.sums.iter_mut().zip(&density.point).zip(gradient) {
            sums.first = if self.count == 0 { point } else { sums.first };
            let x = point - sums.first;
            crate::add_scaled(&mut sums.powers, x, &[1.0, x, x * x, x * x * x]);
            crate::add_scaled(&mut sums.slopes, g, &[1.0, x, x * x, g]);
        }
        self.count += 1;
    }

    /// Empties the window, and returns the map under which its points and gradients have the same
    /// covariance, as they do for a standard normal. That takes far fewer draws than the points'
    /// covariance alone would. A coordinate that never moved keeps its `previous` scale.
    pub(crate) fn fit(&mut self, previous: &Metric) -> Metric {
        let Self { mixed, bends, count, sums, rows } =
            std::mem::replace(self, Self::new(self.sums.len(), self.mixed, self.bends));
        let shape = |(j, sums): (usize, &Sums)| sums.shape(count as f64, bends && j >= mixed);
        let shapes: Vec<Shape> = sums.iter().enumerate().map(shape).collect();
        let mut scales: Vec<f64> = (shapes.iter().zip(&previous.scales))
            .map(|(shape, &previous)| if shape.scale.is_normal() { shape.scale } else { previous })
            .collect();
        let [spread, steepness] = [(0, -1), (1, 1)].map(|(kind, power)| {
            let values = DMatrix::from_fn(count, mixed, |i, j| {
                (rows[kind][i * mixed + j] - shapes[j].means[kind]) * scales[j].powi(power)
            });
            values.tr_mul(&values) + DMatrix::identity(mixed, mixed) * (2.0 + 0.2 * mixed as f64)
        });
        let mixing = balance(spread, steepness).unwrap_or(Metric::identity(0).mixing);

        // The mean gradient says how far the window lay from the centre.
        let mut centre: Vec<f64> =
            shapes.iter().zip(&scales).map(|(shape, scale)| shape.means[1] * scale).collect();
        let head = DVector::from_column_slice(&centre[..mixing[0].nrows()]);
        centre[..head.len()].copy_from_slice((&mixing[0] * (&mixing[0] * &head)).as_slice());
        for ((centre, shape), scale) in centre.iter_mut().zip(&shapes).zip(&mut scales) {
            let drift = if centre.is_finite() { centre.clamp(-1.0, 1.0) } else { 0.0 };
            *centre = shape.means[0] + *scale * drift;
            *scale *= shape.bend.stretch();
        }
        let bends = shapes.iter().filter(|_| bends).map(|shape| shape.bend).collect();
        Metric { centre, scales, mixing, bends }
    }
}

/// The symmetric `M` with `M⁻¹ · spread · M⁻¹ = M · steepness · M`, and its inverse.
fn balance(spread: DMatrix<f64>, steepness: DMatrix<f64>) -> Option<[DMatrix<f64>; 2]> {
    let [root, inverse_root] = square_roots(steepness)?;
    let [middle, _] = square_roots(&root * spread * &root)?;
    square_roots(&inverse_root * middle * &inverse_root)
}

/// The symmetric square root of a positive definite matrix, and its inverse.
fn square_roots(matrix: DMatrix<f64>) -> Option<[DMatrix<f64>; 2]> {
    let size = matrix.nrows();
    (size > 0 && matrix.iter().all(|value| value.is_finite())).then_some(())?;
    let eigen = matrix.try_symmetric_eigen(f64::EPSILON, 100 * size)?;
    (eigen.eigenvalues.min() > 0.0).then(|| {
        [0.5, -0.5].map(|power| {
            let values = DMatrix::from_diagonal(&eigen.eigenvalues.map(|value| value.powf(power)));
            &eigen.eigenvectors * values * eigen.eigenvectors.transpose()
        })
    })
}
