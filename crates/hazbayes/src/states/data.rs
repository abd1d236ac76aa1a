//! The data and options of each transition.

use std::str::FromStr;

use hazbayes_data::{Account, Dataset, Formula, Prepared, Stays, Table, of_cause};

use super::{Transition, about, distinct};
use crate::format::listed;
use crate::{Error, FitOptions, Settings};

/// Options that the transitions out of a state, or all of them, must share.
const SHARED: [&str; 2] = ["ties", "criteria"];

/// An option, or the terms, of some transitions alone. It parses from `TRANSITION: NAME=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransitionOption {
    /// `FROM -> TO`, or `TO` for every transition into that state.
    pub transition: String,
    /// `terms`, or an option of the model or its priors.
    pub name: String,
    /// The option's value. In terms, a leading `.` stands for the formula's.
    pub value: String,
}

impl FromStr for TransitionOption {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_own = |s: &&crate::Setting<FitOptions>| {
            matches!(s.topic, "Model" | "Priors") && !SHARED.contains(&s.name)
        };
        let names =
            || ["terms"].into_iter().chain(FitOptions::ALL.iter().filter(is_own).map(|s| s.name));
        // A state's name may itself hold a colon.
        let split = |(at, _): (usize, &str)| {
            let (name, value) = text[at + 1..].split_once('=')?;
            let name = name.trim().replace(['_', '.'], "-");
            let (transition, value) = (text[..at].trim().into(), value.trim().into());
            names().any(|known| known == name).then_some(Self { transition, name, value })
        };
        text.match_indices(':').find_map(split).ok_or_else(|| {
            format!(
                "expected TRANSITION: NAME=VALUE, as in `death: terms=. + age` or \
                 `ill -> dead: gamma=1`, where NAME is one of {}",
                names().collect::<Vec<_>>().join(", ")
            )
        })
    }
}

impl TransitionOption {
    fn applies_to(&self, from: &str, to: &str) -> bool {
        let is_both = |(a, b): (&str, &str)| a.trim() == from && b.trim() == to;
        self.transition == to || self.transition.split_once("->").is_some_and(is_both)
    }
}

/// A table read under a formula with several kinds of event.
#[derive(Clone, Debug)]
pub struct StateData {
    pub(crate) formula: Formula,
    pub(crate) stays: Stays,
    pub(crate) transitions: Vec<TransitionData>,
}

#[derive(Clone, Debug)]
pub(crate) struct TransitionData {
    pub(crate) transition: Transition,
    pub(crate) formula: Formula,
    /// The rows in the state that it leaves.
    pub(crate) prepared: Prepared,
}

impl StateData {
    /// Every column that a fit reads, each once.
    pub fn columns(formula: &Formula, options: &FitOptions) -> Result<Vec<String>, Error> {
        let mut formulas = vec![formula.clone()];
        for own in options.transitions.iter().filter(|own| own.name == "terms") {
            formulas.push(formula.with_terms(&own.value)?);
        }
        let columns = formulas.iter().flat_map(|formula| options.data.columns(formula));
        Ok(distinct(columns).into_iter().map(String::from).collect())
    }

    /// Reads the paths, and prepares each transition under its own terms.
    pub fn new(table: &Table, formula: &Formula, options: &FitOptions) -> Result<Self, Error> {
        let columns = Self::columns(formula, options)?;
        let data = &options.data;
        let mut named = data.references.iter().map(|(name, _)| name).chain(&data.ignore_case);
        if let Some(name) = named.find(|name| !columns.contains(name)) {
            let problem = "is named in `reference` or `ignore-case`, but is not in the formula";
            return Err(Error::invalid(format!("`{name}` {problem}")));
        }
        let mut stays = Stays::read(table, formula, data)?;
        check_named(options, &stays)?;

        // Transitions that compete must have the same rows.
        let states = stays.states.clone();
        let model =
            |[from, to]: [usize; 2]| own_model(formula, options, &states[from], &states[to]);
        let mut needs: Vec<(Formula, Vec<usize>)> = Vec::new();
        for ends in stays.transitions() {
            let (own, _) = model(ends)?;
            match needs.iter_mut().find(|(known, _)| *known == own) {
                Some((_, states)) => states.push(ends[0]),
                None => needs.push((own, vec![ends[0]])),
            }
        }
        for (own, states) in needs {
            stays.drop_incomplete(table, &distinct(states), &own, data)?;
        }

        let prepare = |ends @ [from, to]: [usize; 2]| {
            let (formula, options) = model(ends)?;
            let mut transition = Transition { from, to, events: 0.0 };
            let prepared = stays.prepare(table, ends, &formula, &options.data);
            let prepared = prepared.map_err(|error| about(&transition.label(&states), error))?;
            let rows = stays.rows_in(from).filter(|&row| stays.stays[row].to == Some(to));
            transition.events = rows.map(|row| stays.dataset.counts()[row]).sum();
            Ok(TransitionData { transition, formula, prepared })
        };
        let transitions =
            stays.transitions().into_iter().map(prepare).collect::<Result<_, Error>>()?;
        Ok(Self { formula: formula.clone(), stays, transitions })
    }

    /// Each row's follow-up and states, and what was left out.
    pub fn stays(&self) -> &Stays {
        &self.stays
    }

    /// What was read, and what was left out.
    pub fn account(&self) -> &Account {
        &self.stays.account
    }

    /// The places of the transitions out of a state.
    pub(crate) fn leaving(&self, state: usize) -> Vec<usize> {
        (0..self.transitions.len())
            .filter(|&t| self.transitions[t].transition.from == state)
            .collect()
    }

    /// The rows in a state, with any transition as the event.
    pub(crate) fn exits(&self, state: usize) -> Dataset {
        let all = &self.stays.dataset;
        let rows = self.stays.rows_in(state).map(|row| (row, all.observations()[row]));
        all.with_rows(rows).expect("a state that is left has rows")
    }

    /// A transition's data, given some reading of its state's [`Self::exits`]. Where another cause
    /// struck between two visits, the row is censored `share` of the way between them.
    pub(crate) fn observed(&self, transition: usize, exits: &Dataset, share: f64) -> Dataset {
        let TransitionData { transition, prepared, .. } = &self.transitions[transition];
        let rows = self.stays.rows_in(transition.from).zip(exits.observations());
        let observe = |(row, seen): (usize, _)| {
            of_cause(seen, self.stays.stays[row].to == Some(transition.to), share)
        };
        prepared.dataset.with_rows(rows.map(observe).enumerate()).expect("it has rows")
    }

    pub(crate) fn fingerprint(&self) -> u32 {
        fingerprint(&self.stays)
    }
}

/// A checksum of the responses, states, weights and subjects.
pub(crate) fn fingerprint(stays: &Stays) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crate::fit::fingerprint(&stays.dataset));
    // States are numbered as they are met, so that their names do not count.
    let mut met = Vec::new();
    for state in stays.stays.iter().flat_map(|stay| [Some(stay.from), stay.to]) {
        let number = met.iter().position(|known| *known == state).unwrap_or_else(|| {
            met.push(state);
            met.len() - 1
        });
        hasher.update(&[number as u8]);
    }
    hasher.finalize()
}

/// The formula and options of one transition.
pub(super) fn own_model(
    formula: &Formula,
    options: &FitOptions,
    from: &str,
    to: &str,
) -> Result<(Formula, FitOptions), Error> {
    let (mut terms, mut own) = (formula.clone(), options.clone());
    own.transitions.clear();
    for TransitionOption { name, value, .. } in
        options.transitions.iter().filter(|option| option.applies_to(from, to))
    {
        match name.as_str() {
            "terms" => terms = terms.with_terms(value)?,
            "cuts" | "intervals" => (own.cuts, own.intervals) = (None, None),
            _ => {}
        }
        if name != "terms" {
            own.set(name, value)?;
        }
    }
    own.validate().map_err(|error| about(&format!("{from} -> {to}"), error))?;
    Ok((terms, own))
}

fn check_named(options: &FitOptions, stays: &Stays) -> Result<(), Error> {
    let names = stays.transitions().into_iter().map(|ends| ends.map(|state| &stays.states[state]));
    let names: Vec<[&String; 2]> = names.collect();
    options.transitions.iter().try_for_each(|option| {
        let all = listed(names.iter().map(|[from, to]| format!("`{from} -> {to}`")));
        Error::unless(
            names.iter().any(|[from, to]| option.applies_to(from, to)),
            format!("there is no transition `{}`; the data have {all}", option.transition),
        )
    })
}
