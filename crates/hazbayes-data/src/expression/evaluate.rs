//! Computing expressions over a table.

use super::{Expression, Type, Value, columns_in};
use crate::coding::Input;
use crate::error::{listed, quoted};
use crate::formula::syntax::{Kind, Syntax};
use crate::mention::Mention;
use crate::table::{CaseRule, code_value, parse_date};
use crate::{Column, InputError, LevelMerge, PrepareOptions, Reading, Table};

/// Computes expressions over one table, and keeps what the user should be told of it.
pub(crate) struct Evaluator<'a> {
    pub(super) table: &'a Table,
    options: &'a PrepareOptions,
    /// For new data, how the fit read each column.
    pub(super) fitted: Option<&'a [Input]>,
    /// The table that this one's rows were chosen from.
    pub(super) whole: &'a Table,
    pub merges: Vec<LevelMerge>,
    pub readings: Vec<Reading>,
    /// Whether the expression in hand has subtracted one date from another.
    pub(super) counts_days: bool,
}

/// A value, and the part of the expression that gave it.
pub(super) struct Operand<'s> {
    pub syntax: &'s Syntax,
    pub value: Value,
}

impl<'a> Evaluator<'a> {
    pub fn new(table: &'a Table, options: &'a PrepareOptions) -> Self {
        let (merges, readings) = (Vec::new(), Vec::new());
        Self { table, options, fitted: None, whole: table, merges, readings, counts_days: false }
    }

    /// Reads columns as a fit did, whatever the new data alone would suggest.
    pub fn with_fitted(self, inputs: &'a [Input]) -> Self {
        Self { fitted: Some(inputs), ..self }
    }

    /// Takes a label for a typing error only if `whole` lacks it too.
    pub fn within(self, whole: &'a Table) -> Self {
        Self { whole, ..self }
    }

    /// The table, with a column for each expression under [its name](Expression::name).
    pub fn extend<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e Expression>,
    ) -> Result<Table, InputError> {
        let mut table = self.table.clone();
        for expression in expressions.into_iter().filter(|e| e.as_column().is_none()) {
            table = table.with_column(expression.name(), self.computed(expression)?)?;
            table.computed.push(expression.name().to_owned());
        }
        Ok(table)
    }

    /// Whether a condition holds in each row: 1, 0 or NaN.
    pub fn condition(&mut self, expression: &Expression) -> Result<Vec<f64>, InputError> {
        let truths = self.numbers(&expression.syntax)?;
        match truths.iter().position(|&x| x != 0.0 && x != 1.0 && !x.is_nan()) {
            None => Ok(truths),
            Some(row) => Err(self.table.error(format!(
                "`{}` is {} in {}, where it must be true or false. Write a comparison",
                expression.name(),
                truths[row],
                self.table.locate(&[row])
            ))),
        }
    }

    fn computed(&mut self, expression: &Expression) -> Result<Column, InputError> {
        self.counts_days = false;
        let value = self.value(&expression.syntax)?;
        if self.counts_days {
            self.note(Reading::Days { name: expression.name().to_owned() });
        }
        if value.data.iter().any(|x| x.is_nan()) {
            self.refuse_undefined(expression, &value)?;
        }
        Ok(value.into_column())
    }

    /// R would drop a row where `sqrt(x)` is NaN, and with it the low values of `x`.
    fn refuse_undefined(
        &mut self,
        expression: &Expression,
        value: &Value,
    ) -> Result<(), InputError> {
        let mut says_missing = false;
        expression
            .syntax
            .walk(&mut |node| says_missing |= matches!(node.kind, Kind::Logical(None)));
        if says_missing {
            return Ok(());
        }
        let columns = expression.columns();
        let mut rows: Vec<usize> =
            (0..value.data.len()).filter(|&r| value.data[r].is_nan()).collect();
        for name in &columns {
            let input = self.column(name, CaseRule::Keep)?;
            rows.retain(|&row| !input.data[row].is_nan());
        }
        let Some(&row) = rows.first() else { return Ok(()) };
        let cell = |name: &&str| Ok(format!("`{name}` is {}", self.table.column(name)?.cell(row)));
        let cells = columns.iter().map(cell).collect::<Result<Vec<_>, InputError>>()?;
        Err(self.table.error(format!(
            "`{expression}` is not a number in {} (first: {}). Correct them, or leave them out \
             with {option}",
            self.table.locate(&rows),
            listed(cells),
            option = Mention::Name("subset")
        )))
    }

    pub(super) fn note(&mut self, reading: Reading) {
        if !self.readings.contains(&reading) {
            self.readings.push(reading);
        }
    }

    pub(super) fn operand<'s>(&mut self, syntax: &'s Syntax) -> Result<Operand<'s>, InputError> {
        Ok(Operand { syntax, value: self.value(syntax)? })
    }

    fn value(&mut self, syntax: &Syntax) -> Result<Value, InputError> {
        let constant = |kind, x| Ok(Value::new(kind, vec![x; self.table.rows()]));
        match &syntax.kind {
            Kind::Number(number) => constant(Type::Number, *number),
            Kind::Logical(truth) => constant(Type::Truth, truth.map_or(f64::NAN, f64::from)),
            Kind::Text(text) => constant(Type::Label(vec![text.clone()], CaseRule::Keep), 0.0),
            Kind::Name(name) => self.column(name, self.options.case_rule(name, false)),
            Kind::Parentheses(inner) => self.value(inner),
            Kind::Prefix(operator, inner) => self.prefix(operator, inner),
            Kind::Call(function, arguments) => self.call(function, arguments),
            Kind::Chain(first, links) => {
                let mut left = self.operand(first)?;
                for link in links {
                    left = Operand { syntax, value: self.apply(left, link)? };
                }
                Ok(left.value)
            }
        }
    }

    /// A column as numbers, dates or labels, whichever it holds.
    pub fn column(&mut self, name: &str, case: CaseRule) -> Result<Value, InputError> {
        match self.fitted.into_iter().flatten().find(|input| input.source.name == name) {
            Some(input) => input.read(self.table, case),
            None => self.table.value(name, case, &mut self.merges),
        }
    }

    pub(super) fn numbers(&mut self, syntax: &Syntax) -> Result<Vec<f64>, InputError> {
        let operand = self.operand(syntax)?;
        self.to_numbers(operand)
    }

    /// Labels count as numbers when they spell numbers or truth values.
    pub(super) fn to_numbers(
        &self,
        Operand { syntax, value }: Operand,
    ) -> Result<Vec<f64>, InputError> {
        let labels = match &value.kind {
            Type::Number | Type::Truth => return Ok(value.data),
            Type::Label(labels, _) => labels,
            Type::Date => {
                return Err(self.table.error(format!(
                    "`{syntax}` holds dates, but numbers are needed. Subtract the start date, or \
                     compare with a date in quotes such as \"2020-01-31\""
                )));
            }
        };
        if let Kind::Name(name) = &syntax.bare().kind
            && let Ok(numbers) = self.table.numbers(name)
        {
            return Ok(numbers);
        }
        let plain = |label: &String| code_value(label).filter(|_| !label.contains(','));
        if let Some(numbers) = labels.iter().map(plain).collect::<Option<Vec<f64>>>() {
            return Ok(value.recoded(Type::Number, &numbers).data);
        }
        if labels.iter().any(|label| code_value(label).is_some()) {
            columns_in(syntax)
                .into_iter()
                .try_for_each(|name| self.table.numbers(name).map(drop))?;
        }
        Err(self.table.error(match &syntax.bare().kind {
            Kind::Text(text) => format!("{} is text, where a number is needed", quoted(text)),
            _ => format!(
                "`{}` holds no numbers; its values are {}. Compare it with one in quotes, as in \
                 {syntax} == {}",
                Self::name_of(syntax),
                listed(labels.iter().map(|label| quoted(label))),
                quoted(&labels[0])
            ),
        }))
    }

    pub(super) fn to_dates(
        &self,
        Operand { syntax, value }: Operand,
    ) -> Result<Vec<f64>, InputError> {
        match (&value.kind, &syntax.bare().kind) {
            (Type::Date, _) => Ok(value.data),
            _ if value.is_blank() => Ok(value.data),
            (_, Kind::Text(text)) => Ok(vec![self.date(text)?; value.data.len()]),
            (_, Kind::Name(name)) => self.table.dates(name),
            _ => Err(self.table.error(format!("`{syntax}` is not a date, where one is needed"))),
        }
    }

    /// A date written in an expression.
    pub(super) fn date(&self, text: &str) -> Result<f64, InputError> {
        parse_date(text).ok_or_else(|| {
            self.table.error(format!("write the date {} as in \"2020-01-31\"", quoted(text)))
        })
    }

    /// What to call an operand in a message.
    pub(super) fn name_of(syntax: &Syntax) -> String {
        match &syntax.bare().kind {
            Kind::Name(name) => name.clone(),
            _ => syntax.bare().to_string(),
        }
    }
}
