//! `cargo xtask reproduce-tables`.

mod channing;
mod dynamic;
mod simulation;
mod tooth;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use hazbayes_study::{Design, ModelDesign};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::document::Document;

/// Limits on simulated figures hold only at the size of the runs that they come from.
const FULL_RUN: usize = 500;

#[derive(clap::Args)]
pub struct Arguments {
    /// A table to make; may be repeated [default: 1 to 4, and tooth when its file is given]
    #[arg(long = "table", value_name = "T", value_parser = ["1", "2", "3", "4", "dynamic", "tooth"])]
    tables: Vec<String>,
    /// The priors of Tables 1 to 4
    #[arg(long, default_value = "matched")]
    reading: Reading,
    /// Data sets for each cell
    #[arg(long, value_name = "N", default_value_t = FULL_RUN)]
    replications: usize,
    /// The sampler
    #[arg(long, default_value = "auto", value_parser = ["auto", "arms"])]
    sampler: String,
    /// The seed
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The tooth data of the R package dynsurv, as CSV
    #[arg(long, value_name = "FILE")]
    tooth: Option<PathBuf>,
    /// The folder for the JSON, Markdown and SVG files
    #[arg(long, value_name = "DIR", default_value = "target/tables")]
    out: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Reading {
    Matched,
    AsWritten,
    Default,
    All,
}

const READINGS: [(Reading, &str); 3] = [
    (
        Reading::Matched,
        "`matched` is inferred from the published numbers and is not confirmed by the authors. It \
         departs from the paper's text: each baseline hazard is Gamma(0.001, 0.001) and at least \
         0.01, where the paper has Gamma(2, 0.001); and each coefficient is at least 0, where the \
         paper has no bound and a conditional-marginal prior. Those bounds, not the data, are why \
         the first coefficient's SEE is so small and why Table 4's intervals leave out zero.",
    ),
    (
        Reading::AsWritten,
        "`as-written` has the priors that the paper states: Gamma(2, rate 0.001) on each baseline \
         hazard, and N(0, 10000) on the coefficients, conditional-marginal on the first. They do \
         not give the paper's tables.",
    ),
    (
        Reading::Default,
        "`default` has the priors and cuts that hazbayes uses unless told otherwise.",
    ),
];

/// The output so far.
struct Tables {
    document: Document,
    rows: Vec<Value>,
}

impl Arguments {
    fn wants(&self, table: &str) -> bool {
        if self.tables.is_empty() {
            table != "dynamic"
        } else {
            self.tables.iter().any(|t| t == table)
        }
    }

    fn reads(&self, reading: Reading) -> bool {
        [reading, Reading::All].contains(&self.reading)
    }

    /// A design with the sampler, seed and replications asked for.
    fn design(&self, toml: &str) -> Result<Design> {
        let mut design =
            Design { seed: self.seed, replications: self.replications, ..Design::from_toml(toml)? };
        for model in &mut design.models {
            model.options.insert("sampler".into(), json!(self.sampler));
        }
        Ok(design)
    }

    /// The Box-Cox paper's design, with a model for each reading asked for.
    fn box_cox_design(&self) -> Result<Design> {
        let mut design = self.design(include_str!("../../../studies/box-cox.toml"))?;
        design.models.retain(|model| {
            Reading::from_str(&model.name, false).is_ok_and(|reading| self.reads(reading))
        });
        Ok(design)
    }
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    ensure!(arguments.replications >= 2, "--replications must be at least 2");
    let tooth = arguments
        .tooth
        .as_deref()
        .filter(|_| arguments.wants("tooth"))
        .map(tooth::read)
        .transpose()?;
    let mut tables = Tables { document: Document::new(&arguments.out)?, rows: Vec::new() };
    if ["1", "2", "3", "4"].iter().any(|table| arguments.wants(table)) {
        tables.document.heading("The Box-Cox paper");
        for (_, meaning) in READINGS.iter().filter(|(reading, _)| arguments.reads(*reading)) {
            tables.document.paragraph(meaning);
        }
    }
    simulation::run(arguments, &mut tables)?;
    if arguments.wants("4") {
        channing::run(arguments, &mut tables)?;
    }
    if arguments.wants("dynamic") {
        dynamic::run(arguments, &mut tables)?;
    }
    match tooth {
        Some(table) => tooth::run(arguments, &table, &mut tables)?,
        None if arguments.wants("tooth") => tables.document.paragraph(tooth::HOW_TO_EXPORT),
        None => {}
    }
    tables
        .document
        .write("tables.json", &serde_json::to_string_pretty(&json!({ "rows": tables.rows }))?)?;
    tables.document.finish("tables.md")
}

fn read_csv<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    Ok(csv::Reader::from_reader(text.as_bytes()).deserialize().collect::<Result<_, _>>()?)
}

/// The priors that the dynamic Cox paper's own software uses.
fn with_dynamic_paper_priors(mut model: ModelDesign) -> ModelDesign {
    let priors = [
        ("baseline_prior", "gamma(0.1, 0.1)"),
        ("coef_prior", "normal(0, 1)"),
        ("step_prior", "inv_gamma(2, 1)"),
        ("pieces_prior", "uniform"),
    ];
    model.options.extend(priors.map(|(name, prior)| (name.into(), json!(prior))));
    model
}
