use hazbayes_mcmc::dot;

/// A cell's share of the parameters.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cell {
    /// The log hazard `x` at the anchor.
    pub(super) log_hazard: f64,
    /// `c = e^(γx)`.
    pub(super) power: f64,
    /// The linear predictor of the anchor.
    pub(super) centre: f64,
}

/// The parameters in sampler units. A subject with linear predictor `η = b'z` has the hazard
/// `eˣ (1 + t)^(1/γ)`, where `t = γ (η − centre) / c`.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) cells: Vec<Cell>,
    pub(super) coefficients: Vec<f64>,
    pub(super) gamma: f64,
}

impl State {
    pub(super) fn new(cells: usize, covariates: usize) -> Self {
        Self {
            cells: vec![Cell::default(); cells],
            coefficients: vec![0.0; covariates],
            gamma: 0.0,
        }
    }

    pub(super) fn set_centres(&mut self, anchors: &[f64]) {
        let p = self.coefficients.len();
        for (index, cell) in self.cells.iter_mut().enumerate() {
            cell.centre = dot(&self.coefficients, &anchors[index * p..]);
        }
    }
}

impl Cell {
    #[inline]
    pub(super) fn set_log_hazard(&mut self, log_hazard: f64, gamma: f64) {
        self.log_hazard = log_hazard;
        self.power = if gamma == 0.0 { 1.0 } else { (gamma * log_hazard).exp() };
    }

    #[inline]
    pub(super) fn hazard(&self, gamma: f64) -> f64 {
        match gamma {
            1.0 => self.power,
            0.5 => self.power * self.power,
            _ => self.log_hazard.exp(),
        }
    }
}

/// Derivatives with respect to each cell's log hazard and to each coefficient.
#[derive(Debug)]
pub(super) struct Slopes<'a> {
    pub(super) cells: &'a mut [f64],
    pub(super) coefficients: &'a mut [f64],
}
