use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hazbayes_mcmc::{Monitor, Progress, RunError};
use rayon::prelude::*;

/// Batches have a fixed size, so that sums over them do not depend on the number of threads.
const BATCH: usize = 256;

/// Maps batches of `items` in parallel and in order, reporting to `monitor` between them.
pub(crate) fn in_batches<T: Sync, U: Send>(
    items: &[T],
    monitor: &dyn Monitor,
    work: impl Fn(&[T]) -> U + Sync,
) -> Result<Vec<U>, RunError> {
    in_batches_of(BATCH, items, monitor, work)
}

/// [`in_batches`], for items that take long enough to want smaller batches.
pub(crate) fn in_batches_of<T: Sync, U: Send>(
    size: usize,
    items: &[T],
    monitor: &dyn Monitor,
    work: impl Fn(&[T]) -> U + Sync,
) -> Result<Vec<U>, RunError> {
    let finished = AtomicUsize::new(0);
    let run = |batch: &[T]| {
        if monitor.interrupted() {
            return Err(RunError::Interrupted);
        }
        let result = work(batch);
        let done = finished.fetch_add(batch.len(), Relaxed) + batch.len();
        monitor.progress(Progress { done, planned: items.len() });
        Ok(result)
    };
    items.par_chunks(size).map(run).collect()
}

/// Passes on interruptions but not progress, for one part of a larger job.
pub(crate) struct Silent<'a>(pub(crate) &'a dyn Monitor);

impl Monitor for Silent<'_> {
    fn interrupted(&self) -> bool {
        self.0.interrupted()
    }
}
