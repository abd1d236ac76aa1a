//! Survival estimated with no model, to hold a fit against.

mod maximise;
mod occupation;
mod support;

pub use occupation::{StateEstimate, StateStep};
use support::Problem;

use crate::Dataset;

/// Hazards below this are what the iteration leaves of a zero.
const LEAST_HAZARD: f64 = 1e-12;

/// One fall of a [`SurvivalEstimate`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurvivalStep {
    /// Where the fall may begin. The data do not say how it is spread from here to `to`.
    pub from: f64,
    /// Where the fall is complete; equal to `from` at an exact event time.
    pub to: f64,
    /// Survival from `to` until the next step.
    pub survival: f64,
}

/// The nonparametric maximum likelihood estimate of survival, with weights and delayed entry.
///
/// It is the Kaplan-Meier estimate when every event time is exact, and otherwise Turnbull's, with
/// Frydman's correction for truncation.
///
/// ```
/// use hazbayes_data::{Dataset, Observation, SurvivalEstimate};
///
/// let rows = [(2.0, true), (3.0, false), (5.0, true), (7.0, false)];
/// let rows = rows.map(|(time, event)| Observation::followed(0.0, time, event).unwrap());
/// let estimate = SurvivalEstimate::new(&Dataset::new(rows.to_vec(), vec![]).unwrap(), 0.0);
/// assert!((estimate.at(6.0) - 0.375).abs() < 1e-12);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SurvivalEstimate {
    /// The time to which survival is taken as given.
    pub start: f64,
    /// The last finite time in the rows, or `start` if that is later.
    pub end: f64,
    /// The falls, in order of time. Survival is 1 before the first.
    pub steps: Vec<SurvivalStep>,
    /// Whether some row is left- or interval-censored, which makes this Turnbull's estimate.
    pub bracketed: bool,
}

impl SurvivalEstimate {
    /// The estimate from every row, given survival to `start`. Strata and covariates are ignored.
    ///
    /// With delayed entry, a `start` after the earliest entries keeps their tiny risk sets from
    /// deciding the whole curve.
    pub fn new(data: &Dataset, start: f64) -> Self {
        Self::of_rows(data, 0..data.rows(), start)
    }

    /// The estimate from some rows, given survival to `start`.
    ///
    /// # Panics
    /// If `data` has no such row.
    pub fn of_rows(data: &Dataset, rows: impl IntoIterator<Item = usize>, start: f64) -> Self {
        let weighted = |row: usize| (data.observations()[row], data.weights()[row]);
        let rows: Vec<_> = rows.into_iter().map(weighted).collect();
        let problem = Problem::new(&rows);
        let mut survival = 1.0;
        let mut steps = Vec::new();
        for (&(from, to), hazard) in problem.cells.iter().zip(maximise::hazards(&problem)) {
            // Nobody is known to have survived time 0, so an event there counts from a start of 0.
            if hazard > LEAST_HAZARD && (to > start || start <= 0.0) && survival > 0.0 {
                survival *= (-hazard).exp();
                steps.push(SurvivalStep { from: from.max(start), to, survival });
            }
        }
        let end = rows.iter().fold(start, |end, (row, _)| row.last().max(end));
        Self { start, end, steps, bracketed: rows.iter().any(|(row, _)| row.is_bracketed()) }
    }

    /// Survival past `time`. Within a step it is the value before the fall.
    pub fn at(&self, time: f64) -> f64 {
        let complete = self.steps.partition_point(|step| step.to <= time);
        self.steps[..complete].last().map_or(1.0, |step| step.survival)
    }
}
