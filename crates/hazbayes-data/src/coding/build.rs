//! Learning a coding from the data that a model is fitted to.

use std::collections::BTreeSet;

use super::encode::stratum_of;
use super::special::read_labels;
use super::{Coding, Design, DesignColumn, Input, Part, Recipe, Source, SourceKind, Variable};
use crate::error::{listed, quoted};
use crate::formula::{Atom, Term, Terms, Wrapper, distinct};
use crate::mention::Mention;
use crate::table::{CaseRule, Cells, Levels, NO_LEVEL, Values, find_level};
use crate::{
    Dataset, Expression, InputError, LevelMerge, MAX_DESIGN_COLUMNS, MAX_LEVELS, PrepareOptions,
    Reading, Table,
};

type Parts = Vec<(usize, Part)>;

/// The columns on the right side of a formula, converted.
pub(crate) struct Variables<'a> {
    table: &'a Table,
    pub(super) terms: &'a Terms,
    options: &'a PrepareOptions,
    /// The atom behind each variable, in increasing order.
    atoms: Vec<usize>,
    pub(super) values: Vec<Values>,
    /// The columns that name groups and clusters.
    pub(super) labels: Vec<(&'a str, Levels)>,
}

impl<'a> Variables<'a> {
    pub fn read(
        table: &'a Table,
        terms: &'a Terms,
        options: &'a PrepareOptions,
        merges: &mut Vec<LevelMerge>,
    ) -> Result<Self, InputError> {
        let atoms: Vec<usize> = terms.used_atoms().collect();
        let read = |&atom: &usize| {
            let Atom { expression, wrapper, stratifies } = &terms.atoms[atom];
            let column = expression.name();
            let case = options.case_rule(column, *wrapper == Wrapper::Factor);
            match (wrapper, stratifies) {
                (Wrapper::Log | Wrapper::Offset | Wrapper::Smooth, _) => {
                    table.numbers(column).map(Values::Numbers)
                }
                (Wrapper::None, false) => table.values(column, case, merges),
                _ => table.levels(column, case, merges).map(Values::Levels),
            }
        };
        let values: Vec<Values> = atoms.iter().map(read).collect::<Result<_, _>>()?;
        for (&atom, values) in atoms.iter().zip(&values) {
            let expression = &terms.atoms[atom].expression;
            match (expression.as_column(), values) {
                (Some(name), Values::Numbers(numbers)) => table.refuse_codes(name, numbers)?,
                (Some(_), Values::Levels(_)) => {}
                (None, _) => expression.unscreened_columns().into_iter().try_for_each(|name| {
                    table.numbers(name).map_or(Ok(()), |numbers| table.refuse_codes(name, &numbers))
                })?,
            }
        }
        let labels = read_labels(table, terms, options, merges)?;
        Ok(Self { table, terms, options, atoms, values, labels })
    }

    /// The first column in which a row of the table has no value.
    pub fn missing(&self, row: usize) -> Option<&'a str> {
        let variable = self.values.iter().position(|values| values.is_missing(row));
        let label = || self.labels.iter().find(|(_, levels)| levels.codes[row] == NO_LEVEL);
        variable.map(|variable| self.name(variable)).or_else(|| Some(label()?.0))
    }

    /// Learns the coding from these rows of the table, and applies it to them.
    pub fn code(
        &mut self,
        rows: &[usize],
        weights: &[f64],
    ) -> Result<(Coding, Design), InputError> {
        self.values.iter_mut().for_each(|values| values.keep_rows(rows));
        self.labels.iter_mut().for_each(|(_, levels)| levels.keep_rows(rows));
        self.check_levels()?;
        for (column, level) in &self.options.references {
            self.set_reference(column, level)?;
        }
        let stratifiers: Vec<usize> = self.terms.strata.iter().map(|&a| self.variable(a)).collect();
        let describe = |(variable, values)| Variable {
            source: Source::describe(self.name(variable), values, weights),
            case: self.levels(variable).map_or(CaseRule::Keep, |levels| levels.case),
            expression: self.computed(variable).cloned(),
            spline: None,
        };
        let computed = (0..self.atoms.len()).filter_map(|variable| self.computed(variable));
        let inputs = distinct(computed.flat_map(Expression::columns)).into_iter();
        let inputs = inputs.map(|name| Input::describe(self.table, name, rows, weights));
        let strata = self.strata(&stratifiers, rows.len());
        let mut coding = Coding(Recipe {
            columns: self.design_columns(&strata)?,
            strata,
            inputs: inputs.collect::<Result<_, _>>()?,
            ignore_case: self.options.ignore_case.clone(),
            stratifiers,
            offsets: Vec::new(),
            groups: Vec::new(),
            variables: self.values.iter().enumerate().map(describe).collect(),
        });
        let levels = self
            .code_specials(&mut coding, weights)
            .map_err(|problem| self.table.error(problem))?;
        let design = coding.design(self.table, &self.values, levels, rows)?;
        Ok((coding, design))
    }

    /// The levels and labelled numbers that are fitted as they stand, but may mean "missing".
    pub fn doubts(&self) -> Vec<Reading> {
        let doubt = |variable: usize| {
            let name = self.name(variable);
            match (&self.values[variable], &self.table.column(name).ok()?.0) {
                (Values::Levels(levels), _) => levels.doubtful(name),
                (Values::Numbers(numbers), Cells::Labelled { labels, .. }) => {
                    let used = labels.iter().filter(|(code, _)| numbers.contains(code));
                    let labels: Vec<_> =
                        used.map(|(code, label)| (code.to_string(), label.clone())).collect();
                    (!labels.is_empty())
                        .then(|| Reading::LabelledNumbers { name: name.to_owned(), labels })
                }
                _ => None,
            }
        };
        let mut doubts: Vec<Reading> = (0..self.atoms.len()).filter_map(doubt).collect();
        doubts.dedup();
        doubts
    }

    /// The levels, values of two-valued covariates and strata at which `data` have no event.
    pub fn without_events(&self, coding: &Coding, data: &Dataset) -> Vec<String> {
        let rows = data.observations();
        let unseen = |count: usize, level_of: &dyn Fn(usize) -> usize| {
            let mut seen = vec![false; count];
            let events = (0..rows.len()).filter(|&row| rows[row].has_event());
            events.for_each(|row| seen[level_of(row)] = true);
            (0..count).filter(move |&level| !seen[level])
        };
        let mut names = Vec::new();
        let is_covariate = |&v: &usize| {
            !self.terms.strata.contains(&self.atoms[v]) && self.terms.covaries(self.atoms[v])
        };
        for variable in (0..self.atoms.len()).filter(is_covariate) {
            let source = coding.source(variable);
            match (&self.values[variable], &source.kind) {
                (Values::Levels(Levels { labels, codes, .. }), _) => {
                    let levels = unseen(labels.len(), &|row| codes[row] as usize);
                    names.extend(levels.map(|level| source.level_name(level)));
                }
                (Values::Numbers(numbers), SourceKind::Numeric { two_values: Some(two), .. }) => {
                    let sides = unseen(2, &|row| usize::from(numbers[row] == two[1]));
                    names.extend(sides.map(|side| format!("{}={}", source.name, two[side])));
                }
                _ => {}
            }
        }
        let strata = coding.stratum_names();
        let empty = unseen(data.stratum_count(), &|row| data.strata()[row] as usize);
        names.extend(empty.filter_map(|stratum| strata.get(stratum).cloned()));
        names
    }

    pub(super) fn variable(&self, atom: usize) -> usize {
        self.atoms.partition_point(|&earlier| earlier < atom)
    }

    pub(super) fn name(&self, variable: usize) -> &'a str {
        self.terms.atoms[self.atoms[variable]].expression.name()
    }

    fn computed(&self, variable: usize) -> Option<&'a Expression> {
        Some(&self.terms.atoms[self.atoms[variable]].expression).filter(|e| e.as_column().is_none())
    }

    fn levels(&self, variable: usize) -> Option<&Levels> {
        match &self.values[variable] {
            Values::Levels(levels) => Some(levels),
            Values::Numbers(_) => None,
        }
    }

    fn check_levels(&self) -> Result<(), InputError> {
        for (variable, &atom) in self.atoms.iter().enumerate() {
            let name = self.name(variable);
            let problem = match self.levels(variable).map(|levels| &levels.labels[..]) {
                Some([only]) if self.terms.covaries(atom) => format!(
                    "`{name}` is constant: it is {} in every row used. Remove it from the formula",
                    quoted(only)
                ),
                Some(labels) if labels.len() > MAX_LEVELS && self.terms.covaries(atom) => format!(
                    "`{name}` has {} levels, more than the limit of {MAX_LEVELS}. Merge them, \
                     or write (1 | {name})",
                    labels.len()
                ),
                _ => continue,
            };
            return Err(self.table.error(problem));
        }
        Ok(())
    }

    fn set_reference(&mut self, column: &str, level: &str) -> Result<(), InputError> {
        let factors: Vec<usize> = (0..self.atoms.len())
            .filter(|&variable| self.name(variable) == column && self.levels(variable).is_some())
            .collect();
        if factors.is_empty() {
            return Err(self.table.error(format!(
                "{option} names `{column}`, which is not a factor in the formula. \
                 For a column of numbers, write factor() around it",
                option = Mention::Name("reference")
            )));
        }
        for variable in factors {
            let Values::Levels(levels) = &mut self.values[variable] else { continue };
            let reference = find_level(&levels.labels, levels.case, level).ok_or_else(|| {
                let known = listed(levels.labels.iter().map(|label| quoted(label)));
                let level = quoted(level);
                self.table.error(format!("`{column}` has no level {level}; it has {known}"))
            })?;
            let mut order: Vec<usize> = (0..levels.labels.len()).collect();
            order[..=reference].rotate_right(1);
            levels.select(&order);
        }
        Ok(())
    }

    fn design_columns(&self, strata: &[Vec<u32>]) -> Result<Vec<DesignColumn>, InputError> {
        let mut columns = Vec::new();
        for (position, term) in self.terms.covariates.iter().enumerate() {
            let mut products = vec![Vec::new()];
            let mut spans_baseline = true;
            for factor in self.factors(term) {
                let mut choices = self.choices(&factor, strata);
                // R's rule: a factor loses its reference level when the term without it is part
                // of the baselines or lies within an earlier term.
                let rest = || term.atoms.iter().filter(|atom| !factor.contains(atom));
                let mut earlier = self.terms.covariates[..position].iter();
                let contrasted = rest().all(|atom| self.terms.strata.contains(atom))
                    || earlier.any(|earlier| rest().all(|atom| earlier.atoms.contains(atom)));
                let is_factor = self.levels(self.variable(factor[0])).is_some();
                choices.drain(..usize::from(is_factor && contrasted));
                spans_baseline &= is_factor && !contrasted;
                let count = columns.len() + products.len() * choices.len();
                if count > MAX_DESIGN_COLUMNS + usize::from(spans_baseline) {
                    return Err(self.table.error(format!(
                        "with `{}`, the formula has more than the limit of {MAX_DESIGN_COLUMNS} \
                         coefficients. Group levels or drop interactions",
                        self.name(self.variable(factor[0]))
                    )));
                }
                let extend = |parts: &Parts| -> Vec<Parts> {
                    products.iter().map(|product| [&product[..], parts].concat()).collect()
                };
                products = choices.iter().flat_map(extend).collect();
            }
            // Indicators of every cell add up to the baseline, so the first cell is the reference.
            let products = products.into_iter().skip(usize::from(spans_baseline));
            let effect = term.effect.unwrap_or(self.options.effect);
            columns.extend(products.map(|parts| DesignColumn { effect, parts }));
        }
        Ok(columns)
    }

    /// A term's atoms one by one, but with all that define strata together at the end.
    fn factors(&self, term: &Term) -> Vec<Vec<usize>> {
        let (strata, others): (Vec<usize>, Vec<usize>) =
            term.atoms.iter().partition(|atom| self.terms.strata.contains(atom));
        let factors = others.into_iter().map(|atom| vec![atom]).chain([strata]);
        factors.filter(|atoms| !atoms.is_empty()).collect()
    }

    /// The columns that one of [`Variables::factors`] gives, with its reference level first.
    fn choices(&self, atoms: &[usize], strata: &[Vec<u32>]) -> Vec<Parts> {
        let variable = self.variable(atoms[0]);
        if self.terms.strata.contains(&atoms[0]) {
            let levels = |stratum: &Vec<u32>| -> Vec<(usize, u32)> {
                let pairs =
                    self.terms.strata.iter().zip(stratum).filter(|(a, _)| atoms.contains(a));
                pairs.map(|(&atom, &level)| (self.variable(atom), level)).collect()
            };
            let parts =
                |levels: Vec<_>| levels.into_iter().map(|(v, l)| (v, Part::Level(l))).collect();
            return strata
                .iter()
                .map(levels)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(parts)
                .collect();
        }
        let parts = match (self.levels(variable), self.terms.atoms[atoms[0]].wrapper) {
            (Some(levels), _) => (0..levels.labels.len() as u32).map(Part::Level).collect(),
            (None, Wrapper::Log) => vec![Part::Log],
            (None, _) => vec![Part::Value],
        };
        parts.into_iter().map(|part| vec![(variable, part)]).collect()
    }

    /// The combinations of levels that occur, in order.
    fn strata(&self, stratifiers: &[usize], rows: usize) -> Vec<Vec<u32>> {
        let (mut strata, mut levels) = (BTreeSet::new(), Vec::new());
        for index in 0..if stratifiers.is_empty() { 0 } else { rows } {
            stratum_of(stratifiers, &self.values, index, &mut levels);
            if !strata.contains(&levels) {
                strata.insert(levels.clone());
            }
        }
        strata.into_iter().collect()
    }
}
