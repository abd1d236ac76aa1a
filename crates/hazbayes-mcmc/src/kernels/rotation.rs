//! Split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal, 2014).

use fearless_simd::{Level, dispatch};

use crate::{Gradient, Rng, dot, normal};

/// Trajectories for a target that is close to standard normal.
///
/// Under that normal, position and momentum rotate, which is followed exactly; only the rest of
/// the log density is integrated in steps. A quarter turn gives a nearly independent point for a
/// few gradients, in any dimension.
#[derive(Clone, Debug)]
pub(crate) struct Rotation {
    momentum: Vec<f64>,
    gradient: Vec<f64>,
}

impl Rotation {
    pub(crate) fn new(size: usize) -> Self {
        Self { momentum: vec![0.0; size], gradient: vec![0.0; size] }
    }

    /// Moves `position` through an angle in so many steps, from a fresh momentum. Returns the fall
    /// in kinetic energy.
    pub(crate) fn follow(
        &mut self,
        density: &mut impl Gradient,
        position: &mut [f64],
        (angle, steps): (f64, usize),
        rng: &mut Rng,
    ) -> f64 {
        self.momentum.iter_mut().for_each(|momentum| *momentum = normal(rng));
        let (before, step) = (dot(&self.momentum, &self.momentum), angle / steps as f64);
        self.kick_and_rotate(position, 0.0, 0.5 * step);
        for left in (0..steps).rev() {
            // Passing through an impossible point is reversible as long as it gives no push.
            let is_possible = density.gradient(position, &mut self.gradient).is_finite();
            let kick = if is_possible { step } else { 0.0 };
            self.kick_and_rotate(position, kick, if left == 0 { 0.5 * step } else { step });
        }
        0.5 * (before - dot(&self.momentum, &self.momentum))
    }

    fn kick_and_rotate(&mut self, position: &mut [f64], kick: f64, angle: f64) {
        let (sine, cosine) = angle.sin_cos();
        let terms = position.iter_mut().zip(&mut self.momentum).zip(&self.gradient);
        dispatch!(Level::new(), _ => for ((x, v), slope) in terms {
            let pushed = if kick == 0.0 { *v } else { *v + kick * (slope + *x) };
            (*x, *v) = (cosine * *x + sine * pushed, cosine * pushed - sine * *x);
        });
    }
}
