//! Causes that compete with a study's event. That event is cause 1, and they are 2, 3 and so on.

use std::collections::BTreeMap;

use hazbayes::{Error, PredictOptions, StateFit};
use hazbayes_data::MAX_STATES;
use hazbayes_mcmc::{Draws, Summary};
use serde::{Deserialize, Serialize};

use crate::study::{Outcome, Term};
use crate::{Design, Simulator, Study, TimeFunction, require};

/// The column that says which cause ended each row.
pub(crate) const CAUSE: &str = "cause";
const MOST_TIMES: usize = 100;
/// True incidence is summed over this many steps. They crowd towards 0, where a hazard may be
/// infinite, as this power of their number.
const STEPS: u32 = 100_000;
const CROWDING: i32 = 12;

/// A competing cause. It has the design's γ, and no group effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    /// Its true hazard at `z = 0`.
    pub baseline: TimeFunction,
    /// Its coefficients by covariate; the others are 0.
    #[serde(default)]
    pub effects: BTreeMap<String, TimeFunction>,
}

/// Where each cause's cumulative incidence is judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incidence {
    /// The times.
    pub times: Vec<f64>,
    /// The subject's covariates by name; the others are 0.
    #[serde(default)]
    pub at: BTreeMap<String, f64>,
}

impl Design {
    /// This design with a competing cause in place of its event.
    pub(crate) fn of_cause(&self, cause: &Cause) -> Self {
        let mut own = self.clone();
        (own.baseline, own.competing, own.incidence) = (cause.baseline.clone(), Vec::new(), None);
        for covariate in &mut own.covariates {
            let effect = cause.effects.get(&covariate.name).cloned();
            covariate.effect = effect.unwrap_or(TimeFunction::Constant(0.0));
        }
        own
    }

    pub(crate) fn validate_causes(&self) -> Result<(), Error> {
        let most = MAX_STATES - 2;
        require(self.competing.len() <= most, format!("at most {most} causes may compete"))?;
        let is_covariate = |name: &str| self.covariates.iter().any(|own| own.name == name);
        let is_taken = is_covariate(CAUSE) || self.groups.iter().any(|group| group.name == CAUSE);
        require(
            self.competing.is_empty() || !is_taken,
            "with `competing`, nothing may be named `cause`",
        )?;
        let named = self.competing.iter().flat_map(|cause| cause.effects.keys());
        for name in named.chain(self.incidence.iter().flat_map(|incidence| incidence.at.keys())) {
            require(is_covariate(name), format!("the design has no covariate `{name}`"))?;
        }
        for (cause, number) in self.competing.iter().zip(2..) {
            let checked = self.of_cause(cause).validate();
            checked.map_err(|error| Error::Invalid(format!("cause {number}: {error}")))?;
        }
        let Some(Incidence { times, at }) = &self.incidence else { return Ok(()) };
        require(
            !self.competing.is_empty() && self.groups.is_empty(),
            "`incidence` needs a design with `competing` causes and no groups",
        )?;
        require(
            (1..=MOST_TIMES).contains(&times.len())
                && times.iter().all(|&time| time > 0.0)
                && times.iter().chain(at.values()).all(|value| value.is_finite()),
            format!("`incidence` needs 1 to {MOST_TIMES} positive times, and finite values"),
        )
    }
}

fn incidence_name(cause: &str, time: f64) -> String {
    format!("cause {cause}: incidence at {time}")
}

impl Simulator {
    /// The true value of each competing cause's coefficients, and of each cumulative incidence.
    pub(crate) fn truths_of_causes(&self) -> BTreeMap<String, TimeFunction> {
        let mut truths = BTreeMap::new();
        for (rival, number) in self.causes().zip(1..).skip(1) {
            let effects = rival.design().covariates.iter();
            truths.extend(
                effects.map(|own| (format!("cause {number}: {}", own.name), own.effect.clone())),
            );
        }
        let Some(Incidence { times, at }) = &self.design().incidence else { return truths };
        let value = |name: &String| at.get(name).copied().unwrap_or(0.0);
        let z: Vec<f64> = self.design().covariates.iter().map(|own| value(&own.name)).collect();
        for &time in times {
            for (risk, number) in self.incidence(&z, time).into_iter().zip(1..) {
                truths.insert(
                    incidence_name(&usize::to_string(&number), time),
                    TimeFunction::Constant((risk * 1e6).round() / 1e6),
                );
            }
        }
        truths
    }

    fn incidence(&self, z: &[f64], horizon: f64) -> Vec<f64> {
        let time = |step: f64| horizon * (step / f64::from(STEPS)).powi(CROWDING);
        let (mut risks, mut alive) = (vec![0.0; self.causes().count()], 1.0);
        for step in (0..STEPS).map(f64::from) {
            let hazards = self.causes().map(|cause| cause.hazard(z, time(step + 0.5)).max(0.0));
            let total = hazards.clone().sum::<f64>().max(f64::MIN_POSITIVE);
            let fall = -alive * (-total * (time(step + 1.0) - time(step))).exp_m1();
            risks.iter_mut().zip(hazards).for_each(|(risk, own)| *risk += fall * own / total);
            alive -= fall;
        }
        risks
    }
}

impl Study {
    /// What a fit with competing causes made of one data set.
    pub(crate) fn outcome_of_causes(&self, fit: &StateFit) -> Result<Outcome, Error> {
        let mut terms = Vec::new();
        for (place, transition) in fit.transitions().iter().enumerate() {
            let prefix = match fit.states()[transition.to].as_str() {
                "1" => String::new(),
                cause => format!("cause {cause}: "),
            };
            let names = fit.names(place).into_iter().map(|name| format!("{prefix}{name}"));
            terms.extend(self.coefficient_terms(names, fit.posterior(place)));
        }
        if let Some(Incidence { times, at }) = &self.simulator.design().incidence {
            let set = |name: &str| (name.into(), at.get(name).copied().unwrap_or(0.0).to_string());
            let options = PredictOptions {
                times: times.clone(),
                given: Some(0.0),
                set: fit.term_columns().into_iter().map(set).collect(),
                keep_draws: true,
                ..PredictOptions::default()
            };
            let (all, [chains, per_chain]) = (fit.predict(None, &options, &())?, fit.draws_shape());
            let draws = Draws::new(chains, per_chain, all.values.concat()).expect("all are kept");
            for (own, summary) in all.predictions.iter().zip(Summary::of_all(&draws)) {
                if let (Some(state @ 1..), Some(time)) = (own.state, own.time) {
                    let name = incidence_name(&all.states[state], time);
                    terms.push(Term::new(name, [&summary].into_iter(), None));
                }
            }
        }
        Outcome::new(fit.converged(), fit.criteria(), terms)
    }
}
