//! Simulated cohorts with one covariate, and estimates that share no code with the library.

use hazbayes::{Column, Fit, FitOptions, PredictOptions, Prediction, Settings, Statistics, Table};
use hazbayes_mcmc::{Rng, exponential, stream};

/// One subject, followed from `entry` to `exit`.
#[derive(Clone, Copy)]
pub struct Row {
    pub entry: f64,
    pub exit: f64,
    pub event: bool,
    pub x: f64,
}

impl Row {
    /// A subject followed from 0 until the event at `life`, or until `end`.
    pub fn until(life: f64, end: f64, x: f64) -> Self {
        Self { entry: 0.0, exit: life.min(end), event: life <= end, x }
    }
}

pub fn uniform(rng: &mut Rng) -> f64 {
    (-exponential(rng)).exp()
}

pub fn coin(rng: &mut Rng) -> f64 {
    uniform(rng).round()
}

pub fn simulate(size: usize, subject: impl Fn(&mut Rng) -> Row) -> Vec<Row> {
    let mut rng = stream(1, &[]);
    (0..size).map(|_| subject(&mut rng)).collect()
}

/// Subjects whose cumulative hazard is `t^shape exp(beta x)`.
pub fn weibull(size: usize, shape: f64, beta: f64, end: f64, x: fn(&mut Rng) -> f64) -> Vec<Row> {
    simulate(size, |rng| {
        let x = x(rng);
        Row::until((exponential(rng) / (beta * x).exp()).powf(1.0 / shape), end, x)
    })
}

pub fn recorded(rows: &[Row], record: impl Fn(f64) -> f64) -> Vec<Row> {
    rows.iter().map(|row| Row { exit: record(row.exit), ..*row }).collect()
}

pub fn fit(rows: &[Row], terms: &str, options: &str) -> Fit {
    let column = |pick: fn(&Row) -> f64| Column::numeric(rows.iter().map(pick).collect());
    let columns = [
        ("entry", column(|row| row.entry)),
        ("exit", column(|row| row.exit)),
        ("event", column(|row| f64::from(row.event))),
        ("x", column(|row| row.x)),
    ];
    let (table, options) = (Table::new("cohort", columns), FitOptions::from_json(options));
    let formula = format!("Surv(entry, exit, event) ~ {terms}");
    hazbayes::fit(&table.unwrap(), &formula, &options.unwrap()).unwrap()
}

/// The first coefficient of a fit that must have converged.
#[track_caller]
pub fn effect(fit: &Fit) -> Statistics {
    let summary = fit.summary();
    assert!(summary.converged, "{}", summary.verdict);
    summary.coefficients[0].posterior
}

/// Survival at `x = 0`.
pub fn survival(fit: &Fit, time: f64) -> Prediction {
    let options = PredictOptions::default().with("set", "x=0").unwrap().with("times", time);
    fit.predict(None, &options.unwrap(), &()).unwrap().predictions[0]
}

/// For each event of untied rows, its time and covariate, and the sums of `x^(0, 1, 2) exp(beta x)`
/// over those then at risk.
pub fn risk_sets(rows: &[Row], beta: f64) -> Vec<(f64, f64, [f64; 3])> {
    let moves = rows.iter().flat_map(|row| [(row.exit, 1.0, row), (row.entry, -1.0, row)]);
    let mut moves: Vec<(f64, f64, &Row)> = moves.collect();
    moves.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut sums, mut sets) = ([0.0; 3], Vec::new());
    for (time, sign, row) in moves {
        let risk = sign * (beta * row.x).exp();
        sums = [sums[0] + risk, sums[1] + risk * row.x, sums[2] + risk * row.x * row.x];
        sets.extend((sign > 0.0 && row.event).then_some((time, row.x, sums)));
    }
    sets
}
