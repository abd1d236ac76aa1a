use hazbayes_mcmc::{Rng, exponential, normal};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The distribution of a covariate or of a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// Always this value.
    Fixed(f64),
    /// 1 with this probability, and otherwise 0.
    Bernoulli(f64),
    /// Between two ends.
    Uniform([f64; 2]),
    /// With this mean and standard deviation.
    Normal([f64; 2]),
    /// With this mean and standard deviation of its logarithm.
    LogNormal([f64; 2]),
    /// With this mean.
    Exponential(f64),
}

impl Distribution {
    pub(crate) fn draw(self, rng: &mut Rng) -> f64 {
        match self {
            Self::Fixed(value) => value,
            Self::Bernoulli(probability) => f64::from(rng.random::<f64>() < probability),
            Self::Uniform([low, high]) => low + (high - low) * rng.random::<f64>(),
            Self::Normal([mean, sd]) => mean + sd * normal(rng),
            Self::LogNormal([mean, sd]) => (mean + sd * normal(rng)).exp(),
            Self::Exponential(mean) => mean * exponential(rng),
        }
    }

    pub(crate) fn is_valid(self) -> bool {
        match self {
            Self::Fixed(value) => value.is_finite(),
            Self::Bernoulli(probability) => 0.0 < probability && probability < 1.0,
            Self::Uniform([low, high]) => low < high && (high - low).is_finite(),
            Self::Normal([mean, sd]) | Self::LogNormal([mean, sd]) => {
                sd > 0.0 && (mean + sd).is_finite()
            }
            Self::Exponential(mean) => mean > 0.0 && mean.is_finite(),
        }
    }

    /// Whether it is valid and never negative.
    pub(crate) fn is_time(self) -> bool {
        self.is_valid()
            && match self {
                Self::Fixed(least) | Self::Uniform([least, _]) => least >= 0.0,
                Self::Normal(_) => false,
                Self::Bernoulli(_) | Self::LogNormal(_) | Self::Exponential(_) => true,
            }
    }
}
