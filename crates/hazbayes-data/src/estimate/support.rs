//! Reducing rows to the few stretches of time in which the estimate can fall.

use std::ops::Range;

use crate::{Censoring, Observation};

/// Rows whose event lies in one run of cells.
#[derive(Clone, Debug)]
pub(super) struct Bracket {
    pub cells: Range<usize>,
    pub weight: f64,
}

/// With `θ[j]` the cumulative hazard across cell `j`, the log-likelihood is
/// `Σ weight · log(1 − exp(−Σ θ[cells])) − Σ survivors[j] · θ[j]`, which is concave.
pub(super) struct Problem {
    /// The ends of each cell, in order of time.
    pub cells: Vec<(f64, f64)>,
    /// The weight that is known to have been at risk in each cell and to have survived it.
    pub survivors: Vec<f64>,
    pub brackets: Vec<Bracket>,
}

/// A time, or the instant just before it, in a form that sorts.
type Instant = u64;

fn at(time: f64) -> Instant {
    // A time is not negative, so its bits sort as it does and the top one is free.
    time.to_bits() << 1 | 1
}

fn time_of(instant: Instant) -> f64 {
    f64::from_bits(instant >> 1)
}

/// A row's entry, left end and right end. An exact event lies between an instant and its time.
fn instants(row: &Observation) -> [Instant; 3] {
    // A row with no delayed entry is at risk of an event at time 0 too.
    let entry = at(row.entry()) - u64::from(row.entry() == 0.0);
    let left = match row.censoring() {
        Censoring::Exact => at(row.left()) - 1,
        Censoring::Left => entry,
        Censoring::Right | Censoring::Interval => at(row.left()),
    };
    [entry.min(left), left, at(row.right())]
}

impl Problem {
    pub fn new(rows: &[(Observation, f64)]) -> Self {
        // Hazard is best placed just after a left end and just before a right end or an entry.
        // Anywhere else, moving it would cost fewer survivors or serve more events.
        let mut edges = Vec::with_capacity(3 * rows.len());
        for (row, _) in rows {
            let [entry, left, right] = instants(row);
            edges.extend([(entry, false), (left, true), (right, false)]);
        }
        edges.sort_unstable();
        let cells = edges.windows(2).filter(|pair| pair[0].1 && !pair[1].1);
        let cells: Vec<(Instant, Instant)> = cells.map(|pair| (pair[0].0, pair[1].0)).collect();

        let before = |instant: Instant| cells.partition_point(|cell| cell.1 <= instant);
        let mut survived = Vec::with_capacity(rows.len());
        let mut brackets = Vec::new();
        for &(row, weight) in rows {
            let [entry, left, right] = instants(&row).map(before);
            survived.push((entry..left, weight));
            if row.has_event() {
                brackets.push(Bracket { cells: left..right, weight });
            }
        }
        brackets.sort_unstable_by_key(|bracket| (bracket.cells.start, bracket.cells.end));
        brackets.dedup_by(|next, kept| {
            let same = next.cells == kept.cells;
            kept.weight += if same { next.weight } else { 0.0 };
            same
        });
        Self {
            survivors: spread(cells.len(), survived.into_iter()),
            cells: cells.into_iter().map(|(from, to)| (time_of(from), time_of(to))).collect(),
            brackets,
        }
    }
}

/// For each of `cells` cells, the sum of the amounts whose range holds it.
pub(super) fn spread(cells: usize, amounts: impl Iterator<Item = (Range<usize>, f64)>) -> Vec<f64> {
    let mut sums = vec![0.0; cells + 1];
    for (range, amount) in amounts {
        sums[range.start] += amount;
        sums[range.end] -= amount;
    }
    sums.pop();
    (1..cells).for_each(|cell| sums[cell] += sums[cell - 1]);
    sums
}
