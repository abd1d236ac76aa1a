//! Maps from the real line onto a bounded range that leave everything alone except near a bound.
//!
//! A logarithm would bend the whole posterior for the sake of a bound that it may never approach.

/// A positive distance from a bound, as a function of an unbounded one, `t`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub(crate) value: f64,
    pub(crate) log_value: f64,
    /// The derivative of `log_value` in `t`.
    pub(crate) log_rate: f64,
    pub(crate) log_jacobian: f64,
    /// The derivative of `log_jacobian` in `t`.
    pub(crate) log_jacobian_slope: f64,
}

impl Gap {
    /// `None` from `width` upwards, where the gap is `t` itself. Below, it is
    /// `width · exp(−u − u²/2)` with `u = 1 − t/width`, which joins on with two continuous
    /// derivatives and gives `t` a normal tail.
    #[inline]
    pub(crate) fn new(t: f64, width: f64) -> Option<Self> {
        (t < width).then(|| {
            let u = 1.0 - t / width;
            let decay = -u - 0.5 * u * u;
            Self {
                value: width * decay.exp(),
                log_value: width.ln() + decay,
                log_rate: (1.0 + u) / width,
                log_jacobian: decay + u.ln_1p(),
                log_jacobian_slope: (1.0 + u - (1.0 + u).recip()) / width,
            }
        })
    }

    /// The derivative of the gap in `t`.
    pub(crate) fn slope(&self) -> f64 {
        self.value * self.log_rate
    }
}

/// A value between two bounds, either of which may be infinite.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Between {
    pub(crate) value: f64,
    pub(crate) log_jacobian: f64,
    slope: f64,
    log_jacobian_slope: f64,
}

impl Between {
    #[inline]
    pub(crate) fn new(t: f64, (lower, upper): (f64, f64), width: f64) -> Self {
        let width = width.min(0.5 * (upper - lower));
        let near = |bound: f64, side: f64| {
            Gap::new(side * (t - bound), width).map(|gap| Self {
                value: bound + side * gap.value,
                log_jacobian: gap.log_jacobian,
                slope: gap.slope(),
                log_jacobian_slope: side * gap.log_jacobian_slope,
            })
        };
        near(lower, 1.0).or_else(|| near(upper, -1.0)).unwrap_or(Self {
            value: t,
            slope: 1.0,
            ..Self::default()
        })
    }

    /// The derivative in `t` of a log density with this slope in the value, Jacobian included.
    #[inline]
    pub(crate) fn pull_back(&self, slope: f64) -> f64 {
        slope * self.slope + self.log_jacobian_slope
    }
}
