//! Which reading of tied times a fit uses, and that reading in words.

use std::borrow::Cow;

use hazbayes_data::{Dataset, Rounded, Rounding, Ties};

use crate::Fit;
use crate::format::{counted, plain, significant};

/// The rows as the likelihood is to see them, with an account of it if their times were grouped.
pub(crate) fn read(data: &Dataset, ties: Ties) -> (Cow<'_, Dataset>, Option<Rounding>) {
    match ties.lattice(data) {
        Some(lattice) => (Cow::Owned(lattice.group(data)), Some(lattice.rounding(data))),
        None => (Cow::Borrowed(data), None),
    }
}

impl Fit {
    /// How event times were read: [`Ties::Grouped`] or [`Ties::Exact`].
    pub fn ties(&self) -> Ties {
        if self.record.rounding.is_some() { Ties::Grouped } else { Ties::Exact }
    }

    /// Rows with their times as recorded, read as this fit read its own. If those were grouped,
    /// each event becomes the period in which it happened.
    pub fn as_fitted<'a>(&self, data: &'a Dataset) -> Cow<'a, Dataset> {
        // Among times on no lattice, `auto` groups fewer events than `grouped` does.
        let lattice = self.record.rounding.and_then(|_| {
            self.record.ties_asked.lattice(data).or_else(|| Ties::Grouped.lattice(data))
        });
        lattice.map_or(Cow::Borrowed(data), |lattice| Cow::Owned(lattice.group(data)))
    }
}

/// What a grouped event time stands for, as in "an event happened in ...".
pub(crate) fn period_in_words(rounding: &Rounding) -> String {
    let length = rounding.step.map_or(String::new(), |step| {
        format!(" of length {}", significant(step, 3).parse().map_or_else(|_| plain(step), plain))
    });
    match rounding.direction {
        Rounded::Up => format!("the period{length} that ends at its recorded time"),
        Rounded::Down => format!("the period{length} that starts at its recorded time"),
    }
}

/// The reading, for the summary's overview.
pub(crate) fn in_words(rounding: Option<&Rounding>) -> String {
    let Some(rounding) = rounding else { return "event times are read as exact".into() };
    let why = if rounding.direction == Rounded::Down { ", since some are at time 0" } else { "" };
    let others = match rounding.exact_events {
        0 => String::new(),
        count => format!("; {} at other times read as exact", counted(count, "event")),
    };
    format!("grouped: an event happened in {}{why}{others}", period_in_words(rounding))
}

/// A note on events that the grouped reading cannot use.
pub(crate) fn note(rounding: &Rounding) -> Option<String> {
    (rounding.events_at_entry > 0).then(|| {
        format!(
            "In {}, the event is recorded at the entry time. With grouped times such a row is at \
             risk in no period, so it adds nothing to the fit. Give finer entry times to use it.",
            counted(rounding.events_at_entry, "row")
        )
    })
}
