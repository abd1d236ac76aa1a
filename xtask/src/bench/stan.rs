//! Effective samples a second, beside tuned Stan models of the same posterior.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use hazbayes::{FitOptions, Settings};
use hazbayes_data::Grid;
use hazbayes_mcmc::{Draws, Summary};
use hazbayes_report::Table;
use hazbayes_study::Cohort;
use serde_json::{Value, json};

use super::data::{Data, LATE};
use super::runner::Runner;
use crate::document::Document;

const CUTS: [f64; 4] = [0.2, 0.4, 0.6, 0.8];
const CHAINS: usize = 4;
/// Each of our chains keeps this many draws. Stan's one chain keeps as many, after its warm-up.
const DRAWS: usize = 4000;
const WARMUP: usize = 500;
/// Ours can take a few hundredths of a second, so it is the median of this many runs.
const REPEATS: usize = 3;
/// The draws that are judged begin with one of these.
const JUDGED: [&str; 4] = ["beta", "lambda", "sigma", "sd"];
const COHORT: Data =
    Data { baseline: "baseline = { cuts = [0.4, 0.8], values = [2, 2.6, 3.2] }", ..LATE };

/// The rows, the covariates, γ, and the number of groups if there are any.
const SHAPES: [(usize, usize, f64, &str); 8] = [
    (500, 2, 0.0, ""),
    (500, 2, 0.25, ""),
    (500, 2, 0.5, ""),
    (20_000, 10, 0.0, ""),
    (20_000, 10, 0.25, ""),
    (20_000, 10, 0.5, ""),
    (2000, 3, 0.0, "count = 20"),
    (2000, 3, 0.0, "size = 2"),
];

pub fn compare(runner: &Runner, cmdstan: &Path, only: &str, document: &mut Document) -> Result<()> {
    let mut table = Table::new(["Model", "Stan", "hazbayes", "Ratio", "Largest gap"]);
    for (rows, covariates, gamma, groups) in SHAPES {
        let name = match groups {
            "" => format!("Stan: {rows} × {covariates}, gamma {gamma}"),
            _ => format!("Stan: {rows} × {covariates}, groups of {groups}"),
        };
        if !name.contains(only) {
            continue;
        }
        let data = Data { covariates, groups, ..COHORT };
        let mut cohort = data.simulate(rows, runner.seed)?;
        for (_, column) in &mut cohort.covariates[..covariates] {
            let mean = column.iter().sum::<f64>() / rows as f64;
            column.iter_mut().for_each(|x| *x -= mean);
        }
        let runs = (0..REPEATS).map(|_| sample(&cohort, &data, gamma, runner.seed));
        let mut runs = runs.collect::<Result<Vec<_>>>()?;
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let ours = runs.swap_remove(REPEATS / 2);
        let mut input = stan_input(&cohort, covariates)?;
        input["gamma"] = gamma.into();
        // Stan gets the better of two metrics, or of the two ways to write group effects.
        let (model, ways) = match groups {
            "" => (("box_cox", include_str!("box_cox.stan")), [("diag_e", 0), ("dense_e", 0)]),
            _ => (("frailty", include_str!("frailty.stan")), [("diag_e", 0), ("diag_e", 1)]),
        };
        let runs = ways.map(|(metric, is_centred)| {
            input["is_centred"] = is_centred.into();
            sample_with_stan(runner, cmdstan, model, &input, metric)
        });
        let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
        let stan = runs.iter().max_by(|a, b| a.speed().total_cmp(&b.speed())).context("no run")?;
        let gaps = ours.summaries.iter().zip(&stan.summaries);
        let gap = gaps.map(|(a, b)| (a.mean - b.mean).abs() / b.sd).fold(0.0, f64::max);
        let speeds = [stan.speed(), ours.speed(), ours.speed() / stan.speed()];
        eprintln!("{name}: {speeds:.0?}");
        let speeds = speeds.map(|speed| format!("{speed:.0}"));
        table.push([name].into_iter().chain(speeds).chain([format!("{gap:.2}")]));
    }
    document.heading("The smallest bulk effective sample size a second, on one thread");
    document.table(&table);
    document.paragraph("A gap is between the two posterior means of a parameter, in its SDs.");
    Ok(())
}

struct Sampled {
    seconds: f64,
    summaries: Vec<Summary>,
}

impl Sampled {
    fn new<'a>(
        seconds: f64,
        chains: usize,
        columns: impl Iterator<Item = (&'a str, &'a [f64])>,
    ) -> Result<Self> {
        let judged = columns.filter(|(name, _)| JUDGED.iter().any(|own| name.starts_with(own)));
        let values = judged.flat_map(|(_, draws)| draws.iter().copied()).collect();
        let draws = Draws::new(chains, DRAWS, values).context("draws are missing")?;
        Ok(Self { seconds, summaries: Summary::of_all(&draws) })
    }

    fn speed(&self) -> f64 {
        self.summaries.iter().map(|own| own.ess_bulk).fold(f64::INFINITY, f64::min) / self.seconds
    }
}

fn sample(cohort: &Cohort, data: &Data, gamma: f64, seed: u64) -> Result<Sampled> {
    let mut options = json!({
        "gamma": gamma, "cuts": CUTS, "constraint": "all", "ties": "exact",
        "baseline_prior": "gamma(1,0.1)", "coef_prior": "normal(0,10)",
        "chains": CHAINS, "draws": DRAWS, "threads": 1, "seed": seed,
    });
    let terms = if data.groups.is_empty() { "" } else { " + (1 | g)" };
    if !terms.is_empty() {
        options["prior"] = json!({"sd(g)": "exponential(1)"});
    }
    let formula = Data { response: Cohort::RESPONSE, ..*data }.formula(terms);
    let (table, options) = (cohort.table()?, FitOptions::from_json(&options.to_string())?);
    let started = Instant::now();
    let fit = hazbayes::fit(&table, &formula, &options)?;
    let (seconds, draws) = (started.elapsed().as_secs_f64(), fit.draws());
    Sampled::new(seconds, CHAINS, draws.iter().map(|own| (own.variable, &own.values[..])))
}

fn stan_input(Cohort { observations, covariates }: &Cohort, count: usize) -> Result<Value> {
    let (grid, rows) = (Grid::new(CUTS.into())?, 0..observations.len());
    let x = |i: usize| covariates[..count].iter().map(|own| own.1[i]).collect::<Vec<_>>();
    let at_risk = |i: usize| {
        let (from, to) = (observations[i].entry(), observations[i].left());
        (0..grid.intervals()).map(|k| grid.overlap(k, from, to)).collect::<Vec<_>>()
    };
    let events: Vec<usize> = rows.clone().filter(|&i| observations[i].has_event()).collect();
    let interval = |&i: &usize| 1 + grid.interval_of(observations[i].left());
    let levels = covariates[count..].iter().flat_map(|own| &own.1);
    let first = levels.clone().copied().fold(f64::INFINITY, f64::min);
    let group: Vec<usize> = levels.map(|level| 1 + (level - first) as usize).collect();
    Ok(json!({
        "rows": rows.len(), "covariates": count, "intervals": grid.intervals(),
        "events": events.len(), "groups": group.iter().max().unwrap_or(&0), "group": group,
        "x": rows.clone().map(x).collect::<Vec<_>>(),
        "at_risk": rows.map(at_risk).collect::<Vec<_>>(),
        "row_of_event": events.iter().map(|i| i + 1).collect::<Vec<_>>(),
        "interval_of_event": events.iter().map(interval).collect::<Vec<_>>(),
    }))
}

/// The seconds are Stan's own count, which leaves out compiling and reading.
fn sample_with_stan(
    runner: &Runner,
    cmdstan: &Path,
    (name, source): (&str, &str),
    input: &Value,
    metric: &str,
) -> Result<Sampled> {
    let model = runner.path(name);
    if !model.exists() {
        fs::write(model.with_extension("stan"), source)?;
        let flags = ["STAN_CPP_OPTIMS=true", "STAN_NO_RANGE_CHECKS=true", "STANCFLAGS=--O1"];
        runner.time(Command::new("make").arg("-C").arg(cmdstan).args(flags).arg(&model))?;
    }
    fs::write(runner.path("input.json"), input.to_string())?;
    let line = format!(
        "sample num_warmup={WARMUP} num_samples={DRAWS} algorithm=hmc metric={metric} init=0.1 \
         random seed=1 data file=input.json output file=draws.csv"
    );
    runner.time(Command::new(model).args(line.split_whitespace()))?;

    let text = fs::read_to_string(runner.path("draws.csv"))?;
    let before = text.split(" seconds (Total)").next().and_then(|own| own.rsplit(' ').next());
    let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(text.as_bytes());
    let names = reader.headers()?.clone();
    let rows: Vec<Vec<f64>> = reader.deserialize().collect::<Result<_, _>>()?;
    let columns: Vec<Vec<f64>> =
        (0..names.len()).map(|j| rows.iter().map(|row| row[j]).collect()).collect();
    let columns = names.iter().zip(columns.iter().map(Vec::as_slice));
    Sampled::new(before.context("Stan gave no time")?.parse()?, 1, columns)
}
