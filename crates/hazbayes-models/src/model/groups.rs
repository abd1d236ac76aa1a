//! The effects of one group term.
//!
//! They are sampled for standardised covariates. The layout gives each effect a normal prior with
//! its own SD; this adds their correlations, and converts to the covariates as they were given.
//!
//! Given a level's earlier effects, a later one has a prior mean `m` and an SD τ. A point holds ln τ,
//! asinh ψ, and the effect less the share of `m` that the level's own data leave standing. Otherwise many
//! levels with few events each would hold the correlations still.

use std::ops::Range;

use hazbayes_data::{Dataset, Grouping};
use hazbayes_mcmc::{Layout, Scale, add_scaled, dot};

use crate::{GROUP_CORRELATION_SHAPE, GroupScales};

/// The most effects of one level: its intercept and slopes.
pub const MAX_LEVEL_EFFECTS: usize = hazbayes_data::MAX_EFFECTS_OF_A_LEVEL;

type Row = [f64; MAX_LEVEL_EFFECTS];

#[derive(Clone, Debug, Default)]
pub(crate) struct GroupTerm {
    /// For each effect, the places of its levels in a point, and its SD.
    pub(crate) effects: Vec<(Range<usize>, Scale)>,
    /// The places of ψ. Row `r` of the correlations' Cholesky factor is `(ψᵣ, 1)` made of length 1.
    pub(crate) correlations: Range<usize>,
    /// By level, roughly the precision with which the data give each effect; empty if there is one.
    informations: Vec<Row>,
}

impl GroupTerm {
    pub(crate) fn measure(&mut self, data: &Dataset, grouping: &Grouping, scales: &GroupScales) {
        if self.correlations.is_empty() {
            return;
        }
        self.informations = vec![Row::default(); scales.levels];
        for i in (0..data.rows()).filter(|&i| data.observations()[i].has_event()) {
            let sums = &mut self.informations[grouping.levels()[i] as usize][..self.effects.len()];
            for (effect, sum) in sums.iter_mut().enumerate() {
                let (centre, unit) = scales.standardisation(effect);
                *sum += data.weights()[i] * ((grouping.value(i, effect) - centre) / unit).powi(2);
            }
        }
    }

    /// For each effect: `ψ`, the length of `(ψ, 1)`, τ, and the place of ln τ.
    fn conditionals(
        &self,
        layout: &Layout,
        [point, parameters]: [&[f64]; 2],
    ) -> [(Row, f64, f64, usize); MAX_LEVEL_EFFECTS] {
        std::array::from_fn(|r| {
            let r = r % self.effects.len();
            let Scale::Unknown(index) = self.effects[r].1 else {
                unreachable!("SDs are estimated")
            };
            let ((psi, length), place) = (self.row(parameters, r), layout.values() + index);
            (
                std::array::from_fn(|j| psi.get(j).copied().unwrap_or(0.0)),
                length,
                point[place].exp(),
                place,
            )
        })
    }

    /// Sets ψ, the effects and their log SDs in `parameters`. Returns the log Jacobian.
    pub(crate) fn transform(&self, layout: &Layout, point: &[f64], parameters: &mut [f64]) -> f64 {
        if self.informations.is_empty() {
            return 0.0;
        }
        self.correlations.clone().for_each(|place| parameters[place] = point[place].sinh());
        let effects = &self.conditionals(layout, [point, parameters])[..self.effects.len()];
        effects.iter().for_each(|&(_, length, _, place)| parameters[place] += length.ln());
        for (level, information) in self.informations.iter().enumerate() {
            let mut w = Row::default();
            for (r, &(ref psi, _, tau, _)) in effects.iter().enumerate() {
                let (effect, pull) =
                    (&mut parameters[self.effects[r].0.start + level], dot(psi, &w));
                *effect += tau * pull / (1.0 + information[r] * tau * tau);
                w[r] = *effect / tau - pull;
            }
        }
        point[self.correlations.clone()].iter().map(|z| z.cosh().ln()).sum()
    }

    /// Turns a gradient in the parameters into one in the point, adding that of the log Jacobian.
    pub(crate) fn pull_back(
        &self,
        layout: &Layout,
        [point, parameters]: [&[f64]; 2],
        gradient: &mut [f64],
    ) {
        if self.informations.is_empty() {
            return;
        }
        let effects = &self.conditionals(layout, [point, parameters])[..self.effects.len()];
        let first_psi = |r: usize| self.correlations.start + r * r.saturating_sub(1) / 2;
        for (r, &(ref psi, length, _, place)) in effects.iter().enumerate() {
            let by_length = gradient[place] / (length * length);
            add_scaled(&mut gradient[first_psi(r)..], by_length, &psi[..r]);
        }
        for (level, information) in self.informations.iter().enumerate() {
            let (mut w, mut pulls, mut by_w) = (Row::default(), Row::default(), Row::default());
            for (r, &(ref psi, _, tau, _)) in effects.iter().enumerate() {
                pulls[r] = dot(psi, &w);
                w[r] = parameters[self.effects[r].0.start + level] / tau - pulls[r];
            }
            for (r, &(ref psi, _, tau, place)) in effects.iter().enumerate().rev() {
                let (own, share) =
                    (self.effects[r].0.start + level, (1.0 + information[r] * tau * tau).recip());
                gradient[own] += by_w[r] / tau;
                let by_shift = gradient[own] * share * tau;
                gradient[place] +=
                    by_shift * pulls[r] * (2.0 * share - 1.0) - by_w[r] * (w[r] + pulls[r]);
                let by_pull = by_shift - by_w[r];
                add_scaled(&mut gradient[first_psi(r)..], by_pull, &w[..r]);
                add_scaled(&mut by_w, by_pull, psi);
            }
        }
        for place in self.correlations.clone() {
            gradient[place] = gradient[place] * point[place].cosh() + point[place].tanh();
        }
    }

    /// `(ψᵣ, the length of (ψᵣ, 1))`.
    fn row<'a>(&self, parameters: &'a [f64], r: usize) -> (&'a [f64], f64) {
        let psi = &parameters[self.correlations.start + r * r.saturating_sub(1) / 2..][..r];
        (psi, (1.0 + dot(psi, psi)).sqrt())
    }

    /// The log of the correlated prior over the independent one, and the LKJ prior of ψ. Its
    /// gradient is added to `gradient` unless that is empty.
    pub(crate) fn log_correlation(
        &self,
        layout: &Layout,
        parameters: &[f64],
        gradient: &mut [f64],
    ) -> f64 {
        let (q, levels, has_gradient) =
            (self.effects.len(), self.effects[0].0.len(), !gradient.is_empty());
        if q == 1 {
            return 0.0;
        }
        let rows: [_; MAX_LEVEL_EFFECTS] = std::array::from_fn(|r| self.row(parameters, r % q));
        let sds: Row =
            std::array::from_fn(|r| layout.log_scale(self.effects[r % q].1, parameters).exp());
        let power = levels as f64 - (q as f64 + 2.0 * GROUP_CORRELATION_SHAPE - 1.0);
        let mut total: f64 = rows[..q].iter().map(|row| power * row.1.ln()).sum();
        let (mut by_psi, mut by_log_sd) = ([Row::default(); MAX_LEVEL_EFFECTS], Row::default());
        for level in 0..levels {
            // The effects over their SDs, and the independent normals that give them.
            let (mut z, mut w) = (Row::default(), Row::default());
            for (r, (psi, length)) in rows[..q].iter().enumerate() {
                z[r] = parameters[self.effects[r].0.start + level] / sds[r];
                w[r] = length * z[r] - dot(psi, &w);
                total += 0.5 * (z[r] * z[r] - w[r] * w[r]);
            }
            let mut by_w = w.map(|w| -w);
            for (r, (psi, length)) in rows[..q].iter().enumerate().rev().filter(|_| has_gradient) {
                let by_z = z[r] + length * by_w[r];
                gradient[self.effects[r].0.start + level] += by_z / sds[r];
                by_log_sd[r] -= by_z * z[r];
                for (j, psi) in psi.iter().enumerate() {
                    by_psi[r][j] += by_w[r] * (z[r] * psi / length - w[j]);
                    by_w[j] -= psi * by_w[r];
                }
            }
        }
        let mut places = self.correlations.clone();
        for (r, (psi, length)) in rows[..q].iter().enumerate().filter(|_| has_gradient) {
            if let Scale::Unknown(index) = self.effects[r].1 {
                gradient[layout.values() + index] += by_log_sd[r];
            }
            for ((psi, slope), place) in psi.iter().zip(by_psi[r]).zip(&mut places) {
                gradient[place] += slope + power * psi / (length * length);
            }
        }
        total
    }

    /// An effect for the covariates as they were given, from what `sampled` gives for each effect.
    fn convert(&self, scales: &GroupScales, effect: usize, sampled: impl Fn(usize) -> f64) -> f64 {
        let per_unit = |r: usize| sampled(r) / scales.standardisation(r).1;
        let slopes = 1..if effect == 0 { self.effects.len() } else { 0 };
        per_unit(effect) - slopes.map(|r| per_unit(r) * scales.standardisation(r).0).sum::<f64>()
    }

    /// A level's effect, in the data's units.
    pub(crate) fn effect(
        &self,
        scales: &GroupScales,
        parameters: &[f64],
        effect: usize,
        level: usize,
    ) -> f64 {
        let sampled = |r: usize| parameters[self.effects[r].0.start + level];
        if scales.slopes.is_empty() { sampled(0) } else { self.convert(scales, effect, sampled) }
    }

    /// The covariance of two effects, in the data's units.
    pub(crate) fn covariance(
        &self,
        (layout, scales): (&Layout, &GroupScales),
        parameters: &[f64],
        effects: [usize; 2],
    ) -> f64 {
        let factor = |r: usize, column: usize| {
            let (psi, length) = self.row(parameters, r);
            let entry = psi.get(column).copied().unwrap_or(f64::from(column == r));
            layout.log_scale(self.effects[r].1, parameters).exp() * entry / length
        };
        let term = |column: usize| effects.map(|e| self.convert(scales, e, |r| factor(r, column)));
        (0..self.effects.len()).map(term).map(|[a, b]| a * b).sum()
    }
}
