//! Reading the responses and subjects of data that a model was not necessarily fitted to.

use crate::expression::Evaluator;
use crate::formula::Response;
use crate::table::NO_LEVEL;
use crate::{Expression, Formula, InputError, PrepareOptions, Table};

impl Formula {
    /// The columns that say when each row starts; none without an entry time.
    pub fn entry_columns(&self) -> Vec<&str> {
        self.entry().into_iter().flat_map(Expression::columns).collect()
    }

    /// When each row starts, NaN where that is missing; `None` without an entry time.
    pub fn entries(&self, table: &Table) -> Result<Option<Vec<f64>>, InputError> {
        let options = PrepareOptions::default();
        let table = Evaluator::new(table, &options).extend(self.entry())?;
        self.entry().map(|entry| table.times(entry.name())).transpose()
    }

    fn entry(&self) -> Option<&Expression> {
        let (Response::Followed { entry, .. } | Response::Interval { entry, .. }) = &self.response;
        entry.as_ref()
    }
}

impl Table {
    /// Each row's subject, as a number that rows with the same `id` share.
    pub fn subjects(&self, id: &str) -> Result<Vec<Option<u32>>, InputError> {
        let codes = self.labels(id)?.codes.into_iter();
        Ok(codes.map(|code| (code != NO_LEVEL).then_some(code)).collect())
    }
}
