//! What a fit expects of single rows, for holding it against any amount of data.

use fearless_simd::prelude::*;
use hazbayes_mcmc::dot;

use crate::posterior::course::TINY;
use crate::posterior::subject::{HazardDraws, Subject, update};
use crate::simd::{exp, ln};
use crate::{MOST_DRAWS_USED, ModelError, Posterior, Power, Profile};

/// Rows times draws times steps stays near this. The more rows, the less any one row's Monte
/// Carlo error matters.
const WORK: usize = 200_000_000;
const FEWEST_DRAWS: usize = 16;
/// Under proportional hazards a row takes about this many steps, whatever the grid.
const PROPORTIONAL_STEPS: usize = 25;

/// Posterior means for many rows, from fewer draws the more rows there are.
pub struct Expectations<'a>(HazardDraws<'a>);

impl<'a> Expectations<'a> {
    /// Arranges as many draws as suit this many rows.
    pub fn new(posterior: &'a Posterior, rows: usize) -> Result<Self, ModelError> {
        let structure = posterior.structure();
        structure.require_baseline("a check")?;
        let steps = match structure.spec.gamma {
            Power::Fixed(0.0) if !structure.spec.has_curves() => PROPORTIONAL_STEPS,
            _ => PROPORTIONAL_STEPS + structure.grid.intervals(),
        };
        let most = (WORK / steps / rows.max(1)).clamp(FEWEST_DRAWS, MOST_DRAWS_USED);
        Ok(Self(HazardDraws::new(posterior, most)))
    }

    /// The number of draws used.
    pub fn draws(&self) -> usize {
        self.0.count()
    }

    /// Working space for one row after another.
    pub fn worker(&self) -> Expected<'_> {
        let shares = vec![1.0 / self.draws() as f64; self.draws()];
        let (subject, total) = (self.0.subject(), self.0.zeros());
        Expected { subject, total, totals: Vec::new(), shares }
    }
}

/// Each method takes a subject who fits the model and whose covariates never change, and is free of
/// the event at `from`. It fills `means` with a value for each of some increasing times.
pub struct Expected<'a> {
    subject: Subject<'a>,
    total: Vec<f64>,
    /// A column of cumulative hazards for each time.
    totals: Vec<f64>,
    /// Each draw's share of a mean; the padding has none.
    shares: Vec<f64>,
}

impl Expected<'_> {
    /// The mean cumulative hazard.
    pub fn cumulative(&mut self, who: &Profile, from: f64, times: &[f64], means: &mut [f64]) {
        self.accumulate(who, from, times);
        self.average(means);
    }

    /// The mean logarithm of the cumulative hazard, which under proportional hazards is the linear
    /// predictor plus a constant.
    pub fn log_cumulative(&mut self, who: &Profile, from: f64, times: &[f64], means: &mut [f64]) {
        self.accumulate(who, from, times);
        update!(total = self.totals => ln(total.max(TINY)));
        self.average(means);
    }

    /// The mean survival.
    pub fn survival(&mut self, who: &Profile, from: f64, times: &[f64], means: &mut [f64]) {
        self.accumulate(who, from, times);
        update!(total = self.totals => exp(-total));
        self.average(means);
    }

    fn average(&self, means: &mut [f64]) {
        for (mean, column) in means.iter_mut().zip(self.totals.chunks(self.total.len())) {
            *mean = dot(column, &self.shares);
        }
    }

    /// With a new level, the cumulative hazard is that of survival averaged over the level's effect.
    fn accumulate(&mut self, who: &Profile, from: f64, times: &[f64]) {
        let (Self { subject, total, totals, .. }, is_mixture) = (self, who.has_new_level());
        totals.clear();
        totals.resize(times.len() * total.len(), 0.0);
        for (deviate, share) in who.deviates() {
            subject.set(who, deviate);
            total.fill(0.0);
            let mut reached = from;
            for (&time, column) in times.iter().zip(totals.chunks_mut(total.len())) {
                subject.add_cumulative(reached, time, total);
                reached = reached.max(time);
                if is_mixture {
                    update!(sum = column, total = total => exp(-total).mul_add(share, sum));
                } else {
                    column.copy_from_slice(total);
                }
            }
        }
        if is_mixture {
            update!(survival = totals => (-ln(survival.max(TINY))).max(0.0));
        }
    }
}
