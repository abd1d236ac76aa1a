//! The negative Hessian, from differences of gradients.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Layout;
use crate::Gradient;

/// The negative Hessian, less the zeros between blocks.
pub(super) struct Curvature {
    pub(super) blocks: Vec<DMatrix<f64>>,
    /// One column for each global, over every coordinate.
    pub(super) globals: DMatrix<f64>,
}

impl Curvature {
    /// Differences over `steps`. Steps near the posterior's own width average over kinks.
    pub(super) fn measure<D: Gradient + Clone + Sync>(
        density: &D,
        layout: &Layout,
        point: &[f64],
        steps: &[f64],
    ) -> Self {
        let (length, locals) = (layout.block_length, layout.locals());
        // Blocks do not interact, so one coordinate of every block can move at once.
        let moved = |probe: usize| match probe.checked_sub(length) {
            None => (probe..locals).step_by(length),
            Some(global) => (locals + global..locals + global + 1).step_by(1),
        };
        let differences: Vec<Vec<f64>> = (0..length + layout.globals)
            .into_par_iter()
            .map_init(
                || density.clone(),
                |density, probe| difference(density, point, steps, moved(probe)),
            )
            .collect();
        let block = |start: usize| {
            DMatrix::from_fn(length, length, |i, k| differences[k][start + i] / steps[start + k])
        };
        Self {
            blocks: (0..locals).step_by(length).map(block).collect(),
            globals: DMatrix::from_fn(point.len(), layout.globals, |i, global| {
                differences[length + global][i] / steps[locals + global]
            }),
        }
    }

    pub(super) fn diagonal(&self) -> impl Iterator<Item = f64> {
        let locals = self.globals.nrows() - self.globals.ncols();
        let blocks = self.blocks.iter().flat_map(|b| (0..b.nrows()).map(move |k| b[(k, k)]));
        blocks.chain((0..self.globals.ncols()).map(move |g| self.globals[(locals + g, g)]))
    }
}

/// The fall in the gradient for each whole step of the `moved` coordinates. At the edge of the
/// support it looks to one side only, or less far.
fn difference(
    density: &mut impl Gradient,
    point: &[f64],
    steps: &[f64],
    moved: impl Iterator<Item = usize> + Clone,
) -> Vec<f64> {
    let mut gradient_at = |share: f64| {
        let (mut probe, mut gradient) = (point.to_vec(), vec![0.0; point.len()]);
        moved.clone().for_each(|i| probe[i] += share * steps[i]);
        let possible = density.gradient(&probe, &mut gradient).is_finite();
        (possible && gradient.iter().all(|slope| slope.is_finite())).then_some(gradient)
    };
    let spans = [(-1.0, 1.0), (0.0, 1.0), (-1.0, 0.0), (0.0, 0.01), (-0.01, 0.0)];
    let found = spans.into_iter().find_map(|(low, high)| {
        let (below, above) = (gradient_at(low)?, gradient_at(high)?);
        Some(below.iter().zip(above).map(|(below, above)| (below - above) / (high - low)).collect())
    });
    found.unwrap_or_else(|| vec![0.0; point.len()])
}
