//! Eight-lane arithmetic, with the instruction set chosen at run time. It is shared with
//! `hazbayes-models`, and is no part of the public interface.
//!
//! Kernels are generic over `S: Simd`, marked `#[inline(always)]`, and entered through
//! [`vectorised`]. Anything that is not inlined into that call, closures included, loses the
//! chosen instructions.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use fearless_simd::{f64x8, prelude::*, u64x8};

pub const LANES: usize = 8;

/// Eight values in registers.
pub type Vector<S> = f64x8<S>;

/// Eight values in memory, on one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    /// A value for each of up to eight items, padded with zeros.
    pub fn gather<T>(items: &[T], value: impl Fn(&T) -> f64) -> Self {
        Self(std::array::from_fn(|lane| items.get(lane).map_or(0.0, &value)))
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Vector<S> {
        Vector::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Vector<S>) {
        value.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, value: Vector<S>) {
        self.store(self.load(value.simd) + value);
    }

    #[inline(always)]
    pub fn add_product<S: Simd>(&mut self, factor: Vector<S>, other: &Self) {
        self.store(other.load(factor.simd).mul_add(factor, self.load(factor.simd)));
    }
}

/// Evaluates an expression with `$simd` bound to the best instruction set of this processor.
#[cfg(not(target_arch = "x86_64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}

/// The same without SSE4.2, whose kernels would take a third of the crate's time to compile.
#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
#[macro_export]
macro_rules! vectorised {
    ($simd:pat => $body:expr) => {{
        let level = fearless_simd::Level::new();
        match (level.as_avx512(), level.as_avx2()) {
            (Some(set), _) => $crate::simd::vectorised!(@ set, $simd => $body),
            (_, Some(set)) => $crate::simd::vectorised!(@ set, $simd => $body),
            _ => $crate::simd::vectorised!(@ level.as_sse2().expect("x86-64 has it"), $simd => $body),
        }
    }};
    (@ $set:expr, $simd:pat => $body:expr) => {{
        let set = $set;
        let $simd = $crate::simd::opaque(set);
        fearless_simd::Simd::vectorize(set, #[inline(always)] || $body)
    }};
}

/// Hides which instruction set this is, so that one expression serves for all.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn opaque(set: impl Simd) -> impl Simd {
    set
}
pub use vectorised;

/// Asks the processor for values that will soon be read.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch(values: &[Lanes]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(set) = fearless_simd::Level::baseline().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch(_set: Sse2, line: &Lanes) {
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(line).cast());
            }
        );
        values.iter().for_each(|line| fetch(set, line));
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Vector<S> {
    Vector::splat(simd, value)
}

/// `Σ coefficient · covariate` in each lane.
#[inline(always)]
pub fn linear_predictor<S: Simd>(simd: S, coefficients: &[f64], covariates: &[Lanes]) -> Vector<S> {
    // Partial sums keep a long row from waiting on one chain of additions.
    let ((fours, rest), (columns, _)) =
        (coefficients.as_chunks::<4>(), covariates.as_chunks::<4>());
    let mut sums = [splat(simd, 0.0); 4];
    for (four, columns) in fours.iter().zip(columns) {
        for way in 0..4 {
            sums[way] = columns[way].load(simd).mul_add(four[way], sums[way]);
        }
    }
    for (&coefficient, covariate) in rest.iter().zip(&covariates[4 * fours.len()..]) {
        sums[0] = covariate.load(simd).mul_add(coefficient, sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// `factor · base^count`.
#[inline(always)]
pub fn times_power<S: Simd>(mut factor: Vector<S>, base: Vector<S>, count: u32) -> Vector<S> {
    for _ in 0..count {
        factor *= base;
    }
    factor
}

/// ln 2 in two parts, the first of which multiplies an exponent without rounding.
const LN_2_HIGH: f64 = 0.693_145_751_953_125;
const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;
/// Adding this rounds to an integer, and leaves that integer in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// The series of `(eˣ − 1)/x`, for `|x|` up to half of ln 2.
const INVERSE_FACTORIALS: [f64; 12] = {
    let (mut terms, mut power) = ([1.0; 12], 1);
    while power < terms.len() {
        terms[power] = terms[power - 1] / (power + 1) as f64;
        power += 1;
    }
    terms
};

/// By Estrin's scheme, in which several chains of multiplications run side by side. There is an
/// even number of coefficients, lowest power first.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(x: Vector<S>, terms: &[f64; N]) -> Vector<S> {
    let square = x * x;
    let (fourth, mut total) = (square * square, x.mul_add(terms[N - 1], terms[N - 2]));
    if N.is_multiple_of(4) {
        total = total.mul_add(square, x.mul_add(terms[N - 3], terms[N - 4]));
    }
    for [a, b, c, d] in terms[..N - 1].as_chunks().0.iter().rev() {
        total = total.mul_add(fourth, x.mul_add(*d, *c).mul_add(square, x.mul_add(*b, *a)));
    }
    total
}

/// `(2ⁿ, eʳ − 1)` with `eˣ = 2ⁿ eʳ`. Arguments are clamped to where the result is a normal number.
#[inline(always)]
fn exp_parts<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let x = x.max(-708.0).min(709.0);
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let exponent = shifted - ROUNDER;
    let rest = exponent.mul_add(-LN_2_LOW, exponent.mul_add(-LN_2_HIGH, x));
    let power = (shifted.bitcast::<u64x8<S>>() + 1023) << 52;
    (power.bitcast(), rest * polynomial(rest, &INVERSE_FACTORIALS))
}

/// `eˣ`, saturating near 1e-308 and 1e308.
#[inline(always)]
pub fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (power, rest) = exp_parts(x);
    power.mul_add(rest, power)
}

/// Replaces each value by its [`exp`].
pub fn exp_each(values: &mut [f64]) {
    let (whole, rest) = values.as_chunks_mut();
    let mut last = Lanes::gather(rest, |&value| value).0;
    vectorised!(simd => {
        for values in whole {
            exp(Vector::load_array_ref(simd, values)).store_array(values);
        }
        exp(Vector::load_array_ref(simd, &last)).store_array(&mut last);
    });
    rest.iter_mut().zip(last).for_each(|(value, own)| *value = own);
}

/// `eˣ − 1`, accurate near 0.
#[inline(always)]
pub fn exp_m1<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (power, rest) = exp_parts(x);
    power.mul_add(rest, power - 1.0)
}

/// `(1 − e⁻ˣ)/x` for `x ≥ 0`: the mean survival over a time whose cumulative hazard is `x`.
#[inline(always)]
pub fn mean_survival<S: Simd>(x: Vector<S>) -> Vector<S> {
    if x.simd_lt(0.5 * std::f64::consts::LN_2).all_true() {
        return polynomial(-x, &INVERSE_FACTORIALS);
    }
    let x = x.max(1e-200);
    -exp_m1(-x) / x
}

/// `(n, m)` with `x = 2ⁿ m` and `m` within a factor √2 of 1.
#[inline(always)]
fn log_parts<S: Simd>(x: Vector<S>) -> (Vector<S>, Vector<S>) {
    let (biased, mantissa) = mantissa_parts(x, FRAC_1_SQRT_2);
    ((biased + ROUNDER.to_bits()).bitcast::<Vector<S>>() - (ROUNDER + 1023.0), mantissa)
}

/// `(n + 1023, m)` with `x = 2ⁿ m` and `m` between `least` and twice that, for a positive `x`.
#[inline(always)]
pub fn mantissa_parts<S: Simd>(x: Vector<S>, least: f64) -> (u64x8<S>, Vector<S>) {
    let bits = x.bitcast::<u64x8<S>>() + (1f64.to_bits() - least.to_bits());
    (bits >> 52, ((bits & ((1 << 52) - 1)) + least.to_bits()).bitcast())
}

/// `n ln 2 + ln(1 + f)`, by the series of the inverse hyperbolic tangent.
#[inline(always)]
fn log_series<S: Simd>(exponent: Vector<S>, f: Vector<S>) -> Vector<S> {
    const TERMS: [f64; 10] = [
        2.0,
        2.0 / 3.0,
        0.4,
        2.0 / 7.0,
        2.0 / 9.0,
        2.0 / 11.0,
        2.0 / 13.0,
        2.0 / 15.0,
        2.0 / 17.0,
        2.0 / 19.0,
    ];
    let ratio = f / (f + 2.0);
    exponent.mul_add(std::f64::consts::LN_2, ratio * polynomial(ratio * ratio, &TERMS))
}

/// `ln x` for finite `x`, saturating near −708 for anything not above 0.
#[inline(always)]
pub fn ln<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (exponent, mantissa) = log_parts(x.max(f64::MIN_POSITIVE));
    log_series(exponent, mantissa - 1.0)
}

/// `ln(1 + x)`, accurate near 0 and saturating as [`ln`] does.
#[inline(always)]
pub fn ln_1p<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (exponent, mantissa) = log_parts((x + 1.0).max(f64::MIN_POSITIVE));
    log_series(exponent, exponent.simd_eq(0.0).select(x, mantissa - 1.0))
}

/// A sum of logarithms, taken through one product whose exponent is kept apart.
pub struct LogSum<S: Simd> {
    exponent: Vector<S>,
    mantissa: Vector<S>,
}

impl<S: Simd> LogSum<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { exponent: splat(simd, 0.0), mantissa: splat(simd, 1.0) }
    }

    /// Adds `ln x`, for `x` between 1e-300 and 1e300.
    #[inline(always)]
    pub fn add(&mut self, x: Vector<S>) {
        let (exponent, mantissa) = log_parts(self.mantissa * x);
        (self.exponent, self.mantissa) = (self.exponent + exponent, mantissa);
    }

    #[inline(always)]
    pub fn total(&self) -> Vector<S> {
        log_series(self.exponent, self.mantissa - 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_match_the_standard_library() {
        for step in -4000..4000_i32 {
            let x = f64::from(step.signum()) * 700.0 * 0.99f64.powi(step.abs());
            let (positive, above_minus_one) = (x.exp(), x.max(-0.999_999));
            let found = vectorised!(simd => [
                exp(splat(simd, x))[3],
                exp_m1(splat(simd, x))[3],
                ln(splat(simd, positive))[3],
                ln_1p(splat(simd, above_minus_one))[3],
            ]);
            let expected = [x.exp(), x.exp_m1(), positive.ln(), above_minus_one.ln_1p()];
            for (found, expected) in found.into_iter().zip(expected) {
                assert!((found - expected).abs() <= 2e-15 * expected.abs(), "{x}: {found}");
            }
        }
    }
}
