//! Tests of the library through its public interface.

mod cohorts;
mod grids;
mod options;
mod report;
mod saved;
mod ties;
mod verdicts;
