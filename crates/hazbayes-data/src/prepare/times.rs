//! Reading the response as one observation for each row.

use std::fmt;

use super::{NoEvent, PrepareOptions, event};
use crate::error::listed;
use crate::formula::Response;
use crate::mention::Mention;
use crate::{Expression, InputError, Observation, ObservationError, Table, round_off};

/// Why a row is not used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault<'a> {
    Missing(&'a str),
    Invalid(ObservationError),
    ZeroWeight,
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(name) => write!(f, "`{name}` is missing"),
            Self::Invalid(error) => error.fmt(f),
            Self::ZeroWeight => f.write_str("the weight is 0"),
        }
    }
}

/// The response's columns, converted.
pub(super) struct Times<'a> {
    entry: Option<(&'a str, Vec<f64>)>,
    /// The exit time, or the left end.
    time: (&'a str, Vec<f64>),
    outcome: Outcome<'a>,
}

enum Outcome<'a> {
    Events(&'a str, Vec<Option<bool>>),
    RightEnds((&'a str, Vec<f64>)),
}

impl<'a> Times<'a> {
    pub fn read(
        table: &Table,
        response: &'a Response,
        options: &PrepareOptions,
    ) -> Result<Self, InputError> {
        let named =
            |time: &'a Expression| table.times(time.name()).map(|times| (time.name(), times));
        let (Response::Followed { entry, exit: time, .. }
        | Response::Interval { entry, left: time, .. }) = response;
        let (mut entry, mut time) = (entry.as_ref().map(named).transpose()?, named(time)?);
        let mut outcome = match response {
            Response::Followed { .. } if matches!(options.no_event, NoEvent::Code(_)) => {
                return Err(table.error(format!(
                    "{option} applies only with type=\"interval2\"",
                    option = Mention::Name("no-event")
                )));
            }
            Response::Followed { event, .. } => {
                Outcome::Events(event.name(), event::read(table, event)?)
            }
            Response::Interval { right, .. } => {
                let right = right.name();
                Outcome::RightEnds((right, right_ends(table, right, &time.1, options.no_event)?))
            }
        };
        let right = if let Outcome::RightEnds(right) = &mut outcome { Some(right) } else { None };
        let columns = entry.iter_mut().chain([&mut time]).chain(right);
        round_off::merge(&mut columns.map(|(_, times)| times).collect::<Vec<_>>());
        Ok(Self { entry, time, outcome })
    }

    pub fn observation(&self, row: usize) -> Result<Observation, Fault<'a>> {
        let present = |(name, times): &(&'a str, Vec<f64>)| {
            if times[row].is_nan() { Err(Fault::Missing(name)) } else { Ok(times[row]) }
        };
        let entry = self.entry.as_ref().map_or(Ok(0.0), present)?;
        let observation = match &self.outcome {
            Outcome::Events(name, events) => {
                let exit = present(&self.time)?;
                Observation::followed(entry, exit, events[row].ok_or(Fault::Missing(name))?)
            }
            Outcome::RightEnds((_, rights)) => {
                let (left, right) = (self.time.1[row], rights[row]);
                if right.is_nan() || right == f64::INFINITY {
                    Observation::followed(entry, present(&self.time)?, false)
                } else if left.is_nan() || left == 0.0 || left == f64::NEG_INFINITY {
                    Observation::interval(entry, entry.min(right), right)
                } else {
                    Observation::interval(entry, left, right)
                }
            }
        };
        observation.map_err(Fault::Invalid)
    }

    /// Whether a row had the event, if that is known, even where its times are not.
    pub fn has_event(&self, row: usize) -> Option<bool> {
        match &self.outcome {
            Outcome::Events(_, events) => events[row],
            Outcome::RightEnds((_, rights)) => Some(rights[row].is_finite()),
        }
    }

    pub fn is_time(&self, name: &str) -> bool {
        self.time.0 == name
    }

    pub fn is_status(&self, name: &str) -> bool {
        matches!(self.outcome, Outcome::Events(status, _) if status == name)
    }

    /// The right end that these impossible rows share, if it looks like a code for "no event".
    pub fn no_event_code(&self, rows: &[usize]) -> Option<f64> {
        let Outcome::RightEnds((_, rights)) = &self.outcome else { return None };
        let code = rights[*rows.first()?];
        (code <= 0.0 && rows.iter().all(|&row| rights[row] == code)).then_some(code)
    }

    /// A row's times, for a message.
    pub fn describe(&self, row: usize) -> String {
        let right = if let Outcome::RightEnds(right) = &self.outcome { Some(right) } else { None };
        let columns = self.entry.iter().chain([&self.time]).chain(right);
        let present = columns.filter(|(_, times)| !times[row].is_nan());
        listed(present.map(|(name, times)| format!("`{name}` is {}", times[row])))
    }
}

fn right_ends(
    table: &Table,
    name: &str,
    lefts: &[f64],
    no_event: NoEvent,
) -> Result<Vec<f64>, InputError> {
    let mut rights = table.times(name)?;
    if let NoEvent::Code(code) = no_event {
        rights.iter_mut().filter(|right| **right == code).for_each(|right| *right = f64::INFINITY);
    }
    if no_event == NoEvent::None {
        return Ok(rights);
    }
    let latest = |times: &[f64], below: f64| {
        times.iter().filter(|&&time| time < below).fold(0.0, |latest, time| time.max(latest))
    };
    let last = latest(&rights, f64::INFINITY);
    let others = latest(&rights, last).max(latest(lefts, f64::INFINITY));
    let rows: Vec<usize> = (0..rights.len()).filter(|&row| rights[row] == last).collect();
    // A run of nines is a common code, so it is suspect on less evidence.
    let suspect = if last >= 99.0 && last.to_string().chars().all(|c| matches!(c, '9' | '.')) {
        rows.len() >= 2 && last > 1.1 * others
    } else {
        rows.len() >= 3 && last > 3.0 * others && others > 0.0
    };
    if !suspect {
        return Ok(rights);
    }
    let problem = format!(
        "is the right end of {} rows, and no other time is above {others}. Does it mean \
         \"no event\"? If so, pass {option}; if it is a real time, pass {none}",
        rows.len(),
        none = Mention::Text("no-event", "none"),
        option = Mention::Number("no-event", last)
    );
    Err(table.cell_error(name, rows[0], problem))
}
