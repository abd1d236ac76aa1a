//! A stand-in for a log-likelihood that is costly to evaluate.

use std::f64::consts::E;

use nalgebra::DMatrix;

use super::climb::FIRST_WIDTH;
use super::curvature::{Curvature, Differences, SparseBlock};
use super::promoted::Reordered;
use super::{Coupling, Layout};
use crate::linear::{add_product, add_transposed_product};
use crate::{Gradient, dot};

/// A log rate this far above its centre is as good as impossible.
const STEEPEST: f64 = 30.0;

/// A function's expansion about a point: quadratic, except that each log rate keeps the shape of a
/// Poisson log-likelihood. That holds even for a rate with one event, or none. A local block is
/// quadratic in the rates themselves, since the data speak of their sums.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// The promoted layout, and the place in a point of each of its coordinates.
    layout: Layout,
    places: Vec<usize>,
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
        let (layout, places) = layout.promoted();
        let centre: Vec<f64> = places.iter().map(|&place| centre[place]).collect();
        let width = |&place: &usize| widths.get(place).copied().unwrap_or(FIRST_WIDTH);
        let widths: Vec<f64> = places.iter().map(width).collect();
        let (mut function, mut gradient) =
            (Reordered::new(function.clone(), &places), vec![0.0; centre.len()]);
        function.gradient(&centre, &mut gradient);
        let curvature =
            Curvature::measure(&function, &layout, (&centre, &widths), Differences::Forward);
        Self { layout, places, curvature, centre, gradient }
    }

    /// The arithmetic of one evaluation, in the units of [`Gradient::cost`].
    pub fn cost(layout: &Layout) -> f64 {
        let layout = layout.promoted().0;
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
        scratch.extend(
            self.places[..measured].iter().zip(&self.centre).map(|(&place, at)| point[place] - at),
        );
        scratch.resize(2 * measured, 0.0);
        let (steps, falls) = scratch.split_at_mut(measured);
        let (dense_steps, steps) = steps.split_at_mut(dense);
        let (dense_falls, sparse_falls) = falls.split_at_mut(dense);
        add_product(dense_falls, &self.curvature.dense, dense_steps);
        let mut total = dot(&self.gradient, dense_steps) - 0.5 * dot(dense_steps, dense_falls);

        let blocks = self.layout.blocks.iter().filter(|block| block.range.start >= dense);
        for (block, SparseBlock { own, cross }) in blocks.zip(&self.curvature.sparse) {
            let range = block.range.start - dense..block.range.end - dense;
            let (steps, falls) = (&mut steps[range.clone()], &mut sparse_falls[range]);
            let slopes = &self.gradient[block.range.clone()];
            add_product(falls, cross, dense_steps);
            total += match block.coupling {
                Coupling::Local => among_rates(own, slopes, steps, falls),
                coupling => apart(own.as_slice(), slopes, steps, falls, coupling),
            };
            if !gradient.is_empty() {
                add_transposed_product(dense_falls, cross, steps);
            }
        }
        if !gradient.is_empty() {
            for ((&place, fall), at_centre) in self.places.iter().zip(&*falls).zip(&self.gradient) {
                gradient[place] += at_centre - fall;
            }
        }
        total
    }
}

/// A local block's terms. `falls` come as what the dense steps take from its gradient, and leave
/// as the whole fall. `steps` leave as the dense coordinates feel them.
///
/// Beyond e times its centre a rate goes on along its tangent, or an error in a weak direction's
/// curvature could outgrow the prior.
fn among_rates(own: &DMatrix<f64>, slopes: &[f64], steps: &mut [f64], falls: &mut [f64]) -> f64 {
    for step in steps.iter_mut() {
        *step = if *step < 1.0 { step.exp() } else { E * *step } - 1.0;
    }
    let total = dot(slopes, steps) - 0.5 * dot(steps, falls);
    add_product(falls, own, steps);
    let terms = falls.iter_mut().zip(&*steps).zip(slopes).map(|((fall, step), slope)| {
        let by_rate = *fall + slope * step;
        *fall = slope + (1.0 + step).min(E) * (by_rate - slope);
        step * by_rate
    });
    total - 0.5 * terms.sum::<f64>()
}

/// The same for a diagonal block.
fn apart(
    own: &[f64],
    slopes: &[f64],
    steps: &mut [f64],
    falls: &mut [f64],
    coupling: Coupling,
) -> f64 {
    let mut total = dot(slopes, steps) - 0.5 * dot(steps, falls);
    for ((step, fall), &curvature) in steps.iter_mut().zip(falls).zip(own) {
        *fall += curvature * *step;
        total -= 0.5 * *step * *fall;
        if coupling == Coupling::LogRates && curvature > 1e-6 {
            // The change in the log of the expected count, from every coordinate together.
            let change = *fall / curvature;
            let excess = change.min(STEEPEST).exp() - 1.0 - change;
            total -= curvature * (excess - 0.5 * change * change);
            *fall += curvature * excess;
            *step += excess;
        }
    }
    total
}
