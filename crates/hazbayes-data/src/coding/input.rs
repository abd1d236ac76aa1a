//! The columns that a formula's expressions read, so that new data are read in the same way.

use serde::{Deserialize, Serialize};

use super::encode::known_levels;
use super::{Source, SourceKind};
use crate::expression::{Type, Value};
use crate::table::{CaseRule, MOST_UNDECLARED_LEVELS, Values, spell_date};
use crate::{InputError, Table};

/// A column that an expression reads. Unlike a variable, it may have missing values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    #[serde(flatten)]
    pub source: Source,
    /// Whether its labels were too many to keep, so that new data may have any.
    open: bool,
}

impl Input {
    /// Describes these rows of a column.
    pub(super) fn describe(
        table: &Table,
        name: &str,
        rows: &[usize],
        weights: &[f64],
    ) -> Result<Self, InputError> {
        let Value { kind, data } = table.value(name, CaseRule::Keep, &mut Vec::new())?;
        let pairs = rows.iter().map(|&row| data[row]).zip(weights);
        let (mut data, mut weights): (Vec<f64>, Vec<f64>) =
            pairs.filter(|(x, _)| x.is_finite()).unzip();
        if data.is_empty() {
            (data, weights) = (vec![0.0], vec![1.0]);
        }
        let is_date = kind == Type::Date;
        let values = match kind {
            Type::Label(..) => Values::Levels(Value::new(kind, data).to_levels()),
            _ => Values::Numbers(data),
        };
        let (mut source, mut open) = (Source::describe(name, &values, &weights), false);
        match &mut source.kind {
            SourceKind::Numeric { quartiles, .. } if is_date => {
                source.kind =
                    SourceKind::Dates { quartiles: quartiles.map(|x| spell_date(x.floor())) };
            }
            SourceKind::Factor { levels, counts } if levels.len() > MOST_UNDECLARED_LEVELS => {
                let commonest = (0..counts.len()).max_by(|&a, &b| counts[a].total_cmp(&counts[b]));
                let level = commonest.unwrap_or(0);
                (*levels, *counts, open) = (vec![levels[level].clone()], vec![counts[level]], true);
            }
            _ => {}
        }
        Ok(Self { source, open })
    }

    /// This column of new data, as the type that it had in the fit.
    pub fn read(&self, table: &Table, case: CaseRule) -> Result<Value, InputError> {
        let name = &self.source.name;
        Ok(match &self.source.kind {
            SourceKind::Numeric { .. } => Value::new(Type::Number, table.numbers(name)?),
            SourceKind::Dates { .. } => Value::new(Type::Date, table.dates(name)?),
            SourceKind::Factor { levels, .. } => {
                if !self.open {
                    known_levels(table, name, levels, case)?;
                }
                Value::of_levels(table.levels(name, case, &mut Vec::new())?)
            }
        })
    }
}
