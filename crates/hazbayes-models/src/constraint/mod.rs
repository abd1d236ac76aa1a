//! The change of variables from an unconstrained point to parameters that meet every constraint.
//!
//! The two have the same layout, and the map is the identity except near a bound.

mod induced;
mod marginal;
mod nearby;
mod origin;
mod positive;
mod region;
mod soft;

use std::sync::Arc;

use hazbayes_mcmc::{add_scaled, dot};

pub(crate) use self::induced::induced_gamma_prior;
pub(crate) use self::marginal::log_normaliser;
use self::nearby::Nearby;
pub(crate) use self::positive::Positivity;
use self::positive::{Raised, Shrunk};
use self::region::Lowest;
pub(crate) use self::region::Region;
use self::soft::Between;
use crate::likelihood::{Slopes, State};
use crate::sampling::{LEAST_GAMMA, Problem};
use crate::shift_log_hazard;

const GAMMA_WIDTH: f64 = 0.2;
const FIRST_GAMMA: f64 = 0.3;

/// The parameters at the last point, and what the chain rule needs to go back.
#[derive(Clone, Debug)]
pub(crate) struct Transform<'a> {
    pub(crate) problem: &'a Problem<'a>,
    pub(crate) positivity: Positivity,
    /// Whether a jump that is zero is no parameter.
    is_sparse: bool,
    pub(crate) parameters: Vec<f64>,
    pub(crate) state: State,
    bounded: Vec<Between>,
    raised: Vec<Option<Raised>>,
    shrunk: Option<Shrunk>,
    lowest: Lowest,
}

impl<'a> Transform<'a> {
    pub(crate) fn new(problem: &'a Problem<'a>, positivity: Positivity, is_sparse: bool) -> Self {
        let state = problem.terms.state();
        Self {
            problem,
            positivity,
            is_sparse,
            parameters: vec![0.0; problem.terms.layout.dimension()],
            bounded: vec![Between::default(); problem.coefficient_bounds.len()],
            raised: vec![None; state.cells.len()],
            shrunk: None,
            lowest: problem.region.lowest(state.cells.len(), &state.effects),
            state,
        }
    }

    /// Makes the constraint cheaper to test for draws about the last point.
    pub(crate) fn expect(&mut self) {
        let (Problem { region, events, .. }, State { cells, effects, .. }) =
            (self.problem, &self.state);
        if region.blocks() > 0 {
            let (centre, shape) =
                (effects.of(effects.segments / 2), (cells.len(), effects.intervals()));
            let distance = (effects.covariates as f64 / events).sqrt();
            self.lowest.nearby = Some(Arc::new(Nearby::new(region, centre, shape, distance)));
        }
    }

    /// A possible point, if the bounds leave any near zero coefficients.
    pub(crate) fn start(&mut self) -> Vec<f64> {
        let Problem { terms, rough_levels, gamma, origin_bounds, raise_widths, .. } = self.problem;
        let mut point = vec![0.0; terms.layout.dimension()];
        terms.gamma.into_iter().for_each(|place| point[place] = FIRST_GAMMA);
        let unit = self.problem.priors.coefficients.unit(gamma.unwrap_or(FIRST_GAMMA));
        for (&place, ((lower, upper), width)) in
            terms.coefficients.iter().zip(&self.problem.coefficient_bounds)
        {
            let width = width.min(0.5 * (upper - lower) / unit);
            point[place] = (lower / unit + width).max(0.0).min(upper / unit - width);
        }
        self.apply(&point);
        self.problem.region.measure(&self.state.effects, &mut self.lowest);
        let levels = &mut point[terms.cells.clone()];
        for (index, (level, width)) in levels.iter_mut().zip(raise_widths).enumerate() {
            let bound = self.lower_bound(index).0;
            let ceiling = origin_bounds.map_or(f64::INFINITY, |(_, top)| {
                shift_log_hazard(top, self.anchor_effect(index), self.state.gamma)
            });
            let room = width.min(0.5 * (ceiling - bound));
            *level = rough_levels[index].max(bound + room).min(ceiling - room);
        }
        self.problem.exchange_level(&mut point);
        if let Some(place) = terms.level {
            point[place] -= self.problem.factor_effect(&point);
        }
        point
    }

    /// Sets the parameters and the state. Returns the log Jacobian.
    pub(crate) fn apply(&mut self, point: &[f64]) -> f64 {
        let problem @ Problem { terms, .. } = self.problem;
        let parameters = &mut self.parameters;
        parameters.copy_from_slice(point);
        if let Some(place) = terms.level {
            parameters[place] += problem.factor_effect(point);
        }
        problem.exchange_level(parameters);
        let mut log_jacobian =
            terms.horseshoe.as_ref().map_or(0.0, |prior| prior.transform(point, parameters));
        for term in &terms.groups {
            log_jacobian += term.transform(&terms.layout, point, parameters);
        }
        if let Some(place) = terms.gamma {
            let gamma = Between::new(point[place], (0.0, 1.0), GAMMA_WIDTH);
            parameters[place] = gamma.value.max(LEAST_GAMMA);
            log_jacobian += gamma.log_jacobian;
        }
        let gamma = problem.gamma_at(parameters);
        for (j, &((lower, upper), width)) in problem.coefficient_bounds.iter().enumerate() {
            let (value, unit) =
                (&mut parameters[terms.coefficients[j]], problem.priors.coefficients.unit(gamma));
            self.bounded[j] = Between::new(*value, (lower / unit, upper / unit), width);
            *value = self.bounded[j].value;
            log_jacobian += self.bounded[j].log_jacobian;
        }
        self.read_state();
        log_jacobian
            + match self.positivity {
                Positivity::RaiseBaseline => self.raise(),
                Positivity::ShrinkEffects => self.shrink(),
            }
    }

    /// Takes `parameters` as they are. Returns whether every hazard is then positive.
    pub(crate) fn adopt(&mut self, parameters: &[f64]) -> bool {
        self.parameters.copy_from_slice(parameters);
        self.read_state();
        self.state.gamma >= 0.0 && !self.comes_within(|_| 1.0)
    }

    fn read_state(&mut self) {
        self.state.gamma = self.problem.gamma_at(&self.parameters);
        self.problem.terms.read(&self.parameters, self.is_sparse, &mut self.state);
        self.problem.likelihood.anchors.set_centres(&mut self.state);
    }

    /// The log density of the coordinate that [`Problem::exchange_level`] leaves spare. Its slope is
    /// added to `gradient` unless that is empty.
    pub(crate) fn log_spare_density(&self, gradient: &mut [f64]) -> f64 {
        self.problem.terms.level.map_or(0.0, |place| {
            let pull = self.problem.events * self.parameters[place];
            gradient.get_mut(place).into_iter().for_each(|slope| *slope -= pull);
            -0.5 * pull * self.parameters[place]
        })
    }

    /// Turns a gradient in the parameters into one in the point, adding that of the log Jacobian.
    /// That in γ is left out. `slopes` is scratch space, and zero.
    pub(crate) fn pull_back(&mut self, point: &[f64], slopes: &mut Slopes, gradient: &mut [f64]) {
        let Problem { terms, level_weights, factor_shares, .. } = self.problem;
        match self.positivity {
            Positivity::RaiseBaseline => self.undo_raise(slopes, gradient),
            Positivity::ShrinkEffects => self.undo_shrink(slopes, gradient),
        }
        for (&place, bounded) in terms.coefficients.iter().zip(&self.bounded) {
            gradient[place] = bounded.pull_back(gradient[place]);
        }
        terms.horseshoe.iter().for_each(|prior| prior.pull_back(point, gradient));
        for term in &terms.groups {
            term.pull_back(&terms.layout, [point, &self.parameters], gradient);
        }
        if let Some(place) = terms.level {
            let by_level: f64 = gradient[terms.cells.clone()].iter().sum();
            let by_spare = std::mem::replace(&mut gradient[place], by_level);
            add_scaled(&mut gradient[terms.cells.clone()], by_spare - by_level, level_weights);
            factor_shares.iter().for_each(|&(place, share)| gradient[place] += share * by_level);
        }
    }

    /// The linear predictor of a cell's anchor, less that of `z = 0`.
    #[inline]
    fn anchor_effect(&self, index: usize) -> f64 {
        let cell = &self.state.cells[index];
        cell.centre - dot(self.state.effects.of(cell.segment), &self.problem.origin)
    }
}
