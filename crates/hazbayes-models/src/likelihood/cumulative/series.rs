//! The cumulative hazard over a run of cells for the price of one power, when γ > 0.
//!
//! The hazard in cell `k` is `(aₖ + γη)^e` with `e = 1/γ`. Where neighbouring `aₖ` are all within
//! `δₖ` of some `a`, and `u = a + γη` is well above that, the binomial series gives
//!
//! ```text
//! Σₖ widthₖ (u + δₖ)^e = u^e Σₘ u⁻ᵐ C(e, m) Σₖ widthₖ δₖᵐ
//! ```
//!
//! to a relative error below 1e-9, and the inner sums are the same for every subject.

use fearless_simd::prelude::*;

use super::power::{Power, TERMS, binomials};
use crate::likelihood::state::State;
use crate::simd::{Lanes, Vector, polynomial, splat};

/// The terms of the series' derivative in the cells, which only guides.
const SLOPE_TERMS: usize = 8;
/// The series is used while `δ/u` is below the first number, and `eδ/u` below the second.
const REACH: (f64, f64) = (0.33, 1.25);
/// Runs are made short enough for that to hold at [`Series::low_predictor`], but need not hold once
/// `u` is below this share of its value at the anchor.
const LOW_SHARE: f64 = 0.42;
/// A whole `e` below [`SLOPE_TERMS`] ends the series, and only rounding limits its reach.
const WHOLE_REACH: f64 = 3.0;
/// Below this γ, rounding in `u` would show in its power.
const LEAST_GAMMA: f64 = 1e-3;

/// The run that a cell belongs to.
#[derive(Clone, Copy, Debug, Default)]
struct Run {
    /// Its first cell, and the one after its last.
    start: usize,
    end: usize,
    /// `a`, and the least `u` for which the series holds.
    level: f64,
    least_base: f64,
}

/// `u`, `1/u` and `u^(e−1)`.
pub(super) struct Base<S: Simd> {
    value: Vector<S>,
    inverse: Vector<S>,
    power: Vector<S>,
}

#[derive(Clone, Debug)]
pub(super) struct Series {
    /// An η that few blocks are expected to go below.
    pub(super) low_predictor: f64,
    gamma: f64,
    /// To the power `e − 1`.
    pub(super) power: Power,
    /// By cell, and so are the rest.
    runs: Vec<Run>,
    distances: Vec<f64>,
    /// The inner sums over the run as far as this cell, times their binomial coefficients.
    sums: Vec<[f64; TERMS]>,
    /// For the current block, where a series began: its end, or else 0; and `u^(e−1)`, `1/u`, and
    /// the derivative of the sum in η.
    used: Vec<(usize, [Lanes; 3])>,
    /// Differences whose running sums are those over subjects of `u^(e−1−m)` times their adjoint.
    changes: Vec<[Lanes; SLOPE_TERMS]>,
}

impl Series {
    pub(super) fn new(cells: usize) -> Self {
        Self {
            low_predictor: f64::NEG_INFINITY,
            gamma: 0.0,
            power: Power::new(1.0),
            distances: vec![0.0; cells],
            runs: vec![Run::default(); cells],
            sums: vec![[0.0; TERMS]; cells],
            used: vec![Default::default(); cells],
            changes: vec![Default::default(); cells],
        }
    }

    /// Divides the cells into runs, none of which crosses into another segment or stratum.
    pub(super) fn prepare(&mut self, state: &State, width: impl Fn(usize) -> f64) {
        let (gamma, intervals) = (state.gamma, state.effects.intervals());
        let level = |k: usize| state.cells[k].power - gamma * state.cells[k].centre;
        let exponent = gamma.max(LEAST_GAMMA).recip();
        if gamma != std::mem::replace(&mut self.gamma, gamma) {
            self.power = Power::new(gamma.max(LEAST_GAMMA));
        }
        let is_finite = self.power.whole.is_some_and(|own| (own as usize) < SLOPE_TERMS);
        let reach = if is_finite { WHOLE_REACH } else { REACH.0.min(REACH.1 * gamma) };
        let (mut start, binomials) = (0, binomials(exponent));
        while start < self.runs.len() {
            let last =
                start - start % intervals + state.effects.edges[state.cells[start].segment + 1];
            let (mut end, mut low, mut high) = (start + 1, level(start), level(start));
            while end < last {
                let (lower, higher) = (low.min(level(end)), high.max(level(end)));
                let low_base = 0.5 * (lower + higher) + gamma * self.low_predictor;
                if higher - lower > 2.0 * reach * low_base.max(LOW_SHARE * state.cells[end].power) {
                    break;
                }
                (end, low, high) = (end + 1, lower, higher);
            }
            let least_base =
                if gamma < LEAST_GAMMA { f64::INFINITY } else { 0.5 * (high - low) / reach };
            let run = Run { start, end, level: 0.5 * (low + high), least_base };
            let mut sums = [0.0; TERMS];
            for k in start..end {
                let (mut term, distance) = (width(k), level(k) - run.level);
                for (sum, binomial) in sums.iter_mut().zip(binomials) {
                    (*sum, term) = (*sum + binomial * term, term * distance);
                }
                (self.runs[k], self.distances[k], self.sums[k]) = (run, distance, sums);
            }
            start = end;
        }
    }

    /// The cell after the last of a cell's run.
    #[inline(always)]
    pub(super) fn end_of(&self, cell: usize) -> usize {
        self.runs[cell].end
    }

    /// Whether every lane is far enough from a zero hazard for the series of a cell's run.
    #[inline(always)]
    pub(super) fn holds<S: Simd>(&self, cell: usize, predictor: Vector<S>) -> bool {
        let Run { level, least_base, .. } = self.runs[cell];
        predictor.mul_add(self.gamma, level).simd_gt(least_base).all_true()
    }

    #[inline(always)]
    pub(super) fn base<S: Simd>(&self, cell: usize, predictor: Vector<S>) -> Base<S> {
        let value = predictor.mul_add(self.gamma, self.runs[cell].level);
        Base { value, inverse: splat(value.simd, 1.0) / value, power: self.power.of(value) }
    }

    /// `(u + δ)^(e−1)` in one cell of the run.
    #[inline(always)]
    pub(super) fn power<S: Simd>(&self, cell: usize, base: &Base<S>) -> Vector<S> {
        base.power * self.power.near_one(base.inverse * self.distances[cell])
    }

    /// The cumulative hazard over the cells `from..to` of the run. `to` is in the same stratum.
    #[inline(always)]
    pub(super) fn sum<S: Simd, const GRADIENT: bool>(
        &mut self,
        (from, to): (usize, usize),
        &Base { value, inverse, power }: &Base<S>,
    ) -> Vector<S> {
        let terms = &self.sums[to - 1];
        let before = (from > self.runs[from].start).then(|| &self.sums[from - 1]);
        let mut total = polynomial(inverse, terms);
        if let Some(before) = before {
            total -= polynomial(inverse, before);
        }
        if GRADIENT {
            let (end, kept) = &mut self.used[from];
            *end = to;
            kept[0].store(power);
            kept[1].store(inverse);
            let slopes: [f64; SLOPE_TERMS] = std::array::from_fn(|m| {
                (terms[m] - before.map_or(0.0, |own| own[m])) * (1.0 - self.gamma * m as f64)
            });
            kept[2].store(power * polynomial(inverse, &slopes));
        }
        power * value * total
    }

    /// If the current block used a series from this cell, gathers its derivatives in the cells and
    /// returns its end and the derivative in η.
    #[inline(always)]
    pub(super) fn gather<S: Simd>(
        &mut self,
        from: usize,
        adjoint: Vector<S>,
    ) -> Option<(usize, Vector<S>)> {
        let (simd, to) = (adjoint.simd, std::mem::take(&mut self.used[from].0));
        if to == 0 {
            return None;
        }
        let [power, inverse, slope] = &self.used[from].1;
        let mut term = adjoint * power.load(simd);
        for m in 0..SLOPE_TERMS {
            self.changes[to][m].add(term);
            self.changes[from][m].add(-term);
            term *= inverse.load(simd);
        }
        Some((to, adjoint * slope.load(simd)))
    }

    /// Adds the gathered derivatives to those of the cells' log hazards, and clears them.
    #[inline(always)]
    pub(super) fn collect<S: Simd>(
        &mut self,
        simd: S,
        state: &State,
        width: impl Fn(usize) -> f64,
        slopes: &mut [f64],
    ) {
        let (mut running, mut count) = ([0.0; SLOPE_TERMS], 0);
        for (k, cell) in state.cells.iter().enumerate().rev() {
            let mut total = 0.0;
            for m in (0..SLOPE_TERMS).rev() {
                total = total * self.distances[k] + self.power.binomials[m] * running[m];
                running[m] += std::mem::take(&mut self.changes[k][m]).load(simd).reduce_sum();
            }
            slopes[k] += width(k) * cell.power * total;
            count += 1;
            if count == state.effects.intervals() {
                (running, count) = ([0.0; SLOPE_TERMS], 0);
            }
        }
    }
}
