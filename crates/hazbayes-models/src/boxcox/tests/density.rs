//! The density on unconstrained points: its gradient, its support, and its prior.

use hazbayes_data::{Dataset, Grid};
use hazbayes_mcmc::{Gradient, LogDensity, Method, mcse_mean, mean_and_variance, normal, stream};

use nalgebra::DMatrix;

use super::super::density::Density;
use super::super::problem::{Problem, Walls};
use super::super::{fit, run};
use super::random_data;
use crate::patterns::Patterns;
use crate::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, Model, ModelSpec, Parameter, Power,
    Priors, Sampler, Sampling,
};

fn explicit() -> Priors {
    Priors {
        baseline: BaselinePrior::Gamma { shape: 1.5, rate: 2.0 },
        coefficients: CoefficientPrior::Normal { mean: 0.1, sd: 0.8 },
        ..Priors::default()
    }
}

/// Every kind of wall, at every kind of γ.
fn specs() -> Vec<ModelSpec> {
    let bounded = |priors: Priors| Priors {
        baseline_bounds: Bounds::at_least(0.2),
        coefficient_bounds: vec![
            Bounds::at_least(0.0),
            Bounds { lower: Some(-0.5), upper: Some(0.2) },
        ],
        ..priors
    };
    let mut specs = Vec::new();
    for gamma in
        [0.0, 1e-9, 0.25, 0.37, 0.5, 1.0].map(Power::Fixed).into_iter().chain([Power::Estimate])
    {
        for priors in
            [Priors::default(), explicit(), bounded(explicit()), bounded(Priors::default())]
        {
            for constraint in [Constraint::AtRisk, Constraint::All] {
                specs.push(ModelSpec {
                    gamma,
                    constraint,
                    priors: priors.clone(),
                    ..ModelSpec::default()
                });
            }
        }
    }
    specs
}

/// Runs a test under each kind of wall that the model may use.
fn with_density(data: &Dataset, spec: ModelSpec, mut test: impl FnMut(&Model, Density)) {
    let model = Model::new(data, Grid::new(vec![0.4, 1.0, 1.7]).unwrap(), spec).unwrap();
    let problem =
        Problem::new(&model.structure, &model.priors, &Patterns::new(data, &model.structure));
    test(&model, Density::new(&problem, problem.walls));
    if problem.walls == Walls::Shrink {
        test(&model, Density::new(&problem, Walls::Lift));
    }
}

#[test]
fn gradients_match_differences() {
    // The second covariate starts at 3, so that z = 0 lies well outside the data.
    let data = random_data(3, 60);
    let shifted =
        vec![data.covariates()[0].clone(), data.covariates()[1].iter().map(|z| z + 3.0).collect()];
    let far = Dataset::new(data.observations().to_vec(), shifted).unwrap();
    let five = far.clone().with_strata((0..60).map(|i| i % 5).collect()).unwrap();
    let (mut rng, mut checked) = (stream(4, &[]), 0);
    for (data, spec) in
        specs().into_iter().flat_map(|spec| [&data, &far, &five].map(|data| (data, spec.clone())))
    {
        with_density(data, spec.clone(), |_, mut density| {
            let start = density.chart.start();
            assert!(density.log_density(&start).is_finite(), "{spec:?}");
            for _ in 0..10 {
                let point: Vec<f64> = start.iter().map(|x| x + 0.35 * normal(&mut rng)).collect();
                let mut gradient = vec![0.0; point.len()];
                // Differences cannot resolve a point that is within rounding of a wall.
                if density.chart.locate(&point) < -10.0
                    || !density.gradient(&point, &mut gradient).is_finite()
                {
                    continue;
                }
                checked += 1;
                for (i, slope) in gradient.into_iter().enumerate() {
                    let [below, above] = [-1e-6, 1e-6].map(|step| {
                        let mut moved = point.clone();
                        moved[i] += step;
                        density.log_density(&moved)
                    });
                    let expected = (above - below) / 2e-6;
                    assert!(
                        (slope - expected).abs() < 0.01 + 1e-3 * slope.abs(),
                        "{i}: {slope}, not {expected}, under {spec:?}"
                    );
                }
            }
        });
    }
    assert!(checked > 700, "only {checked} points were possible");
}

#[test]
fn the_chart_s_jacobian_is_the_determinant_of_its_derivative() {
    let (data, mut rng, mut bent) = (random_data(7, 40), stream(8, &[]), 0);
    for spec in specs() {
        with_density(&data, spec.clone(), |_, Density { mut chart, .. }| {
            let start = chart.start();
            let size = start.len() - usize::from(chart.holds_walk());
            for _ in 0..10 {
                let point: Vec<f64> = start.iter().map(|x| x + 0.35 * normal(&mut rng)).collect();
                let log_jacobian = chart.locate(&point);
                if log_jacobian < -10.0 {
                    continue;
                }
                bent += usize::from(log_jacobian < -0.1);
                let mut parameter = |i: usize, moved: usize, step: f64| {
                    let mut point = point.clone();
                    point[moved] += step;
                    chart.locate(&point);
                    let levels = chart.state.cells.iter().map(|cell| cell.log_hazard);
                    levels
                        .chain(chart.state.coefficients.iter().copied())
                        .nth(i)
                        .unwrap_or(chart.state.gamma)
                };
                let derivative = DMatrix::from_fn(size, size, |i, j| {
                    (parameter(i, j, 1e-6) - parameter(i, j, -1e-6)) / 2e-6
                });
                assert!((derivative.determinant().ln() - log_jacobian).abs() < 1e-3, "{spec:?}");
            }
        });
    }
    assert!(bent > 200, "only {bent} points were near a wall");
}

#[test]
fn no_draw_breaks_a_constraint_or_a_bound() {
    let data = random_data(5, 25);
    for (spec, sampler) in
        specs().into_iter().zip([Sampler::Auto, Sampler::Arms, Sampler::Auto].into_iter().cycle())
    {
        let model = Model::new(&data, Grid::new(vec![0.4, 1.0]).unwrap(), spec.clone()).unwrap();
        let sampling = Sampling {
            sampler,
            chains: 1,
            warmup: Some(40),
            draws: Some(100),
            ..Sampling::default()
        };
        let posterior = model.sample(&sampling, &()).unwrap();
        for (i, row) in data.observations().iter().enumerate() {
            let (z, stratum) =
                ([data.covariates()[0][i], data.covariates()[1][i]], data.strata()[i] as usize);
            let intervals = if spec.constraint == Constraint::All {
                0..3
            } else {
                model.structure.grid.touched(row)
            };
            for k in intervals {
                assert!(
                    (0..100).all(|draw| posterior.log_hazard_at(draw, &z, stratum, k).is_finite()),
                    "{spec:?}"
                );
            }
        }
        for (j, bounds) in spec.priors.coefficient_bounds.iter().enumerate() {
            let (lower, upper) = bounds.ends();
            assert!(
                posterior
                    .coefficient(j, 0)
                    .iter()
                    .all(|beta| (lower - 1e-12..=upper + 1e-12).contains(beta))
            );
            assert!(
                posterior.baseline_hazard(j, 2).iter().all(|&lambda| lambda >= 0.2),
                "{spec:?}"
            );
        }
    }
}

#[test]
fn without_the_likelihood_gamma_follows_its_induced_prior() {
    const BINS: usize = 4;
    const REPEATS: u64 = 8;
    let data = random_data(6, 30);
    let centred =
        Priors { coefficients: CoefficientPrior::Normal { mean: 0.0, sd: 2.0 }, ..explicit() };
    let bounded = Priors { coefficient_bounds: vec![Bounds::at_least(0.0)], ..explicit() };
    for priors in [Priors::default(), centred, bounded] {
        let spec = ModelSpec { gamma: Power::Estimate, priors, ..ModelSpec::default() };
        with_density(&data, spec, |model, mut density| {
            density.uses_data = false;
            let sampling = Sampling { draws: Some(4000), warmup: Some(500), ..Sampling::default() };
            let draws = run(model, &fit(density, &()).unwrap(), Method::Nuts, &sampling, &())
                .unwrap()
                .draws;
            let column =
                model.structure.parameters().iter().position(|&p| p == Parameter::Gamma).unwrap();
            let shown: Vec<Vec<f64>> =
                (0..REPEATS).map(|seed| model.induced_gamma_prior(BINS, seed).unwrap()).collect();
            for bin in 0..BINS {
                let inside: Vec<f64> = draws
                    .column(column)
                    .iter()
                    .map(|g| f64::from((g * BINS as f64) as usize == bin))
                    .collect();
                let (expected, variance) =
                    mean_and_variance(&shown.iter().map(|prior| prior[bin]).collect::<Vec<_>>());
                let (found, error) = (
                    mean_and_variance(&inside).0,
                    mcse_mean(&inside, 4).hypot((variance / REPEATS as f64).sqrt()),
                );
                assert!(
                    (found - expected).abs() < 4.0 * error,
                    "bin {bin}: {found} ± {error}, not {expected}"
                );
            }
        });
    }
}
