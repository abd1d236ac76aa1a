//! What a fit says about its group terms.

use std::f64::consts::SQRT_2;

use hazbayes_data::GroupCoding;
use hazbayes_models::Parameter;
use hazbayes_report::Table;
use serde::Serialize;

use super::text::{INTERVAL, STATISTICS, statistics};
use crate::format::{estimate, interval};
use crate::{Fit, Interval, Statistics};

/// The upper quartile of the standard normal distribution.
const QUARTILE: f64 = 0.674_489_750_196_081_7;
/// More levels than this are left to the JSON and the plot.
const MOST_LEVELS_LISTED: usize = 20;

/// One effect of a group term: its intercepts, or its slopes on one covariate.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GroupSummary {
    /// What defines the levels, such as `centre` or `centre/ward`.
    pub name: String,
    /// `1` for intercepts, or else the covariate of the slopes.
    pub term: String,
    /// Whether the levels are the subjects. Tables and plots then name none of them.
    pub subjects: bool,
    /// The SD of the levels' effects on the log hazard.
    pub sd: Statistics,
    /// For intercepts without slopes, the median over pairs of levels of the higher hazard over
    /// the lower.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub median_hazard_ratio: Option<Interval>,
    /// The correlations with the earlier effects of the same term.
    pub correlations: Vec<Correlation>,
    /// Each level's effect.
    pub levels: Vec<LevelEffect>,
}

/// The correlation over levels between two effects.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Correlation {
    /// The other effect.
    pub term: String,
    /// The correlation's posterior.
    #[serde(flatten)]
    pub posterior: Statistics,
}

/// What one level adds to the log hazard; for a slope, for each unit of its covariate.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LevelEffect {
    /// The level's label.
    pub name: String,
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The lower end of the interval.
    pub lower: f64,
    /// The upper end of the interval.
    pub upper: f64,
}

impl GroupSummary {
    /// The effect as a formula has it, such as `1 | centre`.
    pub fn label(&self) -> String {
        format!("{} | {}", self.term, self.name)
    }
}

impl Fit {
    pub(super) fn groups(&self) -> Vec<GroupSummary> {
        let terms = self.coding().groups().iter().enumerate();
        let effects = terms.flat_map(|(term, coding)| {
            (0..coding.effects.len()).filter_map(move |effect| self.group(term, effect, coding))
        });
        effects.collect()
    }

    fn group(&self, term: usize, effect: usize, coding: &GroupCoding) -> Option<GroupSummary> {
        let posterior = &self.posterior;
        let first = posterior.column_of(Parameter::GroupEffect(term, effect, 0))?;
        let levels = coding.levels.iter().zip(&posterior.summaries()[first..]);
        let level = |(name, own): (&String, &hazbayes_mcmc::Summary)| LevelEffect {
            name: name.clone(),
            mean: own.mean,
            sd: own.sd,
            lower: own.lower,
            upper: own.upper,
        };
        let correlation = |earlier: usize| {
            let posterior = self.statistics(Parameter::GroupCorrelation(term, earlier, effect))?;
            Some(Correlation { term: coding.effects[earlier].clone(), posterior })
        };
        let sd = &posterior.summaries()[posterior.column_of(Parameter::GroupSd(term, effect))?];
        let [estimate, lower, upper] =
            [sd.median, sd.lower, sd.upper].map(|sd| (SQRT_2 * QUARTILE * sd).exp());
        let id = self.record.reading.options.id.as_ref();
        Some(GroupSummary {
            name: coding.name.clone(),
            term: coding.effects[effect].clone(),
            subjects: id.is_some_and(|id| coding.name == *id || coding.columns.contains(id)),
            sd: self.statistics(Parameter::GroupSd(term, effect))?,
            median_hazard_ratio: (coding.has_intercept() && coding.effects.len() == 1)
                .then_some(Interval { estimate, lower, upper }),
            correlations: (0..effect).filter_map(correlation).collect(),
            levels: levels.map(level).collect(),
        })
    }

    pub(super) fn statistics(&self, parameter: Parameter) -> Option<Statistics> {
        let (column, draws) = (self.posterior.column_of(parameter)?, self.posterior.draws());
        let summary = &self.posterior.summaries()[column];
        Some(Statistics::new(summary, draws.column(column), draws.chains()))
    }
}

pub(super) fn tables(groups: &[GroupSummary]) -> Vec<(String, Table)> {
    let mut spread = Table::new([""].iter().chain(&STATISTICS));
    let mut ratios = Table::new(["group", "median hazard ratio", INTERVAL]);
    for group in groups {
        spread.push([format!("sd({})", group.label())].iter().chain(&statistics(&group.sd)));
        for Correlation { term, posterior } in &group.correlations {
            let name = [format!("cor({term}, {})", group.label())];
            spread.push(name.iter().chain(&statistics(posterior)));
        }
        if let Some(ratio) = &group.median_hazard_ratio {
            ratios.push([&group.name].into_iter().chain(&ratio.cells()));
        }
    }
    let mut tables = Vec::new();
    if !groups.is_empty() {
        tables.push(("How groups differ in log hazard".into(), spread));
    }
    if groups.iter().any(|group| group.median_hazard_ratio.is_some()) {
        tables.push(("Median hazard ratio between two levels picked at random".into(), ratios));
    }
    for group in groups.iter().filter(|g| !g.subjects && g.levels.len() <= MOST_LEVELS_LISTED) {
        let mut table = Table::new(["level", "mean", "sd", INTERVAL, "hazard ratio"]);
        for &LevelEffect { ref name, mean, sd, lower, upper } in &group.levels {
            let ends = interval(lower, upper);
            table.push([name.clone(), estimate(mean), estimate(sd), ends, estimate(mean.exp())]);
        }
        tables
            .push((format!("Each level's effect on the log hazard in ({})", group.label()), table));
    }
    tables
}
