//! Stretches of follow-up, packed eight to a block for the vector kernels.

use std::ops::Range;

use fearless_simd::prelude::*;
use hazbayes_data::ExposureSums;

use super::patterns::{Patterns, Row};
use crate::simd::{LANES, Lanes, Vector, prefetch, splat};

/// Spans are taken so many levels at a time, so that their effects and slopes stay in the cache.
const LEVELS_IN_CACHE: usize = 6000;
/// Room for a block's weights and exposures.
const USUAL_REST: usize = 4;
/// Past so many bytes, a pass asks for its numbers so many vectors before it needs them. The
/// processor does not foresee them, and would spend two thirds of the pass waiting.
const BYTES_IN_CACHE: usize = 8_000_000;
const FETCHED_AHEAD: usize = 96;

/// One effect of a group term, and the place in a point of its first level.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GroupEffect {
    pub(crate) term: usize,
    pub(crate) effect: usize,
    pub(crate) first: usize,
}

/// Where in a point to find the effects of which a row has only one: those of groups, and the
/// coefficients of factors with many levels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gathered<'a> {
    pub(crate) groups: &'a [GroupEffect],
    /// By covariate.
    pub(crate) coefficients: &'a [usize],
}

/// The cells of eight spans of one stratum.
#[derive(Clone, Debug)]
struct Extent {
    /// The cells that any lane touches.
    cells: Range<u32>,
    /// The cells that every lane spends the whole of. These store no exposure.
    whole: Range<u32>,
}

/// Eight spans of one stratum.
pub(super) struct Block<'a> {
    pub(super) cells: Range<usize>,
    pub(super) covariates: &'a [Lanes],
    /// Zero in lanes that are padding.
    pub(super) weight: &'a Lanes,
    /// Empty without offsets.
    offset: &'a [Lanes],
    /// For each gathered effect, what it multiplies and its places in a point.
    loadings: &'a [Lanes],
    places: &'a [[u32; LANES]],
    pub(super) stretch: Stretch<'a>,
}

/// A block's time in a run of cells, per unit of weight.
#[derive(Clone)]
pub(super) struct Stretch<'a> {
    /// The cells that every lane spends the whole of.
    pub(super) whole: Range<usize>,
    /// Before and after those: the first cell, and the exposure in each.
    pub(super) ragged: [(usize, &'a [Lanes]); 2],
}

impl<'a> Stretch<'a> {
    /// The exposure in one of its ragged cells.
    #[inline(always)]
    pub(super) fn exposure(&self, cell: usize) -> &Lanes {
        let (first, exposures) = self.ragged[usize::from(cell >= self.whole.start)];
        &exposures[cell - first]
    }

    /// The part that lies in `from..to`.
    #[inline(always)]
    pub(super) fn within(&self, from: usize, to: usize) -> Self {
        let clamp = |cell: usize| cell.max(from).min(to);
        let part = |(first, exposures): (usize, &'a [Lanes])| {
            let (start, end) = (clamp(first), clamp(first + exposures.len()));
            (start, if start < end { &exposures[start - first..end - first] } else { &[] })
        };
        let whole = clamp(self.whole.start)..clamp(self.whole.end);
        Self { whole, ragged: [part(self.ragged[0]), part(self.ragged[1])] }
    }
}

impl Block<'_> {
    #[inline(always)]
    pub(super) fn has_multiplier(&self) -> bool {
        self.offset.len() + self.places.len() > 0
    }

    /// What the offset and the gathered effects add to the log hazard.
    #[inline(always)]
    pub(super) fn log_multiplier<S: Simd>(&self, simd: S, parameters: &[f64]) -> Vector<S> {
        let mut sum = splat(simd, 0.0);
        for offset in self.offset {
            sum = offset.load(simd);
        }
        for (loading, places) in self.loadings.iter().zip(self.places) {
            let effects = Vector::from_fn(simd, |lane| parameters[places[lane] as usize]);
            sum = loading.load(simd).mul_add(effects, sum);
        }
        sum
    }

    /// Adds a derivative in that sum to the gradient of the gathered effects.
    #[inline(always)]
    pub(super) fn scatter<S: Simd>(&self, slope: Vector<S>, gradient: &mut [f64]) {
        for (loading, places) in self.loadings.iter().zip(self.places) {
            let mut slopes = Lanes::default();
            slopes.store(slope * loading.load(slope.simd));
            for (slope, &place) in slopes.0.iter().zip(places) {
                gradient[place as usize] += slope;
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Spans {
    extents: Vec<Extent>,
    numbers: Vec<Lanes>,
    places: Vec<[u32; LANES]>,
    /// The columns, offsets and gathered effects of each block.
    counts: [usize; 3],
}

pub(super) struct Blocks<'a> {
    extents: std::slice::Iter<'a, Extent>,
    numbers: &'a [Lanes],
    places: &'a [[u32; LANES]],
    counts: [usize; 3],
    is_large: bool,
}

impl<'a> Iterator for Blocks<'a> {
    type Item = Block<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Block<'a>> {
        let Extent { cells, whole } = self.extents.next()?;
        let (cells, whole) =
            (cells.start as usize..cells.end as usize, whole.start as usize..whole.end as usize);
        if self.is_large {
            let length = self.counts.iter().sum::<usize>() + USUAL_REST;
            prefetch(self.numbers.get(FETCHED_AHEAD..FETCHED_AHEAD + length).unwrap_or_default());
        }
        let covariates = self.numbers.split_off(..self.counts[0])?;
        let weight = self.numbers.split_off_first()?;
        let offset = self.numbers.split_off(..self.counts[1])?;
        let loadings = self.numbers.split_off(..self.counts[2])?;
        let before = (cells.start, self.numbers.split_off(..whole.start - cells.start)?);
        let after = (whole.end, self.numbers.split_off(..cells.end - whole.end)?);
        let places = self.places.split_off(..self.counts[2])?;
        let stretch = Stretch { whole, ragged: [before, after] };
        Some(Block { cells, covariates, weight, offset, loadings, places, stretch })
    }
}

/// A row's span, or all of a pattern's if it has many.
struct Lane<'a> {
    pattern: usize,
    rows: &'a [Row],
    /// Lanes of one block have the same kind.
    kind: Kind,
    /// The interval after the last, and the first.
    intervals: (u16, u16),
}

#[derive(Clone, Copy, PartialEq)]
struct Kind {
    /// Of the stratum.
    first_cell: u16,
    /// Which run of [`LEVELS_IN_CACHE`] holds its level of the largest group term.
    tile: u16,
    is_summed: bool,
}

impl Spans {
    /// The time that rows are known to have been free of the event.
    pub(super) fn at_risk(patterns: &Patterns, gathered: Gathered) -> Self {
        // A summed lane stores an exposure in every interval, where a row's stores about two.
        let summed_from = (patterns.grid.intervals() / 6).max(4);
        Self::pack(patterns, gathered, summed_from, |row| {
            (row.observation.entry(), row.observation.left())
        })
    }

    /// The ranges in which left- and interval-censored events lie.
    pub(super) fn brackets(patterns: &Patterns, gathered: Gathered) -> Self {
        Self::pack(patterns, gathered, usize::MAX, |row| {
            (row.observation.left(), row.observation.last())
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.extents.is_empty()
    }

    #[inline(always)]
    pub(super) fn blocks(&self) -> Blocks<'_> {
        let Self { extents, numbers, places, counts } = self;
        let is_large = size_of_val(&numbers[..]) > BYTES_IN_CACHE;
        Blocks { extents: extents.iter(), numbers, places, counts: *counts, is_large }
    }

    /// The number of blocks, and the sums over them of the cells touched and of the ragged ones.
    pub(super) fn size(&self) -> [f64; 3] {
        let cells: usize = self.extents.iter().map(|extent| extent.cells.len()).sum();
        let whole: usize = self.extents.iter().map(|extent| extent.whole.len()).sum();
        [self.extents.len(), cells, cells - whole].map(|count| count as f64)
    }

    fn pack(
        patterns: &Patterns,
        gathered: Gathered,
        summed_from: usize,
        span: impl Fn(&Row) -> (f64, f64),
    ) -> Self {
        let groups = &patterns.scales.groups;
        let largest = (0..groups.len()).max_by_key(|&term| groups[term].levels);
        let mut lanes = Vec::new();
        for pattern in 0..patterns.len() {
            let rows = patterns.rows(pattern);
            for rows in rows.chunks(if rows.len() >= summed_from { rows.len() } else { 1 }) {
                let spans = rows.iter().map(&span).filter(|(from, to)| from < to);
                if let Some((from, to)) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) {
                    let level = largest.map_or(0, |term| patterns.level(pattern, term));
                    let kind = Kind {
                        first_cell: patterns.first_cell(pattern) as u16,
                        tile: (level / LEVELS_IN_CACHE) as u16,
                        is_summed: rows.len() > 1,
                    };
                    let Range { start, end } = patterns.grid.span(from, to);
                    lanes.push(Lane { pattern, rows, kind, intervals: (end as u16, start as u16) });
                }
            }
        }
        lanes.sort_by_key(|&Lane { kind, intervals: (end, start), .. }| {
            let parts = [2 * kind.first_cell + u16::from(kind.is_summed), kind.tile, end, start];
            parts.into_iter().fold(0, |key, part| key << 16 | u64::from(part))
        });
        let offsets = usize::from(patterns.data.offsets().is_some());
        let mut spans = Self {
            counts: [
                patterns.columns.len(),
                offsets,
                gathered.groups.len() + patterns.factors.len(),
            ],
            ..Self::default()
        };
        let alike = lanes.chunk_by(|a, b| a.kind == b.kind);
        let blocks: Vec<&[Lane]> = alike.flat_map(|lanes| lanes.chunks(LANES)).collect();
        spans.numbers.reserve(blocks.len() * (spans.counts.iter().sum::<usize>() + USUAL_REST));
        let mut starts = Vec::with_capacity(blocks.len());
        for lanes in &blocks {
            starts.push(spans.numbers.len());
            spans.push_subjects(patterns, gathered, lanes);
            spans.push_exposures(patterns, lanes, &span);
        }
        // A column at a time, since one may fit in the cache where all do not.
        for (place, &j) in patterns.columns.iter().enumerate().filter(|_| !blocks.is_empty()) {
            let values: Vec<f64> = (0..patterns.len()).map(|own| patterns.value(own, j)).collect();
            for (lanes, start) in blocks.iter().zip(&starts) {
                spans.numbers[start + place] = Lanes::gather(lanes, |lane| values[lane.pattern]);
            }
        }
        spans.numbers.shrink_to_fit();
        spans
    }

    /// Leaves the covariates zero.
    fn push_subjects(&mut self, patterns: &Patterns, gathered: Gathered, lanes: &[Lane]) {
        let numbers = &mut self.numbers;
        numbers.resize(numbers.len() + patterns.columns.len(), Lanes::default());
        numbers.push(Lanes::gather(lanes, |lane| {
            if lane.kind.is_summed { 1.0 } else { lane.rows[0].weight }
        }));
        if self.counts[1] > 0 {
            numbers.push(Lanes::gather(lanes, |lane| patterns.offset(lane.pattern)));
        }
        for factor in &patterns.factors {
            let column = |lane: &Lane| patterns.column_in(lane.pattern, factor);
            numbers.push(Lanes::gather(lanes, |lane| patterns.value(lane.pattern, column(lane))));
            let place = |i: usize| gathered.coefficients[lanes.get(i).map_or(0, column)] as u32;
            self.places.push(std::array::from_fn(place));
        }
        for &GroupEffect { term, effect, first } in gathered.groups {
            numbers.push(Lanes::gather(lanes, |lane| patterns.loading(lane.pattern, term, effect)));
            let level = |lane: &Lane| patterns.level(lane.pattern, term);
            self.places
                .push(std::array::from_fn(|i| (first + lanes.get(i).map_or(0, level)) as u32));
        }
    }

    fn push_exposures(
        &mut self,
        patterns: &Patterns,
        lanes: &[Lane],
        span: impl Fn(&Row) -> (f64, f64),
    ) {
        let (Kind { first_cell, is_summed, .. }, (first_end, first_start)) =
            (lanes[0].kind, lanes[0].intervals);
        let (mut touched, mut whole) =
            (usize::from(first_start)..usize::from(first_end), 0..usize::MAX);
        for lane in lanes {
            let (end, start) = (usize::from(lane.intervals.0), usize::from(lane.intervals.1));
            let enters_late = span(&lane.rows[0]).0 > patterns.grid.start(start);
            touched = touched.start.min(start)..touched.end.max(end);
            whole = whole.start.max(start + usize::from(enters_late))..whole.end.min(end - 1);
        }
        if is_summed || whole.is_empty() {
            whole = touched.start..touched.start;
        }
        let ragged = (touched.start..whole.start).chain(whole.end..touched.end);
        if is_summed {
            let sum = |lane: &Lane| {
                let mut sums = ExposureSums::new(patterns.grid, 1, 1);
                lane.rows
                    .iter()
                    .for_each(|row| sums.add(0, span(row), row.weight, &[patterns.scales.rate]));
                sums.finish()
            };
            let sums: Vec<Vec<f64>> = lanes.iter().map(sum).collect();
            self.numbers.extend(ragged.map(|k| Lanes::gather(&sums, |sums| sums[k])));
        } else {
            let exposure = |k: usize, (from, to): (f64, f64)| patterns.exposure(k, from, to);
            self.numbers.extend(
                ragged.map(|k| Lanes::gather(lanes, |lane| exposure(k, span(&lane.rows[0])))),
            );
        }
        let first_cell = u32::from(first_cell);
        let cells =
            |range: Range<usize>| first_cell + range.start as u32..first_cell + range.end as u32;
        self.extents.push(Extent { cells: cells(touched), whole: cells(whole) });
    }
}
