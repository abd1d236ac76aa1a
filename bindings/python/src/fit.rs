//! A fit, as the Python side's `Fit` holds it. Options arrive as JSON objects.

use std::borrow::Cow;

use hazbayes::{Error, FitOptions, Formula, Monitor, Prepared, Report, Results, Settings, prepare};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::frame::{Frame, buffer};
use crate::worker;

/// One quantity's name, variable, index and draws.
type Draws<'py> = (String, &'static str, Vec<usize>, Bound<'py, PyByteArray>);

#[pyclass(frozen, module = "hazbayes._native")]
pub(crate) struct Fit {
    pub(crate) fit: hazbayes::Fit,
    /// Kept for checks, the criteria and the `observed` plot, and never saved.
    data: Option<Prepared>,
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
        let (formula, options) =
            worker::run(py, |_| Ok((Formula::parse(formula)?, FitOptions::from_json(options)?)))?;
        let table = frame.to_table(&options.data.columns(&formula))?;
        worker::run_with_progress(py, progress.as_ref(), move |monitor| {
            let data = prepare(&table, &formula, &options.data)?;
            drop(table);
            let fit = hazbayes::Fit::new(&data, &formula, &options, monitor)?;
            Ok(Self { fit, data: Some(data) })
        })
    }

    #[staticmethod]
    fn from_bytes(py: Python, source: &str, content: &[u8]) -> PyResult<Self> {
        worker::run(py, |_| {
            Ok(Self { fit: hazbayes::Fit::from_reader(source, content)?, data: None })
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
        worker::run(py, |_| Ok(self.fit.to_string()))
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
        let table = |frame: Frame| frame.to_table_for(&self.fit, self.fit.coding().columns());
        let subjects = subjects.map(table).transpose()?;
        worker::run(py, |_| {
            let report = subjects.iter().fold(self.report(given)?, Report::with_subjects);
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
    pub(crate) fn with_criteria(
        &self,
        monitor: &dyn Monitor,
    ) -> Result<Cow<'_, hazbayes::Fit>, Error> {
        Ok(match (self.fit.criteria(), &self.data) {
            (None, Some(data)) => {
                Cow::Owned(self.fit.clone().with_criteria(&data.dataset, monitor)?)
            }
            _ => Cow::Borrowed(&self.fit),
        })
    }

    pub(crate) fn data(&self) -> Result<&Prepared, Error> {
        let lacking =
            || Error::Invalid("this needs the data, which a saved fit does not hold".into());
        self.data.as_ref().ok_or_else(lacking)
    }

    fn report(&self, given: Option<f64>) -> Result<Report<'_>, Error> {
        self.data
            .iter()
            .map(|data| &data.dataset)
            .try_fold(Report::new(&self.fit), Report::with_data)?
            .given(given)
    }
}
