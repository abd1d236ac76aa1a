//! Finding many values' places among many others.

use rayon::prelude::*;

/// A search first looks at every so many values, which stay in the cache.
const STRIDE: usize = 32;

/// Distinct values in increasing order.
pub(super) struct Ranks {
    values: Vec<f64>,
    signposts: Vec<f64>,
}

impl Ranks {
    pub fn new(mut values: Vec<f64>) -> Self {
        values.par_sort_unstable_by(f64::total_cmp);
        values.dedup();
        Self { signposts: values.iter().copied().step_by(STRIDE).collect(), values }
    }

    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// How many are at most `value`.
    pub fn up_to(&self, value: f64) -> usize {
        let end = STRIDE * self.signposts.partition_point(|&other| other <= value);
        let start = end.saturating_sub(STRIDE);
        let near = &self.values[start..end.min(self.count())];
        start + near.iter().filter(|&&other| other <= value).count()
    }
}
