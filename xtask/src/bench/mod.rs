//! `cargo xtask bench`: whole runs of the release build of the command.

mod cases;
mod data;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use hazbayes_report::Table;
use hazbayes_study::Cohort;
use serde_json::Value;
use wait4::Wait4;

use self::cases::{CASES, Case};
use crate::document::Document;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only cases whose name holds this, such as `hard` or `dynamic`
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// Leave out data sets with more rows than this
    #[arg(long, value_name = "N", default_value_t = usize::MAX, hide_default_value = true)]
    most_rows: usize,
    /// Threads for each fit
    #[arg(long, value_name = "N", default_value_t = 1)]
    threads: usize,
    /// The seed of the data and the chains [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The command to time [default: a release build, made first]
    #[arg(long, value_name = "FILE")]
    command: Option<PathBuf>,
    /// The folder for the table
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    out: PathBuf,
}

struct Timing {
    cpu: f64,
    wall: f64,
    megabytes: f64,
    output: Value,
}

struct Bench {
    command: PathBuf,
    folder: tempfile::TempDir,
    seed: u64,
    threads: usize,
    table: Table,
    unconverged: usize,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let mut document = Document::new(&arguments.out)?;
    let mut bench = Bench {
        command: arguments
            .command
            .as_deref()
            .map_or_else(build, |path| Ok(path.canonicalize()?))?,
        folder: tempfile::tempdir()?,
        seed: arguments.seed.unwrap_or(SystemTime::UNIX_EPOCH.elapsed()?.as_secs()),
        threads: arguments.threads,
        table: Table::new(["Case", "Rows", "CPU s", "Wall s", "Peak MB", "Least ESS", "Converged"]),
        unconverged: 0,
    };
    for case in CASES.iter().filter(|case| case.name.contains(&arguments.only)) {
        for &rows in case.rows.iter().filter(|&&rows| rows <= arguments.most_rows) {
            bench
                .time_case(case, rows)
                .with_context(|| format!("in `{}` with {rows} rows", case.name))?;
        }
    }
    document.heading(&format!(
        "Whole runs of the command, on {} thread(s), with seed {}",
        bench.threads, bench.seed
    ));
    document.table(&bench.table);
    document.check(
        bench.unconverged == 0,
        &format!("{} fits that ran until convergence did not reach it.", bench.unconverged),
    );
    document.finish("bench.md")
}

fn build() -> Result<PathBuf> {
    let cargo = std::env::var_os("CARGO").unwrap_or("cargo".into());
    ensure!(
        Command::new(cargo)
            .args(["build", "--release", "--package", "hazbayes-cli"])
            .status()?
            .success(),
        "the build failed"
    );
    Ok(std::env::current_exe()?.with_file_name(format!("hazbayes{}", std::env::consts::EXE_SUFFIX)))
}

impl Bench {
    fn time_case(&mut self, case: &Case, rows: usize) -> Result<()> {
        data::write(&case.data, rows, self.seed, &self.path("data.csv"))?;
        let covariates: Vec<String> = (1..=case.data.covariates).map(|j| format!("x{j}")).collect();
        let formula = format!("{} ~ {}{}", Cohort::RESPONSE, covariates.join(" + "), case.terms);
        let options = format!("{} --seed {} --threads {}", case.options, self.seed, self.threads);
        let timing = self.time(
            ["fit", "data.csv", "--formula", &formula]
                .into_iter()
                .chain(options.split_whitespace()),
        )?;
        self.unconverged +=
            usize::from(timing.output["converged"] == false && !options.contains("--draws"));
        self.record(case.name, rows, &timing);
        if options.contains("--out") {
            fs::copy(self.path("saved.fit"), self.path("other.fit"))?;
            let predict = format!(
                "predict saved.fit --data data.csv --times 0.5,1,2 --threads {}",
                self.threads
            );
            for (name, line) in [
                ("  predict each row at 3 times", predict.as_str()),
                ("  compare", "compare saved.fit other.fit"),
            ] {
                let timing = self.time(line.split_whitespace())?;
                self.record(name, rows, &timing);
            }
        }
        Ok(())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    fn time<'a>(&self, arguments: impl Iterator<Item = &'a str>) -> Result<Timing> {
        let mut command = Command::new(&self.command);
        command.args(arguments).arg("--json").current_dir(self.folder.path());
        command
            .stdout(File::create(self.path("stdout"))?)
            .stderr(File::create(self.path("stderr"))?);
        let started = Instant::now();
        let used = command.spawn()?.wait4()?;
        let wall = started.elapsed().as_secs_f64();
        ensure!(
            matches!(used.status.code(), Some(0 | 3)),
            "{}",
            fs::read_to_string(self.path("stderr"))?
        );
        Ok(Timing {
            cpu: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
            wall,
            // Linux counts this process's own peak too, so only values above that are the command's.
            megabytes: used.rusage.maxrss as f64 / 1e6,
            output: serde_json::from_slice(&fs::read(self.path("stdout"))?)?,
        })
    }

    fn record(&mut self, name: &str, rows: usize, timing: &Timing) {
        let Timing { cpu, wall, megabytes, output } = timing;
        let effects = ["coefficients", "curves"]
            .into_iter()
            .filter_map(|key| output[key].as_array())
            .flatten();
        let sizes = effects.flat_map(|effect| {
            effect["ess_bulk"].as_array().cloned().unwrap_or(vec![effect["ess_bulk"].clone()])
        });
        let ess = sizes
            .filter_map(|size| size.as_f64())
            .reduce(f64::min)
            .map_or(String::new(), |ess| format!("{ess:.0}"));
        let converged = output["converged"]
            .as_bool()
            .map_or("", |converged| if converged { "yes" } else { "NO" });
        eprintln!("{name}, {rows} rows: {cpu:.3} s");
        self.table.push([
            name,
            &rows.to_string(),
            &format!("{cpu:.3}"),
            &format!("{wall:.3}"),
            &format!("{megabytes:.0}"),
            &ess,
            converged,
        ]);
    }
}
