//! Reading a column as numbers, with one decimal mark for all its cells.

use super::cell::{DecimalMark, looks_like_date, parse_any_number};
use super::dates::packed_dates;
use super::{Cells, Table, Text};
use crate::InputError;
use crate::mention::{MISSING, ambiguous};

const DATE_ADVICE: &str = "Subtract the start date in the formula, as in Surv(end - start, event)";
/// Among fewer times, one may be the sum of the rest by chance.
const FEWEST_SUMMED: usize = 15;

impl Table {
    /// A column as numbers, with NaN for a missing cell.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>, InputError> {
        match &self.column(name)?.0 {
            Cells::Numeric(values)
            | Cells::Durations(values)
            | Cells::Labelled { numbers: values, .. } => Ok(values.clone()),
            Cells::Text(text) => {
                self.parse_numbers(name, text)?.ok_or_else(|| self.not_numbers(name, text))
            }
            Cells::Factor { .. } => Err(self.error(format!(
                "column `{name}` is a factor, but numbers are needed. Convert it to numbers"
            ))),
            Cells::Dates(_) => Err(self.dates_error(name)),
        }
    }

    /// A column as times, which are numbers but not dates written like 20200131.
    pub(crate) fn times(&self, name: &str) -> Result<Vec<f64>, InputError> {
        let times = self.numbers(name)?;
        self.refuse_total(name, &times)?;
        match packed_dates(&times).and_then(|days| days.iter().position(|x| x.is_finite())) {
            None => Ok(times),
            Some(row) => {
                let problem = format!("is a date, like the rest of its column. {DATE_ADVICE}");
                Err(self.cell_error(name, row, problem))
            }
        }
    }

    /// Refuses a last time that is the sum of all the others, as in a spreadsheet's row of totals.
    fn refuse_total(&self, name: &str, times: &[f64]) -> Result<(), InputError> {
        let Some(last) = times.iter().rposition(|time| time.is_finite()) else { return Ok(()) };
        let others = times[..last].iter().filter(|time| time.is_finite() && **time != 0.0);
        let sum: f64 = others.clone().sum();
        if others.count() < FEWEST_SUMMED || (times[last] - sum).abs() > 1e-6 * sum.abs() {
            return Ok(());
        }
        let problem =
            "is the sum of the times above it, so its row looks like a summary. Delete it";
        Err(self.cell_error(name, last, problem))
    }

    /// The numbers in a text column, unless some cell is not one.
    pub(super) fn parse_numbers(
        &self,
        name: &str,
        text: &Text,
    ) -> Result<Option<Vec<f64>>, InputError> {
        if let Some(mark) = self.decimal_mark {
            return Ok(parse_all(text, mark));
        }
        let Some(numbers) = parse_all(text, DecimalMark::Point) else {
            return Ok(parse_all(text, DecimalMark::Comma));
        };
        let Some((row, cell)) = text.present().find(|(_, cell)| cell.contains(['.', ','])) else {
            return Ok(Some(numbers));
        };
        let Some(with_commas) = parse_all(text, DecimalMark::Comma) else {
            return Ok(Some(numbers));
        };
        // Every mark here is followed by three digits. It is taken for a decimal mark when the
        // rest of the table agrees, but never for a thousands separator without being told.
        let marks = [DecimalMark::Point, DecimalMark::Comma];
        let used = marks.map(|mark| text.present().any(|(_, cell)| cell.contains(mark.symbol())));
        match (used, marks.map(|mark| self.proves(mark))) {
            ([true, false], [point, false]) if point || !self.points_may_group => Ok(Some(numbers)),
            ([false, true], [false, true]) => Ok(Some(with_commas)),
            _ => {
                let choices = [("point", numbers[row]), ("comma", with_commas[row])];
                let problem = ambiguous("decimal", cell, choices.into_iter());
                Err(self.cell_error(name, row, problem))
            }
        }
    }

    /// Whether some cell is a number with this decimal mark only.
    fn proves(&self, mark: DecimalMark) -> bool {
        let only = |cell| mark.parse(cell).is_some() && mark.other().parse(cell).is_none();
        self.columns.iter().any(|(_, column)| match &column.0 {
            Cells::Text(text) => text.present().any(|(_, cell)| only(cell)),
            _ => false,
        })
    }

    /// Names the first cell that keeps a text column from being numbers.
    pub(super) fn not_numbers(&self, name: &str, text: &Text) -> InputError {
        let failures =
            |mark: DecimalMark| text.present().filter(move |(_, cell)| mark.parse(cell).is_none());
        let (point, comma) = (DecimalMark::Point, DecimalMark::Comma);
        let commoner =
            if failures(comma).count() < failures(point).count() { comma } else { point };
        let mark = self.decimal_mark.unwrap_or(commoner);
        let (row, cell) = failures(mark).next().unwrap_or_default();
        let problem = if looks_like_date(cell) {
            format!("is a date, but a number is needed. {DATE_ADVICE}")
        } else if parse_any_number(cell).is_some() {
            let symbol = mark.symbol();
            format!("is not a number when `{symbol}` is the decimal mark. Use one mark throughout")
        } else {
            format!("is not a number. Correct the cell, or {MISSING} if it stands for no value")
        };
        self.cell_error(name, row, problem)
    }

    fn dates_error(&self, name: &str) -> InputError {
        self.error(format!("column `{name}` holds dates, but numbers are needed. {DATE_ADVICE}"))
    }
}

fn parse_all(text: &Text, mark: DecimalMark) -> Option<Vec<f64>> {
    let mut numbers = Vec::with_capacity(text.cells().len());
    for cell in text.cells() {
        numbers.push(cell.map_or(Some(f64::NAN), |cell| mark.parse(cell))?);
    }
    Some(numbers)
}
