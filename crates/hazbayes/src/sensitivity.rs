//! How much the coefficients' prior drives each estimate, by power-scaling.
//!
//! Raising the prior `p` to a power α changes the posterior mean of anything, `f`, at the rate
//! `Cov(f, log p)` at α = 1. So the draws at hand answer the question, with no refit.

use std::f64::consts::LN_2;

use hazbayes_mcmc::mean_and_variance;
use hazbayes_models::CoefficientPrior;
use serde::Serialize;

use crate::Fit;
use crate::format::listed;

/// The prior drives an estimate once doubling its power moves the mean by this many SDs, or changes
/// the SD by this share. A normal prior does the second when it holds 29% of the information.
const MEAN_SHIFT: f64 = 0.2;
const SD_CHANGE: f64 = 0.1;
/// A limit must be passed by this many Monte Carlo standard errors.
const MARGIN: f64 = 2.0;

/// What doubling the power of the coefficients' prior does to one of them, to first order.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sensitivity {
    /// The coefficient.
    pub name: String,
    /// The change in its mean, in SDs.
    pub mean_shift: f64,
    /// The change in its SD, as a share of it.
    pub sd_change: f64,
    /// Whether either is large.
    pub prior_driven: bool,
}

impl Fit {
    /// The sensitivity of each constant coefficient to the prior.
    pub fn prior_sensitivity(&self) -> Vec<Sensitivity> {
        let (posterior, spec) = (&self.posterior, &self.posterior.structure().spec);
        let log_prior = posterior.coefficient_log_prior();
        let centre = mean_and_variance(&log_prior).0;
        let measure = |(j, name): (usize, String)| {
            // A horseshoe is meant to drive estimates, and its local scales are not kept.
            spec.coefficient_prior(j)
                .filter(|p| !matches!(p, CoefficientPrior::Horseshoe { .. }))?;
            let summary = posterior.coefficient_summary(j, 0);
            let rate_of = |f: fn(f64) -> f64| {
                let pairs = posterior.coefficient(j, 0).iter().zip(&log_prior);
                let products =
                    pairs.map(|(beta, p)| f((beta - summary.mean) / summary.sd) * (p - centre));
                let (rate, variance) = mean_and_variance(&products.collect::<Vec<_>>());
                (LN_2 * rate, LN_2 * (variance / summary.ess_tail.min(summary.ess_bulk)).sqrt())
            };
            let (mean, sd) = (rate_of(|z| z), rate_of(|z| 0.5 * (z * z - 1.0)));
            let passes = |(change, error): (f64, f64), limit| change.abs() - MARGIN * error > limit;
            let prior_driven = passes(mean, MEAN_SHIFT) || passes(sd, SD_CHANGE);
            Some(Sensitivity { name, mean_shift: mean.0, sd_change: sd.0, prior_driven })
        };
        self.plain_terms().filter_map(measure).collect()
    }
}

pub(crate) fn note(all: &[Sensitivity]) -> Option<String> {
    let driven = || all.iter().filter(|term| term.prior_driven);
    driven().next()?;
    Some(format!(
        "The estimate of {} is sensitive to the prior: raising the prior's power would move or \
         narrow it markedly. Either the data say little, or they conflict with the prior. Report \
         the prior with the estimate, and try another.",
        listed(driven().map(|term| format!("`{}`", term.name)))
    ))
}
