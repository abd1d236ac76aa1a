//! How source columns become design columns and strata, for the fit and for new data alike.

mod build;
mod complete;
mod encode;
mod groups;
mod input;
mod smooth;
mod source;
mod special;
mod spline;

pub(crate) use build::Variables;
pub use encode::Design;
pub use groups::{GroupCoding, GroupDesign};
pub(crate) use input::Input;
use serde::{Deserialize, Serialize};
pub use smooth::Smooth;
pub use source::{Source, SourceKind};
use spline::Spline;

use crate::formula::distinct;
use crate::table::CaseRule;
use crate::{Effect, Expression};

/// The recipe that turns a table's columns into covariates and strata.
///
/// It holds names, levels and summaries, and nothing else about single rows or subjects. A coding
/// whose parts do not agree fails to deserialise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Recipe", into = "Recipe")]
pub struct Coding(Recipe);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Recipe {
    variables: Vec<Variable>,
    columns: Vec<DesignColumn>,
    /// The variables that define strata.
    stratifiers: Vec<usize>,
    /// Each stratum's level of each stratifier.
    strata: Vec<Vec<u32>>,
    /// The columns that the variables' expressions read.
    #[serde(default)]
    inputs: Vec<Input>,
    /// The columns whose labels are one level whenever they differ only in case.
    #[serde(default)]
    ignore_case: Vec<String>,
    /// The variables that are added to the log hazard.
    #[serde(default)]
    offsets: Vec<usize>,
    #[serde(default)]
    groups: Vec<GroupCoding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Variable {
    #[serde(flatten)]
    source: Source,
    case: CaseRule,
    /// What computes it, unless it is a column of the data.
    #[serde(default)]
    expression: Option<Expression>,
    /// Its penalised basis, if it is inside `s()`.
    #[serde(default)]
    spline: Option<Spline>,
}

/// A product of parts, each taken from the variable with that index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct DesignColumn {
    effect: Effect,
    parts: Vec<(usize, Part)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Part {
    Value,
    Log,
    Level(u32),
    /// A column of the variable's spline.
    Basis(u32),
}

impl Coding {
    /// Each design column's name, such as `age`, `log(dose)`, `sex[male]` or `age:sex[male]`.
    pub fn names(&self) -> Vec<String> {
        let name = |column: &DesignColumn| {
            column.parts.iter().map(|part| self.part_name(part)).collect::<Vec<_>>().join(":")
        };
        self.0.columns.iter().map(name).collect()
    }

    fn part_name(&self, &(variable, part): &(usize, Part)) -> String {
        let Variable { source, spline, .. } = &self.0.variables[variable];
        match part {
            Part::Value if spline.is_some() => format!("s({})[linear]", source.name),
            Part::Value => source.name.clone(),
            Part::Log => format!("log({})", source.name),
            Part::Level(level) => source.level_name(level as usize),
            Part::Basis(column) => format!("s({})[{}]", source.name, column + 1),
        }
    }

    /// The term of each design column, such as `sex`, `age:sex` or `s(age)`.
    pub fn terms(&self) -> Vec<String> {
        let name = |&(variable, part): &(usize, Part)| match &self.0.variables[variable] {
            Variable { source, spline: Some(_), .. } => format!("s({})", source.name),
            Variable { source, .. } if part == Part::Log => format!("log({})", source.name),
            Variable { source, .. } => source.name.clone(),
        };
        let parts = |column: &DesignColumn| column.parts.iter().map(name).collect::<Vec<_>>();
        self.0.columns.iter().map(|column| parts(column).join(":")).collect()
    }

    /// The columns and expressions that are added to the log hazard.
    pub fn offsets(&self) -> Vec<&str> {
        self.0.offsets.iter().map(|&variable| self.source(variable).name.as_str()).collect()
    }

    /// Each design column's effect.
    pub fn effects(&self) -> Vec<Effect> {
        self.0.columns.iter().map(|column| column.effect).collect()
    }

    /// Each stratum's name, such as `centre=Oslo, sex=male`; empty without `strata()`.
    pub fn stratum_names(&self) -> Vec<String> {
        self.0.strata.iter().map(|levels| self.stratum_name(levels)).collect()
    }

    /// Each stratum as pairs of a column and its level; empty without `strata()`.
    pub fn stratum_levels(&self) -> Vec<Vec<(&str, &str)>> {
        self.0.strata.iter().map(|levels| self.stratum_pairs(levels).collect()).collect()
    }

    /// The columns that [`Coding::encode`] needs, each once.
    pub fn columns(&self) -> Vec<&str> {
        distinct(self.0.variables.iter().flat_map(|variable| match &variable.expression {
            Some(expression) => expression.columns(),
            None => vec![variable.source.name.as_str()],
        }))
    }

    /// What each of [`Coding::columns`] held in the fitted data. A column that is used both as
    /// a number and as a factor is described by its levels. Strata that an expression defines are
    /// described in place of the columns that it reads.
    pub fn sources(&self) -> Vec<&Source> {
        let mut sources: Vec<&Source> = Vec::new();
        let described = self.0.variables.iter().enumerate().flat_map(|(index, variable)| {
            match variable.expression.as_ref().filter(|_| !self.0.stratifiers.contains(&index)) {
                None => vec![&variable.source],
                Some(expression) => {
                    let (inputs, read) = (self.0.inputs.iter(), expression.columns());
                    let sources = inputs.map(|input| &input.source);
                    sources.filter(|source| read.contains(&source.name.as_str())).collect()
                }
            }
        });
        for source in described {
            match sources.iter_mut().find(|known| known.name == source.name) {
                None => sources.push(source),
                Some(known) if known.levels().is_empty() => *known = source,
                Some(_) => {}
            }
        }
        sources
    }

    /// Leaves out these design columns, which are in increasing order.
    pub(crate) fn remove_columns(&mut self, columns: &[usize]) {
        for &column in columns.iter().rev() {
            self.0.columns.remove(column);
        }
    }

    /// For each design column that marks some level, the variables of its term.
    pub(crate) fn factor_terms(&self) -> Vec<Option<Vec<usize>>> {
        let term = |DesignColumn { parts, .. }: &DesignColumn| {
            let marks_level = parts.iter().any(|(_, part)| matches!(part, Part::Level(_)));
            marks_level.then(|| parts.iter().map(|(variable, _)| *variable).collect())
        };
        self.0.columns.iter().map(term).collect()
    }

    fn source(&self, variable: usize) -> &Source {
        &self.0.variables[variable].source
    }

    fn stratum_pairs(&self, levels: &[u32]) -> impl Iterator<Item = (&str, &str)> {
        self.0.stratifiers.iter().zip(levels).map(|(&variable, &level)| {
            let source = self.source(variable);
            (source.name.as_str(), source.levels()[level as usize].as_str())
        })
    }

    fn stratum_name(&self, levels: &[u32]) -> String {
        let pairs = self.stratum_pairs(levels).map(|(column, level)| format!("{column}={level}"));
        pairs.collect::<Vec<_>>().join(", ")
    }
}

impl TryFrom<Recipe> for Coding {
    type Error = &'static str;

    fn try_from(recipe: Recipe) -> Result<Self, Self::Error> {
        let exists = |variable: usize, part: Part| {
            recipe.variables.get(variable).is_some_and(|variable| match part {
                Part::Level(level) => (level as usize) < variable.source.levels().len(),
                Part::Value | Part::Log => variable.source.levels().is_empty(),
                Part::Basis(column) => variable.spline.as_ref().is_some_and(|spline| {
                    spline.is_consistent() && (column as usize) < spline.len()
                }),
            })
        };
        let column_fits = |DesignColumn { parts, .. }: &DesignColumn| {
            !parts.is_empty() && parts.iter().all(|&(variable, part)| exists(variable, part))
        };
        let stratum_fits = |levels: &Vec<u32>| {
            let mut pairs = recipe.stratifiers.iter().zip(levels);
            levels.len() == recipe.stratifiers.len()
                && pairs.all(|(&variable, &level)| exists(variable, Part::Level(level)))
        };
        let consistent = recipe.variables.iter().all(|variable| variable.source.is_consistent())
            && recipe.inputs.iter().all(|input| input.source.is_consistent())
            && recipe.columns.iter().all(column_fits)
            && recipe.offsets.iter().all(|&variable| exists(variable, Part::Value))
            && recipe
                .groups
                .iter()
                .flat_map(|group| &group.slopes)
                .all(|&(v, part)| exists(v, part))
            && recipe.strata.is_empty() == recipe.stratifiers.is_empty()
            && recipe.strata.is_sorted_by(|a, b| a < b)
            && recipe.strata.iter().all(stratum_fits);
        if consistent { Ok(Self(recipe)) } else { Err("the coding of covariates is inconsistent") }
    }
}

impl From<Coding> for Recipe {
    fn from(coding: Coding) -> Self {
        coding.0
    }
}
