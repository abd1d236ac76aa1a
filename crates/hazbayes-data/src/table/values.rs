//! Deciding whether a column holds numbers or levels.

use super::cell::{looks_like_date, parse_any_number, starts_like_number};
use super::dates::packed_dates;
use super::{CaseRule, Cells, LevelMerge, Levels, NO_LEVEL, Table, Text};
use crate::expression::{Type, Value};
use crate::{InputError, quote_name};

/// Text with more distinct numbers than this is a measurement with faults, not a set of codes.
const MOST_NUMERIC_CODES: usize = 12;
/// Text with more levels than this is more likely an identifier or a note than a factor.
pub(crate) const MOST_UNDECLARED_LEVELS: usize = 100;

/// Whole numbers from here on are not all exact in an `f64`.
const LONGEST_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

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

    pub(crate) fn is_constant(&self) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.iter().all(|&x| x == numbers[0]),
            Self::Levels(levels) => levels.labels.len() < 2,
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
                    let codes = self.types_text.then(|| Levels::of_numbers(&numbers));
                    let codes = codes.filter(|codes| codes.labels.len() <= MOST_NUMERIC_CODES);
                    return Ok(codes.map_or(Values::Numbers(numbers), Values::Levels));
                }
                let levels = Levels::of_text(text);
                self.check_is_factor(name, text, &levels)?;
                self.refuse_markers(name, &levels)?;
                self.tidy_levels(name, levels, case, merges).map(Values::Levels)
            }
            _ if self.column(name)?.is_categorical() => self.labels(name).map(Values::Levels),
            _ => self.numbers(name).map(Values::Numbers),
        }
    }

    /// A column as numbers, dates or labels, whichever it holds.
    pub(crate) fn value(
        &self,
        name: &str,
        case: CaseRule,
        merges: &mut Vec<LevelMerge>,
    ) -> Result<Value, InputError> {
        let numbers = match &self.column(name)?.0 {
            Cells::Dates(_) => return Ok(Value::new(Type::Date, self.dates(name)?)),
            _ if self.column(name)?.is_categorical() => {
                return self.labels(name).map(Value::of_levels);
            }
            Cells::Text(text) => match self.parse_numbers(name, text)? {
                Some(numbers) => numbers,
                None => {
                    let levels = Levels::of_text(text);
                    if are_dates(&levels) {
                        return Ok(Value::new(Type::Date, self.dates(name)?));
                    }
                    let levels = self.tidy_levels(name, levels, case, merges)?;
                    return Ok(Value::of_levels(levels));
                }
            },
            _ => self.numbers(name)?,
        };
        Ok(match packed_dates(&numbers) {
            Some(days) => Value::new(Type::Date, days),
            None => Value::new(Type::Number, numbers),
        })
    }

    /// Refuses text that is numbers or dates but for some words, which likely mean "missing".
    pub(crate) fn refuse_stray_words(&self, name: &str) -> Result<(), InputError> {
        let Cells::Text(text) = &self.column(name)?.0 else { return Ok(()) };
        if self.parse_numbers(name, text)?.is_some() {
            return Ok(());
        }
        let levels = Levels::of_text(text);
        if are_dates(&levels) {
            self.dates(name).map(drop)
        } else if are_faulty_numbers(&levels) {
            Err(self.not_numbers(name, text))
        } else {
            Ok(())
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
            // Long ids would lose digits as numbers.
            Some(numbers) if !numbers.iter().any(|x| x.is_finite() && x.abs() >= LONGEST_EXACT) => {
                Ok(Levels::of_numbers(&numbers))
            }
            _ => self.tidy_levels(name, Levels::of_text(text), case, merges),
        }
    }

    /// Refuses text that is more likely faulty numbers, dates or identifiers than a factor.
    fn check_is_factor(&self, name: &str, text: &Text, levels: &Levels) -> Result<(), InputError> {
        let remedy = format!("If the column holds categories, write factor({})", quote_name(name));
        let count = levels.labels.len();
        if are_faulty_numbers(levels) || mostly(levels, looks_like_date) {
            let mut error = self.not_numbers(name, text);
            if let InputError::Cell { problem, .. } = &mut error {
                *problem = format!("{problem}. {remedy}");
            }
            Err(error)
        } else if count > MOST_UNDECLARED_LEVELS {
            Err(self.error(format!("column `{name}` has {count} different texts. {remedy}")))
        } else {
            Ok(())
        }
    }
}

/// Whether most cells pass a test.
fn mostly(levels: &Levels, test: impl Fn(&str) -> bool) -> bool {
    let counts = levels.counts();
    let passing = levels.labels.iter().zip(&counts).filter(|(label, _)| test(label));
    2 * passing.map(|(_, count)| count).sum::<usize>() > counts.iter().sum()
}

/// Whether labels are numbers with units or stray words, however many rows hold the words.
fn are_faulty_numbers(levels: &Levels) -> bool {
    let count = |test: fn(&str) -> bool| levels.labels.iter().filter(|label| test(label)).count();
    let is_number = |label: &str| parse_any_number(label).is_some();
    let words = count(|label| !starts_like_number(label));
    count(starts_like_number) > MOST_NUMERIC_CODES
        || mostly(levels, is_number)
        || (words > 0 && count(is_number) > words)
}

/// Whether dates are half or more of the first labels, however often a word recurs.
fn are_dates(levels: &Levels) -> bool {
    let first = &levels.labels[..levels.labels.len().min(25)];
    2 * first.iter().filter(|label| looks_like_date(label)).count() >= first.len()
}
