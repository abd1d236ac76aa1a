//! Times that differ only by round-off, such as 0.1 + 0.2 and 0.3, are one time.

use crate::{Dataset, Grid};

/// The square root of the machine's precision, as in R's `aeqSurv`.
const TOLERANCE: f64 = 1.490_116_119_384_765_6e-8;
/// A cluster stands alone when it is this small beside the gaps around it.
const ALONE: f64 = 1e-4;

/// Gives all times that are equal up to round-off one value. Missing and infinite ones stay.
///
/// Times are equal when they differ by a tiny part of their own size. A subtraction also leaves
/// errors that are tiny only beside a typical time, as in 0.3 − 0.1 − 0.2. Those are merged where
/// they stand alone, so that the crowded early times of a steeply falling hazard stay apart.
pub(crate) fn merge(columns: &mut [&mut Vec<f64>]) {
    let all = columns.iter().flat_map(|column| column.iter().copied());
    let mut times: Vec<f64> = all.filter(|time| time.is_finite() && *time != 0.0).collect();
    times.sort_unstable_by(f64::total_cmp);
    let Some(last) = times.len().checked_sub(1) else { return };
    // A quantile, because one outlying time would carry a mean with it.
    let typical = times[last * 3 / 4].abs();
    times.dedup();
    times.insert(times.partition_point(|&time| time < 0.0), 0.0);

    let mut changes = Vec::new();
    let mut join = |equal: &[f64]| {
        if equal.len() > 1 {
            let shortest = equal.iter().min_by_key(|time| format!("{time:e}").len());
            changes.extend(equal.iter().copied().zip(shortest.into_iter().copied().cycle()));
        }
    };
    let mut start = 0_usize;
    for mut close in times.chunk_by(|a, b| b - a <= TOLERANCE * b.abs().max(typical)) {
        let (low, high, end) = (close[0], close[close.len() - 1], start + close.len());
        let below = start.checked_sub(1).map_or(f64::INFINITY, |before| low - times[before]);
        let above = times.get(end).map_or(f64::INFINITY, |after| after - high);
        start = end;
        if high - low <= ALONE * below.min(above).min(typical) {
            join(close);
            continue;
        }
        while let Some(&first) = close.first() {
            let equal;
            (equal, close) = close.split_at(close.partition_point(|&time| is_same(first, time)));
            join(equal);
        }
    }
    for time in columns.iter_mut().flat_map(|column| column.iter_mut()) {
        if let Ok(index) = changes.binary_search_by(|change| change.0.total_cmp(time)) {
            *time = changes[index].1;
        }
    }
}

fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= TOLERANCE * a.abs().min(b.abs())
}

/// Moves each of some increasing times onto the time in `data` that it equals up to round-off.
pub(crate) fn align(times: &mut [f64], data: &Dataset) {
    for time in data.observations().iter().flat_map(|row| [row.entry(), row.left(), row.last()]) {
        let above = times.partition_point(|&other| other < time);
        let near = above.saturating_sub(1)..times.len().min(above + 1);
        for other in times[near].iter_mut().filter(|other| is_same(**other, time)) {
            *other = time;
        }
    }
}

impl Grid {
    /// This grid, with each cut moved onto the time in `data` that it equals up to round-off. A
    /// time on a cut then falls in the interval that ends there, however either was computed.
    pub fn aligned_with(&self, data: &Dataset) -> Self {
        let mut cuts = self.cuts().to_vec();
        align(&mut cuts, data);
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        Self::new(cuts).expect("cuts are distinct positive times in order")
    }
}
