//! An axis as it is described, and the scale that it becomes once the data are known.

use crate::ticks::{self, Tick};

/// Values are held within this, so that the length of a range is finite.
const LARGEST: f64 = 1e300;
/// The share of the range left free at each end, so that marks are not cut off by the frame.
const PADDING: f64 = 0.035;

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Linear,
    Log,
    Integers,
    Categories(Vec<String>),
}

/// One axis of a [`Panel`](crate::Panel). A plain string converts to a linear axis.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(crate) label: String,
    kind: Kind,
    included: Vec<f64>,
    follows_data: bool,
}

impl Axis {
    /// A linear axis that covers the data.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: Kind::Linear, included: Vec::new(), follows_data: true }
    }

    /// Makes it logarithmic. Values that are not positive lie off its low end.
    pub fn log(self) -> Self {
        Self { kind: Kind::Log, ..self }
    }

    /// Puts ticks on whole numbers only.
    pub fn integers(self) -> Self {
        Self { kind: Kind::Integers, ..self }
    }

    /// Names the positions 0, 1, 2 and so on.
    pub fn categories<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        let end = names.len() as f64 - 0.5;
        Self { kind: Kind::Categories(names), ..self }.range(-0.5, end)
    }

    /// Fixes the range. Marks beyond it are cut off.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { included: vec![low, high], follows_data: false, ..self }
    }

    /// Covers a value as well as the data.
    pub fn including(mut self, value: f64) -> Self {
        self.included.push(value);
        self
    }

    fn transform(&self, value: f64) -> f64 {
        match self.kind {
            Kind::Log if value <= 0.0 => f64::NEG_INFINITY,
            Kind::Log => value.log10(),
            _ if value.is_finite() => value.clamp(-LARGEST, LARGEST),
            _ => value,
        }
    }

    pub(crate) fn scale(&self, data: impl Iterator<Item = f64>) -> Scale<'_> {
        let values = data.filter(|_| self.follows_data).chain(self.included.iter().copied());
        let (low, high) = values
            .map(|value| self.transform(value))
            .filter(|value| value.is_finite())
            .fold(None, |ends, v| ends.map_or(Some((v, v)), |(a, b)| Some((v.min(a), v.max(b)))))
            .unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let padding = if high - low > (1e-10 * size).max(1.0 / LARGEST) {
            PADDING * (high - low)
        } else if self.kind == Kind::Linear && size > 10.0 / LARGEST {
            0.1 * size
        } else {
            (1e-9 * size).max(1.0)
        };
        Scale { axis: self, low: low - padding, high: high + padding }
    }
}

impl<S: Into<String>> From<S> for Axis {
    fn from(label: S) -> Self {
        Self::new(label)
    }
}

/// An axis with a range, which is finite and not empty.
pub(crate) struct Scale<'a> {
    axis: &'a Axis,
    low: f64,
    high: f64,
}

impl Scale<'_> {
    /// Whether the axis is logarithmic.
    pub fn is_log(&self) -> bool {
        self.axis.kind == Kind::Log
    }

    /// The ends of the range, in the data's units.
    pub fn limits(&self) -> [f64; 2] {
        [self.low, self.high].map(|end| if self.is_log() { 10f64.powf(end) } else { end })
    }

    /// How far along the axis a value lies: 0 to 1 within its range, NaN for NaN.
    pub fn share(&self, value: f64) -> f64 {
        (self.axis.transform(value) - self.low) / (self.high - self.low)
    }

    /// The ticks that fit in a length of so many pixels, if a number needs `spacing` of them.
    pub fn ticks(&self, length: f64, spacing: f64) -> Vec<Tick> {
        let count = (length / spacing).max(2.0);
        let mut ticks = match &self.axis.kind {
            Kind::Linear => ticks::linear(self.low, self.high, (self.high - self.low) / count),
            Kind::Integers => {
                ticks::linear(self.low, self.high, ((self.high - self.low) / count).max(1.0))
            }
            Kind::Log => ticks::logarithmic(self.low, self.high, count),
            Kind::Categories(names) => ticks::named(names, 3.0 * count),
        };
        ticks.retain(|tick| (0.0..=1.0).contains(&self.share(tick.value)));
        ticks
    }
}
