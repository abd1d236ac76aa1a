//! Tests that run the real binary.

mod adjustment;
mod cautions;
mod checks;
mod equivalences;
mod exports;
mod files;
mod models;
mod outputs;
mod paths;
mod predictions;
mod questions;
mod references;
mod report;
mod states;
mod study;
mod support;
mod terms;
mod tutorials;
mod usage;
