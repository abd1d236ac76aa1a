//! Finding coefficients that the positivity constraint sets, rather than the data.
//!
//! At γ > 0 the likelihood keeps every row's hazard positive, so one row with extreme covariates
//! can cap a coefficient. The estimating equation `Σ ∫ (z − z̄)(dN − h dt) = 0` knows no such
//! constraint; at γ = 1 it is that of Lin and Ying (1994). One Newton step from the posterior mean
//! shows where it would put each coefficient.

use std::ops::Range;

use hazbayes_data::{Censoring, Dataset, Mention};
use hazbayes_mcmc::{add_scaled, dot, mean_and_variance};
use hazbayes_models::{Constraint, Parameter, Posterior, Power, Structure};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::format::estimate;

/// A step counts past this many of its own standard errors, which are larger than the posterior's.
const LEAST_STEP: f64 = 2.5;
/// The constraint binds where the lowest hazard is within this many posterior SDs of zero.
const BINDING: f64 = 3.0;
/// The rows are summed in this many parts, whatever the number of threads.
const PARTS: usize = 4;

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

/// The estimating equation's sums over some rows.
struct Sums {
    /// A column for each cell: observed less expected events, the expected events' derivative in
    /// the baseline, and that weighted by each covariate.
    cells: DMatrix<f64>,
    score: DVector<f64>,
    jacobian: DMatrix<f64>,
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

    /// A row's values of some covariates, less their means.
    fn centred(&self, row: usize, free: &[usize]) -> DVector<f64> {
        let (columns, means) = (self.data.covariates(), &self.posterior.structure().scales.means);
        DVector::from_fn(free.len(), |j, _| columns[free[j]][row] - means[free[j]])
    }

    fn sum_over(&self, rows: Range<usize>, free: &[usize], multipliers: &[f64]) -> Sums {
        let (data, grid, p) = (self.data, &self.posterior.structure().grid, free.len());
        let mut sums = Sums {
            cells: DMatrix::zeros(2 + p, self.bases.len()),
            score: DVector::zeros(p),
            jacobian: DMatrix::zeros(p, p),
        };
        let exponent = self.gamma.recip() - 1.0;
        let is_whole = exponent == f64::from(exponent as u8);
        for i in rows {
            let (row, z, weight) =
                (&data.observations()[i], self.centred(i, free), data.weights()[i]);
            let first = data.strata()[i] as usize * grid.intervals();
            let hazard_and_slope = |k: usize| {
                let base = (self.bases[first + k] + self.shifts[i]).max(f64::MIN_POSITIVE);
                // Powers are most of the work, and single precision is ample.
                let slope = match is_whole {
                    true => base.powi(exponent as i32),
                    false => (base as f32).powf(exponent as f32).into(),
                };
                (multipliers[i] * slope * base, multipliers[i] * slope)
            };
            let within = |k: usize| grid.overlap(k, row.left(), row.last());
            let bracket = grid.span(row.left(), row.last());
            let in_bracket: f64 = bracket.map(|k| within(k) * hazard_and_slope(k).0).sum();
            let (mut row_residual, mut row_slope, last) = (0.0, 0.0, grid.interval_of(row.right()));
            let cells = sums.cells.as_mut_slice()[first * (2 + p)..].chunks_exact_mut(2 + p);
            let touched = grid.touched(row);
            for (k, cell) in touched.clone().zip(cells.skip(touched.start)) {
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
                (cell[0], cell[1]) = (cell[0] + residual, cell[1] + slope);
                add_scaled(&mut cell[2..], slope, z.as_slice());
                (row_residual, row_slope) = (row_residual + residual, row_slope + slope);
            }
            sums.score.axpy(row_residual, &z, 1.0);
            sums.jacobian.ger(row_slope, &z, &z, 1.0);
        }
        sums
    }

    /// The step in each of some coefficients, with its sandwich standard error.
    fn newton_step(&self, free: &[usize]) -> Option<Vec<(f64, f64)>> {
        let (data, grid, p) = (self.data, &self.posterior.structure().grid, free.len());
        let (multipliers, edge) = (self.multipliers(), |part: usize| part * data.rows() / PARTS);
        let part = |part: usize| self.sum_over(edge(part)..edge(part + 1), free, &multipliers);
        let parts: Vec<Sums> = (0..PARTS).into_par_iter().map(part).collect();
        let Sums { cells, mut score, mut jacobian } = parts.into_iter().reduce(|a, b| Sums {
            cells: a.cells + b.cells,
            score: a.score + b.score,
            jacobian: a.jacobian + b.jacobian,
        })?;

        // Centring in each cell takes the baseline out of the equation.
        let mean_in =
            |cell: usize| cells.column(cell).rows(2, p) / cells[(1, cell)].max(f64::MIN_POSITIVE);
        for (index, cell) in cells.column_iter().enumerate() {
            let mean = mean_in(index);
            score.axpy(-cell[0], &mean, 1.0);
            jacobian.ger(-cell[1], &mean, &mean, 1.0);
        }
        let mut variance = DMatrix::zeros(p, p);
        for (i, row) in data.observations().iter().enumerate().filter(|(_, row)| row.has_event()) {
            let k = grid.interval_of(row.left().midpoint(row.right()));
            let z =
                self.centred(i, free) - mean_in(data.strata()[i] as usize * grid.intervals() + k);
            variance.ger(data.weights()[i].powi(2) / data.counts()[i], &z, &z, 1.0);
        }
        let inverse = jacobian.cholesky()?.inverse();
        let (step, covariance) = (&inverse * score, &inverse * variance * &inverse);
        Some((0..p).map(|j| (step[j], covariance[(j, j)].sqrt())).collect())
    }
}
