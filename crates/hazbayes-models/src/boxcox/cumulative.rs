//! Cumulative hazards over spans, and their derivatives, eight spans at a time.

use fearless_simd::prelude::*;

use super::spans::{Block, BlockData, Spans};
use super::state::{Slopes, State};
use crate::simd::{Lanes, Vector, exp, exp_m1, linear_predictor, ln, ln_1p, splat};

/// Up to this, a whole power `1/γ` is cheaper by multiplying than through logarithms.
const HIGHEST_WHOLE_POWER: f64 = 20.0;

/// What a span's cumulative hazard `H` adds to the log-likelihood.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Term {
    /// `−H`.
    Survived,
    /// `ln(1 − e^(−H))`.
    Failed,
}

#[derive(Clone, Copy, Debug, Default)]
struct CellTerms {
    /// At the anchor; or at `η = 0` when γ = 0, where hazards are products.
    hazard: f64,
    /// `t = slope · η + intercept`.
    slope: f64,
    intercept: f64,
    inverse_power: f64,
    width: f64,
    /// When γ = 0, the cumulative hazard of the stratum up to this cell.
    before: f64,
}

/// One chain's scratch space.
#[derive(Clone, Debug)]
pub(super) struct Cumulative {
    intervals: usize,
    gamma: f64,
    /// `1/γ − 1`, and the same as a count where it is one.
    exponent: (f64, Option<u32>),
    cells: Vec<CellTerms>,
    /// The current block's derivative of `H` in each cell's log hazard.
    parts: Vec<Lanes>,
    by_cell: Vec<Lanes>,
    /// When γ = 0, differences whose running sum is the risk that spends the whole of each cell.
    whole_changes: Vec<Lanes>,
    by_covariate: Vec<Lanes>,
}

impl Cumulative {
    /// Takes each cell's width.
    pub(super) fn new(widths: &[f64], intervals: usize, covariates: usize) -> Self {
        let zeros = |count: usize| vec![Lanes::default(); count];
        Self {
            intervals,
            gamma: 0.0,
            exponent: (0.0, None),
            cells: widths.iter().map(|&width| CellTerms { width, ..Default::default() }).collect(),
            parts: zeros(widths.len()),
            by_cell: zeros(widths.len()),
            whole_changes: zeros(widths.len()),
            by_covariate: zeros(covariates),
        }
    }

    pub(super) fn prepare(&mut self, state: &State) {
        let gamma = state.gamma;
        let exponent = gamma.recip() - 1.0;
        let is_whole = exponent < HIGHEST_WHOLE_POWER && f64::from(exponent as u32) == exponent;
        (self.gamma, self.exponent) = (gamma, (exponent, is_whole.then_some(exponent as u32)));
        for (terms, cells) in
            self.cells.chunks_mut(self.intervals).zip(state.cells.chunks(self.intervals))
        {
            let mut before = 0.0;
            for (terms, cell) in terms.iter_mut().zip(cells) {
                if gamma == 0.0 {
                    (terms.hazard, terms.before) = ((cell.log_hazard - cell.centre).exp(), before);
                    before += terms.hazard * terms.width;
                } else {
                    terms.hazard = cell.hazard(gamma);
                    terms.inverse_power = cell.power.recip();
                    terms.slope = gamma * terms.inverse_power;
                    terms.intercept = -terms.slope * cell.centre;
                }
            }
        }
    }

    /// The sum of `term` over all spans. With `GRADIENT`, derivatives gather for [`Self::collect`].
    #[inline(always)]
    pub(super) fn sum<S: Simd, const GRADIENT: bool>(
        &mut self,
        simd: S,
        spans: &Spans,
        term: Term,
        coefficients: &[f64],
    ) -> f64 {
        let (mut total, mut rest) = (splat(simd, 0.0), spans.data.as_slice());
        for block in &spans.blocks {
            let data = Spans::next(&mut rest, block, coefficients.len());
            let predictor = linear_predictor(simd, coefficients, data.covariates);
            let weight = data.weight.load(simd);
            let by_predictor = if self.gamma == 0.0 {
                let risk = exp(predictor);
                let cumulative = risk * self.baseline(simd, block, &data);
                let adjoint = add_term::<S, GRADIENT>(&mut total, term, cumulative, weight);
                if GRADIENT {
                    self.gather_baseline(block, &data, adjoint * risk);
                }
                adjoint * cumulative
            } else {
                let cumulative = self.transformed::<S, GRADIENT>(block, &data, predictor);
                let adjoint = add_term::<S, GRADIENT>(&mut total, term, cumulative, weight);
                if GRADIENT { self.gather_transformed(block, adjoint) } else { adjoint }
            };
            if GRADIENT {
                for (sum, z) in self.by_covariate.iter_mut().zip(data.covariates) {
                    sum.add(by_predictor * z.load(simd));
                }
            }
        }
        total.reduce_sum()
    }

    #[inline(always)]
    fn baseline<S: Simd>(&self, simd: S, block: &Block, data: &BlockData) -> Vector<S> {
        let mut total =
            splat(simd, self.cells[block.whole.end].before - self.cells[block.whole.start].before);
        for (cells, exposures) in block.ragged().into_iter().zip(data.exposures) {
            for (cell, exposure) in self.cells[cells].iter().zip(exposures) {
                total = exposure.load(simd).mul_add(cell.hazard, total);
            }
        }
        total
    }

    #[inline(always)]
    fn gather_baseline<S: Simd>(&mut self, block: &Block, data: &BlockData, adjoint: Vector<S>) {
        self.whole_changes[block.whole.start].add(adjoint);
        self.whole_changes[block.whole.end].add(-adjoint);
        for (cells, exposures) in block.ragged().into_iter().zip(data.exposures) {
            for (sum, exposure) in self.by_cell[cells].iter_mut().zip(exposures) {
                sum.add(adjoint * exposure.load(adjoint.simd));
            }
        }
    }

    #[inline(always)]
    fn transformed<S: Simd, const GRADIENT: bool>(
        &mut self,
        block: &Block,
        data: &BlockData,
        predictor: Vector<S>,
    ) -> Vector<S> {
        let simd = predictor.simd;
        let mut total = splat(simd, 0.0);
        for (cells, exposures) in block.ragged().into_iter().zip(data.exposures) {
            for (cell, exposure) in cells.zip(exposures) {
                self.add_cell::<S, GRADIENT>(&mut total, cell, exposure.load(simd), predictor);
            }
        }
        for cell in block.whole.clone() {
            self.add_cell::<S, GRADIENT>(
                &mut total,
                cell,
                splat(simd, self.cells[cell].width),
                predictor,
            );
        }
        total
    }

    #[inline(always)]
    fn add_cell<S: Simd, const GRADIENT: bool>(
        &mut self,
        total: &mut Vector<S>,
        cell: usize,
        exposure: Vector<S>,
        predictor: Vector<S>,
    ) {
        let terms = &self.cells[cell];
        let t = predictor.mul_add(terms.slope, terms.intercept);
        // Lanes that do not touch the cell may have no valid hazard there, but have no exposure.
        let mut part = exposure * terms.hazard;
        match self.exponent {
            (_, Some(count)) => {
                for _ in 0..count {
                    part *= t + 1.0;
                }
            }
            (exponent, None) => part *= exp((ln_1p(t) * exponent).max(-300.0)),
        }
        *total = part.mul_add(t + 1.0, *total);
        if GRADIENT {
            self.parts[cell].store(part);
        }
    }

    #[inline(always)]
    fn gather_transformed<S: Simd>(&mut self, block: &Block, adjoint: Vector<S>) -> Vector<S> {
        let mut by_predictor = splat(adjoint.simd, 0.0);
        for cell in block.cells.clone() {
            let part = self.parts[cell].load(adjoint.simd) * adjoint;
            self.by_cell[cell].add(part);
            by_predictor = part.mul_add(self.cells[cell].inverse_power, by_predictor);
        }
        by_predictor
    }

    /// Adds the gathered derivatives to `slopes`, treating the cells' centres as fixed, and clears
    /// them.
    #[inline(always)]
    pub(super) fn collect<S: Simd>(&mut self, simd: S, slopes: &mut Slopes) {
        let mut whole = 0.0;
        for (cell, terms) in self.cells.iter().enumerate() {
            let mut slope = std::mem::take(&mut self.by_cell[cell]).load(simd).reduce_sum();
            if self.gamma == 0.0 {
                whole = if cell % self.intervals == 0 { 0.0 } else { whole };
                whole += std::mem::take(&mut self.whole_changes[cell]).load(simd).reduce_sum();
                slope = (slope + whole * terms.width) * terms.hazard;
            }
            slopes.cells[cell] += slope;
        }
        for (slope, sum) in slopes.coefficients.iter_mut().zip(&mut self.by_covariate) {
            *slope += std::mem::take(sum).load(simd).reduce_sum();
        }
    }
}

/// Adds the weighted term to `total` and returns its derivative in `H`.
#[inline(always)]
fn add_term<S: Simd, const GRADIENT: bool>(
    total: &mut Vector<S>,
    term: Term,
    cumulative: Vector<S>,
    weight: Vector<S>,
) -> Vector<S> {
    if term == Term::Survived {
        *total -= weight * cumulative;
        return -weight;
    }
    let failed = (-exp_m1(-cumulative)).max(1e-290);
    *total += weight * ln(failed);
    if GRADIENT { weight * (-failed + 1.0) / failed } else { weight }
}
