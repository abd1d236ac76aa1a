//! Rows grouped by stratum and covariates, on the scales that the samplers work in: covariates
//! standardised, and time in units of one over the crude event rate.

use hazbayes_data::{Dataset, Grid, Observation};

use crate::{Scales, Structure};

/// One distinct row, and how many it stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) observation: Observation,
    pub(crate) weight: f64,
}

/// The distinct combinations of stratum and covariates, in order of first appearance.
pub(crate) struct Patterns<'a> {
    data: &'a Dataset,
    pub(crate) grid: &'a Grid,
    pub(crate) scales: &'a Scales,
    sds: Vec<f64>,
    /// A row of the data for each pattern.
    examples: Vec<u32>,
    rows: Vec<Row>,
    ends: Vec<u32>,
}

impl<'a> Patterns<'a> {
    pub(crate) fn new(data: &'a Dataset, structure: &'a Structure) -> Self {
        let Structure { grid, scales, .. } = structure;
        let sds = (0..scales.covariates()).map(|j| scales.sd(j)).collect();
        let (examples, rows, ends) = Default::default();
        let mut patterns = Self { data, grid, scales, sds, examples, rows, ends };
        let mut group: Vec<Row> = Vec::new();
        for members in first_equal_rows(data).chunk_by(|a, b| a.0 == b.0) {
            group.clear();
            group.extend(members.iter().map(|&(_, i)| Row {
                observation: data.observations()[i as usize],
                weight: data.weights()[i as usize],
            }));
            group.sort_unstable_by_key(|Row { observation: row, .. }| {
                [row.entry(), row.left(), row.right()].map(f64::to_bits)
            });
            patterns.rows.extend(group.chunk_by(|a, b| a.observation == b.observation).map(
                |same| Row {
                    observation: same[0].observation,
                    weight: same.iter().map(|row| row.weight).sum(),
                },
            ));
            patterns.examples.push(members[0].0);
            patterns.ends.push(patterns.rows.len() as u32);
        }
        patterns
    }

    pub(crate) fn len(&self) -> usize {
        self.examples.len()
    }

    pub(crate) fn covariates(&self) -> usize {
        self.sds.len()
    }

    pub(crate) fn cells(&self) -> usize {
        self.scales.strata() * self.grid.intervals()
    }

    /// A pattern's rows, in order of entry.
    pub(crate) fn rows(&self, pattern: usize) -> &[Row] {
        let start = pattern.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.rows[start as usize..self.ends[pattern] as usize]
    }

    /// The cell of the first interval in a pattern's stratum.
    pub(crate) fn first_cell(&self, pattern: usize) -> usize {
        self.data.strata()[self.examples[pattern] as usize] as usize * self.grid.intervals()
    }

    pub(crate) fn value(&self, pattern: usize, covariate: usize) -> f64 {
        self.standardise(
            covariate,
            self.data.covariates()[covariate][self.examples[pattern] as usize],
        )
    }

    fn standardise(&self, covariate: usize, value: f64) -> f64 {
        (value - self.scales.means[covariate]) / self.sds[covariate]
    }

    /// The subject with `z = 0`.
    pub(crate) fn origin(&self) -> Vec<f64> {
        (0..self.covariates()).map(|j| self.standardise(j, 0.0)).collect()
    }

    /// Every cell's anchor, one after another.
    pub(crate) fn anchors(&self) -> Vec<f64> {
        let intervals = self.grid.intervals();
        let anchors =
            (0..self.cells()).map(|cell| self.scales.anchor(cell / intervals, cell % intervals));
        anchors.flat_map(|z| z.iter().enumerate().map(|(j, &z)| self.standardise(j, z))).collect()
    }

    /// The time that `(from, to]` spends in interval `k`.
    pub(crate) fn exposure(&self, k: usize, from: f64, to: f64) -> f64 {
        self.scales.rate * self.grid.overlap(k, from, to)
    }

    /// Each cell's events and exposure, with a bracketed event spread evenly over its range.
    pub(crate) fn rough_counts(&self) -> Vec<(f64, f64)> {
        let mut counts = vec![(0.0, 0.0); self.cells()];
        for pattern in 0..self.len() {
            let counts = &mut counts[self.first_cell(pattern)..];
            for &Row { observation: row, weight } in self.rows(pattern) {
                for k in self.grid.span(row.entry(), row.left()) {
                    counts[k].1 += weight * self.exposure(k, row.entry(), row.left());
                }
                for k in self.grid.span(row.left(), row.last()) {
                    counts[k].0 += weight * self.grid.overlap(k, row.left(), row.last())
                        / (row.last() - row.left());
                    counts[k].1 += weight * self.exposure(k, row.left(), row.last()) / 2.0;
                }
                if row.left() == row.right() {
                    counts[self.grid.interval_of(row.right())].0 += weight;
                }
            }
        }
        counts
    }

    /// Each cell's crude log rate, drawn a little towards that of its stratum.
    pub(crate) fn rough_levels(&self, counts: &[(f64, f64)]) -> Vec<f64> {
        let strata = counts.chunks(self.grid.intervals()).flat_map(|counts| {
            let (events, exposure) =
                counts.iter().fold((1.0, 1.0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
            counts
                .iter()
                .map(move |count| ((count.0 + 2.0) / (count.1 + 2.0 * exposure / events)).ln())
        });
        strata.collect()
    }
}

/// `(the first row with the same stratum and covariates, the row)`, sorted. Rows are matched by a
/// hash and then compared, so a collision only leaves equal rows apart.
fn first_equal_rows(data: &Dataset) -> Vec<(u32, u32)> {
    let mut hashes: Vec<(u64, u32)> =
        data.strata().iter().zip(0..).map(|(&s, i)| (s.into(), i)).collect();
    for column in data.covariates() {
        for ((hash, _), value) in hashes.iter_mut().zip(column) {
            *hash = (*hash ^ value.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        }
    }
    hashes.sort_unstable();
    let equal = |a: usize, b: usize| {
        data.strata()[a] == data.strata()[b] && data.covariates().iter().all(|z| z[a] == z[b])
    };
    let groups = hashes.chunk_by(|a, b| a.0 == b.0 && equal(a.1 as usize, b.1 as usize));
    let mut pairs: Vec<(u32, u32)> =
        groups.flat_map(|group| group.iter().map(|member| (group[0].1, member.1))).collect();
    pairs.sort_unstable();
    pairs
}
