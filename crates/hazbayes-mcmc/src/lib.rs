//! Markov chain Monte Carlo: kernels, a parallel chain runner and convergence diagnostics.
//!
//! ```
//! use hazbayes_mcmc::{Arms, Chain, Check, Length, Rng, RunSettings, run_chains};
//!
//! /// A gamma density with shape 3, sampled by ARMS.
//! struct Gamma {
//!     arms: Arms,
//!     x: f64,
//! }
//!
//! impl Chain for Gamma {
//!     fn warm_up(&mut self, _done: usize, _total: usize, rng: &mut Rng) {
//!         self.step(rng);
//!     }
//!
//!     fn step(&mut self, rng: &mut Rng) {
//!         let log_density = |x: f64| 2.0 * x.ln() - x;
//!         self.x = self.arms.step(self.x, (0.0, f64::INFINITY), (3.0, 1.5), log_density, rng);
//!     }
//!
//!     fn record(&mut self, draw: &mut [f64]) {
//!         draw[0] = self.x;
//!     }
//! }
//!
//! let length = Length::UntilConverged { cap: 10_000 };
//! let settings = RunSettings { chains: 4, warmup: 10, length, seed: 1 };
//! let start = |_: &mut Rng| Gamma { arms: Arms::default(), x: 1.0 };
//! let run = run_chains(start, &[Check::Full], &settings, &())?;
//! let x = run.summaries[0];
//! assert!(run.converged && (x.mean - 3.0).abs() < 4.0 * x.sd / x.ess_bulk.sqrt());
//! # Ok::<(), hazbayes_mcmc::RunError>(())
//! ```
//!
//! | To sample | Use |
//! |---|---|
//! | One coordinate, log-concave or not | [`Arms`] |
//! | Anything, with a proposal of your own | [`MetropolisHastings`] |
//! | A density with a gradient | [`AdaptiveNuts`]; or [`Langevin`] inside a Gibbs sampler |
//! | A nearly normal posterior, with normal priors of unknown scale | [`Laplace`] |
//! | A step function with unknown jumps | [`ReversibleJump`], as in the `change_points` example |
//!
//! # Invariants
//!
//! - Randomness is passed in, and no result depends on the number of threads.
//! - A log density that is NaN rejects the point.
//! - Tuning stops with warm-up, and after it no kernel allocates.

mod density;
mod diagnostics;
mod jump;
mod kernels;
mod laplace;
mod linear;
mod numeric;
mod rng;
mod run;
#[doc(hidden)]
pub mod simd;

pub use density::{Gradient, LogDensity};
pub use diagnostics::{
    Check, DIVERGENT_SHARE_LIMIT, ESS_TARGET, RHAT_LIMIT, Summary, credible_interval, equal_tailed,
    mcse_mean, pareto_k_limit, pareto_smooth,
};
pub use jump::{CurveLikelihood, CurvePrior, LevelVariance, Pieces, ReversibleJump, StepVariance};
pub use kernels::{
    AdaptiveNuts, Arms, Independence, Langevin, MetropolisHastings, Nuts, Proposal, RandomWalk,
};
pub use laplace::{
    Block, Coupling, Expansion, Laplace, LatentChain, Layout, Method, Prior, Scale, ScalePrior,
};
pub use numeric::{add_scaled, dot, log_add_exp, mean_and_variance, quantile};
pub use rng::{
    Rng, accept, derive_seed, exponential, log_gamma_draw, normal, stream, truncated_exponential,
};
pub use run::{
    Chain, Draws, Length, MAX_STORED_VALUES, Monitor, Progress, Run, RunError, RunSettings,
    run_chains,
};
