//! The Aalen-Johansen estimate of state probabilities.

use crate::{Dataset, Stay};

/// The share of subjects in each state over time, estimated with no model by Aalen and Johansen's
/// (1978) product-limit method. It allows weights and delayed entry.
///
/// An event between two visits is placed midway, which is only an approximation.
///
/// ```
/// use hazbayes_data::{Dataset, Observation, StateEstimate, Stay};
///
/// let rows = [(1.0, Some(1)), (2.0, None), (3.0, Some(2)), (4.0, None)];
/// let times = rows.map(|(time, to)| Observation::followed(0.0, time, to.is_some()).unwrap());
/// let data = Dataset::new(times.to_vec(), vec![]).unwrap();
/// let stays = rows.map(|(_, to)| Stay { from: 0, to });
/// let estimate = StateEstimate::new(&data, stays.into_iter().enumerate(), 3, (0, 0.0));
/// assert_eq!(estimate.at(3.5).probabilities, [0.375, 0.25, 0.375]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct StateEstimate {
    /// The estimate at the start, and then after each time at which someone moves.
    pub steps: Vec<StateStep>,
    /// The last time at which anyone is observed, or the start if that is later.
    pub end: f64,
}

/// A [`StateEstimate`] from one time until the next.
#[derive(Clone, Debug, PartialEq)]
pub struct StateStep {
    /// The time.
    pub time: f64,
    /// The probability of each state.
    pub probabilities: Vec<f64>,
    /// Their standard errors, by Greenwood's formula.
    pub errors: Vec<f64>,
}

/// Something that happens to a row. At one time, they happen in this order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Change {
    Leaves,
    Enters,
    /// The end of a row that has no length.
    LeavesAtOnce,
}

impl StateEstimate {
    /// The estimate from some rows of `data`, each with its stay, for those who are in one of the
    /// `states` at a given time.
    ///
    /// # Panics
    /// If there is no such row or state.
    pub fn new(
        data: &Dataset,
        rows: impl IntoIterator<Item = (usize, Stay)>,
        states: usize,
        (state, start): (usize, f64),
    ) -> Self {
        let (mut changes, mut end) = (Vec::new(), start);
        for (row, stay) in rows {
            let (seen, weight) = (data.observations()[row], data.weights()[row]);
            let exit = seen.left().midpoint(seen.last());
            let leaves = if exit > seen.entry() { Change::Leaves } else { Change::LeavesAtOnce };
            changes.extend([
                ((seen.entry(), Change::Enters), stay, weight),
                ((exit, leaves), stay, weight),
            ]);
            end = end.max(exit);
        }
        changes.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("times are numbers"));

        let mut current = Occupation::new(states, state);
        let (mut steps, mut at_risk) = (vec![current.step(start)], vec![0.0; states]);
        for together in changes.chunk_by(|a, b| a.0 == b.0) {
            let (moment @ (time, change), mut moves) = (together[0].0, Vec::new());
            if change != Change::Enters && moment > (start, Change::Enters) {
                moves.extend(together.iter().filter_map(|(_, s, w)| Some((s.from, s.to?, *w))));
            }
            if !moves.is_empty() {
                current.advance(&moves, &at_risk);
                steps.push(current.step(time));
            }
            for (_, stay, weight) in together {
                at_risk[stay.from] += if change == Change::Enters { *weight } else { -weight };
            }
        }
        Self { steps, end }
    }

    /// The estimate at a time.
    pub fn at(&self, time: f64) -> &StateStep {
        &self.steps[self.steps.partition_point(|step| step.time <= time).max(1) - 1]
    }
}

/// The probabilities, and their covariance matrix.
struct Occupation {
    probabilities: Vec<f64>,
    covariance: Vec<Vec<f64>>,
}

impl Occupation {
    fn new(states: usize, start: usize) -> Self {
        let probabilities = (0..states).map(|state| f64::from(state == start)).collect();
        Self { probabilities, covariance: vec![vec![0.0; states]; states] }
    }

    fn step(&self, time: f64) -> StateStep {
        let errors = self.covariance.iter().enumerate().map(|(j, row)| row[j].max(0.0).sqrt());
        StateStep { time, probabilities: self.probabilities.clone(), errors: errors.collect() }
    }

    /// Applies moves, each from one state to another with its weight, that happen at one time.
    fn advance(&mut self, moves: &[(usize, usize, f64)], at_risk: &[f64]) {
        let states = 0..at_risk.len();
        let unit = |from| states.clone().map(|to| f64::from(from == to)).collect::<Vec<_>>();
        let mut shares: Vec<Vec<f64>> = states.clone().map(unit).collect();
        for &(from, to, weight) in moves {
            shares[from][to] += weight / at_risk[from];
            shares[from][from] -= weight / at_risk[from];
        }
        let carry = |row: &Vec<f64>| -> Vec<f64> {
            let into = |to: usize| row.iter().zip(&shares).map(|(p, share)| p * share[to]).sum();
            states.clone().map(into).collect()
        };
        let halfway: Vec<Vec<f64>> = self.covariance.iter().map(carry).collect();
        let column = |j: usize| carry(&halfway.iter().map(|row| row[j]).collect());
        self.covariance = states.clone().map(column).collect();
        // Those at risk in each state are shared out as a multinomial sample.
        for from in states.clone().filter(|&from| shares[from][from] < 1.0) {
            let (share, scale) = (&shares[from], self.probabilities[from].powi(2) / at_risk[from]);
            for (j, row) in self.covariance.iter_mut().enumerate() {
                for (k, cell) in row.iter_mut().enumerate() {
                    *cell += scale * share[j] * (f64::from(j == k) - share[k]);
                }
            }
        }
        self.probabilities = carry(&self.probabilities);
    }
}
