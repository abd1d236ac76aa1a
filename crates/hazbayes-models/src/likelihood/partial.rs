//! Cox's partial likelihood within strata, with Efron's rule for ties.
//!
//! A baseline estimated in each of many small strata biases the coefficients, however many strata
//! there are. This conditions the baselines away instead.

use std::collections::HashSet;
use std::ops::Range;

use fearless_simd::prelude::*;
use hazbayes_data::Dataset;

use super::patterns::Patterns;
use crate::simd::{LANES, Lanes, exp, linear_predictor, splat, vectorised};
use crate::{BaselinePrior, MANY_STRATA, ModelSpec, Power};

/// Strata that average fewer events than this are small, if they also average few subjects or are
/// very many.
const FEWEST_EVENTS: f64 = 10.0;
const FEWEST_SUBJECTS: f64 = 15.0;
const VERY_MANY_STRATA: usize = 100;
/// More strata than this are conditioned on, whatever their size.
const MOST_ESTIMATED_STRATA: usize = 1000;
/// Efron's rule has a term for each tied event, or this many evenly spread.
const MOST_TIED_TERMS: f64 = 500.0;

/// Whether a model of these data conditions the strata's baselines away, as for matched sets. That
/// takes many small strata, exact times, proportional hazards, no groups, and the default baseline.
pub fn conditions_on_strata(data: &Dataset, spec: &ModelSpec) -> bool {
    let strata = data.stratum_count();
    let subjects = || match data.subjects() {
        Some(subjects) => subjects.iter().zip(data.strata()).collect::<HashSet<_>>().len() as f64,
        None => data.counts().iter().sum(),
    };
    let are_small = strata >= MANY_STRATA
        && data.events() < FEWEST_EVENTS * strata as f64
        && (strata >= VERY_MANY_STRATA || subjects() < FEWEST_SUBJECTS * strata as f64);
    (are_small || strata > MOST_ESTIMATED_STRATA)
        && !data.covariates().is_empty()
        && data.groupings().is_empty()
        && spec.gamma == Power::Fixed(0.0)
        && !spec.has_curves()
        && spec.priors.baseline == BaselinePrior::Smooth
        && !spec.priors.baseline_bounds.is_set()
        && !data.observations().iter().any(|row| row.is_bracketed())
}

/// The events of one stratum at one time.
#[derive(Clone, Copy, Debug, Default)]
struct EventTime {
    time: f64,
    weight: f64,
    count: f64,
}

/// A row that is at risk at some event time.
#[derive(Clone, Debug)]
struct Member {
    times: Range<u32>,
    has_event: bool,
}

#[derive(Debug)]
pub(super) struct Partial {
    times: Vec<EventTime>,
    /// Each stratum's event times.
    strata: Vec<Range<usize>>,
    members: Vec<Member>,
    /// For each eight members: their covariates, and then their offsets plus the logs of their
    /// weights.
    blocks: Vec<Lanes>,
    /// The sum of the events' covariates.
    totals: Vec<f64>,
}

/// One chain's scratch space.
#[derive(Clone, Debug, Default)]
pub(super) struct RiskSets {
    risks: Vec<Lanes>,
    times: Vec<TimeSums>,
}

#[derive(Clone, Copy, Debug, Default)]
struct TimeSums {
    /// The risk of the members for whom this is the last time, the first time, and their event.
    last: f64,
    first: f64,
    tied: f64,
    /// What a unit of risk costs here, and up to here; and what a tied event gets back.
    hazard: f64,
    cumulative: f64,
    refund: f64,
}

impl Partial {
    pub(super) fn new(patterns: &Patterns) -> Self {
        let (data, p) = (patterns.data, patterns.covariates());
        let (rows, value) = (data.observations(), |i: usize, j: usize| {
            patterns.standardise(j, data.covariates()[j][i])
        });
        let mut order: Vec<usize> = (0..data.rows()).collect();
        order.sort_unstable_by_key(|&i| (data.strata()[i], rows[i].left().to_bits(), i));
        let (mut times, mut strata, mut members, mut kept) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut totals = vec![0.0; p];
        for stratum in order.chunk_by(|&a, &b| data.strata()[a] == data.strata()[b]) {
            let first = times.len();
            for tied in stratum.chunk_by(|&a, &b| rows[a].left() == rows[b].left()) {
                let mut event = EventTime { time: rows[tied[0]].left(), ..Default::default() };
                for &i in tied.iter().filter(|&&i| rows[i].has_event()) {
                    event.weight += data.weights()[i];
                    event.count += data.counts()[i];
                    (0..p).for_each(|j| totals[j] += data.weights()[i] * value(i, j));
                }
                times.extend((event.count > 0.0).then_some(event));
            }
            for &i in stratum {
                let until =
                    |time: f64| (first + times[first..].partition_point(|e| e.time <= time)) as u32;
                let (end, has_event) = (until(rows[i].left()), rows[i].has_event());
                // Those who start at 0 are at risk at 0, and everybody is at risk of their own event.
                let start =
                    if rows[i].entry() > 0.0 { until(rows[i].entry()) } else { first as u32 };
                let start = start.min(end - u32::from(has_event));
                if start < end {
                    members.push(Member { times: start..end, has_event });
                    kept.push(i);
                }
            }
            strata.push(first..times.len());
        }
        let mut blocks = Vec::new();
        for rows in kept.chunks(LANES) {
            blocks.extend((0..p).map(|j| Lanes::gather(rows, |&i| value(i, j))));
            let offset = |i: usize| data.offsets().map_or(0.0, |offsets| offsets[i]);
            blocks.push(Lanes::gather(rows, |&i| offset(i) + data.weights()[i].ln()));
        }
        Self { times, strata, members, blocks, totals }
    }

    pub(super) fn blocks(&self) -> f64 {
        self.members.len().div_ceil(LANES) as f64
    }

    pub(super) fn risk_sets(&self) -> RiskSets {
        let risks = vec![Lanes::default(); self.members.len().div_ceil(LANES)];
        RiskSets { risks, times: vec![TimeSums::default(); self.times.len()] }
    }

    /// The log partial likelihood, up to a constant. With `GRADIENT`, adds to `slopes`. `scratch`
    /// holds one zeroed vector for each covariate.
    pub(super) fn evaluate<const GRADIENT: bool>(
        &self,
        coefficients: &[f64],
        RiskSets { risks, times }: &mut RiskSets,
        scratch: &mut [Lanes],
        slopes: &mut [f64],
    ) -> f64 {
        let p = coefficients.len();
        vectorised!(simd => {
            for (risk, block) in risks.iter_mut().zip(self.blocks.chunks_exact(p + 1)) {
                risk.store(exp(linear_predictor(simd, coefficients, block) + block[p].load(simd)));
            }
        });
        times.fill(TimeSums::default());
        for (member, risk) in self.members.iter().zip(risks.iter().flat_map(|risk| risk.0)) {
            times[member.times.start as usize].first += risk;
            let sums = &mut times[member.times.end as usize - 1];
            sums.last += risk;
            sums.tied += if member.has_event { risk } else { 0.0 };
        }
        let log_risks = self.log_risks::<GRADIENT>(times);
        if GRADIENT {
            for (members, risks) in self.members.chunks(LANES).zip(&mut *risks) {
                let expected = Lanes::gather(members, |Member { times: own, has_event }| {
                    let (first, last) = (&times[own.start as usize], &times[own.end as usize - 1]);
                    last.cumulative - first.cumulative + first.hazard
                        - f64::from(*has_event) * last.refund
                });
                risks.0.iter_mut().zip(expected.0).for_each(|(risk, expected)| *risk *= expected);
            }
            vectorised!(simd => {
                for (expected, block) in risks.iter().zip(self.blocks.chunks_exact(p + 1)) {
                    for (sum, z) in scratch.iter_mut().zip(block) {
                        sum.add(expected.load(simd) * z.load(simd));
                    }
                }
                for ((slope, sum), total) in slopes.iter_mut().zip(&mut *scratch).zip(&self.totals) {
                    *slope += total - sum.load(simd).reduce_sum();
                    sum.store(splat(simd, 0.0));
                }
            });
        }
        hazbayes_mcmc::dot(coefficients, &self.totals) - log_risks
    }

    /// The sum over events of the log of the risk that each was drawn from.
    fn log_risks<const GRADIENT: bool>(&self, sums: &mut [TimeSums]) -> f64 {
        let (mut total, mut product) = (0.0, 1.0);
        for stratum in &self.strata {
            let (events, sums, mut at_risk) =
                (&self.times[stratum.clone()], &mut sums[stratum.clone()], 0.0);
            for (event, sums) in events.iter().zip(&mut *sums).rev() {
                at_risk = f64::max(at_risk, 0.0) + sums.last;
                let terms = event.count.min(MOST_TIED_TERMS);
                let weight = if terms > 1.0 { event.weight / terms } else { event.weight };
                for term in 0..terms as usize {
                    let gone = if term > 0 { term as f64 / terms } else { 0.0 };
                    let risk = at_risk - gone * sums.tied;
                    // A product spares most logarithms.
                    if weight == 1.0 && (1e-100..1e100).contains(&(product * risk)) {
                        product *= risk;
                    } else {
                        total += weight * risk.ln();
                        total += if weight == 1.0 {
                            std::mem::replace(&mut product, 1.0).ln()
                        } else {
                            0.0
                        };
                    }
                    if GRADIENT {
                        sums.hazard += weight / risk;
                        sums.refund += gone * (weight / risk);
                    }
                }
                at_risk -= sums.first;
            }
            let mut cumulative = 0.0;
            for sums in sums.iter_mut().filter(|_| GRADIENT) {
                cumulative += sums.hazard;
                sums.cumulative = cumulative;
            }
        }
        total + product.ln()
    }
}
