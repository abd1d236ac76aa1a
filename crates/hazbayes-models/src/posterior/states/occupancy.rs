//! State probabilities and time in state under constant hazards, in many draws at once.

use fearless_simd::prelude::*;

use crate::simd::{LANES, Lanes, exp, exp_m1, splat, vectorised};

/// Draws are taken this many at a time, so that all of one step's columns stay in the cache.
pub(super) const CHUNK: usize = 128;
const BLOCKS: usize = CHUNK / LANES;
/// A step's cumulative hazard is held to this, which empties a state as surely as any more would.
const MOST_RISE: f64 = 1e12;
/// Below this cumulative hazard, a short series is as accurate as an exponential.
const SMALL_RISE: f64 = 1.0 / 32.0;
/// Where the series of a matrix exponential is cut off.
const TOLERANCE: f64 = 1e-11;

/// One value in each of a chunk's draws.
pub(super) type Column = [Lanes; BLOCKS];
pub(super) const ZEROS: Column = [Lanes([0.0; LANES]); BLOCKS];
const ONES: Column = [Lanes([1.0; LANES]); BLOCKS];

/// A column's values, draw after draw.
pub(super) fn values(column: &Column) -> impl Iterator<Item = f64> {
    column.iter().flat_map(|lanes| lanes.0)
}

/// Adds `factor · source` to `target`, column by column.
pub(super) fn add_columns(target: &mut [Column], factor: f64, source: &[Column]) {
    let pairs = target.as_flattened_mut().iter_mut().zip(source.as_flattened());
    vectorised!(simd => for (sum, part) in pairs {
        sum.add(part.load(simd) * factor);
    });
}

/// Where a Markov process is, and how long it has spent in each state.
pub(super) struct Occupancy {
    /// The states that each transition leaves and enters.
    ends: Vec<[usize; 2]>,
    /// The state that every transition leaves, if they are competing risks.
    source: Option<usize>,
    hazards: Vec<Column>,
    /// Each transition's cumulative hazard over the step.
    rises: Vec<Column>,
    pub(super) probability: Vec<Column>,
    /// Empty unless it was asked for.
    pub(super) time: Vec<Column>,
    /// Each state's mean probability over the step, and room to work it out.
    means: [Vec<Column>; 2],
}

impl Occupancy {
    pub(super) fn new(states: usize, ends: Vec<[usize; 2]>, with_time: bool) -> Self {
        let first = ends.first().map(|[from, _]| *from);
        Self {
            source: first.filter(|first| ends.iter().all(|[from, _]| from == first)),
            hazards: vec![ZEROS; ends.len()],
            rises: vec![ZEROS; ends.len()],
            probability: vec![ZEROS; states],
            time: vec![ZEROS; if with_time { states } else { 0 }],
            means: [vec![ZEROS; states], vec![ZEROS; states]],
            ends,
        }
    }

    /// Starts afresh, in one state.
    pub(super) fn start_in(&mut self, state: usize) {
        self.probability.fill(ZEROS);
        self.probability[state] = ONES;
        self.time.fill(ZEROS);
    }

    /// Sets a transition's hazard from now on.
    pub(super) fn set_hazard(&mut self, transition: usize, hazard: &[f64]) {
        for (lanes, block) in self.hazards[transition].iter_mut().zip(hazard.as_chunks().0) {
            lanes.0 = *block;
        }
    }

    /// Moves on by `width`.
    pub(super) fn advance(&mut self, width: f64) {
        match self.source {
            Some(source) => vectorised!(simd => self.leave(simd, source, width)),
            None => vectorised!(simd => self.flow(simd, width)),
        }
    }

    /// Competing risks, in closed form. With `x` the step's total cumulative hazard, the source's
    /// mean survival is `φ = (1 − e⁻ˣ) / x`, and its mean loss `x ψ`, where `ψ = (1 − φ) / x`.
    #[inline(always)]
    fn leave<S: Simd>(&mut self, simd: S, source: usize, width: f64) {
        const SERIES: [f64; 5] = [1.0 / 720.0, -1.0 / 120.0, 1.0 / 24.0, -1.0 / 6.0, 0.5];
        let Self { ends, hazards, probability, time, .. } = self;
        for block in 0..BLOCKS {
            let mut x = splat(simd, 0.0);
            for hazard in hazards.iter() {
                x += (hazard[block].load(simd) * width).min(MOST_RISE);
            }
            let (kept, phi, psi);
            if x.simd_le(SMALL_RISE).all_true() {
                let mut sum = splat(simd, -1.0 / 5040.0);
                for coefficient in SERIES {
                    sum = sum.mul_add(x, coefficient);
                }
                psi = sum;
                phi = (-x).mul_add(psi, 1.0);
                kept = (-x).mul_add(phi, 1.0);
            } else {
                let x = x.max(1e-300);
                kept = exp(-x);
                phi = -exp_m1(-x) / x;
                psi = (-phi + 1.0) / x;
            }
            let alive = probability[source][block].load(simd);
            probability[source][block].store(alive * kept);
            if let Some(time) = time.get_mut(source) {
                time[block].add(alive * phi * width);
            }
            for (hazard, &[_, to]) in hazards.iter().zip(ends.iter()) {
                let leaving = alive * (hazard[block].load(simd) * width).min(MOST_RISE);
                let there = probability[to][block].load(simd);
                probability[to][block].store(leaving.mul_add(phi, there));
                if let Some(time) = time.get_mut(to) {
                    time[block].add(leaving.mul_add(psi, there) * width);
                }
            }
        }
    }

    /// Any process: the probabilities times a matrix exponential.
    #[inline(always)]
    fn flow<S: Simd>(&mut self, simd: S, width: f64) {
        let mut most = splat(simd, 0.0);
        for block in 0..BLOCKS {
            let mut total = splat(simd, 0.0);
            for (rise, hazard) in self.rises.iter_mut().zip(&self.hazards) {
                let value = (hazard[block].load(simd) * width).min(MOST_RISE);
                rise[block].store(value);
                total += value;
            }
            most = most.max(total);
        }
        let mut size = Lanes::default();
        size.store(most);
        let size = size.0.into_iter().fold(0.0, f64::max);
        if size <= 1.0 {
            series(simd, &self.ends, &self.rises, size, &mut self.probability, &mut self.means);
        } else {
            self.flow_by_squaring(simd, size);
        }
        add_columns(&mut self.time, width, &self.means[0]);
    }

    /// A long step, as a short one's matrices doubled over and over, so that even enormous
    /// hazards cost little.
    #[inline(always)]
    fn flow_by_squaring<S: Simd>(&mut self, simd: S, size: f64) {
        let (states, doublings) = (self.probability.len(), size.log2().ceil() as i32 + 1);
        let scale = 0.5f64.powi(doublings);
        let mut rises = vec![ZEROS; self.rises.len()];
        add_columns(&mut rises, scale, &self.rises);
        // From each state, the probabilities at the step's end and their means over it.
        let (mut ends, mut means) = (vec![ZEROS; states * states], Vec::new());
        for (state, row) in ends.chunks_mut(states).enumerate() {
            row[state] = ONES;
            series(simd, &self.ends, &rises, size * scale, row, &mut self.means);
            means.extend_from_slice(&self.means[0]);
        }
        for _ in 0..doublings {
            let mut whole = vec![ZEROS; means.len()];
            add_columns(&mut whole, 0.5, &means);
            add_columns(&mut whole, 0.5, &product(simd, &ends, &means, states));
            (means, ends) = (whole, product(simd, &ends, &ends, states));
            // Each squaring would otherwise double the round-off in a row's sum.
            for row in ends.chunks_mut(states) {
                normalise(simd, row);
            }
        }
        self.means[0] = product(simd, &self.probability, &means, states);
        self.probability = product(simd, &self.probability, &ends, states);
    }
}

/// Moves `probability` on by Horner's rule, and leaves its mean over the step in `means[0]`. The
/// rises add up to at most `size`. Whatever leaves one state enters another, so sums are kept.
#[inline(always)]
fn series<S: Simd>(
    simd: S,
    ends: &[[usize; 2]],
    rises: &[Column],
    size: f64,
    probability: &mut [Column],
    [mean, next]: &mut [Vec<Column>; 2],
) {
    let (mut terms, mut remainder) = (1, size);
    while remainder > TOLERANCE {
        terms += 1;
        remainder *= 2.0 * size / f64::from(terms + 1);
    }
    mean.copy_from_slice(probability);
    for term in (2..=terms).rev() {
        next.copy_from_slice(probability);
        transfer(simd, ends, rises, f64::from(term).recip(), mean, next);
        std::mem::swap(mean, next);
    }
    transfer(simd, ends, rises, 1.0, mean, probability);
}

/// Moves `factor · rise · source` along each transition of `target`.
#[inline(always)]
fn transfer<S: Simd>(
    simd: S,
    ends: &[[usize; 2]],
    rises: &[Column],
    factor: f64,
    source: &[Column],
    target: &mut [Column],
) {
    for (rise, &[from, to]) in rises.iter().zip(ends) {
        for block in 0..BLOCKS {
            let moved = source[from][block].load(simd) * rise[block].load(simd) * factor;
            target[from][block].add(-moved);
            target[to][block].add(moved);
        }
    }
}

/// Some rows times a square matrix, all stored by rows.
#[inline(always)]
fn product<S: Simd>(simd: S, rows: &[Column], matrix: &[Column], states: usize) -> Vec<Column> {
    let mut result = vec![ZEROS; rows.len()];
    for (sums, row) in result.chunks_mut(states).zip(rows.chunks(states)) {
        for (weight, others) in row.iter().zip(matrix.chunks(states)) {
            for (sum, other) in sums.iter_mut().zip(others) {
                for block in 0..BLOCKS {
                    sum[block].add(weight[block].load(simd) * other[block].load(simd));
                }
            }
        }
    }
    result
}

#[inline(always)]
fn normalise<S: Simd>(simd: S, row: &mut [Column]) {
    for block in 0..BLOCKS {
        let mut total = splat(simd, 0.0);
        for column in row.iter() {
            total += column[block].load(simd);
        }
        for column in row.iter_mut() {
            let share = column[block].load(simd) / total;
            column[block].store(share);
        }
    }
}
