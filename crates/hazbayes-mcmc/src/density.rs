/// A density on ℝⁿ, known up to a constant. Any `FnMut(&[f64]) -> f64` is one.
pub trait LogDensity {
    /// The log density. NaN and −∞ both mean that the point is impossible.
    fn log_density(&mut self, point: &[f64]) -> f64;
}

impl<F: FnMut(&[f64]) -> f64> LogDensity for F {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self(point)
    }
}

/// A density with a gradient.
pub trait Gradient: LogDensity {
    /// The log density, writing its gradient to `gradient` wherever it is finite.
    ///
    /// A gradient that is only approximate slows the samplers here but does not bias them, as
    /// long as it depends on nothing but the point.
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64;

    /// Roughly the arithmetic of one log density, counted in units of about a nanosecond. Choices
    /// that trade work against precision rest on this and never on a clock, so that a seed gives
    /// one result.
    fn cost(&self) -> f64 {
        1000.0
    }
}
