//! The data as a table of covariate patterns by cell, shared by all chains.

use std::cmp::Reverse;
use std::ops::Range;

use hazbayes_data::Censoring;

use crate::ModelError;
use crate::error::require;
use crate::likelihood::{Patterns, Row};
use crate::simd::{LANES, Lanes};

/// The most pairs of a distinct row and an interval that it reaches, when the baseline has jumps.
pub const MAX_CURVE_ENTRIES: usize = 40_000_000;
/// The most left- and interval-censored rows, counting weights, when the baseline has jumps.
pub const MAX_BRACKETED_ROWS: usize = 10_000_000;

/// A cell's place in the table. A stratum's patterns are ordered by how long they last, so those
/// still present in a cell come first.
#[derive(Clone, Debug)]
pub(super) struct CellRows {
    pub(super) interval: usize,
    /// Its blocks among the patterns.
    pub(super) patterns: Range<usize>,
    /// Its blocks among the entries.
    pub(super) entries: Range<usize>,
}

/// Identical rows whose event lies somewhere in a range.
#[derive(Clone, Debug)]
pub(super) struct Bracket {
    /// The pattern's place among all patterns, and among those of its stratum.
    pub(super) pattern: usize,
    pub(super) place: usize,
    pub(super) cells: Range<usize>,
    /// The time that the range spends in its first and in its last cell.
    pub(super) ends: (f64, f64),
    pub(super) count: usize,
}

/// Events and time at risk, which are all that the likelihood needs once event times are known.
#[derive(Clone, Debug)]
pub(super) struct Counts {
    /// By entry.
    pub(super) exposure: Vec<Lanes>,
    /// By cell.
    pub(super) events: Vec<f64>,
    /// By cell and covariate: the sum over events.
    pub(super) sums: Vec<f64>,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub(super) cells: Vec<CellRows>,
    /// Each covariate's blocks of patterns.
    pub(super) covariates: Vec<Vec<Lanes>>,
    pub(super) offsets: Vec<Lanes>,
    pub(super) pattern_blocks: usize,
    pub(super) widths: Vec<f64>,
    /// What is known without imputing.
    pub(super) known: Counts,
    pub(super) brackets: Vec<Bracket>,
}

impl Table {
    pub(crate) fn new(patterns: &Patterns) -> Result<Self, ModelError> {
        let (grid, p) = (patterns.grid, patterns.covariates());
        let end = |pattern| {
            patterns.rows(pattern).iter().map(|row| grid.touched(&row.observation).end).max()
        };
        let mut order: Vec<_> = (0..patterns.len())
            .map(|i| (patterns.first_cell(i), Reverse(end(i).unwrap_or(0)), i))
            .collect();
        order.sort_unstable();
        let strata = || order.chunk_by(|a, b| a.0 == b.0);

        let (mut cells, mut pattern_blocks, mut entries) = (Vec::new(), 0, 0);
        for stratum in strata() {
            for interval in 0..grid.intervals() {
                let blocks =
                    stratum.partition_point(|member| member.1.0 > interval).div_ceil(LANES);
                cells.push(CellRows {
                    interval,
                    patterns: pattern_blocks..pattern_blocks + blocks,
                    entries: entries..entries + blocks,
                });
                entries += blocks;
            }
            pattern_blocks += stratum.len().div_ceil(LANES);
        }
        require(
            entries * LANES <= MAX_CURVE_ENTRIES,
            format!(
                "distinct rows × the intervals that they reach is {}, above the limit of \
                 {MAX_CURVE_ENTRIES} for a baseline with jumps; use fewer intervals",
                entries * LANES
            ),
        )?;
        let column = |value: &dyn Fn(usize) -> f64| {
            let blocks = strata().flat_map(|stratum| stratum.chunks(LANES));
            blocks.map(|block| Lanes::gather(block, |member| value(member.2))).collect()
        };
        let mut table = Self {
            covariates: (0..p).map(|j| column(&|pattern| patterns.value(pattern, j))).collect(),
            offsets: column(&|pattern| patterns.offset(pattern)),
            pattern_blocks,
            widths: cells
                .iter()
                .map(|cell| patterns.exposure(cell.interval, 0.0, f64::INFINITY))
                .collect(),
            known: Counts {
                exposure: vec![Lanes::default(); entries],
                events: vec![0.0; cells.len()],
                sums: vec![0.0; cells.len() * p],
            },
            cells,
            brackets: Vec::new(),
        };
        for (place, &(.., pattern)) in strata().flat_map(|stratum| stratum.iter().enumerate()) {
            patterns.rows(pattern).iter().for_each(|row| table.add(patterns, pattern, place, row));
        }
        require(
            table.brackets.iter().map(|bracket| bracket.count as f64).sum::<f64>()
                <= MAX_BRACKETED_ROWS as f64,
            format!(
                "a baseline with jumps allows at most {MAX_BRACKETED_ROWS} events that lie in a range, \
                 counting weights and grouped ties; use the smooth baseline"
            ),
        )?;
        Ok(table)
    }

    fn add(&mut self, patterns: &Patterns, source: usize, place: usize, row: &Row) {
        let (first_cell, grid, p) =
            (patterns.first_cell(source), patterns.grid, patterns.covariates());
        let &Row { observation: row, weight } = row;
        for k in grid.span(row.entry(), row.left()) {
            let block = self.cells[first_cell + k].entries.start + place / LANES;
            self.known.exposure[block].0[place % LANES] +=
                weight * patterns.exposure(k, row.entry(), row.left());
        }
        match row.censoring() {
            Censoring::Right => {}
            Censoring::Exact => {
                let cell = first_cell + grid.interval_of(row.right());
                self.known.events[cell] += weight;
                (0..p).for_each(|j| {
                    self.known.sums[cell * p + j] += weight * patterns.value(source, j)
                });
            }
            Censoring::Left | Censoring::Interval => {
                let span = grid.span(row.left(), row.right());
                let time_in = |k: usize| patterns.exposure(k, row.left(), row.right());
                self.brackets.push(Bracket {
                    pattern: self.cells[first_cell].patterns.start * LANES + place,
                    place,
                    ends: (time_in(span.start), time_in(span.end - 1)),
                    cells: first_cell + span.start..first_cell + span.end,
                    count: weight as usize,
                });
            }
        }
    }
}
