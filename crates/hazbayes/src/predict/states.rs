//! Predictions from a fit with several kinds of event.

use std::collections::HashMap;

use hazbayes_data::{Stays, Table};
use hazbayes_mcmc::Monitor;
use hazbayes_models::{
    DEFAULT_LEVEL, Estimate, MOST_DRAWS_USED, Member, Predictor, Process, Quantity, StatePredictor,
    StateRequest,
};

use super::results::{describe, noun};
use super::subjects::{Subjects, with_values};
use super::{Cases, MANY_SUBJECTS, PredictOptions, Prediction, Predictions};
use crate::format::{listed, plain};
use crate::reading::has_columns;
use crate::states::distinct;
use crate::{Error, Fit, StateFit, with_threads};

/// The most times of one request, times states.
const MOST_POINTS: usize = 10_000;

/// For each case, an estimate and any kept draws at each time, for each state or transition.
type Curves = Vec<Vec<(Estimate, Vec<f64>)>>;

/// The part of a process that can be reached from one state.
struct Reach<'a> {
    fit: &'a StateFit,
    start: usize,
    /// The places of its transitions. The first leaves the start.
    transitions: Vec<usize>,
}

impl StateFit {
    /// Predicts, for each row or subject of `data` or for their average, the probability of each
    /// state or the time spent in it; or else each transition's hazard or cumulative hazard.
    pub fn predict(
        &self,
        data: Option<&Table>,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Predictions, Error> {
        self.predict_from(usize::MAX, data, options, monitor)
    }

    /// As [`StateFit::predict`], from no more than so many draws.
    pub(crate) fn predict_from(
        &self,
        most_draws: usize,
        data: Option<&Table>,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Predictions, Error> {
        options.validate_against(&self.term_columns())?;
        let options = &PredictOptions { quantity: quantity(options)?, ..options.clone() };
        let reach = Reach::new(self, options)?;
        with_threads(options.threads, || reach.predict(most_draws, data, options, monitor))
    }

    /// The columns that the data must have for some predictions.
    pub fn columns_to_predict<'a>(&'a self, options: &'a PredictOptions) -> Vec<&'a str> {
        let reach = Reach::new(self, options).map_or(Vec::new(), |reach| reach.transitions);
        distinct(reach.into_iter().flat_map(|t| options.columns(&self.fits[t])))
    }

    /// The place of the state with this name.
    pub(crate) fn state(&self, name: &str) -> Result<usize, Error> {
        self.states().iter().position(|state| state == name).ok_or_else(|| {
            let all = listed(self.states().iter().map(|state| format!("`{state}`")));
            Error::invalid(format!("there is no state `{name}`; the states are {all}"))
        })
    }
}

fn quantity(options: &PredictOptions) -> Result<Quantity, Error> {
    match options.quantity {
        Quantity::Survival if !options.type_is_set => Ok(Quantity::Probability),
        Quantity::Hazard | Quantity::CumulativeHazard if options.standardise => {
            Err(Error::invalid(
                "a transition's hazard is not standardised, since those at risk of it change with \
             every other transition. Ask for probability or time-in-state",
            ))
        }
        Quantity::Survival | Quantity::Rmst | Quantity::Median => Err(Error::invalid(
            "with several kinds of event, one minus a cause's own survival is not a risk. Ask for \
             the type probability or time-in-state; those of the starting state are survival free \
             of every event, and its restricted mean",
        )),
        quantity => Ok(quantity),
    }
}

impl<'a> Reach<'a> {
    fn new(fit: &'a StateFit, options: &PredictOptions) -> Result<Self, Error> {
        let start = options.from.as_deref().map_or(Ok(0), |name| fit.state(name))?;
        let (mut states, mut transitions, mut done) = (vec![start], Vec::new(), 0);
        while let Some(&state) = states.get(done) {
            for (place, own) in fit.transitions().iter().enumerate().filter(|t| t.1.from == state) {
                transitions.push(place);
                states.extend((!states.contains(&own.to)).then_some(own.to));
            }
            done += 1;
        }
        let name = &fit.states()[start];
        let problem = format!("nobody leaves `{name}`, so there is nothing to predict from it");
        Error::unless(!transitions.is_empty(), problem)?;
        Ok(Self { fit, start, transitions })
    }

    fn fits(&self) -> impl Iterator<Item = &'a Fit> {
        self.transitions.iter().map(|&t| &self.fit.fits[t])
    }

    /// The fit whose follow-up sets the default times.
    fn first(&self) -> &'a Fit {
        &self.fit.fits[self.transitions[0]]
    }

    fn predict(
        &self,
        most_draws: usize,
        data: Option<&Table>,
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Predictions, Error> {
        let (first, of_states) = (self.first(), options.quantity.is_of_states());
        let subjects = self.subjects(data, options)?;
        let times = first.times_to_predict(options);
        let labels: Vec<String> = match of_states {
            true => self.fit.states().to_vec(),
            false => self
                .transitions
                .iter()
                .map(|&t| self.fit.transitions()[t].label(self.fit.states()))
                .collect(),
        };
        let points = times.len() * labels.len();
        let problem = format!("times × states is above the limit of {MOST_POINTS}; ask for fewer");
        Error::unless(points <= MOST_POINTS, problem)?;
        first.check_size(
            if options.standardise { points } else { points * subjects.all.len() },
            options,
        )?;
        let mut sorted = times.clone();
        sorted.sort_by(f64::total_cmp);
        sorted.dedup();

        let by_row = PredictOptions { standardise: false, ..options.clone() };
        let cases = self.fits().map(|fit| Cases::new(fit, &subjects, &by_row));
        let cases = JointCases::new(cases.collect::<Result<_, _>>()?, &subjects);
        let most = match cases.distinct.len() {
            _ if options.keep_draws => usize::MAX,
            ..=MANY_SUBJECTS => MOST_DRAWS_USED,
            _ => MOST_DRAWS_USED / 4,
        };
        let most = most.min(most_draws).min(self.fit.draws_shape().iter().product());
        // Times, the start and the level are checked and settled as for one kind of event.
        let plain_quantity = if of_states { Quantity::Survival } else { options.quantity };
        let predictor = |fit: &'a Fit, given| {
            Predictor::with_draws(&fit.posterior, plain_quantity, &sorted, given, most)?
                .at_level(options.level.unwrap_or(DEFAULT_LEVEL))
        };
        let frame = predictor(first, options.given)?;
        let curves = if of_states {
            let request = StateRequest {
                quantity: options.quantity,
                start: (self.start, frame.given()),
                times: sorted.clone(),
                contrast: options.contrast(),
                level: frame.level(),
                most_draws: most,
                keep_draws: options.keep_draws,
            };
            StatePredictor::new(self.process(), request)?
                .predict(&cases.members(options), monitor)?
        } else {
            let predictors = self.fits().map(|fit| predictor(fit, Some(frame.given())));
            cases.hazards(&predictors.collect::<Result<Vec<_>, _>>()?, options, monitor)?
        };

        let (mut predictions, mut draws) = (Vec::new(), Vec::new());
        for &(row, case) in if options.standardise { &[(None, 0)] } else { &cases.of_row[..] } {
            for &time in &times {
                let place = sorted.partition_point(|&other| other < time) * labels.len();
                for (state, (estimate, values)) in
                    (0..labels.len()).map(Some).zip(&curves[case][place..])
                {
                    predictions
                        .push(Prediction { state, ..Prediction::new(row, Some(time), estimate) });
                    draws.extend(options.keep_draws.then(|| values.clone()));
                }
            }
        }
        let mut all = Predictions::new(first, &subjects, options, &frame, predictions, draws)?;
        all.notes.extend(distinct(cases.own.into_iter().flat_map(|own| own.notes)));
        all.states = labels;
        self.relabel(&mut all, &subjects, options)?;
        Ok(all)
    }

    fn process(&self) -> Process<'a> {
        let ends = self.transitions.iter().map(|&t| self.fit.transitions()[t]);
        let transitions = ends.map(|own| [own.from, own.to]).zip(self.fits().map(Fit::posterior));
        Process { states: self.fit.states().len(), transitions: transitions.collect() }
    }

    /// The subjects. An average leaves out the rows that the fit did, or that any transition lacks
    /// a value for.
    fn subjects(&self, data: Option<&Table>, options: &PredictOptions) -> Result<Subjects, Error> {
        let unset = self.fit.columns_to_predict(options).join(", ");
        let problem = format!("give data to predict for, or `set` a value for each of: {unset}");
        Error::unless(data.is_some() || unset.is_empty(), problem)?;
        let Some(mut table) = data.filter(|t| options.standardise && t.rows() > 0).cloned() else {
            return Subjects::new(self.first(), data, options);
        };
        let mut dropped = Vec::new();
        if let Some(own) = self.own_rows(&table) {
            (table, dropped) = (table.select(&own.kept_rows), own.account.dropped);
        }
        for fit in self.fits() {
            let (rows, more) =
                fit.coding().complete_rows(&with_values(table.clone(), &options.set)?)?;
            dropped.extend(more);
            let reasons = listed(dropped.iter().map(ToString::to_string));
            let problem =
                format!("{} has no rows to average over, after {reasons}", table.source());
            Error::unless(!rows.is_empty(), problem)?;
            table = table.select(&rows);
        }
        let mut subjects = Subjects::new(self.first(), Some(&table), options)?;
        subjects
            .notes
            .extend(dropped.iter().map(|rows| format!("Left out of the average: {rows}.")));
        Ok(subjects)
    }

    /// The rows that the fit used, if this is the table that was fitted.
    fn own_rows(&self, table: &Table) -> Option<Stays> {
        let (fit, options) = (self.fit, &self.first().record.reading.options);
        if table.rows() < fit.account().rows || !has_columns(table, fit.data_columns()) {
            return None;
        }
        let mut stays = Stays::read(table, fit.formula(), options).ok()?;
        for (transition, own) in fit.transitions().iter().zip(&fit.fits) {
            if stays.account.rows > fit.account().rows {
                stays.drop_incomplete(table, &[transition.from], own.formula(), options).ok()?;
            }
        }
        (crate::states::fingerprint(&stays) == fit.record.fingerprint).then_some(stays)
    }

    /// Makes predictions that were laid out for the first transition speak of them all.
    fn relabel(
        &self,
        all: &mut Predictions,
        subjects: &Subjects,
        options: &PredictOptions,
    ) -> Result<(), Error> {
        let start = &self.fit.states()[self.start];
        let subject = match options.quantity {
            Quantity::Hazard => "Hazard of each transition".into(),
            Quantity::CumulativeHazard => {
                format!("Cumulative hazard of each transition, from time {}", plain(all.given))
            }
            quantity => format!("{}, from {start} at time {}", noun(quantity), plain(all.given)),
        };
        all.title = describe(subject, options, subjects.all.len());
        all.from = Some(start.clone());
        if !options.standardise && options.id.is_none() {
            let column = |name: &str| Ok((name.into(), subjects.table.column(name)?.texts()));
            let (mut names, given) = (self.fit.term_columns(), subjects.table.names());
            names.retain(|name| given.contains(name));
            all.columns = names.into_iter().map(column).collect::<Result<_, Error>>()?;
        }
        if self.first().converged() && !self.fit.converged() {
            all.notes.push("The fit did not converge, so do not rely on these predictions.".into());
        }
        if options.quantity == Quantity::CumulativeHazard {
            all.notes.push(
                "A transition's cumulative hazard does not give its risk, which depends on the \
                 other transitions too. Ask for the type probability."
                    .into(),
            );
        }
        Ok(())
    }
}

/// The distinct things to predict for, over all transitions.
struct JointCases {
    /// Each transition's own.
    own: Vec<Cases>,
    /// Each distinct case, as its place among each transition's, with its weight.
    distinct: Vec<(Vec<usize>, f64)>,
    /// Each row of the results, as the table's row from 1 and its case.
    of_row: Vec<(Option<usize>, usize)>,
}

impl JointCases {
    fn new(own: Vec<Cases>, subjects: &Subjects) -> Self {
        let (mut distinct, mut of_row, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let compared = &subjects.all[subjects.all.len() - own[0].of_row.len()..];
        for (place, subject) in compared.iter().enumerate() {
            let key: Vec<usize> = own.iter().map(|cases| cases.of_row[place].1).collect();
            let case = *known.entry(key).or_insert_with_key(|key| {
                distinct.push((key.clone(), 0.0));
                distinct.len() - 1
            });
            distinct[case].1 += subject.weight;
            of_row.push((own[0].of_row[place].0, case));
        }
        Self { own, distinct, of_row }
    }

    /// Each case's two sides, or those of their whole population.
    fn members(&self, options: &PredictOptions) -> Vec<[Vec<Member<'_>>; 2]> {
        let member = |side: usize, (key, weight): &(Vec<usize>, f64)| {
            let profiles =
                self.own.iter().zip(key).map(|(own, &case)| own.subjects[case].get(side));
            Some(Member { profiles: profiles.collect::<Option<_>>()?, weight: *weight })
        };
        let together = if options.standardise { self.distinct.len().max(1) } else { 1 };
        let sides = |cases: &[_]| {
            [0, 1].map(|side| cases.iter().filter_map(|case| member(side, case)).collect())
        };
        self.distinct.chunks(together).map(sides).collect()
    }

    /// What each transition's own predictor gives.
    fn hazards(
        &self,
        predictors: &[Predictor],
        options: &PredictOptions,
        monitor: &dyn Monitor,
    ) -> Result<Curves, Error> {
        let mut each = Vec::new();
        for (cases, predictor) in self.own.iter().zip(predictors) {
            let estimates = cases.estimate(predictor, options, monitor)?;
            each.push((estimates, cases.draws(predictor, options, monitor)?));
        }
        let curve = |(key, _): &(Vec<usize>, f64)| {
            let mut points = Vec::new();
            for time in 0..each[0].0[0].len() {
                points.extend(each.iter().zip(key).map(|((estimates, draws), &case)| {
                    let kept = draws.get(case).map_or(Vec::new(), |curve| curve[time].clone());
                    (estimates[case][time], kept)
                }));
            }
            points
        };
        Ok(self.distinct.iter().map(curve).collect())
    }
}
