//! Features of the data that bias a fit, however well it converges.

use std::collections::HashSet;

use hazbayes_data::{Dataset, MAX_STRATA, Ties};
use hazbayes_models::Structure;

use crate::Error;
use crate::format::significant;

/// With fewer strata than this, chance outweighs the bias from their being small.
const STRATA_THAT_BIAS: usize = 20;
const SMALL_STRATUM: f64 = 15.0;
const TINY_STRATUM: f64 = 4.0;
const INSTEAD: &str = "Baselines are conditioned away only with covariates, gamma = 0, constant \
                       effects, exact times, the default baseline prior and no group terms. Write \
                       (1 | g) in place of strata(g)";

/// A note for each such feature of `data`, whose times were read as `ties` asks.
pub(crate) fn cautions(data: &Dataset, ties: Ties, model: &Structure) -> Vec<String> {
    let notes = [heavy_ties(data, ties), small_strata(data)];
    notes.into_iter().flatten().filter(|_| !model.conditional).collect()
}

fn heavy_ties(data: &Dataset, ties: Ties) -> Option<String> {
    (ties == Ties::Exact && Ties::Auto.lattice(data).is_some()).then(|| {
        "Event times are heavily tied. They are read as exact, as `ties` asks, which biases the \
         fit if they were rounded."
            .into()
    })
}

/// The mean number of subjects in a stratum, if there are effects and many strata to bias them.
fn stratum_size(data: &Dataset) -> Option<f64> {
    let mut seen = HashSet::new();
    let is_new = |&row: &usize| {
        data.subjects().is_none_or(|subjects| seen.insert((subjects[row], data.strata()[row])))
    };
    (data.stratum_count() >= STRATA_THAT_BIAS && !data.covariates().is_empty()).then(|| {
        (0..data.rows()).filter(is_new).map(|row| data.weights()[row]).sum::<f64>()
            / data.stratum_count() as f64
    })
}

fn strata_problem(data: &Dataset, least_size: f64) -> Option<String> {
    stratum_size(data).filter(|&size| size < least_size).map(|size| {
        format!(
            "{} strata average only {} subjects each. Estimating so many baselines can bias the \
             effects by several standard errors. {INSTEAD}",
            data.stratum_count(),
            significant(size, 2)
        )
    })
}

fn small_strata(data: &Dataset) -> Option<String> {
    strata_problem(data, SMALL_STRATUM).map(|problem| format!("The {problem}."))
}

/// Refuses to estimate the baselines of too many strata or, unless the user chose the grid, of
/// matched pairs and the like.
pub(crate) fn refuse_tiny_strata(data: &Dataset, has_own_grid: bool) -> Result<(), Error> {
    let strata = data.stratum_count();
    Error::unless(
        strata <= MAX_STRATA,
        format!("{strata} strata are more than the limit of {MAX_STRATA} baselines. {INSTEAD}"),
    )?;
    strata_problem(data, TINY_STRATUM).filter(|_| !has_own_grid).map_or(Ok(()), |problem| {
        Err(Error::invalid(format!("the {problem}; or set `intervals` to fit them all the same")))
    })
}
