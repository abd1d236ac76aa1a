//! Everything about a constant-effects posterior that all its chains share.

use hazbayes_mcmc::{Layout, dot};

use super::likelihood::Likelihood;
use super::region::Region;
use crate::patterns::Patterns;
use crate::priors::{ScaledPriors, baseline_walk};
use crate::{Bounds, Power, Structure};

/// Below this, γ changes no digit of any hazard.
pub(super) const LEAST_GAMMA: f64 = 1e-100;
/// A bound's map bends over this many rough posterior standard deviations.
const BEND: f64 = 1.2;

/// How points are kept inside the region where every hazard is positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Walls {
    /// Each cell's log hazard is lifted above its own lower bound. A smooth baseline's walk is then
    /// on the lifted values, so its ln σ becomes the point's last coordinate.
    Lift,
    /// The coefficients shrink towards zero. This leaves a smooth baseline's steps alone.
    Shrink,
    /// Points outside are impossible. For a smooth baseline with bounds, which shrinking could
    /// break.
    Reject,
}

#[derive(Debug)]
pub(super) struct Problem<'a> {
    pub(super) structure: &'a Structure,
    pub(super) priors: &'a ScaledPriors,
    pub(super) likelihood: Likelihood,
    pub(super) region: Region,
    /// The walls to try first.
    pub(super) walls: Walls,
    /// Log hazards by stratum, then coefficients, γ if it is estimated, and any shared shape.
    pub(super) layout: Layout,
    /// The number of intervals if the strata share a shape, and otherwise 0.
    pub(super) shape_length: usize,
    /// `None` when estimated.
    pub(super) gamma: Option<f64>,
    /// The subject with `z = 0`.
    pub(super) origin: Vec<f64>,
    /// The bounds on the log hazard at `z = 0`, if the prior speaks of that subject at all.
    pub(super) origin_bounds: Option<(f64, f64)>,
    /// Each coefficient's bounds at γ = 0, and the width of their bend; empty if there are none.
    pub(super) coefficient_bounds: Vec<((f64, f64), f64)>,
    /// The widths of the bends of [`Walls::Lift`], by cell, and of [`Walls::Shrink`].
    pub(super) lift_widths: Vec<f64>,
    pub(super) shrink_width: f64,
    /// A rough log hazard for each cell.
    pub(super) rough_levels: Vec<f64>,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        structure: &'a Structure,
        priors: &'a ScaledPriors,
        patterns: &Patterns,
    ) -> Self {
        let Structure { spec, scales, .. } = structure;
        let gamma = match spec.gamma {
            // Without covariates every γ gives the same model.
            Power::Fixed(gamma) if gamma < LEAST_GAMMA || scales.covariates() == 0 => Some(0.0),
            Power::Fixed(gamma) => Some(gamma),
            Power::Estimate => None,
        };
        let region = if gamma == Some(0.0) {
            Region::unconstrained(patterns)
        } else {
            Region::new(patterns, spec.constraint)
        };
        let counts = patterns.rough_counts();
        let events = 1.0 + counts.iter().map(|count| count.0).sum::<f64>();

        let is_bounded = spec.priors.coefficient_bounds.iter().any(Bounds::is_set);
        let bounds = |j: usize| {
            let (lower, upper) =
                spec.priors.coefficient_bounds.get(j).copied().unwrap_or_default().ends();
            let information = events * crate::COEFFICIENT_SD.powi(2) / priors.variances[j];
            let width = BEND / (information + priors.coefficients.precision[(j, j)]).sqrt();
            ((lower * scales.sd(j), upper * scales.sd(j)), width)
        };
        let has_origin = priors.gamma_baseline.is_some() || spec.priors.baseline_bounds.is_set();
        let (floor, ceiling) = spec.priors.baseline_bounds.ends();
        let origin = patterns.origin();
        let shape_length =
            if structure.has_shared_shape() { structure.grid.intervals() } else { 0 };
        // The variance that the coefficients bring to the log hazard of the furthest subject.
        let reach = region.radius.powi(2).max(if has_origin { dot(&origin, &origin) } else { 0.0 })
            / events;
        let lift_width =
            |count: &(f64, f64)| (BEND * (reach + (1.0 + count.0).recip()).sqrt()).min(1.5);
        let shrink_spread =
            gamma.unwrap_or(0.7) * (reach + 0.5 * counts.len() as f64 / events).sqrt();
        Self {
            structure,
            priors,
            likelihood: Likelihood::new(patterns, gamma),
            region,
            walls: match priors.gamma_baseline {
                Some(_) => Walls::Lift,
                None if is_bounded || has_origin => Walls::Reject,
                None => Walls::Shrink,
            },
            layout: Layout {
                blocks: scales.strata(),
                block_length: structure.grid.intervals(),
                globals: origin.len() + usize::from(gamma.is_none()) + shape_length,
                walk: baseline_walk(structure),
            },
            shape_length,
            gamma,
            origin,
            origin_bounds: has_origin
                .then(|| ((floor.max(0.0) / scales.rate).ln(), (ceiling / scales.rate).ln())),
            coefficient_bounds: (0..scales.covariates())
                .filter(|_| is_bounded)
                .map(bounds)
                .collect(),
            lift_widths: counts.iter().map(lift_width).collect(),
            shrink_width: (BEND * shrink_spread).min(0.8),
            rough_levels: patterns.rough_levels(&counts),
        }
    }

    pub(super) fn anchor(&self, cell: usize) -> &[f64] {
        &self.likelihood.anchors[cell * self.origin.len()..][..self.origin.len()]
    }
}
