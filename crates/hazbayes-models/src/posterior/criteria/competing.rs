//! Criteria of causes that compete and are seen between visits, from their joint likelihood.

use fearless_simd::prelude::*;
use hazbayes_data::{Dataset, Observation};
use hazbayes_mcmc::{Monitor, dot};

use super::{Criteria, MOST_DRAWS_USED, Score, Scorer, by_subject, copies};
use crate::error::require;
use crate::posterior::batches::in_batches;
use crate::posterior::course::TINY;
use crate::posterior::subject::{HazardDraws, add_multiple, update};
use crate::simd::{exp, exp_m1, ln};
use crate::{ModelError, Posterior};

/// The criteria of competing causes whose draws are paired, each with its data. These have the same
/// rows; where one has an event in a range, the others are censored.
pub fn competing_criteria(
    causes: &[(&Posterior, &Dataset)],
    monitor: &dyn Monitor,
) -> Result<Criteria, ModelError> {
    let shape = |(own, data): &(&Posterior, &Dataset)| (own.draws().total(), data.rows());
    require(
        causes.first().is_some_and(|first| causes.iter().all(|cause| shape(cause) == shape(first))),
        "competing causes must have the same rows and paired draws",
    )?;
    let rows = causes.iter().map(|(posterior, data)| by_subject(posterior, data));
    let rows = rows.collect::<Result<Vec<_>, _>>()?;
    let draws: Vec<_> =
        causes.iter().map(|(own, _)| HazardDraws::new(own, MOST_DRAWS_USED)).collect();
    let (data, subjects) = (causes[0].1, rows[0].iter().collect::<Vec<_>>());
    let scores = in_batches(&subjects, monitor, |batch| {
        let scorer = |(draws, &(_, data))| Scorer::new(draws, data, None);
        let mut scorers: Vec<Scorer> = draws.iter().zip(causes).map(scorer).collect();
        batch.iter().map(|rows| score(&mut scorers, rows)).collect::<Vec<Score>>()
    })?;
    let weights = subjects.iter().map(|rows| copies(data, rows));
    Ok(Criteria::total(weights.zip(scores.iter().flatten()), draws[0].count()))
}

fn score(scorers: &mut [Scorer], rows: &[usize]) -> Score {
    let (data, mut plug_in) = (scorers[0].data, 0.0);
    scorers.iter_mut().for_each(|scorer| scorer.log_likelihood.fill(0.0));
    for &row in rows {
        let times = data.weights()[row] / copies(data, rows);
        let seen = |scorer: &Scorer| scorer.data.observations()[row];
        plug_in += match scorers.iter().position(|scorer| seen(scorer).is_bracketed()) {
            Some(cause) => add_bracket(scorers, cause, row, times),
            None => scorers.iter_mut().map(|scorer| scorer.add_row(row, times)).sum(),
        };
    }
    let (first, others) = scorers.split_first_mut().expect("there is a cause");
    others.iter().for_each(|own| add_multiple(&mut first.log_likelihood, 1.0, &own.log_likelihood));
    first.summarise(dot(&first.log_likelihood, &first.shares), plug_in)
}

/// As [`Scorer::add_row`], for a row in which `cause` struck between two visits.
fn add_bracket(scorers: &mut [Scorer], cause: usize, row: usize, times: f64) -> f64 {
    let seen: Observation = scorers[cause].data.observations()[row];
    let shares = scorers[0].shares.clone();
    let [mut before, mut since, mut total, mut struck] = [(); 4].map(|()| scorers[0].draws.zeros());
    let mut edges = vec![seen.left(), seen.right()];
    for Scorer { subject, data, draws, .. } in &mut *scorers {
        subject.set_row(data, row);
        subject.add_cumulative(seen.entry(), seen.left(), &mut before);
        let span = draws.grid().span(seen.left(), seen.right());
        edges.extend(&draws.grid().cuts()[span.start..span.end - 1]);
    }
    edges.sort_by(f64::total_cmp);
    edges.dedup();
    let mut struck_at_mean = 0.0;
    for pair in edges.windows(2) {
        let width = pair[1] - pair[0];
        total.fill(TINY);
        for Scorer { subject, draws, .. } in &mut *scorers {
            add_multiple(&mut total, width, subject.hazard(draws.grid().interval_of(pair[1])));
        }
        let Scorer { subject, draws, .. } = &mut scorers[cause];
        let own = subject.hazard(draws.grid().interval_of(pair[1]));
        update!(sum = struck, own = own, total = total, since = since => {
            sum - exp(-since) * exp_m1(-total) * (own * width / total)
        });
        let [own, all, past] = [own, &total, &since].map(|column| dot(column, &shares));
        struck_at_mean -= (-past).exp() * (-all).exp_m1() * (own * width / all);
        add_multiple(&mut since, 1.0, &total);
    }
    update!(sum = scorers[cause].log_likelihood, struck = struck, before = before => {
        (ln(struck) - before).mul_add(times, sum)
    });
    times * (struck_at_mean.ln() - dot(&before, &shares))
}
