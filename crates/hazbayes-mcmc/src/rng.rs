use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Exp1, Gamma, StandardNormal};

/// The generator that every sampler here takes.
pub type Rng = rand_pcg::Pcg64Mcg;

/// A seed for one part of a job, such as `[cell, replication]`, unrelated to any other part's.
pub fn derive_seed(seed: u64, path: &[u64]) -> u64 {
    let scramble = |seed: u64| Rng::seed_from_u64(seed).random::<u64>();
    path.iter().fold(scramble(seed), |state, &part| scramble(state ^ part))
}

/// The random stream of one part of a job. It does not depend on the thread that runs the part.
pub fn stream(seed: u64, path: &[u64]) -> Rng {
    Rng::seed_from_u64(derive_seed(seed, path))
}

/// A standard normal draw.
#[inline]
pub fn normal(rng: &mut Rng) -> f64 {
    StandardNormal.sample(rng)
}

/// A standard exponential draw.
#[inline]
pub fn exponential(rng: &mut Rng) -> f64 {
    Exp1.sample(rng)
}

/// The logarithm of a gamma draw with rate 1. It stays finite at shapes so small that the draw
/// itself would round to zero.
///
/// # Panics
/// If `shape` is not positive.
pub fn log_gamma_draw(shape: f64, rng: &mut Rng) -> f64 {
    if shape < 1.0 {
        assert!(shape > 0.0, "a gamma shape is positive");
        return log_gamma_draw(shape + 1.0, rng) - exponential(rng) / shape;
    }
    Gamma::new(shape, 1.0).expect("a gamma shape is positive").sample(rng).ln()
}

/// The Metropolis-Hastings test: true with probability `min(1, exp(log_ratio))`. NaN rejects.
#[inline]
pub fn accept(log_ratio: f64, rng: &mut Rng) -> bool {
    log_ratio >= 0.0 || log_ratio > -exponential(rng)
}

/// A standard exponential draw, given that it is below `limit`.
#[inline]
pub fn truncated_exponential(limit: f64, rng: &mut Rng) -> f64 {
    if limit < 1e-4 {
        return -(rng.random::<f64>() * (-limit).exp_m1()).ln_1p();
    }
    // The distribution has no memory, so the remainder on division by the limit has the same law.
    let (draw, limit) = (exponential(rng), limit.min(f64::MAX));
    (draw - limit * f64::from((draw / limit) as u32)).max(0.0)
}
