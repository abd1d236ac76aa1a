//! Tests that run the real binary.

mod cautions;
mod equivalences;
mod files;
mod models;
mod outputs;
mod predictions;
mod references;
mod report;
mod study;
mod support;
mod tutorials;
mod usage;
