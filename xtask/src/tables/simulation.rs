//! Tables 1 to 3: the Box-Cox paper's simulations.

use anyhow::{Context, Result};
use hazbayes_mcmc::{derive_seed, quantile};
use hazbayes_report::Table;
use hazbayes_study::{Cell, Censoring, CoefficientMeasures, Design, Study, TimeFunction};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Arguments, FULL_RUN, Tables, read_csv};
use crate::document::Document;
use crate::progress::Bar;

/// A table's number, γ, the power of time in the baseline, and the share censored.
const DESIGNS: [(u8, f64, u8, f64); 6] = [
    (1, 0.5, 1, 0.2),
    (1, 0.5, 1, 0.0),
    (2, 0.5, 2, 0.2),
    (2, 0.5, 2, 0.0),
    (3, 0.0, 2, 0.2),
    (3, 1.0, 2, 0.2),
];
const ROWS_IN_A_READING: usize = 36;

#[derive(Clone, Deserialize, Serialize)]
struct Figures {
    table: u8,
    gamma: f64,
    baseline: String,
    n: usize,
    censoring: f64,
    parameter: String,
    bias: f64,
    sd: f64,
    see: f64,
    cp: f64,
}

impl Figures {
    fn twin<'a>(&self, others: &'a [Self]) -> Result<&'a Self> {
        let key = |row: &Self| (row.table, row.gamma, row.n, row.censoring, row.parameter.clone());
        others
            .iter()
            .find(|other| key(other) == key(self))
            .context("a cell has no reference figures")
    }
}

struct Row {
    figures: Figures,
    measures: CoefficientMeasures,
    cell: Cell,
}

pub(super) fn run(arguments: &Arguments, tables: &mut Tables) -> Result<()> {
    let base = arguments.box_cox_design()?;
    let wanted: Vec<_> = DESIGNS
        .iter()
        .zip(0..)
        .filter(|(design, _)| arguments.wants(&design.0.to_string()))
        .collect();
    let bar = Bar::new("Tables 1 to 3", wanted.len() * base.sample_sizes.len() * base.replications);
    let (mut rows, mut notes) = (Vec::new(), Vec::new());
    for (&(table, gamma, power, censoring), index) in wanted {
        let design = Design {
            seed: derive_seed(base.seed, &[index]),
            gamma,
            baseline: TimeFunction::Power { scale: 2.0, power: power.into() },
            censoring: Some(Censoring::Share(censoring)),
            ..base.clone()
        };
        let results = Study::new(design)?.run(&bar)?;
        notes.extend(
            results
                .notes
                .iter()
                .map(|note| format!("Table {table}, γ = {gamma}, {censoring} censored: {note}")),
        );
        for cell in &results.cells {
            rows.extend(cell.coefficients.iter().map(|measures| {
                let CoefficientMeasures { name, bias, sd, see, coverage, .. } = measures;
                let (baseline, parameter) =
                    (if power == 1 { "2t" } else { "2t^2" }.into(), name.replace('z', "beta"));
                let [bias, sd, see, cp] = [bias, sd, see, coverage].map(|measure| measure.value);
                let figures = Figures {
                    table,
                    gamma,
                    baseline,
                    n: cell.n,
                    censoring,
                    parameter,
                    bias,
                    sd,
                    see,
                    cp,
                };
                Row { figures, measures: measures.clone(), cell: cell.clone() }
            }));
        }
    }
    drop(bar);

    let published: Vec<Figures> =
        read_csv(include_str!("../../reference/tables-1-3-published.csv"))?;
    for reading in base.models.iter().map(|model| model.name.as_str()) {
        let rows: Vec<&Row> = rows.iter().filter(|row| row.cell.model == reading).collect();
        for rows in rows.chunk_by(|a, b| a.figures.table == b.figures.table) {
            show(rows, &published, tables)?;
        }
        if !rows.is_empty() {
            judge(reading, &rows, arguments.replications, &mut tables.document)?;
        }
    }
    notes.iter().for_each(|note| tables.document.paragraph(note));
    Ok(())
}

fn show(rows: &[&Row], published: &[Figures], tables: &mut Tables) -> Result<()> {
    let Row { figures, cell, .. } = rows[0];
    let (table, baseline, reading, replications) =
        (figures.table, &figures.baseline, &cell.model, cell.replications);
    tables.document.heading(&format!(
        "Table {table}, `{reading}`: baseline {baseline}, {replications} replications"
    ));
    let header =
        ["γ", "Censored", "n", "", "Bias", "paper", "SD", "paper", "SEE", "paper", "CP", "paper"];
    let mut shown = Table::new(header);
    for Row { figures, measures, cell } in rows {
        let paper = figures.twin(published)?;
        let place = [
            figures.gamma.to_string(),
            format!("{}%", 100.0 * figures.censoring),
            cell.n.to_string(),
            figures.parameter.clone(),
        ];
        let pairs = [
            (measures.bias, paper.bias),
            (measures.sd, paper.sd),
            (measures.see, paper.see),
            (measures.coverage, paper.cp),
        ];
        shown.push(
            place.into_iter().chain(
                pairs
                    .into_iter()
                    .flat_map(|(ours, paper)| [format!("{ours:.3}"), format!("{paper:.3}")]),
            ),
        );

        let extras = json!({
            "reading": reading, "replications": replications, "failed": cell.failed, "unconverged": cell.unconverged,
            "bias_mcse": measures.bias.error, "sd_mcse": measures.sd.error, "see_mcse": measures.see.error,
            "cp_mcse": measures.coverage.error, "median_ess": measures.ess,
            "published": { "bias": paper.bias, "sd": paper.sd, "see": paper.see, "cp": paper.cp },
        });
        let mut row = json!(figures);
        extras
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| row[name] = value.clone());
        tables.rows.push(row);
    }
    tables.document.table(&shown);
    Ok(())
}

fn judge(reading: &str, rows: &[&Row], replications: usize, document: &mut Document) -> Result<()> {
    // Each cell has a row for each of the two coefficients.
    let total =
        |count: fn(&Cell) -> usize| rows.iter().map(|row| count(&row.cell)).sum::<usize>() / 2;
    let ess = quantile(&mut rows.iter().map(|row| row.measures.ess).collect::<Vec<_>>(), 0.5);
    document.paragraph(&format!(
        "Monte Carlo errors are in brackets. Of {} fits, {} failed and {} did not converge. The median ESS of a coefficient was {ess:.0}.",
        total(|cell| cell.replications),
        total(|cell| cell.failed),
        total(|cell| cell.unconverged),
    ));
    if replications < FULL_RUN {
        document
            .paragraph(&format!("Limits are checked only with {FULL_RUN} replications or more."));
    } else if reading == "matched" {
        let reference: Vec<Figures> =
            read_csv(include_str!("../../reference/tables-1-3-matched.csv"))?;
        let (mut bias, mut see) = (0f64, 0f64);
        for Row { figures, .. } in rows {
            let other = figures.twin(&reference)?;
            bias = bias.max((figures.bias - other.bias).abs() / other.sd);
            see = see.max(100.0 * (figures.see / other.see - 1.0).abs());
        }
        let text = format!(
            "against an independent run, bias is within {bias:.2} SD (limit 0.25) and SEE within {see:.1}% (limit 5%)."
        );
        document.check(bias <= 0.25 && see <= 5.0, &text);
    } else if reading == "default" {
        let coverages = rows.iter().map(|row| row.figures.cp);
        let (mean, least) =
            (coverages.clone().sum::<f64>() / rows.len() as f64, coverages.fold(1.0, f64::min));
        let text = format!(
            "mean coverage is {mean:.3} (limits 0.93 to 0.97 over all three tables) and the least is {least:.3} (limit 0.89)."
        );
        document.check(
            least >= 0.89 && (rows.len() < ROWS_IN_A_READING || (0.93..=0.97).contains(&mean)),
            &text,
        );
    }
    Ok(())
}
