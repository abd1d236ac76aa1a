//! Short ways to build tables and to check messages.

use std::fmt::{Debug, Display};

use hazbayes_data::{Column, Formula, InputError, PrepareOptions, Prepared, Table, prepare};
use proptest::test_runner::{Config, RngSeed};

/// A table of text from lines with `|` between cells, the header first.
pub fn table(text: &str) -> Table {
    let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split('|').collect()).collect();
    let column = |j: usize| (rows[0][j], Column::text(rows[1..].iter().map(|row| row[j])));
    Table::new("trial", (0..rows[0].len()).map(column)).unwrap()
}

/// A table with these columns, and with `t` and `d` that make every row an event.
pub fn with_events(rows: usize, columns: Vec<(&str, Column)>) -> Table {
    let time = Column::numeric((1..=rows).map(|time| time as f64).collect());
    let response = [("t", time), ("d", Column::numeric(vec![1.0; rows]))];
    Table::new("trial", response.into_iter().chain(columns)).unwrap()
}

/// Prepares one text column, `x`, under these terms.
pub fn covariate(cells: &[&str], terms: &str) -> Result<Prepared, InputError> {
    let table = with_events(cells.len(), vec![("x", Column::text(cells))]);
    read(&table, &format!("Surv(t, d) ~ {terms}"))
}

pub fn read(table: &Table, formula: &str) -> Result<Prepared, InputError> {
    read_with(table, formula, |_| {})
}

pub fn read_with(
    table: &Table,
    formula: &str,
    set: impl FnOnce(&mut PrepareOptions),
) -> Result<Prepared, InputError> {
    let mut options = PrepareOptions::default();
    set(&mut options);
    prepare(table, &Formula::parse(formula)?, &options)
}

/// An example data set, prepared under its own formula.
pub fn example(name: &str) -> Prepared {
    let example = hazbayes_data::example(name).unwrap();
    read(&table(&example.csv.replace(',', "|")), example.formula).unwrap()
}

/// Asserts an error whose message holds each of `parts`.
#[track_caller]
pub fn refused<T: Debug>(result: Result<T, impl Display>, parts: &[&str]) {
    let message = result.map_err(|error| error.to_string()).unwrap_err();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
