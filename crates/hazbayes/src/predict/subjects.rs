//! Whom a table's rows describe: a subject each, subjects with covariate paths, or a population.

use std::collections::HashMap;

use hazbayes_data::{Column, Design, Dropped, Table};
use hazbayes_models::Profile;

use crate::reading::{column_or_own, has_columns};
use crate::{Error, Fit, PredictOptions};

/// The subjects to predict for.
pub(super) struct Subjects {
    /// The rows used, with the values of `set`.
    pub table: Table,
    pub all: Vec<Subject>,
    pub notes: Vec<String>,
}

pub(super) struct Subject {
    /// Its earliest row in the table, from 0.
    pub row: usize,
    /// Each later row, with its start.
    changes: Vec<(f64, usize)>,
    pub weight: f64,
}

impl Subject {
    pub fn profile(&self, design: &Design) -> Profile {
        let mut profile = Profile::of(design, self.row);
        let mut current = profile.key();
        for &(start, row) in &self.changes {
            let later = Profile::of(design, row);
            if later.key() != current {
                current = later.key();
                profile.changes.push((start, later));
            }
        }
        profile
    }
}

impl Subjects {
    pub fn new(fit: &Fit, data: Option<&Table>, options: &PredictOptions) -> Result<Self, Error> {
        let table = rows_to_predict(fit, data, options)?;
        let mut subjects = Self { table, all: Vec::new(), notes: Vec::new() };
        if options.standardise {
            subjects.standardise(fit, options)?;
        } else {
            subjects.table = with_values(subjects.table, &options.set)?;
            subjects.gather(fit, options.id.as_deref(), true)?;
            subjects.note_shared_ids(fit, options)?;
        }
        Ok(subjects)
    }

    /// Leaves out the rows that a fit would, and counts each subject once, by its weight.
    fn standardise(&mut self, fit: &Fit, options: &PredictOptions) -> Result<(), Error> {
        if let Some(own) = fit.own_data(&self.table) {
            let subset =
                own.account.subset.as_ref().and(fit.record.reading.options.subset.as_ref());
            self.notes.extend(subset.map(|test| format!("The average is over rows where {test}.")));
            self.keep(&own.kept_rows, own.account.dropped)?;
        }
        self.table = with_values(self.table.clone(), &options.set)?;
        let (complete, dropped) = fit.coding().complete_rows(&self.table)?;
        self.keep(&complete, dropped)?;

        let own = &fit.record.reading.options;
        let has_starts = has_columns(&self.table, fit.formula().entry_columns());
        let id = column_or_own(&options.id, &own.id, &self.table);
        let id = id.filter(|_| has_starts || options.id.is_some());
        let sampling = column_or_own(&None, &own.sampling_weights, &self.table);
        let weights = column_or_own(&options.weights, &own.weights, &self.table).into_iter();
        let weights: Vec<&str> =
            weights.chain(sampling.filter(|_| options.weights.is_none())).collect();
        if let Some(id) = id {
            let ids = self.table.subjects(id)?;
            self.drop_missing(id, |row| ids[row].is_none())?;
            if let Some(starts) = fit.formula().entries(&self.table)? {
                self.drop_missing(&fit.formula().entry_columns().join("` or `"), |row| {
                    starts[row].is_nan()
                })?;
            }
        }
        for name in &weights {
            let weights = self.table.numbers(name)?;
            self.drop_missing(name, |row| weights[row].is_nan())?;
        }
        self.gather(fit, id, options.id.is_some())?;
        if options.id.is_none() && self.all.len() < self.table.rows() {
            self.notes.push(
                "Each subject counts once, with the covariates of its first row. Set `id` to \
                 average along the subjects' covariate paths instead."
                    .into(),
            );
        }
        weights.into_iter().try_for_each(|name| self.weigh(name))
    }

    fn keep(&mut self, rows: &[usize], dropped: Vec<Dropped>) -> Result<(), Error> {
        self.notes.extend(dropped.iter().map(|rows| format!("Left out of the average: {rows}.")));
        Error::unless(
            !rows.is_empty(),
            format!(
                "{} has no rows to average over. {}",
                self.table.source(),
                self.notes.join(" ")
            ),
        )?;
        if rows.len() < self.table.rows() {
            self.table = self.table.select(rows);
        }
        Ok(())
    }

    fn drop_missing(&mut self, name: &str, lacks: impl Fn(usize) -> bool) -> Result<(), Error> {
        let (lacking, kept): (Vec<_>, Vec<_>) = (0..self.table.rows()).partition(|&row| lacks(row));
        let lines: Vec<u32> = lacking.iter().map(|&row| self.table.line(row)).collect();
        let dropped = Dropped { reason: format!("`{name}` is missing"), lines };
        self.keep(&kept, Vec::from_iter((!lacking.is_empty()).then_some(dropped)))
    }

    fn weigh(&mut self, name: &str) -> Result<(), Error> {
        let weights = self.table.numbers(name)?;
        if let Some(row) = weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
            return Err(
                self.fault(row, format!("the weight `{name}` is not a number of at least 0"))
            );
        }
        self.all.iter_mut().for_each(|subject| subject.weight *= weights[subject.row]);
        self.all.retain(|subject| subject.weight > 0.0);
        Ok(())
    }

    /// Joins the rows of each `id` in order of their starts: as a path, or else by keeping only
    /// those that start first.
    fn gather(&mut self, fit: &Fit, id: Option<&str>, as_paths: bool) -> Result<(), Error> {
        let alone = |row| Subject { row, changes: Vec::new(), weight: 1.0 };
        let Some(id) = id else {
            self.all = (0..self.table.rows()).map(alone).collect();
            return Ok(());
        };
        let starts = fit.formula().entries(&self.table)?;
        let start = |row: usize| starts.as_ref().map_or(0.0, |starts| starts[row]);
        let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
        for (row, subject) in self.table.subjects(id)?.into_iter().enumerate() {
            let subject = subject.ok_or_else(|| self.fault(row, format!("`{id}` is missing")))?;
            if !(start(row).is_finite() && start(row) >= 0.0) {
                return Err(self.fault(row, "the start is missing, or not a time of at least 0"));
            }
            let place = *places.entry(subject).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(row);
        }
        for mut rows in groups {
            rows.sort_by(|&a, &b| start(a).total_cmp(&start(b)));
            if !as_paths {
                let first = rows.iter().take_while(|&&row| start(row) == start(rows[0]));
                self.all.extend(first.copied().map(alone));
                continue;
            }
            if let Some(pair) = rows.windows(2).find(|pair| start(pair[0]) == start(pair[1])) {
                let cause = match starts {
                    Some(_) => "starts when an earlier one does, so the path is ambiguous",
                    None => "needs a start, as in a fit of Surv(start, stop, event)",
                };
                return Err(self.fault(pair[1], format!("a second row of one `{id}` {cause}")));
            }
            let changes = rows[1..].iter().map(|&row| (start(row), row)).collect();
            self.all.push(Subject { changes, ..alone(rows[0]) });
        }
        Ok(())
    }

    fn note_shared_ids(&mut self, fit: &Fit, options: &PredictOptions) -> Result<(), Error> {
        let own = column_or_own(&None, &fit.record.reading.options.id, &self.table);
        if let Some(id) = own.filter(|_| options.id.is_none()) {
            let mut subjects: Vec<u32> = self.table.subjects(id)?.into_iter().flatten().collect();
            subjects.sort_unstable();
            if subjects.windows(2).any(|pair| pair[0] == pair[1]) {
                self.notes.push(format!(
                    "Some rows share an `{id}`, and each is taken as a subject whose covariates \
                     never change. Set `id` to `{id}` for one curve along each subject's path."
                ));
            }
        }
        Ok(())
    }

    fn fault(&self, row: usize, problem: impl std::fmt::Display) -> Error {
        Error::invalid(format!("{}, {}: {problem}", self.table.source(), self.table.locate(&[row])))
    }
}

fn rows_to_predict(
    fit: &Fit,
    data: Option<&Table>,
    options: &PredictOptions,
) -> Result<Table, Error> {
    if let Some(table) = data {
        Error::unless(table.rows() > 0, format!("{} has no rows to predict for", table.source()))?;
        return Ok(table.clone());
    }
    let unset = options.columns(fit).join(", ");
    Error::unless(
        unset.is_empty(),
        format!("give data to predict for, or `set` a value for each of: {unset}"),
    )?;
    Ok(Table::new("the values set", Vec::<(String, Column)>::new())?.with_lines(vec![1])?)
}

/// The table with each of these columns holding one value throughout.
pub(super) fn with_values(mut table: Table, values: &[(String, String)]) -> Result<Table, Error> {
    for (name, value) in values {
        let column = Column::text(std::iter::repeat_n(value, table.rows()));
        table = table.with_column(name, column)?;
    }
    Ok(table)
}
