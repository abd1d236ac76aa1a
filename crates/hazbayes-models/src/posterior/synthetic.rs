//! Made-up data and draws, for testing what is computed from a posterior.

use hazbayes_data::{Dataset, Effect, Grid, Grouping, Observation};
use hazbayes_mcmc::{Draws, Summary, exponential, normal, stream};

use crate::{ModelSpec, Parameter, Posterior, Power, Scales, Structure};

/// One model for each way of computing a hazard.
pub(crate) fn specs() -> Vec<ModelSpec> {
    let powers = [0.0, 1e-9, 0.25, 0.3, 0.5, 1.0].map(Power::Fixed).into_iter();
    let constant = |gamma| ModelSpec { gamma, ..Default::default() };
    let curves =
        |gamma| ModelSpec { effects: vec![Effect::Constant, Effect::Varying], ..constant(gamma) };
    let with_curves = [Power::Fixed(0.0), Power::Fixed(0.5), Power::Estimate].map(curves);
    powers.chain([Power::Estimate]).map(constant).chain(with_curves).collect()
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

/// [`data`] with offsets, and two crossed group terms: two halves, and `levels` with a slope.
pub(crate) fn grouped_data(levels: u32) -> Dataset {
    let wave = |phase: f64| (0..40).map(|i| (f64::from(i) + phase).cos()).collect::<Vec<_>>();
    let halves = Grouping::intercepts((0..40).map(|i| i % 2).collect()).unwrap();
    let sloped = Grouping::new((0..40).map(|i| i * levels / 40).collect(), true, vec![wave(1.0)]);
    let data = data().with_offsets(wave(0.0)).unwrap().with_grouping(halves).unwrap();
    data.with_grouping(sloped.unwrap()).unwrap()
}

/// Draws scattered by `spread` about a hazard of 0.6 and coefficients of 0.1. Their number fills
/// no whole number of vectors.
pub(crate) fn posterior(spec: ModelSpec, spread: f64) -> Posterior {
    posterior_of(&data(), spec, spread)
}

/// [`posterior`], for any data.
pub(crate) fn posterior_of(data: &Dataset, spec: ModelSpec, spread: f64) -> Posterior {
    let grid = Grid::new(vec![0.25, 0.5, 1.0, 1.5, 2.0, 3.0]).unwrap();
    let structure = Structure::new(spec, grid.clone(), Scales::new(data, &grid).unwrap());
    let mut rng = stream(2, &[]);
    let mut values = Vec::new();
    for parameter in structure.parameters() {
        values.extend((0..203).map(|draw| match parameter {
            Parameter::LogHazard(..) => -0.5 + 3.0 * spread * normal(&mut rng),
            Parameter::Gamma => f64::from(draw) / 202.0,
            Parameter::GroupSd(..) => (0.2 * normal(&mut rng)).exp(),
            Parameter::GroupCorrelation(..) => (0.5 + 0.3 * normal(&mut rng)).tanh(),
            Parameter::GroupEffect(..) => 0.7 * normal(&mut rng),
            _ => 0.1 + spread * normal(&mut rng),
        }));
    }
    let draws = Draws::new(1, 203, values).unwrap();
    let summaries = Summary::of_all(&draws);
    Posterior::new(structure, draws, summaries)
}

#[track_caller]
pub(crate) fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-8 * (1.0 + expected.abs()), "{found}, not {expected}");
}
