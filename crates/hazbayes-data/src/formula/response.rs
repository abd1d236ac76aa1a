//! The left side of a formula: `Surv(...)`.

use super::FormulaError;
use super::tokens::{Token, Tokens};

const FORMS: &str = "Surv(time, event), Surv(entry, exit, event) or \
                     Surv(left, right, type=\"interval2\")";

/// The columns that say when each row was at risk and what became of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Response {
    Followed { entry: Option<String>, exit: String, event: Event },
    Interval { entry: Option<String>, left: String, right: String },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub column: String,
    pub test: Option<(Comparison, Literal)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Number(f64),
    Text(String),
}

impl Response {
    pub(crate) fn columns(&self) -> Vec<&String> {
        let (entry, rest) = match self {
            Self::Followed { entry, exit, event } => (entry, [exit, &event.column]),
            Self::Interval { entry, left, right } => (entry, [left, right]),
        };
        entry.iter().chain(rest).collect()
    }
}

/// A column or a comparison, and where it starts.
type Argument = (Event, usize);

pub(super) fn parse(tokens: &mut Tokens) -> Result<Response, FormulaError> {
    if tokens.eat_name_before("(").as_deref() != Some("Surv") {
        return Err(tokens.error_at(0, format!("a formula starts with {FORMS}")));
    }
    let mut unnamed = Vec::new();
    let [mut time, mut time2, mut event, mut entry] = [const { None }; 4];
    let mut kind = None;
    loop {
        let mark = tokens.mark();
        let repeated = match tokens.eat_name_before("=").as_deref() {
            None => {
                unnamed.push(argument(tokens)?);
                false
            }
            Some("time") => time.replace(argument(tokens)?).is_some(),
            Some("time2") => time2.replace(argument(tokens)?).is_some(),
            Some("event") => event.replace(argument(tokens)?).is_some(),
            Some("entry") => entry.replace(argument(tokens)?).is_some(),
            Some("type") => kind.replace(censoring_type(tokens)?).is_some(),
            Some(_) => {
                let problem = "Surv() names only time, time2, event, entry and type. \
                               To compare, write `==`";
                return Err(tokens.error_at(mark, problem));
            }
        };
        if repeated {
            return Err(tokens.error_at(mark, "this argument is given twice"));
        }
        if !tokens.eat(",") {
            break;
        }
    }
    let problem = "expected `,` or `)`. Surv() takes columns, and a comparison such as \
                   `status == 0` for the event. A name with spaces or symbols goes in backticks";
    tokens.expect(")", problem)?;

    // As in R, unnamed arguments fill the places that named ones leave.
    let mut unnamed = unnamed.into_iter();
    let placed = [time, time2, event].map(|named| named.or_else(|| unnamed.next()));
    let arguments: Vec<Argument> = placed.into_iter().flatten().chain(unnamed).collect();
    let column = |(Event { column, test }, mark): &Argument| match test {
        None => Ok(column.clone()),
        Some(_) => Err(tokens.error_at(*mark, "a time is expected here, not a comparison")),
    };
    let entry = entry.as_ref().map(column).transpose()?;
    match (kind.as_deref(), &arguments[..]) {
        (Some("interval2"), [left, right]) => {
            Ok(Response::Interval { entry, left: column(left)?, right: column(right)? })
        }
        (None | Some("right"), [exit, (event, _)]) => {
            Ok(Response::Followed { entry, exit: column(exit)?, event: event.clone() })
        }
        (None | Some("counting"), [start, exit, (event, _)]) if entry.is_none() => {
            let entry = Some(column(start)?);
            Ok(Response::Followed { entry, exit: column(exit)?, event: event.clone() })
        }
        _ => Err(tokens.error_at(0, format!("these arguments fit none of {FORMS}"))),
    }
}

fn censoring_type(tokens: &mut Tokens) -> Result<String, FormulaError> {
    // A shell often strips the quotes, so a bare word will do.
    match tokens.peek().clone() {
        Token::Text(kind) | Token::Name(kind)
            if matches!(kind.as_str(), "interval2" | "right" | "counting") =>
        {
            tokens.advance();
            Ok(kind)
        }
        _ => Err(tokens.error("for left- or interval-censored data, the type is \"interval2\"")),
    }
}

fn argument(tokens: &mut Tokens) -> Result<Argument, FormulaError> {
    let mark = tokens.mark();
    if matches!(tokens.peek(), Token::Number(_)) {
        let problem = "expected a column name. For an event coded 0, write `column == 0`";
        return Err(tokens.error(problem));
    }
    let column = tokens.column()?;
    let comparisons = [
        ("==", Comparison::Equal),
        ("!=", Comparison::NotEqual),
        ("<", Comparison::Less),
        ("<=", Comparison::AtMost),
        (">", Comparison::Greater),
        (">=", Comparison::AtLeast),
    ];
    let test = match comparisons.into_iter().find(|(symbol, _)| tokens.eat(symbol)) {
        Some((_, comparison)) => Some((comparison, literal(tokens, comparison)?)),
        None => None,
    };
    Ok((Event { column, test }, mark))
}

fn literal(tokens: &mut Tokens, comparison: Comparison) -> Result<Literal, FormulaError> {
    let negative = tokens.eat("-");
    let takes_text = !negative && matches!(comparison, Comparison::Equal | Comparison::NotEqual);
    let literal = match tokens.peek().clone() {
        Token::Number(number) => Literal::Number(if negative { -number } else { number }),
        Token::Text(text) | Token::Name(text) if takes_text => Literal::Text(text),
        _ if takes_text => return Err(tokens.error("expected a number, or text in quotes")),
        _ => return Err(tokens.error("expected a number")),
    };
    tokens.advance();
    Ok(literal)
}
