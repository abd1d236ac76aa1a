//! A change of variables, learnt from a chain, that makes its target closer to standard normal.

use nalgebra::{DMatrix, DVector};

use super::bend::Bend;
use crate::linear::{add_product, transposed_product};
use crate::numeric::log_product;
use crate::simd::vectorised;
use crate::{Gradient, LogDensity};

/// The map `point = centre + scales ∘ z`, where `z` is `v` with its leading coordinates mixed and
/// the others bent.
#[derive(Clone, Debug)]
pub(crate) struct Metric {
    pub(super) centre: Vec<f64>,
    pub(super) scales: Vec<f64>,
    /// A symmetric matrix and its inverse.
    pub(super) mixing: [DMatrix<f64>; 2],
    /// One for each coordinate, or none at all.
    pub(super) bends: Vec<Bend>,
}

impl Metric {
    pub(crate) fn identity(size: usize) -> Self {
        let mixing = [DMatrix::zeros(0, 0), DMatrix::zeros(0, 0)];
        Self { centre: vec![0.0; size], scales: vec![1.0; size], mixing, bends: Vec::new() }
    }

    /// Returns the log Jacobian, up to a constant.
    fn apply(&self, v: &[f64], point: &mut [f64]) -> f64 {
        let mixed = self.mixing[0].nrows();
        vectorised!(_ => {
            let bends = || self.bends.iter().zip(v);
            point.iter_mut().zip(bends()).for_each(|(slope, (bend, &v))| *slope = bend.slope(v));
            let log_jacobian = log_product(&point[..self.bends.len()]);
            point.iter_mut().zip(bends()).for_each(|(z, (bend, &v))| *z = bend.value(v));
            point[self.bends.len()..].copy_from_slice(&v[self.bends.len()..]);
            point[..mixed].fill(0.0);
            add_product(&mut point[..mixed], &self.mixing[0], &v[..mixed]);
            for ((point, scale), centre) in point.iter_mut().zip(&self.scales).zip(&self.centre) {
                *point = centre + scale * *point;
            }
            log_jacobian
        })
    }

    /// Turns a gradient in the point into one in `v`, adding that of the log Jacobian.
    fn pull_back(&self, v: &[f64], gradient: &mut [f64], scratch: &mut Vec<f64>) {
        vectorised!(_ => {
            gradient.iter_mut().zip(&self.scales).for_each(|(slope, scale)| *slope *= scale);
            for ((slope, bend), &v) in gradient.iter_mut().zip(&self.bends).zip(v) {
                *slope = *slope * bend.slope(v) + bend.log_slope_change(v);
            }
        });
        let mixed = &mut gradient[..self.mixing[0].nrows()];
        mixed.clone_into(scratch);
        transposed_product(mixed, &self.mixing[0], scratch);
    }

    /// The reverse of that.
    pub(super) fn push_forward(&self, v: &[f64], gradient: &[f64]) -> Vec<f64> {
        let mut gradient = self.unmix(gradient.to_vec());
        for ((slope, bend), &v) in gradient.iter_mut().zip(&self.bends).zip(v) {
            *slope = (*slope - bend.log_slope_change(v)) / bend.slope(v);
        }
        gradient.iter_mut().zip(&self.scales).for_each(|(slope, scale)| *slope /= scale);
        gradient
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
        let mut v =
            self.unmix(terms.map(|((point, centre), scale)| (point - centre) / scale).collect());
        v.iter_mut().zip(&self.bends).for_each(|(v, bend)| *v = bend.invert(*v));
        v
    }
}

/// A density seen through a [`Metric`].
#[derive(Clone, Debug)]
pub(crate) struct Rescaled<D> {
    pub(crate) inner: D,
    pub(crate) metric: Metric,
    /// The last located point, in the inner density's coordinates.
    pub(crate) point: Vec<f64>,
    scratch: Vec<f64>,
}

impl<D> Rescaled<D> {
    pub(crate) fn new(inner: D, metric: Metric) -> Self {
        Self { inner, point: vec![0.0; metric.scales.len()], metric, scratch: Vec::new() }
    }

    /// Sets [`Self::point`] and returns the log Jacobian, up to a constant.
    pub(crate) fn locate(&mut self, v: &[f64]) -> f64 {
        self.metric.apply(v, &mut self.point)
    }
}

impl<D: LogDensity> LogDensity for Rescaled<D> {
    fn log_density(&mut self, v: &[f64]) -> f64 {
        self.locate(v) + self.inner.log_density(&self.point)
    }
}

impl<D: Gradient> Gradient for Rescaled<D> {
    fn gradient(&mut self, v: &[f64], gradient: &mut [f64]) -> f64 {
        let log_density = self.locate(v) + self.inner.gradient(&self.point, gradient);
        self.metric.pull_back(v, gradient, &mut self.scratch);
        log_density
    }
}
