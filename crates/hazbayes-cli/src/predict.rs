//! `hazbayes predict`.

use std::path::{Path, PathBuf};

use hazbayes::{Error, PredictOptions, Predictions, ReadOptions, Results, with_threads};

use crate::files::Outputs;
use crate::flags::Flags;
use crate::{Status, files, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A fit saved by `hazbayes fit --out`
    fit: PathBuf,
    /// The rows to predict for; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// Print JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Print CSV
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    csv: bool,
    /// Write every draw of every prediction as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    draws_csv: Option<PathBuf>,
    #[command(flatten)]
    options: Flags<PredictOptions>,
    #[command(flatten)]
    reading: Flags<ReadOptions>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let data = arguments.data.as_deref();
    let mut outputs = Outputs::protecting_both(&arguments.fit, data)?;
    let draws = outputs.claim("--draws-csv", arguments.draws_csv.as_deref())?;
    let options = &PredictOptions { keep_draws: draws.is_some(), ..arguments.options.0.clone() };
    with_threads(options.threads, || {
        let fit = files::read_fit(&arguments.fit)?;
        let reading = fit.read_options(arguments.reading.0.clone());
        let read =
            |path: &Path| files::read_table(path, &fit.columns_to_predict(options), &reading);
        let table = data.map(read).transpose()?;
        let predictions =
            terminal::with_progress(|monitor| fit.predict(table.as_ref(), options, monitor))?;
        let outcomes = [
            draws.map(|output| files::write(&output, |out| predictions.write_draws_csv(out))),
            Some(show(&predictions, arguments)),
        ];
        Ok(Status::from_convergence(fit.converged()).after(outcomes))
    })
}

fn show(predictions: &Predictions, arguments: &Arguments) -> Result<(), Error> {
    if !arguments.csv {
        return terminal::show(predictions, arguments.json);
    }
    terminal::print(|out| predictions.write_csv(out))?;
    terminal::tell(&predictions.notes_text());
    Ok(())
}
