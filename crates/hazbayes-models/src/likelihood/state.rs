//! The parameters as the likelihood reads them, and its derivatives in them.

use hazbayes_mcmc::add_scaled;

use crate::simd::exp_each;

/// A cell's share of the parameters.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cell {
    /// The log hazard `x` at the anchor.
    pub(crate) log_hazard: f64,
    /// `c = e^(γx)`.
    pub(crate) power: f64,
    /// The linear predictor of the anchor.
    pub(crate) centre: f64,
    pub(crate) segment: usize,
}

/// The coefficients through time. A *segment* is a run of intervals over which none changes.
#[derive(Clone, Debug)]
pub(crate) struct Effects {
    pub(crate) segments: usize,
    /// The first interval of each segment, and then the number of intervals.
    pub(crate) edges: Vec<usize>,
    /// By segment and covariate.
    pub(crate) values: Vec<f64>,
    pub(crate) covariates: usize,
}

/// The parameters in sampler units. A subject with linear predictor `η = b'z` has the hazard
/// `eˣ (1 + t)^(1/γ)`, where `t = γ (η − centre) / c`, before its offset and group effects.
#[derive(Clone, Debug)]
pub(crate) struct State {
    pub(crate) cells: Vec<Cell>,
    pub(crate) effects: Effects,
    pub(crate) gamma: f64,
}

/// Derivatives in each cell's log hazard, and in each segment's coefficients.
#[derive(Clone, Debug)]
pub(crate) struct Slopes {
    pub(crate) cells: Vec<f64>,
    pub(crate) effects: Vec<f64>,
    /// Scratch space.
    pub(super) by_centre: Vec<f64>,
    covariates: usize,
}

impl Cell {
    #[inline]
    pub(crate) fn set_log_hazard(&mut self, log_hazard: f64, gamma: f64) {
        self.log_hazard = log_hazard;
        self.power = if gamma == 0.0 { 1.0 } else { (gamma * log_hazard).exp() };
    }
}

impl Effects {
    /// One segment of zeros, with room for `most_segments`.
    pub(crate) fn new(intervals: usize, covariates: usize, most_segments: usize) -> Self {
        let mut edges = vec![intervals; most_segments + 1];
        edges[0] = 0;
        Self { segments: 1, edges, values: vec![0.0; most_segments * covariates], covariates }
    }

    #[inline(always)]
    pub(crate) fn of(&self, segment: usize) -> &[f64] {
        &self.values[segment * self.covariates..][..self.covariates]
    }

    pub(crate) fn intervals_of(&self, segment: usize) -> std::ops::Range<usize> {
        self.edges[segment]..self.edges[segment + 1]
    }

    pub(crate) fn intervals(&self) -> usize {
        self.edges[self.segments]
    }

    pub(crate) fn copy_from(&mut self, other: &Self) {
        let used = other.segments * other.covariates;
        self.segments = other.segments;
        self.edges.copy_from_slice(&other.edges);
        self.values[..used].copy_from_slice(&other.values[..used]);
    }

    /// The greatest distance between these coefficients and the others, at any time.
    pub(crate) fn distance(&self, other: &Self) -> f64 {
        let (mut own, mut theirs, mut most) = (0, 0, 0.0);
        while own < self.segments && theirs < other.segments {
            let squares = self.of(own).iter().zip(other.of(theirs)).map(|(a, b)| (a - b).powi(2));
            most = squares.sum::<f64>().max(most);
            let ends = (self.edges[own + 1], other.edges[theirs + 1]);
            (own, theirs) =
                (own + usize::from(ends.0 <= ends.1), theirs + usize::from(ends.1 <= ends.0));
        }
        most.sqrt()
    }
}

impl State {
    pub(crate) fn new(cells: usize, effects: Effects) -> Self {
        Self { cells: vec![Cell::default(); cells], effects, gamma: 0.0 }
    }

    /// Writes each cell's hazard: at the anchor, or at `η = 0` when γ = 0, where hazards are
    /// products.
    pub(super) fn write_hazards(&self, hazards: &mut Vec<f64>) {
        let (cells, gamma) = (self.cells.iter(), self.gamma);
        hazards.clear();
        hazards.extend(cells.map(|cell| cell.log_hazard - f64::from(gamma == 0.0) * cell.centre));
        exp_each(hazards);
    }
}

impl Slopes {
    pub(crate) fn new(state: &State) -> Self {
        let State { cells, effects, .. } = state;
        let covariates = effects.covariates;
        Self {
            cells: vec![0.0; cells.len()],
            effects: vec![0.0; effects.values.len()],
            by_centre: Vec::new(),
            covariates,
        }
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, segment: usize) -> &mut [f64] {
        &mut self.effects[segment * self.covariates..][..self.covariates]
    }

    /// Adds `factor` times the covariates `z` to the slopes of a cell's coefficients.
    #[inline]
    pub(crate) fn add_effect(&mut self, cell: &Cell, factor: f64, z: &[f64]) {
        add_scaled(self.of(cell.segment), factor, z);
    }
}
