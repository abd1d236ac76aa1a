//! The log posterior at an unconstrained point.

use std::sync::Arc;

use hazbayes_mcmc::{Expansion, Gradient, Layout, LogDensity};

use super::problem::Problem;
use crate::constraint::{Positivity, Transform, log_normaliser};
use crate::likelihood::{Rivals, Slopes, Workspace};

const GAMMA_STEP: f64 = 1e-6;
/// The segments that a dynamic curve is taken to add, in judging what an evaluation costs.
const TYPICAL_JUMPS: f64 = 2.0;

/// What stands for the data.
#[derive(Clone, Debug)]
pub(crate) enum Evidence {
    Likelihood(Box<Workspace>),
    /// An expansion of the log-likelihood, with scratch space.
    Expansion(Arc<Expansion>, Vec<f64>),
    /// Nothing, for tests that need the prior alone.
    #[cfg(test)]
    Nothing,
}

#[derive(Clone, Debug)]
pub(crate) struct Density<'a> {
    pub(crate) transform: Transform<'a>,
    pub(crate) evidence: Evidence,
    /// Part of the likelihood, if this is one of several competing causes.
    pub(crate) rivals: Option<Rivals<'a>>,
    /// The terms' layout, or its relaxed form.
    layout: Arc<Layout>,
    /// Whether this is the log-likelihood alone, as a function of the parameters.
    is_likelihood: bool,
    /// Zero between evaluations.
    slopes: Slopes,
    nudged: Vec<f64>,
    /// With jumps or rivals, the last parameters but for their scales, and their log-likelihood.
    /// Many steps change only a scale, or a rival.
    last: (Vec<f64>, f64),
}

impl<'a> Density<'a> {
    pub(crate) fn new(problem: &'a Problem<'a>, positivity: Positivity, layout: &Layout) -> Self {
        let transform = Transform::new(problem, positivity, *layout == problem.terms.layout);
        let has_jumps = problem.terms.curves.iter().any(|curve| curve.has_jumps);
        Self {
            slopes: Slopes::new(&transform.state),
            transform,
            evidence: Evidence::Likelihood(Box::new(problem.likelihood.workspace())),
            rivals: None,
            layout: Arc::new(layout.clone()),
            is_likelihood: false,
            last: (vec![f64::NAN; if has_jumps { layout.values() } else { 0 }], 0.0),
            nudged: vec![0.0; if problem.terms.gamma.is_some() { layout.dimension() } else { 0 }],
        }
    }

    /// The log-likelihood's expansion about `point`. `widths` are the coordinates' conditional
    /// standard deviations.
    pub(crate) fn expand(&self, point: &[f64], widths: &[f64]) -> Arc<Expansion> {
        let Transform { problem, positivity, .. } = self.transform;
        let mut likelihood =
            Self { transform: Transform::new(problem, positivity, false), ..self.clone() };
        likelihood.transform.apply(point);
        likelihood.is_likelihood = true;
        let centre = &likelihood.transform.parameters;
        Arc::new(Expansion::measure(&likelihood, &self.layout, centre, widths))
    }

    /// The same density, with an expansion in place of the log-likelihood.
    pub(crate) fn guided_by(self, expansion: &Arc<Expansion>) -> Self {
        Self { evidence: Evidence::Expansion(expansion.clone(), Vec::new()), ..self }
    }

    /// Makes about so many evaluations near `point` cheaper, if that is possible.
    pub(crate) fn expect(&mut self, evaluations: usize, point: &[f64]) {
        let Problem { likelihood, structure, .. } = self.transform.problem;
        self.transform.apply(point);
        self.transform.expect();
        if let Evidence::Likelihood(workspace) = &mut self.evidence {
            likelihood.expect(evaluations, (&self.transform.state, &structure.scales), workspace);
        }
    }

    /// Makes this one of several competing causes.
    pub(crate) fn compete(&mut self, rivals: Rivals<'a>) {
        self.rivals = Some(rivals);
        self.last.0.resize(self.layout.values(), f64::NAN);
    }

    /// The work of everything but the evidence.
    pub(crate) fn overhead(&self) -> f64 {
        let Problem { terms, origin, gamma, .. } = self.transform.problem;
        let for_a_cell = if *gamma == Some(0.0) { 15.0 } else { 30.0 } + 0.5 * origin.len() as f64;
        100.0 + for_a_cell * terms.cells.len() as f64 + 3.0 * terms.layout.values() as f64
    }

    /// With `GRADIENT`, writes that to `gradient`, except in γ. Otherwise `gradient` is empty.
    fn evaluate<const GRADIENT: bool>(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let Self { transform, slopes, .. } = self;
        let Problem { terms, likelihood, priors, .. } = transform.problem;
        gradient.fill(0.0);
        let mut total = match self.is_likelihood {
            true => f64::from(transform.adopt(point)).ln(),
            false => transform.apply(point),
        };
        if !total.is_finite() {
            return f64::NEG_INFINITY;
        }
        let Transform { state, parameters, .. } = &*transform;
        total += match &mut self.evidence {
            Evidence::Likelihood(workspace) => {
                let (at, (last, value)) = ((state, &parameters[..]), &mut self.last);
                // These come first, since the likelihood finishes all slopes of hazards.
                let rivals = self.rivals.as_mut();
                let joint =
                    rivals.map_or(0.0, |own| own.evaluate::<GRADIENT>(at, slopes, gradient));
                let now = &parameters[..last.len()];
                if GRADIENT || last.is_empty() || last != now {
                    *value = likelihood.evaluate::<GRADIENT>(at, workspace, slopes, gradient);
                    last.copy_from_slice(now);
                }
                *value + joint
            }
            Evidence::Expansion(expansion, scratch) => {
                expansion.evaluate(parameters, gradient, scratch)
            }
            #[cfg(test)]
            Evidence::Nothing => 0.0,
        };
        if !self.is_likelihood {
            let by_firsts = if GRADIENT { slopes.of(0) } else { &mut [] };
            total += priors.coefficients.log_density(state.effects.of(0), state.gamma, by_firsts);
            total += terms.log_prior(&self.layout, parameters, gradient);
            total += transform.log_spare_density(gradient);
            // Its slope is left out: it is small unless the prior is tight, and costs only efficiency.
            total -= log_normaliser(transform);
            total += transform.log_origin_prior::<GRADIENT>(slopes);
        }
        if GRADIENT {
            terms.fold(&transform.state.effects, slopes, gradient);
            if !self.is_likelihood {
                transform.pull_back(point, slopes, gradient);
            }
        }
        total
    }
}

impl LogDensity for Density<'_> {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self.evaluate::<false>(point, &mut [])
    }
}

impl Gradient for Density<'_> {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let Some(place) = self.transform.problem.terms.gamma else {
            return self.evaluate::<true>(point, gradient);
        };
        // γ enters every term, and one more evaluation costs less than carrying its derivative.
        let mut nudged = std::mem::take(&mut self.nudged);
        nudged.copy_from_slice(point);
        nudged[place] += GAMMA_STEP;
        let beside = self.log_density(&nudged);
        self.nudged = nudged;
        let log_density = self.evaluate::<true>(point, gradient);
        let difference = beside - log_density;
        gradient[place] = if difference.is_finite() { difference / GAMMA_STEP } else { 0.0 };
        log_density
    }

    fn cost(&self) -> f64 {
        let Problem { terms, likelihood, gamma, structure, .. } = self.transform.problem;
        let segments = match terms.curves.iter().all(|curve| curve.has_jumps) {
            true => TYPICAL_JUMPS * terms.curves.len() as f64,
            false => f64::INFINITY,
        };
        let share = segments.min(terms.knots.len() as f64) / structure.grid.intervals() as f64;
        self.overhead()
            + match &self.evidence {
                Evidence::Likelihood(workspace) => {
                    let rivals = self.rivals.as_ref().map_or(0.0, Rivals::cost);
                    likelihood.cost(workspace, *gamma, share) + rivals
                }
                _ => Expansion::cost(&self.layout),
            }
    }
}
