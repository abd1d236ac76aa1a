//! Features of the data that bias a fit, however well it converges.

use hazbayes_data::{Censoring, Dataset};

use crate::format::significant;

/// Rounded times move a log hazard ratio by a fraction that is of the order of the tied share.
const MOST_TIED_SHARE: f64 = 0.1;
/// With fewer events than this, chance outweighs the bias from rounding.
const FEWEST_EVENTS_FOR_TIES: f64 = 20.0;
const FEWEST_EVENTS_IN_A_STRATUM: f64 = 5.0;

/// A note for each such feature of `data`.
pub(crate) fn cautions(data: &Dataset) -> Vec<String> {
    [heavy_ties(data), small_strata(data)].into_iter().flatten().collect()
}

fn heavy_ties(data: &Dataset) -> Option<String> {
    let share = tied_share(data);
    (share > MOST_TIED_SHARE && data.events() >= FEWEST_EVENTS_FOR_TIES).then(|| {
        format!(
            "Event times are heavily tied: on average, an event shares its time with {:.0}% of \
             those at risk. The times are taken as exact, which biases the fit if they were \
             rounded. If so, give the two ends of each event's range, with type=\"interval2\".",
            100.0 * share
        )
    })
}

fn small_strata(data: &Dataset) -> Option<String> {
    let strata = data.stratum_count();
    let events = data.events() / strata as f64;
    (strata > 1 && events < FEWEST_EVENTS_IN_A_STRATUM && !data.covariates().is_empty()).then(
        || {
            format!(
                "The {strata} strata average only {} events each. Every stratum's baseline is \
             estimated, not conditioned away as in Cox's partial likelihood, so with this few the \
             effects can be badly biased. Merge the strata, or leave them out.",
                significant(events, 2)
            )
        },
    )
}

/// The mean over events of the share of those at risk who have another event at that very time.
fn tied_share(data: &Dataset) -> f64 {
    let rows = || data.observations().iter().zip(data.weights());
    let exact = rows().filter(|(row, _)| row.censoring() == Censoring::Exact);
    let mut events: Vec<_> = exact.map(|(row, &weight)| (row.right(), weight)).collect();
    events.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let ties: Vec<(f64, f64)> = (events.chunk_by(|a, b| a.0 == b.0))
        .map(|tie| (tie[0].0, tie.iter().map(|event| event.1).sum()))
        .filter(|&(_, count)| count > 1.0)
        .collect();

    let after = |time: f64| ties.partition_point(|tie| tie.0 <= time);
    let mut changes = vec![0.0; ties.len() + 1];
    for (row, weight) in rows() {
        // Rounding down puts events at time 0, when all who start then are at risk.
        changes[if row.entry() > 0.0 { after(row.entry()) } else { 0 }] += weight;
        changes[after(row.last())] -= weight;
    }
    let (mut at_risk, mut total) = (0.0, 0.0);
    for (&(_, count), change) in ties.iter().zip(changes) {
        at_risk += change;
        total += count * (count - 1.0) / count.max(at_risk);
    }
    total / data.events()
}
