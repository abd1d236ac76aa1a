//! Pareto smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024).

use super::tails::largest;

const SHORTEST_TAIL: usize = 5;

/// Replaces the largest importance ratios by quantiles of a generalised Pareto distribution fitted
/// to them, and returns its shape, Pareto k. The draws are taken to be independent.
///
/// Where no fit is possible the ratios stay as they are, and k is infinite; but it is 0 when the
/// largest ratios are all equal, since such weights need no smoothing.
///
/// ```
/// let mut ratios: Vec<f64> = (1..=1000).map(|i| (f64::from(i) / 1001.0).powf(-0.3)).collect();
/// let k = hazbayes_mcmc::pareto_smooth(&mut ratios);
/// assert!(k < hazbayes_mcmc::pareto_k_limit(ratios.len()));
/// ```
pub fn pareto_smooth(ratios: &mut [f64]) -> f64 {
    let draws = ratios.len() as f64;
    let length = (0.2 * draws).min(3.0 * draws.sqrt()).ceil() as usize;
    if length < SHORTEST_TAIL {
        return f64::INFINITY;
    }
    let mut tail = largest(ratios, length + 1, |ratio| ratio);
    tail.sort_unstable_by_key(|&(ratio, _)| ratio.to_bits());
    let (cutoff, most) = (tail[0].0, tail[length].0);
    if most == cutoff {
        return 0.0;
    }
    let excesses: Vec<f64> = tail[1..].iter().map(|(ratio, _)| ratio - cutoff).collect();
    let (shape, scale) = fit_pareto(&excesses);
    if !(shape.is_finite() && scale > 0.0) {
        return f64::INFINITY;
    }
    for (rank, &(_, place)) in tail[1..].iter().enumerate() {
        let beyond = 1.0 - (rank as f64 + 0.5) / length as f64;
        ratios[place] = (cutoff + scale * (-shape * beyond.ln()).exp_m1() / shape).min(most);
    }
    shape
}

/// The largest Pareto k at which this many draws give a reliable estimate.
pub fn pareto_k_limit(draws: usize) -> f64 {
    (1.0 - 1.0 / (draws.max(10) as f64).log10()).min(0.7)
}

/// The shape and scale for sorted values, by Zhang and Stephens (2009), with the shape then drawn
/// weakly towards a half.
fn fit_pareto(sorted: &[f64]) -> (f64, f64) {
    let count = sorted.len() as f64;
    let points = 30 + sorted.len().isqrt();
    let quartile = sorted[(count / 4.0 + 0.5) as usize - 1];
    let profile: Vec<(f64, f64)> = (0..points)
        .map(|point| {
            let spread = (points as f64 / (point as f64 + 0.5)).sqrt() - 1.0;
            let slope = spread / (3.0 * quartile) - 1.0 / sorted[sorted.len() - 1];
            let shape = mean_ln_1p(slope, sorted);
            (slope, count * ((slope / shape).ln() - shape - 1.0))
        })
        .filter(|(_, log_likelihood)| log_likelihood.is_finite())
        .collect();
    let best = profile.iter().fold(f64::NEG_INFINITY, |best, point| best.max(point.1));
    let (slopes, weights) = profile.iter().fold((0.0, 0.0), |(slopes, weights), point| {
        let weight = (point.1 - best).exp();
        (slopes + weight * point.0, weights + weight)
    });
    let slope = slopes / weights;
    let shape = mean_ln_1p(slope, sorted);
    ((shape * count + 5.0) / (count + 10.0), shape / slope)
}

/// The mean of `ln(1 + slope · x)`, by one logarithm of a product wherever that stays in range.
fn mean_ln_1p(slope: f64, values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut products = [1.0; 8];
    for chunk in chunks {
        products = std::array::from_fn(|way| products[way] * (1.0 + slope * chunk[way]));
    }
    let product: f64 = rest.iter().map(|x| 1.0 + slope * x).chain(products).product();
    let sum = if product.is_normal() {
        product.ln()
    } else {
        values.iter().map(|x| (slope * x).ln_1p()).sum()
    };
    sum / values.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_r_loo() {
        // From `loo::psis(log(ratios), r_eff = 1)`: k, the largest weight, and the weighted mean.
        let cases: [(u32, f64, [f64; 3]); 3] = [
            (1000, 0.3, [0.315201762746, 0.004662677050, 0.435070674231]),
            (4000, 0.9, [0.841928788124, 0.062929222838, 0.184988998733]),
            (100, -0.4, [-0.163660876621, 0.016348594467, 0.549584704190]),
        ];
        for (draws, power, expected) in cases {
            let uniform = |i: u32| (f64::from(i) * 0.618_033_988_749_894_9).fract();
            let ratio = |i: u32| uniform(i).powf(-power) + f64::from(i).sin().powi(2);
            let mut weights: Vec<f64> = (1..=draws).map(ratio).collect();
            let k = pareto_smooth(&mut weights);
            let total: f64 = weights.iter().sum();
            let most = weights.iter().copied().fold(0.0, f64::max);
            let mean: f64 = weights.iter().zip(1..).map(|(weight, i)| weight * uniform(i)).sum();
            for (found, expected) in [k, most / total, mean / total].into_iter().zip(expected) {
                assert!((found - expected).abs() < 1e-9, "{draws} draws: {found}, not {expected}");
            }
        }
    }

    #[test]
    fn ratios_that_cannot_be_fitted_are_left_alone() {
        let mut few = [1.0, 2.0, 3.0];
        assert_eq!((pareto_smooth(&mut few), few), (f64::INFINITY, [1.0, 2.0, 3.0]));
        let mut equal = [2.0; 100];
        assert_eq!((pareto_smooth(&mut equal), equal), (0.0, [2.0; 100]));
        let mut lone = [1e-300; 100];
        lone[7] = 1.0;
        assert_eq!((pareto_smooth(&mut lone), lone[7]), (f64::INFINITY, 1.0));
    }
}
