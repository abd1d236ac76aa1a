//! The log hazards of rows whose event time is known.

use fearless_simd::prelude::*;
use hazbayes_data::Censoring;
use hazbayes_mcmc::{add_scaled, dot};

use super::patterns::Patterns;
use super::spans::GroupEffect;
use super::state::{Slopes, State};
use crate::simd::{LANES, Lanes, LogSum, linear_predictor, ln_1p, splat};

/// Below this γ, rounding in a product of terms near 1 would show once divided by γ.
const SMALLEST_GAMMA_FOR_PRODUCTS: f64 = 1e-3;

/// A cell's events. Blocks hold covariates less the anchor, so that padding has no effect.
#[derive(Clone, Debug, Default)]
struct CellEvents {
    /// Blocks of single events, whose logarithms are taken through one product.
    single: Vec<Lanes>,
    /// Blocks that end with a weight.
    weighted: Vec<Lanes>,
}

#[derive(Clone, Debug)]
pub(super) struct Events {
    /// By cell.
    counts: Vec<f64>,
    /// Empty if γ is always 0.
    cells: Vec<CellEvents>,
    /// The sum of covariates less the anchor over the events before each interval, and over all.
    /// That is all that γ = 0 needs.
    running_totals: Vec<f64>,
    /// The sum of the offsets; and for each group effect, its first place and its levels' sums.
    offsets: f64,
    loadings: Vec<(usize, Vec<f64>)>,
}

impl Events {
    pub(super) fn new(
        patterns: &Patterns,
        anchors: &[f64],
        groups: &[GroupEffect],
        is_proportional: bool,
    ) -> Self {
        let (p, intervals) = (patterns.covariates(), patterns.grid.intervals());
        let levels = |group: &GroupEffect| vec![0.0; patterns.scales.groups[group.term].levels];
        let mut events = Self {
            counts: vec![0.0; patterns.cells()],
            cells: Vec::new(),
            running_totals: vec![0.0; (intervals + 1) * p],
            offsets: 0.0,
            loadings: groups.iter().map(|group| (group.first, levels(group))).collect(),
        };
        let mut members =
            vec![Vec::<(usize, f64)>::new(); if is_proportional { 0 } else { patterns.cells() }];
        for pattern in 0..patterns.len() {
            for row in patterns
                .rows(pattern)
                .iter()
                .filter(|row| row.observation.censoring() == Censoring::Exact)
            {
                let k = patterns.grid.interval_of(row.observation.right());
                let cell = patterns.first_cell(pattern) + k;
                events.counts[cell] += row.weight;
                events.offsets += row.weight * patterns.offset(pattern);
                for (j, total) in events.running_totals[(k + 1) * p..][..p].iter_mut().enumerate() {
                    *total += row.weight * (patterns.value(pattern, j) - anchors[cell * p + j]);
                }
                for (&GroupEffect { term, effect, .. }, (_, sums)) in
                    groups.iter().zip(&mut events.loadings)
                {
                    sums[patterns.level(pattern, term)] +=
                        row.weight * patterns.loading(pattern, term, effect);
                }
                let Some(members) = members.get_mut(cell) else { continue };
                match members.last_mut() {
                    Some((last, weight)) if *last == pattern => *weight += row.weight,
                    _ => members.push((pattern, row.weight)),
                }
            }
        }
        (p..events.running_totals.len())
            .for_each(|i| events.running_totals[i] += events.running_totals[i - p]);
        let pack = |(cell, members): (usize, Vec<(usize, f64)>)| {
            let (single, weighted): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|member| member.1 == 1.0);
            let blocks = |members: Vec<(usize, f64)>, has_weight: bool| {
                let mut blocks = Vec::new();
                for members in members.chunks(LANES) {
                    let column = |j| {
                        Lanes::gather(members, |m| patterns.value(m.0, j) - anchors[cell * p + j])
                    };
                    blocks.extend((0..p).map(column));
                    blocks.extend(has_weight.then(|| Lanes::gather(members, |member| member.1)));
                }
                blocks
            };
            CellEvents { single: blocks(single, false), weighted: blocks(weighted, true) }
        };
        events.cells = members.into_iter().enumerate().map(pack).collect();
        events
    }

    pub(super) fn cells(&self) -> usize {
        self.counts.len()
    }

    /// The blocks that γ > 0 works through.
    pub(super) fn blocks(&self, covariates: usize) -> usize {
        self.cells.iter().map(|cell| cell.single.len() + cell.weighted.len()).sum::<usize>()
            / covariates.max(1)
    }

    /// The part of the log hazards that offsets and group effects add. Its derivatives are added to
    /// `gradient` unless that is empty.
    pub(super) fn multipliers(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let term = |(first, sums): &(usize, Vec<f64>)| {
            add_scaled(gradient.get_mut(*first..).unwrap_or_default(), 1.0, sums);
            dot(sums, &parameters[*first..])
        };
        self.offsets + self.loadings.iter().map(term).sum::<f64>()
    }

    /// The sum of the rest. `scratch` holds one zeroed vector for each covariate.
    #[inline(always)]
    pub(super) fn sum<S: Simd, const GRADIENT: bool>(
        &self,
        simd: S,
        state: &State,
        slopes: &mut Slopes,
        scratch: &mut [Lanes],
    ) -> f64 {
        let (effects, gamma, p) = (&state.effects, state.gamma, state.effects.covariates);
        let mut total = 0.0;
        for (count, cell) in self.counts.iter().zip(&state.cells) {
            total += count * cell.log_hazard;
        }
        if GRADIENT {
            add_scaled(&mut slopes.cells, 1.0, &self.counts);
        }
        if gamma == 0.0 {
            for segment in 0..effects.segments {
                for (edge, sign) in [(segment + 1, 1.0), (segment, -1.0)] {
                    let sums = &self.running_totals[effects.edges[edge] * p..];
                    total += sign * dot(effects.of(segment), sums);
                    if GRADIENT {
                        add_scaled(slopes.of(segment), sign, sums);
                    }
                }
            }
            return total;
        }

        let (mut logs, mut product) = (splat(simd, 0.0), LogSum::new(simd));
        for (index, (events, cell)) in self.cells.iter().zip(&state.cells).enumerate() {
            let (b, inverse_power) = (effects.of(cell.segment), cell.power.recip());
            let mut by_cell = splat(simd, 0.0);
            for (blocks, stride) in [(&events.single, p), (&events.weighted, p + 1)] {
                let mut rest = blocks.as_slice();
                while let Some((block, later)) = rest.split_at_checked(stride) {
                    rest = later;
                    let t = linear_predictor(simd, b, block) * (gamma * inverse_power);
                    let factor = (t + 1.0).max(1e-20);
                    let weight = if stride > p { block[p].load(simd) } else { splat(simd, 1.0) };
                    if stride > p || gamma < SMALLEST_GAMMA_FOR_PRODUCTS {
                        logs += weight * ln_1p(t);
                    } else {
                        product.add(factor);
                    }
                    if GRADIENT {
                        let share = weight / factor;
                        by_cell -= share * t;
                        for (sum, z) in scratch.iter_mut().zip(block) {
                            sum.add(share * inverse_power * z.load(simd));
                        }
                    }
                }
            }
            if GRADIENT {
                slopes.cells[index] += by_cell.reduce_sum();
                if state.cells.get(index + 1).is_none_or(|next| next.segment != cell.segment) {
                    for (slope, sum) in slopes.of(cell.segment).iter_mut().zip(&mut *scratch) {
                        *slope += std::mem::take(sum).load(simd).reduce_sum();
                    }
                }
            }
        }
        total + (logs + product.total()).reduce_sum() / gamma
    }
}
