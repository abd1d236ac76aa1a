//! Predictions for the rows of a new table.

mod options;
mod results;

use std::collections::HashMap;

use hazbayes_data::{Column, Design, Table};
use hazbayes_mcmc::Monitor;
use hazbayes_models::{Estimate, ModelError, Predictor, Profile, Quantity};
pub use options::PredictOptions;
pub use results::{Prediction, Predictions};

use crate::{Error, Fit, with_threads};

/// The most rows times times of one request.
const MOST_PREDICTIONS: usize = 20_000_000;

impl Fit {
    /// Predicts for each row of `data`, or for their average. No table is needed when
    /// `options.set` gives every column that the model uses.
    pub fn predict(
        &self,
        data: Option<&Table>,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Predictions, Error> {
        options.validate(self)?;
        let table = self.with_values(self.rows_to_predict(data, options)?, &options.set)?;
        let times = self.times_to_predict(options);
        let mut sorted = times.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();
        let predictor = Predictor::new(&self.posterior, options.quantity, &sorted, options.given)?;
        Error::unless(
            options.standardise || table.rows() * times.len() <= MOST_PREDICTIONS,
            format!("rows × times is above the limit of {MOST_PREDICTIONS}; ask for fewer"),
        )?;

        let design = self.coding().encode(&table)?;
        let versus = (!options.versus.is_empty()).then(|| {
            Ok::<_, Error>(
                self.coding().encode(&self.with_values(table.clone(), &options.versus)?)?,
            )
        });
        let cases = Cases::new(&table, &design, versus.transpose()?.as_ref(), options)?;
        let estimates =
            with_threads(options.threads, || Ok(cases.estimate(&predictor, options, monitor)?))?;

        let mut predictions = Vec::new();
        for &(row, case) in &cases.of_row {
            for time in if times.is_empty() {
                vec![None]
            } else {
                times.iter().copied().map(Some).collect()
            } {
                let index = time.map_or(0, |time| sorted.partition_point(|&other| other < time));
                predictions.push(Prediction::new(row, time, &estimates[case][index]));
            }
        }
        Predictions::new(self, &table, options, &predictor, predictions)
    }

    fn rows_to_predict(
        &self,
        data: Option<&Table>,
        options: &PredictOptions,
    ) -> Result<Table, Error> {
        if let Some(table) = data {
            Error::unless(
                table.rows() > 0,
                format!("{} has no rows to predict for", table.source()),
            )?;
            return Ok(table.clone());
        }
        let unset = options.columns(self).join(", ");
        Error::unless(
            unset.is_empty(),
            format!("give data to predict for, or `set` a value for each of: {unset}"),
        )?;
        Ok(Table::new("the values set", Vec::<(String, Column)>::new())?.with_lines(vec![1])?)
    }

    /// The table with each of these columns holding one value throughout.
    fn with_values(&self, mut table: Table, values: &[(String, String)]) -> Result<Table, Error> {
        for (name, value) in values {
            let column = Column::text(std::iter::repeat_n(value, table.rows()));
            table = table.with_column(name, column)?;
        }
        Ok(table)
    }

    /// The times asked for, or else round ones that span the follow-up.
    fn times_to_predict(&self, options: &PredictOptions) -> Vec<f64> {
        let scales = &self.posterior.structure().scales;
        let start = options.given.unwrap_or(scales.first_entry);
        match options.quantity {
            Quantity::Median => Vec::new(),
            _ if !options.times.is_empty() || start >= scales.last_time => options.times.clone(),
            _ => {
                let rough = (scales.last_time - start) / 8.0;
                let power = 10f64.powf(rough.log10().floor());
                let step = [1.0, 2.0, 5.0].into_iter().find(|m| m * power >= rough).unwrap_or(10.0)
                    * power;
                let time = |index| ((start / step).floor() + f64::from(index)) * step;
                let tidy = |time: f64| format!("{time:.12e}").parse().unwrap_or(time);
                (1..=8).map(time).map(tidy).filter(|&time| time <= scales.last_time).collect()
            }
        }
    }
}

/// The distinct things to predict for.
struct Cases {
    /// Each case's subject, and then the one that it is compared with, if any.
    subjects: Vec<Vec<Profile>>,
    /// Each row of the results, as the table's row from 1 and its case.
    of_row: Vec<(Option<usize>, usize)>,
}

impl Cases {
    fn new(
        table: &Table,
        design: &Design,
        versus: Option<&Design>,
        options: &PredictOptions,
    ) -> Result<Self, Error> {
        let against_first = options.contrast.is_some() && versus.is_none();
        Error::unless(
            !against_first || table.rows() > 1,
            "a contrast needs at least two rows, or a second setting in `versus`",
        )?;
        let weights = options.weights.as_ref().map(|name| weights(table, name)).transpose()?;
        let profile =
            |design: &Design, row| Profile::new(design.row(row), design.strata[row] as usize);
        let mut cases = Self { subjects: Vec::new(), of_row: Vec::new() };
        let mut known = HashMap::new();
        for row in usize::from(against_first)..table.rows() {
            let weight = weights.as_ref().map_or(1.0, |weights| weights[row]);
            if weight == 0.0 {
                continue;
            }
            let mut subjects = vec![profile(design, row)];
            subjects.extend(versus.map(|versus| profile(versus, row)));
            subjects.extend(against_first.then(|| profile(design, 0)));
            let bits = |p: &Profile| {
                p.covariates
                    .iter()
                    .map(|z| z.to_bits())
                    .chain([p.stratum as u64])
                    .collect::<Vec<_>>()
            };
            let case = *known
                .entry(subjects.iter().flat_map(bits).collect::<Vec<_>>())
                .or_insert_with(|| {
                    cases
                        .subjects
                        .push(subjects.into_iter().map(|p| Profile { weight: 0.0, ..p }).collect());
                    cases.subjects.len() - 1
                });
            cases.subjects[case].iter_mut().for_each(|subject| subject.weight += weight);
            cases.of_row.push((Some(row + 1), case));
        }
        if options.standardise {
            cases.of_row = vec![(None, 0)];
        }
        Ok(cases)
    }

    fn estimate(
        &self,
        predictor: &Predictor,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<Estimate>>, ModelError> {
        if !options.standardise {
            return predictor.predict_each(&self.subjects, options.contrast(), monitor);
        }
        let side = |side| {
            self.subjects.iter().filter_map(|case| case.get(side).cloned()).collect::<Vec<_>>()
        };
        Ok(vec![match options.contrast() {
            Some(contrast) => predictor.contrast(contrast, [&side(0), &side(1)], monitor)?,
            None => predictor.predict(&side(0), monitor)?,
        }])
    }
}

fn weights(table: &Table, name: &str) -> Result<Vec<f64>, Error> {
    let weights = table.numbers(name)?;
    match weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
        None => Ok(weights),
        Some(row) => Err(Error::invalid(format!(
            "{}: the weight `{name}` in row {} is not a number of at least 0",
            table.source(),
            row + 1
        ))),
    }
}
