//! Crude events and time at risk in each cell, which guide priors and first guesses.

use hazbayes_data::{Dataset, ExposureSums, Grid};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Count {
    pub(crate) events: f64,
    /// In units of one over the crude rate, and times the offsets' multipliers.
    pub(crate) exposure: f64,
}

/// By cell, with a bracketed event spread evenly over its range. `strata` is their number, or 1 to
/// pool them.
pub(crate) fn counts(data: &Dataset, grid: &Grid, strata: usize, rate: f64) -> Vec<Count> {
    let mut counts = vec![Count::default(); strata * grid.intervals()];
    let [mut exposures, mut spread] = [(); 2].map(|()| ExposureSums::new(grid, strata, 1));
    for (i, (row, &weight)) in data.observations().iter().zip(data.weights()).enumerate() {
        let stratum = if strata > 1 { data.strata()[i] as usize } else { 0 };
        let multiplier = data.offsets().map_or(1.0, |offsets| offsets[i].exp());
        exposures.add_row(stratum, row, weight * multiplier, &[rate]);
        if row.is_bracketed() {
            spread.add(
                stratum,
                (row.left(), row.right()),
                weight / (row.right() - row.left()),
                &[1.0],
            );
        } else if row.has_event() {
            counts[stratum * grid.intervals() + grid.interval_of(row.right())].events += weight;
        }
    }
    for ((count, exposure), spread) in
        counts.iter_mut().zip(exposures.finish()).zip(spread.finish())
    {
        *count = Count { events: count.events + spread.max(0.0), exposure: exposure.max(0.0) };
    }
    counts
}

/// Each cell's crude log rate, drawn a little towards those of its neighbours and its stratum.
pub(crate) fn rough_levels(counts: &[Count], intervals: usize) -> Vec<f64> {
    let rate = |counts: &[Count], prior_events: f64, prior_rate: f64| {
        let events: f64 = counts.iter().map(|count| count.events).sum();
        let exposure: f64 = counts.iter().map(|count| count.exposure).sum();
        (events + prior_events) / (exposure + prior_events / prior_rate)
    };
    let levels = counts.chunks(intervals).flat_map(|counts| {
        let overall = rate(counts, 1.0, 1.0);
        (0..intervals).map(move |k| {
            let has_time = counts[k].exposure > 0.0;
            let near = rate(&counts[k.saturating_sub(1)..intervals.min(k + 2)], 0.5, overall);
            let own = (counts[k].events + 0.5) / counts[k].exposure;
            if has_time && counts[k].events >= 3.0 { own } else { own.min(near) }.ln()
        })
    });
    levels.collect()
}
