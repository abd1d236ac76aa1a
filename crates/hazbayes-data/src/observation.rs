use thiserror::Error;

/// What is known about a row's event time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Censoring {
    /// The time is known.
    Exact,
    /// No event had happened by the row's last time.
    Right,
    /// The event happened between entry and the first visit.
    Left,
    /// The event happened between two visits.
    Interval,
}

/// Why some times do not make an [`Observation`].
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum ObservationError {
    /// A time is NaN, or infinite where only a right end may be.
    #[error("a time is not a finite number")]
    NotFinite,
    /// A time is below zero.
    #[error("a time is negative")]
    Negative,
    /// The row leaves before it enters.
    #[error("exit is before entry")]
    ExitBeforeEntry,
    /// The ends of an interval are the wrong way round.
    #[error("the left end is above the right end")]
    LeftAboveRight,
}

/// One row's follow-up: at risk from `entry`, with the event in `(left, right]`.
///
/// Always `0 ≤ entry ≤ left ≤ right`. Equal ends are an exact time, and an infinite right end is
/// right-censoring.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    entry: f64,
    left: f64,
    right: f64,
}

impl Observation {
    /// A row at risk from `entry` whose event lies in `(left, right]`.
    pub fn interval(entry: f64, left: f64, right: f64) -> Result<Self, ObservationError> {
        if !entry.is_finite() || !left.is_finite() || right.is_nan() {
            Err(ObservationError::NotFinite)
        } else if entry < 0.0 || left < 0.0 || right < 0.0 {
            Err(ObservationError::Negative)
        } else if left < entry {
            Err(ObservationError::ExitBeforeEntry)
        } else if right < left {
            Err(ObservationError::LeftAboveRight)
        } else {
            // Adding zero turns -0.0 into 0.0, so that equal rows have equal bits.
            Ok(Self { entry: entry + 0.0, left: left + 0.0, right: right + 0.0 })
        }
    }

    /// A row followed from `entry` to `exit`, where it had the event or was censored.
    pub fn followed(entry: f64, exit: f64, event: bool) -> Result<Self, ObservationError> {
        Self::interval(entry, exit, if event { exit } else { f64::INFINITY })
    }

    /// When the row came under observation.
    pub fn entry(&self) -> f64 {
        self.entry
    }

    /// The time up to which the row is known to have been free of the event.
    pub fn left(&self) -> f64 {
        self.left
    }

    /// The time by which the event had happened; infinite when right-censored.
    pub fn right(&self) -> f64 {
        self.right
    }

    /// The row's last finite time.
    pub fn last(&self) -> f64 {
        if self.has_event() { self.right } else { self.left }
    }

    /// Whether the row is anything but right-censored.
    pub fn has_event(&self) -> bool {
        self.right.is_finite()
    }

    /// Whether the event is known only to lie in a range: left- or interval-censored.
    pub fn is_bracketed(&self) -> bool {
        self.has_event() && self.left < self.right
    }

    /// Time at risk, counting half of the range in which a bracketed event lies.
    pub fn exposure(&self) -> f64 {
        self.left - self.entry + 0.5 * (self.last() - self.left)
    }

    /// Which kind of row this is.
    pub fn censoring(&self) -> Censoring {
        if !self.has_event() {
            Censoring::Right
        } else if self.left == self.right {
            Censoring::Exact
        } else if self.left == self.entry {
            Censoring::Left
        } else {
            Censoring::Interval
        }
    }
}
