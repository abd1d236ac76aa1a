//! Predictions pooled over imputations.

use hazbayes_mcmc::{equal_tailed, mean_and_variance, quantile};

use crate::{Error, Predictions, pool};

impl Predictions {
    /// Pools the same predictions from fits to multiply imputed data, by stacking their draws. Each
    /// must have been made with `keep_draws`. The result has each fit's draws as one chain.
    pub fn pool(all: &[Self]) -> Result<Self, Error> {
        let mut pooled =
            all.first().ok_or_else(|| Error::invalid("there is nothing to pool"))?.clone();
        let places =
            |one: &Self| one.predictions.iter().map(|p| (p.row, p.time)).collect::<Vec<_>>();
        let agrees = |one: &Self| {
            one.values.len() == one.predictions.len()
                && (one.quantity, one.contrast, one.given)
                    == (all[0].quantity, all[0].contrast, all[0].given)
                && one.states == all[0].states
                && places(one) == places(&all[0])
        };
        Error::unless(
            all.iter().all(agrees),
            "the fits' predictions are for different rows or times; set `times` and `given`",
        )?;
        for (index, prediction) in pooled.predictions.iter_mut().enumerate() {
            let draws =
                pool::stack(&all.iter().map(|one| &one.values[index][..]).collect::<Vec<_>>());
            let each = all.iter().map(|one| one.predictions[index]);
            prediction.extrapolated = each.clone().any(|p| p.extrapolated);
            prediction.negative_draws = each.clone().map(|p| p.negative_draws).sum();
            (prediction.lower, prediction.upper) = equal_tailed(&draws, pooled.level);
            prediction.mean = match pooled.estimate {
                "median" => quantile(&mut draws.clone(), 0.5),
                _ => mean_and_variance(&draws).0,
            };
            // The draws of a contrast carry the last hazard on past a median that is not reached.
            let unreached = each.filter(|p| p.mean.is_infinite()).count();
            if pooled.contrast.is_some() && 2 * unreached > all.len() {
                [prediction.mean, prediction.lower, prediction.upper] = [f64::INFINITY; 3];
            }
            pooled.draws = draws.len();
            pooled.values[index] = draws;
        }
        for note in all.iter().flat_map(|one| &one.notes) {
            if !pooled.notes.contains(note) {
                pooled.notes.push(note.clone());
            }
        }
        pooled.chains = all.len();
        pooled.title += &format!(", pooled over {} imputations", all.len());
        Ok(pooled)
    }
}
