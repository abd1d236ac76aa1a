//! Table 4 and Figure 1: the residents of Channing House.

use anyhow::{Context, Result};
use hazbayes::{Fit, FitOptions, Settings};
use hazbayes_data::Observation;
use hazbayes_mcmc::mean_and_variance;
use hazbayes_report::{Axis, Figure, Layer, Panel, Table};
use hazbayes_study::{Cohort, ModelDesign, Study};
use serde::Deserialize;
use serde_json::json;
use statrs::function::erf::erfc;

use super::{Arguments, Tables, read_csv};

/// Enough for the ends of an interval to be known to a small part of the limit that is checked.
const DRAWS: usize = 10_000;

#[derive(Deserialize)]
struct Resident {
    entry: f64,
    exit: f64,
    death: u8,
    sex: String,
}

#[derive(Deserialize)]
struct Reference {
    reading: String,
    intervals: usize,
    gamma: f64,
    estimate: f64,
    sd: f64,
    lower: f64,
    upper: f64,
}

pub(super) fn run(arguments: &Arguments, tables: &mut Tables) -> Result<()> {
    let cohort = residents()?;
    let references: Vec<Reference> = read_csv(include_str!("../../reference/table-4.csv"))?;
    let mut panels = Vec::new();
    for model in arguments.box_cox_design()?.models {
        let reading = &model.name;
        tables.document.heading(&format!(
            "Table 4, `{reading}`: men against women, {} residents",
            cohort.observations.len()
        ));
        let mut shown = Table::new([
            "K",
            "γ",
            "Estimate",
            "paper",
            "SD",
            "paper",
            "Lower",
            "paper",
            "Upper",
            "paper",
            "p",
            "Converged",
        ]);
        let mut furthest = None;
        for (intervals, gamma) in [4, 5, 6]
            .into_iter()
            .flat_map(|intervals| [0.0, 0.5, 1.0].map(|gamma| (intervals, gamma)))
        {
            let fit = fit(&cohort, &model, intervals, gamma, arguments.seed)?;
            let beta = fit.posterior().coefficient_summary(0, 0);
            let ours = [beta.mean, beta.sd, beta.lower, beta.upper];
            let p_value = erfc(beta.mean.abs() / beta.sd / std::f64::consts::SQRT_2);
            let reference = |reading: &str| {
                let found = references.iter().find(|r| {
                    (r.reading.as_str(), r.intervals, r.gamma) == (reading, intervals, gamma)
                });
                found.map(|r| [r.estimate, r.sd, r.lower, r.upper])
            };
            let paper = reference("published").context("a cell has no published figures")?;
            let numbers = ours
                .into_iter()
                .zip(paper)
                .flat_map(<[f64; 2]>::from)
                .chain([p_value])
                .map(|value| format!("{value:.4}"));
            let converged = if fit.converged() { "yes" } else { "NO" };
            shown.push(
                [intervals.to_string(), gamma.to_string()]
                    .into_iter()
                    .chain(numbers)
                    .chain([converged.into()]),
            );
            tables.rows.push(json!({
                "table": 4, "reading": reading, "intervals": intervals, "gamma": gamma, "estimate": beta.mean, "sd": beta.sd,
                "lower": beta.lower, "upper": beta.upper, "p_value": p_value, "converged": fit.converged(),
                "published": { "estimate": paper[0], "sd": paper[1], "lower": paper[2], "upper": paper[3] },
            }));
            if let Some(exact) = reference(reading) {
                let gaps = ours
                    .into_iter()
                    .zip(exact)
                    .map(|(ours, theirs)| (ours - theirs).abs() / exact[1]);
                furthest = gaps.chain(furthest).reduce(f64::max);
            }
            panels.extend(
                (intervals == 5).then(|| hazards(&fit).title(format!("γ = {gamma}, {reading}"))),
            );
        }
        tables.document.table(&shown);
        if let Some(gap) = furthest {
            tables.document.check(
                gap <= 0.1,
                &format!("every figure is within {gap:.3} SD of quadrature (limit 0.1)."),
            );
        }
    }
    let figure = Figure::new(panels)
        .columns(3)
        .description("Estimated hazards of men and women at Channing House, with K = 5");
    tables.document.figure("figure-1", &figure)
}

/// Those who entered above 786 months of age, with ages in years and `z1` marking men.
fn residents() -> Result<Cohort> {
    let mut residents: Vec<Resident> =
        read_csv(hazbayes::example("channing").context("the example is missing")?.csv)?;
    residents.retain(|resident| resident.entry > 786.0);
    let rows = residents
        .iter()
        .map(|r| Observation::followed(r.entry / 12.0, r.exit / 12.0, r.death == 1));
    let men = residents.iter().map(|resident| f64::from(resident.sex == "male")).collect();
    Ok(Cohort {
        observations: rows.collect::<Result<_, _>>()?,
        covariates: vec![("z1".into(), men)],
    })
}

fn fit(
    cohort: &Cohort,
    model: &ModelDesign,
    intervals: usize,
    gamma: f64,
    seed: u64,
) -> Result<Fit> {
    let options = FitOptions::from_json(&json!(model.options).to_string())?;
    let mut options = options.with("gamma", gamma)?.with("draws", DRAWS)?.with("seed", seed)?;
    options.coefficient_bounds.retain(|(name, _)| name == "z1");
    match model.exit_quantiles {
        Some(_) => options.cuts = Some(Study::exit_quantiles(&cohort.observations, intervals)?),
        None => options.intervals = Some(intervals),
    }
    Ok(hazbayes::fit(&cohort.table()?, &format!("{} ~ z1", Cohort::RESPONSE), &options)?)
}

fn hazards(fit: &Fit) -> Panel {
    let (posterior, structure) = (fit.posterior(), fit.posterior().structure());
    let edges =
        [&[structure.scales.first_entry], structure.grid.cuts(), &[structure.scales.last_time]]
            .concat();
    let layers =
        [("Men", 1.0), ("Women", 0.0)].into_iter().enumerate().map(|(series, (label, z))| {
            let mean = |k: usize| {
                let draws = (0..posterior.draws().total())
                    .map(|draw| posterior.log_hazard_at(draw, &[z], 0, k).exp());
                mean_and_variance(&draws.collect::<Vec<_>>()).0
            };
            Layer::step(&edges, &(0..edges.len() - 1).map(mean).collect::<Vec<_>>())
                .series(series)
                .label(label)
        });
    Panel::new("Age in years", Axis::new("Deaths a year").including(0.0)).layers(layers)
}
