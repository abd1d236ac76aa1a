//! Results, notes and progress.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use hazbayes::{Error, Monitor, Progress, Results};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Work that ends sooner than this shows no progress.
const QUIET_START: Duration = Duration::from_secs(1);

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(source) if source.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Write { path: "standard output".into(), source })
        }
        _ => Ok(()),
    }
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub(crate) fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Prints results as text or JSON, and tells their notes.
pub(crate) fn show(results: &impl Results, json: bool) -> Result<(), Error> {
    let text = if json { results.to_json() + "\n" } else { results.to_text() };
    let printed = print(|out| out.write_all(text.as_bytes()));
    tell(&results.notes_text());
    printed
}

/// Runs `work` with a progress bar, which appears only on a terminal and after a while.
pub(crate) fn with_progress<T>(work: impl FnOnce(&dyn Monitor) -> T) -> T {
    if io::stderr().is_terminal() {
        work(&LateBar { started: Instant::now(), bar: OnceLock::new() })
    } else {
        work(&())
    }
}

struct LateBar {
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Monitor for LateBar {
    fn progress(&self, Progress { done, planned }: Progress) {
        if self.started.elapsed() < QUIET_START {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{elapsed_precise} {wide_bar} {percent:>3}%");
            ProgressBar::no_length()
                .with_style(style.expect("the template is valid"))
                .with_elapsed(self.started.elapsed())
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_length(planned as u64);
        bar.set_position(done as u64);
    }
}
