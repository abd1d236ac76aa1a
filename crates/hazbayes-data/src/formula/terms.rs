//! The right side of a formula, expanded into terms as R does.

use super::FormulaError;
use super::tokens::{Token, Tokens};
use crate::{Effect, MAX_DESIGN_COLUMNS, MAX_FORMULA_DEPTH};

/// The function, if any, around a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrapper {
    None,
    Log,
    Factor,
}

/// One column as the formula uses it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Atom {
    pub column: String,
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
}

impl Terms {
    /// The atoms that are left once terms have been subtracted.
    pub(crate) fn used_atoms(&self) -> impl Iterator<Item = usize> {
        (0..self.atoms.len()).filter(|&atom| self.strata.contains(&atom) || self.covaries(atom))
    }

    pub(crate) fn covaries(&self, atom: usize) -> bool {
        self.covariates.iter().any(|term| term.atoms.contains(&atom))
    }
}

pub(super) fn parse(tokens: &mut Tokens) -> Result<Terms, FormulaError> {
    let mut parser = Parser { tokens, atoms: Vec::new(), depth: 0 };
    let mut terms = parser.sum()?;
    terms.retain(|term| !term.atoms.is_empty());
    terms.sort_by_key(|term| term.atoms.len());
    let (strata, covariates): (Vec<_>, _) = terms.into_iter().partition(|t| parser.stratifies(t));
    let strata = strata.into_iter().flat_map(|term| term.atoms).collect();
    Ok(Terms { atoms: parser.atoms, covariates, strata })
}

type Parsed = Result<Vec<Term>, FormulaError>;

/// Recursive descent, with one method for each level of precedence.
struct Parser<'a, 'text> {
    tokens: &'a mut Tokens<'text>,
    atoms: Vec<Atom>,
    depth: usize,
}

impl Parser<'_, '_> {
    fn sum(&mut self) -> Parsed {
        let mut terms = Vec::new();
        let mut subtract = self.tokens.eat("-");
        loop {
            let mark = self.tokens.mark();
            for term in self.crossing()? {
                if !subtract {
                    self.insert(&mut terms, term, mark)?;
                } else if term.atoms.is_empty() {
                    return Err(self.intercept_error(mark));
                } else {
                    terms.retain(|kept| kept.atoms != term.atoms);
                }
            }
            subtract = self.tokens.eat("-");
            if !subtract && !self.tokens.eat("+") {
                return Ok(terms);
            }
        }
    }

    fn crossing(&mut self) -> Parsed {
        let mut terms = self.interaction()?;
        while self.tokens.eat("*") {
            let mark = self.tokens.mark() - 1;
            let right = self.interaction()?;
            let products = self.multiply(&terms, &right, mark)?;
            for term in right.into_iter().chain(products) {
                self.insert(&mut terms, term, mark)?;
            }
        }
        Ok(terms)
    }

    fn interaction(&mut self) -> Parsed {
        let mut terms = self.power()?;
        while self.tokens.eat(":") {
            let mark = self.tokens.mark() - 1;
            let right = self.power()?;
            terms = self.multiply(&terms, &right, mark)?;
        }
        Ok(terms)
    }

    fn power(&mut self) -> Parsed {
        let base = self.primary()?;
        let mark = self.tokens.mark();
        if !self.tokens.eat("^") {
            return Ok(base);
        }
        if base.len() < 2 {
            // R reads x^2 as x, which is never what was meant.
            let problem = "`^` crosses terms, as in (a + b)^2. For a square, add a column";
            return Err(self.tokens.error_at(mark, problem));
        }
        let order = match *self.tokens.peek() {
            Token::Number(order) if order >= 1.0 && order.fract() == 0.0 => order as usize,
            _ => return Err(self.tokens.error("expected a whole number of at least 1")),
        };
        self.tokens.advance();
        let mut terms = base.clone();
        for _ in 1..order {
            let before = terms.len();
            for term in self.multiply(&terms, &base, mark)? {
                self.insert(&mut terms, term, mark)?;
            }
            if terms.len() == before {
                break;
            }
        }
        Ok(terms)
    }

    fn primary(&mut self) -> Parsed {
        let mark = self.tokens.mark();
        if self.tokens.eat("(") {
            return self.group(mark);
        }
        match self.tokens.peek() {
            Token::Number(0.0) => return Err(self.intercept_error(mark)),
            Token::Number(1.0) => {
                self.tokens.advance();
                return Ok(vec![Term::default()]);
            }
            _ => {}
        }
        let function = self.tokens.eat_name_before("(");
        match function.as_deref() {
            Some("constant") => self.with_effect(Effect::Constant, mark),
            Some("varying") => self.with_effect(Effect::Varying, mark),
            Some("dynamic") => self.with_effect(Effect::Dynamic, mark),
            Some("strata") => self.strata(),
            function => Ok(vec![self.atom(function, false, mark)?]),
        }
    }

    /// The terms after an opening parenthesis.
    fn group(&mut self, mark: usize) -> Parsed {
        if self.depth == MAX_FORMULA_DEPTH {
            let problem = format!("parentheses nest deeper than the limit of {MAX_FORMULA_DEPTH}");
            return Err(self.tokens.error_at(mark, problem));
        }
        self.depth += 1;
        let terms = self.sum()?;
        self.depth -= 1;
        self.tokens.expect(")", "expected `)`, or `+` and another term")?;
        Ok(terms)
    }

    fn with_effect(&mut self, effect: Effect, mark: usize) -> Parsed {
        let mut terms = self.group(mark)?;
        for term in &mut terms {
            if term.atoms.is_empty() || self.stratifies(term) {
                let problem = "only a covariate has an effect; baselines always change with time";
                return Err(self.tokens.error_at(mark, problem));
            }
            term.effect = self.either_effect(term.effect, Some(effect), mark)?;
        }
        Ok(terms)
    }

    fn strata(&mut self) -> Parsed {
        let mut terms = Vec::new();
        loop {
            let mark = self.tokens.mark();
            let function = self.tokens.eat_name_before("(");
            let term = self.atom(function.as_deref(), true, mark)?;
            self.insert(&mut terms, term, mark)?;
            if !self.tokens.eat(",") {
                self.tokens.expect(")", "expected `)`, or `,` and another column")?;
                return Ok(terms);
            }
        }
    }

    /// A column, inside `function` if its name and parenthesis have just been read.
    fn atom(
        &mut self,
        function: Option<&str>,
        stratifies: bool,
        mark: usize,
    ) -> Result<Term, FormulaError> {
        let wrapper = match function {
            None => Wrapper::None,
            Some("factor" | "as.factor") => Wrapper::Factor,
            Some("log") if !stratifies => Wrapper::Log,
            Some(_) if stratifies => {
                return Err(self.tokens.error_at(mark, "strata() takes columns or factor()"));
            }
            Some(_) => {
                let problem = "the functions are factor, log, strata, constant, varying and \
                               dynamic. Compute anything else in a column of the data";
                return Err(self.tokens.error_at(mark, problem));
            }
        };
        let atom = Atom { column: self.tokens.column()?, wrapper, stratifies };
        if let Some(function) = function {
            self.tokens.expect(")", &format!("expected `)`: {function}() takes one column"))?;
        }
        let index = self.atoms.iter().position(|known| *known == atom).unwrap_or_else(|| {
            self.atoms.push(atom);
            self.atoms.len() - 1
        });
        Ok(Term { atoms: vec![index], effect: None })
    }

    fn multiply(&self, left: &[Term], right: &[Term], mark: usize) -> Parsed {
        if left.iter().chain(right).any(|term| self.stratifies(term)) {
            let problem = "strata() cannot be part of an interaction. \
                           For an effect in each stratum, write x:factor(g) + strata(g)";
            return Err(self.tokens.error_at(mark, problem));
        }
        let mut products = Vec::new();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            let mut atoms = [&a.atoms[..], &b.atoms].concat();
            atoms.sort_unstable();
            atoms.dedup();
            let effect = self.either_effect(a.effect, b.effect, mark)?;
            self.insert(&mut products, Term { atoms, effect }, mark)?;
        }
        Ok(products)
    }

    /// Adds a term unless it is there already, in which case a stated effect prevails.
    fn insert(&self, terms: &mut Vec<Term>, term: Term, mark: usize) -> Result<(), FormulaError> {
        if let Some(known) = terms.iter_mut().find(|known| known.atoms == term.atoms) {
            known.effect = self.either_effect(known.effect, term.effect, mark)?;
        } else if terms.len() < MAX_DESIGN_COLUMNS {
            terms.push(term);
        } else {
            let problem = format!("this gives more than the limit of {MAX_DESIGN_COLUMNS} terms");
            return Err(self.tokens.error_at(mark, problem));
        }
        Ok(())
    }

    fn either_effect(
        &self,
        a: Option<Effect>,
        b: Option<Effect>,
        mark: usize,
    ) -> Result<Option<Effect>, FormulaError> {
        if a.zip(b).is_some_and(|(a, b)| a != b) {
            let problem = "this gives one term two kinds of effect. Write each term on its own, \
                           as in dynamic(a) + varying(b) + constant(a:b)";
            return Err(self.tokens.error_at(mark, problem));
        }
        Ok(a.or(b))
    }

    fn stratifies(&self, term: &Term) -> bool {
        term.atoms.iter().any(|&atom| self.atoms[atom].stratifies)
    }

    fn intercept_error(&self, mark: usize) -> FormulaError {
        self.tokens.error_at(mark, "the baseline hazard is the intercept, and cannot be removed")
    }
}
