//! When a run counts as converged.

use crate::Summary;

/// The largest R-hat that counts as converged.
pub const RHAT_LIMIT: f64 = 1.01;
/// The smallest bulk and tail effective sample size that counts as converged.
pub const ESS_TARGET: f64 = 400.0;
/// The largest share of iterations that may diverge in a run that counts as converged.
pub const DIVERGENT_SHARE_LIMIT: f64 = 0.01;

/// What a quantity must reach for a run to count as converged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// [`RHAT_LIMIT`], and [`ESS_TARGET`] in the bulk and the tails.
    Full,
    /// [`RHAT_LIMIT`] and a bulk effective sample size of 100. A count that never varied fails,
    /// unless it stood at `most`: chains start lower, and nothing higher is left to try.
    Count {
        /// The largest possible count.
        most: usize,
    },
    /// R-hat at most 1.05 and a bulk effective sample size of 100, for a quantity that is sampled
    /// only for the sake of others.
    Nuisance,
}

impl Check {
    /// The largest R-hat and the smallest effective sample size that meet the check.
    pub fn limits(self) -> (f64, f64) {
        match self {
            Self::Full => (RHAT_LIMIT, ESS_TARGET),
            Self::Count { .. } => (RHAT_LIMIT, 100.0),
            Self::Nuisance => (1.05, 100.0),
        }
    }

    /// Roughly how many times longer the chains must be; at most 1 when the check is met.
    pub fn shortfall(self, summary: &Summary) -> f64 {
        let ess = match self {
            Self::Count { most } if summary.sd == 0.0 && summary.mean == most as f64 => return 0.0,
            Self::Full if summary.ess_tail.is_nan() => f64::NAN,
            Self::Full => summary.ess_bulk.min(summary.ess_tail),
            Self::Count { .. } | Self::Nuisance => summary.ess_bulk,
        };
        let (rhat_limit, ess_target) = self.limits();
        if ess.is_nan() {
            f64::INFINITY
        } else {
            (ess_target / ess).max((summary.rhat - 1.0) / (rhat_limit - 1.0))
        }
    }
}
