//! NUTS that tunes its step size and a linear change of variables during warm-up.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;

use crate::linear::{add_product, transposed_product};
use crate::{Gradient, LogDensity, Nuts, Rng, mean_and_variance};

const TARGET_ACCEPTANCE: f64 = 0.8;
/// Shares of warm-up between which draws are collected, and at which the metric is refitted.
const WINDOWS: [f64; 4] = [0.1, 0.25, 0.45, 0.85];
const SHORTEST_WINDOW: usize = 20;
const LARGEST_DENSE_METRIC: usize = 128;

/// A NUTS chain that owns its density and needs no tuning by the caller.
#[derive(Clone, Debug)]
pub struct AdaptiveNuts<D> {
    density: Rescaled<D>,
    nuts: Nuts,
    step_size: StepSize,
    /// Points and gradients of the current window, in the density's own coordinates.
    window: [Vec<f64>; 2],
}

impl<D: Gradient> AdaptiveNuts<D> {
    /// Starts at `point`, where the density must be positive.
    pub fn new(density: D, point: Vec<f64>) -> Self {
        let size = point.len();
        let mut density = Rescaled {
            inner: density,
            scales: vec![1.0; size],
            mixing: None,
            point: point.clone(),
            gradient: vec![0.0; size],
        };
        let nuts = Nuts::new(point, &mut density);
        let step_size = StepSize::new((size as f64).powf(-0.25));
        Self { density, nuts, step_size, window: Default::default() }
    }

    /// The density and the current point.
    pub fn state(&mut self) -> (&mut D, &[f64]) {
        self.density.locate(self.nuts.point());
        (&mut self.density.inner, &self.density.point)
    }

    /// A warm-up iteration, after `done` of `total`. Returns the gradients that it took.
    pub fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) -> f64 {
        let acceptance = self.nuts.step(&mut self.density, self.step_size.current, rng);
        self.step_size.learn(acceptance);
        let length = self.nuts.length;
        let edges = WINDOWS.map(|share| (share * total as f64) as usize);
        if !(edges[0]..=edges[3]).contains(&done) {
            return length;
        }
        self.density.locate(self.nuts.point());
        self.window[0].extend(&self.density.point);
        self.window[1].extend(self.density.inner_gradient(&self.nuts.current.gradient).iter());
        let size = self.density.point.len();
        if edges[1..].contains(&done) && self.window[0].len() >= SHORTEST_WINDOW * size {
            let [points, gradients] = std::mem::take(&mut self.window)
                .map(|rows| DMatrix::from_row_slice(rows.len() / size, size, &rows));
            let point = self.density.refit(points, gradients);
            self.nuts = Nuts::new(point, &mut self.density);
            self.step_size = StepSize::new(self.step_size.average);
        }
        length
    }

    /// An iteration with everything fixed.
    pub fn step(&mut self, rng: &mut Rng) {
        // Jitter keeps trajectories from falling into step with the target's period.
        let step_size = self.step_size.average * rng.random_range(0.75..1.15);
        self.nuts.step(&mut self.density, step_size, rng);
    }
}

/// Nesterov's dual averaging, as Hoffman and Gelman use it.
#[derive(Clone, Copy, Debug)]
struct StepSize {
    current: f64,
    average: f64,
    first: f64,
    shortfall: f64,
    count: f64,
}

impl StepSize {
    fn new(first: f64) -> Self {
        Self { current: first, average: first, first, shortfall: 0.0, count: 0.0 }
    }

    fn learn(&mut self, acceptance: f64) {
        self.count += 1.0;
        self.shortfall += (TARGET_ACCEPTANCE - acceptance - self.shortfall) / (self.count + 10.0);
        self.current = self.first * (-8.0 * self.count.sqrt() * self.shortfall).exp();
        self.average *= (self.current / self.average).powf(self.count.powf(-0.75));
    }
}

/// A density seen through `point = scales ∘ (mixing · v)`.
#[derive(Clone, Debug)]
struct Rescaled<D> {
    inner: D,
    scales: Vec<f64>,
    /// A symmetric matrix and its inverse.
    mixing: Option<[DMatrix<f64>; 2]>,
    point: Vec<f64>,
    gradient: Vec<f64>,
}

impl<D> Rescaled<D> {
    fn locate(&mut self, v: &[f64]) {
        match &self.mixing {
            None => self.point.copy_from_slice(v),
            Some([mixing, _]) => {
                self.point.fill(0.0);
                add_product(&mut self.point, mixing, v);
            }
        }
        self.point.iter_mut().zip(&self.scales).for_each(|(point, scale)| *point *= scale);
    }

    fn unmix(&self, values: DVector<f64>) -> DVector<f64> {
        if let Some([_, inverse]) = &self.mixing { inverse * values } else { values }
    }

    fn inner_gradient(&self, gradient: &[f64]) -> DVector<f64> {
        let scales = DVector::from_column_slice(&self.scales);
        self.unmix(DVector::from_column_slice(gradient)).component_div(&scales)
    }

    /// Chooses the map under which draws and gradients have the same covariance, as they do for a
    /// standard normal. That takes far fewer draws than their covariance alone would. Returns the
    /// last located point in the new coordinates.
    fn refit(&mut self, mut points: DMatrix<f64>, mut gradients: DMatrix<f64>) -> Vec<f64> {
        for (j, scale) in self.scales.iter_mut().enumerate() {
            let [(centre, spread), (drift, steepness)] =
                [&points, &gradients].map(|m| mean_and_variance(m.column(j).as_slice()));
            let fitted = (spread / steepness).powf(0.25);
            *scale = if fitted.is_normal() { fitted } else { *scale };
            points.column_mut(j).apply(|value| *value = (*value - centre) / *scale);
            gradients.column_mut(j).apply(|value| *value = (*value - drift) * *scale);
        }
        let size = self.scales.len();
        self.mixing = (size <= LARGEST_DENSE_METRIC).then(|| {
            let ridge = DMatrix::identity(size, size) * (2.0 + 0.2 * size as f64);
            let [spread, steepness] = [points, gradients].map(|m| m.tr_mul(&m) + &ridge);
            let [root, inverse_root] = square_roots(steepness);
            let [middle, _] = square_roots(&root * spread * &root);
            square_roots(&inverse_root * middle * &inverse_root)
        });
        self.mixing.take_if(|both| both.iter().flatten().any(|value| !value.is_finite()));
        let scaled = self.point.iter().zip(&self.scales).map(|(point, scale)| point / scale);
        self.unmix(DVector::from_iterator(size, scaled)).as_slice().to_vec()
    }
}

/// The symmetric square root of a positive definite matrix, and its inverse; NaN if it is not one.
fn square_roots(matrix: DMatrix<f64>) -> [DMatrix<f64>; 2] {
    let size = matrix.nrows();
    let eigen = matrix.try_symmetric_eigen(f64::EPSILON, 100 * size);
    [0.5, -0.5].map(|power| match &eigen {
        None => DMatrix::from_element(size, size, f64::NAN),
        Some(eigen) => {
            let values = DMatrix::from_diagonal(&eigen.eigenvalues.map(|value| value.powf(power)));
            &eigen.eigenvectors * values * eigen.eigenvectors.transpose()
        }
    })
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
        self.gradient.iter_mut().zip(&self.scales).for_each(|(slope, scale)| *slope *= scale);
        match &self.mixing {
            None => gradient.copy_from_slice(&self.gradient),
            Some([mixing, _]) => transposed_product(gradient, mixing, &self.gradient),
        }
        log_density
    }
}
