//! A predicted quantity in every draw.
//!
//! The draws are taken a block at a time, so that a population's sums stay in the processor's cache
//! however many times and intervals there are. Each draw's sum runs over the subjects in order, so
//! no result depends on the number of threads.

use std::f64::consts::LN_2;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::prelude::*;
use hazbayes_mcmc::{Monitor, Progress, RunError};
use rayon::prelude::*;

use crate::posterior::course::{Course, TINY};
use crate::posterior::subject::{HazardDraws, add_multiple, update};
use crate::simd::{exp, ln};
use crate::{Posterior, Profile, Quantity};

const DRAWS_IN_A_BLOCK: usize = 256;
/// Smaller populations are not worth handing to other threads.
const FEWEST_IN_PARALLEL: usize = 64;
const MOST_NEWTON_STEPS: usize = 100;
/// A population's median is first bracketed between cuts that lie this many intervals apart.
const BRACKET: usize = 8;

/// A quantity in one block of draws: a padded column for each time.
#[derive(Clone, Default)]
struct Columns {
    values: Vec<f64>,
    /// Positive in the draws that had a negative hazard; empty where no draw can.
    negative: Vec<f64>,
}

impl Columns {
    fn clear(&mut self, draws: &HazardDraws, times: usize) -> usize {
        let width = draws.zeros().len();
        let flags = if draws.can_be_negative() { times * width } else { 0 };
        for (column, length) in [(&mut self.values, times * width), (&mut self.negative, flags)] {
            column.clear();
            column.resize(length, 0.0);
        }
        width
    }

    fn at(&mut self, index: usize, width: usize) -> (&mut [f64], &mut [f64]) {
        let place = index * width..(index + 1) * width;
        (&mut self.values[place.clone()], self.negative.get_mut(place).unwrap_or_default())
    }
}

/// A quantity at every time in every draw. Its space is reused from one population to the next.
#[derive(Default)]
pub(crate) struct Forecast(Vec<Columns>);

/// What to forecast. The median has no times.
pub(crate) struct Forecaster<'a> {
    blocks: Vec<HazardDraws<'a>>,
    pub(crate) quantity: Quantity,
    pub(crate) times: Vec<f64>,
    pub(crate) given: f64,
}

impl<'a> Forecaster<'a> {
    /// Uses at most `most` draws, evenly spaced.
    pub(crate) fn new(
        posterior: &'a Posterior,
        most: usize,
        quantity: Quantity,
        times: &[f64],
        given: f64,
    ) -> Self {
        let kept = evenly_spaced(posterior, most);
        let blocks = kept.chunks(DRAWS_IN_A_BLOCK).map(|kept| HazardDraws::of(posterior, kept));
        Self { blocks: blocks.collect(), quantity, times: times.to_vec(), given }
    }

    pub(crate) fn draws(&self) -> usize {
        self.blocks.iter().map(HazardDraws::count).sum()
    }

    /// The number of values in each draw.
    pub(crate) fn points(&self) -> usize {
        self.times.len().max(1)
    }

    /// Replaces `values` by the draws at one time, and adds their flags to `negative`.
    pub(crate) fn read(
        &self,
        forecast: &Forecast,
        index: usize,
        values: &mut Vec<f64>,
        negative: &mut [f64],
    ) {
        values.clear();
        for (draws, columns) in self.blocks.iter().zip(&forecast.0) {
            let start = index * (columns.values.len() / self.points());
            let place = start..start + draws.count();
            let flags = columns.negative.get(place.clone()).unwrap_or_default();
            hazbayes_mcmc::add_scaled(&mut negative[values.len()..], 1.0, flags);
            values.extend_from_slice(&columns.values[place]);
        }
    }

    pub(crate) fn run(
        &self,
        population: &[Profile],
        forecast: &mut Forecast,
        monitor: &dyn Monitor,
    ) -> Result<(), RunError> {
        let weight = population.iter().map(|member| member.weight).sum();
        let finished = AtomicUsize::new(0);
        let run = |(draws, columns): (&HazardDraws, &mut Columns)| {
            let mixture =
                Mixture { draws, members: population, weight, given: self.given, monitor };
            mixture.forecast(self.quantity, &self.times, columns)?;
            let done = finished.fetch_add(1, Relaxed) + 1;
            monitor.progress(Progress { done, planned: self.blocks.len() });
            Ok(())
        };
        forecast.0.resize_with(self.blocks.len(), Columns::default);
        if population.len() < FEWEST_IN_PARALLEL {
            self.blocks.iter().zip(&mut forecast.0).try_for_each(run)
        } else {
            self.blocks.par_iter().zip(&mut forecast.0).try_for_each(run)
        }
    }
}

/// The places of at most `most` draws, evenly spaced over all chains.
pub(crate) fn evenly_spaced(posterior: &Posterior, most: usize) -> Vec<usize> {
    let total = posterior.draws().total();
    let count = total.min(most).max(1);
    (0..count).map(|i| i * total / count).collect()
}

/// A population in one block of draws.
struct Mixture<'a> {
    draws: &'a HazardDraws<'a>,
    members: &'a [Profile],
    weight: f64,
    given: f64,
    monitor: &'a dyn Monitor,
}

impl Mixture<'_> {
    /// Visits each member at its start, with its share of the population.
    fn each(&self, mut visit: impl FnMut(&mut Course, f64)) -> Result<(), RunError> {
        let mut course = Course::new(self.draws);
        for member in self.members {
            if self.monitor.interrupted() {
                return Err(RunError::Interrupted);
            }
            for (deviate, share) in member.deviates() {
                course.start(member, deviate, self.given);
                visit(&mut course, share * member.weight / self.weight);
            }
        }
        Ok(())
    }

    /// The mean over members of what `add` adds for each at each time.
    fn mean(
        &self,
        times: &[f64],
        columns: &mut Columns,
        add: impl Fn(&mut Course, f64, f64, &mut [f64], &mut [f64]),
    ) -> Result<(), RunError> {
        let width = columns.clear(self.draws, times.len());
        self.each(|course, share| {
            for (index, &time) in times.iter().enumerate() {
                let (sum, flags) = columns.at(index, width);
                add(course, time, share, sum, flags);
                add_multiple(flags, 1.0, &course.negative);
            }
        })
    }

    fn forecast(
        &self,
        quantity: Quantity,
        times: &[f64],
        columns: &mut Columns,
    ) -> Result<(), RunError> {
        // A subject of a new level is itself a mixture.
        let only = self.members.first().filter(|m| self.members.len() == 1 && !m.has_new_level());
        match (quantity, only) {
            (Quantity::Survival, _) => self.mean(times, columns, |course, time, share, sum, _| {
                course.accumulate(time);
                update!(sum = sum, total = course.total => exp(-total).mul_add(share, sum));
            }),
            (Quantity::Rmst, _) => self.mean(times, columns, |course, time, share, sum, _| {
                course.integrate(time);
                add_multiple(sum, share, &course.area);
            }),
            (Quantity::CumulativeHazard, Some(_)) => {
                self.mean(times, columns, |course, time, _, total, _| {
                    course.accumulate(time);
                    total.copy_from_slice(&course.total);
                })
            }
            (Quantity::CumulativeHazard, _) => {
                self.forecast(Quantity::Survival, times, columns)?;
                update!(survival = columns.values => (-ln(survival)).max(0.0));
                Ok(())
            }
            (Quantity::Hazard, Some(_)) => {
                self.mean(times, columns, |course, time, _, out, flags| {
                    out.copy_from_slice(course.hazard(time, flags));
                })
            }
            (Quantity::Hazard, _) => self.hazard(times, columns),
            (Quantity::Median, Some(only)) if only.changes.is_empty() => {
                self.mean(&[self.given], columns, |course, _, _, median, _| course.median(median))
            }
            (Quantity::Median, _) => self.median(columns),
            (Quantity::Probability | Quantity::TimeInState, _) => unreachable!("they are refused"),
        }
    }

    /// The mean density over the mean survival.
    fn hazard(&self, times: &[f64], columns: &mut Columns) -> Result<(), RunError> {
        let width = columns.clear(self.draws, times.len());
        let (mut survival, mut own) = (columns.values.clone(), self.draws.zeros());
        self.each(|course, share| {
            for (index, &time) in times.iter().enumerate() {
                let (density, flags) = columns.at(index, width);
                course.accumulate(time);
                add_multiple(flags, 1.0, &course.negative);
                update!(_ = own, total = course.total => exp(-total) * share);
                add_multiple(&mut survival[index * width..][..width], 1.0, &own);
                let hazard = course.hazard(time, flags);
                update!(sum = density, own = own, hazard = hazard => own.mul_add(hazard, sum));
            }
        })?;
        update!(density = columns.values, alive = survival => density / alive);
        Ok(())
    }

    /// Newton's method on the population's cumulative hazard, which bisects instead whenever a
    /// jump in the hazard throws it out of the bracket.
    fn median(&self, columns: &mut Columns) -> Result<(), RunError> {
        let grid = self.draws.grid();
        let ahead = &grid.cuts()[grid.span(self.given, f64::INFINITY).start..];
        let mut knots: Vec<f64> = ahead.iter().copied().rev().step_by(BRACKET).collect();
        knots.reverse();
        self.forecast(Quantity::Survival, &knots, columns)?;
        let width = self.draws.zeros().len();
        let mut brackets = vec![[self.given, 1.0 / TINY]; width];
        for (&knot, survival) in knots.iter().zip(columns.values.chunks(width)) {
            for ([low, high], &alive) in brackets.iter_mut().zip(survival) {
                if alive > 0.5 { *low = knot } else { *high = high.min(knot) }
            }
        }

        columns.clear(self.draws, 1);
        let Columns { values: times, negative } = columns;
        times.iter_mut().zip(&brackets).for_each(|(time, [low, _])| *time = *low);
        for _ in 0..MOST_NEWTON_STEPS {
            let (mut alive, mut density) = (self.draws.zeros(), self.draws.zeros());
            negative.fill(0.0);
            self.each(|course, share| {
                course.add_at(times, share, [&mut alive, &mut density]);
                add_multiple(negative, 1.0, &course.negative);
            })?;
            let mut settled = true;
            for (i, (time, [low, high])) in times.iter_mut().zip(&mut brackets).enumerate() {
                *if alive[i] > 0.5 { &mut *low } else { &mut *high } = *time;
                let step = (alive[i].ln() + LN_2) * alive[i] / density[i].max(TINY);
                let newton = (*time + step).min(1.0 / TINY);
                let next =
                    if (*low..=*high).contains(&newton) { newton } else { low.midpoint(*high) };
                settled &= (next - *time).abs() <= 1e-10 * *time;
                *time = next;
            }
            if settled {
                break;
            }
        }
        Ok(())
    }
}
