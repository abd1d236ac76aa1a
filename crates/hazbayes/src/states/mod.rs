//! Several kinds of event: competing risks and multi-state models.
//!
//! Each transition is an ordinary [`Fit`], so every term and option reaches it. Those fits stay
//! private, since one cause's own survival is not the probability of anything.

mod data;
mod sample;
mod saved;
mod summary;

use std::fmt;
use std::io::{self, Write};

pub(crate) use data::fingerprint;
pub use data::{StateData, TransitionOption};
use hazbayes_data::{Account, Formula, Table};
use hazbayes_models::{Criteria, Posterior};
pub(crate) use saved::MAGIC;
use serde::{Deserialize, Serialize};
pub use summary::{StateModel, StateSummary, TransitionSummary};
pub(crate) use summary::{gather, merged_notes};

use crate::{Error, Fit, FitOptions, NamedDraws, Results, SummaryOptions, hypothesis};

/// Fits a formula that has several kinds of event.
///
/// ```
/// use hazbayes::{Column, FitOptions, PredictOptions, Settings, Table};
///
/// let table = Table::new("trial", [
///     ("months", Column::numeric(vec![3.0, 5.0, 6.0, 8.0, 9.0, 12.0, 15.0, 20.0])),
///     ("cause", Column::text(["relapse", "death", "0", "relapse", "0", "death", "relapse", "0"])),
/// ])?;
/// let formula = r#"Surv(months, cause, type="mstate") ~ 1"#;
/// let fit = hazbayes::fit_states(&table, formula, &FitOptions::default())?;
/// assert_eq!(fit.states(), ["(start)", "death", "relapse"]);
///
/// let at_a_year = fit.predict(None, &PredictOptions::default().with("times", 12)?, &())?;
/// let total: f64 = at_a_year.predictions.iter().map(|state| state.mean).sum();
/// assert!((total - 1.0).abs() < 1e-9);
/// # Ok::<(), hazbayes::Error>(())
/// ```
pub fn fit_states(table: &Table, formula: &str, options: &FitOptions) -> Result<StateFit, Error> {
    StateFit::new(&StateData::new(table, &Formula::parse(formula)?, options)?, options, &())
}

/// A fitted competing risks or multi-state model. It displays as its summary, with the notes.
#[derive(Clone, Debug)]
pub struct StateFit {
    pub(crate) record: StateRecord,
    /// One for each transition.
    pub(crate) fits: Vec<Fit>,
}

/// What a fit knows beside its transitions' fits. It is part of the saved format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StateRecord {
    pub(crate) formula: Formula,
    pub(crate) states: Vec<String>,
    pub(crate) censored: Option<String>,
    pub(crate) transitions: Vec<Transition>,
    /// The weighted number of rows spent in each state.
    pub(crate) at_risk: Vec<f64>,
    pub(crate) account: Account,
    pub(crate) criteria: Option<Criteria>,
    /// A checksum of the responses, states, weights and subjects.
    pub(crate) fingerprint: u32,
}

/// A change of state that the data show.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    /// The place of the state that it leaves among [`StateFit::states`].
    pub from: usize,
    /// The place of the state that it enters.
    pub to: usize,
    /// How often it happens, counting weights.
    pub events: f64,
}

impl Transition {
    /// Its name, as in `ill -> dead`.
    pub fn label(&self, states: &[String]) -> String {
        format!("{} -> {}", states[self.from], states[self.to])
    }
}

impl StateFit {
    /// The formula.
    pub fn formula(&self) -> &Formula {
        &self.record.formula
    }

    /// The states' names. The first is the one in which most subjects start.
    pub fn states(&self) -> &[String] {
        &self.record.states
    }

    /// The transitions, in order of the states that they leave and enter.
    pub fn transitions(&self) -> &[Transition] {
        &self.record.transitions
    }

    /// The names of a transition's covariates.
    ///
    /// # Panics
    /// If there is no such transition.
    pub fn names(&self, transition: usize) -> Vec<String> {
        self.fits[transition].names()
    }

    /// The posterior of a transition's hazard.
    ///
    /// # Panics
    /// If there is no such transition.
    pub fn posterior(&self, transition: usize) -> &Posterior {
        self.fits[transition].posterior()
    }

    /// What was read, and what was left out.
    pub fn account(&self) -> &Account {
        &self.record.account
    }

    /// Whether every quantity of every transition meets its convergence check.
    pub fn converged(&self) -> bool {
        self.fits.iter().all(Fit::converged)
    }

    /// LPML, DIC, WAIC and PSIS-LOO of whole subjects' paths, if they were asked for.
    pub fn criteria(&self) -> Option<&Criteria> {
        self.record.criteria.as_ref()
    }

    /// Whether these are the rows that were fitted, in the same order.
    pub fn was_fitted_to(&self, data: &StateData) -> bool {
        self.record.fingerprint == data.fingerprint()
    }

    /// The columns that the transitions' terms use, each once.
    pub fn term_columns(&self) -> Vec<&str> {
        let codings = self.fits.iter().map(Fit::coding);
        distinct(codings.flat_map(|coding| [coding.columns(), coding.group_columns()].concat()))
    }

    /// Every column that was read for the fit.
    pub fn data_columns(&self) -> Vec<&str> {
        distinct(self.fits.iter().flat_map(Fit::data_columns))
    }

    /// The same fit, with its summary and report following these options. A hypothesis is put to
    /// every transition that has its coefficients.
    pub fn summarised(mut self, options: &SummaryOptions) -> Result<Self, Error> {
        let mut asked = vec![Vec::new(); self.fits.len()];
        for text in &options.hypotheses {
            let parse =
                |fit: &Fit| hypothesis::parse(text, &fit.names(), &fit.posterior.structure().spec);
            for transition in answering(self.fits.iter().map(parse))? {
                asked[transition].push(text.clone());
            }
        }
        let summarise = |(mut fit, hypotheses): (Fit, Vec<String>)| {
            if !options.hypotheses.is_empty() {
                fit.record.hypotheses.clear();
            }
            fit.summarised(&SummaryOptions { hypotheses, ..options.clone() })
        };
        self.fits = self.fits.into_iter().zip(asked).map(summarise).collect::<Result<_, _>>()?;
        Ok(self)
    }

    /// The number of chains, and the draws of each that every transition has.
    pub fn draws_shape(&self) -> [usize; 2] {
        let draws = self.fits.iter().map(|fit| fit.posterior.draws());
        draws.map(|draws| [draws.chains(), draws.per_chain()]).min().unwrap_or_default()
    }

    /// The draws of every quantity, named as in [`Fit::draws`] but with the transition as a first
    /// index. Transitions that ran longer than others are thinned evenly.
    pub fn draws(&self) -> Vec<NamedDraws<'_>> {
        let count: usize = self.draws_shape().iter().product();
        let mut all = Vec::new();
        for (transition, fit) in self.fits.iter().enumerate() {
            for mut draws in fit.draws() {
                draws.index.insert(0, transition + 1);
                let total = draws.values.len();
                if total > count {
                    draws.values = (0..count).map(|i| draws.values[i * total / count]).collect();
                }
                all.push(draws);
            }
        }
        all
    }

    /// Writes [`StateFit::draws`] as CSV, in the layout of [`Fit::write_draws_csv`].
    pub fn write_draws_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let all = self.draws();
        let columns: Vec<_> = all.iter().map(|one| (one.name(), &one.values[..])).collect();
        crate::draws_csv::write(out, self.draws_shape(), &columns)
    }

    /// Each transition's name, with its fit.
    pub(crate) fn labelled(&self) -> impl Iterator<Item = (String, &Fit)> {
        self.transitions().iter().map(|transition| transition.label(self.states())).zip(&self.fits)
    }
}

impl fmt::Display for StateFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary().to_text_with_notes())
    }
}

/// The places of the transitions for which something succeeds; if none, the first error.
fn answering<T>(results: impl Iterator<Item = Result<T, Error>>) -> Result<Vec<usize>, Error> {
    let (mut places, mut first_error) = (Vec::new(), None);
    for (place, result) in results.enumerate() {
        match result {
            Ok(_) => places.push(place),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error.filter(|_| places.is_empty()).map_or(Ok(places), Err)
}

/// Each item once, in order of first appearance.
pub(crate) fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut known, item| {
        if !known.contains(&item) {
            known.push(item);
        }
        known
    })
}

/// An error that says which transition it is about.
fn about(label: &str, error: impl Into<Error>) -> Error {
    match error.into() {
        error if error.is_bad_input() => Error::invalid(format!("in {label}: {error}")),
        error => error,
    }
}
