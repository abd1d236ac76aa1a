//! What a fit says, as numbers for programs and as words for people.

mod dependence;
mod gamma;
mod groups;
mod notes;
mod priors;
mod reference;
mod smooths;
mod text;
mod verdict;

use std::collections::HashSet;

pub use gamma::GammaSummary;
pub use groups::{Correlation, GroupSummary, LevelEffect};
use hazbayes_data::{Account, Effect, Rounding, Ties};
use hazbayes_mcmc::{Summary, mcse_mean};
use hazbayes_models::{Constraint, Criteria, Parameter, Power, Priors, Sampler, Structure};
pub(crate) use notes::{describe, pareto_note};
pub use reference::{ReferenceEffect, ReferenceEffects};
use serde::Serialize;
pub use smooths::SmoothSummary;
pub(crate) use text::{counts, criteria_table, facts_text, tables_text};
pub(crate) use verdict::convergence_for_methods;

use crate::Fit;

/// A fit's summary, in the user's units. See [`Results`](crate::Results) for its text and JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FitSummary {
    /// The formula.
    pub formula: String,
    /// Rows used.
    pub rows: usize,
    /// Rows left out.
    pub dropped_rows: usize,
    /// Rows that are not right-censored.
    pub events: usize,
    /// How event times were read: grouped or exact.
    pub ties: Ties,
    /// The periods into which they were grouped, if they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounding: Option<Rounding>,
    /// The interior cuts.
    pub cuts: Vec<f64>,
    /// Whether every quantity meets its convergence check.
    pub converged: bool,
    /// The same in words, with the remedy if it does not.
    pub verdict: String,
    /// The probability that each interval holds.
    pub level: f64,
    /// The constant effects.
    pub coefficients: Vec<Coefficient>,
    /// The effects that change with time.
    pub curves: Vec<Curve>,
    /// The effects of `s(x)`.
    pub smooths: Vec<SmoothSummary>,
    /// Each effect of each group term.
    pub groups: Vec<GroupSummary>,
    /// The probability of each statement that was asked about.
    pub hypotheses: Vec<crate::Hypothesis>,
    /// How much the prior drives each constant effect.
    pub prior_sensitivity: Vec<crate::Sensitivity>,
    /// γ, when it is estimated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gamma: Option<GammaSummary>,
    /// Effects that mean the same at every γ, unless γ is fixed at 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_effects: Option<ReferenceEffects>,
    /// LPML, DIC, WAIC and PSIS-LOO, if they were asked for. Pointwise values are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Criteria>,
    /// Each stratum's baseline, with no offset and no group effects; none for matched sets.
    pub baselines: Vec<Baseline>,
    /// What was read, in detail.
    pub data: Account,
    /// The model, and how it was sampled.
    pub model: ModelSummary,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// One quantity's posterior. A diagnostic is NaN where it is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Statistics {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The lower end of the interval.
    pub lower: f64,
    /// The upper end of the interval.
    pub upper: f64,
    /// The rank-normalised R-hat.
    pub rhat: f64,
    /// The bulk effective sample size.
    pub ess_bulk: f64,
    /// The tail effective sample size.
    pub ess_tail: f64,
    /// The Monte Carlo standard error of the mean.
    pub mcse: f64,
}

impl Statistics {
    /// From a quantity's summary and its draws.
    pub(crate) fn new(summary: &Summary, draws: &[f64], chains: usize) -> Self {
        let &Summary { mean, sd, lower, upper, rhat, ess_bulk, ess_tail, .. } = summary;
        Self { mean, sd, lower, upper, rhat, ess_bulk, ess_tail, mcse: mcse_mean(draws, chains) }
    }
}

/// An estimate with its credible interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The estimate.
    pub estimate: f64,
    /// The lower end of the interval.
    pub lower: f64,
    /// The upper end of the interval.
    pub upper: f64,
}

impl Interval {
    fn exponentiating(log: &Summary) -> Self {
        Self { estimate: log.mean.exp(), lower: log.lower.exp(), upper: log.upper.exp() }
    }
}

/// A constant effect.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Coefficient {
    /// The covariate, such as `age` or `sex[male]`.
    pub name: String,
    /// The coefficient's posterior.
    #[serde(flatten)]
    pub posterior: Statistics,
    /// At γ = 0, the exponential of the coefficient's mean and interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hazard_ratio: Option<Interval>,
}

/// An effect that changes with time: a coefficient in each interval.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Curve {
    /// The covariate.
    pub name: String,
    /// Whether it is varying or dynamic.
    pub effect: Effect,
    /// The mean in each interval.
    pub mean: Vec<f64>,
    /// The standard deviation in each interval.
    pub sd: Vec<f64>,
    /// The lower end of the band in each interval.
    pub lower: Vec<f64>,
    /// The upper end of the band in each interval.
    pub upper: Vec<f64>,
    /// R-hat in each interval.
    pub rhat: Vec<f64>,
    /// The bulk effective sample size in each interval.
    pub ess_bulk: Vec<f64>,
    /// The tail effective sample size in each interval.
    pub ess_tail: Vec<f64>,
    /// The Monte Carlo standard error of the mean in each interval.
    pub mcse: Vec<f64>,
    /// The probability of each number of pieces, from 1 to the number of intervals.
    pub pieces: Vec<f64>,
    /// The probability of a jump at each cut.
    pub jump_probability: Vec<f64>,
    /// The probability of one piece, that is of a constant effect.
    pub constant_probability: f64,
    /// The mean number of pieces.
    pub mean_pieces: f64,
}

/// The hazard, in each interval, of a subject with the mean covariates of those then at risk.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Baseline {
    /// The stratum's name, when there are strata.
    pub stratum: Option<String>,
    /// The posterior median.
    pub median: Vec<f64>,
    /// The lower end of the interval.
    pub lower: Vec<f64>,
    /// The upper end of the interval.
    pub upper: Vec<f64>,
}

/// A fit's model, and how it was sampled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelSummary {
    /// What kind of model it is, in words.
    pub title: String,
    /// γ, unless it is estimated.
    pub fixed_gamma: Option<f64>,
    /// Where the hazard must be positive.
    pub constraint: Constraint,
    /// The priors.
    pub priors: Priors,
    /// The priors in words and in the user's units, one for each part of the model.
    pub priors_in_words: Vec<String>,
    /// Each stratum's name; empty without strata.
    pub strata: Vec<String>,
    /// Whether the strata's baselines were conditioned away, as for matched sets.
    pub conditional: bool,
    /// What is added to the log hazard.
    pub offsets: Vec<String>,
    /// The earliest entry.
    pub first_entry: f64,
    /// The last finite time.
    pub last_time: f64,
    /// The sampler.
    pub sampler: Sampler,
    /// The number of chains.
    pub chains: usize,
    /// The draws kept from each chain.
    pub draws: usize,
    /// The seed.
    pub seed: u64,
}

impl Fit {
    /// The summary. It costs little, since the draws are summarised as they are sampled.
    pub fn summary(&self) -> FitSummary {
        let Structure { spec, grid, conditional, .. } = self.posterior.structure();
        let proportional = spec.gamma == Power::Fixed(0.0);
        let (mut coefficients, mut curves) = (Vec::new(), Vec::new());
        for (j, name) in self.plain_terms() {
            if spec.effect(j) == Effect::Constant {
                let summary = self.posterior.coefficient_summary(j, 0);
                let hazard_ratio = proportional.then(|| Interval::exponentiating(summary));
                let (draws, chains) =
                    (self.posterior.coefficient(j, 0), self.posterior.draws().chains());
                let posterior = Statistics::new(summary, draws, chains);
                coefficients.push(Coefficient { name, posterior, hazard_ratio });
            } else {
                curves.push(self.curve(j, name));
            }
        }
        let account = self.account();
        let mut summary = FitSummary {
            formula: self.formula().to_string(),
            rows: account.rows,
            dropped_rows: account.dropped_rows(),
            events: account.events,
            ties: self.ties(),
            rounding: self.record.rounding,
            cuts: if *conditional { Vec::new() } else { grid.cuts().to_vec() },
            converged: self.converged(),
            verdict: verdict::verdict(self),
            level: self.posterior.level(),
            coefficients,
            curves,
            smooths: self.smooths(),
            groups: self.groups(),
            hypotheses: self.record.hypotheses.clone(),
            prior_sensitivity: self.prior_sensitivity(),
            gamma: GammaSummary::of(self),
            reference_effects: if proportional { None } else { self.reference_effects() },
            criteria: self.criteria().map(|all| Criteria { pointwise: Vec::new(), ..*all }),
            baselines: self.baselines(),
            data: account.clone(),
            model: self.model_summary(),
            notes: Vec::new(),
        };
        if *conditional {
            // A matched set with no event simply drops out of the likelihood.
            let strata: HashSet<&String> = summary.model.strata.iter().collect();
            summary.data.levels_without_events.retain(|name| !strata.contains(name));
        }
        summary.notes = notes::notes(self, &summary);
        summary
    }

    /// The place and name of each covariate that is not part of a smooth. These come first.
    pub fn plain_terms(&self) -> impl Iterator<Item = (usize, String)> {
        let smooths = self.coding().smooths();
        let is_plain = move |j: &usize| !smooths.iter().any(|smooth| smooth.columns.contains(j));
        self.names().into_iter().enumerate().filter(move |(j, _)| is_plain(j))
    }

    fn curve(&self, j: usize, name: String) -> Curve {
        let Structure { spec, grid, .. } = self.posterior.structure();
        let each = |pick: fn(&Summary) -> f64| {
            (0..grid.intervals()).map(|k| pick(self.posterior.coefficient_summary(j, k))).collect()
        };
        let jumps = self.posterior.jumps(j);
        Curve {
            name,
            effect: spec.effect(j),
            mean: each(|level| level.mean),
            sd: each(|level| level.sd),
            lower: each(|level| level.lower),
            upper: each(|level| level.upper),
            rhat: each(|level| level.rhat),
            ess_bulk: each(|level| level.ess_bulk),
            ess_tail: each(|level| level.ess_tail),
            mcse: (0..grid.intervals())
                .map(|k| {
                    mcse_mean(self.posterior.coefficient(j, k), self.posterior.draws().chains())
                })
                .collect(),
            constant_probability: jumps.pieces[0],
            mean_pieces: 1.0 + jumps.probability.iter().sum::<f64>(),
            pieces: jumps.pieces,
            jump_probability: jumps.probability,
        }
    }

    fn baselines(&self) -> Vec<Baseline> {
        let Structure { grid, scales, .. } = self.posterior.structure();
        let Some(first) = self.posterior.column_of(Parameter::LogHazard(0, 0)) else {
            return Vec::new();
        };
        let strata = self.posterior.summaries()[first..].chunks(grid.intervals());
        let mut names = self.coding().stratum_names().into_iter();
        let baseline = |cells: &[Summary]| {
            let each =
                |pick: fn(&Summary) -> f64| cells.iter().map(|log| pick(log).exp()).collect();
            Baseline {
                stratum: names.next(),
                median: each(|log| log.median),
                lower: each(|log| log.lower),
                upper: each(|log| log.upper),
            }
        };
        strata.take(scales.strata()).map(baseline).collect()
    }

    fn model_summary(&self) -> ModelSummary {
        let Structure { spec, scales, conditional, .. } = self.posterior.structure();
        ModelSummary {
            title: text::title(spec),
            fixed_gamma: if let Power::Fixed(gamma) = spec.gamma { Some(gamma) } else { None },
            constraint: spec.constraint,
            priors: spec.priors.clone(),
            priors_in_words: priors::in_words(self.posterior.structure(), self.coding()),
            strata: self.coding().stratum_names(),
            conditional: *conditional,
            offsets: self.coding().offsets().into_iter().map(String::from).collect(),
            first_entry: scales.first_entry,
            last_time: scales.last_time,
            sampler: self.sampling().sampler,
            chains: self.posterior.draws().chains(),
            draws: self.posterior.draws().per_chain(),
            seed: self.sampling().seed,
        }
    }
}
