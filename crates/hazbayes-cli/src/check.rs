//! `hazbayes check`.

use std::path::PathBuf;

use hazbayes::{CheckOptions, Checks, Error, ReadOptions, with_threads};

use crate::files::{self, Outputs};
use crate::flags::Flags;
use crate::{Status, report, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A fit saved by `hazbayes fit --out`
    fit: PathBuf,
    /// The data that were fitted, or new data with the same columns; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// Print JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Write the tables and plots as one page that works offline
    #[arg(long, value_name = "FILE.html", help_heading = "Output")]
    report: Option<PathBuf>,
    /// Write each plot as SVG, in a folder that is made if need be
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    plots: Option<PathBuf>,
    /// Write each row's martingale and deviance residuals as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    residuals_csv: Option<PathBuf>,
    #[command(flatten)]
    options: Flags<CheckOptions>,
    #[command(flatten)]
    reading: Flags<ReadOptions>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let mut outputs = Outputs::protecting_both(&arguments.fit, Some(&arguments.data))?;
    let plots = report::claim_plots(&mut outputs, arguments.plots.as_deref(), Checks::PLOT_NAMES)?;
    let page = outputs.claim("--report", arguments.report.as_deref())?;
    let residuals = outputs.claim("--residuals-csv", arguments.residuals_csv.as_deref())?;
    let is_drawn = page.is_some() || !plots.is_empty();
    let options = &CheckOptions { plots: is_drawn, ..arguments.options.0.clone() };
    with_threads(options.threads, || {
        let fit = files::read_fit(&arguments.fit)?;
        let (columns, reading) =
            (fit.columns_to_check(options), fit.read_options(arguments.reading.0.clone()));
        let columns: Vec<&str> = columns.iter().map(String::as_str).collect();
        let table = files::read_table(&arguments.data, &columns, &reading)?;
        let checks = terminal::with_progress(|monitor| fit.check(&table, options, monitor))?;
        let images = plots.iter().map(|(name, output)| {
            let plot = checks.plots().iter().find(|plot| plot.name == *name)?;
            Some(files::write_text(output, &plot.to_svg()))
        });
        let outcomes = [
            page.map(|output| files::write_text(&output, &checks.to_html())),
            residuals.map(|output| files::write(&output, |out| checks.write_residuals_csv(out))),
            Some(terminal::show(&checks, arguments.json)),
        ];
        Ok(Status::from_convergence(fit.converged()).after(images.chain(outcomes)))
    })
}
