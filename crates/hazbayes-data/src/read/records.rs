//! Finding the header among rows of text, and collecting the rows below it.

use super::Request;
use crate::error::quoted;
use crate::table::{Cells, Text, check_size, parse_any_number, trim};
use crate::{Column, InputError, Table};

/// The header is looked for in this many rows at the top.
pub(super) const HEADER_SEARCH_ROWS: usize = 200;

/// Rows of totals are looked for among this many at the end.
const MOST_SUMMARY_ROWS: usize = 6;
/// In a shorter table, a lone `Total` in a column that is used may be a level.
const FEWEST_SUMMARISED_ROWS: usize = 15;

impl Request<'_> {
    /// The candidate whose names hold the most wanted columns; the earliest among equals.
    ///
    /// Candidates are drawn only until one holds them all.
    pub(super) fn best_header<T>(
        &self,
        candidates: impl Iterator<Item = (T, Vec<String>)>,
    ) -> Option<(T, Vec<String>)> {
        let mut best = None;
        for (place, names) in candidates.filter(|(_, names)| !is_blank(names)) {
            let names: Vec<String> = names.iter().map(|name| trim(name).to_owned()).collect();
            let found = |same: fn(&str, &str) -> bool| {
                self.columns.iter().filter(|c| names.iter().any(|name| same(name, c))).count()
            };
            let exact = found(|a, b| a == b);
            // Near misses and width pick the row that an "unknown column" message should quote.
            let words = names.iter().filter(|name| name.starts_with(char::is_alphabetic)).count();
            let score = (exact, found(str::eq_ignore_ascii_case), words);
            if best.as_ref().is_none_or(|(best_score, _)| score > *best_score) {
                best = Some((score, (place, names)));
            }
            if exact == self.columns.len() {
                break;
            }
        }
        best.map(|(_, header)| header)
    }
}

pub(super) fn is_blank(cells: &[impl AsRef<str>]) -> bool {
    cells.iter().all(|cell| trim(cell.as_ref()).is_empty())
}

/// Whether a row is a remark, such as a footnote: some words in its first cell, and nothing else.
pub(super) fn is_remark(cells: &[impl AsRef<str>]) -> bool {
    let [first, rest @ ..] = cells else { return false };
    is_blank(rest) && parse_any_number(trim(first.as_ref())).is_none()
}

/// Whether a cell is like `Total`, `Mean:` or `Total (n = 300)`.
fn labels_summary(cell: &str) -> bool {
    const LABELS: [&str; 18] = [
        "total",
        "totals",
        "grand total",
        "subtotal",
        "sum",
        "mean",
        "average",
        "avg",
        "median",
        "overall",
        "count",
        "summe",
        "gesamt",
        "mittelwert",
        "totale",
        "totaal",
        "moyenne",
        "合计",
    ];
    let label = cell.split([':', '(']).next().unwrap_or(cell).trim_end();
    LABELS.iter().any(|known| label.eq_ignore_ascii_case(known))
}

/// The wanted columns of the rows seen so far.
pub(super) struct Collector<'a> {
    request: &'a Request<'a>,
    width: usize,
    columns: Vec<(usize, String, Text)>,
    lines: Vec<u32>,
    /// The rows whose first word is one that a spreadsheet gives to totals, each with that word.
    totals: Vec<(usize, String)>,
}

impl<'a> Collector<'a> {
    pub fn new(request: &'a Request<'a>, header: &[String]) -> Result<Self, InputError> {
        let names: Vec<&str> = header.iter().map(String::as_str).collect();
        let column = |position: usize| (position, header[position].clone(), Text::default());
        let columns = request.positions(&names)?.into_iter().map(column).collect();
        Ok(Self { request, width: header.len(), columns, lines: Vec::new(), totals: Vec::new() })
    }

    /// Adds a row that is not blank. A remark becomes a row of missing values, so it is listed
    /// among the dropped rows.
    pub fn push(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<(), InputError> {
        check_size(self.request.source, self.lines.len() + 1, 0)?;
        // With few columns wanted, a full row that holds one word may well be data.
        let incomplete = cells.len() < self.width || self.columns.len() > 2;
        let cells = if incomplete && is_remark(cells) { &[] } else { cells };
        for (position, _, text) in &mut self.columns {
            text.push(cells.get(*position).map_or("", AsRef::as_ref));
        }
        let first = cells.iter().map(AsRef::as_ref).find(|cell| !cell.is_empty());
        if let Some(label) = first.filter(|cell| !cell.starts_with(|c: char| c.is_ascii_digit()))
            && labels_summary(trim(label))
        {
            self.totals.push((self.lines.len(), trim(label).to_owned()));
        }
        self.lines.push(u32::try_from(line).unwrap_or(u32::MAX));
        Ok(())
    }

    /// The position and name of each wanted column.
    #[cfg(feature = "xlsx")]
    pub fn wanted(&self) -> Vec<(usize, String)> {
        self.columns.iter().map(|(position, name, _)| (*position, name.clone())).collect()
    }

    pub fn finish(self) -> Result<Table, InputError> {
        let rows = self.lines.len();
        let may_be_level = rows < FEWEST_SUMMARISED_ROWS && self.columns.iter().any(|c| c.0 == 0);
        // A label that several rows have is a level, such as a kind of surgery.
        let is_lone =
            |label: &String| self.totals.iter().filter(|(_, other)| other == label).count() == 1;
        let mut last = self.totals.iter().filter(|(row, _)| row + MOST_SUMMARY_ROWS >= rows);
        if let Some((row, label)) = last.find(|(_, label)| !may_be_level && is_lone(label)) {
            let (line, label) = (self.lines[*row], quoted(label));
            let problem =
                format!("line {line} is labelled {label}, so it looks like a summary. Delete it");
            return Err(self.request.error(problem));
        }
        let columns = self.columns.into_iter();
        let columns = columns.map(|(_, name, text)| (name, Column(Cells::Text(text))));
        Table::new(self.request.source, columns)?.with_lines(self.lines)
    }
}
