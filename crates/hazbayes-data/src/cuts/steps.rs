//! Times at which events abruptly become commoner or rarer, such as a late onset.

use std::ops::Range;

use super::EventTimes;

/// Twice the log-likelihood ratio that makes a step, well above what chance gives.
const EVIDENCE: f64 = 20.0;
/// A smaller change in the rate of events is left to the even cuts.
const LEAST_RATIO: f64 = 1.6;
const FEWEST_EVENTS_IN_A_WINDOW: f64 = 30.0;
const MOST_DEPTH: usize = 4;

/// The steps, strongest first. They are sought within windows short enough for a smooth hazard to
/// look flat, in two sets that overlap so that no step is hidden on an edge.
pub(super) fn cuts(events: &EventTimes) -> impl Iterator<Item = f64> {
    let (ends, total) = (events.ends(), events.ends().total());
    let halves = 2 * total.powf(0.25).min(total / FEWEST_EVENTS_IN_A_WINDOW).max(1.0) as usize;
    let edge = |k: usize| match k {
        0 => 0,
        _ if k == halves => ends.times.len(),
        _ => ends.quantile(k, halves).map_or(0, |index| index + 1),
    };
    let mut steps = Vec::new();
    for k in 0..halves - 1 {
        let members = edge(k)..edge(k + 2);
        let from = members.start.checked_sub(1).map_or(events.range.0, |i| ends.times[i]);
        let to = match members.end {
            end if end == ends.times.len() => events.range.1,
            end => ends.times[end.max(1) - 1],
        };
        split(events, members, (from, to), MOST_DEPTH, &mut steps);
    }
    steps.sort_by(|a, b| b.0.total_cmp(&a.0));
    steps.into_iter().map(|(_, time)| time)
}

/// Binary segmentation of the events `members`, which lie in `(from, to]`.
fn split(
    events: &EventTimes,
    members: Range<usize>,
    (from, to): (f64, f64),
    depth: usize,
    steps: &mut Vec<(f64, f64)>,
) {
    let ends = events.ends();
    let count = ends.first(members.end) - ends.first(members.start);
    let mut best = (EVIDENCE, None);
    for index in members.clone().filter(|_| depth > 0) {
        for (cut, first_after) in
            [(just_before(events, index), index), (ends.times[index], index + 1)]
        {
            let (found, expected) = (
                (ends.first(first_after) - ends.first(members.start)) / count,
                (cut - from) / (to - from),
            );
            // Pearson's statistic, doubled, bounds the evidence and needs no logarithm.
            let bound = 2.0 * count * (found - expected).powi(2) / (expected * (1.0 - expected));
            if from < cut && cut < to && bound > best.0 {
                let term = |p: f64, q: f64| if p > 0.0 { p * (p / q).ln() } else { 0.0 };
                let evidence =
                    2.0 * count * (term(found, expected) + term(1.0 - found, 1.0 - expected));
                let ratio = found * (1.0 - expected) / (expected * (1.0 - found));
                // The margin lets the first of two equal candidates win, whatever the rounding.
                if evidence > best.0 * (1.0 + 1e-9) && ratio.max(ratio.recip()) > LEAST_RATIO {
                    best = (evidence, Some((cut, first_after)));
                }
            }
        }
    }
    if let (evidence, Some((cut, first_after))) = best {
        steps.push((evidence as f32 as f64, cut));
        split(events, members.start..first_after, (from, cut), depth - 1, steps);
        split(events, first_after..members.end, (cut, to), depth - 1, steps);
    }
}

/// Where a run of events that begins with this one might start: as long before it as the next one
/// is after, or at the first end of a range since the event before. Unless a long gap comes first, it is the
/// time of the event before, so that a tie gets no interval to itself.
fn just_before(events: &EventTimes, index: usize) -> f64 {
    let (times, all) = (&events.ends().times, &events.shared.times);
    let (time, previous) = (times[index], index.checked_sub(1).map_or(0.0, |i| times[i]));
    let gap = times.get(index + 1).map_or(f64::INFINITY, |next| next - time);
    match events.has_ranges() {
        _ if 4.1 * gap > time - previous => previous,
        true => all[all.partition_point(|&end| end <= previous)],
        false => time - gap,
    }
}
