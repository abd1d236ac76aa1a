//! The density on unconstrained points: its gradient, its support, and its prior.

use hazbayes_data::{Dataset, Effect, Grid, of_cause};
use hazbayes_mcmc::{Gradient, LogDensity, Rng, mcse_mean, mean_and_variance, normal, stream};
use nalgebra::DMatrix;

use super::super::density::{Density, Evidence};
use super::super::latent::Approximation;
use super::super::{Iterations, Problem, arrange, run};
use super::{grouped, random_data};
use crate::constraint::Positivity;
use crate::likelihood::{Cause, Memory, Ranges, Rivals, Snapshot};
use crate::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, Model, ModelSpec, Parameter, Power,
    Priors, Sampler, Sampling, StepPrior,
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

/// Every other kind of term, at every kind of γ.
fn term_specs() -> Vec<ModelSpec> {
    let with = |coefficients| Priors { coefficients, ..Priors::default() };
    let curves = vec![Effect::Dynamic, Effect::Varying];
    let steps = Priors { step: StepPrior::InverseGamma { shape: 2.0, scale: 1.0 }, ..explicit() };
    let specs = [
        ModelSpec { effects: curves.clone(), ..ModelSpec::default() },
        ModelSpec { effects: curves, priors: steps, ..ModelSpec::default() },
        ModelSpec { effects: vec![Effect::Dynamic; 2], ..ModelSpec::default() },
        ModelSpec { smooths: Vec::from_iter(Some(0..2)), ..ModelSpec::default() },
        ModelSpec {
            priors: with(CoefficientPrior::Horseshoe { expected: 1.0 }),
            ..ModelSpec::default()
        },
        ModelSpec {
            priors: with(CoefficientPrior::StudentT { df: 3.0, mean: 0.2, scale: 0.5 }),
            ..ModelSpec::default()
        },
    ];
    let powers = [Power::Fixed(0.0), Power::Fixed(0.37), Power::Fixed(1.0), Power::Estimate];
    powers
        .into_iter()
        .flat_map(|gamma| specs.clone().map(|spec| ModelSpec { gamma, ..spec }))
        .collect()
}

/// Runs a test under each way of keeping hazards positive that the model may use.
fn with_density(data: &Dataset, spec: ModelSpec, mut test: impl FnMut(Density)) {
    let model = Model::new(data, Grid::new(vec![0.4, 1.0, 1.7]).unwrap(), spec).unwrap();
    let (patterns, counts) = arrange(&model);
    let problem = Problem::new(&model, &patterns, &counts);
    test(Density::new(&problem, problem.positivity, &problem.terms.layout));
    if problem.positivity == Positivity::ShrinkEffects && problem.terms.shape.is_empty() {
        test(Density::new(&problem, Positivity::RaiseBaseline, &problem.terms.layout));
    }
}

/// A point near the start, in which each dynamic curve has no jump at its second knot.
fn random_point(density: &mut Density, rng: &mut Rng) -> Vec<f64> {
    let mut point: Vec<f64> =
        density.transform.start().iter().map(|x| x + 0.35 * normal(rng)).collect();
    let dynamic = density.transform.problem.terms.curves.iter().filter(|curve| curve.has_jumps);
    dynamic.for_each(|curve| point[curve.steps.start + 1] = 0.0);
    point
}

#[test]
fn gradients_match_differences() {
    // The second covariate starts at 3, so that z = 0 lies well outside the data.
    let data = random_data(3, 70);
    let shifted =
        vec![data.covariates()[0].clone(), data.covariates()[1].iter().map(|z| z + 3.0).collect()];
    let far = Dataset::new(data.observations().to_vec(), shifted).unwrap();
    let five = far.clone().with_strata((0..70).map(|i| i % 5).collect()).unwrap();
    let exact =
        data.observations().iter().copied().enumerate().filter(|(_, row)| !row.is_bracketed());
    let matched = data.with_rows(exact).unwrap();
    let sets = (0..matched.rows() as u32).map(|i| i % 9).collect();
    let sets = [grouped(data.clone()), data, far, five, matched.with_strata(sets).unwrap()];
    let (mut rng, mut checked) = (stream(4, &[]), 0);
    for spec in specs().into_iter().chain(term_specs()) {
        for data in &sets {
            with_density(data, spec.clone(), |mut density| {
                let start = density.transform.start();
                assert!(density.log_density(&start).is_finite(), "{spec:?}");
                for _ in 0..5 {
                    let point = random_point(&mut density, &mut rng);
                    // Differences cannot resolve a point that is within rounding of a bound.
                    let has_horseshoe = density.transform.problem.terms.horseshoe.is_some();
                    let least = if has_horseshoe { -15.0 } else { -10.0 };
                    if density.transform.apply(&point) > least
                        && density.log_density(&point).is_finite()
                    {
                        checked += 1;
                        assert_gradient(&mut density, &point);
                    }
                }
            });
        }
    }
    assert!(checked > 1000, "only {checked} points were possible");
}

#[test]
fn series_and_factors_have_the_gradients_of_their_values() {
    let data = random_data(9, 400);
    let levels = (1..15).map(|level| (0..400).map(|i| f64::from(i % 17 == level)).collect());
    let columns = data.covariates().iter().cloned().chain(levels).collect();
    let with_factor = Dataset::new(data.observations().to_vec(), columns).unwrap();
    let levels = (1..160).map(|level| (0..400).map(|i| f64::from(i % 160 == level)).collect());
    let columns = data.covariates().iter().cloned().chain(levels).collect();
    let with_sparse_factor = Dataset::new(data.observations().to_vec(), columns).unwrap();
    let curve = ModelSpec { effects: vec![Effect::Dynamic], ..ModelSpec::default() };
    for (data, gamma, spec) in [
        (&with_sparse_factor, 0.0, ModelSpec::default()),
        (&with_factor, 0.0, ModelSpec::default()),
        (&data, 0.37, ModelSpec::default()),
        (&data, 0.5, curve),
    ] {
        let grid = Grid::new((1..40).map(|k| 0.05 * f64::from(k)).collect()).unwrap();
        let model =
            Model::new(data, grid, ModelSpec { gamma: Power::Fixed(gamma), ..spec }).unwrap();
        let (patterns, counts) = arrange(&model);
        assert_eq!(patterns.factors.len(), usize::from(gamma == 0.0));
        let problem = Problem::new(&model, &patterns, &counts);
        let mut density = Density::new(&problem, problem.positivity, &problem.terms.layout);
        let mut point: Vec<f64> =
            (1..=problem.terms.layout.dimension()).map(|i| 0.1 * (i as f64).sin()).collect();
        problem
            .terms
            .curves
            .iter()
            .for_each(|curve| point[curve.steps.start + 1..curve.steps.end].fill(0.0));
        assert_gradient(&mut density, &point);
    }
}

#[test]
fn the_gradient_is_finite_however_small_an_estimated_gamma_is() {
    let spec = ModelSpec { gamma: Power::Estimate, ..ModelSpec::default() };
    with_density(&random_data(3, 70), spec, |mut density| {
        let mut point = density.transform.start();
        let mut gradient = point.clone();
        for step in 0..30 {
            point[density.transform.problem.terms.gamma.unwrap()] = -0.2 * f64::from(step);
            assert!(density.gradient(&point, &mut gradient).is_finite());
            assert!(gradient.iter().all(|slope| slope.is_finite()), "{step}");
        }
    });
}

#[test]
fn leaving_out_rows_that_cannot_meet_the_constraint_changes_nothing() {
    let test = |mut by_all: Density| {
        let (mut centre, mut by_few) = (by_all.transform.start(), by_all.clone());
        let places = &by_all.transform.problem.terms.coefficients;
        (centre[places[0]], centre[places[1]]) = (0.5, -0.4);
        by_few.expect(1000, &centre);
        let (mut rng, mut gradients) = (stream(6, &[]), [centre.clone(), centre.clone()]);
        assert!(by_all.transform.apply(&centre) < 0.0, "the constraint must bind");
        for step in 0..200 {
            let size = 1e-3 * 1.035f64.powi(step);
            let point: Vec<f64> = centre.iter().map(|x| x + size * normal(&mut rng)).collect();
            let [all, few] = &mut gradients;
            assert_eq!(by_few.gradient(&point, few), by_all.gradient(&point, all));
            assert_eq!(few, all);
        }
    };
    for effects in [vec![], vec![Effect::Varying; 2]] {
        let spec = ModelSpec { gamma: Power::Fixed(1.0), effects, ..ModelSpec::default() };
        with_density(&random_data(5, 4000), spec, test);
    }
}

#[test]
fn the_default_prior_counts_a_rare_level_for_a_quarter_whichever_is_the_reference() {
    // Every row is at risk for as long, and the four levels have these shares of them.
    const SHARES: [f64; 4] = [0.01, 0.04, 0.3, 0.65];
    const EFFECTS: [f64; 4] = [-2.0, 1.0, 0.5, 0.0];
    let level = |row: usize| [1, 5, 35].partition_point(|&first| first <= row);
    let weights = SHARES.map(|share| share.max(0.25));
    let mean = hazbayes_mcmc::dot(&weights, &EFFECTS) / weights.iter().sum::<f64>();
    let squares = hazbayes_mcmc::dot(&weights, &EFFECTS.map(|effect| (effect - mean).powi(2)));
    for (reference, origin) in EFFECTS.into_iter().enumerate() {
        let others = || (0..4).filter(move |&own| own != reference);
        let column = |own| (0..100).map(|row| f64::from(level(row) == own)).collect();
        let rows = vec![hazbayes_data::Observation::followed(0.0, 1.0, true).unwrap(); 100];
        let data = Dataset::new(rows, others().map(column).collect()).unwrap();
        let model = Model::new(&data, Grid::new(vec![]).unwrap(), ModelSpec::default()).unwrap();
        let scaled =
            |(j, own): (usize, usize)| (EFFECTS[own] - origin) * model.structure.scales.sd(j);
        let b: Vec<f64> = others().enumerate().map(scaled).collect();
        let found = model.priors.coefficients.log_density(&b, 0.0, &mut []);
        assert!((found + 0.5 * squares / 2.5f64.powi(2)).abs() < 1e-12, "{reference}");
    }
}

#[test]
fn the_taylor_series_is_within_its_tolerance_near_and_far() {
    let data = random_data(5, 4000);
    let offsets = (0..4000).map(|i| f64::from(i % 4) * 0.3).collect();
    let data = data.with_offsets(offsets).unwrap();
    let model = Model::new(&data, Grid::with_intervals(&data, 12).unwrap(), ModelSpec::default());
    let model = model.unwrap();
    let (patterns, counts) = arrange(&model);
    let problem = Problem::new(&model, &patterns, &counts);
    let mut by_rows = Density::new(&problem, problem.positivity, &problem.terms.layout);
    let (mut centre, mut by_series) = (by_rows.transform.start(), by_rows.clone());
    centre[0] = 0.3;
    by_series.expect(100_000, &centre);
    assert!(by_series.cost() < by_rows.cost());
    let mut rng = stream(6, &[]);
    let errors = (0..200).map(|step| {
        let size = 1e-3 * 1.035f64.powi(step);
        let point: Vec<f64> = centre.iter().map(|x| x + size * normal(&mut rng)).collect();
        if step % 20 == 0 && size < 0.1 {
            assert_gradient(&mut by_series, &point);
        }
        (by_series.log_density(&point) - by_rows.log_density(&point)).abs()
    });
    let largest = errors.fold(0.0, f64::max);
    assert!(1e-9 < largest && largest < 1e-4, "{largest}");
}

#[test]
fn a_cause_s_gradient_allows_for_its_rivals_and_their_memory_changes_no_value() {
    let data = grouped(random_data(2, 90));
    let of = |cause: usize| {
        let rows = data.observations().iter().enumerate();
        data.with_rows(rows.map(|(i, row)| (i, of_cause(row, i % 2 == cause, 1.0)))).unwrap()
    };
    let (sets, cuts) = ([of(0), of(1)], [vec![0.5, 1.3], vec![0.9]]);
    let models = [0, 1].map(|c| {
        let (gamma, effects) = (Power::Fixed([0.0, 0.4][c]), vec![Effect::Varying]);
        let spec = ModelSpec { gamma, effects, ..ModelSpec::default() };
        Model::new(&sets[c], Grid::new(cuts[c].clone()).unwrap(), spec).unwrap()
    });
    let problems = models.each_ref().map(|model| {
        let (patterns, counts) = arrange(model);
        Problem::new(model, &patterns, &counts)
    });
    let ranges = Ranges::new(&models.each_ref().map(|model| (model.data, &model.structure.grid)));
    let causes = [0, 1].map(|c| {
        let Problem { structure, origin, terms, .. } = &problems[c];
        Cause::new(&ranges, c, &sets[c], (structure, origin), &terms.group_effects())
    });
    let mut densities =
        problems.each_ref().map(|own| Density::new(own, own.positivity, &own.terms.layout));
    let point: Vec<f64> = (1..200).map(|i| 0.1 * f64::from(i).sin()).collect();
    let snapshots = densities.each_mut().map(|Density { transform, .. }| {
        transform.apply(&point[..transform.parameters.len()]);
        Snapshot::new(&transform.state, &transform.parameters)
    });
    let points = problems.each_ref().map(|own| &point[..own.terms.layout.dimension()]);
    for (c, density) in densities.iter_mut().enumerate() {
        density.compete(Rivals::new(&causes, c, snapshots.to_vec()));
        assert_gradient(density, points[c]);
    }

    let (mut snapshots, memory) = (snapshots, Memory::default());
    for turn in 0..6 {
        let c = turn % 2;
        let mut forgetful = densities[c].clone();
        forgetful.compete(Rivals::new(&causes, c, snapshots.to_vec()));
        densities[c].rivals.as_mut().unwrap().set_others(&snapshots, &memory);
        // A turn begins where the cause's last one ended.
        for size in [turn / 2, turn / 2 + 1] {
            let at: Vec<f64> = points[c].iter().map(|x| x * (1.0 + 0.1 * size as f64)).collect();
            assert_eq!(densities[c].log_density(&at), forgetful.log_density(&at));
        }
        snapshots[c].set(&densities[c].transform.state, &densities[c].transform.parameters);
    }
}

#[track_caller]
fn assert_gradient(density: &mut Density, point: &[f64]) {
    let mut gradient = vec![0.0; point.len()];
    density.gradient(point, &mut gradient);
    for (i, slope) in gradient.into_iter().enumerate().filter(|&(i, _)| point[i] != 0.0) {
        let [below, above] = [-1e-6, 1e-6].map(|step| {
            let mut moved = point.to_vec();
            moved[i] += step;
            density.log_density(&moved)
        });
        let (expected, spec) = ((above - below) / 2e-6, &density.transform.problem.structure.spec);
        let is_close = (slope - expected).abs() < 0.01 + 1e-3 * slope.abs();
        assert!(is_close, "{i} of {}: {slope}, not {expected}, under {spec:?}", point.len());
    }
}

#[test]
fn the_transform_s_jacobian_is_the_determinant_of_its_derivative() {
    let (data, mut rng, mut bent) = (random_data(7, 64), stream(8, &[]), 0);
    let grouped = grouped(data.clone());
    let plain = specs().into_iter().map(|spec| (&data, spec));
    for (data, spec) in plain.chain(term_specs().into_iter().map(|spec| (&grouped, spec))) {
        with_density(data, spec.clone(), |mut density| {
            for _ in 0..8 {
                let (point, transform) =
                    (random_point(&mut density, &mut rng), &mut density.transform);
                let log_jacobian = transform.apply(&point);
                if log_jacobian < -10.0 {
                    continue;
                }
                bent += usize::from(log_jacobian < -0.1);
                let free: Vec<usize> = (0..point.len()).filter(|&i| point[i] != 0.0).collect();
                let mut derivative = DMatrix::zeros(free.len(), free.len());
                for (column, step) in (0..free.len()).flat_map(|j| [(j, 1e-6), (j, -1e-6)]) {
                    let mut moved = point.clone();
                    moved[free[column]] += step;
                    transform.apply(&moved);
                    for (row, &i) in free.iter().enumerate() {
                        derivative[(row, column)] += transform.parameters[i] / (2.0 * step);
                    }
                }
                let determinant: f64 = derivative.determinant();
                assert!((determinant.abs().ln() - log_jacobian).abs() < 1e-3, "{spec:?}");
            }
        });
    }
    assert!(bent > 200, "only {bent} points were near a bound");
}

#[test]
fn no_draw_breaks_a_constraint_or_a_bound() {
    let data = random_data(5, 25);
    for (spec, sampler) in specs()
        .into_iter()
        .chain(term_specs())
        .zip([Sampler::Auto, Sampler::Arms, Sampler::Auto].into_iter().cycle())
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
    let curves = vec![Effect::Dynamic, Effect::Varying];
    for (priors, effects) in [
        (Priors::default(), curves),
        (Priors::default(), vec![]),
        (centred, vec![]),
        (bounded, vec![]),
    ] {
        let spec = ModelSpec { gamma: Power::Estimate, priors, effects, ..ModelSpec::default() };
        let model = Model::new(&data, Grid::new(vec![0.4, 1.0, 1.7]).unwrap(), spec).unwrap();
        let ((patterns, counts), parameters) = (arrange(&model), model.structure.parameters());
        let problem = Problem::new(&model, &patterns, &counts);
        let ignore_data = |density: &mut Density| density.evidence = Evidence::Nothing;
        let approximation =
            Approximation::new(&problem, &Sampling::default(), &ignore_data, &()).unwrap();
        let sampling = Sampling { draws: Some(4000), warmup: Some(500), ..Sampling::default() };
        let start = |rng: &mut Rng| approximation.chain(&parameters, rng);
        let draws =
            run(&[&model.structure], start, Iterations::after(0), &sampling, &()).unwrap().draws;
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
    }
}
