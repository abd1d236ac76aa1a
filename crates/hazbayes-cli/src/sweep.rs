//! `hazbayes sweep`.

use hazbayes::{AnyData, Error, SweepGrid, sweep, with_threads};

use crate::fit::Problem;
use crate::flags::Flags;
use crate::{Status, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Print every fit's summary and the ranking as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    grid: Flags<SweepGrid>,
    #[command(flatten)]
    problem: Problem,
}

pub(crate) fn run(Arguments { json, grid, problem }: &Arguments) -> Result<Status, Error> {
    let options = &problem.options.0;
    // A bad grid is refused before the data are read.
    grid.0.cells(options)?;
    let fits = with_threads(options.threads, || {
        let AnyData::Single((data, formula)) = problem.read()? else {
            let remedy = "fit each model with --out, and rank them with `hazbayes compare`";
            return Err(Error::Invalid(format!("a sweep needs one kind of event; {remedy}")));
        };
        terminal::with_progress(|monitor| sweep(&data, &formula, options, &grid.0, monitor))
    })?;
    terminal::show(&fits, *json)?;
    Ok(Status::from_convergence(fits.comparison.converged()))
}
