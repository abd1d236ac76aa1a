//! Running the library on another thread, while this one listens for Ctrl-C without the GIL.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use hazbayes::{Error, Monitor, Progress};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::errors::exception;

const TICK: Duration = Duration::from_millis(100);

/// What the two threads tell each other.
#[derive(Default)]
struct Shared {
    must_stop: AtomicBool,
    news: Mutex<Option<Progress>>,
}

impl Shared {
    fn replace_news(&self, news: Option<Progress>) -> Option<Progress> {
        std::mem::replace(&mut self.news.lock().unwrap_or_else(PoisonError::into_inner), news)
    }
}

impl Monitor for Shared {
    fn progress(&self, progress: Progress) {
        self.replace_news(Some(progress));
    }

    fn interrupted(&self) -> bool {
        self.must_stop.load(Relaxed)
    }
}

/// Runs `work` until it ends or a signal handler raises. A panic becomes a `RuntimeError`.
pub(crate) fn run<T: Send>(
    py: Python,
    work: impl FnOnce(&dyn Monitor) -> Result<T, Error> + Send,
) -> PyResult<T> {
    run_with_progress(py, None, work)
}

/// As [`run`], and calls `progress(done, planned)` on this thread whenever there is news.
pub(crate) fn run_with_progress<T: Send>(
    py: Python,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&dyn Monitor) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let shared = &Shared::default();
    let tick = |py: Python| {
        if let Some((callback, news)) = progress.zip(shared.replace_news(None)) {
            callback.call1(py, (news.done, news.planned))?;
        }
        py.check_signals()
    };
    py.detach(|| {
        thread::scope(|scope| {
            // Nothing is sent: the channel closes when the work ends, by returning or by panicking.
            let (working, ended) = mpsc::channel::<()>();
            let worker = thread::Builder::new().spawn_scoped(scope, move || {
                let _working = working;
                work(shared)
            })?;
            let mut listening = Ok(());
            while listening.is_ok() && ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                // Python may be shutting down around a daemon thread.
                listening = Python::try_attach(tick).unwrap_or(Ok(()));
            }
            shared.must_stop.store(true, Relaxed);
            let outcome = worker.join();
            listening?;
            outcome.map_err(|panic| internal_error(&*panic))?.map_err(exception)
        })
    })
}

fn internal_error(panic: &(dyn Any + Send)) -> PyErr {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    PyRuntimeError::new_err(format!("hazbayes failed because of a fault of its own: {message}"))
}
