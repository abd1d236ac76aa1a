//! The hazard at `z = 0` in vectors, since writing draws out should cost less than making them.

use fearless_simd::prelude::*;
use hazbayes_mcmc::add_scaled;

use crate::posterior::subject::{SMALLEST_GAMMA, update};
use crate::simd::{LANES, exp, ln_1p};
use crate::{Posterior, Power};

impl Posterior {
    /// Draws of λ, the hazard at `z = 0`. They saturate near 1e-308 and 1e308.
    ///
    /// Default priors do not ask that a subject with `z = 0` could exist. Where `λ^γ` is then
    /// negative, this gives `−|λ^γ|^(1/γ)`.
    pub fn baseline_hazard(&self, stratum: usize, interval: usize) -> Vec<f64> {
        let total = self.draws().total();
        let padded = total.next_multiple_of(LANES);
        let mut effect = vec![0.0; padded];
        for (j, at) in self.structure().scales.anchor(stratum, interval).iter().enumerate() {
            add_scaled(&mut effect, -at, self.coefficient(j, interval));
        }
        let mut hazard = vec![0.0; padded];
        hazard[..total].copy_from_slice(self.log_hazard(stratum, interval));
        if self.structure().spec.gamma == Power::Fixed(0.0) {
            update!(level = hazard, effect = effect => exp(level + effect));
        } else {
            let gamma = |draw: usize| self.gamma(draw.min(total - 1)).max(SMALLEST_GAMMA);
            let gamma: Vec<f64> = (0..padded).map(gamma).collect();
            update!(level = hazard, effect = effect, gamma = gamma => {
                let change = gamma * effect * exp(-gamma * level);
                let negative = change.simd_lt(-1.0);
                let size = exp(level + ln_1p(negative.select(-change - 2.0, change)) / gamma);
                negative.select(-size, size)
            });
        }
        hazard.truncate(total);
        hazard
    }
}

#[cfg(test)]
mod tests {
    use crate::posterior::synthetic::{posterior, specs};

    #[test]
    fn matches_the_plain_form_whatever_the_sign() {
        for posterior in specs().into_iter().map(|spec| posterior(spec, 0.03)) {
            let anchor = posterior.structure().scales.anchor(1, 3);
            for (draw, fast) in posterior.baseline_hazard(1, 3).into_iter().enumerate() {
                let (level, gamma) = (posterior.log_hazard(1, 3)[draw], posterior.gamma(draw));
                let effect: f64 =
                    (0..2).map(|j| posterior.coefficient(j, 3)[draw] * anchor[j]).sum();
                let power = (gamma * level).exp() - gamma * effect;
                let plain = match power < 0.0 {
                    true => -(-power).powf(gamma.recip()),
                    false => posterior.log_hazard_at(draw, &[0.0; 2], 1, 3).exp(),
                };
                // The two differ only in how they saturate.
                let [fast, plain] = [fast, plain].map(|value| value.clamp(-1e300, 1e300));
                let tolerance = 1e-10 * plain.abs() + 1e-300;
                assert!((fast - plain).abs() <= tolerance, "{fast:e}, not {plain:e}");
            }
        }
    }
}
