//! The checks as numbers for programs and as tables for people.

use std::io::{self, Write};

use hazbayes_data::Dataset;
use hazbayes_report::{Page, Section, Table};
use serde::Serialize;

use super::accuracy::Measures;
use super::{Brier, Calibration, Concordance, Obstacle, Residual, Unavailable};
use crate::format::{counted, estimate, fixed, interval_name, listed, plain, printable, wrapped};
use crate::{Fit, Plot, Results};

/// An effect is pointed out below this probability.
const DOUBTFUL: f64 = 0.05;

/// How well a fit describes some data.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Checks {
    /// The fit's formula.
    pub formula: String,
    /// Whether these are the data that were fitted.
    pub fitted_data: bool,
    /// Rows used.
    pub rows: usize,
    /// Events, counting weights.
    pub events: f64,
    /// The events that the fit expects over the same time at risk.
    pub expected_events: f64,
    /// The time to which the Brier score and calibration take survival as given.
    pub given: f64,
    /// The probability that intervals hold.
    pub level: f64,
    /// The number of draws used.
    pub draws: usize,
    /// How well the fit orders the subjects.
    pub concordance: Option<Concordance>,
    /// How close its predictions are, at each time.
    pub brier: Vec<Brier>,
    /// Whether they are right on average, at each time.
    pub calibration: Vec<Calibration>,
    /// Whether each effect is constant in time.
    pub constant_effect: Vec<ConstantEffect>,
    /// The measures that these data do not allow.
    pub unavailable: Vec<Unavailable>,
    /// What the user should know.
    pub notes: Vec<String>,
    /// One for each row used.
    #[serde(skip)]
    pub residuals: Vec<Residual>,
    /// The plots, if they were asked for.
    #[serde(skip)]
    pub plots: Vec<Plot>,
}

/// The evidence that an effect does not change with time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ConstantEffect {
    /// The coefficient.
    pub name: String,
    /// Small if the effect changes; NaN if the data cannot say.
    pub probability: f64,
    /// What kind of probability it is.
    pub evidence: Evidence,
    /// From a score test, roughly how much the log hazard ratio rises from the first event to the
    /// last.
    pub change: f64,
}

/// What a [`ConstantEffect`]'s probability is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// For an effect fitted as constant, the p-value of a score test for a trend.
    ScoreTest,
    /// For a dynamic effect, the fit's posterior probability of one piece.
    Posterior,
}

impl Checks {
    /// The names of all the plots that a check may have.
    pub const PLOT_NAMES: [&'static str; 4] = ["observed", "calibration", "constancy", "residuals"];

    pub(super) fn new(
        fit: &Fit,
        data: &Dataset,
        residuals: Vec<Residual>,
        notes: Vec<String>,
    ) -> Self {
        let expected = residuals.iter().zip(data.weights()).map(|(row, w)| w * row.expected);
        Self {
            formula: fit.formula().to_string(),
            rows: data.rows(),
            events: data.events(),
            expected_events: expected.sum(),
            residuals,
            notes,
            ..Self::default()
        }
    }

    pub(super) fn lack(&mut self, measure: &'static str, reason: Obstacle) {
        let lacking = Unavailable { measure, reason };
        if !self.unavailable.contains(&lacking) {
            self.unavailable.push(lacking);
        }
    }

    pub(super) fn add_horizon(&mut self, (brier, calibration): Measures) {
        match brier {
            Ok(brier) => self.brier.push(brier),
            Err(obstacle) => self.lack("brier", obstacle),
        }
        match calibration {
            Ok(calibration) => self.calibration.push(calibration),
            Err(obstacle) => self.lack("calibration", obstacle),
        }
    }

    /// `grouped` holds the rows as they were read, unless they were recorded as brackets.
    pub(super) fn write_notes(
        &mut self,
        fit: &Fit,
        has_late_entry: bool,
        grouped: Option<&Dataset>,
    ) {
        let mut notes = Vec::new();
        if !fit.converged() {
            notes.push("The fit did not converge, so do not rely on these checks.".into());
        }
        let changing = self
            .constant_effect
            .iter()
            .filter(|term| term.evidence == Evidence::ScoreTest && term.probability < DOUBTFUL);
        let changing: Vec<String> = changing.map(|term| format!("`{}`", term.name)).collect();
        if !changing.is_empty() {
            notes.push(format!(
                "The effect of {} seems to change with time; dynamic() around a term lets it. \
                 Chance alone flags one constant effect in 20.",
                listed(changing.into_iter())
            ));
        }
        if self.fitted_data && !(self.brier.is_empty() && self.concordance.is_none()) {
            notes.push(
                "These are the data that were fitted, so the concordance and the Brier score are \
                 likely to be better than on new data."
                    .into(),
            );
        }
        if has_late_entry && !self.brier.is_empty() {
            notes.push(format!(
                "The Brier score and calibration are for survival from time {}. They take entry, \
                 like censoring, to be unrelated to the covariates.",
                plain(self.given)
            ));
        }
        let splits_a_period = |time: &f64| {
            let mut rows = grouped.iter().flat_map(|data| data.observations());
            rows.any(|row| row.has_event() && row.left() < *time && *time < row.right())
        };
        if let Some(time) = self.brier.iter().map(|brier| brier.time).find(splits_a_period) {
            notes.push(format!(
                "Event times are grouped, and time {} lies within a period, whose events do not \
                 yet count as observed. Ask for the ends of periods.",
                plain(time)
            ));
        }
        let last = fit.posterior.structure().scales.last_time;
        if self.calibration.iter().any(|calibration| calibration.time > last) {
            notes
                .push(format!("Beyond time {}, the fit's last hazard is carried on.", plain(last)));
        }
        notes.extend(self.unavailable.iter().map(|Unavailable { measure, reason }| {
            let what = match *measure {
                "brier" => "Brier score",
                "constant_effect" => "test of a constant effect",
                other => other,
            };
            format!("There is no {what}: {reason}.")
        }));
        self.notes.extend(notes);
    }

    fn title(&self) -> &'static str {
        if self.fitted_data { "Checks on the fitted data" } else { "Checks on new data" }
    }

    fn counts(&self) -> String {
        let (rows, events) = (counted(self.rows, "row"), counted(plain(self.events), "event"));
        format!("{rows}; {events}, where the fit expects {}", fixed(self.expected_events, 1))
    }

    /// The results, as tables with their titles.
    pub fn tables(&self) -> Vec<(String, Table)> {
        let (mut tables, interval) = (Vec::new(), interval_name(self.level));
        let share = |value: f64| fixed(value, 3);
        let range = |lower: f64, upper: f64| match lower.is_nan() {
            true => share(lower),
            false => format!("({}, {})", share(lower), share(upper)),
        };
        if let Some(Concordance { mean, sd, lower, upper }) = self.concordance {
            let table = Table::new(["concordance", "SE", &interval]);
            let table = table.row([share(mean), share(sd), range(lower, upper)]);
            tables.push(("Ordering of subjects, where 0.5 is chance".into(), table));
        }
        if !self.calibration.is_empty() {
            let scores = ["Brier score", "without covariates"].into_iter();
            let scores = scores.filter(|_| !self.brier.is_empty());
            let header = ["time", "predicted", "observed", &interval].into_iter().chain(scores);
            let mut table = Table::new(header);
            for Calibration { time, overall: all, .. } in &self.calibration {
                let cells = [
                    plain(*time),
                    share(all.predicted),
                    share(all.observed),
                    range(all.lower, all.upper),
                ];
                let brier = self.brier.iter().filter(|brier| brier.time == *time);
                let scores = brier.flat_map(|brier| [brier.mean, brier.without_covariates]);
                table.push(cells.into_iter().chain(scores.map(share)));
            }
            let from = if self.given > 0.0 {
                format!(" from time {}", plain(self.given))
            } else {
                "".into()
            };
            tables.push((format!("Survival{from}, predicted and observed"), table));
        }
        if !self.constant_effect.is_empty() {
            let mut table =
                Table::new(["term", "probability", "from", "change in log hazard ratio"]);
            for ConstantEffect { name, probability, evidence, change } in &self.constant_effect {
                let from =
                    if *evidence == Evidence::Posterior { "posterior" } else { "score test" };
                let mark = if *probability < DOUBTFUL { "changes" } else { "" };
                let probability =
                    if *probability < 0.001 { "< 0.001".into() } else { share(*probability) };
                table.push([
                    name.clone(),
                    probability,
                    from.into(),
                    estimate(*change),
                    mark.into(),
                ]);
            }
            tables.push(("Evidence that each effect is constant in time".into(), table));
        }
        tables
    }

    /// The tables, notes and plots as one HTML page that works offline.
    pub fn to_html(&self) -> String {
        let summary = Section::new("Summary").facts([("Data", self.counts())]);
        let summary = self.notes.iter().fold(summary, Section::warning);
        let tables = self.tables().into_iter();
        let summary = tables.fold(summary, |all, (title, table)| all.titled_table(title, table));
        let plots = self.plots.iter().fold(Section::new("Plots"), |all, plot| {
            all.figure(plot.name, &plot.figure, &plot.caption)
        });
        Page::new(self.title()).subtitle(&self.formula).section(summary).section(plots).to_html()
    }

    /// Writes [`Self::residuals`] as CSV.
    pub fn write_residuals_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(b"row,martingale,deviance,expected,risk\n")?;
        let mut float = zmij::Buffer::new();
        for &Residual { row, martingale, deviance, expected, risk } in &self.residuals {
            write!(out, "{row}")?;
            for value in [martingale, deviance, expected, risk] {
                write!(out, ",{}", float.format(value))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

impl Results for Checks {
    fn to_text(&self) -> String {
        let mut text = format!("{}\n\n", self.title());
        text += &wrapped("Formula   ", &printable(&self.formula));
        text += &wrapped("Data      ", &self.counts());
        for (title, table) in self.tables() {
            text += &format!("\n{title}\n{table}\n");
        }
        text
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
