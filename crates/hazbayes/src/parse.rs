//! Reading the values of options. An error says what was expected.

use std::ops::RangeInclusive;

use hazbayes_data::Grid;
use hazbayes_models::{BaselinePrior, Bounds, CoefficientPrior, Power, SdPrior, StepPrior};
use serde::de::DeserializeOwned;
use serde::de::value::{Error as WordError, StrDeserializer};

use crate::NamedPrior;

type Parsed<T> = Result<T, String>;

pub(crate) fn number(text: &str) -> Parsed<f64> {
    let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| format!("'{}' is not a finite number", text.trim()))
}

pub(crate) fn list<T>(text: &str, item: impl Fn(&str) -> Parsed<T>) -> Parsed<Vec<T>> {
    if text.is_empty() { Ok(Vec::new()) } else { text.split(',').map(|t| item(t.trim())).collect() }
}

pub(crate) fn names(text: &str) -> impl Iterator<Item = String> {
    text.split(',').map(|name| name.trim().to_owned()).filter(|name| !name.is_empty())
}

pub(crate) fn cuts(text: &str) -> Parsed<Grid> {
    Grid::new(list(text, number)?).map_err(|error| error.to_string())
}

pub(crate) fn count(text: &str, range: RangeInclusive<usize>) -> Parsed<usize> {
    let whole = number(text).ok().filter(|value| value.fract() == 0.0 && *value >= 0.0);
    whole
        .map(|value| value as usize)
        .filter(|count| range.contains(count))
        .ok_or_else(|| format!("expected a whole number from {} to {}", range.start(), range.end()))
}

pub(crate) fn level(text: &str) -> Parsed<f64> {
    let level = number(text).ok().filter(|&level| 0.0 < level && level < 1.0);
    level.ok_or_else(|| "expected a probability between 0 and 1, such as 0.9".into())
}

pub(crate) fn seed(text: &str) -> Parsed<u64> {
    text.parse().map_err(|_| format!("expected a whole number from 0 to {}", u64::MAX))
}

pub(crate) fn switch(text: &str) -> Parsed<bool> {
    text.to_lowercase().parse().map_err(|_| "expected true or false".into())
}

/// One of the words by which an enum is serialised.
pub(crate) fn word<T: DeserializeOwned>(text: &str) -> Parsed<T> {
    let word = text.to_lowercase().replace('_', "-");
    T::deserialize(StrDeserializer::<WordError>::new(&word)).map_err(|error| {
        let message = error.to_string();
        message
            .rsplit_once(", expected")
            .map_or(message.clone(), |(_, all)| format!("expected{all}"))
    })
}

pub(crate) fn gamma(text: &str) -> Parsed<Power> {
    match number(text) {
        Ok(gamma) if (0.0..=1.0).contains(&gamma) => Ok(Power::Fixed(gamma + 0.0)),
        _ if text == "estimate" => Ok(Power::Estimate),
        _ => Err("expected a number from 0 to 1, or `estimate`".into()),
    }
}

/// `name` or `name(a, b)`.
fn distribution(text: &str) -> Parsed<(String, Vec<f64>)> {
    let (name, arguments) =
        text.trim().strip_suffix(')').and_then(|t| t.split_once('(')).unwrap_or((text, ""));
    Ok((name.trim().to_lowercase().replace('-', "_"), list(arguments, number)?))
}

pub(crate) fn baseline_prior(text: &str) -> Parsed<BaselinePrior> {
    let (name, arguments) = distribution(text)?;
    match (name.as_str(), &arguments[..]) {
        ("smooth", []) => Ok(BaselinePrior::Smooth),
        ("jumps", []) => Ok(BaselinePrior::Jumps),
        ("gamma", &[shape, rate]) => Ok(BaselinePrior::Gamma { shape, rate }),
        ("gamma_process", &[mean, confidence]) => {
            Ok(BaselinePrior::GammaProcess { mean, confidence })
        }
        _ => {
            Err("expected smooth, jumps, gamma(SHAPE,RATE) or gamma_process(MEAN,CONFIDENCE)"
                .into())
        }
    }
}

pub(crate) fn coefficient_prior(text: &str) -> Parsed<CoefficientPrior> {
    let (name, arguments) = distribution(text)?;
    match (name.as_str(), &arguments[..]) {
        ("scaled", []) => Ok(CoefficientPrior::Scaled),
        ("normal", &[mean, sd]) => Ok(CoefficientPrior::Normal { mean, sd }),
        ("student_t", &[df, mean, scale]) => Ok(CoefficientPrior::StudentT { df, mean, scale }),
        ("horseshoe", &[expected]) => Ok(CoefficientPrior::Horseshoe { expected }),
        _ => {
            Err("expected scaled, normal(MEAN,SD), student_t(DF,MEAN,SCALE) or horseshoe(N)".into())
        }
    }
}

/// `NAME=PRIOR`. The name may itself hold `=`.
pub(crate) fn named_prior(text: &str) -> Parsed<(String, NamedPrior)> {
    let (name, prior) =
        text.rsplit_once('=').ok_or("expected NAME=PRIOR, as in `age=normal(0,0.1)`")?;
    let (kind, arguments) = distribution(prior)?;
    let prior = match (kind.as_str(), &arguments[..], coefficient_prior(prior)) {
        ("exponential", &[rate], _) => NamedPrior::Sd(SdPrior::Exponential { rate }),
        ("half_normal", &[sd], _) => NamedPrior::Sd(SdPrior::HalfNormal { sd }),
        ("scaled" | "normal" | "student_t", _, Ok(prior)) => NamedPrior::Coefficient(prior),
        _ => {
            return Err("expected normal(MEAN,SD) or student_t(DF,MEAN,SCALE); or for an SD, \
                        exponential(RATE) or half_normal(SD)"
                .into());
        }
    };
    Ok((name.trim().to_owned(), prior))
}

pub(crate) fn step_prior(text: &str) -> Parsed<StepPrior> {
    let (name, arguments) = distribution(text)?;
    match (name.as_str(), &arguments[..]) {
        ("scaled", []) => Ok(StepPrior::Scaled),
        ("inv_gamma", &[shape, scale]) => Ok(StepPrior::InverseGamma { shape, scale }),
        ("fixed", &[variance]) => Ok(StepPrior::Fixed(variance)),
        _ => Err("expected scaled, inv_gamma(SHAPE,SCALE) or fixed(VARIANCE)".into()),
    }
}

/// `LOWER,UPPER`, where an empty or infinite end is no limit.
pub(crate) fn bounds(text: &str) -> Parsed<Bounds> {
    let end = |text: &str, none: f64| {
        if text.is_empty() || text.parse() == Ok(none) { Ok(None) } else { number(text).map(Some) }
    };
    let (lower, upper) =
        text.split_once(',').ok_or("expected LOWER,UPPER; for one limit write as in `0,inf`")?;
    Ok(Bounds {
        lower: end(lower.trim(), f64::NEG_INFINITY)?,
        upper: end(upper.trim(), f64::INFINITY)?,
    })
}

/// `NAME=LOWER,UPPER`. The name may itself hold `=`, as a factor's level may.
pub(crate) fn named_bounds(text: &str) -> Parsed<(String, Bounds)> {
    let (name, ends) =
        text.rsplit_once('=').ok_or("expected NAME=LOWER,UPPER, as in `age=0,inf`")?;
    Ok((name.trim().to_owned(), bounds(ends)?))
}

/// `COLUMN=VALUE`.
pub(crate) fn assignment(text: &str) -> Parsed<(String, String)> {
    let (column, value) = text.split_once('=').ok_or("expected COLUMN=VALUE, as in `sex=male`")?;
    Ok((column.trim().to_owned(), value.trim().to_owned()))
}
