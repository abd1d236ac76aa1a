//! Survival data that cannot be invalid once built, and the way there from a user's table.
//!
//! A [`Table`] and a [`Formula`] go into [`prepare`]. Out come a [`Dataset`] for a model, an
//! [`Account`] of what was read, and a [`Coding`] that treats new data in the same way.
//!
//! ```
//! use hazbayes_data::{Column, Formula, Grid, PrepareOptions, Table, prepare};
//!
//! let table = Table::new("trial", [
//!     ("months", Column::numeric(vec![5.0, 8.0, 12.0, 20.0, 23.0, f64::NAN])),
//!     ("outcome", Column::text(["died", "died", "alive", "died", "alive", "died"])),
//!     ("sex", Column::text(["male", "female", "Male", "male", "female", "male"])),
//! ])?;
//! let formula = Formula::parse(r#"Surv(months, outcome == "died") ~ sex"#)?;
//! let prepared = prepare(&table, &formula, &PrepareOptions::default())?;
//!
//! assert_eq!(prepared.names, ["sex[male]"]);
//! assert_eq!((prepared.account.events, prepared.account.dropped_rows()), (3, 1));
//! assert!(Grid::from_data(&prepared.dataset).intervals() <= 3);
//!
//! let patients = Table::new("patients", [("sex", Column::text(["female", "male"]))])?;
//! assert_eq!(prepared.coding.encode(&patients)?.covariates, [[0.0, 1.0]]);
//! # Ok::<(), hazbayes_data::InputError>(())
//! ```
//!
//! # Features
//!
//! None is on by default. Any of them adds `Table::read`, `Table::from_reader` and
//! `Table::from_bytes`.
//!
//! | Feature | Reads |
//! |---|---|
//! | `csv` | Delimited text, with its encoding and delimiter detected |
//! | `xlsx` | Excel and OpenDocument workbooks |
//! | `parquet` | Parquet, as a file or a folder of parts |
//! | `sas-stata` | SAS data sets and transport files, and Stata files |
//! | `files` | All of them |

mod coding;
mod cuts;
mod dataset;
mod effect;
mod error;
mod estimate;
mod examples;
mod exposure;
mod expression;
mod formula;
mod grid;
mod grouping;
mod limits;
mod mention;
mod observation;
mod prepare;
mod products;
#[cfg(any(feature = "csv", feature = "xlsx", feature = "parquet"))]
mod read;
mod round_off;
mod table;
mod ties;

pub use coding::{Coding, Design, GroupCoding, GroupDesign, Smooth, Source, SourceKind};
pub use cuts::EventTimes;
pub use dataset::{Dataset, DatasetError};
pub use effect::Effect;
pub use error::InputError;
pub use estimate::{StateEstimate, StateStep, SurvivalEstimate, SurvivalStep};
pub use examples::{Example, example, examples};
pub use exposure::ExposureSums;
pub use expression::Expression;
pub use formula::{Formula, FormulaError, quote_name};
pub use grid::{Grid, GridError, MAX_INTERVALS};
pub use grouping::Grouping;
pub use limits::{
    MAX_COLUMNS, MAX_DESIGN_CELLS, MAX_DESIGN_COLUMNS, MAX_EFFECTS_OF_A_LEVEL, MAX_FORMULA_DEPTH,
    MAX_GROUP_EFFECTS, MAX_LEVELS, MAX_ROWS, MAX_STRATA, MAX_UNPACKED_BYTES,
};
pub use mention::{Interface, Mention};
pub use observation::{Censoring, Observation, ObservationError};
pub use prepare::{
    Account, Adjustment, Dropped, MAX_STATES, NoEvent, PrepareOptions, Prepared, Reading, START,
    Stay, Stays, SubjectEffect, Subset, of_cause, prepare,
};
pub use products::centred_products;
#[cfg(any(feature = "csv", feature = "xlsx", feature = "parquet"))]
pub use read::ReadOptions;
pub use table::{Column, DateOrder, DecimalMark, LevelMerge, Table};
pub use ties::{Lattice, Rounded, Rounding, Ties};
