//! The emergence of tooth 24 in the Signal Tandmobiel study (Vanobbergen et al., 2000).

use std::path::Path;

use anyhow::Result;
use hazbayes::{Fit, FitOptions, ReadOptions, Settings};
use hazbayes_mcmc::Summary;
use hazbayes_report::{Figure, Layer, Panel, Table};
use hazbayes_study::ModelDesign;
use serde::Deserialize;
use serde_json::json;

use super::{Arguments, Tables, read_csv, with_dynamic_paper_priors};

pub(super) const HOW_TO_EXPORT: &str = "For the tooth analysis, export its data with `Rscript -e 'data(tooth, package = \"dynsurv\"); write.csv(tooth, \"tooth24.csv\")'` and pass `--tooth tooth24.csv`.";

/// Each model, with its LPML from an independent sampler.
const MODELS: [(&str, f64); 3] =
    [("constant", -5518.0), ("varying", -5494.0), ("dynamic", -5492.0)];
const COVARIATES: [&str; 2] = ["sex", "dmf"];
/// Time in the file is age less this.
const AGE_AT_ZERO: f64 = 5.0;
/// The ends of the intervals, in tenths of a year; the last is open-ended.
const ENDS: std::ops::RangeInclusive<u8> = 11..=74;

#[derive(Deserialize)]
struct Reference {
    mean: f64,
    sd: f64,
}

pub(super) fn read(path: &Path) -> Result<hazbayes::Table> {
    Ok(hazbayes::Table::read(path, &["left", "right", "sex", "dmf"], &ReadOptions::default())?)
}

pub(super) fn run(
    arguments: &Arguments,
    data: &hazbayes::Table,
    tables: &mut Tables,
) -> Result<()> {
    tables.document.heading("Tooth 24, under the dynamic Cox paper's priors");
    let fits = MODELS
        .iter()
        .map(|(effects, _)| fit(arguments, data, effects))
        .collect::<Result<Vec<Fit>>>()?;
    let mut shown = Table::new(["Effects", "LPML", "Independent sampler", "Converged"]);
    let mut lpml_gap = 0f64;
    for ((effects, expected), fit) in MODELS.iter().zip(&fits) {
        let lpml = fit.criteria().map_or(f64::INFINITY, |criteria| criteria.lpml);
        lpml_gap = lpml_gap.max((lpml - expected).abs());
        shown.push([
            *effects,
            &*format!("{lpml:.1}"),
            &expected.to_string(),
            if fit.converged() { "yes" } else { "NO" },
        ]);
        tables.rows.push(json!({ "table": "tooth", "model": effects, "lpml": lpml, "converged": fit.converged(), "curves": fit.summary().curves }));
    }
    tables.document.table(&shown);

    let curve = |j: usize| {
        (0..ENDS.count())
            .map(|k| *fits[2].posterior().coefficient_summary(j, k))
            .collect::<Vec<_>>()
    };
    let curves = [curve(0), curve(1)];
    let ages: Vec<f64> =
        [10].into_iter().chain(ENDS).map(|tenths| AGE_AT_ZERO + f64::from(tenths) / 10.0).collect();
    let mut shown = Table::new(["Age", "sex (girl)", "dmf"]);
    for k in (4..ENDS.count()).step_by(5) {
        let cell = |s: &Summary| format!("{:.2} ({:.2}, {:.2})", s.mean, s.lower, s.upper);
        shown.push([format!("{:.1}", ages[k + 1]), cell(&curves[0][k]), cell(&curves[1][k])]);
    }
    tables.document.paragraph("The dynamic model's log hazard ratios, with 95% intervals:");
    tables.document.table(&shown);
    let panels = COVARIATES.iter().zip(&curves).map(|(name, curve)| {
        let [mean, lower, upper] =
            [|s: &Summary| s.mean, |s: &Summary| s.lower, |s: &Summary| s.upper]
                .map(|part| curve.iter().map(part).collect::<Vec<_>>());
        let layers = [
            Layer::horizontal(0.0),
            Layer::step_band(&ages, &lower, &upper),
            Layer::step(&ages, &mean),
        ];
        Panel::new("Age in years", "Log hazard ratio").title(*name).layers(layers)
    });
    tables
        .document
        .figure("tooth", &Figure::new(panels).description("The effects of sex and dmf by age"))?;

    let reference: Vec<Reference> = read_csv(include_str!("../../reference/tooth24-dynamic.csv"))?;
    let gaps = curves
        .iter()
        .flatten()
        .zip(&reference)
        .map(|(ours, theirs)| (ours.mean - theirs.mean).abs() / theirs.sd);
    let gap = gaps.fold(0.0, f64::max);
    let text = format!(
        "against an independent sampler, the curves are within {gap:.2} SD (limit 0.2) and LPML within {lpml_gap:.1} (limit 4)."
    );
    tables.document.check(gap <= 0.2 && lpml_gap <= 4.0, &text);
    Ok(())
}

fn fit(arguments: &Arguments, data: &hazbayes::Table, effects: &str) -> Result<Fit> {
    let mut options = json!(with_dynamic_paper_priors(ModelDesign::default()).options);
    options["cuts"] = ENDS.take(ENDS.count() - 1).map(|tenths| f64::from(tenths) / 10.0).collect();
    let options = FitOptions::from_json(&options.to_string())?
        .with("effects", effects)?
        .with("criteria", true)?;
    let options = options
        .with("draws", 1000)?
        .with("thin", 10)?
        .with("sampler", &arguments.sampler)?
        .with("seed", arguments.seed)?;
    // dynsurv codes a child whose tooth had not emerged with this right end.
    let options = options.with("no-event", 999)?;
    Ok(hazbayes::fit(data, "Surv(left, right, type=\"interval2\") ~ sex + dmf", &options)?)
}
