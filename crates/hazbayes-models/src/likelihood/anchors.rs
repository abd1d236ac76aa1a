//! Each cell's anchor: the covariates at which its log hazard is sampled.

use fearless_simd::prelude::*;
use hazbayes_mcmc::dot;

use super::state::{Slopes, State};
use crate::simd::{LANES, Lanes, Vector, linear_predictor, splat, vectorised};

#[derive(Debug)]
pub(crate) struct Anchors {
    /// By cell and covariate.
    pub(crate) values: Vec<f64>,
    /// The same by block of cells and covariate, for the first `period` cells. The rest repeat
    /// those, as where strata share their anchors.
    blocks: Vec<Lanes>,
    period: usize,
    covariates: usize,
}

impl Anchors {
    pub(crate) fn new(values: Vec<f64>, covariates: usize, intervals: usize) -> Self {
        let mut cells: Vec<&[f64]> = values.chunks(covariates.max(1)).collect();
        if cells.iter().zip(cells.iter().skip(intervals)).all(|(own, next)| own == next) {
            cells.truncate(intervals);
        }
        let columns = |cells| (0..covariates).map(move |j| Lanes::gather(cells, |z: &&[f64]| z[j]));
        let blocks = cells.chunks(LANES).flat_map(columns).collect();
        Self { blocks, period: cells.len(), values, covariates }
    }

    pub(crate) fn of(&self, cell: usize) -> &[f64] {
        &self.values[cell * self.covariates..][..self.covariates]
    }

    /// Brings each cell's segment and centre up to date with the effects.
    pub(crate) fn set_centres(&self, State { cells, effects, .. }: &mut State) {
        if effects.edges.len() == 2 {
            let (firsts, rest) = cells.split_at_mut(self.period);
            let blocks = firsts.chunks_mut(LANES).zip(self.blocks.chunks(self.covariates.max(1)));
            vectorised!(simd => for (cells, block) in blocks {
                let centres = linear_predictor(simd, effects.of(0), block);
                cells.iter_mut().zip(centres.iter()).for_each(|(cell, &own)| cell.centre = own);
            });
            for stratum in rest.chunks_mut(self.period.max(1)) {
                stratum.iter_mut().zip(&*firsts).for_each(|(cell, own)| cell.centre = own.centre);
            }
            return;
        }
        for first in (0..cells.len()).step_by(effects.intervals()) {
            for segment in 0..effects.segments {
                for index in effects.intervals_of(segment).map(|k| first + k) {
                    let centre = dot(effects.of(segment), self.of(index));
                    (cells[index].centre, cells[index].segment) = (centre, segment);
                }
            }
        }
    }

    /// Adds the slopes that coefficients have through the centres. Raising a cell's centre by δ
    /// does what lowering its log hazard by δ/c does.
    pub(super) fn add_slopes(&self, state: &State, slopes: &mut Slopes) {
        if state.effects.segments > 1 || self.blocks.is_empty() {
            for (index, cell) in state.cells.iter().enumerate() {
                slopes.add_effect(cell, -slopes.cells[index] / cell.power, self.of(index));
            }
            return;
        }
        let Slopes { cells, effects, by_centre, .. } = slopes;
        by_centre.clear();
        by_centre.resize(self.period.next_multiple_of(LANES), 0.0);
        for (slopes, cells) in cells.chunks(self.period).zip(state.cells.chunks(self.period)) {
            for ((sum, slope), cell) in by_centre.iter_mut().zip(slopes).zip(cells) {
                *sum += if state.gamma == 0.0 { *slope } else { slope / cell.power };
            }
        }
        let by_centre = by_centre.as_chunks().0;
        vectorised!(simd => for (j, slope) in effects[..self.covariates].iter_mut().enumerate() {
            let mut sum = splat(simd, 0.0);
            for (own, z) in by_centre.iter().zip(self.blocks[j..].iter().step_by(self.covariates)) {
                sum = Vector::load_array_ref(simd, own).mul_add(z.load(simd), sum);
            }
            *slope -= sum.reduce_sum();
        });
    }
}
