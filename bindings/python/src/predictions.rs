//! Predictions from one fit, or pooled over several.

use hazbayes::{PredictOptions, Prediction, Predictions, Settings};
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::exception;
use crate::fit::Fit;
use crate::frame::{Frame, buffer};
use crate::worker;

/// The Python side's `Predicted`.
#[derive(IntoPyObject)]
pub(crate) struct Predicted<'py> {
    title: String,
    notes: Vec<String>,
    states: Vec<String>,
    /// A row for each prediction.
    numbers: Bound<'py, PyByteArray>,
    chains: usize,
    /// Each prediction's name and draws, if they were kept.
    draws: Vec<(String, Bound<'py, PyByteArray>)>,
}

/// Predicts from each fit for its own frame, and pools the results if there are several.
#[pyfunction]
pub(crate) fn predict<'py>(
    py: Python<'py>,
    requests: Vec<(Py<Fit>, Option<Frame>)>,
    options: &str,
    keep_draws: bool,
) -> PyResult<Predicted<'py>> {
    let mut options = PredictOptions::from_json(options).map_err(exception)?;
    options.keep_draws = keep_draws || requests.len() > 1;
    let mut jobs = Vec::new();
    for (fit, frame) in &requests {
        let fit = &fit.get().fit;
        let table = |frame: &Frame| frame.to_table_for(fit, fit.columns_to_predict(&options));
        jobs.push((fit, frame.as_ref().map(table).transpose()?));
    }
    let all = worker::run(py, |monitor| {
        let each = jobs.iter().map(|(fit, table)| fit.predict(table.as_ref(), &options, monitor));
        let mut each = each.collect::<Result<Vec<_>, _>>()?;
        if each.len() == 1 { Ok(each.remove(0)) } else { Predictions::pool(&each) }
    })?;
    let names = if keep_draws { all.draw_names() } else { Vec::new() };
    let draws =
        names.into_iter().zip(&all.values).map(|(name, draws)| Ok((name, buffer(py, draws)?)));
    Ok(Predicted {
        numbers: buffer(py, &all.predictions.iter().flat_map(numbers).collect::<Vec<_>>())?,
        chains: all.chains(),
        draws: draws.collect::<PyResult<_>>()?,
        title: all.title,
        notes: all.notes,
        states: all.states,
    })
}

/// In the order of the Python side's `COLUMNS`, with NaN where there is no row, time or state.
pub(crate) fn numbers(p: &Prediction) -> [f64; 8] {
    let (row, time) = (p.row.map_or(f64::NAN, |row| row as f64), p.time.unwrap_or(f64::NAN));
    let state = p.state.map_or(f64::NAN, |state| state as f64);
    [row, time, state, p.mean, p.lower, p.upper, p.extrapolated.into(), p.negative_draws as f64]
}
