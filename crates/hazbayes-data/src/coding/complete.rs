//! Finding the rows of new data that a coding can code.

use super::Coding;
use crate::table::Values;
use crate::{Dropped, InputError, Table};

impl Coding {
    /// The rows, from 0, that lack no value which [`Coding::encode`] needs, and an account of the
    /// rest.
    pub fn complete_rows(&self, table: &Table) -> Result<(Vec<usize>, Vec<Dropped>), InputError> {
        let table = self.with_expressions(table)?;
        let (mut kept, mut dropped) = ((0..table.rows()).collect::<Vec<_>>(), Vec::new());
        for source in self.0.variables.iter().map(|variable| &variable.source) {
            let values = match source.levels() {
                [] => Values::Numbers(table.numbers(&source.name)?),
                _ => Values::Levels(table.labels(&source.name)?),
            };
            let lacking = kept.extract_if(.., |row| values.is_missing(*row));
            let lines: Vec<u32> = lacking.map(|row| table.line(row)).collect();
            if !lines.is_empty() {
                dropped.push(Dropped { reason: format!("`{}` is missing", source.name), lines });
            }
        }
        Ok((kept, dropped))
    }
}
