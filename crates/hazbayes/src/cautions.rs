//! Features of the data that bias a fit, however well it converges.

use std::collections::HashSet;

use hazbayes_data::{Censoring, Dataset};

use crate::Error;
use crate::format::significant;

/// Rounded times move a log hazard ratio by a fraction that is of the order of the tied share.
const MOST_TIED_SHARE: f64 = 0.1;
/// With fewer events than this, chance outweighs the bias from rounding.
const FEWEST_EVENTS_FOR_TIES: f64 = 20.0;
/// With fewer strata than this, chance outweighs the bias from their being small.
const STRATA_THAT_BIAS: usize = 20;
const SMALL_STRATUM: f64 = 15.0;
const TINY_STRATUM: f64 = 4.0;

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

/// The mean number of subjects in a stratum, if there are effects and many strata to bias them.
fn stratum_size(data: &Dataset) -> Option<f64> {
    let mut seen = HashSet::new();
    let is_new = |&row: &usize| {
        data.subjects().is_none_or(|subjects| seen.insert((subjects[row], data.strata()[row])))
    };
    (data.stratum_count() >= STRATA_THAT_BIAS && !data.covariates().is_empty()).then(|| {
        (0..data.rows()).filter(is_new).map(|row| data.weights()[row]).sum::<f64>()
            / data.stratum_count() as f64
    })
}

fn strata_problem(data: &Dataset, least_size: f64) -> Option<String> {
    stratum_size(data).filter(|&size| size < least_size).map(|size| {
        format!(
            "{} strata average only {} subjects each. Every stratum's baseline is estimated, not \
             conditioned away as in Cox's partial likelihood, so effects can be biased by several \
             standard errors. Merge the strata, or leave them out",
            data.stratum_count(),
            significant(size, 2)
        )
    })
}

fn small_strata(data: &Dataset) -> Option<String> {
    strata_problem(data, SMALL_STRATUM).map(|problem| format!("The {problem}."))
}

/// Refuses matched pairs and the like, for which no choice of cuts can be trusted.
pub(crate) fn refuse_tiny_strata(data: &Dataset) -> Result<(), Error> {
    strata_problem(data, TINY_STRATUM).map_or(Ok(()), |problem| {
        Err(Error::invalid(format!("the {problem}; or set `intervals` to fit them all the same")))
    })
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
