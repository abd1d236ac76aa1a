//! One subject's hazard in many draws at once, for predictions and criteria.

use std::ops::Range;

use fearless_simd::prelude::*;
use hazbayes_data::{Dataset, Effect, Grid};

use crate::simd::{LANES, exp, exp_m1, ln_1p};
use crate::{Posterior, Power, Profile, Structure};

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
    /// `factor · (1 + level + effect)^(1/γ)`, with both terms scaled by `γ / rate^γ`.
    BoxCox,
}

/// Evenly thinned draws, arranged so that a subject's hazard takes few operations.
///
/// Every column is padded to a whole number of vectors by repeating the last draw.
pub(crate) struct HazardDraws<'a> {
    posterior: &'a Posterior,
    structure: &'a Structure,
    form: Form,
    count: usize,
    /// The draw behind each place of a column.
    kept: Vec<usize>,
    /// Each covariate with its one column, if its effect is constant.
    constants: Vec<(usize, Vec<f64>)>,
    /// Each other covariate with a column for each interval.
    curves: Vec<(usize, Vec<Vec<f64>>)>,
    /// Each cell's level, at the mean covariates.
    levels: Vec<Vec<f64>>,
    /// Under proportional hazards, the cumulative level at the start of each cell.
    totals: Vec<Vec<f64>>,
    inverse_gamma: Vec<f64>,
    /// For each group term, the covariance of its effects, by rows.
    group_covariances: Vec<Vec<Vec<f64>>>,
}

impl<'a> HazardDraws<'a> {
    /// Arranges at most `most` draws.
    pub(crate) fn new(posterior: &'a Posterior, most: usize) -> Self {
        Self::of(posterior, &super::forecast::evenly_spaced(posterior, most))
    }

    /// Arranges the draws at these places, of which there is at least one.
    pub(crate) fn of(posterior: &'a Posterior, kept: &[usize]) -> Self {
        let structure = posterior.structure();
        let Structure { spec, grid, scales, .. } = structure;
        let (count, intervals) = (kept.len(), grid.intervals());
        let kept: Vec<usize> =
            (0..count.next_multiple_of(LANES)).map(|i| kept[i.min(count - 1)]).collect();
        let thin = |column: &[f64]| kept.iter().map(|&draw| column[draw]).collect::<Vec<f64>>();
        let (constant, changing): (Vec<_>, Vec<_>) =
            (0..scales.covariates()).partition(|&j| spec.effect(j) == Effect::Constant);
        let curve = |j| (0..intervals).map(|k| thin(posterior.coefficient(j, k))).collect();
        let cells = (0..scales.strata()).flat_map(|s| (0..intervals).map(move |k| (s, k)));
        let covariances = scales.groups.iter().enumerate().map(|(term, group)| {
            let pairs =
                (0..group.effects()).flat_map(|a| (0..group.effects()).map(move |b| [a, b]));
            pairs.map(|pair| thin(&posterior.group_covariance(term, pair))).collect()
        });
        let mut draws = Self {
            posterior,
            structure,
            kept: kept.clone(),
            group_covariances: covariances.collect(),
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
        let curves = self.curves.iter_mut().flat_map(|(_, columns)| columns);
        for column in self.constants.iter_mut().map(|(_, column)| column).chain(curves) {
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

    /// One effect of one level. Levels may be many, so each is thinned only when it is wanted.
    pub(crate) fn group_effect(&self, term: usize, effect: usize, level: usize) -> Vec<f64> {
        let column = self.posterior.group_effect(term, effect, level);
        self.kept.iter().map(|&draw| column[draw]).collect()
    }

    /// The covariance of a group term's effects, by rows.
    pub(crate) fn group_covariance(&self, term: usize) -> &[Vec<f64>] {
        &self.group_covariances[term]
    }

    /// Adds the effects of a subject's levels to `sum`: for the new ones, `deviate` times their SD.
    fn add_group_effects(&self, profile: &Profile, deviate: f64, sum: &mut [f64]) {
        let mut variance = if profile.has_new_level() { self.zeros() } else { Vec::new() };
        for (term, member) in profile.groups.iter().enumerate() {
            let values = self.posterior.group_values(term, member);
            if let Some(level) = member.level {
                for (effect, value) in values.enumerate() {
                    add_multiple(sum, value, &self.group_effect(term, effect, level));
                }
            } else {
                let products = values.clone().flat_map(|a| values.clone().map(move |b| a * b));
                for (product, covariance) in products.zip(self.group_covariance(term)) {
                    add_multiple(&mut variance, product, covariance);
                }
            }
        }
        if profile.has_new_level() {
            update!(sum = sum, variance = variance => variance.max(0.0).sqrt().mul_add(deviate, sum));
        }
    }

    /// Working space for one subject after another.
    pub(crate) fn subject(&self) -> Subject<'_> {
        let [effect, factor, hazard] = std::array::from_fn(|_| self.zeros());
        Subject { draws: self, first_cell: 0, centred: Vec::new(), effect, factor, hazard }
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
    /// The constant effects; at γ = 0, with the offset and the group effects too.
    effect: Vec<f64>,
    /// At γ > 0, the crude rate times the exponential of the offset and the group effects.
    factor: Vec<f64>,
    hazard: Vec<f64>,
}

impl Subject<'_> {
    /// Becomes this subject. The summed effect of its new levels is `deviate` times its SD.
    pub(crate) fn set(&mut self, profile: &Profile, deviate: f64) {
        let Self { draws, centred, effect, factor, .. } = self;
        let scales = &draws.structure.scales;
        self.first_cell = profile.stratum * draws.grid().intervals();
        centred.clear();
        centred.extend(profile.covariates.iter().zip(&scales.means).map(|(z, at)| z - at));
        effect.fill(profile.offset);
        draws.add_group_effects(profile, deviate, effect);
        if draws.form == Form::BoxCox {
            if profile.groups.is_empty() {
                factor.fill(scales.rate * profile.offset.exp());
            } else {
                update!(_ = factor, effect = effect => exp(effect) * scales.rate);
            }
            effect.fill(0.0);
        }
        for (j, beta) in &draws.constants {
            add_multiple(effect, centred[*j], beta);
        }
        if draws.form == Form::Proportional {
            update!(effect = effect => exp(effect));
        }
    }

    /// Becomes a row of the fitted data.
    pub(crate) fn set_row(&mut self, data: &Dataset, row: usize) {
        self.set(&Profile::of_row(data, row), 0.0);
    }

    /// Leaves the sum of all effects in interval `k` where the hazard goes.
    fn sum_effects(&mut self, k: usize) {
        self.hazard.copy_from_slice(&self.effect);
        for (j, beta) in &self.draws.curves {
            add_multiple(&mut self.hazard, self.centred[*j], &beta[k]);
        }
    }

    /// The hazard in interval `k`.
    pub(crate) fn hazard(&mut self, k: usize) -> &[f64] {
        if self.draws.form != Form::Proportional {
            self.sum_effects(k);
        }
        let Self { draws, effect, factor, hazard, .. } = self;
        let level = &draws.levels[self.first_cell + k];
        match (draws.form, draws.structure.spec.gamma) {
            (Form::Proportional, _) => update!(_ = hazard, a = level, b = effect => a * b),
            (Form::Curves, _) => update!(effect = hazard, level = level => level * exp(effect)),
            (Form::BoxCox, Power::Fixed(gamma @ (1.0 | 0.5 | 0.25))) => {
                update!(effect = hazard, level = level, factor = factor => {
                    let root = (level + effect + 1.0).max(0.0);
                    let power = if gamma < 1.0 { root * root } else { root };
                    factor * if gamma < 0.5 { power * power } else { power }
                });
            }
            (Form::BoxCox, _) => {
                update!(effect = hazard, level = level, factor = factor, power = draws.inverse_gamma => {
                    exp(power * ln_1p(level + effect)) * factor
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
        &mut self,
        span: Range<usize>,
        until: Option<&[f64]>,
        flags: &mut [f64],
    ) {
        let draws = self.draws;
        for k in span.take_while(|_| draws.can_be_negative()) {
            self.sum_effects(k);
            let level = &self.draws.levels[self.first_cell + k];
            let start = until.map_or(f64::NEG_INFINITY, |_| self.draws.grid().start(k));
            update!(flag = flags, a = level, b = self.hazard, time = until.unwrap_or(level) => {
                let negative = (a + b).simd_lt(-1.0 - 1e-12) & time.simd_gt(start);
                negative.select(flag.max(1.0), flag)
            });
        }
    }
}
