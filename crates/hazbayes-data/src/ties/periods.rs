//! Finding the period that each recorded event time stands for.
//!
//! Nothing here changes when a row is split in two or repeated rows become a weight.

use super::Rounded;
use crate::{Censoring, Dataset, round_off};

/// Gaps within this ratio of each other are one step, as months of 28 and 31 days are.
const SAME_STEP: f64 = 1.25;
/// A gap up to this many steps long hides no other point of the lattice.
const ONE_STEP: f64 = 1.5;
/// More distinct times than this are not a schedule of visits.
const MOST_VISITS: usize = 30;
/// The odds against an even lattice at which the times are taken for an uneven one.
const ODDS_FOR_UNEVEN: f64 = 100.0;
/// Among times on no lattice, a spike has this many times the usual count of events.
const SPIKE: f64 = 10.0;
/// With fewer events at 0 than this share of those at the next time, times were not rounded down.
const FEWEST_AT_ZERO: f64 = 0.05;
/// A step below this part of a time cannot be told from none.
const FINEST_STEP: f64 = 1e-5;
/// A period below this part of its time would be taken for round-off.
const NARROWEST: f64 = 1e-7;

/// The times `(start, end]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Period {
    pub start: f64,
    pub end: f64,
}

/// The distinct times at which events were seen, in order, each with its count of exact events.
/// The ends of bracketed events are among them, since they show how finely times were recorded.
pub(super) struct Tally {
    points: Vec<(f64, f64)>,
    has_brackets: bool,
}

impl Tally {
    pub fn new(data: &Dataset) -> Self {
        let (mut seen, mut has_brackets) = (Vec::new(), false);
        for (row, &weight) in data.observations().iter().zip(data.counts()) {
            match row.censoring() {
                Censoring::Right => {}
                Censoring::Exact if row.entry() > 0.0 && row.entry() == row.right() => {}
                Censoring::Exact => seen.push((row.right(), weight)),
                Censoring::Left | Censoring::Interval => {
                    seen.extend([(row.left(), 0.0), (row.right(), 0.0)]);
                    has_brackets = true;
                }
            }
        }
        seen.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let ties = seen.chunk_by(|a, b| a.0 == b.0);
        let points = ties.map(|tie| (tie[0].0, tie.iter().map(|event| event.1).sum())).collect();
        Self { points, has_brackets }
    }

    /// The times of exact events, with their counts.
    pub fn events(&self) -> impl Iterator<Item = (f64, f64)> {
        self.points.iter().copied().filter(|(_, count)| *count > 0.0)
    }

    /// The periods that hold events. Among times on no lattice only spikes get one, unless `all`.
    pub fn periods(&self, data: &Dataset, all: bool) -> (Vec<Period>, Rounded) {
        let (rounded, points) = match &self.points[..] {
            [] => return (Vec::new(), Rounded::Up),
            [(0.0, at_zero), later @ ..] => {
                let are_many = later.first().is_none_or(|next| *at_zero >= FEWEST_AT_ZERO * next.1);
                match are_many && !self.has_brackets {
                    true => (Rounded::Down, &self.points[..]),
                    false => (Rounded::Up, later),
                }
            }
            points => (Rounded::Up, points),
        };
        let periods = match (points, rounded) {
            ([], _) => Vec::new(),
            ([_], Rounded::Down) => {
                let later = data.observations().iter().map(|row| row.last()).filter(|&t| t > 0.0);
                later.reduce(f64::min).map(|end| Period { start: 0.0, end }).into_iter().collect()
            }
            (&[(end, _)], Rounded::Up) => vec![Period { start: 0.0, end }],
            _ => place(points, rounded, all, data),
        };
        (periods, rounded)
    }
}

/// The periods of two or more points.
fn place(points: &[(f64, f64)], rounded: Rounded, all: bool, data: &Dataset) -> Vec<Period> {
    let mut gaps: Vec<f64> = points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    let step = step(&gaps, points);
    // The events that each gap would hold, if it were their period.
    let held = if rounded == Rounded::Up { &points[1..] } else { points };
    let is_uneven = points.len() <= MOST_VISITS && is_uneven(&gaps, held, step);
    // The first point has no gap before it, and the last none after.
    let outer = match rounded {
        Rounded::Up if is_uneven && !are_alike(&gaps[..gaps.len().min(3)]) => points[0].0,
        Rounded::Up => step.filter(|_| !is_uneven).unwrap_or(gaps[0]),
        Rounded::Down => step.filter(|_| !is_uneven).unwrap_or(gaps[gaps.len() - 1]),
    };
    match rounded {
        Rounded::Up if points[0].0 <= ONE_STEP * outer => gaps.insert(0, points[0].0),
        Rounded::Up => gaps.insert(0, outer),
        Rounded::Down => gaps.push(outer),
    }

    let mut counts: Vec<f64> = points.iter().map(|point| point.1).collect();
    let usual = *counts.select_nth_unstable_by(points.len() / 2, f64::total_cmp).1;
    let (mut recorded, mut other_ends) = (Vec::new(), Vec::new());
    for (&(time, count), &gap) in points.iter().zip(&gaps).filter(|(point, _)| point.1 > 0.0) {
        let width = match step {
            Some(step) if !is_uneven && gap > ONE_STEP * step => step,
            None if !is_uneven && !all && count < SPIKE * usual => continue,
            _ => gap,
        };
        if width > NARROWEST * time {
            recorded.push(time);
            other_ends.push(if rounded == Rounded::Up { time - width } else { time + width });
        }
    }
    round_off::align(&mut other_ends, data);
    let period = |(&a, b): (&f64, f64)| Period { start: a.min(b).max(0.0), end: a.max(b) };
    recorded.iter().zip(other_ends).map(period).collect()
}

/// The lattice's smallest common step, or else the largest of which all gaps are multiples.
fn step(gaps: &[f64], points: &[(f64, f64)]) -> Option<f64> {
    let mut sorted = gaps.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let common = sorted.len().div_ceil(4).max(3);
    if let Some(run) = sorted.windows(common).find(|run| run[common - 1] <= SAME_STEP * run[0]) {
        return Some(run[common / 2]);
    }
    let finest = FINEST_STEP * points[points.len() / 2].0;
    let mut divisor = sorted[0];
    for &gap in [points[0].0].iter().chain(&sorted) {
        // An outlying gap is too long for its remainder to mean anything.
        let mut multiple = if gap * FINEST_STEP > divisor { divisor } else { gap };
        loop {
            let remainder = (multiple - (multiple / divisor).round() * divisor).abs();
            if divisor < finest {
                return None;
            } else if remainder < 1e-3 * finest {
                break;
            }
            (multiple, divisor) = (divisor, remainder);
        }
    }
    Some(divisor)
}

/// Whether long gaps are periods of their own, as between visits at 3, 6, 12 and 24 months, and
/// not stretches of an even lattice in which nothing happened.
///
/// In a gap of `m` steps, `d` events would all fall on one of them with chance `m^(1 − d)`.
fn is_uneven(gaps: &[f64], held: &[(f64, f64)], step: Option<f64>) -> bool {
    let evidence = gaps.iter().zip(held).filter(|(_, point)| point.1 > 0.0).map(|(gap, point)| {
        let steps = step.map_or(ODDS_FOR_UNEVEN, |step| gap / step);
        // Chance ties add up to `ln(m) / m` a gap, which is below a half.
        if steps > ONE_STEP { (point.1 - 1.0) * steps.ln() - 0.5 } else { 0.0 }
    });
    evidence.sum::<f64>() > ODDS_FOR_UNEVEN.ln()
}

/// Whether these lengths are all one step.
pub(super) fn are_alike(lengths: &[f64]) -> bool {
    let longest = lengths.iter().copied().fold(0.0, f64::max);
    lengths.iter().all(|length| longest <= SAME_STEP * length)
}
