//! The log hazards of rows whose event time is known.

use fearless_simd::prelude::*;
use hazbayes_data::Censoring;
use hazbayes_mcmc::{add_scaled, dot};

use super::state::{Slopes, State};
use crate::patterns::Patterns;
use crate::simd::{LANES, Lanes, linear_predictor, ln, ln_1p, splat};

/// Below this γ, rounding in a product of terms near 1 would show once divided by γ.
const SMALLEST_GAMMA_FOR_PRODUCTS: f64 = 1e-3;
/// So many factors stay within floating-point range.
const FACTORS_IN_A_PRODUCT: usize = 12;

/// A cell's events. Blocks hold covariates less the anchor, so that padding has no effect.
#[derive(Clone, Debug, Default)]
struct CellEvents {
    count: f64,
    /// Blocks of single events, whose logarithms are taken through one product.
    single: Vec<Lanes>,
    /// Blocks that end with a weight.
    weighted: Vec<Lanes>,
}

#[derive(Clone, Debug)]
pub(super) struct Events {
    cells: Vec<CellEvents>,
    /// The sum over events of covariates less the anchor, which is all that γ = 0 needs.
    totals: Vec<f64>,
}

impl Events {
    pub(super) fn new(patterns: &Patterns, anchors: &[f64], is_proportional: bool) -> Self {
        let p = patterns.covariates();
        let mut members = vec![Vec::<(usize, f64)>::new(); patterns.cells()];
        for pattern in 0..patterns.len() {
            for row in patterns
                .rows(pattern)
                .iter()
                .filter(|row| row.observation.censoring() == Censoring::Exact)
            {
                let cell = patterns.first_cell(pattern)
                    + patterns.grid.interval_of(row.observation.right());
                match members[cell].last_mut() {
                    Some((last, weight)) if *last == pattern => *weight += row.weight,
                    _ => members[cell].push((pattern, row.weight)),
                }
            }
        }
        let mut totals = vec![0.0; p];
        let cells = members.into_iter().enumerate().map(|(cell, members)| {
            let mut events = CellEvents {
                count: members.iter().map(|member| member.1).sum(),
                ..Default::default()
            };
            let (single, weighted): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|member| member.1 == 1.0);
            for (members, blocks, has_weight) in
                [(single, &mut events.single, false), (weighted, &mut events.weighted, true)]
            {
                for members in members.chunks(LANES) {
                    let weight = Lanes::gather(members, |member| member.1);
                    for (j, total) in totals.iter_mut().enumerate() {
                        let z = Lanes::gather(members, |member| {
                            patterns.value(member.0, j) - anchors[cell * p + j]
                        });
                        *total += dot(&z.0, &weight.0);
                        blocks.extend((!is_proportional).then_some(z));
                    }
                    blocks.extend((has_weight && !is_proportional).then_some(weight));
                }
            }
            events
        });
        Self { cells: cells.collect(), totals }
    }

    /// The sum of log hazards. `scratch` holds one zeroed vector for each covariate.
    #[inline(always)]
    pub(super) fn sum<S: Simd, const GRADIENT: bool>(
        &self,
        simd: S,
        state: &State,
        slopes: &mut Slopes,
        scratch: &mut [Lanes],
    ) -> f64 {
        let (b, gamma) = (state.coefficients.as_slice(), state.gamma);
        let mut at_anchors = 0.0;
        for (index, (events, cell)) in self.cells.iter().zip(&state.cells).enumerate() {
            at_anchors += events.count * cell.log_hazard;
            if GRADIENT {
                slopes.cells[index] += events.count;
            }
        }
        if gamma == 0.0 {
            if GRADIENT {
                add_scaled(slopes.coefficients, 1.0, &self.totals);
            }
            return at_anchors + dot(b, &self.totals);
        }

        let (mut logs, mut product, mut factors) = (splat(simd, 0.0), splat(simd, 1.0), 0);
        for (index, (events, cell)) in self.cells.iter().zip(&state.cells).enumerate() {
            let inverse_power = cell.power.recip();
            let mut by_cell = splat(simd, 0.0);
            for (blocks, stride) in [(&events.single, b.len()), (&events.weighted, b.len() + 1)] {
                let mut rest = blocks.as_slice();
                while let Some((block, later)) = rest.split_at_checked(stride) {
                    rest = later;
                    let t = linear_predictor(simd, b, block) * (gamma * inverse_power);
                    let factor = (t + 1.0).max(1e-20);
                    let weight =
                        if stride > b.len() { block[b.len()].load(simd) } else { splat(simd, 1.0) };
                    if stride > b.len() || gamma < SMALLEST_GAMMA_FOR_PRODUCTS {
                        logs += weight * ln_1p(t);
                    } else if factors < FACTORS_IN_A_PRODUCT {
                        (product, factors) = (product * factor, factors + 1);
                    } else {
                        logs += ln(product);
                        (product, factors) = (factor, 1);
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
            }
        }
        if GRADIENT {
            for (slope, sum) in slopes.coefficients.iter_mut().zip(scratch) {
                *slope += std::mem::take(sum).load(simd).reduce_sum();
            }
        }
        at_anchors + (logs + ln(product)).reduce_sum() / gamma
    }
}
