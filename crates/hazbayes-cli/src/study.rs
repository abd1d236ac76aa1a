//! `hazbayes study`.

use std::fs;
use std::path::PathBuf;

use hazbayes::{Error, MAX_THREADS, with_threads};
use hazbayes_study::{Design, Shard, Study};

use crate::{Status, terminal};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The design, a TOML file
    design: PathBuf,
    /// The folder for replications and results. Running again there resumes the study
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run only the I-th of N parts, and leave the results to --merge
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Run nothing, but join the shards in the folder
    #[arg(long, conflicts_with = "shard")]
    merge: bool,
    /// The number of threads; by default one for each core
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Status, Error> {
    let Arguments { design, out, shard, merge, threads, json } = arguments;
    let in_file = |error: &dyn ToString| {
        Error::Invalid(format!("{}: {}", design.display(), error.to_string()))
    };
    let text = fs::read_to_string(design).map_err(|error| in_file(&error))?;
    let study = Design::from_toml(&text).and_then(Study::new).map_err(|error| in_file(&error))?;
    if !merge {
        let ran = with_threads(threads.map(usize::from), || {
            terminal::with_progress(|monitor| {
                study.run_shard(out, shard.unwrap_or(Shard::WHOLE), monitor)
            })
        })?;
        if let Some(shard) = shard {
            terminal::tell(&format!(
                "Shard {shard} is finished, after {ran} more data sets. Join the shards with --merge.\n"
            ));
            return Ok(Status::Done);
        }
    }
    let results = study.merge(out)?;
    terminal::show(&results, *json)?;
    Ok(if results.cells.iter().any(|cell| cell.failed == cell.replications) {
        Status::Failed
    } else {
        Status::Done
    })
}
