//! The extremes of many draws, found without ordering the rest.

use crate::numeric::interpolate;

/// A first guess at where a tail starts is taken from this many values.
const PILOT: usize = 128;

/// The `count` largest values of `key`, with their places. The least of them comes first.
pub(crate) fn largest(values: &[f64], count: usize, key: impl Fn(f64) -> f64) -> Vec<(f64, usize)> {
    let from = |threshold: f64| {
        let (mut places, mut kept) = (vec![0_u32; values.len()], 0);
        // Writing always and advancing sometimes avoids a branch that cannot be predicted.
        for (&value, place) in values.iter().zip(0..) {
            places[kept] = place;
            kept += usize::from(key(value) >= threshold || value.is_nan());
        }
        let places = places[..kept].iter().map(|&place| place as usize);
        places.map(|place| (key(values[place]), place)).collect::<Vec<_>>()
    };
    let mut pilot: Vec<f64> =
        values.iter().step_by(values.len().div_ceil(PILOT)).map(|&value| key(value)).collect();
    let rank = pilot.len().saturating_sub(2 * count * pilot.len() / values.len() + 4);
    let mut tail = from(*pilot.select_nth_unstable_by(rank, f64::total_cmp).1);
    if tail.len() < count {
        tail = from(f64::NEG_INFINITY);
    }
    let surplus = tail.len() - count;
    tail.select_nth_unstable_by(surplus, |a, b| a.0.total_cmp(&b.0));
    tail.split_off(surplus)
}

/// The 2.5% and 97.5% quantiles, as [`quantile`](crate::quantile) gives them but several times
/// faster.
///
/// # Panics
/// If `values` is empty.
pub fn credible_interval(values: &[f64]) -> (f64, f64) {
    equal_tailed(values, 0.95)
}

/// The interval that holds the share `level` of the values, with equal tails beyond it.
///
/// # Panics
/// If `values` is empty.
pub fn equal_tailed(values: &[f64], level: f64) -> (f64, f64) {
    let position = 0.5 * (1.0 + level) * (values.len() - 1) as f64;
    let end = |sign: f64| {
        let tail = largest(values, values.len() - position as usize, |value| sign * value);
        let next = tail[1..].iter().map(|entry| entry.0).reduce(f64::min).unwrap_or(tail[0].0);
        sign * interpolate(tail[0].0, next, position.fract())
    };
    (end(-1.0), end(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{normal, quantile, stream};

    #[test]
    fn the_interval_is_that_of_the_plain_quantiles() {
        let mut rng = stream(1, &[]);
        for length in (1..200).chain([1000, 4001]) {
            // Large values at the pilot's places mislead it, and rounding makes ties.
            for lift in [0.0, 9.0] {
                let lifted = |i: usize| if i.is_multiple_of(32) { lift } else { 0.0 };
                let mut values: Vec<f64> =
                    (0..length).map(|i| (20.0 * (normal(&mut rng) + lifted(i))).round()).collect();
                let (lower, upper) = credible_interval(&values);
                assert!((lower - quantile(&mut values, 0.025)).abs() < 1e-9);
                assert!((upper - quantile(&mut values, 0.975)).abs() < 1e-9);
            }
        }
    }
}
