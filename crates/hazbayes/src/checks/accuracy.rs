//! Predicted survival against what happened by a time: the Brier score and calibration.

use hazbayes_data::{Dataset, SurvivalEstimate};
use serde::Serialize;

use super::Obstacle;
use super::risk_sets::{RiskSets, at_risk_after};

const MOST_GROUPS: usize = 10;
/// The rows are grouped by prediction so that a group has about this many events, or more.
const EVENTS_IN_A_GROUP: f64 = 25.0;

/// The mean squared difference between predicted survival and whether the subject survived.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Brier {
    /// The time.
    pub time: f64,
    /// The score. Lower is better.
    pub mean: f64,
    /// The score of giving everyone these data's own Kaplan-Meier estimate.
    pub without_covariates: f64,
}

/// Predicted against observed survival at one time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Calibration {
    /// The time.
    pub time: f64,
    /// Over all subjects.
    #[serde(flatten)]
    pub overall: Agreement,
    /// In groups of about equal size, from the lowest predicted survival to the highest.
    pub groups: Vec<Agreement>,
}

/// Predicted against observed survival in some subjects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Agreement {
    /// The mean predicted survival.
    pub predicted: f64,
    /// The Kaplan-Meier estimate, or Turnbull's.
    pub observed: f64,
    /// The lower end of a confidence interval for `observed`; NaN where there is none.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
}

/// What one time gives, or why it does not.
pub(super) type Measures = (Result<Brier, Obstacle>, Result<Calibration, Obstacle>);

/// The data as seen from `given` up to `time`.
pub(super) struct Horizon<'a> {
    pub data: &'a Dataset,
    /// None if events are known only to lie between visits.
    pub sets: Option<&'a RiskSets<'a>>,
    pub given: f64,
    pub time: f64,
    /// Whether anyone first comes under observation after `given`.
    pub has_late_entry: bool,
    /// Each row's predicted survival.
    pub predicted: Vec<f64>,
    /// Intervals reach this many standard errors to each side; NaN for none.
    pub z: f64,
}

/// The rows whose outcome at the time is known, weighted to stand for all.
struct Outcomes {
    /// Each such row's predicted survival, whether it survived, and its weight. Those add up to 1.
    known: Vec<(f64, bool, f64)>,
    survival: f64,
    log_variance: f64,
}

impl Horizon<'_> {
    /// The failures share each fall of the Kaplan-Meier curve, and those still at risk share what
    /// is left. That is weighting by the inverse probability of being under observation, which
    /// allows for censoring and for delayed entry alike. `None` if nobody is followed that far.
    fn outcomes(&self, rows: &[usize]) -> Option<Outcomes> {
        let (sets, weights) = (self.sets?, self.data.weights());
        let counted = sets.between(self.given, self.time);
        let estimate = sets.kaplan_meier(rows, counted.clone());
        let (mut known, mut survivors) = (Vec::new(), 0.0);
        for &row in rows {
            let (seen, end) = (&self.data.observations()[row], sets.spans[row].end as usize);
            if seen.has_event() && counted.contains(&(end - 1)) {
                let fall = estimate.falls[end - 1 - counted.start];
                known.push((self.predicted[row], false, weights[row] * fall));
            } else if at_risk_after(seen) < self.time && self.time <= seen.last() {
                known.push((self.predicted[row], true, weights[row]));
                survivors += weights[row];
            }
        }
        let survived = known.iter_mut().filter(|(_, survived, _)| *survived);
        survived.for_each(|(_, _, weight)| *weight *= estimate.survival / survivors);
        let (survival, log_variance) = (estimate.survival, estimate.log_variance);
        (survivors > 0.0 || survival < 1e-9).then_some(Outcomes { known, survival, log_variance })
    }

    pub fn measures(&self) -> Measures {
        let (rows, beyond) = (self.all_rows(), Obstacle::BeyondFollowUp(self.time));
        let outcomes = self.outcomes(&rows);
        let brier = outcomes.as_ref().map(|outcomes| self.brier(outcomes));
        let brier =
            brier.ok_or(if self.sets.is_some() { beyond.clone() } else { Obstacle::Brackets });
        if self.sets.is_none() && self.has_late_entry {
            return (brier, Err(Obstacle::BracketsWithLateEntry));
        }
        let overall = self.agreement(&rows, outcomes);
        (brier, overall.map(|overall| self.calibration(rows, overall)).ok_or(beyond))
    }

    fn brier(&self, Outcomes { known, survival, .. }: &Outcomes) -> Brier {
        let error = |&(predicted, survived, weight): &(f64, bool, f64)| {
            weight * (f64::from(survived) - predicted).powi(2)
        };
        let mean = known.iter().map(error).sum();
        Brier { time: self.time, mean, without_covariates: survival * (1.0 - survival) }
    }

    fn calibration(&self, rows: Vec<usize>, overall: Agreement) -> Calibration {
        let weight = |&row: &usize| self.data.weights()[row];
        let has_failed = |row: &&usize| self.data.observations()[**row].right() <= self.time;
        let events: f64 = rows.iter().filter(has_failed).map(weight).sum();
        let count = ((events / EVENTS_IN_A_GROUP) as usize).clamp(2, MOST_GROUPS);

        // A subject counts once, by the row that it starts or ends with.
        let mut ordered: Vec<(f64, f64)> =
            self.representatives(&rows).map(|row| (self.predicted[row], weight(&row))).collect();
        let limits = super::quantiles(&mut ordered, count);
        let mut groups = vec![Vec::new(); limits.len() + 1];
        for row in rows {
            groups[limits.partition_point(|&limit| limit < self.predicted[row])].push(row);
        }
        let groups =
            groups.iter().filter_map(|rows| self.agreement(rows, self.outcomes(rows))).collect();
        Calibration { time: self.time, overall, groups }
    }

    fn all_rows(&self) -> Vec<usize> {
        let rows = self.data.observations();
        (0..rows.len()).filter(|&row| rows[row].last() > self.given || self.given == 0.0).collect()
    }

    /// Without late entry, those at risk at the start. With it, every row.
    fn representatives(&self, rows: &[usize]) -> impl Iterator<Item = usize> + Clone {
        let starts = |row: &usize| self.data.observations()[*row].entry() <= self.given;
        rows.iter().copied().filter(move |row| self.has_late_entry || starts(row))
    }

    fn agreement(&self, rows: &[usize], outcomes: Option<Outcomes>) -> Option<Agreement> {
        let weights = self.representatives(rows).map(|row| (row, self.data.weights()[row]));
        let total: f64 = weights.clone().map(|(_, weight)| weight).sum();
        let mut predicted = weights.map(|(row, w)| self.predicted[row] * w).sum::<f64>() / total;
        let (observed, log_variance) = match self.sets {
            None => (self.turnbull(rows)?, f64::NAN),
            Some(_) => {
                let Outcomes { known, survival, log_variance } = outcomes?;
                // Late entrants are survivors, so their plain mean would be too hopeful.
                if self.has_late_entry {
                    predicted = known.iter().map(|(predicted, _, weight)| predicted * weight).sum();
                }
                (survival, log_variance)
            }
        };
        let reach = if log_variance.is_finite() { self.z * log_variance.sqrt() } else { f64::NAN };
        let [lower, upper] = [-reach, reach].map(|step| (observed * step.exp()).clamp(0.0, 1.0));
        (total > 0.0).then_some(Agreement { predicted, observed, lower, upper })
    }

    /// The data do not say how a fall is spread over its bracket, so it is taken to be even.
    fn turnbull(&self, rows: &[usize]) -> Option<f64> {
        let estimate = SurvivalEstimate::of_rows(self.data, rows.iter().copied(), self.given);
        let before = estimate.at(self.time);
        let step = estimate.steps.iter().find(|step| step.from < self.time && self.time < step.to);
        let fallen = step.map_or(0.0, |step| {
            (before - step.survival) * (self.time - step.from) / (step.to - step.from)
        });
        (self.time <= estimate.end || before < 1e-9).then_some(before - fallen)
    }
}
