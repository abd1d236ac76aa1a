//! The crate as its users see it, in one binary to keep builds short.

mod coding;
mod cuts;
mod estimate;
mod factors;
#[cfg(feature = "files")]
mod files;
mod formula;
mod numbers;
mod observations;
mod response;
mod states;
mod support;
mod ties;
