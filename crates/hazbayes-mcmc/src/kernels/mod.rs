//! Moves on ℝⁿ that leave a density unchanged.

mod adaptive_nuts;
mod arms;
mod bend;
mod langevin;
mod metric;
mod metropolis;
mod nuts;
mod rotation;
mod step_count;
mod step_size;
mod stride;
mod window;

pub use adaptive_nuts::AdaptiveNuts;
pub(crate) use adaptive_nuts::TunedNuts;
pub use arms::Arms;
pub use langevin::Langevin;
pub(crate) use metric::{Metric, Rescaled};
pub use metropolis::{Independence, MetropolisHastings, Proposal, RandomWalk};
pub use nuts::Nuts;
pub(crate) use rotation::Rotation;
pub(crate) use step_count::StepCount;
pub(crate) use step_size::StepSize;
pub(crate) use stride::Stride;
pub(crate) use window::Window;

/// Whether a trajectory whose weight changed by this much has left the typical set for good. A
/// point that the density rules out is only a rejection.
pub(crate) fn is_divergent(log_weight: f64) -> bool {
    log_weight.is_nan() || (log_weight.is_finite() && log_weight < -1000.0)
}
