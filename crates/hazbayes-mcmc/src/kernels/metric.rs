//! An affine change of variables, learnt from a chain, that makes its target closer to standard
//! normal.

use nalgebra::{DMatrix, DVector};

use crate::linear::{add_product, transposed_product};
use crate::{Gradient, LogDensity};

/// The map `point = centre + scales ∘ (mixing · v)`. Only leading coordinates are mixed.
#[derive(Clone, Debug)]
pub(crate) struct Metric {
    centre: Vec<f64>,
    scales: Vec<f64>,
    /// A symmetric matrix and its inverse.
    mixing: [DMatrix<f64>; 2],
}

impl Metric {
    pub(crate) fn identity(size: usize) -> Self {
        let mixing = [DMatrix::zeros(0, 0), DMatrix::zeros(0, 0)];
        Self { centre: vec![0.0; size], scales: vec![1.0; size], mixing }
    }

    fn apply(&self, v: &[f64], point: &mut [f64]) {
        let mixed = self.mixing[0].nrows();
        point.copy_from_slice(v);
        point[..mixed].fill(0.0);
        add_product(&mut point[..mixed], &self.mixing[0], &v[..mixed]);
        for ((point, scale), centre) in point.iter_mut().zip(&self.scales).zip(&self.centre) {
            *point = centre + scale * *point;
        }
    }

    fn unmix(&self, mut values: Vec<f64>) -> Vec<f64> {
        let mixed = self.mixing[1].nrows();
        let head = &self.mixing[1] * DVector::from_column_slice(&values[..mixed]);
        values[..mixed].copy_from_slice(head.as_slice());
        values
    }

    /// The `v` that gives `point`.
    pub(crate) fn invert(&self, point: &[f64]) -> Vec<f64> {
        let terms = point.iter().zip(&self.centre).zip(&self.scales);
        self.unmix(terms.map(|((point, centre), scale)| (point - centre) / scale).collect())
    }
}

/// A density seen through a [`Metric`].
#[derive(Clone, Debug)]
pub(crate) struct Rescaled<D> {
    pub(crate) inner: D,
    pub(crate) metric: Metric,
    /// The last located point, in the inner density's coordinates.
    pub(crate) point: Vec<f64>,
    gradient: Vec<f64>,
}

impl<D> Rescaled<D> {
    pub(crate) fn new(inner: D, metric: Metric) -> Self {
        let zeros = vec![0.0; metric.scales.len()];
        Self { inner, metric, point: zeros.clone(), gradient: zeros }
    }

    pub(crate) fn locate(&mut self, v: &[f64]) {
        self.metric.apply(v, &mut self.point);
    }
}

impl<D: LogDensity> LogDensity for Rescaled<D> {
    fn log_density(&mut self, v: &[f64]) -> f64 {
        self.locate(v);
        self.inner.log_density(&self.point)
    }
}

impl<D: Gradient> Gradient for Rescaled<D> {
    fn gradient(&mut self, v: &[f64], gradient: &mut [f64]) -> f64 {
        self.locate(v);
        let log_density = self.inner.gradient(&self.point, &mut self.gradient);
        let Metric { scales, mixing: [mixing, _], .. } = &self.metric;
        self.gradient.iter_mut().zip(scales).for_each(|(slope, scale)| *slope *= scale);
        gradient.copy_from_slice(&self.gradient);
        let mixed = mixing.nrows();
        transposed_product(&mut gradient[..mixed], mixing, &self.gradient[..mixed]);
        log_density
    }
}

/// A chain's recent points and their gradients.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    /// The leading coordinates, whose correlations are learnt too.
    mixed: usize,
    pub(crate) count: usize,
    /// For each coordinate, the mean and the sum of squares about it, of points and of gradients.
    moments: Vec<[(f64, f64); 2]>,
    /// The mixed coordinates of every point, and of every gradient.
    rows: [Vec<f64>; 2],
}

impl Window {
    pub(crate) fn new(size: usize, mixed: usize) -> Self {
        Self { mixed, count: 0, moments: vec![Default::default(); size], rows: Default::default() }
    }

    /// Adds `v` and its gradient, both in the rescaled coordinates.
    pub(crate) fn add<D>(&mut self, density: &mut Rescaled<D>, v: &[f64], gradient: &[f64]) {
        density.locate(v);
        let mut gradient = density.metric.unmix(gradient.to_vec());
        gradient.iter_mut().zip(&density.metric.scales).for_each(|(slope, scale)| *slope /= scale);
        self.count += 1;
        for (kind, values) in [&density.point, &gradient].into_iter().enumerate() {
            self.rows[kind].extend(&values[..self.mixed]);
            for (moments, value) in self.moments.iter_mut().zip(values) {
                let (mean, squares) = &mut moments[kind];
                let step = value - *mean;
                *mean += step / self.count as f64;
                *squares += step * (value - *mean);
            }
        }
    }

    /// Empties the window, and returns the map under which its points and gradients have the same
    /// covariance, as they do for a standard normal. That takes far fewer draws than the points'
    /// covariance alone would. A coordinate that never moved keeps its `previous` scale.
    pub(crate) fn fit(&mut self, previous: &Metric) -> Metric {
        let Self { mixed, count, moments, rows } =
            std::mem::replace(self, Self::new(self.moments.len(), self.mixed));
        let fitted = moments.iter().map(|[points, gradients]| (points.1 / gradients.1).powf(0.25));
        let scales: Vec<f64> = (fitted.zip(&previous.scales))
            .map(|(fitted, &previous)| if fitted.is_normal() { fitted } else { previous })
            .collect();
        let [spread, steepness] = [(0, -1), (1, 1)].map(|(kind, power)| {
            let values = DMatrix::from_fn(count, mixed, |i, j| {
                (rows[kind][i * mixed + j] - moments[j][kind].0) * scales[j].powi(power)
            });
            values.tr_mul(&values) + DMatrix::identity(mixed, mixed) * (2.0 + 0.2 * mixed as f64)
        });
        let mixing = balance(spread, steepness).unwrap_or(Metric::identity(0).mixing);

        // The mean gradient says how far the window lay from the centre.
        let mut centre: Vec<f64> = moments.iter().zip(&scales).map(|(m, s)| m[1].0 * s).collect();
        let head = DVector::from_column_slice(&centre[..mixing[0].nrows()]);
        centre[..head.len()].copy_from_slice((&mixing[0] * (&mixing[0] * &head)).as_slice());
        for ((centre, moments), scale) in centre.iter_mut().zip(&moments).zip(&scales) {
            let drift = if centre.is_finite() { centre.clamp(-1.0, 1.0) } else { 0.0 };
            *centre = moments[0].0 + scale * drift;
        }
        Metric { centre, scales, mixing }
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
