//! What a study's design lets a check measure.

use std::fmt;

use serde::Serialize;

use crate::cohort::Cohort;
use crate::format::plain;

/// A measure that these data do not allow.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unavailable {
    /// Its field among the [`Checks`](crate::Checks).
    pub measure: &'static str,
    /// Why not. JSON has it in words.
    #[serde(serialize_with = "in_words")]
    pub reason: Obstacle,
}

/// Why a measure cannot be given.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Obstacle {
    /// Some events are known only to lie between visits.
    Brackets,
    /// That, and some subjects enter late.
    BracketsWithLateEntry,
    /// Some subject's covariates differ between its rows.
    ChangingCovariates,
    /// Some subject is followed on after an event.
    RecurrentEvents,
    /// Nobody is followed until this time.
    BeyondFollowUp(f64),
    /// Nobody had an event while another of the same stratum survived.
    NoPairs,
    /// The events are at too few distinct times.
    OnePeriod,
    /// The model lets this term's effect change in every interval.
    AlwaysVaries(String),
    /// Something else can happen first, so one hazard does not give a probability.
    CompetingEvents,
}

fn in_words<S: serde::Serializer>(reason: &Obstacle, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(reason)
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Brackets => "some events are interval-censored, so their order and who had one \
                               by a given time are not known"
                .into(),
            Self::BracketsWithLateEntry => "there is both interval censoring and delayed entry; \
                                            see the plot of the curves"
                .into(),
            Self::ChangingCovariates => "covariates change within subjects, so the fit makes no \
                                         forecast from the start"
                .into(),
            Self::RecurrentEvents => "subjects can have more than one event".into(),
            Self::BeyondFollowUp(time) => format!("nobody is followed until time {}", plain(*time)),
            Self::NoPairs => "nobody had an event while another of the stratum survived".into(),
            Self::OnePeriod => "the events are at too few distinct times".into(),
            Self::AlwaysVaries(name) => format!("the model assumes that `{name}` changes"),
            Self::CompetingEvents => "other kinds of event compete with this one".into(),
        })
    }
}

/// How subjects' rows follow each other.
pub(super) struct Histories {
    /// The latest time at which a subject first comes under observation.
    pub last_entry: f64,
    /// What stops a forecast from the start, if anything does.
    pub obstacle: Option<Obstacle>,
}

impl Histories {
    pub fn of(cohort: Cohort) -> Self {
        let rows = cohort.data.observations();
        let Some(subjects) = cohort.data.subjects() else {
            let last_entry = rows.iter().map(|row| row.entry()).fold(0.0, f64::max);
            return Self { last_entry, obstacle: None };
        };
        let mut order: Vec<usize> = (0..rows.len()).collect();
        // Times are not negative, so their bits sort as they do.
        order.sort_by_key(|&i| (subjects[i], rows[i].entry().to_bits(), rows[i].right().to_bits()));
        let mut histories = Self { last_entry: 0.0, obstacle: None };
        for own in order.chunk_by(|&a, &b| subjects[a] == subjects[b]) {
            histories.last_entry = histories.last_entry.max(rows[own[0]].entry());
            for pair in own.windows(2) {
                if rows[pair[0]].has_event() {
                    histories.obstacle = Some(Obstacle::RecurrentEvents);
                } else if histories.obstacle.is_none()
                    && cohort.profile(pair[0]) != cohort.profile(pair[1])
                {
                    histories.obstacle = Some(Obstacle::ChangingCovariates);
                }
            }
        }
        histories
    }
}
