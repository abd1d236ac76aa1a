//! The priors that a user may choose, in the data's own units.

use serde::{Deserialize, Serialize};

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
#[non_exhaustive]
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
    /// Independent Student-t distributions.
    StudentT {
        /// The degrees of freedom.
        df: f64,
        /// The centre.
        mean: f64,
        /// The scale.
        scale: f64,
    },
    /// The regularised horseshoe of Piironen and Vehtari (2017), on standardised covariates. It
    /// cannot be given to a single coefficient.
    Horseshoe {
        /// About how many effects are expected to be real.
        expected: f64,
    },
}

/// The prior on the standard deviation of a group effect, or of a smooth's coefficients.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SdPrior {
    /// Exponential, with mean [`GROUP_SD_MEAN`](crate::GROUP_SD_MEAN) for an intercept and that
    /// over the covariate's SD for a slope. For a smooth, the mean is
    /// [`SMOOTH_SD_MEAN`](crate::SMOOTH_SD_MEAN) times `r^γ`.
    #[default]
    Scaled,
    /// Exponential.
    Exponential {
        /// The rate.
        rate: f64,
    },
    /// The positive half of a normal about 0.
    HalfNormal {
        /// The standard deviation of the whole normal.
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
    /// For each covariate in order, a prior that overrides `coefficients`; none past the end.
    #[serde(default)]
    pub single_coefficients: Vec<Option<CoefficientPrior>>,
    /// On the SDs of each group term, in order; those past the end are the default.
    #[serde(default)]
    pub group_sds: Vec<SdPrior>,
    /// On the SD of each smooth, in order; those past the end are the default.
    #[serde(default)]
    pub smooth_sds: Vec<SdPrior>,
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
            single_coefficients: Vec::new(),
            group_sds: Vec::new(),
            smooth_sds: Vec::new(),
            step: StepPrior::default(),
            a0: 100.0,
            pieces: PiecesPrior::default(),
            baseline_bounds: Bounds::default(),
            coefficient_bounds: Vec::new(),
            conditional_marginal: None,
        }
    }
}
