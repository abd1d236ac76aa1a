//! A normal approximation, as a chain of conditionals: each block given the dense ones before it.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::curvature::Curvature;
use super::factor::{Basis, Precision};
use super::root::Root;
use super::{Block, Coupling, Layout};
use crate::linear::{Trimmed, add_product, transpose, transposed_product, without_saddles};
use crate::{add_scaled, dot};

/// The log scales that are tried in each search for quantiles.
const POINTS: usize = 20;

/// In its basis, a block has the precision `P` and the mean `P⁻¹ (linear + coupling · x)`, where
/// `x` is the dense coordinates before it.
#[derive(Clone, Debug)]
pub(super) struct Conditional {
    pub(super) range: Range<usize>,
    pub(super) precision: Precision,
    pub(super) basis: Option<Basis>,
    pub(super) coupling: Trimmed,
    linear: Vec<f64>,
}

impl Conditional {
    fn new(block: &Block, own: &DMatrix<f64>, cross: DMatrix<f64>, tau: f64) -> Self {
        let pattern = block.prior.as_ref().map(|prior| &prior.pattern);
        let (precision, basis, cross) = match block.coupling {
            Coupling::Dense | Coupling::Local => {
                let (precision, basis) = Precision::dense(own, pattern, tau);
                let cross = basis.matrix.transpose() * cross;
                (precision, Some(basis), cross)
            }
            _ => {
                let precision = Precision::diagonal(own.as_slice(), pattern)
                    .interleaved(block.interleaved_walks());
                let (size, mut ordered) = (own.len(), cross.clone());
                for (from, to) in
                    cross.as_slice().chunks(size).zip(ordered.as_mut_slice().chunks_mut(size))
                {
                    transpose(from, size / precision.walks, to);
                }
                (precision, None, ordered)
            }
        };
        let linear = vec![0.0; block.range.len()];
        Self {
            range: block.range.clone(),
            precision,
            basis,
            coupling: Trimmed::new(-cross),
            linear,
        }
    }

    /// What integrating this block out takes from the curvature of those before it.
    fn eliminated(&self, tau: f64) -> DMatrix<f64> {
        let (root, mut half) = (Root::new(&self.precision, tau), self.coupling.matrix.clone());
        half.as_mut_slice().chunks_exact_mut(self.range.len()).for_each(|c| root.forward(c));
        half.transpose() * half
    }

    /// Writes `linear + coupling · x`.
    pub(super) fn pull(&self, point: &[f64], pull: &mut [f64]) {
        pull.copy_from_slice(&self.linear);
        self.coupling.add_product(pull, point);
    }

    /// The block's part of a point, in its basis.
    pub(super) fn in_basis(&self, point: &[f64]) -> Vec<f64> {
        let (own, mut values) = (&point[self.range.clone()], vec![0.0; self.range.len()]);
        match &self.basis {
            None => transpose(own, own.len() / self.precision.walks, &mut values),
            Some(basis) => add_product(&mut values, &basis.inverse, own),
        }
        values
    }

    /// Sets the block's part of a point, from values in its basis.
    pub(super) fn place(&self, values: &[f64], point: &mut [f64]) {
        let own = &mut point[self.range.clone()];
        match &self.basis {
            None => transpose(values, self.precision.walks, own),
            Some(basis) => {
                own.fill(0.0);
                add_product(own, &basis.matrix, values);
            }
        }
    }

    /// Writes the block's part of a gradient, in its basis.
    pub(super) fn slopes(&self, gradient: &[f64], slopes: &mut [f64]) {
        let own = &gradient[self.range.clone()];
        match &self.basis {
            None => transpose(own, own.len() / self.precision.walks, slopes),
            Some(basis) => transposed_product(slopes, &basis.matrix, own),
        }
    }
}

/// `linear · x − x' · curvature · x / 2`, over the leading coordinates of a point.
#[derive(Clone, Debug)]
pub(super) struct Margin {
    pub(super) curvature: DMatrix<f64>,
    pub(super) linear: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct Gaussian {
    /// One for each block.
    pub(super) conditionals: Vec<Conditional>,
    /// The data's part of the log density of the jumps, with everything else integrated out.
    pub(super) jumps: Margin,
    /// The log scales at which later blocks were integrated out.
    pub(super) log_scales: Vec<f64>,
}

impl Gaussian {
    /// Factorises a curvature at the scales of `point`. The first `jumps` coordinates get a
    /// margin. There is no centre yet.
    pub(super) fn new(curvature: &Curvature, layout: &Layout, point: &[f64], jumps: usize) -> Self {
        let (dense, rest) = layout.blocks.split_at(
            layout.blocks.iter().take_while(|block| block.coupling == Coupling::Dense).count(),
        );
        let mut conditionals: Vec<Conditional> = (rest.par_iter().enumerate())
            .map(|(index, block)| match (block.coupling, block.range.len()) {
                (Coupling::Unmeasured(width) | Coupling::Shrunk(width), size) => {
                    let own = DMatrix::from_element(size, 1, width.powi(-2));
                    Conditional::new(block, &own, DMatrix::zeros(size, 0), 0.0)
                }
                _ => {
                    let measured = &curvature.sparse[index];
                    let tau = layout.tau(block, point);
                    Conditional::new(block, &measured.own, measured.cross.clone(), tau)
                }
            })
            .collect();
        let mut schur = curvature.dense.clone();
        for (block, conditional) in rest.iter().zip(&conditionals).take(curvature.sparse.len()) {
            schur -= conditional.eliminated(layout.tau(block, point));
        }
        let mut margin = DMatrix::zeros(0, 0);
        for block in dense.iter().rev() {
            let (first, size, tau) =
                (block.range.start, block.range.len(), layout.tau(block, point));
            if block.range.end == jumps {
                margin = without_saddles(schur.clone());
            }
            let own = schur.view((first, first), (size, size)).into_owned();
            let cross = schur.view((first, 0), (size, first)).into_owned();
            let conditional = Conditional::new(block, &own, cross, tau);
            schur = schur.view((0, 0), (first, first)) - conditional.eliminated(tau);
            conditionals.insert(0, conditional);
        }
        Self {
            conditionals,
            jumps: Margin { curvature: margin, linear: vec![0.0; jumps] },
            log_scales: point[layout.values()..].to_vec(),
        }
    }

    /// Gives the data's part of the model this gradient at `point`, and returns the point at which
    /// the model then peaks, at the same scales.
    pub(super) fn centre(&mut self, layout: &Layout, point: &[f64], gradient: &[f64]) -> Vec<f64> {
        let mut gradient = gradient.to_vec();
        gradient[layout.measured()..].fill(0.0);
        let mut roots = Vec::new();
        for (block, conditional) in layout.blocks.iter().zip(&mut self.conditionals).rev() {
            let Margin { curvature, linear } = &mut self.jumps;
            if block.range.end == linear.len() {
                linear.copy_from_slice(&gradient[..block.range.end]);
                add_product(linear, curvature, point);
            }
            let (at, mut pull) = (conditional.in_basis(point), vec![0.0; block.range.len()]);
            conditional.slopes(&gradient, &mut pull);
            for ((pull, at), data) in pull.iter_mut().zip(&at).zip(&conditional.precision.data) {
                *pull += data * at;
            }
            conditional.linear.fill(0.0);
            conditional.coupling.add_product(&mut conditional.linear, point);
            conditional.linear.iter_mut().zip(&pull).for_each(|(sum, pull)| *sum = pull - *sum);

            let root = Root::new(&conditional.precision, layout.tau(block, point));
            root.forward(&mut pull);
            root.backward(&mut pull);
            add_scaled(&mut pull, -1.0, &at);
            conditional.coupling.add_transposed_product(&mut gradient, 0, &pull);
            roots.push(root);
        }
        let mut peak = point.to_vec();
        for (conditional, root) in self.conditionals.iter().zip(roots.iter().rev()) {
            let mut values = vec![0.0; conditional.range.len()];
            conditional.pull(&peak, &mut values);
            root.forward(&mut values);
            root.backward(&mut values);
            conditional.place(&values, &mut peak);
        }
        peak
    }

    /// The 5%, 50% and 95% quantiles of a log scale, with its blocks integrated out given the dense
    /// coordinates of `peak`.
    pub(super) fn scale_quantiles(&self, layout: &Layout, scale: usize, peak: &[f64]) -> [f64; 3] {
        let blocks = layout.blocks.iter().zip(&self.conditionals);
        let parts: Vec<_> = (blocks.filter(|(block, _)| block.unknown_scale() == Some(scale)))
            .map(|(block, conditional)| {
                let mut pull = vec![0.0; block.range.len()];
                conditional.pull(peak, &mut pull);
                let rank = block.prior.as_ref().map_or(0.0, |prior| prior.rank);
                (&conditional.precision, pull, rank)
            })
            .collect();
        let prior = layout.scales[scale];
        let log_marginal = |(roots, half): &mut (Vec<Root>, Vec<f64>), log_scale: f64| {
            let mut total = prior.log_density(log_scale).0;
            for ((precision, pull, rank), root) in parts.iter().zip(roots) {
                root.set(precision, (-2.0 * log_scale).exp());
                half.clone_from(pull);
                root.forward(half);
                total += 0.5 * dot(half, half) + root.log_determinant - *rank * log_scale;
            }
            total.max(f64::MIN)
        };
        let scratch = || (parts.iter().map(|part| Root::new(part.0, 1.0)).collect(), Vec::new());
        let at_each = |log_scales: [f64; POINTS]| {
            let halves = log_scales.into_par_iter().with_min_len(POINTS / 2);
            halves.map_init(scratch, log_marginal).collect()
        };
        quantiles(at_each, (prior.log_mode() - 10.0, prior.log_mode() + 5.0))
    }
}

/// The 5%, 50% and 95% quantiles of a density with one peak in a range. Each pass looks closely at
/// wherever the one before found the mass.
fn quantiles(
    log_densities: impl Fn([f64; POINTS]) -> Vec<f64>,
    (mut low, mut high): (f64, f64),
) -> [f64; 3] {
    const MOST_PASSES: usize = 5;
    let mut found = [0.0; 3];
    for _ in 0..MOST_PASSES {
        let width = (high - low) / POINTS as f64;
        let logs = log_densities(std::array::from_fn(|i| low + (i as f64 + 0.5) * width));
        let top = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let masses: Vec<f64> = logs.iter().map(|log| (log - top).exp()).collect();
        let total: f64 = masses.iter().sum();
        let quantile = |probability: f64| {
            let mut left = probability * total;
            low + masses.iter().fold(0.0, |passed, mass| {
                let share = if left > 0.0 { (left / mass).min(1.0) } else { 0.0 };
                left -= mass;
                passed + share * width
            })
        };
        found = [0.05, 0.5, 0.95].map(quantile);
        if found[2] - found[0] > 5.0 * width {
            break;
        }
        (low, high) = (quantile(1e-3) - width, quantile(1.0 - 1e-3) + width);
    }
    found
}
