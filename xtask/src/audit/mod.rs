//! `cargo xtask audit`: default fits to real data, against R's `survival`.

pub mod terms;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use hazbayes::{Fit, FitOptions, PredictOptions, ReadOptions, Rounded, Rounding, Ties};
use hazbayes_report::Table;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::document::Document;

/// How far a coefficient may be from its reference, in the reference's standard errors.
const MOST_GAP: f64 = 0.3;
/// With fewer events for each coefficient, a posterior mean need not be near a maximum.
const FEWEST_EVENTS: usize = 20;
/// A curve is checked at no more than about this many event times.
const MOST_TIMES: usize = 300;
const RESPONSE: &str = "Surv(entry, exit, event)";

#[derive(clap::Args)]
pub struct Arguments {
    /// Only data sets whose name holds this, such as `lung`
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// Use the data and R's estimates that an earlier run left in the folder
    #[arg(long)]
    reuse: bool,
    /// The seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The folder for the table, the data and R's estimates
    #[arg(long, value_name = "DIR", default_value = "target/audit")]
    out: PathBuf,
}

#[derive(Deserialize)]
struct Coefficient {
    term: String,
    cox: f64,
    cox_se: f64,
    grouped: Option<f64>,
    grouped_se: Option<f64>,
}

/// Kaplan-Meier's estimate of survival from `start` to `time`, with its 95% interval.
#[derive(Deserialize)]
struct Survival {
    start: f64,
    time: f64,
    surv: f64,
    lower: f64,
    upper: f64,
}

impl Survival {
    /// How far `fitted` is from the estimate, where the interval's end on that side is 1.
    fn distance(&self, fitted: f64) -> f64 {
        let end = if fitted < self.surv { self.lower } else { self.upper };
        if fitted == self.surv { 0.0 } else { (fitted - self.surv) / (end - self.surv) }
    }
}

/// What one data set showed.
struct Audit {
    name: String,
    cells: Vec<String>,
    /// The largest gap of a coefficient, if there are events enough to judge it.
    gap: Option<f64>,
    curve: f64,
    late: f64,
    converged: bool,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let mut document = Document::new(&arguments.out)?;
    if !arguments.reuse {
        document.write("references.R", include_str!("references.R"))?;
        let mut r = Command::new("Rscript");
        r.arg(arguments.out.join("references.R")).arg(&arguments.out).arg(&arguments.only);
        let output = r.stderr(Stdio::inherit()).output().context("cannot run Rscript")?;
        ensure!(output.status.success(), "R failed; it needs the packages survival and KMsurv");
        document.write("names.txt", &String::from_utf8(output.stdout)?)?;
    }
    let names = std::fs::read_to_string(arguments.out.join("names.txt"))
        .context("there is no earlier run to reuse")?;
    let chosen = names.lines().filter(|name| name.contains(&arguments.only));
    let audits: Vec<Audit> = chosen
        .map(|name| audit(name, arguments).with_context(|| format!("in `{name}`")))
        .collect::<Result<_>>()?;
    ensure!(!audits.is_empty(), "no data set's name holds `{}`", arguments.only);

    document.heading(&format!("Default fits to {} data sets", audits.len()));
    let mut table = Table::new([
        "Data",
        "Events",
        "Ties",
        "Reference",
        "Furthest term",
        "Gap",
        "Curve",
        "At time",
        "Late risk",
        "Kaplan-Meier",
        "Distance",
        "Converged",
    ]);
    audits.iter().for_each(|audit| table.push(&audit.cells));
    document.table(&table);
    document.paragraph(&format!(
        "A gap is in the reference's standard errors, and in brackets with under {FEWEST_EVENTS} \
         events for each coefficient. Curve and Distance are from Kaplan-Meier, with the end of its \
         95% interval at 1. Late risk is that in the last third of follow-up."
    ));
    let mut check = |what: &str, limit: f64, pick: fn(&Audit) -> Option<f64>| {
        let all = audits.iter().filter_map(|audit| Some((pick(audit)?, &audit.name)));
        if let Some((worst, name)) = all.max_by(|a, b| a.0.total_cmp(&b.0)) {
            let text = format!("the largest {what} is {worst:.2}, in `{name}` (limit {limit}).");
            document.check(worst <= limit, &text);
        }
    };
    check("gap of a coefficient", MOST_GAP, |audit| audit.gap);
    check("distance of a curve", 1.0, |audit| Some(audit.curve));
    check("distance of a late risk", 1.0, |audit| Some(audit.late));
    let unconverged = audits.iter().filter(|audit| !audit.converged).count();
    document.check(unconverged == 0, &format!("{unconverged} data sets have an unconverged fit."));
    document.finish("audit.md")
}

fn audit(name: &str, arguments: &Arguments) -> Result<Audit> {
    let path = |part: &str| arguments.out.join(format!("{name}.{part}.csv"));
    let references: Vec<Coefficient> = read(&path("coefficients"))?;
    let terms: Vec<String> = (1..=references.len()).map(|j| format!("x{j}")).collect();
    let columns = ["entry", "exit", "event"].into_iter().chain(terms.iter().map(String::as_str));
    let columns: Vec<&str> = columns.collect();
    let table = hazbayes::Table::read(path("data"), &columns, &ReadOptions::default())?;
    let mut options = FitOptions::default();
    options.sampling.seed = arguments.seed;
    let fit = |terms: &str| hazbayes::fit(&table, &format!("{RESPONSE} ~ {terms}"), &options);

    let summary = fit(&terms.join(" + "))?.summary();
    let is_grouped = summary.ties == Ties::Grouped;
    let by_period = is_grouped && references.iter().all(|reference| reference.grouped.is_some());
    let gaps = references.iter().zip(&summary.coefficients).map(|(reference, ours)| {
        let grouped = reference.grouped.zip(reference.grouped_se).filter(|_| by_period);
        let (estimate, error) = grouped.unwrap_or((reference.cox, reference.cox_se));
        ((ours.posterior.mean - estimate) / error, &reference.term)
    });
    let (gap, term) = gaps.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs())).context("no terms")?;
    let is_judged = summary.events >= FEWEST_EVENTS * references.len();

    let alone = fit("1")?;
    let mut points: Vec<Survival> = read(&path("curve"))?;
    let (count, every) = (points.len(), points.len().div_ceil(MOST_TIMES));
    let mut indices = 0..;
    points.retain(|_| indices.next().is_some_and(|i| i % every == 0 || i + 10 >= count));
    let fitted = survival(&alone, &points)?;
    let distances =
        points.iter().zip(fitted).map(|(point, ours)| (point.distance(ours), point.time));
    let (curve, time) = distances.max_by(|a, b| a.0.total_cmp(&b.0)).context("no curve")?;
    let late: Vec<Survival> = read(&path("late"))?;
    let (ours, theirs) = (survival(&alone, &late)?[0], &late[0]);

    let converged = summary.converged && alone.converged();
    let cells = vec![
        name.into(),
        summary.events.to_string(),
        if is_grouped { "grouped" } else { "exact" }.into(),
        if by_period { "cloglog" } else { "coxph" }.into(),
        term.clone(),
        if is_judged { format!("{gap:.2}") } else { format!("({gap:.2})") },
        format!("{curve:.2}"),
        format!("{time:.1}"),
        format!("{:.4}", 1.0 - ours),
        format!("{:.4}", 1.0 - theirs.surv),
        format!("{:.2}", theirs.distance(ours)),
        if converged { "yes" } else { "NO" }.into(),
    ];
    let gap = is_judged.then_some(gap.abs());
    Ok(Audit { name: name.into(), cells, gap, curve, late: theirs.distance(ours), converged })
}

/// The fit's counterpart of each of some estimates that share their start.
fn survival(fit: &Fit, points: &[Survival]) -> Result<Vec<f64>> {
    // Kaplan-Meier at a time that was rounded down is survival to the end of its period.
    let shift = match fit.summary().rounding {
        Some(Rounding { direction: Rounded::Down, step, .. }) => step.unwrap_or(0.0),
        _ => 0.0,
    };
    let start = points.first().context("R gave no estimate")?.start;
    let options = PredictOptions {
        times: points.iter().map(|point| point.time + shift).collect(),
        given: Some(if start > 0.0 { start + shift } else { 0.0 }),
        ..PredictOptions::default()
    };
    Ok(fit.predict(None, &options, &())?.predictions.iter().map(|p| p.mean).collect())
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let rows = csv::Reader::from_path(path).and_then(|mut file| file.deserialize().collect());
    rows.with_context(|| format!("cannot read {}", path.display()))
}
