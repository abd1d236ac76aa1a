//! The right side of a formula, expanded into terms as R does.

use std::ops::Range;

use super::Flaw;
use super::special::{self, Special};
use super::syntax::{Argument, Kind, Link, Syntax};
use crate::{Effect, Expression, MAX_DESIGN_COLUMNS};

/// How an atom's values enter the design.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrapper {
    None,
    Log,
    Factor,
    Offset,
    Smooth,
    /// Not values, but the place of the special term with this index while terms are expanded.
    Special(usize),
}

/// One column or expression as the formula uses it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Atom {
    pub expression: Expression,
    pub wrapper: Wrapper,
    pub stratifies: bool,
}

/// A product of atoms, which are held as increasing indices. The empty product is the `1`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Term {
    pub atoms: Vec<usize>,
    pub effect: Option<Effect>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Terms {
    /// In order of first appearance.
    pub atoms: Vec<Atom>,
    /// Main effects first, then interactions by their order.
    pub covariates: Vec<Term>,
    pub strata: Vec<usize>,
    pub specials: Vec<Special>,
}

impl Terms {
    /// The atoms that are left once terms have been subtracted.
    pub(crate) fn used_atoms(&self) -> impl Iterator<Item = usize> {
        let is_special = |atom| self.specials.iter().any(|term| term.atoms().contains(&atom));
        (0..self.atoms.len()).filter(move |&atom| {
            self.strata.contains(&atom) || self.covaries(atom) || is_special(atom)
        })
    }

    pub(crate) fn covaries(&self, atom: usize) -> bool {
        self.covariates.iter().any(|term| term.atoms.contains(&atom))
    }
}

pub(super) fn read(syntax: &Syntax) -> Result<Terms, Flaw> {
    let mut expander = Expander::default();
    let mut terms = expander.terms(syntax)?;
    terms.retain(|term| !term.atoms.is_empty());
    let specials = special::extract(&mut terms, &expander)?;
    let atoms = expander.atoms;
    let stratifiers = |term: &Term| term.atoms.iter().filter(|&&a| atoms[a].stratifies).count();
    // However many columns define a term's strata, they count as one factor.
    terms.sort_by_key(|term| term.atoms.len() - stratifiers(term).saturating_sub(1));
    let mut strata: Vec<usize> = terms.iter().flat_map(|term| term.atoms.clone()).collect();
    strata.retain(|&atom| atoms[atom].stratifies);
    strata.sort_unstable();
    strata.dedup();
    terms.retain(|term| stratifiers(term) < term.atoms.len());
    Ok(Terms { atoms, covariates: terms, strata, specials })
}

pub(super) type Expanded = Result<Vec<Term>, Flaw>;
type Span<'a> = &'a Range<usize>;

#[derive(Default)]
pub(super) struct Expander {
    pub atoms: Vec<Atom>,
    pub specials: Vec<(Special, Range<usize>)>,
}

impl Expander {
    fn terms(&mut self, syntax: &Syntax) -> Expanded {
        match &syntax.kind {
            Kind::Number(1.0) => Ok(vec![Term::default()]),
            Kind::Number(0.0) => Err(intercept_flaw(&syntax.span)),
            Kind::Text(_) => Err(syntax.flaw("a column name goes in backticks, not quotes")),
            Kind::Prefix("-", operand) => self.subtract(Vec::new(), operand),
            Kind::Prefix("+", operand) => self.terms(operand),
            Kind::Parentheses(inner) if inner.operator() == Some("|") => self.groups(inner),
            Kind::Parentheses(inner) => self.terms(inner),
            Kind::Call(function, arguments) => self.call(function, arguments, syntax),
            Kind::Chain(first, links) => match links[0].operator {
                "+" | "-" | "*" | "/" | ":" | "^" => {
                    let first = self.terms(first)?;
                    links.iter().try_fold(first, |terms, link| self.combine(terms, link))
                }
                "|" => Err(Flaw::new(
                    &links[0].span,
                    "a group term goes in parentheses, as in (1 | g). For `or`, write I(a | b)",
                )),
                "%in%" if matches!(links[0].operand.kind, Kind::Name(_)) => {
                    Err(Flaw::new(&links[0].span, "to nest a within b, write b + b:a"))
                }
                _ if swallows_terms(syntax) => Err(Flaw::new(
                    &links[0].span,
                    "this would take in the terms around it. Put I() around what it applies to",
                )),
                _ => self.variable(syntax, false),
            },
            Kind::Prefix(..) if swallows_terms(syntax) => {
                Err(syntax.flaw("this would take in the terms after it. Write I(!x)"))
            }
            _ => self.variable(syntax, false),
        }
    }

    fn call(&mut self, function: &str, arguments: &[Argument], call: &Syntax) -> Expanded {
        match function {
            "constant" => self.with_effect(Effect::Constant, arguments, call),
            "varying" => self.with_effect(Effect::Varying, arguments, call),
            "dynamic" => self.with_effect(Effect::Dynamic, arguments, call),
            "strata" => self.strata(arguments, call),
            _ => match self.special_call(function, arguments, call)? {
                Some(terms) => Ok(terms),
                None => self.variable(call, false),
            },
        }
    }

    fn combine(&mut self, mut terms: Vec<Term>, link: &Link) -> Expanded {
        let Link { operator, span, operand } = link;
        let added = match *operator {
            "+" if matches!(operand.kind, Kind::Prefix("-", _)) => {
                return Err(operand.flaw("to remove a term, write `-` without `+`"));
            }
            "+" => self.terms(operand)?,
            "-" => return self.subtract(terms, operand),
            ":" => return multiply(&terms, &self.terms(operand)?, span),
            "^" => return power(terms, link),
            "*" => {
                let right = self.terms(operand)?;
                let products = multiply(&terms, &right, span)?;
                [right, products].concat()
            }
            _ => return Err(Flaw::new(span, "to divide, write I(a / b); to nest, a + a:b")),
        };
        let span = if *operator == "+" { &operand.span } else { span };
        added.into_iter().try_for_each(|term| insert(&mut terms, term, span))?;
        Ok(terms)
    }

    fn subtract(&mut self, mut terms: Vec<Term>, operand: &Syntax) -> Expanded {
        for term in self.terms(operand)? {
            if term.atoms.is_empty() {
                return Err(intercept_flaw(&operand.span));
            }
            terms.retain(|kept| kept.atoms != term.atoms);
        }
        Ok(terms)
    }

    fn with_effect(&mut self, effect: Effect, arguments: &[Argument], call: &Syntax) -> Expanded {
        let [Argument { name: None, value, .. }] = arguments else {
            return Err(call.flaw("this takes one term, or several joined by `+`"));
        };
        let mut terms = self.terms(value)?;
        for term in &mut terms {
            if term.atoms.iter().all(|&atom| self.atoms[atom].stratifies) {
                let problem = "only a covariate has an effect; baselines always change with time";
                return Err(call.flaw(problem));
            }
            term.effect = either_effect(term.effect, Some(effect), &call.span)?;
        }
        Ok(terms)
    }

    fn strata(&mut self, arguments: &[Argument], call: &Syntax) -> Expanded {
        if arguments.is_empty() || arguments.iter().any(|argument| argument.name.is_some()) {
            return Err(call.flaw("strata() takes one or more columns, without names"));
        }
        arguments.iter().try_fold(vec![Term::default()], |crossed, argument| {
            multiply(&crossed, &self.variable(&argument.value, true)?, &argument.span)
        })
    }

    /// The term of one column or expression.
    pub(super) fn variable(&mut self, syntax: &Syntax, stratifies: bool) -> Expanded {
        let (wrapper, inner) = match &syntax.kind {
            Kind::Call(function, arguments) => match (function.as_str(), &arguments[..]) {
                ("factor" | "as.factor", [Argument { name: None, value, .. }]) => {
                    (Wrapper::Factor, value)
                }
                ("log", [Argument { name: None, value, .. }])
                    if !stratifies && matches!(value.kind, Kind::Name(_)) =>
                {
                    (Wrapper::Log, value)
                }
                _ => (Wrapper::None, syntax),
            },
            _ => (Wrapper::None, syntax),
        };
        let atom = Atom { expression: Expression::new(inner)?, wrapper, stratifies };
        if atom.expression.columns().is_empty() {
            return Err(syntax.flaw("expected a column name. Arithmetic goes in I(), as I(x - 50)"));
        }
        Ok(vec![Term { atoms: vec![self.atom(atom)], effect: None }])
    }

    /// The index of an atom, which is added if it is new.
    pub(super) fn atom(&mut self, atom: Atom) -> usize {
        self.atoms.iter().position(|known| *known == atom).unwrap_or_else(|| {
            self.atoms.push(atom);
            self.atoms.len() - 1
        })
    }
}

/// Whether a condition has a sum as an operand, as `sex + age > 60` has.
fn swallows_terms(syntax: &Syntax) -> bool {
    match (&syntax.kind, syntax.operator()) {
        (_, Some("+" | "-" | "*" | ":")) => true,
        (Kind::Chain(first, links), operator) if operator != Some("%in%") => {
            swallows_terms(first) || links.iter().any(|link| swallows_terms(&link.operand))
        }
        (Kind::Prefix(_, operand), _) => swallows_terms(operand),
        _ => false,
    }
}

fn power(base: Vec<Term>, Link { span, operand, .. }: &Link) -> Expanded {
    if base.len() < 2 {
        // R reads x^2 as x, which is never what was meant.
        let problem = "`^` crosses terms, as in (a + b)^2. For a square, write I(x^2)";
        return Err(Flaw::new(span, problem));
    }
    let order = match operand.kind {
        Kind::Number(order) if order >= 1.0 && order.fract() == 0.0 => order as usize,
        _ => return Err(operand.flaw("expected a whole number of at least 1")),
    };
    let mut terms = base.clone();
    for _ in 1..order {
        let before = terms.len();
        for term in multiply(&terms, &base, span)? {
            insert(&mut terms, term, span)?;
        }
        if terms.len() == before {
            break;
        }
    }
    Ok(terms)
}

fn multiply(left: &[Term], right: &[Term], span: Span) -> Expanded {
    let mut products = Vec::new();
    for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
        let mut atoms = [&a.atoms[..], &b.atoms].concat();
        atoms.sort_unstable();
        atoms.dedup();
        let effect = either_effect(a.effect, b.effect, span)?;
        insert(&mut products, Term { atoms, effect }, span)?;
    }
    Ok(products)
}

/// Adds a term unless it is there already, in which case a stated effect prevails.
fn insert(terms: &mut Vec<Term>, term: Term, span: Span) -> Result<(), Flaw> {
    if let Some(known) = terms.iter_mut().find(|known| known.atoms == term.atoms) {
        known.effect = either_effect(known.effect, term.effect, span)?;
    } else if terms.len() < MAX_DESIGN_COLUMNS {
        terms.push(term);
    } else {
        let problem = format!("this gives more than the limit of {MAX_DESIGN_COLUMNS} terms");
        return Err(Flaw::new(span, problem));
    }
    Ok(())
}

fn either_effect(a: Option<Effect>, b: Option<Effect>, span: Span) -> Result<Option<Effect>, Flaw> {
    if a.zip(b).is_some_and(|(a, b)| a != b) {
        let problem = "this gives one term two kinds of effect. Write each term on its own, \
                       as in dynamic(a) + varying(b) + constant(a:b)";
        return Err(Flaw::new(span, problem));
    }
    Ok(a.or(b))
}

fn intercept_flaw(span: Span) -> Flaw {
    Flaw::new(span, "the baseline hazard is the intercept, and cannot be removed")
}
