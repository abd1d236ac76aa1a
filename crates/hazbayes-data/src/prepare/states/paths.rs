//! Working out which state each row is in, and refusing paths that cannot be.

use super::causes::{Causes, MAX_STATES, find, refuse_many, values};
use super::{START, Stay};
use crate::error::quoted;
use crate::mention::Mention;
use crate::table::Levels;
use crate::{InputError, Observation, PrepareOptions, Prepared, Table};

/// Each row of some follow-up as a stay.
pub(super) struct Paths<'a> {
    pub states: Vec<String>,
    pub stays: Vec<Stay>,
    /// Columns, each with the rows of the table that lack its value and so must be dropped.
    pub missing: Vec<(&'a str, Vec<usize>)>,
}

/// `follow_up` holds the table's rows that have usable times.
pub(super) fn follow<'a>(
    table: &Table,
    causes: &Causes<'a>,
    follow_up: &Prepared,
    options: &'a PrepareOptions,
) -> Result<Paths<'a>, InputError> {
    let states = Levels {
        labels: causes.names.clone(),
        codes: Vec::new(),
        case: options.case_rule(causes.column, false),
    };
    let mut rows = Rows { table, follow_up, options, states, from: Vec::new(), to: Vec::new() };
    rows.to = (0..follow_up.kept_rows.len())
        .map(|row| rows.ending(causes, row))
        .collect::<Result<_, _>>()?;
    rows.read_starts()?;
    refuse_many(table, causes.column, &rows.states.labels, MAX_STATES)?;

    let mut order: Vec<usize> = (0..rows.to.len()).collect();
    // Times are not negative, so their bits sort as they do.
    let times = |seen: Observation| [seen.entry(), seen.last()].map(f64::to_bits);
    order.sort_by_key(|&row| (rows.subject(row), times(rows.seen(row))));
    let paths: Vec<&[usize]> =
        order.chunk_by(|&a, &b| rows.subject(a) == rows.subject(b)).collect();
    rows.refuse_lost_events(causes)?;
    for pair in paths.iter().flat_map(|path| path.windows(2)) {
        rows.join(causes, pair[0], pair[1])?;
    }
    rows.refuse_loops()?;
    rows.refuse_returns(&paths)?;

    let lacking = |is_missing: &dyn Fn(usize) -> bool| {
        (0..rows.to.len())
            .filter(|&row| is_missing(row))
            .map(|row| follow_up.kept_rows[row])
            .collect()
    };
    let mut missing = vec![(causes.column, lacking(&|row| rows.to[row].is_none()))];
    let lacks_start = |row: usize| rows.to[row].is_some() && rows.from[row].is_none();
    missing.extend(options.from.as_deref().map(|name| (name, lacking(&lacks_start))));
    let (states, stays) = rows.with_start_first(&paths);
    Ok(Paths { states, stays, missing })
}

/// The rows of the follow-up, with their states as far as they are known.
struct Rows<'a> {
    table: &'a Table,
    follow_up: &'a Prepared,
    options: &'a PrepareOptions,
    states: Levels,
    from: Vec<Option<usize>>,
    to: Vec<Option<Option<usize>>>,
}

impl Rows<'_> {
    fn seen(&self, row: usize) -> Observation {
        self.follow_up.dataset.observations()[row]
    }

    fn subject(&self, row: usize) -> usize {
        self.follow_up.dataset.subjects().map_or(row, |subjects| subjects[row] as usize)
    }

    fn name(&self, state: usize) -> String {
        quoted(&self.states.labels[state])
    }

    /// An error about some rows of one subject.
    fn fault(&self, rows: &[usize], problem: String) -> InputError {
        let rows: Vec<usize> = rows.iter().map(|&row| self.follow_up.kept_rows[row]).collect();
        let id = self.options.id.as_ref().and_then(|id| self.table.column(id).ok());
        let subject =
            id.map_or(String::new(), |id| format!(" (subject {})", quoted(&id.cell(rows[0]))));
        self.table.error(format!("{}{subject}: {problem}", self.table.locate(&rows)))
    }

    /// How a row ends. With visits, its cause and its times must agree on whether it has an event.
    fn ending(&self, causes: &Causes, row: usize) -> Result<Option<Option<usize>>, InputError> {
        let place = self.follow_up.kept_rows[row];
        let problem = match (causes.of_row[place], self.seen(row).has_event()) {
            (cause, _) if !causes.follows_times => return Ok(cause),
            (None | Some(None), false) => return Ok(Some(None)),
            (cause @ (None | Some(Some(_))), true) => return Ok(cause),
            (Some(None), true) => {
                "means no event, but the row has a right end. Correct one of them"
            }
            (Some(Some(_)), false) => &format!(
                "is a kind of event, but the row has no right end. Correct one of them, or if \
                 this value means no event, name it with {option}",
                option = Mention::Name("censored")
            ),
        };
        Err(self.table.cell_error(causes.column, place, problem))
    }

    /// Puts every row in the state that `--from` gives, or else in the start.
    fn read_starts(&mut self) -> Result<(), InputError> {
        let (names, of_row) = match &self.options.from {
            Some(column) => {
                let case = self.options.case_rule(column, false);
                let mut levels = self.table.levels(column, case, &mut Vec::new())?;
                levels.keep_rows(&self.follow_up.kept_rows);
                refuse_many(self.table, column, &levels.labels, MAX_STATES)?;
                (levels.labels, levels.codes)
            }
            None => (vec![START.into()], vec![0; self.to.len()]),
        };
        let mut state_of = |name: String| {
            find(&self.states, &name).unwrap_or_else(|| {
                self.states.labels.push(name);
                self.states.labels.len() - 1
            })
        };
        let states: Vec<usize> = names.into_iter().map(&mut state_of).collect();
        self.from = of_row.iter().map(|&level| states.get(level as usize).copied()).collect();
        Ok(())
    }

    /// A row with no usable times may have moved its subject, before any of the subject's others.
    fn refuse_lost_events(&self, causes: &Causes) -> Result<(), InputError> {
        let (Some(id), None) = (&self.options.id, &self.options.from) else { return Ok(()) };
        let (ids, kept) = (self.table.labels(id)?.codes, &self.follow_up.kept_rows);
        let followed: std::collections::HashSet<u32> = kept.iter().map(|&row| ids[row]).collect();
        let is_lost = |row: &usize| {
            causes.of_row[*row] != Some(None)
                && followed.contains(&ids[*row])
                && kept.binary_search(row).is_err()
        };
        (0..ids.len()).find(is_lost).map_or(Ok(()), |row| {
            let problem = format!(
                "ends a row that cannot be used, so there is a gap in its subject's \
                 states. Correct the row's times, or give each row's state with {option}",
                option = Mention::Name("from")
            );
            Err(self.table.cell_error(causes.column, row, problem))
        })
    }

    /// Carries a subject's state from one row to the next, or checks it against `--from`.
    fn join(&mut self, causes: &Causes, earlier: usize, later: usize) -> Result<(), InputError> {
        let (end, start) = (self.seen(earlier).last(), self.seen(later).entry());
        let left_in = self.to[earlier].and_then(|to| to.or(self.from[earlier]));
        let is_given = self.options.from.is_some();
        let remedy =
            format!("or give each row's state with {option}", option = Mention::Name("from"));
        let problem = match (left_in, self.from[later]) {
            _ if self.seen(earlier).is_bracketed() => {
                "an event between visits must end the subject's follow-up, since the time in the \
                 next state is not known. Remove the later rows"
                    .into()
            }
            (Some(was), Some(is)) if is_given && was != is => {
                let kind = if end < start { "a gap in states" } else { "an impossible path" };
                format!(
                    "{kind}. The subject is in {} at time {end}, but its next row starts in {} at \
                     time {start}. Correct the states, or add the row that is missing",
                    self.name(was),
                    self.name(is)
                )
            }
            _ if is_given => return Ok(()),
            (None, _) => format!(
                "a gap in states. `{}` is missing in the earlier row, so the later row's state is \
                 not known. Fill it in, {remedy}",
                causes.column
            ),
            _ if end < start => format!(
                "a gap in states. One row ends at {end} and the next starts at {start}, so the \
                 subject may have moved in between. Add the row that is missing, {remedy}"
            ),
            _ => {
                self.from[later] = left_in;
                return Ok(());
            }
        };
        Err(self.fault(&[earlier, later], problem))
    }

    fn refuse_loops(&self) -> Result<(), InputError> {
        let looping = |row: usize| self.from[row].filter(|&from| self.to[row] == Some(Some(from)));
        let found = (0..self.to.len()).find_map(|row| Some((row, looping(row)?)));
        found.map_or(Ok(()), |(row, state)| {
            let problem = format!(
                "an impossible path, from {0} to {0}. A row that ends with no change of state \
                 takes the value that means no event",
                self.name(state)
            );
            Err(self.fault(&[row], problem))
        })
    }

    /// Refuses follow-up in an absorbing state. One stray row after a death would otherwise give
    /// the dead a hazard of recovery, which all predictions would rest on.
    fn refuse_returns(&self, paths: &[&[usize]]) -> Result<(), InputError> {
        let named = self.options.absorbing.as_ref().map(|names| self.named_states(names));
        let named = named.transpose()?;
        // How many paths end on entering each state, and how many go on from it.
        let mut counts = vec![[0; 2]; self.states.labels.len()];
        for path in paths {
            for (place, &row) in path.iter().enumerate() {
                if let Some(Some(to)) = self.to[row] {
                    counts[to][usize::from(place + 1 < path.len())] += 1;
                }
            }
        }
        let is_absorbing = |&state: &usize| match &named {
            Some(states) => states.contains(&state),
            None => counts[state][1] > 0 && counts[state][0] > 2 * counts[state][1],
        };
        let stray = |row: usize| Some((row, self.from[row].filter(is_absorbing)?));
        let Some((row, state)) = (0..self.to.len()).find_map(stray) else { return Ok(()) };
        let [ending, going_on] = counts[state];
        let why = match named {
            Some(_) => format!(
                "{option} says that nobody leaves. Correct the row",
                option = Mention::Name("absorbing")
            ),
            None => format!(
                "{ending} of the {} paths that enter it end. Correct the row or, if that state \
                 can be left, list the states that cannot with {option}",
                ending + going_on,
                option = Mention::Name("absorbing")
            ),
        };
        let state = self.name(state);
        Err(self.fault(&[row], format!("an impossible path. The row is in {state}, where {why}")))
    }

    fn named_states(&self, names: &[String]) -> Result<Vec<usize>, InputError> {
        let state = |name: &String| {
            find(&self.states, name).ok_or_else(|| {
                let (name, all) = (quoted(name), values(&self.states.labels));
                self.table.error(format!(
                    "{option} names {name}, but the states are {all}",
                    option = Mention::Name("absorbing")
                ))
            })
        };
        names.iter().filter(|name| *name != "none").map(state).collect()
    }

    /// The states and the stays, with the commonest first state numbered 0.
    fn with_start_first(self, paths: &[&[usize]]) -> (Vec<String>, Vec<Stay>) {
        let mut starts = vec![0.0; self.states.labels.len()];
        for &first in paths.iter().map(|path| &path[0]) {
            let weight = self.follow_up.dataset.weights()[first];
            self.from[first].into_iter().for_each(|state| starts[state] += weight);
        }
        let start = (0..starts.len()).max_by(|&a, &b| starts[a].total_cmp(&starts[b])).unwrap_or(0);
        let number =
            |state: usize| if state == start { 0 } else { state + usize::from(state < start) };
        let stay = |(from, to): (&Option<usize>, &Option<Option<usize>>)| Stay {
            from: from.map_or(0, number),
            to: to.flatten().map(number),
        };
        let stays = self.from.iter().zip(&self.to).map(stay).collect();
        let mut states = self.states.labels;
        states[..=start].rotate_right(1);
        (states, stays)
    }
}
