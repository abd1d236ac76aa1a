//! Long work runs on another thread, while R's own thread watches for Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use hazbayes::{Error, Monitor, Progress};
use savvy::r_eprint;

use crate::failure::Outcome;

const POLL: Duration = Duration::from_millis(100);
/// After Ctrl-C, R waits this long for the work to stop.
const PATIENCE: Duration = Duration::from_millis(300);
/// Work that ends sooner than this shows no progress.
const QUIET_START: Duration = Duration::from_secs(1);

/// All that the workers and R's thread share.
#[derive(Default)]
struct Watch {
    percent: AtomicUsize,
    stop: AtomicBool,
}

impl Monitor for Watch {
    fn progress(&self, Progress { done, planned }: Progress) {
        self.percent.store(100 * done / planned.max(1), Relaxed);
    }

    fn interrupted(&self) -> bool {
        self.stop.load(Relaxed)
    }
}

/// Runs `work`, which must not call R. After Ctrl-C, work that is slow to notice is left to end on
/// its own, so it owns all that it uses.
pub fn run<T: Send + 'static>(
    work: impl FnOnce(&dyn Monitor) -> Result<T, Error> + Send + 'static,
) -> Outcome<T> {
    run_showing(false, work)
}

/// [`run`], with or without a line of progress.
pub fn run_showing<T: Send + 'static>(
    progress: bool,
    work: impl FnOnce(&dyn Monitor) -> Result<T, Error> + Send + 'static,
) -> Outcome<T> {
    let (watch, started) = (Arc::new(Watch::default()), Instant::now());
    let ((running, ended), watched) = (mpsc::channel::<()>(), Arc::clone(&watch));
    let worker = thread::spawn(move || {
        let _dropped_at_the_end = running;
        work(&*watched)
    });
    let mut shown = false;
    while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        if progress && started.elapsed() > QUIET_START {
            r_eprint!("\rSampling {:3}%", watch.percent.load(Relaxed));
            shown = true;
        }
        if let Err(interrupt) = check_interrupt() {
            watch.stop.store(true, Relaxed);
            let _ = ended.recv_timeout(PATIENCE);
            return Err(interrupt.into());
        }
    }
    if shown {
        r_eprint!("\r{:13}\r", "");
    }
    Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?)
}

/// Lets R handle a pending interrupt or time limit. The error resumes R's unwinding later.
fn check_interrupt() -> savvy::Result<()> {
    unsafe extern "C" {
        fn R_CheckUserInterrupt();
    }
    // SAFETY: this is R's thread, and `unwind_protect` stops R's jump short of any Rust frame that
    // has something to drop.
    unsafe {
        savvy::unwind_protect(|| {
            R_CheckUserInterrupt();
            savvy::sexp::null::null()
        })
    }
    .map(drop)
}
