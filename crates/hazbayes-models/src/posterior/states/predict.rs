//! State probabilities and time in state, for subjects, populations and contrasts of either.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hazbayes_mcmc::{Monitor, Progress, RunError, add_scaled, equal_tailed, quantile};
use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::occupancy::{CHUNK, Column, Occupancy, ZEROS, add_columns, values};
use super::walk::{Walk, chunk_of};
use crate::error::require;
use crate::posterior::batches::{Silent, in_batches_of};
use crate::posterior::level::check_level;
use crate::posterior::subject::HazardDraws;
use crate::{Contrast, Estimate, ModelError, Posterior, Profile, Quantity};

/// Separate predictions are handed to a thread this many at a time.
const CASES_IN_A_BATCH: usize = 8;
/// New levels in several transitions are averaged over about this many pairs of points.
const PAIRS_OF_DEVIATES: f64 = 256.0;

/// Estimates, each with its draws if they are kept.
type Estimates = Vec<(Estimate, Vec<f64>)>;

/// A Markov process: transitions between states, each with the posterior of its hazard.
#[derive(Clone, Debug)]
pub struct Process<'a> {
    /// The number of states.
    pub states: usize,
    /// The state that each transition leaves and the one that it enters, with its posterior.
    /// Posteriors with equally many draws are paired draw by draw.
    pub transitions: Vec<([usize; 2], &'a Posterior)>,
}

/// A subject to predict for.
#[derive(Clone, Debug)]
pub struct Member<'p> {
    /// The subject as each transition sees it.
    pub profiles: Vec<&'p Profile>,
    /// Its weight within a population.
    pub weight: f64,
}

/// What a [`StatePredictor`] is to give.
#[derive(Clone, Debug)]
pub struct StateRequest {
    /// [`Quantity::Probability`] or [`Quantity::TimeInState`].
    pub quantity: Quantity,
    /// The state in which subjects start, and when.
    pub start: (usize, f64),
    /// The times, in increasing order and none before the start.
    pub times: Vec<f64>,
    /// How a case's two populations are compared, if it has two.
    pub contrast: Option<Contrast>,
    /// The probability that intervals hold.
    pub level: f64,
    /// The most draws to use.
    pub most_draws: usize,
    /// Whether to keep each prediction's draws.
    pub keep_draws: bool,
}

/// Predicts where a process will be, or how long it will have spent there.
pub struct StatePredictor<'a> {
    process: Process<'a>,
    request: StateRequest,
    count: usize,
    chunks: Vec<Vec<HazardDraws<'a>>>,
}

/// A population's mean in one chunk of draws.
struct Sums {
    /// For each time, each state.
    columns: Vec<Column>,
    /// For each time, positive in the draws that have had a negative hazard.
    negative: Vec<[f64; CHUNK]>,
}

impl<'a> StatePredictor<'a> {
    /// Checks the request, and arranges the draws.
    pub fn new(process: Process<'a>, request: StateRequest) -> Result<Self, ModelError> {
        let StateRequest { quantity, start: (state, given), times, .. } = &request;
        require(quantity.is_of_states(), "a process has state probabilities and times in state")?;
        let ends = process.transitions.iter().map(|(ends, _)| ends);
        require(
            *state < process.states
                && ends.clone().any(|[from, _]| from == state)
                && ends.clone().all(|&[from, to]| from != to && from.max(to) < process.states),
            "transitions must join two states, and one must leave the starting state",
        )?;
        let all_times = || [0.0, *given].into_iter().chain(times.iter().copied());
        require(
            all_times().is_sorted() && all_times().all(f64::is_finite),
            "times must be finite, and increase from the start",
        )?;
        check_level(request.level)?;
        let posteriors = || process.transitions.iter().map(|(_, posterior)| *posterior);
        posteriors().try_for_each(|own| own.structure().require_baseline("predictions"))?;
        let count =
            posteriors().map(|own| own.draws().total()).fold(request.most_draws, usize::min);
        let chunks = (0..count.div_ceil(CHUNK)).map(|chunk| chunk_of(posteriors(), chunk, count));
        Ok(Self { chunks: chunks.collect(), process, request, count })
    }

    /// The number of draws used.
    pub fn draws(&self) -> usize {
        self.count
    }

    /// For each case, an estimate at each time for each state, with its draws if they are kept.
    /// A case is a population and, with a contrast, a second one.
    pub fn predict(
        &self,
        cases: &[[Vec<Member>; 2]],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Estimates>, ModelError> {
        if let [case] = cases {
            return Ok(vec![self.case(case, monitor)?]);
        }
        let batches = in_batches_of(CASES_IN_A_BATCH, cases, monitor, |batch| {
            batch.iter().map(|case| self.case(case, &Silent(monitor))).collect::<Vec<_>>()
        })?;
        batches.into_iter().flatten().collect()
    }

    fn case(
        &self,
        [first, second]: &[Vec<Member>; 2],
        monitor: &dyn Monitor,
    ) -> Result<Estimates, ModelError> {
        let StateRequest { start: (from, given), times, contrast, level, .. } = &self.request;
        let first = self.mean(first, monitor)?;
        let second = if contrast.is_some() { self.mean(second, monitor)? } else { Vec::new() };
        let leaving = self.process.transitions.iter().filter(|(ends, _)| ends[0] == *from);
        let scales = leaving.map(|(_, posterior)| &posterior.structure().scales);
        let estimate = |place: usize| {
            let index = place / self.process.states;
            let mut draws = self.gather(&first, |sums| values(&sums.columns[place]));
            let mut flags = self.gather(&first, |sums| sums.negative[index].into_iter());
            if let Some(contrast) = contrast {
                let others = self.gather(&second, |sums| values(&sums.columns[place]));
                draws.iter_mut().zip(others).for_each(|(a, b)| *a = contrast.of(*a, b));
                add_scaled(
                    &mut flags,
                    1.0,
                    &self.gather(&second, |s| s.negative[index].into_iter()),
                );
            }
            let kept = if self.request.keep_draws { draws.clone() } else { Vec::new() };
            let (lower, upper) = equal_tailed(&draws, *level);
            let centre = match contrast {
                Some(Contrast::Ratio) => quantile(&mut draws, 0.5),
                _ => draws.iter().sum::<f64>() / draws.len() as f64,
            };
            let extrapolated =
                scales.clone().any(|own| *given < own.first_entry || times[index] > own.last_time);
            let negative_draws = flags.iter().filter(|&&flag| flag > 0.0).count();
            (Estimate { centre, lower, upper, extrapolated, negative_draws }, kept)
        };
        Ok((0..times.len() * self.process.states).map(estimate).collect())
    }

    /// One column of every chunk, without the padding or the round-off below zero.
    fn gather<'s, I: Iterator<Item = f64>>(
        &self,
        chunks: &'s [Sums],
        column: impl Fn(&'s Sums) -> I,
    ) -> Vec<f64> {
        let mut all = Vec::with_capacity(chunks.len() * CHUNK);
        chunks.iter().flat_map(column).for_each(|value| all.push(value.max(0.0)));
        all.truncate(self.count);
        all
    }

    /// Each draw's sum runs over the members in order, so no result depends on the threads.
    fn mean(&self, members: &[Member], monitor: &dyn Monitor) -> Result<Vec<Sums>, ModelError> {
        let Process { states, transitions } = &self.process;
        let fits = |Member { profiles, weight }: &Member| {
            let mut pairs = profiles.iter().zip(transitions);
            profiles.len() == transitions.len()
                && pairs.all(|(profile, (_, own))| profile.fits(&own.structure().scales))
                && weight.is_finite()
                && *weight > 0.0
        };
        require(!members.is_empty(), "there is nobody to predict for")?;
        require(members.iter().all(fits), "a subject does not fit the model")?;
        let (StateRequest { quantity, start, times, .. }, points) =
            (&self.request, points(members));
        let (is_time, finished) = (*quantity == Quantity::TimeInState, AtomicUsize::new(0));
        let sum = |draws: &Vec<HazardDraws>| {
            let ends = transitions.iter().map(|(ends, _)| *ends).collect();
            let mut walk = Walk::new(draws, Occupancy::new(*states, ends, is_time));
            let mut columns = vec![ZEROS; times.len() * states];
            let mut negative = vec![[0.0; CHUNK]; times.len()];
            let can_be_negative = draws.iter().any(HazardDraws::can_be_negative);
            for Point { member, deviates, share } in &points {
                if monitor.interrupted() {
                    return Err(RunError::Interrupted);
                }
                let sides = walk.hazards.iter_mut().zip(&member.profiles).zip(deviates);
                sides.for_each(|((hazard, profile), &deviate)| hazard.set(profile, deviate));
                walk.start(start.0, start.1);
                let sums = columns.chunks_mut(*states).zip(&mut negative);
                for (&time, (sums, flags)) in times.iter().zip(sums) {
                    walk.advance_to(time);
                    let Occupancy { probability, time: spent, .. } = &walk.occupancy;
                    add_columns(sums, *share, if is_time { spent } else { probability });
                    if can_be_negative {
                        add_scaled(flags, 1.0, &walk.negative);
                    }
                }
            }
            let done = finished.fetch_add(1, Relaxed) + 1;
            monitor.progress(Progress { done, planned: self.chunks.len() });
            Ok(Sums { columns, negative })
        };
        Ok(self.chunks.par_iter().map(sum).collect::<Result<_, RunError>>()?)
    }
}

/// A member, with one value of each transition's new levels, and its share of the population.
struct Point<'p> {
    member: &'p Member<'p>,
    deviates: Vec<f64>,
    share: f64,
}

/// The points over which a population is averaged.
///
/// Each transition's group effects are independent of the others'. With new levels in several, a
/// product rule would need too many points, so the members share one evenly spread sequence.
fn points<'p>(members: &'p [Member<'p>]) -> Vec<Point<'p>> {
    let total: f64 = members.iter().map(|member| member.weight).sum();
    let (mut points, mut used) = (Vec::new(), 0);
    for member in members {
        let (share, count) = (member.weight / total, member.profiles.len());
        let mut unknown = member.profiles.iter().filter(|profile| profile.has_new_level());
        let (first, second) = (unknown.next(), unknown.next());
        if second.is_none() {
            let nodes = first.unwrap_or(&member.profiles[0]).deviates();
            let point =
                |(at, part)| Point { member, deviates: vec![at; count], share: share * part };
            points.extend(nodes.map(point));
            continue;
        }
        let pairs = (PAIRS_OF_DEVIATES * share).ceil();
        for _ in 0..pairs as usize {
            used += 1;
            let deviates = spread_deviates(used, count);
            let mirrored = deviates.iter().map(|deviate| -deviate).collect();
            let point = |deviates| Point { member, deviates, share: share / pairs / 2.0 };
            points.extend([deviates, mirrored].map(point));
        }
    }
    points
}

/// A point of Richtmyer's sequence, whose steps are the roots of primes, as normal deviates.
fn spread_deviates(index: u32, dimensions: usize) -> Vec<f64> {
    let primes = (2..).filter(|&n: &u32| (2..=n.isqrt()).all(|factor| n % factor != 0));
    let share =
        |prime| (f64::from(index) * f64::from(prime).sqrt()).fract().clamp(1e-9, 1.0 - 1e-9);
    primes.take(dimensions).map(|prime| Normal::standard().inverse_cdf(share(prime))).collect()
}
