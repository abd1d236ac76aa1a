//! Sampling competing causes together, when some events are known only to lie in a range.
//!
//! A sweep updates each cause given the others' hazards. They are tied only by when, within its
//! range, an event happened, so a sweep mixes nearly as well as separate fits would.

use hazbayes_mcmc::{Chain, Draws, Monitor, Rng, Run};

use super::density::Density;
use super::latent::{self, Approximation, Recorder};
use super::{Problem, arrange, run, validate};
use crate::constraint::Transform;
use crate::error::require;
use crate::likelihood::{Cause, Memory, Ranges, Rivals, Snapshot};
use crate::{BaselinePrior, Model, ModelError, Parameter, Posterior, Sampling, Structure};

/// Samples the joint posterior of the causes by which one state is left, on rayon's current pool.
/// The posteriors' draws belong together, one by one.
///
/// Every model has the same rows in the same order. A row whose event lies in `(L, R]` is that
/// range in the data of its cause, and censored at `R` in the others.
pub fn sample_competing(
    models: &[Model],
    sampling: &Sampling,
    monitor: &dyn Monitor,
) -> Result<Vec<Posterior>, ModelError> {
    check(models)?;
    let parameters: Vec<Vec<Parameter>> =
        models.iter().map(|model| model.structure.parameters()).collect();
    validate(sampling, parameters.iter().map(Vec::len).sum())?;
    let ranges = Ranges::new(&Vec::from_iter(
        models.iter().map(|model| (model.data, &model.structure.grid)),
    ));
    let problem = |model| {
        let (patterns, counts) = arrange(model);
        Problem::new(model, &patterns, &counts)
    };
    let problems: Vec<Problem> = models.iter().map(problem).collect();
    let causes: Vec<Cause> = (models.iter().zip(&problems).enumerate())
        .map(|(index, (Model { data, structure, .. }, problem))| {
            Cause::new(
                &ranges,
                index,
                data,
                (structure, &problem.origin),
                &problem.terms.group_effects(),
            )
        })
        .collect();

    // Each cause is approximated with the others at their peaks, as far as those are known.
    let at_start = |problem: &Problem| {
        let mut transform = Transform::new(problem, problem.positivity, true);
        let start = transform.start();
        snapshot(transform, &start)
    };
    let mut snapshots: Vec<Snapshot> = problems.iter().map(at_start).collect();
    let mut approximations = Vec::new();
    for (turn, index) in (1..models.len()).chain(0..models.len()).enumerate() {
        let rivals = Rivals::new(&causes, index, snapshots.clone());
        let (problem, adjust) = (&problems[index], adding(rivals));
        let rough;
        let laplace = if turn + 1 < models.len() {
            rough = latent::fit(problem, problem.positivity, true, &adjust, monitor)?;
            &rough
        } else {
            approximations.push(Approximation::new(problem, sampling, &adjust, monitor)?);
            &approximations[index].laplace
        };
        snapshots[index] = snapshot(laplace.density().transform.clone(), laplace.mode());
    }

    let structures: Vec<&Structure> = models.iter().map(|model| &model.structure).collect();
    let joint = latent::run_safely(&mut approximations, sampling, |approximations, iterations| {
        let start = |rng: &mut Rng| Sweep {
            chains: approximations
                .iter()
                .zip(&parameters)
                .map(|(own, p)| own.chain(p, rng))
                .collect(),
            snapshots: snapshots.clone(),
            memory: Memory::default(),
        };
        run(&structures, start, iterations, sampling, monitor)
    })?;
    let mut first = 0;
    let posterior = |index: usize| {
        let columns = first..first + parameters[index].len();
        first = columns.end;
        let plan = approximations[index].plan();
        Posterior::from_run(structures[index].clone(), part(&joint, columns), plan)
    };
    Ok((0..models.len()).map(posterior).collect())
}

fn adding<'a>(rivals: Rivals<'a>) -> impl Fn(&mut Density<'a>) {
    move |density| density.compete(rivals.clone())
}

fn snapshot(mut transform: Transform, point: &[f64]) -> Snapshot {
    transform.apply(point);
    Snapshot::new(&transform.state, &transform.parameters)
}

fn check(models: &[Model]) -> Result<(), ModelError> {
    for Model { data, structure, .. } in models {
        require(
            !structure.conditional && structure.spec.priors.baseline != BaselinePrior::Jumps,
            "competing events that lie in a range need a baseline that is smooth or has gamma priors, \
             and strata large enough to estimate it",
        )?;
        let mut ranges = data.observations().iter().enumerate().filter(|row| row.1.is_bracketed());
        let agrees = ranges.all(|(i, row)| {
            let rows = models.iter().filter_map(|other| other.data.observations().get(i));
            rows.filter(|other| !other.has_event() && other.left() == row.right()).count()
                == models.len() - 1
        });
        require(
            agrees,
            "an event in a range must be censored at its right end for the other causes",
        )?;
    }
    Ok(())
}

fn part(joint: &Run, columns: std::ops::Range<usize>) -> Run {
    let (draws, total) = (&joint.draws, joint.draws.total());
    let values = draws.values()[columns.start * total..columns.end * total].to_vec();
    Run {
        draws: Draws::new(draws.chains(), draws.per_chain(), values)
            .expect("the columns are whole"),
        summaries: joint.summaries[columns].to_vec(),
        ..*joint
    }
}

struct Sweep<'a, 'b> {
    chains: Vec<Recorder<'a, 'b>>,
    snapshots: Vec<Snapshot>,
    memory: Memory,
}

impl Sweep<'_, '_> {
    fn update_each(&mut self, mut update: impl FnMut(&mut Recorder)) {
        for (index, own) in self.chains.iter_mut().enumerate() {
            own.chain.change_density(|density| {
                density
                    .rivals
                    .iter_mut()
                    .for_each(|rivals| rivals.set_others(&self.snapshots, &self.memory));
            });
            update(own);
            let transform = own.transform();
            self.snapshots[index].set(&transform.state, &transform.parameters);
        }
    }
}

impl Chain for Sweep<'_, '_> {
    fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        self.update_each(|own| own.warm_up(done, total, rng));
    }

    fn step(&mut self, rng: &mut Rng) {
        self.update_each(|own| own.step(rng));
    }

    fn record(&mut self, mut draw: &mut [f64]) {
        for own in &mut self.chains {
            own.record(draw.split_off_mut(..own.parameters.len()).unwrap_or_default());
        }
    }

    fn cost(&self) -> f64 {
        self.chains.iter().map(Chain::cost).sum()
    }

    fn divergences(&self) -> usize {
        self.chains.iter().map(Chain::divergences).sum()
    }
}
