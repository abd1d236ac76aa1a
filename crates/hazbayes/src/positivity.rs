//! Finding coefficients that the positivity constraint sets, rather than the data.
//!
//! At γ > 0 the likelihood keeps every row's hazard positive, so one row with extreme covariates
//! can cap a coefficient. The estimating equation `Σ ∫ (z − z̄)(dN − h dt) = 0` knows no such
//! constraint; at γ = 1 it is that of Lin and Ying (1994). One Newton step from the posterior mean
//! shows where it would put each coefficient.

use hazbayes_data::{Censoring, Dataset};
use hazbayes_mcmc::{add_scaled, dot, mean_and_variance};
use hazbayes_models::{Constraint, Parameter, Posterior, Power, Structure};
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use crate::format::estimate;
use hazbayes_data::Mention;

/// A step counts past this many of its own standard errors, which are larger than the posterior's.
const LEAST_STEP: f64 = 2.5;
/// The constraint binds where the lowest hazard is within this many posterior SDs of zero.
const BINDING: f64 = 3.0;

/// A coefficient that the positivity constraint holds back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Constrained {
    pub(crate) covariate: usize,
    /// Its estimate without the constraint.
    pub(crate) free: f64,
    /// That estimate's standard error.
    pub(crate) error: f64,
}

impl Constrained {
    pub(crate) fn note(&self, posterior: &Posterior, names: &[String]) -> Option<String> {
        let name = names.get(self.covariate)?;
        Some(format!(
            "The positivity constraint, not the data, sets `{name}`: it is {} here, and about {} \
             (SE {}) if some subjects' hazards may be negative. The model does not fit them; try \
             a smaller `gamma`, or {option}.",
            estimate(posterior.coefficient_summary(self.covariate, 0).mean),
            estimate(self.free),
            estimate(self.error),
            option = Mention::Text("gamma", "estimate")
        ))
    }
}

/// The coefficients that would move far, and through a wall on which the posterior rests.
pub(crate) fn constrained(posterior: &Posterior, data: &Dataset) -> Vec<Constrained> {
    let spec = &posterior.structure().spec;
    let gamma = match spec.gamma {
        Power::Fixed(gamma) if gamma > 0.0 && !spec.has_curves() => gamma,
        _ => return Vec::new(),
    };
    let fit = MeanFit::new(posterior, data, gamma);
    let walls = fit.walls();
    // A smooth's basis is shrunk on purpose, so it stays where it is.
    let free: Vec<usize> = (0..fit.beta.len()).filter(|&j| spec.smooth_of(j).is_none()).collect();
    let steps = (!walls.is_empty() && !free.is_empty()).then(|| fit.newton_step(&free)).flatten();
    let is_held = |&(&j, (step, error)): &(&usize, (f64, f64))| {
        step.abs() > LEAST_STEP * error && walls.iter().any(|wall| wall[j] * step < 0.0)
    };
    let held = free.iter().zip(steps.unwrap_or_default()).filter(is_held);
    held.map(|(&j, (step, error))| Constrained { covariate: j, free: fit.beta[j] + step, error })
        .collect()
}

/// The model at the posterior mean, with covariates centred at their means. A *cell* is one
/// interval of one stratum, and a *base* is a hazard to the power γ.
struct MeanFit<'a> {
    posterior: &'a Posterior,
    data: &'a Dataset,
    gamma: f64,
    beta: Vec<f64>,
    /// Each cell's base at the mean covariates.
    bases: Vec<f64>,
    /// What each row adds to that.
    shifts: Vec<f64>,
}

impl<'a> MeanFit<'a> {
    fn new(posterior: &'a Posterior, data: &'a Dataset, gamma: f64) -> Self {
        let Structure { grid, scales, .. } = posterior.structure();
        let beta: Vec<f64> =
            (0..scales.covariates()).map(|j| posterior.coefficient_summary(j, 0).mean).collect();
        let base = |cell: usize| {
            let (s, k) = (cell / grid.intervals(), cell % grid.intervals());
            let draws = posterior.log_hazard(s, k);
            let total: f64 = draws.iter().map(|level| (gamma * level).exp()).sum();
            let to_means = dot(&beta, &scales.means) - dot(&beta, scales.anchor(s, k));
            total / draws.len() as f64 + gamma * to_means
        };
        let bases = (0..scales.strata() * grid.intervals()).map(base).collect();
        let mut shifts = vec![-gamma * dot(&beta, &scales.means); data.rows()];
        for (column, coefficient) in data.covariates().iter().zip(&beta) {
            add_scaled(&mut shifts, gamma * coefficient, column);
        }
        Self { posterior, data, gamma, beta, bases, shifts }
    }

    /// For each cell whose lowest hazard is near zero, that row's covariates less the anchor's.
    fn walls(&self) -> Vec<Vec<f64>> {
        let Structure { spec, grid, scales, .. } = self.posterior.structure();
        let intervals = grid.intervals();
        let mut lowest = vec![(f64::INFINITY, 0); self.bases.len()];
        for (i, (row, &shift)) in self.data.observations().iter().zip(&self.shifts).enumerate() {
            let cells = &mut lowest[self.data.strata()[i] as usize * intervals..];
            let reach =
                if spec.constraint == Constraint::All { 0..intervals } else { grid.touched(row) };
            cells[reach].iter_mut().filter(|low| shift < low.0).for_each(|low| *low = (shift, i));
        }
        let wall = |(cell, &(shift, row)): (usize, &(f64, usize))| {
            let (s, k) = (cell / intervals, cell % intervals);
            let pairs = self.data.covariates().iter().zip(scales.anchor(s, k));
            let offsets: Vec<f64> = pairs.map(|(column, at)| column[row] - at).collect();
            let levels = self.posterior.log_hazard(s, k).iter();
            let mut base: Vec<f64> = levels.map(|level| (self.gamma * level).exp()).collect();
            for (j, offset) in offsets.iter().enumerate() {
                add_scaled(&mut base, self.gamma * offset, self.posterior.coefficient(j, k));
            }
            let (mean, variance) = mean_and_variance(&base);
            (shift.is_finite() && mean < BINDING * variance.sqrt()).then_some(offsets)
        };
        lowest.iter().enumerate().filter_map(wall).collect()
    }

    /// What each row's offset and group effects multiply its hazard by.
    fn multipliers(&self) -> Vec<f64> {
        let mut logs = self.data.offsets().map_or(vec![0.0; self.data.rows()], <[f64]>::to_vec);
        for (term, group) in self.data.groupings().iter().enumerate() {
            let intercept = group.has_intercept().then_some(None);
            let columns = intercept.into_iter().chain(group.slopes().iter().map(Some));
            for (effect, column) in columns.enumerate() {
                let first = self.posterior.column_of(Parameter::GroupEffect(term, effect, 0));
                let Some(first) = first else { continue };
                let levels = &self.posterior.summaries()[first..];
                for (i, &level) in group.levels().iter().enumerate() {
                    logs[i] += levels[level as usize].mean * column.map_or(1.0, |z| z[i]);
                }
            }
        }
        logs.into_iter().map(f64::exp).collect()
    }

    /// The step in each of some coefficients, with its sandwich standard error.
    fn newton_step(&self, free: &[usize]) -> Option<Vec<(f64, f64)>> {
        let Structure { grid, scales, .. } = self.posterior.structure();
        let (data, p, intervals) = (self.data, free.len(), grid.intervals());
        let centred = |i: usize| {
            DVector::from_fn(p, |j, _| data.covariates()[free[j]][i] - scales.means[free[j]])
        };
        // In each cell: observed less expected events, the expected events' derivative in the
        // baseline, and that weighted by the covariates.
        let (mut residuals, mut slopes) =
            (vec![0.0; self.bases.len()], vec![0.0; self.bases.len()]);
        let mut sums = vec![0.0; self.bases.len() * p];
        let (mut score, mut jacobian) = (DVector::zeros(p), DMatrix::zeros(p, p));
        let exponent = self.gamma.recip() - 1.0;
        let is_whole = exponent == f64::from(exponent as u8);
        for (i, (row, multiplier)) in data.observations().iter().zip(self.multipliers()).enumerate()
        {
            let (z, weight) = (centred(i), data.weights()[i]);
            let first = data.strata()[i] as usize * intervals;
            let hazard_and_slope = |k: usize| {
                let base = (self.bases[first + k] + self.shifts[i]).max(f64::MIN_POSITIVE);
                // Powers are most of the work, and single precision is ample.
                let slope = if is_whole {
                    base.powi(exponent as i32)
                } else {
                    (base as f32).powf(exponent as f32).into()
                };
                (multiplier * slope * base, multiplier * slope)
            };
            let within = |k: usize| grid.overlap(k, row.left(), row.last());
            let bracket = grid.span(row.left(), row.last());
            let in_bracket: f64 = bracket.map(|k| within(k) * hazard_and_slope(k).0).sum();
            let (mut row_residual, mut row_slope, last) = (0.0, 0.0, grid.interval_of(row.right()));
            for k in grid.touched(row) {
                let ((hazard, slope), before) =
                    (hazard_and_slope(k), grid.overlap(k, row.entry(), row.left()));
                // A bracketed event adds its residual's expectation.
                let outcome = match row.censoring() {
                    Censoring::Exact => f64::from(k == last),
                    _ if in_bracket > 0.0 => within(k) * hazard / in_bracket.exp_m1(),
                    _ => 0.0,
                };
                let residual = weight * (outcome - before * hazard);
                let slope = weight * slope * (before + 0.5 * within(k));
                residuals[first + k] += residual;
                slopes[first + k] += slope;
                add_scaled(&mut sums[(first + k) * p..][..p], slope, z.as_slice());
                (row_residual, row_slope) = (row_residual + residual, row_slope + slope);
            }
            score.axpy(row_residual, &z, 1.0);
            jacobian.ger(row_slope, &z, &z, 1.0);
        }

        // Centring in each cell takes the baseline out of the equation.
        let mean_in = |cell: usize| {
            DVector::from_fn(p, |j, _| sums[cell * p + j] / slopes[cell].max(f64::MIN_POSITIVE))
        };
        for cell in 0..slopes.len() {
            let mean = mean_in(cell);
            score.axpy(-residuals[cell], &mean, 1.0);
            jacobian.ger(-slopes[cell], &mean, &mean, 1.0);
        }
        let mut variance = DMatrix::zeros(p, p);
        for (i, row) in data.observations().iter().enumerate().filter(|(_, row)| row.has_event()) {
            let k = grid.interval_of(row.left().midpoint(row.right()));
            let z = centred(i) - mean_in(data.strata()[i] as usize * intervals + k);
            variance.ger(data.weights()[i].powi(2) / data.counts()[i], &z, &z, 1.0);
        }
        let inverse = jacobian.cholesky()?.inverse();
        let (step, covariance) = (&inverse * score, &inverse * variance * &inverse);
        Some((0..p).map(|j| (step[j], covariance[(j, j)].sqrt())).collect())
    }
}
