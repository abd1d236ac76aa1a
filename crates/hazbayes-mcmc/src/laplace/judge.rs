//! Surrogate transitions (Liu, 2001): any number of cheap moves for one pass over the data.
//!
//! If some moves are reversible for a guide `g`, then taking where they end as a proposal, and
//! accepting it with probability `min(1, π(x′) g(x) / (π(x) g(x′)))`, is reversible for π.

use rand::RngExt;

use super::moves::Moves;
use super::whitened::Whitened;
use crate::{Gradient, LogDensity, Rng, accept};

/// Sweeps on a guide may take this share of the work of the pass that judges them.
const GUIDE_SHARE: f64 = 0.4;
const MOST_SWEEPS: usize = 3;
/// A chain sticks where its guide is too low, so some iterations sweep the true density instead: at
/// least the first share of them, and the second number times the fourth power of the error's usual
/// change.
const DIRECT_SHARE: (f64, f64) = (0.01, 3.0);

/// The true density, beside moves that follow a guide.
#[derive(Clone, Debug)]
pub(super) struct Judge<'a, D> {
    exact: Whitened<'a, D>,
    /// Its log less the guide's at the current point, if that is known.
    error: Option<f64>,
    /// Where the moves began: in their own coordinates, and the point that holds its jumps.
    before: [Vec<f64>; 2],
    /// The squared changes in the error during warm-up, and their number.
    changes: (f64, f64),
    /// The sweeps of a proposal, the share of iterations that sweep the true density instead, and
    /// the mean work of an iteration.
    sweeps: usize,
    direct_share: f64,
    pub(super) cost: Option<f64>,
}

impl<'a, D: Gradient> Judge<'a, D> {
    pub(super) fn new(exact: Whitened<'a, D>, dimension: usize) -> Self {
        Self {
            before: [vec![0.0; dimension], exact.point.clone()],
            exact,
            error: None,
            changes: (0.0, 0.0),
            sweeps: 1,
            direct_share: DIRECT_SHARE.0,
            cost: None,
        }
    }

    pub(super) fn mean_sweeps(&self) -> f64 {
        self.direct_share + (1.0 - self.direct_share) * self.sweeps as f64
    }

    pub(super) fn density_mut(&mut self) -> &mut D {
        self.error = None;
        &mut self.exact.density
    }

    pub(super) fn warm_up(&mut self, moves: &mut Moves<D>, rng: &mut Rng) {
        let change = self.propose(moves, rng);
        self.changes = (self.changes.0 + (change * change).min(1.0), self.changes.1 + 1.0);
    }

    /// Ends warm-up, in which a sweep took this much work.
    pub(super) fn plan(&mut self, sweep: f64, moves: &Moves<D>) {
        let pass = self.exact.cost();
        self.sweeps = ((GUIDE_SHARE * pass / sweep) as usize).clamp(1, MOST_SWEEPS);
        let share =
            (DIRECT_SHARE.1 * (self.changes.0 / self.changes.1).powi(2)).clamp(DIRECT_SHARE.0, 1.0);
        let direct = sweep * pass / moves.target.inner.cost();
        self.cost = Some(share * direct + (1.0 - share) * (pass + self.sweeps as f64 * sweep));
        self.direct_share = share;
    }

    pub(super) fn step(&mut self, moves: &mut Moves<'a, D>, rng: &mut Rng) {
        if rng.random::<f64>() >= self.direct_share {
            self.propose(moves, rng);
            return;
        }
        let error = self.error(moves);
        self.exchange(moves);
        moves.assume(moves.state.log_density + error);
        moves.sweep(false, rng);
        let exact = moves.state.log_density;
        self.exchange(moves);
        moves.refresh();
        self.error = Some(exact - moves.state.log_density);
    }

    /// Proposes sweeps on the guide. Returns the change in the error that they would make.
    fn propose(&mut self, moves: &mut Moves<D>, rng: &mut Rng) -> f64 {
        let (error, log_density) = (self.error(moves), moves.state.log_density);
        self.before[0].copy_from_slice(moves.state.point());
        self.before[1].copy_from_slice(&moves.target.inner.point);
        // A sweep is not reversible, but an even mixture of it and its reverse is.
        let is_reversed = rng.random();
        (0..self.sweeps).for_each(|_| moves.sweep(is_reversed, rng));
        if moves.state.point() == self.before[0] && moves.state.log_density == log_density {
            return 0.0;
        }
        self.error = None;
        let change = self.error(moves) - error;
        // Warm-up on the guide alone may have ended where the true density is zero.
        if error > f64::NEG_INFINITY && !accept(change, rng) {
            moves.restore(&self.before, log_density);
            self.error = Some(error);
        }
        change
    }

    fn error(&mut self, Moves { target, state, is_current, .. }: &mut Moves<D>) -> f64 {
        *self.error.get_or_insert_with(|| {
            if !*is_current {
                target.log_density(state.point());
            }
            let Whitened { point, last_value, .. } = &target.inner;
            (self.exact.density.log_density(point) - last_value).max(f64::NEG_INFINITY)
        })
    }

    /// Swaps the density that is held here for that of the moves.
    fn exchange(&mut self, moves: &mut Moves<'a, D>) {
        self.exact.point.copy_from_slice(&moves.target.inner.point);
        std::mem::swap(&mut self.exact, &mut moves.target.inner);
    }
}
