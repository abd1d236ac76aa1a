//! Survival data that cannot be invalid once built.

mod cuts;
mod dataset;
mod effect;
mod grid;
mod observation;

pub use cuts::EventTimes;
pub use dataset::{Dataset, DatasetError};
pub use effect::Effect;
pub use grid::{Grid, GridError, MAX_INTERVALS};
pub use observation::{Censoring, Observation, ObservationError};
