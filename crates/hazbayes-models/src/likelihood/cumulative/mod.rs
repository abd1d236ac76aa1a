//! Cumulative hazards over spans, and their derivatives, eight spans at a time.

mod power;
mod predictors;
mod proportional;
mod series;
mod transformed;

use fearless_simd::prelude::*;

pub(super) use self::power::whole_exponent;
use self::predictors::Predictors;
use self::proportional::Proportional;
use self::transformed::Transformed;
use super::spans::Spans;
use super::state::{Effects, Slopes, State};
use crate::simd::{LANES, Lanes, LogSum, Vector, exp_m1, ln, splat, vectorised};

/// What a span's cumulative hazard `H` adds to the log-likelihood.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Term {
    /// `−H`.
    Survived,
    /// `ln(1 − e^(−H))`.
    Failed,
}

/// One chain's scratch space.
#[derive(Clone, Debug)]
pub(super) struct Cumulative {
    predictors: Predictors,
    kernel: Kernel,
}

#[derive(Clone, Debug)]
enum Kernel {
    Proportional(Proportional),
    Transformed(Box<Transformed>),
}

/// What a kernel reads and adds to in one pass over some spans.
struct Pass<'a> {
    spans: &'a Spans,
    term: Term,
    predictors: &'a mut Predictors,
    /// The point that holds the gathered effects, and its gradient.
    parameters: &'a [f64],
    gradient: &'a mut [f64],
    /// The slope in each cell's log hazard.
    by_cell: &'a mut [f64],
}

impl Cumulative {
    /// Takes each cell's width, the covariates that blocks hold, and whether γ is always 0.
    pub(super) fn new(
        widths: &[f64],
        effects: &Effects,
        columns: &[usize],
        is_proportional: bool,
    ) -> Self {
        let kernel = match is_proportional {
            true => Kernel::Proportional(Proportional::new(widths, effects)),
            false => Kernel::Transformed(Box::new(Transformed::new(widths))),
        };
        Self { predictors: Predictors::new(widths.len(), effects, columns), kernel }
    }

    /// Takes a linear predictor that few blocks will go below.
    pub(super) fn expect(&mut self, low_predictor: f64) {
        if let Kernel::Transformed(kernel) = &mut self.kernel {
            kernel.series.low_predictor = low_predictor;
        }
    }

    /// The sum of each term over its spans, with gathered effects from `parameters`. With
    /// `GRADIENT`, their derivatives are added to `gradient`, and the rest to `slopes`, treating the
    /// cells' centres as fixed.
    pub(super) fn sum<const GRADIENT: bool>(
        &mut self,
        terms: &[(&Spans, Term)],
        (state, parameters): (&State, &[f64]),
        slopes: &mut Slopes,
        gradient: &mut [f64],
    ) -> f64 {
        let Self { predictors, kernel } = self;
        predictors.prepare(state);
        match kernel {
            Kernel::Proportional(kernel) => kernel.prepare(state),
            Kernel::Transformed(kernel) => kernel.prepare(state),
        }
        let mut total = 0.0;
        for &(spans, term) in terms {
            let pass =
                Pass { spans, term, predictors, parameters, gradient, by_cell: &mut slopes.cells };
            total += match kernel {
                Kernel::Proportional(kernel) if state.effects.segments == 1 => {
                    vectorised!(simd => kernel.sum::<_, GRADIENT, false>(simd, pass))
                }
                Kernel::Proportional(kernel) => {
                    vectorised!(simd => kernel.sum::<_, GRADIENT, true>(simd, pass))
                }
                Kernel::Transformed(kernel) => {
                    vectorised!(simd => kernel.sum::<_, GRADIENT>(simd, pass))
                }
            };
        }
        if GRADIENT {
            vectorised!(simd => {
                match kernel {
                    Kernel::Proportional(kernel) => kernel.collect(simd, &mut slopes.cells),
                    Kernel::Transformed(kernel) => kernel.collect(simd, state, &mut slopes.cells),
                }
                predictors.collect(simd, state.effects.segments, slopes);
            });
        }
        total
    }
}

/// A sum of weighted terms.
struct Total<S: Simd> {
    sum: Vector<S>,
    logs: LogSum<S>,
}

impl<S: Simd> Total<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { sum: splat(simd, 0.0), logs: LogSum::new(simd) }
    }

    /// With `GRADIENT`, returns the weighted term's derivative in `H`.
    #[inline(always)]
    fn add<const GRADIENT: bool>(
        &mut self,
        term: Term,
        cumulative: Vector<S>,
        weights: &Lanes,
    ) -> Vector<S> {
        let weight = weights.load(cumulative.simd);
        if term == Term::Survived {
            self.sum -= weight * cumulative;
            return -weight;
        }
        let failed = (-exp_m1(-cumulative)).max(1e-290);
        if weights.0 == [1.0; LANES] {
            self.logs.add(failed);
        } else {
            self.sum += weight * ln(failed);
        }
        if GRADIENT { weight * (-failed + 1.0) / failed } else { weight }
    }

    #[inline(always)]
    fn get(&self) -> f64 {
        (self.sum + self.logs.total()).reduce_sum()
    }
}
