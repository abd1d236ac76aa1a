//! One subject followed through time, over the union of the transitions' grids.

use super::occupancy::{CHUNK, Occupancy};
use crate::posterior::subject::{HazardDraws, Subject};
use crate::{Posterior, Profile};

/// One chunk of `count` evenly spaced draws from each posterior. Posteriors with equally many
/// draws stay paired. A short chunk is padded by repeating the last draw.
pub(super) fn chunk_of<'a>(
    posteriors: impl Iterator<Item = &'a Posterior>,
    chunk: usize,
    count: usize,
) -> Vec<HazardDraws<'a>> {
    let arrange = |posterior: &'a Posterior| {
        let draw = |place: usize| place.min(count - 1) * posterior.draws().total() / count;
        HazardDraws::of(posterior, &(chunk * CHUNK..).take(CHUNK).map(draw).collect::<Vec<_>>())
    };
    posteriors.map(arrange).collect()
}

/// A subject's state probabilities as time goes on, in one chunk of draws.
pub(super) struct Walk<'a> {
    pub(super) hazards: Vec<Hazard<'a>>,
    pub(super) occupancy: Occupancy,
    /// Positive in the draws that have had a negative hazard since the start.
    pub(super) negative: Vec<f64>,
    now: f64,
}

/// The subject's hazard of one transition.
pub(super) struct Hazard<'a> {
    draws: &'a HazardDraws<'a>,
    subject: Subject<'a>,
    deviate: f64,
    /// The changes of covariates that lie ahead.
    changes: &'a [(f64, Profile)],
    interval: usize,
    /// When the hazard next changes.
    until: f64,
}

impl<'a> Hazard<'a> {
    /// Becomes this subject's. The summed effect of its new levels is `deviate` times its SD.
    pub(super) fn set(&mut self, profile: &'a Profile, deviate: f64) {
        self.subject.set(profile, deviate);
        (self.deviate, self.changes) = (deviate, &profile.changes);
    }

    /// Moves on to the stretch of constant hazard that follows `now`.
    fn renew(&mut self, now: f64) {
        while let Some(((_, later), rest)) = self.changes.split_first().filter(|c| c.0.0 <= now) {
            self.subject.set(later, self.deviate);
            self.changes = rest;
        }
        let grid = self.draws.grid();
        while grid.end(self.interval) <= now {
            self.interval += 1;
        }
        let change = self.changes.first().map_or(f64::INFINITY, |(time, _)| *time);
        self.until = grid.end(self.interval).min(change);
    }
}

impl<'a> Walk<'a> {
    pub(super) fn new(draws: &'a [HazardDraws<'a>], occupancy: Occupancy) -> Self {
        let hazard = |draws: &'a HazardDraws<'a>| Hazard {
            draws,
            subject: draws.subject(),
            deviate: 0.0,
            changes: &[],
            interval: 0,
            until: 0.0,
        };
        let hazards = draws.iter().map(hazard).collect();
        Self { hazards, occupancy, negative: vec![0.0; CHUNK], now: 0.0 }
    }

    /// Starts the subject whose hazards have been set.
    pub(super) fn start(&mut self, state: usize, time: f64) {
        self.occupancy.start_in(state);
        self.negative.fill(0.0);
        self.now = time;
        for hazard in &mut self.hazards {
            (hazard.interval, hazard.until) = (hazard.draws.grid().interval_of(time), time);
        }
    }

    /// Moves on to a time, from one change of any hazard to the next.
    pub(super) fn advance_to(&mut self, time: f64) {
        while self.now < time {
            let mut end = time;
            for (transition, hazard) in self.hazards.iter_mut().enumerate() {
                if hazard.until <= self.now {
                    hazard.renew(self.now);
                    let k = hazard.interval;
                    hazard.subject.flag_negative(k..k + 1, None, &mut self.negative);
                    self.occupancy.set_hazard(transition, hazard.subject.hazard(k));
                }
                end = end.min(hazard.until);
            }
            self.occupancy.advance(end - self.now);
            self.now = end;
        }
    }
}
