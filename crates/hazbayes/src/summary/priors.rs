//! The priors in words, with their numbers in the user's units.

use hazbayes_data::Effect;
use hazbayes_models::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, PiecesPrior, Power, StepPrior, Structure,
};
use nalgebra::DMatrix;

use crate::format::{estimate, listed, plain};

/// One line for each part of the model, starting with the part's name.
pub(super) fn in_words(structure: &Structure, names: &[String]) -> Vec<String> {
    let spec = &structure.spec;
    let has = |effect| (0..names.len()).any(|j| spec.effect(j) == effect);
    let mut lines = vec![format!("baseline: {}", baseline(structure))];
    if has(Effect::Constant) {
        lines.push(format!("coefficients: {}", coefficients(structure, names)));
    }
    if let Some(chosen) = spec.priors.conditional_marginal {
        lines.push(format!(
            "{}: truncated and normalised given the other parameters",
            names[chosen]
        ));
    }
    if has(Effect::Varying) || has(Effect::Dynamic) {
        lines.push(format!("curves: {}", steps(structure)));
    }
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

fn baseline(Structure { spec, scales, .. }: &Structure) -> String {
    let centre = format!("centred on the crude rate, {}", estimate(scales.rate));
    match spec.priors.baseline {
        BaselinePrior::Smooth => format!("a random walk in the log hazard, {centre}"),
        BaselinePrior::Jumps => format!("a log hazard with its own jumps, {centre}"),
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

fn coefficients(Structure { spec, scales, .. }: &Structure, names: &[String]) -> String {
    if let CoefficientPrior::Normal { mean, sd } = spec.priors.coefficients {
        return format!("normal(mean {}, SD {})", plain(mean), plain(sd));
    }
    let constant: Vec<usize> =
        (0..names.len()).filter(|&j| spec.effect(j) == Effect::Constant).collect();
    let correlation = DMatrix::from_fn(constant.len(), constant.len(), |a, b| {
        let (i, j) = (constant[a], constant[b]);
        scales.covariance[i * names.len() + j] / (scales.sd(i) * scales.sd(j))
    });
    let inverse = correlation.cholesky().map(|factor| factor.inverse());
    let (unit, times) = match spec.gamma {
        Power::Fixed(gamma) => (scales.rate.powf(gamma), String::new()),
        Power::Estimate => (1.0, format!(", times {}^gamma", estimate(scales.rate))),
    };
    let each = constant.iter().enumerate().map(|(a, &j)| {
        let inflation = inverse.as_ref().map_or(1.0, |inverse| inverse[(a, a)].sqrt());
        format!("{} for {}", estimate(2.5 * unit * inflation / scales.sd(j)), names[j])
    });
    format!("normal with mean 0 and SD {}{times}", listed(each))
}

fn steps(Structure { spec, .. }: &Structure) -> String {
    let variance = match spec.priors.step {
        StepPrior::Scaled => {
            return "normal steps, of a size that is estimated on each covariate's own scale"
                .into();
        }
        StepPrior::InverseGamma { shape, scale } => {
            format!("inv_gamma(shape {}, scale {})", plain(shape), plain(scale))
        }
        StepPrior::Fixed(variance) => plain(variance),
    };
    format!("normal steps with variance {variance}; {} times that at first", plain(spec.priors.a0))
}

fn limits(name: &str, bounds: &Bounds) -> Option<String> {
    match (bounds.lower.map(plain), bounds.upper.map(plain)) {
        (Some(lower), Some(upper)) => Some(format!("{name} from {lower} to {upper}")),
        (Some(lower), None) => Some(format!("{name} at least {lower}")),
        (None, Some(upper)) => Some(format!("{name} at most {upper}")),
        (None, None) => None,
    }
}
