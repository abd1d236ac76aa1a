//! Reversible jump among the coordinates that may be zero.
//!
//! Under the normal approximation, the sizes of the jumps and everything that follows them can be
//! integrated out, so a birth, a death or a move costs the same whatever the data's size. A
//! reversible run of such moves is one proposal, which the true density judges.

use std::f64::consts::TAU;
use std::ops::Range;

use rand::RngExt;

use super::gaussian::Margin;
use super::prior::Pattern;
use super::whitened::Whitening;
use super::{Block, Layout};
use crate::kernels::Stride;
use crate::{Rng, accept, dot, normal};

/// The moves in a run, for each place in its window.
const MOVES_FOR_A_PLACE: f64 = 0.7;
const MOST_STARTING_JUMPS: usize = 5;
/// A nudge is normal, with one of these multiples of the prior's standard deviation.
const NUDGES: [f64; 3] = [1.5, 0.3, 0.05];

/// One chain's proposals for the jumps of a point.
#[derive(Clone, Debug)]
pub(super) struct Jumps<'a> {
    layout: &'a Layout,
    margin: &'a Margin,
    pub(super) stride: Stride,
    /// The one or two blocks that a run changes, and the places in each.
    blocks: Vec<&'a Block>,
    places: Range<usize>,
    /// The margin's linear term, given the jumps outside the window.
    linear: Vec<f64>,
    /// For each of `blocks`, the count and the sum of squares of those jumps.
    outside: [(usize, f64); 2],
    current: Active,
    trial: Active,
}

/// The jumps in the window, with their sizes integrated out.
#[derive(Clone, Debug)]
struct Active {
    /// Which of the window's blocks, and the coordinate.
    members: Vec<(usize, usize)>,
    log_scales: [f64; 2],
    /// The rows of the Cholesky factor `L` of their precision, end to end, and `L⁻¹ · linear`.
    factor: Vec<f64>,
    solved: Vec<f64>,
    log_density: f64,
}

impl Active {
    fn with_room(count: usize) -> Self {
        Self {
            members: Vec::with_capacity(count + 1),
            log_scales: [0.0; 2],
            factor: Vec::with_capacity((count + 1) * (count + 2) / 2),
            solved: Vec::with_capacity(count + 1),
            log_density: 0.0,
        }
    }
}

impl<'a> Jumps<'a> {
    /// `None` if the layout has no jumps.
    pub(super) fn new(whitening: &'a Whitening) -> Option<Self> {
        let (layout, margin) = (&whitening.layout, &whitening.gaussian.jumps);
        let room = 2 * layout.jump_blocks().first()?.range.len();
        Some(Self {
            layout,
            margin,
            stride: Stride(1.0),
            blocks: Vec::with_capacity(2),
            places: 0..0,
            linear: margin.linear.clone(),
            outside: Default::default(),
            current: Active::with_room(room),
            trial: Active::with_room(room),
        })
    }

    /// Enough proposals to reach every block about once.
    pub(super) fn proposals(&self) -> usize {
        self.layout.jump_blocks().len() / 2 + 1
    }

    /// Copies the jumps and their scales.
    pub(super) fn copy(&self, from: &[f64], to: &mut [f64]) {
        let scales = self.layout.jump_blocks().iter().filter_map(Block::unknown_scale);
        scales.map(|scale| self.layout.values() + scale).for_each(|i| to[i] = from[i]);
        to[..self.linear.len()].copy_from_slice(&from[..self.linear.len()]);
    }

    /// Gives each block of `point` a random number of jumps in random places, so that chains start
    /// apart. Their sizes suit the data.
    pub(super) fn scatter(&mut self, point: &mut [f64], rng: &mut Rng) {
        for block in self.layout.jump_blocks() {
            self.blocks.clear();
            self.blocks.push(block);
            self.places = 0..block.range.len();
            point[block.range.clone()].fill(0.0);
            for _ in 0..rng.random_range(0..=MOST_STARTING_JUMPS) {
                point[rng.random_range(block.range.clone())] = 1.0;
            }
            self.run(point, 0, rng);
        }
    }

    /// Changes the jumps of `point` within a random window. Returns the log Hastings ratio.
    pub(super) fn propose(&mut self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let (all, stride) = (self.layout.jump_blocks(), self.stride.draw(rng));
        let (first, length) = (rng.random_range(0..all.len()), all[0].range.len());
        self.blocks.clear();
        self.blocks.push(&all[first]);
        // With two blocks, a jump can pass between covariates that the data hardly tell apart.
        if all.len() > 1 && rng.random::<f64>() < 0.3 + stride {
            self.blocks.push(&all[(first + rng.random_range(1..all.len())) % all.len()]);
        }
        let (centre, reach) = (rng.random_range(0..length), (stride * length as f64) as usize + 1);
        self.places = centre.saturating_sub(reach)..length.min(centre + reach + 1);
        let moves = 8 + (MOVES_FOR_A_PLACE * self.window() as f64) as usize;
        let before = self.approximate_log_density(point);
        self.run(point, moves, rng);
        before - self.approximate_log_density(point)
    }

    /// A birth, a death or a change of size that owes nothing to the approximation, and so frees a
    /// chain from a tail which that underrates. Returns the log Hastings ratio, if it is possible.
    pub(super) fn nudge(&self, point: &mut [f64], rng: &mut Rng) -> Option<f64> {
        let (places, kind) = (self.linear.len(), rng.random_range(0..3u32));
        let jumps = || (0..places).filter(|&i| point[i] != 0.0);
        let count = jumps().count();
        let i = match kind {
            0 => Some(rng.random_range(0..places)).filter(|&i| point[i] == 0.0)?,
            _ => jumps().nth(rng.random_range(0..count.max(1)))?,
        };
        let block = &self.layout.blocks[i / self.layout.blocks[0].range.len()];
        let sds = NUDGES.map(|share| share / self.layout.tau(block, point).sqrt());
        let step = sds[rng.random_range(0..sds.len())] * normal(rng);
        let log_birth = |size: f64, count: usize| {
            let densities = sds.iter().map(|sd| (-0.5 * (size / sd).powi(2)).exp() / sd);
            let density = densities.sum::<f64>() / (sds.len() as f64 * TAU.sqrt());
            (density * count as f64 / places as f64).ln()
        };
        if kind == 1 {
            return Some(log_birth(std::mem::take(&mut point[i]), count));
        }
        point[i] += step;
        Some(if kind == 0 { -log_birth(step, count + 1) } else { 0.0 })
    }

    fn window(&self) -> usize {
        self.blocks.len() * self.places.len()
    }

    fn approximate_log_density(&self, point: &[f64]) -> f64 {
        let Margin { curvature, linear } = self.margin;
        let jumps = (0..linear.len()).filter(|&i| point[i] != 0.0);
        let term =
            |i: usize| point[i] * (linear[i] - 0.5 * dot(curvature.column(i).as_slice(), point));
        let blocks = self.blocks.iter().map(|block| self.layout.block_log_prior(block, point));
        jumps.map(term).chain(blocks).sum()
    }

    /// Makes `moves` moves with the window's sizes integrated out, and then draws those sizes.
    fn run(&mut self, point: &mut [f64], moves: usize, rng: &mut Rng) {
        self.open_window(point);
        for _ in 0..moves {
            let Some((unchanged, log_hastings)) = self.change_trial(rng) else { continue };
            self.score_trial(unchanged);
            if accept(self.trial.log_density - self.current.log_density + log_hastings, rng) {
                std::mem::swap(&mut self.current, &mut self.trial);
            }
        }
        let Active { members, log_scales, factor, solved, .. } = &mut self.current;
        solved.iter_mut().for_each(|value| *value += normal(rng));
        for (i, &(_, coordinate)) in members.iter().enumerate().rev() {
            let row = &factor[i * (i + 1) / 2..][..=i];
            point[coordinate] = solved[i] / row[i];
            crate::add_scaled(&mut solved[..i], -point[coordinate], row);
        }
        for (block, &log_scale) in self.blocks.iter().zip(&*log_scales) {
            block
                .unknown_scale()
                .into_iter()
                .for_each(|s| point[self.layout.values() + s] = log_scale);
        }
    }

    /// Takes the window's jumps out of `point`, and conditions on the rest.
    fn open_window(&mut self, point: &mut [f64]) {
        self.trial.members.clear();
        for (side, block) in self.blocks.iter().enumerate() {
            for coordinate in self.places.clone().map(|place| block.range.start + place) {
                if std::mem::take(&mut point[coordinate]) != 0.0 {
                    self.trial.members.push((side, coordinate));
                }
            }
            let rest = &point[block.range.clone()];
            self.outside[side] = (rest.iter().filter(|&&x| x != 0.0).count(), dot(rest, rest));
            self.trial.log_scales[side] = -0.5 * self.layout.tau(block, point).ln();
        }
        self.linear.fill(0.0);
        crate::linear::add_product(&mut self.linear, &self.margin.curvature, point);
        self.linear.iter_mut().zip(&self.margin.linear).for_each(|(own, all)| *own = all - *own);
        self.score_trial(0);
        std::mem::swap(&mut self.current, &mut self.trial);
    }

    /// Makes the trial a birth, a death, a move or a new scale. Returns how many leading members
    /// are unchanged and the log Hastings ratio, or `None` if the change is impossible.
    fn change_trial(&mut self, rng: &mut Rng) -> Option<(usize, f64)> {
        let (count, window) = (self.current.members.len(), self.window() as f64);
        let Active { members, log_scales, .. } = &mut self.trial;
        members.clone_from(&self.current.members);
        *log_scales = self.current.log_scales;
        let (mut side, mut place) =
            (rng.random_range(0..self.blocks.len()), rng.random_range(self.places.clone()));
        let kind = rng.random_range(0..16u32);
        let (unchanged, log_hastings) = match kind {
            0 => {
                self.blocks[side].unknown_scale()?;
                log_scales[side] += 0.6 * normal(rng);
                return Some((0, 0.0));
            }
            1..=5 => (count, (window / (count + 1) as f64).ln()),
            _ if count == 0 => return None,
            _ => (rng.random_range(0..count), 0.0),
        };
        if kind > 5 {
            let (from_side, coordinate) = members.remove(unchanged);
            let from = coordinate - self.blocks[from_side].range.start;
            match kind {
                6..=10 => return Some((unchanged, (count as f64 / window).ln())),
                11 | 12 => (side, place) = (from_side, (from + 2 * kind as usize).checked_sub(23)?),
                13 => place = from,
                _ => {}
            }
        }
        let member = (side, self.blocks[side].range.start + place);
        (self.places.contains(&place) && !self.current.members.contains(&member)).then(|| {
            members.push(member);
            (unchanged, log_hastings)
        })
    }

    /// Factorises the trial, whose first `unchanged` rows are those of the current state.
    fn score_trial(&mut self, unchanged: usize) {
        let Active { members, log_scales, factor, solved, log_density } = &mut self.trial;
        let taus = log_scales.map(|log_scale| (-2.0 * log_scale).exp());
        factor.clear();
        factor.extend(&self.current.factor[..unchanged * (unchanged + 1) / 2]);
        solved.clear();
        solved.extend(&self.current.solved[..unchanged]);
        for (i, &(side, coordinate)) in members.iter().enumerate().skip(unchanged) {
            let (column, start) = (self.margin.curvature.column(coordinate), factor.len());
            for (j, &(_, other)) in members[..i].iter().enumerate() {
                let row = &factor[j * (j + 1) / 2..][..=j];
                factor.push((column[other] - dot(&factor[start..], row)) / row[j]);
            }
            // Measured curvature can be a little negative, where the data say nothing.
            let row = &factor[start..];
            let pivot =
                (column[coordinate] + taus[side] - dot(row, row)).max(0.01 * taus[side]).sqrt();
            solved.push((self.linear[coordinate] - dot(row, solved)) / pivot);
            factor.push(pivot);
        }
        let pivots = (1..=members.len()).map(|i| factor[i * (i + 1) / 2 - 1]);
        let volume: f64 = pivots.zip(&*members).map(|(p, m)| p / taus[m.0].sqrt()).product();
        *log_density = 0.5 * dot(solved, solved) - volume.ln();
        for (side, block) in self.blocks.iter().enumerate() {
            let Some(Pattern::Jumps(log_priors)) = block.prior.as_ref().map(|p| &p.pattern) else {
                continue;
            };
            let (outside, squares) = self.outside[side];
            let inside = members.iter().filter(|member| member.0 == side).count();
            *log_density += log_priors[inside + outside]
                - outside as f64 * log_scales[side]
                - 0.5 * taus[side] * squares;
            if let Some(scale) = block.unknown_scale() {
                *log_density += self.layout.scales[scale].log_density(log_scales[side]).0;
            }
        }
    }
}
