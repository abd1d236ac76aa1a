//! The formula language: `Surv(...) ~ terms`.

mod response;
mod special;
pub(crate) mod syntax;
mod terms;
mod tokens;

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

pub(crate) use response::Response;
use serde::{Deserialize, Serialize};
pub(crate) use special::{GroupTerm, Special};
pub(crate) use terms::{Atom, Term, Terms, Wrapper};
use thiserror::Error;
pub(crate) use tokens::Tokens;
pub use tokens::quote_name;

use crate::Expression;
use syntax::Syntax;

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
    /// With several kinds of event, what says which kind ended each row.
    pub(crate) cause: Option<Expression>,
    pub(crate) terms: Terms,
}

impl Formula {
    /// Parses a formula. The error points at the place where it goes wrong.
    pub fn parse(text: &str) -> Result<Self, FormulaError> {
        let read = || {
            let mut tokens = Tokens::new(text, &[])?;
            let (response, cause) = response::read(&Syntax::parse(&mut tokens)?)?;
            tokens.expect("~", "expected `~` and then the terms; write `~ 1` for none")?;
            let terms = Syntax::parse(&mut tokens)?;
            tokens.expect_end()?;
            Ok(Self { text: text.trim().to_owned(), response, cause, terms: terms::read(&terms)? })
        };
        read().map_err(|flaw| FormulaError::new("formula", text, flaw))
    }

    /// Whether it has several kinds of event, by `type="mstate"` or `cause=`.
    pub fn has_states(&self) -> bool {
        self.cause.is_some()
    }

    /// The same response with other terms. A leading `.` stands for this formula's own.
    pub fn with_terms(&self, terms: &str) -> Result<Self, FormulaError> {
        // A tilde may also stand in a quoted name or value, where the text before it cannot parse.
        let mut sides = self.text.match_indices('~').map(|(at, _)| self.text.split_at(at + 1));
        let sides = sides.find(|(response, _)| Self::parse(&format!("{response} 1")).is_ok());
        let (response, own) = sides.expect("a formula has a response");
        let terms = terms.trim().trim_start_matches('~').trim_start();
        match terms.strip_prefix('.').filter(|rest| !rest.starts_with(char::is_alphanumeric)) {
            Some(rest) => Self::parse(&format!("{response}{own}{rest}")),
            None => Self::parse(&format!("{response} {terms}")),
        }
    }

    /// The columns that the formula uses, each once, the response's first.
    pub fn columns(&self) -> Vec<&str> {
        distinct(self.expressions().into_iter().flat_map(Expression::columns))
    }

    /// Every column and expression whose values the formula needs, the response's first.
    pub(crate) fn expressions(&self) -> Vec<&Expression> {
        let covariates = self.terms.used_atoms().map(|atom| &self.terms.atoms[atom].expression);
        let terms = covariates.chain(self.terms.specials.iter().flat_map(Special::labels));
        self.response.expressions().into_iter().chain(&self.cause).chain(terms).collect()
    }
}

/// Each name once, in order of first appearance.
pub(crate) fn distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    names.into_iter().filter(|name| seen.insert(*name)).collect()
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

/// What is wrong with a formula or an expression, and where in its text.
#[derive(Clone, Debug)]
pub(crate) struct Flaw {
    span: Range<usize>,
    problem: String,
}

impl Flaw {
    pub fn new(span: &Range<usize>, problem: impl fmt::Display) -> Self {
        Self { span: span.clone(), problem: problem.to_string() }
    }
}

/// Why some text is not a [`Formula`] or an [`Expression`]. It displays as three lines: the cause,
/// the text, and carets under the fault.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("in the {kind}: {problem}\n  {excerpt}\n  {carets}")]
pub struct FormulaError {
    kind: &'static str,
    problem: String,
    excerpt: String,
    carets: String,
}

impl FormulaError {
    pub(crate) fn new(kind: &'static str, text: &str, Flaw { span, problem }: Flaw) -> Self {
        let start = text[..span.start].chars().count();
        let width = text[span].chars().count().clamp(1, CONTEXT);
        let indent = start.min(CONTEXT);
        let shown = text.chars().skip(start - indent).take(indent + width + CONTEXT);
        Self {
            kind,
            problem,
            excerpt: shown.map(|c| if c.is_control() { ' ' } else { c }).collect(),
            carets: " ".repeat(indent) + &"^".repeat(width),
        }
    }
}
