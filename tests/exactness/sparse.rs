//! Models whose structure makes their posterior a product of small integrals.

use hazbayes_data::{Dataset, Grid, Observation};
use hazbayes_models::{CoefficientPrior, Constraint, ModelSpec, Priors, Sampler};

use crate::quadrature::{PRIOR_MEAN, RATE, SHAPE, spec};
use crate::terms::{Means, bell, midpoints};
use crate::{sample, simulate, simulator};

#[test]
fn matched_pairs_have_the_posterior_of_a_conditional_logistic_model() {
    // In each pair the first row fails first. Every third pair's other row left before that.
    let differences: Vec<f64> = (0..24).map(|i| f64::from(i).sin() + 0.4).collect();
    let rows = (0..48).map(|i| {
        let pair = f64::from(i / 2);
        let exit = [1.0, if i / 2 % 3 == 0 { 0.5 } else { 2.0 }][i as usize % 2];
        Observation::followed(0.0, pair + exit, i % 2 == 0).unwrap()
    });
    let x = differences.iter().zip(0..).flat_map(|(x, i)| [x + f64::from(i), f64::from(i)]);
    let data = Dataset::new(rows.collect(), vec![x.collect()]).unwrap();
    let data = data.with_strata((0..48).map(|i| i / 2).collect()).unwrap();
    let coefficients = CoefficientPrior::Normal { mean: 0.0, sd: 2.0 };
    let spec =
        ModelSpec { priors: Priors { coefficients, ..Priors::default() }, ..Default::default() };

    let mut exact = Means::new();
    for beta in midpoints((-6.0, 10.0), 400) {
        let informative = differences.iter().enumerate().filter(|(pair, _)| pair % 3 > 0);
        let fit: f64 = informative.map(|(_, x)| 1.0 / (1.0 + (-beta * x).exp())).product();
        exact.add(bell(beta, 2.0) * fit, [beta, beta * beta]);
    }
    let posterior = sample(&data, &[], &spec, Sampler::Auto, 4000);
    assert!(posterior.structure().conditional);
    let beta = posterior.coefficient(0, 0);
    exact.assert_match([beta.to_vec(), beta.iter().map(|beta| beta * beta).collect()], "β");
}

#[test]
fn the_levels_of_a_large_factor_are_independent_given_the_baseline() {
    // The larger has a diagonal block of its own.
    [20, 160].into_iter().for_each(check_factor);
}

fn check_factor(count: usize) {
    // Level 0 is the reference. Each level has two rows, with up to two events.
    let (time, events) = (|level: usize| 0.3 + 0.1 * (level % 20) as f64, |level: usize| level % 3);
    let row = |i: usize| Observation::followed(0.0, time(i / 2), i % 2 < events(i / 2)).unwrap();
    let column = |level| (0..2 * count).map(|i| f64::from(i / 2 == level)).collect();
    let data = Dataset::new((0..2 * count).map(row).collect(), (1..count).map(column).collect());

    let fit = |level: usize, hazard: f64| {
        hazard.powi(events(level) as i32) * (-2.0 * time(level) * hazard).exp()
    };
    let mut exact = Means::new();
    for lambda in midpoints((0.0, 3.0), 400) {
        let integrate = |level: usize| {
            let mut own = Means::new();
            for beta in midpoints((-6.0, 6.0), 60) {
                own.add(bell(beta - PRIOR_MEAN, 1.0) * fit(level, lambda * beta.exp()), [beta]);
            }
            own
        };
        let levels: Vec<_> = (1..count).map(integrate).collect();
        let prior = lambda.powf(SHAPE - 1.0) * (-RATE * lambda).exp();
        let density = fit(0, lambda) * levels.iter().map(|own| own.total).product::<f64>();
        let [first, last] = [0, count - 2].map(|j| levels[j].sums[0] / levels[j].total);
        exact.add(prior * density, [lambda, first, last]);
    }
    let posterior = sample(&data.unwrap(), &[], &spec(0.0, Constraint::All), Sampler::Auto, 4000);
    let [first, last] = [0, count - 2].map(|j| posterior.coefficient(j, 0).to_vec());
    exact.assert_match([posterior.baseline_hazard(0, 0), first, last], "a factor");
}

#[test]
fn a_large_factor_mixes_between_visits() {
    let design = "replications = 2\nsample_sizes = [4000]\nbaseline = { scale = 1, power = 1 }\n\
                  end = 2\nvisits = { gap = { uniform = [0.1, 0.6] } }";
    let rows = simulate(&simulator(design), 4000, 1).observations().to_vec();
    let column = |level| (0..4000).map(|i| f64::from(i % 200 == level)).collect();
    let data = Dataset::new(rows, (1..200).map(column).collect()).unwrap();
    let cuts = Grid::from_data(&data).cuts().to_vec();
    let posterior = sample(&data, &cuts, &ModelSpec::default(), Sampler::Auto, 250);
    let ess = posterior.coefficient_summary(0, 0).ess_bulk;
    assert!(ess > 400.0, "{ess}");
}
