//! Choosing the rows to use, and accounting for the rest.

use super::times::{Fault, Times};
use super::{Dropped, PrepareOptions, losses};
use crate::coding::Variables;
use crate::error::listed;
use crate::mention::Mention;
use crate::table::{Levels, NO_LEVEL};
use crate::{InputError, Observation, Table};

/// Whole numbers above this are not exact in an `f64`.
const LARGEST_WEIGHT: f64 = (1u64 << 53) as f64;

/// The rows of a table that are complete and valid.
pub(super) struct Rows {
    pub kept: Vec<usize>,
    pub observations: Vec<Observation>,
    pub weights: Vec<f64>,
    pub sampling_weights: Option<Vec<f64>>,
    pub ids: Option<Levels>,
    pub dropped: Vec<Dropped>,
}

impl Rows {
    pub fn select(
        table: &Table,
        times: Times,
        variables: &Variables,
        options: &PrepareOptions,
    ) -> Result<Self, InputError> {
        let weights = match &options.weights {
            Some(name) => read_weights(table, name)?,
            None => vec![1.0; table.rows()],
        };
        let sampling = options.sampling_weights.as_ref().map(|name| read_sampling(table, name));
        let sampling = sampling.transpose()?;
        let sampled = |row: usize| sampling.as_ref().map_or(1.0, |weights| weights[row]);
        let mut ids = options.id.as_ref().map(|name| table.labels(name)).transpose()?;
        let judge = |row: usize| {
            if weights[row] == 0.0 || sampled(row) == 0.0 {
                return Err(Fault::ZeroWeight);
            }
            let observation = times.observation(row)?;
            let no_id = ids.as_ref().is_some_and(|ids| ids.codes[row] == NO_LEVEL);
            let missing = (variables.missing(row))
                .or(options.weights.as_deref().filter(|_| weights[row].is_nan()))
                .or(options.sampling_weights.as_deref().filter(|_| sampled(row).is_nan()))
                .or(options.id.as_deref().filter(|_| no_id));
            missing.map_or(Ok(observation), |name| Err(Fault::Missing(name)))
        };

        let mut kept = Vec::with_capacity(table.rows());
        let mut observations = Vec::with_capacity(table.rows());
        let mut faults: Vec<(Fault, Vec<usize>)> = Vec::new();
        for row in 0..table.rows() {
            match judge(row) {
                Ok(observation) => {
                    kept.push(row);
                    observations.push(observation);
                }
                Err(fault) => match faults.iter_mut().find(|(known, _)| *known == fault) {
                    Some((_, rows)) => rows.push(row),
                    None => faults.push((fault, vec![row])),
                },
            }
        }
        if !options.drop_invalid {
            refuse_invalid(table, &times, &faults)?;
        }
        let dropped: Vec<Dropped> =
            faults.iter().map(|(f, rows)| account(table, *f, rows)).collect();
        if kept.is_empty() {
            return Err(table.error(match dropped[..] {
                [] => "there are no rows of data".to_owned(),
                _ => format!("no rows are left after dropping {}", listed(&dropped)),
            }));
        }
        losses::check(table, &times, &kept, &faults)?;
        if let Some(ids) = &mut ids {
            ids.keep_rows(&kept);
        }
        let of_kept = |column: Vec<f64>| kept.iter().map(|&row| column[row]).collect();
        let (weights, sampling_weights) = (of_kept(weights), sampling.map(of_kept));
        Ok(Self { kept, observations, weights, sampling_weights, ids, dropped })
    }
}

fn read_weights(table: &Table, name: &str) -> Result<Vec<f64>, InputError> {
    let weights = table.numbers(name)?;
    let is_count = |weight: &f64| (0.0..=LARGEST_WEIGHT).contains(weight) && weight.fract() == 0.0;
    match weights.iter().position(|weight| !weight.is_nan() && !is_count(weight)) {
        None => Ok(weights),
        Some(row) => {
            let problem = format!(
                "is not a count. A weight says how many identical rows this one stands \
                           for, so it is a whole number. For survey or inverse-probability \
                 weights, use {option}",
                option = Mention::Name("sampling-weights")
            );
            Err(table.cell_error(name, row, problem))
        }
    }
}

fn read_sampling(table: &Table, name: &str) -> Result<Vec<f64>, InputError> {
    let weights = table.numbers(name)?;
    match weights.iter().position(|&w| !(w.is_nan() || w == 0.0 || (1e-100..1e100).contains(&w))) {
        None => Ok(weights),
        Some(row) => {
            let problem = "is not a sampling weight, which is a finite number of at least 0";
            Err(table.cell_error(name, row, problem))
        }
    }
}

fn refuse_invalid(
    table: &Table,
    times: &Times,
    faults: &[(Fault, Vec<usize>)],
) -> Result<(), InputError> {
    let (mut problems, mut code) = (Vec::new(), None);
    for (fault, rows) in faults {
        if let Fault::Invalid(error) = fault {
            let first = if rows.len() > 1 { "first: " } else { "" };
            let (place, values) = (table.locate(rows), times.describe(rows[0]));
            problems.push(format!("{error} in {place} ({first}{values})"));
            code = code.or(times.no_event_code(rows));
        }
    }
    if problems.is_empty() {
        return Ok(());
    }
    let problems = problems.join("; ");
    // Dropping rows that carry such a code would drop every survivor.
    let advice = match code {
        Some(code) => format!(
            "If a right end of {code} means \"no event\", pass {option}. Otherwise correct",
            option = Mention::Number("no-event", code)
        ),
        None => "Correct".to_owned(),
    };
    Err(table.error(format!(
        "{problems}. {advice} them, or pass {option} to drop such rows",
        option = Mention::Flag("drop-invalid")
    )))
}

fn account(table: &Table, fault: Fault, rows: &[usize]) -> Dropped {
    let reason = fault.to_string();
    Dropped { reason, lines: rows.iter().map(|&row| table.line(row)).collect() }
}
