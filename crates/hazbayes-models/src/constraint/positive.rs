//! The two ways of keeping every hazard positive.

use super::Transform;
use super::soft::Gap;
use crate::likelihood::{Cell, Slopes};
use crate::shift_log_hazard;

/// Stored draws keep this far inside the region, so that rounding cannot put them outside it.
const MARGIN: f64 = 1e-11;

/// What gives way when a point comes close to making some hazard negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Positivity {
    /// Each cell's log hazard is raised above its own lower bound. This also keeps to bounds.
    RaiseBaseline,
    /// All effects shrink towards zero. This leaves a smooth baseline's steps alone.
    ShrinkEffects,
}

/// A cell's log hazard, raised above the bound that it came close to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Raised {
    pub(super) bound: f64,
    /// Whether the bound comes from `z = 0` rather than from a row.
    pub(super) by_origin: bool,
    pub(super) gap: Gap,
    /// Derivatives that the prior takes directly in the bound, and in the distance from it.
    pub(super) slopes: (f64, f64),
}

/// Effects, shrunk because the hazard in `cell` came close to zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shrunk {
    cell: usize,
    /// How far the unshrunk effects go towards a zero hazard, which is at 1.
    reach: f64,
    gap: Gap,
    factor: f64,
    /// The number of parameters that were shrunk.
    count: f64,
}

impl Transform<'_> {
    /// How far the lowest subject of a cell goes towards a zero hazard, which is at 1.
    #[inline]
    fn reach(&self, index: usize, slack: f64) -> f64 {
        let Cell { power, centre, .. } = self.state.cells[index];
        self.state.gamma * (centre - self.lowest.values[index] + slack) / power
    }

    /// Whether any cell's reach is at its limit. If so, `self.lowest` is exact.
    #[inline]
    pub(super) fn comes_within(&mut self, limit: impl Fn(usize) -> f64) -> bool {
        let is_near =
            |own: &Self, slack: f64| (0..own.raised.len()).any(|c| own.reach(c, slack) >= limit(c));
        let region = &self.problem.region;
        if self.state.gamma == 0.0
            || !is_near(self, region.slack(&self.state.effects, &self.lowest))
        {
            return false;
        }
        region.measure(&self.state.effects, &mut self.lowest);
        is_near(self, 0.0)
    }

    pub(super) fn shrink(&mut self) -> f64 {
        let (terms, width) = (&self.problem.terms, self.problem.shrink_width);
        self.shrunk = None;
        if !self.comes_within(|_| 1.0 - width) {
            return 0.0;
        }
        let reaches = (0..self.raised.len()).map(|cell| (cell, self.reach(cell, 0.0)));
        let (cell, reach) =
            reaches.fold((0, 0.0), |most, next| if next.1 > most.1 { next } else { most });
        let Some(gap) = Gap::new(1.0 - reach, width) else { return 0.0 };
        let factor = (1.0 - gap.value.max(MARGIN * self.state.gamma)) / reach;
        let jumps = terms.curves.iter().filter(|curve| curve.has_jumps && self.is_sparse);
        let absent = jumps
            .flat_map(|curve| &self.parameters[curve.steps.clone()])
            .filter(|&&step| step == 0.0);
        let count = (terms.inside().count() - absent.count()) as f64;
        terms.inside().for_each(|place| self.parameters[place] *= factor);
        let effects = &mut self.state.effects;
        effects.values[..effects.segments * effects.covariates]
            .iter_mut()
            .for_each(|b| *b *= factor);
        self.state.cells.iter_mut().for_each(|cell| cell.centre *= factor);
        self.shrunk = Some(Shrunk { cell, reach, gap, factor, count });
        gap.log_jacobian + (count - 1.0) * factor.ln()
    }

    pub(super) fn undo_shrink(&self, slopes: &mut Slopes, gradient: &mut [f64]) {
        let Some(Shrunk { cell: index, reach, gap, factor, count }) = self.shrunk else { return };
        let (terms, gamma, cell) =
            (&self.problem.terms, self.state.gamma, &self.state.cells[index]);
        let by_log_factor: f64 =
            terms.inside().map(|place| gradient[place] * self.parameters[place]).sum();
        let log_factor_slope = (gap.slope() / factor - 1.0) / reach;
        let by_reach = (by_log_factor + count - 1.0) * log_factor_slope - gap.log_jacobian_slope;
        terms.inside().for_each(|place| gradient[place] *= factor);
        self.add_by_lowest(index, by_reach * gamma / cell.power, slopes);
        slopes.cells[index] -= by_reach * gamma * reach;
        terms.fold(&self.state.effects, slopes, gradient);
    }

    /// Adds a slope in the predictor of a cell's anchor less that of its lowest subject.
    fn add_by_lowest(&self, index: usize, slope: f64, slopes: &mut Slopes) {
        let cell = &self.state.cells[index];
        slopes.add_effect(cell, slope, self.problem.anchor(index));
        self.problem.region.add_lowest(
            &self.lowest,
            (index, cell.segment),
            -slope,
            slopes.of(cell.segment),
        );
    }

    /// The least log hazard that `z = 0` allows a cell.
    #[inline]
    fn origin_bound(&self, index: usize) -> f64 {
        let Some((floor, _)) = self.problem.origin_bounds else { return f64::NEG_INFINITY };
        let gamma = self.state.gamma;
        let bound = match floor.is_finite() {
            true => shift_log_hazard(floor, self.anchor_effect(index), gamma),
            false if gamma > 0.0 => (gamma * self.anchor_effect(index)).ln() / gamma,
            false => f64::NEG_INFINITY,
        };
        bound.max(f64::NEG_INFINITY)
    }

    /// A cell's least log hazard, and whether `z = 0` sets it. `self.lowest` must be exact.
    pub(super) fn lower_bound(&self, index: usize) -> (f64, bool) {
        let (gamma, centre) = (self.state.gamma, self.state.cells[index].centre);
        let by_rows = (gamma * (centre - self.lowest.values[index])).ln() / gamma;
        let by_origin = self.origin_bound(index);
        // When z = 0 is itself the lowest row the two differ by rounding alone.
        if by_rows > by_origin + MARGIN / 10.0 { (by_rows, false) } else { (by_origin, true) }
    }

    pub(super) fn raise(&mut self) -> f64 {
        let (gamma, widths) = (self.state.gamma, &self.problem.raise_widths);
        // 1 − γw is below e^(−γw), the reach at which raising begins.
        let rows_are_near = self.comes_within(|cell| 1.0 - gamma * widths[cell]);
        let mut log_jacobian = 0.0;
        for (index, &width) in widths.iter().enumerate() {
            let (bound, by_origin) = if rows_are_near {
                self.lower_bound(index)
            } else {
                (self.origin_bound(index), true)
            };
            let cell = &mut self.state.cells[index];
            self.raised[index] = Gap::new(cell.log_hazard - bound, width).map(|gap| {
                let raised = bound + gap.value.max(MARGIN);
                self.parameters[self.problem.terms.cells.start + index] = raised;
                cell.set_log_hazard(raised, gamma);
                log_jacobian += gap.log_jacobian;
                Raised { bound, by_origin, gap, slopes: (0.0, 0.0) }
            });
        }
        log_jacobian
    }

    pub(super) fn undo_raise(&self, slopes: &mut Slopes, gradient: &mut [f64]) {
        let problem = self.problem;
        for (index, raised) in self.raised.iter().enumerate() {
            let Some(Raised { bound, by_origin, gap, slopes: (by_bound, by_distance) }) = *raised
            else {
                continue;
            };
            let slope = &mut gradient[problem.terms.cells.start + index];
            let by_level = *slope;
            *slope = by_distance + by_level * gap.slope() + gap.log_jacobian_slope;
            let by_effect = (by_bound + by_level - *slope) * (-self.state.gamma * bound).exp();
            if by_origin {
                self.add_by_origin(index, by_effect, slopes);
            } else {
                self.add_by_lowest(index, by_effect, slopes);
            }
        }
        problem.terms.fold(&self.state.effects, slopes, gradient);
    }
}
