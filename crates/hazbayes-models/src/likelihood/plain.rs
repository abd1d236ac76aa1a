//! The hazard and the observation likelihood in their plain form. Every faster way of computing
//! them is tested against this one.

use hazbayes_data::{Censoring, Grid, Observation};

/// The log hazard that results from adding `effect`, that is `β'(z − z₀)`, to a subject `z₀` with
/// log hazard `level`. Accurate as γ nears 0; NaN where the hazard would be negative.
#[inline]
pub fn shift_log_hazard(level: f64, effect: f64, gamma: f64) -> f64 {
    if gamma == 0.0 {
        level + effect
    } else {
        level + (gamma * effect * (-gamma * level).exp()).ln_1p() / gamma
    }
}

/// What one row adds to the log-likelihood, given its log hazard in each interval.
pub fn row_log_likelihood(
    row: &Observation,
    grid: &Grid,
    log_hazard: impl Fn(usize) -> f64,
) -> f64 {
    let cumulative = |from: f64, to: f64| -> f64 {
        grid.span(from, to).map(|k| grid.overlap(k, from, to) * log_hazard(k).exp()).sum()
    };
    let outcome = match row.censoring() {
        Censoring::Right => 0.0,
        Censoring::Exact => log_hazard(grid.interval_of(row.right())),
        Censoring::Left | Censoring::Interval => {
            (-(-cumulative(row.left(), row.right())).exp_m1()).ln()
        }
    };
    outcome - cumulative(row.entry(), row.left())
}
