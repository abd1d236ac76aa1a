use std::io;
use std::path::PathBuf;

use hazbayes_data::{FormulaError, InputError};
use hazbayes_mcmc::RunError;
use hazbayes_models::ModelError;
use thiserror::Error;

/// Why there is no result. The message is for the user, and names the cause.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Error {
    /// The data or the formula cannot be used.
    #[error(transparent)]
    Input(#[from] InputError),
    /// An option, the model or a saved fit cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The monitor asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// Writing a file failed part of the way through.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
    /// The system would not start the threads.
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Error {
    /// Whether the user can put it right by changing the data, the formula or the options.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Invalid(_))
    }

    pub(crate) fn invalid(message: impl ToString) -> Self {
        Self::Invalid(message.to_string())
    }

    pub(crate) fn unless(holds: bool, message: impl ToString) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::invalid(message)) }
    }
}

impl From<FormulaError> for Error {
    fn from(error: FormulaError) -> Self {
        Self::Input(error.into())
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Run(RunError::Interrupted) => Self::Interrupted,
            other => Self::invalid(other),
        }
    }
}
