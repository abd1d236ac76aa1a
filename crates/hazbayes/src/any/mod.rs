//! Fits with one kind of event or several, for callers that take whichever a user asks for.

mod pool;
mod results;

use std::io::{self, Read, Write};
use std::path::Path;

use hazbayes_data::{Account, Formula, Prepared, Table, prepare};
use hazbayes_mcmc::Monitor;
use hazbayes_models::{Criteria, Plan};
pub use results::{AnyChecks, AnyReport, AnySummary};

use crate::saved::unreadable;
use crate::{
    CheckOptions, Error, Fit, FitOptions, NamedDraws, Output, PredictOptions, Predictions, Report,
    StateData, StateFit, StateReport, SummaryOptions, states,
};

/// Does the same to either variant.
macro_rules! either {
    ($value:expr, $inner:ident => $body:expr) => {
        match $value {
            Self::Single($inner) => $body,
            Self::States($inner) => $body,
        }
    };
}
use either;

/// A table read under any formula.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each fit")]
pub enum AnyData {
    /// With one kind of event.
    Single((Prepared, Formula)),
    /// With several.
    States(StateData),
}

impl AnyData {
    /// Reads a table, which needs the columns that [`StateData::columns`] lists.
    pub fn new(table: &Table, formula: &Formula, options: &FitOptions) -> Result<Self, Error> {
        Ok(match formula.has_states() {
            true => Self::States(StateData::new(table, formula, options)?),
            false => Self::Single((prepare(table, formula, &options.data)?, formula.clone())),
        })
    }

    /// The data, or if they have several kinds of event, an error that says `what` needs one.
    pub fn single(&self, what: &str) -> Result<&Prepared, Error> {
        match self {
            Self::Single((data, _)) => Ok(data),
            Self::States(_) => Err(needs_one(what)),
        }
    }

    /// The table's rows, from 0, that are used.
    pub fn kept_rows(&self) -> &[usize] {
        match self {
            Self::Single((data, _)) => &data.kept_rows,
            Self::States(data) => &data.stays.kept_rows,
        }
    }

    /// Fails as a report's `given` would for a fit to these data, before any time goes on the fit.
    pub fn check_given(&self, given: Option<f64>) -> Result<(), Error> {
        match self {
            Self::Single((data, _)) => Report::check_given(given, &data.dataset),
            Self::States(data) => Report::check_given(given, &data.transitions[0].prepared.dataset),
        }
    }
}

/// A [`Fit`] or a [`StateFit`], with the methods that they share.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each fit")]
pub enum AnyFit {
    /// With one kind of event.
    Single(Fit),
    /// With several.
    States(StateFit),
}

impl AnyFit {
    /// Fits data that were read under the same options.
    pub fn new(data: &AnyData, options: &FitOptions, monitor: &dyn Monitor) -> Result<Self, Error> {
        match data {
            AnyData::Single((data, formula)) => {
                Fit::new(data, formula, options, monitor).map(Self::Single)
            }
            AnyData::States(data) => StateFit::new(data, options, monitor).map(Self::States),
        }
    }

    /// Opens a saved fit.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = path.as_ref().display().to_string();
        let file = std::fs::File::open(path).map_err(|error| unreadable(&source, &error))?;
        Self::from_reader(&source, file)
    }

    /// Reads a saved fit from any stream. `source` names it in messages.
    pub fn from_reader(source: &str, mut reader: impl Read) -> Result<Self, Error> {
        let (mut start, mut rest) = (Vec::new(), Vec::new());
        let mut magic = reader.by_ref().take(states::MAGIC.len() as u64);
        magic.read_to_end(&mut start).map_err(|error| unreadable(source, &error))?;
        if start != states::MAGIC {
            return Fit::from_reader(source, start.chain(reader)).map(Self::Single);
        }
        reader.read_to_end(&mut rest).map_err(|error| unreadable(source, &error))?;
        StateFit::decode(source, &rest).map(Self::States)
    }

    /// Reads what [`AnyFit::to_bytes`] or [`AnyFit::save`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        match bytes.strip_prefix(states::MAGIC) {
            Some(rest) => StateFit::decode("this", rest).map(Self::States),
            None => Fit::from_bytes(bytes).map(Self::Single),
        }
    }

    /// Saves the fit. The file is either whole or as it was before.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Output::new(path)?.write(|out| self.write_to(out))
    }

    /// The content of a saved fit.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).expect("writing to memory cannot fail");
        bytes
    }

    /// Writes the content of a saved fit to any stream.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        either!(self, fit => fit.write_to(out))
    }

    /// The formula.
    pub fn formula(&self) -> &Formula {
        either!(self, fit => fit.formula())
    }

    /// Each covariate's name; with several kinds of event, after its transition's, as in
    /// `ill -> dead: age`.
    pub fn names(&self) -> Vec<String> {
        self.labelled(Fit::names)
    }

    /// Those of [`AnyFit::names`] that are columns of smooths, and mean nothing one by one.
    pub fn smooth_columns(&self) -> Vec<String> {
        self.labelled(|fit| fit.names().split_off(fit.plain_terms().count()))
    }

    fn labelled(&self, names: fn(&Fit) -> Vec<String>) -> Vec<String> {
        let Self::States(fit) = self else { return names(&self.parts()[0]) };
        let own = |(label, own): (String, &Fit)| {
            names(own).into_iter().map(move |name| format!("{label}: {name}"))
        };
        fit.labelled().flat_map(own).collect()
    }

    /// The fit, or if it has several kinds of event, an error that says `what` needs one.
    pub fn single(&self, what: &str) -> Result<&Fit, Error> {
        match self {
            Self::Single(fit) => Ok(fit),
            Self::States(_) => Err(needs_one(what)),
        }
    }

    /// The columns that the terms use, each once.
    pub fn term_columns(&self) -> Vec<&str> {
        states::distinct(self.parts().iter().flat_map(|fit| fit.coding().columns()))
    }

    /// What was read, and what was left out.
    pub fn account(&self) -> &Account {
        either!(self, fit => fit.account())
    }

    /// Whether every quantity meets its convergence check.
    pub fn converged(&self) -> bool {
        either!(self, fit => fit.converged())
    }

    /// How each hazard was sampled. A loaded fit does not know.
    pub fn plans(&self) -> Vec<Plan> {
        self.parts().iter().filter_map(|fit| fit.posterior().plan()).collect()
    }

    /// LPML, DIC, WAIC and PSIS-LOO, if they were asked for.
    pub fn criteria(&self) -> Option<&Criteria> {
        either!(self, fit => fit.criteria())
    }

    /// The criteria, or an error that calls this fit `name` and says how to get them.
    pub fn require_criteria(&self, name: &str) -> Result<&Criteria, Error> {
        Error::unless(
            !matches!(self, Self::States(fit) if !fit.can_have_criteria()),
            format!("{name} has matched sets or adjusted intervals, and so no criteria"),
        )?;
        self.criteria().map_or_else(|| self.parts()[0].require_criteria(name), Ok)
    }

    /// This fit with its criteria, computed from the data that it was fitted to.
    pub fn with_criteria(self, data: &AnyData, monitor: &dyn Monitor) -> Result<Self, Error> {
        match (self, data) {
            (Self::Single(fit), AnyData::Single((data, _))) => {
                fit.with_criteria(&data.dataset, monitor).map(Self::Single)
            }
            (Self::States(fit), AnyData::States(data)) => {
                fit.with_criteria(data, monitor).map(Self::States)
            }
            _ => Err(other_data()),
        }
    }

    /// A checksum of the responses, weights and subjects, which fits to the same data share.
    pub fn fingerprint(&self) -> u32 {
        either!(self, fit => fit.record.fingerprint)
    }

    /// The same fit, with its summary and report following these options.
    pub fn summarised(self, options: &SummaryOptions) -> Result<Self, Error> {
        match self {
            Self::Single(fit) => fit.summarised(options).map(Self::Single),
            Self::States(fit) => fit.summarised(options).map(Self::States),
        }
    }

    /// The summary.
    pub fn summary(&self) -> AnySummary {
        match self {
            Self::Single(fit) => AnySummary::Single(fit.summary()),
            Self::States(fit) => AnySummary::States(fit.summary()),
        }
    }

    /// The number of chains, and the number of [`AnyFit::draws`] in each.
    pub fn draws_shape(&self) -> [usize; 2] {
        match self {
            Self::Single(fit) => {
                [fit.posterior.draws().chains(), fit.posterior.draws().per_chain()]
            }
            Self::States(fit) => fit.draws_shape(),
        }
    }

    /// The draws of every quantity.
    pub fn draws(&self) -> Vec<NamedDraws<'_>> {
        either!(self, fit => fit.draws())
    }

    /// The name of each of [`AnyFit::draws`] when coefficients go by their own, as in
    /// [`Fit::draw_labels`]. With several kinds of event, each follows its transition's name.
    pub fn draw_labels(&self) -> Vec<String> {
        self.labelled(Fit::draw_labels)
    }

    /// Writes the draws as CSV.
    pub fn write_draws_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        either!(self, fit => fit.write_draws_csv(out))
    }

    /// The columns that the data must have for some predictions.
    pub fn columns_to_predict<'a>(&'a self, options: &'a PredictOptions) -> Vec<&'a str> {
        match self {
            Self::Single(fit) => options.columns(fit),
            Self::States(fit) => fit.columns_to_predict(options),
        }
    }

    /// Every column that was read for the fit.
    pub fn data_columns(&self) -> Vec<&str> {
        either!(self, fit => fit.data_columns())
    }

    /// Predicts for each row or subject of `data`, or for their average.
    pub fn predict(
        &self,
        data: Option<&Table>,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Predictions, Error> {
        either!(self, fit => fit.predict(data, options, monitor))
    }

    /// The columns that the data must have for a check.
    pub fn columns_to_check(&self, options: &CheckOptions) -> Vec<String> {
        match self {
            Self::Single(fit) => options.columns(fit),
            Self::States(fit) => fit.columns_to_check(options),
        }
    }

    /// Holds the fit against a table that has the response and the covariates.
    pub fn check(
        &self,
        table: &Table,
        options: &CheckOptions,
        monitor: &dyn Monitor,
    ) -> Result<AnyChecks, Error> {
        match self {
            Self::Single(fit) => fit.check(table, options, monitor).map(AnyChecks::Single),
            Self::States(fit) => fit.check(table, options, monitor).map(AnyChecks::States),
        }
    }

    /// The report: with the fitted `data` if they are at hand, for these `subjects` in place of
    /// typical ones, and with its curves starting at `given`.
    pub fn report<'a>(
        &'a self,
        data: Option<&'a AnyData>,
        subjects: Option<&'a Table>,
        given: Option<f64>,
    ) -> Result<AnyReport<'a>, Error> {
        let report = match (self, data) {
            (Self::Single(fit), None) => AnyReport::Single(Report::new(fit)),
            (Self::Single(fit), Some(AnyData::Single((data, _)))) => {
                AnyReport::Single(Report::new(fit).with_data(&data.dataset)?)
            }
            (Self::States(fit), None) => AnyReport::States(StateReport::new(fit)),
            (Self::States(fit), Some(AnyData::States(data))) => {
                AnyReport::States(StateReport::new(fit).with_data(data)?)
            }
            _ => return Err(other_data()),
        };
        Ok(match report {
            AnyReport::Single(report) => AnyReport::Single(
                subjects.into_iter().fold(report, Report::with_subjects).given(given)?,
            ),
            AnyReport::States(report) => {
                let report = subjects.into_iter().fold(report, StateReport::with_subjects);
                AnyReport::States(report.given(given)?)
            }
        })
    }

    /// The fit of each kind of event.
    pub(crate) fn parts(&self) -> &[Fit] {
        match self {
            Self::Single(fit) => std::slice::from_ref(fit),
            Self::States(fit) => &fit.fits,
        }
    }
}

#[cfg(any(feature = "csv", feature = "xlsx", feature = "parquet"))]
impl AnyFit {
    /// Records how the file was read, for [`AnyFit::read_options`].
    pub fn read_with(self, options: &crate::ReadOptions) -> Self {
        match self {
            Self::Single(fit) => Self::Single(fit.read_with(options)),
            Self::States(StateFit { record, fits }) => {
                let fits = fits.into_iter().map(|fit| fit.read_with(options)).collect();
                Self::States(StateFit { record, fits })
            }
        }
    }

    /// Options for a later file: it takes the same cells as missing, and keeps those of the fit's
    /// columns that it has.
    pub fn read_options(&self, options: crate::ReadOptions) -> crate::ReadOptions {
        self.parts().iter().fold(options, |options, fit| fit.read_options(options))
    }
}

fn needs_one(what: &str) -> Error {
    Error::invalid(format!("{what} needs a fit with one kind of event"))
}

fn other_data() -> Error {
    Error::invalid("these are not the data that were fitted")
}
