//! At γ = 0 with constant effects, all time at risk as a Taylor series in the coefficients.
//!
//! With `δ = β − β₀`, a cell's cumulative hazard is `λ Σᵢ eᵢ exp(β₀'zᵢ) exp(δ'zᵢ)`. Expanding the last
//! factor leaves sums over the rows that do not depend on δ, so an evaluation costs the same however
//! many rows there are. The remainder has a bound, and where that exceeds [`TOLERANCE`] the caller
//! goes back to the rows.

use std::sync::Arc;

use fearless_simd::prelude::*;
use hazbayes_mcmc::{add_scaled, dot};
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::spans::{Block, Spans};
use super::state::{Slopes, State};
use crate::simd::{LANES, Lanes, exp, linear_predictor, splat, vectorised};

/// The most by which the series may differ from the log-likelihood.
const TOLERANCE: f64 = 1e-4;
const HIGHEST_ORDER: i32 = 7;
/// In nanoseconds: a term for one block in setting up, and for one cell in an evaluation.
const COSTS: (f64, f64) = (3.0, 0.25);
const MOST_SUMS: usize = 2_000_000;
/// The blocks are summed in this many parts, whatever the number of threads.
const PARTS: usize = 4;

/// A product of covariates: an earlier one times a covariate, which it then holds `power` times.
#[derive(Clone, Copy, Debug, Default)]
struct Monomial {
    parent: usize,
    covariate: usize,
    power: f64,
}

#[derive(Debug)]
struct Sums {
    centre: Vec<f64>,
    order: i32,
    /// By degree, starting with 1 itself.
    monomials: Vec<Monomial>,
    /// By cell and monomial.
    values: Vec<f64>,
    /// The covariates' covariance, and the greatest Mahalanobis distance of a row.
    spread: DMatrix<f64>,
    radius: f64,
}

/// One chain's series.
#[derive(Clone, Debug)]
pub(super) struct Taylor {
    sums: Arc<Sums>,
    step: Vec<f64>,
    hazards: Vec<f64>,
    /// By monomial: its value at δ over its factorials, and its sum over cells times their hazards.
    powers: Vec<f64>,
    totals: Vec<f64>,
}

/// What a series is to replace.
pub(super) struct Job<'a> {
    pub(super) spans: &'a Spans,
    pub(super) widths: Vec<f64>,
    pub(super) intervals: usize,
    pub(super) spread: DMatrix<f64>,
    pub(super) events: f64,
    /// The evaluations to come, and the cost of each without a series.
    pub(super) work: (f64, f64),
}

/// The bound on the remainder, given the largest `|δ'z|` and the sum of `H (δ'z)²` over rows.
fn remainder(order: i32, largest: f64, squares: f64) -> f64 {
    let factorial: f64 = (1..=order + 1).map(f64::from).product();
    squares * largest.powi(order - 1) * largest.exp() / factorial
}

impl Taylor {
    /// The series about `centre`, unless it would save no work.
    pub(super) fn new(job: Job, centre: &[f64]) -> Option<Self> {
        let (p, cells, blocks) = (centre.len(), job.widths.len(), job.spans.size()[0]);
        let count = |order: i32| (1..=order).fold(1.0, |n, k| n * (p as f64 / f64::from(k) + 1.0));
        let pays = |order: i32| {
            let for_a_term = blocks * COSTS.0 + job.work.0 * (cells + 12) as f64 * COSTS.1;
            count(order) * for_a_term < 0.8 * job.work.0 * job.work.1
                && count(order) * cells as f64 <= MOST_SUMS as f64
        };
        pays(2).then_some(())?;
        let radius = radius(job.spans, &job.spread.clone().cholesky()?.inverse());
        // Nearly all draws lie within this squared distance, in posterior SDs.
        let squares = 1.2 * (p as f64 + 2.0 * (2.0 * p as f64).sqrt());
        let largest = radius * (squares / job.events).sqrt();
        let is_enough = |&order: &i32| remainder(order, largest, squares) < TOLERANCE;
        let order = (2..=HIGHEST_ORDER).find(is_enough).filter(|&order| pays(order))?;

        let monomials = monomials(p, order);
        let values = sum_over_spans(&job, centre, &monomials);
        let zeros = vec![0.0; monomials.len()];
        let sums =
            Sums { centre: centre.into(), order, monomials, values, spread: job.spread, radius };
        Some(Self {
            sums: Arc::new(sums),
            step: vec![0.0; p],
            hazards: Vec::new(),
            powers: zeros.clone(),
            totals: zeros,
        })
    }

    /// Roughly the arithmetic of one evaluation, in nanoseconds.
    pub(super) fn cost(&self) -> f64 {
        COSTS.1 * (self.sums.values.len() + 12 * self.powers.len()) as f64
    }

    /// Minus the cumulative hazard of all rows, unless the series is not good enough here. Slopes
    /// treat the cells' centres as fixed.
    pub(super) fn sum<const GRADIENT: bool>(
        &mut self,
        state: &State,
        slopes: &mut Slopes,
    ) -> Option<f64> {
        let Self { sums, step, hazards, powers, totals } = self;
        let p = step.len();
        for ((step, b), centre) in step.iter_mut().zip(state.effects.of(0)).zip(&sums.centre) {
            *step = b - centre;
        }
        powers[0] = 1.0;
        for (m, own) in sums.monomials.iter().enumerate().skip(1) {
            powers[m] = powers[own.parent] * step[own.covariate] / own.power;
        }
        state.write_hazards(hazards);
        let cells = || hazards.iter().copied().zip(sums.values.chunks_exact(powers.len()));
        totals.fill(0.0);
        vectorised!(_ => for (hazard, values) in cells() {
            add_scaled(totals, hazard, values);
        });
        let second = p + 1..(p + 1) * (p + 2) / 2;
        let squares = 2.0 * dot(&totals[second.clone()], &powers[second]);
        let columns = sums.spread.as_slice().chunks_exact(p.max(1));
        let distance: f64 = columns.zip(&*step).map(|(own, size)| size * dot(own, step)).sum();
        (remainder(sums.order, sums.radius * distance.sqrt(), squares) <= TOLERANCE)
            .then_some(())?;

        let total = dot(totals, powers);
        if GRADIENT {
            vectorised!(_ => for (slope, (hazard, values)) in slopes.cells.iter_mut().zip(cells()) {
                *slope -= hazard * dot(values, powers);
            });
            for (m, own) in sums.monomials.iter().enumerate().skip(1).rev() {
                let by_product = totals[m] / own.power;
                slopes.effects[own.covariate] -= by_product * powers[own.parent];
                totals[own.parent] += by_product * step[own.covariate];
            }
        }
        Some(-total)
    }
}

fn monomials(covariates: usize, order: i32) -> Vec<Monomial> {
    let (mut all, mut first) = (vec![Monomial::default()], 0);
    for _ in 0..order {
        for parent in std::mem::replace(&mut first, all.len())..all.len() {
            let Monomial { covariate: last, power, .. } = all[parent];
            all.extend((last..covariates).map(|covariate| Monomial {
                parent,
                covariate,
                power: if covariate == last { power + 1.0 } else { 1.0 },
            }));
        }
    }
    all
}

fn radius(spans: &Spans, precision: &DMatrix<f64>) -> f64 {
    vectorised!(simd => {
        let mut most = splat(simd, 0.0);
        for Block { covariates, .. } in spans.blocks() {
            let mut squares = splat(simd, 0.0);
            for (z, column) in covariates.iter().zip(precision.column_iter()) {
                squares += z.load(simd) * linear_predictor(simd, column.as_slice(), covariates);
            }
            most = most.max(squares);
        }
        most.reduce_max().sqrt()
    })
}

fn sum_over_spans(job: &Job, centre: &[f64], monomials: &[Monomial]) -> Vec<f64> {
    let (count, size) = (monomials.len(), job.spans.size()[0] as usize / PARTS + 1);
    let part = |part: usize| {
        let blocks = job.spans.blocks().skip(part * size).take(size);
        vectorised!(simd => sum_over_blocks(simd, blocks, centre, monomials, job.widths.len()))
    };
    let mut parts: Vec<[Vec<f64>; 2]> = (0..PARTS).into_par_iter().map(part).collect();
    let [mut values, mut changes] = parts.swap_remove(0);
    for [more_values, more_changes] in parts {
        add_scaled(&mut values, 1.0, &more_values);
        add_scaled(&mut changes, 1.0, &more_changes);
    }
    // Summing from the end, the few who are left at risk are not lost in rounding.
    let mut whole = vec![0.0; count];
    for (cell, &width) in job.widths.iter().enumerate().rev() {
        if (cell + 1) % job.intervals == 0 {
            whole.fill(0.0);
        }
        add_scaled(&mut values[cell * count..], width, &whole);
        add_scaled(&mut whole, 1.0, &changes[cell * count..]);
    }
    values
}

/// By cell and monomial: the sums over parts of cells, and differences whose running sums from the
/// end are those over the spans that cross a cell whole.
#[inline(always)]
fn sum_over_blocks<'a, S: Simd>(
    simd: S,
    blocks: impl Iterator<Item = Block<'a>>,
    centre: &[f64],
    monomials: &[Monomial],
    cells: usize,
) -> [Vec<f64>; 2] {
    let count = monomials.len();
    let [mut values, mut changes] = [(); 2].map(|()| vec![0.0; cells * count]);
    // Lanes are added up only after a run of blocks that lie in the same cells.
    let (mut products, mut run) = (vec![Lanes::default(); count], Vec::<Lanes>::new());
    let mut blocks = blocks.peekable();
    while let Some(block) = blocks.next() {
        let predictor = linear_predictor(simd, centre, block.covariates);
        products[0]
            .store(block.weight.load(simd) * exp(predictor + block.log_multiplier(simd, &[])));
        for (m, own) in monomials.iter().enumerate().skip(1) {
            let product =
                products[own.parent].load(simd) * block.covariates[own.covariate].load(simd);
            products[m].store(product);
        }
        let ([early, late], whole) = (block.stretch.ragged, block.stretch.whole);
        let exposures = early.1.iter().chain(late.1).chain([&Lanes([1.0; LANES])]);
        run.resize((early.1.len() + late.1.len() + 1) * count, Lanes::default());
        for (sums, exposure) in run.chunks_exact_mut(count).zip(exposures) {
            for (sum, product) in sums.iter_mut().zip(&products) {
                sum.store(product.load(simd).mul_add(exposure.load(simd), sum.load(simd)));
            }
        }
        if blocks
            .peek()
            .is_some_and(|next| next.cells == block.cells && next.stretch.whole == whole)
        {
            continue;
        }
        let mut ragged = (block.cells.start..whole.start).chain(whole.end..block.cells.end);
        for sums in run.chunks_exact(count) {
            let cell = ragged.next();
            for (m, sum) in sums.iter().enumerate() {
                let sum = sum.load(simd).reduce_sum();
                if let Some(cell) = cell {
                    values[cell * count + m] += sum;
                } else {
                    changes[whole.end * count + m] += sum;
                    changes[whole.start * count + m] -= sum;
                }
            }
        }
        run.clear();
    }
    [values, changes]
}
