use crate::Error;

/// The most threads that can be asked for.
pub const MAX_THREADS: usize = 1024;

/// Runs `work` on this many threads: by default those of the rayon pool that the caller is in, or
/// else one for each core.
///
/// The global pool is never used, so a process that forks, as R's and Python's do, stays usable.
pub fn with_threads<T: Send>(
    threads: Option<usize>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let in_a_pool = rayon::current_thread_index().is_some();
    if in_a_pool && threads.is_none_or(|threads| threads == rayon::current_num_threads()) {
        return work();
    }
    let count = threads.unwrap_or(0).min(MAX_THREADS);
    rayon::ThreadPoolBuilder::new().num_threads(count).build()?.install(work)
}
