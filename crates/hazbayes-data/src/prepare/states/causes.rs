//! Reading the column that says which kind of event ended each row.

use crate::error::{listed, quoted, shortened};
use crate::formula::Response;
use crate::mention::Mention;
use crate::table::{Cells, Levels, code_value, find_level};
use crate::{Formula, InputError, LevelMerge, PrepareOptions, Table};

/// The most states of one model, counting the one in which subjects start.
pub const MAX_STATES: usize = 20;

/// How values that mean no event tend to begin.
const NO_EVENT: [&str; 7] = ["cens", "none", "no event", "no_event", "alive", "event-free", "lost"];

pub(super) struct Causes<'a> {
    pub column: &'a str,
    /// The kinds of event, without the value that means none.
    pub names: Vec<String>,
    pub censored: Option<String>,
    /// Each row's kind of event or lack of one, unless the cell is missing.
    pub of_row: Vec<Option<Option<usize>>>,
    /// Whether it is the times that say if a row has an event, as with visits.
    pub follows_times: bool,
    pub merges: Vec<LevelMerge>,
}

impl<'a> Causes<'a> {
    /// The causes of some rows. The whole table says which value means no event.
    pub fn read(
        table: &Table,
        rows: &[usize],
        column: &'a str,
        formula: &Formula,
        options: &PrepareOptions,
    ) -> Result<Self, InputError> {
        let mut merges = Vec::new();
        let whole = table.levels(column, options.case_rule(column, false), &mut merges)?;
        let mut levels = whole.clone();
        levels.keep_rows(rows);
        refuse_many(table, column, &levels.labels, MAX_STATES)?;
        let follows_times = matches!(formula.response, Response::Interval { .. });
        let censored = match &options.censored {
            Some(value) => named(table, column, &whole, value)?,
            None => by_default(table, column, &whole, follows_times)?,
        };
        let Levels { labels: mut names, codes, .. } = levels;
        let censored =
            censored.and_then(|level| names.iter().position(|n| *n == whole.labels[level]));
        let cause = |level: usize| {
            (Some(level) != censored)
                .then(|| level - usize::from(censored.is_some_and(|c| c < level)))
        };
        let of_row = codes.iter().map(|&code| code as usize);
        let of_row = of_row.map(|level| (level < names.len()).then(|| cause(level))).collect();
        let censored = censored.map(|level| names.remove(level));
        Ok(Self { column, names, censored, of_row, follows_times, merges })
    }
}

pub(super) fn refuse_many(
    table: &Table,
    column: &str,
    names: &[String],
    most: usize,
) -> Result<(), InputError> {
    if names.len() <= most {
        return Ok(());
    }
    Err(table.error(format!(
        "`{column}` gives too many states: {}. The limit is {MAX_STATES}, counting the start. \
         Check that it is the right column, or group its values",
        values(names)
    )))
}

pub(super) fn values(labels: &[String]) -> String {
    listed(labels.iter().map(|label| quoted(label)))
}

/// The level that a label means, where 0 is also false.
pub(super) fn find(levels: &Levels, label: &str) -> Option<usize> {
    find_level(&levels.labels, levels.case, label).or_else(|| {
        let number = code_value(label)?;
        levels.labels.iter().position(|level| code_value(level) == Some(number))
    })
}

/// The level that `--censored` names. A factor may declare a level that no row has.
fn named(
    table: &Table,
    column: &str,
    levels: &Levels,
    value: &str,
) -> Result<Option<usize>, InputError> {
    let found = find(levels, value);
    if found.is_some() || value == "none" || declared(table, column).iter().any(|l| l == value) {
        return Ok(found);
    }
    Err(table.error(format!(
        "{option} is {}, but `{column}` never is; its values are {}. \
         If every row has an event, pass {none}",
        quoted(value),
        values(&levels.labels),
        none = Mention::Text("censored", "none"),
        option = Mention::Name("censored")
    )))
}

/// Zero, or as in R a factor's first level. Other text does not say which value is no event.
fn by_default(
    table: &Table,
    column: &str,
    levels: &Levels,
    follows_times: bool,
) -> Result<Option<usize>, InputError> {
    let labels = &levels.labels;
    if let Some(zero) = find(levels, "0") {
        return Ok(Some(zero));
    }
    let means_none = |label: &String| NO_EVENT.iter().any(|w| label.to_lowercase().starts_with(w));
    let likely = labels.iter().position(means_none);
    match declared(table, column).first() {
        _ if follows_times => return Ok(likely),
        Some(first) if means_none(first) || likely.is_none() => return Ok(find(levels, first)),
        None if labels.iter().all(|label| code_value(label).is_some()) => return Ok(None),
        _ => {}
    }
    let example = likely.map_or(String::new(), |level| {
        format!(", as in {option}", option = Mention::Text("censored", &shortened(&labels[level])))
    });
    Err(table.error(format!(
        "`{column}` holds {}. Say which value means no event{example}. \
         If every row has an event, pass {none}",
        values(labels),
        none = Mention::Text("censored", "none")
    )))
}

/// A factor's levels, whether or not they are used; none for any other column.
fn declared<'a>(table: &'a Table, column: &str) -> &'a [String] {
    match table.column(column).map(|column| &column.0) {
        Ok(Cells::Factor { levels, .. }) => levels,
        _ => &[],
    }
}
