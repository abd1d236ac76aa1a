//! Reading inputs, where `-` is standard input, and writing outputs without harm.

use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use hazbayes::{AnyFit, Error, Output, ReadOptions, Table};
use same_file::Handle;
use signal_hook::consts::{SIGINT, SIGTERM};

const STANDARD_INPUT: &str = "standard input";

pub(crate) fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn read_table(
    path: &Path,
    columns: &[&str],
    options: &ReadOptions,
) -> Result<Table, Error> {
    Ok(if is_dash(path) {
        Table::from_reader(STANDARD_INPUT, io::stdin().lock(), columns, options)?
    } else {
        Table::read(path, columns, options)?
    })
}

pub(crate) fn read_fit(path: &Path) -> Result<AnyFit, Error> {
    if is_dash(path) {
        AnyFit::from_reader(STANDARD_INPUT, io::stdin().lock())
    } else {
        AnyFit::load(path)
    }
}

/// Hands out outputs that are writable, and that are neither an input nor each other.
pub(crate) struct Outputs<'a> {
    inputs: Vec<&'a Path>,
    claimed: Vec<(&'static str, Output)>,
}

impl<'a> Outputs<'a> {
    pub(crate) fn protecting(input: &'a Path) -> Self {
        Self { inputs: vec![input], claimed: Vec::new() }
    }

    /// Protects a saved fit, and any data to be read with it.
    pub(crate) fn protecting_both(fit: &'a Path, data: Option<&'a Path>) -> Result<Self, Error> {
        if is_dash(fit) && data.is_some_and(is_dash) {
            return Err(Error::Invalid(
                "the fit and the data cannot both be standard input".into(),
            ));
        }
        Ok(Self { inputs: [fit].into_iter().chain(data).collect(), claimed: Vec::new() })
    }

    /// Checks the path given to `flag`, if one was.
    pub(crate) fn claim(
        &mut self,
        flag: &'static str,
        path: Option<&Path>,
    ) -> Result<Option<Output>, Error> {
        let Some(path) = path else { return Ok(None) };
        let refuse = |reason: &str| {
            Err(Error::Invalid(format!("{flag} {} {reason}; choose another name", path.display())))
        };
        if is_dash(path) {
            return refuse("would mix with the summary on standard output");
        }
        let output = Output::new(path)?;
        let is_stream = |stream: io::Result<Handle>| {
            path.is_file()
                && stream
                    .is_ok_and(|stream| Handle::from_path(path).is_ok_and(|file| file == stream))
        };
        let is_input = |input: &&Path| {
            if is_dash(input) { is_stream(Handle::stdin()) } else { output.replaces(input) }
        };
        if self.inputs.iter().any(is_input) {
            return refuse("would overwrite the input");
        }
        if is_stream(Handle::stdout()) {
            return refuse("is also where standard output goes");
        }
        if let Some((other, _)) = self.claimed.iter().find(|(_, other)| other.replaces(path)) {
            return refuse(&format!("is the same file as {other}"));
        }
        self.claimed.push((flag, output.clone()));
        Ok(Some(output))
    }
}

/// Signals that end the process at once, except while a file is being written.
struct Signals {
    idle: Arc<AtomicBool>,
    held: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { idle: Arc::new(true.into()), held: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        // Without these handlers a signal can at worst leave a temporary file behind.
        let _ = signal_hook::flag::register_conditional_default(signal, signals.idle.clone())
            .and_then(|_| {
                signal_hook::flag::register_usize(signal, signals.held.clone(), signal as usize)
            });
    }
    signals
});

/// Writes an output. Ctrl-C waits until its temporary file is gone.
pub(crate) fn write(
    output: &Output,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    // A pipe may block for ever, and leaves nothing to clear up.
    SIGNALS.idle.store(!output.is_file(), SeqCst);
    let written = output.write(fill);
    SIGNALS.idle.store(true, SeqCst);
    match SIGNALS.held.swap(0, SeqCst) {
        0 => written,
        signal => {
            let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            Err(Error::Interrupted)
        }
    }
}

pub(crate) fn write_text(output: &Output, text: &str) -> Result<(), Error> {
    write(output, |out| out.write_all(text.as_bytes()))
}
