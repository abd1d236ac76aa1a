use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hazbayes_mcmc::{
    Chain, Check, Length, Monitor, Progress, Rng, Run, RunError, RunSettings, normal, run_chains,
};

/// An autoregression whose stationary distribution is standard normal.
struct Sticky {
    memory: f64,
    x: f64,
}

impl Chain for Sticky {
    fn warm_up(&mut self, _: usize, _: usize, rng: &mut Rng) {
        self.step(rng);
    }

    fn step(&mut self, rng: &mut Rng) {
        self.x = self.memory * self.x + (1.0 - self.memory.powi(2)).sqrt() * normal(rng);
    }

    fn record(&mut self, draw: &mut [f64]) {
        draw.copy_from_slice(&[self.x, self.x.exp()]);
    }
}

fn run(memory: f64, length: Length, monitor: &dyn Monitor) -> Result<Run, RunError> {
    let settings = RunSettings { chains: 4, warmup: 10, length, seed: 1 };
    run_chains(|rng| Sticky { memory, x: normal(rng) }, &[Check::Full; 2], &settings, monitor)
}

#[test]
fn a_slow_chain_runs_on_thinned_until_it_converges_whatever_the_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(0.99, Length::UntilConverged { cap: 1_000_000 }, &())).unwrap()
    });
    assert_eq!(one.draws, three.draws);
    assert!(one.converged && one.thin > 1 && one.draws.total() <= 10_000);
    assert!(one.summaries[0].ess_tail >= 400.0 && one.summaries[0].rhat <= 1.01);
    assert!(one.draws.column(0).iter().zip(one.draws.column(1)).all(|(x, y)| x.exp() == *y));
}

#[test]
fn a_chain_that_cannot_converge_stops_at_the_cap() {
    let run = run(0.999_999, Length::UntilConverged { cap: 5000 }, &()).unwrap();
    assert!(!run.converged && (4900..=5000).contains(&(run.thin * run.draws.per_chain())));
}

struct Watcher {
    seen: AtomicUsize,
    patience: usize,
}

impl Monitor for Watcher {
    fn progress(&self, progress: Progress) {
        self.seen.fetch_max(progress.done, Relaxed);
    }

    fn interrupted(&self) -> bool {
        self.seen.load(Relaxed) > self.patience
    }
}

#[test]
fn a_monitor_sees_every_iteration_and_can_stop_the_run() {
    let length = Length::Fixed { draws: 500, thin: 2 };
    let patient = Watcher { seen: 0.into(), patience: usize::MAX };
    assert_eq!(run(0.5, length, &patient).unwrap().draws.per_chain(), 500);
    assert_eq!(patient.seen.into_inner(), 4 * (10 + 1000));
    assert_eq!(
        run(0.5, length, &Watcher { seen: 0.into(), patience: 100 }).unwrap_err(),
        RunError::Interrupted
    );
}

#[test]
fn absurd_sizes_are_refused() {
    assert_eq!(
        run(0.5, Length::Fixed { draws: usize::MAX, thin: 1 }, &()).unwrap_err(),
        RunError::TooLarge
    );
    assert_eq!(run(0.5, Length::Fixed { draws: 0, thin: 1 }, &()).unwrap_err(), RunError::Empty);
}
