//! The one pass over the rows that asks the fit what it expects of each.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hazbayes_data::Observation;
use hazbayes_mcmc::{Monitor, Progress};
use hazbayes_models::{Expectations, Expected, Profile};
use rayon::prelude::*;

use crate::Error;
use crate::cohort::Cohort;

const ROWS_IN_A_BATCH: usize = 256;

/// What is wanted of each row.
pub(super) struct Questions<'a> {
    /// The times that divide the follow-up into periods.
    pub edges: &'a [f64],
    /// The time from which survival is predicted, and the times to which.
    pub given: f64,
    pub times: &'a [f64],
    /// The stretch of time whose cumulative hazard ranks the rows.
    pub ranking: [f64; 2],
}

/// Posterior means, a record for each row.
pub(super) struct Answers {
    values: Vec<f64>,
    periods: usize,
    /// The number of periods if any event is bracketed, and otherwise 0.
    bracketed: usize,
    width: usize,
}

impl Answers {
    pub fn new(
        expectations: &Expectations,
        cohort: Cohort,
        questions: &Questions,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        let (rows, periods) = (cohort.data.observations(), questions.edges.len() + 1);
        let bracketed = if rows.iter().any(Observation::is_bracketed) { periods } else { 0 };
        let width = 1 + periods + bracketed + questions.times.len();
        let (mut values, finished) = (vec![0.0; rows.len() * width], AtomicUsize::new(0));
        let batches = values.par_chunks_mut(ROWS_IN_A_BATCH * width).enumerate();
        batches.try_for_each(|(batch, records)| {
            let mut worker = expectations.worker();
            for (row, record) in (batch * ROWS_IN_A_BATCH..).zip(records.chunks_mut(width)) {
                if monitor.interrupted() {
                    return Err(Error::Interrupted);
                }
                let (who, [from, to]) = (cohort.profile(row), questions.ranking);
                let (risk, rest) = record.split_at_mut(1);
                let (hazards, survival) = rest.split_at_mut(periods + bracketed);
                worker.log_cumulative(&who, from, &[to], risk);
                by_period(&mut worker, &who, &rows[row], questions.edges, hazards);
                if !survival.is_empty() {
                    worker.survival(&who, questions.given, questions.times, survival);
                }
            }
            let done = finished.fetch_add(ROWS_IN_A_BATCH, Relaxed) + records.len() / width;
            monitor.progress(Progress { done: done.min(rows.len()), planned: rows.len() });
            Ok(())
        })?;
        Ok(Self { values, periods, bracketed, width })
    }

    fn record(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    /// A score that orders the rows of one stratum by their risk.
    pub fn risk(&self, row: usize) -> f64 {
        self.record(row)[0]
    }

    /// In each period, the cumulative hazard that the row is known to have survived.
    pub fn survived(&self, row: usize) -> &[f64] {
        &self.record(row)[1..][..self.periods]
    }

    /// In each period, the cumulative hazard within the bracket that holds the row's event.
    pub fn in_bracket(&self, row: usize) -> &[f64] {
        &self.record(row)[1 + self.periods..][..self.bracketed]
    }

    /// Survival to each time.
    pub fn survival(&self, row: usize) -> &[f64] {
        &self.record(row)[1 + self.periods + self.bracketed..]
    }
}

/// Fills in [`Answers::survived`] and then [`Answers::in_bracket`].
fn by_period(
    worker: &mut Expected,
    who: &Profile,
    row: &Observation,
    edges: &[f64],
    out: &mut [f64],
) {
    let mut ends: Vec<f64> = Vec::with_capacity(edges.len() + 2);
    for (from, to) in [(row.entry(), row.left()), (row.left(), row.last())] {
        ends.extend(edges.iter().filter(|&&edge| from < edge && edge < to));
        ends.extend((from < to).then_some(to));
    }
    let (mut totals, mut before) = (vec![0.0; ends.len()], 0.0);
    worker.cumulative(who, row.entry(), &ends, &mut totals);
    for (end, total) in ends.into_iter().zip(totals) {
        let part = if end <= row.left() { 0 } else { edges.len() + 1 };
        out[part + period_of(edges, end)] += (total - before).max(0.0);
        before = total;
    }
}

/// A time on an edge belongs to the period that ends there.
pub(super) fn period_of(edges: &[f64], time: f64) -> usize {
    edges.partition_point(|&edge| edge < time)
}
