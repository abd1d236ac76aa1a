//! Moving every coefficient and every whole curve at once, so that correlated covariates mix well.

use fearless_simd::prelude::*;
use hazbayes_mcmc::{Gradient, LogDensity, dot};

use super::risk::Risk;
use super::table::Table;
use crate::model::CoefficientPriors;
use crate::simd::{Lanes, exp, splat, vectorised};

/// One chain's scratch space, which describes the last point evaluated.
#[derive(Clone, Debug)]
pub(super) struct ShiftSpace {
    /// Each constant coefficient, or the first level of its curve, before the move.
    pub(super) from: Vec<f64>,
    /// The prior precision of each curve's first level; 0 for a constant coefficient.
    pub(super) precisions: Vec<f64>,
    steps: Vec<f64>,
    /// By pattern: `steps · z`, its exponential, and the derivative in that exponential.
    effects: Vec<Lanes>,
    ratios: Vec<Lanes>,
    adjoints: Vec<Lanes>,
    log_risks: Vec<f64>,
}

impl ShiftSpace {
    pub(super) fn new(table: &Table) -> Self {
        let (zeros, patterns) =
            (vec![0.0; table.covariates.len()], vec![Lanes::default(); table.pattern_blocks]);
        Self {
            from: zeros.clone(),
            precisions: zeros.clone(),
            steps: zeros,
            effects: patterns.clone(),
            ratios: patterns.clone(),
            adjoints: patterns,
            log_risks: vec![0.0; table.cells.len()],
        }
    }
}

/// The conditional density of [`ShiftSpace::from`], just after [`Risk::refresh`].
pub(super) struct Shift<'a, 'b> {
    pub(super) risk: &'a mut Risk<'b>,
    pub(super) space: &'a mut ShiftSpace,
    pub(super) prior: &'a CoefficientPriors,
}

impl Shift<'_, '_> {
    /// The log density, and its gradient unless `gradient` is empty.
    fn evaluate(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (risk, table) = (&*self.risk, self.risk.table);
        let ShiftSpace { from, precisions, steps, effects, ratios, adjoints, log_risks } =
            self.space;
        gradient.fill(0.0);
        let mut total = self.prior.log_density(point, 0.0, gradient);
        for j in 0..point.len() {
            steps[j] = point[j] - from[j];
            total -= 0.5 * precisions[j] * point[j] * point[j];
        }
        vectorised!(simd => {
            for (block, (effect, ratio)) in effects.iter_mut().zip(ratios.iter_mut()).enumerate() {
                let mut sum = splat(simd, 0.0);
                for (column, &step) in table.covariates.iter().zip(steps.iter()) {
                    sum = column[block].load(simd).mul_add(step, sum);
                }
                effect.store(sum);
                ratio.store(exp(sum));
            }
            adjoints.fill(Lanes::default());
            for (cell, rows) in table.cells.iter().enumerate() {
                let terms = &risk.terms[rows.entries.clone()];
                let sum = inner_product(simd, terms, &ratios[rows.patterns.clone()]);
                log_risks[cell] = sum.ln() - risk.centres[cell] - dot(steps, &risk.anchors[cell * steps.len()..]);
                let cost = risk.cost(cell, log_risks[cell]);
                total -= cost.value;
                for (j, step) in steps.iter().enumerate() {
                    total += step * risk.event_sum(cell, j);
                }
                for (j, slope) in gradient.iter_mut().enumerate() {
                    *slope += risk.event_sum(cell, j) + cost.slope * risk.anchor(cell, j);
                }
                if sum > 0.0 && !gradient.is_empty() {
                    let factor = cost.slope / sum;
                    for (adjoint, term) in adjoints[rows.patterns.clone()].iter_mut().zip(terms) {
                        adjoint.add(term.load(simd) * factor);
                    }
                }
            }
            for (adjoint, ratio) in adjoints.iter_mut().zip(ratios.iter()) {
                adjoint.store(adjoint.load(simd) * ratio.load(simd));
            }
            for (j, slope) in gradient.iter_mut().enumerate() {
                *slope -= inner_product(simd, adjoints, &table.covariates[j]) + precisions[j] * point[j];
            }
        });
        total
    }

    /// Moves the risk to the last point evaluated.
    pub(super) fn commit(&mut self) {
        let (risk, space) = (&mut *self.risk, &*self.space);
        vectorised!(simd => {
            for cell in 0..risk.centres.len() {
                if risk.is_rescaled {
                    let rows = &risk.table.cells[cell];
                    let ratios = &space.ratios[rows.patterns.clone()];
                    for (term, ratio) in risk.terms[rows.entries.clone()].iter_mut().zip(ratios) {
                        term.store(term.load(simd) * ratio.load(simd));
                    }
                } else {
                    risk.add_to_predictors(simd, cell, 1.0, &space.effects);
                }
                risk.centres[cell] += dot(&space.steps, &risk.anchors[cell * space.steps.len()..]);
            }
        });
        risk.log_risks.copy_from_slice(&space.log_risks);
    }
}

#[inline(always)]
fn inner_product<S: Simd>(simd: S, a: &[Lanes], b: &[Lanes]) -> f64 {
    let mut sum = splat(simd, 0.0);
    for (a, b) in a.iter().zip(b) {
        sum += a.load(simd) * b.load(simd);
    }
    sum.reduce_sum()
}

impl LogDensity for Shift<'_, '_> {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self.evaluate(point, &mut [])
    }
}

impl Gradient for Shift<'_, '_> {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        self.evaluate(point, gradient)
    }
}
