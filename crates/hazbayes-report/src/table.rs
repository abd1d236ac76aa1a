//! Rows of text, for a terminal, Markdown or a page.

use std::fmt;

use comfy_table::{CellAlignment, presets};

use crate::text::one_line;

/// A table of text. Columns of numbers are set flush right; `Display` gives plain text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub(crate) header: Vec<String>,
    pub(crate) rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these column names and no rows.
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { header: cells(header), rows: Vec::new() }
    }

    /// Adds a row. A short one is padded, and a long one adds unnamed columns.
    pub fn push(&mut self, row: impl IntoIterator<Item = impl ToString>) {
        let mut row = cells(row);
        if row.len() > self.header.len() {
            for earlier in self.rows.iter_mut().chain([&mut self.header]) {
                earlier.resize(row.len(), String::new());
            }
        }
        row.resize(self.header.len(), String::new());
        self.rows.push(row);
    }

    /// Renames every column called `old`.
    pub fn rename(&mut self, old: &str, new: &str) {
        self.header.iter_mut().filter(|name| *name == old).for_each(|name| *name = new.into());
    }

    /// The table with [one more row](Self::push).
    pub fn row(mut self, row: impl IntoIterator<Item = impl ToString>) -> Self {
        self.push(row);
        self
    }

    /// The table in GitHub's Markdown, with any markup in its cells escaped.
    pub fn to_markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let escaped = |row: &Vec<String>| line(row.iter().map(|c| escape_markdown(c)).collect());
        let rule = |is_numeric| if is_numeric { "---:" } else { "---" }.to_owned();
        let rules = line(self.numeric_columns().into_iter().map(rule).collect());
        [escaped(&self.header), rules].into_iter().chain(self.rows.iter().map(escaped)).collect()
    }

    /// Whether most of each column's filled cells start like a number.
    pub(crate) fn numeric_columns(&self) -> Vec<bool> {
        let starts_like_number = |cell: &&String| {
            let digits = cell.trim_start_matches(['-', '−', '+', '(', '<', '>', ' ']);
            digits.starts_with(|c: char| c.is_ascii_digit())
        };
        let is_numeric = |column: usize| {
            let filled = self.rows.iter().map(|row| &row[column]).filter(|cell| !cell.is_empty());
            2 * filled.clone().filter(starts_like_number).count() > filled.count()
        };
        (0..self.header.len()).map(is_numeric).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        let columns = table.column_iter_mut().zip(self.numeric_columns());
        for (column, is_numeric) in columns {
            column.set_padding((0, 2));
            if is_numeric {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        f.write_str(&table.trim_fmt())
    }
}

fn cells(row: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    row.into_iter().map(|cell| one_line(&cell.to_string())).collect()
}

fn escape_markdown(cell: &str) -> String {
    let escaped = |c: char| r"\`*_[]<>|&~$".contains(c).then_some('\\').into_iter().chain([c]);
    cell.chars().flat_map(escaped).collect()
}
