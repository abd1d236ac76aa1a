//! The No-U-Turn sampler with multinomial sampling (Hoffman and Gelman, 2014; Betancourt, 2017).

use rand::RngExt;

use super::is_divergent;
use crate::{Gradient, Rng, accept, add_scaled, dot, log_add_exp, normal};

const MOST_DOUBLINGS: usize = 9;

/// A point with its log density and gradient.
#[derive(Clone, Debug)]
pub(crate) struct Position {
    pub(crate) point: Vec<f64>,
    pub(crate) gradient: Vec<f64>,
    pub(crate) log_density: f64,
}

impl Position {
    fn copy_from(&mut self, other: &Self) {
        self.point.copy_from_slice(&other.point);
        self.gradient.copy_from_slice(&other.gradient);
        self.log_density = other.log_density;
    }
}

/// One end of a trajectory.
#[derive(Clone, Debug)]
struct End {
    position: Position,
    momentum: Vec<f64>,
}

impl End {
    fn leapfrog(&mut self, density: &mut impl Gradient, step: f64) {
        let Position { point, gradient, log_density } = &mut self.position;
        add_scaled(&mut self.momentum, step / 2.0, gradient);
        add_scaled(point, step, &self.momentum);
        *log_density = density.gradient(point, gradient);
        add_scaled(&mut self.momentum, step / 2.0, gradient);
    }

    fn energy(&self) -> f64 {
        0.5 * dot(&self.momentum, &self.momentum) - self.position.log_density
    }
}

/// The state and scratch space of a chain with unit mass, for a target of roughly unit scale.
#[derive(Clone, Debug)]
pub struct Nuts {
    /// The leapfrog steps taken by the last trajectory.
    pub(crate) length: f64,
    diverged: bool,
    pub(crate) current: Position,
    candidate: Position,
    ends: [End; 2],
    momentum_sum: Vec<f64>,
    /// For each open subtree, its first momentum and the sum of all momenta before it.
    checkpoints: Vec<[Vec<f64>; 2]>,
}

impl Nuts {
    /// Starts at `point`, where the density must be positive.
    pub fn new(point: Vec<f64>, density: &mut impl Gradient) -> Self {
        let zeros = vec![0.0; point.len()];
        let mut gradient = zeros.clone();
        let log_density = density.gradient(&point, &mut gradient);
        let current = Position { point, gradient, log_density };
        let end = End { position: current.clone(), momentum: zeros.clone() };
        Self {
            length: 0.0,
            diverged: false,
            candidate: current.clone(),
            current,
            ends: [end.clone(), end],
            checkpoints: vec![[zeros.clone(), zeros.clone()]; MOST_DOUBLINGS],
            momentum_sum: zeros,
        }
    }

    /// The current point.
    pub fn point(&self) -> &[f64] {
        &self.current.point
    }

    /// Whether the last trajectory diverged, which suggests a region that the chain cannot enter.
    pub fn diverged(&self) -> bool {
        self.diverged
    }

    /// Continues from a point that another kernel has moved to.
    pub fn move_to(&mut self, point: &[f64], density: &mut impl Gradient) {
        self.current.point.copy_from_slice(point);
        self.current.log_density = density.gradient(point, &mut self.current.gradient);
    }

    /// One trajectory. Returns the mean acceptance probability along it, for tuning `step_size`.
    pub fn step(&mut self, density: &mut impl Gradient, step_size: f64, rng: &mut Rng) -> f64 {
        self.momentum_sum.iter_mut().for_each(|momentum| *momentum = normal(rng));
        for end in &mut self.ends {
            end.position.copy_from(&self.current);
            end.momentum.copy_from_slice(&self.momentum_sum);
        }
        let mut tally = Tally { energy: self.ends[0].energy(), acceptance: 0.0, leaves: 0.0 };
        let mut log_weight = 0.0;
        self.diverged = false;
        for depth in 0..MOST_DOUBLINGS {
            let step = if rng.random() { step_size } else { -step_size };
            let Some(added) = self.extend(density, step, 1 << depth, &mut tally, rng) else {
                break;
            };
            if accept(added - log_weight, rng) {
                std::mem::swap(&mut self.current, &mut self.candidate);
            }
            log_weight = log_add_exp(log_weight, added);
            if self.ends.iter().any(|end| dot(&end.momentum, &self.momentum_sum) <= 0.0) {
                break;
            }
        }
        self.length = tally.leaves;
        tally.acceptance / tally.leaves
    }

    /// Adds `leaves` steps at one end and picks a candidate among them. Returns their log weight,
    /// unless they diverge or turn back on themselves.
    fn extend(
        &mut self,
        density: &mut impl Gradient,
        step: f64,
        leaves: u32,
        tally: &mut Tally,
        rng: &mut Rng,
    ) -> Option<f64> {
        let end = &mut self.ends[usize::from(step > 0.0)];
        let mut log_weight = f64::NEG_INFINITY;
        for leaf in 0..leaves {
            end.leapfrog(density, step);
            let leaf_weight = tally.energy - end.energy();
            tally.leaves += 1.0;
            self.diverged = is_divergent(leaf_weight);
            if self.diverged || leaf_weight.is_infinite() {
                return None;
            }
            tally.acceptance += leaf_weight.min(0.0).exp();
            log_weight = log_add_exp(log_weight, leaf_weight);
            if accept(leaf_weight - log_weight, rng) {
                self.candidate.copy_from(&end.position);
            }

            // An even leaf opens subtrees; an odd one closes one for each trailing 1 of its index.
            let newest = (leaf >> 1).count_ones() as usize;
            if leaf % 2 == 0 {
                self.checkpoints[newest][0].copy_from_slice(&end.momentum);
                self.checkpoints[newest][1].copy_from_slice(&self.momentum_sum);
            }
            add_scaled(&mut self.momentum_sum, 1.0, &end.momentum);
            let closed = &self.checkpoints[newest + 1 - leaf.trailing_ones() as usize..=newest];
            for [first, before] in closed {
                let turns =
                    |momentum: &[f64]| dot(momentum, &self.momentum_sum) <= dot(momentum, before);
                if turns(first) || turns(&end.momentum) {
                    return None;
                }
            }
        }
        Some(log_weight)
    }
}

struct Tally {
    energy: f64,
    acceptance: f64,
    leaves: f64,
}
