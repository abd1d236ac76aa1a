//! `hazbayes fit`.

use std::path::PathBuf;

use hazbayes::{AnyData, AnyFit, Error, FitOptions, Formula, ReadOptions, StateData, with_threads};

use crate::files::{self, Outputs};
use crate::flags::Flags;
use crate::{Status, report, terminal};

const FORMULAS: &str = "\
The response and the terms, as in 'Surv(time, event) ~ age + sex'

Responses:
  Surv(time, event)                    right-censored
  Surv(entry, exit, event)             delayed entry, or start-stop rows with --id
  Surv(left, right, type=\"interval2\")  interval-censored; may add entry=COLUMN
  Surv(time, cause, type=\"mstate\")     competing risks; with visits, add cause=COLUMN above
  Surv(start, stop, state, type=\"mstate\")  paths through states, with --id
The event is a column or a comparison, such as status == 2. Times may be computed, as in \
last_seen - diagnosed or coalesce(to_death, to_last_visit).

Terms: a + b, a:b, a*b, 1, factor(x), log(x), I(x / 10), s(x), offset(x), strata(x), (1 | g), cluster(g), \
constant(x), varying(x), dynamic(x), and names in backticks.";

/// The data and the model, which a sweep takes too.
#[derive(clap::Args)]
pub(crate) struct Problem {
    /// The data: delimited text, a workbook, Parquet, SAS or Stata; `-` reads standard input
    file: PathBuf,
    /// The response and the terms, as in 'Surv(time, event) ~ age + sex'
    #[arg(long, long_help = FORMULAS)]
    formula: String,
    #[command(flatten)]
    pub(crate) options: Flags<FitOptions>,
    #[command(flatten)]
    reading: Flags<ReadOptions>,
}

impl Problem {
    /// Reads the data. The file's bytes and its table are freed before any fit starts.
    pub(crate) fn read(&self) -> Result<AnyData, Error> {
        let (formula, options) = (Formula::parse(&self.formula)?, &self.options.0);
        let columns = StateData::columns(&formula, options)?;
        let columns: Vec<&str> = columns.iter().map(String::as_str).collect();
        AnyData::new(&files::read_table(&self.file, &columns, &self.reading.0)?, &formula, options)
    }
}

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Save the fit, with its criteria, for `summary`, `predict`, `check` and `compare`
    #[arg(long, value_name = "FIT", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Write the draws as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    draws_csv: Option<PathBuf>,
    /// Say which sampler was chosen
    #[arg(long, help_heading = "Output")]
    verbose: bool,
    #[command(flatten)]
    report: report::Arguments,
    #[command(flatten)]
    problem: Problem,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let mut options = arguments.problem.options.0.clone();
    options.criteria |= arguments.out.is_some();
    options.validate()?;
    let mut outputs = Outputs::protecting(&arguments.problem.file);
    let saved = outputs.claim("--out", arguments.out.as_deref())?;
    let draws = outputs.claim("--draws-csv", arguments.draws_csv.as_deref())?;
    let report = arguments.report.claim(&mut outputs)?;

    with_threads(options.threads, || {
        let data = arguments.problem.read()?;
        arguments.report.check(&data)?;
        let fit = terminal::with_progress(|monitor| AnyFit::new(&data, &options, monitor))?;
        let fit = fit.read_with(&arguments.problem.reading.0);
        for plan in fit.plans().iter().filter(|_| arguments.verbose) {
            terminal::tell(&format!("Sampled by {plan}.\n"));
        }
        let outcomes = [
            saved.map(|output| files::write(&output, |out| fit.write_to(out))),
            draws.map(|output| files::write(&output, |out| fit.write_draws_csv(out))),
            report.map(|destinations| destinations.write(&fit, Some(&data))),
            Some(terminal::show(&fit.summary(), arguments.json)),
        ];
        Ok(Status::from_convergence(fit.converged()).after(outcomes))
    })
}
