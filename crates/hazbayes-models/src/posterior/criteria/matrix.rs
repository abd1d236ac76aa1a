//! Each subject's log-likelihood in every draw, for tools that compute their own criteria.

use hazbayes_data::Dataset;
use hazbayes_mcmc::Monitor;

use super::{Scorer, SmallLevels, by_subject, copies};
use crate::error::require;
use crate::posterior::batches::in_batches;
use crate::posterior::subject::HazardDraws;
use crate::{ModelError, Posterior};

/// The most subjects times draws.
const MOST_VALUES: f64 = 250e6;

/// The log-likelihoods behind [`criteria`](super::criteria): every draw of one subject, and then of
/// the next. A subject is repeated for each that its weight stands for.
pub fn log_likelihoods(
    posterior: &Posterior,
    data: &Dataset,
    monitor: &dyn Monitor,
) -> Result<Vec<f64>, ModelError> {
    let (subjects, total) = (by_subject(posterior, data)?, posterior.draws().total());
    let subjects: Vec<&[usize]> = subjects.iter().collect();
    let count: f64 = subjects.iter().map(|rows| copies(data, rows)).sum();
    require(
        count * total as f64 <= MOST_VALUES,
        format!(
            "{count} subjects × {total} draws is above the limit of {MOST_VALUES} log-likelihoods; \
             the fit's own criteria need no such matrix"
        ),
    )?;
    let draws = HazardDraws::new(posterior, total);
    let small_levels = SmallLevels::new(&draws, data, &subjects);
    let batches = in_batches(&subjects, monitor, |batch| {
        let (mut scorer, mut values) =
            (Scorer::new(&draws, data, small_levels.as_ref()), Vec::new());
        for rows in batch {
            scorer.score(rows);
            for _ in 0..copies(data, rows) as usize {
                values.extend_from_slice(&scorer.log_likelihood[..total]);
            }
        }
        values
    })?;
    Ok(batches.concat())
}
