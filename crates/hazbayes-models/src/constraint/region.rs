//! The subjects whose hazard must be positive in each cell.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;

use super::nearby::Nearby;
use crate::Constraint;
use crate::likelihood::{Effects, Patterns};
use crate::simd::{LANES, Lanes, linear_predictor, splat, vectorised};

/// Blocks of subjects who all constrain the same cells.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub(super) cells: Range<usize>,
    /// The first cell of their stratum.
    origin: usize,
    pub(super) blocks: Range<usize>,
    /// Its place among the groups of the whole region.
    place: usize,
}

#[derive(Debug)]
pub(crate) struct Region {
    /// By first cell, and then from the longest to the shortest.
    pub(super) groups: Vec<Group>,
    /// One vector for each covariate of each block. Padding repeats a subject.
    points: Vec<Lanes>,
    covariates: usize,
    /// The furthest that a subject lies from the mean.
    pub(crate) radius: f64,
}

/// Each cell's lowest linear predictor under the effects last measured.
#[derive(Clone, Debug)]
pub(super) struct Lowest {
    effects: Effects,
    pub(super) values: Vec<f64>,
    groups: Vec<usize>,
    pub(super) nearby: Option<Arc<Nearby>>,
}

impl Region {
    /// At γ = 0 every hazard is positive.
    pub(crate) fn unconstrained(patterns: &Patterns) -> Self {
        Self {
            groups: Vec::new(),
            points: Vec::new(),
            covariates: patterns.covariates(),
            radius: 0.0,
        }
    }

    pub(crate) fn new(patterns: &Patterns, constraint: Constraint) -> Self {
        let mut members: Vec<(u32, u32, u32)> = Vec::new();
        for pattern in 0..patterns.len() {
            let first_cell = patterns.first_cell(pattern);
            for row in patterns.rows(pattern) {
                let intervals = match constraint {
                    Constraint::AtRisk => patterns.grid.touched(&row.observation),
                    Constraint::All => 0..patterns.grid.intervals(),
                };
                let (start, end) =
                    ((first_cell + intervals.start) as u32, (first_cell + intervals.end) as u32);
                match members.last_mut() {
                    _ if start == end => {}
                    Some(last)
                        if last.2 == pattern as u32 && (last.0..=last.1).contains(&start) =>
                    {
                        last.1 = last.1.max(end)
                    }
                    _ => members.push((start, end, pattern as u32)),
                }
            }
        }
        members.sort_unstable_by_key(|&(start, end, pattern)| (start, !end, pattern));
        let mut region = Self::unconstrained(patterns);
        let mut blocks = 0;
        for members in members.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let first_block = blocks;
            for members in members.chunks(LANES) {
                let subjects: [usize; LANES] =
                    std::array::from_fn(|i| members[i % members.len()].2 as usize);
                let mut squares = [0.0; LANES];
                for j in 0..region.covariates {
                    let z = subjects.map(|pattern| patterns.value(pattern, j));
                    squares.iter_mut().zip(z).for_each(|(sum, z)| *sum += z * z);
                    region.points.push(Lanes(z));
                }
                region.radius = squares.into_iter().fold(0.0, f64::max).sqrt().max(region.radius);
                blocks += 1;
            }
            let (start, end, pattern) = members[0];
            let (cells, origin) =
                (start as usize..end as usize, patterns.first_cell(pattern as usize));
            let place = region.groups.len();
            region.groups.push(Group { cells, origin, blocks: first_block..blocks, place });
        }
        region
    }

    #[inline(always)]
    pub(super) fn block(&self, block: usize) -> &[Lanes] {
        &self.points[block * self.covariates..][..self.covariates]
    }

    pub(crate) fn blocks(&self) -> usize {
        self.groups.last().map_or(0, |group| group.blocks.end)
    }

    pub(super) fn lowest(&self, cells: usize, effects: &Effects) -> Lowest {
        let (values, groups) = (vec![0.0; cells], vec![0; cells]);
        let mut lowest = Lowest { effects: effects.clone(), values, groups, nearby: None };
        self.measure(effects, &mut lowest);
        lowest
    }

    /// The region of those subjects alone, given by block and lane, for whom `keep` holds.
    pub(super) fn filtered(&self, keep: impl Fn(usize, usize) -> bool) -> Self {
        let (mut groups, mut points, mut blocks) = (Vec::new(), Vec::new(), 0);
        for group in &self.groups {
            let subjects =
                group.blocks.clone().flat_map(|block| (0..LANES).map(move |i| (block, i)));
            let (kept, first) = (Vec::from_iter(subjects.filter(|&(b, i)| keep(b, i))), blocks);
            for subjects in kept.chunks(LANES) {
                let value = |j: usize, (block, lane): (usize, usize)| self.block(block)[j].0[lane];
                let column =
                    |j| Lanes(std::array::from_fn(|i| value(j, subjects[i % subjects.len()])));
                points.extend((0..self.covariates).map(column));
                blocks += 1;
            }
            groups
                .extend((first < blocks).then(|| Group { blocks: first..blocks, ..group.clone() }));
        }
        Self { groups, points, ..*self }
    }

    /// The most by which a lowest predictor under `effects` can fall short of those measured. Far
    /// from the constraint this spares a pass over the data.
    #[inline]
    pub(super) fn slack(&self, effects: &Effects, lowest: &Lowest) -> f64 {
        effects.distance(&lowest.effects) * self.radius * (1.0 + 1e-9)
    }

    pub(super) fn measure(&self, effects: &Effects, lowest: &mut Lowest) {
        let Lowest { effects: measured, values, groups, nearby } = lowest;
        measured.copy_from(effects);
        values.fill(f64::INFINITY);
        for segment in 0..effects.segments {
            let coefficients = effects.of(segment);
            let region = nearby.as_ref().and_then(|own| own.region(coefficients)).unwrap_or(self);
            region.scan(coefficients, effects.intervals_of(segment), values, groups);
        }
    }

    /// Lowers the values of the cells of some intervals to their lowest predictors, and writes the
    /// places of the groups that hold those.
    fn scan(
        &self,
        coefficients: &[f64],
        intervals: Range<usize>,
        values: &mut [f64],
        places: &mut [usize],
    ) {
        vectorised!(simd => {
            // The lowest so far among the groups that start together, which all last longer.
            let mut running = (f64::INFINITY, 0);
            for (index, group) in self.groups.iter().enumerate() {
                let start = group.cells.start.max(group.origin + intervals.start);
                let end = group.cells.end.min(group.origin + intervals.end);
                let next = self.groups.get(index + 1).filter(|next| next.cells.start == group.cells.start);
                if start < end {
                    let mut least = splat(simd, f64::INFINITY);
                    for block in group.blocks.clone() {
                        least = least.min(linear_predictor(simd, coefficients, self.block(block)));
                    }
                    let least = least.reduce_min();
                    running = if least < running.0 { (least, group.place) } else { running };
                    let cells = start.max(next.map_or(0, |next| next.cells.end)).min(end)..end;
                    for (value, place) in values[cells.clone()].iter_mut().zip(&mut places[cells]) {
                        let is_lower = running.0 < *value;
                        *place = if is_lower { running.1 } else { *place };
                        *value = if is_lower { running.0 } else { *value };
                    }
                }
                running.0 = if next.is_some() { running.0 } else { f64::INFINITY };
            }
        });
    }

    /// Adds `factor` times the covariates of the subject who is lowest in a cell, of this segment,
    /// to `sums`.
    pub(super) fn add_lowest(
        &self,
        lowest: &Lowest,
        (cell, segment): (usize, usize),
        factor: f64,
        sums: &mut [f64],
    ) {
        vectorised!(simd => {
            for block in self.groups[lowest.groups[cell]].blocks.clone() {
                let predictor = linear_predictor(simd, lowest.effects.of(segment), self.block(block));
                if predictor.reduce_min() == lowest.values[cell] {
                    let lane = predictor.iter().position(|&value| value == lowest.values[cell]).unwrap_or(0);
                    sums.iter_mut().zip(self.block(block)).for_each(|(sum, z)| *sum += factor * z.0[lane]);
                    break;
                }
            }
        });
    }
}
