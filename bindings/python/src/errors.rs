//! The library's errors as Python's exceptions.

use std::io;

use hazbayes::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(
    hazbayes,
    InputError,
    PyValueError,
    "The data, the formula, an option or a saved fit cannot be used. The message says why."
);

pub(crate) fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error {
        _ if error.is_bad_input() => InputError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Write { source, .. } => io::Error::new(source.kind(), message).into(),
        _ => PyRuntimeError::new_err(message),
    }
}
