//! Sampling the observed-data posterior through a Laplace approximation.

use hazbayes_mcmc::{
    Chain, DIVERGENT_SHARE_LIMIT, Expansion, Gradient, Laplace, LatentChain, Method, Monitor, Rng,
    Run, RunError,
};

use super::Iterations;
use super::density::Density;
use super::problem::Problem;
use crate::constraint::{Positivity, Transform};
use crate::{MAX_ITERATIONS, Parameter, Plan, Sampler, Sampling};

/// Gradients for each iteration, above which the other way of keeping hazards positive is tried.
const COSTLY_TRAJECTORY: f64 = 10.0;
/// A trajectory that diverges with no more steps than this gets more, before NUTS is tried.
const FEW_STEPS: usize = 4;
/// With more events than this, cells are raised rather than effects shrunk.
const MANY_EVENTS: f64 = 1000.0;
/// Of a run that goes on until it converges.
const USUAL_EVALUATIONS: usize = 1600;
/// A quick method that has not converged after this many iterations of each chain gives way to NUTS.
const TRIAL_ITERATIONS: usize = 10_000;
const LEAST_LOG_BASELINE_SD: f64 = -4.0;
/// An expansion guides trajectories if the likelihood costs this many times as much, and so much more.
const GUIDE_SAVING: (f64, f64) = (3.0, 4500.0);

/// An approximation, and how to sample from it.
pub(super) struct Approximation<'a> {
    pub(super) laplace: Laplace<Density<'a>>,
    pub(super) method: Method,
}

impl<'a> Approximation<'a> {
    /// The better approximation, and the fastest way to sample from it. `adjust` is applied to every
    /// density.
    ///
    /// Shrinking the effects has a sharp ridge for each pair of cells that come close to a zero
    /// hazard together, and a cliff for a cell that is far less certain than the effects. Raising
    /// each cell has neither, but brings back the funnel of the baseline's σ. So that comes first
    /// only where events are many, and the way that comes second must prove much cheaper.
    pub(super) fn new(
        problem: &'a Problem<'a>,
        &Sampling { sampler, chains, draws, thin, .. }: &Sampling,
        adjust: &dyn Fn(&mut Density<'a>),
        monitor: &dyn Monitor,
    ) -> Result<Self, RunError> {
        let evaluations =
            draws.map_or(USUAL_EVALUATIONS, |draws| (chains * draws).saturating_mul(thin));
        let tuned = |positivity| {
            let may_guide = sampler == Sampler::Auto;
            let mut laplace = fit(problem, positivity, may_guide, adjust, monitor)?;
            laplace.prepare(|density, mode| density.expect(evaluations, mode));
            if may_guide && !laplace.is_guided() && guide_pays(laplace.density()) {
                let density = laplace.density().clone();
                let expansion = density.expand(laplace.mode(), laplace.widths());
                laplace.offer_guide(density.guided_by(&expansion));
            }
            let method =
                if sampler == Sampler::Auto { laplace.tune(monitor)? } else { Method::Arms };
            Ok(Self { laplace, method })
        };
        let may_raise = problem.positivity == Positivity::ShrinkEffects
            && problem.gamma != Some(0.0)
            && problem.terms.shape.is_empty();
        if !may_raise {
            return tuned(problem.positivity);
        }
        let mut ways = [Positivity::ShrinkEffects, Positivity::RaiseBaseline];
        ways.rotate_left(usize::from(problem.events > MANY_EVENTS));
        let first = tuned(ways[0])?;
        let cost = first.gradients();
        if cost <= COSTLY_TRAJECTORY {
            return Ok(first);
        }
        let second = tuned(ways[1])?;
        Ok(if second.gradients() < cost / 2.0 { second } else { first })
    }

    /// The gradients that an iteration takes; infinite if raising cells has left a funnel.
    fn gradients(&self) -> f64 {
        let Transform { problem: Problem { terms, .. }, positivity, .. } =
            self.laplace.density().transform;
        let log_sd = |scale| terms.layout.log_scale(scale, self.laplace.mode());
        let is_flat = terms.baseline_scale.is_some_and(|s| log_sd(s) < LEAST_LOG_BASELINE_SD);
        if is_flat && positivity == Positivity::RaiseBaseline {
            return f64::INFINITY;
        }
        match self.method {
            Method::SplitHmc { steps } => steps as f64,
            Method::Nuts { .. } => self.laplace.nuts_cost(),
            _ => 0.0,
        }
    }

    /// Whether it leans on an approximation, and so may stick where that is wrong.
    fn is_quick(&self) -> bool {
        self.laplace.is_guided()
            || matches!(self.method, Method::Independence { .. } | Method::SplitHmc { .. })
    }

    fn is_safest(&self) -> bool {
        self.method.safer().is_none()
    }

    /// After a run that diverged, or else did not mix.
    fn make_safer(&mut self, has_diverged: bool) {
        self.method = match self.method {
            Method::SplitHmc { steps: steps @ ..=FEW_STEPS } if has_diverged => {
                Method::SplitHmc { steps: 3 * steps }
            }
            method => method.safer().unwrap_or(method),
        };
        // Divergences are no fault of a guide, but sticking may be.
        if !has_diverged || self.is_safest() {
            self.laplace.drop_guide();
        }
    }

    pub(super) fn plan(&self) -> Plan {
        let curves = &self.laplace.density().transform.problem.terms.curves;
        Plan::Whitened {
            method: self.method,
            is_guided: self.laplace.is_guided(),
            has_jumps: curves.iter().any(|curve| curve.has_jumps),
        }
    }

    pub(super) fn chain<'b>(
        &'b self,
        parameters: &'b [Parameter],
        rng: &mut Rng,
    ) -> Recorder<'a, 'b> {
        Recorder { chain: self.laplace.chain(self.method, rng), parameters }
    }
}

/// Runs chains on some approximations, and again by safer methods while too many trajectories
/// diverge or a quick method proves not to mix. `run` is also given their warm-up and their cap.
pub(super) fn run_safely<'a>(
    approximations: &mut [Approximation<'a>],
    sampling: &Sampling,
    run: impl Fn(&[Approximation<'a>], Iterations) -> Result<Run, RunError>,
) -> Result<Run, RunError> {
    loop {
        let methods = || approximations.iter().map(|own| own.method);
        let is_on_trial =
            sampling.draws.is_none() && approximations.iter().all(Approximation::is_quick);
        let iterations = Iterations {
            warmup: methods().map(Method::warmup).max().unwrap_or(0),
            cap: if is_on_trial { TRIAL_ITERATIONS } else { MAX_ITERATIONS },
        };
        let run = run(approximations, iterations)?;
        let has_diverged = run.divergent_share > DIVERGENT_SHARE_LIMIT;
        let has_failed = has_diverged || (is_on_trial && !run.converged);
        if !has_failed || approximations.iter().all(Approximation::is_safest) {
            return Ok(run);
        }
        approximations.iter_mut().for_each(|own| own.make_safer(has_diverged));
    }
}

pub(super) fn fit<'a>(
    problem: &'a Problem<'a>,
    positivity: Positivity,
    may_guide: bool,
    adjust: &dyn Fn(&mut Density<'a>),
    monitor: &dyn Monitor,
) -> Result<Laplace<Density<'a>>, RunError> {
    let density_under = |layout: &_| {
        let mut density = Density::new(problem, positivity, layout);
        adjust(&mut density);
        density
    };
    let mut start = Transform::new(problem, positivity, false).start();
    let (layout, density) = (&problem.terms.layout, density_under(&problem.terms.layout));
    let may_guide = may_guide && guide_pays(&density);
    // A guide holds only near its centre, and the approximation leaves these where they start.
    if let Some(horseshoe) = problem.terms.horseshoe.as_ref().filter(|_| may_guide) {
        horseshoe.release(&mut start);
        start = layout.rough_peak(density.clone(), &start)?;
        horseshoe.tighten(&mut start);
    }
    // Every step of every curve takes a pass over the data, each time a curvature is measured.
    if may_guide && !problem.terms.curves.is_empty() {
        let guides = (
            |point: &[f64], widths: &[f64]| density.expand(point, widths),
            |expansion: &_, layout: &_| density_under(layout).guided_by(expansion),
        );
        let found = Laplace::fit_guided(density_under, guides, layout, start.clone(), monitor)?;
        if let Some(laplace) = found {
            return Ok(laplace);
        }
    }
    Laplace::fit(density_under, layout.clone(), start, monitor)
}

fn guide_pays(density: &Density) -> bool {
    let terms = &density.transform.problem.terms;
    let least = GUIDE_SAVING.0 * Expansion::cost(&terms.layout) + GUIDE_SAVING.1;
    density.cost() - density.overhead() > least && terms.level.is_none()
}

/// A chain that records [`Structure::parameters`](crate::Structure::parameters).
pub(super) struct Recorder<'a, 'b> {
    pub(super) chain: LatentChain<'b, Density<'a>>,
    pub(super) parameters: &'b [Parameter],
}

impl<'a> Recorder<'a, '_> {
    /// The parameters at the current point.
    pub(super) fn transform(&mut self) -> &Transform<'a> {
        &self.chain.density(|density, point| _ = density.transform.apply(point)).transform
    }
}

impl Chain for Recorder<'_, '_> {
    fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        self.chain.warm_up(done, total, rng);
    }

    fn step(&mut self, rng: &mut Rng) {
        self.chain.step(rng);
    }

    fn record(&mut self, draw: &mut [f64]) {
        let parameters = self.parameters;
        let transform = self.transform();
        let log_rate = transform.problem.structure.scales.rate.ln();
        let units = (log_rate, (transform.state.gamma * log_rate).exp());
        for (slot, &parameter) in draw.iter_mut().zip(parameters) {
            *slot = value(transform, parameter, units);
        }
    }

    fn cost(&self) -> f64 {
        self.chain.cost()
    }

    fn divergences(&self) -> usize {
        self.chain.divergences()
    }
}

/// A quantity in the data's units, given `ln r` and `r^γ`.
#[inline]
fn value(transform: &Transform, parameter: Parameter, (log_rate, unit): (f64, f64)) -> f64 {
    let Transform { problem: Problem { terms, structure, .. }, state, parameters, .. } = transform;
    let scales = &structure.scales;
    let size = |scale| terms.layout.log_scale(scale, parameters).exp();
    let curve =
        |j: usize| terms.curves.iter().find(|curve| curve.covariate == j).expect("it has a curve");
    let covariance = |term: usize, effects: [usize; 2]| {
        terms.groups[term].covariance((&terms.layout, &scales.groups[term]), parameters, effects)
    };
    match parameter {
        Parameter::Coefficient(j) => state.effects.of(0)[j] * unit / scales.sd(j),
        Parameter::Level(j, k) => state.effects.of(state.cells[k].segment)[j] * unit / scales.sd(j),
        Parameter::LogHazard(s, k) => {
            state.cells[s * structure.grid.intervals() + k].log_hazard + log_rate
        }
        Parameter::Gamma => state.gamma,
        Parameter::BaselineSd => terms.baseline_scale.map_or(0.0, size),
        Parameter::StepVariance(j) => (size(curve(j).scale) * unit / scales.sd(j)).powi(2),
        Parameter::Pieces(j) => {
            1.0 + parameters[curve(j).steps.clone()].iter().filter(|&&step| step != 0.0).count()
                as f64
        }
        Parameter::BaselinePieces(_) => unreachable!("a baseline with jumps has another sampler"),
        Parameter::SmoothSd(smooth) => size(terms.smooths[smooth]) * unit,
        Parameter::HorseshoeScale => {
            terms.horseshoe.as_ref().map_or(0.0, |prior| prior.scale(parameters)) * unit
        }
        Parameter::GroupSd(term, effect) => covariance(term, [effect; 2]).sqrt(),
        Parameter::GroupCorrelation(term, a, b) => {
            covariance(term, [a, b]) / (covariance(term, [a; 2]) * covariance(term, [b; 2])).sqrt()
        }
        Parameter::GroupEffect(term, effect, level) => {
            terms.groups[term].effect(&scales.groups[term], parameters, effect, level)
        }
    }
}
