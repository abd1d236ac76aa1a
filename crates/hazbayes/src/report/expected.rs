//! The survival curve that a fit expects a model-free estimate to find in some rows.

use hazbayes_data::Dataset;
use hazbayes_mcmc::{add_scaled, equal_tailed};
use hazbayes_models::{Posterior, Predictor, Profile, Quantity, shift_log_hazard};
use rayon::prelude::*;

use super::evenly;
use super::predicted::{Band, CURVE_STEPS};
use crate::Error;
use crate::cohort::Cohort;

/// A large group is stood for by this many of its rows, spread evenly over its range of risk.
const MOST_SUBJECTS: usize = 200;
/// For a fixed cohort, and for those at risk.
const MOST_DRAWS: [usize; 2] = [800, 400];
/// Those at risk are counted afresh this many times, and at each cut.
const RISK_SETS: usize = 50;

/// Times from `start` to `end`, with the expected survival of `rows`, which are in order of risk.
pub(super) fn survival(
    posterior: &Posterior,
    cohort: Cohort,
    rows: &[usize],
    [start, end]: [f64; 2],
    level: f64,
) -> Result<(Vec<f64>, Band), Error> {
    if start > 0.0 || rows.iter().any(|&row| cohort.data.observations()[row].entry() > 0.0) {
        return Ok(of_those_at_risk(posterior, cohort, rows, [start, end], level));
    }
    let times = evenly(start, end, CURVE_STEPS);
    let predictor =
        Predictor::with_draws(posterior, Quantity::Survival, &times, Some(start), MOST_DRAWS[0])?
            .at_level(level)?;
    let estimates = predictor.predict(&representatives(cohort, rows), &())?;
    Ok((times, Band::of(&estimates)))
}

/// When rows come and go, no fixed cohort stands behind the estimate: its hazard at each time is
/// the mean of those then at risk.
pub(super) fn of_those_at_risk(
    posterior: &Posterior,
    cohort: Cohort,
    rows: &[usize],
    [start, end]: [f64; 2],
    level: f64,
) -> (Vec<f64>, Band) {
    let grid = &posterior.structure().grid;
    let mut times = evenly(start, end, RISK_SETS);
    times.extend(grid.cuts().iter().filter(|&&cut| start < cut && cut < end));
    times.sort_by(f64::total_cmp);
    let total = posterior.draws().total();
    let count = total.min(MOST_DRAWS[1]);
    let draws: Vec<usize> = (0..count).map(|i| i * total / count).collect();
    let stays: Vec<[f64; 2]> = rows.iter().map(|&row| stay(cohort.data, row)).collect();

    let rise_in_each_draw = |step: &[f64]| -> Vec<f64> {
        let middle = step[0].midpoint(step[1]);
        let at_risk =
            rows.iter().zip(&stays).filter(|(_, [from, to])| *from < middle && middle <= *to);
        let subjects = representatives(cohort, &at_risk.map(|(&row, _)| row).collect::<Vec<_>>());
        let hazards = mean_hazards(posterior, &draws, &subjects, grid.interval_of(middle));
        hazards.into_iter().map(|hazard| hazard * (step[1] - step[0])).collect()
    };
    let rises: Vec<Vec<f64>> = times.par_windows(2).map(rise_in_each_draw).collect();

    let mut band = Band { centre: vec![1.0], lower: vec![1.0], upper: vec![1.0] };
    let mut alive = vec![1.0; count];
    for rise in rises {
        alive.iter_mut().zip(rise).for_each(|(alive, rise)| *alive *= (-rise).exp());
        let (lower, upper) = equal_tailed(&alive, level);
        band.centre.push(alive.iter().sum::<f64>() / count as f64);
        band.lower.push(lower);
        band.upper.push(upper);
    }
    (times, band)
}

/// The subjects' mean hazard in each of some draws. It is [`Posterior::log_hazard_of`], arranged
/// to run along the draws.
fn mean_hazards(
    posterior: &Posterior,
    draws: &[usize],
    subjects: &[Profile],
    interval: usize,
) -> Vec<f64> {
    let scales = &posterior.structure().scales;
    let coefficient =
        |j| draws.iter().map(|&draw| posterior.coefficient(j, interval)[draw]).collect();
    let coefficients: Vec<Vec<f64>> = (0..scales.covariates()).map(coefficient).collect();
    let gammas: Vec<f64> = draws.iter().map(|&draw| posterior.gamma(draw)).collect();
    let mut means = vec![0.0; draws.len()];
    for subject in subjects {
        let Profile { covariates, stratum, weight, .. } = subject;
        let mut effects = vec![0.0; draws.len()];
        for (j, anchor) in scales.anchor(*stratum, interval).iter().enumerate() {
            add_scaled(&mut effects, covariates[j] - anchor, &coefficients[j]);
        }
        let levels = posterior.log_hazard(*stratum, interval);
        for (i, mean) in means.iter_mut().enumerate() {
            // `max` turns the NaN of a negative hazard into zero.
            let log_hazard = shift_log_hazard(levels[draws[i]], effects[i], gammas[i]);
            *mean +=
                weight * (log_hazard + posterior.log_multiplier(draws[i], subject)).exp().max(0.0);
        }
    }
    means
}

/// When a row enters and leaves the risk set; a bracketed event counts at its middle.
pub(super) fn stay(data: &Dataset, row: usize) -> [f64; 2] {
    let row = data.observations()[row];
    [row.entry(), row.left().midpoint(row.last())]
}

/// Subjects whose weights sum to 1, which stand for `rows`. Each is the row at the middle of an
/// equal share of the total weight.
fn representatives(cohort: Cohort, rows: &[usize]) -> Vec<Profile> {
    let data = cohort.data;
    let total: f64 = rows.iter().map(|&row| data.weights()[row]).sum();
    let shares = MOST_SUBJECTS as f64;
    let (mut subjects, mut passed) = (Vec::<Profile>::new(), 0.0);
    for &row in rows {
        let (before, after) = (passed / total, (passed + data.weights()[row]) / total);
        passed += data.weights()[row];
        let weight = if rows.len() <= MOST_SUBJECTS {
            after - before
        } else {
            ((after * shares).round() - (before * shares).round()) / shares
        };
        if weight > 0.0 {
            let subject = Profile { weight, ..cohort.profile(row) };
            match subjects.last_mut() {
                Some(last) if last.key() == subject.key() => {
                    last.weight += weight;
                }
                _ => subjects.push(subject),
            }
        }
    }
    subjects
}

#[cfg(test)]
mod tests {
    use hazbayes_data::{Column, Formula, SurvivalEstimate, Table, prepare};
    use hazbayes_mcmc::{exponential, normal, stream};

    use super::*;
    use crate::{Fit, FitOptions, Settings};

    const ROWS: usize = 20_000;
    /// The estimate's standard error stays under 0.01 in these data.
    const TOLERANCE: f64 = 0.035;

    /// The widest gap between the expected curve and the estimate, over `span`, when the hazard is
    /// `exp(x)` and `observe` turns `x` and a life into an entry and the ends of an interval.
    fn widest_gap(span: [f64; 2], observe: impl Fn(f64, f64) -> [f64; 3]) -> f64 {
        let mut rng = stream(1, &[]);
        let mut x: Vec<f64> = (0..ROWS).map(|_| normal(&mut rng).clamp(-2.0, 2.0)).collect();
        x.sort_by(f64::total_cmp);
        let rows: Vec<_> = x.iter().map(|&x| observe(x, exponential(&mut rng) / x.exp())).collect();
        let [entry, left, right] =
            [0, 1, 2].map(|i| Column::numeric(rows.iter().map(|row| row[i]).collect()));
        let columns = [("a", entry), ("l", left), ("r", right), ("x", Column::numeric(x))];
        let formula = Formula::parse(r#"Surv(l, r, type="interval2", entry=a) ~ x"#).unwrap();
        let options =
            FitOptions::from_json(r#"{"intervals": 1, "chains": 1, "draws": 50}"#).unwrap();
        let data = prepare(&Table::new("", columns).unwrap(), &formula, &options.data).unwrap();
        let fit = Fit::new(&data, &formula, &options, &()).unwrap();

        let all: Vec<usize> = (0..ROWS).collect();
        let (times, band) =
            survival(fit.posterior(), Cohort::fitted(&data.dataset), &all, span, 0.95).unwrap();
        let estimate = SurvivalEstimate::new(&data.dataset, span[0]);
        let gaps =
            times.iter().zip(band.centre).map(|(&t, fitted)| (fitted - estimate.at(t)).abs());
        gaps.fold(0.0, f64::max)
    }

    #[test]
    fn a_true_model_matches_kaplan_meier_when_the_frail_enter_late() {
        let gap = widest_gap([0.0, 3.0], |x, life| {
            let entry = x.max(0.0);
            [entry, entry + life, entry + life]
        });
        assert!(gap < TOLERANCE, "{gap}");
    }

    #[test]
    fn a_true_model_matches_turnbull_on_visits() {
        let visit = |count: f64| count / 200.0;
        let gap = widest_gap([0.0, 3.0], |_, life| {
            let passed = (200.0 * life).floor();
            [0.0, visit(passed), visit(passed + 1.0)]
        });
        assert!(gap < TOLERANCE, "{gap}");
    }
}
