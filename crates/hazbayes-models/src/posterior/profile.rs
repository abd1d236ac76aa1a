//! Who a prediction is for.

use hazbayes_data::Design;

use crate::Scales;

/// A subject to predict for.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// The value of each covariate.
    pub covariates: Vec<f64>,
    /// The stratum.
    pub stratum: usize,
    /// The subject's weight within a population.
    pub weight: f64,
    /// Its covariate path: increasing times, each with the values that hold just after it.
    pub changes: Vec<(f64, Profile)>,
}

impl Profile {
    /// A subject of weight 1, whose covariates never change.
    pub fn new(covariates: Vec<f64>, stratum: usize) -> Self {
        Self { covariates, stratum, weight: 1.0, changes: Vec::new() }
    }

    /// One row of a design.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn of(design: &Design, row: usize) -> Self {
        Self::new(design.row(row), design.strata[row] as usize)
    }

    /// Equal for subjects whose predictions are equal, whatever their weights.
    pub fn key(&self) -> Vec<u64> {
        let mut key: Vec<u64> = self.covariates.iter().map(|value| value.to_bits()).collect();
        key.extend([self.stratum as u64, self.changes.len() as u64]);
        for (time, later) in &self.changes {
            key.push(time.to_bits());
            key.extend(later.key());
        }
        key
    }

    pub(crate) fn fits(&self, scales: &Scales) -> bool {
        self.covariates.len() == scales.covariates()
            && self.covariates.iter().all(|value| value.is_finite())
            && self.stratum < scales.strata()
            && self.weight.is_finite()
            && self.weight > 0.0
            && self.changes.is_sorted_by(|a, b| a.0 < b.0)
            && self.changes.iter().all(|(time, later)| time.is_finite() && later.fits(scales))
    }
}
