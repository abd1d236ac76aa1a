//! Rows grouped by all that sets their hazard, on the scales that the samplers work in: covariates
//! standardised, and time in units of one over the crude event rate.

use hashbrown::HashTable;
use hazbayes_data::{Dataset, Grid, Observation};

use super::factor::Factor;
use crate::{Power, Scales, Structure};

/// One distinct row, and how many it stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) observation: Observation,
    pub(crate) weight: f64,
}

/// The distinct combinations of stratum, covariates, offset and groups, in order of first appearance.
pub(crate) struct Patterns<'a> {
    pub(crate) data: &'a Dataset,
    cells: usize,
    pub(crate) grid: &'a Grid,
    pub(crate) scales: &'a Scales,
    means: Vec<f64>,
    sds: Vec<f64>,
    /// Factors with many levels, and the covariates outside them.
    pub(crate) factors: Vec<Factor>,
    pub(crate) columns: Vec<usize>,
    /// A row of the data for each pattern.
    examples: Vec<u32>,
    rows: Vec<Row>,
    ends: Vec<u32>,
}

impl<'a> Patterns<'a> {
    pub(crate) fn new(data: &'a Dataset, structure: &'a Structure) -> Self {
        let Structure { spec, grid, scales, .. } = structure;
        let sds = (0..scales.covariates()).map(|j| scales.sd(j)).collect();
        // Only at γ = 0 is a constant effect as good as a multiplier of the hazard.
        let multiplies = spec.gamma == Power::Fixed(0.0) && !spec.has_curves();
        let factors = if multiplies { Factor::find_all(data.covariates()) } else { Vec::new() };
        let is_outside = |j: &usize| !factors.iter().any(|factor| factor.columns.contains(j));
        let columns = (0..scales.covariates()).filter(is_outside).collect();
        // A factor's columns keep their zeros.
        let means =
            (0..scales.covariates()).map(|j| f64::from(is_outside(&j)) * scales.means[j]).collect();
        let (examples, rows, ends) = Default::default();
        let mut patterns = Self {
            data,
            cells: structure.cells(),
            grid,
            scales,
            means,
            sds,
            factors,
            columns,
            examples,
            rows,
            ends,
        };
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
        self.cells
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

    #[inline]
    pub(crate) fn value(&self, pattern: usize, covariate: usize) -> f64 {
        self.standardise(
            covariate,
            self.data.covariates()[covariate][self.examples[pattern] as usize],
        )
    }

    pub(crate) fn offset(&self, pattern: usize) -> f64 {
        self.data.offsets().map_or(0.0, |offsets| offsets[self.examples[pattern] as usize])
    }

    /// The only column of a factor in which a pattern may not be zero.
    pub(crate) fn column_in(&self, pattern: usize, factor: &Factor) -> usize {
        factor.by_row[self.examples[pattern] as usize] as usize
    }

    /// A pattern's level of a group term.
    pub(crate) fn level(&self, pattern: usize, term: usize) -> usize {
        self.data.groupings()[term].levels()[self.examples[pattern] as usize] as usize
    }

    /// What one effect of that level multiplies.
    pub(crate) fn loading(&self, pattern: usize, term: usize, effect: usize) -> f64 {
        let (centre, unit) = self.scales.groups[term].standardisation(effect);
        (self.data.groupings()[term].value(self.examples[pattern] as usize, effect) - centre) / unit
    }

    pub(crate) fn standardise(&self, covariate: usize, value: f64) -> f64 {
        (value - self.means[covariate]) / self.sds[covariate]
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
}

/// `(the first row with the same pattern, the row)`, sorted.
fn first_equal_rows(data: &Dataset) -> Vec<(u32, u32)> {
    let slopes = data.groupings().iter().flat_map(|term| term.slopes());
    let numbers: Vec<&[f64]> =
        data.covariates().iter().chain(slopes).map(Vec::as_slice).chain(data.offsets()).collect();
    let labels: Vec<&[u32]> =
        data.groupings().iter().map(|term| term.levels()).chain([data.strata()]).collect();
    let mut hashes = vec![0u64; data.rows()];
    let mix = |hash: &mut u64, bits: u64| {
        *hash = (*hash ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    };
    for column in &labels {
        hashes.iter_mut().zip(*column).for_each(|(hash, &label)| mix(hash, label.into()));
    }
    for column in &numbers {
        hashes.iter_mut().zip(*column).for_each(|(hash, value)| mix(hash, value.to_bits()));
    }
    let equal = |a: usize, b: usize| {
        labels.iter().all(|z| z[a] == z[b]) && numbers.iter().all(|z| z[a] == z[b])
    };
    let mut firsts = HashTable::with_capacity(data.rows());
    let mut pairs: Vec<(u32, u32)> = (hashes.iter().zip(0..))
        .map(|(&hash, row): (&u64, u32)| {
            let is_same = |&first: &u32| equal(first as usize, row as usize);
            let entry = firsts.entry(hash, is_same, |&first| hashes[first as usize]);
            (*entry.or_insert(row).get(), row)
        })
        .collect();
    pairs.sort_unstable();
    pairs
}
