//! Named columns, and how their cells become numbers or levels.

#[cfg(feature = "parquet")]
mod append;
mod cell;
mod column;
mod dates;
mod levels;
mod missing;
mod numbers;
mod values;

use std::fmt::Display;
use std::sync::Arc;

pub use cell::DecimalMark;
#[cfg(any(feature = "csv", feature = "xlsx"))]
pub(crate) use cell::trim;
pub(crate) use cell::{code_value, parse_any_number, parse_logical};
pub use column::Column;
pub(crate) use column::{Cells, Text, label_of};
pub use dates::DateOrder;
pub(crate) use dates::{parse_date, spell_date};
pub use levels::LevelMerge;
pub(crate) use levels::{CaseRule, Levels, NO_LEVEL, find_level};
pub(crate) use missing::means_missing;
pub(crate) use values::{MOST_UNDECLARED_LEVELS, Values};
#[cfg(any(feature = "parquet", feature = "sas-stata"))]
pub(crate) use {cell::widen, dates::SECONDS_PER_DAY};

use crate::error::listed;
use crate::{InputError, MAX_COLUMNS, MAX_ROWS, Reading};

/// Named columns of equal length, which know where they came from.
///
/// ```
/// use hazbayes_data::{Column, Table};
///
/// let table = Table::new("trial", [
///     ("time", Column::numeric(vec![5.0, 8.0, f64::NAN])),
///     ("arm", Column::text(["drug", "placebo", "drug"])),
/// ])?;
/// assert_eq!(table.rows(), 3);
/// # Ok::<(), hazbayes_data::InputError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    source: String,
    columns: Vec<(String, Arc<Column>)>,
    rows: usize,
    lines: Option<Vec<u32>>,
    /// What the source calls its rows: `line` in a text file, otherwise `row`.
    line_word: &'static str,
    decimal_mark: Option<DecimalMark>,
    /// Whether the source is of a kind that decimal-comma locales write, where `1.234` may be 1234.
    points_may_group: bool,
    date_order: Option<DateOrder>,
    /// Whether the source tells text from numbers, so that a few numbers kept as text are codes.
    pub(crate) types_text: bool,
    /// What the user should know of how the source was read.
    pub(crate) readings: Vec<Reading>,
    /// The names of the columns that hold the values of expressions.
    pub(crate) computed: Vec<String>,
}

impl Table {
    /// A table in memory. `source` names it in messages, and its rows are numbered from 1.
    pub fn new(
        source: impl Into<String>,
        columns: impl IntoIterator<Item = (impl Into<String>, Column)>,
    ) -> Result<Self, InputError> {
        let columns: Vec<(String, Arc<Column>)> =
            columns.into_iter().map(|(name, column)| (name.into(), column.into())).collect();
        let table = Self {
            source: source.into(),
            rows: columns.first().map_or(0, |(_, column)| column.len()),
            columns,
            lines: None,
            line_word: "row",
            decimal_mark: None,
            points_may_group: false,
            date_order: None,
            types_text: false,
            readings: Vec::new(),
            computed: Vec::new(),
        };
        check_size(&table.source, table.rows, table.columns.len())?;
        for (name, column) in &table.columns {
            table.check_column(name, column)?;
        }
        Ok(table)
    }

    fn check_column(&self, name: &str, column: &Column) -> Result<(), InputError> {
        if column.len() != self.rows {
            let (found, rows) = (column.len(), self.rows);
            return Err(self.error(format!("`{name}` has {found} values for {rows} rows")));
        }
        if !column.codes_are_valid() {
            return Err(self.error(format!("the factor `{name}` has a code with no level")));
        }
        Ok(())
    }

    /// Numbers the rows for messages, as when they are a subset of the user's data frame.
    /// A table with no columns gets one row for each number.
    pub fn with_lines(mut self, lines: Vec<u32>) -> Result<Self, InputError> {
        if !self.columns.is_empty() && lines.len() != self.rows {
            return Err(self.error(format!("{} row numbers for {} rows", lines.len(), self.rows)));
        }
        check_size(&self.source, lines.len(), self.columns.len())?;
        self.rows = lines.len();
        self.lines = Some(lines);
        Ok(self)
    }

    /// Adds a column, in place of any that has the same name.
    pub fn with_column(mut self, name: &str, column: Column) -> Result<Self, InputError> {
        self.check_column(name, &column)?;
        self.columns.retain(|(other, _)| other != name);
        self.columns.push((name.to_owned(), column.into()));
        Ok(self)
    }

    /// Says how numbers in text columns are written, where the cells alone leave it open.
    pub fn with_decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.decimal_mark = Some(mark);
        self
    }

    /// Says how dates in text columns are written, where the cells alone leave it open.
    pub fn with_date_order(mut self, order: DateOrder) -> Self {
        self.date_order = Some(order);
        self
    }

    /// These rows, which are in increasing order. They keep their numbers in messages.
    ///
    /// # Panics
    /// If the table has no such row.
    pub fn select(&self, rows: &[usize]) -> Self {
        let select =
            |(name, column): &(String, Arc<Column>)| (name.clone(), column.select(rows).into());
        Self {
            columns: self.columns.iter().map(select).collect(),
            rows: rows.len(),
            lines: Some(rows.iter().map(|&row| self.line(row)).collect()),
            ..self.clone()
        }
    }

    /// Marks the table as read from text with this delimiter.
    #[cfg(feature = "csv")]
    pub(crate) fn delimited_by(mut self, delimiter: u8) -> Self {
        self.line_word = "line";
        self.points_may_group = delimiter != b',';
        self
    }

    /// The name of the file or data frame.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    /// The line or row of the source, from 1, that holds `row`, from 0.
    ///
    /// # Panics
    /// If the table has no such row.
    pub fn line(&self, row: usize) -> u32 {
        self.lines.as_ref().map_or(row as u32 + 1, |lines| lines[row])
    }

    /// The column with this name; the error gives the nearest name.
    pub fn column(&self, name: &str) -> Result<&Column, InputError> {
        Ok(&self.columns[find_column(&self.source, name, &self.names())?].1)
    }

    pub(crate) fn is_computed(&self, name: &str) -> bool {
        self.computed.iter().any(|computed| computed == name)
    }

    /// Rows as the user would look them up, such as `lines 4, 9`.
    pub fn locate(&self, rows: &[usize]) -> String {
        let plural = if rows.len() == 1 { "" } else { "s" };
        format!("{}{plural} {}", self.line_word, listed(rows.iter().map(|&row| self.line(row))))
    }

    pub(crate) fn error(&self, problem: impl Display) -> InputError {
        InputError::new(&self.source, problem)
    }

    pub(crate) fn cell_error(&self, name: &str, row: usize, problem: impl Display) -> InputError {
        InputError::Cell {
            place: format!("{}, {}", self.source, self.locate(&[row])),
            column: name.to_owned(),
            value: self.column(name).map(|column| column.cell(row)).unwrap_or_default(),
            problem: problem.to_string(),
        }
    }
}

/// The position of the one column called `wanted`.
pub(crate) fn find_column(source: &str, wanted: &str, names: &[&str]) -> Result<usize, InputError> {
    let mut positions = (0..names.len()).filter(|&position| names[position] == wanted);
    match (positions.next(), positions.next()) {
        (Some(position), None) => Ok(position),
        (None, _) => Err(InputError::unknown_column(source, wanted, names)),
        (Some(first), Some(second)) => {
            let both = format!("columns {} and {}", first + 1, second + 1);
            Err(InputError::new(source, format!("{both} are both named `{wanted}`. Rename one")))
        }
    }
}

pub(crate) fn check_size(source: &str, rows: usize, columns: usize) -> Result<(), InputError> {
    for (count, limit, what) in [(rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")] {
        if count > limit {
            return Err(InputError::new(source, format!("more than the limit of {limit} {what}")));
        }
    }
    Ok(())
}
