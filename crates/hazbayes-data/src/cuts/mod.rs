//! Choosing cuts from the data.
//!
//! Nothing here changes when a row is split in two or repeated rows become a weight.

mod breaks;
mod drift;
mod even;
mod events;
mod steps;

use self::breaks::covariate_breaks;
pub use self::events::EventTimes;
use crate::{Dataset, Grid, GridError, MAX_INTERVALS};

/// The cells, that is strata × intervals, that a default grid aims to stay within: one for every
/// ten events, between these limits.
const CELLS: (f64, f64) = (1200.0, 6000.0);
const FEWEST_INTERVALS: usize = 8;
const MOST_INTERVALS: usize = 400;
const MOST_COARSE_INTERVALS: usize = 40;
/// With half as many more, this is still within what a model may have.
const MOST_COARSE_CELLS: usize = 12_000;
/// Once this share of events have a range that crosses a cut, the data say little about short
/// intervals, and there are no more than this many.
const CROSSING_SHARE: f64 = 0.25;
const MOST_INTERVALS_FOR_RANGES: usize = 60;

impl Grid {
    /// The default grid, fine enough not to show in the answer: about `7.5 d^¼` intervals for `d`
    /// events, with more where the hazard or the covariates of those at risk change quickly.
    pub fn from_data(data: &Dataset) -> Self {
        let cells = (data.events() / 10.0).clamp(CELLS.0, CELLS.1) as usize;
        let most = (cells / data.stratum_count()).clamp(FEWEST_INTERVALS, MOST_INTERVALS);
        Self::of_about(data, most.min((data.events() as usize).max(2)))
    }

    /// The same with about `4 d^¼` intervals for the `d` events of an average stratum, and at most
    /// about 40. It suits a prior on each interval's hazard, since each of those adds information.
    pub fn coarse(data: &Dataset) -> Self {
        let events = data.events() / data.stratum_count() as f64;
        let wanted = (4.0 * events.powf(0.25)).min(events / 2.0) as usize;
        let most = MOST_COARSE_INTERVALS.min(MOST_COARSE_CELLS / data.stratum_count());
        Self::of_about(data, wanted.min(most).max(2))
    }

    /// At most `most` even intervals, and up to half as many more where they are needed.
    fn of_about(data: &Dataset, most: usize) -> Self {
        let events = EventTimes::new(data);
        let mut cuts = even::cuts(&events, most);
        if cuts.len() > MOST_INTERVALS_FOR_RANGES && crossing_share(data, &cuts) > CROSSING_SHARE {
            cuts = even::cuts(&events, MOST_INTERVALS_FOR_RANGES);
        }
        let room = |cuts: &[f64]| (most * 3 / 2).saturating_sub(cuts.len() + 2);
        if room(&cuts) > 0 {
            let drifts = drift::cuts(data, &events, &within(data, cuts.clone()), room(&cuts));
            cuts.extend(drifts);
        }
        let abrupt = covariate_breaks(data).into_iter().chain(steps::cuts(&events));
        cuts.extend(abrupt.take(room(&cuts).max(1)));
        within(data, join_empty(&events, &within(data, cuts)))
    }

    /// Intervals with equal shares of the events; fewer than asked for when times are tied.
    ///
    /// Where high or low values of a covariate first enter the risk set, or leave it together, the
    /// nearest cut moves there. An interval across such a time would confound the covariate with
    /// the baseline.
    pub fn with_intervals(data: &Dataset, intervals: usize) -> Result<Self, GridError> {
        if !(1..=MAX_INTERVALS).contains(&intervals) {
            return Err(GridError::Intervals(intervals));
        }
        let events = EventTimes::new(data);
        let mut cuts: Vec<f64> = (1..intervals)
            .filter_map(|k| Some(events.shared.times[events.shared.quantile(k, intervals)?]))
            .collect();
        let mut movable: Vec<usize> = (0..cuts.len()).collect();
        for time in covariate_breaks(data) {
            let position = events.share_by(time) * intervals as f64 - 1.0;
            let distance = |slot: &usize| (movable[*slot] as f64 - position).abs();
            let nearest = (0..movable.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            if let Some(slot) = nearest {
                cuts[movable.remove(slot)] = time;
            }
        }
        Ok(within(data, cuts))
    }
}

/// The grid of those cuts that lie inside the follow-up.
fn within(data: &Dataset, mut cuts: Vec<f64>) -> Grid {
    let (first, last) = data.time_range();
    cuts.retain(|&cut| first < cut && cut < last);
    cuts.sort_unstable_by(f64::total_cmp);
    cuts.dedup_by(|cut, before| *cut - *before <= 1e-12 * *before);
    Grid::new(cuts).expect("cuts are distinct positive times in order")
}

/// Joins neighbouring intervals in which no event can have happened.
fn join_empty(events: &EventTimes, grid: &Grid) -> Vec<f64> {
    let is_empty = |k: usize| events.is_quiet(grid.start(k), grid.end(k));
    (0..grid.cuts().len())
        .filter(|&k| !(is_empty(k) && is_empty(k + 1)))
        .map(|k| grid.end(k))
        .collect()
}

fn crossing_share(data: &Dataset, cuts: &[f64]) -> f64 {
    let rows = data.observations().iter().zip(data.weights()).filter(|(row, _)| {
        let after_left = || cuts.get(cuts.partition_point(|&cut| cut <= row.left()));
        row.is_bracketed() && after_left().is_some_and(|&cut| cut < row.right())
    });
    rows.map(|(_, weight)| weight).sum::<f64>() / data.events()
}
