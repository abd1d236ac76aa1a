//! Split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal, 2014).

use crate::simd::vectorised;
use crate::{Gradient, MetropolisHastings, Rng, accept, dot, normal};

/// This share of a step's kick moves from each end of a trajectory to the point next to it. That is
/// Gregory's correction, which cancels the leading error of the trapezium rule.
const END_CORRECTION: f64 = 1.0 / 12.0;
/// A trajectory whose energy changes by more than this is followed again, with the next of these
/// multiples of its steps.
const TOLERANCE: f64 = 2.0;
const REFINEMENTS: [usize; 3] = [1, 3, 9];

/// Trajectories for a target that is close to standard normal.
///
/// Under that normal, position and momentum rotate, which is followed exactly; only the rest of
/// the log density is integrated in steps. A quarter turn gives a nearly independent point for a
/// few gradients, in any dimension.
///
/// Where the target is less normal, the steps are refined. That is reversible as long as the way
/// back would be refined as far, and a proposal is rejected if it would not.
#[derive(Clone, Debug)]
pub(crate) struct Rotation {
    /// The gradient at the current point, unless something else has changed that or the density.
    pub(crate) first_gradient: Vec<f64>,
    pub(crate) is_stale: bool,
    /// The log acceptance ratio of the last trajectory, before any refinement.
    pub(crate) first_log_ratio: f64,
    first_momentum: Vec<f64>,
    out: Path,
    back: Path,
}

/// Where a trajectory is.
#[derive(Clone, Debug)]
struct Path {
    position: Vec<f64>,
    momentum: Vec<f64>,
    gradient: Vec<f64>,
    log_density: f64,
}

impl Rotation {
    pub(crate) fn new(size: usize) -> Self {
        let zeros = || vec![0.0; size];
        let path =
            Path { position: zeros(), momentum: zeros(), gradient: zeros(), log_density: 0.0 };
        Self {
            first_gradient: zeros(),
            is_stale: true,
            first_log_ratio: 0.0,
            first_momentum: zeros(),
            out: path.clone(),
            back: path,
        }
    }

    /// Whether the last trajectory was refined. The density may then have been evaluated last on
    /// the way back.
    pub(crate) fn was_refined(&self) -> bool {
        self.first_log_ratio.is_nan() || self.first_log_ratio.abs() > TOLERANCE
    }

    /// Proposes a turn through an angle in so many steps; true if it was accepted.
    pub(crate) fn step(
        &mut self,
        state: &mut MetropolisHastings,
        density: &mut impl Gradient,
        (angle, steps): (f64, usize),
        rng: &mut Rng,
    ) -> bool {
        let Self { first_gradient, first_momentum, out, back, .. } = self;
        if std::mem::take(&mut self.is_stale) {
            density.gradient(state.point(), first_gradient);
        }
        first_momentum.iter_mut().for_each(|momentum| *momentum = normal(rng));
        let (mut level, start) = (0, [state.point(), first_momentum, first_gradient]);
        let log_ratio = loop {
            let kinetic = out.follow(start, density, angle, steps * REFINEMENTS[level]);
            let log_ratio = out.log_density - state.log_density + kinetic;
            if level == 0 {
                self.first_log_ratio = log_ratio;
            }
            if log_ratio.abs() <= TOLERANCE || level + 1 == REFINEMENTS.len() {
                break log_ratio;
            }
            level += 1;
        };
        state.log_ratio = log_ratio;
        let end = [&out.position[..], &out.momentum, &out.gradient];
        let stops_sooner = |level: usize| {
            let kinetic = back.follow(end, density, -angle, steps * REFINEMENTS[level]);
            (back.log_density - out.log_density + kinetic).abs() <= TOLERANCE
        };
        let accepted = accept(log_ratio, rng) && !(0..level).any(stops_sooner);
        if accepted {
            state.restore(&out.position, out.log_density);
            std::mem::swap(&mut out.gradient, first_gradient);
        }
        accepted
    }
}

impl Path {
    /// Turns from a position, momentum and gradient. Returns the fall in kinetic energy.
    fn follow(
        &mut self,
        start: [&[f64]; 3],
        density: &mut impl Gradient,
        angle: f64,
        steps: usize,
    ) -> f64 {
        let near_end = |done: usize| match done {
            0 => -0.5 - END_CORRECTION,
            1 => END_CORRECTION,
            _ => 0.0,
        };
        let step = angle / steps as f64;
        let kick_at = |done: usize| step * (1.0 + near_end(done) + near_end(steps - done));
        self.position.copy_from_slice(start[0]);
        self.momentum.copy_from_slice(start[1]);
        kick_and_rotate([&mut self.position, &mut self.momentum], start[2], kick_at(0), step);
        for done in 1..=steps {
            self.log_density = density.gradient(&self.position, &mut self.gradient);
            // Passing through an impossible point is reversible as long as it gives no push.
            let kick = if self.log_density.is_finite() { kick_at(done) } else { 0.0 };
            let angle = if done < steps { step } else { 0.0 };
            kick_and_rotate([&mut self.position, &mut self.momentum], &self.gradient, kick, angle);
        }
        0.5 * (dot(start[1], start[1]) - dot(&self.momentum, &self.momentum))
    }
}

fn kick_and_rotate([position, momentum]: [&mut [f64]; 2], gradient: &[f64], kick: f64, angle: f64) {
    let (sine, cosine) = angle.sin_cos();
    let terms = position.iter_mut().zip(momentum).zip(gradient);
    vectorised!(_ => for ((x, v), slope) in terms {
        let pushed = if kick == 0.0 { *v } else { *v + kick * (slope + *x) };
        (*x, *v) = (cosine * *x + sine * pushed, cosine * pushed - sine * *x);
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LogDensity, mcse_mean, stream};

    /// Three times the coordinate is the log of an exponential variable.
    struct Steep;

    impl LogDensity for Steep {
        fn log_density(&mut self, point: &[f64]) -> f64 {
            self.gradient(point, &mut [0.0])
        }
    }

    impl Gradient for Steep {
        fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
            gradient[0] = 3.0 * (1.0 - (3.0 * point[0]).exp());
            3.0 * point[0] - (3.0 * point[0]).exp()
        }
    }

    #[test]
    fn refining_the_steps_leaves_the_target_unchanged() {
        let (mut state, mut rotation) =
            (MetropolisHastings::new(vec![0.0], &mut Steep), Rotation::new(1));
        let (rng, mut refined) = (&mut stream(1, &[]), 0);
        let mut draw = |_| {
            rotation.step(&mut state, &mut Steep, (1.4, 2), rng);
            refined += usize::from(rotation.was_refined());
            (3.0 * state.point()[0]).exp()
        };
        let draws: Vec<f64> = (0..100_000).map(&mut draw).collect();
        assert!(refined > 10_000, "{refined}");
        for limit in [0.1f64, 1.0, 3.0] {
            let above: Vec<f64> = draws.iter().map(|&draw| f64::from(draw > limit)).collect();
            let error = crate::mean_and_variance(&above).0 - (-limit).exp();
            assert!(error.abs() < 4.0 * mcse_mean(&above, 1), "{limit}: {error}");
        }
    }
}
