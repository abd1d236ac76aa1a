//! The summaries of the data on which default priors rest.
//!
//! All are weighted by time at risk, so none changes when a row is split in two or repeated rows
//! become a weight. That time is read on [`EventTimes::clock`], so that no outlier outweighs the rest.

use hazbayes_data::{Dataset, EventTimes, ExposureSums, Grid, Observation, centred_products};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::counts::counts;
use super::levels::Levels;
use super::steps;
use crate::error::require;
use crate::{MANY_STRATA, ModelError};

const EVENTS_TO_STAND_ALONE: f64 = 100.0;

/// The natural scales of a data set on a grid. A *cell* is one interval of one stratum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scales {
    /// The crude event rate `r`: events over time at risk, which offsets multiply.
    pub rate: f64,
    /// The number of events, which sets the horseshoe's global scale.
    #[serde(default)]
    pub events: f64,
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
    #[serde(default)]
    baseline_shares: Vec<f64>,
    /// The interval that holds the median event, where a baseline's overall level has its prior.
    pub central_interval: usize,
    /// Whether there are [`MANY_STRATA`], with too few events for each to stand alone.
    #[serde(default)]
    pub small_strata: bool,
    /// The shape of each group term.
    #[serde(default)]
    pub groups: Vec<GroupScales>,
    #[serde(default)]
    pub(super) levels: Levels,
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

    /// The centre and the unit of what an effect multiplies, as it is sampled and as its default
    /// prior sees it. Without an intercept, a slope's covariate keeps its origin.
    pub fn standardisation(&self, effect: usize) -> (f64, f64) {
        match effect.checked_sub(self.has_intercept.into()).map(|slope| self.slopes[slope]) {
            None => (0.0, 1.0),
            Some(spread) if self.has_intercept => spread,
            Some((mean, sd)) => (0.0, mean.hypot(sd)),
        }
    }
}

impl Scales {
    /// Measures a data set.
    pub fn new(data: &Dataset, grid: &Grid) -> Result<Self, ModelError> {
        Self::measure(data, grid, data.stratum_count(), false)
    }

    /// `strata` is their number, or 1 to pool them. With `may_share_anchors`, small strata are all
    /// anchored at the mean of all who are at risk. A small stratum's own mean jumps whenever
    /// someone leaves, and a prior that wants the hazard there to be smooth would then pull the
    /// coefficients towards zero.
    pub(super) fn measure(
        data: &Dataset,
        grid: &Grid,
        strata: usize,
        may_share_anchors: bool,
    ) -> Result<Self, ModelError> {
        let events = EventTimes::new(data);
        let exposure = |(row, weight): (&Observation, &f64)| {
            let [entry, left, last] =
                [row.entry(), row.left(), row.last()].map(|t| events.clock(t));
            weight * (left - entry + 0.5 * (last - left))
        };
        let exposures: Vec<f64> =
            data.observations().iter().zip(data.weights()).map(exposure).collect();
        let total: f64 = exposures.iter().sum();
        require(total > 0.0, "no row spends any time at risk")?;
        let weighted_mean = |z: &Vec<f64>| hazbayes_mcmc::dot(z, &exposures) / total;
        let spread = |z: &Vec<f64>| {
            let mean = weighted_mean(z);
            (mean, weighted_mean(&z.iter().map(|z| (z - mean).powi(2)).collect()).sqrt())
        };
        let groups = data.groupings().iter().map(|term| GroupScales {
            levels: term.level_count(),
            has_intercept: term.has_intercept(),
            slopes: term.slopes().iter().map(spread).collect(),
        });
        let multipliers = data.offsets().map(|offsets| offsets.iter().map(|o| o.exp()).collect());
        let rate =
            data.events().max(1.0) / (total * multipliers.as_ref().map_or(1.0, weighted_mean));
        require(
            rate.is_normal() || multipliers.is_none(),
            "the offsets are too large or too small to compute with; they are on the log scale",
        )?;
        let means: Vec<f64> = data.covariates().iter().map(weighted_mean).collect();
        let small_strata =
            strata >= MANY_STRATA && data.events() < EVENTS_TO_STAND_ALONE * strata as f64;
        let sharing = if small_strata && may_share_anchors { strata } else { 1 };
        let (anchors, (covariance, baseline_shares)) = rayon::join(
            || anchors(data, grid, &means, strata / sharing).repeat(sharing),
            || {
                let shares = steps::baseline_shares(grid, &events, &counts(data, grid, 1, rate));
                (covariance(data, &means, &exposures, total), shares)
            },
        );
        let (first_entry, last_time) = data.time_range();
        let scales = Self {
            rate,
            events: data.events(),
            first_entry,
            last_time,
            covariance,
            step_shares: steps::shares(grid, |time| events.follow_up_by(time)),
            baseline_shares,
            central_interval: grid.cuts().partition_point(|&cut| events.share_by(cut) < 0.5),
            small_strata,
            groups: groups.collect(),
            levels: Levels::find(data, &means),
            strata,
            anchors,
            means,
        };
        scales.validate(grid)?;
        Ok(scales)
    }

    /// For each cut, the variance of the smooth baseline's step, over the square of
    /// [`Parameter::BaselineSd`](crate::Parameter::BaselineSd). They are larger among the first and
    /// the last events, and where the crude hazard changes abruptly.
    pub fn baseline_shares(&self) -> &[f64] {
        if self.is_of_format_1() { &self.step_shares } else { &self.baseline_shares }
    }

    /// Fits saved in format 1 have the one set of shares for both uses.
    pub(crate) fn is_of_format_1(&self) -> bool {
        self.baseline_shares.is_empty()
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

    /// The correlation matrix of some covariates.
    pub(crate) fn correlation(&self, among: &[usize]) -> DMatrix<f64> {
        DMatrix::from_fn(among.len(), among.len(), |i, j| {
            let (i, j) = (among[i], among[j]);
            self.covariance[i * self.covariates() + j] / (self.sd(i) * self.sd(j))
        })
    }

    pub(crate) fn validate(&self, grid: &Grid) -> Result<(), ModelError> {
        let (p, intervals) = (self.covariates(), grid.intervals());
        let cells = self.strata.saturating_mul(intervals);
        let sized = (1..=crate::MAX_CELLS).contains(&cells)
            && self.covariance.len() == p * p
            && self.anchors.len() == cells * p
            && self.step_shares.len() + 1 == intervals
            && self.baseline_shares().len() + 1 == intervals
            && self.central_interval < intervals;
        require(sized, "the scales do not fit the grid and the covariates")?;
        let values = [
            &self.means,
            &self.covariance,
            &self.anchors,
            &self.step_shares,
            &self.baseline_shares,
        ];
        let finite = values.iter().all(|values| values.iter().all(|value| value.is_finite()));
        let usable = finite && self.rate.is_normal() && self.last_time.is_finite();
        require(usable, "times or covariates are too large or too small to compute with")?;
        for (term, group) in self.groups.iter().enumerate() {
            let varies =
                |(centre, unit): (f64, f64)| unit.is_normal() && unit > 1e-13 * centre.abs();
            require(
                (0..group.effects()).all(|effect| varies(group.standardisation(effect))),
                format!("a slope of group term {} is constant among those at risk", term + 1),
            )?;
        }
        (0..p).try_for_each(|j| {
            let varies = self.sd(j) > 1e-13 * self.means[j].abs();
            require(varies, format!("covariate {} is constant among those at risk", j + 1))
        })?;
        require(self.levels.fit(p), "a two-valued covariate is constant among those at risk")
    }
}

fn covariance(data: &Dataset, means: &[f64], exposures: &[f64], total: f64) -> Vec<f64> {
    let columns: Vec<&[f64]> = data.covariates().iter().map(Vec::as_slice).collect();
    let roots: Vec<f64> = exposures.iter().map(|exposure| (exposure / total).sqrt()).collect();
    let centred = |j: usize, i: usize| roots[i] * (columns[j][i] - means[j]);
    centred_products(&columns, centred, |j, i| roots[i] * columns[j][i]).data.into()
}

/// `strata` is their number, or 1 to pool them.
fn anchors(data: &Dataset, grid: &Grid, means: &[f64], strata: usize) -> Vec<f64> {
    let (p, intervals) = (means.len(), grid.intervals());
    // Each cell holds its exposure, and then its exposure-weighted sum of each centred covariate.
    let (mut sums, mut values) = (ExposureSums::new(grid, strata, p + 1), vec![1.0; p + 1]);
    for (i, row) in data.observations().iter().enumerate().filter(|_| p > 0) {
        for (j, column) in data.covariates().iter().enumerate() {
            values[j + 1] = column[i] - means[j];
        }
        let stratum = if strata > 1 { data.strata()[i] as usize } else { 0 };
        sums.add_row(stratum, row, data.weights()[i], &values);
    }
    let mut anchors = Vec::with_capacity(strata * intervals * p);
    for stratum in sums.finish().chunks_exact(intervals * (p + 1)) {
        let cells: Vec<&[f64]> = stratum.chunks_exact(p + 1).collect();
        let occupied: Vec<usize> = (0..intervals).filter(|&k| cells[k][0] > 0.0).collect();
        for k in 0..intervals {
            // A cell with nobody at risk borrows from the nearest one that has somebody.
            let around =
                occupied.iter().skip(occupied.partition_point(|&other| other < k).max(1) - 1);
            match around.take(2).min_by_key(|other| other.abs_diff(k)).map(|&near| cells[near]) {
                Some(sums) => anchors.extend((0..p).map(|j| means[j] + sums[j + 1] / sums[0])),
                None => anchors.extend(means),
            }
        }
    }
    anchors
}
