//! What the R package calls. `init.c` registers each function marked `#[savvy]`.
//!
//! A fit crosses to R as the bytes of a saved fit, so R owns all state and can copy, save and fork
//! it freely.

mod failure;
mod fitting;
mod from_r;
mod questions;
mod results;
mod to_r;
mod worker;
