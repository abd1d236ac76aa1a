//! Reversible jump over step functions (Green, 1995).
//!
//! The likelihood is replaced by a quadratic in each interval, under which births, deaths, moves
//! and whole-curve draws cost next to nothing. A reversible run of those moves is then one
//! proposal, accepted or not against the true likelihood, so the sampler is exact.

mod curve;
mod levels;
mod moves;
mod sampler;

pub use curve::{CurvePrior, LevelVariance, Pieces, StepVariance};
pub use sampler::{CurveLikelihood, ReversibleJump};
