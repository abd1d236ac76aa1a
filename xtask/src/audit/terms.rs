//! `cargo xtask audit-terms`: groups, clusters, weights and smooths, against `coxme` and `coxph`.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use hazbayes::{FitOptions, FitSummary, Formula, ReadOptions};
use hazbayes_report::Table;
use serde::Deserialize;

use super::{Arguments, MOST_GAP, read};
use crate::document::Document;

/// How far an adjusted SD may be from the robust standard error, as a share of it.
const MOST_SD_ERROR: f64 = 0.1;
/// How far a smooth may be from `pspline`, whose smoothness is fixed, in its standard errors.
const MOST_SMOOTH_GAP: f64 = 2.0;

#[derive(Deserialize)]
struct Case {
    name: String,
    formula: String,
    weights: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Coefficient,
    /// A coefficient whose standard error is robust.
    Robust,
    /// The SD of a group term.
    Sd,
    /// A smooth at `x`.
    Smooth,
}

#[derive(Deserialize)]
struct Reference {
    kind: Kind,
    term: String,
    x: Option<f64>,
    estimate: f64,
    se: Option<f64>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let mut document = Document::new(&arguments.out)?;
    if !arguments.reuse {
        document.write("terms.R", include_str!("terms.R"))?;
        let mut r = Command::new("Rscript");
        r.arg(arguments.out.join("terms.R")).arg(&arguments.out);
        let output = r.stderr(Stdio::inherit()).output().context("cannot run Rscript")?;
        ensure!(output.status.success(), "R failed; it needs the packages survival and coxme");
        document.write("terms.csv", &String::from_utf8(output.stdout)?)?;
    }
    let mut cases: Vec<Case> = read(&arguments.out.join("terms.csv"))?;
    cases.retain(|case| case.name.contains(&arguments.only));
    ensure!(!cases.is_empty(), "no data set's name holds `{}`", arguments.only);

    let mut table = Table::new(["Data", "Quantity", "hazbayes", "R", "Gap", "Agrees"]);
    let (mut disagreeing, mut unconverged) = (0, 0);
    for case in &cases {
        let summary = fit(case, arguments).with_context(|| format!("in `{}`", case.name))?;
        unconverged += usize::from(!summary.converged);
        let path = arguments.out.join(format!("{}.references.csv", case.name));
        for (index, reference) in read::<Reference>(&path)?.iter().enumerate() {
            let (cells, agrees) = reference.compare(index, &summary).context("no such term")?;
            disagreeing += usize::from(!agrees);
            let verdict = if agrees { "yes" } else { "NO" }.to_owned();
            table.push([&case.name].into_iter().chain(&cells).chain([&verdict]));
        }
    }
    document.heading(&format!("Terms in {} fits", cases.len()));
    document.table(&table);
    document.paragraph(&format!(
        "A gap is in R's standard errors. A coefficient agrees within {MOST_GAP} and a smooth \
         within {MOST_SMOOTH_GAP}. An adjusted SD must also be within {}% of the robust standard \
         error, and a group's 95% interval must hold R's SD.",
        100.0 * MOST_SD_ERROR
    ));
    document.check(disagreeing == 0, &format!("{disagreeing} quantities disagree."));
    document.check(unconverged == 0, &format!("{unconverged} fits did not converge."));
    document.finish("terms.md")
}

fn fit(case: &Case, arguments: &Arguments) -> Result<FitSummary> {
    let mut options = FitOptions::default();
    options.sampling.seed = arguments.seed;
    options.data.sampling_weights.clone_from(&case.weights);
    let formula = Formula::parse(&case.formula)?;
    let path = arguments.out.join(format!("{}.data.csv", case.name));
    let columns = options.data.columns(&formula);
    let table = hazbayes::Table::read(path, &columns, &ReadOptions::default())?;
    Ok(hazbayes::fit(&table, &case.formula, &options)?.summary())
}

impl Reference {
    /// The cells of a row, and whether the fit agrees. Coefficients go by their `index`.
    fn compare(&self, index: usize, summary: &FitSummary) -> Option<([String; 4], bool)> {
        let Self { term, estimate, .. } = self;
        if self.kind == Kind::Sd {
            let sd = summary.groups.iter().find(|group| group.name == *term)?.sd;
            let ours = format!("{:.3} ({:.3} to {:.3})", sd.mean, sd.lower, sd.upper);
            let cells = [format!("sd({term})"), ours, format!("{estimate:.3}"), String::new()];
            return Some((cells, (sd.lower..=sd.upper).contains(estimate)));
        }
        let se = self.se?;
        let (name, mean, ours, limit) = if let Some(x) = self.x {
            let smooth = summary.smooths.iter().find(|smooth| smooth.name == *term)?;
            let i = smooth.x.partition_point(|&at| at < x).clamp(1, smooth.x.len() - 1);
            let share = (x - smooth.x[i - 1]) / (smooth.x[i] - smooth.x[i - 1]);
            let mean = smooth.mean[i - 1] + share * (smooth.mean[i] - smooth.mean[i - 1]);
            (format!("s({term}) at {x:.1}"), mean, format!("{mean:.3}"), MOST_SMOOTH_GAP)
        } else {
            let ours = summary.coefficients.get(index)?.posterior;
            (term.clone(), ours.mean, format!("{:.4} ({:.4})", ours.mean, ours.sd), MOST_GAP)
        };
        let gap = (mean - estimate) / se;
        let is_as_wide = self.kind != Kind::Robust
            || (summary.coefficients[index].posterior.sd / se - 1.0).abs() <= MOST_SD_ERROR;
        let cells = [name, ours, format!("{estimate:.4} ({se:.4})"), format!("{gap:.2}")];
        Some((cells, gap.abs() <= limit && is_as_wide))
    }
}
