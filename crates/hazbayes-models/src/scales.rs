//! The summaries of the data on which default priors rest.
//!
//! All are weighted by time at risk, so none changes when a row is split in two or repeated rows
//! become a weight.

use hazbayes_data::{Dataset, EventTimes, Grid};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{MANY_STRATA, ModelError};

const EVENTS_TO_STAND_ALONE: f64 = 100.0;

/// The natural scales of a data set on a grid. A *cell* is one interval of one stratum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scales {
    /// The crude event rate `r`: events over time at risk.
    pub rate: f64,
    /// The earliest entry.
    pub first_entry: f64,
    /// The last finite time.
    pub last_time: f64,
    /// Each covariate's mean.
    pub means: Vec<f64>,
    /// The covariates' covariance matrix, by rows.
    pub covariance: Vec<f64>,
    /// For each cut, the share of the follow-up between the middles of the intervals on its sides.
    /// Follow-up is measured half in time and half in events.
    pub step_shares: Vec<f64>,
    /// The interval that holds the median event, where a baseline's overall level has its prior.
    pub central_interval: usize,
    /// Whether there are [`MANY_STRATA`], with too few events for each to stand alone.
    #[serde(default)]
    pub small_strata: bool,
    /// The shape of each group term.
    #[serde(default)]
    pub groups: Vec<GroupScales>,
    strata: usize,
    anchors: Vec<f64>,
}

/// The shape of a group term, and the scales of its slopes' covariates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupScales {
    /// The number of levels.
    pub levels: usize,
    /// Whether a level's first effect is an intercept.
    pub has_intercept: bool,
    /// The mean and the standard deviation of each slope's covariate.
    pub slopes: Vec<(f64, f64)>,
}

impl GroupScales {
    /// The effects of each level: its intercept, if any, and then its slopes.
    pub fn effects(&self) -> usize {
        usize::from(self.has_intercept) + self.slopes.len()
    }
}

impl Scales {
    /// Measures a data set.
    pub fn new(data: &Dataset, grid: &Grid) -> Result<Self, ModelError> {
        let exposures: Vec<f64> = data.exposures().collect();
        let total: f64 = exposures.iter().sum();
        require(total > 0.0, "no row spends any time at risk")?;
        let weighted_mean = |z: &Vec<f64>| hazbayes_mcmc::dot(z, &exposures) / total;
        let means: Vec<f64> = data.covariates().iter().map(weighted_mean).collect();
        let (first_entry, last_time) = data.time_range();
        let events = EventTimes::new(data);
        let spread = |z: &Vec<f64>| {
            let mean = weighted_mean(z);
            (mean, weighted_mean(&z.iter().map(|z| (z - mean).powi(2)).collect()).sqrt())
        };
        let groups = data.groupings().iter().map(|term| GroupScales {
            levels: term.level_count(),
            has_intercept: term.has_intercept(),
            slopes: term.slopes().iter().map(spread).collect(),
        });
        let scales = Self {
            groups: groups.collect(),
            rate: data.events().max(1.0) / total,
            first_entry,
            last_time,
            covariance: covariance(data, &means, &exposures, total),
            step_shares: step_shares(grid, &events, first_entry, last_time),
            central_interval: grid.cuts().partition_point(|&cut| events.share_by(cut) < 0.5),
            small_strata: data.stratum_count() >= MANY_STRATA
                && data.events() < EVENTS_TO_STAND_ALONE * data.stratum_count() as f64,
            strata: data.stratum_count(),
            anchors: anchors(data, grid, &means, data.stratum_count()),
            means,
        };
        scales.validate(grid)?;
        Ok(scales)
    }

    /// Anchors every stratum at the mean of all who are at risk.
    ///
    /// A small stratum's own mean jumps whenever someone leaves, and a prior that wants the hazard
    /// there to be smooth would then pull the coefficients towards zero.
    pub(crate) fn pool_anchors(&mut self, data: &Dataset, grid: &Grid) {
        self.anchors = anchors(data, grid, &self.means, 1).repeat(self.strata);
    }

    /// The number of covariates.
    pub fn covariates(&self) -> usize {
        self.means.len()
    }

    /// The number of strata.
    pub fn strata(&self) -> usize {
        self.strata
    }

    /// A covariate's standard deviation.
    pub fn sd(&self, covariate: usize) -> f64 {
        self.covariance[covariate * (self.covariates() + 1)].sqrt()
    }

    /// The mean covariates of those at risk in a cell, at which its baseline is sampled.
    ///
    /// A hazard that is positive for everyone at risk is positive here too, which an anchor shared
    /// by all intervals would not promise. At γ = 0 that is no concern, and small strata share anchors.
    pub fn anchor(&self, stratum: usize, interval: usize) -> &[f64] {
        let cell = stratum * (self.step_shares.len() + 1) + interval;
        &self.anchors[cell * self.covariates()..][..self.covariates()]
    }

    pub(crate) fn correlation(&self) -> DMatrix<f64> {
        let p = self.covariates();
        DMatrix::from_fn(p, p, |i, j| self.covariance[i * p + j] / (self.sd(i) * self.sd(j)))
    }

    pub(crate) fn validate(&self, grid: &Grid) -> Result<(), ModelError> {
        let (p, intervals) = (self.covariates(), grid.intervals());
        let cells = self.strata.saturating_mul(intervals);
        let sized = (1..=crate::MAX_CELLS).contains(&cells)
            && self.covariance.len() == p * p
            && self.anchors.len() == cells * p
            && self.step_shares.len() + 1 == intervals
            && self.central_interval < intervals;
        require(sized, "the scales do not fit the grid and the covariates")?;
        let values = [&self.means, &self.covariance, &self.anchors, &self.step_shares];
        let finite = values.iter().all(|values| values.iter().all(|value| value.is_finite()));
        let usable = finite && self.rate.is_normal() && self.last_time.is_finite();
        require(usable, "times or covariates are too large or too small to compute with")?;
        (0..p).try_for_each(|j| {
            let varies = self.sd(j) > 1e-13 * self.means[j].abs();
            require(varies, format!("covariate {} is constant among those at risk", j + 1))
        })
    }
}

fn covariance(data: &Dataset, means: &[f64], exposures: &[f64], total: f64) -> Vec<f64> {
    const ROWS_AT_A_TIME: usize = 512;
    let p = means.len();
    let mut sums = DMatrix::<f64>::zeros(p, p);
    for (chunk, exposures) in exposures.chunks(ROWS_AT_A_TIME).enumerate() {
        let roots: Vec<f64> = exposures.iter().map(|exposure| (exposure / total).sqrt()).collect();
        let rows = DMatrix::from_fn(roots.len(), p, |i, j| {
            roots[i] * (data.covariates()[j][chunk * ROWS_AT_A_TIME + i] - means[j])
        });
        sums += rows.tr_mul(&rows);
    }
    sums.as_slice().to_vec()
}

fn step_shares(grid: &Grid, events: &EventTimes, first: f64, last: f64) -> Vec<f64> {
    // Cuts outside the follow-up still need steps, but must not swamp those inside it.
    let floor = 0.05 / grid.intervals() as f64;
    let widths: Vec<f64> = (0..grid.intervals())
        .map(|k| {
            let in_events = events.share_by(grid.end(k)) - events.share_by(grid.start(k));
            (0.5 * (in_events + grid.overlap(k, first, last) / (last - first))).max(floor)
        })
        .collect();
    widths.windows(2).map(|pair| 0.5 * (pair[0] + pair[1])).collect()
}

/// `strata` is their number, or 1 to pool them.
fn anchors(data: &Dataset, grid: &Grid, means: &[f64], strata: usize) -> Vec<f64> {
    let (p, intervals) = (means.len(), grid.intervals());
    // Each cell holds its exposure, and then its exposure-weighted sum of each centred covariate.
    let mut sums = vec![0.0; strata * intervals * (p + 1)];
    let mut values = vec![1.0; p + 1];
    for (i, row) in data.observations().iter().enumerate() {
        for (j, column) in data.covariates().iter().enumerate() {
            values[j + 1] = column[i] - means[j];
        }
        for k in grid.span(row.entry(), row.last()) {
            let time =
                grid.overlap(k, row.entry(), row.left()) + grid.overlap(k, row.entry(), row.last());
            let cell = data.strata()[i] as usize % strata * intervals + k;
            hazbayes_mcmc::add_scaled(
                &mut sums[cell * (p + 1)..],
                data.weights()[i] * time,
                &values,
            );
        }
    }
    let mut anchors = Vec::with_capacity(strata * intervals * p);
    for stratum in sums.chunks_exact(intervals * (p + 1)) {
        let cells: Vec<&[f64]> = stratum.chunks_exact(p + 1).collect();
        for k in 0..intervals {
            // A cell with nobody at risk borrows from the nearest one that has somebody.
            let occupied = (0..intervals).filter(|&other| cells[other][0] > 0.0);
            match occupied.min_by_key(|other| other.abs_diff(k)).map(|nearest| cells[nearest]) {
                Some(sums) => anchors.extend((0..p).map(|j| means[j] + sums[j + 1] / sums[0])),
                None => anchors.extend(means),
            }
        }
    }
    anchors
}
