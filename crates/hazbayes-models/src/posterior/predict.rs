//! Predictions with credible intervals: for subjects, for populations, and contrasts of either.

use hazbayes_mcmc::{Monitor, equal_tailed, quantile};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::posterior::batches::{Silent, in_batches_of};
use crate::posterior::forecast::{Forecast, Forecaster};
use crate::posterior::level::check_level;
use crate::{MOST_DRAWS_USED, ModelError, Posterior, Profile, Scales};

/// Separate predictions are handed to a thread this many at a time.
const CASES_IN_A_BATCH: usize = 32;

/// The most times of one prediction.
pub const MAX_TIMES: usize = 2000;

/// What to predict. All but a subject's hazard start from the time to which survival is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quantity {
    /// The probability of no event by each time.
    #[default]
    Survival,
    /// The hazard at each time.
    Hazard,
    /// Minus the log of survival.
    CumulativeHazard,
    /// The restricted mean: the area under survival, up to each time.
    Rmst,
    /// The time at which survival falls to a half. It takes no times.
    Median,
    /// With several kinds of event, the probability of being in each state at each time.
    Probability,
    /// With several kinds of event, the mean time spent in each state up to each time.
    TimeInState,
}

impl Quantity {
    /// Whether it has a value for each state of a process.
    pub fn is_of_states(self) -> bool {
        matches!(self, Self::Probability | Self::TimeInState)
    }
}

/// How two settings are compared, draw by draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contrast {
    /// The first less the second.
    Difference,
    /// The first over the second.
    Ratio,
}

impl Contrast {
    /// Equal values compare as equal even when both are zero or infinite.
    pub(crate) fn of(self, first: f64, second: f64) -> f64 {
        match self {
            Self::Difference if first == second => 0.0,
            Self::Difference => first - second,
            Self::Ratio if first == second => 1.0,
            Self::Ratio => first / second,
        }
    }
}

/// A prediction at one time. A median that is not reached by the last observed time is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The posterior mean; but the posterior median for medians and ratios, which need not have a
    /// mean.
    pub centre: f64,
    /// The lower end of the equal-tailed interval.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
    /// Whether it rests on times before the first entry or after the last observed time.
    pub extrapolated: bool,
    /// The draws in which a hazard that it rests on was negative, and was taken as zero.
    pub negative_draws: usize,
}

/// Predicts one quantity at some times.
///
/// A *population* is any number of subjects, all free of the event at [`Self::given`]. Its
/// survival is their mean survival, and its other quantities are those of that curve.
pub struct Predictor<'a> {
    scales: &'a Scales,
    forecaster: Forecaster<'a>,
    level: f64,
}

/// A population, and perhaps a second with how the two are compared.
type Sides<'p> = (&'p [Profile], Option<(Contrast, &'p [Profile])>);

/// A prediction at one time, in every draw.
struct Point<'p> {
    index: usize,
    values: &'p mut [f64],
    negative_draws: usize,
    /// For medians, the larger of the two sides' shares of draws that pass the last observed time.
    unreached: f64,
}

impl<'a> Predictor<'a> {
    /// Predictions given survival to `given`: by default the first entry, before which the data
    /// say nothing. `times` must increase. It uses at most [`MOST_DRAWS_USED`] draws, and the
    /// posterior's level.
    pub fn new(
        posterior: &'a Posterior,
        quantity: Quantity,
        times: &[f64],
        given: Option<f64>,
    ) -> Result<Self, ModelError> {
        Self::with_draws(posterior, quantity, times, given, MOST_DRAWS_USED)
    }

    /// As [`Self::new`], from at most `most` evenly spaced draws.
    pub fn with_draws(
        posterior: &'a Posterior,
        quantity: Quantity,
        times: &[f64],
        given: Option<f64>,
        most: usize,
    ) -> Result<Self, ModelError> {
        posterior.structure().require_baseline("predictions")?;
        require(
            !quantity.is_of_states(),
            "states need a fit with several kinds of event, as from type=\"mstate\"; \
             with one kind, ask for survival or rmst",
        )?;
        let scales = &posterior.structure().scales;
        let times = if quantity == Quantity::Median { &[] } else { times };
        let count_is_valid = quantity == Quantity::Median || (1..=MAX_TIMES).contains(&times.len());
        require(count_is_valid, format!("give from 1 to {MAX_TIMES} times"))?;
        if let Some(time) = times.iter().chain(&given).find(|t| !(t.is_finite() && **t >= 0.0)) {
            require(false, format!("a time must be a finite number of at least 0, not {time}"))?;
        }
        require(times.is_sorted(), "times must increase")?;
        let start = given.unwrap_or(scales.first_entry);
        if let Some(time) = times.first().filter(|&&t| t < start && quantity != Quantity::Hazard) {
            let reason = if given.is_some() { "" } else { ", the first entry" };
            require(
                false,
                format!(
                    "time {time} is before {start}{reason}, to which survival is taken as given; \
                     ask for later times, or set `given` to an earlier one"
                ),
            )?;
        }
        let forecaster = Forecaster::new(posterior, most, quantity, times, start);
        Ok(Self { scales, forecaster, level: posterior.level() })
    }

    /// Gives intervals that hold this probability.
    pub fn at_level(self, level: f64) -> Result<Self, ModelError> {
        check_level(level).map(|()| Self { level, ..self })
    }

    /// The probability that its intervals hold.
    pub fn level(&self) -> f64 {
        self.level
    }

    /// The time to which survival is taken as given.
    pub fn given(&self) -> f64 {
        self.forecaster.given
    }

    /// The number of draws used.
    pub fn draws(&self) -> usize {
        self.forecaster.draws()
    }

    /// One population's estimate at each time; a single estimate for the median.
    pub fn predict(
        &self,
        population: &[Profile],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Estimate>, ModelError> {
        self.estimates((population, None), &mut Default::default(), monitor)
    }

    /// Compares two populations at each time. Medians are compared with the last hazard carried
    /// on, unless either is most likely not reached.
    pub fn contrast(
        &self,
        contrast: Contrast,
        [first, second]: [&[Profile]; 2],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Estimate>, ModelError> {
        self.estimates((first, Some((contrast, second))), &mut Default::default(), monitor)
    }

    /// Many separate predictions, in parallel: each for a case's first subject, or with a
    /// `contrast`, for its first against its second.
    pub fn predict_each(
        &self,
        cases: &[Vec<Profile>],
        contrast: Option<Contrast>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<Estimate>>, ModelError> {
        let batches = in_batches_of(CASES_IN_A_BATCH, cases, monitor, |batch| {
            let mut space = Default::default();
            let one = |case: &Vec<Profile>| {
                let (first, second) = case.split_at(case.len().min(1));
                let sides = (first, contrast.map(|contrast| (contrast, second)));
                self.estimates(sides, &mut space, &Silent(monitor))
            };
            batch.iter().map(one).collect::<Vec<_>>()
        })?;
        batches.into_iter().flatten().collect()
    }

    /// The draws at each time behind [`Self::predict`], or with `versus` behind [`Self::contrast`].
    pub fn predict_draws(
        &self,
        population: &[Profile],
        versus: Option<(Contrast, &[Profile])>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<f64>>, ModelError> {
        let censors = self.forecaster.quantity == Quantity::Median && versus.is_none();
        self.points((population, versus), &mut Default::default(), &Silent(monitor), |point| {
            let shown = |&value: &f64| if censors { self.if_reached(value) } else { value };
            point.values.iter().map(shown).collect()
        })
    }

    fn if_reached(&self, median: f64) -> f64 {
        if median > self.scales.last_time { f64::INFINITY } else { median }
    }

    fn points<T>(
        &self,
        (first, versus): Sides,
        space: &mut [Forecast; 2],
        monitor: &dyn Monitor,
        describe: impl Fn(Point) -> T,
    ) -> Result<Vec<T>, ModelError> {
        let populations = [first].into_iter().chain(versus.map(|(_, second)| second));
        for (population, forecast) in populations.zip(&mut *space) {
            require(!population.is_empty(), "there is nobody to predict for")?;
            require(
                population.iter().all(|profile| profile.fits(self.scales)),
                "a subject's covariates, stratum, groups, path or weight do not fit the model",
            )?;
            self.forecaster.run(population, forecast, monitor)?;
        }
        let unreached = |values: &[f64]| match self.forecaster.quantity {
            Quantity::Median => {
                let beyond = values.iter().filter(|&&time| time > self.scales.last_time);
                beyond.count() as f64 / self.draws() as f64
            }
            _ => 0.0,
        };
        let (mut values, mut others, mut flags) = (Vec::new(), Vec::new(), vec![0.0; self.draws()]);
        let point = |index| {
            flags.fill(0.0);
            self.forecaster.read(&space[0], index, &mut values, &mut flags);
            let mut share = unreached(&values);
            if let Some((contrast, _)) = versus {
                self.forecaster.read(&space[1], index, &mut others, &mut flags);
                share = share.max(unreached(&others));
                values.iter_mut().zip(&others).for_each(|(a, &b)| *a = contrast.of(*a, b));
            }
            let negative_draws = flags.iter().filter(|&&flag| flag > 0.0).count();
            describe(Point { index, values: &mut values, negative_draws, unreached: share })
        };
        Ok((0..self.forecaster.points()).map(point).collect())
    }

    fn estimates(
        &self,
        sides: Sides,
        space: &mut [Forecast; 2],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Estimate>, ModelError> {
        let Forecaster { quantity, times, given, .. } = &self.forecaster;
        let (contrast, is_median) = (sides.1.map(|versus| versus.0), *quantity == Quantity::Median);
        self.points(sides, space, monitor, |Point { index, values, negative_draws, unreached }| {
            let (lower, upper) = equal_tailed(values, self.level);
            let centre = if is_median || contrast == Some(Contrast::Ratio) {
                quantile(values, 0.5)
            } else {
                values.iter().sum::<f64>() / values.len() as f64
            };
            let [centre, lower, upper] = match contrast {
                None if is_median => [centre, lower, upper].map(|time| self.if_reached(time)),
                Some(_) if unreached > 0.5 => [f64::INFINITY; 3],
                _ => [centre, lower, upper],
            };
            let last = times.get(index).unwrap_or(given);
            let first = if *quantity == Quantity::Hazard { last } else { given };
            let extrapolated = *first < self.scales.first_entry
                || *last > self.scales.last_time
                || (contrast.is_some() && unreached > 0.5 * (1.0 - self.level));
            Estimate { centre, lower, upper, extrapolated, negative_draws }
        })
    }
}

#[cfg(test)]
mod tests;
