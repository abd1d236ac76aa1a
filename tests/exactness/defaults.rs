//! What the default priors and cuts promise.

use hazbayes_data::{Dataset, Effect, Grid, MAX_STRATA, Observation};
use hazbayes_models::{Model, ModelSpec, Power, Sampler};
use hazbayes_study::{Design, Simulator, TimeFunction};

use crate::{
    BOX_COX_STUDY, THREE_COVARIATE_STUDY, assert_agree, converted, dataset, estimate, sample,
    sample_by_default, simulate, simulator,
};

fn with_effects(effect: Effect) -> ModelSpec {
    ModelSpec { effects: vec![effect; 3], ..ModelSpec::default() }
}

#[test]
fn units_and_origins_change_a_box_cox_fit_only_by_conversion() {
    let data = simulate(&simulator(BOX_COX_STUDY), 200, 3);
    for gamma in [Power::Fixed(0.0), Power::Fixed(0.3), Power::Fixed(1.0), Power::Estimate] {
        let [plain, other] =
            [(1.0, 0.0, 1.0), (3.0e7, 2000.0, -1e-3)].map(|(unit, origin, scale)| {
                let posterior = sample_by_default(
                    &converted(&data, unit, origin, scale),
                    &ModelSpec { gamma, ..ModelSpec::default() },
                );
                let draws = posterior.coefficient(0, 0).iter().enumerate();
                let beta: Vec<f64> = draws
                    .map(|(draw, beta)| beta * scale * unit.powf(posterior.gamma(draw)))
                    .collect();
                let level: Vec<f64> =
                    posterior.log_hazard(0, 2).iter().map(|level| level + unit.ln()).collect();
                (estimate(&beta), estimate(&level))
            });
        assert_agree(plain.0, other.0, "a coefficient");
        assert_agree(plain.1, other.1, "a log hazard");
    }
}

#[test]
fn days_and_years_give_the_same_curves() {
    let data = simulate(&simulator(THREE_COVARIATE_STUDY), 200, 4);
    for effect in [Effect::Varying, Effect::Dynamic] {
        let [years, days] = [(1.0, 0.0), (365.25, 1990.0)].map(|(unit, origin)| {
            sample_by_default(&converted(&data, unit, origin, 1.0), &with_effects(effect))
        });
        assert_eq!(years.parameters(), days.parameters());
        for (j, k) in [(0, 0), (1, 4), (2, 8)] {
            assert_agree(
                estimate(years.coefficient(j, k)),
                estimate(days.coefficient(j, k)),
                "a level",
            );
        }
    }
}

#[test]
fn halving_the_grid_step_barely_moves_a_curve() {
    let data = simulate(&simulator(THREE_COVARIATE_STUDY), 400, 5);
    for effect in [Effect::Varying, Effect::Dynamic] {
        let [coarse, fine] = [30, 60].map(|intervals| {
            let cuts: Vec<f64> =
                (1..intervals).map(|k| 6.0 * f64::from(k) / f64::from(intervals)).collect();
            sample(&data, &cuts, &with_effects(effect), Sampler::Auto, 500)
        });
        for j in 0..3 {
            let moved = (0..60).map(|k| {
                let (coarse, fine) =
                    (coarse.coefficient_summary(j, k / 2), fine.coefficient_summary(j, k));
                (coarse.mean - fine.mean).abs() / fine.sd
            });
            assert!(
                moved.sum::<f64>() / 60.0 < 0.2,
                "{effect:?} curve {j} moved by a fifth of its SD on average"
            );
        }
    }
}

#[test]
fn a_constant_effect_is_usually_found_to_have_one_piece() {
    let mut design = Design::from_toml(THREE_COVARIATE_STUDY).unwrap();
    design
        .covariates
        .iter_mut()
        .for_each(|covariate| covariate.effect = TimeFunction::Constant(0.7));
    let simulator = Simulator::new(design).unwrap();
    let favour_one = (0..6).flat_map(|seed| {
        let posterior =
            sample_by_default(&simulate(&simulator, 300, seed), &with_effects(Effect::Dynamic));
        (0..3)
            .map(move |j| posterior.jumps(j).pieces)
            .filter(|pieces| pieces.iter().all(|&p| p <= pieces[0]))
    });
    assert!(favour_one.count() > 9);
}

#[test]
fn a_group_with_no_events_converges_to_a_finite_estimate() {
    let row = |i: i32| {
        let (time, z) = (0.05 * f64::from(i), f64::from(i % 3 == 0));
        [0.0, time, if z == 0.0 { time } else { f64::INFINITY }, z]
    };
    let data = dataset(&(1..=90).map(row).collect::<Vec<_>>());
    let powers = [0.0, 0.5, 1.0]
        .map(|gamma| ModelSpec { gamma: Power::Fixed(gamma), ..ModelSpec::default() });
    for spec in powers
        .into_iter()
        .chain([ModelSpec { effects: vec![Effect::Dynamic], ..ModelSpec::default() }])
    {
        let beta = *sample_by_default(&data, &spec).coefficient_summary(0, 3);
        assert!(beta.upper < 0.0 && beta.lower > -20.0, "{beta:?}");
    }
}

#[test]
fn events_with_no_exposure_count() {
    let rows = [(0.0, 0.0, true), (1.0, 1.0, true), (0.0, 2.0, true), (0.0, 3.0, false)];
    let data = Dataset::new(
        rows.map(|(entry, exit, event)| Observation::followed(entry, exit, event).unwrap())
            .to_vec(),
        Vec::new(),
    )
    .unwrap();
    let mut spec = ModelSpec::default();
    spec.priors.baseline = hazbayes_models::BaselinePrior::Gamma { shape: 1.0, rate: 1.0 };
    assert_agree(
        estimate(&sample(&data, &[], &spec, Sampler::Auto, 3000).baseline_hazard(0, 0)),
        (4.0 / 6.0, 0.0),
        "the hazard",
    );
}

#[test]
fn the_most_strata_have_room_for_their_default_grids() {
    let rows =
        (0..20_000).map(|i| Observation::followed(0.0, f64::from(i + 1).sqrt(), true).unwrap());
    let data = Dataset::new(rows.collect(), Vec::new()).unwrap();
    let data = data.with_strata((0..20_000).map(|i| i % MAX_STRATA as u32).collect()).unwrap();
    let data = data.with_weights(vec![500.0; 20_000]).unwrap();
    for grid in [Grid::from_data(&data), Grid::coarse(&data)] {
        assert!(grid.intervals() > 10, "{grid:?}");
        Model::new(&data, grid, ModelSpec::default()).unwrap();
    }
}
