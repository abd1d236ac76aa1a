//! A predicted quantity in every draw.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use hazbayes_mcmc::{Monitor, Progress, RunError};

use crate::posterior::batches::in_batches;
use crate::posterior::subject::{HazardDraws, Subject, add_multiple, update};
use crate::simd::{exp, exp_m1, ln};
use crate::{Profile, Quantity};

/// A population is summed this many subjects at a time, which bounds the partial sums held.
const SUBJECTS_AT_A_TIME: usize = 2048;
const MOST_NEWTON_STEPS: usize = 50;
/// Hazards are kept above this where they divide.
const TINY: f64 = 1e-300;

/// A quantity at one time, as a padded column.
pub(crate) struct Forecast {
    pub(crate) values: Vec<f64>,
    /// Positive in the draws that had a negative hazard; empty where no draw can.
    pub(crate) negative: Vec<f64>,
}

impl Forecast {
    pub(crate) fn merge_flags(&mut self, other: &Self) {
        add_multiple(&mut self.negative, 1.0, &other.negative);
    }

    fn add(&mut self, weight: f64, other: &Self) {
        add_multiple(&mut self.values, weight, &other.values);
        self.merge_flags(other);
    }
}

/// What to forecast. The median has no times.
pub(crate) struct Forecaster<'a> {
    pub(crate) draws: HazardDraws<'a>,
    pub(crate) quantity: Quantity,
    pub(crate) times: Vec<f64>,
    pub(crate) given: f64,
}

impl Forecaster<'_> {
    pub(crate) fn population(
        &self,
        population: &[Profile],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Forecast>, RunError> {
        let of = |quantity, subject: &mut Subject| self.subject(subject, quantity, &self.times);
        if let [profile] = population {
            let mut subject = self.draws.subject();
            subject.set(profile.covariates.iter().copied(), profile.stratum);
            return Ok(of(self.quantity, &mut subject));
        }
        let mean_of = |quantity| self.mean(population, monitor, |subject| of(quantity, subject));
        match self.quantity {
            Quantity::Survival | Quantity::Rmst => mean_of(self.quantity),
            Quantity::CumulativeHazard => {
                let mut curve = mean_of(Quantity::Survival)?;
                for point in &mut curve {
                    update!(survival = point.values => (-ln(survival)).max(0.0));
                }
                Ok(curve)
            }
            Quantity::Hazard => {
                let mut curve = self.mean(population, monitor, |subject| {
                    let mut density = of(Quantity::Hazard, subject);
                    for (point, survival) in density.iter_mut().zip(of(Quantity::Survival, subject))
                    {
                        update!(hazard = point.values, alive = survival.values => hazard * alive);
                        point.merge_flags(&survival);
                    }
                    density
                })?;
                for (point, survival) in curve.iter_mut().zip(mean_of(Quantity::Survival)?) {
                    update!(density = point.values, alive = survival.values => density / alive);
                }
                Ok(curve)
            }
            Quantity::Median => Ok(vec![self.population_median(population, monitor)?]),
        }
    }

    fn blank(&self) -> Forecast {
        let negative = if self.draws.can_be_negative() { self.draws.zeros() } else { Vec::new() };
        Forecast { values: self.draws.zeros(), negative }
    }

    fn subject(&self, subject: &mut Subject, quantity: Quantity, times: &[f64]) -> Vec<Forecast> {
        if quantity == Quantity::Median {
            return vec![self.median(subject)];
        }
        let grid = self.draws.grid();
        let (mut from, mut cumulative, mut area) = (self.given, self.blank(), self.draws.zeros());
        let at = |&time: &f64| {
            let mut point = self.blank();
            if quantity == Quantity::Hazard {
                let k = grid.interval_of(time);
                point.values.copy_from_slice(subject.hazard(k));
                subject.flag_negative(k..k + 1, None, &mut point.negative);
                return point;
            }
            subject.flag_negative(grid.span(from, time), None, &mut cumulative.negative);
            point.merge_flags(&cumulative);
            let total = &mut cumulative.values;
            if quantity == Quantity::Rmst {
                for k in grid.span(from, time) {
                    let (width, hazard) = (grid.overlap(k, from, time), subject.hazard(k));
                    update!(area = area, total = total, hazard = hazard => {
                        let step = (hazard * width).max(TINY);
                        area - exp(-total) * (exp_m1(-step) / step) * width
                    });
                    add_multiple(total, width, hazard);
                }
            } else {
                subject.add_cumulative(from, time, total);
            }
            from = from.max(time);
            match quantity {
                Quantity::Survival => update!(_ = point.values, total = total => exp(-total)),
                Quantity::Rmst => point.values.copy_from_slice(&area),
                _ => point.values.copy_from_slice(total),
            }
            point
        };
        times.iter().map(at).collect()
    }

    /// Each interval adds the time that it takes to use up what is left of `ln 2`, or its width.
    fn median(&self, subject: &mut Subject) -> Forecast {
        let grid = self.draws.grid();
        let (mut median, mut total) = (self.blank(), self.draws.zeros());
        median.values.fill(self.given);
        let ahead = grid.span(self.given, f64::INFINITY);
        for k in ahead.clone() {
            let (width, hazard) = (grid.overlap(k, self.given, f64::MAX), subject.hazard(k));
            update!(time = median.values, total = total, hazard = hazard => {
                time + ((-total + LN_2).max(0.0) / hazard.max(TINY)).min(width)
            });
            add_multiple(&mut total, width, hazard);
            if total.iter().all(|&total| total >= LN_2) {
                break;
            }
        }
        subject.flag_negative(ahead, Some(&median.values), &mut median.negative);
        median
    }

    /// Within an interval a population's cumulative hazard is concave, so Newton's method rises
    /// steadily to the median from the last cut before it.
    fn population_median(
        &self,
        population: &[Profile],
        monitor: &dyn Monitor,
    ) -> Result<Forecast, RunError> {
        let grid = self.draws.grid();
        let cuts = &grid.cuts()[grid.span(self.given, f64::INFINITY).start..];
        let at_cuts = |subject: &mut Subject| self.subject(subject, Quantity::Survival, cuts);
        let mut median = self.blank();
        median.values.fill(self.given);
        for (&cut, survival) in cuts.iter().zip(self.mean(population, monitor, at_cuts)?) {
            update!(time = median.values, alive = survival.values => {
                alive.simd_gt(0.5).select(time.max(cut), time)
            });
        }
        for _ in 0..MOST_NEWTON_STEPS {
            let at_times =
                |subject: &mut Subject| self.survival_and_density(subject, &median.values);
            let mean = self.mean(population, monitor, at_times)?;
            let mut settled = true;
            update!(time = median.values, alive = mean[0].values, density = mean[1].values => {
                let step = ((ln(alive) + LN_2) * alive / density.max(TINY)).max(0.0);
                let next = (time + step).min(1.0 / TINY);
                settled &= (next - time).simd_le(time * 1e-10).all_true();
                next
            });
            median.negative.clone_from(&mean[0].negative);
            if settled {
                break;
            }
        }
        Ok(median)
    }

    /// Survival and the density just after each draw's own time.
    fn survival_and_density(&self, subject: &mut Subject, times: &[f64]) -> Vec<Forecast> {
        let grid = self.draws.grid();
        let (mut survival, mut density) = (self.blank(), self.blank());
        let first = times.iter().copied().fold(f64::INFINITY, f64::min);
        let last = times.iter().copied().fold(first, f64::max).next_up();
        subject.add_cumulative(self.given, first, &mut survival.values);
        for k in grid.span(first, last) {
            let (start, end, hazard) = (grid.start(k).max(first), grid.end(k), subject.hazard(k));
            update!(total = survival.values, time = times, hazard = hazard => {
                hazard.mul_add((time.min(end) - start).max(0.0), total)
            });
            update!(current = density.values, time = times, hazard = hazard => {
                time.simd_ge(start).select(hazard, current)
            });
        }
        update!(total = survival.values => exp(-total));
        update!(hazard = density.values, alive = survival.values => hazard * alive);
        subject.flag_negative(grid.span(self.given, last), Some(times), &mut survival.negative);
        vec![survival, density]
    }

    /// The weighted mean of each subject's forecasts.
    fn mean(
        &self,
        population: &[Profile],
        monitor: &dyn Monitor,
        forecast: impl Fn(&mut Subject) -> Vec<Forecast> + Sync,
    ) -> Result<Vec<Forecast>, RunError> {
        let total: f64 = population.iter().map(|profile| profile.weight).sum();
        let add = |sums: &mut Vec<Forecast>, weight: f64, parts: &[Forecast]| {
            sums.resize_with(parts.len(), || self.blank());
            sums.iter_mut().zip(parts).for_each(|(sum, part)| sum.add(weight, part));
        };
        let sum_batch = |batch: &[Profile]| {
            let (mut sums, mut subject) = (Vec::new(), self.draws.subject());
            for profile in batch {
                subject.set(profile.covariates.iter().copied(), profile.stratum);
                add(&mut sums, profile.weight / total, &forecast(&mut subject));
            }
            sums
        };
        let mut mean = Vec::new();
        for (index, part) in population.chunks(SUBJECTS_AT_A_TIME).enumerate() {
            if monitor.interrupted() {
                return Err(RunError::Interrupted);
            }
            monitor
                .progress(Progress { done: index * SUBJECTS_AT_A_TIME, planned: population.len() });
            in_batches(part, &(), sum_batch)?.iter().for_each(|sums| add(&mut mean, 1.0, sums));
        }
        Ok(mean)
    }
}
