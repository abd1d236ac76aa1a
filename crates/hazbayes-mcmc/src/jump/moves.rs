//! Birth, death and moving a jump, under the stand-in likelihood.
//!
//! Each move draws the levels that it touches from their exact conditional, so its ratio holds
//! only their marginal likelihoods and there is no Jacobian.

use rand::RngExt;

use super::curve::{Curve, Potential, Quadratic};
use crate::{Rng, normal};

pub(super) struct Moves<'a> {
    pub(super) curve: &'a mut Curve,
    pub(super) quadratic: &'a Quadratic,
    /// `P(J + 1) / P(J)`.
    pub(super) ratio: f64,
    pub(super) step_precision: f64,
    pub(super) level_precision: f64,
}

/// A marginal likelihood `exp(exponent) / √determinant`.
#[derive(Clone, Copy)]
struct Evidence {
    exponent: f64,
    determinant: f64,
}

impl Evidence {
    fn beats(self, current: Self, prior_ratio: f64, rng: &mut Rng) -> bool {
        let ratio = (self.exponent - current.exponent).exp()
            * (current.determinant / self.determinant).sqrt();
        rng.random::<f64>() < prior_ratio * ratio
    }
}

/// Two neighbouring levels, each already tied to the level beyond it.
#[derive(Clone, Copy)]
struct Pair {
    left: Potential,
    right: Potential,
    step: f64,
}

impl Pair {
    fn merged(self) -> Potential {
        Potential {
            linear: self.left.linear + self.right.linear,
            precision: self.left.precision + self.right.precision,
        }
    }

    /// The right level with the left one integrated out.
    fn right_margin(self) -> Potential {
        let passed = self.step / (self.left.precision + self.step);
        Potential {
            linear: self.right.linear + passed * self.left.linear,
            precision: self.right.precision + passed * self.left.precision,
        }
    }

    fn as_one(self) -> Evidence {
        evidence(self.merged())
    }

    fn as_two(self) -> Evidence {
        let (left, right) =
            (evidence(self.left.tied(0.0, self.step)), evidence(self.right_margin()));
        Evidence {
            exponent: left.exponent + right.exponent,
            determinant: left.determinant * right.determinant / self.step,
        }
    }

    fn draw(self, rng: &mut Rng) -> [f64; 2] {
        let right = draw(self.right_margin(), rng);
        [draw(self.left.tied(right, self.step), rng), right]
    }
}

fn evidence(potential: Potential) -> Evidence {
    let Potential { linear, precision } = potential;
    Evidence { exponent: 0.5 * linear * linear / precision, determinant: precision }
}

fn draw(potential: Potential, rng: &mut Rng) -> f64 {
    (potential.linear + normal(rng) * potential.precision.sqrt()) / potential.precision
}

impl Moves<'_> {
    /// One move, chosen at random. Births and deaths are equally likely whatever the state, and
    /// the counts of free cuts and of jumps cancel against the prior on positions.
    pub(super) fn step(&mut self, rng: &mut Rng) {
        let pieces = self.curve.levels.len();
        let free_cuts = self.curve.edges[pieces] - pieces;
        match rng.random_range(0..5u32) {
            0 | 1 if free_cuts > 0 => self.birth(rng.random_range(0..free_cuts), rng),
            2 | 3 if pieces > 1 => self.death(rng.random_range(1..pieces), rng),
            4 if pieces > 1 => self.shift(rng.random_range(1..pieces), rng),
            _ => {}
        }
    }

    /// Pieces `first..=last` as two pieces that meet at `cut`.
    fn pair(&self, first: usize, last: usize, cut: usize) -> Pair {
        let Curve { edges, levels, .. } = &*self.curve;
        let side = |range, beyond: Option<&f64>| {
            let own = self.quadratic.piece(range, self.level_precision);
            beyond.map_or(own, |&level| own.tied(level, self.step_precision))
        };
        Pair {
            left: side(edges[first]..cut, levels[..first].last()),
            right: side(cut..edges[last + 1], levels.get(last + 1)),
            step: self.step_precision,
        }
    }

    fn birth(&mut self, free_cut: usize, rng: &mut Rng) {
        // Before the start of piece j lie edges[j] − j free cuts.
        let starts = self.curve.edges.iter().enumerate();
        let piece = starts.filter(|&(j, edge)| edge - j <= free_cut).count() - 1;
        let cut = free_cut + piece + 1;
        let pair = self.pair(piece, piece, cut);
        if pair.as_two().beats(pair.as_one(), self.ratio, rng) {
            let [left, right] = pair.draw(rng);
            self.curve.edges.insert(piece + 1, cut);
            self.curve.levels[piece] = left;
            self.curve.levels.insert(piece + 1, right);
        }
    }

    fn death(&mut self, jump: usize, rng: &mut Rng) {
        let pair = self.pair(jump - 1, jump, self.curve.edges[jump]);
        if pair.as_one().beats(pair.as_two(), self.ratio.recip(), rng) {
            self.curve.edges.remove(jump);
            self.curve.levels.remove(jump);
            self.curve.levels[jump - 1] = draw(pair.merged(), rng);
        }
    }

    fn shift(&mut self, jump: usize, rng: &mut Rng) {
        let edges = &self.curve.edges;
        let (room, from) = (edges[jump - 1] + 1..edges[jump + 1], edges[jump]);
        let to = match rng.random_range(0..4u32) {
            0 => from - 1,
            1 => from + 1,
            _ => rng.random_range(room.clone()),
        };
        if !room.contains(&to) {
            return;
        }
        let pair = self.pair(jump - 1, jump, to);
        if pair.as_two().beats(self.pair(jump - 1, jump, from).as_two(), 1.0, rng) {
            self.curve.edges[jump] = to;
            self.curve.levels[jump - 1..=jump].copy_from_slice(&pair.draw(rng));
        }
    }
}
