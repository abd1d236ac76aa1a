//! The one grammar of formulas and expressions: R's operators and calls, as a tree.
//!
//! The tree gives nothing a meaning. Responses, terms and expressions each read it their own way.

use std::fmt::{self, Display};
use std::ops::Range;

use super::Flaw;
use super::tokens::{Token, Tokens, quote_name};
use crate::MAX_FORMULA_DEPTH;

pub(crate) const COMPARISONS: &[&str] = &["==", "!=", "<", "<=", ">", ">="];
/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 8] =
    [&["|"], &["&"], COMPARISONS, &["+", "-"], &["*", "/"], &["%in%", "%%", "%/%"], &[":"], &["^"]];
const COMPARISON: usize = 2;
const POWER: usize = 7;

/// A node of the tree. It displays as R's `deparse` would write it.
#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub kind: Kind,
    /// Where its first token is in the text.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Number(f64),
    Text(String),
    Logical(Option<bool>),
    Name(String),
    /// `-x`, `+x` or `!x`.
    Prefix(&'static str, Box<Syntax>),
    /// Operators of one precedence, applied from the left. A long sum makes the tree no deeper.
    Chain(Box<Syntax>, Vec<Link>),
    Call(String, Vec<Argument>),
    Parentheses(Box<Syntax>),
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub operator: &'static str,
    /// Where the operator is in the text.
    pub span: Range<usize>,
    pub operand: Syntax,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub name: Option<String>,
    /// Where the name is in the text, or else the value.
    pub span: Range<usize>,
    pub value: Syntax,
}

impl Syntax {
    /// Reads as many tokens as make one tree.
    pub fn parse(tokens: &mut Tokens) -> Result<Self, Flaw> {
        Parser { tokens, depth: 0 }.level(0)
    }

    pub fn flaw(&self, problem: impl Display) -> Flaw {
        Flaw::new(&self.span, problem)
    }

    /// The first operator, if this is a chain.
    pub fn operator(&self) -> Option<&'static str> {
        let Kind::Chain(_, links) = &self.kind else { return None };
        Some(links[0].operator)
    }

    /// What is inside any parentheses and `I()`.
    pub fn bare(&self) -> &Self {
        match &self.kind {
            Kind::Parentheses(inner) => inner.bare(),
            Kind::Call(name, arguments) if name == "I" && arguments.len() == 1 => {
                arguments[0].value.bare()
            }
            _ => self,
        }
    }

    /// Calls `visit` on this node and on all below it, in the order of the text.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match &self.kind {
            Kind::Prefix(_, inner) | Kind::Parentheses(inner) => inner.walk(visit),
            Kind::Chain(first, links) => {
                first.walk(visit);
                links.iter().for_each(|link| link.operand.walk(visit));
            }
            Kind::Call(_, arguments) => arguments.iter().for_each(|a| a.value.walk(visit)),
            Kind::Number(_) | Kind::Text(_) | Kind::Logical(_) | Kind::Name(_) => {}
        }
    }
}

struct Parser<'a> {
    tokens: &'a mut Tokens,
    depth: usize,
}

impl Parser<'_> {
    fn level(&mut self, level: usize) -> Result<Syntax, Flaw> {
        let Some(operators) = LEVELS.get(level) else { return self.primary() };
        let first = self.level(level + 1)?;
        let mut links = Vec::new();
        loop {
            let span = self.tokens.span();
            let Some(operator) = operators.iter().find(|symbol| self.tokens.eat(symbol)) else {
                break;
            };
            if level == COMPARISON && !links.is_empty() {
                return Err(Flaw::new(&span, "join two comparisons with `&`, as in a < x & x < b"));
            }
            let operand = if level == POWER { self.nested(POWER) } else { self.level(level + 1) }?;
            links.push(Link { operator, span, operand });
        }
        if links.is_empty() {
            return Ok(first);
        }
        Ok(Syntax { span: first.span.clone(), kind: Kind::Chain(Box::new(first), links) })
    }

    fn nested(&mut self, level: usize) -> Result<Syntax, Flaw> {
        if self.depth == MAX_FORMULA_DEPTH {
            let problem = format!("this nests deeper than the limit of {MAX_FORMULA_DEPTH}");
            return Err(self.tokens.flaw(problem));
        }
        self.depth += 1;
        let syntax = self.level(level);
        self.depth -= 1;
        syntax
    }

    fn primary(&mut self) -> Result<Syntax, Flaw> {
        let span = self.tokens.span();
        if let Some(function) = self.tokens.eat_name_before("(") {
            return Ok(Syntax { kind: Kind::Call(function, self.arguments()?), span });
        }
        let token = self.tokens.peek().clone();
        self.tokens.advance();
        let kind = match token {
            Token::Number(number) => Kind::Number(number),
            Token::Text(text) => Kind::Text(text),
            Token::Logical(truth) => Kind::Logical(truth),
            Token::Name(name) if name == "." => {
                return Err(Flaw::new(
                    &span,
                    "`.` for all other columns is not supported; name them",
                ));
            }
            Token::Name(name) if !name.is_empty() => Kind::Name(name),
            Token::Symbol("!") => Kind::Prefix("!", Box::new(self.nested(COMPARISON)?)),
            Token::Symbol(sign @ ("-" | "+")) => Kind::Prefix(sign, Box::new(self.nested(POWER)?)),
            Token::Symbol("(") => {
                let inner = self.nested(0)?;
                self.close("expected `)`")?;
                Kind::Parentheses(Box::new(inner))
            }
            _ => return Err(Flaw::new(&span, "expected a column name or a value")),
        };
        Ok(Syntax { kind, span })
    }

    fn arguments(&mut self) -> Result<Vec<Argument>, Flaw> {
        let mut arguments = Vec::new();
        if self.tokens.eat(")") {
            return Ok(arguments);
        }
        loop {
            let (span, name) = (self.tokens.span(), self.tokens.eat_name_before("="));
            arguments.push(Argument { name, span, value: self.nested(0)? });
            if !self.tokens.eat(",") {
                return self.close("expected `,` or `)`").map(|()| arguments);
            }
        }
    }

    fn close(&mut self, expected: &str) -> Result<(), Flaw> {
        let advice = match self.tokens.peek() {
            Token::Symbol("=") => "To compare, write `==`",
            _ => "A name with spaces or symbols goes in backticks",
        };
        self.tokens.expect(")", &format!("{expected}. {advice}"))
    }
}

impl Display for Syntax {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Number(number) if number.is_infinite() => f.write_str("Inf"),
            Kind::Number(number) if *number == 0.0 || (1e-6..1e15).contains(number) => {
                write!(f, "{number}")
            }
            Kind::Number(number) => write!(f, "{number:e}"),
            Kind::Text(text) => {
                write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
            }
            Kind::Logical(None) => f.write_str("NA"),
            Kind::Logical(Some(truth)) => f.write_str(if *truth { "TRUE" } else { "FALSE" }),
            Kind::Name(name) => f.write_str(&quote_name(name)),
            Kind::Prefix(operator, inner) => write!(f, "{operator}{inner}"),
            Kind::Parentheses(inner) => write!(f, "({inner})"),
            Kind::Chain(first, links) => {
                write!(f, "{first}")?;
                links.iter().try_for_each(|Link { operator, operand, .. }| match *operator {
                    "/" | "^" | ":" | "%%" | "%/%" => write!(f, "{operator}{operand}"),
                    _ => write!(f, " {operator} {operand}"),
                })
            }
            Kind::Call(function, arguments) => {
                let written = |Argument { name, value, .. }: &Argument| match name {
                    Some(name) => format!("{} = {value}", quote_name(name)),
                    None => value.to_string(),
                };
                let arguments: Vec<String> = arguments.iter().map(written).collect();
                write!(f, "{}({})", quote_name(function), arguments.join(", "))
            }
        }
    }
}
