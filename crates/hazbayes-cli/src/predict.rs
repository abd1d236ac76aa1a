//! `hazbayes predict`.

use std::path::{Path, PathBuf};

use hazbayes::{Error, PredictOptions, ReadOptions, Results, with_threads};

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
    #[command(flatten)]
    options: Flags<PredictOptions>,
    #[command(flatten)]
    reading: Flags<ReadOptions>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let (options, data) = (&arguments.options.0, arguments.data.as_deref());
    if files::is_dash(&arguments.fit) && data.is_some_and(files::is_dash) {
        return Err(Error::Invalid("the fit and the data cannot both be standard input".into()));
    }
    with_threads(options.threads, || {
        let fit = files::read_fit(&arguments.fit)?;
        let read =
            |path: &Path| files::read_table(path, &options.columns(&fit), &arguments.reading.0);
        let table = data.map(read).transpose()?;
        let predictions =
            terminal::with_progress(|monitor| fit.predict(table.as_ref(), options, monitor))?;
        if arguments.csv {
            terminal::print(|out| predictions.write_csv(out))?;
            terminal::tell(&predictions.notes_text());
        } else {
            terminal::show(&predictions, arguments.json)?;
        }
        Ok(Status::from_convergence(fit.converged()))
    })
}
