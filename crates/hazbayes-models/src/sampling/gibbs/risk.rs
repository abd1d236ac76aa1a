//! The likelihood given event times.
//!
//! A cell depends on the coefficients through its events' covariates and through its *risk*
//! `R = Σ exposure · exp(β'(z − anchor))`. Given its log hazard `x` it adds `−eˣR`; with a gamma
//! baseline integrated out it adds `−(shape + events) ln(rate + R)`.

use fearless_simd::prelude::*;
use hazbayes_mcmc::Rng;

use super::impute::Imputer;
use super::table::{Counts, Table};
use crate::simd::{Lanes, exp, splat, vectorised};

/// What a cell's risk costs, with its first two derivatives in `ln R`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    pub(super) value: f64,
    pub(super) slope: f64,
    pub(super) curvature: f64,
}

/// One chain's hazards and imputed data.
#[derive(Clone, Debug)]
pub(super) struct Risk<'a> {
    pub(super) table: &'a Table,
    /// By cell and covariate: the subject whose hazard is the cell's baseline.
    pub(super) anchors: &'a [f64],
    /// The gamma prior of each interval, if the baseline is integrated out.
    pub(super) collapsed: Option<&'a [(f64, f64)]>,
    pub(super) counts: Counts,
    /// By entry, `β'z` plus the offset.
    pub(super) predictors: Vec<Lanes>,
    /// By entry: hazards while imputing, and after [`Self::refresh`], `exposure · exp(β'z)`.
    pub(super) terms: Vec<Lanes>,
    /// By cell: `β'anchor`, `ln R`, and the log hazard at the anchor.
    pub(super) centres: Vec<f64>,
    pub(super) log_risks: Vec<f64>,
    pub(super) levels: Vec<f64>,
    /// Whether only constant effects ever change the terms, which are then rescaled as they do.
    /// The predictors are left behind.
    pub(super) is_rescaled: bool,
}

impl<'a> Risk<'a> {
    /// Starts with every coefficient at zero.
    pub(super) fn new(
        table: &'a Table,
        anchors: &'a [f64],
        collapsed: Option<&'a [(f64, f64)]>,
    ) -> Self {
        let (entries, cells) =
            (vec![Lanes::default(); table.known.exposure.len()], vec![0.0; table.cells.len()]);
        Self {
            table,
            anchors,
            collapsed,
            counts: table.known.clone(),
            predictors: table
                .cells
                .iter()
                .flat_map(|cell| &table.offsets[cell.patterns.clone()])
                .copied()
                .collect(),
            terms: entries,
            centres: cells.clone(),
            log_risks: cells.clone(),
            levels: cells,
            is_rescaled: false,
        }
    }

    #[inline]
    pub(super) fn anchor(&self, cell: usize, covariate: usize) -> f64 {
        self.anchors[cell * self.table.covariates.len() + covariate]
    }

    /// The sum over a cell's events of a covariate less its anchor.
    #[inline]
    pub(super) fn event_sum(&self, cell: usize, covariate: usize) -> f64 {
        self.counts.sums[cell * self.table.covariates.len() + covariate]
            - self.counts.events[cell] * self.anchor(cell, covariate)
    }

    #[inline]
    pub(super) fn cost(&self, cell: usize, log_risk: f64) -> Cost {
        let Some(priors) = self.collapsed else {
            let expected = (self.levels[cell] + log_risk).exp();
            return Cost { value: expected, slope: expected, curvature: expected };
        };
        let (shape, rate) = priors[self.table.cells[cell].interval];
        let shape = shape + self.counts.events[cell];
        let (log_total, share) = add_rate(log_risk, rate);
        Cost {
            value: shape * log_total,
            slope: shape * share,
            curvature: shape * share * (1.0 - share),
        }
    }

    /// Imputes any unknown event times, and brings `terms` and `log_risks` up to date.
    pub(super) fn refresh(&mut self, imputer: &mut Imputer, rng: &mut Rng) {
        if self.is_rescaled {
            return;
        }
        let Self { table, counts, predictors, terms, centres, log_risks, levels, .. } = self;
        if !table.brackets.is_empty() {
            vectorised!(simd => {
                for (index, cell) in table.cells.iter().enumerate() {
                    for entry in cell.entries.clone() {
                        let log_hazard = predictors[entry].load(simd) + (levels[index] - centres[index]);
                        terms[entry].store(exp(log_hazard.max(-600.0).min(600.0)));
                    }
                }
            });
            imputer.impute(table, terms, counts, rng);
        }
        vectorised!(simd => {
            for (index, cell) in table.cells.iter().enumerate() {
                let mut total = splat(simd, 0.0);
                for entry in cell.entries.clone() {
                    let term = counts.exposure[entry].load(simd) * exp(predictors[entry].load(simd));
                    terms[entry].store(term);
                    total += term;
                }
                log_risks[index] = total.reduce_sum();
            }
        });
        log_risks.iter_mut().zip(centres).for_each(|(risk, centre)| *risk = risk.ln() - *centre);
    }

    /// A cell's sums of `exposure · exp(β'z + step · z_j)` times 1, `z_j` and `z_j²`. The last two
    /// are computed only with `MOMENTS`.
    #[inline(always)]
    pub(super) fn tilted<S: Simd, const MOMENTS: bool>(
        &self,
        simd: S,
        cell: usize,
        covariate: usize,
        step: f64,
    ) -> [f64; 3] {
        let cell = &self.table.cells[cell];
        let column = &self.table.covariates[covariate][cell.patterns.clone()];
        let entries = self.predictors[cell.entries.clone()]
            .iter()
            .zip(&self.counts.exposure[cell.entries.clone()]);
        let [mut total, mut first, mut second] = [splat(simd, 0.0); 3];
        for ((predictor, exposure), z) in entries.zip(column) {
            let z = z.load(simd);
            let term = exposure.load(simd) * exp(z.mul_add(step, predictor.load(simd)));
            total += term;
            if MOMENTS {
                first = term.mul_add(z, first);
                second = (term * z).mul_add(z, second);
            }
        }
        if MOMENTS {
            [total.reduce_sum(), first.reduce_sum(), second.reduce_sum()]
        } else {
            [total.reduce_sum(), 0.0, 0.0]
        }
    }

    /// `ln R`, from the first sum of [`Self::tilted`].
    #[inline]
    pub(super) fn tilted_log_risk(
        &self,
        cell: usize,
        covariate: usize,
        step: f64,
        total: f64,
    ) -> f64 {
        total.ln() - self.centres[cell] - step * self.anchor(cell, covariate)
    }

    /// Adds `step` times a value for each pattern to a cell's predictors.
    #[inline(always)]
    pub(super) fn add_to_predictors<S: Simd>(
        &mut self,
        simd: S,
        cell: usize,
        step: f64,
        column: &[Lanes],
    ) {
        let cell = &self.table.cells[cell];
        for (predictor, z) in
            self.predictors[cell.entries.clone()].iter_mut().zip(&column[cell.patterns.clone()])
        {
            predictor.add(z.load(simd) * step);
        }
    }
}

/// `ln(rate + R)` and `R / (rate + R)`, for any `ln R`.
#[inline]
pub(super) fn add_rate(log_risk: f64, rate: f64) -> (f64, f64) {
    if log_risk > 600.0 {
        return (log_risk, 1.0);
    }
    let risk = log_risk.exp();
    ((rate + risk).ln(), risk / (rate + risk))
}
