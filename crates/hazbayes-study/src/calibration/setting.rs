//! What a calibration holds fixed, and how it turns parameters into data.

use hazbayes::Error;
use hazbayes_data::{Dataset, Grid, Observation};
use hazbayes_mcmc::{Rng, exponential};
use hazbayes_models::{MANY_STRATA, ModelSpec, Posterior, Profile, Scales, Structure};
use rand::RngExt;

use super::Term;

const ROWS: usize = 30;
/// Enough pairs for their effects to be handled as those of very many groups are.
const ROWS_IN_PAIRS: usize = 64;
const CUTS: [f64; 2] = [0.6, 1.2];

/// How events are observed in a calibration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// Exact or right-censored, from time 0.
    Right,
    /// The same with delayed entry.
    Late,
    /// At three visits after delayed entry.
    Visits,
    /// At one visit.
    CurrentStatus,
    /// All of those, in two strata.
    Mixed,
    /// All of those, in enough strata to share a shape.
    ManyStrata,
}

/// One subject's entry and visits. A subject watched throughout is censored at the last.
struct Plan {
    entry: f64,
    visits: Vec<f64>,
    is_watched: bool,
}

pub(super) struct Setting {
    pub(super) structure: Structure,
    /// The covariates and strata, with rows that only serve to fix the priors' scales.
    pub(super) template: Dataset,
    plans: Vec<Plan>,
}

impl Setting {
    pub(super) fn new(
        scheme: Scheme,
        spec: ModelSpec,
        term: Option<Term>,
        rng: &mut Rng,
    ) -> Result<Self, Error> {
        let count = if term == Some(Term::Pairs) { ROWS_IN_PAIRS } else { ROWS };
        let plan = |i: usize| {
            let each = [Scheme::Right, Scheme::Late, Scheme::Visits, Scheme::CurrentStatus];
            let scheme = if each.contains(&scheme) { scheme } else { each[i / 2 % 4] };
            let entry = if matches!(scheme, Scheme::Late | Scheme::Visits) {
                rng.random::<f64>()
            } else {
                0.0
            };
            let count = if scheme == Scheme::Visits { 3 } else { 1 };
            let mut visits: Vec<f64> =
                (0..count).map(|_| entry + rng.random_range(0.1..2.0)).collect();
            visits.sort_by(f64::total_cmp);
            Plan { entry, visits, is_watched: matches!(scheme, Scheme::Right | Scheme::Late) }
        };
        let stratum_count = match scheme {
            Scheme::Mixed => 2,
            Scheme::ManyStrata => MANY_STRATA,
            _ => 1,
        };
        let plans: Vec<Plan> = (0..count).map(plan).collect();
        let covariates = vec![
            (0..count).map(|_| rng.random_range(-0.5..1.5)).collect(),
            (0..count).map(|i| f64::from(i % 3 == 0)).collect(),
        ];
        let rows = plans.iter().flat_map(|plan| {
            Observation::followed(plan.entry, plan.visits[plan.visits.len() - 1], true)
        });
        let strata = (0..count).map(|i| (i % stratum_count) as u32).collect();
        let template = match term {
            Some(term) => term.dataset(rows.collect(), covariates),
            None => Dataset::new(rows.collect(), covariates),
        };
        let template = template.and_then(|data| data.with_strata(strata));
        let (template, grid) = (
            template.expect("the columns are valid"),
            Grid::new(CUTS.into()).expect("the cuts increase"),
        );
        Ok(Self {
            structure: Structure::new(spec, grid.clone(), Scales::new(&template, &grid)?),
            template,
            plans,
        })
    }

    /// Draws each event time given survival to entry, and observes it.
    pub(super) fn simulate(&self, truth: &Posterior, rng: &mut Rng) -> Result<Dataset, Error> {
        let row = |row| self.observe(row, self.event_time(truth, row, rng));
        Ok(self.with_rows((0..self.plans.len()).map(row).collect::<Result<_, _>>()?))
    }

    pub(super) fn event_time(&self, truth: &Posterior, row: usize, rng: &mut Rng) -> f64 {
        let (grid, entry) = (&self.structure.grid, self.plans[row].entry);
        let in_interval = |k: usize| {
            let time = entry.max(grid.start(k))
                + exponential(rng) / log_hazard(truth, 0, &self.template, row, k).exp();
            (time <= grid.end(k)).then_some(time)
        };
        (grid.interval_of(entry)..grid.intervals()).find_map(in_interval).unwrap_or(f64::INFINITY)
    }

    pub(super) fn observe(&self, row: usize, time: f64) -> Result<Observation, Error> {
        let Plan { entry, visits, is_watched } = &self.plans[row];
        let seen = visits.iter().rfind(|&&visit| visit < time).unwrap_or(entry);
        let observation = match visits.iter().find(|&&visit| time <= visit) {
            Some(_) if *is_watched => Observation::followed(*entry, time, true),
            found => Observation::interval(*entry, *seen, *found.unwrap_or(&f64::INFINITY)),
        };
        observation.map_err(|error| Error::Invalid(error.to_string()))
    }

    pub(super) fn with_rows(&self, rows: Vec<Observation>) -> Dataset {
        self.template.with_rows(rows.into_iter().enumerate()).expect("there are subjects")
    }
}

pub(super) fn log_hazard(
    posterior: &Posterior,
    draw: usize,
    data: &Dataset,
    row: usize,
    interval: usize,
) -> f64 {
    posterior.log_hazard_of(draw, &Profile::of_row(data, row), interval)
}
