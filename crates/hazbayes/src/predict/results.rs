//! Predictions as a table, CSV or JSON, with their notes.

use std::io::{self, Write};

use hazbayes_models::{Contrast, Estimate, Predictor, Quantity};
use serde::{Serialize, Serializer};

use super::subjects::Subjects;
use crate::format::{counted, inert, interval_name, plain, printable, significant, wrapped};
use crate::{Error, Fit, PredictOptions, Results, draws_csv};

/// A table for reading stops here. Laying out every line of a large one takes gigabytes.
const MOST_LINES: usize = 5000;

/// Predictions with credible intervals.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(remote = "Self")]
pub struct Predictions {
    /// What was predicted, in words.
    pub title: String,
    /// The quantity.
    #[serde(rename = "type")]
    pub quantity: Quantity,
    /// How two settings were compared, if they were.
    pub contrast: Option<Contrast>,
    /// What each prediction's `mean` holds: `mean`, or `median` for medians and ratios, which need
    /// not have a posterior mean.
    pub estimate: &'static str,
    /// The time to which survival is taken as given.
    pub given: f64,
    /// With several kinds of event, the state in which subjects are at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The probability that the intervals hold.
    pub level: f64,
    /// The number of draws used.
    pub draws: usize,
    /// With several kinds of event, the names of the states, or for a hazard of the transitions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<String>,
    /// One for each row and time, and for each of any states.
    #[serde(skip)]
    pub predictions: Vec<Prediction>,
    /// With `id`, the subject that each `row` stands for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<PredictedSubject>,
    /// With `keep_draws`, each prediction's draws, chain after chain.
    #[serde(skip)]
    pub values: Vec<Vec<f64>>,
    #[serde(skip)]
    pub(super) chains: usize,
    /// What the user should know.
    pub notes: Vec<String>,
    /// The name and cells of each column that the model uses, unless the rows were averaged.
    #[serde(skip)]
    pub(super) columns: Vec<(String, Vec<String>)>,
}

impl Serialize for Predictions {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Named<'a> {
            #[serde(flatten)]
            prediction: &'a Prediction,
            #[serde(skip_serializing_if = "Option::is_none")]
            state: Option<&'a str>,
        }
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(flatten, serialize_with = "Predictions::serialize")]
            rest: &'a Predictions,
            predictions: Vec<Named<'a>>,
        }
        let named = |prediction| Named { prediction, state: self.state_of(prediction) };
        Whole { rest: self, predictions: self.predictions.iter().map(named).collect() }
            .serialize(serializer)
    }
}

/// A subject whose covariates follow a path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PredictedSubject {
    /// Its earliest row in the table, from 1.
    pub row: usize,
    /// Its id.
    pub id: String,
}

/// One prediction. A median that is not reached by the last observed time is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Prediction {
    /// The table's row from 1, or the subject's earliest; none for an average.
    pub row: Option<usize>,
    /// The time; none for a median.
    pub time: Option<f64>,
    /// With several kinds of event, its place among [`Predictions::states`]. JSON has the name.
    #[serde(skip)]
    pub state: Option<usize>,
    /// The estimate: see [`Predictions::estimate`].
    pub mean: f64,
    /// The lower end of the equal-tailed interval.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
    /// Whether it rests on times before the first entry or after the last observed time.
    pub extrapolated: bool,
    /// The draws in which a hazard that it rests on was negative, and was taken as zero.
    pub negative_draws: usize,
}

impl Prediction {
    pub(super) fn new(row: Option<usize>, time: Option<f64>, estimate: &Estimate) -> Self {
        let &Estimate { centre, lower, upper, extrapolated, negative_draws } = estimate;
        Self { row, time, state: None, mean: centre, lower, upper, extrapolated, negative_draws }
    }
}

impl Predictions {
    pub(super) fn new(
        fit: &Fit,
        subjects: &Subjects,
        options: &PredictOptions,
        predictor: &Predictor,
        predictions: Vec<Prediction>,
        values: Vec<Vec<f64>>,
    ) -> Result<Self, Error> {
        let (quantity, contrast, given) = (options.quantity, options.contrast(), predictor.given());
        let by_median = quantity == Quantity::Median || contrast == Some(Contrast::Ratio);
        let shown = match &options.id {
            _ if options.standardise => Vec::new(),
            Some(id) => vec![id.as_str()],
            None => {
                let (mut shown, given) = (fit.coding().columns(), subjects.table.names());
                let mut groups = fit.coding().group_columns();
                groups.retain(|name| given.contains(name) && !shown.contains(name));
                shown.extend(groups);
                shown
            }
        };
        let column = |name: &str| Ok((name.into(), subjects.table.column(name)?.texts()));
        let columns: Vec<(String, Vec<String>)> =
            shown.into_iter().map(column).collect::<Result<_, Error>>()?;
        let ids = columns.iter().filter(|_| options.id.is_some()).flat_map(|(_, ids)| {
            subjects.all.iter().map(|s| PredictedSubject { row: s.row + 1, id: ids[s.row].clone() })
        });
        let mut all = Self {
            title: title(options, given, subjects.all.len()),
            level: predictor.level(),
            subjects: ids.collect(),
            values,
            chains: fit.posterior.draws().chains(),
            quantity,
            contrast,
            estimate: if by_median { "median" } else { "mean" },
            given,
            from: None,
            states: Vec::new(),
            draws: predictor.draws(),
            predictions,
            notes: subjects.notes.clone(),
            columns,
        };
        all.notes.extend(all.write_notes(fit, options));
        Ok(all)
    }

    fn write_notes(&self, fit: &Fit, options: &PredictOptions) -> Vec<String> {
        let scales = &fit.posterior.structure().scales;
        let (first, last) = (plain(scales.first_entry), plain(scales.last_time));
        let mut notes = Vec::new();
        if !fit.converged() {
            notes.push("The fit did not converge, so do not rely on these predictions.".into());
        }
        if options.given.is_none() && self.given > 0.0 && is_conditional(options) {
            notes.push(format!(
                "Nobody was observed before time {first}, so these are conditional on survival to \
                 {first}. Set `given` to start from another time."
            ));
        }
        if self.predictions.iter().any(|p| p.extrapolated) {
            notes.push(format!(
                "Follow-up ran from {first} to {last}. Predictions marked as extrapolated carry the \
                 nearest interval's hazard on beyond that."
            ));
        }
        if self.quantity == Quantity::Median
            && self.predictions.iter().any(|p| p.upper.is_infinite())
        {
            notes.push(format!(
                "A median is not reached when survival is still above a half at {last}, the last \
                 observed time."
            ));
        }
        if let Some(most @ 1..) = self.predictions.iter().map(|p| p.negative_draws).max() {
            notes.push(format!(
                "The hazard was negative in up to {most} of {}, and was taken as zero there. Such \
                 covariates lie outside those at risk in the fitted data.",
                counted(self.draws, "draw")
            ));
        }
        notes
    }

    /// The name of a prediction's state, if it has one.
    pub fn state_of(&self, prediction: &Prediction) -> Option<&str> {
        self.states.get(prediction.state?).map(String::as_str)
    }

    /// The names of the columns that say what a prediction is for.
    fn key_names(&self) -> impl Iterator<Item = &str> {
        let first = &self.predictions[0];
        let columns = self.columns.iter().map(|(name, _)| name.as_str());
        let last = [first.time.map(|_| "time"), first.state.map(|_| "state")];
        first.row.map(|_| "row").into_iter().chain(columns).chain(last.into_iter().flatten())
    }

    fn key(&self, prediction: &Prediction) -> impl Iterator<Item = String> {
        let cells = |row: usize| self.columns.iter().map(move |(_, cells)| cells[row - 1].clone());
        let row = prediction
            .row
            .into_iter()
            .flat_map(move |row| [row.to_string()].into_iter().chain(cells(row)));
        row.chain(prediction.time.map(|time| time.to_string()))
            .chain(self.state_of(prediction).map(String::from))
    }

    /// Writes the predictions as CSV, beside the columns that they are for. Text that a
    /// spreadsheet would run as a formula gets a leading `'`.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        let mut write = |record: Vec<String>| {
            // The library's own conversion would hide the kind of error, a closed pipe included.
            csv.write_record(record).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
        };
        let results = [self.estimate, "lower", "upper", "extrapolated", "negative_draws"];
        write(self.key_names().chain(results).map(inert).collect())?;
        let mut float = zmij::Buffer::new();
        for p in &self.predictions {
            let numbers = [p.mean, p.lower, p.upper].map(|value| float.format(value).to_owned());
            let flags = [p.extrapolated.to_string(), p.negative_draws.to_string()];
            write(self.key(p).map(|cell| inert(&cell)).chain(numbers).chain(flags).collect())?;
        }
        csv.flush()
    }

    /// Each prediction's name among the draws, as in `survival[2,365]`: its row, time and state,
    /// where it has them.
    pub fn draw_names(&self) -> Vec<String> {
        let word = |value: serde_json::Value| value.as_str().map(|word| word.replace('-', "_"));
        let words = [serde_json::json!(self.quantity), serde_json::json!(self.contrast)];
        let variable = words.into_iter().filter_map(word).collect::<Vec<_>>().join("_");
        let name = |p: &Prediction| {
            let index = [p.row.map(|row| row.to_string()), p.time.map(|time| time.to_string())];
            match index
                .into_iter()
                .flatten()
                .chain(self.state_of(p).map(String::from))
                .collect::<Vec<_>>()
                .join(",")
            {
                index if index.is_empty() => variable.clone(),
                index => format!("{variable}[{index}]"),
            }
        };
        self.predictions.iter().map(name).collect()
    }

    /// The number of chains that [`Self::values`] hold.
    pub fn chains(&self) -> usize {
        self.chains
    }

    /// Writes [`Self::values`] as CSV, in the layout of the fit's own draws file.
    pub fn write_draws_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let values = self.values.iter().map(Vec::as_slice);
        let columns: Vec<_> = self.draw_names().into_iter().zip(values).collect();
        draws_csv::write(out, [self.chains, self.draws / self.chains], &columns)
    }
}

impl Results for Predictions {
    fn to_text(&self) -> String {
        let number = |value: f64| match self.quantity {
            Quantity::Median if value.is_infinite() => "not reached".into(),
            Quantity::Median | Quantity::Rmst | Quantity::TimeInState => significant(value, 4),
            _ => significant(value, 3),
        };
        let interval = interval_name(self.level);
        let header = self.key_names().chain([self.estimate, &interval]);
        let mut table = hazbayes_report::Table::new(header);
        for p in self.predictions.iter().take(MOST_LINES) {
            let numbers = [number(p.mean), format!("({}, {})", number(p.lower), number(p.upper))];
            let negative = format!("negative hazard in {}", counted(p.negative_draws, "draw"));
            let marks = [
                p.extrapolated.then_some("extrapolated"),
                (p.negative_draws > 0).then_some(&negative),
            ];
            let marks = marks.into_iter().flatten().collect::<Vec<_>>().join("; ");
            table.push(self.key(p).chain(numbers).chain([marks]));
        }
        let rest = match self.predictions.len().saturating_sub(MOST_LINES) {
            0 => String::new(),
            more => format!("... and {more} more; CSV and JSON give them all.\n"),
        };
        format!("{}{table}\n{rest}", wrapped("", &printable(&self.title)))
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}

/// A subject's hazard is the same whatever time survival is given to.
fn is_conditional(options: &PredictOptions) -> bool {
    options.quantity != Quantity::Hazard || options.standardise
}

pub(super) fn noun(quantity: Quantity) -> &'static str {
    match quantity {
        Quantity::Survival => "Survival",
        Quantity::Hazard => "Hazard",
        Quantity::CumulativeHazard => "Cumulative hazard",
        Quantity::Rmst => "Restricted mean survival time",
        Quantity::Median => "Median survival time",
        Quantity::Probability => "Probability of each state",
        Quantity::TimeInState => "Mean time in each state",
    }
}

fn title(options: &PredictOptions, given: f64, subjects: usize) -> String {
    let mut title = String::from(noun(options.quantity));
    if given > 0.0 && is_conditional(options) {
        let counting = if options.quantity == Quantity::Rmst { "counted from and " } else { "" };
        title += &format!(", {counting}given survival to {}", plain(given));
    }
    describe(title, options, subjects)
}

/// A title that also says who is averaged over or compared.
pub(super) fn describe(mut title: String, options: &PredictOptions, subjects: usize) -> String {
    let setting = |pairs: &[(String, String)]| {
        pairs
            .iter()
            .map(|(column, value)| format!("{column}={value}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    if options.standardise {
        title += &format!(", standardised over {}", counted(subjects, "subject"));
    }
    let first =
        if options.set.is_empty() { "the rows as they are".into() } else { setting(&options.set) };
    let (first, second) = match &options.versus[..] {
        [] if options.contrast.is_some() && options.id.is_some() => {
            ("each subject".into(), "the first".into())
        }
        [] if options.contrast.is_some() => ("each row".into(), "row 1".into()),
        versus => (first, setting(versus)),
    };
    match options.contrast() {
        Some(Contrast::Difference) => format!("{title}: {first} minus {second}"),
        Some(Contrast::Ratio) => format!("{title}: {first} divided by {second}"),
        None if options.standardise && !options.set.is_empty() => format!("{title}, with {first}"),
        None => title,
    }
}
