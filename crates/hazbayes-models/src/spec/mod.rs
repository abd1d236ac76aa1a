//! What to fit: the model and its priors, in the data's own units.

mod validate;

use hazbayes_data::Effect;
use serde::{Deserialize, Serialize};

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

/// The prior on the baseline hazard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BaselinePrior {
    /// A random walk on the log hazard of the average subject at risk, its size estimated.
    #[default]
    Smooth,
    /// Independent gamma priors on each interval's hazard at `z = 0`.
    Gamma {
        /// The shape.
        shape: f64,
        /// The rate.
        rate: f64,
    },
    /// Independent increments of the cumulative hazard at `z = 0`: over a width `w`, the hazard is
    /// gamma with shape `confidence · mean · w` and rate `confidence · w`. The last interval's
    /// width ends at the last observed time.
    GammaProcess {
        /// The prior mean of the hazard.
        mean: f64,
        /// The weight of that guess.
        confidence: f64,
    },
    /// The log hazard of the average subject at risk is a dynamic curve with its own jumps. Needs
    /// γ = 0.
    Jumps,
}

/// The prior on constant coefficients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CoefficientPrior {
    /// Normal with mean 0 and covariance `(2.5 r^γ)² Σ⁻¹`, for the crude event rate `r` and the
    /// exposure-weighted covariance `Σ` of the covariates.
    #[default]
    Scaled,
    /// Independent normals.
    Normal {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        sd: f64,
    },
}

/// The prior on the steps of varying and dynamic effects, whose variance is ω.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepPrior {
    /// Inverse-gamma on the covariate's own scale. A varying effect's steps shrink with the grid.
    #[default]
    Scaled,
    /// ω is inverse-gamma.
    InverseGamma {
        /// The shape.
        shape: f64,
        /// The scale.
        scale: f64,
    },
    /// ω is known.
    Fixed(f64),
}

/// The prior on a dynamic curve's number of pieces, `J`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PiecesPrior {
    /// Proportional to `2⁻ᴶ`, so that a constant effect has about half the weight on any grid.
    #[default]
    Geometric,
    /// Uniform on `1..=K`.
    Uniform,
}

/// Limits to which a prior is truncated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The least allowed value.
    pub lower: Option<f64>,
    /// The greatest allowed value.
    pub upper: Option<f64>,
}

impl Bounds {
    /// A lower limit alone.
    pub fn at_least(lower: f64) -> Self {
        Self { lower: Some(lower), upper: None }
    }

    /// Both limits, infinite where there is none.
    pub fn ends(&self) -> (f64, f64) {
        (self.lower.unwrap_or(f64::NEG_INFINITY), self.upper.unwrap_or(f64::INFINITY))
    }

    /// Whether there is any limit.
    pub fn is_set(&self) -> bool {
        self.lower.is_some() || self.upper.is_some()
    }
}

/// Every prior. For γ > 0 their product is truncated to the region that the [`Constraint`] allows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Priors {
    /// On the baseline hazard.
    pub baseline: BaselinePrior,
    /// On constant coefficients.
    pub coefficients: CoefficientPrior,
    /// On the steps of curves.
    pub step: StepPrior,
    /// Under an explicit step prior, a curve's first level has variance `a0 · ω`.
    pub a0: f64,
    /// On the number of pieces of dynamic curves.
    pub pieces: PiecesPrior,
    /// On each interval's hazard at `z = 0`. Needs constant effects.
    pub baseline_bounds: Bounds,
    /// On each coefficient, in order; those past the end are unbounded. Needs constant effects.
    pub coefficient_bounds: Vec<Bounds>,
    /// The coefficient whose normal prior is truncated and normalised given the other parameters:
    /// the conditional-marginal prior. Needs [`CoefficientPrior::Normal`].
    pub conditional_marginal: Option<usize>,
}

impl Default for Priors {
    fn default() -> Self {
        Self {
            baseline: BaselinePrior::default(),
            coefficients: CoefficientPrior::default(),
            step: StepPrior::default(),
            a0: 100.0,
            pieces: PiecesPrior::default(),
            baseline_bounds: Bounds::default(),
            coefficient_bounds: Vec::new(),
            conditional_marginal: None,
        }
    }
}

/// A model and its priors. The default is proportional hazards under the default priors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelSpec {
    /// The Box-Cox power γ. Effects that change with time need 0.
    pub gamma: Power,
    /// Each covariate's effect, in order; those past the end are constant.
    pub effects: Vec<Effect>,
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
}

impl Default for Sampling {
    fn default() -> Self {
        Self { sampler: Sampler::Auto, chains: 4, warmup: None, draws: None, thin: 1, seed: 1 }
    }
}
