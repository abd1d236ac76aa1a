//! The change of variables from an unconstrained point to parameters that meet every constraint.

use hazbayes_mcmc::{Layout, add_scaled, dot};

use super::problem::{LEAST_GAMMA, Problem, Walls};
use super::region::Lowest;
use super::soft::{Between, Gap};
use super::state::{Cell, Slopes, State};
use crate::shift_log_hazard;

const GAMMA_WIDTH: f64 = 0.2;
/// Stored draws keep this far inside the region, so that rounding cannot put them outside it.
const MARGIN: f64 = 1e-11;

/// A cell's log hazard, lifted above the bound that it came close to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lift {
    pub(super) bound: f64,
    /// Whether the bound comes from `z = 0` rather than from a row.
    pub(super) by_origin: bool,
    pub(super) gap: Gap,
}

/// Coefficients, shrunk because the hazard in `cell` came close to zero.
#[derive(Clone, Copy, Debug)]
struct Shrinkage {
    cell: usize,
    /// How far the unshrunk coefficients go towards the wall, which is at 1.
    reach: f64,
    gap: Gap,
    factor: f64,
}

/// The parameters at the last located point, and what the chain rule needs to go back.
#[derive(Clone, Debug)]
pub(super) struct Chart<'a> {
    pub(super) problem: &'a Problem<'a>,
    walls: Walls,
    pub(super) state: State,
    /// The linear predictor of `z = 0`.
    pub(super) origin_predictor: f64,
    pub(super) lifts: Vec<Option<Lift>>,
    /// Derivatives that the prior takes directly in a lift's bound and distance from it.
    pub(super) lift_slopes: Vec<(f64, f64)>,
    bounded: Vec<Between>,
    shrinkage: Option<Shrinkage>,
    lowest: Lowest,
}

impl<'a> Chart<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, walls: Walls) -> Self {
        let cells = problem.rough_levels.len();
        Self {
            problem,
            walls,
            state: State::new(cells, problem.origin.len()),
            origin_predictor: 0.0,
            lifts: vec![None; cells],
            lift_slopes: vec![(0.0, 0.0); cells],
            bounded: vec![Between::default(); problem.coefficient_bounds.len()],
            shrinkage: None,
            lowest: problem.region.lowest(cells),
        }
    }

    /// Whether the smooth baseline's walk is part of the density, and not left to the sampler.
    pub(super) fn holds_walk(&self) -> bool {
        self.walls == Walls::Lift && self.problem.layout.walk.is_some()
    }

    pub(super) fn layout(&self) -> Layout {
        let layout = self.problem.layout.clone();
        if self.holds_walk() {
            Layout { globals: layout.globals + 1, walk: None, ..layout }
        } else {
            layout
        }
    }

    /// The part of a point that is added to every stratum's log hazards; empty if there is none.
    pub(super) fn shape<'p>(&self, point: &'p [f64]) -> &'p [f64] {
        let end = point.len() - usize::from(self.holds_walk());
        &point[end - self.problem.shape_length..end]
    }

    /// Whether the coefficients were shrunk at the last located point.
    pub(super) fn is_shrunk(&self) -> bool {
        self.shrinkage.is_some()
    }

    /// A possible point, if the bounds leave any near zero coefficients.
    pub(super) fn start(&mut self) -> Vec<f64> {
        let Problem { rough_levels, origin, gamma, origin_bounds, lift_widths, .. } = self.problem;
        let mut point = [rough_levels.clone(), vec![0.0; origin.len()]].concat();
        point.extend(gamma.is_none().then_some(0.3));
        point.extend(vec![0.0; self.problem.shape_length]);
        point.extend(self.holds_walk().then_some(0.0));
        let unit = self.unit(gamma.unwrap_or(0.3));
        for (v, ((lower, upper), width)) in
            point[rough_levels.len()..].iter_mut().zip(&self.problem.coefficient_bounds)
        {
            let width = width.min(0.5 * (upper - lower) / unit);
            *v = (lower / unit + width).max(0.0).min(upper / unit - width);
        }
        self.locate(&point);
        self.problem.region.measure(&self.state.coefficients, &mut self.lowest);
        for (index, (level, width)) in point.iter_mut().zip(lift_widths).enumerate() {
            let bound = self.lower_bound(index).0;
            let effect = self.state.cells[index].centre - self.origin_predictor;
            let ceiling = origin_bounds
                .map_or(f64::INFINITY, |(_, top)| shift_log_hazard(top, effect, self.state.gamma));
            let room = width.min(0.5 * (ceiling - bound));
            *level = level.max(bound + room).min(ceiling - room);
        }
        point
    }

    /// The factor from sampled coefficients to standardised ones in the data's time unit.
    pub(super) fn unit(&self, gamma: f64) -> f64 {
        self.problem.structure.scales.rate.powf(gamma)
    }

    /// Sets [`Self::state`] and returns the log Jacobian, or −∞ for an impossible point.
    pub(super) fn locate(&mut self, point: &[f64]) -> f64 {
        let (levels, globals) = point.split_at(self.lifts.len());
        let p = self.state.coefficients.len();
        let mut log_jacobian = 0.0;
        let gamma = self.problem.gamma.unwrap_or_else(|| {
            let gamma = Between::new(globals[p], (0.0, 1.0), GAMMA_WIDTH);
            log_jacobian += gamma.log_jacobian;
            gamma.value.max(LEAST_GAMMA)
        });
        self.state.gamma = gamma;
        self.state.coefficients.copy_from_slice(&globals[..p]);
        let unit = if self.bounded.is_empty() { 1.0 } else { self.unit(gamma) };
        for (j, &((lower, upper), width)) in self.problem.coefficient_bounds.iter().enumerate() {
            self.bounded[j] = Between::new(globals[j], (lower / unit, upper / unit), width);
            self.state.coefficients[j] = self.bounded[j].value;
            log_jacobian += self.bounded[j].log_jacobian;
        }
        self.state.set_centres(&self.problem.likelihood.anchors);
        self.origin_predictor = dot(&self.state.coefficients, &self.problem.origin);
        let mut shape = self.shape(point).iter().cycle();
        for (cell, &level) in self.state.cells.iter_mut().zip(levels) {
            cell.set_log_hazard(level + shape.next().unwrap_or(&0.0), gamma);
        }
        log_jacobian
            + match self.walls {
                Walls::Lift => self.lift(),
                Walls::Shrink => self.shrink(),
                Walls::Reject => f64::from(!self.come_within(|_| 1.0)).ln(),
            }
    }

    /// How far the lowest subject of a cell goes towards a zero hazard, which is at 1.
    #[inline]
    fn reach(&self, index: usize, slack: f64) -> f64 {
        let Cell { power, centre, .. } = self.state.cells[index];
        self.state.gamma * (centre - self.lowest.values[index] + slack) / power
    }

    /// Whether any cell's reach is at its limit. If so, `self.lowest` is exact.
    #[inline]
    fn come_within(&mut self, limit: impl Fn(usize) -> f64) -> bool {
        let is_near = |chart: &Self, slack: f64| {
            (0..chart.lifts.len()).any(|c| chart.reach(c, slack) >= limit(c))
        };
        let region = &self.problem.region;
        if self.state.gamma == 0.0
            || !is_near(self, region.slack(&self.state.coefficients, &self.lowest))
        {
            return false;
        }
        region.measure(&self.state.coefficients, &mut self.lowest);
        is_near(self, 0.0)
    }

    fn shrink(&mut self) -> f64 {
        let width = self.problem.shrink_width;
        self.shrinkage = None;
        if !self.come_within(|_| 1.0 - width) {
            return 0.0;
        }
        let reaches = (0..self.lifts.len()).map(|cell| (cell, self.reach(cell, 0.0)));
        let (cell, reach) =
            reaches.fold((0, 0.0), |most, next| if next.1 > most.1 { next } else { most });
        let Some(gap) = Gap::new(1.0 - reach, width) else { return 0.0 };
        let factor = (1.0 - gap.value.max(MARGIN * self.state.gamma)) / reach;
        self.state.coefficients.iter_mut().for_each(|b| *b *= factor);
        self.state.cells.iter_mut().for_each(|cell| cell.centre *= factor);
        self.shrinkage = Some(Shrinkage { cell, reach, gap, factor });
        gap.log_jacobian + (self.state.coefficients.len() - 1) as f64 * factor.ln()
    }

    /// The least log hazard that `z = 0` allows a cell.
    #[inline]
    fn origin_bound(&self, index: usize) -> f64 {
        let (gamma, effect) =
            (self.state.gamma, self.state.cells[index].centre - self.origin_predictor);
        let bound = match self.problem.origin_bounds {
            Some((floor, _)) if floor.is_finite() => shift_log_hazard(floor, effect, gamma),
            Some(_) if gamma * effect > 0.0 => (gamma * effect).ln() / gamma,
            _ => f64::NEG_INFINITY,
        };
        bound.max(f64::NEG_INFINITY)
    }

    /// A cell's least log hazard, and whether `z = 0` sets it. `self.lowest` must be exact.
    fn lower_bound(&self, index: usize) -> (f64, bool) {
        let (gamma, centre) = (self.state.gamma, self.state.cells[index].centre);
        let by_rows = (gamma * (centre - self.lowest.values[index])).ln() / gamma;
        let by_origin = self.origin_bound(index);
        // When z = 0 is itself the lowest row the two differ by rounding alone.
        if by_rows > by_origin + MARGIN / 10.0 { (by_rows, false) } else { (by_origin, true) }
    }

    fn lift(&mut self) -> f64 {
        let (gamma, widths) = (self.state.gamma, &self.problem.lift_widths);
        // 1 − γw is below e^(−γw), the reach at which a lift begins.
        let rows_are_near = self.come_within(|cell| 1.0 - gamma * widths[cell]);
        let mut log_jacobian = 0.0;
        for (index, &width) in widths.iter().enumerate() {
            let (bound, by_origin) = if rows_are_near {
                self.lower_bound(index)
            } else {
                (self.origin_bound(index), true)
            };
            let cell = &mut self.state.cells[index];
            self.lifts[index] = Gap::new(cell.log_hazard - bound, width).map(|gap| {
                cell.set_log_hazard(bound + gap.value.max(MARGIN), gamma);
                log_jacobian += gap.log_jacobian;
                Lift { bound, by_origin, gap }
            });
        }
        log_jacobian
    }

    /// Turns slopes in the parameters into slopes in the point, adding those of the log Jacobian.
    pub(super) fn pull_back(&mut self, slopes: &mut Slopes) {
        let (problem, gamma) = (self.problem, self.state.gamma);
        for (index, lift) in self.lifts.iter().enumerate() {
            let Some(Lift { bound, by_origin, gap }) = *lift else { continue };
            let (by_bound, by_distance) = std::mem::take(&mut self.lift_slopes[index]);
            let by_level = slopes.cells[index];
            slopes.cells[index] = by_distance + by_level * gap.slope() + gap.log_jacobian_slope;
            let by_effect = (by_bound + by_level - slopes.cells[index]) * (-gamma * bound).exp();
            add_scaled(slopes.coefficients, by_effect, problem.anchor(index));
            match by_origin {
                true => add_scaled(slopes.coefficients, -by_effect, &problem.origin),
                false => {
                    problem.region.add_lowest(&self.lowest, index, -by_effect, slopes.coefficients)
                }
            }
        }
        if let Some(Shrinkage { cell, reach, gap, factor }) = self.shrinkage {
            let b = &self.state.coefficients;
            let log_factor_slope = (gap.slope() / factor - 1.0) / reach;
            let by_reach = (dot(slopes.coefficients, b) + (b.len() - 1) as f64) * log_factor_slope
                - gap.log_jacobian_slope;
            slopes.coefficients.iter_mut().for_each(|slope| *slope *= factor);
            let by_effect = by_reach * gamma / self.state.cells[cell].power;
            add_scaled(slopes.coefficients, by_effect, problem.anchor(cell));
            problem.region.add_lowest(&self.lowest, cell, -by_effect, slopes.coefficients);
            slopes.cells[cell] -= by_reach * gamma * reach;
        }
        for (slope, bounded) in slopes.coefficients.iter_mut().zip(&self.bounded) {
            *slope = bounded.pull_back(*slope);
        }
    }
}
