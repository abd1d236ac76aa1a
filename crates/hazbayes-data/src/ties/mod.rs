//! Times that were recorded coarsely, such as in whole months, read as the periods they stand for.

mod group;
mod periods;

use periods::{Period, Tally};
use serde::{Deserialize, Serialize};

use crate::Dataset;

/// [`Ties::Auto`] groups times once reading them as exact would bias an estimate by about this
/// many standard errors.
const MOST_BIAS: f64 = 0.2;

/// How recorded event times are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ties {
    /// Grouped where reading them as exact would bias the fit, and otherwise exact, which is faster.
    #[default]
    Auto,
    /// An event happened at some time in the period that its recorded time stands for.
    Grouped,
    /// An event happened at its recorded time.
    Exact,
}

/// Which end of its period a recorded time is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rounded {
    /// The end.
    Up,
    /// The start, as events at time 0 show.
    Down,
}

/// The periods that recorded event times stand for.
///
/// ```
/// use hazbayes_data::{Dataset, Observation, Ties};
///
/// let visits = [3.0, 6.0, 12.0, 24.0].map(|time| Observation::followed(0.0, time, true).unwrap());
/// let data = Dataset::new(visits.to_vec(), vec![])?.with_weights(vec![20.0; 4])?;
/// let grouped = Ties::Auto.lattice(&data).unwrap().group(&data);
/// assert_eq!(grouped.observations()[3], Observation::interval(0.0, 12.0, 24.0)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Lattice {
    /// In order, and never overlapping.
    periods: Vec<Period>,
    rounded: Rounded,
}

/// An account of how times were grouped.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rounding {
    /// Which end of its period a recorded time is.
    pub direction: Rounded,
    /// The number of periods that hold events.
    pub periods: usize,
    /// Their length, if they all have about the same.
    pub step: Option<f64>,
    /// Rows whose event is in no period, and stays exact.
    pub exact_events: usize,
    /// Rows whose event was recorded at their own entry. Those who entered in the same period and
    /// survived it are not at risk in it, so these rows are not either.
    pub events_at_entry: usize,
}

impl Ties {
    /// The lattice on which to group `data`; none if its times are to be read as they stand.
    ///
    /// It rests on the response and the weights alone, so all models of one data set share it.
    pub fn lattice(self, data: &Dataset) -> Option<Lattice> {
        if self == Self::Exact {
            return None;
        }
        let tally = Tally::new(data);
        if self == Self::Auto && bias(&tally.events().collect::<Vec<_>>(), data) <= MOST_BIAS {
            return None;
        }
        let (periods, rounded) = tally.periods(data, self == Self::Grouped);
        let lattice = Lattice { periods, rounded };
        // Weights make ties too, among times that need not have been rounded.
        let grouped: Vec<_> = tally.events().filter(|e| lattice.period_of(e.0).is_some()).collect();
        let is_wanted = self == Self::Grouped || bias(&grouped, data) > MOST_BIAS;
        (is_wanted && !grouped.is_empty()).then_some(lattice)
    }
}

/// Roughly the bias, in standard errors, from taking these counts of events at their times as exact.
///
/// Relative errors in hazards and their ratios go with the share of those at risk who fail along
/// with an event; errors in times go with the share of the events that do. A relative standard
/// error goes with one over the root of the events.
fn bias(events: &[(f64, f64)], data: &Dataset) -> f64 {
    let (times, ties): (Vec<f64>, Vec<f64>) =
        events.iter().filter(|tie| tie.1 > 1.0).copied().unzip();
    let after = |time: f64| times.partition_point(|&tie| tie <= time);
    let mut changes = vec![0.0; ties.len() + 1];
    for (row, weight) in data.observations().iter().zip(data.counts()) {
        // All who start at time 0 are at risk of an event recorded then.
        changes[if row.entry() > 0.0 { after(row.entry()) } else { 0 }] += weight;
        changes[after(row.last())] -= weight;
    }
    let rows = data.observations().iter().zip(data.counts());
    let total: f64 = rows.filter(|(row, _)| row.has_event()).map(|(_, count)| count).sum();
    let (mut at_risk, mut of_those_at_risk, mut of_the_events) = (0.0, 0.0, 0.0);
    for (count, change) in ties.into_iter().zip(changes) {
        at_risk += change;
        of_those_at_risk += count * (count - 1.0) / count.max(at_risk);
        of_the_events += count * (count - 1.0) / total;
    }
    f64::max(of_those_at_risk, of_the_events) / total.max(1.0).sqrt()
}
