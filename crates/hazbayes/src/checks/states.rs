//! Checks on a fit with several kinds of event.

use std::collections::HashSet;
use std::io::{self, Write};

use hazbayes_data::{StateEstimate, Stays, Table, of_cause};
use hazbayes_mcmc::Monitor;
use hazbayes_models::DEFAULT_LEVEL;
use hazbayes_report::{Figure, Page, Section};
use serde::Serialize;
use serde_json::{Map, Value};
use statrs::function::erf::erf_inv;

use super::{Agreement, CheckOptions, Checks, Obstacle, Sample, data, horizons};
use crate::cohort::Cohort;
use crate::format::{fixed, inert, interval_name, plain, printable, wrapped};
use crate::report::observed::steady_start;
use crate::states::{distinct, fingerprint, gather, merged_notes};
use crate::summary::tables_text;
use crate::{Error, Plot, PredictOptions, Report, Results, StateFit, with_threads};

/// The plots of a transition that do not show its own survival.
const PLOTS: [&str; 2] = ["constancy", "residuals"];
/// Subjects times draws. With many subjects the posterior is narrow, and a few draws give its mean.
const FORECASTS: usize = 1_000_000;
const FEWEST_DRAWS: usize = 16;

/// How well a fit with several kinds of event describes some data.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StateChecks {
    /// The fit's formula.
    pub formula: String,
    /// Whether these are the data that were fitted.
    pub fitted_data: bool,
    /// Rows used.
    pub rows: usize,
    /// Calibration is for those who are in the first state at this time.
    pub given: f64,
    /// The probability that intervals hold.
    pub level: f64,
    /// Whether the probability of each state is right on average, at each time.
    pub calibration: Vec<StateCalibration>,
    /// In JSON, every transition's `constant_effect`, each with `from` and `to`.
    #[serde(flatten)]
    gathered: Map<String, Value>,
    /// The checks on each transition's hazard.
    pub transitions: Vec<TransitionChecks>,
    /// What the user should know.
    pub notes: Vec<String>,
    /// The plots, if they were asked for.
    #[serde(skip)]
    pub plots: Vec<Plot>,
}

/// A state's mean predicted probability against the Aalen-Johansen estimate.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StateCalibration {
    /// The time.
    pub time: f64,
    /// The state.
    pub state: String,
    /// The two probabilities.
    #[serde(flatten)]
    pub overall: Agreement,
}

/// The checks on one transition's hazard.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TransitionChecks {
    /// The state that it leaves.
    pub from: String,
    /// The state that it enters.
    pub to: String,
    /// The checks.
    #[serde(flatten)]
    pub checks: Checks,
}

impl TransitionChecks {
    /// Its name, as in `ill -> dead`.
    pub fn label(&self) -> String {
        format!("{} -> {}", self.from, self.to)
    }
}

impl StateFit {
    /// Holds the fit against a table that has the response and the covariates.
    pub fn check(
        &self,
        table: &Table,
        options: &CheckOptions,
        monitor: &dyn Monitor,
    ) -> Result<StateChecks, Error> {
        with_threads(options.threads, || {
            let (stays, places) = self.read_stays(table, options)?;
            let (mut notes, mut transitions) = (stays.account.notes(), Vec::new());
            for (transition, fit) in self.transitions().iter().zip(&self.fits) {
                let [from, to] = [transition.from, transition.to].map(|state| places[state]);
                let rows: Vec<usize> =
                    from.into_iter().flat_map(|from| stays.rows_in(from)).collect();
                let is_own = |row: usize| to.is_some() && stays.stays[row].to == to;
                if !rows.iter().any(|&row| is_own(row)) {
                    let label = transition.label(self.states());
                    notes.push(format!("These data have no {label}, so it is not checked."));
                    continue;
                }
                let all = stays.dataset.observations();
                let observed = rows.iter().map(|&row| (row, of_cause(&all[row], is_own(row), 0.5)));
                let data = stays.dataset.with_rows(observed).map_err(Error::invalid)?;
                let kept_rows: Vec<usize> = rows.iter().map(|&row| stays.kept_rows[row]).collect();
                let design = fit.coding().encode(&table.select(&kept_rows))?;
                let sample = Sample {
                    cohort: Cohort { data: &data, design: Some(&design) },
                    kept_rows: &kept_rows,
                    notes: Vec::new(),
                    obstacle: Some(Obstacle::CompetingEvents),
                };
                let own = CheckOptions { given: None, ..options.clone() };
                let mut checks = fit.check_sample(sample, &own, monitor)?;
                checks.notes.retain(|note| !note.contains(&Obstacle::CompetingEvents.to_string()));
                let [from, to] = [transition.from, transition.to].map(|s| self.states()[s].clone());
                transitions.push(TransitionChecks { from, to, checks });
            }
            notes.extend(merged_notes(
                transitions.iter().map(|own| (own.label(), &own.checks.notes[..])),
            ));
            let parts = transitions.iter().map(|own| ([&own.from, &own.to], &own.checks));
            let mut checks = StateChecks {
                formula: self.formula().to_string(),
                fitted_data: fingerprint(&stays) == self.record.fingerprint,
                rows: stays.account.rows,
                given: 0.0,
                level: options.level.unwrap_or(DEFAULT_LEVEL),
                calibration: Vec::new(),
                gathered: gather(parts, &["constant_effect"]),
                plots: PLOTS.into_iter().filter_map(|name| joined(&transitions, name)).collect(),
                transitions,
                notes,
            };
            self.calibrate(&mut checks, (table, &stays, &places), options, monitor)?;
            Ok(checks)
        })
    }

    /// The columns that the data must have for a check.
    pub fn columns_to_check(&self, options: &CheckOptions) -> Vec<String> {
        let own = &self.fits[0].record.reading.options;
        let has_paths = self.transitions().iter().any(|transition| transition.from > 0);
        let states =
            own.from.clone().or(own.id.clone().filter(|_| has_paths && options.id.is_none()));
        distinct(self.fits.iter().flat_map(|fit| options.columns(fit)).chain(states))
    }

    /// The table's complete rows, and the place among their states of each of the fit's.
    fn read_stays(
        &self,
        table: &Table,
        options: &CheckOptions,
    ) -> Result<(Stays, Vec<Option<usize>>), Error> {
        self.columns_to_check(options).iter().try_for_each(|name| table.column(name).map(drop))?;
        let mut reading = data::reading(&self.fits[0], table, options);
        reading.censored = reading.censored.or(self.record.censored.clone());
        let mut stays = Stays::read(table, &data::response_of(&self.fits[0]), &reading)?;
        let place = |name: &String| stays.states.iter().position(|state| state == name);
        let places: Vec<Option<usize>> = self.states().iter().map(place).collect();
        for [from, to] in stays.transitions() {
            Error::unless(
                self.transitions()
                    .iter()
                    .any(|t| [places[t.from], places[t.to]] == [from, to].map(Some)),
                format!(
                    "{} has {} -> {}, which the fitted data did not",
                    table.source(),
                    stays.states[from],
                    stays.states[to]
                ),
            )?;
        }
        for (transition, fit) in self.transitions().iter().zip(&self.fits) {
            let rows = places[transition.from].into_iter().flat_map(|from| stays.rows_in(from));
            let rows: Vec<usize> = rows.map(|row| stays.kept_rows[row]).collect();
            for dropped in fit.coding().complete_rows(&table.select(&rows))?.1 {
                stays.leave_out(table, dropped)?;
            }
        }
        Ok((stays, places))
    }

    /// Compares forecasts with what became of the same subjects: those in the first state at the
    /// start, with their covariates then.
    fn calibrate(
        &self,
        checks: &mut StateChecks,
        (table, stays, places): (&Table, &Stays, &[Option<usize>]),
        options: &CheckOptions,
        monitor: &dyn Monitor,
    ) -> Result<(), Error> {
        let data = &stays.dataset;
        Report::check_given(options.given, data)?;
        let first: Vec<usize> =
            places[0].into_iter().flat_map(|state| stays.rows_in(state)).collect();
        let given = options.given.unwrap_or_else(|| steady_start(data, &first));
        let is_there = |row: &usize| {
            let seen = data.observations()[*row];
            seen.entry() == given || (seen.entry() < given && given < seen.last())
        };
        let there: Vec<usize> = first.iter().copied().filter(is_there).collect();
        let subjects = table.select(&Vec::from_iter(there.iter().map(|&row| stays.kept_rows[row])));
        let lacks =
            |fit: &crate::Fit| fit.coding().complete_rows(&subjects).map(|rows| !rows.1.is_empty());
        let obstacle = match self.fits.iter().map(lacks).collect::<Result<Vec<_>, _>>()? {
            _ if stays.account.exact < stays.account.events => Some(Obstacle::Brackets.to_string()),
            _ if there.is_empty() => {
                Some(format!("nobody is in the first state at {}", plain(given)))
            }
            lacking => {
                lacking.contains(&true).then(|| "some terms are not known at the start".into())
            }
        };
        checks.given = given;
        if let Some(reason) = obstacle {
            checks.notes.push(format!("There is no calibration: {reason}."));
            return Ok(());
        }

        let subject = |row: usize| data.subjects().map_or(row, |subjects| subjects[row] as usize);
        let followed: HashSet<usize> = there.iter().map(|&row| subject(row)).collect();
        // Without ids, rows in later states cannot be traced back, so all of them count.
        let counts = |&(row, stay): &(usize, hazbayes_data::Stay)| {
            followed.contains(&subject(row))
                || (data.subjects().is_none() && Some(stay.from) != places[0])
        };
        let rows = stays.stays.iter().copied().enumerate().filter(counts);
        let estimate =
            StateEstimate::new(data, rows, stays.states.len(), (stays.stays[there[0]].from, given));
        let (times, beyond): (Vec<f64>, Vec<f64>) =
            horizons(data, options, given)?.into_iter().partition(|&time| time <= estimate.end);
        let beyond = beyond.into_iter().map(Obstacle::BeyondFollowUp);
        checks.notes.extend(beyond.map(|reason| format!("There is no calibration: {reason}.")));
        if times.is_empty() {
            return Ok(());
        }
        let weights = there.iter().map(|&row| data.weights()[row]).collect();
        let subjects = subjects.with_column("(weight)", crate::Column::numeric(weights))?;
        let (given, weights) = (Some(given), Some("(weight)".into()));
        let asked =
            PredictOptions { times, given, weights, standardise: true, ..Default::default() };
        let draws = (FORECASTS / there.len()).max(FEWEST_DRAWS);
        let forecasts = self.predict_from(draws, Some(&subjects), &asked, monitor)?.predictions;
        // Greenwood's formula takes the weights to be counts.
        let z = if data.has_sampling_weights() {
            f64::NAN
        } else {
            2f64.sqrt() * erf_inv(checks.level)
        };
        for (forecast, (place, state)) in
            forecasts.into_iter().zip(places.iter().zip(self.states()).cycle())
        {
            let (time, state) = (forecast.time.unwrap_or_default(), state.clone());
            let step = estimate.at(time);
            let (observed, error) =
                place.map_or((0.0, 0.0), |s| (step.probabilities[s], step.errors[s]));
            let [lower, upper] =
                [-z, z].map(|z| (observed * (z * error / observed).exp()).clamp(0.0, 1.0));
            let overall = Agreement { predicted: forecast.mean, observed, lower, upper };
            checks.calibration.push(StateCalibration { time, state, overall });
        }
        Ok(())
    }
}

/// One of the transitions' plots, with panels for each.
fn joined(transitions: &[TransitionChecks], name: &str) -> Option<Plot> {
    let plots = transitions.iter().filter_map(|own| {
        Some((own.label(), own.checks.plots.iter().find(|plot| plot.name == name)?))
    });
    let first = plots.clone().next()?.1;
    let figure = Figure::joined(plots.map(|(label, plot)| (label, plot.figure.clone())));
    Some(Plot { figure, ..first.clone() })
}

impl StateChecks {
    fn title(&self) -> &'static str {
        if self.fitted_data { "Checks on the fitted data" } else { "Checks on new data" }
    }

    /// The results, as tables with their titles.
    pub fn tables(&self) -> Vec<(String, hazbayes_report::Table)> {
        let header = ["time", "state", "predicted", "observed", &interval_name(self.level)];
        let mut states = hazbayes_report::Table::new(header);
        for StateCalibration { time, state, overall } in &self.calibration {
            let Agreement { predicted, observed, lower, upper } = *overall;
            let [predicted, observed, lower, upper] =
                [predicted, observed, lower, upper].map(|p| fixed(p, 3));
            states.push([
                plain(*time),
                state.clone(),
                predicted,
                observed,
                format!("({lower}, {upper})"),
            ]);
        }
        let mut events = hazbayes_report::Table::new(["transition", "events", "expected"]);
        for own in &self.transitions {
            events.push([
                own.label(),
                plain(own.checks.events),
                fixed(own.checks.expected_events, 1),
            ]);
        }
        let title =
            format!("State probabilities from time {}, against Aalen-Johansen", plain(self.given));
        let mut tables = vec![("Events, and the number that the fit expects".into(), events)];
        tables.extend((!self.calibration.is_empty()).then_some((title, states)));
        for own in &self.transitions {
            let own_tables = own.checks.tables().into_iter();
            tables.extend(
                own_tables.map(|(title, table)| (format!("{}. {title}", own.label()), table)),
            );
        }
        tables
    }

    /// The tables, notes and plots as one HTML page that works offline.
    pub fn to_html(&self) -> String {
        let summary = self.notes.iter().fold(Section::new("Summary"), Section::warning);
        let tables = self.tables().into_iter();
        let summary = tables.fold(summary, |all, (title, table)| all.titled_table(title, table));
        let plots = self.plots.iter().fold(Section::new("Plots"), |all, plot| {
            all.figure(plot.name, &plot.figure, &plot.caption)
        });
        Page::new(self.title()).subtitle(&self.formula).section(summary).section(plots).to_html()
    }

    /// Writes each transition's residuals as CSV, after the columns `from` and `to`.
    pub fn write_residuals_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(b"from,to,row,martingale,deviance,expected,risk\n")?;
        for own in &self.transitions {
            let [from, to] = [&own.from, &own.to].map(|state| inert(state).replace('"', "\"\""));
            for row in &own.checks.residuals {
                let crate::Residual { row, martingale, deviance, expected, risk } = row;
                writeln!(
                    out,
                    "\"{from}\",\"{to}\",{row},{martingale},{deviance},{expected},{risk}"
                )?;
            }
        }
        Ok(())
    }
}

impl Results for StateChecks {
    fn to_text(&self) -> String {
        let formula = wrapped("Formula   ", &printable(&self.formula));
        format!("{}\n\n{formula}{}", self.title(), tables_text(self.tables()))
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
