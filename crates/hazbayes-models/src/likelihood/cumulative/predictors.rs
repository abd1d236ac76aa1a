//! A block's linear predictor in each segment, and the derivatives in the coefficients.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::likelihood::spans::Block;
use crate::likelihood::state::{Effects, Slopes, State};
use crate::simd::{Lanes, Vector, linear_predictor};

#[derive(Clone, Debug)]
pub(super) struct Predictors {
    /// The covariates that blocks hold.
    columns: Vec<usize>,
    /// By segment and column.
    coefficients: Vec<f64>,
    slopes: Vec<Lanes>,
    /// By cell: its segment, and the cell after that segment's last. Empty without curves.
    segments: Vec<(usize, usize)>,
}

impl Predictors {
    pub(super) fn new(cells: usize, effects: &Effects, columns: &[usize]) -> Self {
        let most_segments = effects.edges.len() - 1;
        Self {
            columns: columns.into(),
            coefficients: vec![0.0; most_segments * columns.len()],
            slopes: vec![Lanes::default(); most_segments * columns.len()],
            segments: vec![(0, 0); if most_segments > 1 { cells } else { 0 }],
        }
    }

    pub(super) fn prepare(&mut self, State { cells, effects, .. }: &State) {
        for segment in 0..effects.segments {
            let coefficients = self.coefficients[segment * self.columns.len()..].iter_mut();
            coefficients.zip(&self.columns).for_each(|(b, &j)| *b = effects.of(segment)[j]);
        }
        for first in (0..self.segments.len()).step_by(effects.intervals()) {
            let own = self.segments[first..].iter_mut().take(effects.intervals());
            for (own, cell) in own.zip(&cells[first..]) {
                *own = (cell.segment, first + effects.edges[cell.segment + 1]);
            }
        }
    }

    /// Takes from some cells those that share the first one's segment, and returns both.
    #[inline(always)]
    pub(super) fn split_off(&self, cells: &mut Range<usize>) -> (usize, Range<usize>) {
        let (segment, end) = self.segments.get(cells.start).copied().unwrap_or((0, cells.end));
        let end = end.min(cells.end);
        (segment, std::mem::replace(&mut cells.start, end)..end)
    }

    #[inline(always)]
    pub(super) fn of<S: Simd>(&self, simd: S, block: &Block, segment: usize) -> Vector<S> {
        let count = block.covariates.len();
        linear_predictor(simd, &self.coefficients[segment * count..][..count], block.covariates)
    }

    /// Gathers a derivative in that predictor.
    #[inline(always)]
    pub(super) fn add_slope<S: Simd>(&mut self, block: &Block, segment: usize, slope: Vector<S>) {
        let sums = &mut self.slopes[segment * block.covariates.len()..];
        for (sum, z) in sums.iter_mut().zip(block.covariates) {
            sum.add_product(slope, z);
        }
    }

    /// Adds the gathered derivatives to `slopes`, and clears them.
    #[inline(always)]
    pub(super) fn collect<S: Simd>(&mut self, simd: S, segments: usize, slopes: &mut Slopes) {
        for segment in 0..segments {
            let (slopes, sums) =
                (slopes.of(segment), &mut self.slopes[segment * self.columns.len()..]);
            for (&j, sum) in self.columns.iter().zip(sums) {
                slopes[j] += std::mem::take(sum).load(simd).reduce_sum();
            }
        }
    }
}
