use std::ops::Range;

use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::Observation;

/// The most intervals that a [`Grid`] may have.
pub const MAX_INTERVALS: usize = 1000;

/// Why some cuts do not make a [`Grid`].
#[derive(Clone, Debug, Error, PartialEq)]
pub enum GridError {
    /// A cut is not positive, not finite, or not above the one before.
    #[error("cuts must be positive, finite and increasing, but {0} is not")]
    Cut(f64),
    /// There are no intervals, or too many.
    #[error("the number of intervals must be from 1 to {MAX_INTERVALS}, not {0}")]
    Intervals(usize),
}

/// Time cut into intervals `(s[k-1], s[k]]`: the first starts at 0 and the last is open-ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct Grid {
    cuts: Vec<f64>,
}

impl Grid {
    /// A grid with these interior cuts.
    pub fn new(cuts: Vec<f64>) -> Result<Self, GridError> {
        if cuts.len() >= MAX_INTERVALS {
            return Err(GridError::Intervals(cuts.len() + 1));
        }
        let mut previous = 0.0;
        for &cut in &cuts {
            if !(cut.is_finite() && cut > previous) {
                return Err(GridError::Cut(cut));
            }
            previous = cut;
        }
        Ok(Self { cuts })
    }

    /// The interior cuts.
    pub fn cuts(&self) -> &[f64] {
        &self.cuts
    }

    /// The number of intervals, one more than the cuts.
    #[inline]
    pub fn intervals(&self) -> usize {
        self.cuts.len() + 1
    }

    /// Where interval `k` starts.
    pub fn start(&self, k: usize) -> f64 {
        if k == 0 { 0.0 } else { self.cuts[k - 1] }
    }

    /// Where interval `k` ends; infinite for the last.
    pub fn end(&self, k: usize) -> f64 {
        self.cuts.get(k).copied().unwrap_or(f64::INFINITY)
    }

    /// The interval that holds `time`. A time on a cut belongs to the interval that ends there.
    pub fn interval_of(&self, time: f64) -> usize {
        self.cuts.partition_point(|&cut| cut < time)
    }

    /// The intervals in which `(from, to]` spends some time.
    pub fn span(&self, from: f64, to: f64) -> Range<usize> {
        let last = self.interval_of(to);
        let first = if from > 0.0 { self.cuts.partition_point(|&cut| cut <= from) } else { 0 };
        if from < to { first..last + 1 } else { last..last }
    }

    /// The time that `(from, to]` spends in interval `k`.
    pub fn overlap(&self, k: usize, from: f64, to: f64) -> f64 {
        (to.min(self.end(k)) - from.max(self.start(k))).max(0.0)
    }

    /// The intervals whose hazard enters this row's likelihood.
    pub fn touched(&self, row: &Observation) -> Range<usize> {
        let span = self.span(row.entry(), row.last());
        if span.is_empty() && row.has_event() { span.start..span.start + 1 } else { span }
    }
}

impl TryFrom<Vec<f64>> for Grid {
    type Error = GridError;

    fn try_from(cuts: Vec<f64>) -> Result<Self, GridError> {
        Self::new(cuts)
    }
}

impl From<Grid> for Vec<f64> {
    fn from(grid: Grid) -> Self {
        grid.cuts
    }
}
