//! What can be asked of fits: summaries at other levels, checks, log-likelihoods and pooling.

use hazbayes::{
    AnyChecks, AnyFit, CheckOptions, Error, Residual, Results, Settings, SummaryOptions,
};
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
    let values = worker::run(py, |monitor| {
        fit.fit.single("log_lik")?.log_likelihoods(&fit.data()?.single("log_lik")?.dataset, monitor)
    });
    buffer(py, &values?)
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
    /// With several kinds of event, the transition of each of those rows.
    transitions: Vec<String>,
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
    let columns = fit.fit.columns_to_check(&options);
    let table = frame
        .map(|frame| frame.to_table_for(&fit.fit, columns.iter().map(String::as_str).collect()));
    let table = table.transpose()?;
    let checks = worker::run(py, |monitor| match table.as_ref().or(fit.table.as_ref()) {
        Some(table) => fit.fit.check(table, &options, monitor),
        None => {
            let data = fit.data()?.single("this")?;
            fit.fit.single("this")?.check_fitted(data, &options, monitor).map(AnyChecks::Single)
        }
    })?;
    let numbers = |&Residual { row, martingale, deviance, expected, risk }| {
        [row as f64, martingale, deviance, expected, risk]
    };
    let (transitions, residuals): (Vec<_>, Vec<_>) = checks.residuals().into_iter().unzip();
    Ok(Checked {
        transitions: transitions.into_iter().flatten().collect(),
        json: checks.to_json(),
        text: checks.to_text_with_notes(),
        html: checks.to_html(),
        plots: checks.plots().iter().map(|p| (p.name, p.to_svg(), p.caption.clone())).collect(),
        residuals: buffer(py, &residuals.into_iter().flat_map(numbers).collect::<Vec<_>>())?,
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
        AnyFit::pool(&fits, &SummaryOptions::from_json(options)?)
    })?;
    let draws = pooled.coefficients.iter().map(|term| buffer(py, &term.draws));
    Ok((pooled.to_json(), pooled.to_text_with_notes(), draws.collect::<PyResult<_>>()?))
}
