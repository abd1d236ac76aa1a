//! Reading which rows had the event.

use super::PrepareOptions;
use crate::error::{listed, quoted};
use crate::formula::{Comparison, Event, Literal};
use crate::table::{Levels, find_level, parse_any_number, parse_logical};
use crate::{InputError, LevelMerge, Table, quote_name};

/// A column with more values than this is more likely a time than an event code.
const MOST_EVENT_CODES: usize = 10;

/// Whether each row had the event, unless its cell is missing.
pub(super) fn read(
    table: &Table,
    Event { column, test }: &Event,
    options: &PrepareOptions,
    merges: &mut Vec<LevelMerge>,
) -> Result<Vec<Option<bool>>, InputError> {
    match test {
        None => indicator(table, column),
        Some((comparison, Literal::Number(value))) => {
            let numbers = match table.numbers(column) {
                Ok(numbers) => numbers,
                Err(error) => {
                    let levels = table.labels(column)?;
                    if levels.labels.iter().all(|label| code_value(label).is_none()) {
                        return Err(only_words(table, column, &levels));
                    }
                    numeric_codes(&levels).ok_or(error)?
                }
            };
            let test = |x: &f64| (!x.is_nan()).then(|| compare(*x, *comparison, *value));
            Ok(numbers.iter().map(test).collect())
        }
        Some((comparison, Literal::Text(text))) => {
            let levels = table.levels(column, options.case_rule(column, false), merges)?;
            let level = find_level(&levels.labels, levels.case, text).or_else(|| {
                let truth = parse_logical(text)?;
                levels.labels.iter().position(|label| code_value(label) == Some(truth.into()))
            });
            let level = level.ok_or_else(|| {
                let (text, values) = (quoted(text), values_in(&levels));
                table.error(format!("`{column}` is never {text}; its values are {values}"))
            })?;
            let equal = *comparison == Comparison::Equal;
            let events: Vec<_> = (0..levels.labels.len()).map(|l| (l == level) == equal).collect();
            Ok(by_row(&levels, &events))
        }
    }
}

fn only_words(table: &Table, column: &str, levels: &Levels) -> InputError {
    table.error(format!(
        "`{column}` holds no numbers; its values are {}. In Surv(), write {} == and then the \
         value that is the event, in quotes",
        values_in(levels),
        quote_name(column)
    ))
}

fn compare(x: f64, comparison: Comparison, value: f64) -> bool {
    match comparison {
        Comparison::Equal => x == value,
        Comparison::NotEqual => x != value,
        Comparison::Less => x < value,
        Comparison::AtMost => x <= value,
        Comparison::Greater => x > value,
        Comparison::AtLeast => x >= value,
    }
}

/// A column on its own, which must say plainly which rows are events.
fn indicator(table: &Table, column: &str) -> Result<Vec<Option<bool>>, InputError> {
    let name = quote_name(column);
    if column.eq_ignore_ascii_case("CNSR") {
        return Err(table.error(format!(
            "in a column named `{column}`, 0 usually marks the event. \
             Write {name} == 0 in Surv(), or {name} == 1 if 1 marks it"
        )));
    }
    let levels = table.labels(column)?;
    let values: Vec<_> = levels.labels.iter().map(|label| code_value(label)).collect();
    let Some(odd) = values.iter().position(|value| !matches!(value, Some(0.0 | 1.0))) else {
        return Ok(by_row(&levels, &values.iter().map(|v| *v == Some(1.0)).collect::<Vec<_>>()));
    };
    let advice = if values.len() > MOST_EVENT_CODES {
        "If the column holds the right ends of intervals, add type=\"interval2\" to Surv()".into()
    } else if values[odd].is_none() && values.iter().any(Option::is_some) {
        "Correct the cell, or name it with --missing if it stands for no value".into()
    } else {
        let mut literals: Vec<String> = (levels.labels.iter())
            .map(|label| parse_any_number(label).map_or(quoted(label), |x| x.to_string()))
            .collect();
        literals.sort_unstable_by(|a, b| b.cmp(a));
        literals.retain(|literal| literal != "0");
        let choices: Vec<_> = literals.iter().map(|value| format!("{name} == {value}")).collect();
        format!("Say in Surv() which value is the event: {}", choices.join(" or "))
    };
    let values = values_in(&levels);
    let problem = format!("is not 0/1, TRUE/FALSE or yes/no; the column holds {values}. {advice}");
    Err(table.cell_error(column, levels.first_row(odd), problem))
}

/// A label as a number, with true as 1 and false as 0.
fn code_value(label: &str) -> Option<f64> {
    parse_logical(label).map(f64::from).or_else(|| parse_any_number(label))
}

/// Each row's number, when a logical column or a factor's labels are numbers in disguise.
fn numeric_codes(levels: &Levels) -> Option<Vec<f64>> {
    let value = |label: &String| parse_logical(label).map(f64::from).or(label.parse().ok());
    let values: Vec<f64> = levels.labels.iter().map(value).collect::<Option<_>>()?;
    Some(by_row(levels, &values).into_iter().map(|value| value.unwrap_or(f64::NAN)).collect())
}

fn by_row<T: Copy>(levels: &Levels, by_level: &[T]) -> Vec<Option<T>> {
    levels.codes.iter().map(|&code| by_level.get(code as usize).copied()).collect()
}

fn values_in(levels: &Levels) -> String {
    listed(levels.labels.iter().map(|label| quoted(label)))
}
