//! The priors on the samplers' scales: covariates standardised and hazards relative to the crude
//! rate. The constants here are the default priors.

use hazbayes_data::Effect;
use hazbayes_mcmc::{CurvePrior, LevelVariance, Pieces, ScalePrior, StepVariance};

use super::coefficients::CoefficientPriors;
use crate::{BaselinePrior, ModelError, PiecesPrior, Power, SdPrior, StepPrior, Structure};

/// The prior SD of the effect of one standard deviation of a covariate.
pub const COEFFICIENT_SD: f64 = 2.5;
/// The prior SD of a baseline's log hazard about the log of the crude rate, at the median event.
pub const BASELINE_LEVEL_SD: f64 = 3.0;
/// The inverse-gamma shape and scale of the variance of a smooth baseline's change over the whole
/// follow-up. A prior that favoured a flat hazard would bias early survival, and the SD of groups.
pub(crate) const BASELINE_CHANGE_VARIANCE: (f64, f64) = (2.0, 4.0);
/// With more events than this the scale falls as `1/√d`, which keeps that bias as small beside a
/// standard error.
pub(crate) const EVENTS_OF_A_SMALL_STUDY: f64 = 300.0;
/// The prior mean of the SD of that change, where it is a departure from a shape that strata share.
pub const BASELINE_CHANGE_MEAN: f64 = 1.0;
/// The prior mean of the SD of a group's intercepts, or of its slopes on one SD of a covariate.
pub const GROUP_SD_MEAN: f64 = 0.7;
/// The prior mean of the SD of a smooth's coefficients, whose basis has a mean square of 1 in all.
pub const SMOOTH_SD_MEAN: f64 = 0.5;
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
/// The SD of the slab within which the horseshoe holds the effect of one SD of a covariate.
pub const HORSESHOE_SLAB_SD: f64 = 1.0;
/// The shape of the LKJ prior on the correlations of a level's effects.
pub const GROUP_CORRELATION_SHAPE: f64 = 2.0;

/// The priors that a structure implies, in sampler units.
#[derive(Clone, Debug)]
pub(crate) struct ScaledPriors {
    pub(crate) coefficients: CoefficientPriors,
    /// The shape and rate in each interval, if the baseline has gamma priors.
    pub(crate) gamma_baseline: Option<Vec<(f64, f64)>>,
}

impl ScaledPriors {
    pub(crate) fn new(structure: &Structure) -> Result<Self, ModelError> {
        let coefficients = CoefficientPriors::new(structure)?;
        Ok(Self { coefficients, gamma_baseline: gamma_baseline(structure)? })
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
        let unit = (scales.sd(covariate) * effect_unit(structure)).powi(2);
        Some(CurvePrior {
            intervals: grid.intervals(),
            pieces,
            anchors: vec![0],
            level_variance: match is_default {
                true => LevelVariance::Fixed(self.coefficients.variances[covariate]),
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

/// The prior of one stratum's baseline, if it has jumps of its own.
pub(crate) fn jumping_baseline(structure: &Structure) -> Option<CurvePrior> {
    let (shape, scale) = BASELINE_JUMP_VARIANCE;
    (structure.spec.priors.baseline == BaselinePrior::Jumps).then(|| CurvePrior {
        intervals: structure.grid.intervals(),
        pieces: random_pieces(structure),
        anchors: vec![structure.scales.central_interval],
        level_variance: LevelVariance::Fixed(BASELINE_LEVEL_SD.powi(2)),
        step_variance: StepVariance::InverseGamma { shape, scale },
    })
}

/// What an effect of 1 in the data's time unit is in the samplers'. An estimated γ has no one unit,
/// so priors on a curve's steps and a smooth's SD are then taken to be in the samplers' already.
pub(crate) fn effect_unit(Structure { spec, scales, .. }: &Structure) -> f64 {
    if let Power::Fixed(gamma) = spec.gamma { scales.rate.powf(-gamma) } else { 1.0 }
}

/// The prior of an SD, given its default mean and what 1 in the data's units is in the samplers'.
pub(crate) fn sd_prior(prior: Option<&SdPrior>, default_mean: f64, unit: f64) -> ScalePrior {
    match prior.copied().unwrap_or_default() {
        SdPrior::Scaled => ScalePrior::Exponential(default_mean),
        SdPrior::Exponential { rate } => ScalePrior::Exponential(unit / rate),
        SdPrior::HalfNormal { sd } => ScalePrior::HalfNormal(unit * sd),
    }
}
