//! What an expression computes.

use crate::Column;
use crate::table::{CaseRule, Levels, NO_LEVEL};

/// A value for each row, with NaN for a missing one.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub kind: Type,
    pub data: Vec<f64>,
}

/// What a [`Value`]'s numbers stand for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Number,
    /// 1 for true and 0 for false.
    Truth,
    /// Days since 1970.
    Date,
    /// Positions among these labels.
    Label(Vec<String>, CaseRule),
}

impl Value {
    pub fn new(kind: Type, data: Vec<f64>) -> Self {
        Self { kind, data }
    }

    pub fn of_levels(Levels { labels, codes, case }: Levels) -> Self {
        let number = |code| if code == NO_LEVEL { f64::NAN } else { f64::from(code) };
        Self::new(Type::Label(labels, case), codes.into_iter().map(number).collect())
    }

    /// Its distinct values as levels.
    pub fn to_levels(&self) -> Levels {
        let (labels, case) = match &self.kind {
            Type::Label(labels, case) => (labels.clone(), *case),
            Type::Truth => (vec!["FALSE".into(), "TRUE".into()], CaseRule::Keep),
            Type::Number => return Levels::of_numbers(&self.data),
            Type::Date => return Levels::of_dates(&self.data),
        };
        let codes = self.data.iter().map(|&x| if x.is_nan() { NO_LEVEL } else { x as u32 });
        Levels { labels, codes: codes.collect(), case }
    }

    /// Whether it holds nothing that shows its type, as `NA` or an empty column.
    pub(super) fn is_blank(&self) -> bool {
        matches!(self.kind, Type::Number | Type::Truth) && self.data.iter().all(|x| x.is_nan())
    }

    /// Gives each row of a label the number at that label's position.
    pub(super) fn recoded(mut self, kind: Type, by_label: &[f64]) -> Self {
        self.data.iter_mut().filter(|x| !x.is_nan()).for_each(|x| *x = by_label[*x as usize]);
        Self { kind, ..self }
    }

    pub(super) fn into_column(self) -> Column {
        match &self.kind {
            Type::Number => Column::numeric(self.data),
            Type::Date => Column::dates(self.data),
            Type::Truth => self.to_levels().into_column(),
            Type::Label(labels, _) => {
                let label = |x: &f64| if x.is_nan() { "" } else { &labels[*x as usize] };
                Column::text(self.data.iter().map(label))
            }
        }
    }
}
