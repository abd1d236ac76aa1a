//! Which trees are expressions that can be computed.

use super::functions::FUNCTIONS;
use crate::formula::Flaw;
use crate::formula::syntax::{Argument, Kind, Link, Syntax};

/// The most whole numbers that `a:b` may stand for.
const LONGEST_RANGE: f64 = 10_000.0;

/// A value written in an expression.
#[derive(Clone, Copy, Debug)]
pub(super) enum Constant<'a> {
    Number(f64),
    Text(&'a str),
}

pub(super) fn check(syntax: &Syntax) -> Result<(), Flaw> {
    match &syntax.kind {
        Kind::Number(_) | Kind::Text(_) | Kind::Logical(_) | Kind::Name(_) => Ok(()),
        Kind::Prefix(_, inner) | Kind::Parentheses(inner) => check(inner),
        Kind::Chain(first, links) => {
            check(first)?;
            links.iter().try_for_each(|Link { operator, span, operand }| match *operator {
                "%in%" => members(operand).map(drop),
                ":" => Err(Flaw::new(span, "`:` gives a range only after %in%")),
                _ => check(operand),
            })
        }
        Kind::Call(name, arguments) => check_call(name, arguments, syntax),
    }
}

fn check_call(name: &str, arguments: &[Argument], call: &Syntax) -> Result<(), Flaw> {
    let Some((_, counts)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
        let names: Vec<&str> = FUNCTIONS.iter().map(|(name, _)| *name).collect();
        return Err(call.flaw(match name {
            "c" => "c() lists values only after %in%".to_owned(),
            _ => format!("this cannot be computed here. The functions are {}", names.join(", ")),
        }));
    };
    for (position, Argument { name: label, span, value }) in arguments.iter().enumerate() {
        match (name, label.as_deref(), &value.kind) {
            (_, None, _) => {}
            ("log", Some("base"), _) | ("round", Some("digits"), _) if position == 1 => {}
            ("pmin" | "pmax", Some("na.rm"), Kind::Logical(Some(_)))
                if position > 0 && position + 1 == arguments.len() => {}
            _ => {
                let problem = format!("{name}() takes no such argument. To compare, write `==`");
                return Err(Flaw::new(span, problem));
            }
        }
        check(value)?;
    }
    if counts.contains(&arguments.len()) {
        return Ok(());
    }
    Err(call.flaw(format!("{name}() cannot take {} arguments", arguments.len())))
}

/// The values on the right of `%in%`. `NA` is the number NaN.
pub(super) fn members(syntax: &Syntax) -> Result<Vec<Constant<'_>>, Flaw> {
    let flaw = || syntax.flaw("after %in% come values, as in c(\"III\", \"IV\") or 1:3");
    let syntax = syntax.bare();
    match &syntax.kind {
        Kind::Text(text) => Ok(vec![Constant::Text(text)]),
        Kind::Call(name, arguments) if name == "c" => {
            let lists = arguments.iter().map(|argument| members(&argument.value));
            Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
        }
        Kind::Chain(first, links) if links.len() == 1 && links[0].operator == ":" => {
            let (from, to) = number(first).zip(number(&links[0].operand)).ok_or_else(flaw)?;
            if !(0.0..LONGEST_RANGE).contains(&(to - from)) {
                let problem = format!("a range must rise, by less than {LONGEST_RANGE}");
                return Err(syntax.flaw(problem));
            }
            Ok((0..=(to - from) as u32).map(|i| Constant::Number(from + f64::from(i))).collect())
        }
        _ => Ok(vec![Constant::Number(number(syntax).ok_or_else(flaw)?)]),
    }
}

fn number(syntax: &Syntax) -> Option<f64> {
    match &syntax.bare().kind {
        Kind::Number(number) => Some(*number),
        Kind::Logical(truth) => Some(truth.map_or(f64::NAN, f64::from)),
        Kind::Prefix("-", inner) => number(inner).map(|number| -number),
        _ => None,
    }
}
