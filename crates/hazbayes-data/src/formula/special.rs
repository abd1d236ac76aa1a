//! Terms that are not covariates: `offset(x)`, `s(x)`, `cluster(g)` and `(1 + x | g)`.

use std::ops::Range;

use super::Flaw;
use super::syntax::{Argument, Kind, Link, Syntax};
use super::terms::{Atom, Expanded, Expander, Term, Wrapper};
use crate::Expression;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Special {
    /// The atom that is added to the log hazard.
    Offset(usize),
    /// The atom that has a smooth effect.
    Smooth(usize),
    /// The column that names each row's cluster.
    Cluster(Expression),
    Group(GroupTerm),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GroupTerm {
    /// The columns whose combinations are the levels.
    pub columns: Vec<Expression>,
    /// What joins them in the term's name: `/` or `:`.
    pub joiner: &'static str,
    pub has_intercept: bool,
    /// The atoms on which each level has a slope.
    pub slopes: Vec<usize>,
}

impl Special {
    /// The atoms whose values it needs, in new data too.
    pub fn atoms(&self) -> &[usize] {
        match self {
            Self::Offset(atom) | Self::Smooth(atom) => std::slice::from_ref(atom),
            Self::Cluster(_) => &[],
            Self::Group(term) => &term.slopes,
        }
    }

    /// The columns that label its levels or clusters.
    pub fn labels(&self) -> &[Expression] {
        match self {
            Self::Offset(_) | Self::Smooth(_) => &[],
            Self::Cluster(column) => std::slice::from_ref(column),
            Self::Group(term) => &term.columns,
        }
    }

    fn clashes_with(&self, other: &Self) -> Option<&'static str> {
        match (self, other) {
            (Self::Cluster(_), Self::Cluster(_)) => {
                Some("a formula has one cluster(); keep the one with the larger clusters")
            }
            (Self::Group(a), Self::Group(b)) if a.columns == b.columns => {
                let repeats = (a.has_intercept && b.has_intercept)
                    || a.slopes.iter().any(|slope| b.slopes.contains(slope));
                repeats.then_some(
                    "an earlier term gives these groups the same effect. For a slope that is \
                     independent of the intercept, write (1 | g) + (0 + x | g)",
                )
            }
            _ => None,
        }
    }
}

/// Moves the special terms out of `terms`.
pub(super) fn extract(terms: &mut Vec<Term>, expander: &Expander) -> Result<Vec<Special>, Flaw> {
    let special_in = |term: &Term| {
        term.atoms.iter().find_map(|&atom| match expander.atoms[atom].wrapper {
            Wrapper::Special(index) => Some(&expander.specials[index]),
            _ => None,
        })
    };
    let mut found: Vec<Special> = Vec::new();
    for (term, (special, span)) in terms.iter().filter_map(|t| Some((t, special_in(t)?))) {
        let problem = if term.atoms.len() > 1 {
            Some("this cannot be part of an interaction; add it with `+`")
        } else if term.effect.is_some_and(|effect| effect != crate::Effect::Constant) {
            Some("this cannot change with time; write it outside varying() and dynamic()")
        } else {
            found.iter().find_map(|earlier| earlier.clashes_with(special))
        };
        if let Some(problem) = problem {
            return Err(Flaw::new(span, problem));
        }
        found.push(special.clone());
    }
    terms.retain(|term| special_in(term).is_none());
    Ok(found)
}

impl Expander {
    /// The term of a call, if it is to one of the special functions or a peer's spelling of one.
    pub(super) fn special_call(
        &mut self,
        function: &str,
        arguments: &[Argument],
        call: &Syntax,
    ) -> Result<Option<Vec<Term>>, Flaw> {
        let first = arguments.first().map_or("x".into(), |first| first.value.to_string());
        let problem = match (function, arguments) {
            ("offset" | "s" | "cluster", [Argument { name: None, value, .. }]) => {
                let expression = match function {
                    "cluster" => label_column(value)?,
                    _ => Expression::new(value)?,
                };
                if expression.columns().is_empty() {
                    return Err(value.flaw("expected a column, or an expression of columns"));
                }
                let mut atom = |wrapper| {
                    self.atom(Atom { expression: expression.clone(), wrapper, stratifies: false })
                };
                let special = match function {
                    "offset" => Special::Offset(atom(Wrapper::Offset)),
                    "s" => Special::Smooth(atom(Wrapper::Smooth)),
                    _ => Special::Cluster(expression.clone()),
                };
                return Ok(Some(vec![self.special(special, expression, &call.span)]));
            }
            ("s", _) => "s() takes one column or expression; the smoothness is estimated".into(),
            ("offset" | "cluster", _) => format!("{function}() takes one argument"),
            ("frailty" | "frailty.gamma" | "frailty.gaussian" | "frailty.t", _) => {
                format!("for a frailty, write (1 | {first}); it is log-normal")
            }
            ("pspline" | "ns" | "bs" | "rcs", _) => format!("for a spline, write s({first})"),
            _ => return Ok(None),
        };
        Err(call.flaw(problem))
    }

    /// The terms of `(effects | groups)`. With `||`, the effects are independent.
    pub(super) fn groups(&mut self, bar: &Syntax) -> Expanded {
        let Kind::Chain(effects, links) = &bar.kind else { unreachable!("`|` makes a chain") };
        let [Link { operand: groups, span, .. }] = &links[..] else {
            return Err(Flaw::new(&links[1].span, "a group term has one `|`, as in (1 + x | g)"));
        };
        let (has_intercept, slopes) = self.group_effects(effects)?;
        let (joiner, parts) = match &groups.kind {
            Kind::Chain(first, links) if links.iter().all(|l| matches!(l.operator, "/" | ":")) => {
                let later = links.iter().map(|link| &link.operand);
                (links[0].operator, [&**first].into_iter().chain(later).collect())
            }
            _ => (":", vec![groups]),
        };
        let columns = parts.into_iter().map(label_column).collect::<Result<Vec<_>, _>>()?;
        let depths = if joiner == "/" { 1 } else { columns.len() }..=columns.len();
        let mut sets = vec![(has_intercept, slopes.clone())];
        if span.len() == "||".len() {
            sets = Vec::from_iter(has_intercept.then_some((true, Vec::new())));
            sets.extend(slopes.iter().map(|&slope| (false, vec![slope])));
        }
        let term = |(depth, (has_intercept, slopes)): (usize, (bool, Vec<usize>))| {
            let columns = columns[..depth].to_vec();
            let (first, joiner) = (columns[0].clone(), if depth > 1 { joiner } else { ":" });
            let group = GroupTerm { columns, joiner, has_intercept, slopes };
            self.special(Special::Group(group), first, &bar.span)
        };
        Ok(depths
            .flat_map(|depth| sets.iter().map(move |set| (depth, set.clone())))
            .map(term)
            .collect())
    }

    /// Whether the left side of a group term has an intercept, and the atoms of its slopes.
    fn group_effects(&mut self, effects: &Syntax) -> Result<(bool, Vec<usize>), Flaw> {
        let mut parts = vec![("+", effects)];
        if let (Kind::Chain(first, links), Some("+" | "-")) = (&effects.kind, effects.operator()) {
            parts = vec![("+", &**first)];
            parts.extend(links.iter().map(|link| (link.operator, &link.operand)));
        }
        let (mut has_intercept, mut slopes) = (true, Vec::new());
        for (sign, part) in parts {
            match (sign, &part.kind) {
                ("+", Kind::Number(1.0)) => {}
                ("+", Kind::Number(0.0)) | ("-", Kind::Number(1.0)) => has_intercept = false,
                ("+", Kind::Prefix("-", one)) if matches!(one.kind, Kind::Number(1.0)) => {
                    has_intercept = false;
                }
                ("+", Kind::Name(_) | Kind::Call(..)) => {
                    slopes.extend(self.variable(part, false)?.remove(0).atoms);
                }
                _ => {
                    return Err(part.flaw(
                        "before `|` come 1 and any columns with slopes, as in (1 + x | g). \
                         For `or`, write I(a | b)",
                    ));
                }
            }
        }
        slopes.sort_unstable();
        slopes.dedup();
        if !has_intercept && slopes.is_empty() {
            return Err(effects.flaw("a group term needs an intercept or a slope"));
        }
        Ok((has_intercept, slopes))
    }

    /// A term that stands for a special one, so that it can be repeated and subtracted.
    fn special(&mut self, special: Special, expression: Expression, span: &Range<usize>) -> Term {
        let known = self.specials.iter().position(|(known, _)| *known == special);
        let index = known.unwrap_or_else(|| {
            self.specials.push((special, span.clone()));
            self.specials.len() - 1
        });
        let atom = Atom { expression, wrapper: Wrapper::Special(index), stratifies: false };
        Term { atoms: vec![self.atom(atom)], effect: None }
    }
}

/// A column, perhaps inside `factor()`.
fn label_column(syntax: &Syntax) -> Result<Expression, Flaw> {
    match &syntax.kind {
        Kind::Name(_) => Expression::new(syntax),
        Kind::Call(function, arguments)
            if matches!((function.as_str(), arguments.len()), ("factor" | "as.factor", 1)) =>
        {
            label_column(&arguments[0].value)
        }
        _ => Err(syntax.flaw(
            "expected the column that names the groups. Nested groups are (1 | a/b), crossed ones \
             (1 | a) + (1 | b), and `or` is I(a | b)",
        )),
    }
}
