//! The priors in words, with their numbers in the user's units.

use hazbayes_data::{Coding, Effect};
use hazbayes_models::{
    BASELINE_CHANGE_MEAN, BASELINE_JUMP_VARIANCE, BASELINE_LEVEL_SD, BaselinePrior, Bounds,
    CoefficientPrior, Constraint, DRIFT_VARIANCE, GROUP_SD_MEAN, HORSESHOE_SLAB_SD, JUMP_VARIANCE,
    PiecesPrior, Power, SHARED_SHAPE_SD, SMOOTH_SD_MEAN, SdPrior, StepPrior, Structure,
};

use crate::format::{estimate, listed, plain};

/// One line for each part of the model, starting with the part's name.
pub(super) fn in_words(structure: &Structure, coding: &Coding) -> Vec<String> {
    let (spec, names) = (&structure.spec, &coding.names());
    let has = |effect| (0..names.len()).any(|j| spec.effect(j) == effect);
    let sds = structure
        .default_coefficient_sds()
        .unwrap_or_else(|_| vec![f64::NAN; structure.scales.covariates()]);
    let mut lines = Vec::new();
    lines.extend((!structure.conditional).then(|| format!("baseline: {}", baseline(structure))));
    lines.extend(coefficients(structure, names, &sds));
    lines.extend(spreads(structure, coding));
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
        BaselinePrior::Smooth => {
            let size = match structure.baseline_change_variance() {
                Some((shape, scale)) => format!(
                    "variance over the follow-up is inv_gamma({}, {})",
                    plain(shape),
                    estimate(scale)
                ),
                None => {
                    format!("SD over the follow-up is exponential(mean {BASELINE_CHANGE_MEAN})")
                }
            };
            format!(
                "{level} at the median event, and a random walk from there whose {size}{shared}"
            )
        }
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

/// A line for the coefficients that share a prior, and one for each that has its own.
fn coefficients(structure: &Structure, names: &[String], sds: &[f64]) -> Vec<String> {
    let Structure { spec, scales, .. } = structure;
    let (unit, times) = coefficient_unit(structure);
    let words = |prior: CoefficientPrior, covered: &[usize]| match prior {
        CoefficientPrior::Normal { mean, sd } => {
            format!("normal(mean {}, SD {})", plain(mean), plain(sd))
        }
        CoefficientPrior::StudentT { df, mean, scale } => {
            format!("student_t(df {}, mean {}, scale {})", plain(df), plain(mean), plain(scale))
        }
        CoefficientPrior::Horseshoe { expected } => format!(
            "the regularised horseshoe, expecting about {} of {} to matter. For one SD of a \
             covariate, a large effect has SD {}{times}",
            plain(expected),
            covered.len(),
            estimate(unit * HORSESHOE_SLAB_SD)
        ),
        _ => {
            let each =
                covered.iter().map(|&j| format!("{} for {}", estimate(unit * sds[j]), names[j]));
            format!("normal with mean 0 and SD {}{times}", listed(each))
        }
    };
    let has_own = |j: &usize| matches!(spec.priors.single_coefficients.get(*j), Some(Some(_)));
    let constant = (0..scales.covariates()).filter(|&j| spec.coefficient_prior(j).is_some());
    let (own, shared): (Vec<usize>, Vec<usize>) = constant.partition(has_own);
    let others = if own.is_empty() { "" } else { "other " };
    let line =
        |&j: &usize| Some(format!("{}: {}", names[j], words(spec.coefficient_prior(j)?, &[j])));
    let mut lines: Vec<String> = own.iter().filter_map(line).collect();
    if !shared.is_empty() {
        lines.push(format!("{others}coefficients: {}", words(spec.priors.coefficients, &shared)));
    }
    lines
}

/// The scale of a coefficient, `r^γ`: as a number, or else in words when γ is estimated.
fn coefficient_unit(Structure { spec, scales, .. }: &Structure) -> (f64, String) {
    match spec.gamma {
        Power::Fixed(gamma) => (scales.rate.powf(gamma), String::new()),
        Power::Estimate => (1.0, format!(", times {}^gamma", estimate(scales.rate))),
    }
}

/// A line for each smooth and each group term.
fn spreads(structure: &Structure, coding: &Coding) -> Vec<String> {
    let Structure { spec, scales, .. } = structure;
    let words = |priors: &[SdPrior], index: usize, default: String| match priors.get(index) {
        Some(&SdPrior::Exponential { rate }) => format!("exponential(rate {})", plain(rate)),
        Some(&SdPrior::HalfNormal { sd }) => format!("half_normal(SD {})", plain(sd)),
        _ => default,
    };
    let exponential = |mean: f64| format!("exponential(mean {})", estimate(mean));
    let (mut lines, (unit, times)) = (Vec::new(), coefficient_unit(structure));
    for (index, smooth) in coding.smooths().iter().enumerate() {
        let sd = words(&spec.priors.smooth_sds, index, exponential(unit * SMOOTH_SD_MEAN) + &times);
        lines.push(format!("s({}): a line, plus a cubic spline whose SD is {sd}", smooth.name));
    }
    for (index, (group, shape)) in coding.groups().iter().zip(&scales.groups).enumerate() {
        let units = shape.has_intercept.then_some(1.0).into_iter();
        let units = units.chain(shape.slopes.iter().map(|&(_, sd)| sd));
        let each = group.effects.iter().zip(units).map(|(effect, unit)| {
            let sd = words(&spec.priors.group_sds, index, exponential(GROUP_SD_MEAN / unit));
            match effect.as_str() {
                _ if shape.effects() == 1 => sd,
                "1" => format!("{sd} for the intercept at the mean covariates"),
                slope => format!("{sd} for {slope}"),
            }
        });
        let correlation = if shape.effects() > 1 { ", and correlations LKJ(2)" } else { "" };
        let (effects, name) = (group.effects.join(" + "), &group.name);
        lines.push(format!("({effects} | {name}): normal, with SD {}{correlation}", listed(each)));
    }
    lines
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
