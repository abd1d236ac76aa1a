//! Each kernel against a closed form or an enumeration, within Monte Carlo error.

mod continuous;
mod diagnostics;
mod jump;
mod laplace;
mod runner;

use hazbayes_mcmc::{mcse_mean, mean_and_variance};

/// Fails when the mean of a function of one chain's draws is four standard errors from `expected`.
#[track_caller]
fn assert_mean<T>(draws: &[T], function: impl Fn(&T) -> f64, expected: f64) {
    let values: Vec<f64> = draws.iter().map(function).collect();
    let ((mean, variance), error) = (mean_and_variance(&values), mcse_mean(&values, 1));
    assert!(error < 0.1 * variance.sqrt(), "the chain hardly moved");
    assert!((mean - expected).abs() < 4.0 * error, "{mean} ± {error}, not {expected}");
}
