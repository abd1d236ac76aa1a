//! Drawing the unknown event times of left- and interval-censored rows.

use hazbayes_mcmc::{Rng, truncated_exponential};

use super::table::{Counts, Table};
use crate::simd::{LANES, Lanes};

/// One cell of the bracket being imputed.
#[derive(Clone, Copy, Debug, Default)]
struct Stretch {
    time: f64,
    hazard: f64,
    events: f64,
    /// The cumulative hazard that its events used up inside it.
    used: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Imputer {
    stretches: Vec<Stretch>,
    /// The cumulative hazard at the start of each stretch.
    starts: Vec<f64>,
}

impl Imputer {
    pub(super) fn new(intervals: usize) -> Self {
        Self { stretches: vec![Stretch::default(); intervals], starts: vec![0.0; intervals] }
    }

    /// Sets `counts` to the known data plus one draw of every unknown time, given each entry's
    /// hazard. Times stay continuous: only the part of a cell before the event counts as exposure.
    pub(super) fn impute(
        &mut self,
        table: &Table,
        hazards: &[Lanes],
        counts: &mut Counts,
        rng: &mut Rng,
    ) {
        counts.exposure.copy_from_slice(&table.known.exposure);
        counts.events.copy_from_slice(&table.known.events);
        counts.sums.copy_from_slice(&table.known.sums);
        let p = table.covariates.len();
        for bracket in &table.brackets {
            let (block, lane) = (bracket.place / LANES, bracket.place % LANES);
            let cells = &table.cells[bracket.cells.clone()];
            let (stretches, starts) =
                (&mut self.stretches[..cells.len()], &mut self.starts[..cells.len()]);
            let mut total = 0.0;
            for (k, (cell, &width)) in
                cells.iter().zip(&table.widths[bracket.cells.clone()]).enumerate()
            {
                let time = if k == 0 {
                    bracket.ends.0
                } else if k + 1 == cells.len() {
                    bracket.ends.1
                } else {
                    width
                };
                let hazard = hazards[cell.entries.start + block].0[lane];
                (stretches[k], starts[k]) =
                    (Stretch { time, hazard, events: 0.0, used: 0.0 }, total);
                total += time * hazard;
            }
            for _ in 0..bracket.count {
                let used = truncated_exponential(total, rng);
                let k = starts.partition_point(|&start| start <= used).max(1) - 1;
                stretches[k].events += 1.0;
                stretches[k].used += used - starts[k];
            }
            let mut left = bracket.count as f64;
            for ((stretch, cell), index) in stretches.iter().zip(cells).zip(bracket.cells.clone()) {
                left -= stretch.events;
                counts.exposure[cell.entries.start + block].0[lane] +=
                    left * stretch.time + stretch.used / stretch.hazard;
                if stretch.events > 0.0 {
                    counts.events[index] += stretch.events;
                    for (sum, z) in counts.sums[index * p..].iter_mut().zip(&table.covariates) {
                        *sum += stretch.events * z[bracket.pattern / LANES].0[lane];
                    }
                    if left == 0.0 {
                        break;
                    }
                }
            }
        }
    }
}
