//! What to fit: the model and its priors, in the data's own units.

mod priors;
mod validate;

use std::ops::Range;

use hazbayes_data::Effect;
use serde::{Deserialize, Serialize};

pub use self::priors::{
    BaselinePrior, Bounds, CoefficientPrior, PiecesPrior, Priors, SdPrior, StepPrior,
};

/// The Box-Cox power: 0 is proportional hazards and 1 additive hazards.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Power {
    /// A value in `[0, 1]`.
    Fixed(f64),
    /// Sampled with the rest, from a uniform prior that the positivity constraint then reshapes.
    Estimate,
}

impl Default for Power {
    fn default() -> Self {
        Self::Fixed(0.0)
    }
}

/// Where the hazard must be positive when γ > 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Constraint {
    /// For each row, in the intervals that it touches.
    #[default]
    AtRisk,
    /// For each row, in every interval of its stratum.
    All,
}

/// A model and its priors. The default is proportional hazards under the default priors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelSpec {
    /// The Box-Cox power γ.
    pub gamma: Power,
    /// Each covariate's effect, in order; those past the end are constant.
    pub effects: Vec<Effect>,
    /// For each smooth, the covariates that are its penalised basis. Their coefficients are
    /// independent normals about 0, whose SD is estimated. Its linear part is an ordinary covariate.
    #[serde(default)]
    pub smooths: Vec<Range<usize>>,
    /// Where the hazard must be positive.
    pub constraint: Constraint,
    /// The priors.
    pub priors: Priors,
}

impl ModelSpec {
    /// The effect of one covariate.
    pub fn effect(&self, covariate: usize) -> Effect {
        self.effects.get(covariate).copied().unwrap_or_default()
    }

    /// The smooth to whose penalised basis a covariate belongs, if any.
    pub fn smooth_of(&self, covariate: usize) -> Option<usize> {
        self.smooths.iter().position(|basis| basis.contains(&covariate))
    }

    /// The prior of a covariate's constant coefficient; `None` for a curve or a penalised basis.
    pub fn coefficient_prior(&self, covariate: usize) -> Option<CoefficientPrior> {
        let own = self.priors.single_coefficients.get(covariate).copied().flatten();
        (self.effect(covariate) == Effect::Constant && self.smooth_of(covariate).is_none())
            .then(|| own.unwrap_or(self.priors.coefficients))
    }

    /// Whether any of so many covariates has the horseshoe prior.
    pub fn has_horseshoe(&self, covariates: usize) -> bool {
        (0..covariates)
            .any(|j| matches!(self.coefficient_prior(j), Some(CoefficientPrior::Horseshoe { .. })))
    }

    /// Whether any coefficient or the baseline has bounds.
    pub(crate) fn has_bounds(&self) -> bool {
        self.priors.baseline_bounds.is_set()
            || self.priors.coefficient_bounds.iter().any(Bounds::is_set)
    }

    /// Whether the baseline can be drawn exactly, given everything else and the event times.
    pub(crate) fn is_conjugate(&self) -> bool {
        use BaselinePrior::{Gamma, GammaProcess};
        matches!(self.priors.baseline, Gamma { .. } | GammaProcess { .. })
            && self.gamma == Power::Fixed(0.0)
            && !self.has_bounds()
    }

    /// Whether any effect changes with time, or the baseline has its own jumps.
    pub fn has_curves(&self) -> bool {
        self.priors.baseline == BaselinePrior::Jumps
            || self.effects.iter().any(|&effect| effect != Effect::Constant)
    }
}

/// Which of the two samplers to use. Both target the same posterior.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// The fastest exact sampler for the model.
    #[default]
    Auto,
    /// One parameter at a time, by adaptive rejection Metropolis sampling.
    Arms,
}

/// Without a set number of draws, each chain stops after this many iterations at the latest.
pub const MAX_ITERATIONS: usize = 100_000;
/// The most chains of one fit.
pub const MAX_CHAINS: usize = 256;

/// How to sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampling {
    /// The sampler.
    pub sampler: Sampler,
    /// The number of chains.
    pub chains: usize,
    /// Warm-up iterations of each chain; by default as many as the sampler needs.
    pub warmup: Option<usize>,
    /// Draws from each chain; by default until convergence or [`MAX_ITERATIONS`].
    pub draws: Option<usize>,
    /// Iterations for each draw, when `draws` is set.
    pub thin: usize,
    /// The seed. One seed gives one result on one machine, whatever the number of threads.
    pub seed: u64,
    /// Whether to stop at convergence even where more draws are cheap. That suits a simulation
    /// study, which averages over many fits.
    #[serde(default)]
    pub frugal: bool,
}

impl Default for Sampling {
    fn default() -> Self {
        Self {
            sampler: Sampler::Auto,
            chains: 4,
            warmup: None,
            draws: None,
            thin: 1,
            seed: 1,
            frugal: false,
        }
    }
}
