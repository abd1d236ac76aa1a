//! The time-varying Cox models.

use hazbayes::{Column, FitOptions, Settings, Table};
use hazbayes_data::{Dataset, Effect, Grid};
use hazbayes_models::{
    BaselinePrior, CoefficientPrior, Model, ModelSpec, Parameter, PiecesPrior, Priors, Sampler,
    Sampling, StepPrior, criteria,
};

use crate::{
    SAMPLERS, THREE_COVARIATE_STUDY, assert_agree, converted, dataset, estimate, sample, simulate,
    simulator,
};

const INF: f64 = f64::INFINITY;

fn dynamic_spec() -> ModelSpec {
    let priors = Priors {
        baseline: BaselinePrior::Gamma { shape: 2.0, rate: 4.0 },
        step: StepPrior::InverseGamma { shape: 2.0, scale: 1.0 },
        pieces: PiecesPrior::Uniform,
        ..Priors::default()
    };
    ModelSpec { effects: vec![Effect::Dynamic], priors, ..ModelSpec::default() }
}

/// The reference enumerates every partition, with an error of about 0.003.
#[test]
fn cosmesis_agrees_with_enumeration() {
    let lines = || hazbayes::example("cosmesis").unwrap().csv.lines().skip(1);
    let column = |index| {
        Column::numeric(
            lines()
                .map(|line| line.split(',').nth(index).unwrap().parse().unwrap_or(INF))
                .collect(),
        )
    };
    let table =
        Table::new("cosmesis", [("left", column(0)), ("right", column(1)), ("chemo", column(2))])
            .unwrap();
    let options = r#"{"cuts": [10, 20, 30], "baseline_prior": "gamma(2, 50)", "step_prior": "inv_gamma(2, 1)",
        "pieces_prior": "uniform", "draws": 30000}"#;
    for sampler in ["auto", "arms"] {
        let options = FitOptions::from_json(options).unwrap().with("sampler", sampler).unwrap();
        let fit = hazbayes::fit(
            &table,
            "Surv(left, right, type=\"interval2\") ~ dynamic(chemo)",
            &options,
        )
        .unwrap();
        let (jumps, levels) = (fit.posterior().jumps(0), &fit.posterior().summaries()[..4]);
        let found = [
            jumps.pieces,
            jumps.probability,
            levels.iter().map(|s| s.mean).collect(),
            levels.iter().map(|s| s.sd).collect(),
        ];
        let exact: [&[f64]; 4] = [
            &[0.069, 0.234, 0.33, 0.367],
            &[0.792, 0.618, 0.585],
            &[0.013, 0.745, 1.017, 1.216],
            &[0.566, 0.385, 0.407, 0.439],
        ];
        for (found, exact) in found.concat().into_iter().zip(exact.concat()) {
            assert!((found - exact).abs() < 0.015, "{sampler}: {found}, not {exact}");
        }
    }
}

fn visits() -> Dataset {
    let rows = (0..40).map(|i| {
        [
            0.0,
            f64::from(i % 4) * 0.5,
            if i % 5 == 0 { INF } else { f64::from(i % 4 + 1) * 0.5 },
            f64::from(i % 3),
        ]
    });
    dataset(&rows.collect::<Vec<_>>())
}

#[test]
fn with_an_all_zero_covariate_the_curve_follows_its_prior() {
    let data = visits();
    let structure = Model::new(&data, Grid::new(vec![0.4, 0.9, 1.3, 1.7]).unwrap(), dynamic_spec())
        .unwrap()
        .structure()
        .clone();
    let zeros = converted(&data, 1.0, 0.0, 0.0);
    for sampler in SAMPLERS {
        // One level at a time, the curve crosses its wide prior slowly unless that is narrowed.
        let mut structure = structure.clone();
        structure.spec.priors.a0 = if sampler == Sampler::Arms { 2.0 } else { 100.0 };
        let sampling = Sampling { sampler, draws: Some(5000), ..Sampling::default() };
        let posterior =
            Model::with_structure(&zeros, structure).unwrap().sample(&sampling, &()).unwrap();
        let mean_of = |parameter, function: &dyn Fn(f64) -> f64| {
            let draws = posterior.draws().column(posterior.column_of(parameter).unwrap());
            estimate(&draws.iter().map(|&draw| function(draw)).collect::<Vec<_>>())
        };
        for count in 1..=5 {
            assert_agree(
                mean_of(Parameter::Pieces(0), &|pieces| f64::from(pieces == f64::from(count))),
                (0.2, 0.0),
                "pieces",
            );
        }
        assert_agree(mean_of(Parameter::StepVariance(0), &f64::recip), (2.0, 0.0), "1/ω");
        for k in 1..5 {
            let jumps = posterior
                .coefficient(0, k)
                .iter()
                .zip(posterior.coefficient(0, k - 1))
                .map(|(a, b)| f64::from(a != b));
            assert_agree(estimate(&jumps.collect::<Vec<_>>()), (0.5, 0.0), "a jump");
        }
    }
}

#[test]
fn a_right_end_on_a_cut_says_nothing_about_the_next_interval() {
    let posterior = sample(&visits(), &[1.0, 2.0], &dynamic_spec(), Sampler::Auto, 5000);
    assert_agree(estimate(&posterior.baseline_hazard(0, 2)), (0.5, 0.0), "the prior mean");
}

#[test]
fn censored_rows_stay_censored_when_the_grid_passes_999() {
    let [small, large] = [1.0, 999.0].map(|unit| {
        let mut spec = dynamic_spec();
        spec.priors.baseline = BaselinePrior::Gamma { shape: 2.0, rate: 4.0 * unit };
        let posterior = sample(
            &converted(&visits(), unit, 0.0, 1.0),
            &[unit, 1.5 * unit],
            &spec,
            Sampler::Auto,
            2000,
        );
        estimate(
            &posterior.baseline_hazard(0, 1).iter().map(|lambda| lambda * unit).collect::<Vec<_>>(),
        )
    });
    assert_agree(small, large, "the second hazard");
}

/// With no covariates and exact times, each hazard is gamma and CPO has a closed form.
#[test]
fn lpml_scores_rows_censored_at_the_last_cut_as_censored() {
    let rows: Vec<[f64; 4]> = (1..=30)
        .map(|i| {
            if i <= 20 {
                [0.0, 0.1 * f64::from(i), 0.1 * f64::from(i), 0.0]
            } else {
                [0.0, 2.0, INF, 0.0]
            }
        })
        .collect();
    let data = Dataset::new(dataset(&rows).observations().to_vec(), Vec::new()).unwrap();
    let (shape, rate) = (2.0 + 20.0, 4.0 + rows.iter().map(|row| row[1]).sum::<f64>());
    let log_cpo = |row: &[f64; 4]| {
        let events = f64::from(row[2] < INF);
        (shape - events) * (1.0 - row[1] / rate).ln() + events * ((shape - 1.0) / rate).ln()
    };
    let posterior = sample(
        &data,
        &[2.0],
        &ModelSpec { effects: Vec::new(), ..dynamic_spec() },
        Sampler::Auto,
        1000,
    );
    // To first order, the error is that of the mean log-likelihood.
    let log_likelihoods: Vec<f64> = posterior
        .baseline_hazard(0, 0)
        .iter()
        .map(|lambda| 20.0 * lambda.ln() - (rate - 4.0) * lambda)
        .collect();
    let found = (criteria(&posterior, &data).unwrap().lpml, estimate(&log_likelihoods).1);
    assert_agree(found, (rows.iter().map(log_cpo).sum(), 0.0), "LPML");
}

/// The two models also have separate samplers, one of which imputes event times.
#[test]
fn curves_whose_pieces_are_equal_give_the_constant_model() {
    let data = simulate(&simulator(THREE_COVARIATE_STUDY), 150, 2);
    let data = data
        .clone()
        .with_strata((0..150).map(|i| i % 5).collect())
        .unwrap()
        .with_weights((0..150).map(|i| f64::from(1 + i % 3)).collect())
        .unwrap();
    let priors = Priors {
        coefficients: CoefficientPrior::Normal { mean: 0.0, sd: 1.0 },
        step: StepPrior::Fixed(1e-10),
        a0: 1e10,
        ..Priors::default()
    };
    let [constant, curves] = [Vec::new(), vec![Effect::Dynamic, Effect::Varying]].map(|effects| {
        let spec = ModelSpec { effects, priors: priors.clone(), ..ModelSpec::default() };
        sample(&data, &[1.05, 2.0, 3.5], &spec, Sampler::Auto, 3000)
    });
    for (j, k) in [(0, 0), (1, 3), (2, 1)] {
        assert_agree(
            estimate(curves.coefficient(j, k)),
            estimate(constant.coefficient(j, k)),
            "a coefficient",
        );
        assert_agree(
            estimate(curves.log_hazard(j % 2, k)),
            estimate(constant.log_hazard(j % 2, k)),
            "a log hazard",
        );
    }
}

#[test]
fn a_gamma_process_baseline_has_its_conjugate_posterior() {
    let rows = [[0.0, 0.4, 0.4, 0.0], [0.0, 1.5, 1.5, 0.0], [0.2, 3.0, INF, 0.0]];
    let data = Dataset::new(dataset(&rows).observations().to_vec(), Vec::new()).unwrap();
    let priors = Priors {
        baseline: BaselinePrior::GammaProcess { mean: 0.5, confidence: 3.0 },
        ..Priors::default()
    };
    let posterior =
        sample(&data, &[0.5], &ModelSpec { priors, ..ModelSpec::default() }, Sampler::Auto, 5000);
    for (k, width, exposure) in [(0, 0.5, 1.2), (1, 2.5, 3.5)] {
        assert_agree(
            estimate(&posterior.baseline_hazard(0, k)),
            ((1.5 * width + 1.0) / (3.0 * width + exposure), 0.0),
            "a hazard",
        );
    }
}
