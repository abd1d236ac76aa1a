//! A stand-in for a log-likelihood that is costly to evaluate.

use std::f64::consts::E;

use nalgebra::DMatrix;

use super::climb::FIRST_WIDTH;
use super::curvature::{Curvature, Differences, SparseBlock};
use super::promoted::Reordered;
use super::{Coupling, Layout};
use crate::linear::{Trimmed, add_product, transpose};
use crate::simd::{exp_each, vectorised};
use crate::{Gradient, dot};

/// A log rate this far above its centre is as good as impossible.
const STEEPEST: f64 = 30.0;

/// A function's expansion about a point: quadratic, except that each log rate keeps the shape of a
/// Poisson log-likelihood. That holds even for a rate with one event, or none. A local block is
/// quadratic in the rates themselves, since the data speak of their sums.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// The place in a point of each measured coordinate. The rest is in that order.
    places: Vec<usize>,
    centre: Vec<f64>,
    gradient: Vec<f64>,
    dense: DMatrix<f64>,
    sparse: Vec<Sparse>,
}

/// The curvature of a block that is not dense.
#[derive(Clone, Debug)]
struct Sparse {
    coupling: Coupling,
    /// As a [`SparseBlock`] has them.
    own: DMatrix<f64>,
    cross: Trimmed,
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
        let (layout, mut places) = layout.promoted();
        for block in layout.blocks.iter().filter(|block| block.coupling == Coupling::LogRates) {
            let own = places[block.range.clone()].to_vec();
            transpose(
                &own,
                own.len() / block.interleaved_walks(),
                &mut places[block.range.clone()],
            );
        }
        let centre: Vec<f64> = places.iter().map(|&place| centre[place]).collect();
        let width = |&place: &usize| widths.get(place).copied().unwrap_or(FIRST_WIDTH);
        let widths: Vec<f64> = places.iter().map(width).collect();
        let (mut function, mut gradient) =
            (Reordered::new(function.clone(), &places), vec![0.0; centre.len()]);
        function.gradient(&centre, &mut gradient);
        let Curvature { dense, sparse } =
            Curvature::measure(&function, &layout, (&centre, &widths), Differences::Forward);
        let blocks = layout.blocks.iter().filter(|block| block.coupling != Coupling::Dense);
        let sparse = blocks.zip(sparse).map(|(block, SparseBlock { own, cross })| Sparse {
            coupling: block.coupling,
            own,
            cross: Trimmed::new(cross),
        });
        places.truncate(layout.measured());
        Self { places, centre, gradient, dense, sparse: sparse.collect() }
    }

    /// The arithmetic of one evaluation, in the units of [`Gradient::cost`].
    pub fn cost(layout: &Layout) -> f64 {
        let layout = layout.promoted().0;
        let local = layout.blocks.iter().filter(|block| block.coupling == Coupling::Local);
        let squares: usize = local.map(|block| block.range.len().pow(2)).sum();
        // A dense walk is taken to be a shape that others share, each step of it with one of theirs.
        let dense = layout.blocks.iter().filter(|block| block.coupling == Coupling::Dense);
        let columns: usize = dense.map(|own| if own.is_walk() { 1 } else { own.range.len() }).sum();
        1.5 * layout.measured() as f64 + 0.2 * (squares + layout.measured() * columns) as f64
    }

    /// The change from the centre to `point`. Its gradient is added to `gradient` unless that is
    /// empty. `scratch` is resized as needed.
    pub fn evaluate(&self, point: &[f64], gradient: &mut [f64], scratch: &mut Vec<f64>) -> f64 {
        let (dense, measured) = (self.dense.nrows(), self.places.len());
        scratch.resize(3 * measured, 0.0);
        let (steps, rest) = scratch.split_at_mut(measured);
        let (falls, rates) = rest.split_at_mut(measured);
        for ((step, &place), at) in steps.iter_mut().zip(&self.places).zip(&self.centre) {
            *step = point[place] - at;
        }
        falls.fill(0.0);
        add_product(&mut falls[..dense], &self.dense, steps);
        let mut total = dot(&self.gradient, &steps[..dense]) - 0.5 * dot(&steps[..dense], falls);

        let mut first = dense;
        for Sparse { coupling, own, cross } in &self.sparse {
            let range = first..first + own.nrows();
            cross.add_product(&mut falls[range.clone()], steps);
            let given = (&self.gradient[range.clone()], &mut rates[range.clone()]);
            let changed = [&mut steps[range.clone()], &mut falls[range.clone()]];
            total += vectorised!(_ => match coupling {
                Coupling::Local => among_rates(own, given, changed),
                _ => apart((own.as_slice(), *coupling), given, changed),
            });
            if !gradient.is_empty() {
                cross.add_transposed_product(falls, 0, &steps[range.clone()]);
            }
            first = range.end;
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
/// as the whole fall. `steps` leave as the dense coordinates feel them. `rates` is scratch space.
///
/// Beyond e times its centre a rate goes on along its tangent, or an error in a weak direction's
/// curvature could outgrow the prior.
#[inline(always)]
fn among_rates(
    own: &DMatrix<f64>,
    (slopes, rates): (&[f64], &mut [f64]),
    [steps, falls]: [&mut [f64]; 2],
) -> f64 {
    rates.copy_from_slice(steps);
    exp_each(rates);
    for (step, &rate) in steps.iter_mut().zip(&*rates) {
        *step = if *step < 1.0 { rate } else { E * *step } - 1.0;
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
#[inline(always)]
fn apart(
    (own, coupling): (&[f64], Coupling),
    (slopes, rates): (&[f64], &mut [f64]),
    [steps, falls]: [&mut [f64]; 2],
) -> f64 {
    let linear = dot(slopes, steps) - 0.5 * dot(steps, falls);
    falls.iter_mut().zip(own).zip(&*steps).for_each(|((fall, own), step)| *fall += own * step);
    let quadratic = linear - 0.5 * dot(steps, falls);
    if coupling != Coupling::LogRates {
        return quadratic;
    }
    // The change in the log of an expected count, from every coordinate together.
    let change = |fall: f64, curvature: f64| if curvature > 1e-6 { fall / curvature } else { 0.0 };
    for ((rate, &fall), &curvature) in rates.iter_mut().zip(&*falls).zip(own) {
        *rate = change(fall, curvature).min(STEEPEST);
    }
    exp_each(rates);
    for (((rate, step), fall), &curvature) in rates.iter_mut().zip(steps).zip(falls).zip(own) {
        let change = change(*fall, curvature);
        let excess = *rate - 1.0 - change;
        (*fall, *step, *rate) =
            (*fall + curvature * excess, *step + excess, excess - 0.5 * change * change);
    }
    quadratic - dot(own, rates)
}
