//! One transition as ordinary survival data.
//!
//! Covariates are coded from the rows of every state, so that all transitions share levels and
//! references, and any subject can be predicted for.

use super::{Stays, helper, plain_options, select};
use crate::formula::Response;
use crate::prepare::collinear;
use crate::{
    Column, Dropped, Formula, InputError, Observation, PrepareOptions, Prepared, Reading, Table,
    prepare,
};

/// A row as one cause sees it: as it is if that cause ended it, and otherwise censored. Where
/// another cause struck between two visits, it is censored `share` of the way between them.
pub fn of_cause(seen: &Observation, is_own: bool, share: f64) -> Observation {
    // Counted from the right, so that a share of 1 gives that very time.
    let end = (seen.last() - (1.0 - share) * (seen.last() - seen.left())).max(seen.left());
    let censored = Observation::followed(seen.entry(), end, false);
    if is_own { *seen } else { censored.expect("the times are in order") }
}

impl Stays {
    /// Drops the rows in some states that lack a value which a formula's terms need.
    pub fn drop_incomplete(
        &mut self,
        table: &Table,
        states: &[usize],
        formula: &Formula,
        options: &PrepareOptions,
    ) -> Result<(), InputError> {
        let all_events = |row: usize| {
            let seen = self.dataset.observations()[row];
            Observation::followed(seen.entry(), seen.last(), true).expect("the times are in order")
        };
        let options = PrepareOptions { id: None, ..options.clone() };
        let account = self.prepare_all(table, all_events, formula, &options)?.account;
        let at_risk = states.iter().flat_map(|&state| self.rows_in(state));
        let lines: std::collections::HashSet<u32> =
            at_risk.map(|row| table.line(self.kept_rows[row])).collect();
        for Dropped { reason, lines: mut lacking } in account.dropped {
            lacking.retain(|line| lines.contains(line));
            self.leave_out(table, Dropped { reason, lines: lacking })?;
        }
        add_new(&mut self.account.merges, account.merges);
        add_new(&mut self.account.readings, account.readings);
        Ok(())
    }

    /// The rows in the state that a transition leaves, with that transition as the event. Those
    /// rows must be [complete](Self::drop_incomplete).
    ///
    /// A coefficient that these rows cannot tell from the others is left out, and noted.
    pub fn prepare(
        &self,
        table: &Table,
        [from, to]: [usize; 2],
        formula: &Formula,
        options: &PrepareOptions,
    ) -> Result<Prepared, InputError> {
        let observe = |row: usize| {
            let is_own = (self.stays[row].from, self.stays[row].to) == (from, Some(to));
            of_cause(&self.dataset.observations()[row], is_own, 1.0)
        };
        let mut data = self.prepare_all(table, observe, formula, options)?;
        let place = |row: usize| data.kept_rows.binary_search(&self.kept_rows[row]).ok();
        let rows: Option<Vec<usize>> = self.rows_in(from).map(place).collect();
        let rows = rows.ok_or_else(|| table.error("some rows lack a value that the terms need"))?;
        data.dataset = select(&data.dataset, &rows);
        data.kept_rows = rows.iter().map(|&row| data.kept_rows[row]).collect();

        let aliased = collinear::aliased_in(&data.dataset, &data.coding, options);
        let names: Vec<String> = aliased.iter().map(|&column| data.names[column].clone()).collect();
        data.remove_columns(&aliased);
        let account = &mut data.account;
        account.recount(&data.dataset);
        (account.dropped, account.merges, account.subset) = (Vec::new(), Vec::new(), None);
        account.readings.retain(|reading| !self.account.readings.contains(reading));
        account.readings.extend((!names.is_empty()).then_some(Reading::SameAtRisk { names }));
        Ok(data)
    }

    /// Prepares the terms for the rows of every state, each with the given observation.
    fn prepare_all(
        &self,
        table: &Table,
        observe: impl Fn(usize) -> Observation,
        formula: &Formula,
        options: &PrepareOptions,
    ) -> Result<Prepared, InputError> {
        let mut columns =
            [f64::NAN, f64::NAN, f64::NAN, 0.0].map(|blank| vec![blank; table.rows()]);
        for (row, &place) in self.kept_rows.iter().enumerate() {
            let seen = observe(row);
            let values = [seen.entry(), seen.left(), seen.right(), 1.0];
            columns.iter_mut().zip(values).for_each(|(column, value)| column[place] = value);
        }
        let (names, mut table) = (["(entry)", "(left)", "(right)", "(used)"], table.clone());
        for (name, values) in names.into_iter().zip(columns) {
            table = table.with_column(name, Column::numeric(values))?;
        }
        let [entry, left, right, used] = names.map(helper);
        let mut plain = formula.clone();
        (plain.response, plain.cause) =
            (Response::Interval { entry: Some(entry), left, right }, None);
        let options = PrepareOptions { subset: Some(used), ..plain_options(options, &plain) };
        prepare(&table, &plain, &options)
    }
}

impl Prepared {
    fn remove_columns(&mut self, columns: &[usize]) {
        self.coding.remove_columns(columns);
        self.dataset.remove_covariates(columns);
        (self.names, self.effects) = (self.coding.names(), self.coding.effects());
    }
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}
