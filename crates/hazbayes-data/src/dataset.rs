use thiserror::Error;

use crate::Observation;

/// Why some columns do not make a [`Dataset`].
#[derive(Clone, Debug, Error, PartialEq)]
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
    /// Strata or subjects are not numbered 0, 1, 2, ... without gaps.
    #[error("strata and subjects must be numbered from 0 without gaps")]
    Numbering,
}

/// Observations with their covariates, strata, frequency weights and subjects.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    observations: Vec<Observation>,
    covariates: Vec<Vec<f64>>,
    strata: Vec<u32>,
    stratum_count: usize,
    weights: Vec<f64>,
    subjects: Option<Vec<u32>>,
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
            if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                return Err(DatasetError::Covariate { column, row });
            }
        }
        Ok(Self {
            observations,
            covariates,
            strata: vec![0; rows],
            stratum_count: 1,
            weights: vec![1.0; rows],
            subjects: None,
        })
    }

    /// Gives each stratum, numbered from 0, its own baseline.
    pub fn with_strata(mut self, strata: Vec<u32>) -> Result<Self, DatasetError> {
        self.stratum_count = count_labels(self.rows(), &strata)?;
        self.strata = strata;
        Ok(self)
    }

    /// Makes each row stand for that many identical rows.
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self, DatasetError> {
        check_length(self.rows(), weights.len())?;
        if let Some(row) = weights.iter().position(|&w| !(w >= 1.0 && w.fract() == 0.0)) {
            return Err(DatasetError::Weight { row });
        }
        self.weights = weights;
        Ok(self)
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

    /// Each row's stratum.
    pub fn strata(&self) -> &[u32] {
        &self.strata
    }

    /// The number of strata, at least 1.
    pub fn stratum_count(&self) -> usize {
        self.stratum_count
    }

    /// Each row's frequency weight.
    pub fn weights(&self) -> &[f64] {
        &self.weights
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

fn check_length(rows: usize, found: usize) -> Result<(), DatasetError> {
    if rows == found { Ok(()) } else { Err(DatasetError::Length { rows, found }) }
}

fn count_labels(rows: usize, labels: &[u32]) -> Result<usize, DatasetError> {
    check_length(rows, labels.len())?;
    let mut seen = vec![false; rows];
    for &label in labels {
        *seen.get_mut(label as usize).ok_or(DatasetError::Numbering)? = true;
    }
    let count = seen.iter().take_while(|&&seen| seen).count();
    if seen[count..].contains(&true) { Err(DatasetError::Numbering) } else { Ok(count) }
}
