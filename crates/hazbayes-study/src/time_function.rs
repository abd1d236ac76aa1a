use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

/// A true baseline hazard or effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "expected a number, { cuts, values }, { scale, power } or { mean, amplitude, period }"
)]
pub enum TimeFunction {
    /// The same at all times.
    Constant(f64),
    /// A step function. A time on a cut takes the earlier value.
    Steps {
        /// Where it changes.
        cuts: Vec<f64>,
        /// One more value than cuts.
        values: Vec<f64>,
    },
    /// `scale · t^power`.
    Power {
        /// The value at time 1.
        scale: f64,
        /// At least −0.9 in a baseline, and at least 0 in an effect.
        power: f64,
    },
    /// `mean + amplitude · sin(2πt / period)`.
    Sine {
        /// The centre line.
        mean: f64,
        /// The height above it.
        amplitude: f64,
        /// The length of a whole cycle.
        period: f64,
    },
}

impl TimeFunction {
    /// The value at a time.
    pub fn at(&self, time: f64) -> f64 {
        match *self {
            Self::Constant(value) => value,
            Self::Steps { ref cuts, ref values } => values[cuts.partition_point(|&cut| cut < time)],
            Self::Power { scale, power } => scale * raise(time, power),
            Self::Sine { mean, amplitude, period } => {
                mean + amplitude * (TAU * time / period).sin()
            }
        }
    }

    /// Bounds on the values in `(from, to]`, which must not cross a cut.
    pub(crate) fn bounds(&self, from: f64, to: f64) -> [f64; 2] {
        match *self {
            Self::Constant(_) | Self::Steps { .. } => [self.at(to); 2],
            Self::Power { .. } => [self.at(from), self.at(to)],
            Self::Sine { mean, amplitude, .. } => [mean - amplitude, mean + amplitude],
        }
    }

    pub(crate) fn cuts(&self) -> &[f64] {
        if let Self::Steps { cuts, .. } = self { cuts } else { &[] }
    }

    pub(crate) fn is_valid(&self, least_power: f64) -> bool {
        match self {
            Self::Constant(value) => value.is_finite(),
            Self::Steps { cuts, values } => {
                hazbayes_data::Grid::new(cuts.clone()).is_ok()
                    && values.len() == cuts.len() + 1
                    && values.iter().all(|value| value.is_finite())
            }
            Self::Power { scale, power } => {
                scale.is_finite() && (least_power..=20.0).contains(power)
            }
            Self::Sine { mean, amplitude, period } => {
                (mean + amplitude).is_finite() && *period > 0.0
            }
        }
    }

    pub(crate) fn is_never_negative(&self) -> bool {
        match self {
            Self::Constant(value) | Self::Power { scale: value, .. } => *value >= 0.0,
            Self::Steps { values, .. } => values.iter().all(|&value| value >= 0.0),
            Self::Sine { mean, amplitude, .. } => *mean >= amplitude.abs(),
        }
    }
}

/// `base^power`, with the common powers spared a logarithm.
#[inline]
pub(crate) fn raise(base: f64, power: f64) -> f64 {
    match power {
        0.5 => base.sqrt(),
        1.0 => base,
        2.0 => base * base,
        _ => base.powf(power),
    }
}
