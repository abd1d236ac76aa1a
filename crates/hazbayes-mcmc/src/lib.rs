//! Markov chain Monte Carlo.

mod draws;
mod ess;
mod numeric;
mod rng;
mod runner;
mod summary;

pub use draws::Draws;
pub use numeric::{add_scaled, dot, log_add_exp, mean_and_variance, quantile};
pub use rng::{Rng, accept, derive_seed, exponential, log_gamma_draw, normal, stream};
pub use runner::{
    COUNT_ESS_TARGET, Chain, Check, ESS_TARGET, Length, MAX_STORED_VALUES, Monitor, Progress,
    RHAT_LIMIT, Run, RunError, RunSettings, run_chains,
};
pub use summary::{Summary, mcse_mean};
