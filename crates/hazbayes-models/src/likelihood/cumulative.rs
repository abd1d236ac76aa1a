//! Cumulative hazards over spans, and their derivatives, eight spans at a time.

use fearless_simd::prelude::*;

use std::ops::Range;

use super::power::whole_exponent;
use super::series::{Base, Series};
use super::spans::{Block, Spans, Stretch};
use super::state::{Effects, Slopes, State};
use crate::simd::{
    LANES, Lanes, LogSum, Vector, exp, exp_m1, linear_predictor, ln, ln_1p, splat, times_power,
    vectorised,
};

/// A series costs about as much as this many cells, with and without a whole power.
const SHORTEST_SERIES: [usize; 2] = [6, 2];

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
    /// `t = slope · η + intercept`.
    slope: f64,
    intercept: f64,
    power: f64,
    inverse_power: f64,
    width: f64,
    /// When γ = 0, the cumulative hazard of the stratum up to this cell.
    before: f64,
    /// The cell's segment, and the cell after that segment's last.
    segment: usize,
    segment_end: usize,
}

/// One chain's scratch space.
#[derive(Clone, Debug)]
pub(super) struct Cumulative {
    intervals: usize,
    gamma: f64,
    /// `1/γ − 1`, and the same as a count where it is one.
    exponent: (f64, Option<u32>),
    cells: Vec<CellTerms>,
    /// As [`State::write_hazards`] gives them.
    hazards: Vec<f64>,
    /// For the current block. When γ = 0, each segment's risk and its part of `H`; otherwise the
    /// derivative of `H` in each cell's log hazard.
    risks: Vec<[Lanes; 2]>,
    parts: Vec<Lanes>,
    by_cell: Vec<Lanes>,
    /// When γ = 0, differences whose running sum is the risk that spends the whole of each cell.
    whole_changes: Vec<Lanes>,
    /// By segment and covariate.
    by_covariate: Vec<Lanes>,
    pub(super) series: Series,
}

impl Cumulative {
    /// Takes each cell's width, and whether γ is always 0.
    pub(super) fn new(widths: &[f64], effects: &Effects, is_proportional: bool) -> Self {
        let for_powers = if is_proportional { 0 } else { widths.len() };
        let zeros = |count: usize| vec![Lanes::default(); count];
        let cell = |&width: &f64| CellTerms { width, ..Default::default() };
        Self {
            intervals: effects.intervals(),
            gamma: 0.0,
            exponent: (0.0, None),
            cells: widths.iter().map(cell).collect(),
            hazards: Vec::with_capacity(widths.len() + LANES),
            risks: vec![Default::default(); effects.edges.len()],
            parts: zeros(for_powers),
            by_cell: zeros(widths.len()),
            whole_changes: zeros(widths.len()),
            by_covariate: zeros(effects.values.len()),
            series: Series::new(for_powers),
        }
    }

    pub(super) fn prepare(&mut self, state: &State) {
        let gamma = state.gamma;
        (self.gamma, self.exponent) = (gamma, (gamma.recip() - 1.0, whole_exponent(gamma)));
        state.write_hazards(&mut self.hazards);
        for first in (0..state.cells.len()).step_by(self.intervals) {
            let mut before = 0.0;
            let cells = state.cells[first..][..self.intervals].iter().zip(&self.hazards[first..]);
            for (terms, (cell, hazard)) in self.cells[first..].iter_mut().zip(cells) {
                terms.segment = cell.segment;
                terms.segment_end = first + state.effects.edges[cell.segment + 1];
                if gamma == 0.0 {
                    terms.before = before;
                    before += hazard * terms.width;
                } else {
                    (terms.power, terms.inverse_power) = (cell.power, cell.power.recip());
                    terms.slope = gamma * terms.inverse_power;
                    terms.intercept = -terms.slope * cell.centre;
                }
            }
        }
        if gamma != 0.0 {
            self.series.prepare(state, |cell| self.cells[cell].width);
        }
    }

    /// The sum of `term` over all spans. `coefficients` are those of the blocks' columns in each
    /// segment, and gathered effects are read from `parameters`. With `GRADIENT`,
    /// their derivatives are added to `gradient`, and the rest gather for [`Self::collect`].
    pub(super) fn sum<const GRADIENT: bool>(
        &mut self,
        spans: (&Spans, Term),
        values: (&[f64], &[f64]),
        has_curves: bool,
        gradient: &mut [f64],
    ) -> f64 {
        match (self.gamma == 0.0, has_curves) {
            (true, false) => {
                vectorised!(simd => self.sum_blocks::<_, GRADIENT, false, true>(simd, spans, values, gradient))
            }
            (true, true) => {
                vectorised!(simd => self.sum_blocks::<_, GRADIENT, true, true>(simd, spans, values, gradient))
            }
            (false, _) => {
                vectorised!(simd => self.sum_blocks::<_, GRADIENT, true, false>(simd, spans, values, gradient))
            }
        }
    }

    /// Without `CURVES`, there must be one segment.
    #[inline(always)]
    fn sum_blocks<S: Simd, const GRADIENT: bool, const CURVES: bool, const PROPORTIONAL: bool>(
        &mut self,
        simd: S,
        (spans, term): (&Spans, Term),
        (coefficients, parameters): (&[f64], &[f64]),
        gradient: &mut [f64],
    ) -> f64 {
        let mut total = (splat(simd, 0.0), LogSum::new(simd));
        for block in spans.blocks() {
            let log_multiplier = block.log_multiplier(simd, parameters);
            let (mut cumulative, mut from) = (splat(simd, 0.0), block.cells.start);
            while from < block.cells.end {
                let start = from;
                let (segment, stretch) = self.next_segment::<CURVES>(&block, &mut from);
                let predictor = linear_predictor(
                    simd,
                    &coefficients[segment * block.covariates.len()..][..block.covariates.len()],
                    block.covariates,
                );
                if PROPORTIONAL {
                    let risk = exp(predictor + log_multiplier);
                    let part = risk * self.baseline(simd, &stretch);
                    if GRADIENT {
                        self.risks[segment][0].store(risk);
                        self.risks[segment][1].store(part);
                    }
                    cumulative += part;
                } else {
                    cumulative +=
                        self.transformed::<S, GRADIENT>(&block.stretch, start..from, predictor);
                }
            }
            let is_outside = !PROPORTIONAL && block.has_multiplier();
            let multiplier = if is_outside { exp(log_multiplier) } else { splat(simd, 1.0) };
            cumulative *= multiplier;
            let adjoint = add_term::<S, GRADIENT>(&mut total, term, cumulative, block.weight);
            if GRADIENT {
                block.scatter(adjoint * cumulative, gradient);
                self.gather::<S, CURVES, PROPORTIONAL>(&block, adjoint * multiplier);
            }
        }
        (total.0 + total.1.total()).reduce_sum()
    }

    /// The segment of the cell `from` and the block's time in it. Moves `from` past that.
    #[inline(always)]
    fn next_segment<'a, const CURVES: bool>(
        &self,
        block: &Block<'a>,
        from: &mut usize,
    ) -> (usize, Stretch<'a>) {
        if !CURVES {
            *from = block.cells.end;
            return (0, block.stretch.clone());
        }
        let (start, terms) = (*from, &self.cells[*from]);
        *from = terms.segment_end.min(block.cells.end);
        (terms.segment, block.stretch.within(start, *from))
    }

    #[inline(always)]
    fn baseline<S: Simd>(&self, simd: S, stretch: &Stretch) -> Vector<S> {
        let whole = self.cells[stretch.whole.end].before - self.cells[stretch.whole.start].before;
        let mut total = splat(simd, whole);
        for (first, exposures) in stretch.ragged {
            for (&hazard, exposure) in self.hazards[first..].iter().zip(exposures) {
                total = exposure.load(simd).mul_add(hazard, total);
            }
        }
        total
    }

    /// The cumulative hazard over some of a block's cells when γ > 0, one run at a time.
    #[inline(always)]
    fn transformed<S: Simd, const GRADIENT: bool>(
        &mut self,
        stretch: &Stretch,
        Range { start: mut from, end }: Range<usize>,
        predictor: Vector<S>,
    ) -> Vector<S> {
        let (simd, whole) = (predictor.simd, &stretch.whole);
        let (mut total, shortest) =
            (splat(simd, 0.0), SHORTEST_SERIES[usize::from(self.exponent.1.is_none())]);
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
        let part = match (self.exponent, base) {
            ((_, Some(count)), _) => times_power(exposure * self.hazards[cell], t + 1.0, count),
            (_, Some(base)) => exposure * terms.power * self.series.power(cell, base),
            ((exponent, None), None) => {
                exposure * self.hazards[cell] * exp((ln_1p(t) * exponent).max(-300.0))
            }
        };
        if GRADIENT {
            self.parts[cell].store(part);
        }
        part.mul_add(t, part)
    }

    /// Gathers a block's derivatives, given that of the log-likelihood in its `H`.
    #[inline(always)]
    fn gather<S: Simd, const CURVES: bool, const PROPORTIONAL: bool>(
        &mut self,
        block: &Block,
        adjoint: Vector<S>,
    ) {
        let (simd, mut from) = (adjoint.simd, block.cells.start);
        while from < block.cells.end {
            let mut cell = from;
            let (segment, stretch) = self.next_segment::<CURVES>(block, &mut from);
            let mut by_predictor = splat(simd, 0.0);
            if PROPORTIONAL {
                let by_baseline = adjoint * self.risks[segment][0].load(simd);
                by_predictor = adjoint * self.risks[segment][1].load(simd);
                self.whole_changes[stretch.whole.start].add(by_baseline);
                self.whole_changes[stretch.whole.end].add(-by_baseline);
                for (first, exposures) in stretch.ragged {
                    for (sum, exposure) in self.by_cell[first..].iter_mut().zip(exposures) {
                        sum.add(by_baseline * exposure.load(simd));
                    }
                }
            } else {
                while cell < from {
                    if let Some((end, slope)) = self.series.gather(cell, adjoint) {
                        (cell, by_predictor) = (end, by_predictor + slope);
                        continue;
                    }
                    let part = self.parts[cell].load(simd) * adjoint;
                    self.by_cell[cell].add(part);
                    by_predictor = part.mul_add(self.cells[cell].inverse_power, by_predictor);
                    cell += 1;
                }
            }
            let sums = &mut self.by_covariate[segment * block.covariates.len()..];
            for (sum, z) in sums.iter_mut().zip(block.covariates) {
                sum.add(by_predictor * z.load(simd));
            }
        }
    }

    /// Adds the gathered derivatives to `slopes`, treating the cells' centres as fixed, and clears
    /// them. `columns` are the covariates that blocks hold.
    #[inline(always)]
    pub(super) fn collect<S: Simd>(
        &mut self,
        simd: S,
        state: &State,
        columns: &[usize],
        slopes: &mut Slopes,
    ) {
        if self.gamma != 0.0 {
            self.series.collect(simd, state, |cell| self.cells[cell].width, &mut slopes.cells);
        }
        for first in (0..self.by_cell.len()).step_by(self.intervals) {
            // Summing from the end, the few who are left at risk are not lost in rounding.
            let mut whole = splat(simd, 0.0);
            for cell in (first..first + self.intervals).rev() {
                let mut slope = std::mem::take(&mut self.by_cell[cell]).load(simd);
                if self.gamma == 0.0 {
                    slope = whole.mul_add(self.cells[cell].width, slope) * self.hazards[cell];
                    whole -= std::mem::take(&mut self.whole_changes[cell]).load(simd);
                }
                slopes.cells[cell] += slope.reduce_sum();
            }
        }
        for segment in 0..state.effects.segments {
            let (slopes, sums) =
                (slopes.of(segment), &mut self.by_covariate[segment * columns.len()..]);
            for (&j, sum) in columns.iter().zip(sums) {
                slopes[j] += std::mem::take(sum).load(simd).reduce_sum();
            }
        }
    }
}

/// Adds the weighted term to one of two totals, and returns its derivative in `H`.
#[inline(always)]
fn add_term<S: Simd, const GRADIENT: bool>(
    (total, logs): &mut (Vector<S>, LogSum<S>),
    term: Term,
    cumulative: Vector<S>,
    weights: &Lanes,
) -> Vector<S> {
    let weight = weights.load(cumulative.simd);
    if term == Term::Survived {
        *total -= weight * cumulative;
        return -weight;
    }
    let failed = (-exp_m1(-cumulative)).max(1e-290);
    if weights.0 == [1.0; LANES] {
        logs.add(failed);
    } else {
        *total += weight * ln(failed);
    }
    if GRADIENT { weight * (-failed + 1.0) / failed } else { weight }
}
