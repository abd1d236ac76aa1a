//! The priors on the samplers' scales: covariates standardised and hazards relative to the crude
//! rate. The constants here are the default priors.

use hazbayes_data::Effect;
use hazbayes_mcmc::{CurvePrior, LevelVariance, Pieces, StepVariance, Walk, dot};
use nalgebra::{DMatrix, DVector};

use crate::{BaselinePrior, CoefficientPrior, ModelError, PiecesPrior, StepPrior, Structure};

/// The prior SD of the effect of one standard deviation of a covariate.
pub const COEFFICIENT_SD: f64 = 2.5;
/// The prior SD of a baseline's log hazard about the log of the crude rate, at the median event.
pub const BASELINE_LEVEL_SD: f64 = 3.0;
/// The prior mean of the SD of a smooth baseline's change over the whole follow-up.
pub const BASELINE_CHANGE_MEAN: f64 = 1.0;
/// The prior mean of the SD of a group's intercepts, or of its slopes on one SD of a covariate.
pub const GROUP_SD_MEAN: f64 = 0.7;
/// The prior mean of the SD of a smooth's coefficients, whose basis has a mean square of 1 in all.
pub const SMOOTH_SD_MEAN: f64 = 0.5;
/// Under the horseshoe, the prior SD of a large effect of one standard deviation of a covariate.
pub const HORSESHOE_SLAB_SD: f64 = 1.0;
/// From this many strata, small ones share a smooth baseline's shape, and at γ = 0 their anchors.
pub const MANY_STRATA: usize = 5;
/// The SD of that shape's change over the whole follow-up. At the median event its SD is 1.
pub const SHARED_SHAPE_SD: f64 = 2.0;
/// The inverse-gamma shape and scale of the variance of a dynamic effect's jumps, for one standard
/// deviation of the covariate.
pub const JUMP_VARIANCE: (f64, f64) = (2.0, 0.2);
/// The same for a varying effect's change over the whole follow-up.
pub const DRIFT_VARIANCE: (f64, f64) = (1.0, 0.05);
/// The same for the jumps in the log of a baseline.
pub const BASELINE_JUMP_VARIANCE: (f64, f64) = (2.0, 1.0);

/// The normal prior of the constant coefficients at γ = 0.
#[derive(Clone, Debug)]
pub(crate) struct NormalPrior {
    pub(crate) mean: Vec<f64>,
    pub(crate) precision: DMatrix<f64>,
    /// `precision · mean`.
    pull: Vec<f64>,
    /// An explicit prior is in the data's units, which bring in a factor `r^γ`.
    log_rate: f64,
}

impl NormalPrior {
    /// The factor that takes sampled coefficients to the scale of [`Self::mean`].
    pub(crate) fn unit(&self, gamma: f64) -> f64 {
        if self.log_rate == 0.0 { 1.0 } else { (gamma * self.log_rate).exp() }
    }

    /// The log density, adding its gradient to `slopes` unless that is empty.
    pub(crate) fn log_density(&self, b: &[f64], gamma: f64, slopes: &mut [f64]) -> f64 {
        let unit = self.unit(gamma);
        let mut total = gamma * self.log_rate * b.len() as f64;
        for (j, column) in self.precision.as_slice().chunks_exact(b.len().max(1)).enumerate() {
            let push = unit * dot(column, b) - self.pull[j];
            total -= 0.5 * push * (unit * b[j] - self.mean[j]);
            if let Some(slope) = slopes.get_mut(j) {
                *slope -= unit * push;
            }
        }
        total
    }
}

/// The priors that a structure implies, in sampler units.
#[derive(Clone, Debug)]
pub(crate) struct ScaledPriors {
    /// Over all covariates, with zeros for those whose effect is a curve.
    pub(crate) coefficients: NormalPrior,
    /// The shape and rate in each interval, if the baseline has gamma priors.
    pub(crate) gamma_baseline: Option<Vec<(f64, f64)>>,
    /// Each covariate's default prior variance, whatever its effect.
    pub(crate) variances: Vec<f64>,
}

impl ScaledPriors {
    pub(crate) fn new(structure: &Structure) -> Result<Self, ModelError> {
        let Structure { spec, scales, .. } = structure;
        let p = scales.covariates();
        let constants: Vec<usize> =
            (0..p).filter(|&j| spec.effect(j) == Effect::Constant).collect();
        let invert = |matrix: DMatrix<f64>| {
            let factor =
                matrix.cholesky().filter(|f| f.l_dirty().diagonal().iter().all(|&d| d > 1e-7));
            factor.map(|factor| factor.inverse()).ok_or_else(|| {
                ModelError::Invalid("the covariates are collinear among those at risk".into())
            })
        };
        let covariance = invert(scales.correlation())? * COEFFICIENT_SD.powi(2);
        let (mut mean, mut precision, mut log_rate) = (vec![0.0; p], DMatrix::zeros(p, p), 0.0);
        match spec.priors.coefficients {
            CoefficientPrior::Scaled => {
                let block = invert(covariance.select_rows(&constants).select_columns(&constants))?;
                for (index, value) in block.iter().enumerate() {
                    precision[(
                        constants[index % constants.len()],
                        constants[index / constants.len()],
                    )] = *value;
                }
            }
            CoefficientPrior::StudentT { .. } | CoefficientPrior::Horseshoe { .. } => {
                return Err(ModelError::Invalid("this prior is not available".into()));
            }
            CoefficientPrior::Normal { mean: centre, sd } => {
                log_rate = scales.rate.ln();
                for &j in &constants {
                    mean[j] = centre * scales.sd(j);
                    precision[(j, j)] = (sd * scales.sd(j)).powi(-2);
                }
            }
        }
        let pull = (&precision * DVector::from_column_slice(&mean)).as_slice().to_vec();
        Ok(Self {
            coefficients: NormalPrior { mean, precision, pull, log_rate },
            gamma_baseline: gamma_baseline(structure)?,
            variances: covariance.diagonal().as_slice().to_vec(),
        })
    }

    /// The prior of a covariate's curve, unless its effect is constant.
    pub(crate) fn curve(&self, structure: &Structure, covariate: usize) -> Option<CurvePrior> {
        let Structure { spec, grid, scales, .. } = structure;
        let is_default = spec.priors.step == StepPrior::Scaled;
        let (pieces, (shape, scale)) = match spec.effect(covariate) {
            Effect::Constant => return None,
            Effect::Dynamic => (random_pieces(structure), JUMP_VARIANCE),
            Effect::Varying if is_default => {
                (Pieces::Every { shares: scales.step_shares.clone() }, DRIFT_VARIANCE)
            }
            Effect::Varying => {
                (Pieces::Every { shares: vec![1.0; grid.cuts().len()] }, DRIFT_VARIANCE)
            }
        };
        let unit = scales.sd(covariate).powi(2);
        Some(CurvePrior {
            intervals: grid.intervals(),
            pieces,
            anchors: vec![0],
            level_variance: match is_default {
                true => LevelVariance::Fixed(self.variances[covariate]),
                false => LevelVariance::Multiple(spec.priors.a0),
            },
            step_variance: match spec.priors.step {
                StepPrior::Scaled => StepVariance::InverseGamma { shape, scale },
                StepPrior::InverseGamma { shape, scale } => {
                    StepVariance::InverseGamma { shape, scale: scale * unit }
                }
                StepPrior::Fixed(variance) => StepVariance::Fixed(variance * unit),
            },
        })
    }
}

fn random_pieces(structure: &Structure) -> Pieces {
    let ratio = match structure.spec.priors.pieces {
        PiecesPrior::Geometric => 0.5,
        PiecesPrior::Uniform => 1.0,
    };
    Pieces::Random { ratio }
}

fn gamma_baseline(structure: &Structure) -> Result<Option<Vec<(f64, f64)>>, ModelError> {
    let Structure { spec, grid, scales, .. } = structure;
    Ok(match spec.priors.baseline {
        BaselinePrior::Smooth | BaselinePrior::Jumps => None,
        BaselinePrior::Gamma { shape, rate } => {
            Some(vec![(shape, rate * scales.rate); grid.intervals()])
        }
        BaselinePrior::GammaProcess { mean, confidence } => {
            let last = grid.cuts().len();
            let width = |k: usize| match k < last {
                true => grid.end(k) - grid.start(k),
                false if scales.last_time > grid.start(k) => scales.last_time - grid.start(k),
                false => grid.start(k) - grid.start(k - 1),
            };
            let prior = |k| (confidence * mean * width(k), confidence * width(k) * scales.rate);
            let priors: Vec<(f64, f64)> = (0..=last).map(prior).collect();
            let usable = priors.iter().all(|(shape, rate)| shape.is_normal() && rate.is_normal());
            crate::error::require(
                usable,
                "the gamma process prior is too weak or too strong to compute with",
            )?;
            Some(priors)
        }
    })
}

/// The smooth baseline's walk, if it has any steps.
pub(crate) fn baseline_walk(structure: &Structure) -> Option<Walk> {
    structure.has_smooth_baseline().then(|| Walk {
        step_shares: structure.scales.step_shares.clone(),
        mean_size: BASELINE_CHANGE_MEAN,
    })
}

/// The shape that every stratum's smooth baseline adds to its own walk, if there is one.
pub(crate) fn shared_shape(structure: &Structure) -> Option<CurvePrior> {
    structure.has_shared_shape().then(|| CurvePrior {
        intervals: structure.grid.intervals(),
        pieces: Pieces::Every { shares: structure.scales.step_shares.clone() },
        anchors: vec![structure.scales.central_interval],
        level_variance: LevelVariance::Fixed(1.0),
        step_variance: StepVariance::Fixed(SHARED_SHAPE_SD.powi(2)),
    })
}

/// The baseline as curves over consecutive cells: one for all strata when smooth, since they share
/// a step size; one for each stratum when it has jumps; none under gamma priors.
pub(crate) fn baseline_curves(structure: &Structure) -> Vec<CurvePrior> {
    let (scales, intervals) = (&structure.scales, structure.grid.intervals());
    let curve = |strata: usize, pieces, step_variance| CurvePrior {
        intervals: strata * intervals,
        pieces,
        anchors: (0..strata).map(|s| s * intervals + scales.central_interval).collect(),
        level_variance: LevelVariance::Fixed(BASELINE_LEVEL_SD.powi(2)),
        step_variance,
    };
    match structure.spec.priors.baseline {
        BaselinePrior::Smooth => {
            let shares = vec![scales.step_shares.clone(); scales.strata()].join(&f64::INFINITY);
            let size = StepVariance::ExponentialRoot(BASELINE_CHANGE_MEAN);
            vec![curve(scales.strata(), Pieces::Every { shares }, size)]
        }
        BaselinePrior::Jumps => {
            let (shape, scale) = BASELINE_JUMP_VARIANCE;
            vec![
                curve(1, random_pieces(structure), StepVariance::InverseGamma { shape, scale });
                scales.strata()
            ]
        }
        BaselinePrior::Gamma { .. } | BaselinePrior::GammaProcess { .. } => Vec::new(),
    }
}
