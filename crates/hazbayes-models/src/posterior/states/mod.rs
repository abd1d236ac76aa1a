//! Several kinds of event: the posteriors of a Markov process's transitions, taken together.

mod occupancy;
pub(crate) mod predict;
#[cfg(test)]
mod tests;
mod walk;
