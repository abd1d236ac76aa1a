//! Fitting the transitions, in parallel.

use std::borrow::Cow;
use std::sync::Mutex;

use hazbayes_data::{Dataset, Observation, Prepared, Ties};
use hazbayes_mcmc::{Monitor, Progress, derive_seed};
use hazbayes_models::{
    Criteria, Model, Posterior, competing_criteria, conditions_on_strata, criteria_monitored,
    sample_competing,
};
use rayon::prelude::*;

use super::data::own_model;
use super::{StateData, StateFit, StateRecord, about, answering, distinct};
use crate::cautions::cautions;
use crate::{Error, Fit, FitOptions, SummaryOptions, hypothesis, ties, with_threads};

impl StateFit {
    /// Fits data that [`StateData::new`] read under the same options. `monitor` watches the
    /// sampling and then the criteria; `&()` watches nothing.
    pub fn new(
        data: &StateData,
        options: &FitOptions,
        monitor: &dyn Monitor,
    ) -> Result<Self, Error> {
        options.validate()?;
        let job = Job::new(data, options, monitor)?;
        with_threads(options.threads, || {
            let left = distinct(data.transitions.iter().map(|own| own.transition.from));
            let fits: Vec<Vec<Fit>> =
                left.into_par_iter().map(|state| job.fit_exits(state)).collect::<Result<_, _>>()?;
            let stays = &data.stays;
            let at_risk = |state| stays.rows_in(state).map(|row| stays.dataset.counts()[row]).sum();
            let record = StateRecord {
                formula: data.formula.clone(),
                states: stays.states.clone(),
                censored: stays.censored.clone(),
                transitions: data.transitions.iter().map(|own| own.transition).collect(),
                at_risk: (0..stays.states.len()).map(at_risk).collect(),
                account: stays.account.clone(),
                criteria: None,
                fingerprint: data.fingerprint(),
            };
            let fit = Self { record, fits: fits.into_iter().flatten().collect() };
            let fit = fit.summarised(&options.summary)?;
            if options.criteria { fit.with_criteria(data, monitor) } else { Ok(fit) }
        })
    }

    /// This fit with its criteria, computed from the data that it was fitted to. With matched sets
    /// or adjusted intervals it has none.
    pub fn with_criteria(mut self, data: &StateData, monitor: &dyn Monitor) -> Result<Self, Error> {
        self.require_own(data)?;
        if !self.can_have_criteria() {
            return Ok(self);
        }
        let (stays, mut parts) = (&data.stays, Vec::new());
        let subject_of =
            |data: &Dataset, row: usize| data.subjects().map_or(row, |s| s[row] as usize);
        for state in distinct(self.transitions().iter().map(|transition| transition.from)) {
            let (leaving, exits) = (data.leaving(state), data.exits(state));
            let exits = self.fits[leaving[0]].as_fitted(&exits);
            let observed: Vec<_> = leaving.iter().map(|&t| data.observed(t, &exits, 1.0)).collect();
            let causes: Vec<_> =
                leaving.iter().map(|&t| self.posterior(t)).zip(&observed).collect();
            let criteria = with_threads(None, || match is_joint(&leaving, &exits) {
                true => Ok(vec![competing_criteria(&causes, monitor)?]),
                false => causes
                    .iter()
                    .map(|(p, data)| Ok(criteria_monitored(p, data, monitor)?))
                    .collect(),
            })?;
            for (criteria, own) in criteria.into_iter().zip(&observed) {
                let mut subjects = vec![0; criteria.pointwise.len()];
                for (place, row) in stays.rows_in(state).enumerate() {
                    subjects[subject_of(own, place)] = subject_of(&stays.dataset, row);
                }
                parts.push((criteria, subjects));
            }
        }
        let subjects = stays.account.subjects.unwrap_or(stays.account.rows);
        self.record.criteria = Some(Criteria::of_independent(&parts, subjects));
        Ok(self)
    }

    pub(crate) fn can_have_criteria(&self) -> bool {
        let is_plain = |fit: &Fit| {
            fit.account().adjustment.is_none() && !fit.posterior.structure().conditional
        };
        self.fits.iter().all(is_plain)
    }

    pub(crate) fn require_own(&self, data: &StateData) -> Result<(), Error> {
        let names = data.transitions.iter().map(|own| own.prepared.names.clone());
        let is_same = self.was_fitted_to(data)
            && data.stays.states == self.states()
            && names.eq(self.fits.iter().map(Fit::names));
        Error::unless(is_same, "these are not the data that were fitted")
    }
}

/// Whether the likelihood of the transitions out of a state fails to factorise.
fn is_joint(leaving: &[usize], exits: &Dataset) -> bool {
    leaving.len() > 1 && exits.observations().iter().any(Observation::is_bracketed)
}

struct Job<'a> {
    data: &'a StateData,
    /// Each transition's options.
    options: Vec<FitOptions>,
    /// The transitions, in the order in which the data first show them. No name changes it.
    order: Vec<usize>,
    monitor: &'a dyn Monitor,
    progress: Mutex<Vec<Progress>>,
}

impl<'a> Job<'a> {
    fn new(
        data: &'a StateData,
        shared: &FitOptions,
        monitor: &'a dyn Monitor,
    ) -> Result<Self, Error> {
        let states = &data.stays.states;
        let ends: Vec<_> =
            data.transitions.iter().map(|t| (t.transition.from, t.transition.to)).collect();
        let place = |stay: &hazbayes_data::Stay| ends.binary_search(&(stay.from, stay.to?)).ok();
        let order = distinct(data.stays.stays.iter().filter_map(place));
        let mut options = Vec::new();
        for &(from, to) in &ends {
            let (_, own) = own_model(&data.formula, shared, &states[from], &states[to])?;
            options.push(FitOptions { criteria: false, summary: SummaryOptions::default(), ..own });
        }
        // With one seed, the transitions' draws would be correlated.
        for (rank, &transition) in order.iter().enumerate().skip(1) {
            options[transition].sampling.seed = derive_seed(shared.sampling.seed, &[rank as u64]);
        }
        for text in &shared.summary.hypotheses {
            answering(data.transitions.iter().zip(&options).map(|(own, options)| {
                hypothesis::parse(text, &own.prepared.names, &options.spec(&own.prepared)?)
            }))?;
        }
        let progress = Mutex::new(vec![Progress { done: 0, planned: 0 }; ends.len()]);
        Ok(Self { data, options, order, monitor, progress })
    }

    /// The fits of the transitions out of one state.
    fn fit_exits(&self, state: usize) -> Result<Vec<Fit>, Error> {
        let (leaving, recorded) = (self.data.leaving(state), self.data.exits(state));
        // Grouping depends on events of every kind, so it is settled before they are told apart.
        let asked = self.options[leaving[0]].ties;
        let (exits, rounding) = ties::read(&recorded, self.reading(&leaving, &recorded)?);
        let joint = match is_joint(&leaving, &exits) {
            true => self.sample_jointly(&leaving, &exits)?,
            false => vec![None; leaving.len()],
        };
        // What is worked out from one cause's rows alone takes the others to strike midway.
        let prepare = |&t: &usize| match &self.data.transitions[t].prepared {
            prepared if rounding.is_none() && joint[0].is_none() => Cow::Borrowed(prepared),
            prepared => {
                let dataset = self.data.observed(t, &exits, 0.5);
                Cow::Owned(Prepared { dataset, ..prepared.clone() })
            }
        };
        let prepared: Vec<Cow<Prepared>> = leaving.iter().map(prepare).collect();
        let fit = |((&t, data), posterior): ((&usize, &Cow<Prepared>), Option<_>)| {
            let options = FitOptions { ties: Ties::Exact, ..self.options[t].clone() };
            let formula = &self.data.transitions[t].formula;
            let fit = Fit::with_posterior(data, formula, &options, posterior, &Part(self, t));
            let mut fit = fit.map_err(|error| self.about(t, error))?;
            (fit.record.ties_asked, fit.record.rounding) = (asked, rounding);
            fit.record.cautions = cautions(&data.dataset, asked, fit.posterior.structure());
            fit.record.sampling.seed = self.options[self.order[0]].sampling.seed;
            Ok(fit)
        };
        leaving.par_iter().zip(&prepared).zip(joint).map(fit).collect()
    }

    /// How to read the times at which a state is left.
    fn reading(&self, leaving: &[usize], recorded: &Dataset) -> Result<Ties, Error> {
        let mut ties = self.options[leaving[0]].ties;
        for &t in leaving {
            let data = &self.data.transitions[t].prepared;
            Error::unless(
                data.account.adjustment.is_none() || !is_joint(leaving, recorded),
                "cluster() and sampling weights cannot adjust causes that are seen between \
                 visits; for clusters, write (1 | g) instead",
            )?;
            let spec = self.options[t].spec(data).map_err(|error| self.about(t, error))?;
            // Matched sets have Efron's rule for their ties.
            if ties == Ties::Auto && conditions_on_strata(&data.dataset, &spec) {
                ties = Ties::Exact;
            }
        }
        Ok(ties)
    }

    /// The posterior of each transition out of a state, when their likelihood does not factorise.
    fn sample_jointly(
        &self,
        leaving: &[usize],
        exits: &Dataset,
    ) -> Result<Vec<Option<Posterior>>, Error> {
        let ranked: Vec<usize> =
            self.order.iter().copied().filter(|t| leaving.contains(t)).collect();
        let observed: Vec<_> = ranked.iter().map(|&t| self.data.observed(t, exits, 1.0)).collect();
        let model = |(&t, dataset): (&usize, _)| {
            let model = self.options[t].model(&self.data.transitions[t].prepared, dataset);
            model.map_err(|error| self.about(t, error))
        };
        let models: Vec<Model> =
            ranked.iter().zip(&observed).map(model).collect::<Result<_, _>>()?;
        let (sampling, monitor) = (&self.options[ranked[0]].sampling, Part(self, ranked[0]));
        let mut all: Vec<_> =
            ranked.iter().zip(sample_competing(&models, sampling, &monitor)?).collect();
        all.sort_by_key(|(transition, _)| **transition);
        Ok(all.into_iter().map(|(_, posterior)| Some(posterior)).collect())
    }

    fn about(&self, transition: usize, error: Error) -> Error {
        about(&self.data.transitions[transition].transition.label(&self.data.stays.states), error)
    }
}

/// Reports one transition's progress as part of the whole.
struct Part<'a>(&'a Job<'a>, usize);

impl Monitor for Part<'_> {
    fn progress(&self, progress: Progress) {
        let Ok(mut all) = self.0.progress.lock() else { return };
        all[self.1] = progress;
        let (done, planned) =
            (all.iter().map(|p| p.done).sum(), all.iter().map(|p| p.planned).sum());
        self.0.monitor.progress(Progress { done, planned });
    }

    fn interrupted(&self) -> bool {
        self.0.monitor.interrupted()
    }
}
