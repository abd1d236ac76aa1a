//! The three-covariate study of constant, varying and dynamic effects.

use std::time::Instant;

use anyhow::Result;
use hazbayes_study::{Design, Study};
use serde_json::json;

use super::{Arguments, Tables, with_dynamic_paper_priors};
use crate::progress::Bar;

pub(super) fn run(arguments: &Arguments, tables: &mut Tables) -> Result<()> {
    let ours = arguments.design(include_str!("../../../studies/three-covariate.toml"))?;
    let paper = Design {
        models: ours.models.iter().cloned().map(with_dynamic_paper_priors).collect(),
        ..ours.clone()
    };
    let designs = [("paper", "the paper's priors", paper), ("default", "the default priors", ours)];

    let trial = rayon::current_num_threads().max(2);
    if arguments.replications > 5 * trial {
        let started = Instant::now();
        for (.., design) in &designs {
            Study::new(Design { replications: trial, ..design.clone() })?.run(&())?;
        }
        let minutes =
            started.elapsed().as_secs_f64() / 60.0 * arguments.replications as f64 / trial as f64;
        eprintln!("The dynamic study will take about {minutes:.1} minutes.");
    }
    for (priors, title, design) in designs {
        let results =
            Study::new(design)?.run(&Bar::new("Dynamic study", arguments.replications))?;
        tables.document.heading(&format!("The three-covariate study, under {title}"));
        tables.document.paragraph(
            "The design is ours, after the paper's abstract, whose claim is that `dynamic` beats \
             `varying` on LPML, with smoother curves. Variation is the sum of the estimate's absolute \
             changes. Chains have a fixed length, at which the worst of 180 curve values often \
             misses the strict convergence check; the ESS column shows how precise the typical one \
             is. Monte Carlo errors are in brackets.",
        );
        results.tables().iter().for_each(|table| tables.document.table(table));
        results.notes.iter().for_each(|note| tables.document.paragraph(note));
        if let Some(figure) = results.figure() {
            tables.document.figure(&format!("dynamic-{priors}"), &figure)?;
        }
        for cell in &results.cells {
            let mut row = json!(cell);
            (row["table"], row["priors"]) = (json!("dynamic"), json!(priors));
            tables.rows.push(row);
        }
    }
    Ok(())
}
