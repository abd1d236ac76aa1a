//! Ranking fits to the same data by how well they predict a subject left out.

use hazbayes_models::{Criteria, Pointwise, total_and_error};
use hazbayes_report::Table;
use serde::Serialize;

use crate::fit::Record;
use crate::format::{counted, fixed, wrapped};
use crate::summary::pareto_note;
use crate::{AnyFit, Error, Fit, Results, Rounding};

/// Fits ranked by PSIS-LOO, the best first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The fits.
    pub models: Vec<Ranked>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// One fit in a [`Comparison`]. Differences are from the first fit, subject by subject.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranked {
    /// The fit's name.
    pub name: String,
    /// The expected log predictive density by PSIS-LOO.
    pub elpd_loo: f64,
    /// Its difference from the first fit's.
    pub elpd_diff: f64,
    /// The standard error of that difference.
    pub se_diff: f64,
    /// The log pseudo-marginal likelihood.
    pub lpml: f64,
    /// Its difference from the first fit's.
    pub lpml_diff: f64,
    /// The standard error of that difference.
    pub lpml_se_diff: f64,
    /// PSIS-LOO's effective number of parameters.
    pub p_loo: f64,
    /// WAIC.
    pub waic: f64,
    /// DIC.
    pub dic: f64,
    /// The number of subjects whose Pareto k is too high.
    pub high_pareto_k: f64,
    /// Whether the fit converged.
    pub converged: bool,
}

/// Ranks named fits. Each needs its criteria, and all must be fits to the same rows, with tied
/// times read in the same way.
pub fn compare(fits: &[(&str, &Fit)]) -> Result<Comparison, Error> {
    let entries = fits.iter().map(|&(name, fit)| {
        let Record { fingerprint, rounding, .. } = fit.record;
        let (criteria, converged) = (fit.require_criteria(name), fit.converged());
        (name, Entry { rows: fit.account().rows, fingerprint, rounding, criteria, converged })
    });
    compare_entries(entries.collect())
}

impl AnyFit {
    /// Ranks named fits, as [`compare`] does.
    pub fn compare(fits: &[(&str, &Self)]) -> Result<Comparison, Error> {
        let entries = fits.iter().map(|&(name, fit)| {
            let entry = Entry {
                rows: fit.account().rows,
                fingerprint: fit.fingerprint(),
                rounding: fit.parts().iter().find_map(|part| part.record.rounding),
                criteria: fit.require_criteria(name),
                converged: fit.converged(),
            };
            (name, entry)
        });
        compare_entries(entries.collect())
    }
}

/// What a comparison needs to know of a fit.
struct Entry<'a> {
    rows: usize,
    fingerprint: u32,
    rounding: Option<Rounding>,
    criteria: Result<&'a Criteria, Error>,
    converged: bool,
}

fn compare_entries(fits: Vec<(&str, Entry)>) -> Result<Comparison, Error> {
    Error::unless(fits.len() > 1, "give at least two fits to compare")?;
    let (first_name, Entry { rows: first_rows, fingerprint, rounding, .. }) = fits[0];
    let mut entries = Vec::new();
    for (name, fit) in fits {
        let rows = fit.rows;
        let detail = if rows == first_rows {
            "their times, events, weights, subjects or order of rows differ".into()
        } else {
            format!(
                "they use {first_rows} and {rows} rows. If missing values dropped rows from one, \
                 remove those rows and fit both again"
            )
        };
        Error::unless(
            rows == first_rows && fit.fingerprint == fingerprint,
            format!("{first_name} and {name} are fits to different data: {detail}"),
        )?;
        let reading = |rounding: Option<Rounding>| match rounding {
            Some(rounding) => format!("grouped into {}", counted(rounding.periods, "period")),
            None => "exact".into(),
        };
        Error::unless(
            fit.rounding == rounding,
            format!(
                "{first_name} reads event times as {} and {name} as {}, so their criteria are not \
                 comparable. Fit both with the same `ties`",
                reading(rounding),
                reading(fit.rounding)
            ),
        )?;
        entries.push((name, fit.criteria?, fit.converged));
    }
    Ok(Comparison::rank(entries))
}

impl Comparison {
    /// Ranks entries of a name, criteria, and whether the fit converged.
    pub(crate) fn rank(mut entries: Vec<(&str, &Criteria, bool)>) -> Self {
        entries.sort_by(|a, b| b.1.elpd_loo.total_cmp(&a.1.elpd_loo));
        let (mut models, mut notes) = (Vec::new(), Vec::new());
        for &(name, criteria, converged) in &entries {
            let difference = |pick: fn(&Pointwise) -> f64| {
                let pairs = criteria.pointwise.iter().zip(&entries[0].1.pointwise);
                total_and_error(pairs.map(|(own, best)| (own.weight, pick(own) - pick(best))))
            };
            let (elpd_diff, se_diff) = difference(|subject| subject.elpd_loo);
            let (lpml_diff, lpml_se_diff) = difference(|subject| subject.log_cpo);
            let &Criteria { elpd_loo, lpml, p_loo, waic, dic, high_pareto_k, .. } = criteria;
            models.push(Ranked {
                name: name.into(),
                elpd_loo,
                elpd_diff,
                se_diff,
                lpml,
                lpml_diff,
                lpml_se_diff,
                p_loo,
                waic,
                dic,
                high_pareto_k,
                converged,
            });
            if !converged {
                notes.push(format!(
                    "{name}: The chains did not converge, so do not rely on its rank."
                ));
            }
            notes.extend(pareto_note(criteria).map(|note| format!("{name}: {note}")));
        }
        Self { models, notes }
    }

    /// Whether every fit converged.
    pub fn converged(&self) -> bool {
        self.models.iter().all(|model| model.converged)
    }
}

impl Results for Comparison {
    fn to_text(&self) -> String {
        let header =
            ["fit", "PSIS-LOO", "difference", "SE", "LPML", "difference", "SE", "WAIC", "DIC"];
        let mut table = Table::new(header);
        for m in &self.models {
            let numbers = [
                m.elpd_loo,
                m.elpd_diff,
                m.se_diff,
                m.lpml,
                m.lpml_diff,
                m.lpml_se_diff,
                m.waic,
                m.dic,
            ];
            table.push([m.name.clone()].into_iter().chain(numbers.map(|number| fixed(number, 1))));
        }
        let advice = "The best is first. A difference under 4, or under twice its standard error \
                      (SE), is weak evidence.";
        format!("{table}\n\n{}", wrapped("", advice))
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
