//! The left side of a formula: `Surv(...)`.

use super::Flaw;
use super::syntax::{Argument, Kind, Syntax};
use crate::Expression;

const FORMS: &str = "Surv(time, event), Surv(entry, exit, event), \
                     Surv(time, cause, type=\"mstate\") or \
                     Surv(left, right, type=\"interval2\")";

/// What says when each row was at risk and what became of it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Response {
    Followed { entry: Option<Expression>, exit: Expression, event: Expression },
    Interval { entry: Option<Expression>, left: Expression, right: Expression },
}

impl Response {
    pub(crate) fn expressions(&self) -> Vec<&Expression> {
        let (entry, rest) = match self {
            Self::Followed { entry, exit, event } => (entry, [exit, event]),
            Self::Interval { entry, left, right } => (entry, [left, right]),
        };
        entry.iter().chain(rest).collect()
    }
}

/// The response, and with several kinds of event, what says which kind ended each row.
pub(super) fn read(surv: &Syntax) -> Result<(Response, Option<Expression>), Flaw> {
    let arguments = match &surv.kind {
        Kind::Call(name, arguments) if name == "Surv" => arguments,
        _ => return Err(surv.flaw(format!("a formula starts with {FORMS}"))),
    };
    let mut unnamed = Vec::new();
    let [mut time, mut time2, mut event, mut entry, mut kind, mut cause] = [None; 6];
    for Argument { name, span, value } in arguments {
        let place = match name.as_deref() {
            None => {
                unnamed.push(value);
                continue;
            }
            Some("time") => &mut time,
            Some("time2") => &mut time2,
            Some("event") => &mut event,
            Some("entry") => &mut entry,
            Some("type") => &mut kind,
            Some("cause") => &mut cause,
            Some(_) => {
                let problem = "Surv() names only time, time2, event, entry, type and cause. \
                               To compare, write `==`";
                return Err(Flaw::new(span, problem));
            }
        };
        if place.replace(value).is_some() {
            return Err(Flaw::new(span, "this argument is given twice"));
        }
    }

    // As in R, unnamed arguments fill the places that named ones leave.
    let mut unnamed = unnamed.into_iter();
    let placed = [time, time2, event].map(|named| named.or_else(|| unnamed.next()));
    let placed: Vec<&Syntax> = placed.into_iter().flatten().chain(unnamed).collect();
    let entry = entry.map(read_time).transpose()?;
    let kind = kind.map(censoring_type).transpose()?;
    let cause = match (kind, cause) {
        (Some("interval2"), _) => cause,
        (_, Some(cause)) => {
            let problem = "`cause` goes with type=\"interval2\". \
                           With known times, write Surv(time, cause, type=\"mstate\")";
            return Err(cause.flaw(problem));
        }
        (Some("mstate"), None) => placed.last().copied(),
        _ => None,
    };
    let response = match (kind, &placed[..]) {
        (Some("interval2"), [left, right]) => {
            Ok(Response::Interval { entry, left: read_time(left)?, right: read_time(right)? })
        }
        (None | Some("right" | "mstate"), [exit, event]) => {
            Ok(Response::Followed { entry, exit: read_time(exit)?, event: Expression::new(event)? })
        }
        (None | Some("counting" | "mstate"), [start, exit, event]) if entry.is_none() => {
            let entry = Some(read_time(start)?);
            Ok(Response::Followed { entry, exit: read_time(exit)?, event: Expression::new(event)? })
        }
        _ => Err(surv.flaw(format!("these arguments fit none of {FORMS}"))),
    };
    Ok((response?, cause.map(Expression::new).transpose()?))
}

fn read_time(syntax: &Syntax) -> Result<Expression, Flaw> {
    let time = Expression::new(syntax)?;
    if time.is_condition() {
        return Err(syntax.flaw("a time is expected here, not a comparison"));
    }
    Ok(time)
}

fn censoring_type(syntax: &Syntax) -> Result<&str, Flaw> {
    // A shell often strips the quotes, so a bare word will do.
    match &syntax.kind {
        Kind::Text(kind) | Kind::Name(kind)
            if matches!(kind.as_str(), "interval2" | "right" | "counting" | "mstate") =>
        {
            Ok(kind)
        }
        _ => Err(syntax.flaw(
            "for left- or interval-censored data, the type is \"interval2\"; \
             for several kinds of event it is \"mstate\"",
        )),
    }
}
