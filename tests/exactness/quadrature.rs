//! The Box-Cox posterior with one coefficient and two intervals, by the midpoint rule.

use hazbayes_models::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, ModelSpec, Power, Priors, Sampler,
};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::{
    BOX_COX_STUDY, SAMPLERS, assert_agree, dataset, estimate, sample, simulate, simulator,
};

pub const INF: f64 = f64::INFINITY;
pub const CUT: f64 = 1.0;
pub const SHAPE: f64 = 2.0;
pub const RATE: f64 = 1.5;
pub const PRIOR_MEAN: f64 = -0.3;

/// High values of the covariate protect, and come only after the cut, where the hazard is higher.
/// So the constraint binds in both forms, and differently.
pub const EXACT: [[f64; 4]; 10] = [
    [0.0, 0.7, 0.7, 0.0],
    [0.0, 1.2, 1.2, 0.0],
    [0.2, 1.1, 1.1, -0.5],
    [0.0, 1.0, INF, 0.5],
    [0.4, 1.3, 1.3, 0.0],
    [0.0, 1.4, 1.4, 0.5],
    [0.5, 1.0, 1.0, -0.5],
    [1.0, 3.0, INF, 2.0],
    [1.2, 2.9, INF, 2.0],
    [1.1, 1.6, 1.6, 1.0],
];

/// Left-censored, interval-censored and current-status rows, with delayed entry.
pub const BRACKETED: [[f64; 4]; 10] = [
    [0.0, 0.0, 0.9, 0.0],
    [0.0, 0.8, 1.5, 0.0],
    [0.2, 0.2, 1.3, -0.5],
    [0.0, 1.0, INF, 0.5],
    [0.4, 1.1, 1.4, 0.0],
    [0.0, 1.4, 1.4, 0.5],
    [0.5, 0.6, 1.0, -0.5],
    [1.0, 3.0, INF, 2.0],
    [1.2, 2.9, INF, 2.0],
    [1.1, 1.3, 2.0, 1.0],
];

pub fn spec(gamma: f64, constraint: Constraint) -> ModelSpec {
    let priors = Priors {
        baseline: BaselinePrior::Gamma { shape: SHAPE, rate: RATE },
        coefficients: CoefficientPrior::Normal { mean: PRIOR_MEAN, sd: 1.0 },
        ..Priors::default()
    };
    ModelSpec { gamma: Power::Fixed(gamma), constraint, priors, ..ModelSpec::default() }
}

/// A row's likelihood, given its hazards before and after the cut.
pub fn row_likelihood(&[entry, left, right, _]: &[f64; 4], [early, late]: [f64; 2]) -> f64 {
    let survival = |t: f64| {
        (-early * (t.min(CUT) - entry.min(CUT)) - late * (t.max(CUT) - entry.max(CUT))).exp()
    };
    match right {
        INF => survival(left),
        _ if left == right => survival(left) * if left <= CUT { early } else { late },
        _ => survival(left) - survival(right),
    }
}

fn likelihood(rows: &[[f64; 4]], hazard: impl Fn(usize, f64) -> f64) -> f64 {
    rows.iter().map(|row| row_likelihood(row, [hazard(0, row[3]), hazard(1, row[3])])).product()
}

/// The posterior means of β, β², λ₁ and λ₂.
fn quadrature(rows: &[[f64; 4]], spec: &ModelSpec) -> [f64; 4] {
    let Power::Fixed(gamma) = spec.gamma else { unreachable!() };
    let constrained = |k: usize| {
        let touches = move |row: &&[f64; 4]| match k {
            _ if spec.constraint == Constraint::All => true,
            0 => row[0] < CUT,
            _ => (if row[2] == INF { row[1] } else { row[2] }) > CUT,
        };
        rows.iter().filter(touches).map(|row| row[3])
    };
    let (lowest, highest) =
        spec.priors.coefficient_bounds.first().map_or((-5.0, 4.0), Bounds::ends);
    let normal = Normal::new(PRIOR_MEAN, 1.0).unwrap();
    let (mut total, mut sums) = (0.0, [0.0; 4]);
    for beta in (0..180).map(|i| lowest + (highest - lowest) * (f64::from(i) + 0.5) / 180.0) {
        // Each λ is its own least value plus u², which puts many points near the wall.
        let nodes = [0, 1].map(|k| {
            let wall =
                constrained(k).map(|z| -gamma * beta * z).fold(0.0, f64::max).powf(gamma.recip());
            let floor = spec.priors.baseline_bounds.lower.unwrap_or(0.0).max(wall);
            let node = |u: f64| {
                (
                    floor + u * u,
                    u * (floor + u * u).powf(SHAPE - 1.0) * (-RATE * (floor + u * u)).exp(),
                )
            };
            (0..36).map(|i| node((f64::from(i) + 0.5) / 12.0)).collect::<Vec<_>>()
        });
        for (first, second) in
            nodes[0].iter().flat_map(|first| nodes[1].iter().map(move |second| (first, second)))
        {
            let lambda = [first.0, second.0];
            let powers = lambda.map(|lambda| lambda.powf(gamma));
            let hazard = |k: usize, z: f64| match gamma {
                0.0 => lambda[k] * (beta * z).exp(),
                _ => (powers[k] + gamma * beta * z).max(0.0).powf(gamma.recip()),
            };
            let mut weight = first.1
                * second.1
                * (-0.5 * (beta - PRIOR_MEAN).powi(2)).exp()
                * likelihood(rows, hazard);
            if spec.priors.conditional_marginal.is_some() {
                let limits = || {
                    (0..2).flat_map(|k| constrained(k).map(move |z| (z, -powers[k] / (gamma * z))))
                };
                let lower =
                    limits().filter(|(z, _)| *z > 0.0).map(|limit| limit.1).fold(-INF, f64::max);
                let upper =
                    limits().filter(|(z, _)| *z < 0.0).map(|limit| limit.1).fold(INF, f64::min);
                weight /= normal.cdf(upper) - normal.cdf(lower);
            }
            total += weight;
            sums.iter_mut()
                .zip([beta, beta * beta, lambda[0], lambda[1]])
                .for_each(|(sum, value)| *sum += weight * value);
        }
    }
    sums.map(|sum| sum / total)
}

/// Checks both samplers, and returns the exact mean of β.
fn assert_exact(rows: &[[f64; 4]], spec: &ModelSpec) -> f64 {
    let exact = quadrature(rows, spec);
    for sampler in SAMPLERS {
        let posterior = sample(&dataset(rows), &[CUT], spec, sampler, 4000);
        let beta = posterior.coefficient(0, 0).to_vec();
        let squares = beta.iter().map(|beta| beta * beta).collect();
        for (draws, exact) in
            [beta, squares, posterior.baseline_hazard(0, 0), posterior.baseline_hazard(0, 1)]
                .iter()
                .zip(exact)
        {
            assert_agree(estimate(draws), (exact, 0.0), &format!("{sampler:?} under {spec:?}"));
        }
    }
    exact[0]
}

#[test]
fn exact_and_bracketed_rows_under_each_binding_constraint() {
    for rows in [&EXACT, &BRACKETED] {
        assert_exact(rows, &spec(0.0, Constraint::AtRisk));
        for gamma in [0.3, 0.5, 1.0] {
            let [at_risk, all] = [Constraint::AtRisk, Constraint::All]
                .map(|form| assert_exact(rows, &spec(gamma, form)));
            assert!(all > at_risk + 0.05, "the constraint does not bind at γ = {gamma}");
        }
    }
}

#[test]
fn bounds_on_the_coefficient_and_the_baseline() {
    for gamma in [0.0, 0.25, 1.0] {
        let mut spec = spec(gamma, Constraint::AtRisk);
        spec.priors.coefficient_bounds = vec![Bounds { lower: Some(-0.6), upper: Some(0.3) }];
        spec.priors.baseline_bounds = Bounds::at_least(0.7);
        assert_exact(&BRACKETED, &spec);
    }
}

#[test]
fn the_conditional_marginal_prior_with_a_covariate_of_both_signs() {
    for (gamma, constraint) in [(0.5, Constraint::AtRisk), (1.0, Constraint::All)] {
        let mut spec = spec(gamma, constraint);
        spec.priors.conditional_marginal = Some(0);
        assert_exact(&EXACT, &spec);
    }
}

#[test]
fn the_conditional_marginal_posterior_barely_depends_on_the_chosen_coefficient() {
    let data = simulate(&simulator(BOX_COX_STUDY), 200, 1);
    let cuts = hazbayes_study::Study::exit_quantiles(data.observations(), 5).unwrap();
    let [first, second] = [0, 1].map(|chosen| {
        let priors = Priors {
            baseline: BaselinePrior::Gamma { shape: 2.0, rate: 0.001 },
            coefficients: CoefficientPrior::Normal { mean: 0.0, sd: 100.0 },
            conditional_marginal: Some(chosen),
            ..Priors::default()
        };
        sample(
            &data,
            cuts.cuts(),
            &ModelSpec { priors, ..spec(0.5, Constraint::All) },
            Sampler::Auto,
            5000,
        )
    });
    for j in 0..2 {
        let (a, b) = (first.coefficient_summary(j, 0), second.coefficient_summary(j, 0));
        assert!(
            (a.mean - b.mean).abs() < 0.1 * a.sd && (a.sd / b.sd - 1.0).abs() < 0.1,
            "{a:?} and {b:?}"
        );
    }
}
