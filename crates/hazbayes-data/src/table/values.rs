//! Deciding whether a column holds numbers or levels.

use super::cell::{looks_like_date, parse_any_number, starts_like_number};
use super::{CaseRule, Cells, LevelMerge, Levels, NO_LEVEL, Table, Text};
use crate::{InputError, quote_name};

/// Text with more distinct numbers than this is a measurement with faults, not a set of codes.
const MOST_NUMERIC_CODES: usize = 12;
/// Text with more levels than this is more likely an identifier or a note than a factor.
const MOST_UNDECLARED_LEVELS: usize = 100;

/// A column, converted.
#[derive(Clone, Debug)]
pub(crate) enum Values {
    Numbers(Vec<f64>),
    Levels(Levels),
}

impl Values {
    pub(crate) fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers[row].is_nan(),
            Self::Levels(levels) => levels.codes[row] == NO_LEVEL,
        }
    }

    /// Keeps only these rows, which are in increasing order, and the levels that they use.
    pub(crate) fn keep_rows(&mut self, rows: &[usize]) {
        match self {
            Self::Numbers(numbers) => keep(numbers, rows),
            Self::Levels(levels) => levels.keep_rows(rows),
        }
    }
}

impl Levels {
    /// See [`Values::keep_rows`].
    pub(crate) fn keep_rows(&mut self, rows: &[usize]) {
        keep(&mut self.codes, rows);
        self.drop_unused();
    }
}

fn keep<T: Copy>(cells: &mut Vec<T>, rows: &[usize]) {
    rows.iter().enumerate().for_each(|(to, &from)| cells[to] = cells[from]);
    cells.truncate(rows.len());
}

impl Table {
    /// A column as numbers if it holds numbers, and otherwise as levels.
    pub(crate) fn values(
        &self,
        name: &str,
        case: CaseRule,
        merges: &mut Vec<LevelMerge>,
    ) -> Result<Values, InputError> {
        match &self.column(name)?.0 {
            Cells::Text(text) => {
                if let Some(numbers) = self.parse_numbers(name, text)? {
                    return Ok(Values::Numbers(numbers));
                }
                let levels = Levels::of_text(text);
                self.check_is_factor(name, text, &levels)?;
                self.tidy_levels(name, levels, case, merges).map(Values::Levels)
            }
            Cells::Factor { .. } => self.labels(name).map(Values::Levels),
            _ => self.numbers(name).map(Values::Numbers),
        }
    }

    /// A column as ordered levels, whatever it holds.
    pub(crate) fn levels(
        &self,
        name: &str,
        case: CaseRule,
        merges: &mut Vec<LevelMerge>,
    ) -> Result<Levels, InputError> {
        let Cells::Text(text) = &self.column(name)?.0 else { return self.labels(name) };
        match self.parse_numbers(name, text)? {
            Some(numbers) => Ok(Levels::of_numbers(&numbers)),
            None => self.tidy_levels(name, Levels::of_text(text), case, merges),
        }
    }

    /// Refuses text that is more likely faulty numbers, dates or identifiers than a factor.
    fn check_is_factor(&self, name: &str, text: &Text, levels: &Levels) -> Result<(), InputError> {
        let counts = levels.counts();
        let mostly = |test: &dyn Fn(&str) -> bool| {
            let passing = levels.labels.iter().zip(&counts).filter(|(label, _)| test(label));
            2 * passing.map(|(_, count)| count).sum::<usize>() > counts.iter().sum()
        };
        let numeric = levels.labels.iter().filter(|label| starts_like_number(label)).count();
        let remedy = format!("If the column holds categories, write factor({})", quote_name(name));
        if numeric > MOST_NUMERIC_CODES
            || mostly(&|label| parse_any_number(label).is_some())
            || mostly(&looks_like_date)
        {
            let mut error = self.not_numbers(name, text);
            if let InputError::Cell { problem, .. } = &mut error {
                *problem = format!("{problem}. {remedy}");
            }
            Err(error)
        } else if counts.len() > MOST_UNDECLARED_LEVELS {
            let count = counts.len();
            Err(self.error(format!("column `{name}` has {count} different texts. {remedy}")))
        } else {
            Ok(())
        }
    }
}
