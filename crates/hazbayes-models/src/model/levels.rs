//! The levels of factors, as the default prior sees them.
//!
//! A prior that goes by a covariate's SD grows without limit as a level gets rarer, and would make
//! a level with no events all but certain never to have one. So a rare level counts for more.

use hazbayes_data::Dataset;
use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

/// The least share of the time at risk that a level counts for.
const LEAST_SHARE: f64 = 0.25;
/// A reference level with less than this has no rows.
const ROUNDING: f64 = 1e-12;

/// For each factor, its covariates and the share of the time at risk that each one marks. A factor
/// is a run of covariates with two values, of which no row has more than one at the higher.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Levels(Vec<Vec<(usize, f64)>>);

impl Levels {
    pub(super) fn find(data: &Dataset, means: &[f64]) -> Self {
        let (mut factors, mut is_taken) = (Vec::<Vec<(usize, f64)>>::new(), Vec::new());
        for (j, column) in data.covariates().iter().enumerate() {
            let Some([low, high]) = data.two_values(j) else { continue };
            let level = (j, (means[j] - low) / (high - low));
            let is_free =
                column.iter().zip(&is_taken).all(|(&z, &taken): (_, &bool)| z == low || !taken);
            match factors.last_mut() {
                Some(factor) if is_free && factor[0].0 + factor.len() == j => factor.push(level),
                _ => {
                    factors.push(vec![level]);
                    is_taken = vec![false; column.len()];
                }
            }
            is_taken.iter_mut().zip(column).for_each(|(taken, &z)| *taken |= z == high);
        }
        Self(factors)
    }

    pub(super) fn fit(&self, covariates: usize) -> bool {
        self.0.iter().flatten().all(|&(j, share)| j < covariates && 0.0 < share && share < 1.0)
    }

    /// Adds to the `correlation` of some covariates, as if each rare level had the time at risk that
    /// it lacks, at its own mean covariates.
    ///
    /// Returns the `μ` for which `correlation + μμ'` is diagonal within each factor.
    pub(super) fn top_up(&self, among: &[usize], correlation: &mut DMatrix<f64>) -> DVector<f64> {
        let zeros = || DVector::zeros(among.len());
        let (mut added, mut marks) = (Vec::new(), Vec::new());
        for factor in &self.0 {
            let (mut rest, mut others) = (1.0, zeros());
            for &(j, share) in factor {
                let Ok(place) = among.binary_search(&j) else { continue };
                let odds = (share / (1.0 - share)).sqrt();
                let mean = correlation.column(place) / odds;
                (rest, others) = (rest - share, others - &mean * share);
                marks.push((place, odds));
                added.push((LEAST_SHARE - share, mean));
            }
            added.extend((rest > ROUNDING).then(|| (LEAST_SHARE - rest, others / rest)));
        }
        added.retain(|(weight, _)| *weight > 0.0);
        let total = 1.0 + added.iter().map(|level| level.0).sum::<f64>();
        let shift = added.iter().fold(zeros(), |sum, (weight, mean)| sum + mean * (weight / total));
        let rows =
            DMatrix::from_fn(among.len(), added.len(), |j, l| added[l].0.sqrt() * added[l].1[j]);
        *correlation += &rows * rows.transpose() - &shift * shift.transpose() * total;
        let mut common = zeros();
        marks
            .iter()
            .for_each(|&(place, odds)| common[place] = total.sqrt() * (odds + shift[place]));
        common
    }
}
