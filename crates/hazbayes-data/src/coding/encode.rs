//! Applying a coding to a table.

use super::{Coding, GroupDesign, Part, Variable};
use crate::error::{listed, quoted};
use crate::expression::Evaluator;
use crate::table::{CaseRule, Levels, NO_LEVEL, Values, find_level};
use crate::{InputError, MAX_DESIGN_CELLS, PrepareOptions, Table};

/// Past this, the exponential of an offset leaves too little room to compute in.
const LARGEST_OFFSET: f64 = 200.0;

/// Covariates, strata, offsets and groups for some rows, as a [`Coding`] gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    /// One column for each of [`Coding::names`].
    pub covariates: Vec<Vec<f64>>,
    /// Each row's stratum, from 0. Its length is the number of rows.
    pub strata: Vec<u32>,
    /// Each row's offset, if the formula has one.
    pub offsets: Option<Vec<f64>>,
    /// One for each of [`Coding::groups`].
    pub groups: Vec<GroupDesign>,
}

impl Design {
    /// The covariates of one row.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn row(&self, row: usize) -> Vec<f64> {
        self.covariates.iter().map(|column| column[row]).collect()
    }
}

impl Coding {
    /// Codes every row of new data as the fitted data were coded. No response is needed.
    ///
    /// A missing value, or a level or stratum that the fit never saw, is an error that names it.
    /// The level of a group term, though, may be new or left out.
    pub fn encode(&self, table: &Table) -> Result<Design, InputError> {
        let table = &self.with_expressions(table)?;
        let values = self.0.variables.iter().map(|variable| variable.read(table));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let levels = self.0.groups.iter().map(|group| group.read(table));
        self.design(
            table,
            &values,
            levels.collect::<Result<_, _>>()?,
            &(0..table.rows()).collect::<Vec<_>>(),
        )
    }

    /// New data with a column for each variable that is computed.
    pub(super) fn with_expressions(&self, table: &Table) -> Result<Table, InputError> {
        let is_given = |index: &usize| {
            self.0.stratifiers.contains(index) && table.column(&self.source(*index).name).is_ok()
        };
        let computed = (0..self.0.variables.len()).filter(|index| !is_given(index));
        let options =
            PrepareOptions { ignore_case: self.0.ignore_case.clone(), ..Default::default() };
        Evaluator::new(table, &options)
            .with_fitted(&self.0.inputs)
            .extend(computed.filter_map(|index| self.0.variables[index].expression.as_ref()))
    }

    /// The design from each variable's complete values and each group term's levels, which come
    /// from `rows` of `table`.
    pub(super) fn design(
        &self,
        table: &Table,
        values: &[Values],
        levels: Vec<Vec<Option<u32>>>,
        rows: &[usize],
    ) -> Result<Design, InputError> {
        if rows.len().saturating_mul(self.0.columns.len()) > MAX_DESIGN_CELLS {
            return Err(table.error(format!(
                "{} rows by {} coefficients is more than the limit of {MAX_DESIGN_CELLS} values",
                rows.len(),
                self.0.columns.len()
            )));
        }
        let product = |parts: &[(usize, Part)]| {
            let mut product = vec![1.0; rows.len()];
            for &(variable, part) in parts {
                self.0.variables[variable].multiply(&mut product, &values[variable], part);
                if let Some(index) = product.iter().position(|value| !value.is_finite()) {
                    let problem = match part {
                        Part::Log => "has no finite logarithm. Correct it, or drop log()",
                        _ => "is infinite, or too large for a covariate. Correct it, or rescale it",
                    };
                    return Err(table.cell_error(
                        &self.source(variable).name,
                        rows[index],
                        problem,
                    ));
                }
            }
            Ok(product)
        };
        let covariates = self.0.columns.iter().map(|column| product(&column.parts));
        let covariates = covariates.collect::<Result<_, _>>()?;
        let mut groups = Vec::new();
        for (group, levels) in self.0.groups.iter().zip(levels) {
            let slopes = group.slopes.chunks(1).map(product).collect::<Result<_, _>>()?;
            groups.push(GroupDesign { levels, slopes });
        }
        let offsets = self.offsets_of(table, values, rows)?;

        let mut strata = vec![0; rows.len()];
        if !self.0.strata.is_empty() {
            let mut levels = Vec::new();
            for (index, stratum) in strata.iter_mut().enumerate() {
                stratum_of(&self.0.stratifiers, values, index, &mut levels);
                *stratum = self.0.strata.binary_search(&levels).map_err(|_| {
                    table.error(format!(
                        "{} is in the stratum {}, which the fitted data did not have",
                        table.locate(&[rows[index]]),
                        self.stratum_name(&levels)
                    ))
                })? as u32;
            }
        }
        Ok(Design { covariates, strata, offsets, groups })
    }

    fn offsets_of(
        &self,
        table: &Table,
        values: &[Values],
        rows: &[usize],
    ) -> Result<Option<Vec<f64>>, InputError> {
        let mut sum = None;
        for &variable in &self.0.offsets {
            let Values::Numbers(numbers) = &values[variable] else { continue };
            if let Some(index) = numbers.iter().position(|x| x.abs() > LARGEST_OFFSET) {
                let problem = "is infinite, or too large to add to a log hazard. An offset is \
                               usually the logarithm of something positive";
                return Err(table.cell_error(&self.source(variable).name, rows[index], problem));
            }
            let sum = sum.get_or_insert_with(|| vec![0.0; rows.len()]);
            sum.iter_mut().zip(numbers).for_each(|(sum, x)| *sum += x);
        }
        Ok(sum)
    }
}

impl Variable {
    fn multiply(&self, product: &mut [f64], values: &Values, part: Part) {
        match values {
            Values::Numbers(numbers) => {
                for (value, x) in product.iter_mut().zip(numbers) {
                    let x = match (part, &self.spline) {
                        (Part::Log, _) => x.ln(),
                        (Part::Basis(column), Some(spline)) => spline.at(column as usize, *x),
                        _ => *x,
                    };
                    // Adding zero turns -0.0 into 0.0, so that equal rows have equal bits.
                    *value = *value * x + 0.0;
                }
            }
            Values::Levels(levels) => {
                for (value, &code) in product.iter_mut().zip(&levels.codes) {
                    *value = if part == Part::Level(code) { *value } else { 0.0 };
                }
            }
        }
    }

    /// This variable's column of new data, with levels numbered as in the fit.
    fn read(&self, table: &Table) -> Result<Values, InputError> {
        let (name, known) = (&self.source.name, self.source.levels());
        let values = match known {
            [] => Values::Numbers(table.numbers(name)?),
            _ => Values::Levels(known_levels(table, name, known, self.case)?),
        };
        if let Some(row) = (0..table.rows()).find(|&row| values.is_missing(row)) {
            let place = table.locate(&[row]);
            return Err(table.error(format!("{place} has no value for `{name}`. Fill it in")));
        }
        Ok(values)
    }
}

/// A column of new data, with its levels numbered as among the `known` ones.
pub(super) fn known_levels(
    table: &Table,
    name: &str,
    known: &[String],
    case: CaseRule,
) -> Result<Levels, InputError> {
    let mut levels = table.labels(name)?;
    let mut recoding = Vec::new();
    for (level, label) in levels.labels.iter().enumerate() {
        recoding.push(find_level(known, case, label).ok_or_else(|| {
            let known = listed(known.iter().map(|level| quoted(level)));
            let problem = format!("is not a level of the fitted data, which had {known}");
            table.cell_error(name, levels.first_row(level), problem)
        })? as u32);
    }
    let present = levels.codes.iter_mut().filter(|code| **code != NO_LEVEL);
    present.for_each(|code| *code = recoding[*code as usize]);
    Ok(Levels { labels: known.to_vec(), ..levels })
}

/// Puts one row's level of each stratifier in `levels`.
pub(super) fn stratum_of(
    stratifiers: &[usize],
    values: &[Values],
    index: usize,
    levels: &mut Vec<u32>,
) {
    levels.clear();
    for &variable in stratifiers {
        if let Values::Levels(stratifier) = &values[variable] {
            levels.push(stratifier.codes[index]);
        }
    }
}
