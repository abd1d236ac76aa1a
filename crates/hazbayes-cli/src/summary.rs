//! `hazbayes summary`.

use std::path::PathBuf;

use hazbayes::{Error, SummaryOptions, with_threads};

use crate::files::{self, Outputs};
use crate::flags::Flags;
use crate::{Status, report, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A fit saved by `hazbayes fit --out`
    fit: PathBuf,
    /// Print the summary as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write the draws as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    draws_csv: Option<PathBuf>,
    #[command(flatten)]
    report: report::Arguments,
    #[command(flatten)]
    options: Flags<SummaryOptions>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let mut outputs = Outputs::protecting(&arguments.fit);
    let draws = outputs.claim("--draws-csv", arguments.draws_csv.as_deref())?;
    let report = arguments.report.claim(&mut outputs)?;
    with_threads(None, || {
        let fit = files::read_fit(&arguments.fit)?.summarised(&arguments.options.0)?;
        let outcomes = [
            draws.map(|output| files::write(&output, |out| fit.write_draws_csv(out))),
            report.map(|destinations| destinations.write(&fit, None)),
            Some(terminal::show(&fit.summary(), arguments.json)),
        ];
        Ok(Status::from_convergence(fit.converged()).after(outcomes))
    })
}
