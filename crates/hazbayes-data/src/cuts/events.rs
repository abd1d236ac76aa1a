//! When events happen, and the measures of follow-up that rest on that.

use crate::Dataset;

/// The clock runs true for twice the time that this share of events take, in hundredths.
const BULK: usize = 98;
/// The units of detail, for each fourth root of the events, that go to the first events, to the
/// last events, to all events alike, and to all times alike.
const DETAIL: [f64; 4] = [3.0, 2.0, 1.0, 1.5];

/// Distinct positive times in order, with the events up to each.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub(super) times: Vec<f64>,
    pub(super) cumulative: Vec<f64>,
}

impl Tally {
    fn new(masses: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut masses: Vec<_> = masses.filter(|&(time, _)| time > 0.0).collect();
        // The bits of positive numbers are in the numbers' order, and quicker to compare.
        masses.sort_unstable_by_key(|mass| mass.0.to_bits());
        let mut total = 0.0;
        let (times, cumulative) = (masses.chunk_by(|a, b| a.0 == b.0))
            .map(|tied| {
                total += tied.iter().map(|mass| mass.1).sum::<f64>();
                (tied[0].0, total)
            })
            .unzip();
        Self { times, cumulative }
    }

    pub(super) fn total(&self) -> f64 {
        self.cumulative.last().copied().unwrap_or(0.0)
    }

    /// The events at the first `count` times.
    pub(super) fn first(&self, count: usize) -> f64 {
        count.checked_sub(1).map_or(0.0, |last| self.cumulative[last])
    }

    pub(super) fn by(&self, time: f64) -> f64 {
        self.first(self.times.partition_point(|&event| event <= time))
    }

    /// The place of the first time by which `k` in `parts` of the events have happened.
    pub(super) fn quantile(&self, k: usize, parts: usize) -> Option<usize> {
        let target = self.cumulative.last()? * k as f64;
        Some(self.cumulative.partition_point(|&mass| mass * (parts as f64) < target))
    }
}

/// The distribution of event times, in which a bracketed event is shared between its two ends.
#[derive(Clone, Debug)]
pub struct EventTimes {
    pub(super) shared: Tally,
    /// With brackets, the same events each at its right end.
    right_ends: Option<Tally>,
    /// The earliest entry and the last finite time.
    pub(super) range: (f64, f64),
    horizon: f64,
}

impl EventTimes {
    /// Collects the events of all strata.
    pub fn new(data: &Dataset) -> Self {
        let rows =
            data.observations().iter().zip(data.weights()).filter(|(row, _)| row.has_event());
        let at_right = Tally::new(rows.clone().map(|(row, &weight)| (row.right(), weight)));
        let (shared, right_ends) = if rows.clone().any(|(row, _)| row.is_bracketed()) {
            let halves = rows
                .flat_map(|(row, weight)| [row.left(), row.right()].map(|end| (end, weight / 2.0)));
            (Tally::new(halves), Some(at_right))
        } else {
            (at_right, None)
        };
        let range = data.time_range();
        // With few events, the quantile is the one before the last, so that it is no outlier.
        let index = shared.quantile(BULK, 100).map(|i| i.min(shared.times.len().max(4) - 2));
        let bulk = index.map(|i| shared.times[i]).filter(|&bulk| bulk > range.0);
        let horizon = bulk.map_or(f64::INFINITY, |bulk| 2.0 * bulk - range.0);
        Self { shared, right_ends, range, horizon }
    }

    /// The times by which events are known to have happened.
    pub(super) fn ends(&self) -> &Tally {
        self.right_ends.as_ref().unwrap_or(&self.shared)
    }

    pub(super) fn has_ranges(&self) -> bool {
        self.right_ends.is_some()
    }

    /// The share of events at or before `time`.
    pub fn share_by(&self, time: f64) -> f64 {
        let count = self.shared.by(time);
        if count > 0.0 { count / self.shared.total() } else { 0.0 }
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
        let (root, total, count) =
            (|x: f64| x.sqrt().sqrt(), self.shared.total(), self.shared.by(time));
        let parts = [
            root(1.0 + count) - 1.0,
            root(1.0 + total) - root(1.0 + total - count),
            root(total) * self.share_by(time),
            root(total) * self.clock_share(time),
        ];
        parts.iter().zip(DETAIL).map(|(part, weight)| part * weight).sum()
    }

    /// The time that makes one unit of [`Self::detail_by`] where there are no events.
    pub(super) fn time_for_a_unit(&self) -> f64 {
        (self.clock(self.range.1) - self.range.0)
            / (DETAIL[3] * self.shared.total().max(1.0).powf(0.25))
    }

    /// Whether some event's range is open just after `time`.
    fn is_in_a_range(&self, time: f64) -> bool {
        let to_come = |tally: &Tally| tally.total() - tally.by(time);
        to_come(self.ends()) - to_come(&self.shared) > 1e-9 * self.ends().total()
    }

    /// `time` itself or, if it lies in some event's range, the nearest end of a range.
    pub(super) fn outside_ranges(&self, time: f64) -> f64 {
        let ends = &self.shared.times;
        let next = ends.partition_point(|&end| end < time).min(ends.len().max(1) - 1);
        match (next.checked_sub(1).map(|i| ends[i]), ends.get(next)) {
            _ if !self.is_in_a_range(time) => time,
            // The margin lets the earlier win a draw, whatever the rounding.
            (Some(before), Some(&after)) if time - before < (after - time) * (1.0 + 1e-6) => before,
            (_, after) => after.copied().unwrap_or(time),
        }
    }

    /// Whether no event can have happened in `(from, to]`. Some may have at time 0.
    pub(super) fn is_quiet(&self, from: f64, to: f64) -> bool {
        let ends = &self.shared.times;
        let opens = ends.get(ends.partition_point(|&end| end <= from)).is_some_and(|&end| end < to);
        from > 0.0
            && !opens
            && !self.is_in_a_range(from)
            && self.ends().by(to) == self.ends().by(from)
    }

    /// The share of follow-up by `time` on the [`Self::clock`].
    pub fn clock_share(&self, time: f64) -> f64 {
        let (first, last) = self.range;
        let share = (self.clock(time.clamp(first, last)) - first) / (self.clock(last) - first);
        if first < last { share } else { 0.0 }
    }
}
