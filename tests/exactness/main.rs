//! Whole posteriors against answers that share no code with the samplers. Tolerances are four
//! Monte Carlo standard errors unless a test says otherwise.

mod allocation;
mod calibration;
mod causes;
mod defaults;
mod dynamic;
mod quadrature;
mod sparse;
mod terms;

use hazbayes_data::{Dataset, Grid, Observation};
use hazbayes_mcmc::{mcse_mean, mean_and_variance, stream};
use hazbayes_models::{Model, ModelSpec, Posterior, Sampler, Sampling};
use hazbayes_study::{Design, Simulator};

const CHAINS: usize = 4;
const SAMPLERS: [Sampler; 2] = [Sampler::Auto, Sampler::Arms];
const BOX_COX_STUDY: &str = include_str!("../../studies/box-cox.toml");
const THREE_COVARIATE_STUDY: &str = include_str!("../../studies/three-covariate.toml");

fn sample(
    data: &Dataset,
    cuts: &[f64],
    spec: &ModelSpec,
    sampler: Sampler,
    draws: usize,
) -> Posterior {
    let model = Model::new(data, Grid::new(cuts.to_vec()).unwrap(), spec.clone()).unwrap();
    model
        .sample(
            &Sampling { sampler, chains: CHAINS, draws: Some(draws), ..Sampling::default() },
            &(),
        )
        .unwrap()
}

fn sample_by_default(data: &Dataset, spec: &ModelSpec) -> Posterior {
    let model = Model::new(data, Grid::from_data(data), spec.clone()).unwrap();
    let posterior = model.sample(&Sampling::default(), &()).unwrap();
    assert!(posterior.converged(), "{:?}", posterior.worst_unconverged());
    posterior
}

/// A mean and its Monte Carlo standard error.
fn estimate(draws: &[f64]) -> (f64, f64) {
    let ((mean, variance), error) = (mean_and_variance(draws), mcse_mean(draws, CHAINS));
    assert!(error < 0.1 * variance.sqrt(), "the chains hardly moved");
    (mean, error)
}

#[track_caller]
fn assert_agree((found, error): (f64, f64), (expected, other_error): (f64, f64), what: &str) {
    let error = error.hypot(other_error);
    assert!((found - expected).abs() < 4.0 * error, "{what}: {found} ± {error}, not {expected}");
}

/// Rows of entry, left end, right end and one covariate.
fn dataset(rows: &[[f64; 4]]) -> Dataset {
    let observations =
        rows.iter().map(|row| Observation::interval(row[0], row[1], row[2]).unwrap());
    Dataset::new(observations.collect(), vec![rows.iter().map(|row| row[3]).collect()]).unwrap()
}

fn simulate(simulator: &Simulator, size: usize, seed: u64) -> Dataset {
    let cohort = simulator.simulate(size, &mut stream(seed, &[])).unwrap();
    Dataset::new(
        cohort.observations,
        cohort.covariates.into_iter().map(|(_, column)| column).collect(),
    )
    .unwrap()
}

fn simulator(design: &str) -> Simulator {
    Simulator::new(Design::from_toml(design).unwrap()).unwrap()
}

/// The same data in another time unit, with every covariate moved to `origin + scale · z`.
fn converted(data: &Dataset, unit: f64, origin: f64, scale: f64) -> Dataset {
    let rows = data.observations().iter().map(|row| {
        Observation::interval(row.entry() * unit, row.left() * unit, row.right() * unit).unwrap()
    });
    let covariates =
        data.covariates().iter().map(|column| column.iter().map(|z| origin + scale * z).collect());
    Dataset::new(rows.collect(), covariates.collect()).unwrap()
}
