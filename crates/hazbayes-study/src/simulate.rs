//! Exact simulation of cohorts.

use hazbayes::{Column, Error, Table};
use hazbayes_data::Observation;
use hazbayes_mcmc::{Rng, exponential, quantile, stream};
use rand::RngExt;

use crate::causes::CAUSE;
use crate::groups::{Levels, Shared};
use crate::time_function::raise;
use crate::{Censoring, Design, Distribution, Visits, require};

/// Subjects simulated to check a design and to solve for its censoring.
const PILOT_SUBJECTS: usize = 50_000;
/// These stop a design that would otherwise run for ever.
const MOST_TRIES_FOR_A_SUBJECT: usize = 200_000;
const MOST_STEPS_FOR_A_SUBJECT: usize = 100_000;

/// One simulated data set.
#[derive(Clone, Debug, PartialEq)]
pub struct Cohort {
    /// Each subject's follow-up.
    pub observations: Vec<Observation>,
    /// Each covariate's name and values, and then each group's name and levels. With competing
    /// causes, the last is `cause`: 0 for none, 1 for the design's event, and then the others.
    pub covariates: Vec<(String, Vec<f64>)>,
}

impl Cohort {
    /// The left side of a formula for [`Self::columns`].
    pub const RESPONSE: &str = "Surv(left, right, type=\"interval2\", entry=entry)";

    /// `entry`, `left`, `right` and the covariates, by name.
    pub fn columns(&self) -> Vec<(String, Vec<f64>)> {
        let times = |name: &str, time: fn(&Observation) -> f64| {
            (name.into(), self.observations.iter().map(time).collect())
        };
        let times = [
            times("entry", Observation::entry),
            times("left", Observation::left),
            times("right", Observation::right),
        ];
        times.into_iter().chain(self.covariates.iter().cloned()).collect()
    }

    /// The same as a table to fit.
    pub fn table(&self) -> Result<Table, Error> {
        let columns =
            self.columns().into_iter().map(|(name, values)| (name, Column::numeric(values)));
        Ok(Table::new("the simulated data", columns)?)
    }
}

/// Draws cohorts from a checked design.
#[derive(Clone, Debug)]
pub struct Simulator {
    design: Design,
    /// The times at which any true function jumps.
    breaks: Vec<f64>,
    /// How far ahead the hazard is bounded at a time: near a typical event time.
    window: f64,
    loss: Option<Distribution>,
    horizon: f64,
    /// The competing causes, which only draw event times.
    rivals: Vec<Self>,
}

impl Simulator {
    /// Checks the design, and solves for its censoring.
    pub fn new(design: Design) -> Result<Self, Error> {
        design.validate()?;
        let rng = &mut stream(0, &[]);
        let mut simulator = Self::of_one_cause(design.clone(), rng)?;
        let rivals =
            design.competing.iter().map(|own| Self::of_one_cause(design.of_cause(own), rng));
        simulator.rivals = rivals.collect::<Result<_, _>>()?;
        let mut z = vec![0.0; design.covariates.len()];

        let solves =
            matches!(simulator.design.censoring, Some(Censoring::Share(share)) if share > 0.0);
        let (mut pilot, mut negative) = (Vec::new(), 0);
        for _ in 0..if solves { PILOT_SUBJECTS } else { PILOT_SUBJECTS / 25 } {
            let shared = Shared::alone(&simulator.design, rng);
            let (entry, time, _) = simulator.prevalent_subject(&mut z, &shared, rng)?;
            let is_negative = |cause: &Self| cause.hazard(&z, entry.max(f64::MIN_POSITIVE)) < 0.0;
            negative += usize::from(simulator.causes().any(is_negative));
            pilot.push((entry, time));
        }
        require(
            negative * 1000 <= pilot.len(),
            "the baseline and the effects give some subjects a negative hazard",
        )?;
        simulator.loss = match simulator.design.censoring {
            Some(Censoring::Share(share)) if solves => {
                Some(Distribution::Uniform([0.0, solve_censoring(&pilot, share)?]))
            }
            Some(Censoring::After(distribution)) => Some(distribution),
            _ => None,
        };
        let lasts =
            pilot.iter().map(|&(entry, time)| Ok(simulator.observe(entry, time, rng)?.last()));
        let mut lasts = lasts.collect::<Result<Vec<f64>, Error>>()?;
        simulator.horizon = simulator.design.end.unwrap_or_else(|| quantile(&mut lasts, 0.95));
        Ok(simulator)
    }

    /// Enough to draw the times of a design's own event.
    fn of_one_cause(design: Design, rng: &mut Rng) -> Result<Self, Error> {
        let functions =
            design.covariates.iter().map(|covariate| &covariate.effect).chain([&design.baseline]);
        let mut breaks: Vec<f64> =
            functions.flat_map(|function| function.cuts()).copied().chain(design.end).collect();
        breaks.sort_by(f64::total_cmp);
        let mut simulator =
            Self { design, breaks, window: 0.0, loss: None, horizon: 0.0, rivals: Vec::new() };

        let mut z = vec![0.0; simulator.design.covariates.len()];
        let mut times = Vec::new();
        for _ in 0..200 {
            let shared = Shared::alone(&simulator.design, rng);
            simulator.draw_covariates(&mut z, &shared, rng);
            times.push(simulator.event_time(&z, shared.factor, rng)?.min(1e300));
        }
        simulator.window =
            simulator.design.end.unwrap_or(f64::MAX).min(1.5 * quantile(&mut times, 0.5));
        Ok(simulator)
    }

    /// The design's own event, and then the causes that compete with it.
    pub(crate) fn causes(&self) -> impl Iterator<Item = &Self> + Clone {
        [self].into_iter().chain(&self.rivals)
    }

    /// The design.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The distribution of the time from entry to loss, once solved.
    pub fn loss(&self) -> Option<Distribution> {
        self.loss
    }

    /// The end of the study, or else the time by which 95% of follow-up has ended.
    pub fn horizon(&self) -> f64 {
        self.horizon
    }

    /// A cohort of `size` subjects.
    pub fn simulate(&self, size: usize, rng: &mut Rng) -> Result<Cohort, Error> {
        let names = self.design.covariates.iter().map(|covariate| covariate.name.clone());
        let covariates = names.map(|name| (name, Vec::with_capacity(size))).collect();
        let mut cohort = Cohort { observations: Vec::with_capacity(size), covariates };
        let mut z = vec![0.0; cohort.covariates.len()];
        let levels = Levels::draw(&self.design, size, rng);
        let mut causes = Vec::with_capacity(size);
        for subject in 0..size {
            let shared = levels.of_subject(&self.design, subject);
            let (entry, time, cause) = self.prevalent_subject(&mut z, &shared, rng)?;
            let seen = self.observe(entry, time, rng)?;
            causes.push(if seen.has_event() { f64::from(cause) } else { 0.0 });
            cohort.observations.push(seen);
            cohort.covariates.iter_mut().zip(&z).for_each(|((_, column), &z)| column.push(z));
        }
        cohort.covariates.extend(levels.columns(&self.design));
        cohort.covariates.extend((!self.rivals.is_empty()).then(|| (CAUSE.into(), causes)));
        Ok(cohort)
    }

    fn draw_covariates(&self, z: &mut [f64], shared: &Shared, rng: &mut Rng) {
        for ((z, covariate), known) in
            z.iter_mut().zip(&self.design.covariates).zip(&shared.covariates)
        {
            *z = known.unwrap_or_else(|| covariate.distribution.draw(rng));
        }
    }

    /// Draws whole subjects of the same levels until one survives to entry, and gives the entry and
    /// event times and the cause.
    fn prevalent_subject(
        &self,
        z: &mut [f64],
        shared: &Shared,
        rng: &mut Rng,
    ) -> Result<(f64, f64, u32), Error> {
        for _ in 0..MOST_TRIES_FOR_A_SUBJECT {
            self.draw_covariates(z, shared, rng);
            let (entry, mut time) = (
                self.design.entry.map_or(0.0, |entry| entry.draw(rng)),
                self.event_time(z, shared.factor, rng)?,
            );
            let mut cause = 1;
            for (rival, number) in self.rivals.iter().zip(2..) {
                let own = rival.event_time(z, 1.0, rng)?;
                if own < time {
                    (time, cause) = (own, number);
                }
            }
            if entry < time && self.design.end.is_none_or(|end| entry < end) {
                return Ok((entry, time, cause));
            }
        }
        Err(Error::Invalid(
            "almost nobody enters before their event and the study's end; make `entry` earlier"
                .into(),
        ))
    }

    /// Negative where `λ^γ + γη` is.
    fn combine(&self, baseline: f64, predictor: f64) -> f64 {
        match self.design.gamma {
            ..1e-8 => baseline * predictor.exp(),
            gamma => {
                let power = raise(baseline, gamma) + gamma * predictor;
                if power < 0.0 { power } else { raise(power, gamma.recip()) }
            }
        }
    }

    pub(crate) fn hazard(&self, z: &[f64], time: f64) -> f64 {
        let terms = self
            .design
            .covariates
            .iter()
            .zip(z)
            .map(|(covariate, z)| z * covariate.effect.at(time));
        self.combine(self.design.baseline.at(time), terms.sum())
    }

    /// By thinning: candidates come at a rate that bounds the hazard, and each is the event with
    /// the ratio of the two as its probability. Infinite if there is none before the study's end.
    fn event_time(&self, z: &[f64], factor: f64, rng: &mut Rng) -> Result<f64, Error> {
        let mut time = f64::MIN_POSITIVE;
        for _ in 0..MOST_STEPS_FOR_A_SUBJECT {
            if time >= self.design.end.unwrap_or(1e290) {
                return Ok(f64::INFINITY);
            }
            let next_break = self.breaks.iter().find(|&&at| at > time).unwrap_or(&f64::INFINITY);
            let until = next_break.min(time + self.window.max(time));
            let highest = |[a, b]: [f64; 2], z: f64| (a * z).max(b * z);
            let terms = self
                .design
                .covariates
                .iter()
                .zip(z)
                .map(|(c, &z)| highest(c.effect.bounds(time, until), z));
            let bound =
                self.combine(highest(self.design.baseline.bounds(time, until), 1.0), terms.sum());
            time = until.min(time + exponential(rng) / (factor * bound.max(0.0)));
            if time < until && rng.random::<f64>() * bound < self.hazard(z, time) {
                return Ok(time);
            }
        }
        Err(Error::Invalid(
            "the hazard is too extreme to simulate; check the baseline and the effects".into(),
        ))
    }

    fn observe(&self, entry: f64, time: f64, rng: &mut Rng) -> Result<Observation, Error> {
        let lost = self.loss.map_or(f64::INFINITY, |loss| entry + loss.draw(rng));
        let stop = lost.min(self.design.end.unwrap_or(f64::INFINITY));
        let never = || {
            Error::Invalid(
                "some subjects' follow-up never ends; give an `end`, or fewer visits".into(),
            )
        };
        let Some(Visits { gap, round, count }) = self.design.visits else {
            return Observation::followed(entry, time.min(stop), time <= stop).map_err(|_| never());
        };
        let (mut seen, mut elapsed) = (entry, 0.0);
        for visits in 0..MOST_STEPS_FOR_A_SUBJECT {
            // Counting in whole steps puts visits exactly on a grid with the same step.
            let gap = gap.draw(rng);
            elapsed += round.map_or(gap, |step| (gap / step).round().max(1.0));
            let visit = entry + round.map_or(elapsed, |step| multiple(elapsed, step));
            if visit > stop || count == Some(visits) {
                return Observation::followed(entry, seen, false).map_err(|_| never());
            }
            if time <= visit {
                return Observation::interval(entry, seen, visit).map_err(|_| never());
            }
            seen = visit;
        }
        Err(never())
    }
}

/// `count · step`, rounded as a decimal would be: three tenths is 0.3.
pub(crate) fn multiple(count: f64, step: f64) -> f64 {
    if step < 1.0 { count / step.recip() } else { count * step }
}

/// The `c` at which loss uniform on `(0, c)` after entry censors this share of the pilot.
fn solve_censoring(pilot: &[(f64, f64)], share: f64) -> Result<f64, Error> {
    let censored = |c: f64| {
        pilot.iter().map(|(entry, time)| ((time - entry) / c).min(1.0)).sum::<f64>()
            / pilot.len() as f64
    };
    let (mut low, mut high) = (-300.0f64, 300.0f64);
    require(
        censored(high.exp()) < share,
        format!(
            "the study's end alone censors {:.1}% of subjects, more than `censoring.share`",
            100.0 * censored(high.exp())
        ),
    )?;
    while high - low > 1e-9 {
        let middle = 0.5 * (low + high);
        *(if censored(middle.exp()) > share { &mut low } else { &mut high }) = middle;
    }
    Ok(low.exp())
}
