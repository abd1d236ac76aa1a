//! The log posterior at an unconstrained point.

use hazbayes_mcmc::{Gradient, LogDensity, add_scaled};

use super::chart::{Chart, Lift};
use super::conditional::log_normaliser;
use super::likelihood::Workspace;
use super::problem::{Problem, Walls};
use super::smooth::SmoothPrior;
use super::state::Slopes;

const GAMMA_STEP: f64 = 1e-6;

#[derive(Clone, Debug)]
pub(super) struct Density<'a> {
    pub(super) chart: Chart<'a>,
    workspace: Workspace,
    nudged: Vec<f64>,
    smooth: SmoothPrior,
    /// Switched off by tests that need the prior alone.
    pub(super) uses_data: bool,
}

impl<'a> Density<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, walls: Walls) -> Self {
        let (chart, workspace) = (Chart::new(problem, walls), problem.likelihood.workspace());
        Self {
            chart,
            workspace,
            nudged: Vec::new(),
            smooth: SmoothPrior::new(problem),
            uses_data: true,
        }
    }

    fn evaluate<const GRADIENT: bool>(&mut self, point: &[f64], slopes: &mut Slopes) -> f64 {
        let mut total = self.chart.locate(point);
        if total == f64::NEG_INFINITY {
            return total;
        }
        let Chart { problem, state, .. } = &self.chart;
        if self.uses_data {
            total += problem.likelihood.evaluate::<GRADIENT>(state, &mut self.workspace, slopes);
        } else {
            slopes.cells.fill(0.0);
            slopes.coefficients.fill(0.0);
        }
        total += problem.priors.coefficients.log_density(
            &state.coefficients,
            state.gamma,
            slopes.coefficients,
        );
        // Its slope is left out: it is small unless the prior is tight, and costs only efficiency.
        total -= log_normaliser(&self.chart);
        if problem.priors.gamma_baseline.is_none() {
            total += self.smooth.log_density::<GRADIENT>(&self.chart, point, slopes.cells);
        }
        if let Some(bounds) = problem.origin_bounds {
            total += self.origin_prior::<GRADIENT>(bounds, slopes);
        }
        if GRADIENT {
            self.chart.pull_back(slopes);
        }
        total
    }

    /// The prior on the hazards λ at `z = 0`: their bounds, and their gamma densities if they have
    /// them.
    fn origin_prior<const GRADIENT: bool>(
        &mut self,
        (floor, ceiling): (f64, f64),
        slopes: &mut Slopes,
    ) -> f64 {
        let Chart { problem, state, origin_predictor, lifts, lift_slopes, .. } = &mut self.chart;
        let gamma = state.gamma;
        let mut shapes = problem.priors.gamma_baseline.iter().flatten().cycle();
        let mut total = 0.0;
        for (index, cell) in state.cells.iter().enumerate() {
            let effect = (*origin_predictor - cell.centre) / cell.power;
            // A small shape piles mass up at λ = 0, far closer than a difference could resolve.
            let near_zero = lifts[index].filter(|lift| lift.by_origin && floor.is_infinite());
            let log_lambda = match near_zero {
                Some(Lift { bound, gap, .. }) => {
                    bound
                        + (gamma.ln() + gap.log_value + relative_exp_m1(gamma * gap.value).ln())
                            / gamma
                }
                None if gamma == 0.0 => cell.log_hazard + effect,
                None => cell.log_hazard + (gamma * effect).ln_1p() / gamma,
            };
            if !(floor..=ceiling).contains(&log_lambda) {
                return f64::NEG_INFINITY;
            }
            let Some(&(shape, rate)) = shapes.next() else { continue };
            // The terms in γ are the Jacobian from the log hazard at the anchor to ln λ.
            let expected = rate * log_lambda.exp();
            total += (shape - gamma) * log_lambda - expected + gamma * cell.log_hazard;
            if !GRADIENT {
                continue;
            }
            let slope = shape - gamma - expected;
            slopes.cells[index] += gamma;
            if let Some(Lift { gap, .. }) = near_zero {
                let by_log_gap = (gamma * relative_exp_m1(-gamma * gap.value)).recip();
                lift_slopes[index] = (slope, slope * by_log_gap * gap.log_rate);
            } else {
                let by_level = slope / (1.0 + gamma * effect);
                slopes.cells[index] += by_level;
                add_scaled(slopes.coefficients, by_level / cell.power, &problem.origin);
                add_scaled(slopes.coefficients, -by_level / cell.power, problem.anchor(index));
            }
        }
        total
    }
}

/// `(eˣ − 1) / x`.
fn relative_exp_m1(x: f64) -> f64 {
    if x.abs() < 1e-100 { 1.0 } else { x.exp_m1() / x }
}

impl LogDensity for Density<'_> {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self.evaluate::<false>(point, &mut Slopes { cells: &mut [], coefficients: &mut [] })
    }
}

impl Gradient for Density<'_> {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (cells, globals) = gradient.split_at_mut(self.chart.lifts.len());
        let (coefficients, rest) = globals.split_at_mut(self.chart.state.coefficients.len());
        let log_density = self.evaluate::<true>(point, &mut Slopes { cells, coefficients });
        let (gamma, rest) = rest.split_at_mut(usize::from(self.chart.problem.gamma.is_none()));
        self.smooth.write_slopes(cells, rest);
        // γ enters every term, and one more evaluation costs less than carrying its derivative.
        if let [slope] = gamma {
            let mut nudged = std::mem::take(&mut self.nudged);
            point.clone_into(&mut nudged);
            nudged[point.len() - 1 - rest.len()] += GAMMA_STEP;
            let difference = self.log_density(&nudged) - log_density;
            *slope = if difference.is_finite() { difference / GAMMA_STEP } else { 0.0 };
            self.nudged = nudged;
        }
        log_density
    }
}
