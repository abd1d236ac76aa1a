//! The cumulative hazard over a run of cells for the price of one power, when γ > 0.
//!
//! The hazard in cell `k` is `(aₖ + γη)^e` with `e = 1/γ`. Where neighbouring `aₖ` are all within
//! `δₖ` of some `a`, and `u = a + γη` is well above that, the binomial series gives
//!
//! ```text
//! Σₖ widthₖ (u + δₖ)^e = u^e Σₘ u⁻ᵐ C(e, m) Σₖ widthₖ δₖᵐ
//! ```
//!
//! to a relative error of about 1e-10, and the inner sums are the same for every subject.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;

use super::cumulative::whole_exponent;
use super::state::State;
use crate::simd::{Lanes, Vector, binary_parts, exp, ln, polynomial, splat, times_power};

/// The terms of the series, and of its derivative in the cells, which only guides.
const TERMS: usize = 16;
const SLOPE_TERMS: usize = 8;
/// The series is used while `δ/u` is below the first number, and `eδ/u` below the second.
const REACH: (f64, f64) = (0.33, 1.25);
/// Runs are made short enough for that to hold when `u` is this share of its value at the anchor.
const LOW_SHARE: f64 = 0.42;
/// A whole `e` below [`SLOPE_TERMS`] ends the series, and only rounding limits its reach.
const WHOLE_REACH: f64 = 3.0;
/// Up to this `e − 1`, the series of `(1 + x)^(e−1)` is as accurate for any `x` within ⅓ of 0.
const HIGHEST_SPLIT_POWER: f64 = 11.0;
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
    gamma: f64,
    /// `e − 1` if that is whole, and the coefficients of that power's series.
    whole_exponent: Option<u32>,
    binomials: [f64; TERMS],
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
            gamma: 0.0,
            whole_exponent: None,
            binomials: [0.0; TERMS],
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
        (self.gamma, self.whole_exponent) = (gamma, whole_exponent(gamma));
        self.binomials = binomials(exponent - 1.0);
        let is_finite = self.whole_exponent.is_some_and(|own| (own as usize) < SLOPE_TERMS);
        let reach = if is_finite { WHOLE_REACH } else { REACH.0.min(REACH.1 * gamma) };
        let (mut start, binomials) = (0, binomials::<TERMS>(exponent));
        while start < self.runs.len() {
            let last =
                start - start % intervals + state.effects.edges[state.cells[start].segment + 1];
            let (mut end, mut low, mut high) = (start + 1, level(start), level(start));
            while end < last {
                let (lower, higher) = (low.min(level(end)), high.max(level(end)));
                if higher - lower > 2.0 * reach * LOW_SHARE * state.cells[end].power {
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
        let (value, one) =
            (predictor.mul_add(self.gamma, self.runs[cell].level), splat(predictor.simd, 1.0));
        let power = match self.whole_exponent {
            Some(count) => times_power(one, value, count),
            None if self.binomials[1] > HIGHEST_SPLIT_POWER => exp(ln(value) * self.binomials[1]),
            // These two factors do not wait for each other, as an exponential waits for a logarithm.
            None => {
                let (doublings, rest) = binary_parts(value, 2.0 / 3.0);
                exp(doublings * (LN_2 * self.binomials[1]))
                    * polynomial(rest - 1.0, &self.binomials)
            }
        };
        Base { value, inverse: one / value, power }
    }

    /// `(u + δ)^(e−1)` in one cell of the run.
    #[inline(always)]
    pub(super) fn power<S: Simd>(&self, cell: usize, base: &Base<S>) -> Vector<S> {
        base.power * polynomial(base.inverse * self.distances[cell], &self.binomials)
    }

    /// The cumulative hazard over the cells `from..to` of the run. `to` is in the same stratum.
    #[inline(always)]
    pub(super) fn sum<S: Simd, const GRADIENT: bool>(
        &mut self,
        (from, to): (usize, usize),
        &Base { value, inverse, power }: &Base<S>,
    ) -> Vector<S> {
        let (mut terms, differences);
        terms = &self.sums[to - 1];
        if from > self.runs[from].start {
            differences = std::array::from_fn(|m| terms[m] - self.sums[from - 1][m]);
            terms = &differences;
        }
        if GRADIENT {
            let (end, kept) = &mut self.used[from];
            *end = to;
            kept[0].store(power);
            kept[1].store(inverse);
            let slopes: [f64; SLOPE_TERMS] =
                std::array::from_fn(|m| terms[m] * (1.0 - self.gamma * m as f64));
            kept[2].store(power * polynomial(inverse, &slopes));
        }
        power * value * polynomial(inverse, terms)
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
                total = total * self.distances[k] + self.binomials[m] * running[m];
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

fn binomials<const N: usize>(exponent: f64) -> [f64; N] {
    let mut next = 1.0;
    std::array::from_fn(|m| {
        let own = next;
        next *= (exponent - m as f64) / (m + 1) as f64;
        own
    })
}
