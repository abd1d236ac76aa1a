//! The priors in words, with their numbers in the user's units.

use hazbayes_data::Effect;
use hazbayes_models::{
    BASELINE_CHANGE_MEAN, BASELINE_JUMP_VARIANCE, BASELINE_LEVEL_SD, BaselinePrior, Bounds,
    COEFFICIENT_SD, CoefficientPrior, Constraint, DRIFT_VARIANCE, JUMP_VARIANCE, PiecesPrior,
    Power, SHARED_SHAPE_SD, Scales, StepPrior, Structure,
};
use nalgebra::DMatrix;

use crate::format::{estimate, listed, plain};

/// One line for each part of the model, starting with the part's name.
pub(super) fn in_words(structure: &Structure, names: &[String]) -> Vec<String> {
    let spec = &structure.spec;
    let has = |effect| (0..names.len()).any(|j| spec.effect(j) == effect);
    let sds = default_sds(&structure.scales);
    let mut lines = vec![format!("baseline: {}", baseline(structure))];
    if has(Effect::Constant) {
        lines.push(format!("coefficients: {}", coefficients(structure, names, &sds)));
    }
    if let Some(chosen) = spec.priors.conditional_marginal {
        lines.push(format!(
            "{}: truncated and normalised given the other parameters",
            names[chosen]
        ));
    }
    let curves = (0..names.len()).filter(|&j| spec.effect(j) != Effect::Constant);
    lines.extend(curves.map(|j| format!("{}: {}", names[j], curve(structure, j, sds[j]))));
    if has(Effect::Dynamic) || spec.priors.baseline == BaselinePrior::Jumps {
        lines.push(match spec.priors.pieces {
            PiecesPrior::Geometric => "pieces: each further piece halves the probability".into(),
            PiecesPrior::Uniform => {
                format!("pieces: uniform on 1 to {}", structure.grid.intervals())
            }
        });
    }
    let bounded = names.iter().map(String::as_str).zip(&spec.priors.coefficient_bounds);
    let bounded = bounded.chain([("baseline", &spec.priors.baseline_bounds)]);
    let bounds: Vec<String> = bounded.filter_map(|(name, bounds)| limits(name, bounds)).collect();
    if !bounds.is_empty() {
        lines.push(format!("bounds: {}", bounds.join(", ")));
    }
    if spec.gamma == Power::Estimate {
        lines.push("gamma: uniform on 0 to 1, before the truncation".into());
    }
    if spec.gamma != Power::Fixed(0.0) {
        let whom = match spec.constraint {
            Constraint::AtRisk => "while it is at risk",
            Constraint::All => "in every interval",
        };
        lines.push(format!("truncation: every row's hazard is positive {whom}"));
    }
    lines
}

fn baseline(structure: &Structure) -> String {
    let Structure { spec, scales, grid, .. } = structure;
    let shared = match structure.has_shared_shape() {
        true => format!(", plus a walk with SD {SHARED_SHAPE_SD} that the strata share"),
        false => String::new(),
    };
    let level = format!("log hazard normal(log {}, SD {BASELINE_LEVEL_SD})", estimate(scales.rate));
    match spec.priors.baseline {
        BaselinePrior::Smooth | BaselinePrior::Jumps if grid.intervals() == 1 => level,
        BaselinePrior::Smooth => format!(
            "{level} at the median event, and a random walk from there whose SD over the follow-up \
             is exponential(mean {BASELINE_CHANGE_MEAN}){shared}"
        ),
        BaselinePrior::Jumps => format!(
            "{level} at the median event, and normal jumps with variance {}",
            inverse_gamma(BASELINE_JUMP_VARIANCE)
        ),
        BaselinePrior::Gamma { shape, rate } => {
            format!(
                "gamma(shape {}, rate {}) in each interval, at z = 0",
                plain(shape),
                plain(rate)
            )
        }
        BaselinePrior::GammaProcess { mean, confidence } => format!(
            "a gamma process with mean hazard {} and confidence {}, at z = 0",
            plain(mean),
            plain(confidence)
        ),
    }
}

fn coefficients(
    Structure { spec, scales, .. }: &Structure,
    names: &[String],
    sds: &[f64],
) -> String {
    if let CoefficientPrior::Normal { mean, sd } = spec.priors.coefficients {
        return format!("normal(mean {}, SD {})", plain(mean), plain(sd));
    }
    let (unit, times) = match spec.gamma {
        Power::Fixed(gamma) => (scales.rate.powf(gamma), String::new()),
        Power::Estimate => (1.0, format!(", times {}^gamma", estimate(scales.rate))),
    };
    let constant = (0..names.len()).filter(|&j| spec.effect(j) == Effect::Constant);
    let each = constant.map(|j| format!("{} for {}", estimate(unit * sds[j]), names[j]));
    format!("normal with mean 0 and SD {}{times}", listed(each))
}

/// Each coefficient's default prior SD at γ = 0.
fn default_sds(scales: &Scales) -> Vec<f64> {
    let p = scales.covariates();
    let covariance = DMatrix::from_column_slice(p, p, &scales.covariance);
    let inverse = covariance.cholesky().map(|factor| factor.inverse());
    (0..p)
        .map(|j| inverse.as_ref().map_or(f64::NAN, |all| COEFFICIENT_SD * all[(j, j)].sqrt()))
        .collect()
}

fn curve(Structure { spec, scales, .. }: &Structure, j: usize, first_sd: f64) -> String {
    let variance = match spec.priors.step {
        StepPrior::Scaled => {
            let (steps, (shape, scale)) = match spec.effect(j) {
                Effect::Dynamic => ("normal jumps with variance", JUMP_VARIANCE),
                _ => ("a random walk whose variance over the follow-up is", DRIFT_VARIANCE),
            };
            let variance = inverse_gamma((shape, scale / scales.sd(j).powi(2)));
            return format!(
                "normal(0, SD {}) at first, then {steps} {variance}",
                estimate(first_sd)
            );
        }
        StepPrior::InverseGamma { shape, scale } => inverse_gamma((shape, scale)),
        StepPrior::Fixed(variance) => plain(variance),
    };
    format!("normal steps with variance {variance}; {} times that at first", plain(spec.priors.a0))
}

fn inverse_gamma((shape, scale): (f64, f64)) -> String {
    format!("inv_gamma({}, {})", plain(shape), plain(scale))
}

fn limits(name: &str, bounds: &Bounds) -> Option<String> {
    match (bounds.lower.map(plain), bounds.upper.map(plain)) {
        (Some(lower), Some(upper)) => Some(format!("{name} from {lower} to {upper}")),
        (Some(lower), None) => Some(format!("{name} at least {lower}")),
        (None, Some(upper)) => Some(format!("{name} at most {upper}")),
        (None, None) => None,
    }
}
