//! What was read, for the user to check.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{listed, quoted};
use crate::{Censoring, Dataset, LevelMerge, Reading, Subset};

/// An account of what [`prepare`](crate::prepare) read. Counts are of rows, whatever their weights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Rows used.
    pub rows: usize,
    /// Rows that are not right-censored.
    pub events: usize,
    /// Rows whose event time is known.
    pub exact: usize,
    /// Rows with no event by their last time.
    pub right_censored: usize,
    /// Rows whose event came between entry and the first visit.
    pub left_censored: usize,
    /// Rows whose event came between two visits.
    pub interval_censored: usize,
    /// Rows that enter after time 0.
    pub delayed_entry: usize,
    /// The number of subjects, when an id column names them.
    pub subjects: Option<usize>,
    /// The sum of the weights, when a column gives them.
    pub total_weight: Option<f64>,
    /// Why intervals are adjusted by the sandwich covariance, if they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adjustment: Option<crate::Adjustment>,
    /// Rows left out, by reason.
    pub dropped: Vec<Dropped>,
    /// Spellings that were read as one level.
    pub merges: Vec<LevelMerge>,
    /// Levels (`sex[male]`), values of two-valued covariates (`chemo=1`) and strata that have no
    /// events, so that the prior drives their estimates.
    pub levels_without_events: Vec<String>,
    /// The condition that chose the rows, and how many it left out. They do not count as dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subset: Option<Subset>,
    /// Other choices made in reading.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<Reading>,
}

/// Rows that were left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dropped {
    /// The reason, such as ``"`age` is missing"``.
    pub reason: String,
    /// The rows' lines in the source.
    pub lines: Vec<u32>,
}

impl Account {
    pub(super) fn count(data: &Dataset) -> Self {
        let mut account = Self { rows: data.rows(), ..Self::default() };
        for row in data.observations() {
            *match row.censoring() {
                Censoring::Exact => &mut account.exact,
                Censoring::Right => &mut account.right_censored,
                Censoring::Left => &mut account.left_censored,
                Censoring::Interval => &mut account.interval_censored,
            } += 1;
            account.events += usize::from(row.has_event());
            account.delayed_entry += usize::from(row.entry() > 0.0);
        }
        account.subjects = data.subjects().and_then(|s| s.iter().max()).map(|&s| s as usize + 1);
        account
    }

    /// The number of rows left out.
    pub fn dropped_rows(&self) -> usize {
        self.dropped.iter().map(|dropped| dropped.lines.len()).sum()
    }

    /// A sentence for each thing the user should know: dropped rows, merges, levels with no events.
    pub fn notes(&self) -> Vec<String> {
        let dropped = self.dropped.iter().map(|dropped| format!("Dropped {dropped}."));
        let merges = self.merges.iter().map(|LevelMerge { column, level, variants }| {
            let variants = listed(variants.iter().map(|variant| quoted(variant)));
            format!("In `{column}`, read {variants} as {}.", quoted(level))
        });
        let empty = (!self.levels_without_events.is_empty()).then(|| {
            let levels = listed(&self.levels_without_events);
            format!("There are no events at {levels}, so the prior drives the estimate there.")
        });
        let subset = self.subset.iter().map(Subset::to_string);
        let readings = self.readings.iter().map(Reading::to_string);
        subset.chain(dropped).chain(merges).chain(readings).chain(empty).collect()
    }
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, lines) = (self.lines.len(), listed(&self.lines));
        let plural = if count == 1 { "" } else { "s" };
        write!(f, "{count} row{plural} where {} (line{plural} {lines})", self.reason)
    }
}
