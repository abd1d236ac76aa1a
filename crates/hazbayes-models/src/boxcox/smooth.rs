//! The parts of a smooth baseline's prior that are not left to the sampler.

use hazbayes_mcmc::{Layout, add_scaled};

use super::chart::Chart;
use super::problem::Problem;
use crate::{BASELINE_LEVEL_SD, SHARED_SHAPE_SD};

/// One chain's derivatives at the last point.
#[derive(Clone, Debug)]
pub(super) struct SmoothPrior {
    /// One block, for the walk of the shared shape.
    shape_layout: Layout,
    /// In each cell's log hazard less the shared shape.
    own_slopes: Vec<f64>,
    shape_slopes: Vec<f64>,
    size_slope: f64,
}

impl SmoothPrior {
    pub(super) fn new(problem: &Problem) -> Self {
        Self {
            shape_layout: Layout { blocks: 1, ..problem.layout.clone() },
            own_slopes: vec![0.0; problem.rough_levels.len()],
            shape_slopes: vec![0.0; problem.shape_length],
            size_slope: 0.0,
        }
    }

    /// The log prior of each stratum's level, of any shared shape, and of the walk if the chart
    /// holds it. With `GRADIENT`, adds to the slopes in the cells' log hazards.
    pub(super) fn log_density<const GRADIENT: bool>(
        &mut self,
        chart: &Chart,
        point: &[f64],
        cell_slopes: &mut [f64],
    ) -> f64 {
        let Chart { problem, state, .. } = chart;
        let (shape, intervals) = (chart.shape(point), problem.layout.block_length);
        let central = problem.structure.scales.central_interval;
        let own = |cell: usize| {
            state.cells[cell].log_hazard - shape.get(cell % intervals).unwrap_or(&0.0)
        };
        self.own_slopes.fill(0.0);
        let mut total = 0.0;
        for cell in (central..state.cells.len()).step_by(intervals) {
            self.own_slopes[cell] = -own(cell) / BASELINE_LEVEL_SD.powi(2);
            total += 0.5 * self.own_slopes[cell] * own(cell);
        }
        if chart.holds_walk() {
            let walk =
                problem.layout.walk_density(own, point[point.len() - 1], &mut self.own_slopes);
            (total, self.size_slope) = (total + walk.0, walk.1);
        }
        if !shape.is_empty() {
            self.shape_slopes.fill(0.0);
            self.shape_slopes[central] = -shape[central];
            let walk = self.shape_layout.walk_density(
                |k| shape[k],
                SHARED_SHAPE_SD.ln(),
                &mut self.shape_slopes,
            );
            total += walk.0 - 0.5 * shape[central].powi(2);
        }
        if GRADIENT {
            add_scaled(cell_slopes, 1.0, &self.own_slopes);
        }
        total
    }

    /// Writes the slopes of the point's last coordinates, the shared shape and ln σ if it has them,
    /// given the finished slopes of its cells.
    pub(super) fn write_slopes(&self, cell_slopes: &[f64], slopes: &mut [f64]) {
        let (shape, size) = slopes.split_at_mut(self.shape_slopes.len());
        shape.copy_from_slice(&self.shape_slopes);
        for start in (0..cell_slopes.len()).step_by(self.shape_layout.block_length) {
            add_scaled(shape, 1.0, &cell_slopes[start..]);
            add_scaled(shape, -1.0, &self.own_slopes[start..]);
        }
        size.fill(self.size_slope);
    }
}
