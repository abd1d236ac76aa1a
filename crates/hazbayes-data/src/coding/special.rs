//! Learning the coding of offsets, smooths, group terms and clusters.

use super::groups::{GroupCoding, cross};
use super::{Coding, Part, Variables};
use crate::formula::{GroupTerm, Special, Terms, Wrapper, distinct};
use crate::table::Levels;
use crate::{Expression, InputError, LevelMerge, MAX_EFFECTS_OF_A_LEVEL, PrepareOptions, Table};

/// Reads the columns that name groups and clusters.
pub(super) fn read_labels<'a>(
    table: &Table,
    terms: &'a Terms,
    options: &PrepareOptions,
    merges: &mut Vec<LevelMerge>,
) -> Result<Vec<(&'a str, Levels)>, InputError> {
    let names = terms.specials.iter().flat_map(Special::labels).map(Expression::name);
    let read = |name: &'a str| {
        let written = table.labels(name)?;
        let is_id = options.id.as_deref() == Some(name);
        let tidy = table.levels(name, options.case_rule(name, is_id), merges)?;
        // Read as numbers, the codes 1.1 and 1.10 would be one group, as would two long ids.
        let is_lossy = tidy.labels.len() < written.labels.len()
            && merges.iter().all(|merge| merge.column != name);
        Ok((name, if is_lossy { written } else { tidy }))
    };
    distinct(names).into_iter().map(read).collect()
}

impl Variables<'_> {
    /// Adds the special terms to a coding, and gives each row's level in each group term.
    pub(super) fn code_specials(
        &self,
        coding: &mut Coding,
        weights: &[f64],
    ) -> Result<Vec<Vec<Option<u32>>>, String> {
        let mut levels = Vec::new();
        for special in &self.terms.specials {
            match special {
                &Special::Offset(atom) => coding.0.offsets.push(self.variable(atom)),
                &Special::Smooth(atom) => {
                    let variable = self.variable(atom);
                    coding.add_smooth(variable, &self.values[variable], weights)?;
                }
                Special::Cluster(_) => {}
                Special::Group(term) => {
                    let (group, codes) = self.code_group(term, coding)?;
                    coding.0.groups.push(group);
                    levels.push(codes.into_iter().map(Some).collect());
                }
            }
        }
        Ok(levels)
    }

    /// The column of `cluster()`, and its levels in the rows that were coded.
    pub fn clusters(&self) -> Option<(&str, &Levels)> {
        self.terms.specials.iter().find_map(|special| match special {
            Special::Cluster(column) => Some((column.name(), self.labels_of(column))),
            _ => None,
        })
    }

    fn labels_of(&self, column: &Expression) -> &Levels {
        let found = self.labels.iter().find(|(name, _)| *name == column.name());
        &found.expect("every column of labels was read").1
    }

    fn code_group(
        &self,
        term: &GroupTerm,
        coding: &Coding,
    ) -> Result<(GroupCoding, Vec<u32>), String> {
        let columns: Vec<String> = term.columns.iter().map(|c| c.name().to_owned()).collect();
        let name = columns.join(term.joiner);
        let Levels { labels, codes, case } =
            cross(term.columns.iter().map(|column| self.labels_of(column).clone()).collect());
        if labels.len() < 2 {
            return Err(format!(
                "`{name}` has one level in the rows used, so its groups cannot differ. Remove the \
                 term from the formula"
            ));
        }
        let mut slopes = Vec::new();
        for &atom in &term.slopes {
            let variable = self.variable(atom);
            // As among covariates, a factor keeps its reference level only if nothing stands for it.
            let first = u32::from(term.has_intercept || !slopes.is_empty());
            let parts = match coding.source(variable).levels().len() as u32 {
                0 if self.terms.atoms[atom].wrapper == Wrapper::Log => vec![Part::Log],
                0 => vec![Part::Value],
                levels => (first..levels).map(Part::Level).collect(),
            };
            if self.values[variable].is_constant() {
                let slope = self.name(variable);
                return Err(format!("`{slope}` is constant, so `{name}` can have no slope on it"));
            }
            slopes.extend(parts.into_iter().map(|part| (variable, part)));
        }
        let intercept = term.has_intercept.then(|| "1".to_owned());
        let effects: Vec<String> =
            intercept.into_iter().chain(slopes.iter().map(|part| coding.part_name(part))).collect();
        if effects.len() > MAX_EFFECTS_OF_A_LEVEL {
            return Err(format!(
                "each level of `{name}` has {} effects, more than the limit of \
                 {MAX_EFFECTS_OF_A_LEVEL} in one term. Drop slopes, or nest the factor, as in \
                 (1 | a/b)",
                effects.len()
            ));
        }
        Ok((GroupCoding { name, columns, levels: labels, effects, slopes, case }, codes))
    }
}
