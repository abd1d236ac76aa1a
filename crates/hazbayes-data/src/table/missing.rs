//! The ways in which a missing value is written.

use std::sync::Arc;

use super::{Cells, Column, Levels, Table, parse_any_number};
use crate::mention::MISSING;
use crate::{InputError, Reading, quote_name};

/// A repeated value is taken for a code only from this many rows.
const FEWEST_CODED_ROWS: usize = 3;

/// Whether a trimmed cell is how some program writes a missing value.
pub(crate) fn means_missing(cell: &str) -> bool {
    match cell.as_bytes() {
        [b'0'..=b'9', ..] => false,
        // Stata and SAS have a missing value for each letter.
        [] | [b'.'] | [b'.', b'_' | b'a'..=b'z' | b'A'..=b'Z'] => true,
        // A spreadsheet's errors, such as #DIV/0! and #NAME?, in any language.
        [b'#', name @ .., b'!' | b'?'] => {
            !name.is_empty() && !name.iter().any(u8::is_ascii_lowercase)
        }
        _ => matches!(
            cell,
            "NA" | "N/A"
                | "n/a"
                | "#N/A"
                | "#NA"
                | "#NV"
                | "#N/D"
                | "#N/B"
                | "<NA>"
                | "NaN"
                | "nan"
                | "NAN"
                | "-nan"
                | "NaT"
                | "NULL"
                | "\\N"
                | "<null>"
                | "(null)"
                | "[NULL]"
        ),
    }
}

/// How likely a label is to stand for no value.
#[derive(PartialEq)]
enum Doubt {
    /// It is often analysed as a category of its own, as `Unknown` is.
    Slight,
    /// It is seldom a category, as `?` is.
    Strong,
}

fn doubt(label: &str, has_plus: bool) -> Option<Doubt> {
    let lowercase = label.to_lowercase();
    let words = lowercase.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_bracketed = label.starts_with(['[', '<', '(']);
    match words.collect::<Vec<_>>().join(" ").as_str() {
        "" if !has_plus && label.chars().all(|c| "-–—?.*_'".contains(c)) => Some(Doubt::Strong),
        "null" | "n a" | "nil" | "undefined" => Some(Doubt::Strong),
        "unknown" | "unk" | "missing" | "blank" | "blank s" | "no data" | "not available"
        | "not applicable" | "not reported" | "not recorded" | "not evaluated" | "not known"
        | "not stated" | "not done" | "don t know" | "refused" | "na" | "nk" => {
            Some(if is_bracketed { Doubt::Strong } else { Doubt::Slight })
        }
        _ if means_missing(label) || label == "None" => Some(Doubt::Slight),
        _ => None,
    }
}

impl Table {
    /// Makes missing every cell that is one of `words`: the same text, number or date.
    pub fn with_missing(mut self, words: &[String]) -> Self {
        if !words.is_empty() {
            self.columns.iter_mut().for_each(|(_, column)| Arc::make_mut(column).blank(words));
        }
        self
    }

    /// Refuses text with a label that is seldom a category.
    pub(super) fn refuse_markers(&self, name: &str, levels: &Levels) -> Result<(), InputError> {
        let has_plus = levels.labels.iter().any(|label| label.contains('+'));
        let is_marker = |label: &String| doubt(label, has_plus) == Some(Doubt::Strong);
        let Some(level) = levels.labels.iter().position(is_marker) else { return Ok(()) };
        let problem = format!(
            "may stand for no value. If so, {MISSING}; if it is a category, write \
             factor({})",
            quote_name(name)
        );
        Err(self.cell_error(name, levels.first_row(level), problem))
    }

    /// Refuses numbers among which a code such as -99 or 999 recurs, far from all the others.
    pub(crate) fn refuse_codes(&self, name: &str, numbers: &[f64]) -> Result<(), InputError> {
        let range = |keep: &dyn Fn(f64) -> bool| {
            let kept = numbers.iter().filter(|&&x| x.is_finite() && keep(x));
            kept.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &x| {
                (x.min(low), x.max(high))
            })
        };
        let (least, most) = range(&|_| true);
        for code in [least, most].into_iter().filter(|&end| is_code(end)) {
            let (low, high) = range(&|x| !is_code(x) || (x - code).abs() > code.abs() / 4.0);
            let rows = || (0..numbers.len()).filter(|&row| numbers[row] == code);
            let is_far = low < high && (low - code).max(code - high) > high - low;
            if let Some(row) =
                rows().next().filter(|_| is_far && rows().count() >= FEWEST_CODED_ROWS)
            {
                let problem = format!(
                    "may stand for no value: the other values lie between {low} and {high}. If so, \
                     {MISSING}; if it is real, write I({})",
                    quote_name(name)
                );
                return Err(self.cell_error(name, row, problem));
            }
        }
        Ok(())
    }
}

/// Whether a number is like -9, 99, -888, 998 or 999.9.
fn is_code(number: f64) -> bool {
    let size = number.abs();
    let nines = [99.0, 999.0, 9999.0, 99_999.0, 999_999.0];
    let is_like = |nines: &f64| {
        [*nines, nines - 1.0, nines - 2.0, nines / 9.0 * 8.0, nines / 9.0 * 7.0].contains(&size)
            || [0.9, 0.99].iter().any(|fraction| (size - nines - fraction).abs() < 1e-6)
    };
    number == -9.0 || (size >= 77.0 && nines.iter().any(is_like))
}

impl Levels {
    /// The labels that may stand for no value, although they are fitted as levels.
    pub(crate) fn doubtful(&self, name: &str) -> Option<Reading> {
        let labels = self.labels.iter().zip(self.counts());
        let labels = labels.filter(|(label, _)| doubt(label, true).is_some());
        let levels: Vec<_> = labels.map(|(label, rows)| (label.clone(), rows)).collect();
        (!levels.is_empty()).then(|| Reading::DoubtfulLevels { name: name.to_owned(), levels })
    }
}

impl Column {
    fn blank(&mut self, words: &[String]) {
        let numbers: Vec<f64> = words.iter().filter_map(|word| parse_any_number(word)).collect();
        // Case may carry meaning in a short label.
        let is_listed = |cell: &str| {
            words.iter().any(|w| w == cell || (w.len() > 2 && w.eq_ignore_ascii_case(cell)))
                || (!numbers.is_empty()
                    && parse_any_number(cell).is_some_and(|x| numbers.contains(&x)))
        };
        let blank_all = |values: &mut [f64], codes: &[f64]| {
            values.iter_mut().filter(|x| codes.contains(x)).for_each(|x| *x = f64::NAN);
        };
        match &mut self.0 {
            Cells::Numeric(values) | Cells::Durations(values) => blank_all(values, &numbers),
            Cells::Dates(days) => {
                let dates: Vec<f64> = words.iter().filter_map(|w| super::parse_date(w)).collect();
                blank_all(days, &dates);
            }
            Cells::Labelled { numbers: values, labels } => {
                let listed =
                    labels.iter().filter(|(_, label)| is_listed(label)).map(|(code, _)| *code);
                blank_all(values, &listed.chain(numbers.iter().copied()).collect::<Vec<_>>());
            }
            Cells::Text(text) => {
                *text =
                    text.cells().map(|cell| cell.filter(|c| !is_listed(c)).unwrap_or("")).collect();
            }
            Cells::Factor { levels, codes } => {
                let listed: Vec<bool> = levels.iter().map(|level| is_listed(level)).collect();
                codes.iter_mut().for_each(|code| *code = code.filter(|&c| !listed[c as usize]));
            }
        }
    }
}
