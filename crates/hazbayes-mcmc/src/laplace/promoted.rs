//! Seeing shrunk blocks as dense ones, for the uses in which their prior does not matter.

use super::climb::Climb;
use super::{Coupling, Layout};
use crate::{Gradient, LogDensity, RunError};

impl Layout {
    /// The same blocks, with shrunk ones made dense and moved to join the others. Also gives the
    /// place in this layout of each coordinate of that one.
    pub(super) fn promoted(&self) -> (Self, Vec<usize>) {
        let mut blocks = self.blocks.clone();
        for block in blocks.iter_mut().filter(|own| matches!(own.coupling, Coupling::Shrunk(_))) {
            block.coupling = Coupling::Dense;
        }
        blocks.sort_by_key(|block| block.coupling != Coupling::Dense);
        let mut layout =
            Self { blocks: Vec::new(), scales: self.scales.clone(), level: self.level };
        let mut places = Vec::new();
        for block in blocks {
            layout.add_block(block.range.len(), block.coupling, block.prior);
            places.extend(block.range);
        }
        places.extend(self.values()..self.dimension());
        (layout, places)
    }

    /// Climbs from `start` towards the peak of a density under this layout, moving shrunk blocks
    /// too. Unmeasured blocks, and dense ones that have a prior, are held still.
    pub fn rough_peak<D: Gradient + Clone + Sync>(
        &self,
        density: D,
        start: &[f64],
    ) -> Result<Vec<f64>, RunError> {
        let (layout, places) = self.promoted();
        let first = places.iter().map(|&place| start[place]).collect();
        let climb =
            Climb::roughly(Reordered::new(density, &places), (&layout, &layout.relaxed()), first)?
                .point;
        let mut peak = start.to_vec();
        places.iter().zip(climb).for_each(|(&place, value)| peak[place] = value);
        Ok(peak)
    }
}

/// A density whose coordinates are these places of another's.
#[derive(Clone)]
pub(super) struct Reordered<'a, D> {
    inner: D,
    places: &'a [usize],
    point: Vec<f64>,
    gradient: Vec<f64>,
}

impl<'a, D> Reordered<'a, D> {
    pub(super) fn new(inner: D, places: &'a [usize]) -> Self {
        Self { inner, places, point: vec![0.0; places.len()], gradient: vec![0.0; places.len()] }
    }

    fn locate(&mut self, point: &[f64]) {
        self.places.iter().zip(point).for_each(|(&place, &value)| self.point[place] = value);
    }
}

impl<D: LogDensity> LogDensity for Reordered<'_, D> {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self.locate(point);
        self.inner.log_density(&self.point)
    }
}

impl<D: Gradient> Gradient for Reordered<'_, D> {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        self.locate(point);
        let log_density = self.inner.gradient(&self.point, &mut self.gradient);
        gradient
            .iter_mut()
            .zip(self.places)
            .for_each(|(slope, &place)| *slope = self.gradient[place]);
        log_density
    }
}
