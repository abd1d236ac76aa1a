//! R lists as tables, options and fits. The R code has already made their types regular.

use hazbayes::{AnyData, AnyFit, Column, Error, FitOptions, Formula, Settings, Table};
use savvy::{
    IntegerSexp, ListSexp, NotAvailableValue, RawSexp, Sexp, StringSexp, TypedSexp, savvy_err,
};

use crate::failure::Outcome;

pub fn field<T: TryFrom<Sexp, Error = savvy::Error>>(
    list: &ListSexp,
    name: &str,
) -> savvy::Result<T> {
    list.get(name).ok_or_else(|| savvy_err!("`{name}` is missing"))?.try_into()
}

/// A list of `source`, `rows` and `columns`, as `new_table()` makes.
pub fn table(table: &ListSexp) -> Outcome<Table> {
    let named = |(name, values)| Ok((name, column(values)?));
    let columns: savvy::Result<Vec<_>> =
        field::<ListSexp>(table, "columns")?.iter().map(named).collect();
    let rows = field::<IntegerSexp>(table, "rows")?.iter().map(|&row| row as u32).collect();
    Ok(Table::new(field::<&str>(table, "source")?, columns?)?.with_lines(rows)?)
}

fn column(values: Sexp) -> savvy::Result<Column> {
    let classes = values.get_class().unwrap_or_default();
    let (is_date, is_duration) = (classes.contains(&"Date"), classes.contains(&"difftime"));
    let present = |code: &i32| (!code.is_na()).then_some(*code);
    Ok(match values.into_typed() {
        TypedSexp::Real(days) if is_date => Column::dates(days.to_vec()),
        TypedSexp::Real(days) if is_duration => Column::durations(days.to_vec()),
        TypedSexp::Real(numbers) => Column::numeric(numbers.to_vec()),
        TypedSexp::String(cells) => Column::labels(cells.iter()),
        TypedSexp::Logical(truths) => {
            Column::logical(truths.as_slice_raw().iter().map(|t| present(t).map(|t| t != 0)))
        }
        TypedSexp::Integer(codes) => {
            let levels = codes.get_attrib("levels")?.ok_or(savvy_err!("a factor has no levels"))?;
            let levels = StringSexp::try_from(levels)?.iter().map(String::from).collect();
            let from_zero = |code| present(code).map(|code| (code as u32).wrapping_sub(1));
            Column::factor(levels, codes.iter().map(from_zero).collect())
        }
        _ => return Err(savvy_err!("a column must hold numbers, text, truths or a factor")),
    })
}

/// Each element of a vector as text. Numbers are written so that they read back exactly.
fn texts(values: Sexp) -> savvy::Result<Vec<String>> {
    match values.into_typed() {
        TypedSexp::Real(numbers) => Ok(numbers.iter().map(f64::to_string).collect()),
        TypedSexp::String(words) => Ok(words.iter().map(String::from).collect()),
        _ => Err(savvy_err!("an option must be numbers or text")),
    }
}

/// The names of a list, each with its vector as comma-separated text.
pub fn pairs(list: &ListSexp) -> savvy::Result<Vec<(String, String)>> {
    list.iter().map(|(name, values)| Ok((name.to_owned(), texts(values)?.join(",")))).collect()
}

/// Options from a named list, in which an inner list holds the values or the pairs of an option
/// that repeats.
pub fn settings<T: Settings>(list: &ListSexp) -> Outcome<T> {
    let mut options = T::default();
    for (name, value) in list.iter() {
        if value.is_list() {
            for (key, text) in pairs(&value.try_into()?)? {
                options.set(name, &if key.is_empty() { text } else { format!("{key}={text}") })?;
            }
        } else {
            options.set(name, &texts(value)?.join(","))?;
        }
    }
    Ok(options)
}

/// A fit's data, formula and options.
pub struct Problem {
    pub table: Table,
    pub formula: Formula,
    pub options: FitOptions,
}

impl Problem {
    pub fn new(problem: &ListSexp) -> Outcome<Self> {
        let data = if problem.get("whole").is_some() { "whole" } else { "table" };
        Ok(Self {
            formula: Formula::parse(field(problem, "formula")?).map_err(Error::from)?,
            options: settings(&field(problem, "options")?)?,
            table: table(&field(problem, data)?)?,
        })
    }

    pub fn prepare(&self) -> Result<AnyData, Error> {
        self.options.validate()?;
        AnyData::new(&self.table, &self.formula, &self.options)
    }
}

pub fn fit(bytes: &RawSexp) -> Outcome<AnyFit> {
    let bytes = bytes.to_vec();
    crate::worker::run(move |_| AnyFit::from_bytes(&bytes))
}

pub fn fits(list: &ListSexp) -> Outcome<Vec<AnyFit>> {
    list.values_iter().map(|bytes| fit(&bytes.try_into()?)).collect()
}
