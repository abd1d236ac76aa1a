use hazbayes_mcmc::RunError;
use thiserror::Error;

/// Why a model could not be built or sampled.
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
pub enum ModelError {
    /// The model, its priors or the data are unusable, for the reason given.
    #[error("{0}")]
    Invalid(String),
    /// Something needs the baseline hazard of a fit that conditioned it away.
    #[error(
        "{what} need a baseline hazard, and a fit to matched sets or other small strata has none. \
         To get them, write (1 | g) in place of strata(g)"
    )]
    NoBaseline {
        /// What was asked for.
        what: &'static str,
    },
    /// The chains could not run, or were interrupted.
    #[error(transparent)]
    Run(#[from] RunError),
}

/// Fails with `message` unless `holds`.
pub(crate) fn require(holds: bool, message: impl Into<String>) -> Result<(), ModelError> {
    if holds { Ok(()) } else { Err(ModelError::Invalid(message.into())) }
}
