//! One formula fitted over a grid of γ and numbers of intervals.

use hazbayes_data::{Formula, MAX_INTERVALS, Prepared};
use hazbayes_mcmc::Monitor;
use hazbayes_models::Power;
use hazbayes_report::Table;
use serde::Serialize;

use crate::format::{estimate, interval, interval_name, power};
use crate::settings::settings;
use crate::{Comparison, Error, Fit, FitOptions, FitSummary, Results, parse};

const MOST_FITS: usize = 1000;

/// The values that a [`sweep`] crosses.
#[derive(Clone, Debug, PartialEq)]
pub struct SweepGrid {
    /// The powers; by default 0, 0.25, 0.5, 0.75 and 1.
    pub gammas: Vec<Power>,
    /// The numbers of intervals; with none, the fit's own options choose the cuts.
    pub intervals: Vec<usize>,
}

impl Default for SweepGrid {
    fn default() -> Self {
        Self { gammas: [0.0, 0.25, 0.5, 0.75, 1.0].map(Power::Fixed).into(), intervals: Vec::new() }
    }
}

settings! { SweepGrid, |grid, text|
    "Grid" {
        "gamma" "G,G,..." "The powers to try; default 0,0.25,0.5,0.75,1"
            => grid.gammas = parse::list(text, parse::gamma)?;
        "intervals" "K,K,..." "The numbers of intervals to try; by default one, chosen from the data"
            => grid.intervals = parse::list(text, |item| parse::count(item, 1..=MAX_INTERVALS))?;
    }
}

impl SweepGrid {
    /// The options of each fit, checked as far as they can be without the data.
    pub fn cells(&self, options: &FitOptions) -> Result<Vec<FitOptions>, Error> {
        let mut intervals: Vec<Option<usize>> = self.intervals.iter().copied().map(Some).collect();
        intervals.extend(intervals.is_empty().then_some(options.intervals));
        Error::unless(
            (1..=MOST_FITS).contains(&self.gammas.len().saturating_mul(intervals.len())),
            format!("a sweep has from 1 to {MOST_FITS} fits"),
        )?;
        let mut cells = Vec::new();
        for (&gamma, &intervals) in
            self.gammas.iter().flat_map(|g| intervals.iter().map(move |k| (g, k)))
        {
            let cell = FitOptions { gamma, intervals, criteria: true, ..options.clone() };
            cell.validate()?;
            if !cells.contains(&cell) {
                cells.push(cell);
            }
        }
        Ok(cells)
    }
}

/// The fits of a [`sweep`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sweep {
    /// Each fit's name, such as `gamma=0.5 K=10`, in the order of the grid.
    pub names: Vec<String>,
    /// Each fit's summary, in the same order. All have reference effects, even at γ = 0.
    pub fits: Vec<FitSummary>,
    /// The fits ranked, and the notes.
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// Fits prepared data at every point of `grid`, one after another, and ranks the fits.
pub fn sweep(
    data: &Prepared,
    formula: &Formula,
    options: &FitOptions,
    grid: &SweepGrid,
    monitor: &dyn Monitor,
) -> Result<Sweep, Error> {
    let (mut names, mut fits, mut criteria) = (Vec::new(), Vec::new(), Vec::new());
    for cell in grid.cells(options)? {
        let fit = Fit::new(data, formula, &cell, monitor)?;
        let summary = FitSummary { reference_effects: fit.reference_effects(), ..fit.summary() };
        names.push(format!("gamma={} K={}", power(cell.gamma), summary.cuts.len() + 1));
        fits.push(summary);
        criteria.extend(fit.record.criteria);
    }
    let entries = (0..fits.len()).map(|i| (names[i].as_str(), &criteria[i], fits[i].converged));
    let mut comparison = Comparison::rank(entries.collect());
    comparison.notes.splice(0..0, data.account.notes());
    Ok(Sweep { names, fits, comparison })
}

impl Results for Sweep {
    fn to_text(&self) -> String {
        let heading = self.fits.first().map(|fit| interval_name(fit.level)).unwrap_or_default();
        let header = ["fit", "term", "mean", "sd", &heading, "hazard ratio", &heading];
        let mut table = Table::new(header);
        for (name, fit) in self.names.iter().zip(&self.fits) {
            let effects = fit.reference_effects.iter().flat_map(|reference| &reference.effects);
            for term in &fit.coefficients {
                let effect = effects.clone().find(|effect| effect.name == term.name);
                let beta = term.posterior;
                let cells =
                    [estimate(beta.mean), estimate(beta.sd), interval(beta.lower, beta.upper)];
                let ratio = effect.into_iter().flat_map(|effect| effect.hazard_ratio.cells());
                table.push([name.clone(), term.name.clone()].into_iter().chain(cells).chain(ratio));
            }
        }
        format!(
            "A coefficient's unit depends on gamma, but a hazard ratio's does not. The ratios are \
             for the average\nsubject near the median event time, between a term's two values or \
             else over one standard deviation.\n\n{table}\n\n{}",
            self.comparison.to_text()
        )
    }

    fn notes(&self) -> &[String] {
        &self.comparison.notes
    }
}
