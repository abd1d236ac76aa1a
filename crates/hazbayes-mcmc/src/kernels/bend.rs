//! A map from a standard normal to a slightly skewed variable, after Cornish and Fisher.
//!
//! Skewness adds to a trajectory's error with every coordinate, so without this the steps that a
//! trajectory needs would grow with their number.

/// `v ↦ v + k (v² − 1) + k² v³ / 2`, whose skewness is about `6k`. Its slope is at least ⅓.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Bend(pub(super) f64);

impl Bend {
    /// Beyond this, the cubic would thin a tail that it should leave alone.
    pub(super) const LARGEST: f64 = 0.12;

    #[inline(always)]
    pub(super) fn value(self, v: f64) -> f64 {
        let turn = self.0 * v;
        v * (1.0 + turn * (1.0 + 0.5 * turn)) - self.0
    }

    #[inline(always)]
    pub(super) fn slope(self, v: f64) -> f64 {
        let turn = self.0 * v;
        1.0 + turn * (2.0 + 1.5 * turn)
    }

    /// The derivative of the log of the slope.
    #[inline(always)]
    pub(super) fn log_slope_change(self, v: f64) -> f64 {
        self.0 * (2.0 + 3.0 * self.0 * v) / self.slope(v)
    }

    /// The variable's scale, where its mean curvature is 1.
    pub(super) fn stretch(self) -> f64 {
        1.0 + 6.5 * self.0 * self.0
    }

    pub(super) fn invert(self, value: f64) -> f64 {
        let mut v = value;
        for _ in 0..100 {
            let step = (self.value(v) - value) / self.slope(v);
            v -= step;
            if step.abs() <= 1e-12 * (1.0 + v.abs()) {
                break;
            }
        }
        v
    }
}
