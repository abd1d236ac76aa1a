//! Hazard models.

mod batches;
mod boxcox;
mod criteria;
mod curves;
mod error;
mod forecast;
mod hazard;
mod model;
mod origin;
mod patterns;
mod posterior;
mod predict;
mod priors;
mod scales;
mod simd;
mod spec;
mod subject;
#[cfg(test)]
mod synthetic;
mod validate;

pub use criteria::{
    Criteria, MOST_DRAWS_USED, Pointwise, criteria, criteria_monitored, total_and_error,
};
pub use curves::{MAX_BRACKETED_ROWS, MAX_CURVE_ENTRIES};
pub use error::ModelError;
pub use hazard::{row_log_likelihood, shift_log_hazard};
pub use model::{MAX_CELLS, Model};
pub use posterior::{Jumps, Parameter, Posterior, Structure};
pub use predict::{Contrast, Estimate, MAX_TIMES, Predictor, Profile, Quantity};
pub use priors::{
    BASELINE_CHANGE_MEAN, BASELINE_JUMP_VARIANCE, BASELINE_LEVEL_SD, COEFFICIENT_SD,
    DRIFT_VARIANCE, JUMP_VARIANCE,
};
pub use scales::Scales;
pub use spec::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, MAX_CHAINS, MAX_ITERATIONS, ModelSpec,
    PiecesPrior, Power, Priors, Sampler, Sampling, StepPrior,
};
