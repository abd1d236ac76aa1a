//! Choosing how to sample a model, and running it.

mod competing;
mod density;
mod gibbs;
mod latent;
mod problem;
#[cfg(test)]
pub(crate) mod tests;

use std::fmt;

use hazbayes_mcmc::{Chain, Length, Method, Monitor, Rng, Run, RunError, RunSettings, run_chains};

pub use self::competing::sample_competing;
pub use self::gibbs::{MAX_BRACKETED_ROWS, MAX_CURVE_ENTRIES};
use self::latent::{Approximation, run_safely};
pub(crate) use self::problem::{LEAST_GAMMA, Problem};
use crate::error::require;
use crate::likelihood::Patterns;
use crate::model::counts::{Count, counts};
use crate::{
    BaselinePrior, MAX_CHAINS, MAX_ITERATIONS, Model, ModelError, Posterior, Sampling, Structure,
};

/// With more rows than this, an iteration of the Gibbs sampler costs far more than a few skewed
/// hazards cost the others.
const MANY_ROWS: usize = 2000;
/// A log hazard's low tail is as long as one over its shape. A few are those that add up to this.
const MOST_TAILS: f64 = 50.0;

/// How a posterior was sampled. Every plan is exact; they differ only in speed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Plan {
    /// A Gibbs sampler that imputes unknown event times, with reversible jump for each curve.
    Imputation,
    /// Joint moves on the observed-data posterior, whitened by a Laplace approximation.
    Whitened {
        /// The moves.
        method: Method,
        /// Whether an expansion of the likelihood guides them, so that a draw takes one pass over
        /// the data.
        is_guided: bool,
        /// Whether they alternate with reversible jump.
        has_jumps: bool,
    },
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self::Whitened { method, is_guided, has_jumps } = self else {
            return out.write_str("Gibbs sampling with imputed event times");
        };
        match method {
            Method::Independence { acceptance } => {
                write!(
                    out,
                    "independent proposals, {:.0}% accepted in trials",
                    100.0 * acceptance
                )?;
            }
            Method::SplitHmc { steps } => {
                write!(out, "split Hamiltonian trajectories of {steps} steps")?;
            }
            Method::Arms => out.write_str("ARMS within Gibbs")?,
            _ => out.write_str("the No-U-Turn sampler")?,
        }
        out.write_str(if has_jumps { ", with reversible jump" } else { "" })?;
        out.write_str(if is_guided { ", guided by an expansion of the likelihood" } else { "" })
    }
}

pub(crate) fn sample(
    model: &Model,
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Posterior, ModelError> {
    let structure = &model.structure;
    let parameters = structure.parameters();
    validate(sampling, parameters.len())?;
    let (patterns, counts) = arrange(model);
    if let Some(table) = imputation_table(model, &patterns, &counts)? {
        let run = gibbs::sample(model, patterns, &counts, table, sampling, monitor)?;
        return Ok(Posterior::from_run(structure.clone(), run, Plan::Imputation));
    }
    let problem = Problem::new(model, &patterns, &counts);
    drop(patterns);
    let mut only = [Approximation::new(&problem, sampling, &|_| (), monitor)?];
    let run = run_safely(&mut only, sampling, |only, iterations| {
        run(&[structure], |rng| only[0].chain(&parameters, rng), iterations, sampling, monitor)
    })?;
    Ok(Posterior::from_run(structure.clone(), run, only[0].plan()))
}

fn validate(sampling: &Sampling, width: usize) -> Result<(), ModelError> {
    require(sampling.chains <= MAX_CHAINS, format!("there may be at most {MAX_CHAINS} chains"))?;
    Ok(run_settings(sampling, Iterations::after(0)).validate(width)?)
}

fn arrange<'a>(Model { data, structure, .. }: &'a Model) -> (Patterns<'a>, Vec<Count>) {
    let Structure { grid, scales, conditional, .. } = structure;
    let counts =
        || if *conditional { Vec::new() } else { counts(data, grid, scales.strata(), scales.rate) };
    rayon::join(|| Patterns::new(data, structure), counts)
}

/// The data as the Gibbs sampler needs them, if that is the sampler to use.
///
/// It is for baselines that a Laplace approximation cannot serve: one with jumps, and gamma priors
/// on intervals with few events, which at γ = 0 it draws exactly.
fn imputation_table(
    model: &Model,
    patterns: &Patterns,
    counts: &[Count],
) -> Result<Option<gibbs::Table>, ModelError> {
    let Model { data, structure: Structure { spec, .. }, priors } = model;
    let has_brackets = data.observations().iter().any(|row| row.is_bracketed());
    let is_possible = data.groupings().is_empty()
        && spec.smooths.is_empty()
        && !spec.has_horseshoe(data.covariates().len())
        && !(has_brackets && data.has_sampling_weights());
    if spec.priors.baseline == BaselinePrior::Jumps {
        require(
            is_possible,
            "a baseline with jumps cannot be fitted with groups, smooths, the horseshoe, or sampling \
             weights on censored ranges; use the smooth baseline",
        )?;
        return gibbs::Table::new(patterns).map(Some);
    }
    // Bracketed events say far less about any one interval than their number suggests.
    let (enough, most_tails) = match has_brackets {
        true => (50.0, 0.0),
        false if data.rows() > MANY_ROWS => (1.0, MOST_TAILS),
        false => (3.0, 0.0),
    };
    let priors = priors.gamma_baseline.iter().flatten().cycle();
    let shapes = counts.iter().zip(priors).map(|(count, prior)| count.events + prior.0);
    let is_sparse =
        shapes.filter(|&shape| shape < enough).map(f64::recip).sum::<f64>() > most_tails;
    let has_cheap_curves = spec.has_curves() && data.rows() <= MANY_ROWS;
    let gains = is_possible && spec.is_conjugate() && (is_sparse || has_cheap_curves);
    Ok(gains.then(|| gibbs::Table::new(patterns).ok()).flatten())
}

/// How long each chain runs, where the user did not say.
#[derive(Clone, Copy)]
struct Iterations {
    warmup: usize,
    cap: usize,
}

impl Iterations {
    fn after(warmup: usize) -> Self {
        Self { warmup, cap: MAX_ITERATIONS }
    }
}

/// Runs chains that record the parameters of each structure.
fn run<C: Chain>(
    structures: &[&Structure],
    start: impl Fn(&mut Rng) -> C + Sync,
    iterations: Iterations,
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Run, RunError> {
    let checks =
        structures.iter().flat_map(|own| own.parameters().into_iter().map(|p| own.check(p)));
    run_chains(start, &checks.collect::<Vec<_>>(), &run_settings(sampling, iterations), monitor)
}

fn run_settings(sampling: &Sampling, Iterations { warmup, cap }: Iterations) -> RunSettings {
    RunSettings {
        chains: sampling.chains,
        warmup: sampling.warmup.unwrap_or(warmup),
        length: match sampling.draws {
            Some(draws) => Length::Fixed { draws, thin: sampling.thin },
            None if sampling.frugal => Length::UntilJustConverged { cap },
            None => Length::UntilConverged { cap },
        },
        seed: sampling.seed,
    }
}
