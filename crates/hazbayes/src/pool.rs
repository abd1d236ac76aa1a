//! Fits of one model to multiply imputed data, pooled by stacking their draws.

use hazbayes_mcmc::{equal_tailed, mean_and_variance};
use hazbayes_models::{DEFAULT_LEVEL, Power};
use hazbayes_report::Table;
use serde::Serialize;

use crate::format::{counted, estimate, fixed, interval, interval_name, printable, wrapped};
use crate::{Error, Fit, Hypothesis, Interval, Results, SummaryOptions, hypothesis};

/// Fewer imputations than this leave the tails of the stacked draws too short.
const ENOUGH_IMPUTATIONS: usize = 20;

/// The posterior averaged over imputations, each of which has the same weight.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pooled {
    /// The first fit's formula.
    pub formula: String,
    /// The number of fits.
    pub imputations: usize,
    /// Whether every fit converged.
    pub converged: bool,
    /// The probability that each interval holds.
    pub level: f64,
    /// The constant effects.
    pub coefficients: Vec<PooledCoefficient>,
    /// The probability of each statement that was asked about.
    pub hypotheses: Vec<Hypothesis>,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// A constant effect, over all imputations.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PooledCoefficient {
    /// The covariate.
    pub name: String,
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The lower end of the interval.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
    /// The share of the variance that lies between imputations.
    pub missing_information: f64,
    /// The Monte Carlo standard error of `mean`, from having so few imputations.
    pub mcse: f64,
    /// At γ = 0, the exponential of the mean and interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hazard_ratio: Option<Interval>,
    /// The stacked draws, as many from each fit.
    #[serde(skip)]
    pub draws: Vec<f64>,
}

/// Pools two or more fits of one model.
pub fn pool(fits: &[&Fit], options: &SummaryOptions) -> Result<Pooled, Error> {
    Error::unless(fits.len() > 1, "pooling needs at least two fits, one for each imputation")?;
    let (names, spec) = (fits[0].names(), &fits[0].posterior.structure().spec);
    for (index, fit) in fits.iter().enumerate() {
        let other = &fit.posterior.structure().spec;
        Error::unless(
            fit.names() == names && other.gamma == spec.gamma && other.effects == spec.effects,
            format!("fit {} has other coefficients, effects or gamma than the first", index + 1),
        )?;
    }
    let level = options.level.unwrap_or(DEFAULT_LEVEL);
    Error::unless(0.0 < level && level < 1.0, "`level` must lie between 0 and 1")?;

    let coefficient = |(j, name): (usize, String)| {
        spec.coefficient_prior(j)?;
        let each: Vec<&[f64]> = fits.iter().map(|fit| fit.posterior.coefficient(j, 0)).collect();
        let draws = stack(&each);
        let ((mean, variance), (lower, upper)) =
            (mean_and_variance(&draws), equal_tailed(&draws, level));
        let means: Vec<f64> = each.iter().map(|draws| mean_and_variance(draws).0).collect();
        let (between, count) = (mean_and_variance(&means).1, fits.len() as f64);
        let ratio = Interval { estimate: mean.exp(), lower: lower.exp(), upper: upper.exp() };
        Some(PooledCoefficient {
            name,
            mean,
            sd: variance.sqrt(),
            lower,
            upper,
            missing_information: between * (count - 1.0) / count / variance,
            mcse: (between / count).sqrt(),
            hazard_ratio: (spec.gamma == Power::Fixed(0.0)).then_some(ratio),
            draws,
        })
    };
    let answer = |text: &String| {
        let each = fits.iter().map(|fit| Ok(fit.hypothesis(text)?.probability));
        let (probability, between) = mean_and_variance(&each.collect::<Result<Vec<_>, Error>>()?);
        let mcse = Some((between / fits.len() as f64).sqrt());
        Ok(Hypothesis { text: text.trim().into(), probability, mcse })
    };
    let coefficients: Vec<_> = fits[0].plain_terms().filter_map(coefficient).collect();
    Ok(Pooled {
        formula: fits[0].formula().to_string(),
        imputations: fits.len(),
        converged: fits.iter().all(|fit| fit.converged()),
        level,
        notes: notes(fits, coefficients.len() < names.len()),
        coefficients,
        hypotheses: options.hypotheses.iter().map(answer).collect::<Result<_, Error>>()?,
    })
}

/// As many evenly spaced draws from each part as the shortest has.
pub(crate) fn stack(parts: &[&[f64]]) -> Vec<f64> {
    let count = parts.iter().map(|part| part.len()).min().unwrap_or(0);
    parts.iter().flat_map(|part| (0..count).map(move |i| part[i * part.len() / count])).collect()
}

fn notes(fits: &[&Fit], has_other_effects: bool) -> Vec<String> {
    let mut notes = Vec::new();
    if let failed @ 1.. = fits.iter().filter(|fit| !fit.converged()).count() {
        notes.push(format!(
            "{} did not converge, so do not rely on these results.",
            counted(failed, "fit")
        ));
    }
    if fits.len() < ENOUGH_IMPUTATIONS {
        notes.push(format!(
            "Stacking only {} imputations can make intervals too narrow; use {ENOUGH_IMPUTATIONS} \
             or more.",
            fits.len()
        ));
    }
    if has_other_effects {
        notes.push(
            "Curves and smooths are not in the table. Pooled predictions include them.".into(),
        );
    }
    notes
}

impl Results for Pooled {
    fn to_text(&self) -> String {
        let heading = interval_name(self.level);
        let mut table = Table::new(["term", "mean", "sd", &heading, "missing information", "MCSE"]);
        let mut ratios = Table::new(["term", "hazard ratio", &heading]);
        for term in &self.coefficients {
            table.push([
                term.name.clone(),
                estimate(term.mean),
                estimate(term.sd),
                interval(term.lower, term.upper),
                fixed(term.missing_information, 2),
                estimate(term.mcse),
            ]);
            if let Some(ratio) = &term.hazard_ratio {
                ratios.push([term.name.clone()].into_iter().chain(ratio.cells()));
            }
        }
        let mut tables = vec![("Coefficients".to_owned(), table)];
        if self.coefficients.iter().any(|term| term.hazard_ratio.is_some()) {
            tables.push(("Hazard ratios, for one unit of each term".into(), ratios));
        }
        tables.extend(hypothesis::table(&self.hypotheses));
        let mut text = format!("Pooled over {} imputations\n\n", self.imputations);
        text += &wrapped("Formula   ", &printable(&self.formula));
        tables.iter().fold(text, |text, (title, table)| format!("{text}\n{title}\n{table}\n"))
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
