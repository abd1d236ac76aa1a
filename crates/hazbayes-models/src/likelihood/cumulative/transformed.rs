//! Cumulative hazards when γ > 0: by a series over runs of cells where that holds, or else cell by
//! cell.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::series::{Base, Series};
use super::{Pass, Total};
use crate::likelihood::spans::{Block, Stretch};
use crate::likelihood::state::State;
use crate::simd::{Lanes, Vector, exp, ln_1p, splat, times_power};

/// A series costs about as much as this many cells, with and without a whole power.
const SHORTEST_SERIES: [usize; 2] = [6, 2];

#[derive(Clone, Copy, Debug, Default)]
struct CellTerms {
    /// `t = slope · η + intercept`.
    slope: f64,
    intercept: f64,
    power: f64,
    inverse_power: f64,
    width: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Transformed {
    /// `1/γ − 1`.
    exponent: f64,
    cells: Vec<CellTerms>,
    /// At the anchors.
    hazards: Vec<f64>,
    /// For the current block, the derivative of `H` in each cell's log hazard.
    parts: Vec<Lanes>,
    by_cell: Vec<Lanes>,
    pub(super) series: Series,
}

impl Transformed {
    pub(super) fn new(widths: &[f64]) -> Self {
        Self {
            exponent: 0.0,
            cells: widths.iter().map(|&width| CellTerms { width, ..Default::default() }).collect(),
            hazards: Vec::new(),
            parts: vec![Lanes::default(); widths.len()],
            by_cell: vec![Lanes::default(); widths.len()],
            series: Series::new(widths.len()),
        }
    }

    pub(super) fn prepare(&mut self, state: &State) {
        self.exponent = state.gamma.recip() - 1.0;
        state.write_hazards(&mut self.hazards);
        for (terms, cell) in self.cells.iter_mut().zip(&state.cells) {
            (terms.power, terms.inverse_power) = (cell.power, cell.power.recip());
            terms.slope = state.gamma * terms.inverse_power;
            terms.intercept = -terms.slope * cell.centre;
        }
        self.series.prepare(state, |cell| self.cells[cell].width);
    }

    #[inline(always)]
    pub(super) fn sum<S: Simd, const GRADIENT: bool>(&mut self, simd: S, mut pass: Pass) -> f64 {
        let mut total = Total::new(simd);
        for block in pass.spans.blocks() {
            let (mut cumulative, mut cells) = (splat(simd, 0.0), block.cells.clone());
            while !cells.is_empty() {
                let (segment, own) = pass.predictors.split_off(&mut cells);
                let predictor = pass.predictors.of(simd, &block, segment);
                cumulative += self.over_cells::<S, GRADIENT>(&block.stretch, own, predictor);
            }
            let multiplier = match block.has_multiplier() {
                true => exp(block.log_multiplier(simd, pass.parameters)),
                false => splat(simd, 1.0),
            };
            cumulative *= multiplier;
            let adjoint = total.add::<GRADIENT>(pass.term, cumulative, block.weight);
            if GRADIENT {
                block.scatter(adjoint * cumulative, pass.gradient);
                self.gather(&block, adjoint * multiplier, &mut pass);
            }
        }
        total.get()
    }

    /// The cumulative hazard over some of a block's cells, one run at a time.
    #[inline(always)]
    fn over_cells<S: Simd, const GRADIENT: bool>(
        &mut self,
        stretch: &Stretch,
        Range { start: mut from, end }: Range<usize>,
        predictor: Vector<S>,
    ) -> Vector<S> {
        let (simd, whole) = (predictor.simd, &stretch.whole);
        let (mut total, shortest) =
            (splat(simd, 0.0), SHORTEST_SERIES[usize::from(self.series.power.whole.is_none())]);
        while from < end {
            let to = self.series.end_of(from).min(end);
            if to - from >= shortest && self.series.holds(from, predictor) {
                let base = self.series.base(from, predictor);
                let (first, last) = (whole.start.max(from).min(to), whole.end.max(from).min(to));
                if first < last {
                    total += self.series.sum::<S, GRADIENT>((first, last), &base);
                }
                for cell in (from..first).chain(last..to) {
                    let exposure = stretch.exposure(cell).load(simd);
                    total += self.in_cell::<S, GRADIENT>(cell, exposure, predictor, Some(&base));
                }
            } else {
                for cell in from..to {
                    let exposure = match whole.contains(&cell) {
                        true => splat(simd, self.cells[cell].width),
                        false => stretch.exposure(cell).load(simd),
                    };
                    total += self.in_cell::<S, GRADIENT>(cell, exposure, predictor, None);
                }
            }
            from = to;
        }
        total
    }

    #[inline(always)]
    fn in_cell<S: Simd, const GRADIENT: bool>(
        &mut self,
        cell: usize,
        exposure: Vector<S>,
        predictor: Vector<S>,
        base: Option<&Base<S>>,
    ) -> Vector<S> {
        let terms = &self.cells[cell];
        let t = predictor.mul_add(terms.slope, terms.intercept);
        // Lanes that do not touch the cell may have no valid hazard there, but have no exposure.
        let part = match (self.series.power.whole, base) {
            (Some(count), _) => times_power(exposure * self.hazards[cell], t + 1.0, count),
            (_, Some(base)) => exposure * terms.power * self.series.power(cell, base),
            (None, None) => {
                exposure * self.hazards[cell] * exp((ln_1p(t) * self.exponent).max(-300.0))
            }
        };
        if GRADIENT {
            self.parts[cell].store(part);
        }
        part.mul_add(t, part)
    }

    /// Gathers a block's derivatives, given that of the log-likelihood in its `H`.
    #[inline(always)]
    fn gather<S: Simd>(&mut self, block: &Block, adjoint: Vector<S>, pass: &mut Pass) {
        let (simd, mut cells) = (adjoint.simd, block.cells.clone());
        while !cells.is_empty() {
            let (segment, Range { start: mut cell, end }) = pass.predictors.split_off(&mut cells);
            let mut by_predictor = splat(simd, 0.0);
            while cell < end {
                if let Some((after, slope)) = self.series.gather(cell, adjoint) {
                    (cell, by_predictor) = (after, by_predictor + slope);
                    continue;
                }
                let part = self.parts[cell].load(simd) * adjoint;
                self.by_cell[cell].add(part);
                by_predictor = part.mul_add(self.cells[cell].inverse_power, by_predictor);
                cell += 1;
            }
            pass.predictors.add_slope(block, segment, by_predictor);
        }
    }

    /// Adds the gathered derivatives in the cells' log hazards to `slopes`, and clears them.
    #[inline(always)]
    pub(super) fn collect<S: Simd>(&mut self, simd: S, state: &State, slopes: &mut [f64]) {
        self.series.collect(simd, state, |cell| self.cells[cell].width, slopes);
        for (slope, sum) in slopes.iter_mut().zip(&mut self.by_cell) {
            *slope += std::mem::take(sum).load(simd).reduce_sum();
        }
    }
}
