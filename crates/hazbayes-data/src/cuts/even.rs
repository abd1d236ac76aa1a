//! Cuts that divide follow-up evenly by the detail that it deserves.

use super::EventTimes;

/// Ranges lie on a lattice if they have fewer than this many distinct ends for each right end.
const ENDS_ON_A_LATTICE: f64 = 1.6;

/// Cuts about one unit of [`EventTimes::detail_by`] apart, or further if that would make more than
/// about `most` intervals. Ranges on a coarse lattice get a cut at every end.
pub(super) fn cuts(events: &EventTimes, most: usize) -> Vec<f64> {
    let (whole, times, all) =
        (events.detail_by(f64::INFINITY), &events.ends().times, &events.shared.times);
    let is_lattice =
        events.has_ranges() && (all.len() as f64) < ENDS_ON_A_LATTICE * times.len() as f64 + 1.0;
    if is_lattice && all.len() < most.min(whole as usize * 2) {
        return all.clone();
    }
    let mut spacing = (whole / most as f64).max(1.0);
    loop {
        let (mut cuts, mut reached, mut next) = (between(events, 0, spacing), 0.0, 0);
        while whole > reached + spacing && next < times.len() {
            let fits = |&time: &f64| events.detail_by(time) <= reached + spacing;
            next += times[next..].partition_point(fits).max(1);
            cuts.extend(between(events, next, spacing));
            reached = events.detail_by(times[next - 1]);
        }
        if cuts.len() < most {
            return cuts;
        }
        spacing *= 1.1;
    }
}

/// The cuts that part the first `count` event times from the rest: one in the middle of a short
/// gap, and one near each end of a long one.
///
/// An interval that ended at an event would always have one at its very end. Where the covariates of
/// those at risk drift with time, that biases their effects.
fn between(events: &EventTimes, count: usize, spacing: f64) -> Vec<f64> {
    let times = &events.ends().times;
    let (before, after) = (count.checked_sub(1).map(|i| times[i]), times.get(count).copied());
    let (from, to) = (before.unwrap_or(events.range.0), after.unwrap_or(events.range.1));
    let margin = 0.25 * spacing * events.time_for_a_unit();
    let cuts = match to - from > 4.0 * margin {
        true => [before.map(|time| time + margin), after.map(|time| time - margin)],
        false => [before.map(|time| 0.5 * (time + to)), None],
    };
    cuts.into_iter().flatten().map(|cut| events.outside_ranges(cut)).collect()
}
