//! How a fit's data were read, so that later files are read in the same way.

use hazbayes_data::{PrepareOptions, Prepared, Table, prepare};
use serde::{Deserialize, Serialize};

use crate::Fit;

/// Part of the saved format. Fits in format 1 have none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HowRead {
    pub(crate) options: PrepareOptions,
    /// The cells, such as `-99`, that the user said mean "missing".
    pub(crate) missing: Vec<String>,
}

impl Fit {
    /// Every column that was read for the fit.
    pub fn data_columns(&self) -> Vec<&str> {
        self.record.reading.options.columns(self.formula())
    }

    /// The table as the fit read it, if it is the one that was fitted.
    pub(crate) fn own_data(&self, table: &Table) -> Option<Prepared> {
        let account = self.account();
        let left_out =
            account.subset.as_ref().map_or(0, |subset| subset.excluded + subset.undecided);
        let sizes = [account.rows, account.rows + account.dropped_rows() + left_out];
        if !sizes.contains(&table.rows()) || !has_columns(table, self.data_columns()) {
            return None;
        }
        let data = prepare(table, self.formula(), &self.record.reading.options).ok()?;
        self.was_fitted_to(&data.dataset).then_some(data)
    }
}

#[cfg(any(feature = "csv", feature = "xlsx", feature = "parquet"))]
impl Fit {
    /// Records how the file was read, for [`Fit::read_options`].
    pub fn read_with(mut self, options: &crate::ReadOptions) -> Self {
        self.record.reading.missing.clone_from(&options.missing);
        self
    }

    /// Options for a later file: it takes the same cells as missing, and keeps those of the fit's
    /// columns that it has.
    pub fn read_options(&self, mut options: crate::ReadOptions) -> crate::ReadOptions {
        options.missing.extend_from_slice(&self.record.reading.missing);
        options.optional.extend(self.data_columns().into_iter().map(String::from));
        options
    }
}

pub(crate) fn has_columns<'a>(table: &Table, names: impl IntoIterator<Item = &'a str>) -> bool {
    let known = table.names();
    names.into_iter().all(|name| known.contains(&name))
}

/// The column asked for, or else the fit's own if the table has it.
pub(crate) fn column_or_own<'a>(
    asked: &'a Option<String>,
    own: &'a Option<String>,
    table: &Table,
) -> Option<&'a str> {
    asked.as_deref().or(own.as_deref().filter(|&name| has_columns(table, [name])))
}
