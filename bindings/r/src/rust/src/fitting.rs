//! Making, saving and loading fits.

use hazbayes::{AnyFit, Column, Expression, FitOptions, PredictOptions, Results, Settings, Table};
use savvy::{ListSexp, RawSexp, Sexp, StringSexp, savvy};
use serde_json::{Value, json};

use crate::failure::guarded;
use crate::from_r::{self, Problem};
use crate::to_r::{self, named_list};
use crate::worker;

/// The fit, with what R shows of it without another call.
pub fn described(fit: &AnyFit) -> savvy::Result<Sexp> {
    let summary = fit.summary();
    named_list!(
        bytes = to_r::bytes(&fit.to_bytes()),
        summary = to_r::value(&summary),
        text = to_r::value(&summary.to_text_with_notes()),
        covariates = to_r::value(&fit.names()),
        smooth_columns = to_r::value(&fit.smooth_columns()),
        data_columns = to_r::value(&fit.data_columns()),
        columns = to_r::value(&fit.term_columns()),
    )
}

#[savvy]
fn fit_new(problem: ListSexp, progress: bool) -> savvy::Result<Sexp> {
    guarded(|| {
        let problem = Problem::new(&problem)?;
        let (fit, kept) = worker::run_showing(progress, move |monitor| {
            let data = problem.prepare()?;
            Ok((AnyFit::new(&data, &problem.options, monitor)?, data.kept_rows().to_vec()))
        })?;
        Ok(named_list!(
            fit = described(&fit),
            kept = to_r::numbers(kept.iter().map(|&row| row as f64 + 1.0)),
            notes = to_r::value(&fit.account().notes()),
        )?)
    })
}

#[savvy]
fn fit_with_criteria(fit: RawSexp, problem: ListSexp) -> savvy::Result<Sexp> {
    guarded(|| {
        let (fit, problem) = (from_r::fit(&fit)?, Problem::new(&problem)?);
        let fit = worker::run(move |monitor| {
            let work = || fit.with_criteria(&problem.prepare()?, monitor);
            hazbayes::with_threads(problem.options.threads, work)
        })?;
        Ok(described(&fit)?)
    })
}

#[savvy]
fn fit_save(fit: RawSexp, path: &str) -> savvy::Result<Sexp> {
    guarded(|| {
        from_r::fit(&fit)?.save(path)?;
        Ok(savvy::NullSexp.into())
    })
}

#[savvy]
fn fit_load(path: &str) -> savvy::Result<Sexp> {
    let path = path.to_owned();
    guarded(|| Ok(described(&worker::run(move |_| AnyFit::load(path))?)?))
}

/// Fails with the nearest name, unless `name` is among `names`.
#[savvy]
fn require_column(source: &str, names: StringSexp, name: &str) -> savvy::Result<Sexp> {
    guarded(|| {
        let empty = names.iter().map(|name| (name, Column::numeric(Vec::new())));
        Table::new(source, empty)?.column(name)?;
        Ok(savvy::NullSexp.into())
    })
}

/// Fails with the column's labels, unless `label` is among them.
#[savvy]
fn require_label(table: ListSexp, name: &str, label: &str) -> savvy::Result<Sexp> {
    guarded(|| {
        from_r::table(&table)?.require_label(name, label)?;
        Ok(savvy::NullSexp.into())
    })
}

/// Whether the library would compute `text` as a `condition`, as another `value`, or not at all.
#[savvy]
fn expression_kind(text: &str) -> savvy::Result<Sexp> {
    let kind = |parsed: Expression| if parsed.is_condition() { "condition" } else { "value" };
    Expression::parse(text).map_or("none", kind).try_into()
}

#[savvy]
fn quote_name(name: &str) -> savvy::Result<Sexp> {
    hazbayes::quote_name(name).try_into()
}

/// The options and the example data sets.
#[savvy]
fn catalogue() -> savvy::Result<Sexp> {
    fn options<T: Settings>() -> Value {
        let all = T::ALL.iter();
        all.map(
            |s| json!({ "name": s.name, "value": s.value, "help": s.help, "repeats": s.repeats() }),
        )
        .collect()
    }
    let examples = hazbayes::examples().iter().map(|data| (data.name, to_r::value(&data.csv)));
    named_list!(
        fit = to_r::value(&options::<FitOptions>()),
        predict = to_r::value(&options::<PredictOptions>()),
        check = to_r::value(&options::<hazbayes::CheckOptions>()),
        summary = to_r::value(&options::<hazbayes::SummaryOptions>()),
        examples = to_r::list(examples.clone()),
    )
}
