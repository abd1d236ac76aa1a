//! Drawing from the prior, in the data's units and as the manual states it. The samplers reach the
//! same prior by another road, which is what makes the calibration a test.

use hazbayes::Error;
use hazbayes_data::Effect;
use hazbayes_mcmc::{Draws, Rng, add_scaled, exponential, log_gamma_draw, normal};
use hazbayes_models::{
    BASELINE_CHANGE_MEAN, BASELINE_JUMP_VARIANCE, BASELINE_LEVEL_SD, BaselinePrior, COEFFICIENT_SD,
    CoefficientPrior, DRIFT_VARIANCE, JUMP_VARIANCE, Parameter, PiecesPrior, Posterior, Power,
    SHARED_SHAPE_SD, StepPrior, Structure, shift_log_hazard,
};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::setting::{Setting, log_hazard};
use super::terms::TermDraw;

/// One draw from the prior truncated to where every hazard is positive, held as a posterior.
pub(super) fn draw(setting: &Setting, rng: &mut Rng) -> Result<Posterior, Error> {
    let Setting { structure, template, .. } = setting;
    loop {
        let values = draw_untruncated(structure, rng);
        if values.iter().any(|value| value.is_nan()) {
            continue;
        }
        let truth = Posterior::from_parts(
            structure.clone(),
            Draws::new(1, 1, values).expect("there is one draw"),
        )?;
        let is_valid = |row| {
            (0..structure.grid.intervals())
                .all(|k| log_hazard(&truth, 0, template, row, k).is_finite())
        };
        if (0..template.rows()).all(is_valid) {
            return Ok(truth);
        }
    }
}

/// A step function with the variance of its steps.
struct Curve {
    values: Vec<f64>,
    variance: f64,
}

impl Curve {
    /// A walk whose step at each cut has variance `variance · share`, through `level` at `anchor`.
    fn walk(shares: &[f64], variance: f64, (anchor, level): (usize, f64), rng: &mut Rng) -> Self {
        let mut values = vec![0.0];
        shares.iter().enumerate().for_each(|(k, share)| {
            values.push(values[k] + (variance * share).sqrt() * normal(rng))
        });
        Self {
            values: values.iter().map(|value| value - values[anchor] + level).collect(),
            variance,
        }
    }

    fn pieces(&self) -> f64 {
        self.values.chunk_by(|a, b| a == b).count() as f64
    }
}

fn draw_untruncated(structure: &Structure, rng: &mut Rng) -> Vec<f64> {
    let Structure { spec, scales, .. } = structure;
    let gamma = if let Power::Fixed(gamma) = spec.gamma { gamma } else { rng.random() };
    let p = scales.covariates();
    let (unit, free) = (scales.rate.powf(gamma), spec.smooths.first().map_or(p, |own| own.start));
    let spread = DMatrix::from_row_slice(p, p, &scales.covariance).resize(free, free, 0.0);
    // The second covariate marks a level, which counts for at least a quarter of the time at risk.
    let (lack, level) = ((0.25 - scales.means[1]).max(0.0), spread.column(1) / scales.means[1]);
    let spread = spread + &level * level.transpose() * (lack / (1.0 + lack));
    let precision = spread / (COEFFICIENT_SD * unit).powi(2);
    let covariance = precision.try_inverse().expect("the covariates are not collinear");
    let scaled = covariance.clone().cholesky().expect("it is a covariance").l()
        * DVector::from_fn(free, |_, _| normal(rng));
    let terms = TermDraw::new(structure, unit, rng);
    let effect = |j: usize| match (spec.effect(j), spec.coefficient_prior(j)) {
        (_, Some(CoefficientPrior::Scaled)) => flat(structure, scaled[j]),
        (_, Some(CoefficientPrior::Normal { mean, sd })) => {
            flat(structure, mean + sd * normal(rng))
        }
        (Effect::Constant, _) => flat(structure, terms.coefficient(structure, j, rng)),
        _ => effect_curve(structure, j, (covariance[(j, j)], unit), rng),
    };
    let effects: Vec<Curve> = (0..p).map(effect).collect();
    let size = match structure.baseline_change_variance() {
        Some(variance) => inverse_gamma(variance, rng).sqrt(),
        None => BASELINE_CHANGE_MEAN * exponential(rng),
    };
    let mut baselines: Vec<Curve> =
        (0..scales.strata()).map(|s| baseline(structure, s, size, &effects, gamma, rng)).collect();
    if structure.has_shared_shape() {
        let level = (scales.central_interval, normal(rng));
        let shape = Curve::walk(scales.baseline_shares(), SHARED_SHAPE_SD.powi(2), level, rng);
        baselines
            .iter_mut()
            .for_each(|baseline| add_scaled(&mut baseline.values, 1.0, &shape.values));
    }
    let value = |parameter| match parameter {
        Parameter::Coefficient(j) => effects[j].values[0],
        Parameter::Level(j, k) => effects[j].values[k],
        Parameter::LogHazard(s, k) => baselines[s].values[k],
        Parameter::Gamma => gamma,
        Parameter::BaselineSd => size,
        Parameter::StepVariance(j) => effects[j].variance,
        Parameter::Pieces(j) => effects[j].pieces(),
        Parameter::BaselinePieces(s) => baselines[s].pieces(),
        other => terms.value(other),
    };
    structure.parameters().into_iter().map(value).collect()
}

fn flat(structure: &Structure, value: f64) -> Curve {
    Curve { values: vec![value; structure.grid.intervals()], variance: 0.0 }
}

fn inverse_gamma((shape, scale): (f64, f64), rng: &mut Rng) -> f64 {
    scale / log_gamma_draw(shape, rng).exp()
}

/// 1 at each cut that has a jump, and 0 at the others.
fn jumps(structure: &Structure, rng: &mut Rng) -> Vec<f64> {
    let cuts = structure.grid.cuts().len();
    let count = match structure.spec.priors.pieces {
        PiecesPrior::Uniform => rng.random_range(0..=cuts),
        PiecesPrior::Geometric => loop {
            let count = rng.random::<u64>().trailing_zeros() as usize;
            if count <= cuts {
                break count;
            }
        },
    };
    let mut shares: Vec<f64> = (0..cuts).map(|cut| f64::from(cut < count)).collect();
    shares.shuffle(rng);
    shares
}

/// `unit` is `r^γ`.
fn effect_curve(
    structure: &Structure,
    j: usize,
    (default_variance, unit): (f64, f64),
    rng: &mut Rng,
) -> Curve {
    let Structure { spec, scales, grid, .. } = structure;
    let is_default = spec.priors.step == StepPrior::Scaled;
    let (shares, default_step) = match spec.effect(j) {
        Effect::Dynamic => (jumps(structure, rng), JUMP_VARIANCE),
        _ if is_default => (scales.step_shares.clone(), DRIFT_VARIANCE),
        _ => (vec![1.0; grid.cuts().len()], DRIFT_VARIANCE),
    };
    let variance = match spec.priors.step {
        StepPrior::Scaled => inverse_gamma(default_step, rng) * (unit / scales.sd(j)).powi(2),
        StepPrior::InverseGamma { shape, scale } => inverse_gamma((shape, scale), rng),
        StepPrior::Fixed(variance) => variance,
    };
    let first_variance = if is_default { default_variance } else { spec.priors.a0 * variance };
    Curve::walk(&shares, variance, (0, first_variance.sqrt() * normal(rng)), rng)
}

/// A stratum's log hazards at its anchors.
fn baseline(
    structure: &Structure,
    stratum: usize,
    size: f64,
    effects: &[Curve],
    gamma: f64,
    rng: &mut Rng,
) -> Curve {
    let Structure { spec, scales, grid, .. } = structure;
    let level = (scales.central_interval, scales.rate.ln() + BASELINE_LEVEL_SD * normal(rng));
    let (shape, rate) = match spec.priors.baseline {
        BaselinePrior::Smooth => {
            return Curve::walk(scales.baseline_shares(), size * size, level, rng);
        }
        BaselinePrior::Jumps => {
            return Curve::walk(
                &jumps(structure, rng),
                inverse_gamma(BASELINE_JUMP_VARIANCE, rng),
                level,
                rng,
            );
        }
        BaselinePrior::Gamma { shape, rate } => (shape, rate),
        BaselinePrior::GammaProcess { .. } => unreachable!("no calibration uses a gamma process"),
    };
    let at_anchor = |k: usize| {
        let effect = effects
            .iter()
            .zip(scales.anchor(stratum, k))
            .map(|(effect, z)| effect.values[k] * z)
            .sum();
        shift_log_hazard(log_gamma_draw(shape, rng) - rate.ln(), effect, gamma)
    };
    Curve { values: (0..grid.intervals()).map(at_anchor).collect(), variance: 0.0 }
}
