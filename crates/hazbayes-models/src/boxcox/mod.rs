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
mod soft;
mod spans;
mod state;
#[cfg(test)]
mod tests;

use hazbayes_mcmc::{Chain, Laplace, LatentChain, Method, Monitor, Rng, Run, RunError};

use self::density::Density;
pub(crate) use self::induced::induced_gamma_prior;
use self::problem::Problem;
use crate::patterns::Patterns;
use crate::{Model, Sampler, Sampling};

pub(crate) fn sample(
    model: &Model,
    patterns: Patterns,
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Run, RunError> {
    let problem = Problem::new(&model.structure, &model.priors, &patterns);
    drop(patterns);
    run(model, Density::new(&problem), sampling, monitor)
}

fn run(
    model: &Model,
    mut density: Density,
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Run, RunError> {
    let (layout, start) = (density.chart.problem.layout(), density.chart.start());
    let laplace = Laplace::fit(density, layout, start, monitor)?;
    let method = match sampling.sampler {
        Sampler::Auto => laplace.fastest_method(),
        Sampler::Arms => Method::Arms,
    };
    if std::env::var("HB_DEBUG").is_ok() {
        eprintln!("{method:?}");
    }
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
        let (Density { chart, .. }, point, baseline_sd) = self.chain.state();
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
