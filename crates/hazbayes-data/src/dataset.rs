use thiserror::Error;

use crate::{Grouping, Observation};

/// Why some columns do not make a [`Dataset`].
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
pub enum DatasetError {
    /// There are no observations.
    #[error("the data have no rows")]
    Empty,
    /// A column is longer or shorter than the observations.
    #[error("a column has {found} values for {rows} rows")]
    Length {
        /// The number of observations.
        rows: usize,
        /// The length of the column.
        found: usize,
    },
    /// A covariate is NaN or infinite.
    #[error("covariate {} is not a finite number in row {}", column + 1, row + 1)]
    Covariate {
        /// The covariate, from 0.
        column: usize,
        /// The row, from 0.
        row: usize,
    },
    /// A weight is not a count.
    #[error("the weight in row {} is not a whole number of at least 1", row + 1)]
    Weight {
        /// The row, from 0.
        row: usize,
    },
    /// An offset is NaN or infinite.
    #[error("the offset is not a finite number in row {}", row + 1)]
    Offset {
        /// The row, from 0.
        row: usize,
    },
    /// A sampling weight is not a positive number.
    #[error("the sampling weight in row {} is not a positive number", row + 1)]
    SamplingWeight {
        /// The row, from 0.
        row: usize,
    },
    /// Strata, subjects, clusters or levels are not numbered 0, 1, 2, ... without gaps.
    #[error("strata, subjects, clusters and levels must be numbered from 0 without gaps")]
    Numbering,
}

/// Observations with their covariates, strata, weights, subjects, offsets and groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    observations: Vec<Observation>,
    covariates: Vec<Vec<f64>>,
    strata: Vec<u32>,
    stratum_count: usize,
    weights: Vec<f64>,
    subjects: Option<Vec<u32>>,
    offsets: Option<Vec<f64>>,
    groupings: Vec<Grouping>,
    clusters: Option<Vec<u32>>,
    /// With sampling weights, each row's count; `weights` is then the product of the two.
    counts: Option<Vec<f64>>,
}

impl Dataset {
    /// Rows in one stratum with weight 1, each its own subject. `covariates` holds columns.
    pub fn new(
        observations: Vec<Observation>,
        covariates: Vec<Vec<f64>>,
    ) -> Result<Self, DatasetError> {
        let rows = observations.len();
        if rows == 0 {
            return Err(DatasetError::Empty);
        }
        for (column, values) in covariates.iter().enumerate() {
            check_length(rows, values.len())?;
            check_finite(column, values)?;
        }
        Ok(Self {
            observations,
            covariates,
            strata: vec![0; rows],
            stratum_count: 1,
            weights: vec![1.0; rows],
            subjects: None,
            offsets: None,
            groupings: Vec::new(),
            clusters: None,
            counts: None,
        })
    }

    /// Gives each stratum, numbered from 0, its own baseline.
    pub fn with_strata(mut self, strata: Vec<u32>) -> Result<Self, DatasetError> {
        self.stratum_count = count_labels(self.rows(), &strata)?;
        self.strata = strata;
        Ok(self)
    }

    /// Makes each row stand for that many identical rows. It clears any sampling weights.
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self, DatasetError> {
        check_length(self.rows(), weights.len())?;
        if let Some(row) = weights.iter().position(|&w| !(w >= 1.0 && w.fract() == 0.0)) {
            return Err(DatasetError::Weight { row });
        }
        (self.weights, self.counts) = (weights, None);
        Ok(self)
    }

    /// Weights each row's log-likelihood, as survey or inverse-probability weights do. They are
    /// rescaled to a mean of 1, so a common factor changes nothing.
    pub fn with_sampling_weights(mut self, weights: &[f64]) -> Result<Self, DatasetError> {
        check_length(self.rows(), weights.len())?;
        if let Some(row) = weights.iter().position(|&w| !(w > 0.0 && w.is_normal())) {
            return Err(DatasetError::SamplingWeight { row });
        }
        let counts = self.counts.take().unwrap_or(self.weights);
        let rows: f64 = counts.iter().sum();
        let mean: f64 = counts.iter().zip(weights).map(|(count, w)| count / rows * w).sum();
        self.weights = counts.iter().zip(weights).map(|(count, w)| count * (w / mean)).collect();
        self.counts = Some(counts);
        Ok(self)
    }

    /// Adds a known amount to each row's log hazard.
    pub fn with_offsets(mut self, offsets: Vec<f64>) -> Result<Self, DatasetError> {
        check_length(self.rows(), offsets.len())?;
        if let Some(row) = offsets.iter().position(|offset| !offset.is_finite()) {
            return Err(DatasetError::Offset { row });
        }
        self.offsets = Some(offsets);
        Ok(self)
    }

    /// Adds a group term, whose effects multiply the hazard.
    pub fn with_grouping(mut self, grouping: Grouping) -> Result<Self, DatasetError> {
        check_length(self.rows(), grouping.levels().len())?;
        self.groupings.push(grouping);
        Ok(self)
    }

    /// Says which cluster, numbered from 0, each row belongs to.
    pub fn with_clusters(mut self, clusters: Vec<u32>) -> Result<Self, DatasetError> {
        count_labels(self.rows(), &clusters)?;
        self.clusters = Some(clusters);
        Ok(self)
    }

    /// Other observations, each with the covariates, weight and labels of the row that it names.
    /// Strata, subjects, clusters and levels keep their numbers, so some may have no rows.
    ///
    /// # Panics
    /// If a row is named that does not exist.
    pub fn with_rows(
        &self,
        rows: impl IntoIterator<Item = (usize, Observation)>,
    ) -> Result<Self, DatasetError> {
        let (sources, observations): (Vec<usize>, Vec<Observation>) = rows.into_iter().unzip();
        if sources.is_empty() {
            return Err(DatasetError::Empty);
        }
        let numbers = |column: &Vec<f64>| sources.iter().map(|&row| column[row]).collect();
        let labels = |column: &Vec<u32>| sources.iter().map(|&row| column[row]).collect();
        Ok(Self {
            observations,
            covariates: self.covariates.iter().map(numbers).collect(),
            strata: labels(&self.strata),
            stratum_count: self.stratum_count,
            weights: numbers(&self.weights),
            subjects: self.subjects.as_ref().map(labels),
            offsets: self.offsets.as_ref().map(numbers),
            groupings: self.groupings.iter().map(|term| term.select(&sources)).collect(),
            clusters: self.clusters.as_ref().map(labels),
            counts: self.counts.as_ref().map(numbers),
        })
    }

    /// Removes the covariates at these places, which are in increasing order.
    pub(crate) fn remove_covariates(&mut self, columns: &[usize]) {
        for &column in columns.iter().rev() {
            self.covariates.remove(column);
        }
    }

    /// Says which subject, numbered from 0, each row belongs to.
    pub fn with_subjects(mut self, subjects: Vec<u32>) -> Result<Self, DatasetError> {
        count_labels(self.rows(), &subjects)?;
        self.subjects = Some(subjects);
        Ok(self)
    }

    /// The number of rows, at least 1.
    pub fn rows(&self) -> usize {
        self.observations.len()
    }

    /// Each row's follow-up.
    pub fn observations(&self) -> &[Observation] {
        &self.observations
    }

    /// One column for each covariate.
    pub fn covariates(&self) -> &[Vec<f64>] {
        &self.covariates
    }

    /// A covariate's lower and higher value, if it has just two.
    pub fn two_values(&self, covariate: usize) -> Option<[f64; 2]> {
        two_values(&self.covariates()[covariate])
    }

    /// Each row's stratum.
    pub fn strata(&self) -> &[u32] {
        &self.strata
    }

    /// The number of strata, at least 1.
    pub fn stratum_count(&self) -> usize {
        self.stratum_count
    }

    /// The weight of each row's log-likelihood: its count times its sampling weight.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The number of identical rows that each row stands for.
    pub fn counts(&self) -> &[f64] {
        self.counts.as_ref().unwrap_or(&self.weights)
    }

    /// Whether the rows have sampling weights.
    pub fn has_sampling_weights(&self) -> bool {
        self.counts.is_some()
    }

    /// Each row's offset, if there is one.
    pub fn offsets(&self) -> Option<&[f64]> {
        self.offsets.as_deref()
    }

    /// The group terms.
    pub fn groupings(&self) -> &[Grouping] {
        &self.groupings
    }

    /// Each row's cluster, if there are clusters.
    pub fn clusters(&self) -> Option<&[u32]> {
        self.clusters.as_deref()
    }

    /// Each row's subject, unless every row is its own.
    pub fn subjects(&self) -> Option<&[u32]> {
        self.subjects.as_deref()
    }

    /// The weighted number of rows that are not right-censored.
    pub fn events(&self) -> f64 {
        let rows = self.observations.iter().zip(&self.weights);
        rows.filter(|(row, _)| row.has_event()).map(|(_, weight)| weight).sum()
    }

    /// Each row's weighted time at risk.
    pub fn exposures(&self) -> impl Iterator<Item = f64> + Clone {
        self.observations.iter().zip(&self.weights).map(|(row, weight)| weight * row.exposure())
    }

    /// The earliest entry and the last finite time.
    pub fn time_range(&self) -> (f64, f64) {
        self.observations.iter().fold((f64::INFINITY, 0.0), |(first, last), row| {
            (first.min(row.entry()), row.last().max(last))
        })
    }
}

pub(crate) fn check_finite(column: usize, values: &[f64]) -> Result<(), DatasetError> {
    let row = values.iter().position(|value| !value.is_finite());
    row.map_or(Ok(()), |row| Err(DatasetError::Covariate { column, row }))
}

pub(crate) fn check_length(rows: usize, found: usize) -> Result<(), DatasetError> {
    if rows == found { Ok(()) } else { Err(DatasetError::Length { rows, found }) }
}

pub(crate) fn count_labels(rows: usize, labels: &[u32]) -> Result<usize, DatasetError> {
    check_length(rows, labels.len())?;
    let mut seen = vec![false; rows];
    for &label in labels {
        *seen.get_mut(label as usize).ok_or(DatasetError::Numbering)? = true;
    }
    let count = seen.iter().take_while(|&&seen| seen).count();
    if seen[count..].contains(&true) { Err(DatasetError::Numbering) } else { Ok(count) }
}

pub(crate) fn two_values(column: &[f64]) -> Option<[f64; 2]> {
    let first = *column.first()?;
    let other = *column.iter().find(|&&z| z != first)?;
    column
        .iter()
        .all(|&z| (z == first) | (z == other))
        .then(|| [first.min(other), first.max(other)])
}
