//! The probability that a posterior's intervals hold.

use hazbayes_mcmc::equal_tailed;

use crate::error::require;
use crate::{ModelError, Posterior};

/// The level of intervals unless another is asked for.
pub const DEFAULT_LEVEL: f64 = 0.95;

pub(crate) fn check_level(level: f64) -> Result<(), ModelError> {
    require(0.0 < level && level < 1.0, format!("a level must lie between 0 and 1, not {level}"))
}

impl Posterior {
    /// The probability between each summary's `lower` and `upper`.
    pub fn level(&self) -> f64 {
        self.level
    }

    /// The same draws, summarised by equal-tailed intervals at another level.
    pub fn with_level(mut self, level: f64) -> Result<Self, ModelError> {
        check_level(level)?;
        if level != self.level {
            self.level = level;
            for (column, summary) in self.summaries.iter_mut().enumerate() {
                (summary.lower, summary.upper) = equal_tailed(self.draws.column(column), level);
            }
        }
        Ok(self)
    }

    /// The equal-tailed interval, at this posterior's level, of some quantity's draws.
    ///
    /// # Panics
    /// If there are none.
    pub fn interval(&self, draws: &[f64]) -> (f64, f64) {
        equal_tailed(draws, self.level)
    }
}
