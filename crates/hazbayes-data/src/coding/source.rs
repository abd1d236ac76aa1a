//! Summaries of source columns, from which reports build covariate profiles.

use serde::{Deserialize, Serialize};

use crate::table::Values;

/// A column that a model uses, as it was in the fitted data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The column's name.
    pub name: String,
    /// What it held.
    pub kind: SourceKind,
}

/// What a [`Source`] held. Summaries count each row by its weight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SourceKind {
    /// Numbers, before any logarithm.
    Numeric {
        /// The mean.
        mean: f64,
        /// The lower quartile, median and upper quartile.
        quartiles: [f64; 3],
        /// The lower and higher value, when there are only two, as for a 0/1 indicator.
        two_values: Option<[f64; 2]>,
    },
    /// Categories.
    Factor {
        /// The levels, the reference first.
        levels: Vec<String>,
        /// The number of rows at each level.
        counts: Vec<f64>,
    },
    /// Dates, which an expression reads.
    Dates {
        /// The lower quartile, median and upper quartile, as in `2020-01-31`.
        quartiles: [String; 3],
    },
}

impl Source {
    /// Summarises values, of which there is at least one and none is missing.
    pub(super) fn describe(name: &str, values: &Values, weights: &[f64]) -> Self {
        let kind = match values {
            Values::Numbers(numbers) => {
                let total: f64 = weights.iter().sum();
                let mut pairs: Vec<_> =
                    numbers.iter().zip(weights).map(|(x, w)| (*x, *w)).collect();
                SourceKind::Numeric {
                    mean: pairs.iter().map(|(x, weight)| x * (weight / total)).sum(),
                    quartiles: [0.25, 0.5, 0.75].map(|share| select(&mut pairs, share * total)),
                    two_values: crate::dataset::two_values(numbers),
                }
            }
            Values::Levels(levels) => {
                let mut counts = vec![0.0; levels.labels.len()];
                levels.codes.iter().zip(weights).for_each(|(&code, w)| counts[code as usize] += w);
                SourceKind::Factor { levels: levels.labels.clone(), counts }
            }
        };
        Self { name: name.to_owned(), kind }
    }

    /// The levels, the reference first; empty for numbers.
    pub fn levels(&self) -> &[String] {
        match &self.kind {
            SourceKind::Numeric { .. } | SourceKind::Dates { .. } => &[],
            SourceKind::Factor { levels, .. } => levels,
        }
    }

    pub(super) fn level_name(&self, level: usize) -> String {
        format!("{}[{}]", self.name, self.levels()[level])
    }

    pub(super) fn is_consistent(&self) -> bool {
        let SourceKind::Factor { levels, counts } = &self.kind else { return true };
        !levels.is_empty() && levels.len() == counts.len()
    }
}

/// The least value with at least `target` weight at or below it, in linear time.
fn select(mut pairs: &mut [(f64, f64)], mut target: f64) -> f64 {
    while pairs.len() > 1 {
        // With equal weights the first guess is right; the clamp keeps any others linear.
        let (count, total) = (pairs.len(), pairs.iter().map(|pair| pair.1).sum::<f64>());
        let guess = ((count as f64 * target / total).ceil() as usize).saturating_sub(1);
        let guess = guess.clamp(count / 8, count - 1 - count / 8);
        let (lower, &mut (value, weight), upper) =
            pairs.select_nth_unstable_by(guess, |a, b| a.0.total_cmp(&b.0));
        let below: f64 = lower.iter().map(|pair| pair.1).sum();
        (pairs, target) = match below {
            _ if below >= target && !lower.is_empty() => (lower, target),
            _ if below + weight < target && !upper.is_empty() => (upper, target - below - weight),
            _ => return value,
        };
    }
    pairs[0].0
}
