//! What draws say, and whether they can be trusted.

mod check;
mod ess;
mod psis;
mod summary;
mod tails;

pub use check::{Check, DIVERGENT_SHARE_LIMIT, ESS_TARGET, RHAT_LIMIT};
pub use psis::{pareto_k_limit, pareto_smooth};
pub use summary::{Summary, mcse_mean};
pub use tails::{credible_interval, equal_tailed};
