//! When events happen, and the measures of follow-up that rest on that.

use crate::{Censoring, Dataset};

/// The clock runs true for twice the time that this share of events take, in hundredths.
const BULK: usize = 98;
/// The units of detail, for each fourth root of the events, that go to the first events, to the
/// last events, to all events alike, and to all times alike.
const DETAIL: [f64; 4] = [3.0, 2.0, 1.0, 1.5];

/// The distribution of event times, in which a bracketed event is shared between its two ends.
#[derive(Clone, Debug)]
pub struct EventTimes {
    /// The distinct positive times, and the events up to each.
    pub(super) times: Vec<f64>,
    pub(super) cumulative: Vec<f64>,
    pub(super) has_ranges: bool,
    /// The earliest entry and the last finite time.
    pub(super) range: (f64, f64),
    horizon: f64,
}

impl EventTimes {
    /// Collects the events of all strata.
    pub fn new(data: &Dataset) -> Self {
        let (mut masses, mut has_ranges) = (Vec::new(), false);
        for (row, &weight) in data.observations().iter().zip(data.weights()) {
            match row.censoring() {
                Censoring::Right => {}
                Censoring::Exact => masses.push((row.right(), weight)),
                Censoring::Left | Censoring::Interval => {
                    masses.extend([(row.left(), weight / 2.0), (row.right(), weight / 2.0)]);
                    has_ranges = true;
                }
            }
        }
        masses.retain(|&(time, _)| time > 0.0);
        // The bits of positive numbers are in the numbers' order, and quicker to compare.
        masses.sort_unstable_by_key(|mass| mass.0.to_bits());
        let mut total = 0.0;
        let (times, cumulative) = (masses.chunk_by(|a, b| a.0 == b.0))
            .map(|tied| {
                total += tied.iter().map(|mass| mass.1).sum::<f64>();
                (tied[0].0, total)
            })
            .unzip();
        let range = data.time_range();
        let mut events = Self { times, cumulative, has_ranges, range, horizon: f64::INFINITY };
        // With few events, the quantile is the one before the last, so that it is no outlier.
        let index = events.quantile_index(BULK, 100).map(|i| i.min(events.times.len().max(4) - 2));
        if let Some(bulk) = index.map(|i| events.times[i]).filter(|&bulk| bulk > range.0) {
            events.horizon = 2.0 * bulk - range.0;
        }
        events
    }

    /// The share of events at or before `time`.
    pub fn share_by(&self, time: f64) -> f64 {
        let count = self.count_by(time);
        if count > 0.0 { count / self.total() } else { 0.0 }
    }

    /// Time as it counts towards default cuts and priors. It is `time` itself until long after
    /// nearly all events, and then slows to a halt, so that an outlying time changes little else.
    pub fn clock(&self, time: f64) -> f64 {
        if time <= self.horizon {
            return time;
        }
        let bulk = 0.5 * (self.horizon - self.range.0);
        self.horizon + bulk / (1.0 + bulk / (time - self.horizon))
    }

    /// The share of follow-up by `time`, measured half on the [`Self::clock`] and half in events.
    pub fn follow_up_by(&self, time: f64) -> f64 {
        0.5 * (self.share_by(time) + self.clock_share(time))
    }

    /// The number of intervals that follow-up deserves by `time`.
    ///
    /// A stepped hazard biases a coefficient as `1/K²` while a standard error falls as `1/√d`, so
    /// the total grows as `d^¼`. Within an interval it biases survival most where events begin and
    /// end, and the fourth root of the count from either end keeps that to a part of its error too.
    pub fn detail_by(&self, time: f64) -> f64 {
        let (root, total, count) = (|x: f64| x.sqrt().sqrt(), self.total(), self.count_by(time));
        let parts = [
            root(1.0 + count) - 1.0,
            root(1.0 + total) - root(1.0 + total - count),
            root(total) * self.share_by(time),
            root(total) * self.clock_share(time),
        ];
        parts.iter().zip(DETAIL).map(|(part, weight)| part * weight).sum()
    }

    pub(super) fn total(&self) -> f64 {
        self.cumulative.last().copied().unwrap_or(0.0)
    }

    pub(super) fn count_by(&self, time: f64) -> f64 {
        let before = self.times.partition_point(|&event| event <= time);
        before.checked_sub(1).map_or(0.0, |last| self.cumulative[last])
    }

    /// The first time by which `k` in `parts` of the events have happened.
    pub(super) fn quantile(&self, k: usize, parts: usize) -> Option<f64> {
        self.quantile_index(k, parts).map(|index| self.times[index])
    }

    pub(super) fn quantile_index(&self, k: usize, parts: usize) -> Option<usize> {
        let target = self.cumulative.last()? * k as f64;
        Some(self.cumulative.partition_point(|&mass| mass * (parts as f64) < target))
    }

    fn clock_share(&self, time: f64) -> f64 {
        let (first, last) = self.range;
        let share = (self.clock(time.clamp(first, last)) - first) / (self.clock(last) - first);
        if first < last { share } else { 0.0 }
    }
}
