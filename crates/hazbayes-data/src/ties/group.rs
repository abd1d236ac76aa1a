//! Turning recorded times into periods.

use std::collections::HashMap;

use super::periods::{Period, are_alike};
use super::{Lattice, Rounded, Rounding};
use crate::{Censoring, Dataset, Observation};

impl Lattice {
    /// The same rows, with each exact event turned into its period.
    ///
    /// Those at risk in a period are those whom Kaplan-Meier counts at its recorded time. So a row
    /// that is censored, or split, inside a period moves to one of its ends. A subject who first
    /// enters inside a period that ends at its recorded time is at risk from then.
    pub fn group(&self, data: &Dataset) -> Dataset {
        let mut rows = data.observations().to_vec();
        let mut order: Vec<usize> = (0..rows.len()).collect();
        if data.subjects().is_some() || rows.iter().any(|row| row.entry() > 0.0) {
            // Times are not negative, so their bits sort as they do.
            let key = |row: Observation| [row.entry(), row.last(), row.right()].map(f64::to_bits);
            order.sort_by_cached_key(|&i| key(rows[i]));
        }
        // Where rows' ends have moved, so that the rows which continue them can follow. Without
        // ids, any row that starts where another ends is taken to continue it.
        let mut moved = HashMap::<_, f64>::new();
        for i in order {
            let (row, subject) = (rows[i], data.subjects().map(|subjects| subjects[i]));
            let can_continue = subject.is_some() || row.entry() > 0.0;
            let continued = can_continue.then(|| moved.get(&(subject, row.entry().to_bits())));
            let entry = match (continued.flatten(), self.rounded) {
                (Some(&end), _) => end,
                (None, Rounded::Down) if row.entry() > 0.0 => self.survived_to(row.entry()),
                (None, _) => row.entry(),
            };
            rows[i] = self.group_row(&row, entry);
            if rows[i].last() != row.last() {
                let end = moved.entry((subject, row.last().to_bits())).or_insert(f64::INFINITY);
                *end = end.min(rows[i].last());
            }
        }
        data.with_rows(rows.into_iter().enumerate()).expect("a data set has rows")
    }

    /// An account of what [`Lattice::group`] does to `data`.
    pub fn rounding(&self, data: &Dataset) -> Rounding {
        let lengths: Vec<f64> = self.periods.iter().map(|p| p.end - p.start).collect();
        let exact = data.observations().iter().filter(|row| row.censoring() == Censoring::Exact);
        let (grouped, still_exact): (Vec<&Observation>, Vec<_>) =
            exact.partition(|row| self.period_of(row.right()).is_some());
        let is_at_entry = |row: &&&Observation| row.entry() > 0.0 && row.entry() == row.right();
        Rounding {
            direction: self.rounded,
            periods: lengths.len(),
            step: are_alike(&lengths).then(|| lengths.iter().sum::<f64>() / lengths.len() as f64),
            exact_events: still_exact.len(),
            events_at_entry: grouped.iter().filter(is_at_entry).count(),
        }
    }

    /// The period in which something recorded at `time` happened.
    pub(super) fn period_of(&self, time: f64) -> Option<Period> {
        let is_up = self.rounded == Rounded::Up;
        let is_past = |edge: f64| if is_up { edge < time } else { edge <= time };
        let period = self.periods.get(self.periods.partition_point(|p| is_past(p.end)))?;
        is_past(period.start).then_some(*period)
    }

    /// How long a row censored at `time` is known to have been free of the event.
    fn survived_to(&self, time: f64) -> f64 {
        match (self.period_of(time), self.rounded) {
            (Some(period), Rounded::Up) if time < period.end => period.start,
            (Some(period), _) => period.end,
            (None, _) => time,
        }
    }

    fn group_row(&self, row: &Observation, entry: f64) -> Observation {
        let (left, right) = match (row.censoring(), self.period_of(row.last())) {
            (Censoring::Right, _) => (self.survived_to(row.left()), f64::INFINITY),
            (Censoring::Exact, Some(period)) if entry < period.end => (period.start, period.end),
            (Censoring::Exact, Some(_)) => (entry, f64::INFINITY),
            _ => (row.left(), row.right()),
        };
        Observation::interval(entry, left.max(entry), right.max(entry))
            .expect("the times are in order")
    }
}
