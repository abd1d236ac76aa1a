//! `cargo xtask bench`: whole runs of the release build of the command, and of the packages.

mod cases;
mod data;
pub mod peers;
mod runner;
mod stan;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use hazbayes_report::Table;
use serde_json::Value;

use self::cases::{CASES, Case};
use self::runner::{Runner, Timing};
use crate::document::Document;

const PACKAGE_ROWS: [usize; 2] = [500, 50_000];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    runner: runner::Arguments,
    /// Leave out data sets with more rows than this
    #[arg(long, value_name = "N", default_value_t = usize::MAX, hide_default_value = true)]
    most_rows: usize,
    /// Also time the R package, with this `Rscript`
    #[arg(long, value_name = "FILE")]
    r: Option<PathBuf>,
    /// Also time the Python package, with this interpreter
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
}

struct Bench {
    runner: Runner,
    table: Table,
    unconverged: usize,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let mut document = Document::new(&arguments.runner.out)?;
    let mut bench = Bench {
        runner: Runner::new(&arguments.runner)?,
        table: Table::new(["Case", "Rows", "CPU s", "Wall s", "Peak MB", "Least ESS", "Converged"]),
        unconverged: 0,
    };
    for case in CASES.iter().filter(|case| case.name.contains(&arguments.runner.only)) {
        for &rows in case.rows.iter().filter(|&&rows| rows <= arguments.most_rows) {
            let timed = bench.time_case(case, rows);
            timed.with_context(|| format!("in `{}` with {rows} rows", case.name))?;
        }
    }
    let packages = [
        ("R", &arguments.r, include_str!("package.R")),
        ("Python", &arguments.python, include_str!("package.py")),
    ];
    for (language, interpreter, script) in packages {
        let Some(interpreter) = interpreter else { continue };
        for rows in PACKAGE_ROWS {
            data::RIGHT.write(rows, bench.runner.seed, &bench.runner.path("data.csv"))?;
            let timing = bench.runner.script(interpreter, script, &[&data::RIGHT.formula("")])?;
            for line in timing.printed.lines() {
                let (verb, seconds) = line.split_once(',').context("a line has no times")?;
                let (name, rows) = (format!("{language}: {verb}"), rows.to_string());
                let cells = [name.as_str(), &rows].into_iter().chain(seconds.split(','));
                bench.table.push(cells.chain(["", "", ""]));
            }
        }
    }
    document.heading(&format!("Whole runs, with seed {}", bench.runner.seed));
    document.table(&bench.table);
    let text = format!("{} fits did not converge.", bench.unconverged);
    document.check(bench.unconverged == 0, &text);
    document.finish("bench.md")
}

impl Bench {
    fn time_case(&mut self, case: &Case, rows: usize) -> Result<()> {
        case.data.write(rows, self.runner.seed, &self.runner.path("data.csv"))?;
        let timing = self.runner.fit(&case.data.formula(case.terms), case.options)?;
        let output = timing.json()?;
        self.unconverged += usize::from(output["converged"] == false);
        self.record(case.name, rows, &timing, &output);
        for (name, line) in case.then {
            fs::copy(self.runner.path("saved.fit"), self.runner.path("other.fit"))?;
            let words: Vec<String> = line.split(' ').map(with_times).collect();
            let timing = self.runner.hazbayes(words.iter().map(String::as_str))?;
            self.record(&format!("- {name}"), rows, &timing, &Value::Null);
        }
        Ok(())
    }

    fn record(&mut self, name: &str, rows: usize, timing: &Timing, output: &Value) {
        let Timing { cpu, wall, megabytes, .. } = timing;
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

/// The word itself or, for one like `TIMES_20`, so many times that span the follow-up.
fn with_times(word: &str) -> String {
    let count = word.strip_prefix("TIMES_").and_then(|count| count.parse::<u32>().ok());
    count.map_or(word.into(), |count| {
        let time = |i: u32| (2.0 * f64::from(i) / f64::from(count)).to_string();
        (1..=count).map(time).collect::<Vec<_>>().join(",")
    })
}
