//! `hazbayes compare`.

use std::path::PathBuf;

use hazbayes::{AnyFit, Error};

use crate::{Status, files, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Two or more fits saved by `hazbayes fit --out`
    #[arg(required = true, value_name = "FIT")]
    fits: Vec<PathBuf>,
    /// Print the ranking as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let names: Vec<String> = arguments.fits.iter().map(|path| path.display().to_string()).collect();
    let fits: Vec<AnyFit> =
        arguments.fits.iter().map(|path| files::read_fit(path)).collect::<Result<_, _>>()?;
    let comparison =
        AnyFit::compare(&names.iter().map(String::as_str).zip(&fits).collect::<Vec<_>>())?;
    terminal::show(&comparison, arguments.json)?;
    Ok(Status::from_convergence(comparison.converged()))
}
