//! Posteriors of Box-Cox and time-varying Cox hazard models, with predictions and criteria.
//!
//! ```
//! use hazbayes_data::{Dataset, Grid, Observation};
//! use hazbayes_models::{Model, ModelSpec, Power, Sampling};
//!
//! // Entry, exit, event and dose.
//! let rows = [
//!     (0.0, 1.2, true, 2.0), (0.5, 0.9, true, 3.0), (0.0, 4.0, false, 0.0),
//!     (1.0, 3.1, true, 1.0), (0.0, 0.4, true, 3.0), (0.2, 5.0, false, 0.5),
//!     (0.0, 2.2, true, 2.0), (2.0, 4.5, true, 0.0),
//! ];
//! let observations = rows.iter().map(|row| Observation::followed(row.0, row.1, row.2));
//! let doses = rows.iter().map(|row| row.3).collect();
//! let data = Dataset::new(observations.collect::<Result<_, _>>()?, vec![doses])?;
//!
//! let spec = ModelSpec { gamma: Power::Fixed(0.5), ..ModelSpec::default() };
//! let model = Model::new(&data, Grid::from_data(&data), spec)?;
//! let posterior = model.sample(&Sampling::default(), &())?;
//! assert!(posterior.converged() && posterior.coefficient_summary(0, 0).mean > 0.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Invariants
//!
//! - [`row_log_likelihood`] is the observation likelihood. Every faster form is tested against it.
//! - Whatever comes in or goes out is in the data's units. Only the samplers standardise.
//! - Every sampler is exact: approximations only guide proposals.
//! - Nothing here knows of files, names or terminals.

mod constraint;
mod error;
mod likelihood;
mod model;
mod posterior;
mod sampling;
mod spec;

pub use error::ModelError;
pub use hazbayes_data::{Dataset, Effect, Grid, Grouping, Observation};
use hazbayes_mcmc::simd;
pub use hazbayes_mcmc::{Check, Draws, Monitor, Progress, RunError, Summary};
pub use likelihood::{conditions_on_strata, row_log_likelihood, shift_log_hazard};
pub use model::priors::{
    BASELINE_CHANGE_MEAN, BASELINE_JUMP_VARIANCE, BASELINE_LEVEL_SD, COEFFICIENT_SD,
    DRIFT_VARIANCE, GROUP_CORRELATION_SHAPE, GROUP_SD_MEAN, HORSESHOE_SLAB_SD, JUMP_VARIANCE,
    MANY_STRATA, SHARED_SHAPE_SD, SMOOTH_SD_MEAN,
};
pub use model::{GroupScales, MAX_CELLS, MAX_LEVEL_EFFECTS, Model, Scales};
pub use posterior::criteria::competing::competing_criteria;
pub use posterior::criteria::{
    Criteria, MOST_DRAWS_USED, Pointwise, criteria, criteria_monitored, log_likelihoods,
    total_and_error,
};
pub use posterior::expected::{Expectations, Expected};
pub use posterior::level::DEFAULT_LEVEL;
pub use posterior::predict::{Contrast, Estimate, MAX_TIMES, Predictor, Quantity};
pub use posterior::profile::{Membership, Profile};
pub use posterior::states::predict::{Member, Process, StatePredictor, StateRequest};
pub use posterior::{Jumps, Parameter, Posterior, Structure};
pub use sampling::{MAX_BRACKETED_ROWS, MAX_CURVE_ENTRIES, Plan, sample_competing};
pub use spec::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, MAX_CHAINS, MAX_ITERATIONS, ModelSpec,
    PiecesPrior, Power, Priors, Sampler, Sampling, SdPrior, StepPrior,
};
