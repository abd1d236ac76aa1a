//! The formula language: `Surv(...) ~ terms`.

mod response;
mod terms;
mod tokens;

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

pub(crate) use response::{Comparison, Event, Literal, Response};
use serde::{Deserialize, Serialize};
pub(crate) use terms::{Atom, Terms, Wrapper};
use thiserror::Error;
pub use tokens::quote_name;
use tokens::{Token, Tokens};

/// How much of a long formula is shown on each side of a fault.
const CONTEXT: usize = 70;

/// A parsed model formula, in R's notation. It is saved and displayed as its text.
///
/// ```
/// use hazbayes_data::Formula;
///
/// let formula: Formula = "Surv(time, status == 2) ~ sex * log(age) + strata(centre)".parse()?;
/// assert_eq!(formula.columns(), ["time", "status", "sex", "age", "centre"]);
/// # Ok::<(), hazbayes_data::FormulaError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Formula {
    text: String,
    pub(crate) response: Response,
    pub(crate) terms: Terms,
}

impl Formula {
    /// Parses a formula. The error points at the place where it goes wrong.
    pub fn parse(text: &str) -> Result<Self, FormulaError> {
        let mut tokens = Tokens::new(text)?;
        let response = response::parse(&mut tokens)?;
        tokens.expect("~", "expected `~` and then the terms; write `~ 1` for none")?;
        let terms = terms::parse(&mut tokens)?;
        if *tokens.peek() != Token::End {
            return Err(tokens.error(
                "expected `+`, `-`, `:`, `*` or `^` between terms. \
                 A name with spaces or symbols goes in backticks",
            ));
        }
        Ok(Self { text: text.trim().to_owned(), response, terms })
    }

    /// The columns that the formula uses, each once, the response's first.
    pub fn columns(&self) -> Vec<&str> {
        let covariates = self.terms.used_atoms().map(|atom| &self.terms.atoms[atom].column);
        let mut columns = Vec::new();
        for column in self.response.columns().into_iter().chain(covariates) {
            if !columns.contains(&column.as_str()) {
                columns.push(column.as_str());
            }
        }
        columns
    }
}

impl FromStr for Formula {
    type Err = FormulaError;

    fn from_str(text: &str) -> Result<Self, FormulaError> {
        Self::parse(text)
    }
}

impl TryFrom<String> for Formula {
    type Error = FormulaError;

    fn try_from(text: String) -> Result<Self, FormulaError> {
        Self::parse(&text)
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.text
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Why some text is not a [`Formula`]. It displays as three lines: the cause, the formula, and
/// carets under the fault.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("in the formula: {problem}\n  {excerpt}\n  {carets}")]
pub struct FormulaError {
    problem: String,
    excerpt: String,
    carets: String,
}

impl FormulaError {
    fn new(text: &str, span: Range<usize>, problem: impl fmt::Display) -> Self {
        let start = text[..span.start].chars().count();
        let width = text[span].chars().count().clamp(1, CONTEXT);
        let indent = start.min(CONTEXT);
        let shown = text.chars().skip(start - indent).take(indent + width + CONTEXT);
        Self {
            problem: problem.to_string(),
            excerpt: shown.map(|c| if c.is_control() { ' ' } else { c }).collect(),
            carets: " ".repeat(indent) + &"^".repeat(width),
        }
    }
}
