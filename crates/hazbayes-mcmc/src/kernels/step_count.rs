//! Learning how many steps a trajectory of fixed length needs.

/// One step is rejected often enough to need more draws than a second step would cost.
const FEWEST_STEPS: usize = 2;
/// What was learnt before [`StepCount::loosen`] counts as this many trajectories.
const CARRIED: f64 = 6.0;

/// The share of trajectories that are rejected falls as the square of their steps, so each one
/// gives an estimate of the steps that would meet a target. This averages them, the later ones more
/// heavily. It settles in far fewer trajectories than dual averaging does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepCount {
    rejected_share: f64,
    squared_steps: f64,
    count: f64,
}

impl StepCount {
    pub(crate) fn new(rejected_share: f64) -> Self {
        Self { rejected_share, squared_steps: FEWEST_STEPS.pow(2) as f64, count: CARRIED }
    }

    pub(crate) fn get(&self) -> usize {
        // A further step must be well earned: it costs as much as many rejections.
        ((self.squared_steps.sqrt() + 0.3) as usize).max(FEWEST_STEPS)
    }

    /// Learns from a trajectory of so many steps, and the log of its acceptance ratio.
    pub(crate) fn learn(&mut self, steps: usize, log_ratio: f64) {
        // By reversibility this has the mean of the chance of rejection, and it varies less.
        let rejection = (0.5 * log_ratio.abs()).tanh().min(1.0);
        let estimate = rejection / self.rejected_share * (steps as f64).powi(2);
        self.count += 1.0;
        self.squared_steps += 2.0 * (estimate - self.squared_steps) / self.count;
    }

    /// Lets the estimate move again, once the target has changed.
    pub(crate) fn loosen(&mut self) {
        self.count = CARRIED;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{normal, stream};

    #[test]
    fn it_settles_where_the_target_share_is_rejected() {
        // A log ratio is N(−s²/2, s²), and 2Φ(−s/2) is 0.85 at s = 0.378. Here that is at 10 steps.
        let (rng, mut steps) = (&mut stream(1, &[]), StepCount::new(0.15));
        for _ in 0..2000 {
            let spread = 37.8 / steps.get().pow(2) as f64;
            steps.learn(steps.get(), spread * normal(rng) - 0.5 * spread * spread);
        }
        assert!((steps.squared_steps.sqrt() - 10.0).abs() < 0.4, "{steps:?}");
    }
}
