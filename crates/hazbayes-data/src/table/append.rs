//! Joining the parts of one table.

use std::sync::Arc;

use super::{Cells, Column, Table, check_size};
use crate::InputError;

impl Table {
    /// The same table under another name in messages.
    pub(crate) fn named(self, source: &str) -> Self {
        Self { source: source.to_owned(), ..self }
    }

    /// Adds the rows of a table that has this one's columns.
    pub(crate) fn append(&mut self, part: Self) -> Result<(), InputError> {
        self.rows += part.rows;
        check_size(&self.source, self.rows, 0)?;
        for (name, column) in &mut self.columns {
            if !Arc::make_mut(column).append(part.column(name)?) {
                return Err(part
                    .error(format!("column `{name}` has another type than in the parts before")));
            }
        }
        Ok(())
    }
}

impl Column {
    /// Adds cells, unless their type is at odds with these.
    fn append(&mut self, more: &Self) -> bool {
        let is_blank =
            |column: &Self| matches!(&column.0, Cells::Numeric(x) if x.iter().all(|x| x.is_nan()));
        // A part in which a column is all null may not know its type.
        if is_blank(self) && !is_blank(more) {
            *self = more.blanks(self.len());
        }
        let blanks = is_blank(more).then(|| self.blanks(more.len()));
        let more = blanks.as_ref().unwrap_or(more);
        match (&mut self.0, &more.0) {
            (Cells::Numeric(values), Cells::Numeric(more))
            | (Cells::Dates(values), Cells::Dates(more))
            | (Cells::Durations(values), Cells::Durations(more)) => values.extend(more),
            (Cells::Factor { levels, codes }, Cells::Factor { levels: labels, codes: more }) => {
                let position = |label: &String| {
                    levels.iter().position(|level| level == label).unwrap_or_else(|| {
                        levels.push(label.clone());
                        levels.len() - 1
                    }) as u32
                };
                let recoding: Vec<u32> = labels.iter().map(position).collect();
                codes.extend(more.iter().map(|code| code.map(|code| recoding[code as usize])));
            }
            (Cells::Text(text), Cells::Text(_) | Cells::Numeric(_)) => {
                more.texts().iter().for_each(|cell| text.push(cell));
            }
            (Cells::Numeric(_), Cells::Text(_)) => {
                *self = Self::text(self.texts().into_iter().chain(more.texts()));
            }
            _ => return false,
        }
        true
    }

    /// Missing cells of this column's type.
    fn blanks(&self, rows: usize) -> Self {
        match &self.0 {
            Cells::Dates(_) => Self::dates(vec![f64::NAN; rows]),
            Cells::Durations(_) => Self::durations(vec![f64::NAN; rows]),
            Cells::Factor { .. } => Self::factor(Vec::new(), vec![None; rows]),
            _ => Self::numeric(vec![f64::NAN; rows]),
        }
    }
}
