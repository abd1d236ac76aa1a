//! Reading a column as dates, with one order of day, month and year for all its cells.

use std::str::FromStr;

use chrono::{DateTime, FixedOffset, Month, NaiveDate, NaiveTime, Timelike};

use super::{Cells, Table, Text};
use crate::InputError;
use crate::mention::{MISSING, ambiguous};

pub(crate) const SECONDS_PER_DAY: f64 = 86_400.0;
/// A duration of the right size reads as a date one time in 27, so this many do not by chance.
const FEWEST_PACKED_DATES: usize = 5;

/// The order of day, month and year in a date such as `03/04/2020`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// `31/01/2020`
    DayMonthYear,
    /// `01/31/2020`
    MonthDayYear,
    /// `2020-01-31`
    YearMonthDay,
}

impl FromStr for DateOrder {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let order = Self::ALL.into_iter().find(|order| order.name() == text);
        order.ok_or_else(|| "the order is `dmy`, `mdy` or `ymd`".to_owned())
    }
}

impl DateOrder {
    const ALL: [Self; 3] = [Self::YearMonthDay, Self::DayMonthYear, Self::MonthDayYear];

    fn name(self) -> &'static str {
        match self {
            Self::DayMonthYear => "dmy",
            Self::MonthDayYear => "mdy",
            Self::YearMonthDay => "ymd",
        }
    }

    /// Days since 1970, if `cell` is a date in this order.
    fn parse(self, cell: &str) -> Option<f64> {
        let ([first, second, third], rest) = fields(cell)?;
        let (year, month, day) = match self {
            Self::DayMonthYear => (third, second, first),
            Self::MonthDayYear => (third, first, second),
            // SAS and Excel put the day before a month's name, as in 31JAN20.
            Self::YearMonthDay if first.len() < 4 && second.parse::<u32>().is_err() => return None,
            Self::YearMonthDay => (first, second, third),
        };
        let year = match (year.len(), year.parse().ok()?) {
            (4, year) => year,
            (2, year @ 0..40) => 2000 + year,
            (2, year @ 70..) => 1900 + year,
            _ => return None,
        };
        let named = || month.parse::<Month>().ok().map(|month| month.number_from_month());
        let day = day.parse().ok().filter(|_| day.len() <= 2)?;
        Some(days(year, month.parse().ok().or_else(named)?, day)? + time_of_day(rest)?)
    }

    /// Each cell's date, or the first row that holds none.
    fn parse_all(self, text: &Text) -> Result<Vec<f64>, usize> {
        let date = |(row, cell): (usize, Option<&str>)| {
            cell.map_or(Some(f64::NAN), |cell| self.parse(cell)).ok_or(row)
        };
        text.cells().enumerate().map(date).collect()
    }
}

fn days(year: i32, month: u32, day: u32) -> Option<f64> {
    NaiveDate::from_ymd_opt(year, month, day).map(|date| date.to_epoch_days().into())
}

/// The first three runs of digits or of letters, and what follows them.
fn fields(cell: &str) -> Option<([&str; 3], &str)> {
    let mut rest = cell;
    let mut field = || {
        rest = rest.trim_start_matches(['-', '/', '.', ',', ' ']);
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let letters = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
        let field;
        (field, rest) = rest.split_at(digits.max(letters));
        (!field.is_empty()).then_some(field)
    };
    Some(([field()?, field()?, field()?], rest))
}

/// The share of a day in what follows a date, such as `T10:30:00+01:00`.
fn time_of_day(text: &str) -> Option<f64> {
    if text.is_empty() {
        return Some(0.0);
    }
    let text = text.trim_start_matches(['T', ' ', ',', ':']);
    let formats = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
    let formats = &formats[if text.ends_with(['M', 'm']) { 0 } else { 2 }..];
    let (time, zone) = formats.iter().find_map(|f| NaiveTime::parse_and_remainder(text, f).ok())?;
    let offset = match zone.trim() {
        "" | "Z" | "UTC" | "GMT" => 0,
        hours if hours.len() == 3 => hours.parse::<i32>().ok()? * 3600,
        zone => zone.parse::<FixedOffset>().ok()?.local_minus_utc(),
    };
    let seconds = f64::from(time.num_seconds_from_midnight()) + f64::from(time.nanosecond()) / 1e9;
    Some((seconds - f64::from(offset)) / SECONDS_PER_DAY)
}

/// A date that can be read in only one way.
pub(crate) fn parse_date(text: &str) -> Option<f64> {
    let mut readings = DateOrder::ALL.into_iter().filter_map(|order| order.parse(text));
    readings.next().filter(|first| readings.all(|other| other == *first))
}

/// Whether a date is one that databases and spreadsheets write for none, such as 9999-12-31.
fn is_placeholder(date: f64) -> bool {
    let is_day = |(year, month, day)| days(year, month, day) == Some(date);
    !(-25_560.0..300_000.0).contains(&date)
        && (date > 0.0
            || [(1900, 1, 1), (1899, 12, 30), (1899, 12, 31), (1753, 1, 1), (1, 1, 1)]
                .into_iter()
                .any(is_day))
}

/// Days since 1970 in ISO form, with the time of day if there is one.
pub(crate) fn spell_date(days: f64) -> String {
    let moment = DateTime::from_timestamp_millis((days * SECONDS_PER_DAY * 1e3).round() as i64);
    match moment.filter(|_| days.is_finite()) {
        Some(moment) if days.fract() == 0.0 => moment.date_naive().to_string(),
        Some(moment) => moment.naive_utc().to_string(),
        None => String::new(),
    }
}

/// Numbers as dates, if all are like 20200131.
fn unpack(numbers: &[f64]) -> Option<Vec<f64>> {
    let date = |&number: &f64| {
        let digits = number as u32;
        if !number.is_finite() {
            Some(number)
        } else if number.fract() == 0.0 && (1900..2100).contains(&(digits / 10_000)) {
            days(digits as i32 / 10_000, digits / 100 % 100, digits % 100)
        } else {
            None
        }
    };
    numbers.iter().map(date).collect()
}

/// Numbers as dates, if all are like 20200131 and there are too many for that to be chance.
pub(super) fn packed_dates(numbers: &[f64]) -> Option<Vec<f64>> {
    unpack(numbers)
        .filter(|days| days.iter().filter(|x| x.is_finite()).count() >= FEWEST_PACKED_DATES)
}

impl Table {
    /// A column as days since 1970, with NaN for a missing cell.
    pub(crate) fn dates(&self, name: &str) -> Result<Vec<f64>, InputError> {
        let days = self.days(name)?;
        match days.iter().position(|&date| date.is_finite() && is_placeholder(date)) {
            None => Ok(days),
            Some(row) => {
                let problem = format!("seems to stand for no date. If so, {MISSING}");
                Err(self.cell_error(name, row, problem))
            }
        }
    }

    fn days(&self, name: &str) -> Result<Vec<f64>, InputError> {
        let column = self.column(name)?;
        if let Cells::Dates(days) = &column.0 {
            return Ok(days.clone());
        }
        match (self.numbers(name), &column.0) {
            (Ok(numbers), _) => unpack(&numbers).ok_or_else(|| {
                self.error(format!("column `{name}` holds numbers, but dates are needed"))
            }),
            (Err(_), Cells::Text(text)) => self.parse_dates(name, text),
            (Err(_), _) => self.parse_dates(name, &column.texts().iter().collect()),
        }
    }

    fn parse_dates(&self, name: &str, text: &Text) -> Result<Vec<f64>, InputError> {
        let (mut readings, mut fault) = (Vec::new(), 0);
        for order in DateOrder::ALL {
            match order.parse_all(text) {
                Ok(days) if self.date_order == Some(order) => return Ok(days),
                Ok(days) => readings.push((order, days)),
                Err(row) => fault = fault.max(row),
            }
        }
        let Some((_, days)) = readings.first() else {
            let problem = format!(
                "is not a date like those before it, or its century is unclear. Write \
                 dates as 2020-01-31, or {MISSING} if it stands for no value"
            );
            return Err(self.cell_error(name, fault, problem));
        };
        let differs =
            |&row: &usize| readings.iter().any(|(_, other)| other[row] - days[row] != 0.0);
        let Some(row) = (0..days.len()).filter(|&row| !days[row].is_nan()).find(differs) else {
            return Ok(readings.swap_remove(0).1);
        };
        let choices = readings.iter().map(|(order, days)| (order.name(), spell_date(days[row])));
        let problem = ambiguous("dates", "it", choices);
        Err(self.cell_error(name, row, problem))
    }
}
