use hazbayes_data::{Dataset, Observation, of_cause};
use hazbayes_mcmc::{Rng, normal, stream};
use nalgebra::DMatrix;
use proptest::prelude::*;
use rand::RngExt;

use super::occupancy::{CHUNK, Occupancy, values};
use crate::posterior::synthetic::{assert_close, data, posterior, specs};
use crate::{Posterior, competing_criteria, row_log_likelihood};

/// Each transition's hazard in each draw, of about the size `exp(log_size)`.
fn hazards(transitions: usize, log_size: f64, spread: f64, rng: &mut Rng) -> Vec<Vec<f64>> {
    let mut one = || (0..CHUNK).map(|_| (log_size + spread * normal(rng)).exp()).collect();
    (0..transitions).map(|_| one()).collect()
}

fn advance(occupancy: &mut Occupancy, hazards: &[Vec<f64>], width: f64) {
    for (transition, hazard) in hazards.iter().enumerate() {
        occupancy.set_hazard(transition, hazard);
    }
    occupancy.advance(width);
}

/// `exp(matrix)`, by 2²⁰ steps of the classical Runge-Kutta method.
fn exponential(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    let (step, one) = (matrix / 2f64.powi(20), DMatrix::identity(matrix.nrows(), matrix.nrows()));
    let first = [4.0, 3.0, 2.0, 1.0].iter().fold(one.clone(), |sum, n| &one + &step * sum / *n);
    (0..20).fold(first, |power, _| &power * &power)
}

#[test]
fn steps_solve_the_forward_equations() {
    let competing = vec![[0, 1], [0, 2], [0, 3]];
    let with_recovery = vec![[0, 1], [1, 0], [0, 2], [1, 2], [1, 3]];
    let rng = &mut stream(1, &[]);
    for (ends, log_size) in [competing, with_recovery]
        .iter()
        .flat_map(|ends| [-9.0, -5.0, -3.0, 0.0, 3.0].map(|log_size| (ends, log_size)))
    {
        let steps = [0.7, 1.1].map(|width| (hazards(ends.len(), log_size, 0.4, rng), width));
        let mut occupancy = Occupancy::new(4, ends.clone(), true);
        occupancy.start_in(0);
        steps.iter().for_each(|(hazards, width)| advance(&mut occupancy, hazards, *width));
        for draw in [0, 77, CHUNK - 1] {
            // Four more equations say that time in a state grows by its probability.
            let mut solution = DMatrix::<f64>::identity(8, 8);
            for (hazards, width) in &steps {
                let mut rates = DMatrix::from_fn(8, 8, |i, j| f64::from(j == i + 4));
                for (hazard, &[from, to]) in hazards.iter().zip(ends) {
                    rates[(from, to)] += hazard[draw];
                    rates[(from, from)] -= hazard[draw];
                }
                solution *= exponential(&(rates * *width));
            }
            for (j, column) in occupancy.probability.iter().chain(&occupancy.time).enumerate() {
                assert_close(values(column).nth(draw).unwrap(), solution[(0, j)]);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn probabilities_sum_to_one_in_every_draw(
        seed: u64,
        states in 2..6usize,
        log_size in -12.0..12.0,
        spread in prop_oneof![0.0..3.0, Just(400.0)],
        is_competing: bool,
    ) {
        let rng = &mut stream(seed, &[]);
        let sources = if is_competing { 1 } else { states };
        let pairs = (0..sources).flat_map(|from| (0..states).map(move |to| [from, to]));
        let ends: Vec<_> = pairs.filter(|[from, to]| from != to && rng.random_bool(0.7)).collect();
        let mut occupancy = Occupancy::new(states, ends.clone(), true);
        occupancy.start_in(0);
        for _ in 0..4 {
            advance(&mut occupancy, &hazards(ends.len(), log_size, spread, rng), 0.5);
        }
        for (columns, total) in [(&occupancy.probability, 1.0), (&occupancy.time, 2.0)] {
            for draw in 0..CHUNK {
                let parts = columns.iter().map(|column| values(column).nth(draw).unwrap());
                prop_assert!(parts.clone().all(|part| part > -1e-10));
                prop_assert!((parts.sum::<f64>() - total).abs() < 1e-12);
            }
        }
    }
}

/// The rows, with their events shared between two causes.
fn two_causes() -> [Dataset; 2] {
    let all = data();
    [0, 1].map(|cause| {
        let observe = |(row, seen)| (row, of_cause(seen, row / 4 % 2 == cause, 1.0));
        all.with_rows(all.observations().iter().enumerate().map(observe)).unwrap()
    })
}

/// A row's joint likelihood, by Simpson's rule over the time of an event between visits.
fn likelihood(causes: &[(&Posterior, &Dataset)], row: usize, draw: usize) -> f64 {
    const PANELS: usize = 16;
    let grid = &causes[0].0.structure().grid;
    let own = |cause: usize, seen: &Observation| {
        let (posterior, data) = causes[cause];
        let z: Vec<f64> = data.covariates().iter().map(|column| column[row]).collect();
        let stratum = data.strata()[row] as usize;
        row_log_likelihood(seen, grid, |k| posterior.log_hazard_at(draw, &z, stratum, k)).exp()
    };
    let recorded = |cause: usize| causes[cause].1.observations()[row];
    let Some(struck) = (0..2).find(|&cause| recorded(cause).is_bracketed()) else {
        return own(0, &recorded(0)) * own(1, &recorded(1));
    };
    let seen = recorded(struck);
    let density = |time: f64| {
        let at = |cause| Observation::followed(seen.entry(), time, cause == struck).unwrap();
        own(0, &at(0)) * own(1, &at(1))
    };
    let over_interval = |k: usize| {
        let (start, end) = (grid.start(k).max(seen.left()), grid.end(k).min(seen.right()));
        let step = (end - start) / PANELS as f64;
        let at = |place: f64| density((start + place * step).clamp(start.next_up(), end));
        let panel = |i: f64| (at(i) + 4.0 * at(i + 0.5) + at(i + 1.0)) * step / 6.0;
        (0..PANELS).map(|i| panel(i as f64)).sum::<f64>()
    };
    grid.span(seen.left(), seen.right()).map(over_interval).sum()
}

#[test]
fn criteria_of_competing_causes_rest_on_the_joint_likelihood() {
    let (data, specs) = (two_causes(), specs());
    let posteriors = [3, 7].map(|spec| posterior(specs[spec].clone(), 0.03));
    let causes: Vec<_> = posteriors.iter().zip(&data).collect();
    let (found, draws) = (competing_criteria(&causes, &()).unwrap(), posteriors[0].draws().total());
    for (row, subject) in found.pointwise.iter().enumerate() {
        let inverses: f64 = (0..draws).map(|draw| likelihood(&causes, row, draw).recip()).sum();
        let expected = (draws as f64 / inverses).ln();
        assert!((subject.log_cpo - expected).abs() < 1e-5, "{row}: {subject:?}, not {expected}");
    }
    // The draws hardly vary, so the likelihood at their mean hazard is near its own mean.
    assert!(found.p_dic.abs() < 1.0, "{}", found.p_dic);
}
