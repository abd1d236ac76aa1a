//! Choosing cuts from the data.
//!
//! Every cut is a time in the data, and nothing here changes when a row is split in two or
//! repeated rows become a weight.

use crate::{Censoring, Dataset, Grid, GridError, MAX_INTERVALS};

const MOST_DEFAULT_INTERVALS: f64 = 40.0;
/// Strata too small to show a shape alone still show one together. They get 16 intervals where
/// that makes no more cells than this, and at least 8.
const CELLS_FOR_A_SHARED_SHAPE: usize = 1000;
/// A covariate's arrival or departure earns a cut when this share of exposure lies beyond it.
const EXPOSURE_BEYOND_BREAK: f64 = 0.02;
/// A side whose rows merely ran out has not departed: this many must be censored at its last time.
const ROWS_IN_A_DEPARTURE: f64 = 5.0;
const MOST_BREAKS: usize = 10;

impl Grid {
    /// The default grid: about `4 d^¼` intervals for `d` events in a stratum, placed as by
    /// [`Grid::with_intervals`].
    ///
    /// The bias from a step-shaped baseline falls as `1/K²` and a standard error as `1/√d`, so
    /// this rate keeps the one a small part of the other.
    pub fn from_data(data: &Dataset) -> Self {
        let wanted = |events: f64| (4.0 * events.powf(0.25)).min(events / 2.0).round();
        let in_a_stratum = wanted(data.events() / data.stratum_count() as f64);
        let affordable = (CELLS_FOR_A_SHARED_SHAPE / data.stratum_count()).max(8) as f64;
        let intervals = in_a_stratum.max(wanted(data.events()).min(affordable).min(16.0));
        place_cuts(data, intervals.clamp(1.0, MOST_DEFAULT_INTERVALS) as usize)
    }

    /// Intervals with equal shares of the events; fewer than asked for when times are tied.
    ///
    /// Where high or low values of a covariate first enter the risk set, or leave it together, the
    /// nearest cut moves there. An interval across such a time would confound the covariate with
    /// the baseline.
    pub fn with_intervals(data: &Dataset, intervals: usize) -> Result<Self, GridError> {
        if (1..=MAX_INTERVALS).contains(&intervals) {
            Ok(place_cuts(data, intervals))
        } else {
            Err(GridError::Intervals(intervals))
        }
    }
}

/// The distribution of event times, in which a bracketed event is shared between its two ends.
#[derive(Clone, Debug)]
pub struct EventTimes {
    times: Vec<f64>,
    cumulative: Vec<f64>,
}

impl EventTimes {
    /// Collects the events of all strata.
    pub fn new(data: &Dataset) -> Self {
        let mut masses = Vec::new();
        for (row, &weight) in data.observations().iter().zip(data.weights()) {
            match row.censoring() {
                Censoring::Right => {}
                Censoring::Exact => masses.push((row.right(), weight)),
                Censoring::Left | Censoring::Interval => {
                    masses.extend([(row.left(), weight / 2.0), (row.right(), weight / 2.0)]);
                }
            }
        }
        masses.retain(|&(time, _)| time > 0.0);
        masses.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let running = masses.iter().scan(0.0, |total, &(_, mass)| {
            *total += mass;
            Some(*total)
        });
        Self { cumulative: running.collect(), times: masses.iter().map(|mass| mass.0).collect() }
    }

    /// The share of events at or before `time`.
    pub fn share_by(&self, time: f64) -> f64 {
        match self.times.partition_point(|&event| event <= time) {
            0 => 0.0,
            count => self.cumulative[count - 1] / self.cumulative[self.times.len() - 1],
        }
    }

    /// The first time by which `k` in `parts` of the events have happened.
    fn quantile(&self, k: usize, parts: usize) -> Option<f64> {
        let target = self.cumulative.last()? * k as f64;
        let index = self.cumulative.partition_point(|&mass| mass * (parts as f64) < target);
        Some(self.times[index])
    }
}

fn place_cuts(data: &Dataset, intervals: usize) -> Grid {
    let events = EventTimes::new(data);
    let mut cuts: Vec<f64> = (1..intervals).filter_map(|k| events.quantile(k, intervals)).collect();
    let mut movable: Vec<usize> = (0..cuts.len()).collect();
    for time in covariate_breaks(data).into_iter().take(MOST_BREAKS.min(cuts.len())) {
        let position = events.share_by(time) * intervals as f64 - 1.0;
        let distance = |slot: &usize| (movable[*slot] as f64 - position).abs();
        let nearest = (0..movable.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        if let Some(slot) = nearest {
            cuts[movable.remove(slot)] = time;
        }
    }
    let (first, last) = data.time_range();
    cuts.retain(|&cut| first < cut && cut < last);
    cuts.sort_unstable_by(f64::total_cmp);
    cuts.dedup();
    Grid::new(cuts).expect("cuts are distinct positive times in order")
}

/// Times at which rows on one side of a covariate's mean first appear or last leave, those with
/// the most exposure beyond them first.
fn covariate_breaks(data: &Dataset) -> Vec<f64> {
    let rows = data.observations();
    let total: f64 = data.exposures().sum();
    let mut edges = Vec::new();
    for column in data.covariates() {
        let mean = data.exposures().zip(column).map(|(e, z)| e * z).sum::<f64>() / total;
        // A value at the mean is on neither side, however the mean was rounded.
        let margin = 1e-9 * column.iter().fold(0.0, |most, z| (z - mean).abs().max(most));
        // Each side's first entry, last time, and the weight censored at that time.
        let mut sides = [(f64::INFINITY, 0.0, 0.0); 2];
        for ((row, z), weight) in rows.iter().zip(column).zip(data.weights()) {
            if (z - mean).abs() > margin && row.entry() < row.last() {
                let (first, last, censored) = &mut sides[usize::from(*z > mean)];
                *first = first.min(row.entry());
                if row.last() > *last {
                    (*last, *censored) = (row.last(), 0.0);
                }
                *censored += if row.last() == *last && !row.has_event() { *weight } else { 0.0 };
            }
        }
        for (first, last, censored) in sides.into_iter().filter(|side| side.0 < side.1) {
            edges.push(first);
            edges.extend((censored >= ROWS_IN_A_DEPARTURE).then_some(last));
        }
    }
    edges.sort_unstable_by(f64::total_cmp);
    edges.dedup();

    let mut breaks: Vec<(f64, f64)> = Vec::new();
    for time in edges {
        let before = rows.iter().zip(data.weights()).map(|(row, weight)| {
            let until = |end: f64| (end.min(time) - row.entry()).max(0.0);
            weight * 0.5 * (until(row.left()) + until(row.last()))
        });
        let share = before.sum::<f64>() / total;
        breaks.push((share.min(1.0 - share), time));
    }
    breaks.retain(|&(share, _)| share >= EXPOSURE_BEYOND_BREAK);
    breaks.sort_by(|a, b| b.0.total_cmp(&a.0));
    breaks.into_iter().map(|(_, time)| time).collect()
}
