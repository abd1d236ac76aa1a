//! Split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal, 2014).

use crate::{Gradient, Proposal, Rng, dot, normal};

/// Trajectories for a target that is close to standard normal.
///
/// Under that normal, position and momentum rotate, which is followed exactly; only the rest of
/// the log density is integrated in steps. A quarter turn gives a nearly independent point for a
/// few gradients, in any dimension. The gradients may come from an approximation of the target.
#[derive(Clone, Debug)]
pub(crate) struct Rotation<G> {
    pub(crate) guide: G,
    pub(crate) angle: f64,
    pub(crate) steps: usize,
    momentum: Vec<f64>,
    gradient: Vec<f64>,
}

impl<G> Rotation<G> {
    pub(crate) fn new(guide: G, size: usize) -> Self {
        Self { guide, angle: 0.0, steps: 1, momentum: vec![0.0; size], gradient: vec![0.0; size] }
    }

    fn rotate(&mut self, position: &mut [f64], angle: f64) {
        let (sine, cosine) = angle.sin_cos();
        for (x, v) in position.iter_mut().zip(&mut self.momentum) {
            (*x, *v) = (cosine * *x + sine * *v, cosine * *v - sine * *x);
        }
    }
}

impl<G: Gradient> Proposal for Rotation<G> {
    fn propose(&mut self, current: &[f64], proposed: &mut [f64], rng: &mut Rng) -> f64 {
        self.momentum.iter_mut().for_each(|momentum| *momentum = normal(rng));
        let (before, step) = (dot(&self.momentum, &self.momentum), self.angle / self.steps as f64);
        proposed.copy_from_slice(current);
        for done in 0..self.steps {
            self.rotate(proposed, if done == 0 { 0.5 * step } else { step });
            // Passing through an impossible point is reversible as long as it gives no push.
            if self.guide.gradient(proposed, &mut self.gradient).is_finite() {
                for ((v, slope), x) in self.momentum.iter_mut().zip(&self.gradient).zip(&*proposed)
                {
                    *v += step * (slope + x);
                }
            }
        }
        self.rotate(proposed, 0.5 * step);
        0.5 * (before - dot(&self.momentum, &self.momentum))
    }
}
