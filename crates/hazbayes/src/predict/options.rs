use hazbayes_models::{Contrast, Quantity};

use crate::settings::settings;
use crate::{Error, Fit, MAX_THREADS, parse};

/// What to predict, and for whom. Set the fields, or use [`Settings`](crate::Settings).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PredictOptions {
    /// The quantity.
    pub quantity: Quantity,
    /// Whether `quantity` was asked for. With several kinds of event, the default of survival
    /// otherwise stands for the probability of each state.
    pub type_is_set: bool,
    /// With several kinds of event, the state in which subjects are at `given`; by default the first.
    pub from: Option<String>,
    /// The times; by default a few that span the follow-up.
    pub times: Vec<f64>,
    /// The time to which survival is taken as given; by default the first entry.
    pub given: Option<f64>,
    /// The column that names each row's subject, whose start-stop rows are then its covariate path.
    pub id: Option<String>,
    /// Whether to average over the subjects, instead of predicting for each.
    pub standardise: bool,
    /// The column of weights for that average; by default the fit's, if the data have it.
    pub weights: Option<String>,
    /// Columns with the one value that every row is to have.
    pub set: Vec<(String, String)>,
    /// A second setting to compare with: the first, with these columns changed.
    pub versus: Vec<(String, String)>,
    /// How settings are compared; by default by their difference. Without `versus`, asking for a
    /// contrast compares each later row with the first.
    pub contrast: Option<Contrast>,
    /// The probability that intervals hold; by default 0.95.
    pub level: Option<f64>,
    /// Whether to use every draw of the fit, and keep them in [`Predictions::values`].
    ///
    /// [`Predictions::values`]: crate::Predictions::values
    pub keep_draws: bool,
    /// The number of threads; by default one for each core.
    pub threads: Option<usize>,
}

settings! { PredictOptions, |options, text|
    "Prediction" {
        "type" "TYPE" "survival (default), hazard, cumulative-hazard, rmst or median; with several kinds of event, probability (default), time-in-state or the hazards"
            => (options.quantity, options.type_is_set) = (parse::word(text)?, true);
        "from" "STATE" "With several kinds of event, the state to start from; by default the first"
            => options.from = Some(text.into());
        "times" "A,B,..." "The times; by default a few that span the follow-up"
            => options.times = parse::list(text, parse::number)?;
        "given" "TIME" "Take survival to this time as given; by default the first entry"
            => options.given = Some(parse::number(text)?);
        "id" "COLUMN" "One curve for each subject, along the covariate path in its start-stop rows"
            => options.id = Some(text.into());
        "standardise" "" "Average over the subjects, instead of predicting for each"
            => options.standardise = parse::switch(text)?;
        "weights" "COLUMN" "The column of weights for that average; by default the fit's"
            => options.weights = Some(text.into());
        "set" "COLUMN=VALUE" "Give every row this value; may be repeated, and can stand in for data"
            => options.set.push(parse::assignment(text)?);
        "versus" "COLUMN=VALUE" "Compare with the same rows given this value; may be repeated"
            => options.versus.push(parse::assignment(text)?);
        "contrast" "KIND" "difference (default) or ratio; without `versus`, of each row against the first"
            => options.contrast = Some(parse::word(text)?);
        "level" "P" "The probability that intervals hold; default 0.95"
            => options.level = Some(parse::level(text)?);
        "threads" "N" "The number of threads; by default one for each core"
            => options.threads = Some(parse::count(text, 1..=MAX_THREADS)?);
    }
}

impl PredictOptions {
    /// The columns that the data must have for these predictions from `fit`. Others of
    /// [`Fit::data_columns`] are used if they are there.
    pub fn columns<'a>(&'a self, fit: &'a Fit) -> Vec<&'a str> {
        let is_set = |name: &&str| self.set.iter().any(|(column, _)| column == name);
        let unset = fit.coding().columns().into_iter().filter(|name| !is_set(name));
        let starts = self.id.iter().flat_map(|_| fit.formula().entry_columns());
        unset.chain(self.weights.as_deref()).chain(self.id.as_deref()).chain(starts).collect()
    }

    pub(super) fn contrast(&self) -> Option<Contrast> {
        self.contrast.or((!self.versus.is_empty()).then_some(Contrast::Difference))
    }

    pub(super) fn validate(&self, fit: &Fit) -> Result<(), Error> {
        fit.posterior.structure().require_baseline("predictions")?;
        Error::unless(self.from.is_none(), "`from` needs a fit with several kinds of event")?;
        self.validate_against(&[fit.coding().columns(), fit.coding().group_columns()].concat())
    }

    /// Checks the options for a model that uses these columns.
    pub(super) fn validate_against(&self, used: &[&str]) -> Result<(), Error> {
        for (column, _) in self.set.iter().chain(&self.versus) {
            Error::unless(
                used.contains(&column.as_str()),
                format!("the model does not use a column `{column}`; it uses: {}", used.join(", ")),
            )?;
        }
        Error::unless(self.standardise || self.weights.is_none(), "`weights` needs `standardise`")?;
        Error::unless(
            !(self.standardise && self.contrast.is_some() && self.versus.is_empty()),
            "a standardised contrast needs two settings, as in `set` arm=drug and `versus` arm=placebo",
        )
    }
}
