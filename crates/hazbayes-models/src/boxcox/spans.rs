//! Stretches of follow-up, packed eight to a block for the vector kernels.

use std::ops::Range;

use crate::patterns::{Patterns, Row};
use crate::simd::{LANES, Lanes};

/// A pattern with this many rows at risk takes one lane, holding its summed exposure.
const ROWS_WORTH_SUMMING: usize = 4;

/// Eight spans of one stratum.
#[derive(Clone, Debug)]
pub(super) struct Block {
    /// The cells that any lane touches.
    pub(super) cells: Range<usize>,
    /// The cells that every lane spends the whole of. These store no exposure.
    pub(super) whole: Range<usize>,
}

impl Block {
    /// The cells that store an exposure, in order.
    #[inline(always)]
    pub(super) fn ragged(&self) -> [Range<usize>; 2] {
        [self.cells.start..self.whole.start, self.whole.end..self.cells.end]
    }
}

/// A block's numbers.
pub(super) struct BlockData<'a> {
    pub(super) covariates: &'a [Lanes],
    /// Zero in lanes that are padding.
    pub(super) weight: &'a Lanes,
    /// For the cells before and after the whole ones, per unit of weight.
    pub(super) exposures: [&'a [Lanes]; 2],
}

#[derive(Clone, Debug, Default)]
pub(super) struct Spans {
    pub(super) blocks: Vec<Block>,
    pub(super) data: Vec<Lanes>,
}

struct Lane<'a> {
    pattern: usize,
    rows: &'a [Row],
    /// The first cell of the stratum, whether rows are summed, and the last and first intervals.
    order: (u32, bool, u16, u16),
}

impl Spans {
    /// The time that rows are known to have been free of the event.
    pub(super) fn at_risk(patterns: &Patterns) -> Self {
        Self::pack(patterns, ROWS_WORTH_SUMMING, |row| {
            (row.observation.entry(), row.observation.left())
        })
    }

    /// The ranges in which left- and interval-censored events lie.
    pub(super) fn brackets(patterns: &Patterns) -> Self {
        Self::pack(patterns, usize::MAX, |row| (row.observation.left(), row.observation.last()))
    }

    /// Takes the next block's numbers off the front of `data`.
    #[inline(always)]
    pub(super) fn next<'a>(
        data: &mut &'a [Lanes],
        block: &Block,
        covariates: usize,
    ) -> BlockData<'a> {
        let [before, after] = block.ragged();
        let (own, rest) = data.split_at(covariates + 1 + before.len() + after.len());
        *data = rest;
        let (head, exposures) = own.split_at(covariates + 1);
        let exposures = exposures.split_at(before.len()).into();
        BlockData { covariates: &head[..covariates], weight: &head[covariates], exposures }
    }

    fn pack(patterns: &Patterns, summed_from: usize, span: impl Fn(&Row) -> (f64, f64)) -> Self {
        let mut lanes = Vec::new();
        for pattern in 0..patterns.len() {
            let rows = patterns.rows(pattern);
            for rows in rows.chunks(if rows.len() >= summed_from { rows.len() } else { 1 }) {
                let spans = rows.iter().map(&span).filter(|(from, to)| from < to);
                if let Some((from, to)) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
                    let (first_cell, intervals) =
                        (patterns.first_cell(pattern), patterns.grid.span(from, to));
                    let order = (
                        first_cell as u32,
                        rows.len() > 1,
                        intervals.end as u16,
                        intervals.start as u16,
                    );
                    lanes.push(Lane { pattern, rows, order });
                }
            }
        }
        lanes.sort_by_key(|lane| lane.order);
        let mut spans = Self::default();
        for alike in lanes.chunk_by(|a, b| (a.order.0, a.order.1) == (b.order.0, b.order.1)) {
            alike.chunks(LANES).for_each(|lanes| spans.push(patterns, lanes, &span));
        }
        spans.data.shrink_to_fit();
        spans
    }

    fn push(&mut self, patterns: &Patterns, lanes: &[Lane], span: impl Fn(&Row) -> (f64, f64)) {
        let (first_cell, is_summed, first_end, first_start) = lanes[0].order;
        let (mut touched, mut whole) =
            (usize::from(first_start)..usize::from(first_end), 0..usize::MAX);

        for lane in lanes {
            let (end, start) = (usize::from(lane.order.2), usize::from(lane.order.3));
            let enters_late = span(&lane.rows[0]).0 > patterns.grid.start(start);
            touched = touched.start.min(start)..touched.end.max(end);
            whole = whole.start.max(start + usize::from(enters_late))..whole.end.min(end - 1);
        }
        if is_summed || whole.is_empty() {
            whole = touched.start..touched.start;
        }

        let mut push = |value: &dyn Fn(&Lane) -> f64| {
            self.data.push(Lanes::gather(lanes, value));
        };
        (0..patterns.covariates()).for_each(|j| push(&|lane| patterns.value(lane.pattern, j)));
        push(&|lane| if is_summed { 1.0 } else { lane.rows[0].weight });
        for k in (touched.start..whole.start).chain(whole.end..touched.end) {
            let exposure = |row: &Row| {
                let (from, to) = span(row);
                patterns.exposure(k, from, to) * if is_summed { row.weight } else { 1.0 }
            };
            push(&|lane| lane.rows.iter().map(exposure).sum());
        }
        let cells = |range: Range<usize>| {
            first_cell as usize + range.start..first_cell as usize + range.end
        };
        self.blocks.push(Block { cells: cells(touched), whole: cells(whole) });
    }
}
