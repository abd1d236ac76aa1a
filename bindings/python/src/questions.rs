//! What can be asked of fits: summaries at other levels, checks, log-likelihoods and pooling.

use hazbayes::{CheckOptions, Checks, Error, Residual, Results, Settings, SummaryOptions};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::exception;
use crate::fit::Fit;
use crate::frame::{Frame, buffer};
use crate::worker;

/// The fit's summary under other options, as JSON.
#[pyfunction]
pub(crate) fn summarise(py: Python, fit: &Fit, options: &str) -> PyResult<String> {
    worker::run(py, |_| {
        Ok(fit.fit.clone().summarised(&SummaryOptions::from_json(options)?)?.summary().to_json())
    })
}

/// Every draw of one subject, and then of the next.
#[pyfunction]
pub(crate) fn log_lik<'py>(py: Python<'py>, fit: &Fit) -> PyResult<Bound<'py, PyByteArray>> {
    buffer(py, &worker::run(py, |monitor| fit.fit.log_likelihoods(&fit.data()?.dataset, monitor))?)
}

/// The Python side's `Checked`.
#[derive(IntoPyObject)]
pub(crate) struct Checked<'py> {
    json: String,
    text: String,
    html: String,
    /// Each plot's name, SVG and caption.
    plots: Vec<(&'static str, String, String)>,
    /// A row for each row of the data.
    residuals: Bound<'py, PyByteArray>,
}

/// Checks a fit on a frame, or else on the data that it holds.
#[pyfunction]
pub(crate) fn check<'py>(
    py: Python<'py>,
    fit: &Fit,
    frame: Option<Frame>,
    options: &str,
    plots: bool,
) -> PyResult<Checked<'py>> {
    let options = CheckOptions { plots, ..CheckOptions::from_json(options).map_err(exception)? };
    let columns = options.columns(&fit.fit);
    let table = frame
        .map(|frame| frame.to_table_for(&fit.fit, columns.iter().map(String::as_str).collect()));
    let table = table.transpose()?;
    let checks: Checks = worker::run(py, |monitor| match &table {
        Some(table) => fit.fit.check(table, &options, monitor),
        None => fit.fit.check_fitted(fit.data()?, &options, monitor),
    })?;
    let numbers = |&Residual { row, martingale, deviance, expected, risk }| {
        [row as f64, martingale, deviance, expected, risk]
    };
    Ok(Checked {
        json: checks.to_json(),
        text: checks.to_text_with_notes(),
        html: checks.to_html(),
        plots: checks.plots.iter().map(|p| (p.name, p.to_svg(), p.caption.clone())).collect(),
        residuals: buffer(py, &checks.residuals.iter().flat_map(numbers).collect::<Vec<_>>())?,
    })
}

/// The pooled summary as JSON and as text, and each coefficient's stacked draws.
#[pyfunction]
pub(crate) fn pool<'py>(
    py: Python<'py>,
    fits: Vec<Py<Fit>>,
    options: &str,
) -> PyResult<(String, String, Vec<Bound<'py, PyByteArray>>)> {
    let pooled = worker::run(py, |_| -> Result<_, Error> {
        let fits: Vec<_> = fits.iter().map(|fit| &fit.get().fit).collect();
        hazbayes::pool(&fits, &SummaryOptions::from_json(options)?)
    })?;
    let draws = pooled.coefficients.iter().map(|term| buffer(py, &term.draws));
    Ok((pooled.to_json(), pooled.to_text_with_notes(), draws.collect::<PyResult<_>>()?))
}
