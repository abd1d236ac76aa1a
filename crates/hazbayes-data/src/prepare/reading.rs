//! Choices made in reading the data, which the user should be able to check.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{listed, quoted};
use crate::mention::{MISSING, Mention};

/// How something in the data was read. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reading {
    /// A text file was not UTF-8.
    Encoding {
        /// The encoding that was used.
        name: String,
    },
    /// Durations, or differences of dates, were counted in days.
    Days {
        /// The column or expression.
        name: String,
    },
    /// Several values of a column were sorted into events and others.
    Outcomes {
        /// The column.
        name: String,
        /// The values that are an event, each with its number of rows.
        events: Vec<(String, usize)>,
        /// The values that are not, likewise.
        others: Vec<(String, usize)>,
        /// The response that would read the values as several kinds of event.
        mstate: String,
    },
    /// A value listed after `%in%` does not occur.
    Never {
        /// The column or expression.
        name: String,
        /// The value.
        value: String,
    },
    /// Missing values stood before `%in%`, which is then false and not missing.
    MissingNotIn {
        /// The column or expression.
        name: String,
        /// The number of missing values.
        rows: usize,
    },
    /// Labels that may stand for no value were fitted as levels.
    DoubtfulLevels {
        /// The column.
        name: String,
        /// The labels, each with its number of rows.
        levels: Vec<(String, usize)>,
    },
    /// A column was fitted as numbers, although some of them have value labels.
    LabelledNumbers {
        /// The column.
        name: String,
        /// The numbers, each with its label.
        labels: Vec<(String, String)>,
    },
    /// A file marks numbers as categories without keeping their order.
    SortedLevels {
        /// The column.
        name: String,
    },
    /// Some subjects have several events, and the formula does not allow for that.
    RepeatedEvents {
        /// The column of ids.
        id: String,
        /// The number of subjects with several events.
        subjects: usize,
        /// Whether each subject was given an effect.
        effect: bool,
    },
    /// Levels that the other terms determine were given no coefficient.
    Aliased {
        /// The coefficients left out.
        names: Vec<String>,
    },
    /// Terms that do not vary among those at risk of a transition were given no coefficient in it.
    SameAtRisk {
        /// The coefficients left out.
        names: Vec<String>,
    },
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counted = |values: &[(String, usize)]| {
            listed(values.iter().map(|(value, rows)| format!("{} ({rows})", quoted(value))))
        };
        match self {
            Self::Encoding { name } => {
                write!(f, "Read the file as {name}. If labels look wrong, pass --encoding.")
            }
            Self::Days { name } => write!(f, "In `{name}`, time is counted in days."),
            Self::Outcomes { name, events, others, mstate } => write!(
                f,
                "In `{name}`, read {} as the event, and {} as no event, that is as censored. \
                 If a competing event is censored, one minus survival overstates the risk; \
                 for competing risks write {mstate}.",
                counted(events),
                counted(others)
            ),
            Self::Never { name, value } => write!(f, "`{name}` is never {}.", quoted(value)),
            Self::MissingNotIn { name, rows } => write!(
                f,
                "`{name}` is missing in {rows} of the rows. As in R, %in% is false there, not missing."
            ),
            Self::SameAtRisk { names } => write!(
                f,
                "Left out {}: among those at risk, it is constant or follows from other terms. \
                 Predictions take it to have no effect on this transition.",
                listed(names.iter().map(|name| format!("`{name}`")))
            ),
            Self::DoubtfulLevels { name, levels } => write!(
                f,
                "In `{name}`, kept {} among the levels. If that stands for no value, {MISSING}.",
                counted(levels)
            ),
            Self::LabelledNumbers { name, labels } => write!(
                f,
                "`{name}` is fitted as numbers, with {}. If that stands for no value, {MISSING}.",
                listed(labels.iter().map(|(code, label)| format!("{code} for {}", quoted(label))))
            ),
            Self::SortedLevels { name } => write!(
                f,
                "Parquet keeps no order for the numbered categories of `{name}`, so they are in \
                 increasing order. To choose the first, pass {option}.",
                option = Mention::Name("reference")
            ),
            Self::RepeatedEvents { id, subjects, effect: true } => write!(
                f,
                "There are several events in {subjects} of the subjects, so a subject effect was \
                 added. It is (1 | {id}), but keeps no ids; write that to predict for known \
                 subjects, or cluster({id}) for population-average effects. \
                 {option} leaves it out.",
                option = Mention::Text("subject-effect", "none")
            ),
            Self::RepeatedEvents { subjects, effect: false, .. } => write!(
                f,
                "There are several events in {subjects} of the subjects. They are taken as \
                 independent, as asked, so intervals may be much too narrow."
            ),
            Self::Aliased { names } => write!(
                f,
                "Left out {}: the other terms leave nothing to estimate there.",
                listed(names.iter().map(|name| format!("`{name}`")))
            ),
        }
    }
}
