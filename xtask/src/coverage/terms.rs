//! Cells with groups, repeated events, small strata, sampling weights and smooths.

use anyhow::Context;
use hazbayes::{Column, Fit, FitOptions, Interval, Settings, Table};
use hazbayes_mcmc::{Rng, exponential, log_gamma_draw, normal};

use super::{Cell, Target};

const EFFECT: f64 = 0.7;
const END: f64 = 2.0;
const SMOOTH_ROWS: usize = 600;

/// A row's `start`, `time`, `event`, `x`, `z`, `g` and `w`.
type Row = [f64; 7];

pub(super) fn cells() -> Vec<Cell> {
    let cell = |name: &str, formula, options: &str, rows: fn(&mut Rng) -> Vec<Row>, targets| Cell {
        name: name.into(),
        simulate: Box::new(move |rng| Ok(table(&rows(rng))?)),
        formula,
        options: FitOptions::from_json(options).expect("the options are valid"),
        targets,
    };
    let x = || Target::coefficient("x", EFFECT);
    let both = |sd| vec![x(), Target::coefficient("z", EFFECT), group_sd(sd)];
    let grouped = "Surv(time, event) ~ x + z + (1 | g)";
    let (repeated, by_id) = ("Surv(start, time, event) ~ x", r#"{"id": "g"}"#);
    let clustered = "Surv(start, time, event) ~ x + cluster(g)";
    let (stratified, smooth) = ("Surv(time, event) ~ x + strata(g)", "Surv(time, event) ~ s(x)");
    let weights = r#"{"sampling_weights": "w"}"#;
    vec![
        cell("groups-pairs", grouped, "{}", |rng| groups(150, 2, 1.0, rng), both(1.0)),
        cell("groups-centres", grouped, "{}", |rng| groups(10, 40, 0.5, rng), both(0.5)),
        cell("groups-recurrent", repeated, by_id, recurrent, vec![x()]),
        cell("groups-clustered", clustered, by_id, recurrent, vec![x()]),
        cell("groups-strata", stratified, "{}", |rng| groups(30, 10, 1.0, rng), vec![x()]),
        cell("groups-weights", "Surv(time, event) ~ x", weights, sampled, vec![x()]),
        cell("smooth-u", smooth, "{}", |rng| curved(u_shape, rng), smooth_targets(u_shape)),
        cell("smooth-line", smooth, "{}", |rng| curved(line, rng), smooth_targets(line)),
    ]
}

fn table(rows: &[Row]) -> Result<Table, hazbayes::InputError> {
    let names = ["start", "time", "event", "x", "z", "g", "w"].into_iter().enumerate();
    let column = |(j, name)| (name, Column::numeric(rows.iter().map(|row: &Row| row[j]).collect()));
    Table::new("the simulated data", names.map(column))
}

/// A row with a Weibull baseline, followed until [`END`].
fn followed(log_risk: f64, [x, z, g, w]: [f64; 4], rng: &mut Rng) -> Row {
    let life = (exponential(rng) / log_risk.exp()).powf(1.0 / 1.3);
    [0.0, life.min(END), f64::from(life <= END), x, z, g, w]
}

/// `x` varies within a level, and `z` only between levels.
fn groups(levels: u32, size: u32, sd: f64, rng: &mut Rng) -> Vec<Row> {
    let mut rows = Vec::new();
    for level in 0..levels {
        let (effect, z) = (sd * normal(rng), f64::from(level % 2));
        for x in (0..size).map(|i| f64::from(i % 2)) {
            let log_risk = EFFECT * (x + z - 1.0) + effect;
            rows.push(followed(log_risk, [x, z, f64::from(level), 1.0], rng));
        }
    }
    rows
}

/// Poisson processes whose frailties are gamma, with variance 1.
fn recurrent(rng: &mut Rng) -> Vec<Row> {
    let mut rows = Vec::new();
    for subject in 0..150 {
        let (x, mut start) = (f64::from(subject % 2), 0.0);
        let rate = (EFFECT * x + log_gamma_draw(1.0, rng)).exp();
        while start < END {
            let stop = start + exponential(rng) / rate;
            rows.push([start, stop.min(END), f64::from(stop <= END), x, 0.0, subject.into(), 1.0]);
            start = stop;
        }
    }
    rows
}

/// A sample that favours early events among the exposed, weighted by its inverse probabilities.
fn sampled(rng: &mut Rng) -> Vec<Row> {
    let subject = |i: u32| {
        let x = f64::from(i % 2);
        let mut row = followed(EFFECT * x - 1.0, [x, 0.0, 0.0, 1.0], rng);
        row[6] = if x == 1.0 && row[1] < END / 2.0 { 1.25 } else { 5.0 };
        (exponential(rng) > row[6].ln()).then_some(row)
    };
    (0..1500).filter_map(subject).collect()
}

fn u_shape(x: f64) -> f64 {
    0.4 * x * x
}

fn line(x: f64) -> f64 {
    0.4 * x
}

fn smooth_values() -> impl Iterator<Item = f64> {
    (0..=SMOOTH_ROWS).map(|i| 4.0 * i as f64 / SMOOTH_ROWS as f64 - 2.0)
}

fn curved(truth: fn(f64) -> f64, rng: &mut Rng) -> Vec<Row> {
    smooth_values().map(|x| followed(truth(x) - 0.5, [x, 0.0, 0.0, 1.0], rng)).collect()
}

fn smooth_targets(truth: fn(f64) -> f64) -> Vec<Target> {
    let mean = smooth_values().map(truth).sum::<f64>() / smooth_values().count() as f64;
    let target = |x: f64| {
        let estimate = move |fit: &Fit| {
            let smooth = fit.summary().smooths.pop().context("no smooth")?;
            let i = smooth.x.iter().position(|at| (at - x).abs() < 1e-9).context("no such x")?;
            Ok(Interval {
                estimate: smooth.mean[i],
                lower: smooth.lower[i],
                upper: smooth.upper[i],
            })
        };
        Target { name: format!("s({x})"), truth: truth(x) - mean, estimate: Box::new(estimate) }
    };
    [-2.0, -1.0, 0.0, 0.5, 1.5].map(target).into()
}

fn group_sd(truth: f64) -> Target {
    let estimate = |fit: &Fit| {
        let sd = fit.summary().groups.pop().context("no group")?.sd;
        Ok(Interval { estimate: sd.mean, lower: sd.lower, upper: sd.upper })
    };
    Target { name: "SD".into(), truth, estimate: Box::new(estimate) }
}
