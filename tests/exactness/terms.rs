//! Each kind of term and prior by the midpoint rule, on rows with delayed entry and every kind of
//! censoring.

use hazbayes_data::{Dataset, Effect, Grouping, Observation};
use hazbayes_models::{
    CoefficientPrior, Constraint, ModelSpec, Parameter, Posterior, Power, Priors, Sampler,
    StepPrior,
};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::quadrature::{BRACKETED, CUT, INF, PRIOR_MEAN, RATE, SHAPE, row_likelihood, spec};
use crate::{assert_agree, dataset, estimate, sample};

const GAMMAS: [f64; 2] = [0.0, 0.5];
const DRAWS: usize = 4000;
const SECOND: [f64; 10] = [1.0, -1.0, 0.5, 0.0, -0.5, 1.0, 0.0, -1.0, 0.5, 1.0];
/// The width of the cells on which two coefficients are summed, and the cells on each side of 0.
const CELL: (f64, i32) = (0.2, 35);

/// The midpoints of `count` equal parts of a range.
pub fn midpoints((low, high): (f64, f64), count: u32) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |i| low + (high - low) * (f64::from(i) + 0.5) / f64::from(count))
}

pub fn bell(x: f64, sd: f64) -> f64 {
    (-0.5 * (x / sd).powi(2)).exp() / sd
}

fn link(lambda: f64, effect: f64, gamma: f64) -> f64 {
    match gamma {
        0.0 => lambda * effect.exp(),
        _ => (lambda.sqrt() + 0.5 * effect).powi(2),
    }
}

/// Weighted means, gathered point by point.
pub struct Means<const N: usize> {
    pub sums: [f64; N],
    pub total: f64,
}

impl<const N: usize> Means<N> {
    pub fn new() -> Self {
        Self { sums: [0.0; N], total: 0.0 }
    }

    pub fn add(&mut self, weight: f64, values: [f64; N]) {
        self.total += weight;
        self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    }

    #[track_caller]
    pub fn assert_match(&self, draws: [Vec<f64>; N], what: &str) {
        for (place, (draws, sum)) in draws.iter().zip(self.sums).enumerate() {
            assert_agree(estimate(draws), (sum / self.total, 0.0), &format!("{what}, {place}"));
        }
    }
}

/// Visits pairs of baseline hazards that keep every row's hazard positive, with their prior weight
/// and the rows' hazards. `effects` are the rows' linear predictors in the two intervals.
fn over_baselines(gamma: f64, effects: &[[f64; 2]], mut visit: impl FnMut(f64, &[[f64; 2]])) {
    // Each λ is its own least value plus u², which puts many points near the wall.
    let [early, late] = [0, 1].map(|k| {
        let wall = effects.iter().map(|effect| -gamma * effect[k]).fold(0.0, f64::max).powi(2);
        let node = |u: f64| (wall + u * u, u * (wall + u * u).powf(SHAPE - 1.0));
        midpoints((0.0, 3.0), 16).map(node).collect::<Vec<_>>()
    });
    for (a, b) in early.iter().flat_map(|a| late.iter().map(move |b| (a, b))) {
        let hazards =
            |effect: &[f64; 2]| [link(a.0, effect[0], gamma), link(b.0, effect[1], gamma)];
        let weight = a.1 * b.1 * (-RATE * (a.0 + b.0)).exp();
        visit(weight, &effects.iter().map(hazards).collect::<Vec<_>>());
    }
}

fn likelihood(rows: &[[f64; 4]], hazards: &[[f64; 2]]) -> f64 {
    rows.iter().zip(hazards).map(|(row, &hazards)| row_likelihood(row, hazards)).product()
}

fn effects(beta: [f64; 2]) -> Vec<[f64; 2]> {
    BRACKETED.iter().map(|row| beta.map(|beta| beta * row[3])).collect()
}

fn fit(data: &Dataset, spec: &ModelSpec) -> Posterior {
    sample(data, &[CUT], spec, Sampler::Auto, DRAWS)
}

fn draws_of(posterior: &Posterior, parameter: Parameter) -> Vec<f64> {
    posterior.draws().column(posterior.column_of(parameter).unwrap()).to_vec()
}

/// The draws of β, β² and the first row's late hazard, whose covariate is 0.
fn usual_draws(posterior: &Posterior) -> [Vec<f64>; 3] {
    let beta = posterior.coefficient(0, 0);
    [beta.to_vec(), beta.iter().map(|beta| beta * beta).collect(), posterior.baseline_hazard(0, 1)]
}

#[test]
fn an_offset_and_a_student_t_prior() {
    for gamma in GAMMAS {
        let mut exact = Means::new();
        for beta in midpoints((-7.0, 4.0), 200) {
            let prior = (1.0 + ((beta - 0.5) / 0.4).powi(2) / 3.0).powi(-2);
            over_baselines(gamma, &effects([beta; 2]), |weight, hazards| {
                let multiplied = hazards.iter().zip(SECOND).map(|(h, o)| h.map(|h| h * o.exp()));
                let fit = likelihood(&BRACKETED, &multiplied.collect::<Vec<_>>());
                exact.add(prior * weight * fit, [beta, beta * beta, hazards[0][1]]);
            });
        }
        let mut spec = spec(gamma, Constraint::All);
        spec.priors.coefficients = CoefficientPrior::StudentT { df: 3.0, mean: 0.5, scale: 0.4 };
        let posterior = fit(&dataset(&BRACKETED).with_offsets(SECOND.into()).unwrap(), &spec);
        exact.assert_match(usual_draws(&posterior), &format!("γ = {gamma}"));
    }
}

#[test]
fn both_partitions_of_a_curve_at_gamma_one_half() {
    let (step_sd, a0) = (0.8, 2.0f64);
    for effect in [Effect::Dynamic, Effect::Varying] {
        let mut exact = Means::new();
        for first in midpoints((-3.5, 3.5), 50) {
            // A second piece halves the prior, which is shared among the sizes of its jump.
            let jumps = midpoints((-4.0, 4.0), 40).map(|step| (step, bell(step, step_sd)));
            let none = 2.0 * jumps.clone().map(|jump| jump.1).sum::<f64>();
            for (step, prior) in jumps.chain((effect == Effect::Dynamic).then_some((0.0, none))) {
                let prior = prior * bell(first, a0.sqrt() * step_sd);
                let is_positive = f64::from(step > 0.0);
                over_baselines(0.5, &effects([first, first + step]), |weight, hazards| {
                    let values = [first, first * first, hazards[0][1], first + step, is_positive];
                    exact.add(prior * weight * likelihood(&BRACKETED, hazards), values);
                });
            }
        }
        let mut spec = ModelSpec { effects: vec![effect], ..spec(0.5, Constraint::All) };
        (spec.priors.step, spec.priors.a0) = (StepPrior::Fixed(step_sd * step_sd), a0);
        let posterior = fit(&dataset(&BRACKETED), &spec);
        let ([first, square, hazard], later) =
            (usual_draws(&posterior), posterior.coefficient(0, 1));
        let rose = first.iter().zip(later).map(|(first, later)| f64::from(later > first)).collect();
        exact.assert_match([first, square, hazard, later.to_vec(), rose], &format!("{effect:?}"));
    }
}

/// Four pairs, and then `idle` groups of one row that is hardly followed.
fn assert_groups_are_exact(gamma: f64, idle: u32) {
    let idle_row = [0.0, 0.05, INF, 0.0];
    let deviates = || midpoints((-4.5, 4.5), 13);
    let mut exact = Means::new();
    for beta in midpoints((-4.0, 2.4), 32) {
        over_baselines(gamma, &effects([beta; 2])[..8], |weight, hazards| {
            // σ = v², for many points near 0.
            for (sd, jacobian) in midpoints((0.0, 2.1), 12).map(|v| (v * v, v)) {
                let mut groups = [Means::<1>::new(), Means::new(), Means::new()];
                let mut rest = [0.0; 3];
                for deviate in deviates() {
                    let (density, factor) = (bell(deviate, 1.0), (sd * deviate).exp());
                    let row =
                        |i: usize| row_likelihood(&BRACKETED[i], hazards[i].map(|h| h * factor));
                    let idle = row_likelihood(&idle_row, hazards[0].map(|h| h * factor));
                    for (group, own) in groups.iter_mut().zip([row(0) * row(1), idle, 1.0]) {
                        group.add(density * own, [sd * deviate]);
                    }
                    let others = [row(2) * row(3), row(4) * row(5), row(6) * row(7)];
                    rest.iter_mut().zip(others).for_each(|(sum, own)| *sum += density * own);
                }
                let [first, idle_group, nothing] = groups;
                let fit = first.total
                    * rest.iter().product::<f64>()
                    * (idle_group.total / nothing.total).powi(idle as i32);
                let prior = bell(beta - PRIOR_MEAN, 1.0) * jacobian * (-sd / 0.7).exp();
                let effect = first.sums[0] / first.total.max(f64::MIN_POSITIVE);
                exact.add(prior * weight * fit, [beta, beta * beta, hazards[0][1], sd, effect]);
            }
        });
    }
    let rows = [&BRACKETED[..8], &vec![idle_row; idle as usize]].concat();
    let levels = (0..8).map(|i| i / 2).chain(4..4 + idle).collect();
    let data = dataset(&rows).with_grouping(Grouping::intercepts(levels).unwrap()).unwrap();
    let posterior = fit(&data, &spec(gamma, Constraint::All));
    let [beta, square, hazard] = usual_draws(&posterior);
    let [sd, effect] = [Parameter::GroupSd(0, 0), Parameter::GroupEffect(0, 0, 0)]
        .map(|parameter| draws_of(&posterior, parameter));
    exact.assert_match([beta, square, hazard, sd, effect], &format!("γ = {gamma}"));
}

#[test]
fn a_few_groups() {
    GAMMAS.into_iter().for_each(|gamma| assert_groups_are_exact(gamma, 0));
}

#[test]
fn enough_groups_for_a_diagonal_block() {
    GAMMAS.into_iter().for_each(|gamma| assert_groups_are_exact(gamma, 32));
}

fn two_covariates() -> Dataset {
    let rows = BRACKETED.iter().map(|row| Observation::interval(row[0], row[1], row[2]).unwrap());
    Dataset::new(rows.collect(), vec![BRACKETED.map(|row| row[3]).into(), SECOND.into()]).unwrap()
}

/// The probability of each cell under a normal about 0.
fn cell_masses(sd: f64) -> Vec<f64> {
    let below = |edge: f64| Normal::standard().cdf(edge * CELL.0 / sd);
    (-CELL.1..=CELL.1).map(|i| below(f64::from(i) + 0.5) - below(f64::from(i) - 0.5)).collect()
}

/// For two coefficients that are independent given a scale. Each of `scales` has its value, its
/// weight, and each coefficient's mass in each cell.
fn assert_mixture_is_exact(
    posterior: &Posterior,
    scale: Parameter,
    scales: &[(f64, f64, [Vec<f64>; 2])],
) {
    let (gamma, mut exact) = (posterior.gamma(0), Means::new());
    let cells = || (-CELL.1..=CELL.1).map(|i| f64::from(i) * CELL.0).enumerate();
    for ((i, first), (j, second)) in cells().flat_map(|a| cells().map(move |b| (a, b))) {
        let mut prior = Means::new();
        for (value, weight, masses) in scales {
            prior.add(weight * masses[0][i] * masses[1][j], [value.ln()]);
        }
        let effects = BRACKETED.iter().zip(SECOND).map(|(row, z)| [first * row[3] + second * z; 2]);
        over_baselines(gamma, &effects.collect::<Vec<_>>(), |weight, hazards| {
            let values = [first, first * first, second, prior.sums[0] / prior.total];
            exact.add(prior.total * weight * likelihood(&BRACKETED, hazards), values);
        });
    }
    let [first, square, _] = usual_draws(posterior);
    let logs = draws_of(posterior, scale).into_iter().map(f64::ln).collect();
    let second = posterior.coefficient(1, 0).to_vec();
    exact.assert_match([first, square, second, logs], &format!("γ = {gamma}"));
}

#[test]
fn a_smooth() {
    for gamma in GAMMAS {
        let smooths = std::iter::once(0..2).collect();
        let posterior =
            fit(&two_covariates(), &ModelSpec { smooths, ..spec(gamma, Constraint::All) });
        let mean = 0.5 * posterior.structure().scales.rate.powf(gamma);
        let scale = |sd: f64| (sd, sd * (-sd / mean).exp(), [cell_masses(sd), cell_masses(sd)]);
        let scales: Vec<_> = midpoints((-11.0, 2.0), 52).map(f64::exp).map(scale).collect();
        assert_mixture_is_exact(&posterior, Parameter::SmoothSd(0), &scales);
    }
}

#[test]
fn the_horseshoe() {
    for gamma in GAMMAS {
        let mut spec = spec(gamma, Constraint::All);
        spec.priors.coefficients = CoefficientPrior::Horseshoe { expected: 1.0 };
        let posterior = fit(&two_covariates(), &spec);
        let scales = &posterior.structure().scales;
        // The log of a half-Cauchy variable has a density in proportion to 1/cosh.
        let cauchy = || midpoints((-12.0, 12.0), 48).map(|log| (log.exp(), log.cosh().recip()));
        let (typical, unit) = (7f64.sqrt().recip(), scales.rate.powf(gamma));
        let masses = |global: f64, j: usize| {
            let mut sums = vec![0.0; 2 * CELL.1 as usize + 1];
            for (local, weight) in cauchy() {
                let sd = ((global * local).powi(-2) + 1.0).powf(-0.5) * unit / scales.sd(j);
                sums.iter_mut().zip(cell_masses(sd)).for_each(|(sum, mass)| *sum += weight * mass);
            }
            sums
        };
        let global = |(size, weight): (f64, f64)| {
            (typical * size * unit, weight, [0, 1].map(|j| masses(typical * size, j)))
        };
        let globals: Vec<_> = cauchy().map(global).collect();
        assert_mixture_is_exact(&posterior, Parameter::HorseshoeScale, &globals);
    }
}

#[test]
fn the_default_priors_where_the_constraint_binds() {
    for gamma in [0.5, 1.0] {
        let (gamma_is, priors) = (Power::Fixed(gamma), Priors::default());
        let spec = ModelSpec { gamma: gamma_is, priors, ..spec(gamma, Constraint::All) };
        let posterior = fit(&dataset(&BRACKETED), &spec);
        let scales = &posterior.structure().scales;
        let (central, log_rate) = (scales.central_interval, scales.rate.ln());
        let mut exact = Means::new();
        // σ² is inverse-gamma with shape 2 and scale 4, which gives ln σ this density.
        let steps = midpoints((-0.8, 3.2), 16).map(f64::exp).flat_map(|sd| {
            let (size, prior) =
                (sd * scales.baseline_shares()[0].sqrt(), (-4.0 / (sd * sd)).exp() / sd.powi(4));
            midpoints((-5.0, 5.0), 25).map(move |step| (sd, step, prior * bell(step, size)))
        });
        for (sd, step, weight) in steps {
            for level in midpoints((log_rate - 2.5, log_rate + 2.5), 30) {
                let logs = [0, 1].map(|k| level + if k == central { 0.0 } else { step });
                // Each row's base is linear in β, so β lies between two walls.
                let bases = |z: f64| {
                    [0, 1].map(|k| ((gamma * logs[k]).exp(), gamma * (z - scales.anchor(0, k)[0])))
                };
                let walls = || BRACKETED.iter().flat_map(|row| bases(row[3])).map(|(a, b)| -a / b);
                let low = walls().filter(|&wall| wall < 0.0).fold(-INF, f64::max);
                let high = walls().filter(|&wall| wall > 0.0).fold(INF, f64::min);
                for beta in midpoints((low, high), 30) {
                    let hazards = BRACKETED.map(|row| {
                        bases(row[3]).map(|(base, slope)| (base + slope * beta).powf(1.0 / gamma))
                    });
                    let prior = (weight * bell(level - log_rate, 3.0))
                        * bell(beta, 2.5 * scales.rate.powf(gamma) / scales.sd(0));
                    let density = prior * (high - low) * likelihood(&BRACKETED, &hazards);
                    exact.add(density, [beta, beta * beta, logs[0], logs[1], sd]);
                }
            }
        }
        let [beta, square, _] = usual_draws(&posterior);
        let [early, late] = [0, 1].map(|k| posterior.log_hazard(0, k).to_vec());
        let sd = draws_of(&posterior, Parameter::BaselineSd);
        exact.assert_match([beta, square, early, late, sd], &format!("γ = {gamma}"));
    }
}
