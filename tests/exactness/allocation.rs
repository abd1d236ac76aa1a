use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hazbayes::with_threads;
use hazbayes_data::{Effect, Grid};
use hazbayes_mcmc::{Monitor, Progress};
use hazbayes_models::{Model, ModelSpec, Power, Sampling};

use crate::{SAMPLERS, THREE_COVARIATE_STUDY, simulate, simulator};

const ITERATIONS: usize = 100_000;

/// Stops a run once at least so many iterations follow its warm-up. A run that ended by itself
/// might start again with another sampler.
struct StopAfter(usize, AtomicBool);

impl Monitor for StopAfter {
    fn progress(&self, Progress { done, planned }: Progress) {
        self.1.fetch_or(planned - done <= ITERATIONS - self.0, Relaxed);
    }

    fn interrupted(&self) -> bool {
        self.1.load(Relaxed)
    }
}

#[test]
fn nothing_allocates_inside_an_iteration() {
    let data = simulate(&simulator(THREE_COVARIATE_STUDY), 60, 6);
    let powers = [Power::Fixed(0.0), Power::Fixed(1.0), Power::Estimate]
        .map(|gamma| ModelSpec { gamma, ..ModelSpec::default() });
    let curves =
        ModelSpec { effects: vec![Effect::Dynamic, Effect::Varying], ..ModelSpec::default() };
    for spec in powers.into_iter().chain([curves]) {
        let model = Model::new(&data, Grid::from_data(&data), spec).unwrap();
        for sampler in SAMPLERS {
            let sampling = Sampling {
                sampler,
                thin: ITERATIONS,
                chains: 1,
                draws: Some(1),
                ..Sampling::default()
            };
            let [short, long] = [1, 200].map(|iterations| {
                let stop = StopAfter(iterations, AtomicBool::new(false));
                let run = || assert!(model.sample(&sampling, &stop).is_err());
                let count = || allocation_counter::measure(run).count_total;
                with_threads(Some(1), || Ok(count())).unwrap()
            });
            assert_eq!(short, long, "{sampler:?}, {:?}", model.structure().spec);
        }
    }
}
