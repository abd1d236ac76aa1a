//! The rows of competing causes whose event lies in a range, packed eight to a block.

use std::ops::Range;

use hazbayes_data::{Dataset, Grid};

use super::GroupEffect;
use crate::Structure;
use crate::simd::{LANES, Lanes};

/// Time is cut into *pieces*, within which no cause's hazard changes. A block has a *slot* for each
/// piece that any of its rows touches.
#[derive(Debug)]
pub(crate) struct Ranges {
    pub(super) blocks: Vec<Block>,
    /// By slot: the time that each row spends there, and when its piece ends.
    pub(super) widths: Vec<Lanes>,
    ends: Vec<f64>,
}

/// Rows that share their stratum under every cause.
#[derive(Debug)]
pub(super) struct Block {
    pub(super) slots: Range<usize>,
    pub(super) weight: Lanes,
    members: Vec<Member>,
}

#[derive(Clone, Debug)]
struct Member {
    row: usize,
    cause: usize,
    range: (f64, f64),
    pieces: Range<usize>,
}

impl Ranges {
    /// Takes each cause's data, which have the same rows, and its grid.
    pub(crate) fn new(causes: &[(&Dataset, &Grid)]) -> Self {
        let cuts = causes.iter().flat_map(|(_, grid)| grid.cuts());
        let mut edges: Vec<f64> = cuts.copied().chain([0.0, f64::INFINITY]).collect();
        edges.sort_unstable_by(f64::total_cmp);
        edges.dedup();
        let mut members = Vec::new();
        for (cause, (data, _)) in causes.iter().enumerate() {
            let rows = data.observations().iter().enumerate().filter(|row| row.1.is_bracketed());
            members.extend(rows.map(|(row, seen)| {
                let first = edges.partition_point(|&edge| edge <= seen.left()) - 1;
                let pieces = first..edges.partition_point(|&edge| edge < seen.right());
                Member { row, cause, range: (seen.left(), seen.right()), pieces }
            }));
        }
        let strata =
            |&Member { row, .. }: &Member| causes.iter().map(move |own| own.0.strata()[row]);
        let span = |member: &Member| (member.pieces.end, member.pieces.start);
        members.sort_by(|a, b| strata(a).cmp(strata(b)).then(span(a).cmp(&span(b))));

        let mut ranges = Self { blocks: Vec::new(), widths: Vec::new(), ends: Vec::new() };
        let alike = members.chunk_by(|a, b| strata(a).eq(strata(b)));
        for members in alike.flat_map(|members| members.chunks(LANES)) {
            let first = members.iter().map(|member| member.pieces.start).min().unwrap_or(0);
            let (edges, start) =
                (&edges[first..=span(&members[members.len() - 1]).0], ranges.ends.len());
            for piece in edges.windows(2) {
                let width = |&Member { range: (left, right), .. }: &Member| {
                    (right.min(piece[1]) - left.max(piece[0])).max(0.0)
                };
                ranges.widths.push(Lanes::gather(members, width));
                ranges.ends.push(piece[1]);
            }
            let weight = Lanes::gather(members, |own| causes[own.cause].0.weights()[own.row]);
            ranges.blocks.push(Block {
                slots: start..ranges.ends.len(),
                weight,
                members: members.into(),
            });
        }
        ranges
    }
}

/// What a group effect multiplies, and its places in a point.
type Loading = (Lanes, [u32; LANES]);

/// One cause's view of the ranges, shared by its chains.
#[derive(Debug)]
pub(crate) struct Cause<'a> {
    pub(super) ranges: &'a Ranges,
    /// By slot.
    pub(super) cells: Vec<u32>,
    /// By block: the parts of its [`Subjects`], and the covariates and loadings that each has.
    numbers: Vec<Lanes>,
    loadings: Vec<Loading>,
    counts: (usize, usize),
}

/// A block's rows, as one cause sees them.
pub(super) struct Subjects<'a> {
    pub(super) covariates: &'a [Lanes],
    /// With the log of the crude rate.
    pub(super) offset: &'a Lanes,
    /// 1 where the event is of this cause.
    pub(super) is_own: &'a Lanes,
    pub(super) loadings: &'a [Loading],
}

impl<'a> Cause<'a> {
    /// `origin` is the standardised subject with `z = 0`.
    pub(crate) fn new(
        ranges: &'a Ranges,
        index: usize,
        data: &Dataset,
        (Structure { grid, scales, .. }, origin): (&Structure, &[f64]),
        groups: &[GroupEffect],
    ) -> Self {
        let (mut cells, mut numbers, mut loadings) = (Vec::new(), Vec::new(), Vec::new());
        for Block { slots, members, .. } in &ranges.blocks {
            let first = data.strata()[members[0].row] * grid.intervals() as u32;
            cells.extend(
                ranges.ends[slots.clone()].iter().map(|&end| first + grid.interval_of(end) as u32),
            );
            for (j, z) in data.covariates().iter().enumerate() {
                numbers.push(Lanes::gather(members, |own| origin[j] + z[own.row] / scales.sd(j)));
            }
            let offset = |own: &Member| data.offsets().map_or(0.0, |offsets| offsets[own.row]);
            numbers.push(Lanes::gather(members, |own| scales.rate.ln() + offset(own)));
            numbers.push(Lanes::gather(members, |own| f64::from(own.cause == index)));
            loadings.extend(groups.iter().map(|&GroupEffect { term, effect, first }| {
                let (grouping, (centre, unit)) =
                    (&data.groupings()[term], scales.groups[term].standardisation(effect));
                let level = |i: usize| members.get(i).map_or(0, |own| grouping.levels()[own.row]);
                (
                    Lanes::gather(members, |own| (grouping.value(own.row, effect) - centre) / unit),
                    std::array::from_fn(|i| first as u32 + level(i)),
                )
            }));
        }
        Self { ranges, cells, numbers, loadings, counts: (origin.len(), groups.len()) }
    }

    #[inline(always)]
    pub(super) fn subjects(&self, block: usize) -> Subjects<'_> {
        let (p, effects) = self.counts;
        let numbers = &self.numbers[block * (p + 2)..];
        Subjects {
            covariates: &numbers[..p],
            offset: &numbers[p],
            is_own: &numbers[p + 1],
            loadings: &self.loadings[block * effects..][..effects],
        }
    }
}
