//! Everything about a posterior that all its chains share.

use hazbayes_mcmc::{Coupling, dot};

use crate::constraint::{Positivity, Region};
use crate::likelihood::{Gathered, Likelihood, Patterns};
use crate::model::Terms;
use crate::model::counts::{Count, rough_levels};
use crate::model::priors::ScaledPriors;
use crate::{Bounds, Model, Power, Structure};

/// Below this, γ changes no digit of any hazard.
pub(crate) const LEAST_GAMMA: f64 = 1e-100;
/// A bound's map bends over this many rough posterior standard deviations.
const BEND: f64 = 1.2;
const TYPICAL_BASELINE_SD: f64 = 0.25;
/// With more than this share of events in ranges that cross a cut, neighbouring cells are tied
/// closely enough to need a dense block, if that has no more than this many entries.
const CROSSING_SHARE: f64 = 0.1;
const MOST_LOCAL_ENTRIES: usize = 400_000;

#[derive(Debug)]
pub(crate) struct Problem<'a> {
    pub(crate) structure: &'a Structure,
    pub(crate) priors: &'a ScaledPriors,
    pub(crate) terms: Terms,
    pub(crate) likelihood: Likelihood,
    pub(crate) region: Region,
    /// The way to try first.
    pub(crate) positivity: Positivity,
    /// `None` when estimated.
    pub(crate) gamma: Option<f64>,
    /// The subject with `z = 0`.
    pub(crate) origin: Vec<f64>,
    /// The bounds on the log hazard at `z = 0`, if the prior speaks of that subject at all.
    pub(crate) origin_bounds: Option<(f64, f64)>,
    /// Each coefficient's bounds at γ = 0, and the width of their bend; empty if there are none.
    pub(crate) coefficient_bounds: Vec<((f64, f64), f64)>,
    /// The widths of the bends that keep hazards positive: by cell, and for all effects.
    pub(crate) raise_widths: Vec<f64>,
    pub(crate) shrink_width: f64,
    /// A rough log hazard for each cell, and its weight in their mean.
    pub(crate) rough_levels: Vec<f64>,
    pub(crate) level_weights: Vec<f64>,
    /// For each column of [`Terms::factor`], its place and its mean in the anchors. The level is
    /// sampled without their effects, which would otherwise tie them all together.
    pub(crate) factor_shares: Vec<(usize, f64)>,
    /// One more than there are.
    pub(crate) events: f64,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(model: &'a Model, patterns: &Patterns, counts: &[Count]) -> Self {
        let Model { structure: structure @ Structure { spec, scales, grid, .. }, priors, data } =
            model;
        let gamma = match spec.gamma {
            // Without covariates every γ gives the same model.
            Power::Fixed(gamma) if gamma < LEAST_GAMMA || scales.covariates() == 0 => Some(0.0),
            Power::Fixed(gamma) => Some(gamma),
            Power::Estimate => None,
        };
        let region = match gamma {
            Some(0.0) => Region::unconstrained(patterns),
            _ => Region::new(patterns, spec.constraint),
        };
        let events = 1.0 + data.events();
        let mut terms = Terms::new(structure, priors, baseline_coupling(model), &patterns.factors);
        for ((term, grouping), own) in
            terms.groups.iter_mut().zip(data.groupings()).zip(&scales.groups)
        {
            term.measure(data, grouping, own);
        }

        let is_bounded = spec.priors.coefficient_bounds.iter().any(Bounds::is_set);
        let bounds = |j: usize| {
            let (lower, upper) =
                spec.priors.coefficient_bounds.get(j).copied().unwrap_or_default().ends();
            let information =
                events * crate::COEFFICIENT_SD.powi(2) / priors.coefficients.variances[j];
            let from_prior =
                priors.coefficients.explicit_of(j).map_or(0.0, |prior| prior.scale.powi(-2));
            ((lower * scales.sd(j), upper * scales.sd(j)), BEND / (information + from_prior).sqrt())
        };
        let has_origin = priors.gamma_baseline.is_some() || spec.priors.baseline_bounds.is_set();
        let (floor, ceiling) = spec.priors.baseline_bounds.ends();
        let origin = patterns.origin();
        // The variance that the coefficients bring to the log hazard of the furthest subject.
        let reach = region.radius.powi(2).max(if has_origin { dot(&origin, &origin) } else { 0.0 })
            / events;
        let raise_width = |(cell, count): (usize, &Count)| {
            let by_data = (reach + (1.0 + count.events).recip()).sqrt();
            // A smooth baseline's neighbours hold a cell more tightly than its own events do.
            let shares = scales.baseline_shares().iter().skip((cell % grid.intervals()).max(1) - 1);
            let by_walk = shares.take(2).map(|share| TYPICAL_BASELINE_SD * share.sqrt());
            (BEND * by_walk.filter(|_| structure.has_smooth_baseline()).fold(by_data, f64::min))
                .min(1.5)
        };
        let shrink_spread =
            gamma.unwrap_or(0.7) * (reach + 0.5 * counts.len() as f64 / events).sqrt();
        let floor_weight = (counts.len() as f64).recip();
        let level_weights: Vec<f64> =
            counts.iter().map(|count| (count.events + floor_weight) / events).collect();
        let likelihood = Likelihood::new(
            patterns,
            gamma,
            &terms.state().effects,
            Gathered { groups: &terms.group_effects(), coefficients: &terms.coefficients },
        );
        let factor_share = |j: usize| {
            let anchors = likelihood.anchors.values[j..].iter().step_by(origin.len());
            (terms.coefficients[j], anchors.zip(&level_weights).map(|(z, weight)| z * weight).sum())
        };
        Self {
            structure,
            priors,
            factor_shares: terms.factor.clone().map(factor_share).collect(),
            likelihood,
            terms,
            region,
            positivity: if is_bounded || has_origin {
                Positivity::RaiseBaseline
            } else {
                Positivity::ShrinkEffects
            },
            gamma,
            origin,
            origin_bounds: has_origin
                .then(|| ((floor.max(0.0) / scales.rate).ln(), (ceiling / scales.rate).ln())),
            coefficient_bounds: (0..scales.covariates())
                .filter(|_| is_bounded)
                .map(bounds)
                .collect(),
            raise_widths: counts.iter().enumerate().map(raise_width).collect(),
            shrink_width: (BEND * shrink_spread).min(0.8),
            rough_levels: rough_levels(counts, grid.intervals()),
            level_weights,
            events,
        }
    }

    pub(crate) fn anchor(&self, cell: usize) -> &[f64] {
        self.likelihood.anchors.of(cell)
    }

    pub(crate) fn gamma_at(&self, parameters: &[f64]) -> f64 {
        self.gamma.or(self.terms.gamma.map(|place| parameters[place])).unwrap_or_default()
    }

    pub(crate) fn factor_effect(&self, point: &[f64]) -> f64 {
        self.factor_shares.iter().map(|&(place, share)| share * point[place]).sum()
    }

    /// If the mean log hazard has a coordinate of its own, exchanges that with the cells' mean. So
    /// the cells take their level from the coordinate, and the level that they had is spare. Doing
    /// it twice changes nothing.
    pub(crate) fn exchange_level(&self, values: &mut [f64]) {
        let Some(place) = self.terms.level else { return };
        let mean = dot(&values[self.terms.cells.clone()], &self.level_weights);
        let shift = std::mem::replace(&mut values[place], mean) - mean;
        values[self.terms.cells.clone()].iter_mut().for_each(|value| *value += shift);
    }
}

fn baseline_coupling(Model { data, structure, .. }: &Model) -> Coupling {
    let (grid, rows) = (&structure.grid, data.observations().iter().zip(data.weights()));
    let crossing =
        rows.filter(|(row, _)| row.is_bracketed() && grid.span(row.left(), row.right()).len() > 1);
    let is_tied = crossing.map(|(_, weight)| weight).sum::<f64>() > CROSSING_SHARE * data.events();
    if is_tied && structure.cells() * grid.intervals() <= MOST_LOCAL_ENTRIES {
        Coupling::Local
    } else {
        Coupling::LogRates
    }
}
