//! Tables from data frames, and arrays back.

use hazbayes::{AnyFit, Column, Table};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::errors::exception;

/// The Python side's `Frame`.
#[derive(FromPyObject)]
pub(crate) struct Frame<'py> {
    names: Vec<String>,
    rows: usize,
    /// Gives the [`Cells`] of the column at a position.
    cells: Bound<'py, PyAny>,
}

/// The Python side's `Numbers`, `Labels`, `Dates` or `Durations`.
#[derive(FromPyObject)]
enum Cells {
    Numbers { values: PyBuffer<f64> },
    Labels { labels: Vec<String>, codes: PyBuffer<i32>, is_factor: bool },
    Dates { since_1970: PyBuffer<f64> },
    Durations { days: PyBuffer<f64> },
}

impl Frame<'_> {
    /// Converts the `wanted` columns, and those of the fit's own that the frame has.
    pub(crate) fn to_table_for<'a>(
        &self,
        fit: &'a AnyFit,
        mut wanted: Vec<&'a str>,
    ) -> PyResult<Table> {
        let is_here = |column: &&str| self.names.iter().any(|name| name == column);
        wanted.extend(fit.data_columns().into_iter().filter(is_here));
        self.to_table(&wanted)
    }

    /// Converts only the `wanted` columns, so that the others cost nothing and cannot fail.
    pub(crate) fn to_table(&self, wanted: &[&str]) -> PyResult<Table> {
        let has_all = wanted.iter().all(|wanted| self.names.iter().any(|name| name == wanted));
        let mut columns = Vec::new();
        for (position, name) in self.names.iter().enumerate() {
            if wanted.contains(&name.as_str()) {
                let cells: Cells = self.cells.call1((position,))?.extract()?;
                columns.push((name, cells.into_column(self.cells.py())?));
            } else if !has_all || wanted.is_empty() {
                // A stand-in gives the number of rows, and a name for an error to suggest.
                columns.push((name, Column::text(std::iter::repeat_n("", self.rows))));
            }
        }
        Table::new("the data frame", columns).map_err(exception)
    }
}

impl Cells {
    fn into_column(self, py: Python) -> PyResult<Column> {
        Ok(match self {
            Self::Numbers { values } => Column::numeric(values.to_vec(py)?),
            Self::Dates { since_1970 } => Column::dates(since_1970.to_vec(py)?),
            Self::Durations { days } => Column::durations(days.to_vec(py)?),
            Self::Labels { labels, codes, is_factor } => {
                let codes = codes.to_vec(py)?.into_iter().map(|code| u32::try_from(code).ok());
                if is_factor {
                    Column::factor(labels, codes.collect())
                } else {
                    let label = |code: Option<u32>| labels.get(code? as usize);
                    Column::text(codes.map(|code| label(code).map_or("", String::as_str)))
                }
            }
        })
    }
}

/// Numbers in the form that `numpy.frombuffer` reads.
pub(crate) fn buffer<'py>(py: Python<'py>, values: &[f64]) -> PyResult<Bound<'py, PyByteArray>> {
    PyByteArray::new_with(py, size_of_val(values), |bytes| {
        let slots = bytes.as_chunks_mut().0.iter_mut();
        slots.zip(values).for_each(|(slot, value)| *slot = value.to_ne_bytes());
        Ok(())
    })
}
