//! A finished study, as numbers, tables and plots.

use std::cmp::Reverse;

use hazbayes::Results;
use hazbayes_report::{Figure, Layer, Panel, Table};
use serde::Serialize;

use crate::study::{Outcome, Replication, Term};
use crate::{CoefficientMeasures, CurveMeasures, Measure, Study};

const ESTIMATE: &str = "Mean estimate and 95% band";

/// The results of a study.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StudyResults {
    /// One for each sample size and model.
    pub cells: Vec<Cell>,
    /// Which fits failed or did not converge.
    pub notes: Vec<String>,
}

/// One model at one sample size.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cell {
    /// The sample size.
    pub n: usize,
    /// The model's name.
    pub model: String,
    /// The number of data sets.
    pub replications: usize,
    /// Fits that gave no result, and so are in no figure.
    pub failed: usize,
    /// Fits that did not converge, which are in every figure.
    pub unconverged: usize,
    /// The mean LPML, if the model asked for criteria.
    pub lpml: Option<Measure>,
    /// The share of data sets on which it had the highest LPML.
    pub wins: Option<Measure>,
    /// The constant coefficients, and γ if estimated.
    pub coefficients: Vec<CoefficientMeasures>,
    /// The curves.
    pub curves: Vec<CurveMeasures>,
}

impl StudyResults {
    /// `replications` are in the order of the study's jobs.
    pub(crate) fn new(study: &Study, replications: &[Replication]) -> Self {
        let mut results = Self { cells: Vec::new(), notes: Vec::new() };
        for &n in &study.simulator.design().sample_sizes {
            let sized: Vec<&Replication> =
                replications.iter().filter(|r| r.job.size == n).collect();
            for model in 0..study.models.len() {
                let cell = Cell::new(study, model, n, &sized);
                let place = format!("of {} fits of `{}` at n = {n}", sized.len(), cell.model);
                if let Some(reason) = sized.iter().find_map(|r| r.fits[model].as_ref().err()) {
                    results.notes.push(format!(
                        "{} {place} failed and are left out. The first: {reason}",
                        cell.failed
                    ));
                }
                if cell.unconverged > 0 {
                    results.notes.push(format!(
                        "{} {place} did not converge; they are included.",
                        cell.unconverged
                    ));
                }
                results.cells.push(cell);
            }
        }
        results
    }

    /// The tables of fits, coefficients and curves, leaving out those with no rows. Monte Carlo
    /// standard errors are in brackets.
    pub fn tables(&self) -> Vec<Table> {
        let optional =
            |measure: Option<Measure>| measure.map_or(String::new(), |measure| measure.to_string());
        let mut fits =
            Table::new(["n", "Model", "Data sets", "Failed", "Unconverged", "LPML", "Wins"]);
        let mut constants = Table::new([
            "n", "Model", "Term", "Truth", "Bias", "SD", "SEE", "Coverage", "Power", "ESS",
        ]);
        let mut curves =
            Table::new(["n", "Model", "Curve", "ISE", "Coverage", "Variation", "One piece", "ESS"]);
        for cell in &self.cells {
            let row =
                |rest: Vec<String>| [vec![cell.n.to_string(), cell.model.clone()], rest].concat();
            let counts =
                [cell.replications, cell.failed, cell.unconverged].map(|count| count.to_string());
            fits.push(row([&counts[..], &[cell.lpml, cell.wins].map(optional)].concat()));
            for c in &cell.coefficients {
                let measures =
                    [c.bias, c.sd, c.see, c.coverage, c.power].map(|measure| measure.to_string());
                constants.push(row([
                    &[c.name.clone(), c.truth.to_string()],
                    &measures[..],
                    &[format!("{:.0}", c.ess)],
                ]
                .concat()));
            }
            for c in &cell.curves {
                let measures =
                    [Some(c.ise), Some(c.coverage), Some(c.variation), c.one_piece].map(optional);
                curves.push(row([
                    std::slice::from_ref(&c.name),
                    &measures,
                    &[format!("{:.0}", c.ess)],
                ]
                .concat()));
            }
        }
        let has_constants = self.cells.iter().any(|cell| !cell.coefficients.is_empty());
        [Some(fits), has_constants.then_some(constants), self.curves().next().map(|_| curves)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Each curve's mean estimate and band against the truth, if there are curves. A row has one
    /// covariate under each model, where the panels allow.
    pub fn figure(&self) -> Option<Figure> {
        let mut curves: Vec<_> = self.curves().collect();
        let count = |name: &str| self.curves().filter(|(_, curve)| curve.name == name).count();
        curves.sort_by_key(|&(_, curve)| (Reverse(count(&curve.name)), &curve.name));
        let columns = count(&curves.first()?.1.name).min(3);
        let panels = curves.into_iter().map(|(cell, curve)| {
            Panel::new("Time", format!("Effect of {}", curve.name))
                .title(format!("{}, n = {}", cell.model, cell.n))
                .layer(Layer::band(&curve.times, &curve.lower, &curve.upper).label(ESTIMATE))
                .layer(Layer::line(&curve.times, &curve.mean).label(ESTIMATE))
                .layer(Layer::line(&curve.times, &curve.truth).series(1).neutral().label("Truth"))
        });
        Some(
            Figure::new(panels)
                .columns(columns)
                .panel_height(200)
                .description("Estimated and true effects"),
        )
    }

    fn curves(&self) -> impl Iterator<Item = (&Cell, &CurveMeasures)> {
        self.cells.iter().flat_map(|cell| cell.curves.iter().map(move |curve| (cell, curve)))
    }
}

impl Results for StudyResults {
    fn to_text(&self) -> String {
        let tables: String = self.tables().iter().map(|table| format!("{table}\n")).collect();
        tables + "Monte Carlo standard errors are in brackets.\n"
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}

impl Cell {
    fn new(study: &Study, model: usize, n: usize, replications: &[&Replication]) -> Self {
        let outcomes: Vec<&Outcome> =
            replications.iter().filter_map(|r| r.fits[model].as_ref().ok()).collect();
        let has_lpml = outcomes.iter().any(|outcome| outcome.lpml.is_some());
        let won = |replication: &&Replication| {
            let lpml =
                |fit: &Result<Outcome, String>| fit.as_ref().ok().and_then(|outcome| outcome.lpml);
            let own = lpml(&replication.fits[model]);
            f64::from(own.is_some() && replication.fits.iter().all(|fit| lpml(fit) <= own))
        };
        let mut cell = Self {
            n,
            model: study.models[model].0.name.clone(),
            replications: replications.len(),
            failed: replications.len() - outcomes.len(),
            unconverged: outcomes.iter().filter(|outcome| !outcome.converged).count(),
            lpml: has_lpml
                .then(|| Measure::mean(outcomes.iter().filter_map(|outcome| outcome.lpml))),
            wins: has_lpml.then(|| Measure::mean(replications.iter().map(won))),
            coefficients: Vec::new(),
            curves: Vec::new(),
        };
        for first in outcomes.first().iter().flat_map(|outcome| &outcome.terms) {
            let Some(truth) = study.truth(&first.name) else { continue };
            let is_same = |term: &&Term| {
                term.name == first.name && term.estimates.len() == first.estimates.len()
            };
            let fits: Vec<&Term> =
                outcomes.iter().filter_map(|outcome| outcome.terms.iter().find(is_same)).collect();
            match (first.estimates.len(), study.curve_times()) {
                (1, _) => cell.coefficients.push(CoefficientMeasures::new(&fits, truth.at(0.0))),
                (count, times) if count == times.len() => {
                    cell.curves.push(CurveMeasures::new(&fits, &truth, times))
                }
                _ => {}
            }
        }
        cell
    }
}
