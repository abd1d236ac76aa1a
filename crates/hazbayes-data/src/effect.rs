use serde::{Deserialize, Serialize};

/// How a covariate's coefficient may change with time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// One value for all time.
    #[default]
    Constant,
    /// A new value in every interval.
    Varying,
    /// Pieces whose number and positions are learnt from the data.
    Dynamic,
}
