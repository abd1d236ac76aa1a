//! Data with several kinds of event: competing risks, and paths through states.

mod causes;
mod paths;
mod transition;

use causes::Causes;
pub use causes::MAX_STATES;
pub use transition::of_cause;

use super::{Account, Dropped, NoEvent, PrepareOptions, Reading, SubjectEffect, Subset, prepare};
use crate::expression::Evaluator;
use crate::formula::Response;
use crate::{Column, Dataset, Expression, Formula, InputError, Table};

/// The state in which everyone starts, unless a column says otherwise.
pub const START: &str = "(start)";

/// Where a row of follow-up is spent, and where it leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stay {
    /// The state that the row is in.
    pub from: usize,
    /// The state that it enters at its end; none if it is censored.
    pub to: Option<usize>,
}

/// A table's follow-up, read as stays in states.
///
/// ```
/// use hazbayes_data::{Column, Formula, PrepareOptions, Stays, Table};
///
/// let table = Table::new("trial", [
///     ("id", Column::numeric(vec![1.0, 1.0, 2.0, 3.0])),
///     ("start", Column::numeric(vec![0.0, 4.0, 0.0, 0.0])),
///     ("stop", Column::numeric(vec![4.0, 9.0, 6.0, 7.0])),
///     ("state", Column::text(["ill", "dead", "dead", "0"])),
/// ])?;
/// let formula = Formula::parse(r#"Surv(start, stop, state, type="mstate") ~ 1"#)?;
/// let options = PrepareOptions { id: Some("id".into()), ..PrepareOptions::default() };
/// let stays = Stays::read(&table, &formula, &options)?;
/// assert_eq!(stays.states, ["(start)", "dead", "ill"]);
/// assert_eq!(stays.transitions(), [[0, 1], [0, 2], [2, 1]]);
/// assert_eq!(stays.prepare(&table, [2, 1], &formula, &options)?.kept_rows, [1]);
/// # Ok::<(), hazbayes_data::InputError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Stays {
    /// The states' names. The first is the one in which most subjects start.
    pub states: Vec<String>,
    /// The value that means no event, if the data have it.
    pub censored: Option<String>,
    /// The rows used, with any transition as the event, and no covariates.
    pub dataset: Dataset,
    /// One for each row of the data set.
    pub stays: Vec<Stay>,
    /// The table's row, from 0, behind each row of the data set.
    pub kept_rows: Vec<usize>,
    /// What was read and what was left out.
    pub account: Account,
}

impl Stays {
    /// Reads the response of a formula that [has several kinds of event](Formula::has_states).
    ///
    /// A subject's path is followed through all its rows, even those that a subset leaves out.
    pub fn read(
        table: &Table,
        formula: &Formula,
        options: &PrepareOptions,
    ) -> Result<Self, InputError> {
        let cause = formula.cause.as_ref().ok_or_else(|| {
            table.error("the formula has one kind of event; for several, add type=\"mstate\"")
        })?;
        for column in options.columns(formula) {
            table.column(column)?;
        }
        let (chosen, subset) = match &options.subset {
            Some(test) => Subset::choose(table, test, &mut Evaluator::new(table, options))
                .map(|(rows, subset)| (rows, Some(subset)))?,
            None => ((0..table.rows()).collect(), None),
        };
        let followed = whole_paths(table, &chosen, options)?;
        let extended = Evaluator::new(table, options).extend([cause])?;
        let causes = Causes::read(&extended, &followed, cause.name(), formula, options)?;

        let moved = causes.of_row.iter().map(|cause| f64::from(matches!(cause, Some(Some(_)))));
        let part =
            extended.select(&followed).with_column("(moved)", Column::numeric(moved.collect()))?;
        let mut plain = formula.with_terms("1")?;
        plain.cause = None;
        if let Response::Followed { event, .. } = &mut plain.response {
            *event = helper("(moved)");
        }
        let reading = PrepareOptions {
            no_event: options.no_event,
            subject_effect: SubjectEffect::None,
            ..plain_options(options, &plain)
        };
        let follow_up = prepare(&part, &plain, &reading)?;
        let paths = paths::follow(&part, &causes, &follow_up, options)?;

        let mut account = Account { subset, ..follow_up.account };
        account.merges.extend(causes.merges);
        account.readings.retain(|reading| !matches!(reading, Reading::RepeatedEvents { .. }));
        let mut all = Self {
            states: paths.states,
            censored: causes.censored,
            dataset: follow_up.dataset,
            stays: paths.stays,
            kept_rows: follow_up.kept_rows.iter().map(|&row| followed[row]).collect(),
            account,
        };
        for (name, rows) in paths.missing {
            let lines = rows.iter().map(|&row| part.line(row)).collect();
            all.leave_out(table, Dropped { reason: format!("`{name}` is missing"), lines })?;
        }
        all.retain(table, |row| chosen.binary_search(&row).is_ok())?;
        Ok(all)
    }

    /// Each pair of states that some row goes between, in order.
    pub fn transitions(&self) -> Vec<[usize; 2]> {
        let pairs = self.stays.iter().filter_map(|stay| Some([stay.from, stay.to?]));
        pairs.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The rows of the data set that are spent in a state.
    pub fn rows_in(&self, state: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.stays.len()).filter(move |&row| self.stays[row].from == state)
    }

    /// Drops some rows, and accounts for them.
    pub fn leave_out(&mut self, table: &Table, dropped: Dropped) -> Result<(), InputError> {
        if dropped.lines.is_empty() {
            return Ok(());
        }
        let lines: std::collections::HashSet<u32> = dropped.lines.iter().copied().collect();
        match self.account.dropped.iter_mut().find(|known| known.reason == dropped.reason) {
            Some(known) => {
                known.lines.extend(dropped.lines);
                known.lines.sort_unstable();
            }
            None => self.account.dropped.push(dropped),
        }
        self.retain(table, |row| !lines.contains(&table.line(row)))
    }

    /// Keeps the rows whose rows of the table pass a test.
    fn retain(&mut self, table: &Table, keeps: impl Fn(usize) -> bool) -> Result<(), InputError> {
        let rows: Vec<usize> =
            (0..self.stays.len()).filter(|&i| keeps(self.kept_rows[i])).collect();
        if !rows.iter().any(|&row| self.stays[row].to.is_some()) {
            let dropped = self.account.notes().join(" ");
            return Err(table.error(format!("none of the rows used has an event. {dropped}")));
        }
        self.dataset = select(&self.dataset, &rows);
        self.stays = rows.iter().map(|&row| self.stays[row]).collect();
        self.kept_rows = rows.iter().map(|&row| self.kept_rows[row]).collect();
        self.account.recount(&self.dataset);
        Ok(())
    }
}

impl Account {
    /// Counts the rows again, and keeps what was noted in reading them.
    fn recount(&mut self, data: &Dataset) {
        let counted = Self::count(data);
        (self.rows, self.events, self.exact) = (counted.rows, counted.events, counted.exact);
        self.right_censored = counted.right_censored;
        self.left_censored = counted.left_censored;
        self.interval_censored = counted.interval_censored;
        (self.delayed_entry, self.subjects) = (counted.delayed_entry, counted.subjects);
        self.total_weight = self.total_weight.map(|_| data.counts().iter().sum());
        if let Some(adjustment) = &mut self.adjustment {
            let last = data.clusters().or(data.subjects()).and_then(|units| units.iter().max());
            adjustment.clusters = last.map_or(data.rows(), |&last| last as usize + 1);
        }
    }
}

/// Some rows, of which there is at least one, with their subjects and clusters numbered afresh.
fn select(data: &Dataset, rows: &[usize]) -> Dataset {
    let renumbered = |labels: &[u32]| {
        let mut present = labels.to_vec();
        present.sort_unstable();
        present.dedup();
        labels.iter().map(|label| present.partition_point(|other| other < label) as u32).collect()
    };
    let part = data.with_rows(rows.iter().map(|&row| (row, data.observations()[row])));
    part.and_then(|part| match part.subjects().map(renumbered) {
        Some(subjects) => part.with_subjects(subjects),
        None => Ok(part),
    })
    .and_then(|part| match part.clusters().map(renumbered) {
        Some(clusters) => part.with_clusters(clusters),
        None => Ok(part),
    })
    .expect("there is a row, and the numbers have no gaps")
}

/// The chosen rows, and the others that say which states they are in.
fn whole_paths(
    table: &Table,
    chosen: &[usize],
    options: &PrepareOptions,
) -> Result<Vec<usize>, InputError> {
    let (Some(id), None) = (&options.id, &options.from) else { return Ok(chosen.to_vec()) };
    let ids = table.labels(id)?;
    let mut is_followed = vec![false; ids.labels.len()];
    for &row in chosen {
        is_followed.get_mut(ids.codes[row] as usize).into_iter().for_each(|flag| *flag = true);
    }
    let is_needed = |row: &usize| match is_followed.get(ids.codes[*row] as usize) {
        Some(&is_followed) => is_followed,
        None => chosen.binary_search(row).is_ok(),
    };
    Ok((0..table.rows()).filter(is_needed).collect())
}

/// A column that is added to the table. Its brackets keep it apart from the user's.
fn helper(name: &str) -> Expression {
    Expression::parse(&format!("`{name}`")).expect("a name in backticks is an expression")
}

/// The options for a formula with one kind of event, without those about columns that it lacks.
fn plain_options(options: &PrepareOptions, formula: &Formula) -> PrepareOptions {
    let columns = formula.columns();
    let mut plain = PrepareOptions {
        censored: None,
        from: None,
        absorbing: None,
        subset: None,
        no_event: NoEvent::None,
        ..options.clone()
    };
    plain.ignore_case.retain(|name| columns.contains(&name.as_str()));
    plain.references.retain(|(name, _)| columns.contains(&name.as_str()));
    plain
}

/// Refuses to read several kinds of event as one.
pub(super) fn refuse_states(
    table: &Table,
    formula: &Formula,
    options: &PrepareOptions,
) -> Result<(), InputError> {
    if formula.has_states() {
        return Err(table.error(
            "the formula has several kinds of event, and this needs one. Name it, as in \
             Surv(time, cause == 1)",
        ));
    }
    let given = [
        ("censored", options.censored.is_some()),
        ("from", options.from.is_some()),
        ("absorbing", options.absorbing.is_some()),
    ];
    given.into_iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(name, _)| {
        Err(table.error(format!(
            "--{name} is for several kinds of event. Add type=\"mstate\" to Surv()"
        )))
    })
}
