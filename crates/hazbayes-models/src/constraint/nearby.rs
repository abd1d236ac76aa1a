//! The few subjects who can be lowest while the coefficients stay near a centre.
//!
//! Let `z*` be a cell's lowest subject at the centre `b₀`. Under `b`, another subject is lower only
//! if `b₀'(z − z*) < |b − b₀| |z − z*|`. So each subject has a distance within which it is lowest
//! nowhere.

use fearless_simd::prelude::*;

use super::region::Region;
use crate::likelihood::Effects;
use crate::simd::{Lanes, splat, vectorised};

/// Regions are kept for these multiples of a typical distance.
const REACHES: [f64; 5] = [1.0, 1.6, 2.5, 5.0, 12.0];

#[derive(Debug)]
pub(super) struct Nearby {
    centre: Vec<f64>,
    /// From the least distance up.
    regions: Vec<(f64, Region)>,
}

impl Nearby {
    pub(super) fn new(
        region: &Region,
        centre: &[f64],
        (cells, intervals): (usize, usize),
        typical_distance: f64,
    ) -> Self {
        let mut effects = Effects::new(intervals, centre.len(), 1);
        effects.values.copy_from_slice(centre);
        let lowest = region.lowest(cells, &effects);
        let champion = |cell: usize| {
            let mut subject = vec![0.0; centre.len()];
            region.add_lowest(&lowest, (cell, 0), 1.0, &mut subject);
            subject
        };
        let champions: Vec<Vec<f64>> = (0..cells).map(champion).collect();
        let mut distances = Vec::with_capacity(region.blocks());
        for group in &region.groups {
            let mut rivals: Vec<&Vec<f64>> = champions[group.cells.clone()].iter().collect();
            rivals.dedup();
            let blocks = group.blocks.clone().map(|block| region.block(block));
            distances.extend(blocks.map(|block| safe_distances(block, &rivals, centre)));
        }
        let within = |distance: f64| {
            let limit = distance * (1.0 + 1e-6);
            (distance, region.filtered(|block, lane| distances[block].0[lane] <= limit))
        };
        let regions = REACHES.iter().map(|reach| within(reach * typical_distance));
        let is_small = |own: &(f64, Region)| 2 * own.1.blocks() <= region.blocks();
        Self { centre: centre.into(), regions: regions.take_while(is_small).collect() }
    }

    /// The smallest region that holds every cell's lowest subject under some coefficients.
    pub(super) fn region(&self, coefficients: &[f64]) -> Option<&Region> {
        let squares = coefficients.iter().zip(&self.centre).map(|(b, centre)| (b - centre).powi(2));
        let distance = squares.sum::<f64>().sqrt();
        self.regions.iter().find(|own| distance <= own.0).map(|own| &own.1)
    }
}

/// How far the coefficients can move from `centre` before each subject is as low as some rival.
fn safe_distances(block: &[Lanes], rivals: &[&Vec<f64>], centre: &[f64]) -> Lanes {
    let mut distances = Lanes::default();
    vectorised!(simd => {
        let mut least = splat(simd, f64::INFINITY);
        for rival in rivals {
            let (mut above, mut squares) = (splat(simd, 0.0), splat(simd, f64::MIN_POSITIVE));
            for ((z, &theirs), &b) in block.iter().zip(*rival).zip(centre) {
                let gap = z.load(simd) - theirs;
                (above, squares) = (gap.mul_add(b, above), gap.mul_add(gap, squares));
            }
            least = least.min(above / squares.sqrt());
        }
        distances.store(least);
    });
    distances
}
