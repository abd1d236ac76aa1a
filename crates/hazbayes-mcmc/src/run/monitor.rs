//! Watching a run, and stopping it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::RunError;

/// How far a run has come, in iterations over all chains.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Iterations finished.
    pub done: usize,
    /// Iterations planned so far, which grows when the chains need longer.
    pub planned: usize,
}

/// Watches a run from its worker threads. `()` watches nothing.
pub trait Monitor: Sync {
    /// Called several times a second.
    fn progress(&self, _progress: Progress) {}

    /// Polled as often; true stops the run.
    fn interrupted(&self) -> bool {
        false
    }
}

impl Monitor for () {}

/// Calls the monitor at a steady pace, whether an iteration takes nanoseconds or seconds.
pub(crate) struct Reporter<'a> {
    monitor: &'a dyn Monitor,
    done: &'a AtomicUsize,
    planned: usize,
    pending: usize,
    batch: usize,
    last_report: Instant,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(monitor: &'a dyn Monitor, done: &'a AtomicUsize, planned: usize) -> Self {
        Self { monitor, done, planned, pending: 0, batch: 1, last_report: Instant::now() }
    }

    #[inline]
    pub(crate) fn tick(&mut self) -> Result<(), RunError> {
        self.pending += 1;
        if self.pending < self.batch {
            return Ok(());
        }
        if self.last_report.elapsed() < Duration::from_millis(20) {
            self.batch *= 2;
        }
        self.last_report = Instant::now();
        self.flush();
        if self.monitor.interrupted() { Err(RunError::Interrupted) } else { Ok(()) }
    }

    fn flush(&mut self) {
        let done = self.done.fetch_add(self.pending, Relaxed) + self.pending;
        self.pending = 0;
        self.monitor.progress(Progress { done, planned: self.planned });
    }
}

impl Drop for Reporter<'_> {
    fn drop(&mut self) {
        self.flush();
    }
}
