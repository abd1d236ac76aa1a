//! One subject's hazard in many draws at once, for predictions and criteria.

use std::ops::Range;

use fearless_simd::prelude::*;
use hazbayes_data::{Effect, Grid};

use crate::simd::{LANES, exp, exp_m1, ln_1p};
use crate::{Posterior, Power, Structure};

/// So small a power gives the limit at 0 to full precision, and can still be divided by.
pub(crate) const SMALLEST_GAMMA: f64 = 1e-100;

/// Sets each element of a target from itself and the same element of some sources, in vectors.
/// Lengths are whole numbers of vectors.
macro_rules! update {
    ($old:pat = $target:expr $(, $name:ident = $source:expr)* => $new:expr) => {{
        use $crate::simd::{LANES, Vector, vectorised};
        let target = $target.as_chunks_mut::<LANES>().0;
        $(let $name = &$source.as_chunks::<LANES>().0[..target.len()];)*
        vectorised!(simd => for _block in 0..target.len() {
            let $old = Vector::load_array_ref(simd, &target[_block]);
            $(let $name = Vector::load_array_ref(simd, &$name[_block]);)*
            $new.store_array(&mut target[_block]);
        })
    }};
}
pub(crate) use update;

/// How a cell's level and a subject's effect make a hazard.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// γ = 0 and constant effects: `level · effect`.
    Proportional,
    /// γ = 0: `level · exp(effect + the interval's own effects)`.
    Curves,
    /// `rate · (1 + level + effect)^(1/γ)`, with both terms scaled by `γ / rate^γ`.
    BoxCox,
}

/// Evenly thinned draws, arranged so that a subject's hazard takes few operations.
///
/// Every column is padded to a whole number of vectors by repeating the last draw.
pub(crate) struct HazardDraws<'a> {
    structure: &'a Structure,
    form: Form,
    count: usize,
    /// Each covariate with its one column, if its effect is constant.
    constants: Vec<(usize, Vec<f64>)>,
    /// Each other covariate with a column for each interval.
    curves: Vec<(usize, Vec<Vec<f64>>)>,
    /// Each cell's level, at the mean covariates.
    levels: Vec<Vec<f64>>,
    /// Under proportional hazards, the cumulative level at the start of each cell.
    totals: Vec<Vec<f64>>,
    inverse_gamma: Vec<f64>,
}

impl<'a> HazardDraws<'a> {
    /// Arranges at most `most` draws.
    pub(crate) fn new(posterior: &'a Posterior, most: usize) -> Self {
        Self::of(posterior, &super::forecast::evenly_spaced(posterior, most))
    }

    /// Arranges the draws at these places, of which there is at least one.
    pub(crate) fn of(posterior: &'a Posterior, kept: &[usize]) -> Self {
        let structure = posterior.structure();
        let Structure { spec, grid, scales } = structure;
        let (count, intervals) = (kept.len(), grid.intervals());
        let kept: Vec<usize> =
            (0..count.next_multiple_of(LANES)).map(|i| kept[i.min(count - 1)]).collect();
        let thin = |column: &[f64]| kept.iter().map(|&draw| column[draw]).collect::<Vec<f64>>();
        let (constant, changing): (Vec<_>, Vec<_>) =
            (0..scales.covariates()).partition(|&j| spec.effect(j) == Effect::Constant);
        let curve = |j| (0..intervals).map(|k| thin(posterior.coefficient(j, k))).collect();
        let cells = (0..scales.strata()).flat_map(|s| (0..intervals).map(move |k| (s, k)));
        let mut draws = Self {
            structure,
            form: match spec.gamma {
                Power::Fixed(0.0) if changing.is_empty() => Form::Proportional,
                Power::Fixed(0.0) => Form::Curves,
                _ => Form::BoxCox,
            },
            count,
            constants: constant.iter().map(|&j| (j, thin(posterior.coefficient(j, 0)))).collect(),
            curves: changing.iter().map(|&j| (j, curve(j))).collect(),
            levels: cells.map(|(s, k)| thin(posterior.log_hazard(s, k))).collect(),
            totals: Vec::new(),
            inverse_gamma: Vec::new(),
        };
        if draws.form == Form::BoxCox {
            draws.rescale(
                kept.iter().map(|&draw| posterior.gamma(draw).max(SMALLEST_GAMMA)).collect(),
            );
        }
        draws.centre();
        if draws.form == Form::Proportional {
            draws.accumulate();
        }
        draws
    }

    fn rescale(&mut self, gamma: Vec<f64>) {
        let log_rate = self.structure.scales.rate.ln();
        for (_, column) in &mut self.constants {
            update!(beta = column, gamma = gamma => beta * gamma * exp(gamma * -log_rate));
        }
        for column in &mut self.levels {
            update!(level = column, gamma = gamma => exp_m1(gamma * (level - log_rate)));
        }
        self.inverse_gamma = gamma.into_iter().map(f64::recip).collect();
    }

    /// Moves each level from its cell's anchor to the mean covariates.
    fn centre(&mut self) {
        let Structure { grid, scales, .. } = self.structure;
        for (cell, column) in self.levels.iter_mut().enumerate() {
            let k = cell % grid.intervals();
            let anchor = scales.anchor(cell / grid.intervals(), k);
            let constants = self.constants.iter().map(|(j, beta)| (*j, beta));
            for (j, beta) in constants.chain(self.curves.iter().map(|(j, beta)| (*j, &beta[k]))) {
                add_multiple(column, scales.means[j] - anchor[j], beta);
            }
            if self.form != Form::BoxCox {
                update!(level = column => exp(level));
            }
        }
    }

    fn accumulate(&mut self) {
        let grid = &self.structure.grid;
        for stratum in self.levels.chunks_exact(grid.intervals()) {
            let mut total = self.zeros();
            for (k, level) in stratum.iter().enumerate() {
                self.totals.push(total.clone());
                add_multiple(&mut total, grid.end(k) - grid.start(k), level);
            }
        }
    }

    /// The number of draws, without padding.
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn can_be_negative(&self) -> bool {
        self.form == Form::BoxCox
    }

    pub(crate) fn grid(&self) -> &'a Grid {
        &self.structure.grid
    }

    /// A padded column of zeros.
    pub(crate) fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.count.next_multiple_of(LANES)]
    }

    /// Working space for one subject after another.
    pub(crate) fn subject(&self) -> Subject<'_> {
        let (effect, hazard) = (self.zeros(), self.zeros());
        Subject { draws: self, first_cell: 0, centred: Vec::new(), effect, hazard }
    }
}

/// Adds `factor · source` to `target`.
pub(crate) fn add_multiple(target: &mut [f64], factor: f64, source: &[f64]) {
    update!(sum = target, source = source => source.mul_add(factor, sum));
}

/// A subject's hazard in every draw. A hazard that would be negative is taken as zero.
pub(crate) struct Subject<'a> {
    draws: &'a HazardDraws<'a>,
    first_cell: usize,
    centred: Vec<f64>,
    effect: Vec<f64>,
    hazard: Vec<f64>,
}

impl Subject<'_> {
    /// Becomes the subject with these covariates, in this stratum.
    pub(crate) fn set(&mut self, covariates: impl Iterator<Item = f64>, stratum: usize) {
        let draws = self.draws;
        self.first_cell = stratum * draws.grid().intervals();
        self.centred.clear();
        self.centred.extend(covariates.zip(&draws.structure.scales.means).map(|(z, at)| z - at));
        self.effect.fill(0.0);
        for (j, beta) in &draws.constants {
            add_multiple(&mut self.effect, self.centred[*j], beta);
        }
        if draws.form == Form::Proportional {
            update!(effect = self.effect => exp(effect));
        }
    }

    /// The hazard in interval `k`.
    pub(crate) fn hazard(&mut self, k: usize) -> &[f64] {
        let Self { draws, effect, hazard, .. } = self;
        let (level, rate) = (&draws.levels[self.first_cell + k], draws.structure.scales.rate);
        match (draws.form, draws.structure.spec.gamma) {
            (Form::Proportional, _) => update!(_ = hazard, a = level, b = effect => a * b),
            (Form::Curves, _) => {
                hazard.copy_from_slice(effect);
                for (j, beta) in &draws.curves {
                    add_multiple(hazard, self.centred[*j], &beta[k]);
                }
                update!(effect = hazard, level = level => level * exp(effect));
            }
            (Form::BoxCox, Power::Fixed(gamma @ (1.0 | 0.5 | 0.25))) => {
                update!(_ = hazard, level = level, effect = effect => {
                    let root = (level + effect + 1.0).max(0.0);
                    let power = if gamma < 1.0 { root * root } else { root };
                    rate * if gamma < 0.5 { power * power } else { power }
                });
            }
            (Form::BoxCox, _) => {
                update!(_ = hazard, level = level, effect = effect, power = draws.inverse_gamma => {
                    exp(power * ln_1p(level + effect)) * rate
                });
            }
        }
        hazard
    }

    /// Adds the cumulative hazard over `(from, to]` to `sum`.
    pub(crate) fn add_cumulative(&mut self, from: f64, to: f64, sum: &mut [f64]) {
        let grid = self.draws.grid();
        let span = grid.span(from, to);
        let whole = span.start + 1..span.end.saturating_sub(1);
        let summed = whole.len() > 1 && self.add_whole_intervals(&whole, sum);
        let mut add = |k| add_multiple(sum, grid.overlap(k, from, to), self.hazard(k));
        if summed {
            [span.start, whole.end].into_iter().for_each(&mut add);
        } else {
            span.for_each(&mut add);
        }
    }

    /// Adds a run of whole intervals in one step, if the running totals allow it.
    fn add_whole_intervals(&mut self, whole: &Range<usize>, sum: &mut [f64]) -> bool {
        if self.draws.form != Form::Proportional {
            return false;
        }
        let total = |k: usize| &self.draws.totals[self.first_cell + k];
        // A huge hazard in an earlier interval, as where nobody is at risk, swamps the difference.
        let mut precise = true;
        update!(_ = self.hazard, start = total(whole.start), end = total(whole.end) => {
            precise &= (end - start).simd_ge(start * 1e-5).all_true();
            end - start
        });
        if precise {
            update!(sum = sum, run = self.hazard, effect = self.effect => run.mul_add(effect, sum));
        }
        precise
    }

    /// Flags the draws in which the hazard would be negative in one of these intervals. With
    /// `until`, an interval counts only in the draws whose own time lies past its start.
    pub(crate) fn flag_negative(
        &self,
        span: Range<usize>,
        until: Option<&[f64]>,
        flags: &mut [f64],
    ) {
        for k in span.take_while(|_| self.draws.can_be_negative()) {
            let level = &self.draws.levels[self.first_cell + k];
            let start = until.map_or(f64::NEG_INFINITY, |_| self.draws.grid().start(k));
            update!(flag = flags, a = level, b = self.effect, time = until.unwrap_or(level) => {
                let negative = (a + b).simd_lt(-1.0 - 1e-12) & time.simd_gt(start);
                negative.select(flag.max(1.0), flag)
            });
        }
    }
}
