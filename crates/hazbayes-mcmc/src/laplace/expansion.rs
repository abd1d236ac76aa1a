//! A stand-in for a log-likelihood that is costly to evaluate.

use super::curvature::{Curvature, Differences, SparseBlock};
use super::{Coupling, Layout};
use crate::linear::{add_product, add_transposed_product};
use crate::{Gradient, dot};

/// A log rate this far above its centre is as good as impossible.
const STEEPEST: f64 = 30.0;

/// A function's expansion about a point: quadratic, except that each log rate keeps the shape of a
/// Poisson log-likelihood. That holds even for a rate with one event, or none.
#[derive(Clone, Debug)]
pub struct Expansion {
    layout: Layout,
    curvature: Curvature,
    centre: Vec<f64>,
    gradient: Vec<f64>,
}

impl Expansion {
    /// Expands `function`, which must not depend on the scales or on unmeasured blocks.
    /// `widths` are the coordinates' rough conditional standard deviations.
    pub fn measure<D: Gradient + Clone + Sync>(
        function: &D,
        layout: &Layout,
        centre: &[f64],
        widths: &[f64],
    ) -> Self {
        let mut gradient = vec![0.0; centre.len()];
        function.clone().gradient(centre, &mut gradient);
        let curvature =
            Curvature::measure(function, layout, (centre, widths), Differences::Forward);
        Self { layout: layout.clone(), curvature, centre: centre.to_vec(), gradient }
    }

    /// The arithmetic of one evaluation, in the units of [`Gradient::cost`].
    pub fn cost(layout: &Layout) -> f64 {
        let local = layout.blocks.iter().filter(|block| block.coupling == Coupling::Local);
        let squares: usize = local.map(|block| block.range.len().pow(2)).sum();
        let products = squares + layout.measured() * layout.dense();
        10.0 * layout.measured() as f64 + 0.2 * products as f64
    }

    /// The change from the centre to `point`. Its gradient is added to `gradient` unless that is
    /// empty. `scratch` is resized as needed.
    pub fn evaluate(&self, point: &[f64], gradient: &mut [f64], scratch: &mut Vec<f64>) -> f64 {
        let (dense, measured) = (self.layout.dense(), self.layout.measured());
        scratch.clear();
        scratch.extend(point.iter().zip(&self.centre).map(|(x, at)| x - at).take(measured));
        scratch.resize(2 * measured, 0.0);
        let (steps, falls) = scratch.split_at_mut(measured);
        let mut total = dot(&self.gradient, steps);
        let (dense_steps, steps) = steps.split_at_mut(dense);
        let (dense_falls, sparse_falls) = falls.split_at_mut(dense);
        add_product(dense_falls, &self.curvature.dense, dense_steps);
        total -= 0.5 * dot(dense_steps, dense_falls);

        let blocks = self.layout.blocks.iter().filter(|block| block.range.start >= dense);
        for (block, SparseBlock { own, cross }) in blocks.zip(&self.curvature.sparse) {
            let range = block.range.start - dense..block.range.end - dense;
            let (steps, falls) = (&mut steps[range.clone()], &mut sparse_falls[range]);
            add_product(falls, cross, dense_steps);
            total -= 0.5 * dot(steps, falls);
            if block.coupling == Coupling::Local {
                add_product(falls, own, steps);
            } else {
                falls.iter_mut().zip(&*steps).zip(own).for_each(|((f, step), h)| *f += h * step);
            }
            total -= 0.5 * dot(steps, falls);
            let rates = steps.iter_mut().zip(falls).zip(own).filter(|rate| *rate.1 > 1e-6);
            for ((step, fall), expected) in rates.filter(|_| block.coupling == Coupling::LogRates) {
                // The change in the log of the expected count, from every coordinate together.
                let change = *fall / expected;
                let excess = change.min(STEEPEST).exp() - 1.0 - change;
                total -= expected * (excess - 0.5 * change * change);
                *fall += expected * excess;
                *step += excess;
            }
            if !gradient.is_empty() {
                add_transposed_product(dense_falls, cross, steps);
            }
        }
        for ((slope, fall), at_centre) in gradient.iter_mut().zip(&*falls).zip(&self.gradient) {
            *slope += at_centre - fall;
        }
        total
    }
}
