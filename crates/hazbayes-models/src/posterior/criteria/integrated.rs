//! A subject's likelihood with its level's intercept integrated out.
//!
//! A level with few subjects has learnt its effect largely from the one who is left out, and
//! importance sampling cannot undo that. So the intercept is integrated over its law given the
//! level's other subjects, as in Li, Qiu, Zhang and Feng (2016).

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use hazbayes_data::{Censoring, Dataset};
use nalgebra::DMatrix;

use super::copies;
use crate::posterior::subject::{HazardDraws, Subject, add_multiple, update};
use crate::simd::{exp, exp_m1, ln};

/// In a level with more subjects than this, none has much say in the effect.
const FEW_SUBJECTS: f64 = 10.0;
const NEWTON_STEPS: usize = 5;
/// The trapezoid rule's nodes, in SDs of the normal approximation at the integrand's peak.
const SPACING: f64 = 0.8;
const NODES_A_SIDE: i32 = 8;
const TINY: f64 = 1e-300;

/// The group term with the most levels, of those that have intercepts and split no subject.
pub(super) struct SmallLevels<'a> {
    term: usize,
    levels: &'a [u32],
    /// Each level's rows; none where it has many subjects.
    rows: Vec<Vec<usize>>,
    /// The SD of a level's intercept given its slopes.
    sd: Vec<f64>,
    /// For each effect, its weight in the intercept's distance from its mean given the slopes.
    weights: Vec<Vec<f64>>,
}

impl<'a> SmallLevels<'a> {
    pub(super) fn new(
        draws: &HazardDraws,
        data: &'a Dataset,
        subjects: &[&[usize]],
    ) -> Option<Self> {
        let (term, grouping) = (data.groupings().iter().enumerate())
            .filter(|(_, grouping)| {
                let level = |row: &usize| grouping.levels()[*row];
                let is_whole = |rows: &&[usize]| rows.iter().all(|r| level(r) == level(&rows[0]));
                grouping.has_intercept() && subjects.iter().all(is_whole)
            })
            .max_by_key(|(_, grouping)| grouping.level_count())?;
        let levels = grouping.levels();
        let mut sizes = vec![0.0; grouping.level_count()];
        subjects.iter().for_each(|rows| sizes[levels[rows[0]] as usize] += copies(data, rows));
        let mut rows = vec![Vec::new(); sizes.len()];
        for row in (0..data.rows()).filter(|&row| sizes[levels[row] as usize] <= FEW_SUBJECTS) {
            rows[levels[row] as usize].push(row);
        }

        let (effects, covariance) = (grouping.effects(), draws.group_covariance(term));
        let (mut sd, mut weights) = (draws.zeros(), vec![draws.zeros(); effects]);
        for (draw, sd) in sd.iter_mut().enumerate() {
            let matrix =
                DMatrix::from_fn(effects, effects, |a, b| covariance[a * effects + b][draw]);
            // With a singular covariance the intercept has no room to move, and its SD stays 0.
            let Some(precision) = matrix.cholesky().map(|factor| factor.inverse()) else {
                continue;
            };
            *sd = precision[0].sqrt().recip();
            (0..effects).for_each(|e| weights[e][draw] = precision[e] / precision[0]);
        }
        Some(Self { term, levels, rows, sd, weights })
    }

    /// The level of a row, if it has few subjects.
    pub(super) fn level_of(&self, row: usize) -> Option<usize> {
        Some(self.levels[row] as usize).filter(|&level| !self.rows[level].is_empty())
    }
}

/// One row's hazards, with the intercept at its prior mean.
struct Row {
    index: usize,
    /// The cumulative hazard over the time survived.
    survived: Vec<f64>,
    outcome: Outcome,
}

enum Outcome {
    Censored,
    /// The hazard at the event.
    Exact(Vec<f64>),
    /// The cumulative hazard over the event's range.
    Bracketed(Vec<f64>),
}

/// One level's likelihood, as a function of its intercept.
pub(super) struct Level<'a> {
    pub(super) index: usize,
    data: &'a Dataset,
    sd: &'a [f64],
    rows: Vec<Row>,
    /// The sampled intercept, in SDs from its prior mean.
    sampled: Vec<f64>,
    log_evidence: Vec<f64>,
}

impl<'a> Level<'a> {
    pub(super) fn new(
        index: usize,
        small: &'a SmallLevels,
        draws: &HazardDraws,
        data: &'a Dataset,
        subject: &mut Subject,
    ) -> Self {
        let mut sampled = draws.zeros();
        for (effect, weight) in small.weights.iter().enumerate() {
            let value = draws.group_effect(small.term, effect, index);
            update!(sum = sampled, weight = weight, value = value => weight.mul_add(value, sum));
        }
        let centred = |mut hazard: Vec<f64>| {
            update!(hazard = hazard, shift = sampled => hazard * exp(-shift));
            hazard
        };
        let row = |&index: &usize| {
            let seen = data.observations()[index];
            subject.set_row(data, index);
            let (mut survived, mut range) = (draws.zeros(), draws.zeros());
            subject.add_cumulative(seen.entry(), seen.left(), &mut survived);
            let outcome = match seen.censoring() {
                Censoring::Right => Outcome::Censored,
                Censoring::Exact => {
                    let hazard = subject.hazard(draws.grid().interval_of(seen.right()));
                    Outcome::Exact(centred(hazard.to_vec()))
                }
                Censoring::Left | Censoring::Interval => {
                    subject.add_cumulative(seen.left(), seen.right(), &mut range);
                    Outcome::Bracketed(centred(range))
                }
            };
            Row { index, survived: centred(survived), outcome }
        };
        let rows = small.rows[index].iter().map(row).collect();
        update!(shift = sampled, sd = small.sd => shift / sd.max(TINY));
        let mut level =
            Self { index, data, sd: &small.sd, rows, sampled, log_evidence: Vec::new() };
        level.log_evidence = level.log_integral(|row| data.weights()[row]);
        level
    }

    /// The log-likelihood of one copy of a subject, given the rest of the level. Its rows increase.
    pub(super) fn log_likelihood(&self, subject: &[usize], values: &mut [f64]) {
        let (weights, copies) = (self.data.weights(), copies(self.data, subject));
        let own = |row: usize| subject.binary_search(&row).map_or(0.0, |_| weights[row] / copies);
        values.copy_from_slice(&self.log_evidence);
        add_multiple(values, -1.0, &self.log_integral(|row| weights[row] - own(row)));
        for row in &self.rows {
            if let (Outcome::Exact(hazard), times @ 1e-9..) = (&row.outcome, own(row.index)) {
                update!(sum = values, hazard = hazard => ln(hazard).mul_add(times, sum));
            }
        }
    }

    /// The log of the likelihood's mean over the intercept's prior, with each row counted `times`
    /// times, and without the hazards of exact events.
    fn log_integral(&self, times: impl Fn(usize) -> f64) -> Vec<f64> {
        let zeros = || vec![0.0; self.sd.len()];
        let mut integrand =
            Integrand { sd: self.sd, events: 0.0, survived: zeros(), brackets: Vec::new() };
        let rows = self.rows.iter().map(|row| (row, times(row.index)));
        let mut rows = rows.filter(|&(_, times)| times > 0.0).peekable();
        if rows.peek().is_none() {
            return zeros();
        }
        for (row, times) in rows {
            add_multiple(&mut integrand.survived, times, &row.survived);
            match &row.outcome {
                Outcome::Censored => {}
                Outcome::Exact(_) => integrand.events += times,
                Outcome::Bracketed(range) => integrand.brackets.push((times, range)),
            }
        }
        integrand.log_integral(self.sampled.clone())
    }
}

/// A likelihood times a standard normal density, in the standardised intercept. It is log-concave.
struct Integrand<'a> {
    sd: &'a [f64],
    events: f64,
    survived: Vec<f64>,
    brackets: Vec<(f64, &'a [f64])>,
}

impl Integrand<'_> {
    fn log_integral(&self, mut peak: Vec<f64>) -> Vec<f64> {
        let [mut width, mut top, mut node, mut value, mut sum] =
            std::array::from_fn(|_| vec![0.0; peak.len()]);
        for _ in 0..NEWTON_STEPS {
            self.climb(&mut peak, &mut width);
        }
        update!(curvature = width => curvature.sqrt() / curvature * SPACING);
        self.log_density(&peak, &mut top);
        for place in (-NODES_A_SIDE..=NODES_A_SIDE).map(f64::from) {
            update!(_ = node, peak = peak, width = width => width.mul_add(place, peak));
            self.log_density(&node, &mut value);
            update!(sum = sum, value = value, top = top => sum + exp(value - top));
        }
        let root = TAU.sqrt();
        update!(sum = sum, top = top, width = width => top + ln(sum * width / root));
        sum
    }

    fn log_density(&self, x: &[f64], value: &mut [f64]) {
        let events = self.events;
        update!(_ = value, x = x, sd = self.sd, survived = self.survived => {
            x * sd * events - survived * exp(x * sd) - x * x * 0.5
        });
        for &(times, range) in &self.brackets {
            update!(value = value, x = x, sd = self.sd, range = range => {
                ln(-exp_m1(-(range * exp(x * sd)).max(TINY))).mul_add(times, value)
            });
        }
    }

    /// A step of Newton's method, which moves the intercept by at most 1.
    fn climb(&self, x: &mut [f64], curvature: &mut [f64]) {
        let (events, mut slope, mut range_now) = (self.events, x.to_vec(), x.to_vec());
        update!(_ = curvature, x = x, sd = self.sd, total = self.survived => total * exp(x * sd));
        update!(_ = slope, expected = curvature => -expected + events);
        for &(times, range) in &self.brackets {
            update!(_ = range_now, x = x, sd = self.sd, range = range => {
                (range * exp(x * sd)).max(TINY).min(100.0)
            });
            update!(slope = slope, h = range_now => (h / exp_m1(h)).mul_add(times, slope));
            update!(curvature = curvature, h = range_now => {
                let share = h / exp_m1(h);
                (share * (h + share - 1.0)).mul_add(times, curvature)
            });
        }
        update!(curvature = curvature, sd = self.sd => (curvature * sd).mul_add(sd, 1.0));
        update!(x = x, slope = slope, curvature = curvature, sd = self.sd => {
            let step = (slope * sd - x) / curvature;
            x + step / (step * sd).abs().max(1.0)
        });
    }
}
