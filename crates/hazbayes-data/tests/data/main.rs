//! The crate as its users see it, in one binary to keep builds short.

mod coding;
mod cuts;
mod dates;
mod estimate;
mod expressions;
mod factors;
#[cfg(feature = "files")]
mod files;
mod formula;
mod misreads;
mod numbers;
mod observations;
mod response;
#[cfg(feature = "files")]
mod savings;
#[cfg(feature = "files")]
mod sources;
mod states;
mod support;
mod terms;
mod ties;
