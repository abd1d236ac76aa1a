//! How a column's cells are stored.

use super::cell::trim;
use super::{CaseRule, Levels, find_level, means_missing, spell_date};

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
    /// Numbers, and the names of some of them in increasing order.
    Labelled {
        numbers: Vec<f64>,
        labels: Vec<(f64, String)>,
    },
}

impl Column {
    /// Numbers, where NaN is missing.
    pub fn numeric(values: Vec<f64>) -> Self {
        Self(Cells::Numeric(values))
    }

    /// Text, read as the cells of a file are: it may turn out to hold numbers, and an empty cell
    /// or a marker such as `NA` is missing.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(Cells::Text(cells.into_iter().collect()))
    }

    /// Text that is never numbers, as in R, where `"1"` and `"2"` are labels.
    pub fn labels(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let text: Text = cells.into_iter().collect();
        if text.present().any(|(_, cell)| cell.parse::<f64>().is_err())
            || text.present().next().is_none()
        {
            return Self(Cells::Text(text));
        }
        let mut levels = Levels::of_text(&text);
        let mut sorted = levels.labels.clone();
        sorted.sort_unstable();
        levels.order_as(&sorted);
        levels.into_column()
    }

    /// True, false or missing. As a covariate it is a factor whose reference is `FALSE`.
    pub fn logical(values: impl IntoIterator<Item = Option<bool>>) -> Self {
        let word = |value| if value { "TRUE" } else { "FALSE" };
        Self::text(values.into_iter().map(|value| value.map_or("", word)))
    }

    /// An R factor or a pandas categorical: `codes` index `levels` from 0, and `None` is missing.
    ///
    /// The first level in use is the reference. Unused levels are dropped and case is kept. A
    /// blank level is missing.
    pub fn factor(levels: Vec<String>, mut codes: Vec<Option<u32>>) -> Self {
        for blank in (0..levels.len()).filter(|&level| trim(&levels[level]).is_empty()) {
            codes.iter_mut().for_each(|code| *code = code.filter(|&code| code as usize != blank));
        }
        Self(Cells::Factor { levels, codes })
    }

    /// Numbers with value labels, as in Stata. If every value has a label, they are a factor in the
    /// order of the numbers, and can be compared with a number or a label.
    pub fn labelled(numbers: Vec<f64>, mut labels: Vec<(f64, String)>) -> Self {
        labels.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self(Cells::Labelled { numbers, labels })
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
            Cells::Labelled { numbers, .. } => numbers.len(),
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
            Cells::Labelled { numbers, labels } => {
                Cells::Labelled { numbers: pick(numbers, rows), labels: labels.clone() }
            }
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

    /// Whether it is categories by its type: a factor, or numbers that all have a label.
    pub(crate) fn is_categorical(&self) -> bool {
        match &self.0 {
            Cells::Factor { .. } => true,
            Cells::Labelled { numbers, labels } => {
                numbers.iter().all(|x| x.is_nan() || label_of(labels, *x).is_some())
            }
            _ => false,
        }
    }

    /// Whether some cell is this label, or a factor declares it.
    pub(crate) fn may_hold(&self, label: &str) -> bool {
        let labels = match &self.0 {
            Cells::Factor { levels, .. } => {
                return find_level(levels, CaseRule::Keep, label).is_some();
            }
            Cells::Text(text) => Levels::of_text(text).labels,
            Cells::Numeric(numbers) => Levels::of_numbers(numbers).labels,
            Cells::Labelled { labels, .. } => labels.iter().map(|(_, name)| name.clone()).collect(),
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
            Cells::Labelled { numbers, labels } => label_of(labels, numbers[row])
                .map_or_else(|| numbers[row].to_string(), str::to_owned),
            Cells::Dates(days) => spell_date(days[row]),
        }
    }
}

/// A number's value label.
pub(crate) fn label_of(labels: &[(f64, String)], number: f64) -> Option<&str> {
    let position = labels.binary_search_by(|(code, _)| code.total_cmp(&(number + 0.0))).ok()?;
    Some(&labels[position].1)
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
