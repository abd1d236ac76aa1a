//! `cargo xtask peers`: whole runs of the command beside `coxph`, `coxme` and Stan.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hazbayes_mcmc::quantile;
use hazbayes_report::Table;

use super::data::{Data, LATE, RIGHT, VISITS};
use super::runner::{self, Runner};
use super::stan;
use crate::document::Document;

/// A fit quicker than this many seconds is timed as the median of several.
const QUICK: f64 = 3.0;
const REPEATS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    runner: runner::Arguments,
    /// An `Rscript` that has the packages survival and coxme
    #[arg(long, value_name = "FILE", default_value = "Rscript")]
    r: PathBuf,
    /// A built CmdStan, to compare with Stan too
    #[arg(long, value_name = "DIR")]
    cmdstan: Option<PathBuf>,
}

/// What a fit's time is divided by.
#[derive(Clone, Copy)]
enum Against {
    /// `coxph` or, for a formula with groups, `coxme`.
    R,
    /// Our fit of as many right-censored rows, with constant effects and no other term.
    Plain,
}

/// A name, the data and their rows, further terms, options, and what to compare with.
type Comparison = (&'static str, Data, usize, &'static str, &'static str, Against);

const FACTOR: &str = " + factor(g)";
const STRATA: &str = " + strata(g)";
const GROUPS: &str = " + (1 | g)";

const COMPARISONS: &[Comparison] = &[
    ("constant effects", RIGHT, 500, "", "", Against::R),
    ("constant effects", RIGHT, 50_000, "", "", Against::R),
    ("constant effects", RIGHT, 100_000, "", "", Against::R),
    ("ten covariates, late entry", Data { covariates: 10, ..LATE }, 1_000_000, "", "", Against::R),
    ("a factor of 100 levels", RIGHT.grouped("count = 100"), 20_000, FACTOR, "", Against::R),
    ("a factor of 1,000 levels", RIGHT.grouped("count = 1000"), 20_000, FACTOR, "", Against::R),
    ("100 strata", RIGHT.grouped("count = 100"), 20_000, STRATA, "", Against::R),
    ("500 strata", RIGHT.grouped("count = 500"), 20_000, STRATA, "", Against::R),
    ("1,000 groups", RIGHT.grouped("size = 2"), 2000, GROUPS, "", Against::R),
    ("5,000 groups", RIGHT.grouped("size = 10"), 50_000, GROUPS, "", Against::R),
    ("gamma 0.3", RIGHT, 50_000, "", "--gamma 0.3", Against::Plain),
    ("gamma estimated", RIGHT, 50_000, "", "--gamma estimate", Against::Plain),
    ("dynamic", RIGHT, 50_000, "", "--effects dynamic", Against::Plain),
    ("visits", VISITS, 50_000, "", "", Against::Plain),
    ("visits, dynamic", VISITS, 50_000, "", "--effects dynamic", Against::Plain),
];

pub fn run(arguments: &Arguments) -> Result<bool> {
    let (runner, only) = (Runner::new(&arguments.runner)?, &arguments.runner.only);
    let mut document = Document::new(&arguments.runner.out)?;
    let mut table = Table::new(["Fit", "Rows", "Seconds", "Against", "Its seconds", "Ratio"]);
    for &(name, data, rows, terms, options, against) in
        COMPARISONS.iter().filter(|own| own.0.contains(only))
    {
        let ours = seconds(&runner, (data, rows), terms, options).context(name)?;
        let (peer, theirs) = match against {
            Against::Plain => ("the plain fit", seconds(&runner, (RIGHT, rows), "", "")?),
            Against::R => {
                let script = include_str!("peers.R");
                let run = runner.script(&arguments.r, script, &[&data.formula(terms)])?;
                (if terms == GROUPS { "coxme" } else { "coxph" }, run.printed.parse()?)
            }
        };
        eprintln!("{name}, {rows} rows: {ours:.3} s against {theirs:.3} s");
        let [ours, theirs, ratio] = [ours, theirs, ours / theirs].map(|x| format!("{x:.3}"));
        table.push([name, &rows.to_string(), &ours, peer, &theirs, &ratio]);
    }
    document.heading(&format!("Elapsed time to a converged posterior, with seed {}", runner.seed));
    document.table(&table);
    match &arguments.cmdstan {
        Some(cmdstan) => stan::compare(&runner, cmdstan, only, &mut document)?,
        None => document.paragraph("Pass --cmdstan to compare with Stan too."),
    }
    document.finish("peers.md")
}

fn seconds(
    runner: &Runner,
    (data, rows): (Data, usize),
    terms: &str,
    options: &str,
) -> Result<f64> {
    data.write(rows, runner.seed, &runner.path("data.csv"))?;
    let fit = || runner.fit(&data.formula(terms), options);
    let first = fit()?;
    ensure!(first.json()?["converged"] == true, "the fit did not converge");
    let repeats = (0..REPEATS).filter(|_| first.wall < QUICK).map(|_| Ok(fit()?.wall));
    let mut times: Vec<f64> = repeats.collect::<Result<_>>()?;
    Ok(if times.is_empty() { first.wall } else { quantile(&mut times, 0.5) })
}
