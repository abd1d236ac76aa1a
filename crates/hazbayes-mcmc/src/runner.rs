//! Runs chains in parallel, for a fixed length or until they converge.

use std::sync::atomic::AtomicUsize;

use rayon::prelude::*;
use thiserror::Error;

use crate::monitor::Reporter;
use crate::{Check, Draws, Monitor, Rng, Summary, stream};

/// The most values that a run keeps: chains × draws × quantities.
pub const MAX_STORED_VALUES: usize = 250_000_000;

/// An open-ended run starts with this many draws over all chains.
const FIRST_ROUND: usize = 1000;
/// Past this many draws over all chains, an open-ended run thins rather than grows.
const MOST_KEPT: usize = 8000;

/// One Markov chain's state and moves.
pub trait Chain: Send {
    /// A warm-up iteration, which may tune the moves; `done` of `total` came before it.
    fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng);

    /// An iteration that leaves the target distribution unchanged.
    fn step(&mut self, rng: &mut Rng);

    /// Writes the quantities to keep.
    fn record(&mut self, draw: &mut [f64]);
}

/// How long each chain runs after warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    /// This many draws, `thin` iterations apart.
    Fixed {
        /// Draws kept from each chain.
        draws: usize,
        /// Iterations for each draw.
        thin: usize,
    },
    /// Until every [`Check`] is met, or for `cap` iterations. Long runs are thinned evenly.
    UntilConverged {
        /// The most iterations of each chain.
        cap: usize,
    },
}

/// The size and seed of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunSettings {
    /// The number of chains.
    pub chains: usize,
    /// Warm-up iterations of each chain.
    pub warmup: usize,
    /// What follows warm-up.
    pub length: Length,
    /// The seed from which each chain's stream is derived.
    pub seed: u64,
}

/// Why a run gave no draws.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum RunError {
    /// The monitor asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// The density is zero or undefined where the search for its peak begins.
    #[error(
        "the posterior density is zero at the starting values; check the bounds and the priors"
    )]
    ImpossibleStart,
    /// There are no chains, draws or quantities.
    #[error("chains, draws and thinning must each be at least 1")]
    Empty,
    /// The draws would not fit in [`MAX_STORED_VALUES`].
    #[error("chains × draws × parameters is above the limit of {MAX_STORED_VALUES}; ask for fewer")]
    TooLarge,
}

/// The draws of a finished run.
#[derive(Clone, Debug)]
pub struct Run {
    /// The kept draws.
    pub draws: Draws,
    /// Iterations for each kept draw.
    pub thin: usize,
    /// Each quantity's summary.
    pub summaries: Vec<Summary>,
    /// Whether every check was met.
    pub converged: bool,
}

impl RunSettings {
    /// Whether a run that keeps `width` quantities can start.
    pub fn validate(&self, width: usize) -> Result<(), RunError> {
        let (draws, thin) = match self.length {
            Length::Fixed { draws, thin } => (draws, thin),
            Length::UntilConverged { cap } => (cap.min(FIRST_ROUND), 1),
        };
        let values = self.chains.saturating_mul(draws).saturating_mul(width);
        match values {
            _ if values == 0 || thin == 0 => Err(RunError::Empty),
            ..=MAX_STORED_VALUES => Ok(()),
            _ => Err(RunError::TooLarge),
        }
    }
}

/// Runs chains made by `start` on rayon's current pool, keeping one quantity for each of `checks`.
/// The result does not depend on the number of threads.
pub fn run_chains<C: Chain>(
    start: impl Fn(&mut Rng) -> C + Sync,
    checks: &[Check],
    settings: &RunSettings,
    monitor: &dyn Monitor,
) -> Result<Run, RunError> {
    let &RunSettings { chains, warmup, length, seed } = settings;
    let width = checks.len();
    settings.validate(width)?;
    let (mut per_chain, mut thin, cap) = match length {
        Length::Fixed { draws, thin } => (draws, thin, 0),
        Length::UntilConverged { cap } => (FIRST_ROUND.div_ceil(chains).max(50).min(cap), 1, cap),
    };
    let planned = |iterations: usize| chains.saturating_mul(warmup.saturating_add(iterations));
    let done = AtomicUsize::new(0);

    let first_plan = planned(per_chain.saturating_mul(thin));
    let warmed = (0..chains).into_par_iter().map(|index| {
        let mut rng = stream(seed, &[index as u64]);
        let mut chain = start(&mut rng);
        let mut reporter = Reporter::new(monitor, &done, first_plan);
        for iteration in 0..warmup {
            chain.warm_up(iteration, warmup, &mut rng);
            reporter.tick()?;
        }
        Ok(Runner { chain, rng, rows: Vec::new() })
    });
    let mut runners = warmed.collect::<Result<Vec<_>, RunError>>()?;

    loop {
        runners.par_iter_mut().try_for_each(|runner| {
            let reporter = Reporter::new(monitor, &done, planned(per_chain.saturating_mul(thin)));
            runner.extend(per_chain, thin, width, reporter)
        })?;
        let draws = Draws::from_rows(runners.iter().map(|r| r.rows.as_slice()), per_chain, width);
        let summaries = Summary::of_all(&draws);
        let shortfalls = checks.iter().zip(&summaries).map(|(check, s)| check.shortfall(s));
        let shortfall = shortfalls.fold(0.0, f64::max);
        if shortfall <= 1.0 || (per_chain + 1).saturating_mul(thin) > cap {
            return Ok(Run { draws, thin, summaries, converged: shortfall <= 1.0 });
        }
        let growth = (1.1 * shortfall).clamp(1.3, 2.5);
        per_chain = ((per_chain as f64 * growth) as usize).min(cap / thin);
        let kept = per_chain * chains;
        if per_chain >= 400 && (kept > MOST_KEPT || kept * width > MAX_STORED_VALUES) {
            (per_chain, thin) = (per_chain / 2, thin * 2);
            runners.iter_mut().for_each(|runner| runner.halve(width));
        }
    }
}

struct Runner<C> {
    chain: C,
    rng: Rng,
    rows: Vec<f64>,
}

impl<C: Chain> Runner<C> {
    fn extend(
        &mut self,
        draws: usize,
        thin: usize,
        width: usize,
        mut reporter: Reporter,
    ) -> Result<(), RunError> {
        let kept = self.rows.len();
        self.rows.resize(draws * width, 0.0);
        for row in self.rows.chunks_exact_mut(width).skip(kept / width) {
            for _ in 0..thin {
                self.chain.step(&mut self.rng);
                reporter.tick()?;
            }
            self.chain.record(row);
        }
        Ok(())
    }

    fn halve(&mut self, width: usize) {
        let kept = self.rows.len() / width / 2;
        for row in 0..kept {
            self.rows.copy_within((2 * row + 1) * width..(2 * row + 2) * width, row * width);
        }
        self.rows.truncate(kept * width);
    }
}
