//! The joint term of competing causes whose event is known only to lie in a range.
//!
//! With `H` the sum of all cumulative hazards from `L`, an event of cause `c` in `(L, R]` has the
//! probability `∫ h_c(t) exp(−H(t)) dt`. Each cause's own data hold that row as a plain range, or as
//! censored at `R`. This is the correction from the one to the other, as a function of one cause's
//! hazard while the rest stay fixed.

use std::hash::{DefaultHasher, Hasher};

use fearless_simd::prelude::*;

use super::ranges::{Block, Cause};
use super::{Memory, Slopes, State};
use crate::simd::{
    Lanes, Vector, exp, exp_m1, linear_predictor, ln, ln_1p, mean_survival, splat, vectorised,
};

/// Hazards are kept within these, so that their ratios stay finite.
const HAZARDS: (f64, f64) = (1e-130, 1e130);

/// One cause's parameters, as its rivals need them.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    state: State,
    parameters: Vec<f64>,
    hazards: Vec<f64>,
    /// A hash of the parameters.
    key: u64,
}

impl Snapshot {
    pub(crate) fn new(state: &State, parameters: &[f64]) -> Self {
        let hazards = Vec::new();
        let mut snapshot =
            Self { state: state.clone(), parameters: parameters.into(), hazards, key: 0 };
        snapshot.set(state, parameters);
        snapshot
    }

    pub(crate) fn set(&mut self, state: &State, parameters: &[f64]) {
        self.state.cells.copy_from_slice(&state.cells);
        self.state.effects.copy_from(&state.effects);
        self.state.gamma = state.gamma;
        self.parameters.copy_from_slice(parameters);
        state.write_hazards(&mut self.hazards);
        self.key = hash(parameters.iter().map(|value| value.to_bits()));
    }
}

fn hash(words: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = DefaultHasher::new();
    words.into_iter().for_each(|word| hasher.write_u64(word));
    hasher.finish()
}

/// A block's values in one piece.
#[derive(Clone, Copy, Debug, Default)]
struct Piece {
    /// The hazards of all causes, of the event's, and of this one.
    all: Lanes,
    event: Lanes,
    own: Lanes,
    /// `1 + t`, in this cause's `(1 + t)^(1/γ)`.
    base: Lanes,
    /// The piece's share of the probability, and the derivative of that in this cause's hazard.
    part: Lanes,
    slope: Lanes,
}

/// One chain's view of all causes, from that of one.
#[derive(Clone, Debug)]
pub(crate) struct Rivals<'a> {
    causes: &'a [Cause<'a>],
    index: usize,
    snapshots: Vec<Snapshot>,
    pieces: Vec<Piece>,
    memory: Option<Memory>,
}

impl<'a> Rivals<'a> {
    pub(crate) fn new(causes: &'a [Cause<'a>], index: usize, snapshots: Vec<Snapshot>) -> Self {
        let longest = causes[index].ranges.blocks.iter().map(|block| block.slots.len()).max();
        let pieces = vec![Piece::default(); longest.unwrap_or(0)];
        Self { causes, index, snapshots, pieces, memory: None }
    }

    /// Roughly the arithmetic of one evaluation, in nanoseconds.
    pub(crate) fn cost(&self) -> f64 {
        let ranges = self.causes[0].ranges;
        let of_cause = |own: &Snapshot| {
            let for_a_slot = if own.state.gamma == 0.0 { 2 } else { 15 };
            for_a_slot * ranges.widths.len()
                + (10 + own.state.effects.covariates) * ranges.blocks.len()
        };
        (10 * ranges.widths.len() + self.snapshots.iter().map(of_cause).sum::<usize>()) as f64
    }

    /// Takes every cause's parameters, and the memory that they share. A cause's turn begins where
    /// the last one's ended, so that spares it a pass over the rows.
    pub(crate) fn set_others(&mut self, snapshots: &[Snapshot], memory: &Memory) {
        for (own, given) in self.snapshots.iter_mut().zip(snapshots) {
            own.set(&given.state, &given.parameters);
        }
        self.memory = Some(memory.clone());
    }

    /// The correction to the log-likelihood. With `GRADIENT`, adds to `slopes`, treating the cells'
    /// centres as fixed, and to the group effects' `gradient`.
    pub(crate) fn evaluate<const GRADIENT: bool>(
        &mut self,
        (state, parameters): (&State, &[f64]),
        slopes: &mut Slopes,
        gradient: &mut [f64],
    ) -> f64 {
        self.snapshots[self.index].set(state, parameters);
        let keys = [
            hash(self.snapshots.iter().map(|own| own.key)),
            hash([self.index as u64, self.snapshots[self.index].key]),
        ];
        let memory = self.memory.as_ref().filter(|_| !GRADIENT);
        let [joint, plain] = match keys.map(|key| memory?.recall(key)) {
            [Some(joint), Some(plain)] => [joint, plain],
            _ => vectorised!(simd => self.sum::<_, GRADIENT>(simd, slopes, gradient)),
        };
        if let Some(memory) = &self.memory {
            memory.note(keys[0], joint);
            memory.note(keys[1], plain);
        }
        joint - plain
    }

    /// The log-likelihood of the ranges: jointly, and as this cause's own data have it.
    #[inline(always)]
    fn sum<S: Simd, const GRADIENT: bool>(
        &mut self,
        simd: S,
        slopes: &mut Slopes,
        gradient: &mut [f64],
    ) -> [f64; 2] {
        let (mut joint, mut plain) = (splat(simd, 0.0), splat(simd, 0.0));
        for (place, block) in self.causes[self.index].ranges.blocks.iter().enumerate() {
            self.set_hazards(simd, place, block);
            let terms = self.integrate::<_, GRADIENT>(simd, place, block);
            (joint, plain) = (joint + terms[0], plain + terms[1]);
            if GRADIENT {
                self.gather(simd, (place, block), slopes, gradient);
            }
        }
        [joint.reduce_sum(), plain.reduce_sum()]
    }

    #[inline(always)]
    fn set_hazards<S: Simd>(&mut self, simd: S, place: usize, block: &Block) {
        let widths = &self.causes[0].ranges.widths[block.slots.clone()];
        for (index, (cause, own)) in self.causes.iter().zip(&self.snapshots).enumerate() {
            let (Snapshot { state, parameters, hazards, .. }, subjects) =
                (own, cause.subjects(place));
            let mut outside = subjects.offset.load(simd);
            for (loading, places) in subjects.loadings {
                let effects = Vector::from_fn(simd, |lane| parameters[places[lane] as usize]);
                outside = loading.load(simd).mul_add(effects, outside);
            }
            let (mut segment, mut predictor, mut risk) = (usize::MAX, outside, outside);
            let cells = cause.cells[block.slots.clone()].iter().map(|&cell| cell as usize);
            for ((piece, index_of_cell), width) in self.pieces.iter_mut().zip(cells).zip(widths) {
                let cell = &state.cells[index_of_cell];
                if cell.segment != segment {
                    segment = cell.segment;
                    predictor =
                        linear_predictor(simd, state.effects.of(segment), subjects.covariates);
                    risk = exp(if state.gamma == 0.0 { outside + predictor } else { outside });
                }
                let (mut hazard, mut t) = (risk * hazards[index_of_cell], splat(simd, 0.0));
                if state.gamma != 0.0 {
                    // Lanes that do not touch the piece may have no valid hazard there.
                    let shift = (predictor - cell.centre) * (state.gamma / cell.power);
                    t = width.load(simd).simd_gt(0.0).select(shift, t);
                    hazard *= exp((ln_1p(t) / state.gamma).max(-300.0).min(300.0));
                }
                let hazard = hazard.max(HAZARDS.0).min(HAZARDS.1);
                let of_event = hazard * subjects.is_own.load(simd);
                if index == 0 {
                    piece.all.store(hazard);
                    piece.event.store(of_event);
                } else {
                    piece.all.add(hazard);
                    piece.event.add(of_event);
                }
                if index == self.index {
                    piece.own.store(hazard);
                    piece.base.store(t + 1.0);
                }
            }
        }
    }

    /// A block's terms of [`Self::sum`]. With `GRADIENT`, leaves each piece's derivative in its log hazard in its `slope`.
    #[inline(always)]
    fn integrate<S: Simd, const GRADIENT: bool>(
        &mut self,
        simd: S,
        place: usize,
        block: &Block,
    ) -> [Vector<S>; 2] {
        let cause = &self.causes[self.index];
        let widths = &cause.ranges.widths[block.slots.clone()];
        let (weight, is_own) = (block.weight.load(simd), cause.subjects(place).is_own.load(simd));
        let (mut probability, mut own, mut survival) =
            (splat(simd, 1e-290), splat(simd, 0.0), splat(simd, 1.0));
        for (piece, width) in self.pieces.iter_mut().zip(widths) {
            let (all, event, width) =
                (piece.all.load(simd), piece.event.load(simd), width.load(simd));
            let time = width * mean_survival(all * width);
            let survived = -time * all + 1.0;
            if GRADIENT {
                piece.part.store(survival * event * time);
                piece
                    .slope
                    .store(survival * (is_own * time + event * (width * survived - time) / all));
            }
            probability += survival * event * time;
            own += piece.own.load(simd) * width;
            survival *= survived;
        }
        let failed = (-exp_m1(-own)).max(1e-290);
        if GRADIENT {
            let (by_own, mut later) = (-is_own / failed + 1.0, splat(simd, 0.0));
            for (piece, width) in self.pieces.iter_mut().zip(widths).rev() {
                let width = width.load(simd);
                let by_hazard =
                    (piece.slope.load(simd) - width * later) / probability + width * by_own;
                piece.slope.store(weight * piece.own.load(simd) * by_hazard);
                later += piece.part.load(simd);
            }
        }
        [weight * ln(probability), weight * (is_own * ln(failed) + (is_own - 1.0) * own)]
    }

    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        (place, block): (usize, &Block),
        slopes: &mut Slopes,
        gradient: &mut [f64],
    ) {
        let (cause, state) = (&self.causes[self.index], &self.snapshots[self.index].state);
        let (subjects, cells) = (cause.subjects(place), &cause.cells[block.slots.clone()]);
        let (mut by_outside, mut by_predictor) = (splat(simd, 0.0), splat(simd, 0.0));
        for (slot, (piece, &index)) in self.pieces.iter().zip(cells).enumerate() {
            let (cell, slope) = (&state.cells[index as usize], piece.slope.load(simd));
            let by_level = slope / piece.base.load(simd);
            slopes.cells[index as usize] += by_level.reduce_sum();
            by_predictor += by_level / cell.power;
            by_outside += slope;
            if cells
                .get(slot + 1)
                .is_none_or(|&next| state.cells[next as usize].segment != cell.segment)
            {
                for (sum, z) in slopes.of(cell.segment).iter_mut().zip(subjects.covariates) {
                    *sum += (by_predictor * z.load(simd)).reduce_sum();
                }
                by_predictor = splat(simd, 0.0);
            }
        }
        for (loading, places) in subjects.loadings {
            for (slope, &place) in (by_outside * loading.load(simd)).iter().zip(places) {
                gradient[place as usize] += slope;
            }
        }
    }
}
