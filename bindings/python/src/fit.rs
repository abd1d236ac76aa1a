//! A fit, as the Python side's `Fit` holds it. Options arrive as JSON objects.

use std::borrow::Cow;

use hazbayes::{
    AnyData, AnyFit, AnyReport, Error, FitOptions, Formula, Monitor, Results, Settings, StateData,
    Table,
};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::frame::{Frame, buffer};
use crate::worker;

/// One quantity's name, variable, index and draws.
type Draws<'py> = (String, &'static str, Vec<usize>, Bound<'py, PyByteArray>);

#[pyclass(frozen, module = "hazbayes._native")]
pub(crate) struct Fit {
    pub(crate) fit: AnyFit,
    /// Kept for checks, the criteria and the `observed` plot, and never saved.
    data: Option<AnyData>,
    /// With several kinds of event, the table too, which checks read again.
    pub(crate) table: Option<Table>,
}

#[pymethods]
impl Fit {
    #[new]
    fn new(
        py: Python,
        frame: Frame,
        formula: &str,
        options: &str,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let (formula, options, columns) = worker::run(py, |_| {
            let (formula, options) = (Formula::parse(formula)?, FitOptions::from_json(options)?);
            StateData::columns(&formula, &options).map(|columns| (formula, options, columns))
        })?;
        let table = frame.to_table(&columns.iter().map(String::as_str).collect::<Vec<_>>())?;
        worker::run_with_progress(py, progress.as_ref(), move |monitor| {
            let data = AnyData::new(&table, &formula, &options)?;
            let table = formula.has_states().then_some(table);
            Ok(Self { fit: AnyFit::new(&data, &options, monitor)?, data: Some(data), table })
        })
    }

    #[staticmethod]
    fn from_bytes(py: Python, source: &str, content: &[u8]) -> PyResult<Self> {
        worker::run(py, |_| {
            Ok(Self { fit: AnyFit::from_reader(source, content)?, data: None, table: None })
        })
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        worker::run(py, |_| Ok(self.fit.to_bytes()))
    }

    fn names(&self) -> Vec<String> {
        self.fit.names()
    }

    fn summary_json(&self, py: Python) -> PyResult<String> {
        worker::run(py, |_| Ok(self.fit.summary().to_json()))
    }

    fn summary_text(&self, py: Python) -> PyResult<String> {
        worker::run(py, |_| Ok(self.fit.summary().to_text_with_notes()))
    }

    fn summary_html(&self, py: Python) -> PyResult<String> {
        worker::run(py, |_| Ok(self.report(None)?.summary_html()))
    }

    /// The name that each of `draws` has when coefficients go by their own.
    fn draw_labels(&self) -> Vec<String> {
        self.fit.draw_labels()
    }

    fn draws<'py>(&self, py: Python<'py>) -> PyResult<Vec<Draws<'py>>> {
        let draws = worker::run(py, |_| Ok(self.fit.draws()))?.into_iter();
        draws.map(|d| Ok((d.name(), d.variable, d.index, buffer(py, &d.values)?))).collect()
    }

    fn plot_names(&self, py: Python) -> PyResult<Vec<&'static str>> {
        worker::run(py, |_| Ok(self.report(None)?.plot_names()))
    }

    /// A plot's SVG and caption.
    fn plot(
        &self,
        py: Python,
        name: &str,
        subjects: Option<Frame>,
        given: Option<f64>,
    ) -> PyResult<(String, String)> {
        let table = |frame: Frame| frame.to_table_for(&self.fit, self.fit.term_columns());
        let subjects = subjects.map(table).transpose()?;
        worker::run(py, |_| {
            let report = self.fit.report(self.data.as_ref(), subjects.as_ref(), given)?;
            let plot = report.plot(name)?;
            Ok((plot.to_svg(), plot.caption))
        })
    }

    fn report_html(&self, py: Python, given: Option<f64>) -> PyResult<String> {
        worker::run(py, |_| self.report(given)?.to_html())
    }

    fn methods(&self, py: Python) -> PyResult<String> {
        worker::run(py, |_| Ok(self.report(None)?.methods()))
    }
}

impl Fit {
    /// The fit, with its criteria if it has them or the data to compute them from.
    pub(crate) fn with_criteria(&self, monitor: &dyn Monitor) -> Result<Cow<'_, AnyFit>, Error> {
        Ok(match (self.fit.criteria(), &self.data) {
            (None, Some(data)) => Cow::Owned(self.fit.clone().with_criteria(data, monitor)?),
            _ => Cow::Borrowed(&self.fit),
        })
    }

    pub(crate) fn data(&self) -> Result<&AnyData, Error> {
        let lacking =
            || Error::Invalid("this needs the data, which a saved fit does not hold".into());
        self.data.as_ref().ok_or_else(lacking)
    }

    fn report(&self, given: Option<f64>) -> Result<AnyReport<'_>, Error> {
        self.fit.report(self.data.as_ref(), None, given)
    }
}
