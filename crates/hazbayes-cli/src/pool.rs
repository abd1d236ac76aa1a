//! `hazbayes pool`.

use std::path::PathBuf;

use hazbayes::{AnyFit, Error, SummaryOptions};

use crate::flags::Flags;
use crate::{Status, files, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Saved fits of one model, one for each imputed data set
    #[arg(required = true, value_name = "FIT")]
    fits: Vec<PathBuf>,
    /// Print JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    options: Flags<SummaryOptions>,
}

pub(crate) fn run(Arguments { fits, json, options }: &Arguments) -> Result<Status, Error> {
    let fits: Vec<AnyFit> =
        fits.iter().map(|path| files::read_fit(path)).collect::<Result<_, _>>()?;
    let pooled = AnyFit::pool(&fits.iter().collect::<Vec<_>>(), &options.0)?;
    terminal::show(&pooled, *json)?;
    Ok(Status::from_convergence(pooled.converged))
}
