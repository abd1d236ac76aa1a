//! What the text of one cell may mean.

use std::str::FromStr;

/// The mark between a number's whole part and its fraction. The other mark groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for DecimalMark {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("the decimal mark is `point` or `comma`".to_owned()),
        }
    }
}

impl DecimalMark {
    pub(super) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    pub(super) fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    /// The number that `cell` spells with this decimal mark.
    pub(super) fn parse(self, cell: &str) -> Option<f64> {
        let plain = self == Self::Point || !cell.contains('.');
        let number = plain.then(|| cell.parse().ok()).flatten();
        number.or_else(|| self.respell(cell)?.parse().ok())
    }

    /// `cell` with a decimal point, an ASCII sign and no grouping.
    fn respell(self, cell: &str) -> Option<String> {
        let unsigned = cell.strip_prefix(['-', '−', '+']).unwrap_or(cell);
        let mut spelling = String::from(if cell.starts_with(['-', '−']) { "-" } else { "" });
        if unsigned == "∞" {
            return Some(spelling + "inf");
        }
        let (whole, fraction) = unsigned.split_once(self.symbol()).unwrap_or((unsigned, ""));
        let separators = [self.other().symbol(), ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
        for (position, group) in whole.split(separators).enumerate() {
            let fits = match position {
                0 if group == whole => !group.starts_with(['-', '+']),
                0 => (1..=3).contains(&group.len()) && !group.starts_with(['0', '-', '+']),
                _ => group.len() == 3,
            };
            if !fits || (group != whole && !group.bytes().all(|byte| byte.is_ascii_digit())) {
                return None;
            }
            spelling.push_str(group);
        }
        if !fraction.is_empty() {
            spelling.extend([".", fraction]);
        }
        Some(spelling)
    }
}

/// The number that `cell` spells with either decimal mark.
pub(crate) fn parse_any_number(cell: &str) -> Option<f64> {
    DecimalMark::Point.parse(cell).or_else(|| DecimalMark::Comma.parse(cell))
}

/// The truth value that `cell` spells.
pub(crate) fn parse_logical(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" => Some(true),
        "false" | "f" | "no" | "n" => Some(false),
        _ => None,
    }
}

/// A label as a number, with true as 1 and false as 0.
pub(crate) fn code_value(label: &str) -> Option<f64> {
    parse_logical(label).map(f64::from).or_else(|| parse_any_number(label))
}

/// The number that a single-precision one was written as, so that 0.1 stays 0.1.
#[cfg(any(feature = "parquet", feature = "sas-stata"))]
pub(crate) fn widen(number: f32) -> f64 {
    if number.fract() == 0.0 {
        number.into()
    } else {
        number.to_string().parse().unwrap_or(f64::NAN)
    }
}

/// Removes padding, including the invisible kinds that come with pasted text.
pub(crate) fn trim(cell: &str) -> &str {
    let is_visible = |end: Option<&u8>| end.is_none_or(u8::is_ascii_graphic);
    if is_visible(cell.as_bytes().first()) && is_visible(cell.as_bytes().last()) {
        return cell;
    }
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'))
}

/// Whether `cell` starts with a day, month and year in some order.
pub(super) fn looks_like_date(cell: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let digits = cell.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    let widths: Vec<usize> = digits.map(str::len).take(3).collect();
    let lowercase = cell.to_lowercase();
    let mut words = lowercase.split(|c: char| !c.is_alphabetic());
    if words.any(|word| MONTHS.iter().any(|month| word.starts_with(month))) {
        return matches!(widths[..], [1 | 2, 2 | 4, ..] | [4, 1 | 2, ..]);
    }
    cell.starts_with(|c: char| c.is_ascii_digit())
        && ['-', '/', '.'].iter().any(|&mark| cell.matches(mark).count() >= 2)
        && matches!(widths[..], [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 2 | 4])
}

/// Whether `cell` starts with a number, as `12 kg`, `<5` and `$1,200` do.
pub(super) fn starts_like_number(cell: &str) -> bool {
    cell.chars().find(|c| c.is_alphanumeric()).is_some_and(|c| c.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn each_mark_reads_its_own_spellings() {
        let cases = [
            ("12", Some(12.0), Some(12.0)),
            ("1.5", Some(1.5), None),
            ("-1,5", None, Some(-1.5)),
            ("−2", Some(-2.0), Some(-2.0)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0,234", None, Some(0.234)),
            ("1.234,5", None, Some(1234.5)),
            ("1,234,567", Some(1234567.0), None),
            ("1\u{a0}234,5", None, Some(1234.5)),
            ("1'234.5", Some(1234.5), None),
            ("1,5E+03", None, Some(1500.0)),
            ("Inf", Some(f64::INFINITY), Some(f64::INFINITY)),
            ("1 2", None, None),
            ("+-1", None, None),
            ("1,2,3", None, None),
            ("-", None, None),
            ("31.01.2020", None, None),
        ];
        for (cell, point, comma) in cases {
            assert_eq!((Point.parse(cell), Comma.parse(cell)), (point, comma), "{cell}");
        }
    }

    #[test]
    fn dates_are_told_from_ranges_and_codes() {
        for date in ["2020-01-31", "1/2/20", "31.01.2020 10:30", "31JAN2020", "Jan 31, 2020"] {
            assert!(looks_like_date(date), "{date}");
        }
        for other in ["40-49", "1.5-2.5", "T1-N0-M0", "married", "1.234.567"] {
            assert!(!looks_like_date(other), "{other}");
        }
    }
}
