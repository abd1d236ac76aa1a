//! The `hazbayes` command, as a function that other programs can install as their own.
//!
//! It turns arguments into calls of the `hazbayes` crate, and owns the terminal, the signals and
//! the exit status. Results go to standard output; progress, notes and errors to standard error.
//!
//! ```
//! assert_eq!(hazbayes_cli::run(["hazbayes", "data", "cosmesis"]), 0);
//! assert_eq!(hazbayes_cli::run(["hazbayes", "data", "no-such-data"]), 2);
//! ```

mod check;
mod compare;
mod data;
mod files;
mod fit;
mod flags;
mod pool;
mod predict;
mod report;
mod study;
mod summary;
mod sweep;
mod terminal;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};

use clap::{Parser, Subcommand};
use hazbayes::Error;

/// Bayesian survival regression: hazards from proportional to additive, and effects that change
/// with time
#[derive(Parser)]
#[command(name = "hazbayes", bin_name = "hazbayes", version, max_term_width = 100)]
#[command(after_help = "\
Example:
  hazbayes data channing > channing.csv
  hazbayes fit channing.csv --formula 'Surv(entry, exit, death) ~ sex' --out channing.fit
  hazbayes predict channing.fit --set sex=male --given 816 --times 900,1000

Exit status: 0 done; 2 bad input or usage; 3 results given but not converged; 1 anything else.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a model to a data file
    Fit(fit::Arguments),
    /// Summarise a saved fit again, at another level or with other hypotheses
    Summary(summary::Arguments),
    /// Predict from a saved fit
    Predict(predict::Arguments),
    /// Check how well a saved fit describes its own data, or new data
    Check(check::Arguments),
    /// Rank saved fits to the same data
    Compare(compare::Arguments),
    /// Pool saved fits to multiply imputed data
    Pool(pool::Arguments),
    /// Fit and rank a grid of gamma and numbers of intervals
    Sweep(sweep::Arguments),
    /// Run a simulation study
    Study(study::Arguments),
    /// Print an example data set as CSV, or list them
    Data(data::Arguments),
}

/// How a command ended, as its exit status.
#[derive(Clone, Copy)]
enum Status {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    NotConverged = 3,
}

impl Status {
    fn from_convergence(converged: bool) -> Self {
        if converged { Self::Done } else { Self::NotConverged }
    }

    /// This status, unless some output failed. Every output is tried first, so that one that fails
    /// loses no other.
    fn after(self, outcomes: impl IntoIterator<Item = Option<Result<(), Error>>>) -> Self {
        let errors = outcomes.into_iter().flatten().filter_map(Result::err);
        errors.fold(self, |_, error| Self::reporting(&error))
    }

    /// Shows an error, and gives the status that it calls for.
    fn reporting(error: &Error) -> Self {
        terminal::tell(&format!("error: {error}\n"));
        if error.is_bad_input() { Self::BadInput } else { Self::Failed }
    }
}

/// Runs the command and returns its exit status. The first argument is the program's name.
///
/// Once it has written a file, Ctrl-C ends the process, so call it as a program's last act.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let status = match Arguments::try_parse_from(arguments.into_iter().map(Into::into)) {
        Ok(Arguments { command }) => match catch_unwind(AssertUnwindSafe(|| command.run())) {
            Ok(outcome) => outcome.unwrap_or_else(|error| Status::reporting(&error)),
            Err(_) => Status::Failed,
        },
        Err(usage) => {
            // There is nowhere left to say that the help could not be shown.
            let _ = usage.print();
            if usage.use_stderr() { Status::BadInput } else { Status::Done }
        }
    };
    status as u8
}

impl Command {
    fn run(self) -> Result<Status, Error> {
        match self {
            Self::Fit(arguments) => fit::run(&arguments),
            Self::Summary(arguments) => summary::run(&arguments),
            Self::Predict(arguments) => predict::run(&arguments),
            Self::Check(arguments) => check::run(&arguments),
            Self::Compare(arguments) => compare::run(&arguments),
            Self::Pool(arguments) => pool::run(&arguments),
            Self::Sweep(arguments) => sweep::run(&arguments),
            Self::Study(arguments) => study::run(&arguments),
            Self::Data(arguments) => data::run(&arguments),
        }
    }
}
