//! The negative Hessian, from differences of gradients.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Block, Coupling, Layout};
use crate::Gradient;

/// Stands for the curvature of a coordinate that is held still.
const HELD_CURVATURE: f64 = 1e12;
/// With less curvature than this, a first step would throw a coordinate far away. One may have none
/// until others have moved, as a power has none while its base is 1.
const LEAST_MOVED: f64 = 1.0;

/// The negative Hessian, less the zeros that a [`Layout`] promises.
#[derive(Clone, Debug)]
pub(super) struct Curvature {
    /// Among the dense coordinates.
    pub(super) dense: DMatrix<f64>,
    /// One for each block that is measured and not dense.
    pub(super) sparse: Vec<SparseBlock>,
}

#[derive(Clone, Debug)]
pub(super) struct SparseBlock {
    /// Within the block: square if it is local, and otherwise one column that holds the diagonal.
    pub(super) own: DMatrix<f64>,
    /// One column for each dense coordinate.
    pub(super) cross: DMatrix<f64>,
}

/// Coordinates that move at once, because they do not interact.
#[derive(Clone, Copy)]
enum Probe {
    Dense(usize),
    /// This coordinate of every local block.
    Local(usize),
    /// All of this block.
    Whole(usize),
}

/// How to take differences.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Differences {
    /// The same as `Forward`, but dense blocks that have a prior are held still, and not measured.
    /// Other dense coordinates are held still if they are flat.
    Partial,
    /// To one side, over a small part of a coordinate's width.
    Forward,
    /// To both sides, over most of its width. That costs twice as much, and averages over kinks.
    Wide,
}

impl Curvature {
    /// `widths` are the coordinates' rough conditional standard deviations.
    pub(super) fn measure<D: Gradient + Clone + Sync>(
        density: &D,
        layout: &Layout,
        (point, widths): (&[f64], &[f64]),
        how: Differences,
    ) -> Self {
        let share = if how == Differences::Wide { 0.7 } else { 0.02 };
        let steps: &[f64] = &widths.iter().map(|width| share * width.min(0.7)).collect::<Vec<_>>();
        let mut at_point = vec![0.0; point.len()];
        let is_forward =
            how != Differences::Wide && density.clone().gradient(point, &mut at_point).is_finite();
        let at_point = is_forward.then_some(at_point.as_slice());
        let with_priors = layout
            .blocks
            .iter()
            .filter(|block| block.coupling == Coupling::Dense && block.prior.is_some());
        let held = with_priors
            .filter(|_| how == Differences::Partial)
            .map(|block| block.range.end)
            .max()
            .unwrap_or(0);
        let dense = layout.dense();
        let is_sparse = |block: &&Block| (dense..layout.measured()).contains(&block.range.start);
        let sparse: Vec<&Block> = layout.blocks.iter().filter(is_sparse).collect();
        let local = || sparse.iter().filter(|block| block.coupling == Coupling::Local);
        let longest = local().map(|block| block.range.len()).max().unwrap_or(0);
        let wholes = (0..sparse.len()).filter(|&b| sparse[b].coupling != Coupling::Local);
        let probes: Vec<Probe> = ((0..dense).map(Probe::Dense))
            .chain((0..longest).map(Probe::Local))
            .chain(wholes.map(Probe::Whole))
            .collect();
        let moved = |probe: Probe| match probe {
            Probe::Dense(j) => vec![j],
            Probe::Local(k) => local().filter_map(|block| block.range.clone().nth(k)).collect(),
            Probe::Whole(b) => sparse[b].range.clone().collect(),
        };
        let differences: Vec<Vec<f64>> = probes
            .par_iter()
            .with_min_len(probes.len().div_ceil(4 * rayon::current_num_threads()).max(1))
            .map_init(
                || density.clone(),
                |density, &probe| match probe {
                    Probe::Dense(j) if j < held => Vec::new(),
                    _ => difference(density, (point, at_point), steps, &moved(probe)),
                },
            )
            .collect();

        let is_flat = |j: usize| j < dense && differences[j][j] < LEAST_MOVED * steps[j];
        let is_held = |j: usize| j < held || (how == Differences::Partial && is_flat(j));
        let against_dense = |first: usize, rows: usize| {
            DMatrix::from_fn(rows, dense, |i, j| match is_held(first + i) || is_held(j) {
                true => HELD_CURVATURE * f64::from(first + i == j),
                false => differences[j][first + i] / steps[j],
            })
        };
        let mut wholes = differences[dense + longest..].iter();
        let measure_block = |block: &&Block| {
            let (first, length) = (block.range.start, block.range.len());
            let own = match (block.coupling != Coupling::Local).then(|| wholes.next()).flatten() {
                Some(whole) => {
                    DMatrix::from_fn(length, 1, |i, _| whole[first + i] / steps[first + i])
                }
                None => symmetric(DMatrix::from_fn(length, length, |i, k| {
                    differences[dense + k][first + i] / steps[first + k]
                })),
            };
            let mut cross = against_dense(first, length);
            if let Some(level) = layout.level.filter(|_| block.coupling == Coupling::Local) {
                cross.column_mut(level).fill(0.0);
            }
            SparseBlock { own, cross }
        };
        Self {
            dense: symmetric(against_dense(0, dense)),
            sparse: sparse.iter().map(measure_block).collect(),
        }
    }

    pub(super) fn diagonal(&self) -> impl Iterator<Item = f64> {
        let matrices = [&self.dense].into_iter().chain(self.sparse.iter().map(|block| &block.own));
        matrices.flat_map(|own| (0..own.nrows()).map(move |i| own[(i, i.min(own.ncols() - 1))]))
    }
}

fn symmetric(matrix: DMatrix<f64>) -> DMatrix<f64> {
    (&matrix + matrix.transpose()) / 2.0
}

/// The fall in the gradient for each whole step of the `moved` coordinates. Given the gradient at the
/// point, or at the edge of the support, it looks to one side only.
fn difference(
    density: &mut impl Gradient,
    (point, at_point): (&[f64], Option<&[f64]>),
    steps: &[f64],
    moved: &[usize],
) -> Vec<f64> {
    let mut gradient_at = |share: f64| {
        if let Some(known) = at_point.filter(|_| share == 0.0) {
            return Some(known.to_vec());
        }
        let (mut probe, mut gradient) = (point.to_vec(), vec![0.0; point.len()]);
        moved.iter().for_each(|&i| probe[i] += share * steps[i]);
        let possible = density.gradient(&probe, &mut gradient).is_finite();
        (possible && gradient.iter().all(|slope| slope.is_finite())).then_some(gradient)
    };
    let spans = [(-1.0, 1.0), (0.0, 1.0), (-1.0, 0.0), (0.0, 0.01), (-0.01, 0.0)];
    let found = spans.into_iter().skip(at_point.is_some().into()).find_map(|(low, high)| {
        let (below, above) = (gradient_at(low)?, gradient_at(high)?);
        Some(below.iter().zip(above).map(|(below, above)| (below - above) / (high - low)).collect())
    });
    found.unwrap_or_else(|| vec![0.0; point.len()])
}
