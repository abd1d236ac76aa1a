//! Tests of the library through its public interface.

mod options;
mod report;
mod saved;
