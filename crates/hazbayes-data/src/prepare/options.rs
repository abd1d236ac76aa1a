//! Choices about how a table is read as survival data.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::formula::distinct;
use crate::table::CaseRule;
use crate::{Effect, Expression, Formula, SubjectEffect};

/// Options for [`prepare`](crate::prepare). Messages call each by its name on the command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PrepareOptions {
    /// The effect of terms that do not state one (`--effects`).
    pub effect: Effect,
    /// The column that names each row's subject (`--id`).
    pub id: Option<String>,
    /// The column of frequency weights (`--weights`). Rows of weight 0 are dropped and counted.
    pub weights: Option<String>,
    /// The column of survey or inverse-probability weights (`--sampling-weights`), likewise.
    pub sampling_weights: Option<String>,
    /// What to do when a subject has several events (`--subject-effect`).
    pub subject_effect: SubjectEffect,
    /// Whether covariates may be collinear or outnumber the rows, as under the horseshoe prior.
    pub allow_collinear: bool,
    /// Whether rows with impossible times are dropped and counted, not refused (`--drop-invalid`).
    pub drop_invalid: bool,
    /// Whether some right end, such as 999, stands for "no event" (`--no-event`).
    pub no_event: NoEvent,
    /// Columns whose labels are one level whenever they differ only in case (`--ignore-case`).
    pub ignore_case: Vec<String>,
    /// Pairs of a factor's column and its reference level (`--reference`).
    pub references: Vec<(String, String)>,
    /// The condition that a row must meet to be read at all (`--subset`).
    pub subset: Option<Expression>,
    /// With several kinds of event, the value that means no event (`--censored`).
    pub censored: Option<String>,
    /// The column that gives the state in which each row starts (`--from`).
    pub from: Option<String>,
    /// The states that nobody can leave; by default those where most paths end (`--absorbing`).
    pub absorbing: Option<Vec<String>>,
}

impl PrepareOptions {
    /// Every column that the formula and these options use, each once: those to read from a file.
    pub fn columns<'a>(&'a self, formula: &'a Formula) -> Vec<&'a str> {
        let named = [&self.id, &self.weights, &self.sampling_weights, &self.from];
        let named = named.into_iter().flatten().map(String::as_str);
        let tested = self.subset.iter().flat_map(Expression::columns);
        distinct(formula.columns().into_iter().chain(named).chain(tested))
    }

    pub(crate) fn case_rule(&self, column: &str, in_factor: bool) -> CaseRule {
        if self.ignore_case.iter().any(|name| name == column) {
            CaseRule::MergeAll
        } else if in_factor {
            CaseRule::Keep
        } else {
            CaseRule::MergeWords
        }
    }
}

/// Whether one value in a column of right ends stands for "no event". Parses from a number or
/// `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoEvent {
    /// Refuse data with many right ends at one value far beyond every other time.
    #[default]
    Ask,
    /// Rows with this right end are right-censored.
    Code(f64),
    /// Every finite right end is a real time.
    None,
}

impl FromStr for NoEvent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<f64>() {
            Ok(code) if code.is_finite() => Ok(Self::Code(code)),
            _ if text == "none" => Ok(Self::None),
            _ => Err("expected the right end that means no event, or `none`".to_owned()),
        }
    }
}
