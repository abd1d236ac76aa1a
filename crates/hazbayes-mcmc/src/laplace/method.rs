/// How a [`LatentChain`](super::LatentChain) moves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Independent proposals from the approximation.
    Independence {
        /// The expected acceptance rate, which sets how many proposals make an iteration.
        acceptance: f64,
    },
    /// Hamiltonian trajectories of a quarter of the approximation's period.
    SplitHmc {
        /// The gradients of a trajectory.
        steps: usize,
    },
    /// The No-U-Turn sampler.
    Nuts {
        /// Whether it takes steps so small that nearly all are accepted.
        is_careful: bool,
    },
    /// ARMS on each whitened coordinate in turn.
    Arms,
}

impl Method {
    /// The warm-up iterations that the method needs.
    pub fn warmup(self) -> usize {
        match self {
            Self::Independence { .. } | Self::SplitHmc { .. } => 20,
            Self::Nuts { .. } => 300,
            Self::Arms => 100,
        }
    }

    /// A slower method that is less likely to stick or diverge, if there is one.
    pub fn safer(self) -> Option<Self> {
        match self {
            Self::Independence { .. } | Self::SplitHmc { .. } => {
                Some(Self::Nuts { is_careful: false })
            }
            Self::Nuts { is_careful: false } => Some(Self::Nuts { is_careful: true }),
            _ => None,
        }
    }
}
