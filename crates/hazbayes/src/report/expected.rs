//! The survival curve that a fit expects a model-free estimate to find in some rows.

use hazbayes_data::Dataset;
use hazbayes_mcmc::credible_interval;
use hazbayes_models::{Posterior, Predictor, Profile, Quantity};
use rayon::prelude::*;

use super::evenly;
use super::predicted::{Band, CURVE_STEPS};
use crate::Error;

/// A large group is stood for by this many of its rows, spread evenly over its range of risk.
const MOST_SUBJECTS: usize = 200;
const MOST_DRAWS: usize = 400;
/// Those at risk are counted afresh this many times, and at each cut.
const RISK_SETS: usize = 50;

/// Times from `start` to `end`, with the expected survival of `rows`, which are in order of risk.
pub(super) fn survival(
    posterior: &Posterior,
    data: &Dataset,
    rows: &[usize],
    [start, end]: [f64; 2],
) -> Result<(Vec<f64>, Band), Error> {
    if start > 0.0 || rows.iter().any(|&row| data.observations()[row].entry() > 0.0) {
        return Ok(of_those_at_risk(posterior, data, rows, [start, end]));
    }
    let times = evenly(start, end, CURVE_STEPS);
    let predictor = Predictor::new(posterior, Quantity::Survival, &times, Some(start))?;
    let estimates = predictor.predict(&representatives(data, rows), &())?;
    Ok((times, Band::of(&estimates)))
}

/// When rows come and go, no fixed cohort stands behind the estimate: its hazard at each time is
/// the mean of those then at risk.
fn of_those_at_risk(
    posterior: &Posterior,
    data: &Dataset,
    rows: &[usize],
    [start, end]: [f64; 2],
) -> (Vec<f64>, Band) {
    let grid = &posterior.structure().grid;
    let mut times = evenly(start, end, RISK_SETS);
    times.extend(grid.cuts().iter().filter(|&&cut| start < cut && cut < end));
    times.sort_by(f64::total_cmp);
    let total = posterior.draws().total();
    let count = total.min(MOST_DRAWS);
    let stays: Vec<[f64; 2]> = rows.iter().map(|&row| stay(data, row)).collect();

    let rise_in_each_draw = |step: &[f64]| -> Vec<f64> {
        let middle = step[0].midpoint(step[1]);
        let at_risk =
            rows.iter().zip(&stays).filter(|(_, [from, to])| *from < middle && middle <= *to);
        let subjects = representatives(data, &at_risk.map(|(&row, _)| row).collect::<Vec<_>>());
        let interval = grid.interval_of(middle);
        let mean_hazard = |draw: usize| {
            let share = |z: &Profile| {
                // `max` turns the NaN of a negative hazard into zero.
                let log = posterior.log_hazard_at(draw, &z.covariates, z.stratum, interval);
                z.weight * log.exp().max(0.0)
            };
            subjects.iter().map(share).sum::<f64>()
        };
        (0..count).map(|i| mean_hazard(i * total / count) * (step[1] - step[0])).collect()
    };
    let rises: Vec<Vec<f64>> = times.par_windows(2).map(rise_in_each_draw).collect();

    let mut band = Band { centre: vec![1.0], lower: vec![1.0], upper: vec![1.0] };
    let mut alive = vec![1.0; count];
    for rise in rises {
        alive.iter_mut().zip(rise).for_each(|(alive, rise)| *alive *= (-rise).exp());
        let (lower, upper) = credible_interval(&alive);
        band.centre.push(alive.iter().sum::<f64>() / count as f64);
        band.lower.push(lower);
        band.upper.push(upper);
    }
    (times, band)
}

/// When a row enters and leaves the risk set; a bracketed event counts at its middle.
pub(super) fn stay(data: &Dataset, row: usize) -> [f64; 2] {
    let row = data.observations()[row];
    [row.entry(), row.left().midpoint(row.last())]
}

/// Subjects whose weights sum to 1, which stand for `rows`. Each is the row at the middle of an
/// equal share of the total weight.
fn representatives(data: &Dataset, rows: &[usize]) -> Vec<Profile> {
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
            let covariates: Vec<f64> = data.covariates().iter().map(|column| column[row]).collect();
            let stratum = data.strata()[row] as usize;
            match subjects.last_mut() {
                Some(last) if last.covariates == covariates && last.stratum == stratum => {
                    last.weight += weight;
                }
                _ => subjects.push(Profile { covariates, stratum, weight }),
            }
        }
    }
    subjects
}
