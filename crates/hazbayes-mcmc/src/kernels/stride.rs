use rand::RngExt;

use crate::Rng;

/// How far a proposal goes towards an independent draw from a Gaussian approximation: 1 is all the
/// way, and values near 0 are small local steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stride(pub(crate) f64);

impl Stride {
    /// Usually the tuned value. An occasional short step frees a chain from a tail that the
    /// approximation underrates.
    pub(crate) fn draw(self, rng: &mut Rng) -> f64 {
        if rng.random::<f64>() < 0.1 { 0.1 * self.0 } else { self.0 }
    }

    pub(crate) fn learn(&mut self, accepted: bool, progress: f64) {
        let rate = 0.1 + 0.6 * (1.0 - progress).powi(2);
        self.0 = (self.0 * (rate * (f64::from(accepted) - 0.5)).exp()).clamp(1e-4, 1.0);
    }

    /// The weights of the old standard normal and of fresh noise in a Crank-Nicolson step.
    pub(crate) fn weights(stride: f64) -> (f64, f64) {
        (1.0 - stride, (stride * (2.0 - stride)).sqrt())
    }
}
