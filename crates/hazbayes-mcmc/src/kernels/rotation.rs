//! Split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal, 2014).

use fearless_simd::{Level, dispatch};

use crate::{Gradient, MetropolisHastings, Rng, dot, normal};

/// This share of a step's kick moves from each end of a trajectory to the point next to it. That is
/// Gregory's correction, which cancels the leading error of the trapezium rule.
const END_CORRECTION: f64 = 1.0 / 12.0;

/// Trajectories for a target that is close to standard normal.
///
/// Under that normal, position and momentum rotate, which is followed exactly; only the rest of
/// the log density is integrated in steps. A quarter turn gives a nearly independent point for a
/// few gradients, in any dimension.
#[derive(Clone, Debug)]
pub(crate) struct Rotation {
    momentum: Vec<f64>,
    gradient: Vec<f64>,
    /// The gradient at the current point, unless something else has changed that or the density.
    pub(crate) first_gradient: Vec<f64>,
    pub(crate) is_stale: bool,
}

impl Rotation {
    pub(crate) fn new(size: usize) -> Self {
        let [momentum, gradient, first_gradient] = [(); 3].map(|()| vec![0.0; size]);
        Self { momentum, gradient, first_gradient, is_stale: true }
    }

    /// Proposes a turn through an angle in so many steps; true if it was accepted.
    pub(crate) fn step(
        &mut self,
        state: &mut MetropolisHastings,
        density: &mut impl Gradient,
        (angle, steps): (f64, usize),
        rng: &mut Rng,
    ) -> bool {
        if std::mem::take(&mut self.is_stale) {
            density.gradient(state.point(), &mut self.first_gradient);
        }
        self.gradient.copy_from_slice(&self.first_gradient);
        self.momentum.iter_mut().for_each(|momentum| *momentum = normal(rng));
        let (before, step) = (dot(&self.momentum, &self.momentum), angle / steps as f64);
        let near_end = |done: usize| match done {
            0 => -0.5 - END_CORRECTION,
            1 => END_CORRECTION,
            _ => 0.0,
        };
        let share_at = |done: usize| 1.0 + near_end(done) + near_end(steps - done);
        let accepted = state.step_by(rng, |current, position, _| {
            position.copy_from_slice(current);
            let (mut log_density, mut share) = (0.0, share_at(0));
            for done in 1..=steps {
                self.kick_and_rotate(position, share * step, step);
                log_density = density.gradient(position, &mut self.gradient);
                // Passing through an impossible point is reversible as long as it gives no push.
                share = if log_density.is_finite() { share_at(done) } else { 0.0 };
            }
            self.kick_and_rotate(position, share * step, 0.0);
            (log_density, 0.5 * (before - dot(&self.momentum, &self.momentum)))
        });
        if accepted {
            std::mem::swap(&mut self.gradient, &mut self.first_gradient);
        }
        accepted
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
