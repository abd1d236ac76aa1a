//! Sampling latent Gaussian models through a Laplace approximation.
//!
//! A [`Layout`] divides a point into blocks, some of which have a normal prior of unknown scale.
//! The approximation is a change of variables under which the posterior is nearly standard normal
//! at every value of those scales, so the usual funnel between a scale and its block does not
//! arise. The samplers are exact however poor the approximation is.

mod chain;
mod climb;
mod curvature;
mod expansion;
mod factor;
mod fit;
mod gaussian;
mod judge;
mod jumps;
mod layout;
mod method;
mod moves;
mod pilot;
mod prior;
mod promoted;
mod root;
mod whitened;

pub use chain::LatentChain;
pub use expansion::Expansion;
pub use fit::Laplace;
pub use layout::{Block, Coupling, Layout};
pub use method::Method;
pub use prior::{Prior, Scale, ScalePrior};
