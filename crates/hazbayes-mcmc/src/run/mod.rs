//! Runs chains in parallel, for a fixed length or until they converge.

mod draws;
mod monitor;

use std::sync::atomic::AtomicUsize;

use rayon::prelude::*;
use thiserror::Error;

pub use self::draws::Draws;
use self::monitor::Reporter;
pub use self::monitor::{Monitor, Progress};
use crate::{Check, DIVERGENT_SHARE_LIMIT, Rng, Summary, stream};

/// The most values that a run keeps: chains × draws × quantities.
pub const MAX_STORED_VALUES: usize = 250_000_000;

/// An open-ended run starts with at least the first number of draws over all chains, and with up
/// to the second if they cost no more than `SPARE_WORK`. More draws mean less Monte Carlo error.
const FEWEST_DRAWS: usize = 1000;
const AMPLE_DRAWS: usize = 4000;
/// In the units of [`Chain::cost`]: the work to spare, and that of summarising one value.
const SPARE_WORK: f64 = 8e7;
const SUMMARY_COST: f64 = 80.0;
/// Past this many draws over all chains, or this many values, a run thins rather than grows.
const MOST_KEPT: usize = 8000;
const COMFORTABLE_VALUES: usize = 100_000_000;
/// It still keeps this many. Among fewer, one of many R-hats is over its limit by chance.
const FEWEST_THINNED: usize = 1500;
/// Quantities are summarised this many at first, and then ever more at a time.
const FIRST_SUMMARISED: usize = 64;
/// A chain stores its draws so many at a time, which is two cache lines of each quantity.
const BATCH: usize = 16;

/// One Markov chain's state and moves.
pub trait Chain: Send {
    /// A warm-up iteration, which may tune the moves; `done` of `total` came before it.
    fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng);

    /// An iteration that leaves the target distribution unchanged.
    fn step(&mut self, rng: &mut Rng);

    /// Writes the quantities to keep.
    fn record(&mut self, draw: &mut [f64]);

    /// The work of an iteration, in the units of [`Gradient::cost`](crate::Gradient::cost), as it
    /// stands after warm-up. An open-ended run draws more where that is small.
    fn cost(&self) -> f64 {
        f64::INFINITY
    }

    /// The iterations since warm-up whose trajectory diverged.
    fn divergences(&self) -> usize {
        0
    }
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
    /// The same, without the further draws that the other keeps where they are cheap.
    UntilJustConverged {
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
    /// The share of iterations after warm-up, kept or not, whose trajectory diverged.
    pub divergent_share: f64,
    /// Whether every check was met, and at most [`DIVERGENT_SHARE_LIMIT`] of iterations diverged.
    pub converged: bool,
}

impl RunSettings {
    /// Each chain's first draws and their thinning, and the iterations to which it may go on.
    fn first_round(&self) -> (usize, usize, usize) {
        match self.length {
            Length::Fixed { draws, thin } => (draws, thin, 0),
            Length::UntilConverged { cap } | Length::UntilJustConverged { cap } => {
                (FEWEST_DRAWS.div_ceil(self.chains.max(1)).max(50).min(cap), 1, cap)
            }
        }
    }

    /// Whether a run that keeps `width` quantities can start.
    pub fn validate(&self, width: usize) -> Result<(), RunError> {
        let (draws, thin, _) = self.first_round();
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
    let (mut per_chain, mut thin, cap) = settings.first_round();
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
        Ok(Runner { chain, rng })
    });
    let mut runners = warmed.collect::<Result<Vec<_>, RunError>>()?;
    let cost = runners.iter().map(|runner| runner.chain.cost()).sum::<f64>() / chains as f64;
    let affordable = (SPARE_WORK / (cost + SUMMARY_COST * width as f64)) as usize;
    if let Length::UntilConverged { .. } = length {
        per_chain = per_chain.max((affordable.min(AMPLE_DRAWS) / chains).min(cap));
    }
    let room = ((COMFORTABLE_VALUES / width).clamp(FEWEST_THINNED, MOST_KEPT) / chains).max(200);

    let mut draws = Draws::new(chains, per_chain, vec![0.0; chains * per_chain * width])
        .ok_or(RunError::Empty)?;
    let mut filled = 0;
    loop {
        let plan = planned(per_chain.saturating_mul(thin));
        runners.par_iter_mut().zip(draws.chains_from(filled)).try_for_each(
            |(runner, columns)| runner.draw(columns, thin, Reporter::new(monitor, &done, plan)),
        )?;
        filled = per_chain;
        let divergences: usize = runners.iter().map(|runner| runner.chain.divergences()).sum();
        let divergent_share = divergences as f64 / (draws.total() * thin) as f64;
        // Running longer is no cure for divergences.
        let is_last = (per_chain + 1).saturating_mul(thin) > cap
            || divergent_share > 2.0 * DIVERGENT_SHARE_LIMIT;
        let (summaries, shortfall) = summarise(&draws, checks, is_last);
        if shortfall <= 1.0 || is_last {
            let converged = shortfall <= 1.0 && divergent_share <= DIVERGENT_SHARE_LIMIT;
            return Ok(Run { draws, thin, summaries, divergent_share, converged });
        }
        let wanted = (per_chain as f64 * (1.1 * shortfall).clamp(1.3, 2.0)) as usize;
        if per_chain < room {
            per_chain = wanted.min(room);
        } else {
            (per_chain, filled, thin) =
                ((wanted / 2).max(FEWEST_THINNED / chains), filled / 2, thin * 2);
            draws.halve();
        }
        per_chain = per_chain.min(cap / thin);
        draws.lengthen(per_chain);
    }
}

/// Every quantity's summary, and the worst shortfall from its check. Unless `is_last`, it stops
/// early once some quantity falls short.
fn summarise(draws: &Draws, checks: &[Check], is_last: bool) -> (Vec<Summary>, f64) {
    let (mut summaries, mut shortfall) = (Vec::with_capacity(checks.len()), 0.0);
    while summaries.len() < checks.len() && (is_last || shortfall <= 1.0) {
        let next = summaries.len()..checks.len().min(4 * summaries.len() + FIRST_SUMMARISED);
        summaries.extend(Summary::of_columns(draws, next.clone()));
        shortfall = next.map(|j| checks[j].shortfall(&summaries[j])).fold(shortfall, f64::max);
    }
    (summaries, shortfall)
}

struct Runner<C> {
    chain: C,
    rng: Rng,
}

impl<C: Chain> Runner<C> {
    /// Fills each quantity's column with new draws.
    fn draw(
        &mut self,
        mut columns: Vec<&mut [f64]>,
        thin: usize,
        mut reporter: Reporter,
    ) -> Result<(), RunError> {
        let (width, draws) = (columns.len(), columns[0].len());
        let mut rows = vec![0.0; BATCH * width];
        for first in (0..draws).step_by(BATCH) {
            for row in rows.chunks_exact_mut(width).take(draws - first) {
                for _ in 0..thin {
                    self.chain.step(&mut self.rng);
                    reporter.tick()?;
                }
                self.chain.record(row);
            }
            for (quantity, column) in columns.iter_mut().enumerate() {
                for (value, row) in column[first..].iter_mut().zip(rows.chunks_exact(width)) {
                    *value = row[quantity];
                }
            }
        }
        Ok(())
    }
}
