//! Predictions for the rows of a new table.

mod new_levels;
mod options;
mod results;
mod stack;
mod states;
mod subjects;

use std::collections::HashMap;

use hazbayes_data::Table;
use hazbayes_mcmc::Monitor;
use hazbayes_models::{
    DEFAULT_LEVEL, Estimate, MOST_DRAWS_USED, ModelError, Predictor, Profile, Quantity,
};
pub use options::PredictOptions;
pub use results::{PredictedSubject, Prediction, Predictions};
use subjects::{Subjects, with_values};

use crate::{Error, Fit, with_threads};

/// The most rows times times of one request.
const MOST_PREDICTIONS: usize = 20_000_000;
/// The most predictions times draws, when the draws are kept.
const MOST_KEPT_VALUES: usize = 100_000_000;
/// With more distinct subjects than this, a quarter of the usual draws are used.
const MANY_SUBJECTS: usize = 1000;

impl Fit {
    /// Predicts for each row or subject of `data`, or for their average. No table is needed when
    /// `options.set` gives every column that the model uses.
    pub fn predict(
        &self,
        data: Option<&Table>,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Predictions, Error> {
        options.validate(self)?;
        with_threads(options.threads, || {
            let subjects = Subjects::new(self, data, options)?;
            let times = self.times_to_predict(options);
            let curves = if options.standardise { 1 } else { subjects.all.len() };
            self.check_size(curves * times.len().max(1), options)?;
            let mut sorted = times.clone();
            sorted.sort_by(f64::total_cmp);
            sorted.dedup();

            let cases = Cases::new(self, &subjects, options)?;
            let most = match cases.subjects.len() {
                _ if options.keep_draws => usize::MAX,
                ..=MANY_SUBJECTS => MOST_DRAWS_USED,
                _ => MOST_DRAWS_USED / 4,
            };
            let predictor = Predictor::with_draws(
                &self.posterior,
                options.quantity,
                &sorted,
                options.given,
                most,
            )?
            .at_level(options.level.unwrap_or(DEFAULT_LEVEL))?;
            let estimates = cases.estimate(&predictor, options, monitor)?;
            let kept = cases.draws(&predictor, options, monitor)?;

            let place = |&time| (Some(time), sorted.partition_point(|&other| other < time));
            let mut places: Vec<(Option<f64>, usize)> = times.iter().map(place).collect();
            places.resize(places.len().max(1), (None, 0));
            let (mut predictions, mut draws) = (Vec::new(), Vec::new());
            for &(row, case) in &cases.of_row {
                for &(time, index) in &places {
                    predictions.push(Prediction::new(row, time, &estimates[case][index]));
                    draws.extend(kept.get(case).map(|curve| curve[index].clone()));
                }
            }
            let mut all =
                Predictions::new(self, &subjects, options, &predictor, predictions, draws)?;
            all.notes.extend(cases.notes);
            Ok(all)
        })
    }

    fn check_size(&self, predictions: usize, options: &PredictOptions) -> Result<(), Error> {
        Error::unless(
            predictions <= MOST_PREDICTIONS,
            format!("rows × times is above the limit of {MOST_PREDICTIONS}; ask for fewer"),
        )?;
        let draws = self.posterior.draws().total();
        Error::unless(
            !options.keep_draws || predictions.saturating_mul(draws) <= MOST_KEPT_VALUES,
            format!(
                "{predictions} predictions × {draws} draws is above the limit of \
                 {MOST_KEPT_VALUES} values; ask for fewer rows or times"
            ),
        )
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
    notes: Vec<String>,
}

impl Cases {
    fn new(fit: &Fit, subjects: &Subjects, options: &PredictOptions) -> Result<Self, Error> {
        let design = fit.coding().encode(&subjects.table)?;
        let versus = match &options.versus[..] {
            [] => None,
            values => {
                let table = with_values(subjects.table.clone(), values)?;
                let design = fit.coding().encode(&table)?;
                Some((table, design))
            }
        };
        let against_first = options.contrast.is_some() && versus.is_none();
        Error::unless(
            !against_first || subjects.all.len() > 1,
            "a contrast needs at least two rows or subjects, or a second setting in `versus`",
        )?;
        let mut notes = new_levels::notes(fit.coding(), &subjects.table, &design);
        if let Some((table, design)) = &versus {
            let mut more = new_levels::notes(fit.coding(), table, design);
            more.retain(|note| !notes.contains(note));
            notes.extend(more);
        }
        let mut cases = Self { subjects: Vec::new(), of_row: Vec::new(), notes };
        let mut known = HashMap::new();
        for subject in &subjects.all[usize::from(against_first)..] {
            let mut sides = vec![subject.profile(&design)];
            sides.extend(versus.as_ref().map(|(_, versus)| subject.profile(versus)));
            sides.extend(against_first.then(|| subjects.all[0].profile(&design)));
            let key: Vec<u64> = sides.iter().flat_map(Profile::key).collect();
            let case = *known.entry(key).or_insert_with(|| {
                sides.iter_mut().for_each(|side| side.weight = 0.0);
                cases.subjects.push(sides);
                cases.subjects.len() - 1
            });
            cases.subjects[case].iter_mut().for_each(|side| side.weight += subject.weight);
            cases.of_row.push((Some(subject.row + 1), case));
        }
        if options.standardise {
            cases.of_row = vec![(None, 0)];
        }
        Ok(cases)
    }

    /// Every case's first subject, and every case's second.
    fn populations(cases: &[Vec<Profile>]) -> [Vec<Profile>; 2] {
        [0, 1].map(|side| cases.iter().filter_map(|case| case.get(side).cloned()).collect())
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
        let [first, second] = Self::populations(&self.subjects);
        Ok(vec![match options.contrast() {
            Some(contrast) => predictor.contrast(contrast, [&first, &second], monitor)?,
            None => predictor.predict(&first, monitor)?,
        }])
    }

    /// The draws behind each estimate, if they are to be kept.
    fn draws(
        &self,
        predictor: &Predictor,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Vec<Vec<f64>>>, ModelError> {
        let together = if options.standardise { self.subjects.len().max(1) } else { 1 };
        let of = |cases| {
            let [first, second] = Self::populations(cases);
            let versus = options.contrast().map(|contrast| (contrast, &second[..]));
            predictor.predict_draws(&first, versus, monitor)
        };
        self.subjects.chunks(together).take_while(|_| options.keep_draws).map(of).collect()
    }
}
