//! Times at which the risk set's covariates change at once.

use crate::Dataset;

/// A covariate's arrival or departure earns a cut when this share of exposure lies beyond it.
const EXPOSURE_BEYOND_BREAK: f64 = 0.02;
/// A side whose rows merely ran out has not departed: this many must be censored at its last time.
const ROWS_IN_A_DEPARTURE: f64 = 5.0;
const MOST_BREAKS: usize = 10;

/// Times at which rows on one side of a covariate's mean first appear or last leave, those with
/// the most exposure beyond them first.
pub(super) fn covariate_breaks(data: &Dataset) -> Vec<f64> {
    let rows = data.observations();
    let exposures: Vec<f64> = data.exposures().collect();
    let total: f64 = exposures.iter().sum();
    let mut edges = Vec::new();
    for column in data.covariates() {
        let mean = exposures.iter().zip(column).map(|(e, z)| e * z).sum::<f64>() / total;
        // A value at the mean is on neither side, however the mean was rounded.
        let margin = 1e-9 * column.iter().fold(0.0, |most, z| (z - mean).abs().max(most));
        // Each side's first entry, last time, and the weight censored at that time.
        let mut sides = [(f64::INFINITY, 0.0f64, 0.0); 2];
        for ((row, z), weight) in rows.iter().zip(column).zip(data.weights()) {
            // Few rows can move an edge, and asking that first spares a guess at their side.
            let is_inside = |side: &(f64, f64, f64)| side.0 <= row.entry() && row.last() < side.1;
            if !sides.iter().all(is_inside) && (z - mean).abs() > margin && row.entry() < row.last()
            {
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
    breaks.into_iter().map(|(_, time)| time).take(MOST_BREAKS).collect()
}
