use crate::DatasetError;
use crate::dataset::{check_finite, check_length, count_labels};

/// One group term, such as `(1 + x | centre)`: each row's level, and what the level's effects
/// multiply.
#[derive(Clone, Debug, PartialEq)]
pub struct Grouping {
    levels: Vec<u32>,
    level_count: usize,
    has_intercept: bool,
    slopes: Vec<Vec<f64>>,
}

impl Grouping {
    /// An intercept for each level. Levels are numbered from 0 without gaps.
    pub fn intercepts(levels: Vec<u32>) -> Result<Self, DatasetError> {
        Self::new(levels, true, Vec::new())
    }

    /// For each level, an intercept if wanted and then a slope on each of the columns `slopes`.
    pub fn new(
        levels: Vec<u32>,
        has_intercept: bool,
        slopes: Vec<Vec<f64>>,
    ) -> Result<Self, DatasetError> {
        if levels.is_empty() || (!has_intercept && slopes.is_empty()) {
            return Err(DatasetError::Empty);
        }
        for (column, values) in slopes.iter().enumerate() {
            check_length(levels.len(), values.len())?;
            check_finite(column, values)?;
        }
        let level_count = count_labels(levels.len(), &levels)?;
        Ok(Self { levels, level_count, has_intercept, slopes })
    }

    /// Each row's level.
    pub fn levels(&self) -> &[u32] {
        &self.levels
    }

    /// The number of levels, at least 1.
    pub fn level_count(&self) -> usize {
        self.level_count
    }

    /// Whether each level has an intercept.
    pub fn has_intercept(&self) -> bool {
        self.has_intercept
    }

    /// The columns on which each level has a slope.
    pub fn slopes(&self) -> &[Vec<f64>] {
        &self.slopes
    }

    /// The effects of each level: its intercept, if any, and then its slopes.
    pub fn effects(&self) -> usize {
        usize::from(self.has_intercept) + self.slopes.len()
    }

    /// What an effect multiplies in a row.
    pub fn value(&self, row: usize, effect: usize) -> f64 {
        effect.checked_sub(self.has_intercept.into()).map_or(1.0, |slope| self.slopes[slope][row])
    }

    /// The same term for other rows, each a copy of the row that `sources` names. Levels keep
    /// their numbers.
    pub(crate) fn select(&self, sources: &[usize]) -> Self {
        Self {
            levels: sources.iter().map(|&row| self.levels[row]).collect(),
            slopes: self
                .slopes
                .iter()
                .map(|z| sources.iter().map(|&row| z[row]).collect())
                .collect(),
            ..*self
        }
    }
}
