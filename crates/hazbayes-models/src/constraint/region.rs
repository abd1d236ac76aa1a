//! The subjects whose hazard must be positive in each cell.

use std::ops::Range;

use fearless_simd::prelude::*;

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
            region.groups.push(Group { cells, origin, blocks: first_block..blocks });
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
        let mut lowest =
            Lowest { effects: effects.clone(), values: vec![0.0; cells], groups: vec![0; cells] };
        self.measure(effects, &mut lowest);
        lowest
    }

    /// The most by which a lowest predictor under `effects` can fall short of those measured. Far
    /// from the constraint this spares a pass over the data.
    #[inline]
    pub(super) fn slack(&self, effects: &Effects, lowest: &Lowest) -> f64 {
        effects.distance(&lowest.effects) * self.radius * (1.0 + 1e-9)
    }

    pub(super) fn measure(&self, effects: &Effects, lowest: &mut Lowest) {
        lowest.effects.copy_from(effects);
        lowest.values.fill(f64::INFINITY);
        vectorised!(simd => {
            for segment in 0..effects.segments {
                let (coefficients, intervals) = (effects.of(segment), effects.intervals_of(segment));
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
                        running = if least < running.0 { (least, index) } else { running };
                        for cell in start.max(next.map_or(0, |next| next.cells.end))..end {
                            if running.0 < lowest.values[cell] {
                                (lowest.values[cell], lowest.groups[cell]) = running;
                            }
                        }
                    }
                    running.0 = if next.is_some() { running.0 } else { f64::INFINITY };
                }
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
