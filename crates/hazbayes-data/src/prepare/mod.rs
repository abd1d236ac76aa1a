//! From a table and a formula to data that a model can be fitted to.

mod account;
mod collinear;
mod dependence;
mod event;
mod losses;
mod new_data;
mod options;
mod reading;
mod rows;
mod states;
mod subjects;
mod subset;
mod times;

pub use account::{Account, Dropped};
use dependence::Dependence;
pub use dependence::{Adjustment, SubjectEffect};
pub use options::{NoEvent, PrepareOptions};
pub use reading::Reading;
use rows::Rows;
pub use states::{MAX_STATES, START, Stay, Stays, of_cause};
pub use subset::Subset;
use times::Times;

use crate::coding::Variables;
use crate::expression::Evaluator;
use crate::mention::Mention;
use crate::table::Cells;
use crate::{Coding, Dataset, Effect, Formula, InputError, LevelMerge, Table};

/// A table read under a formula.
#[derive(Clone, Debug, PartialEq)]
pub struct Prepared {
    /// The observations, design columns, strata, weights and subjects.
    pub dataset: Dataset,
    /// Each design column's name, such as `sex[male]`.
    pub names: Vec<String>,
    /// Each design column's effect.
    pub effects: Vec<Effect>,
    /// Each stratum's name; empty without `strata()`.
    pub stratum_names: Vec<String>,
    /// How to code new data in the same way.
    pub coding: Coding,
    /// What was read and what was left out.
    pub account: Account,
    /// The table's row, from 0, behind each row of the data set.
    pub kept_rows: Vec<usize>,
}

/// Reads `table` as survival data under `formula`.
///
/// Rows that lack a value which the formula needs are dropped and listed in the account. Anything
/// ambiguous or impossible is an error, and so are data that cannot identify the model: no events,
/// or a constant or collinear covariate.
pub fn prepare(
    table: &Table,
    formula: &Formula,
    options: &PrepareOptions,
) -> Result<Prepared, InputError> {
    states::refuse_states(table, formula, options)?;
    let columns = options.columns(formula);
    for column in &columns {
        table.column(column)?;
    }
    if let Some(name) = options.ignore_case.iter().find(|name| !columns.contains(&name.as_str())) {
        return Err(table.error(format!(
            "{option} names `{name}`, which is not in the formula",
            option = Mention::Name("ignore-case")
        )));
    }
    let mut choosing = Evaluator::new(table, options);
    let chosen = options.subset.as_ref().map(|test| Subset::choose(table, test, &mut choosing));
    let (rows, subset) = chosen.transpose()?.unzip();
    let part = rows.as_ref().map(|rows| table.select(rows));
    let mut evaluator = Evaluator::new(part.as_ref().unwrap_or(table), options).within(table);
    (evaluator.merges, evaluator.readings) = (choosing.merges, choosing.readings);
    let extended = evaluator.extend(formula.expressions())?;
    let mut prepared = read_rows(&extended, formula, options, evaluator.merges)?;

    if let Some(rows) = rows {
        prepared.kept_rows.iter_mut().for_each(|row| *row = rows[*row]);
    }
    let is_duration =
        |name: &&str| table.column(name).is_ok_and(|c| matches!(c.0, Cells::Durations(_)));
    let days =
        columns.into_iter().filter(is_duration).map(|name| Reading::Days { name: name.into() });
    let readings = table.readings.iter().cloned().chain(days).chain(evaluator.readings);
    prepared.account.readings.splice(0..0, readings);
    prepared.account.subset = subset;
    Ok(prepared)
}

/// Reads a table that holds the rows to use, and a column named after each expression.
fn read_rows(
    table: &Table,
    formula: &Formula,
    options: &PrepareOptions,
    mut merges: Vec<LevelMerge>,
) -> Result<Prepared, InputError> {
    let times = Times::read(table, &formula.response, options)?;
    let mut variables = Variables::read(table, &formula.terms, options, &mut merges)?;
    let Rows { kept, observations, weights, sampling_weights, ids, dropped } =
        Rows::select(table, times, &variables, options)?;

    if !observations.iter().any(|row| row.has_event()) {
        return Err(table.error(format!(
            "there are no events: all {} rows used are right-censored. Check the event in Surv()",
            kept.len()
        )));
    }
    if observations.iter().all(|row| row.exposure() == 0.0) {
        return Err(table.error("no row spends any time at risk. Check the times in Surv()"));
    }

    let mut readings = Vec::new();
    readings.extend(event::outcomes(table, &formula.response, &kept, &observations));

    let (mut coding, mut design) = variables.code(&kept, &weights)?;
    readings.extend(variables.doubts());
    let aliased = collinear::drop_aliased(&mut coding, &mut design, options);
    readings.extend(aliased.map_err(|problem| table.error(problem))?);
    let dataset = Dataset::new(observations, design.covariates)
        .and_then(|data| data.with_strata(design.strata)?.with_weights(weights))
        .and_then(|data| {
            sampling_weights.iter().try_fold(data, |data, w| data.with_sampling_weights(w))
        })
        .and_then(|data| design.offsets.into_iter().try_fold(data, Dataset::with_offsets))
        .and_then(|data| match &ids {
            Some(ids) => data.with_subjects(ids.codes.clone()),
            None => Ok(data),
        })
        .map_err(|error| table.error(error))?;
    if let Some(ids) = &ids {
        subjects::check(table, ids, &dataset, &kept)?;
    }
    let Dependence { dataset, adjustment, reading } =
        Dependence::new(dataset, design.groups, variables.clusters(), &mut coding, options)
            .map_err(|problem| table.error(problem))?;
    readings.extend(reading);
    let names = coding.names();

    let account = Account {
        total_weight: options.weights.as_ref().map(|_| dataset.counts().iter().sum()),
        adjustment,
        dropped,
        merges,
        readings,
        levels_without_events: variables.without_events(&coding, &dataset),
        ..Account::count(&dataset)
    };
    let (effects, stratum_names) = (coding.effects(), coding.stratum_names());
    Ok(Prepared { dataset, names, effects, stratum_names, coding, account, kept_rows: kept })
}
