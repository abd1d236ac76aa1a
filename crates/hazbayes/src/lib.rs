//! Bayesian survival regression: a table and a formula in, a [`Fit`] out.
//!
//! ```
//! use hazbayes::{Column, FitOptions, PredictOptions, Settings, Table};
//!
//! let table = Table::new("trial", [
//!     ("months", Column::numeric(vec![3.0, 5.0, 6.0, 8.0, 9.0, 12.0, 15.0, 20.0])),
//!     ("died", Column::numeric(vec![1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0])),
//!     ("arm", Column::text(["a", "a", "b", "a", "b", "a", "b", "b"])),
//! ])?;
//! let options = FitOptions::default().with("criteria", true)?;
//! let fit = hazbayes::fit(&table, "Surv(months, died) ~ arm", &options)?;
//! println!("{fit}");
//! assert_eq!(fit.summary().coefficients[0].name, "arm[b]");
//!
//! let at_a_year = PredictOptions::default().with("set", "arm=b")?.with("times", 12)?;
//! let survival = fit.predict(None, &at_a_year, &())?.predictions[0].mean;
//! assert!(0.0 < survival && survival < 1.0);
//! # Ok::<(), hazbayes::Error>(())
//! ```
//!
//! With the `files` feature, which is on by default, `Table::read` reads delimited text, workbooks
//! and Parquet files.
//!
//! # Invariants
//!
//! - Whatever a user reads or types is worded and parsed here, once, for the command and for the
//!   bindings: see [`Settings`] and [`Results`].
//! - A [`Fit`] holds no row's times, covariates or id, so it can be shared. It does name the
//!   levels of strata and of the group terms in its formula.
//! - Nothing here prints, and no result depends on the number of threads.

mod any;
mod cautions;
mod checks;
mod cohort;
mod compare;
mod draws;
mod draws_csv;
mod error;
mod fit;
mod format;
mod hypothesis;
mod named_priors;
mod options;
mod output;
mod parse;
mod pool;
mod positivity;
mod predict;
mod questions;
mod reading;
mod report;
mod results;
mod saved;
mod sensitivity;
mod settings;
mod states;
mod summary;
mod sweep;
mod threads;
mod ties;

pub use any::{AnyChecks, AnyData, AnyFit, AnyReport, AnySummary};
pub use checks::{
    Agreement, Brier, Calibration, CheckOptions, Checks, Concordance, ConstantEffect, Evidence,
    Obstacle, Residual, StateCalibration, StateChecks, TransitionChecks, Unavailable,
};
pub use compare::{Comparison, Ranked, compare};
pub use draws::NamedDraws;
pub use error::Error;
pub use fit::{Fit, fit};
#[cfg(any(feature = "csv", feature = "xlsx", feature = "parquet"))]
pub use hazbayes_data::ReadOptions;
pub use hazbayes_data::{
    Account, Adjustment, Coding, Column, Dataset, Effect, Example, Expression, Formula, Grid,
    GroupCoding, InputError, Interface, PrepareOptions, Prepared, Rounded, Rounding, SubjectEffect,
    Table, Ties, example, examples, prepare, quote_name,
};
pub use hazbayes_mcmc::{Monitor, Progress, Summary};
pub use hazbayes_models::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, Contrast, Criteria, Parameter,
    PiecesPrior, Plan, Pointwise, Posterior, Power, Priors, Quantity, Sampler, Sampling, SdPrior,
    StepPrior,
};
pub use hypothesis::Hypothesis;
pub use named_priors::NamedPrior;
pub use options::FitOptions;
pub use output::Output;
pub use pool::{Pooled, PooledCoefficient, pool};
pub use predict::{PredictOptions, PredictedSubject, Prediction, Predictions};
pub use questions::SummaryOptions;
pub use report::{Plot, Report, StateReport};
pub use results::Results;
pub use saved::FORMAT_VERSION;
pub use sensitivity::Sensitivity;
pub use settings::{Setting, Settings};
pub use states::{
    StateData, StateFit, StateModel, StateSummary, Transition, TransitionOption, TransitionSummary,
    fit_states,
};
pub use summary::{
    Baseline, Coefficient, Correlation, Curve, FitSummary, GammaSummary, GroupSummary, Interval,
    LevelEffect, ModelSummary, ReferenceEffect, ReferenceEffects, SmoothSummary, Statistics,
};
pub use sweep::{Sweep, SweepGrid, sweep};
pub use threads::{MAX_THREADS, with_threads};
