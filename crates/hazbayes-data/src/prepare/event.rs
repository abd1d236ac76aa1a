//! Reading which rows had the event.

use crate::error::{listed, quoted};
use crate::formula::Response;
use crate::mention::MISSING;
use crate::table::{CaseRule, Cells, Levels, code_value, label_of, parse_any_number};
use crate::{Expression, InputError, Observation, Reading, Table, quote_name};

/// A column with more values than this is more likely a time than an event code.
const MOST_EVENT_CODES: usize = 10;

/// Whether each row had the event, unless that is missing. The values must say so plainly.
pub(super) fn read(table: &Table, event: &Expression) -> Result<Vec<Option<bool>>, InputError> {
    let column = event.name();
    if event.as_column().is_some_and(names_survivors) {
        return Err(table.error(format!(
            "in a column named `{column}`, 0 usually marks the event. \
             Write {event} == 0 in Surv(), or {event} == 1 if 1 marks it"
        )));
    }
    let levels = match &table.column(column)?.0 {
        Cells::Labelled { numbers, labels } => {
            if let Some(label) = label_of(labels, 1.0).filter(|label| names_survivors(label)) {
                return Err(table.error(format!(
                    "in `{column}`, 1 is labelled {}. \
                     Write {event} == 0 in Surv(), or {event} == 1 if 1 marks the event",
                    quoted(label)
                )));
            }
            Levels::of_numbers(numbers)
        }
        _ => table.labels(column)?,
    };
    let values: Vec<_> = levels.labels.iter().map(|label| code_value(label)).collect();
    let Some(odd) = values.iter().position(|value| !matches!(value, Some(0.0 | 1.0))) else {
        let truth = |&code: &u32| values.get(code as usize).map(|value| *value == Some(1.0));
        return Ok(levels.codes.iter().map(truth).collect());
    };
    let advice = if values.len() > MOST_EVENT_CODES {
        "If the column holds the right ends of intervals, add type=\"interval2\" to Surv()".into()
    } else if values[odd].is_none() && values.iter().any(Option::is_some) {
        format!("Correct the cell, or {MISSING} if it stands for no value")
    } else {
        let mut literals: Vec<String> = (levels.labels.iter())
            .map(|label| parse_any_number(label).map_or(quoted(label), |x| x.to_string()))
            .collect();
        literals.sort_unstable_by(|a, b| b.cmp(a));
        literals.retain(|literal| literal != "0");
        let name = event.as_column().map_or_else(|| format!("({event})"), quote_name);
        let choices: Vec<_> = literals.iter().map(|value| format!("{name} == {value}")).collect();
        let several =
            if values.len() > 2 { ". For several kinds of event, add type=\"mstate\"" } else { "" };
        format!("Say in Surv() which value is the event: {}{several}", choices.join(" or "))
    };
    let values = listed(levels.labels.iter().map(|label| quoted(label)));
    let problem = format!("is not 0/1, TRUE/FALSE or yes/no; the column holds {values}. {advice}");
    Err(table.cell_error(column, levels.first_row(odd), problem))
}

/// Whether a name is one for the rows without the event.
fn names_survivors(name: &str) -> bool {
    const PARTS: [&str; 6] = ["cnsr", "censor", "censur", "zensi", "alive", "eventfree"];
    const WORDS: [&str; 12] = [
        "cens",
        "csr",
        "living",
        "lived",
        "live",
        "survived",
        "survivor",
        "surviving",
        "survive",
        "free",
        "ongoing",
        "noevent",
    ];
    const DENIALS: [&str; 4] = ["uncens", "notcens", "noncens", "notalive"];
    let mut spaced = String::new();
    for (before, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((before.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    let words: Vec<&str> = spaced.split(|c: char| !c.is_alphabetic()).collect();
    let joined = words.concat();
    let suggests = PARTS.iter().any(|part| joined.contains(part))
        || words.iter().chain([&joined.as_str()]).any(|word| WORDS.contains(word));
    suggests && !DENIALS.iter().any(|denial| joined.contains(denial))
}

/// Which values of the event's one column were read as which outcome, when there are more than two.
pub(super) fn outcomes(
    table: &Table,
    response: &Response,
    kept: &[usize],
    observations: &[Observation],
) -> Option<Reading> {
    let Response::Followed { entry, exit, event } = response else { return None };
    let (None, &[name]) = (event.as_column(), &event.columns()[..]) else { return None };
    let levels = table.levels(name, CaseRule::MergeAll, &mut Vec::new()).ok()?;
    let Levels { labels, codes, .. } = &levels;
    let mut counts = vec![[0; 2]; labels.len()];
    for (&row, observation) in kept.iter().zip(observations) {
        if let Some(counts) = counts.get_mut(codes[row] as usize) {
            counts[usize::from(observation.has_event())] += 1;
        }
    }
    let [others, events] = [0, 1].map(|outcome| {
        let counted = labels.iter().zip(&counts).filter(|(_, counts)| counts[outcome] > 0);
        counted.map(|(label, counts)| (label.clone(), counts[outcome])).collect::<Vec<_>>()
    });
    let are_codes = labels.len() <= MOST_EVENT_CODES || table.numbers(name).is_err();
    let is_telling = others.len() + events.len() > 2 && !others.is_empty() && !events.is_empty();
    let times: String = entry.iter().chain([exit]).map(|time| format!("{time}, ")).collect();
    let mstate = format!("Surv({times}{}, type=\"mstate\")", quote_name(name));
    let name = name.to_owned();
    (are_codes && is_telling).then_some(Reading::Outcomes { name, events, others, mstate })
}
