//! Arithmetic, comparison and logic.

use std::collections::HashMap;

use super::check::{Constant, members};
use super::evaluate::{Evaluator, Operand};
use super::{Type, Value};
use crate::error::quoted;
use crate::formula::syntax::{COMPARISONS, Kind, Link, Syntax};
use crate::table::{CaseRule, Levels, code_value, find_level, parse_logical};
use crate::{InputError, Reading};

type Computed = Result<Value, InputError>;

impl Evaluator<'_> {
    pub(super) fn prefix(&mut self, operator: &str, inner: &Syntax) -> Computed {
        let (kind, apply): (_, fn(f64) -> f64) = match operator {
            "!" => (Type::Truth, |x| if x.is_nan() { x } else { f64::from(x == 0.0) }),
            "-" => (Type::Number, |x| -x),
            _ => (Type::Number, |x| x),
        };
        Ok(Value::new(kind, self.numbers(inner)?.into_iter().map(apply).collect()))
    }

    pub(super) fn apply(&mut self, left: Operand, link: &Link) -> Computed {
        let operator = link.operator;
        if operator == "%in%" {
            let members = members(&link.operand).expect("an expression has been checked");
            return self.membership(left, &members);
        }
        let right = self.operand(&link.operand)?;
        let has_dates = left.value.kind == Type::Date || right.value.kind == Type::Date;
        if COMPARISONS.contains(&operator) {
            return self.compare(left, operator, right, has_dates);
        }
        if has_dates && matches!(operator, "+" | "-") {
            return self.date_arithmetic(left, operator, right);
        }
        let (kind, apply): (_, fn(f64, f64) -> f64) = match operator {
            "&" => (Type::Truth, |a, b| logic(a, b, false)),
            "|" => (Type::Truth, |a, b| logic(a, b, true)),
            "+" => (Type::Number, |a, b| a + b),
            "-" => (Type::Number, |a, b| a - b),
            "*" => (Type::Number, |a, b| a * b),
            "/" => (Type::Number, |a, b| a / b),
            "%%" => (Type::Number, remainder),
            "%/%" => (Type::Number, quotient),
            _ => (Type::Number, f64::powf),
        };
        Ok(Value::new(kind, pairwise(self.to_numbers(left)?, &self.to_numbers(right)?, apply)))
    }

    fn date_arithmetic(&mut self, left: Operand, operator: &str, right: Operand) -> Computed {
        if operator == "+" {
            let (date, days) =
                if left.value.kind == Type::Date { (left, right) } else { (right, left) };
            let sums = pairwise(date.value.data, &self.to_numbers(days)?, |a, b| a + b);
            return Ok(Value::new(Type::Date, sums));
        }
        let is_days = matches!(right.value.kind, Type::Number | Type::Truth);
        let (kind, subtracted) = if is_days && !right.value.is_blank() {
            (Type::Date, right.value.data)
        } else {
            self.counts_days = true;
            (Type::Number, self.to_dates(right)?)
        };
        Ok(Value::new(kind, pairwise(self.to_dates(left)?, &subtracted, |a, b| a - b)))
    }

    fn compare(&mut self, left: Operand, operator: &str, right: Operand, dates: bool) -> Computed {
        let is_label = |operand: &Operand| matches!(operand.value.kind, Type::Label(..));
        let by_equality = matches!(operator, "==" | "!=");
        let (a, b) = match (&left.syntax.bare().kind, &right.syntax.bare().kind) {
            _ if dates => (self.to_dates(left)?, self.to_dates(right)?),
            (_, Kind::Text(text)) if by_equality => self.beside_label(&left, text)?,
            (Kind::Text(text), _) if by_equality => self.beside_label(&right, text)?,
            _ if by_equality && is_label(&left) && is_label(&right) => {
                numbered_alike(left.value, right.value)
            }
            (_, Kind::Text(text)) | (Kind::Text(text), _) if code_value(text).is_none() => {
                return Err(self.table.error(format!(
                    "text such as {} has no order for `{operator}`. List the values with %in%",
                    quoted(text)
                )));
            }
            _ => (self.to_numbers(left)?, self.to_numbers(right)?),
        };
        let holds: fn(&f64, &f64) -> bool = match operator {
            "==" => f64::eq,
            "!=" => f64::ne,
            "<" => f64::lt,
            "<=" => f64::le,
            ">" => f64::gt,
            _ => f64::ge,
        };
        let truth =
            |a: f64, b: f64| if a.is_nan() || b.is_nan() { f64::NAN } else { holds(&a, &b).into() };
        Ok(Value::new(Type::Truth, pairwise(a, &b, truth)))
    }

    /// Each row's level, and the level that `text` means.
    fn beside_label(
        &self,
        operand: &Operand,
        text: &str,
    ) -> Result<(Vec<f64>, Vec<f64>), InputError> {
        let levels = operand.value.to_levels();
        let level = level_of(&levels, text);
        if level.is_none() && self.is_never(operand.syntax, text) {
            return Err(self.table.never(&Self::name_of(operand.syntax), &levels, &[text]));
        }
        let wanted = vec![level.map_or(-1.0, |level| level as f64); levels.codes.len()];
        Ok((Value::of_levels(levels).data, wanted))
    }

    fn membership(&mut self, left: Operand, members: &[Constant]) -> Computed {
        let (mut texts, mut numbers) = (Vec::new(), Vec::new());
        for member in members {
            match *member {
                Constant::Text(text) if left.value.kind == Type::Date => {
                    numbers.push(self.date(text)?)
                }
                Constant::Text(text) => texts.push(text),
                Constant::Number(number) => numbers.push(number + 0.0),
            }
        }
        let lists_missing = numbers.iter().any(|x| x.is_nan());
        numbers.retain(|x| !x.is_nan());
        numbers.sort_by(f64::total_cmp);
        let (syntax, is_date) = (left.syntax, left.value.kind == Type::Date);
        let mut found: Vec<bool> = left.value.data.iter().map(|x| x.is_nan()).collect();
        let rows = found.iter().filter(|missing| **missing).count();
        if !lists_missing && rows > 0 {
            self.note(Reading::MissingNotIn { name: Self::name_of(syntax), rows });
            found.fill(false);
        }
        if !texts.is_empty() {
            let levels = left.value.to_levels();
            let mut wanted = vec![false; levels.labels.len()];
            let mut unseen = Vec::new();
            for text in &texts {
                match level_of(&levels, text) {
                    Some(level) => wanted[level] = true,
                    None if self.is_never(syntax, text) => unseen.push(*text),
                    None => {}
                }
            }
            if unseen.len() == texts.len() && numbers.is_empty() {
                return Err(self.table.never(&Self::name_of(syntax), &levels, &unseen));
            }
            for value in unseen {
                self.note(Reading::Never { name: Self::name_of(syntax), value: value.to_owned() });
            }
            let is_wanted = |code: &u32| wanted.get(*code as usize) == Some(&true);
            found.iter_mut().zip(&levels.codes).for_each(|(found, code)| *found |= is_wanted(code));
        }
        if !numbers.is_empty() {
            let values = if is_date { left.value.data } else { self.to_numbers(left)? };
            let is_listed = |x: f64| numbers.binary_search_by(|n| n.total_cmp(&(x + 0.0))).is_ok();
            found.iter_mut().zip(values).for_each(|(found, x)| *found |= is_listed(x));
        }
        Ok(Value::new(Type::Truth, found.into_iter().map(f64::from).collect()))
    }

    /// Whether a label that these rows lack is unknown to the data as a whole, and so mistyped.
    fn is_never(&self, syntax: &Syntax, text: &str) -> bool {
        let knows = |name| self.whole.column(name).is_ok_and(|column| column.may_hold(text));
        self.fitted.is_none() && !super::columns_in(syntax).into_iter().any(knows)
    }
}

/// The level that `text` means, where yes, TRUE and 1 are the same.
fn level_of(levels: &Levels, text: &str) -> Option<usize> {
    find_level(&levels.labels, levels.case, text).or_else(|| {
        let truth = f64::from(parse_logical(text)?);
        levels.labels.iter().position(|label| code_value(label) == Some(truth))
    })
}

/// Two sets of labels, with equal labels given equal numbers.
fn numbered_alike(left: Value, right: Value) -> (Vec<f64>, Vec<f64>) {
    let keeps_case = |value: &Value| matches!(value.kind, Type::Label(_, CaseRule::Keep));
    let both_keep = keeps_case(&left) && keeps_case(&right);
    let case = if both_keep { CaseRule::Keep } else { CaseRule::MergeWords };
    let mut numbers = HashMap::new();
    let mut renumber = |value: Value| {
        let mut number = |label: &String| {
            let next = numbers.len() as f64;
            *numbers.entry(case.key(label)).or_insert(next)
        };
        let by_label: Vec<f64> = value.to_levels().labels.iter().map(&mut number).collect();
        value.recoded(Type::Number, &by_label).data
    };
    (renumber(left), renumber(right))
}

pub(super) fn pairwise(
    mut left: Vec<f64>,
    right: &[f64],
    apply: impl Fn(f64, f64) -> f64,
) -> Vec<f64> {
    left.iter_mut().zip(right).for_each(|(a, &b)| *a = apply(*a, b));
    left
}

/// `&` and `|`, which one `decisive` side settles even when the other is missing.
fn logic(a: f64, b: f64, decisive: bool) -> f64 {
    let decides = |x: f64| !x.is_nan() && (x != 0.0) == decisive;
    if decides(a) || decides(b) {
        decisive.into()
    } else if a.is_nan() || b.is_nan() {
        f64::NAN
    } else {
        (!decisive).into()
    }
}

/// As in R, a remainder takes the sign of the divisor.
fn remainder(a: f64, b: f64) -> f64 {
    let rest = a % b;
    if rest != 0.0 && (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
}

fn quotient(a: f64, b: f64) -> f64 {
    let exact = a / b;
    if exact.is_finite() && b.is_finite() {
        ((a - remainder(a, b)) / b).round()
    } else {
        exact.floor()
    }
}
