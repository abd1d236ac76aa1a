use hazbayes_data::{Expression, NoEvent};

use crate::settings::settings;
use crate::{Fit, MAX_THREADS, parse};

/// How to check a fit. Set the fields, or use [`Settings`](crate::Settings).
///
/// The options for reading are by default the fit's own, where the data have their columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckOptions {
    /// The times for the Brier score and calibration; by default the quartiles of the event times.
    pub times: Vec<f64>,
    /// The time to which survival is taken as given; by default the first with enough at risk.
    pub given: Option<f64>,
    /// The probability that intervals hold; by default 0.95.
    pub level: Option<f64>,
    /// The column that names each row's subject.
    pub id: Option<String>,
    /// The column of frequency weights.
    pub weights: Option<String>,
    /// The condition that a row must meet.
    pub subset: Option<Expression>,
    /// Whether some right end stands for "no event".
    pub no_event: Option<NoEvent>,
    /// Whether rows with impossible times are dropped, not refused.
    pub drop_invalid: bool,
    /// Whether to draw [`Checks::plots`](crate::Checks::plots).
    pub plots: bool,
    /// The number of threads; by default one for each core.
    pub threads: Option<usize>,
}

settings! { CheckOptions, |options, text|
    "Checks" {
        "times" "A,B,..." "For the Brier score and calibration; by default the quartiles of the event times"
            => options.times = parse::list(text, parse::number)?;
        "given" "TIME" "Take survival to this time as given; by default the first with enough at risk"
            => options.given = Some(parse::number(text)?);
        "level" "P" "The probability that intervals hold; default 0.95"
            => options.level = Some(parse::level(text)?);
        "threads" "N" "The number of threads; by default one for each core"
            => options.threads = Some(parse::count(text, 1..=MAX_THREADS)?);
    }
    "Data" {
        "id" "COLUMN" "The column that names each row's subject; by default the fit's"
            => options.id = Some(text.into());
        "weights" "COLUMN" "The column of frequency weights; by default the fit's"
            => options.weights = Some(text.into());
        "subset" "EXPRESSION" "Check only the rows that meet this condition; by default the fit's"
            => options.subset = Some(Expression::parse(text).map_err(|error| error.to_string())?);
        "no-event" "VALUE" "The right end that means no event, or `none`; by default the fit's"
            => options.no_event = Some(text.parse()?);
        "drop-invalid" "" "Drop and count rows with impossible times, instead of refusing them"
            => options.drop_invalid = parse::switch(text)?;
    }
}

impl CheckOptions {
    /// The columns that the data must have. Others of [`Fit::data_columns`] are used if they are
    /// there.
    pub fn columns(&self, fit: &Fit) -> Vec<String> {
        let response = super::data::response_of(fit);
        let named = self.id.iter().chain(&self.weights).map(String::as_str);
        let tested = self.subset.iter().flat_map(Expression::columns);
        let all = response.columns().into_iter().chain(fit.coding().columns());
        let mut columns: Vec<String> = Vec::new();
        for name in all.chain(named).chain(tested) {
            if !columns.iter().any(|known| known == name) {
                columns.push(name.into());
            }
        }
        columns
    }
}
