//! One subject followed forward in time along its covariate path, in many draws at once.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use hazbayes_data::Grid;

use crate::Profile;
use crate::posterior::subject::{HazardDraws, Subject, add_multiple, update};
use crate::simd::{exp, exp_m1};

/// Hazards are kept above this where they divide.
pub(crate) const TINY: f64 = 1e-300;
/// The search for a median passes over this many intervals at a time.
const STRIDE: usize = 16;

/// Each column is padded as the draws are. After a start, use only one way of moving forward.
pub(crate) struct Course<'a> {
    grid: &'a Grid,
    subject: Subject<'a>,
    /// The changes of covariates that lie ahead.
    changes: &'a [(f64, Profile)],
    /// The summed effect of the subject's new levels, in its own SDs.
    deviate: f64,
    time: f64,
    /// The cumulative hazard since the start.
    pub(crate) total: Vec<f64>,
    /// The area under survival since the start.
    pub(crate) area: Vec<f64>,
    alive: Vec<f64>,
    /// Positive in the draws that have met a negative hazard; empty where no draw can.
    pub(crate) negative: Vec<f64>,
}

impl<'a> Course<'a> {
    pub(crate) fn new(draws: &'a HazardDraws<'a>) -> Self {
        let [total, area, alive] = std::array::from_fn(|_| draws.zeros());
        let negative = if draws.can_be_negative() { draws.zeros() } else { Vec::new() };
        let (grid, subject) = (draws.grid(), draws.subject());
        Self { grid, subject, changes: &[], deviate: 0.0, time: 0.0, total, area, alive, negative }
    }

    /// Starts a subject who is free of the event at `given`.
    pub(crate) fn start(&mut self, profile: &'a Profile, deviate: f64, given: f64) {
        self.subject.set(profile, deviate);
        (self.changes, self.deviate, self.time) = (&profile.changes, deviate, given);
        for column in [&mut self.total, &mut self.area, &mut self.negative] {
            column.fill(0.0);
        }
        self.alive.fill(1.0);
    }

    /// Moves to `to`, calling `cover` for each stretch of time with one set of covariates.
    fn follow(&mut self, to: f64, mut cover: impl FnMut(&mut Self, f64, f64)) {
        loop {
            let change = self.changes.first().filter(|(time, _)| *time < to);
            let end = change.map_or(to, |(time, _)| *time);
            if self.time < end {
                let from = std::mem::replace(&mut self.time, end);
                cover(self, from, end);
            }
            let Some((_, later)) = change else { return };
            self.subject.set(later, self.deviate);
            self.changes = &self.changes[1..];
        }
    }

    /// Brings `total` up to a time.
    pub(crate) fn accumulate(&mut self, to: f64) {
        self.follow(to, |Self { grid, subject, total, negative, .. }, from, to| {
            subject.flag_negative(grid.span(from, to), None, negative);
            subject.add_cumulative(from, to, total);
        });
    }

    /// Brings `area` up to a time.
    pub(crate) fn integrate(&mut self, to: f64) {
        self.follow(
            to,
            |Self { grid, subject, area, alive, total: fall, negative, .. }, from, to| {
                subject.flag_negative(grid.span(from, to), None, negative);
                for k in grid.span(from, to) {
                    let (width, hazard) = (grid.overlap(k, from, to), subject.hazard(k));
                    update!(_ = fall, hazard = hazard, alive = alive => {
                        -alive * exp_m1(-(hazard * width).max(TINY))
                    });
                    update!(area = area, hazard = hazard, fall = fall => {
                        area + fall / (hazard * width).max(TINY) * width
                    });
                    add_multiple(alive, -1.0, fall);
                }
            },
        );
    }

    /// The hazard at a time that is not before the last one reached. It flags negative hazards
    /// in `flags`, since they need not count towards later times.
    pub(crate) fn hazard(&mut self, time: f64, flags: &mut [f64]) -> &[f64] {
        self.follow(time, |_, _, _| ());
        let k = self.grid.interval_of(time);
        self.subject.flag_negative(k..k + 1, None, flags);
        self.subject.hazard(k)
    }

    /// The median of a subject whose covariates never change. Each interval adds the time that it
    /// takes to use up what is left of `ln 2`, or its width.
    pub(crate) fn median(&mut self, median: &mut [f64]) {
        let Self { grid, subject, total, alive: trial, negative, .. } = self;
        let (ahead, mut from) = (grid.span(self.time, f64::INFINITY), self.time);
        for &cut in grid.cuts()[ahead.start..].iter().skip(STRIDE - 1).step_by(STRIDE) {
            trial.copy_from_slice(total);
            subject.add_cumulative(from, cut, trial);
            if trial.iter().any(|&total| total >= LN_2) {
                break;
            }
            std::mem::swap(total, trial);
            from = cut;
        }
        median.fill(from);
        for k in grid.span(from, f64::INFINITY) {
            let (width, hazard) = (grid.overlap(k, from, f64::MAX), subject.hazard(k));
            update!(time = median, total = total, hazard = hazard => {
                time + ((-total + LN_2).max(0.0) / hazard.max(TINY)).min(width)
            });
            add_multiple(total, width, hazard);
            if total.iter().all(|&total| total >= LN_2) {
                break;
            }
        }
        subject.flag_negative(ahead, Some(median), negative);
    }

    /// Adds a share of survival, and of the density just after, at each draw's own time.
    pub(crate) fn add_at(&mut self, times: &[f64], share: f64, [alive, density]: [&mut [f64]; 2]) {
        let first = times.iter().copied().fold(f64::INFINITY, f64::min);
        let last = times.iter().copied().fold(first, f64::max).next_up();
        self.accumulate(first);
        self.follow(
            last,
            |Self { grid, subject, total, area: current, negative, .. }, from, to| {
                subject.flag_negative(grid.span(from, to), Some(times), negative);
                for k in grid.span(from, to) {
                    let (start, end) = (grid.start(k).max(from), grid.end(k).min(to));
                    let hazard = subject.hazard(k);
                    update!(total = total, time = times, hazard = hazard => {
                        hazard.mul_add((time.min(end) - start).max(0.0), total)
                    });
                    update!(current = current, time = times, hazard = hazard => {
                        time.simd_ge(start).select(hazard, current)
                    });
                }
            },
        );
        update!(_ = self.alive, total = self.total => exp(-total) * share);
        add_multiple(alive, 1.0, &self.alive);
        update!(sum = density, own = self.alive, hazard = self.area => own.mul_add(hazard, sum));
    }
}
