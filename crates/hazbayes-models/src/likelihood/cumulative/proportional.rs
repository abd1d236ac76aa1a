//! Cumulative hazards when γ = 0: in each segment, a span's risk times the baseline's.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::predictors::Predictors;
use super::{Pass, Total};
use crate::likelihood::spans::{Block, Stretch};
use crate::likelihood::state::{Effects, State};
use crate::simd::{Lanes, Vector, exp, splat};

#[derive(Clone, Debug)]
pub(super) struct Proportional {
    /// By interval.
    widths: Vec<f64>,
    /// By cell: the hazard at `η = 0`, and its integral over the stratum's earlier cells.
    hazards: Vec<f64>,
    before: Vec<f64>,
    /// For the current block, each segment's risk and its part of `H`.
    parts: Vec<[Lanes; 2]>,
    /// The first cell of the stratum whose derivatives are being gathered. They are held by
    /// interval, so that they stay in the cache however many strata there are.
    stratum: usize,
    by_hazard: Vec<Lanes>,
    /// Differences whose running sum is the risk that spends the whole of each interval.
    whole_changes: Vec<Lanes>,
}

impl Proportional {
    pub(super) fn new(widths: &[f64], effects: &Effects) -> Self {
        Self {
            widths: widths.iter().take(effects.intervals()).copied().collect(),
            hazards: Vec::new(),
            before: vec![0.0; widths.len()],
            parts: vec![Default::default(); effects.edges.len()],
            stratum: 0,
            by_hazard: vec![Lanes::default(); effects.intervals()],
            whole_changes: vec![Lanes::default(); effects.intervals()],
        }
    }

    pub(super) fn prepare(&mut self, state: &State) {
        state.write_hazards(&mut self.hazards);
        let intervals = self.widths.len();
        for (before, hazards) in
            self.before.chunks_mut(intervals).zip(self.hazards.chunks(intervals))
        {
            let mut total = 0.0;
            for ((before, hazard), width) in before.iter_mut().zip(hazards).zip(&self.widths) {
                (*before, total) = (total, total + hazard * width);
            }
        }
    }

    /// Without `CURVES`, there must be one segment.
    #[inline(always)]
    pub(super) fn sum<S: Simd, const GRADIENT: bool, const CURVES: bool>(
        &mut self,
        simd: S,
        mut pass: Pass,
    ) -> f64 {
        let mut total = Total::new(simd);
        for block in pass.spans.blocks() {
            let log_multiplier = block.log_multiplier(simd, pass.parameters);
            let (mut cumulative, mut cells) = (splat(simd, 0.0), block.cells.clone());
            while !cells.is_empty() {
                let (segment, stretch) = split_off::<CURVES>(pass.predictors, &block, &mut cells);
                let risk = exp(pass.predictors.of(simd, &block, segment) + log_multiplier);
                let part = risk * self.baseline(simd, &stretch);
                if GRADIENT {
                    self.parts[segment][0].store(risk);
                    self.parts[segment][1].store(part);
                }
                cumulative += part;
            }
            let adjoint = total.add::<GRADIENT>(pass.term, cumulative, block.weight);
            if GRADIENT {
                block.scatter(adjoint * cumulative, pass.gradient);
                self.gather::<S, CURVES>(&block, adjoint, &mut pass);
            }
        }
        total.get()
    }

    #[inline(always)]
    fn baseline<S: Simd>(&self, simd: S, Stretch { whole, ragged }: &Stretch) -> Vector<S> {
        let mut total = splat(simd, self.before[whole.end] - self.before[whole.start]);
        for &(first, exposures) in ragged {
            if exposures.is_empty() {
                continue;
            }
            for (&hazard, exposure) in self.hazards[first..].iter().zip(exposures) {
                total = exposure.load(simd).mul_add(hazard, total);
            }
        }
        total
    }

    /// Gathers a block's derivatives, given that of the log-likelihood in its `H`.
    #[inline(always)]
    fn gather<S: Simd, const CURVES: bool>(
        &mut self,
        block: &Block,
        adjoint: Vector<S>,
        pass: &mut Pass,
    ) {
        let (simd, intervals, mut cells) = (adjoint.simd, self.widths.len(), block.cells.clone());
        if cells.start.wrapping_sub(self.stratum) >= intervals {
            self.collect(simd, pass.by_cell);
            self.stratum = cells.start - cells.start % intervals;
        }
        while !cells.is_empty() {
            let (segment, Stretch { whole, ragged }) =
                split_off::<CURVES>(pass.predictors, block, &mut cells);
            let [risk, part] = &self.parts[segment];
            let by_baseline = adjoint * risk.load(simd);
            pass.predictors.add_slope(block, segment, adjoint * part.load(simd));
            self.whole_changes[whole.start - self.stratum].add(by_baseline);
            self.whole_changes[whole.end - self.stratum].add(-by_baseline);
            for (first, exposures) in ragged {
                if exposures.is_empty() {
                    continue;
                }
                for (sum, exposure) in
                    self.by_hazard[first - self.stratum..].iter_mut().zip(exposures)
                {
                    sum.add_product(by_baseline, exposure);
                }
            }
        }
    }

    /// Adds the derivatives in the current stratum's log hazards to `slopes`, and clears them.
    #[inline(always)]
    pub(super) fn collect<S: Simd>(&mut self, simd: S, slopes: &mut [f64]) {
        let cells = self.stratum..self.stratum + self.widths.len();
        let sums = self.by_hazard.iter_mut().zip(&mut self.whole_changes).zip(&self.widths);
        let cells = slopes[cells.clone()].iter_mut().zip(&self.hazards[cells]);
        // Summing from the end, the few who are left at risk are not lost in rounding.
        let mut whole = splat(simd, 0.0);
        for (((own, change), &width), (slope, hazard)) in sums.zip(cells).rev() {
            *slope += hazard * whole.mul_add(width, std::mem::take(own).load(simd)).reduce_sum();
            whole -= std::mem::take(change).load(simd);
        }
    }
}

/// Takes the first segment from some of a block's cells, and returns it with the block's time there.
#[inline(always)]
fn split_off<'a, const CURVES: bool>(
    predictors: &Predictors,
    block: &Block<'a>,
    cells: &mut Range<usize>,
) -> (usize, Stretch<'a>) {
    if !CURVES {
        cells.start = cells.end;
        return (0, block.stretch.clone());
    }
    let (segment, own) = predictors.split_off(cells);
    (segment, block.stretch.within(own.start, own.end))
}
