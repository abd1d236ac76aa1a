//! The levels of group terms, in the fitted data and in new data.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Coding, Part};
use crate::table::{CaseRule, Levels, NO_LEVEL, parse_any_number};
use crate::{InputError, Table};

/// What joins the labels of a level that several columns define.
const JOINER: char = '/';

/// One group term of a [`Coding`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupCoding {
    /// The name, such as `centre` or `centre/ward`.
    pub name: String,
    /// The columns that name a row's level. The subject effect that is added by default has none.
    pub columns: Vec<String>,
    /// Each level's label.
    pub levels: Vec<String>,
    /// Each effect's name: `1` for the intercept, and then the covariates with slopes.
    pub effects: Vec<String>,
    pub(super) slopes: Vec<(usize, Part)>,
    pub(super) case: CaseRule,
}

/// One group term in some rows.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupDesign {
    /// Each row's level, unless it is new, missing or not given.
    pub levels: Vec<Option<u32>>,
    /// The columns on which each level has a slope.
    pub slopes: Vec<Vec<f64>>,
}

impl GroupCoding {
    /// Whether each level has an intercept.
    pub fn has_intercept(&self) -> bool {
        self.effects.len() > self.slopes.len()
    }

    /// Whether a table has the columns that name the levels.
    pub fn is_named_in(&self, table: &Table) -> bool {
        let names = table.names();
        !self.columns.is_empty() && self.columns.iter().all(|name| names.contains(&name.as_str()))
    }

    /// Each row's level among those of the fit.
    pub(super) fn read(&self, table: &Table) -> Result<Vec<Option<u32>>, InputError> {
        if !self.is_named_in(table) {
            return Ok(vec![None; table.rows()]);
        }
        let columns = self.columns.iter().map(|name| table.labels(name));
        let given = cross(columns.collect::<Result<_, _>>()?);
        let loosely = |label: &str| -> Vec<String> {
            let number = |part| parse_any_number(part).map(|number| number.to_string());
            label.split(JOINER).map(|p| number(p).unwrap_or_else(|| self.case.key(p))).collect()
        };
        let known = || self.levels.iter().map(String::as_str).zip(0..);
        let exact: HashMap<&str, u32> = known().collect();
        let loose: HashMap<Vec<String>, u32> = known().map(|(l, i)| (loosely(l), i)).collect();
        // Where only their spelling tells two levels apart, another spelling names neither.
        let loose = |label| loose.get(&loosely(label)).filter(|_| loose.len() == exact.len());
        let find = |label| exact.get(label).or_else(|| loose(label)).copied();
        let recoding: Vec<Option<u32>> =
            given.labels.iter().map(String::as_str).map(find).collect();
        Ok(given.codes.iter().map(|&code| *recoding.get(code as usize)?).collect())
    }
}

/// The combinations that occur of the levels of one or more columns.
pub(super) fn cross(columns: Vec<Levels>) -> Levels {
    let pair = |outer: Levels, inner: Levels| {
        let pairs = || outer.codes.iter().copied().zip(inner.codes.iter().copied());
        let mut seen: Vec<_> = pairs().filter(|&(a, b)| a != NO_LEVEL && b != NO_LEVEL).collect();
        seen.sort_unstable();
        seen.dedup();
        let label = |&(a, b): &(u32, u32)| {
            format!("{}{JOINER}{}", outer.labels[a as usize], inner.labels[b as usize])
        };
        let code = |pair| seen.binary_search(&pair).map_or(NO_LEVEL, |level| level as u32);
        let case = if outer.case == CaseRule::Keep { inner.case } else { outer.case };
        Levels {
            labels: seen.iter().map(label).collect(),
            codes: pairs().map(code).collect(),
            case,
        }
    };
    columns.into_iter().reduce(pair).expect("a group term has a column")
}

impl Coding {
    /// The group terms.
    pub fn groups(&self) -> &[GroupCoding] {
        &self.0.groups
    }

    /// The columns that name the levels of group terms. [`Coding::encode`] reads those it is given.
    pub fn group_columns(&self) -> Vec<&str> {
        let columns = self.0.groups.iter().flat_map(|group| &group.columns);
        crate::formula::distinct(columns.map(String::as_str))
    }

    /// Adds an intercept for each of so many subjects. Their ids are not kept.
    pub(crate) fn add_subject_effect(&mut self, name: &str, subjects: usize) {
        self.0.groups.push(GroupCoding {
            name: name.to_owned(),
            columns: Vec::new(),
            levels: (1..=subjects).map(|number| format!("#{number}")).collect(),
            effects: vec!["1".into()],
            slopes: Vec::new(),
            case: CaseRule::Keep,
        });
    }
}
