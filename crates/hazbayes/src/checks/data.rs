//! Reading new data, with their follow-up, as a fit read its own.

use hazbayes_data::{
    Dataset, Design, Formula, PrepareOptions, Reading, SubjectEffect, Table, prepare,
};

use super::CheckOptions;
use crate::reading::{column_or_own, has_columns};
use crate::{Error, Fit};

pub(super) struct NewData {
    pub data: Dataset,
    pub design: Design,
    /// The table's row, from 0, behind each row of `data`.
    pub kept_rows: Vec<usize>,
    pub notes: Vec<String>,
}

pub(super) fn response_of(fit: &Fit) -> Formula {
    fit.formula().with_terms("1").expect("a response that parsed once parses again")
}

/// The fit's options for reading, as far as the table has their columns, with the user's changes.
pub(super) fn reading(fit: &Fit, table: &Table, options: &CheckOptions) -> PrepareOptions {
    let own = &fit.record.reading.options;
    let own_subset = own.subset.clone().filter(|test| has_columns(table, test.columns()));
    PrepareOptions {
        id: column_or_own(&options.id, &own.id, table).map(String::from),
        weights: column_or_own(&options.weights, &own.weights, table).map(String::from),
        sampling_weights: column_or_own(&None, &own.sampling_weights, table).map(String::from),
        subset: options.subset.clone().or(own_subset),
        no_event: options.no_event.unwrap_or(own.no_event),
        drop_invalid: options.drop_invalid || own.drop_invalid,
        ..own.clone()
    }
}

impl NewData {
    pub fn read(fit: &Fit, table: &Table, mut options: PrepareOptions) -> Result<Self, Error> {
        fit.posterior.structure().require_baseline("checks")?;
        let response = response_of(fit);
        let used: Vec<String> = options.columns(&response).into_iter().map(String::from).collect();
        options.ignore_case.retain(|name| used.contains(name));
        options.references.clear();
        options.subject_effect = SubjectEffect::None;
        let mut followed = prepare(table, &response, &options)?;
        followed.account.readings.retain(|read| !matches!(read, Reading::RepeatedEvents { .. }));

        let table = table.select(&followed.kept_rows);
        let (complete, dropped) = fit.coding().complete_rows(&table)?;
        let mut notes = followed.account.notes();
        notes.extend(dropped.iter().map(|rows| format!("Dropped {rows}.")));
        let rows = followed.dataset.observations();
        Error::unless(
            complete.iter().any(|&row| rows[row].has_event()),
            format!("{} has no events in its complete rows. {}", table.source(), notes.join(" ")),
        )?;
        let data = followed.dataset.with_rows(complete.iter().map(|&row| (row, rows[row])));
        Ok(Self {
            data: data.map_err(Error::invalid)?,
            design: fit.coding().encode(&table.select(&complete))?,
            kept_rows: complete.iter().map(|&row| followed.kept_rows[row]).collect(),
            notes,
        })
    }
}
