//! Evidence that an effect changes with time: a score test for a trend in its log hazard ratio.
//!
//! The fitted hazard is multiplied by `exp(α + β'z + θ g(t) z_j)`, where `g` is the share of the
//! events by `t`. The test is of θ = 0, with a free α in each period and a free β, so new data with
//! another baseline or other constant effects do not set it off. It needs no refit.

use hazbayes_data::Observation;
use hazbayes_mcmc::{add_scaled, dot};
use nalgebra::{DMatrix, DVector, DVectorView};
use statrs::function::erf::erfc;

use super::PERIODS;
use super::expected::{Answers, period_of};
use super::units::each_unit;
use crate::cohort::Cohort;

/// Strata with fewer events than this, on average, share each period's α.
const EVENTS_TO_STAND_ALONE: f64 = 30.0;
/// One round finds α from exact times. Brackets take more, and the test allows for what is left.
const ROUNDS_WITH_BRACKETS: usize = 10;
/// Added to each information's diagonal, as a share of it, for what the data cannot tell apart.
const RIDGE: f64 = 1e-10;

/// A value for each period, and 0 past the last.
type ByPeriod = [f64; PERIODS];

/// One covariate's test.
pub(super) struct Trend {
    /// The two-sided p-value; NaN if the data say nothing of a trend.
    pub probability: f64,
    /// A first estimate of θ: the change in the log hazard ratio from the first event to the last.
    pub change: f64,
}

/// The rows as counts of events, observed and expected, in each period.
pub(super) struct Periods<'a> {
    cohort: Cohort<'a>,
    answers: &'a Answers,
    edges: &'a [f64],
    /// The number of strata that have their own α, or 1.
    blocks: usize,
    /// `exp(α)` for each block and period.
    factors: Vec<f64>,
    /// `g` in each period, about its mean.
    trend: ByPeriod,
    /// What is taken from each covariate. Mostly zero ones stay as they are, to be skipped.
    centres: Vec<f64>,
}

/// One row's part in a test.
#[derive(Default)]
struct Part {
    block: usize,
    observed: ByPeriod,
    expected: ByPeriod,
    /// Observed less expected.
    score: ByPeriod,
    /// The covariates that are not zero once centred.
    covariates: Vec<(usize, f64)>,
}

/// The scores and information of α in one block.
#[derive(Clone)]
struct Block {
    score: DVector<f64>,
    information: DMatrix<f64>,
    with_beta: DMatrix<f64>,
    with_theta: DMatrix<f64>,
}

impl<'a> Periods<'a> {
    pub fn new(cohort: Cohort<'a>, answers: &'a Answers, edges: &'a [f64]) -> Self {
        let (data, periods, strata) = (cohort.data, edges.len() + 1, cohort.stratum_count());
        let blocks =
            if data.events() >= EVENTS_TO_STAND_ALONE * strata as f64 { strata } else { 1 };
        let centre = |column: &Vec<f64>| {
            let is_sparse = 2 * column.iter().filter(|&&z| z == 0.0).count() > column.len();
            if is_sparse { 0.0 } else { column.iter().sum::<f64>() / column.len() as f64 }
        };
        let centres = cohort.covariates().iter().map(centre).collect();
        let factors = vec![1.0; blocks * periods];
        let mut all =
            Self { cohort, answers, edges, blocks, factors, trend: [0.0; PERIODS], centres };

        let mut sums = Vec::new();
        for _ in 0..if all.has_brackets() { ROUNDS_WITH_BRACKETS } else { 1 } {
            sums = vec![[0.0; 2]; blocks * periods];
            let mut part = Part::default();
            for (row, weight) in data.weights().iter().enumerate() {
                all.count(row, &mut part);
                for (b, sum) in sums[part.block * periods..][..periods].iter_mut().enumerate() {
                    *sum = [sum[0] + weight * part.observed[b], sum[1] + weight * part.expected[b]];
                }
            }
            for (factor, [observed, expected]) in all.factors.iter_mut().zip(&sums) {
                *factor *= if *expected > 0.0 { observed / expected } else { 1.0 };
            }
        }
        let (mut passed, total) = (-0.5, data.events());
        for b in 0..periods {
            let events: f64 = sums[b..].iter().step_by(periods).map(|sum| sum[0]).sum();
            all.trend[b] = passed + 0.5 * events / total;
            passed += events / total;
        }
        all
    }

    fn has_brackets(&self) -> bool {
        self.cohort.data.observations().iter().any(Observation::is_bracketed)
    }

    /// A bracketed event is a Poisson count that is known to be at least 1.
    fn count(&self, row: usize, part: &mut Part) {
        let periods = self.edges.len() + 1;
        part.block = self.cohort.strata()[row] as usize % self.blocks;
        let factors = &self.factors[part.block * periods..][..periods];
        let (survived, bracket) = (self.answers.survived(row), self.answers.in_bracket(row));
        let within = dot(factors, bracket);
        let (seen, chance) = (&self.cohort.data.observations()[row], -(-within).exp_m1());
        let own = (seen.has_event() && within == 0.0).then(|| period_of(self.edges, seen.right()));
        for b in 0..periods {
            let inside = if within > 0.0 { factors[b] * bracket[b] } else { 0.0 };
            part.observed[b] =
                if within > 0.0 { inside / chance } else { f64::from(own == Some(b)) };
            part.expected[b] = factors[b] * survived[b] + inside;
            part.score[b] = part.observed[b] - part.expected[b];
        }
    }

    fn read(&self, row: usize, part: &mut Part) {
        self.count(row, part);
        let values = self.cohort.covariates().iter().zip(&self.centres).map(|(z, at)| z[row] - at);
        part.covariates.clear();
        part.covariates.extend(values.enumerate().filter(|(_, value)| *value != 0.0));
    }

    /// Each covariate's test. With brackets, a row's information is the square of its score, since
    /// the counts overstate what was seen.
    pub fn trends(&self) -> Vec<Trend> {
        let (data, p, g) = (self.cohort.data, self.centres.len(), &self.trend);
        let empty = Block {
            score: DVector::zeros(PERIODS),
            information: DMatrix::zeros(PERIODS, PERIODS),
            with_beta: DMatrix::zeros(PERIODS, p),
            with_theta: DMatrix::zeros(PERIODS, p),
        };
        let mut blocks = vec![empty; self.blocks];
        // For each covariate: the scores of β and θ, and the information of θ.
        let mut sums = vec![[0.0; 3]; p];
        // For each pair of covariates: the information between two β, and between a β and a θ.
        let mut pairs = vec![[0.0; 2]; p * p];
        let (mut part, has_brackets) = (Part::default(), self.has_brackets());
        for (row, &weight) in data.weights().iter().enumerate() {
            self.read(row, &mut part);
            let (block, score) = (&mut blocks[part.block], &part.score);
            let (total, tilt) = (weight * score.iter().sum::<f64>(), weight * dot(score, g));
            add_scaled(block.score.as_mut_slice(), weight, score);
            // `level` and `slope` are the row's information between α and a unit of β or of θ.
            let information = block.information.as_mut_slice().as_chunks_mut::<PERIODS>().0;
            let (level, slope): (ByPeriod, ByPeriod) = if has_brackets {
                information
                    .iter_mut()
                    .zip(score)
                    .for_each(|(to, s)| add_scaled(to, weight * s, score));
                (score.map(|s| total * s), score.map(|s| tilt * s))
            } else {
                let level = part.expected.map(|expected| weight * expected);
                (0..PERIODS).for_each(|b| information[b][b] += level[b]);
                (level, std::array::from_fn(|b| level[b] * g[b]))
            };
            let moments = [level.iter().sum(), slope.iter().sum(), dot(&slope, g)];
            let [with_beta, with_theta] = [&mut block.with_beta, &mut block.with_theta]
                .map(|matrix| matrix.as_mut_slice().as_chunks_mut::<PERIODS>().0);
            for &(j, z) in &part.covariates {
                add_scaled(&mut with_beta[j], z, &level);
                add_scaled(&mut with_theta[j], z, &slope);
                add_scaled(&mut sums[j], z, &[total, tilt, moments[2] * z]);
                for &(i, other) in &part.covariates {
                    let pair = &mut pairs[j * p + i];
                    *pair = [pair[0] + moments[0] * z * other, pair[1] + moments[1] * z * other];
                }
            }
        }
        let [mut beta_score, mut theta_score, mut theta] =
            [0, 1, 2].map(|kind| DVector::from_fn(p, |j, _| sums[j][kind]));
        let [mut beta, mut cross] =
            [0, 1].map(|kind| DMatrix::from_fn(p, p, |i, j| pairs[j * p + i][kind]));

        // α is eliminated block by block, which leaves its regressions in the block, and then β.
        let (beta_size, theta_size) = (beta.diagonal(), theta.clone());
        for block in &mut blocks {
            let size = block.information.diagonal();
            let [on_beta, on_theta] = [&block.with_beta, &block.with_theta]
                .map(|right| solve(block.information.clone(), &size, right));
            beta.gemm_tr(-1.0, &block.with_beta, &on_beta, 1.0);
            cross.gemm_tr(-1.0, &block.with_beta, &on_theta, 1.0);
            theta -= block.with_theta.component_mul(&on_theta).row_sum_tr();
            beta_score -= on_beta.tr_mul(&block.score);
            theta_score -= on_theta.tr_mul(&block.score);
            (block.with_beta, block.with_theta) = (on_beta, on_theta);
        }
        let on_beta = solve(beta, &beta_size, &cross);
        theta -= cross.component_mul(&on_beta).row_sum_tr();
        theta_score -= on_beta.tr_mul(&beta_score);

        let is_robust = data.clusters().is_some() || data.has_sampling_weights();
        let variance = if is_robust { self.sandwich(&blocks, &on_beta) } else { theta.clone() };
        let test = |j: usize| {
            let z = theta_score[j].abs() / variance[j].sqrt();
            match z.is_finite() && theta[j] > 1e-7 * theta_size[j] {
                true => {
                    Trend { probability: erfc(z / 2f64.sqrt()), change: theta_score[j] / theta[j] }
                }
                false => Trend { probability: f64::NAN, change: f64::NAN },
            }
        };
        (0..p).map(test).collect()
    }

    /// The variance of each θ's score, from the independent units' own.
    fn sandwich(&self, blocks: &[Block], on_beta: &DMatrix<f64>) -> DVector<f64> {
        let (data, g) = (self.cohort.data, DVector::from_column_slice(&self.trend));
        let [mut variance, mut beta, mut theta] = [(); 3].map(|()| DVector::zeros(on_beta.nrows()));
        let mut part = Part::default();
        each_unit(data, |rows, copies| {
            beta.fill(0.0);
            theta.fill(0.0);
            for &row in rows {
                self.read(row, &mut part);
                let (block, weight) = (&blocks[part.block], data.weights()[row]);
                let score = DVectorView::from_slice(&part.score, PERIODS);
                beta.gemv_tr(-weight, &block.with_beta, &score, 1.0);
                theta.gemv_tr(-weight, &block.with_theta, &score, 1.0);
                let (total, tilt) = (weight * score.sum(), weight * score.dot(&g));
                for &(j, z) in &part.covariates {
                    beta[j] += total * z;
                    theta[j] += tilt * z;
                }
            }
            theta.gemv_tr(-1.0, on_beta, &beta, 1.0);
            variance.cmpy(1.0 / copies, &theta, &theta, 1.0);
        });
        variance
    }

    /// In each period, how far one covariate's log hazard ratio lies above the fitted one, by a
    /// single Newton step, and the standard error of that.
    pub fn departures(&self, covariate: usize) -> Vec<(f64, f64)> {
        let (periods, mut part) = (self.edges.len() + 1, Part::default());
        let mut cells = vec![[0.0; 5]; self.blocks * periods];
        for (row, weight) in self.cohort.data.weights().iter().enumerate() {
            self.count(row, &mut part);
            let z = self.cohort.covariates()[covariate][row] - self.centres[covariate];
            for (b, cell) in cells[part.block * periods..][..periods].iter_mut().enumerate() {
                let (expected, score) = (part.expected[b], part.score[b]);
                let terms = [expected, expected * z, expected * z * z, score, score * z];
                add_scaled(cell, *weight, &terms);
            }
        }
        let in_period = |b: usize| {
            let (mut score, mut information) = (0.0, 0.0);
            for cell in cells[b..].iter().step_by(periods).filter(|cell| cell[0] > 0.0) {
                let mean = cell[1] / cell[0];
                score += cell[4] - mean * cell[3];
                information += cell[2] - mean * cell[1];
            }
            (score / information, information.sqrt().recip())
        };
        (0..periods).map(in_period).collect()
    }
}

/// `information⁻¹ · right`, where `size` is the diagonal before anything was eliminated.
fn solve(mut information: DMatrix<f64>, size: &DVector<f64>, right: &DMatrix<f64>) -> DMatrix<f64> {
    for (j, &size) in size.iter().enumerate() {
        information[(j, j)] += if size > 0.0 { RIDGE * size } else { 1.0 };
    }
    information.cholesky().map_or(right * f64::NAN, |factor| factor.solve(right))
}
