//! How well a quantity was estimated, over replications.

use hazbayes_mcmc::{mean_and_variance, quantile};
use serde::Serialize;

use crate::TimeFunction;
use crate::study::Term;

/// A figure with its Monte Carlo standard error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Measure {
    /// The figure.
    pub value: f64,
    /// Its Monte Carlo standard error.
    pub error: f64,
}

impl Measure {
    pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.collect();
        let (value, variance) = mean_and_variance(&values);
        Self { value, error: (variance / values.len() as f64).sqrt() }
    }
}

impl std::fmt::Display for Measure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Enough decimals to show two digits of the error.
        let decimals = if self.error > 0.0 {
            (1.0 - self.error.log10().floor()).clamp(0.0, 12.0)
        } else {
            3.0
        };
        let decimals = f.precision().unwrap_or(decimals as usize);
        write!(f, "{:.decimals$} ({:.decimals$})", self.value, self.error)
    }
}

/// A constant coefficient, a group's SD, or γ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CoefficientMeasures {
    /// Its name.
    pub name: String,
    /// Its true value.
    pub truth: f64,
    /// The mean of the posterior mean, less the truth.
    pub bias: Measure,
    /// The standard deviation of the posterior mean.
    pub sd: Measure,
    /// The mean posterior standard deviation.
    pub see: Measure,
    /// The share of equal-tailed 95% intervals that hold the truth.
    pub coverage: Measure,
    /// The share that leave out zero.
    pub power: Measure,
    /// The median bulk effective sample size.
    pub ess: f64,
}

/// An effect that changes with time in the truth or in the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CurveMeasures {
    /// Its name.
    pub name: String,
    /// The integral over time of the posterior mean's squared error.
    pub ise: Measure,
    /// The share of times at which the 95% band holds the truth.
    pub coverage: Measure,
    /// The sum of the posterior mean's absolute changes; smaller is smoother.
    pub variation: Measure,
    /// For a dynamic effect, the share of fits in which one piece is the most probable count.
    pub one_piece: Option<Measure>,
    /// The median bulk effective sample size, over times and then over fits.
    pub ess: f64,
    /// The times at which it was judged.
    pub times: Vec<f64>,
    /// At each time, the true value.
    pub truth: Vec<f64>,
    /// At each time, the mean of the posterior mean.
    pub mean: Vec<f64>,
    /// At each time, the mean lower end of the band.
    pub lower: Vec<f64>,
    /// At each time, the mean upper end of the band.
    pub upper: Vec<f64>,
    /// At each time, the share of bands that hold the truth.
    pub pointwise_coverage: Vec<f64>,
}

fn covers(&[_, _, lower, upper]: &[f64; 4], value: f64) -> f64 {
    f64::from(lower <= value && value <= upper)
}

fn median_ess(fits: &[&Term]) -> f64 {
    quantile(&mut fits.iter().map(|term| term.ess).collect::<Vec<_>>(), 0.5)
}

impl CoefficientMeasures {
    pub(crate) fn new(fits: &[&Term], truth: f64) -> Self {
        let over_fits = |value: &dyn Fn(&[f64; 4]) -> f64| {
            Measure::mean(fits.iter().map(|term| value(&term.estimates[0])))
        };
        let (bias, count) = (over_fits(&|estimate| estimate[0] - truth), fits.len() as f64);
        let sd = bias.error * count.sqrt();
        Self {
            name: fits[0].name.clone(),
            truth,
            bias,
            sd: Measure { value: sd, error: sd / (2.0 * (count - 1.0)).sqrt() },
            see: over_fits(&|estimate| estimate[1]),
            coverage: over_fits(&|estimate| covers(estimate, truth)),
            power: over_fits(&|estimate| 1.0 - covers(estimate, 0.0)),
            ess: median_ess(fits),
        }
    }
}

impl CurveMeasures {
    /// `times` are the middles of equal parts of the follow-up.
    pub(crate) fn new(fits: &[&Term], truth: &TimeFunction, times: Vec<f64>) -> Self {
        let truth: Vec<f64> = times.iter().map(|&time| truth.at(time)).collect();
        type Score<'a> = &'a dyn Fn(&[f64; 4], f64) -> f64;
        let summed =
            |score: Score| {
                Measure::mean(fits.iter().map(|term| {
                    term.estimates.iter().zip(&truth).map(|(e, &at)| score(e, at)).sum()
                }))
            };
        let pointwise = |score: Score| -> Vec<f64> {
            let at = |i: usize| {
                Measure::mean(fits.iter().map(|term| score(&term.estimates[i], truth[i]))).value
            };
            (0..truth.len()).map(at).collect()
        };
        let variation = |term: &&Term| {
            term.estimates.windows(2).map(|pair| (pair[1][0] - pair[0][0]).abs()).sum()
        };
        let one_piece = || {
            Measure::mean(fits.iter().map(|term| f64::from(term.favours_constant == Some(true))))
        };
        Self {
            name: fits[0].name.clone(),
            ise: summed(&|estimate, at| (estimate[0] - at).powi(2) * 2.0 * times[0]),
            coverage: summed(&|estimate, at| covers(estimate, at) / times.len() as f64),
            variation: Measure::mean(fits.iter().map(variation)),
            one_piece: fits[0].favours_constant.map(|_| one_piece()),
            ess: median_ess(fits),
            mean: pointwise(&|estimate, _| estimate[0]),
            lower: pointwise(&|estimate, _| estimate[2]),
            upper: pointwise(&|estimate, _| estimate[3]),
            pointwise_coverage: pointwise(&covers),
            times,
            truth,
        }
    }
}
