//! A fitted model.

use std::fmt;

use hazbayes_data::{Account, Coding, Dataset, Formula, Prepared, Rounding, Table, Ties, prepare};
use hazbayes_mcmc::Monitor;
use hazbayes_models::{Criteria, Posterior, Sampling, conditions_on_strata, criteria_monitored};
use serde::{Deserialize, Serialize};

use crate::cautions::cautions;
use crate::positivity::{Constrained, constrained};
use crate::reading::HowRead;
use crate::{Error, FitOptions, Results, ties, with_threads};

/// γ's prior and posterior are compared over this many equal parts of `[0, 1]`.
const GAMMA_BINS: usize = 20;

/// Fits `formula` to `table`.
///
/// To watch or interrupt the work, or to free the table first, use [`prepare`] and [`Fit::new`].
pub fn fit(table: &Table, formula: &str, options: &FitOptions) -> Result<Fit, Error> {
    let formula = Formula::parse(formula)?;
    Fit::new(&prepare(table, &formula, &options.data)?, &formula, options, &())
}

/// A fitted model: its draws, and all that is needed to summarise them and to predict.
///
/// It displays as its summary, with the notes.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(crate) record: Record,
    pub(crate) posterior: Posterior,
}

/// What a fit knows beside its posterior. It is part of the saved format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) formula: Formula,
    pub(crate) coding: Coding,
    pub(crate) account: Account,
    pub(crate) sampling: Sampling,
    pub(crate) intervals_asked: Option<usize>,
    /// The lower and higher value of each covariate that takes only two.
    pub(crate) two_values: Vec<Option<[f64; 2]>>,
    pub(crate) gamma_prior: Option<Vec<f64>>,
    pub(crate) criteria: Option<Criteria>,
    /// A checksum of the responses, weights and subjects.
    pub(crate) fingerprint: u32,
    #[serde(default)]
    pub(crate) ties_asked: Ties,
    /// How event times were grouped, unless they were read as exact.
    #[serde(default)]
    pub(crate) rounding: Option<Rounding>,
    #[serde(default)]
    pub(crate) constrained: Vec<Constrained>,
    #[serde(default)]
    pub(crate) reading: HowRead,
    /// The level of intervals, if one was asked for.
    #[serde(default)]
    pub(crate) level: Option<f64>,
    #[serde(default)]
    pub(crate) hypotheses: Vec<crate::Hypothesis>,
    /// Notes that take the rows to work out. A saved fit has none.
    #[serde(skip)]
    pub(crate) cautions: Vec<String>,
}

impl Fit {
    /// Fits data that [`prepare`] made from `formula` and `options.data`. `monitor` watches the
    /// sampling and then the criteria; `&()` watches nothing.
    pub fn new(
        data: &Prepared,
        formula: &Formula,
        options: &FitOptions,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        Self::with_posterior(data, formula, options, None, monitor)
    }

    /// As [`Fit::new`], but it samples only if it is not given the model's posterior.
    pub(crate) fn with_posterior(
        data: &Prepared,
        formula: &Formula,
        options: &FitOptions,
        posterior: Option<Posterior>,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        options.validate()?;
        Error::unless(
            options.transitions.is_empty(),
            "`transition` is for several kinds of event. Add type=\"mstate\" to Surv()",
        )?;
        let spec = options.spec(data)?;
        for text in &options.summary.hypotheses {
            crate::hypothesis::parse(text, &data.names, &spec)?;
        }
        with_threads(options.threads, || {
            // Matched sets have Efron's rule for their ties.
            let is_matched =
                options.ties == Ties::Auto && conditions_on_strata(&data.dataset, &spec);
            let (dataset, rounding) =
                ties::read(&data.dataset, if is_matched { Ties::Exact } else { options.ties });
            let dataset = &*dataset;
            let model = options.model(data, dataset)?;
            let posterior =
                posterior.map_or_else(|| model.sample(&options.sampling, monitor), Ok)?;
            let criteria = (options.criteria && !model.structure().conditional)
                .then(|| criteria_monitored(&posterior, dataset, monitor));
            let record = Record {
                formula: formula.clone(),
                coding: data.coding.clone(),
                account: data.account.clone(),
                sampling: options.sampling,
                intervals_asked: options.intervals,
                two_values: (0..data.names.len()).map(|j| dataset.two_values(j)).collect(),
                gamma_prior: model.induced_gamma_prior(GAMMA_BINS, options.sampling.seed),
                criteria: criteria.transpose()?,
                fingerprint: fingerprint(&data.dataset),
                ties_asked: options.ties,
                rounding,
                constrained: constrained(&posterior, dataset),
                cautions: cautions(dataset, options.ties, model.structure()),
                reading: HowRead { options: options.data.clone(), missing: Vec::new() },
                level: None,
                hypotheses: Vec::new(),
            };
            let posterior = match data.account.adjustment {
                Some(_) => posterior.adjusted(dataset)?,
                None => posterior,
            };
            Self { record, posterior }.summarised(&options.summary)
        })
    }

    /// The formula.
    pub fn formula(&self) -> &Formula {
        &self.record.formula
    }

    /// Each covariate's name, such as `age` or `sex[male]`.
    pub fn names(&self) -> Vec<String> {
        self.record.coding.names()
    }

    /// How a table's columns become covariates and strata.
    pub fn coding(&self) -> &Coding {
        &self.record.coding
    }

    /// What was read, and what was left out.
    pub fn account(&self) -> &Account {
        &self.record.account
    }

    /// How it was sampled.
    pub fn sampling(&self) -> &Sampling {
        &self.record.sampling
    }

    /// The model, its priors and grid, and the draws as they were sampled.
    pub fn posterior(&self) -> &Posterior {
        &self.posterior
    }

    /// Whether every quantity meets its convergence check.
    pub fn converged(&self) -> bool {
        self.posterior.converged()
    }

    /// LPML, DIC, WAIC and PSIS-LOO, if they were asked for.
    pub fn criteria(&self) -> Option<&Criteria> {
        self.record.criteria.as_ref()
    }

    /// The criteria, or an error that calls this fit `name` and says how to get them.
    pub fn require_criteria(&self, name: &str) -> Result<&Criteria, Error> {
        self.posterior.structure().require_baseline("criteria")?;
        self.criteria().ok_or_else(|| {
            Error::invalid(format!("{name} has no criteria; fit it again with `criteria` on"))
        })
    }

    /// This fit with its criteria, computed from the data that it was fitted to.
    pub fn with_criteria(mut self, data: &Dataset, monitor: &dyn Monitor) -> Result<Self, Error> {
        Error::unless(self.was_fitted_to(data), "these are not the data that were fitted")?;
        if self.criteria().is_some() {
            return Ok(self);
        }
        Error::unless(
            self.account().adjustment.is_none(),
            "adjusted draws cannot give criteria; fit it again with `criteria` on",
        )?;
        let criteria = || Ok(criteria_monitored(&self.posterior, &self.as_fitted(data), monitor)?);
        self.record.criteria = Some(with_threads(None, criteria)?);
        Ok(self)
    }

    /// A checksum of the responses, weights and subjects, which fits to the same data share.
    pub fn fingerprint(&self) -> u32 {
        self.record.fingerprint
    }

    /// Whether these are the responses that were fitted, in the same order and with the same
    /// weights and subjects.
    pub fn was_fitted_to(&self, data: &Dataset) -> bool {
        self.record.fingerprint == fingerprint(data)
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary().to_text_with_notes())
    }
}

pub(crate) fn fingerprint(data: &Dataset) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for (i, row) in data.observations().iter().enumerate() {
        let subject = data.subjects().map_or(i as f64, |subjects| f64::from(subjects[i]));
        let values = [row.entry(), row.left(), row.right(), data.weights()[i], subject];
        hasher.update(values.map(f64::to_le_bytes).as_flattened());
    }
    hasher.finalize()
}
