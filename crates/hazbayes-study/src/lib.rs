//! Simulation studies: simulate cohorts from a design, fit them, and measure what comes out.
//!
//! ```
//! use hazbayes_study::{Design, Study};
//!
//! let design = Design::from_toml(r#"
//!     replications = 20
//!     sample_sizes = [100]
//!     baseline = 0.5
//!     censoring = { share = 0.2 }
//!
//!     [[covariates]]
//!     name = "treated"
//!     distribution = { bernoulli = 0.5 }
//!     effect = -0.7
//! "#)?;
//! let results = Study::new(design)?.run(&())?;
//! let treated = &results.cells[0].coefficients[0];
//! assert!(treated.bias.value.abs() < 4.0 * treated.bias.error);
//! # Ok::<(), hazbayes::Error>(())
//! ```
//!
//! # Invariants
//!
//! - A replication depends only on the design, its sample size and its number: not on threads,
//!   shards or the order of work.
//! - A fit that fails or does not converge is counted and shown.

mod calibration;
mod causes;
mod design;
mod distribution;
mod folder;
mod groups;
mod measures;
mod results;
mod simulate;
mod study;
mod time_function;

pub use calibration::{Calibration, Family, Fault, Ranks, Scheme, Term};
pub use causes::{Cause, Incidence};
pub use design::{Censoring, Covariate, Design, MAX_FITS, ModelDesign, Visits};
pub use distribution::Distribution;
pub use folder::Shard;
pub use groups::Group;
pub use measures::{CoefficientMeasures, CurveMeasures, Measure};
pub use results::{Cell, StudyResults};
pub use simulate::{Cohort, Simulator};
pub use study::Study;
pub use time_function::TimeFunction;

/// Fails with `message` unless `holds`.
fn require(holds: bool, message: impl ToString) -> Result<(), hazbayes::Error> {
    if holds { Ok(()) } else { Err(hazbayes::Error::Invalid(message.to_string())) }
}
