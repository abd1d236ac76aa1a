//! Expressions over a table's columns, in R's notation and with R's rules for missing values.

mod check;
mod evaluate;
mod functions;
mod operators;
mod value;

use std::fmt;
use std::str::FromStr;

pub(crate) use evaluate::Evaluator;
use serde::{Deserialize, Serialize};
pub(crate) use value::{Type, Value};

use crate::formula::syntax::{COMPARISONS, Kind, Syntax};
use crate::formula::{Flaw, Tokens, distinct};
use crate::{FormulaError, InputError, PrepareOptions, Table};

/// Arithmetic, comparisons and logic on named columns. It is saved and displayed as its text, spaced
/// as R would space it.
///
/// ```
/// use hazbayes_data::{Column, Expression, Table};
///
/// let table = Table::new("trial", [("age", Column::numeric(vec![45.0, 70.0]))])?;
/// let older: Expression = "age / 10>6".parse()?;
/// assert_eq!(older.to_string(), "age/10 > 6");
/// assert_eq!(older.evaluate(&table)?, [0.0, 1.0]);
/// # Ok::<(), hazbayes_data::InputError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expression {
    text: String,
    syntax: Syntax,
}

impl Expression {
    /// Parses an expression. The error points at the place where it goes wrong.
    pub fn parse(text: &str) -> Result<Self, FormulaError> {
        Self::parse_with_names(text, &[])
    }

    /// As [`Expression::parse`], where `names` such as `sex[male]` or `log(age)` need no backticks.
    pub fn parse_with_names(text: &str, names: &[&str]) -> Result<Self, FormulaError> {
        let read = || {
            let mut tokens = Tokens::new(text, names)?;
            let syntax = Syntax::parse(&mut tokens)?;
            tokens.expect_end()?;
            Self::new(&syntax)
        };
        read().map_err(|flaw| FormulaError::new("expression", text, flaw))
    }

    /// A part of a formula's tree, if all that it calls and does can be computed.
    pub(crate) fn new(syntax: &Syntax) -> Result<Self, Flaw> {
        check::check(syntax)?;
        Ok(Self { text: syntax.to_string(), syntax: syntax.clone() })
    }

    /// The column's name, if the expression is only that.
    pub fn as_column(&self) -> Option<&str> {
        if let Kind::Name(name) = &self.syntax.kind { Some(name) } else { None }
    }

    /// What its values are called: the column's name without backticks, or else its text.
    pub fn name(&self) -> &str {
        self.as_column().unwrap_or(&self.text)
    }

    /// The columns that it reads, each once.
    pub fn columns(&self) -> Vec<&str> {
        columns_in(&self.syntax)
    }

    /// The columns whose values it takes as they come. `I(x)` vouches for those of `x`, and so does
    /// an expression that singles out a code, as `ifelse(x == 999, NA, x)` does.
    pub(crate) fn unscreened_columns(&self) -> Vec<&str> {
        let (mut columns, mut screens) = (self.columns(), false);
        self.syntax.walk(&mut |node| match (&node.kind, &node.bare().kind) {
            (Kind::Call(..), Kind::Name(vouched)) => columns.retain(|name| name != vouched),
            (Kind::Logical(None), _) => screens = true,
            (Kind::Call(function, _), _) => screens |= function == "ifelse",
            _ => screens |= matches!(node.operator(), Some("==" | "!=" | "%in%")),
        });
        if screens { Vec::new() } else { columns }
    }

    /// Whether it is true or false, whatever the columns hold.
    pub fn is_condition(&self) -> bool {
        let syntax = self.syntax.bare();
        match (&syntax.kind, syntax.operator()) {
            (Kind::Logical(_) | Kind::Prefix("!", _), _) | (_, Some("&" | "|")) => true,
            (Kind::Call(function, _), _) => function == "is.na",
            (Kind::Chain(_, links), Some(operator)) => {
                COMPARISONS.contains(&operator) || links[links.len() - 1].operator == "%in%"
            }
            _ => false,
        }
    }

    /// Its value in each row, as a number: true is 1, false is 0 and missing is NaN.
    pub fn evaluate(&self, table: &Table) -> Result<Vec<f64>, InputError> {
        let options = PrepareOptions::default();
        Evaluator::new(table, &options).numbers(&self.syntax)
    }
}

fn columns_in(syntax: &Syntax) -> Vec<&str> {
    let mut names = Vec::new();
    syntax.walk(&mut |node| {
        if let Kind::Name(name) = &node.kind {
            names.push(name.as_str());
        }
    });
    distinct(names)
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl FromStr for Expression {
    type Err = FormulaError;

    fn from_str(text: &str) -> Result<Self, FormulaError> {
        Self::parse(text)
    }
}

impl TryFrom<String> for Expression {
    type Error = FormulaError;

    fn try_from(text: String) -> Result<Self, FormulaError> {
        Self::parse(&text)
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.text
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
