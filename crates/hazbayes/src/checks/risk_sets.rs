//! Who is at risk at each event time, and the Kaplan-Meier estimate that follows.

use std::ops::Range;

use hazbayes_data::{Dataset, Observation};
use rayon::prelude::*;

use super::ranks::Ranks;

/// The distinct event times, and each row's place among them. A grouped event counts at the end of
/// its period.
pub(super) struct RiskSets<'a> {
    data: &'a Dataset,
    times: Ranks,
    /// The event times at which each row is at risk. If it has an event, that is the last.
    pub spans: Vec<Range<u32>>,
}

/// A Kaplan-Meier estimate at one time.
pub(super) struct KaplanMeier {
    pub survival: f64,
    /// Greenwood's variance of its logarithm.
    pub log_variance: f64,
    /// At each event time that counts, how far survival falls for each unit of weight that fails.
    pub falls: Vec<f64>,
}

/// The time just after which a row is at risk. An event at the entry time must have been at risk.
pub(super) fn at_risk_after(row: &Observation) -> f64 {
    let is_instant = row.has_event() && row.entry() == row.right();
    if row.entry() == 0.0 || is_instant { row.entry().next_down() } else { row.entry() }
}

impl<'a> RiskSets<'a> {
    pub fn new(data: &'a Dataset) -> Self {
        let rows = data.observations();
        let times =
            Ranks::new(rows.iter().map(|row| row.right()).filter(|t| t.is_finite()).collect());
        let after = |time: f64| times.up_to(time) as u32;
        let spans = rows.par_iter().map(|row| after(at_risk_after(row))..after(row.last()));
        Self { data, spans: spans.collect(), times }
    }

    /// The event times in `(given, time]`. Nobody is known to have survived time 0.
    pub fn between(&self, given: f64, time: f64) -> Range<usize> {
        (if given > 0.0 { self.times.up_to(given) } else { 0 })..self.times.up_to(time)
    }

    /// The estimate from some rows, over some of the event times.
    pub fn kaplan_meier(&self, rows: &[usize], counted: Range<usize>) -> KaplanMeier {
        let (mut joining, mut failing) = (vec![0.0; counted.len() + 1], vec![0.0; counted.len()]);
        let place = |index: u32| (index as usize).clamp(counted.start, counted.end) - counted.start;
        for &row in rows {
            let (span, weight) = (&self.spans[row], self.data.weights()[row]);
            joining[place(span.start)] += weight;
            joining[place(span.end)] -= weight;
            if self.data.observations()[row].has_event()
                && counted.contains(&(span.end as usize - 1))
            {
                failing[span.end as usize - 1 - counted.start] += weight;
            }
        }
        let (mut at_risk, mut survival, mut log_variance) = (0.0, 1.0, 0.0);
        for (fall, joined) in failing.iter_mut().zip(joining) {
            at_risk += joined;
            if *fall > 0.0 {
                let (failed, left) = (*fall, (at_risk - *fall).max(0.0));
                *fall = survival / at_risk;
                survival *= left / at_risk;
                log_variance += failed / (at_risk * left);
            }
        }
        KaplanMeier { survival, log_variance, falls: failing }
    }
}
