//! The functions of expressions.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::evaluate::{Evaluator, Operand};
use super::operators::pairwise;
use super::{Type, Value};
use crate::InputError;
use crate::formula::syntax::{Argument, Kind, Syntax};
use crate::table::CaseRule;

/// Each function's name, and how many arguments it takes.
pub(super) const FUNCTIONS: [(&str, RangeInclusive<usize>); 20] = [
    ("I", 1..=1),
    ("log", 1..=2),
    ("log2", 1..=1),
    ("log10", 1..=1),
    ("log1p", 1..=1),
    ("exp", 1..=1),
    ("sqrt", 1..=1),
    ("abs", 1..=1),
    ("floor", 1..=1),
    ("ceiling", 1..=1),
    ("round", 1..=2),
    ("is.na", 1..=1),
    ("ifelse", 3..=3),
    ("pmin", 1..=usize::MAX),
    ("pmax", 1..=usize::MAX),
    ("coalesce", 1..=usize::MAX),
    ("factor", 1..=1),
    ("as.factor", 1..=1),
    ("as.numeric", 1..=1),
    ("as.Date", 1..=1),
];

impl Evaluator<'_> {
    pub(super) fn call(
        &mut self,
        function: &str,
        arguments: &[Argument],
    ) -> Result<Value, InputError> {
        let first = &arguments[0].value;
        let of_one: fn(f64) -> f64 = match (function, arguments) {
            ("log" | "round", [_, second]) => {
                let apply = if function == "log" { logarithm } else { round };
                let numbers = pairwise(self.numbers(first)?, &self.numbers(&second.value)?, apply);
                return Ok(Value::new(Type::Number, numbers));
            }
            ("log", _) => f64::ln,
            ("log2", _) => f64::log2,
            ("log10", _) => f64::log10,
            ("log1p", _) => f64::ln_1p,
            ("exp", _) => f64::exp,
            ("sqrt", _) => f64::sqrt,
            ("abs", _) => f64::abs,
            ("floor", _) => f64::floor,
            ("ceiling", _) => f64::ceil,
            ("round", _) => f64::round_ties_even,
            ("ifelse", _) => return self.choose(arguments),
            ("pmin" | "pmax" | "coalesce", _) => return self.merge(function, arguments),
            _ => return self.convert(function, first),
        };
        Ok(Value::new(Type::Number, self.numbers(first)?.into_iter().map(of_one).collect()))
    }

    fn convert(&mut self, function: &str, syntax: &Syntax) -> Result<Value, InputError> {
        let operand = match (function, &syntax.kind) {
            ("factor" | "as.factor" | "is.na", Kind::Name(name)) => {
                Operand { syntax, value: self.column(name, CaseRule::Keep)? }
            }
            _ => self.operand(syntax)?,
        };
        Ok(match function {
            "I" => operand.value,
            "is.na" => {
                if let Kind::Name(name) = &syntax.kind
                    && self.fitted.is_none()
                {
                    self.table.refuse_stray_words(name)?;
                }
                Value::new(
                    Type::Truth,
                    operand.value.data.iter().map(|x| x.is_nan().into()).collect(),
                )
            }
            "as.Date" => Value::new(
                Type::Date,
                self.to_dates(operand)?.into_iter().map(f64::floor).collect(),
            ),
            "as.numeric" if operand.value.kind == Type::Date => {
                Value::new(Type::Number, operand.value.data)
            }
            "as.numeric" => Value::new(Type::Number, self.to_numbers(operand)?),
            _ => Value::of_levels(operand.value.to_levels()),
        })
    }

    fn choose(&mut self, arguments: &[Argument]) -> Result<Value, InputError> {
        let mut tests = self.numbers(&arguments[0].value)?;
        let (kind, sides) = self.of_one_type(&arguments[1..], true)?;
        for (row, test) in tests.iter_mut().enumerate().filter(|(_, test)| !test.is_nan()) {
            *test = sides[usize::from(*test == 0.0)][row];
        }
        Ok(Value::new(kind, tests))
    }

    fn merge(&mut self, function: &str, arguments: &[Argument]) -> Result<Value, InputError> {
        let (arguments, skips_missing) = match arguments {
            [rest @ .., Argument { name: Some(_), value, .. }] => {
                (rest, matches!(value.kind, Kind::Logical(Some(true))))
            }
            _ => (arguments, function == "coalesce"),
        };
        let pick: fn(f64, f64) -> f64 = match function {
            "pmin" => f64::min,
            "pmax" => f64::max,
            _ => |a, b| if a.is_nan() { b } else { a },
        };
        let either = |a: f64, b: f64| {
            if skips_missing || !(a.is_nan() || b.is_nan()) { pick(a, b) } else { f64::NAN }
        };
        let (kind, values) = self.of_one_type(arguments, function == "coalesce")?;
        let merged = values.into_iter().reduce(|a, b| pairwise(a, &b, either));
        let kind = if kind == Type::Truth && function != "coalesce" { Type::Number } else { kind };
        Ok(Value::new(kind, merged.unwrap_or_default()))
    }

    /// The arguments, all as dates, as labels, as truths or as numbers.
    fn of_one_type(
        &mut self,
        arguments: &[Argument],
        takes_labels: bool,
    ) -> Result<(Type, Vec<Vec<f64>>), InputError> {
        let operands = arguments.iter().map(|argument| self.operand(&argument.value));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let values = || operands.iter().map(|operand| &operand.value);
        let is_label = |value: &Value| matches!(value.kind, Type::Label(..));
        let is_na = |operand: &Operand| matches!(operand.syntax.bare().kind, Kind::Logical(None));
        if values().any(|value| value.kind == Type::Date) {
            let dates = operands.into_iter().map(|operand| self.to_dates(operand));
            Ok((Type::Date, dates.collect::<Result<_, _>>()?))
        } else if takes_labels
            && values().any(is_label)
            && operands.iter().all(|operand| is_label(&operand.value) || is_na(operand))
        {
            if self.fitted.is_none() {
                let mut columns = arguments.iter().filter_map(|a| match &a.value.kind {
                    Kind::Name(name) => Some(name),
                    _ => None,
                });
                columns.try_for_each(|name| self.table.refuse_stray_words(name))?;
            }
            Ok(pool_labels(operands))
        } else {
            let all_truths = values().all(|value| value.kind == Type::Truth);
            let numbers = operands.into_iter().map(|operand| self.to_numbers(operand));
            let kind = if all_truths { Type::Truth } else { Type::Number };
            Ok((kind, numbers.collect::<Result<_, _>>()?))
        }
    }
}

/// Renumbers each operand's labels as positions in one list.
fn pool_labels(operands: Vec<Operand>) -> (Type, Vec<Vec<f64>>) {
    let merging = |operand: &Operand| match operand.value.kind {
        Type::Label(_, case) if case != CaseRule::Keep => Some(case),
        _ => None,
    };
    let case = operands.iter().find_map(merging).unwrap_or(CaseRule::Keep);
    let (mut pooled, mut positions) = (Vec::new(), HashMap::new());
    let mut renumber = |Operand { value, .. }: Operand| {
        let Type::Label(labels, _) = &value.kind else { return value.data };
        let mut position = |label: &String| {
            *positions.entry(case.key(label)).or_insert_with(|| {
                pooled.push(label.clone());
                pooled.len() as f64 - 1.0
            })
        };
        let by_label: Vec<f64> = labels.iter().map(&mut position).collect();
        value.recoded(Type::Number, &by_label).data
    };
    let values = operands.into_iter().map(&mut renumber).collect();
    (Type::Label(pooled, case), values)
}

fn logarithm(x: f64, base: f64) -> f64 {
    match base {
        2.0 => x.log2(),
        10.0 => x.log10(),
        _ => x.log(base),
    }
}

/// As in R, the nearer of the two candidates as they are stored, and the even one at a tie.
fn round(x: f64, digits: f64) -> f64 {
    let scale = 10f64.powf(digits.round().abs());
    let (up, down) = if digits < 0.0 { (1.0, scale) } else { (scale, 1.0) };
    let scaled = x * up / down;
    if !scaled.is_finite() {
        return if digits.is_nan() { digits } else { x };
    }
    let (below, above) = (scaled.floor() * down / up, scaled.ceil() * down / up);
    let is_below = x - below < above - x || (x - below == above - x && scaled.floor() % 2.0 == 0.0);
    if is_below { below } else { above }
}
