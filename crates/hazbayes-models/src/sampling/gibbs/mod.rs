//! The Gibbs sampler of the dynamic Cox paper, for γ = 0 and a baseline with gamma priors or jumps.
//!
//! Unknown event times are imputed, after which the data are events and exposure by covariate
//! pattern and cell, and a gamma baseline integrates out.

mod chain;
mod conditionals;
mod impute;
mod risk;
mod shift;
mod table;

use hazbayes_mcmc::{Monitor, Rng, Run, RunError};

use self::chain::CurveChain;
pub(crate) use self::table::Table;
pub use self::table::{MAX_BRACKETED_ROWS, MAX_CURVE_ENTRIES};
use crate::likelihood::Patterns;
use crate::model::counts::{Count, rough_levels};
use crate::model::priors::ScaledPriors;
use crate::{Model, Parameter, Sampling, Structure};

const WARMUP: usize = 200;

/// What all chains share.
struct Problem<'a> {
    structure: &'a Structure,
    priors: &'a ScaledPriors,
    table: Table,
    /// By cell and covariate: the subject of whom the baseline's prior speaks, and the one for whom
    /// draws are reported.
    anchors: Vec<f64>,
    reported_anchors: Vec<f64>,
    rough_levels: Vec<f64>,
    parameters: Vec<Parameter>,
    sds: Vec<f64>,
    log_rate: f64,
}

pub(super) fn sample(
    model: &Model,
    patterns: Patterns,
    counts: &[Count],
    table: Table,
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Run, RunError> {
    let Model { structure, priors, .. } = model;
    let reported_anchors = patterns.anchors();
    let problem = Problem {
        structure,
        priors,
        table,
        anchors: match priors.gamma_baseline {
            Some(_) => patterns.origin().repeat(patterns.cells()),
            None => reported_anchors.clone(),
        },
        reported_anchors,
        rough_levels: rough_levels(counts, structure.grid.intervals()),
        parameters: structure.parameters(),
        sds: (0..patterns.covariates()).map(|j| structure.scales.sd(j)).collect(),
        log_rate: structure.scales.rate.ln(),
    };
    drop(patterns);
    let start = |rng: &mut Rng| CurveChain::new(&problem, sampling.sampler, rng);
    super::run(&[structure], start, super::Iterations::after(WARMUP), sampling, monitor)
}
