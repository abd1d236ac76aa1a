//! The joint term of competing causes whose event is known only to lie in a range.
//!
//! With `H` the sum of all cumulative hazards from `L`, an event of cause `c` in `(L, R]` has the
//! probability `∫ h_c(t) exp(−H(t)) dt`. Each cause's own data hold that row as a plain range, or as
//! censored at `R`. This is the correction from the one to the other, as a function of one cause's
//! hazard while the rest stay fixed.

use fearless_simd::prelude::*;
use hazbayes_data::{Dataset, Grid};
use hazbayes_mcmc::{add_scaled, dot};

use super::{GroupEffect, Slopes, State};
use crate::Structure;
use crate::simd::{LANES, Lanes, exp, exp_m1, ln, ln_1p, splat, vectorised};

/// The rows with such an event, cut into *pieces* within which no cause's hazard changes.
///
/// Eight rows make a block, which has a *slot* for each piece of the longest.
#[derive(Debug)]
pub(crate) struct Ranges {
    /// The row of the data, its cause, and the ends of its pieces.
    rows: Vec<(usize, usize, Vec<f64>)>,
    /// By block: the first slot, and then the number of all slots.
    starts: Vec<usize>,
    weights: Vec<Lanes>,
    /// By slot; zero for padding.
    widths: Vec<Lanes>,
}

impl Ranges {
    /// Takes each cause's data, which have the same rows, and its grid.
    pub(crate) fn new(causes: &[(&Dataset, &Grid)]) -> Self {
        let mut rows = Vec::new();
        for (cause, (data, _)) in causes.iter().enumerate() {
            for (i, row) in
                data.observations().iter().enumerate().filter(|row| row.1.is_bracketed())
            {
                let inside = causes.iter().flat_map(|(_, grid)| {
                    let span = grid.span(row.left(), row.right());
                    &grid.cuts()[span.start..span.end - 1]
                });
                let mut ends: Vec<f64> = inside.copied().chain([row.left(), row.right()]).collect();
                ends.sort_unstable_by(f64::total_cmp);
                ends.dedup();
                rows.push((i, cause, ends));
            }
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.2.len()));
        let (mut starts, mut weights, mut widths) = (vec![0], Vec::new(), Vec::new());
        for block in rows.chunks(LANES) {
            let width = |ends: &[f64], piece: usize| {
                ends.get(piece + 1).map_or(0.0, |end| end - ends[piece])
            };
            widths.extend(
                (0..block[0].2.len() - 1)
                    .map(|piece| Lanes::gather(block, |row| width(&row.2, piece))),
            );
            weights.push(Lanes::gather(block, |row| causes[row.1].0.weights()[row.0]));
            starts.push(widths.len());
        }
        Self { rows, starts, weights, widths }
    }
}

/// A group effect's place in a point, and what it multiplies.
type Loading = (usize, f64);

/// One cause's view of the ranges, shared by its chains.
#[derive(Debug)]
pub(crate) struct Cause<'a> {
    ranges: &'a Ranges,
    index: usize,
    /// By row: standardised covariates; the offset plus the log of the crude rate; and each
    /// group effect's loading.
    covariates: Vec<f64>,
    offsets: Vec<f64>,
    loadings: Vec<Loading>,
    /// By slot.
    cells: Vec<[u32; LANES]>,
    /// By block: 1 where the event is of this cause.
    is_own: Vec<Lanes>,
}

impl<'a> Cause<'a> {
    /// `origin` is the standardised subject with `z = 0`.
    pub(crate) fn new(
        ranges: &'a Ranges,
        index: usize,
        data: &Dataset,
        (structure, origin): (&Structure, &[f64]),
        groups: &[GroupEffect],
    ) -> Self {
        let Structure { grid, scales, .. } = structure;
        let (mut covariates, mut offsets, mut loadings) = (Vec::new(), Vec::new(), Vec::new());
        let mut cells = vec![[0; LANES]; ranges.widths.len()];
        for (place, &(i, _, ref ends)) in ranges.rows.iter().enumerate() {
            let columns = data.covariates().iter().enumerate();
            covariates.extend(columns.map(|(j, z)| origin[j] + z[i] / scales.sd(j)));
            offsets.push(scales.rate.ln() + data.offsets().map_or(0.0, |offsets| offsets[i]));
            loadings.extend(groups.iter().map(|&GroupEffect { term, effect, first }| {
                let (grouping, (centre, unit)) =
                    (&data.groupings()[term], scales.groups[term].standardisation(effect));
                (first + grouping.levels()[i] as usize, (grouping.value(i, effect) - centre) / unit)
            }));
            for (cells, &end) in cells[ranges.starts[place / LANES]..].iter_mut().zip(&ends[1..]) {
                cells[place % LANES] =
                    data.strata()[i] * grid.intervals() as u32 + grid.interval_of(end) as u32;
            }
        }
        let is_own = ranges
            .rows
            .chunks(LANES)
            .map(|rows| Lanes::gather(rows, |row| f64::from(row.1 == index)));
        Self { ranges, index, covariates, offsets, loadings, cells, is_own: is_own.collect() }
    }

    /// A row's slots and lane, its covariates and its loadings.
    #[inline]
    fn row(&self, place: usize) -> (std::ops::Range<usize>, usize, &[f64], &[Loading]) {
        let (first, rows) = (self.ranges.starts[place / LANES], self.offsets.len());
        let (p, effects) = (self.covariates.len() / rows, self.loadings.len() / rows);
        let slots = first..first + self.ranges.rows[place].2.len() - 1;
        (
            slots,
            place % LANES,
            &self.covariates[place * p..][..p],
            &self.loadings[place * effects..][..effects],
        )
    }
}

/// One chain's hazards in every slot, and scratch space.
#[derive(Clone, Debug)]
pub(crate) struct Rivals<'a> {
    cause: &'a Cause<'a>,
    /// This cause's hazard, and `t` in its `(1 + t)^(1/γ)`.
    pub(crate) hazards: Vec<Lanes>,
    shifts: Vec<Lanes>,
    /// The sum of the other causes' hazards, and that of the event's cause if it is one of them.
    others: Vec<[Lanes; 2]>,
    /// A slot's share of the probability, and the derivative of that in this cause's hazard.
    parts: Vec<[Lanes; 2]>,
}

impl<'a> Rivals<'a> {
    pub(crate) fn new(cause: &'a Cause<'a>) -> Self {
        let (zeros, pairs) = (
            vec![Lanes::default(); cause.cells.len()],
            vec![Default::default(); cause.cells.len()],
        );
        Self { cause, hazards: zeros.clone(), shifts: zeros, others: pairs.clone(), parts: pairs }
    }

    /// Roughly the arithmetic of one evaluation, in nanoseconds.
    pub(crate) fn cost(&self) -> f64 {
        (60 * self.hazards.len() + 8 * self.cause.offsets.len() + self.cause.covariates.len())
            as f64
    }

    /// Takes every cause's [`Self::hazards`]; this one's are passed over.
    pub(crate) fn set_others(&mut self, causes: &[Cause], hazards: &[Vec<Lanes>]) {
        self.others.fill(Default::default());
        for (cause, hazards) in
            causes.iter().zip(hazards).filter(|other| other.0.index != self.cause.index)
        {
            for (is_own, slots) in cause.is_own.iter().zip(cause.ranges.starts.windows(2)) {
                for ([total, event], hazard) in
                    self.others[slots[0]..slots[1]].iter_mut().zip(&hazards[slots[0]..])
                {
                    for lane in 0..LANES {
                        total.0[lane] += hazard.0[lane];
                        event.0[lane] += is_own.0[lane] * hazard.0[lane];
                    }
                }
            }
        }
    }

    /// Brings [`Self::hazards`] up to date.
    pub(crate) fn set_hazards(&mut self, state: &State, parameters: &[f64]) {
        let (cause, gamma) = (self.cause, state.gamma);
        self.hazards.fill(Lanes::default());
        for (place, offset) in cause.offsets.iter().enumerate() {
            let (slots, lane, z, loadings) = cause.row(place);
            let outside =
                offset + loadings.iter().map(|&(at, value)| parameters[at] * value).sum::<f64>();
            let (mut segment, mut predictor) = (usize::MAX, 0.0);
            for slot in slots {
                let cell = &state.cells[cause.cells[slot][lane] as usize];
                if cell.segment != segment {
                    (segment, predictor) = (cell.segment, dot(state.effects.of(cell.segment), z));
                }
                self.hazards[slot].0[lane] = outside + cell.log_hazard;
                match gamma {
                    0.0 => self.hazards[slot].0[lane] += predictor - cell.centre,
                    _ => self.shifts[slot].0[lane] = gamma * (predictor - cell.centre) / cell.power,
                }
            }
        }
        vectorised!(simd => {
            for (hazard, shift) in self.hazards.iter_mut().zip(&self.shifts) {
                let effect = if gamma == 0.0 { splat(simd, 0.0) } else { ln_1p(shift.load(simd)) / gamma };
                hazard.store(exp((hazard.load(simd) + effect).max(-300.0).min(300.0)));
            }
        });
    }

    /// The correction to the log-likelihood. With `GRADIENT`, adds to `slopes`, treating the cells'
    /// centres as fixed, and to the group effects' `gradient`.
    pub(crate) fn evaluate<const GRADIENT: bool>(
        &mut self,
        (state, parameters): (&State, &[f64]),
        slopes: &mut Slopes,
        gradient: &mut [f64],
    ) -> f64 {
        self.set_hazards(state, parameters);
        let total = vectorised!(simd => self.integrate::<_, GRADIENT>(simd));
        for place in 0..if GRADIENT { self.cause.offsets.len() } else { 0 } {
            let (slots, lane, z, loadings) = self.cause.row(place);
            for slot in slots {
                let (index, slope) =
                    (self.cause.cells[slot][lane] as usize, self.parts[slot][1].0[lane]);
                let (cell, by_level) =
                    (&state.cells[index], slope / (1.0 + self.shifts[slot].0[lane]));
                slopes.cells[index] += by_level;
                add_scaled(slopes.of(cell.segment), by_level / cell.power, z);
                loadings.iter().for_each(|&(at, value)| gradient[at] += slope * value);
            }
        }
        total
    }

    /// With `GRADIENT`, leaves each slot's derivative in its log hazard in the second of `parts`.
    #[inline(always)]
    fn integrate<S: Simd, const GRADIENT: bool>(&mut self, simd: S) -> f64 {
        let Ranges { starts, weights, widths, .. } = self.cause.ranges;
        let mut total = splat(simd, 0.0);
        for ((slots, weight), is_own) in starts.windows(2).zip(weights).zip(&self.cause.is_own) {
            let (weight, is_own) = (weight.load(simd), is_own.load(simd));
            let (mut probability, mut own, mut survival) =
                (splat(simd, 1e-290), splat(simd, 0.0), splat(simd, 1.0));
            for (slot, width) in (slots[0]..slots[1]).zip(&widths[slots[0]..]) {
                let (hazard, width) = (self.hazards[slot].load(simd), width.load(simd));
                let all = hazard + self.others[slot][0].load(simd);
                let event = is_own.mul_add(hazard, self.others[slot][1].load(simd));
                let failed = -exp_m1(-all * width);
                let (time, survived) = (failed / all, -failed + 1.0);
                if GRADIENT {
                    self.parts[slot][0].store(survival * event * time);
                    self.parts[slot][1].store(
                        survival * (is_own * time + event * (width * survived - time) / all),
                    );
                }
                probability += survival * event * time;
                own += hazard * width;
                survival *= survived;
            }
            let failed = (-exp_m1(-own)).max(1e-290);
            total += weight
                * (ln(probability / is_own.mul_add(failed, -is_own + 1.0)) + (-is_own + 1.0) * own);
            let (by_own, mut later) = (-is_own / failed + 1.0, splat(simd, 0.0));
            for slot in (slots[0]..if GRADIENT { slots[1] } else { 0 }).rev() {
                let (width, [part, slope]) = (widths[slot].load(simd), &mut self.parts[slot]);
                let by_hazard = (slope.load(simd) - width * later) / probability + width * by_own;
                slope.store(weight * self.hazards[slot].load(simd) * by_hazard);
                later += part.load(simd);
            }
        }
        total.reduce_sum()
    }
}
