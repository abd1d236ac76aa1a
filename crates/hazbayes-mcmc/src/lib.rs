//! Markov chain Monte Carlo.

mod adaptive_nuts;
mod arms;
mod boldness;
mod density;
mod draws;
mod ess;
mod jump;
mod langevin;
mod latent;
mod linear;
mod metropolis;
mod numeric;
mod nuts;
mod psis;
mod rng;
mod runner;
mod summary;
mod tails;

pub use adaptive_nuts::AdaptiveNuts;
pub use arms::Arms;
pub use density::{Gradient, LogDensity};
pub use draws::Draws;
pub use jump::{CurveLikelihood, CurvePrior, LevelVariance, Pieces, ReversibleJump, StepVariance};
pub use langevin::Langevin;
pub use latent::{Laplace, LatentChain, Layout, Method, Walk};
pub use metropolis::{Independence, MetropolisHastings, Proposal, RandomWalk};
pub use numeric::{add_scaled, dot, log_add_exp, mean_and_variance, quantile};
pub use nuts::Nuts;
pub use psis::{pareto_k_limit, pareto_smooth};
pub use rng::{
    Rng, accept, derive_seed, exponential, log_gamma_draw, normal, stream, truncated_exponential,
};
pub use runner::{
    COUNT_ESS_TARGET, Chain, Check, ESS_TARGET, Length, MAX_STORED_VALUES, Monitor, Progress,
    RHAT_LIMIT, Run, RunError, RunSettings, run_chains,
};
pub use summary::{Summary, mcse_mean};
pub use tails::credible_interval;
