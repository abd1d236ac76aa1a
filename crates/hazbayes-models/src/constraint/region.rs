//! The subjects whose hazard must be positive in each cell.

use std::ops::Range;
use std::sync::Arc;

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
    nearby: Option<Arc<Nearby>>,
}

/// The only subjects who can be lowest while effects stay within `distance` of `centre`.
#[derive(Debug)]
struct Nearby {
    region: Region,
    centre: Effects,
    distance: f64,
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

    /// Makes measuring cheaper within `distance` of some constant effects.
    pub(super) fn expect(&self, centre: &Effects, distance: f64, lowest: &mut Lowest) {
        self.measure(centre, lowest);
        let (mut groups, mut points, mut blocks) = (Vec::new(), Vec::new(), 0);
        for group in &self.groups {
            let highest =
                lowest.values[group.cells.clone()].iter().fold(f64::MIN, |a, &b| a.max(b));
            let limit = highest + 2.0 * distance * self.radius * (1.0 + 1e-9);
            let is_near = |&(block, lane): &(usize, usize)| {
                let terms = self.block(block).iter().zip(centre.of(0));
                terms.map(|(z, b)| z.0[lane] * b).sum::<f64>() <= limit
            };
            let subjects =
                group.blocks.clone().flat_map(|block| (0..LANES).map(move |i| (block, i)));
            let (near, first) = (subjects.filter(is_near).collect::<Vec<_>>(), blocks);
            for subjects in near.chunks(LANES) {
                let value = |j: usize, (block, lane): (usize, usize)| self.block(block)[j].0[lane];
                let column =
                    |j| Lanes(std::array::from_fn(|i| value(j, subjects[i % subjects.len()])));
                points.extend((0..self.covariates).map(column));
                blocks += 1;
            }
            groups
                .extend((first < blocks).then(|| Group { blocks: first..blocks, ..group.clone() }));
        }
        let region = Self { groups, points, ..*self };
        lowest.nearby = Some(Arc::new(Nearby { region, centre: centre.clone(), distance }));
    }

    /// The most by which a lowest predictor under `effects` can fall short of those measured. Far
    /// from the constraint this spares a pass over the data.
    #[inline]
    pub(super) fn slack(&self, effects: &Effects, lowest: &Lowest) -> f64 {
        effects.distance(&lowest.effects) * self.radius * (1.0 + 1e-9)
    }

    pub(super) fn measure(&self, effects: &Effects, lowest: &mut Lowest) {
        let Lowest { effects: measured, values, groups, nearby } = lowest;
        let nearby = nearby.as_ref().filter(|own| effects.distance(&own.centre) <= own.distance);
        measured.copy_from(effects);
        nearby.map_or(self, |own| &own.region).scan(effects, values, groups);
    }

    /// Writes each cell's lowest predictor, and the place of the group that holds it.
    fn scan(&self, effects: &Effects, values: &mut [f64], places: &mut [usize]) {
        values.fill(f64::INFINITY);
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
                        running = if least < running.0 { (least, group.place) } else { running };
                        for cell in start.max(next.map_or(0, |next| next.cells.end))..end {
                            if running.0 < values[cell] {
                                (values[cell], places[cell]) = running;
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
