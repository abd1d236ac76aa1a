//! At γ = 1 and ½ the hazard is a polynomial in the covariates, so all time at risk reduces to a
//! few sums, as long as effects are constant and nothing multiplies the hazard.

use hazbayes_mcmc::{add_scaled, dot};

use super::spans::Spans;
use super::state::{Slopes, State};
use crate::simd::{LANES, Lanes};

#[derive(Clone, Debug)]
pub(super) struct Moments {
    /// For each cell, its exposure and then the exposure-weighted sum of each covariate.
    first: Vec<f64>,
    /// The exposure-weighted cross products over all cells.
    second: Vec<f64>,
}

impl Moments {
    pub(super) fn new(spans: &Spans, widths: &[f64], p: usize) -> Self {
        let (mut first, mut second) = (vec![0.0; widths.len() * (p + 1)], vec![0.0; p * p]);
        let times = |a: &Lanes, b: &Lanes| Lanes(std::array::from_fn(|i| a.0[i] * b.0[i]));
        for data in spans.blocks() {
            let ragged = data.stretch.ragged.into_iter();
            let ragged =
                ragged.flat_map(|(first, exposures)| (first..).zip(exposures.iter().copied()));
            let whole = data.stretch.whole.clone().map(|cell| (cell, Lanes([widths[cell]; LANES])));
            let mut total = Lanes::default();
            for (cell, exposure) in ragged.chain(whole) {
                let exposure = times(&exposure, data.weight).0;
                add_scaled(&mut total.0, 1.0, &exposure);
                let sums = &mut first[cell * (p + 1)..][..=p];
                sums[0] += exposure.iter().sum::<f64>();
                sums[1..]
                    .iter_mut()
                    .zip(data.covariates)
                    .for_each(|(sum, z)| *sum += dot(&exposure, &z.0));
            }
            for (i, z) in data.covariates.iter().enumerate() {
                let weighted = times(z, &total).0;
                let row = second[i * p..].iter_mut().zip(data.covariates);
                row.for_each(|(sum, z)| *sum += dot(&weighted, &z.0));
            }
        }
        Self { first, second }
    }

    /// Minus the cumulative hazard of all rows. Slopes treat the cells' centres as fixed.
    #[inline]
    pub(super) fn sum<const GRADIENT: bool>(&self, state: &State, slopes: &mut Slopes) -> f64 {
        let (b, gamma) = (state.effects.of(0), state.gamma);
        let mut total = 0.0;
        for (index, (cell, sums)) in
            state.cells.iter().zip(self.first.chunks_exact(b.len() + 1)).enumerate()
        {
            // The hazard is (level + γη)^(1/γ).
            let level = cell.power - gamma * cell.centre;
            let linear = sums[0] * level + gamma * dot(b, &sums[1..]);
            let (by_level, by_effect) = if gamma == 1.0 {
                total += linear;
                (sums[0], 1.0)
            } else {
                total += level * (2.0 * linear - sums[0] * level);
                (linear, level)
            };
            if GRADIENT {
                slopes.cells[index] -= by_level * cell.power;
                add_scaled(&mut slopes.effects, -by_effect, &sums[1..]);
            }
        }
        if gamma != 1.0 {
            for (j, row) in self.second.chunks_exact(b.len().max(1)).enumerate() {
                let product = dot(row, b);
                total += 0.25 * b[j] * product;
                if GRADIENT {
                    slopes.effects[j] -= 0.5 * product;
                }
            }
        }
        -total
    }
}
