//! What an [`AnyFit`](super::AnyFit) gives.

use std::io::{self, Write};

use serde::Serialize;

use super::either;
use crate::{
    Checks, Error, FitSummary, Plot, Report, Residual, Results, StateChecks, StateReport,
    StateSummary,
};

/// The summary of an [`AnyFit`](super::AnyFit).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "there is one for each fit")]
pub enum AnySummary {
    /// With one kind of event.
    Single(FitSummary),
    /// With several.
    States(StateSummary),
}

impl AnySummary {
    /// Whether the chains converged, in words.
    pub fn verdict(&self) -> &str {
        either!(self, summary => &summary.verdict)
    }
}

impl Results for AnySummary {
    fn to_text(&self) -> String {
        either!(self, summary => summary.to_text())
    }

    fn notes(&self) -> &[String] {
        either!(self, summary => summary.notes())
    }
}

/// The plots and page of an [`AnyFit`](super::AnyFit).
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each fit")]
pub enum AnyReport<'a> {
    /// With one kind of event.
    Single(Report<'a>),
    /// With several.
    States(StateReport<'a>),
}

impl AnyReport<'_> {
    /// The plots that this report has.
    pub fn plot_names(&self) -> Vec<&'static str> {
        either!(self, report => report.plot_names())
    }

    /// Draws one plot.
    pub fn plot(&self, name: &str) -> Result<Plot, Error> {
        either!(self, report => report.plot(name))
    }

    /// The whole report, as one HTML page that works offline.
    pub fn to_html(&self) -> Result<String, Error> {
        either!(self, report => report.to_html())
    }

    /// The summary alone, as unstyled HTML for a notebook.
    pub fn summary_html(&self) -> String {
        either!(self, report => report.summary_html())
    }

    /// What was done, worded for the methods section of a paper.
    pub fn methods(&self) -> String {
        either!(self, report => report.methods())
    }
}

/// The checks on an [`AnyFit`](super::AnyFit).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum AnyChecks {
    /// With one kind of event.
    Single(Checks),
    /// With several.
    States(StateChecks),
}

impl AnyChecks {
    /// Each row's residuals; with several kinds of event, for each transition, with its name.
    pub fn residuals(&self) -> Vec<(Option<String>, &Residual)> {
        let all = match self {
            Self::Single(checks) => {
                return checks.residuals.iter().map(|row| (None, row)).collect();
            }
            Self::States(all) => all,
        };
        let rows = all
            .transitions
            .iter()
            .flat_map(|own| own.checks.residuals.iter().map(move |row| (own, row)));
        rows.map(|(own, row)| (Some(own.label()), row)).collect()
    }

    /// The plots, if they were asked for.
    pub fn plots(&self) -> &[Plot] {
        either!(self, checks => &checks.plots)
    }

    /// The tables, notes and plots as one HTML page that works offline.
    pub fn to_html(&self) -> String {
        either!(self, checks => checks.to_html())
    }

    /// Writes each row's residuals as CSV.
    pub fn write_residuals_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        either!(self, checks => checks.write_residuals_csv(out))
    }
}

impl Results for AnyChecks {
    fn to_text(&self) -> String {
        either!(self, checks => checks.to_text())
    }

    fn notes(&self) -> &[String] {
        either!(self, checks => checks.notes())
    }
}
