//! Raising many values to the same power, `1/γ − 1`.

use fearless_simd::{prelude::*, u64x8};

use crate::simd::{Vector, exp, ln, mantissa_parts, polynomial, splat, times_power};

/// The terms of a binomial series.
pub(super) const TERMS: usize = 16;
/// Up to this, a whole power `1/γ` is cheaper by multiplying than through logarithms.
const HIGHEST_WHOLE: f64 = 20.0;
/// Up to this exponent, the series of a power of `1 + x` is good to 3e-10 for `x` within ⅓ of 0.
const HIGHEST_BY_SERIES: f64 = 11.0;
/// The powers of 2 that are tabulated, half of them below 1.
const OCTAVES: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Power {
    pub(super) whole: Option<u32>,
    /// The second is the exponent.
    pub(super) binomials: [f64; TERMS],
    octaves: [f64; OCTAVES],
}

/// `1/γ − 1`, if that is a small whole number.
pub(crate) fn whole_exponent(gamma: f64) -> Option<u32> {
    let exponent = gamma.recip() - 1.0;
    (exponent < HIGHEST_WHOLE && f64::from(exponent as u32) == exponent).then_some(exponent as u32)
}

pub(super) fn binomials(exponent: f64) -> [f64; TERMS] {
    let mut next = 1.0;
    std::array::from_fn(|m| {
        let own = next;
        next *= (exponent - m as f64) / (m + 1) as f64;
        own
    })
}

impl Power {
    pub(super) fn new(gamma: f64) -> Self {
        let exponent = gamma.recip() - 1.0;
        let (ratio, mut octave) = (exponent.exp2(), (-exponent * (OCTAVES / 2 + 1) as f64).exp2());
        let octaves = std::array::from_fn(|_| {
            octave *= ratio;
            octave
        });
        Self { whole: whole_exponent(gamma), binomials: binomials(exponent), octaves }
    }

    /// The power of `1 + x`, for a small `x`.
    #[inline(always)]
    pub(super) fn near_one<S: Simd>(&self, x: Vector<S>) -> Vector<S> {
        polynomial(x, &self.binomials)
    }

    /// The power of positive values. Where it can, it looks up that of a power of 2 and takes the
    /// rest by the series, which is a third of the work of a logarithm and an exponential.
    #[inline(always)]
    pub(super) fn of<S: Simd>(&self, x: Vector<S>) -> Vector<S> {
        if let Some(count) = self.whole {
            return times_power(splat(x.simd, 1.0), x, count);
        }
        let (biased, rest) = mantissa_parts(x, 2.0 / 3.0);
        let places: u64x8<S> = biased - (1023 - OCTAVES as u64 / 2);
        if self.binomials[1] > HIGHEST_BY_SERIES
            || places.iter().fold(0, |all, own| all | own) >= OCTAVES as u64
        {
            return exp(ln(x) * self.binomials[1]);
        }
        let octaves = Vector::from_fn(x.simd, |lane| self.octaves[places[lane] as usize % OCTAVES]);
        octaves * self.near_one(rest - 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vectorised;

    #[test]
    fn powers_match_the_standard_library() {
        for gamma in (20..=1000).map(|step| f64::from(step) / 1000.0) {
            let power = Power::new(gamma);
            for x in (-140..140).map(|step| 1.1f64.powi(step)) {
                let found = vectorised!(simd => power.of(splat(simd, x))[3]);
                let error = found / x.powf(gamma.recip() - 1.0) - 1.0;
                assert!(error.abs() < 1e-9, "{x} at {gamma}: {error}");
            }
        }
    }
}
