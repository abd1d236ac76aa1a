//! The error for bad input, and the wording that its messages share.

use std::fmt::Display;

use thiserror::Error;

use crate::FormulaError;

const MOST_LISTED: usize = 10;
const LONGEST_QUOTE: usize = 60;

/// Why some input cannot be used. The message names the cause and says what to do.
#[derive(Clone, Debug, Error, PartialEq)]
#[non_exhaustive]
pub enum InputError {
    /// The formula cannot be parsed.
    #[error(transparent)]
    Formula(#[from] FormulaError),
    /// One cell cannot be used.
    #[error("{place}, column `{column}`: {} {problem}", quoted(value))]
    Cell {
        /// The source and the line, such as `trial.csv, line 12`.
        place: String,
        /// The column's name.
        column: String,
        /// The cell as it was written.
        value: String,
        /// What is wrong with it, and the remedy.
        problem: String,
    },
    /// The fault lies with a file, a column or several rows.
    #[error("{origin}: {problem}")]
    Table {
        /// The name of the file or data frame.
        origin: String,
        /// What is wrong, and the remedy.
        problem: String,
    },
}

impl InputError {
    pub(crate) fn new(origin: &str, problem: impl Display) -> Self {
        Self::Table { origin: origin.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn unknown_column(origin: &str, wanted: &str, names: &[&str]) -> Self {
        let lowercase = wanted.to_lowercase();
        let likeness = |name: &str| strsim::jaro_winkler(&lowercase, &name.to_lowercase());
        let named = || names.iter().filter(|name| !name.is_empty());
        let advice = match named().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
            None => String::new(),
            Some(nearest) => {
                let all = listed(named().map(|name| format!("`{}`", shortened(name))));
                let quote = if likeness(nearest) < 0.8 { ". A value goes in quotes" } else { "" };
                format!(
                    ". The nearest name is `{}`; the columns are {all}{quote}",
                    shortened(nearest)
                )
            }
        };
        Self::new(origin, format!("there is no column `{wanted}`{advice}"))
    }
}

/// The first few items, and how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(MOST_LISTED).map(|i| i.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A cell in quotes, safe to print on a terminal.
pub(crate) fn quoted(value: &str) -> String {
    format!("\"{}\"", shortened(value))
}

pub(crate) fn shortened(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut shown: String = characters.by_ref().take(LONGEST_QUOTE).collect();
    shown.extend(characters.next().map(|_| '…'));
    shown
}
