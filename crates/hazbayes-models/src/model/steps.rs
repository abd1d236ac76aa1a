//! The relative sizes of the smooth baseline's steps.
//!
//! A normal random walk with one step size cannot both follow a hazard that leaps at onset and stay
//! smooth elsewhere. Student-t steps can, and they are normal steps with a variance each. Those
//! variances are estimated here, by EM on the crude rates, and then held fixed.

use hazbayes_data::{EventTimes, Grid};

use super::counts::{Count, rough_levels};

const DEGREES_OF_FREEDOM: f64 = 3.0;
/// What a cut's share gains, over one more than the events before it, and again for those after.
const END_SHARE: f64 = 1.0;
const MOST_LEAP_SHARE: f64 = 10.0;
const ITERATIONS: usize = 40;
/// A step is enlarged only if it is unusual for a walk whose whole change has at least this
/// variance, and its own variance stops at the second number.
const VARIANCES: (f64, f64) = (0.25, 200.0);

/// For each cut, the share of a measure that lies between the middles of the intervals on its sides.
pub(super) fn shares(grid: &Grid, measure_by: impl Fn(f64) -> f64) -> Vec<f64> {
    // Cuts outside the follow-up still need steps, but must not swamp those inside it.
    let (floor, total) = (0.05 / grid.intervals() as f64, measure_by(f64::INFINITY));
    let width =
        |k: usize| ((measure_by(grid.end(k)) - measure_by(grid.start(k))) / total).max(floor);
    let widths: Vec<f64> = (0..grid.intervals()).map(width).collect();
    widths.windows(2).map(|pair| 0.5 * (pair[0] + pair[1])).collect()
}

/// For each cut, the variance of the baseline's step over σ². `counts` are pooled over strata.
pub(super) fn baseline_shares(grid: &Grid, events: &EventTimes, counts: &[Count]) -> Vec<f64> {
    let mut even = shares(grid, |time| events.detail_by(time));
    // Hazards move fastest where events begin and end, and the few events there must be heard.
    let (total, mut before) = (counts.iter().map(|count| count.events).sum::<f64>(), 0.0);
    for (k, (share, count)) in even.iter_mut().zip(counts).enumerate() {
        before += count.events;
        let early = (END_SHARE / (1.0 + before)).max(leap(grid, events, k));
        *share += early + END_SHARE / (1.0 + total - before).max(1.0);
    }
    let (mut shares, mut variance) = (even.clone(), 16.0);
    let mut levels = rough_levels(counts, counts.len());
    for _ in 0..if even.is_empty() { 0 } else { ITERATIONS } {
        let steps: Vec<f64> = shares.iter().map(|share| variance * share).collect();
        let uncertainties = smooth(&mut levels, counts, &steps);
        let squares: Vec<f64> = levels.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).collect();
        // MacKay's update: the steps' squares over the number that the data determine.
        let determined: f64 =
            uncertainties.iter().zip(&steps).map(|(left, step)| 1.0 - left / step).sum();
        let total: f64 = squares.iter().zip(&shares).map(|(square, share)| square / share).sum();
        variance = (total / determined).max(VARIANCES.0).min(1e3);
        for (k, share) in shares.iter_mut().enumerate() {
            let seen = (squares[k] + uncertainties[k]) / variance;
            let fitted = (DEGREES_OF_FREEDOM * even[k] + seen) / (DEGREES_OF_FREEDOM + 1.0);
            *share = fitted.min(VARIANCES.1 / variance).max(even[k]);
        }
    }
    shares
}

/// A share for a cut whose later interval is several times as far from the start as its earlier
/// one. That comes with a steeply falling hazard, whose steps all go one way, so that a walk which
/// only just allowed them would move events from early intervals to late ones.
fn leap(grid: &Grid, events: &EventTimes, cut: usize) -> f64 {
    let middle = |k: usize| events.clock_share(grid.start(k)) + events.clock_share(grid.end(k));
    let ratio = middle(cut + 1) / middle(cut);
    if ratio.is_finite() { ratio.ln().powi(4).min(MOST_LEAP_SHARE) } else { 0.0 }
}

/// One Newton step for Poisson log rates under a walk whose steps have these variances. Returns the
/// variance that the data leave to each step.
fn smooth(levels: &mut [f64], counts: &[Count], steps: &[f64]) -> Vec<f64> {
    // Normal messages, as their precision and their precision times their mean.
    let own: Vec<(f64, f64)> = (counts.iter().zip(&*levels))
        .map(|(count, level)| {
            let expected = count.exposure * level.exp();
            let score = if count.exposure > 0.0 { count.events - expected } else { 0.0 };
            (expected + 1e-9, (expected + 1e-9) * level + score)
        })
        .collect();
    let add = |a: (f64, f64), b: (f64, f64)| (a.0 + b.0, a.1 + b.1);
    let pass = |(precision, linear): (f64, f64), step: f64| {
        (precision / (1.0 + precision * step), linear / (1.0 + precision * step))
    };
    let (mut from_left, mut from_right) = (own.clone(), own.clone());
    for k in 0..steps.len() {
        from_left[k + 1] = add(own[k + 1], pass(from_left[k], steps[k]));
        let k = steps.len() - 1 - k;
        from_right[k] = add(own[k], pass(from_right[k + 1], steps[k]));
    }
    for (k, level) in levels.iter_mut().enumerate() {
        let later = steps.get(k).map_or((0.0, 0.0), |&step| pass(from_right[k + 1], step));
        let (precision, linear) = add(from_left[k], later);
        *level += (linear / precision - *level).clamp(-2.0, 1.0);
    }
    let left_to = |(k, step): (usize, &f64)| {
        (step.recip() + (from_left[k].0.recip() + from_right[k + 1].0.recip()).recip()).recip()
    };
    steps.iter().enumerate().map(left_to).collect()
}
