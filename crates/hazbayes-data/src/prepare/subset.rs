//! Choosing rows by a condition.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::expression::Evaluator;
use crate::{Expression, InputError, Table};

/// A condition on rows, and what it left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subset {
    /// The condition.
    pub condition: Expression,
    /// The number of rows where it is false.
    pub excluded: usize,
    /// The number of rows where it is missing, which are left out too.
    pub undecided: usize,
}

impl Subset {
    /// The rows that meet a condition, and an account of the rest.
    pub(super) fn choose(
        table: &Table,
        condition: &Expression,
        evaluator: &mut Evaluator,
    ) -> Result<(Vec<usize>, Self), InputError> {
        let truths = evaluator.condition(condition)?;
        let rows: Vec<usize> = (0..truths.len()).filter(|&row| truths[row] == 1.0).collect();
        if rows.is_empty() {
            return Err(table.error(format!("no row meets the subset's condition, {condition}")));
        }
        let undecided = truths.iter().filter(|truth| truth.is_nan()).count();
        let excluded = truths.len() - rows.len() - undecided;
        Ok((rows, Self { condition: condition.clone(), excluded, undecided }))
    }
}

impl fmt::Display for Subset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { condition, excluded, undecided } = self;
        let plural = if *excluded == 1 { "" } else { "s" };
        write!(f, "The subset {condition} leaves out {excluded} row{plural}")?;
        if *undecided > 0 {
            write!(f, ", and {undecided} more where it is missing")?;
        }
        f.write_str(".")
    }
}
