//! The further terms that a calibration can add, and draws from their priors as the manual states
//! them.

use std::f64::consts::PI;

use hazbayes_data::{Dataset, DatasetError, Effect, Grouping, Observation};
use hazbayes_mcmc::{Rng, exponential, log_gamma_draw, normal};
use hazbayes_models::{
    CoefficientPrior, GROUP_CORRELATION_SHAPE, GROUP_SD_MEAN, GroupScales, HORSESHOE_SLAB_SD,
    ModelSpec, Parameter, SMOOTH_SD_MEAN, Structure,
};

/// The columns of a smooth's basis, which follow the two covariates.
const BASIS: std::ops::Range<usize> = 2..5;
const CENTRES: usize = 5;

/// What is added to a model with two constant effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// The first effect is of this kind.
    Curve(Effect),
    /// An offset.
    Offset,
    /// A smooth of the first covariate.
    Smooth,
    /// An intercept for each of a few groups.
    Centres,
    /// An intercept for each of many pairs.
    Pairs,
    /// A correlated intercept and slope for each of a few groups.
    Slopes,
    /// A Student-t prior on the first coefficient.
    StudentT,
    /// The horseshoe prior.
    Horseshoe,
}

impl Term {
    pub(super) fn add_to_spec(self, spec: &mut ModelSpec) {
        match self {
            Self::Curve(effect) => spec.effects = vec![effect],
            Self::Smooth => spec.smooths = vec![BASIS],
            Self::StudentT => {
                let prior = CoefficientPrior::StudentT { df: 4.0, mean: 0.2, scale: 0.5 };
                spec.priors.single_coefficients = vec![Some(prior)];
            }
            Self::Horseshoe => {
                spec.priors.coefficients = CoefficientPrior::Horseshoe { expected: 1.0 };
            }
            Self::Offset | Self::Centres | Self::Pairs | Self::Slopes => {}
        }
    }

    pub(super) fn dataset(
        self,
        rows: Vec<Observation>,
        mut covariates: Vec<Vec<f64>>,
    ) -> Result<Dataset, DatasetError> {
        let (count, first) = (rows.len(), covariates[0].clone());
        let wave = |j: usize| first.iter().map(|x| (0.5 * PI * j as f64 * x).cos()).collect();
        covariates.extend(BASIS.filter(|_| self == Self::Smooth).map(wave));
        let data = Dataset::new(rows, covariates)?;
        let levels = |levels: usize| (0..count).map(|i| (i % levels) as u32).collect();
        match self {
            Self::Offset => data.with_offsets(wave(3)),
            Self::Centres => data.with_grouping(Grouping::intercepts(levels(CENTRES))?),
            Self::Pairs => data.with_grouping(Grouping::intercepts(levels(count / 2))?),
            Self::Slopes => data.with_grouping(Grouping::new(levels(CENTRES), true, vec![first])?),
            _ => Ok(data),
        }
    }
}

/// One draw of the terms' scales and group effects, in the data's units.
pub(super) struct TermDraw {
    /// `r^γ`.
    unit: f64,
    smooth_sd: f64,
    /// Before `unit`.
    horseshoe_scale: f64,
    /// Each effect of the group term as a combination of independent standard normals.
    factor: Vec<[f64; 2]>,
    /// Those normals, for each level.
    normals: Vec<[f64; 2]>,
}

impl TermDraw {
    pub(super) fn new(
        Structure { spec, scales, .. }: &Structure,
        unit: f64,
        rng: &mut Rng,
    ) -> Self {
        let odds = match spec.priors.coefficients {
            CoefficientPrior::Horseshoe { expected } => {
                expected / (scales.covariates() as f64 - expected)
            }
            _ => 0.0,
        };
        let group = scales.groups.first();
        Self {
            unit,
            smooth_sd: SMOOTH_SD_MEAN * unit * exponential(rng),
            horseshoe_scale: odds / scales.events.sqrt() * half_cauchy(rng),
            factor: group.map_or(Vec::new(), |group| group_factor(group, rng)),
            normals: (0..group.map_or(0, |group| group.levels))
                .map(|_| [normal(rng), normal(rng)])
                .collect(),
        }
    }

    /// A constant coefficient whose prior is Student-t, the horseshoe or a smooth's.
    pub(super) fn coefficient(&self, structure: &Structure, j: usize, rng: &mut Rng) -> f64 {
        match structure.spec.coefficient_prior(j) {
            Some(CoefficientPrior::StudentT { df, mean, scale }) => {
                mean + scale * normal(rng) * (0.5 * df / log_gamma_draw(0.5 * df, rng).exp()).sqrt()
            }
            Some(_) => {
                let spike = self.horseshoe_scale * half_cauchy(rng);
                let sd = spike * HORSESHOE_SLAB_SD / spike.hypot(HORSESHOE_SLAB_SD);
                sd * normal(rng) * self.unit / structure.scales.sd(j)
            }
            None => self.smooth_sd * normal(rng),
        }
    }

    pub(super) fn value(&self, parameter: Parameter) -> f64 {
        let times =
            |effect: usize, other: [f64; 2]| hazbayes_mcmc::dot(&self.factor[effect], &other);
        let sd = |effect: usize| times(effect, self.factor[effect]).sqrt();
        match parameter {
            Parameter::SmoothSd(_) => self.smooth_sd,
            Parameter::HorseshoeScale => self.horseshoe_scale * self.unit,
            Parameter::GroupSd(_, effect) => sd(effect),
            Parameter::GroupCorrelation(_, a, b) => times(a, self.factor[b]) / (sd(a) * sd(b)),
            Parameter::GroupEffect(_, effect, level) => times(effect, self.normals[level]),
            other => unreachable!("{other:?} belongs to no further term"),
        }
    }
}

fn half_cauchy(rng: &mut Rng) -> f64 {
    (normal(rng) / normal(rng)).abs()
}

/// The prior is on the intercept at the covariate's mean, and on the slope for one SD of it.
fn group_factor(group: &GroupScales, rng: &mut Rng) -> Vec<[f64; 2]> {
    let [intercept, slope] = [(); 2].map(|()| GROUP_SD_MEAN * exponential(rng));
    let Some(&(mean, sd)) = group.slopes.first() else { return vec![[intercept, 0.0]] };
    // In two dimensions, the LKJ prior is a symmetric beta distribution stretched over (−1, 1).
    let [a, b] = [(); 2].map(|()| log_gamma_draw(GROUP_CORRELATION_SHAPE, rng).exp());
    let correlation = (a - b) / (a + b);
    let slope = [correlation, (1.0 - correlation * correlation).sqrt()].map(|x| x * slope / sd);
    vec![[intercept - mean * slope[0], -mean * slope[1]], slope]
}
