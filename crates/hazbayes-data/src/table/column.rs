//! How a column's cells are stored.

use super::cell::trim;

/// One column of a [`Table`](crate::Table).
#[derive(Clone, Debug)]
pub struct Column(pub(crate) Cells);

#[derive(Clone, Debug)]
pub(crate) enum Cells {
    Numeric(Vec<f64>),
    Text(Text),
    Factor { levels: Vec<String>, codes: Vec<Option<u32>> },
    Dates(usize),
}

impl Column {
    /// Numbers, where NaN is missing.
    pub fn numeric(values: Vec<f64>) -> Self {
        Self(Cells::Numeric(values))
    }

    /// Text, read as the cells of a file are: it may turn out to hold numbers, and an empty cell,
    /// `NA`, `NaN` or `.` is missing.
    pub fn text(cells: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut text = Text::default();
        cells.into_iter().for_each(|cell| text.push(cell.as_ref()));
        Self(Cells::Text(text))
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

    /// Stands for `rows` dates or clock times, so that a formula that uses them is told why not.
    pub fn dates(rows: usize) -> Self {
        Self(Cells::Dates(rows))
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
            Cells::Numeric(values) => values.len(),
            Cells::Text(text) => text.len,
            Cells::Factor { codes, .. } => codes.len(),
            Cells::Dates(rows) => *rows,
        }
    }

    pub(crate) fn codes_are_valid(&self) -> bool {
        let Cells::Factor { levels, codes } = &self.0 else { return true };
        codes.iter().flatten().all(|&code| (code as usize) < levels.len())
    }

    /// A cell as text, for messages.
    pub(crate) fn cell(&self, row: usize) -> String {
        match &self.0 {
            Cells::Numeric(values) => values[row].to_string(),
            Cells::Text(text) => text.cells().nth(row).flatten().unwrap_or("").to_owned(),
            Cells::Factor { levels, codes } => {
                codes[row].map(|code| levels[code as usize].clone()).unwrap_or_default()
            }
            Cells::Dates(_) => "a date".to_owned(),
        }
    }
}

/// Trimmed cells in one buffer, each ended by NUL, so that a column costs what it does on disk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    buffer: String,
    len: usize,
}

impl Text {
    pub(crate) fn push(&mut self, cell: &str) {
        let cell = trim(cell);
        if cell.bytes().any(|byte| byte == 0) {
            self.buffer.push_str(&cell.replace('\0', "\u{fffd}"));
        } else if !matches!(cell, "NA" | "NaN" | "nan" | "NAN" | ".") {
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
