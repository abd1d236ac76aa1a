//! Predictions with credible intervals: for subjects, for populations, and contrasts of either.

use hazbayes_mcmc::{Monitor, credible_interval, quantile};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::posterior::batches::in_batches;
use crate::posterior::forecast::{Forecast, Forecaster};
use crate::posterior::subject::HazardDraws;
use crate::{MOST_DRAWS_USED, ModelError, Posterior, Scales};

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

/// A subject to predict for.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// The value of each covariate.
    pub covariates: Vec<f64>,
    /// The stratum.
    pub stratum: usize,
    /// The subject's weight within a population.
    pub weight: f64,
}

impl Profile {
    /// A subject of weight 1.
    pub fn new(covariates: Vec<f64>, stratum: usize) -> Self {
        Self { covariates, stratum, weight: 1.0 }
    }
}

/// A prediction at one time. A median that is not reached by the last observed time is infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The posterior mean; but the posterior median for medians and ratios, which need not have a
    /// mean.
    pub centre: f64,
    /// The 2.5% quantile.
    pub lower: f64,
    /// The 97.5% quantile.
    pub upper: f64,
    /// Whether it rests on times before the first entry or after the last observed time.
    pub extrapolated: bool,
    /// The draws in which a hazard that it rests on was negative, and was taken as zero.
    pub negative_draws: usize,
}

/// Predicts one quantity at some times, from at most [`MOST_DRAWS_USED`] draws.
///
/// A *population* is any number of subjects, all free of the event at [`Self::given`]. Its
/// survival is their mean survival, and its other quantities are those of that curve.
pub struct Predictor<'a> {
    scales: &'a Scales,
    forecaster: Forecaster<'a>,
}

impl<'a> Predictor<'a> {
    /// Predictions given survival to `given`: by default the first entry, before which the data
    /// say nothing. `times` must increase.
    pub fn new(
        posterior: &'a Posterior,
        quantity: Quantity,
        times: &[f64],
        given: Option<f64>,
    ) -> Result<Self, ModelError> {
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
        let draws = HazardDraws::new(posterior, MOST_DRAWS_USED);
        let forecaster = Forecaster { draws, quantity, times: times.to_vec(), given: start };
        Ok(Self { scales, forecaster })
    }

    /// The time to which survival is taken as given.
    pub fn given(&self) -> f64 {
        self.forecaster.given
    }

    /// The number of draws used.
    pub fn draws(&self) -> usize {
        self.forecaster.draws.count()
    }

    /// One population's estimate at each time; a single estimate for the median.
    pub fn predict(
        &self,
        population: &[Profile],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Estimate>, ModelError> {
        let by_median = self.forecaster.quantity == Quantity::Median;
        let forecasts = self.forecast(population, monitor)?.into_iter().enumerate();
        let estimates = forecasts.map(|(index, forecast)| {
            let mut estimate = self.summarise(index, forecast, by_median);
            for value in [&mut estimate.centre, &mut estimate.lower, &mut estimate.upper] {
                if by_median && *value > self.scales.last_time {
                    *value = f64::INFINITY;
                }
            }
            estimate
        });
        Ok(estimates.collect())
    }

    /// Compares two populations at each time. Medians are compared with the last hazard carried
    /// on, unless either is most likely not reached.
    pub fn contrast(
        &self,
        contrast: Contrast,
        [first, second]: [&[Profile]; 2],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Estimate>, ModelError> {
        let is_median = self.forecaster.quantity == Quantity::Median;
        let pairs = self.forecast(first, monitor)?.into_iter().zip(self.forecast(second, monitor)?);
        let estimates = pairs.enumerate().map(|(index, (mut first, second))| {
            let unreached = |forecast: &Forecast| {
                let medians = if is_median { &forecast.values[..self.draws()] } else { &[] };
                let beyond = medians.iter().filter(|&&time| time > self.scales.last_time);
                beyond.count() as f64 / self.draws() as f64
            };
            let unreached = unreached(&first).max(unreached(&second));
            for (value, &other) in first.values.iter_mut().zip(&second.values) {
                // Equal values compare as equal even when both are zero or infinite.
                *value = match contrast {
                    Contrast::Difference if *value == other => 0.0,
                    Contrast::Difference => *value - other,
                    Contrast::Ratio if *value == other => 1.0,
                    Contrast::Ratio => *value / other,
                };
            }
            first.merge_flags(&second);
            let mut estimate =
                self.summarise(index, first, is_median || contrast == Contrast::Ratio);
            estimate.extrapolated |= unreached > 0.025;
            if unreached > 0.5 {
                [estimate.centre, estimate.lower, estimate.upper] = [f64::INFINITY; 3];
            }
            estimate
        });
        Ok(estimates.collect())
    }

    /// Many separate predictions, in parallel: each for a case's first subject, or with a
    /// `contrast`, for its first against its second.
    pub fn predict_each(
        &self,
        cases: &[Vec<Profile>],
        contrast: Option<Contrast>,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<Estimate>>, ModelError> {
        let one = |case: &Vec<Profile>| {
            let (first, second) = case.split_at(case.len().min(1));
            match contrast {
                Some(contrast) => self.contrast(contrast, [first, second], &()),
                None => self.predict(first, &()),
            }
        };
        let batches =
            in_batches(cases, monitor, |batch| batch.iter().map(one).collect::<Vec<_>>())?;
        batches.into_iter().flatten().collect()
    }

    fn forecast(
        &self,
        population: &[Profile],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Forecast>, ModelError> {
        let fits = |profile: &Profile| {
            profile.covariates.len() == self.scales.covariates()
                && profile.covariates.iter().all(|value| value.is_finite())
                && profile.stratum < self.scales.strata()
                && profile.weight.is_finite()
                && profile.weight > 0.0
        };
        require(!population.is_empty(), "there is nobody to predict for")?;
        require(
            population.iter().all(fits),
            "a subject's covariates, stratum or weight do not fit the model",
        )?;
        Ok(self.forecaster.population(population, monitor)?)
    }

    fn summarise(&self, index: usize, mut forecast: Forecast, by_median: bool) -> Estimate {
        let Forecaster { quantity, times, given, .. } = &self.forecaster;
        let values = &mut forecast.values[..self.draws()];
        let (lower, upper) = credible_interval(values);
        let centre = if by_median {
            quantile(values, 0.5)
        } else {
            values.iter().sum::<f64>() / values.len() as f64
        };
        let last = times.get(index).unwrap_or(given);
        let first = if *quantity == Quantity::Hazard { last } else { given };
        let flags = forecast.negative.iter().take(self.draws());
        Estimate {
            centre,
            lower,
            upper,
            extrapolated: *first < self.scales.first_entry || *last > self.scales.last_time,
            negative_draws: flags.filter(|&&flag| flag > 0.0).count(),
        }
    }
}

#[cfg(test)]
mod tests;
