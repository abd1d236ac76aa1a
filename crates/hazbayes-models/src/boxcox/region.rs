//! The subjects whose hazard must be positive in each cell.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::Constraint;
use crate::patterns::Patterns;
use crate::simd::{LANES, Lanes, linear_predictor, splat, vectorised};

/// Blocks of subjects who all constrain the same cells.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub(super) cells: Range<usize>,
    pub(super) blocks: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Region {
    pub(super) groups: Vec<Group>,
    /// One vector for each covariate of each block. Padding repeats a subject.
    points: Vec<Lanes>,
    covariates: usize,
    /// The furthest that a subject lies from the mean.
    pub(super) radius: f64,
}

/// Each cell's lowest linear predictor under the coefficients last measured.
#[derive(Clone, Debug)]
pub(super) struct Lowest {
    coefficients: Vec<f64>,
    pub(super) values: Vec<f64>,
    groups: Vec<usize>,
}

impl Region {
    /// At γ = 0 every hazard is positive.
    pub(super) fn unconstrained(patterns: &Patterns) -> Self {
        Self {
            groups: Vec::new(),
            points: Vec::new(),
            covariates: patterns.covariates(),
            radius: 0.0,
        }
    }

    pub(super) fn new(patterns: &Patterns, constraint: Constraint) -> Self {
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
        members.sort_unstable();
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
            let cells = members[0].0 as usize..members[0].1 as usize;
            region.groups.push(Group { cells, blocks: first_block..blocks });
        }
        region
    }

    #[inline(always)]
    pub(super) fn block(&self, block: usize) -> &[Lanes] {
        &self.points[block * self.covariates..][..self.covariates]
    }

    pub(super) fn blocks(&self) -> usize {
        self.groups.last().map_or(0, |group| group.blocks.end)
    }

    /// The lowest predictors when every coefficient is zero.
    pub(super) fn lowest(&self, cells: usize) -> Lowest {
        let coefficients = vec![0.0; self.covariates];
        let mut lowest = Lowest { coefficients, values: vec![0.0; cells], groups: vec![0; cells] };
        self.measure(&vec![0.0; self.covariates], &mut lowest);
        lowest
    }

    /// The most by which a lowest predictor under `coefficients` can fall short of those measured.
    /// Far from the constraint this spares a pass over the data.
    #[inline]
    pub(super) fn slack(&self, coefficients: &[f64], lowest: &Lowest) -> f64 {
        let squares = coefficients.iter().zip(&lowest.coefficients).map(|(a, b)| (a - b).powi(2));
        squares.sum::<f64>().sqrt() * self.radius * (1.0 + 1e-9)
    }

    pub(super) fn measure(&self, coefficients: &[f64], lowest: &mut Lowest) {
        lowest.coefficients.copy_from_slice(coefficients);
        lowest.values.fill(f64::INFINITY);
        vectorised!(simd => {
            for (index, group) in self.groups.iter().enumerate() {
                let mut least = splat(simd, f64::INFINITY);
                for block in group.blocks.clone() {
                    least = least.min(linear_predictor(simd, coefficients, self.block(block)));
                }
                let least = least.reduce_min();
                let cells = lowest.values[group.cells.clone()].iter_mut().zip(&mut lowest.groups[group.cells.clone()]);
                for (value, owner) in cells {
                    *owner = if least < *value { index } else { *owner };
                    *value = if least < *value { least } else { *value };
                }
            }
        });
    }

    /// Adds `factor` times the covariates of the subject who is lowest in `cell` to `sums`.
    pub(super) fn add_lowest(&self, lowest: &Lowest, cell: usize, factor: f64, sums: &mut [f64]) {
        vectorised!(simd => {
            for block in self.groups[lowest.groups[cell]].blocks.clone() {
                let predictor = linear_predictor(simd, &lowest.coefficients, self.block(block));
                if predictor.reduce_min() == lowest.values[cell] {
                    let lane = predictor.iter().position(|&value| value == lowest.values[cell]).unwrap_or(0);
                    sums.iter_mut().zip(self.block(block)).for_each(|(sum, z)| *sum += factor * z.0[lane]);
                    break;
                }
            }
        });
    }
}
