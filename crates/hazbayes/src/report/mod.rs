//! A fit's plots, and the page that gathers them.

mod chains;
mod effects;
mod expected;
mod groups;
mod methods;
pub(crate) mod observed;
mod page;
mod predicted;
mod profiles;
mod stacked;
mod states;
mod terms;

use hazbayes_data::{Dataset, Effect, Table};
use hazbayes_models::Structure;
use hazbayes_report::{Axis, Figure};
pub use states::StateReport;

use crate::{Error, Fit, FitSummary, with_threads};

/// The label of every time axis. The data do not say what their unit is.
const TIME: &str = "Time";

/// A fit's plots and its HTML report. They hold no subject's id, and no row of the data.
///
/// ```
/// use hazbayes::{Column, FitOptions, Report, Table};
///
/// let table = Table::new("trial", [
///     ("months", Column::numeric(vec![3.0, 5.0, 6.0, 8.0, 9.0, 12.0, 15.0, 20.0])),
///     ("died", Column::numeric(vec![1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0])),
///     ("arm", Column::text(["a", "a", "b", "a", "b", "a", "b", "b"])),
/// ])?;
/// let fit = hazbayes::fit(&table, "Surv(months, died) ~ arm", &FitOptions::default())?;
/// let report = Report::new(&fit);
/// assert_eq!(report.plot_names(), ["effects", "survival", "hazard", "trace", "rank"]);
/// assert!(report.plot("survival")?.to_svg().contains("arm = b"));
/// assert!(report.to_html()?.starts_with("<!DOCTYPE html>"));
/// # Ok::<(), hazbayes::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Report<'a> {
    fit: &'a Fit,
    summary: FitSummary,
    data: Option<&'a Dataset>,
    subjects: Option<&'a Table>,
    given: Option<f64>,
}

/// One of a [`Report`]'s plots.
#[derive(Clone, Debug, PartialEq)]
pub struct Plot {
    /// One of [`Plot::names`].
    pub name: &'static str,
    /// What it shows, in a few sentences.
    pub caption: String,
    /// The drawing.
    pub figure: Figure,
}

impl Plot {
    /// The name of every plot, in the report's order. A given fit has some of them.
    pub fn names() -> impl Iterator<Item = &'static str> {
        [states::STATES].into_iter().chain(KINDS.iter().map(|kind| kind.name))
    }

    /// The plot as a standalone SVG image, without its caption.
    pub fn to_svg(&self) -> String {
        self.figure.to_svg()
    }
}

/// A figure and its caption.
type Drawn = Result<(Figure, String), Error>;

/// What there is to know about a plot before it is drawn.
struct Kind {
    name: &'static str,
    /// The heading under which the page shows it.
    section: &'static str,
    needs: Need,
    draw: fn(&Report) -> Drawn,
}

#[derive(Clone, Copy)]
enum Need {
    Nothing,
    Coefficient,
    Curve,
    DynamicCurve,
    Smooth,
    Group,
    Gamma,
    Baseline,
    Data,
}

const KINDS: [Kind; 12] = {
    const fn kind(
        name: &'static str,
        section: &'static str,
        needs: Need,
        draw: fn(&Report) -> Drawn,
    ) -> Kind {
        Kind { name, section, needs, draw }
    }
    [
        kind("effects", "Effects", Need::Coefficient, effects::hazard_ratios),
        kind("curves", "Effects", Need::Curve, effects::curves),
        kind("jumps", "Effects", Need::DynamicCurve, effects::jumps),
        kind("pieces", "Effects", Need::DynamicCurve, effects::pieces),
        kind("smooths", "Effects", Need::Smooth, terms::smooths),
        kind("groups", "Effects", Need::Group, terms::groups),
        kind("gamma", "Effects", Need::Gamma, effects::gamma),
        kind("survival", "Survival and hazard", Need::Baseline, predicted::survival),
        kind("hazard", "Survival and hazard", Need::Baseline, predicted::hazard),
        kind("observed", "Fit to the data", Need::Data, observed::observed),
        kind("trace", "Convergence", Need::Nothing, chains::trace),
        kind("rank", "Convergence", Need::Nothing, chains::rank),
    ]
};

impl<'a> Report<'a> {
    /// The report on a fit alone, which has every plot but `observed`.
    pub fn new(fit: &'a Fit) -> Self {
        Self { fit, summary: fit.summary(), data: None, subjects: None, given: None }
    }

    /// Adds the data that were fitted, for the `observed` plot.
    pub fn with_data(self, data: &'a Dataset) -> Result<Self, Error> {
        let scales = &self.structure().scales;
        let has_same_shape = data.covariates().len() == scales.covariates()
            && data.stratum_count() == self.summary.model.strata.len().max(1)
            && data
                .groupings()
                .iter()
                .map(|term| (term.level_count(), term.effects()))
                .eq(scales.groups.iter().map(|term| (term.levels, term.effects())));
        let is_same = has_same_shape && self.fit.was_fitted_to(data);
        Error::unless(is_same, "these are not the data that were fitted")?;
        Ok(Self { data: Some(data), ..self })
    }

    /// Draws `survival` and `hazard` for each row of a table, in place of typical subjects.
    pub fn with_subjects(self, subjects: &'a Table) -> Self {
        Self { subjects: Some(subjects), ..self }
    }

    /// Starts `survival` and `observed` at a time, to which survival is then taken as given.
    /// `None` leaves each to choose its own start.
    pub fn given(self, given: Option<f64>) -> Result<Self, Error> {
        check_start(given, self.structure().scales.last_time)?;
        Ok(Self { given, ..self })
    }

    /// Fails as [`Report::given`] would for a fit to these data, before any time goes on the fit.
    pub fn check_given(given: Option<f64>, data: &Dataset) -> Result<(), Error> {
        check_start(given, data.time_range().1)
    }

    /// The plots that this report has.
    pub fn plot_names(&self) -> Vec<&'static str> {
        self.kinds().map(|kind| kind.name).collect()
    }

    /// Draws one plot.
    pub fn plot(&self, name: &str) -> Result<Plot, Error> {
        let kind = KINDS.iter().find(|kind| kind.name == name);
        let problem = match kind.map(|kind| (kind, self.lacks(kind.needs))) {
            Some((kind, None)) => return self.draw(kind),
            Some((_, Some(lack))) => format!("the plot `{name}` needs {lack}"),
            None => format!("there is no plot `{name}`"),
        };
        Err(Error::invalid(format!("{problem}; this fit has: {}", self.plot_names().join(", "))))
    }

    /// Draws every plot.
    pub fn plots(&self) -> Result<Vec<Plot>, Error> {
        self.kinds().map(|kind| self.draw(kind)).collect()
    }

    fn kinds(&self) -> impl Iterator<Item = &'static Kind> {
        KINDS.iter().filter(|kind| self.lacks(kind.needs).is_none())
    }

    fn lacks(&self, need: Need) -> Option<&'static str> {
        let FitSummary { coefficients, curves, gamma, .. } = &self.summary;
        let (has, what) = match need {
            Need::Nothing => (true, ""),
            Need::Coefficient => (!coefficients.is_empty(), "a constant effect"),
            Need::Curve => (!curves.is_empty(), "a varying or dynamic effect"),
            Need::DynamicCurve => {
                (curves.iter().any(|curve| curve.effect == Effect::Dynamic), "a dynamic effect")
            }
            Need::Smooth => (!self.summary.smooths.is_empty(), "a term s(x)"),
            Need::Group => (!self.summary.groups.is_empty(), "a group term, such as (1 | g)"),
            Need::Baseline | Need::Data if self.summary.model.conditional => {
                (false, "a baseline hazard, which matched sets lack")
            }
            Need::Baseline => (true, ""),
            Need::Gamma => (gamma.is_some(), "gamma to be estimated"),
            Need::Data => (self.data.is_some(), "the data, which a saved fit does not hold"),
        };
        (!has).then_some(what)
    }

    fn draw(&self, kind: &Kind) -> Result<Plot, Error> {
        let (figure, caption) = with_threads(None, || (kind.draw)(self))?;
        Ok(Plot { name: kind.name, figure: figure.description(&caption), caption })
    }

    /// The level of intervals and bands, as in `95%`.
    fn level(&self) -> String {
        crate::format::percent(self.summary.level)
    }

    fn structure(&self) -> &Structure {
        self.fit.posterior().structure()
    }

    /// A time axis over the whole follow-up.
    fn follow_up(&self) -> Axis {
        let scales = &self.structure().scales;
        Axis::new(TIME).range(scales.first_entry, scales.last_time)
    }

    /// Where each interval starts, and where the last ends, all kept within the follow-up.
    fn edges(&self) -> Vec<f64> {
        let Structure { grid, scales, .. } = self.structure();
        let starts = (0..grid.intervals()).map(|k| grid.start(k)).chain([f64::INFINITY]);
        starts.map(|time| time.max(scales.first_entry).min(scales.last_time)).collect()
    }
}

fn check_start(given: Option<f64>, last: f64) -> Result<(), Error> {
    match given {
        Some(time) if !(0.0..last).contains(&time) => Err(Error::invalid(format!(
            "`given` must be at least 0 and before the last time, {last}, not {time}"
        ))),
        _ => Ok(()),
    }
}

/// `steps + 1` evenly spaced times from `start` to `end`.
fn evenly(start: f64, end: f64, steps: usize) -> Vec<f64> {
    (0..=steps).map(|i| (start + (end - start) * (i as f64 / steps as f64)).min(end)).collect()
}

/// For a caption, a sentence that owns up to what a crowded plot leaves out.
pub(crate) fn left_out(shown: usize, all: usize, things: &str) -> String {
    if shown < all {
        format!(" Only the first {shown} of {all} {things} are shown.")
    } else {
        String::new()
    }
}
