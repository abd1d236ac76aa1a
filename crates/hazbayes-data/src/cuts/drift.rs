//! More cuts where the covariates of those at risk drift quickly, as age at entry does on an age
//! scale. Within an interval such a covariate stands in for time, and takes up the baseline's slope.

use super::EventTimes;
use crate::{Dataset, ExposureSums, Grid};

/// The bias that may remain, in standard errors.
const TOLERANCE: f64 = 0.08;
/// A generous guess at how much the log hazard changes over the whole follow-up.
const BASELINE_CHANGE: f64 = 5.0;
const MOST_PARTS: f64 = 10.0;

/// At most `room` cuts that divide the intervals of `grid`.
pub(super) fn cuts(data: &Dataset, events: &EventTimes, grid: &Grid, room: usize) -> Vec<f64> {
    // Two trends within an interval bias the score by a twelfth of their product for each event.
    let biases: Vec<f64> = (drifts(data, events, grid).into_iter().enumerate())
        .map(|(k, drift)| {
            let (from, to) = (grid.start(k), grid.end(k));
            let change = BASELINE_CHANGE * (events.follow_up_by(to) - events.follow_up_by(from));
            let count = events.shared.by(to) - events.shared.by(from);
            count * drift * change / (12.0 * events.shared.total().max(1.0).sqrt())
        })
        .collect();
    if biases.iter().sum::<f64>() <= TOLERANCE {
        return Vec::new();
    }
    // A bias falls with the square of the parts, so parts by its cube root need the fewest cuts.
    let roots: f64 = biases.iter().map(|bias| bias.cbrt()).sum();
    let factor = (roots / TOLERANCE).sqrt().min(room as f64 / roots);
    let mut cuts = Vec::new();
    for (k, bias) in biases.iter().enumerate() {
        let parts = (factor * bias.cbrt() + 0.25).round().clamp(1.0, MOST_PARTS);
        let (from, to) = (grid.start(k).max(events.range.0), grid.end(k).min(events.range.1));
        let at = |part: usize| events.outside_ranges(from + (to - from) * part as f64 / parts);
        cuts.extend((1..parts as usize).map(at));
    }
    cuts.truncate(room);
    cuts
}

/// For each interval, the most that the mean of any covariate moves across it, in standard
/// deviations among those at risk at one time.
fn drifts(data: &Dataset, events: &EventTimes, grid: &Grid) -> Vec<f64> {
    let (columns, intervals) = (data.covariates(), grid.intervals());
    let width = 1 + 2 * columns.len();
    let (mut sums, mut values) = (ExposureSums::new(grid, 1, width), vec![1.0; width]);
    for (i, row) in data.observations().iter().enumerate() {
        for (pair, column) in values[1..].chunks_exact_mut(2).zip(columns) {
            let z = column[i] - column[0];
            pair.copy_from_slice(&[z, z * z]);
        }
        sums.add_row(0, row, data.weights()[i], &values);
    }
    let sums = sums.finish();
    let cells: Vec<(usize, &[f64])> =
        sums.chunks_exact(width).enumerate().filter(|(_, sums)| sums[0] > 0.0).collect();
    let mut largest = vec![0.0; intervals];
    for j in 0..columns.len() {
        let mean = |place: usize| cells[place].1[1 + 2 * j] / cells[place].1[0];
        let drift = |place: usize| {
            let (before, after) = (place.saturating_sub(1), (place + 1).min(cells.len() - 1));
            (mean(after) - mean(before)).abs() / (after - before).max(1) as f64
        };
        let (mut within, mut squares) = (0.0, 0.0);
        for (place, &(k, sums)) in cells.iter().enumerate() {
            let share = events.share_by(grid.end(k)) - events.share_by(grid.start(k));
            let variance = sums[2 + 2 * j] / sums[0] - mean(place).powi(2);
            within += share * (variance - drift(place).powi(2) / 12.0).max(0.05 * variance);
            squares += share * sums[2 + 2 * j] / sums[0];
        }
        for (place, &(k, _)) in
            cells.iter().enumerate().filter(|_| within > 1e-9 * squares.max(1e-300))
        {
            largest[k] = (drift(place) / within.sqrt()).max(largest[k]);
        }
    }
    largest
}
