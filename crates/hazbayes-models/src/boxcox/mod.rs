//! The Box-Cox model: constant effects at any γ, under every observation scheme.
//!
//! The observed-data likelihood is used directly. [`chart`] removes the constraints, and the
//! sampler then works from a Laplace approximation.

mod chart;
mod conditional;
mod cumulative;
mod density;
mod events;
mod induced;
mod likelihood;
mod moments;
mod problem;
mod region;
mod smooth;
mod soft;
mod spans;
mod state;
#[cfg(test)]
mod tests;

use hazbayes_mcmc::{Chain, Laplace, LatentChain, Method, Monitor, Rng, Run, RunError};

use self::chart::Chart;
use self::density::Density;
pub(crate) use self::induced::induced_gamma_prior;
use self::problem::{Problem, Walls};
use crate::patterns::Patterns;
use crate::{Model, Sampler, Sampling};

/// Gradients for each iteration, above which other walls are worth trying.
const COSTLY_TRAJECTORY: f64 = 40.0;
const LEAST_LOG_SIZE: f64 = -4.0;

pub(crate) fn sample(
    model: &Model,
    patterns: Patterns,
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Run, RunError> {
    let problem = Problem::new(&model.structure, &model.priors, &patterns);
    drop(patterns);
    let (laplace, method) = approximate(&problem, monitor)?;
    run(
        model,
        &laplace,
        if sampling.sampler == Sampler::Arms { Method::Arms } else { method },
        sampling,
        monitor,
    )
}

/// The better approximation, and the fastest way to sample from it.
///
/// When many cells press on the wall at once, shrinking the coefficients has a sharp ridge for each
/// pair of them. Lifting each cell has none, but brings back the funnel of the baseline's σ, so it
/// is used only where it proves much cheaper and the wall holds σ away from zero.
fn approximate<'a>(
    problem: &'a Problem<'a>,
    monitor: &dyn Monitor,
) -> Result<(Laplace<Density<'a>>, Method), RunError> {
    let laplace = fit(Density::new(problem, problem.walls), monitor)?;
    let method = laplace.fastest_method();
    let mut chart = Chart::new(problem, problem.walls);
    chart.locate(laplace.mode());
    let cost = if method == Method::Nuts && chart.is_shrunk() { laplace.nuts_cost() } else { 0.0 };
    if cost > COSTLY_TRAJECTORY {
        let lifted = fit(Density::new(problem, Walls::Lift), monitor)?;
        let has_funnel =
            problem.layout.walk.is_some() && lifted.mode().last() < Some(&LEAST_LOG_SIZE);
        if !has_funnel && lifted.nuts_cost() < cost / 2.0 {
            return Ok((lifted, Method::Nuts));
        }
    }
    Ok((laplace, method))
}

fn fit<'a>(
    mut density: Density<'a>,
    monitor: &dyn Monitor,
) -> Result<Laplace<Density<'a>>, RunError> {
    let (layout, start) = (density.chart.layout(), density.chart.start());
    Laplace::fit(density, layout, start, monitor)
}

fn run(
    model: &Model,
    laplace: &Laplace<Density>,
    method: Method,
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Run, RunError> {
    let scales = &model.structure.scales;
    let start = |rng: &mut Rng| BoxCoxChain {
        chain: laplace.chain(method, rng),
        sds: (0..scales.covariates()).map(|j| scales.sd(j)).collect(),
        log_rate: scales.rate.ln(),
    };
    model.run(start, method.warmup(), sampling, monitor)
}

struct BoxCoxChain<'a> {
    chain: LatentChain<'a, Density<'a>>,
    sds: Vec<f64>,
    log_rate: f64,
}

impl Chain for BoxCoxChain<'_> {
    fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        self.chain.warm_up(done, total, rng);
    }

    fn step(&mut self, rng: &mut Rng) {
        self.chain.step(rng);
    }

    fn record(&mut self, draw: &mut [f64]) {
        let (Density { chart, .. }, point, size) = self.chain.state();
        let baseline_sd = if chart.holds_walk() { point[point.len() - 1].exp() } else { size };
        chart.locate(point);
        let state = &chart.state;
        let unit = (state.gamma * self.log_rate).exp();
        let coefficients = state.coefficients.iter().zip(&self.sds).map(|(b, sd)| b * unit / sd);
        let levels = state.cells.iter().map(|cell| cell.log_hazard + self.log_rate);
        let gamma = chart.problem.gamma.is_none().then_some(state.gamma);
        let mut slots = draw.iter_mut();
        // The last value has a slot only if the baseline is smooth.
        coefficients.chain(levels).chain(gamma).chain([baseline_sd]).for_each(|value| {
            if let Some(slot) = slots.next() {
                *slot = value;
            }
        });
    }
}
