use hazbayes::{Monitor, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A progress bar on standard error, which shows only on a terminal.
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(message: &str, steps: usize) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left");
        let bar = ProgressBar::new(steps as u64).with_style(style.expect("the template is valid"));
        Self(bar.with_message(message.to_string()).with_finish(ProgressFinish::AndClear))
    }

    /// Tells of a finished part, whether or not there is a terminal.
    pub fn tell(&self, line: &str) {
        self.0.suspend(|| eprintln!("{line}"));
    }
}

/// Studies and calibrations report once for each data set, so one bar can span several of them.
impl Monitor for Bar {
    fn progress(&self, _progress: Progress) {
        self.0.inc(1);
    }
}
