//! Sizes beyond which input is refused at once.

/// The most rows that a table may have.
pub const MAX_ROWS: usize = 50_000_000;
/// The most columns that a table or file may have.
pub const MAX_COLUMNS: usize = 100_000;
/// The most levels that a factor may have.
pub const MAX_LEVELS: usize = 1000;
/// The most columns, and so coefficients, that a formula may expand to.
pub const MAX_DESIGN_COLUMNS: usize = 1500;
/// The most values that a design may hold: its rows times its columns.
pub const MAX_DESIGN_CELLS: usize = 1_000_000_000;
/// The most effects that one group term may give a level: its intercept and slopes.
pub const MAX_EFFECTS_OF_A_LEVEL: usize = 8;
/// The most effects of all levels of all group terms.
pub const MAX_GROUP_EFFECTS: usize = 200_000;
/// The most strata whose baselines are estimated. Matched sets have no limit.
pub const MAX_STRATA: usize = 1000;
/// How deeply parentheses, calls, signs and powers may nest in a formula or an expression.
pub const MAX_FORMULA_DEPTH: usize = 32;
/// The most bytes that a gzip file may unpack to.
pub const MAX_UNPACKED_BYTES: u64 = 1_000_000_000;
