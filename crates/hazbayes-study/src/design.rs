//! What a study simulates and fits.

use hazbayes::Error;
use hazbayes_data::{MAX_INTERVALS, MAX_ROWS};
use serde::{Deserialize, Serialize};

use crate::{Cause, Distribution, Group, Incidence, TimeFunction, require};

/// The most fits in one study: replications × sample sizes × models.
pub const MAX_FITS: usize = 10_000_000;

/// A simulation study.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Design {
    /// The seed from which every replication's is derived.
    #[serde(default = "one")]
    pub seed: u64,
    /// The data sets simulated at each sample size.
    pub replications: usize,
    /// The numbers of subjects.
    pub sample_sizes: Vec<usize>,
    /// The true Box-Cox power.
    #[serde(default)]
    pub gamma: f64,
    /// The true hazard at `z = 0`.
    pub baseline: TimeFunction,
    /// The covariates, drawn independently.
    #[serde(default)]
    pub covariates: Vec<Covariate>,
    /// The ways in which subjects are grouped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Group>,
    /// Other causes, any of which may strike first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub competing: Vec<Cause>,
    /// With those, where each cause's cumulative incidence is judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incidence: Option<Incidence>,
    /// The entry time. Only subjects still free of the event then are kept.
    pub entry: Option<Distribution>,
    /// Loss to follow-up.
    pub censoring: Option<Censoring>,
    /// The time at which all follow-up ends.
    pub end: Option<f64>,
    /// If given, events are seen only at visits.
    pub visits: Option<Visits>,
    /// The models fitted to each data set; by default one with the true γ and default settings.
    #[serde(default)]
    pub models: Vec<ModelDesign>,
}

fn one() -> u64 {
    1
}

/// A covariate and its true effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Covariate {
    /// Its name in formulas and results.
    pub name: String,
    /// Its distribution before selection at entry.
    pub distribution: Distribution,
    /// Its coefficient.
    pub effect: TimeFunction,
    /// The group for each of whose levels it is drawn once, as in a cluster-randomised trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

/// When a subject is lost, counted from entry.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Censoring {
    /// Uniform on `(0, c)`, with `c` solved so that this share of subjects is right-censored.
    Share(f64),
    /// From this distribution.
    After(Distribution),
}

/// A schedule of visits, which starts at entry.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Visits {
    /// The time between visits.
    pub gap: Distribution,
    /// Each gap is rounded to a positive multiple of this.
    pub round: Option<f64>,
    /// The most visits; 1 gives current-status data.
    pub count: Option<usize>,
}

/// A model to fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelDesign {
    /// Its name in the results.
    pub name: String,
    /// The right side of its formula; by default every covariate, and an intercept for each group.
    pub terms: Option<String>,
    /// Cuts at the quantiles of the exit times that give this many intervals.
    pub exit_quantiles: Option<usize>,
    /// Cuts at each multiple of this before the study's end.
    pub cut_every: Option<f64>,
    /// Options of [`hazbayes::FitOptions`], by name. `gamma` is the true one unless given.
    #[serde(flatten)]
    pub options: serde_json::Map<String, serde_json::Value>,
}

impl Design {
    /// Reads a design from the text of a TOML file.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        toml::from_str(text).map_err(|error| Error::Invalid(error.to_string().trim_end().into()))
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let sizes = &self.sample_sizes;
        let fits = self.replications.saturating_mul(sizes.len() * self.models.len().max(1));
        require(
            self.replications >= 2 && (1..=MAX_FITS).contains(&fits),
            format!(
                "a study needs at least 2 replications and a sample size, and may have at most {MAX_FITS} fits"
            ),
        )?;
        require(
            sizes.iter().all(|size| (2..=MAX_ROWS).contains(size)) && all_differ(sizes),
            format!("`sample_sizes` must be different numbers from 2 to {MAX_ROWS}"),
        )?;
        require((0.0..=1.0).contains(&self.gamma), "`gamma` must be from 0 to 1")?;
        require(
            self.baseline.is_valid(-0.9) && self.baseline.is_never_negative(),
            "`baseline` must be finite and never negative, with increasing cuts, one more value \
             than cuts, and a power from -0.9 to 20",
        )?;
        for Covariate { name, distribution, effect, .. } in &self.covariates {
            require(
                distribution.is_valid(),
                format!("the distribution of `{name}` has impossible parameters"),
            )?;
            require(
                effect.is_valid(0.0),
                format!(
                    "the effect of `{name}` must be finite, with increasing cuts, one more value \
                     than cuts, and a power from 0 to 20"
                ),
            )?;
        }
        let names = self.covariates.iter().map(|covariate| covariate.name.as_str());
        let names = names.chain(self.groups.iter().map(|group| group.name.as_str()));
        require(
            all_differ(&names.chain(["entry", "left", "right", "gamma"]).collect::<Vec<_>>()),
            "covariates and groups need different names, other than entry, left, right and gamma",
        )?;
        self.validate_groups()?;
        self.validate_observation()?;
        self.validate_models()?;
        self.validate_causes()
    }

    fn validate_observation(&self) -> Result<(), Error> {
        let is_time = "must be a distribution of times, which cannot be negative";
        require(self.entry.is_none_or(Distribution::is_time), format!("`entry` {is_time}"))?;
        require(
            self.end.is_none_or(|end| end > 0.0 && end.is_finite()),
            "`end` must be a positive time",
        )?;
        match self.censoring {
            Some(Censoring::After(time)) => {
                require(time.is_time(), format!("`censoring.after` {is_time}"))?
            }
            Some(Censoring::Share(share)) => {
                require(
                    (0.0..1.0).contains(&share),
                    "`censoring.share` must be at least 0 and below 1",
                )?;
                require(
                    self.visits.is_none(),
                    "with `visits`, give `censoring.after` instead of a share",
                )?;
            }
            None => {}
        }
        let Some(Visits { gap, round, count }) = self.visits else { return Ok(()) };
        require(gap.is_time(), format!("`visits.gap` {is_time}"))?;
        require(
            round.is_none_or(|step| step.is_normal() && step > 0.0) && count != Some(0),
            "`visits.round` and `visits.count` must be positive",
        )
    }

    fn validate_models(&self) -> Result<(), Error> {
        let names: Vec<&String> = self.models.iter().map(|model| &model.name).collect();
        require(all_differ(&names), "models need different names")?;
        self.models.iter().try_for_each(|ModelDesign { name, exit_quantiles, cut_every, options, .. }| {
            let grids = [exit_quantiles.is_some(), cut_every.is_some(), options.contains_key("cuts"), options.contains_key("intervals")];
            require(
                grids.into_iter().filter(|&given| given).count() <= 1,
                format!("model `{name}`: give only one of cuts, intervals, cut_every and exit_quantiles"),
            )?;
            require(
                exit_quantiles.is_none_or(|intervals| (1..=MAX_INTERVALS).contains(&intervals)),
                format!("model `{name}`: `exit_quantiles` must be from 1 to {MAX_INTERVALS}"),
            )?;
            require(
                cut_every.is_none_or(|step| step > 0.0 && self.end.is_some_and(|end| end / step <= MAX_INTERVALS as f64)),
                format!("model `{name}`: `cut_every` needs an `end`, and must give at most {MAX_INTERVALS} intervals"),
            )?;
            require(
                !options.contains_key("seed") && !options.contains_key("threads"),
                format!("model `{name}`: the seed and the threads belong to the whole study"),
            )
        })
    }
}

fn all_differ<T: Ord>(items: &[T]) -> bool {
    items.iter().collect::<std::collections::BTreeSet<_>>().len() == items.len()
}
