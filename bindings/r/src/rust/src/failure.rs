//! Errors and panics as R conditions.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use hazbayes::{Error, InputError};
use savvy::{Sexp, savvy};
use serde_json::json;

use crate::{to_r, worker};

pub enum Failure {
    Library(Error),
    /// R is unwinding, as after Ctrl-C, or gave a value of the wrong type.
    R(savvy::Error),
}

pub type Outcome<T = Sexp> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::Library(error.into())
    }
}

impl From<savvy::Error> for Failure {
    fn from(error: savvy::Error) -> Self {
        Self::R(error)
    }
}

/// Runs the body of an exported function. A failure is returned, for R to signal with its class.
pub fn guarded(body: impl FnOnce() -> Outcome) -> savvy::Result<Sexp> {
    // savvy's hook prints through R, which a worker thread must never call. savvy puts the earlier
    // hook back when the exported function returns.
    panic::set_hook(Box::new(|_| {}));
    let (message, bad_input) = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(Failure::R(error))) => return Err(error),
        Ok(Err(Failure::Library(error))) => (error.to_string(), error.is_bad_input()),
        Err(payload) => (format!("a bug in hazbayes stopped this: {}", reason(&*payload)), false),
    };
    to_r::value(&json!({ "failure": message, "bad_input": bad_input }))
}

fn reason(payload: &dyn Any) -> &str {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no reason was given")
}

/// Panics on a sampling thread, so that the tests can show that R survives.
#[savvy]
fn rehearse_panic() -> savvy::Result<Sexp> {
    guarded(|| {
        let work = || -> Result<(), Error> { panic!("a rehearsal") };
        worker::run(move |_| hazbayes::with_threads(Some(2), work))?;
        Ok(savvy::NullSexp.into())
    })
}

/// Makes messages name options as R's arguments. It is called when the package is loaded.
#[unsafe(no_mangle)]
extern "C" fn hazbayes_adopt_r() {
    hazbayes::Interface::R.adopt();
}
