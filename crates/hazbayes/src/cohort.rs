//! Rows whose follow-up is known, coded as a fit codes them.

use hazbayes_data::{Dataset, Design};
use hazbayes_models::Profile;

/// The data that were fitted, or new data to hold the fit against.
#[derive(Clone, Copy)]
pub(crate) struct Cohort<'a> {
    /// The follow-up, weights and subjects.
    pub data: &'a Dataset,
    /// The covariates of new data. The fitted data have theirs in `data`.
    pub design: Option<&'a Design>,
}

impl<'a> Cohort<'a> {
    pub fn fitted(data: &'a Dataset) -> Self {
        Self { data, design: None }
    }

    pub fn covariates(&self) -> &'a [Vec<f64>] {
        self.design.map_or(self.data.covariates(), |design| &design.covariates)
    }

    pub fn strata(&self) -> &'a [u32] {
        self.design.map_or(self.data.strata(), |design| &design.strata)
    }

    pub fn stratum_count(&self) -> usize {
        self.strata().iter().max().map_or(1, |&last| last as usize + 1)
    }

    pub fn profile(&self, row: usize) -> Profile {
        match self.design {
            Some(design) => Profile::of(design, row),
            None => Profile::of_row(self.data, row),
        }
    }
}
