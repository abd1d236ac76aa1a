//! An estimated γ beside its prior.

use hazbayes_models::Parameter;
use serde::Serialize;

use crate::{Fit, Statistics};

/// The data say little when prior and posterior share this much probability, or when the 95%
/// interval is this wide.
const LITTLE: f64 = 0.6;

/// The posterior of γ, and its prior once that is truncated to where the hazard is positive.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GammaSummary {
    /// The posterior.
    #[serde(flatten)]
    pub posterior: Statistics,
    /// The prior probability of each of some equal parts of `[0, 1]`.
    pub prior_bins: Vec<f64>,
    /// The posterior probability of the same parts.
    pub posterior_bins: Vec<f64>,
    /// Whether the data say little: the posterior is wide, or much like the prior.
    pub weakly_identified: bool,
}

impl GammaSummary {
    pub(super) fn of(fit: &Fit) -> Option<Self> {
        let column = fit.posterior.column_of(Parameter::Gamma)?;
        let (draws, summary) =
            (fit.posterior.draws().column(column), &fit.posterior.summaries()[column]);
        let prior_bins = fit.record.gamma_prior.clone().unwrap_or_default();
        let bins = prior_bins.len().max(1);
        let mut posterior_bins = vec![0.0; bins];
        for gamma in draws {
            posterior_bins[((gamma * bins as f64) as usize).min(bins - 1)] += 1.0;
        }
        posterior_bins.iter_mut().for_each(|count| *count /= draws.len() as f64);
        let shared: f64 = prior_bins.iter().zip(&posterior_bins).map(|(a, b)| a.min(*b)).sum();
        let (lower, upper) = hazbayes_mcmc::credible_interval(draws);
        let weakly_identified = shared.max(upper - lower) > LITTLE;
        let posterior = Statistics::new(summary, draws, fit.posterior.draws().chains());
        Some(Self { posterior, prior_bins, posterior_bins, weakly_identified })
    }
}
