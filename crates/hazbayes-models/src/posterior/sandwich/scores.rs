//! Each row's score and information at the posterior mean, in the [`Directions`].

use hazbayes_data::{Censoring, Dataset};
use nalgebra::DMatrix;

use super::directions::Directions;
use crate::{Posterior, Structure};

/// A hazard to the power γ is kept above this share of that at its cell's anchor.
const LEAST_RATIO: f64 = 1e-6;

/// A vector of which few elements are in use.
pub(super) struct Sparse {
    values: Vec<Option<f64>>,
    used: Vec<usize>,
}

impl Sparse {
    pub fn new(size: usize) -> Self {
        Self { values: vec![None; size], used: Vec::new() }
    }

    pub fn add(&mut self, index: usize, value: f64) {
        if self.values[index].is_none() {
            self.used.push(index);
        }
        *self.values[index].get_or_insert(0.0) += value;
    }

    fn entries(&self) -> impl Iterator<Item = (usize, f64)> {
        self.used.iter().map(|&index| (index, self.values[index].unwrap_or(0.0)))
    }

    fn add_multiple(&mut self, factor: f64, other: &Self) {
        other.entries().for_each(|(index, value)| self.add(index, factor * value));
    }

    /// Adds a multiple of its outer product to a matrix, and becomes zero.
    pub fn drain_square_into(&mut self, factor: f64, sum: &mut DMatrix<f64>) {
        for (j, b) in self.entries() {
            self.entries().for_each(|(i, a)| sum[(i, j)] += factor * a * b);
        }
        self.used.drain(..).for_each(|index| self.values[index] = None);
    }
}

pub(super) struct Scorer<'a> {
    structure: &'a Structure,
    data: &'a Dataset,
    directions: &'a Directions,
    information: &'a mut DMatrix<f64>,
    /// Each cell's mean log hazard.
    levels: Vec<f64>,
    covariates: Vec<f64>,
    gradient: Sparse,
}

impl<'a> Scorer<'a> {
    pub fn new(
        posterior: &'a Posterior,
        data: &'a Dataset,
        directions: &'a Directions,
        information: &'a mut DMatrix<f64>,
    ) -> Self {
        let structure = posterior.structure();
        let cells = structure.scales.strata() * structure.grid.intervals();
        let first = posterior.offsets[structure.scales.covariates()];
        let levels = posterior.summaries()[first..][..cells].iter().map(|cell| cell.mean).collect();
        let (covariates, gradient) = (Vec::new(), Sparse::new(directions.len()));
        Self { structure, data, directions, information, levels, covariates, gradient }
    }

    /// Adds `times` a row's score to `score`, and its information to the total.
    ///
    /// With `g` the gradient of the log hazard, an exact event has information `γ g g′`, and time
    /// at risk `(1 − γ) g g′` for each expected event. Within a period or a bracket, `g` is taken at
    /// its mean.
    pub fn add(&mut self, row: usize, times: f64, score: &mut Sparse) {
        let Self { data, directions, structure: Structure { grid, .. }, .. } = *self;
        let (seen, gamma) = (data.observations()[row], directions.gamma);
        self.covariates.clear();
        self.covariates.extend(data.covariates().iter().map(|column| column[row]));
        let mut settle = |scorer: &mut Self, slope: f64, curvature: f64| {
            score.add_multiple(times * slope, &scorer.gradient);
            scorer.gradient.drain_square_into(data.weights()[row] * curvature, scorer.information);
        };

        let (span, mut expected) = (grid.span(seen.entry(), seen.left()), 0.0);
        for k in span.clone() {
            let exposure = grid.overlap(k, seen.entry(), seen.left());
            expected += self.add_gradient(row, k, Some(exposure));
            if k + 1 == span.end || directions.periods[k + 1] != directions.periods[k] {
                settle(self, -1.0, (1.0 - gamma) / expected.max(f64::MIN_POSITIVE));
                expected = 0.0;
            }
        }
        match seen.censoring() {
            Censoring::Right => {}
            Censoring::Exact => {
                self.add_gradient(row, grid.interval_of(seen.right()), None);
                settle(self, 1.0, gamma);
            }
            Censoring::Left | Censoring::Interval => {
                let (from, to) = (seen.left(), seen.right());
                let part = |k| self.add_gradient(row, k, Some(grid.overlap(k, from, to)));
                let total = grid.span(from, to).map(part).sum::<f64>().max(1e-100);
                let slope = total.exp_m1().recip();
                settle(self, slope, slope * (1.0 + slope - (1.0 - gamma) / total));
            }
        }
    }

    /// Adds the gradient of a row's expected events over an exposure in an interval, and returns
    /// them. With no exposure it adds the gradient of the log hazard.
    fn add_gradient(&mut self, row: usize, k: usize, exposure: Option<f64>) -> f64 {
        let Directions { gamma, coefficients, periods, of_effect, .. } = self.directions;
        let stratum = self.data.strata()[row] as usize;
        let level = self.levels[stratum * periods.len() + k];
        let anchor = self.structure.scales.anchor(stratum, k);
        let distances = self.covariates.iter().zip(anchor).map(|(z, at)| z - at);
        let unit = (-gamma * level).exp();
        let effect: f64 = distances.clone().zip(&coefficients[k]).map(|(z, b)| unit * z * b).sum();
        let change = (gamma * effect).max(LEAST_RATIO - 1.0);
        let shift = if *gamma == 0.0 { effect } else { change.ln_1p() / gamma };
        let offset = self.data.offsets().map_or(0.0, |offsets| offsets[row]);
        let amount = exposure.map_or(1.0, |time| time * (level + shift + offset).exp());
        let by_level = amount / (1.0 + change);
        self.gradient.add(self.directions.of_baseline(stratum, periods[k]), by_level);
        for (distance, &direction) in distances.zip(&of_effect[periods[k]]) {
            self.gradient.add(direction, by_level * unit * distance);
        }
        amount
    }
}
