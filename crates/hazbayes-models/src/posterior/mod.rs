//! Draws from a model's posterior, in the data's units.

mod batches;
mod course;
pub(crate) mod criteria;
pub(crate) mod expected;
mod forecast;
mod groups;
pub(crate) mod level;
mod log_prior;
mod origin;
pub(crate) mod predict;
pub(crate) mod profile;
mod sandwich;
pub(crate) mod states;
mod subject;
#[cfg(test)]
mod synthetic;

use hazbayes_data::{Effect, Grid};
use hazbayes_mcmc::{Check, DIVERGENT_SHARE_LIMIT, Draws, Run, Summary};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::model::priors::{BASELINE_CHANGE_VARIANCE, EVENTS_OF_A_SMALL_STUDY};
use crate::{
    BaselinePrior, MANY_STRATA, ModelError, ModelSpec, Plan, Power, Scales, StepPrior,
    shift_log_hazard,
};

/// One sampled quantity. Indices count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A covariate's constant coefficient.
    Coefficient(usize),
    /// The value of a covariate's curve in an interval: `(covariate, interval)`.
    Level(usize, usize),
    /// The log hazard at a cell's anchor (see [`Scales::anchor`]): `(stratum, interval)`.
    LogHazard(usize, usize),
    /// γ, when estimated.
    Gamma,
    /// The standard deviation of the smooth baseline's change over the whole follow-up.
    BaselineSd,
    /// ω of a covariate's curve, unless fixed.
    StepVariance(usize),
    /// The number of pieces of a covariate's dynamic curve.
    Pieces(usize),
    /// The number of pieces of a stratum's baseline, when it has its own jumps.
    BaselinePieces(usize),
    /// The SD of a smooth's penalised coefficients.
    SmoothSd(usize),
    /// The horseshoe's global scale, for standardised covariates.
    HorseshoeScale,
    /// The SD of one effect of a group term: `(term, effect)`. An intercept comes before slopes.
    GroupSd(usize, usize),
    /// The correlation of two effects of a group term: `(term, effect, later effect)`.
    GroupCorrelation(usize, usize, usize),
    /// What a level adds to the log hazard, for each unit of a slope's covariate as it was given:
    /// `(term, effect, level)`.
    GroupEffect(usize, usize, usize),
}

/// A model without its data: all that is needed to give draws their meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Structure {
    /// The model and its priors.
    pub spec: ModelSpec,
    /// The intervals.
    pub grid: Grid,
    /// The summaries of the data on which default priors and the baseline's anchors rest.
    pub scales: Scales,
    /// Whether the strata's baselines are conditioned away, as in Cox's partial likelihood.
    #[serde(default)]
    pub conditional: bool,
}

impl Structure {
    /// A model whose baselines are estimated.
    pub fn new(spec: ModelSpec, grid: Grid, scales: Scales) -> Self {
        Self { spec, grid, scales, conditional: false }
    }

    /// Fails unless the model has the baseline hazard that `what`, a plural, needs.
    pub fn require_baseline(&self, what: &'static str) -> Result<(), ModelError> {
        if self.conditional { Err(ModelError::NoBaseline { what }) } else { Ok(()) }
    }

    /// The sampled quantities, in the order of the draws: every coefficient or curve, the log
    /// hazards by stratum, and then the rest.
    pub fn parameters(&self) -> Vec<Parameter> {
        let (spec, intervals) = (&self.spec, self.grid.intervals());
        let covariates = 0..self.scales.covariates();
        let strata = 0..if self.conditional { 0 } else { self.scales.strata() };
        let mut all = Vec::new();
        for j in covariates.clone() {
            match spec.effect(j) {
                Effect::Constant => all.push(Parameter::Coefficient(j)),
                _ => all.extend((0..intervals).map(|k| Parameter::Level(j, k))),
            }
        }
        for s in strata.clone() {
            all.extend((0..intervals).map(|k| Parameter::LogHazard(s, k)));
        }
        all.extend((spec.gamma == Power::Estimate).then_some(Parameter::Gamma));
        all.extend(self.has_smooth_baseline().then_some(Parameter::BaselineSd));
        for j in covariates.filter(|&j| spec.effect(j) != Effect::Constant) {
            let sampled = !matches!(spec.priors.step, StepPrior::Fixed(_));
            all.extend(sampled.then_some(Parameter::StepVariance(j)));
            all.extend((spec.effect(j) == Effect::Dynamic).then_some(Parameter::Pieces(j)));
        }
        if spec.priors.baseline == BaselinePrior::Jumps {
            all.extend(strata.map(Parameter::BaselinePieces));
        }
        all.extend((0..spec.smooths.len()).map(Parameter::SmoothSd));
        let has_horseshoe = spec.has_horseshoe(self.scales.covariates());
        all.extend(has_horseshoe.then_some(Parameter::HorseshoeScale));
        for (term, group) in self.scales.groups.iter().enumerate() {
            let effects = group.effects();
            all.extend((0..effects).map(|effect| Parameter::GroupSd(term, effect)));
            for first in 0..effects {
                let later = first + 1..effects;
                all.extend(later.map(|second| Parameter::GroupCorrelation(term, first, second)));
            }
        }
        for (term, group) in self.scales.groups.iter().enumerate() {
            for effect in 0..group.effects() {
                all.extend((0..group.levels).map(|i| Parameter::GroupEffect(term, effect, i)));
            }
        }
        all
    }

    /// Whether the baseline is a random walk with at least one step.
    pub(crate) fn has_smooth_baseline(&self) -> bool {
        !self.conditional
            && self.spec.priors.baseline == BaselinePrior::Smooth
            && self.grid.intervals() > 1
    }

    /// Whether the strata's smooth baselines are walks about a shape that they share.
    pub fn has_shared_shape(&self) -> bool {
        self.has_smooth_baseline() && self.scales.small_strata && !self.spec.has_bounds()
    }

    /// The inverse-gamma shape and scale of the variance of a smooth baseline's change. About a
    /// shared shape, and in fits saved in format 1, its SD is exponential instead.
    pub fn baseline_change_variance(&self) -> Option<(f64, f64)> {
        let (shape, scale) = BASELINE_CHANGE_VARIANCE;
        let share = (EVENTS_OF_A_SMALL_STUDY / self.scales.events).sqrt().min(1.0);
        (!self.has_shared_shape() && !self.scales.is_of_format_1())
            .then_some((shape, share * scale))
    }

    /// What a quantity must reach for the fit to count as converged.
    pub fn check(&self, parameter: Parameter) -> Check {
        match parameter {
            Parameter::Pieces(_) | Parameter::BaselinePieces(_) => {
                Check::Count { most: self.grid.intervals() }
            }
            Parameter::BaselineSd
            | Parameter::StepVariance(_)
            | Parameter::SmoothSd(_)
            | Parameter::HorseshoeScale
            | Parameter::GroupEffect(..) => Check::Nuisance,
            // Under gamma priors, on a grid finer than the visits, neighbouring hazards trade places
            // slowly without moving the effects.
            Parameter::LogHazard(..)
                if self.spec.has_curves()
                    || self.scales.strata() >= MANY_STRATA
                    || (self.spec.is_conjugate() && self.scales.covariates() > 0) =>
            {
                Check::Nuisance
            }
            _ => Check::Full,
        }
    }
}

/// The posterior of a dynamic curve's shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Jumps {
    /// `P(J = 1..=K)`; the first is the probability that the effect is constant.
    pub pieces: Vec<f64>,
    /// The probability of a jump at each cut.
    pub probability: Vec<f64>,
}

/// Draws from a posterior, with their summaries.
///
/// In stratum `s` and interval `k`, a subject `z` has log hazard
/// `shift_log_hazard(LogHazard(s, k), β_k'(z − anchor(s, k)), γ)`, plus its offset and its group
/// effects.
#[derive(Clone, Debug)]
pub struct Posterior {
    structure: Structure,
    parameters: Vec<Parameter>,
    /// The first column of each covariate, and then of the log hazards.
    offsets: Vec<usize>,
    draws: Draws,
    summaries: Vec<Summary>,
    level: f64,
    divergent_share: f64,
    plan: Option<Plan>,
}

impl Posterior {
    /// Rebuilds a posterior from stored parts, checking that they agree.
    pub fn from_parts(structure: Structure, draws: Draws) -> Result<Self, ModelError> {
        Self::from_diagnosed_parts(structure, draws, &[])
    }

    /// The same, with its [`Self::diagnostics`] as they were.
    pub fn from_diagnosed_parts(
        structure: Structure,
        draws: Draws,
        diagnostics: &[[Option<f64>; 3]],
    ) -> Result<Self, ModelError> {
        structure.scales.validate(&structure.grid)?;
        structure.spec.validate(structure.scales.covariates())?;
        require(draws.width() == structure.parameters().len(), "the draws do not fit the model")?;
        require(!draws.values().iter().any(|value| value.is_nan()), "a draw is not a number")?;
        let summaries = Summary::of_all_given(&draws, diagnostics);
        Ok(Self::new(structure, draws, summaries))
    }

    pub(crate) fn new(structure: Structure, draws: Draws, summaries: Vec<Summary>) -> Self {
        let parameters = structure.parameters();
        let starts = parameters.iter().enumerate().filter(|(_, parameter)| {
            use Parameter::{Coefficient, Level, LogHazard};
            matches!(parameter, Coefficient(_) | Level(_, 0) | LogHazard(0, 0))
        });
        let offsets = starts.map(|(column, _)| column).collect();
        Self {
            structure,
            parameters,
            offsets,
            draws,
            summaries,
            level: level::DEFAULT_LEVEL,
            divergent_share: 0.0,
            plan: None,
        }
    }

    pub(crate) fn from_run(structure: Structure, run: Run, plan: Plan) -> Self {
        let divergent_share = run.divergent_share;
        Self { divergent_share, plan: Some(plan), ..Self::new(structure, run.draws, run.summaries) }
    }

    /// Restores [`Self::divergent_share`], which [`Self::from_parts`] takes to be 0.
    #[must_use]
    pub fn with_divergent_share(self, divergent_share: f64) -> Self {
        Self { divergent_share, ..self }
    }

    /// The share of iterations whose trajectory diverged. Many suggest a part of the posterior that
    /// the chains could not enter.
    pub fn divergent_share(&self) -> f64 {
        self.divergent_share
    }

    /// How it was sampled, unless it was rebuilt from its parts.
    pub fn plan(&self) -> Option<Plan> {
        self.plan
    }

    /// The model that was fitted.
    pub fn structure(&self) -> &Structure {
        &self.structure
    }

    /// The sampled quantities, in the order of [`Self::draws`] and [`Self::summaries`].
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// All draws.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// Every quantity's summary.
    pub fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    /// The position of a quantity among the draws, if it was sampled.
    pub fn column_of(&self, parameter: Parameter) -> Option<usize> {
        // Level effects come last, and may be many.
        if let Parameter::GroupEffect(term, effect, level) = parameter {
            let group = self.structure.scales.groups.get(term)?;
            let exists = effect < group.effects() && level < group.levels;
            return exists.then(|| self.group_effect_column(term, effect, level));
        }
        let mut head =
            self.parameters.iter().take_while(|p| !matches!(p, Parameter::GroupEffect(..)));
        head.position(|&candidate| candidate == parameter)
    }

    /// The quantity furthest from its convergence check, unless all meet theirs.
    pub fn worst_unconverged(&self) -> Option<(Parameter, &Summary)> {
        let shortfall = |(p, s): &(Parameter, &Summary)| self.structure.check(*p).shortfall(s);
        let all = self.parameters.iter().copied().zip(&self.summaries);
        all.filter(|q| shortfall(q) > 1.0).max_by(|a, b| shortfall(a).total_cmp(&shortfall(b)))
    }

    /// Whether every quantity meets its convergence check, and few trajectories diverged.
    pub fn converged(&self) -> bool {
        self.worst_unconverged().is_none() && self.divergent_share <= DIVERGENT_SHARE_LIMIT
    }

    fn coefficient_column(&self, covariate: usize, interval: usize) -> usize {
        let is_constant = self.structure.spec.effect(covariate) == Effect::Constant;
        self.offsets[covariate] + if is_constant { 0 } else { interval }
    }

    /// Draws of a covariate's coefficient in an interval, whether or not it changes with time.
    pub fn coefficient(&self, covariate: usize, interval: usize) -> &[f64] {
        self.draws.column(self.coefficient_column(covariate, interval))
    }

    /// The summary of [`Self::coefficient`].
    pub fn coefficient_summary(&self, covariate: usize, interval: usize) -> &Summary {
        &self.summaries[self.coefficient_column(covariate, interval)]
    }

    /// Draws of the log hazard at a cell's anchor, with no offset and no group effects.
    ///
    /// # Panics
    /// If the model is [conditional](Structure::conditional).
    pub fn log_hazard(&self, stratum: usize, interval: usize) -> &[f64] {
        let first = self.offsets[self.structure.scales.covariates()];
        self.draws.column(first + stratum * self.structure.grid.intervals() + interval)
    }

    /// γ in one draw.
    pub fn gamma(&self, draw: usize) -> f64 {
        match self.structure.spec.gamma {
            Power::Fixed(gamma) => gamma,
            Power::Estimate => {
                let cells = self.structure.scales.strata() * self.structure.grid.intervals();
                self.draws.column(self.offsets[self.offsets.len() - 1] + cells)[draw]
            }
        }
    }

    /// The log hazard of a subject in one draw; NaN where the hazard would be negative.
    pub fn log_hazard_at(&self, draw: usize, z: &[f64], stratum: usize, interval: usize) -> f64 {
        let offsets = z.iter().zip(self.structure.scales.anchor(stratum, interval)).enumerate();
        let effect =
            offsets.map(|(j, (z, at))| self.coefficient(j, interval)[draw] * (z - at)).sum();
        shift_log_hazard(self.log_hazard(stratum, interval)[draw], effect, self.gamma(draw))
    }

    /// Where a covariate's curve jumps, and into how many pieces.
    pub fn jumps(&self, covariate: usize) -> Jumps {
        let (intervals, total) = (self.structure.grid.intervals(), self.draws.total());
        let mut jumps_in_draw = vec![0; total];
        let probability = (1..intervals).map(|k| {
            let pairs =
                self.coefficient(covariate, k - 1).iter().zip(self.coefficient(covariate, k));
            let mut jumps = 0;
            for (count, (before, after)) in jumps_in_draw.iter_mut().zip(pairs) {
                *count += usize::from(before != after);
                jumps += usize::from(before != after);
            }
            jumps as f64 / total as f64
        });
        let probability = probability.collect();
        let mut pieces = vec![0.0; intervals];
        jumps_in_draw.iter().for_each(|&jumps| pieces[jumps] += 1.0);
        pieces.iter_mut().for_each(|count| *count /= total as f64);
        Jumps { pieces, probability }
    }
}
