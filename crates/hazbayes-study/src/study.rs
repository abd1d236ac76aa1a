//! Running replications.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hazbayes::{
    Effect, Error, Fit, FitOptions, Formula, Monitor, Progress, Settings, StateData, StateFit,
    Table, prepare,
};
use hazbayes_data::{Grid, Observation, quote_name};
use hazbayes_mcmc::{Summary, derive_seed, quantile, stream};
use hazbayes_models::{Criteria, Parameter, Posterior};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::causes::CAUSE;
use crate::simulate::multiple;
use crate::{Cohort, Design, ModelDesign, Simulator, StudyResults, TimeFunction, require};

/// Curves are judged at the middles of this many equal parts of the follow-up.
const CURVE_POINTS: usize = 60;

/// A design that is ready to run.
#[derive(Clone, Debug)]
pub struct Study {
    pub(crate) simulator: Simulator,
    pub(crate) models: Vec<(ModelDesign, Formula, FitOptions)>,
    /// With competing causes, the further quantities that are judged.
    truths: BTreeMap<String, TimeFunction>,
}

/// Which data set: ordered by replication, so that a study cut short has covered every size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Job {
    pub(crate) replication: usize,
    pub(crate) size: usize,
}

/// What each model made of one data set, or why it failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replication {
    pub(crate) job: Job,
    pub(crate) fits: Vec<Result<Outcome, String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) converged: bool,
    pub(crate) lpml: Option<f64>,
    pub(crate) terms: Vec<Term>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Term {
    pub(crate) name: String,
    /// The mean, SD, and ends of the 95% interval: once, or at each of [`Study::curve_times`].
    pub(crate) estimates: Vec<[f64; 4]>,
    /// The median bulk effective sample size over those.
    pub(crate) ess: f64,
    /// Whether one piece is the most probable count, for a dynamic effect.
    pub(crate) favours_constant: Option<bool>,
}

impl Study {
    /// Checks a design and its models.
    pub fn new(design: Design) -> Result<Self, Error> {
        let simulator = Simulator::new(design)?;
        let design = simulator.design();
        let default = [ModelDesign { name: "default".into(), ..ModelDesign::default() }];
        let models = if design.models.is_empty() { &default[..] } else { &design.models };
        let read = |model: &ModelDesign| {
            read_model(design, model)
                .map_err(|error| Error::Invalid(format!("model `{}`: {error}", model.name)))
        };
        let models = models.iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self { models, truths: simulator.truths_of_causes(), simulator })
    }

    /// Runs every replication in memory, on rayon's current pool. Progress counts data sets.
    pub fn run(&self, monitor: &dyn Monitor) -> Result<StudyResults, Error> {
        let jobs: Vec<Job> = self.jobs().collect();
        Ok(StudyResults::new(self, &self.work(&jobs, monitor, Ok)?))
    }

    /// Does the jobs in parallel, passing each result to `finish` as soon as it is known.
    pub(crate) fn work<T: Send>(
        &self,
        jobs: &[Job],
        monitor: &dyn Monitor,
        finish: impl Fn(Replication) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let done = AtomicUsize::new(0);
        let work = |&job: &Job| {
            if monitor.interrupted() {
                return Err(Error::Interrupted);
            }
            let finished = finish(self.replicate(job)?);
            monitor
                .progress(Progress { done: done.fetch_add(1, Relaxed) + 1, planned: jobs.len() });
            finished
        };
        jobs.par_iter().with_max_len(1).map(work).collect()
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = Job> {
        let Design { replications, sample_sizes, .. } = self.simulator.design();
        (1..=*replications).flat_map(move |replication| {
            sample_sizes.iter().map(move |&size| Job { replication, size })
        })
    }

    pub(crate) fn curve_times(&self) -> Vec<f64> {
        (0..CURVE_POINTS)
            .map(|i| (i as f64 + 0.5) * self.simulator.horizon() / CURVE_POINTS as f64)
            .collect()
    }

    /// The true value of a covariate's coefficient, of `sd(group)`, of `gamma`, or of what
    /// competing causes add.
    pub(crate) fn truth(&self, name: &str) -> Option<TimeFunction> {
        let design = self.simulator.design();
        let covariate = design.covariates.iter().find(|covariate| covariate.name == name);
        let group = design.groups.iter().find(|group| format!("sd({})", group.name) == name);
        covariate
            .map(|covariate| covariate.effect.clone())
            .or(group.map(|group| TimeFunction::Constant(group.sd)))
            .or((name == "gamma").then_some(TimeFunction::Constant(design.gamma)))
            .or_else(|| self.truths.get(name).cloned())
    }

    fn replicate(&self, job: Job) -> Result<Replication, Error> {
        let seed =
            derive_seed(self.simulator.design().seed, &[job.size as u64, job.replication as u64]);
        let cohort = self.simulator.simulate(job.size, &mut stream(seed, &[0]))?;
        let table = cohort.table()?;
        let fit = |model| {
            self.fit(model, &cohort, &table, derive_seed(seed, &[1]))
                .map_err(|error| error.to_string())
        };
        Ok(Replication { job, fits: self.models.iter().map(fit).collect() })
    }

    fn fit(
        &self,
        (model, formula, options): &(ModelDesign, Formula, FitOptions),
        cohort: &Cohort,
        table: &Table,
        seed: u64,
    ) -> Result<Outcome, Error> {
        let mut options = options.clone();
        (options.sampling.seed, options.sampling.frugal) = (seed, true);
        if let Some(intervals) = model.exit_quantiles {
            options.cuts = Some(Self::exit_quantiles(&cohort.observations, intervals)?);
        }
        if formula.has_states() {
            let data = StateData::new(table, formula, &options)?;
            return self.outcome_of_causes(&StateFit::new(&data, &options, &())?);
        }
        let fit = Fit::new(&prepare(table, formula, &options.data)?, formula, &options, &())?;
        let posterior = fit.posterior();
        let mut terms = self.coefficient_terms(fit.names().into_iter(), posterior);
        for (term, group) in fit.coding().groups().iter().enumerate() {
            let name = format!("sd({})", group.name);
            if let Some(column) = posterior.column_of(Parameter::GroupSd(term, 0))
                && group.effects == ["1"]
                && self.truth(&name).is_some()
            {
                terms.push(Term::new(name, [&posterior.summaries()[column]].into_iter(), None));
            }
        }
        if let Some(column) = posterior.column_of(Parameter::Gamma) {
            terms.push(Term::new(
                "gamma".into(),
                [&posterior.summaries()[column]].into_iter(),
                None,
            ));
        }
        Outcome::new(fit.converged(), fit.criteria(), terms)
    }

    /// The estimates of those coefficients, named in order, whose truth is known.
    pub(crate) fn coefficient_terms(
        &self,
        names: impl Iterator<Item = String>,
        posterior: &Posterior,
    ) -> Vec<Term> {
        let mut terms = Vec::new();
        for (j, name) in names.enumerate() {
            let Some(truth) = self.truth(&name) else { continue };
            let (effect, grid) =
                (posterior.structure().spec.effect(j), &posterior.structure().grid);
            let is_curve =
                effect != Effect::Constant || !matches!(truth, TimeFunction::Constant(_));
            let times = if is_curve { self.curve_times() } else { vec![0.0] };
            let summaries =
                times.iter().map(|&time| posterior.coefficient_summary(j, grid.interval_of(time)));
            let pieces = (effect == Effect::Dynamic).then(|| posterior.jumps(j).pieces);
            terms.push(Term::new(
                name,
                summaries,
                pieces.map(|pieces| pieces.iter().all(|&p| p <= pieces[0])),
            ));
        }
        terms
    }

    /// Cuts at the quantiles `k / intervals` of the rows' last finite times, by R's default rule.
    pub fn exit_quantiles(rows: &[Observation], intervals: usize) -> Result<Grid, Error> {
        let mut exits: Vec<f64> = rows.iter().map(Observation::last).collect();
        let mut cuts: Vec<f64> =
            (1..intervals).map(|k| quantile(&mut exits, k as f64 / intervals as f64)).collect();
        cuts.dedup();
        Grid::new(cuts).map_err(|error| Error::Invalid(error.to_string()))
    }
}

impl Outcome {
    pub(crate) fn new(
        converged: bool,
        criteria: Option<&Criteria>,
        terms: Vec<Term>,
    ) -> Result<Self, Error> {
        let lpml = criteria.map(|criteria| criteria.lpml);
        let numbers = terms.iter().flat_map(|term| term.estimates.as_flattened()).chain(&lpml);
        require(
            numbers.into_iter().all(|number| number.is_finite()),
            "an estimate is not a finite number",
        )?;
        Ok(Self { converged, lpml, terms })
    }
}

impl Term {
    pub(crate) fn new<'a>(
        name: String,
        summaries: impl Iterator<Item = &'a Summary>,
        favours_constant: Option<bool>,
    ) -> Self {
        // `max` counts an undefined effective sample size as none.
        let (estimates, mut sizes): (Vec<_>, Vec<_>) =
            summaries.map(|s| ([s.mean, s.sd, s.lower, s.upper], s.ess_bulk.max(0.0))).unzip();
        Self { name, estimates, ess: quantile(&mut sizes, 0.5), favours_constant }
    }
}

fn read_model(
    design: &Design,
    model: &ModelDesign,
) -> Result<(ModelDesign, Formula, FitOptions), Error> {
    let names = design.covariates.iter().map(|covariate| quote_name(&covariate.name).to_string());
    let names = names.chain(design.groups.iter().map(|g| format!("(1 | {})", quote_name(&g.name))));
    let every_covariate =
        || ["1".to_string()].into_iter().chain(names).collect::<Vec<_>>().join(" + ");
    let response = match design.competing.is_empty() {
        true => Cohort::RESPONSE.into(),
        false => Cohort::RESPONSE.replace(')', &format!(", cause={CAUSE})")),
    };
    let formula = Formula::parse(&format!(
        "{response} ~ {}",
        model.terms.clone().unwrap_or_else(every_covariate)
    ))?;
    let mut given = model.options.clone();
    given.entry("gamma").or_insert(design.gamma.into());
    given.insert("no-event".into(), "none".into());
    let mut options = FitOptions::from_json(&serde_json::Value::Object(given).to_string())?;
    if let Some((step, end)) = model.cut_every.zip(design.end) {
        let cuts =
            (1..).map(|k| multiple(f64::from(k), step)).take_while(|&cut| cut < end - step / 2.0);
        options.cuts = Grid::new(cuts.collect()).ok();
    }
    options.validate()?;
    for column in StateData::columns(&formula, &options)?.iter().map(String::as_str) {
        let is_known = ["entry", "left", "right"].contains(&column)
            || design.covariates.iter().any(|c| c.name == column)
            || design.groups.iter().any(|group| group.name == column)
            || (formula.has_states() && column == CAUSE);
        require(is_known, format!("the design has no covariate `{column}`"))?;
    }
    Ok((model.clone(), formula, options))
}
