//! How a column's cells are stored.

use super::cell::{means_missing, trim};
use super::{CaseRule, Levels, find_level, spell_date};

/// One column of a [`Table`](crate::Table).
#[derive(Clone, Debug)]
pub struct Column(pub(crate) Cells);

#[derive(Clone, Debug)]
pub(crate) enum Cells {
    Numeric(Vec<f64>),
    Text(Text),
    Factor {
        levels: Vec<String>,
        codes: Vec<Option<u32>>,
    },
    /// Days since 1970.
    Dates(Vec<f64>),
    /// Days.
    Durations(Vec<f64>),
}

impl Column {
    /// Numbers, where NaN is missing.
    pub fn numeric(values: Vec<f64>) -> Self {
        Self(Cells::Numeric(values))
    }

    /// Text, read as the cells of a file are: it may turn out to hold numbers, and an empty cell,
    /// `NA`, `NaN` or `.` is missing.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Cells::Text(cells.into_iter().collect()))
    }

    /// True, false or missing. As a covariate it is a factor whose reference is `FALSE`.
    pub fn logical(values: impl IntoIterator<Item = Option<bool>>) -> Self {
        let word = |value| if value { "TRUE" } else { "FALSE" };
        Self::text(values.into_iter().map(|value| value.map_or("", word)))
    }

    /// An R factor or a pandas categorical: `codes` index `levels` from 0, and `None` is missing.
    ///
    /// The first level in use is the reference. Unused levels are dropped and case is kept.
    pub fn factor(levels: Vec<String>, codes: Vec<Option<u32>>) -> Self {
        Self(Cells::Factor { levels, codes })
    }

    /// Dates or moments, as days since the start of 1970, where NaN is missing.
    pub fn dates(days: Vec<f64>) -> Self {
        Self(Cells::Dates(days))
    }

    /// Lengths of time in days, where NaN is missing. They are numbers, whose unit a note gives.
    pub fn durations(days: Vec<f64>) -> Self {
        Self(Cells::Durations(days))
    }

    /// Every cell as text, to show beside results.
    pub fn texts(&self) -> Vec<String> {
        match &self.0 {
            Cells::Text(text) => text.cells().map(|cell| cell.unwrap_or("").to_owned()).collect(),
            _ => (0..self.len()).map(|row| self.cell(row)).collect(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match &self.0 {
            Cells::Numeric(values) | Cells::Dates(values) | Cells::Durations(values) => {
                values.len()
            }
            Cells::Text(text) => text.len,
            Cells::Factor { codes, .. } => codes.len(),
        }
    }

    /// These rows, which are in increasing order.
    pub(super) fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(cells: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| cells[row]).collect()
        }
        Self(match &self.0 {
            Cells::Numeric(values) => Cells::Numeric(pick(values, rows)),
            Cells::Dates(days) => Cells::Dates(pick(days, rows)),
            Cells::Durations(days) => Cells::Durations(pick(days, rows)),
            Cells::Factor { levels, codes } => {
                Cells::Factor { levels: levels.clone(), codes: pick(codes, rows) }
            }
            Cells::Text(text) => {
                let mut wanted = rows.iter().peekable();
                let cells =
                    text.cells().enumerate().filter(|(row, _)| wanted.next_if_eq(&row).is_some());
                Cells::Text(cells.map(|(_, cell)| cell.unwrap_or("")).collect())
            }
        })
    }

    /// Whether some cell is this label, or a factor declares it.
    pub(crate) fn may_hold(&self, label: &str) -> bool {
        let labels = match &self.0 {
            Cells::Factor { levels, .. } => {
                return find_level(levels, CaseRule::Keep, label).is_some();
            }
            Cells::Text(text) => Levels::of_text(text).labels,
            Cells::Numeric(numbers) => Levels::of_numbers(numbers).labels,
            Cells::Dates(_) | Cells::Durations(_) => return false,
        };
        find_level(&labels, CaseRule::MergeWords, label).is_some()
    }

    pub(crate) fn codes_are_valid(&self) -> bool {
        let Cells::Factor { levels, codes } = &self.0 else { return true };
        codes.iter().flatten().all(|&code| (code as usize) < levels.len())
    }

    /// A cell as text, for messages.
    pub(crate) fn cell(&self, row: usize) -> String {
        match &self.0 {
            Cells::Numeric(values) | Cells::Durations(values) => values[row].to_string(),
            Cells::Text(text) => text.cells().nth(row).flatten().unwrap_or("").to_owned(),
            Cells::Factor { levels, codes } => {
                codes[row].map(|code| levels[code as usize].clone()).unwrap_or_default()
            }
            Cells::Dates(days) => spell_date(days[row]),
        }
    }
}

/// Trimmed cells in one buffer, each ended by NUL, so that a column costs what it does on disk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    buffer: String,
    len: usize,
}

impl<S: AsRef<str>> FromIterator<S> for Text {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut text = Self::default();
        cells.into_iter().for_each(|cell| text.push(cell.as_ref()));
        text
    }
}

impl Text {
    pub(crate) fn push(&mut self, cell: &str) {
        let cell = trim(cell);
        if cell.bytes().any(|byte| byte == 0) {
            self.buffer.push_str(&cell.replace('\0', "\u{fffd}"));
        } else if !means_missing(cell) {
            self.buffer.push_str(cell);
        }
        self.buffer.push('\0');
        self.len += 1;
    }

    /// Each row's cell, unless it is missing.
    pub(crate) fn cells(&self) -> impl ExactSizeIterator<Item = Option<&str>> {
        let mut rest = self.buffer.as_str();
        (0..self.len).map(move |_| {
            let end = rest.bytes().position(|byte| byte == 0)?;
            let cell = &rest[..end];
            rest = &rest[end + 1..];
            (end > 0).then_some(cell)
        })
    }

    /// The cells that are not missing, with their rows.
    pub(crate) fn present(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells().enumerate().filter_map(|(row, cell)| Some((row, cell?)))
    }
}
