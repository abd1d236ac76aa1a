//! The directions in which draws are rescaled.
//!
//! Each constant coefficient is one. Baselines and varying curves move a *period* at a time: a run
//! of intervals with enough events for the data, and not the smoothing prior, to decide its level.
//! A dynamic curve moves as a whole, which keeps its jumps.

use hazbayes_data::{Dataset, Effect};
use hazbayes_mcmc::{add_scaled, dot};
use nalgebra::DMatrix;

use crate::{BASELINE_LEVEL_SD, COEFFICIENT_SD, CoefficientPrior, Parameter, Posterior, Structure};

const MOST_PERIODS: usize = 8;
const EVENTS_IN_A_PERIOD: f64 = 10.0;
/// Many strata get fewer periods each, so that the matrices stay small.
const MOST_BASELINE_DIRECTIONS: usize = 500;

struct Direction {
    /// The covariate; none for a baseline.
    covariate: Option<usize>,
    /// The columns of draws that move together, with their shares of the direction's value.
    columns: Vec<(usize, f64)>,
}

pub(super) struct Directions {
    all: Vec<Direction>,
    /// Each interval's period.
    pub periods: Vec<usize>,
    /// In each period, each covariate's direction.
    pub of_effect: Vec<Vec<usize>>,
    /// The direction of the first stratum's baseline in the first period. The rest follow in order.
    first_baseline: usize,
    /// The mean of γ.
    pub gamma: f64,
    /// In each interval, the coefficients' means at that γ.
    pub coefficients: Vec<Vec<f64>>,
    /// Each draw's γ less the mean.
    gammas: Vec<f64>,
    /// The factor that takes each draw's coefficients to their scale at the mean γ.
    units: Vec<f64>,
}

impl Directions {
    pub fn new(posterior: &Posterior, data: &Dataset) -> Self {
        let Structure { spec, grid, scales, conditional, .. } = posterior.structure();
        let total = posterior.draws().total();
        let gammas: Vec<f64> = (0..total).map(|draw| posterior.gamma(draw)).collect();
        let gamma = gammas[0] + gammas.iter().map(|g| g - gammas[0]).sum::<f64>() / total as f64;
        let gammas: Vec<f64> = gammas.iter().map(|own| own - gamma).collect();
        let units: Vec<f64> = gammas.iter().map(|excess| scales.rate.powf(-excess)).collect();
        let mean = |j, k| dot(posterior.coefficient(j, k), &units) / total as f64;
        let means = |k| (0..scales.covariates()).map(|j| mean(j, k)).collect();

        let events = events_by_interval(posterior.structure(), data);
        let periods = periods(&events, scales.strata());
        let count = periods[periods.len() - 1] + 1;
        let direction = |covariate, period: Option<usize>, column: &dyn Fn(usize) -> usize| {
            let within = (0..events.len()).filter(|&k| period.is_none_or(|own| periods[k] == own));
            let sum: f64 = within.clone().map(|k| events[k]).sum();
            Direction { covariate, columns: within.map(|k| (column(k), events[k] / sum)).collect() }
        };
        let (mut all, mut of_effect) = (Vec::new(), vec![Vec::new(); count]);
        for j in 0..scales.covariates() {
            let column = |k| posterior.coefficient_column(j, k);
            for (period, directions) in of_effect.iter_mut().enumerate() {
                match (spec.effect(j), period) {
                    (Effect::Varying, _) => all.push(direction(Some(j), Some(period), &column)),
                    (Effect::Dynamic, 0) => all.push(direction(Some(j), None, &column)),
                    (_, 0) => {
                        all.push(Direction { covariate: Some(j), columns: vec![(column(0), 1.0)] })
                    }
                    _ => {}
                }
                directions.push(all.len() - 1);
            }
        }
        let first_baseline = all.len();
        for stratum in (0..scales.strata()).filter(|_| !conditional) {
            let first = posterior.offsets[scales.covariates()] + stratum * grid.intervals();
            all.extend((0..count).map(|period| direction(None, Some(period), &|k| first + k)));
        }
        let coefficients = (0..grid.intervals()).map(means).collect();
        Self { all, periods, of_effect, first_baseline, gamma, coefficients, gammas, units }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// The number of directions of coefficients and curves, which come first.
    pub fn effects(&self) -> usize {
        self.first_baseline
    }

    pub fn of_baseline(&self, stratum: usize, period: usize) -> usize {
        self.first_baseline + stratum * self.of_effect.len() + period
    }

    pub fn columns(&self, direction: usize) -> impl Iterator<Item = usize> {
        self.all[direction].columns.iter().map(|&(column, _)| column)
    }

    /// In a row for each draw, each direction's distance from its mean given that draw's γ.
    pub fn deviations(&self, posterior: &Posterior) -> DMatrix<f64> {
        let mut all = DMatrix::zeros(self.units.len(), self.len());
        let spread = dot(&self.gammas, &self.gammas).max(f64::MIN_POSITIVE);
        for (direction, mut values) in self.all.iter().zip(all.column_iter_mut()) {
            for &(column, share) in &direction.columns {
                add_scaled(values.as_mut_slice(), share, posterior.draws().column(column));
            }
            if direction.covariate.is_some() {
                values.iter_mut().zip(&self.units).for_each(|(value, unit)| *value *= unit);
            }
            values.add_scalar_mut(-values.mean());
            let slope = dot(values.as_slice(), &self.gammas) / spread;
            add_scaled(values.as_mut_slice(), -slope, &self.gammas);
        }
        all
    }

    /// Takes a shift of each draw from the scale at the mean γ to that at its own.
    pub fn in_draws_units(&self, direction: usize, shifts: &[f64]) -> Vec<f64> {
        let is_effect = self.all[direction].covariate.is_some();
        let each = shifts.iter().zip(&self.units);
        each.map(|(shift, unit)| if is_effect { shift / unit } else { *shift }).collect()
    }

    /// Each direction's prior precision. A prior with an unknown scale counts as a normal of the
    /// scale that was found.
    pub fn precisions(&self, posterior: &Posterior) -> Vec<f64> {
        let Structure { spec, scales, .. } = posterior.structure();
        let square = |parameter, centre: f64| {
            let summary = posterior.column_of(parameter).map(|at| &posterior.summaries()[at]);
            summary.map_or(f64::INFINITY, |found| (found.mean - centre).powi(2) + found.sd.powi(2))
        };
        let variance = |j: usize| match (spec.smooth_of(j), spec.coefficient_prior(j)) {
            (Some(smooth), _) => square(Parameter::SmoothSd(smooth), 0.0),
            (_, Some(CoefficientPrior::Normal { sd, .. })) => sd * sd,
            (_, Some(CoefficientPrior::StudentT { df, mean, scale })) => {
                (df * scale * scale + square(Parameter::Coefficient(j), mean)) / (df + 1.0)
            }
            (_, Some(CoefficientPrior::Horseshoe { .. })) => square(Parameter::Coefficient(j), 0.0),
            _ => (COEFFICIENT_SD * scales.rate.powf(self.gamma) / scales.sd(j)).powi(2),
        };
        let of = |own: &Direction| own.covariate.map_or(BASELINE_LEVEL_SD.powi(2), variance);
        self.all.iter().map(|direction| of(direction).recip()).collect()
    }
}

/// The events in each interval, with a sliver more so that none has nothing.
fn events_by_interval(structure: &Structure, data: &Dataset) -> Vec<f64> {
    let mut events = vec![1e-6; structure.grid.intervals()];
    for (row, weight) in data.observations().iter().zip(data.weights()) {
        if row.has_event() {
            events[structure.grid.interval_of(row.left().midpoint(row.right()))] += weight;
        }
    }
    events
}

/// Each interval's period, counted from 0 without gaps. Periods hold about equal shares of events.
fn periods(events: &[f64], strata: usize) -> Vec<usize> {
    let total: f64 = events.iter().sum();
    let wanted = (total / EVENTS_IN_A_PERIOD / strata as f64) as usize;
    let share = total / wanted.min(MOST_BASELINE_DIRECTIONS / strata).clamp(1, MOST_PERIODS) as f64;
    let (mut period, mut held, mut left) = (0, 0.0, total);
    let place = |&own: &f64| {
        if held >= share && left >= share / 2.0 {
            (period, held) = (period + 1, 0.0);
        }
        (held, left) = (held + own, left - own);
        period
    };
    events.iter().map(place).collect()
}
