//! A model as a list of terms, each of which is a block of a point with a prior.
//!
//! | Term | Block | Prior | Role |
//! |---|---|---|---|
//! | Baseline | One value for each cell | A walk, or gamma | Inside the link |
//! | Constant effect | One value | Normal, Student-t or horseshoe | Inside |
//! | Curve | A first level, and a step at each knot | Normal steps, or jumps | Inside |
//! | Smooth | A value for each basis column | Normal, SD unknown | Inside |
//! | Group | A value for each level and effect | Normal, SDs unknown | Multiplies the hazard |

use std::ops::Range;

use hazbayes_data::Effect;
use hazbayes_mcmc::{
    Coupling, Layout, LevelVariance, Pieces, Prior, Scale, ScalePrior, StepVariance,
};

use super::groups::GroupTerm;
use super::horseshoe::Horseshoe;
use super::priors::{ScaledPriors, effect_unit, sd_prior};
use crate::likelihood::{Effects, Factor, GroupEffect, Slopes, State};
use crate::{
    BASELINE_CHANGE_MEAN, BASELINE_LEVEL_SD, CoefficientPrior, GROUP_SD_MEAN, SHARED_SHAPE_SD,
    SMOOTH_SD_MEAN, Structure,
};

/// A group term with more levels than this has a diagonal block: the first number if it is the
/// largest term and has one effect, and otherwise the second.
const DENSE_LEVELS: [usize; 2] = [30, 100];
/// The same for the largest factor.
const DENSE_FACTOR_LEVELS: usize = 150;

/// An effect that changes with time.
#[derive(Clone, Debug)]
pub(crate) struct Curve {
    pub(crate) covariate: usize,
    /// The places of its steps, one for each knot.
    pub(crate) steps: Range<usize>,
    /// `√ω`.
    pub(crate) scale: Scale,
    pub(crate) has_jumps: bool,
    pub(crate) first_level: LevelVariance,
}

/// Where each term lies in a point.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    pub(crate) layout: Layout,
    /// Each covariate's coefficient, or the first level of its curve.
    pub(crate) coefficients: Vec<usize>,
    pub(crate) curves: Vec<Curve>,
    /// The intervals at whose start curves may change.
    pub(crate) knots: Vec<usize>,
    pub(crate) smooths: Vec<Scale>,
    pub(crate) horseshoe: Option<Horseshoe>,
    pub(crate) groups: Vec<GroupTerm>,
    /// γ, if it is estimated.
    pub(crate) gamma: Option<usize>,
    pub(crate) cells: Range<usize>,
    pub(crate) baseline_scale: Option<Scale>,
    /// What is added to every stratum's log hazards; empty unless they share a shape.
    pub(crate) shape: Range<usize>,
    /// The mean log hazard, when that must be a dense coordinate: a diagonal block of intercepts
    /// trades off against it.
    pub(crate) level: Option<usize>,
    /// The covariates of a factor whose coefficients are such a block.
    pub(crate) factor: Range<usize>,
    /// The cells whose log hazard has a prior of its own.
    central_cells: Vec<usize>,
    intervals: usize,
}

impl Terms {
    /// `baseline` says how the data tie a stratum's cells to each other.
    pub(crate) fn new(
        structure: &Structure,
        priors: &ScaledPriors,
        baseline: Coupling,
        factors: &[Factor],
    ) -> Self {
        let Structure { spec, scales, grid, .. } = structure;
        let mut terms = Self {
            coefficients: vec![usize::MAX; scales.covariates()],
            knots: structure.knots(),
            groups: vec![GroupTerm::default(); scales.groups.len()],
            intervals: grid.intervals(),
            ..Self::default()
        };
        let largest = (0..scales.groups.len()).max_by_key(|&term| scales.groups[term].levels);
        let (sparse, dense): (Vec<usize>, Vec<usize>) =
            (0..scales.groups.len()).partition(|&term| {
                let is_simple = largest == Some(term) && scales.groups[term].effects() == 1;
                scales.groups[term].levels > DENSE_LEVELS[usize::from(!is_simple)]
            });
        let horseshoe = |j: usize| match spec.coefficient_prior(j) {
            Some(CoefficientPrior::Horseshoe { expected }) => Some(expected),
            _ => None,
        };
        let (shrunk, mut plain): (Vec<usize>, Vec<usize>) = (0..scales.covariates())
            .filter(|&j| spec.smooth_of(j).is_none())
            .partition(|&j| horseshoe(j).is_some());
        // Strata or sparse groups may be nested with a factor, which a diagonal block cannot see.
        let stands_alone = structure.cells() == grid.intervals() && sparse.is_empty();
        let factor = (factors.iter().map(|factor| factor.columns.clone()))
            .filter(|columns| stands_alone && columns.len() > DENSE_FACTOR_LEVELS)
            .filter(|columns| columns.clone().all(|j| plain.binary_search(&j).is_ok()))
            .max_by_key(Range::len)
            .unwrap_or_default();
        plain.retain(|j| !factor.contains(j));

        // The order is the one that a layout asks for.
        terms.add_curves(structure, priors, Effect::Dynamic);
        dense.iter().for_each(|&term| terms.add_group(structure, term, Coupling::Dense));
        terms.add_curves(structure, priors, Effect::Varying);
        terms.add_smooths(structure);
        let has_level =
            structure.cells() > 0 && sparse.iter().any(|&term| scales.groups[term].has_intercept);
        terms.add_plain(structure, &plain, has_level || !factor.is_empty());
        terms.add_baseline(structure, baseline);
        sparse.iter().for_each(|&term| terms.add_group(structure, term, Coupling::Diagonal));
        let places = terms.layout.add_block(factor.len(), Coupling::Diagonal, None);
        terms.place(&Vec::from_iter(factor.clone()), places);
        terms.factor = factor;
        // The joint mode of correlations can be at ±1 however little the data say, so it is no guide.
        for (term, group) in terms.groups.iter_mut().zip(&scales.groups) {
            let (count, width) =
                (group.effects() * (group.effects() - 1) / 2, 3.0 / (group.levels as f64).sqrt());
            term.correlations =
                terms.layout.add_block(count, Coupling::Unmeasured(width.min(0.5)), None);
        }
        if let Some(expected) = shrunk.first().and_then(|&j| horseshoe(j)) {
            let horseshoe =
                Horseshoe::new(&mut terms.layout, shrunk.len(), expected, scales.events);
            terms.place(&shrunk, horseshoe.coefficients.clone());
            terms.horseshoe = Some(horseshoe);
        }
        terms
    }

    fn place(&mut self, covariates: &[usize], places: Range<usize>) {
        covariates.iter().zip(places).for_each(|(&j, place)| self.coefficients[j] = place);
    }

    fn add_curves(&mut self, structure: &Structure, priors: &ScaledPriors, effect: Effect) {
        for covariate in
            (0..self.coefficients.len()).filter(|&j| structure.spec.effect(j) == effect)
        {
            let Some(curve) = priors.curve(structure, covariate) else { continue };
            let (knots, layout) = (&self.knots, &mut self.layout);
            let scale = match curve.step_variance {
                StepVariance::Fixed(variance) => Scale::Known(variance.sqrt()),
                StepVariance::InverseGamma { shape, scale } => {
                    layout.add_scale(ScalePrior::InverseGamma { shape, scale })
                }
            };
            let prior = match curve.pieces {
                Pieces::Random { ratio } => Prior::jumps(knots.len(), ratio, scale),
                Pieces::Every { shares } => {
                    let starts = [&0].into_iter().chain(knots);
                    let since: Vec<f64> =
                        starts.zip(knots).map(|(&a, &b)| shares[a..b].iter().sum()).collect();
                    Prior::independent(&since, scale)
                }
            };
            let steps = layout.add_block(knots.len(), Coupling::Dense, Some(prior));
            let (has_jumps, first_level) = (effect == Effect::Dynamic, curve.level_variance);
            self.curves.push(Curve { covariate, steps, scale, has_jumps, first_level });
        }
    }

    fn add_smooths(&mut self, structure: &Structure) {
        let Structure { spec, scales, .. } = structure;
        for (index, basis) in spec.smooths.iter().enumerate() {
            let prior =
                sd_prior(spec.priors.smooth_sds.get(index), SMOOTH_SD_MEAN, effect_unit(structure));
            let scale = self.layout.add_scale(prior);
            let shares: Vec<f64> = basis.clone().map(|j| scales.sd(j).powi(2)).collect();
            let prior = Some(Prior::independent(&shares, scale));
            let places = self.layout.add_block(basis.len(), Coupling::Dense, prior);
            self.place(&Vec::from_iter(basis.clone()), places);
            self.smooths.push(scale);
        }
    }

    fn add_group(
        &mut self,
        Structure { spec, scales, .. }: &Structure,
        term: usize,
        coupling: Coupling,
    ) {
        let group = &scales.groups[term];
        for effect in 0..group.effects() {
            let unit = group.standardisation(effect).1;
            let scale = self.layout.add_scale(sd_prior(
                spec.priors.group_sds.get(term),
                GROUP_SD_MEAN,
                unit,
            ));
            let prior = Some(Prior::independent(&vec![1.0; group.levels], scale));
            self.groups[term]
                .effects
                .push((self.layout.add_block(group.levels, coupling, prior), scale));
        }
    }

    /// The dense coordinates that have no unknown scale.
    fn add_plain(&mut self, structure: &Structure, covariates: &[usize], has_level: bool) {
        if structure.has_shared_shape() {
            let walk =
                Prior::walk(structure.scales.baseline_shares(), Scale::Known(SHARED_SHAPE_SD));
            self.shape = self.layout.add_block(self.intervals, Coupling::Dense, Some(walk));
        }
        let has_gamma = structure.spec.gamma == crate::Power::Estimate;
        let count = covariates.len() + usize::from(has_gamma) + usize::from(has_level);
        let mut places = self.layout.add_block(count, Coupling::Dense, None);
        self.gamma = has_gamma.then(|| places.next_back()).flatten();
        self.level = has_level.then(|| places.next_back()).flatten();
        self.level.into_iter().for_each(|place| self.layout.mark_level(place));
        self.place(covariates, places);
    }

    fn add_baseline(&mut self, structure: &Structure, coupling: Coupling) {
        let (first, strata) = (self.layout.values(), structure.cells() / self.intervals);
        self.cells = first..first + structure.cells();
        if structure.spec.priors.baseline == crate::BaselinePrior::Smooth {
            let central = self.cells.clone().skip(structure.scales.central_interval);
            self.central_cells = central.step_by(self.intervals).collect();
        }
        let size = match structure.baseline_change_variance() {
            Some((shape, scale)) => ScalePrior::InverseGamma { shape, scale },
            None => ScalePrior::Exponential(BASELINE_CHANGE_MEAN),
        };
        self.baseline_scale = structure.has_smooth_baseline().then(|| self.layout.add_scale(size));
        // A local block is dense within itself, so each stratum needs its own.
        let (blocks, strata) = if coupling == Coupling::Local { (strata, 1) } else { (1, strata) };
        let shares = vec![structure.scales.baseline_shares(); strata].join(&f64::INFINITY);
        for _ in 0..blocks {
            let walk = self.baseline_scale.map(|scale| Prior::walk(&shares, scale));
            self.layout.add_block(strata * self.intervals, coupling, walk);
        }
    }

    pub(crate) fn group_effects(&self) -> Vec<GroupEffect> {
        let effects = self.groups.iter().enumerate().flat_map(|(term, group)| {
            let places = group.effects.iter().enumerate();
            places.map(move |(effect, (levels, _))| GroupEffect {
                term,
                effect,
                first: levels.start,
            })
        });
        effects.collect()
    }

    /// The places of everything inside the link, apart from the baseline.
    pub(crate) fn inside(&self) -> impl Iterator<Item = usize> {
        self.coefficients
            .iter()
            .copied()
            .chain(self.curves.iter().flat_map(|curve| curve.steps.clone()))
    }

    /// A state with room for every segment.
    pub(crate) fn state(&self) -> State {
        let effects = Effects::new(self.intervals, self.coefficients.len(), self.knots.len() + 1);
        State::new(self.cells.len(), effects)
    }

    /// Sets the state's effects and log hazards at its γ. With `is_sparse`, a knot at which no curve
    /// jumps starts no segment, so its steps get no slope.
    pub(crate) fn read(&self, parameters: &[f64], is_sparse: bool, state: &mut State) {
        let Effects { segments, edges, values, covariates: p } = &mut state.effects;
        values
            .iter_mut()
            .zip(&self.coefficients)
            .for_each(|(value, &place)| *value = parameters[place]);
        *segments = 1;
        for (index, &knot) in self.knots.iter().enumerate() {
            let step = |curve: &Curve| parameters[curve.steps.start + index];
            if !is_sparse || self.curves.iter().any(|curve| !curve.has_jumps || step(curve) != 0.0)
            {
                let first = *segments * *p;
                values.copy_within(first - *p..first, first);
                self.curves.iter().for_each(|curve| values[first + curve.covariate] += step(curve));
                edges[*segments] = knot;
                *segments += 1;
            }
        }
        edges[*segments] = self.intervals;
        let (shape, levels) = (&parameters[self.shape.clone()], &parameters[self.cells.clone()]);
        for (cells, levels) in
            state.cells.chunks_mut(self.intervals).zip(levels.chunks(self.intervals))
        {
            for (k, (cell, level)) in cells.iter_mut().zip(levels).enumerate() {
                cell.set_log_hazard(level + shape.get(k).unwrap_or(&0.0), state.gamma);
            }
        }
    }

    /// Moves slopes in the state into the gradient of the parameters, and leaves them zero.
    pub(crate) fn fold(&self, effects: &Effects, slopes: &mut Slopes, gradient: &mut [f64]) {
        for stratum in slopes.cells.chunks(self.intervals).filter(|_| !self.shape.is_empty()) {
            hazbayes_mcmc::add_scaled(&mut gradient[self.shape.clone()], 1.0, stratum);
        }
        for (sum, slope) in gradient[self.cells.clone()].iter_mut().zip(&mut slopes.cells) {
            *sum += std::mem::take(slope);
        }
        // A step moves every later segment.
        let (p, mut index) = (effects.covariates, self.knots.len());
        for segment in (1..effects.segments).rev() {
            index =
                self.knots[..index].iter().rposition(|&k| k == effects.edges[segment]).unwrap_or(0);
            let (earlier, own) = slopes.effects[(segment - 1) * p..][..2 * p].split_at_mut(p);
            self.curves
                .iter()
                .for_each(|curve| gradient[curve.steps.start + index] += own[curve.covariate]);
            earlier.iter_mut().zip(own).for_each(|(sum, slope)| *sum += std::mem::take(slope));
        }
        for (&place, slope) in self.coefficients.iter().zip(&mut slopes.effects) {
            gradient[place] += std::mem::take(slope);
        }
    }

    /// The log prior of the terms, apart from constant coefficients' normal or Student-t priors and
    /// the baseline's gamma priors. `layout` is this one's or its relaxed form. The gradient is added
    /// to `gradient` unless that is empty.
    pub(crate) fn log_prior(
        &self,
        layout: &Layout,
        parameters: &[f64],
        gradient: &mut [f64],
    ) -> f64 {
        let mut total = layout.log_prior(parameters, gradient);
        total += self
            .groups
            .iter()
            .map(|term| term.log_correlation(layout, parameters, gradient))
            .sum::<f64>();
        total += self.horseshoe.as_ref().map_or(0.0, |prior| prior.log_prior(parameters, gradient));
        // Adds a normal prior's slope, and returns the square of the value over its SD.
        let normal = |place: usize, variance: f64, gradient: &mut [f64]| {
            let pull = parameters[place] / variance;
            gradient.get_mut(place).into_iter().for_each(|slope| *slope -= pull);
            pull * parameters[place]
        };
        let central = self.central_cells.iter();
        total -= 0.5
            * central.map(|&cell| normal(cell, BASELINE_LEVEL_SD.powi(2), gradient)).sum::<f64>();
        if let Some(cell) = self.central_cells.first().filter(|_| !self.shape.is_empty()) {
            total -= 0.5 * normal(self.shape.start + cell - self.cells.start, 1.0, gradient);
        }
        for curve in &self.curves {
            let (factor, scale) = match curve.first_level {
                LevelVariance::Fixed(variance) => (variance, Scale::Known(1.0)),
                LevelVariance::Multiple(factor) => (factor, curve.scale),
            };
            let (place, log_scale) =
                (self.coefficients[curve.covariate], layout.log_scale(scale, parameters));
            let square = normal(place, factor * (2.0 * log_scale).exp(), gradient);
            total -= 0.5 * square + log_scale;
            if let (Scale::Unknown(index), false) = (scale, gradient.is_empty()) {
                gradient[layout.values() + index] += square - 1.0;
            }
        }
        total
    }
}
