/// `ln(eᵃ + eᵇ)` without overflow.
#[inline]
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    let (high, low) = if a > b { (a, b) } else { (b, a) };
    if low == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() }
}

/// The inner product, in partial sums that the compiler can vectorise.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    const WAYS: usize = 8;
    let length = a.len().min(b.len());
    let (a_chunks, a_rest) = a[..length].as_chunks::<WAYS>();
    let (b_chunks, b_rest) = b[..length].as_chunks::<WAYS>();
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    if a_chunks.is_empty() {
        return rest;
    }
    let mut sums = [0.0; WAYS];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for way in 0..WAYS {
            sums[way] += a[way] * b[way];
        }
    }
    rest + ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// The sum of a term for each value, in partial sums that the compiler can vectorise.
#[inline(always)]
pub(crate) fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let ((chunks, rest), mut sums) = (values.as_chunks::<8>(), [0.0; 8]);
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, &value)| *sum += term(value));
    }
    sums.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

#[inline(always)]
pub(crate) fn sum(values: &[f64]) -> f64 {
    sum_of(values, |value| value)
}

/// Adds `factor · x` to `y`.
#[inline(always)]
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y += factor * x;
    }
}

/// The log of the product of values between about 1e-19 and 1e19.
#[inline(always)]
pub(crate) fn log_product(values: &[f64]) -> f64 {
    const MANTISSA: u64 = (1 << 52) - 1;
    let (chunks, rest) = values.as_chunks::<16>();
    // Exponents are set aside as the product grows, so that it takes only one logarithm.
    let (mut exponent, mut mantissa) = (0, 1.0);
    for c in chunks {
        let ways: [f64; 4] = std::array::from_fn(|i| (c[i] * c[i + 4]) * (c[i + 8] * c[i + 12]));
        let product = mantissa * ((ways[0] * ways[2]) * (ways[1] * ways[3]));
        if !product.is_normal() {
            return product.ln();
        }
        exponent += (product.to_bits() >> 52) as i64 - 1023;
        mantissa = f64::from_bits(product.to_bits() & MANTISSA | 1f64.to_bits());
    }
    exponent as f64 * std::f64::consts::LN_2 + (mantissa * rest.iter().product::<f64>()).ln()
}

/// The mean and the sample variance.
pub fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = sum(values) / count;
    (mean, sum_of(values, |value| (value - mean).powi(2)) / (count - 1.0))
}

/// A quantile by R's default rule (type 7), in linear time. It reorders `values`.
///
/// # Panics
/// If `values` is empty.
pub fn quantile(values: &mut [f64], probability: f64) -> f64 {
    let position = probability * (values.len() - 1) as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let high = above.iter().copied().reduce(f64::min).unwrap_or(low);
    interpolate(low, high, position.fract())
}

/// Equal ends and a zero share are exact, even when the upper end is infinite.
pub(crate) fn interpolate(low: f64, high: f64, share: f64) -> f64 {
    if share == 0.0 || low == high { low } else { low + share * (high - low) }
}
