//! Hazard models.

mod error;
mod hazard;
mod model;
mod posterior;
mod scales;
mod simd;
mod spec;
mod validate;

pub use error::ModelError;
pub use hazard::{row_log_likelihood, shift_log_hazard};
pub use model::{MAX_CELLS, Model};
pub use posterior::{Jumps, Parameter, Posterior, Structure};
pub use scales::Scales;
pub use spec::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, MAX_CHAINS, MAX_ITERATIONS, ModelSpec,
    PiecesPrior, Power, Priors, Sampler, Sampling, StepPrior,
};
