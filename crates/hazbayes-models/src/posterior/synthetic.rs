//! Made-up data and draws, for testing what is computed from a posterior.

use hazbayes_data::{Dataset, Effect, Grid, Observation};
use hazbayes_mcmc::{Draws, exponential, normal, stream};

use crate::{ModelSpec, Parameter, Posterior, Power, Scales, Structure};

/// One model for each way of computing a hazard.
pub(crate) fn specs() -> Vec<ModelSpec> {
    let powers = [0.0, 1e-9, 0.25, 0.3, 0.5, 1.0].map(Power::Fixed).into_iter();
    let curves =
        ModelSpec { effects: vec![Effect::Constant, Effect::Varying], ..Default::default() };
    let constant = |gamma| ModelSpec { gamma, ..Default::default() };
    powers.chain([Power::Estimate]).map(constant).chain([curves]).collect()
}

/// Forty rows of every kind in two strata, some with late entry and some with no exposure.
pub(crate) fn data() -> Dataset {
    let mut rng = stream(1, &[]);
    let rows = (0..40).map(|i| {
        let entry = if i % 3 == 0 { 0.0 } else { 0.3 * exponential(&mut rng) };
        let left = entry + if i % 7 == 0 { 0.0 } else { 1.5 * exponential(&mut rng) };
        let width = [0.0, f64::INFINITY, exponential(&mut rng), 1e-9][i % 4];
        Observation::interval(entry, left, left + width).unwrap()
    });
    let rows = rows.collect();
    let covariates = vec![
        (0..40).map(|i| 2000.0 + f64::from(i).sin()).collect(),
        (0..40).map(|i| f64::from(i % 5 < 2)).collect(),
    ];
    let strata = (0..40).map(|i| i / 20).collect();
    Dataset::new(rows, covariates).unwrap().with_strata(strata).unwrap()
}

/// Draws scattered by `spread` about a hazard of 0.6 and coefficients of 0.1. Their number fills
/// no whole number of vectors.
pub(crate) fn posterior(spec: ModelSpec, spread: f64) -> Posterior {
    let grid = Grid::new(vec![0.25, 0.5, 1.0, 1.5, 2.0, 3.0]).unwrap();
    let structure = Structure { spec, scales: Scales::new(&data(), &grid).unwrap(), grid };
    let mut rng = stream(2, &[]);
    let mut values = Vec::new();
    for parameter in structure.parameters() {
        values.extend((0..203).map(|draw| match parameter {
            Parameter::LogHazard(..) => -0.5 + 3.0 * spread * normal(&mut rng),
            Parameter::Gamma => f64::from(draw) / 202.0,
            _ => 0.1 + spread * normal(&mut rng),
        }));
    }
    Posterior::from_parts(structure, Draws::new(1, 203, values).unwrap()).unwrap()
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-8 * (1.0 + expected.abs()), "{found}, not {expected}");
}
