//! How well a fit describes some data, its own or new. Every measure takes O(n log n).

mod accuracy;
mod concordance;
mod constancy;
mod data;
mod design;
mod expected;
mod options;
mod plots;
mod ranks;
mod residuals;
mod results;
mod risk_sets;
mod states;
mod units;

use accuracy::Horizon;
pub use accuracy::{Agreement, Brier, Calibration};
pub use concordance::Concordance;
use constancy::Periods;
use data::NewData;
use design::Histories;
pub use design::{Obstacle, Unavailable};
use expected::{Answers, Questions};
use hazbayes_data::{Dataset, Effect, Observation, Prepared, Table};
use hazbayes_mcmc::Monitor;
use hazbayes_models::{DEFAULT_LEVEL, Expectations};
pub use options::CheckOptions;
use rayon::prelude::*;
pub use residuals::Residual;
pub use results::{Checks, ConstantEffect, Evidence};
use risk_sets::RiskSets;
pub use states::{StateCalibration, StateChecks, TransitionChecks};
use statrs::function::erf::erf_inv;

use crate::cohort::Cohort;
use crate::format::plain;
use crate::{Error, Fit, with_threads};

/// Effects are compared between this many periods, with about equal shares of the events.
const PERIODS: usize = 10;
const MOST_TIMES: usize = 100;
/// The most rows times times of one check.
const MOST_PREDICTIONS: usize = 200_000_000;

/// The rows to check, with their times as they were recorded.
pub(crate) struct Sample<'a> {
    pub cohort: Cohort<'a>,
    /// The table's row, from 0, behind each row of the cohort.
    pub kept_rows: &'a [usize],
    pub notes: Vec<String>,
    /// What stops survival being predicted, beside what the rows themselves show.
    pub obstacle: Option<Obstacle>,
}

impl Fit {
    /// Holds the fit against a table that has the response and the covariates.
    pub fn check(
        &self,
        table: &Table,
        options: &CheckOptions,
        monitor: &dyn Monitor,
    ) -> Result<Checks, Error> {
        with_threads(options.threads, || {
            let reading = data::reading(self, table, options);
            let own = (reading == self.record.reading.options).then(|| self.own_data(table));
            if let Some(own) = own.flatten().filter(|own| own.coding == *self.coding()) {
                return self.check_prepared(&own, options, monitor);
            }
            let NewData { data, design, kept_rows, notes } = NewData::read(self, table, reading)?;
            let cohort = Cohort { data: &data, design: Some(&design) };
            let sample = Sample { cohort, kept_rows: &kept_rows, notes, obstacle: None };
            self.check_sample(sample, options, monitor)
        })
    }

    /// [`Fit::check`] on the data that were fitted, which takes no options for reading.
    pub fn check_fitted(
        &self,
        data: &Prepared,
        options: &CheckOptions,
        monitor: &dyn Monitor,
    ) -> Result<Checks, Error> {
        let is_same = data.coding == *self.coding() && self.was_fitted_to(&data.dataset);
        Error::unless(is_same, "these are not the data that were fitted")?;
        let CheckOptions { id, weights, subset, no_event, .. } = options;
        Error::unless(
            id.is_none() && weights.is_none() && subset.is_none() && no_event.is_none(),
            "`id`, `weights`, `subset` and `no-event` say how to read data, so give the data too",
        )?;
        self.check_prepared(data, options, monitor)
    }

    fn check_prepared(
        &self,
        data: &Prepared,
        options: &CheckOptions,
        monitor: &dyn Monitor,
    ) -> Result<Checks, Error> {
        let (cohort, notes) = (Cohort::fitted(&data.dataset), data.account.notes());
        let sample = Sample { cohort, kept_rows: &data.kept_rows, notes, obstacle: None };
        with_threads(options.threads, || self.check_sample(sample, options, monitor))
    }

    pub(crate) fn check_sample(
        &self,
        sample: Sample,
        options: &CheckOptions,
        monitor: &dyn Monitor,
    ) -> Result<Checks, Error> {
        let recorded = sample.cohort.data;
        let is_bracketed = recorded.observations().iter().any(Observation::is_bracketed);
        let data = &*self.as_fitted(recorded);
        let cohort = Cohort { data, ..sample.cohort };
        let level = options.level.unwrap_or(DEFAULT_LEVEL);
        Error::unless(0.0 < level && level < 1.0, "`level` must lie between 0 and 1")?;
        Error::unless(data.events() > 0.0, "there are no events to check the fit against")?;

        let histories = Histories::of(cohort);
        let obstacle = sample.obstacle.or(histories.obstacle);
        let given = start(data, options, histories.last_entry)?;
        let times = if obstacle.is_some() { Vec::new() } else { horizons(data, options, given)? };
        let edges = event_quantiles(data, 0.0, PERIODS);
        let (first, last) = data.time_range();
        let middle = event_quantiles(data, first, 2).pop().unwrap_or(last);
        let questions = Questions { edges: &edges, given, times: &times, ranking: [first, middle] };
        let expectations = Expectations::new(&self.posterior, data.rows())?;
        let answers = Answers::new(&expectations, cohort, &questions, monitor)?;

        let residuals = residuals::residuals(cohort, sample.kept_rows, &answers);
        let mut checks = Checks::new(self, recorded, residuals, sample.notes);
        (checks.level, checks.given, checks.draws) = (level, given, expectations.draws());
        checks.fitted_data = cohort.design.is_none() || self.was_fitted_to(recorded);

        let (z, has_late_entry) = (2f64.sqrt() * erf_inv(level), histories.last_entry > given);
        let sets = (!is_bracketed).then(|| RiskSets::new(data));
        let risks: Vec<f64> = (0..data.rows()).map(|row| answers.risk(row)).collect();
        // Greenwood's formula takes the rows to be independent and their weights to be counts.
        let is_simple = data.clusters().is_none() && !data.has_sampling_weights();
        let at_time = |(index, &time): (usize, &f64)| {
            let predicted = (0..data.rows()).map(|row| answers.survival(row)[index]).collect();
            let (sets, z) = (sets.as_ref(), if is_simple { z } else { f64::NAN });
            let horizon = Horizon { data, sets, given, time, has_late_entry, predicted, z };
            (!monitor.interrupted()).then(|| horizon.measures()).ok_or(Error::Interrupted)
        };
        let at_times = || times.par_iter().enumerate().map(at_time).collect::<Result<Vec<_>, _>>();
        let over_periods = || {
            let periods = Periods::new(cohort, &answers, &edges);
            (periods.trends(), periods)
        };
        let (concordance, ((trends, periods), measures)) = rayon::join(
            || concordance::concordance(cohort, sets.as_ref()?, &risks, z),
            || rayon::join(over_periods, at_times),
        );
        self.weigh_constancy(&mut checks, &trends, edges.is_empty());
        checks.concordance = concordance;
        if concordance.is_none() {
            checks.lack(
                "concordance",
                if is_bracketed { Obstacle::Brackets } else { Obstacle::NoPairs },
            );
        }

        if let Some(obstacle) = obstacle {
            checks.lack("brier", obstacle.clone());
            checks.lack("calibration", obstacle);
        }
        measures?.into_iter().for_each(|measures| checks.add_horizon(measures));
        checks.write_notes(self, has_late_entry, (!is_bracketed).then_some(data));
        if options.plots {
            let ends = [&[first], &edges[..], &[last]].concat();
            checks.plots =
                plots::draw(self, &checks, sample.cohort, (&periods, &ends), options.given, z)?;
        }
        Ok(checks)
    }

    fn weigh_constancy(&self, checks: &mut Checks, trends: &[constancy::Trend], is_moot: bool) {
        let spec = &self.posterior.structure().spec;
        for (j, name) in self.plain_terms() {
            let (evidence, probability, change) = match spec.effect(j) {
                Effect::Varying => {
                    checks.lack("constant_effect", Obstacle::AlwaysVaries(name));
                    continue;
                }
                Effect::Dynamic => {
                    (Evidence::Posterior, self.posterior.jumps(j).pieces[0], f64::NAN)
                }
                Effect::Constant if is_moot => {
                    checks.lack("constant_effect", Obstacle::OnePeriod);
                    continue;
                }
                Effect::Constant => (Evidence::ScoreTest, trends[j].probability, trends[j].change),
            };
            checks.constant_effect.push(ConstantEffect { name, probability, evidence, change });
        }
    }
}

fn start(data: &Dataset, options: &CheckOptions, last_entry: f64) -> Result<f64, Error> {
    crate::Report::check_given(options.given, data)?;
    let first = data.time_range().0;
    Ok(match options.given {
        Some(given) => given,
        None if last_entry > first => {
            crate::report::observed::steady_start(data, &Vec::from_iter(0..data.rows()))
        }
        None => first,
    })
}

/// The times asked for, in order, or else the quartiles of the event times.
fn horizons(data: &Dataset, options: &CheckOptions, given: f64) -> Result<Vec<f64>, Error> {
    let mut times = options.times.clone();
    if times.is_empty() {
        return Ok(event_quantiles(data, given, 4));
    }
    times.sort_by(f64::total_cmp);
    times.dedup();
    Error::unless(
        times.len() <= MOST_TIMES && times.len() * data.rows() <= MOST_PREDICTIONS,
        format!("a check takes at most {MOST_TIMES} times, and {MOST_PREDICTIONS} rows × times"),
    )?;
    match times.iter().find(|&&time| !(time > given && time.is_finite())) {
        None => Ok(times),
        Some(time) => Err(Error::invalid(format!(
            "time {time} is not after {}, to which survival is taken as given; ask for later \
             times, or set `given` to an earlier one",
            plain(given)
        ))),
    }
}

/// Times after `start` that divide the events into parts. Each is one by which some event is known
/// to have happened.
fn event_quantiles(data: &Dataset, start: f64, parts: usize) -> Vec<f64> {
    let events = data.observations().iter().zip(data.weights());
    let later = events.filter(|(row, _)| row.has_event() && row.right() > start);
    quantiles(&mut later.map(|(row, &weight)| (row.right(), weight)).collect::<Vec<_>>(), parts)
}

/// The distinct values, short of the largest, that divide weighted values into about equal parts.
fn quantiles(values: &mut [(f64, f64)], parts: usize) -> Vec<f64> {
    values.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let total: f64 = values.iter().map(|(_, weight)| weight).sum();
    let (mut limits, mut passed) = (Vec::new(), 0.0);
    for &(value, weight) in &*values {
        let part = |weight: f64| (weight * parts as f64 / total).floor().min(parts as f64 - 1.0);
        if part(passed + weight) > part(passed) && value < values[values.len() - 1].0 {
            limits.push(value);
        }
        passed += weight;
    }
    limits.dedup();
    limits
}
