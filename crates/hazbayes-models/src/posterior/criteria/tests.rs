use hazbayes_data::Observation;
use hazbayes_mcmc::{Draws, RunError, mean_and_variance};

use super::*;
use crate::posterior::synthetic::{
    assert_close, data, grouped_data, posterior, posterior_of, specs,
};
use crate::{ModelSpec, Parameter, Profile, row_log_likelihood};

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    mean_and_variance(&values.collect::<Vec<_>>()).0
}

fn assert_matches_the_plain_likelihood(posterior: &Posterior, data: &Dataset) {
    let (found, grid) = (criteria(posterior, data).unwrap(), &posterior.structure().grid);
    let draws = 0..posterior.draws().total();
    let (mut waic, mut dic) = (0.0, 0.0);
    for (i, row) in data.observations().iter().enumerate() {
        let profile = Profile::of_row(data, i);
        let log_hazard = |draw, k| posterior.log_hazard_of(draw, &profile, k);
        let in_draw = |draw| row_log_likelihood(row, grid, |k| log_hazard(draw, k));
        let values: Vec<f64> = draws.clone().map(in_draw).collect();
        let (average, variance) = mean_and_variance(&values);
        waic -= 2.0 * (mean(values.iter().map(|value| value.exp())).ln() - variance);
        let log_mean_hazard = |k| mean(draws.clone().map(|draw| log_hazard(draw, k).exp())).ln();
        dic += 2.0 * row_log_likelihood(row, grid, log_mean_hazard) - 4.0 * average;

        let mut ratios: Vec<f64> = values.iter().map(|value| (-value).exp()).collect();
        assert_close(found.pointwise[i].log_cpo, -mean(ratios.iter().copied()).ln());
        pareto_smooth(&mut ratios);
        let weighted = mean(ratios.iter().zip(&values).map(|(ratio, value)| ratio * value.exp()));
        assert_close(found.pointwise[i].elpd_loo, (weighted / mean(ratios.into_iter())).ln());
    }
    assert_close(found.waic, waic);
    assert_close(found.dic, dic);
    assert!(found.p_dic > 0.0 && found.p_loo > 0.0);
}

#[test]
fn every_model_matches_the_plain_likelihood() {
    for spec in specs() {
        assert_matches_the_plain_likelihood(&posterior(spec, 0.03), &data());
    }
}

#[test]
fn offsets_and_large_levels_match_the_plain_likelihood() {
    let data = grouped_data(3);
    for spec in specs() {
        assert_matches_the_plain_likelihood(&posterior_of(&data, spec, 0.03), &data);
    }
}

#[test]
fn a_small_level_s_intercept_is_integrated_out() {
    for (levels, gamma) in [(40, 0.0), (10, 0.5)] {
        let data = grouped_data(levels);
        let spec = ModelSpec { gamma: crate::Power::Fixed(gamma), ..ModelSpec::default() };
        let posterior = posterior_of(&data, spec, 0.03);
        let (found, grid) = (criteria(&posterior, &data).unwrap(), &posterior.structure().grid);
        let level_of = |row: usize| data.groupings()[1].levels()[row] as usize;
        for row in 0..12 {
            let inverse_likelihood = |draw: usize| {
                let at = |p| posterior.draws().column(posterior.column_of(p).unwrap())[draw];
                let [sd, slope_sd] = [0, 1].map(|effect| at(Parameter::GroupSd(1, effect)));
                let [sampled, slope] =
                    [0, 1].map(|e| at(Parameter::GroupEffect(1, e, level_of(row))));
                let correlation = at(Parameter::GroupCorrelation(1, 0, 1));
                let (mut all, mut others) = (0.0, 0.0);
                for x in (-28..=28).map(|node| f64::from(node) / 4.0) {
                    let own = (1.0 - correlation.powi(2)).sqrt() * x;
                    let shift = sd * (correlation * slope / slope_sd + own) - sampled;
                    let of = |i: usize| {
                        let profile = Profile::of_row(&data, i);
                        let log_hazard = |k| posterior.log_hazard_of(draw, &profile, k) + shift;
                        row_log_likelihood(&data.observations()[i], grid, log_hazard)
                    };
                    let mates = (0..40).filter(|&i| i != row && level_of(i) == level_of(row));
                    let weight = (mates.map(of).sum::<f64>() - x * x / 2.0).exp();
                    (all, others) = (all + weight * of(row).exp(), others + weight);
                }
                others / all
            };
            let expected = -mean((0..203).map(inverse_likelihood)).ln();
            let log_cpo = found.pointwise[row].log_cpo;
            assert!((log_cpo - expected).abs() < 1e-3, "row {row}: {log_cpo}, not {expected}");
        }
    }
}

#[test]
fn a_wild_hazard_where_nobody_is_at_risk_changes_nothing() {
    let tame = posterior(ModelSpec::default(), 0.03);
    let late = Observation::followed(0.3, 3.5, true).unwrap();
    let data = Dataset::new(vec![late], vec![vec![2000.0], vec![1.0]]).unwrap();
    let (column, total) = (tame.column_of(Parameter::LogHazard(0, 0)).unwrap(), 203);
    for wild in [-5000.0, 50.0, 5000.0] {
        let mut values = tame.draws().values().to_vec();
        values[column * total + 9] = wild;
        let draws = Draws::new(1, total, values).unwrap();
        let posterior = Posterior::from_parts(tame.structure().clone(), draws).unwrap();
        assert_matches_the_plain_likelihood(&posterior, &data);
    }
}

/// The data made of these rows of [`data`], each with the follow-up given.
fn rebuilt(rows: &[(usize, Observation)]) -> Dataset {
    let data = data();
    let pick = |column: &Vec<f64>| rows.iter().map(|&(i, _)| column[i]).collect();
    Dataset::new(
        rows.iter().map(|row| row.1).collect(),
        data.covariates().iter().map(pick).collect(),
    )
    .and_then(|built| built.with_strata(rows.iter().map(|&(i, _)| data.strata()[i]).collect()))
    .unwrap()
}

fn assert_same_totals(a: &Criteria, b: &Criteria) {
    let totals = |c: &Criteria| [c.lpml, c.dic, c.waic, c.elpd_loo, c.se_elpd_loo, c.subjects];
    totals(a).into_iter().zip(totals(b)).for_each(|(a, b)| assert_close(a, b));
}

#[test]
fn weights_equal_repeated_rows() {
    let rows = data().observations().iter().copied().enumerate().collect::<Vec<_>>();
    let repeated: Vec<_> = rows.iter().flat_map(|&row| vec![row; 1 + row.0 % 3]).collect();
    let weighted = data().with_weights((0..40).map(|i| f64::from(1 + i % 3)).collect()).unwrap();
    for posterior in specs().into_iter().map(|spec| posterior(spec, 0.03)) {
        let expected = criteria(&posterior, &rebuilt(&repeated)).unwrap();
        assert_same_totals(&criteria(&posterior, &weighted).unwrap(), &expected);
    }
}

#[test]
fn splitting_a_subjects_row_changes_nothing() {
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for (i, row) in data().observations().iter().enumerate() {
        let split = 0.6 * row.entry() + 0.4 * row.left();
        early.push((i, Observation::followed(row.entry(), split, false).unwrap()));
        late.push((i, Observation::interval(split, row.left(), row.right()).unwrap()));
    }
    let split = rebuilt(&[early, late].concat()).with_subjects((0..40).chain(0..40).collect());
    for posterior in specs().into_iter().map(|spec| posterior(spec, 0.03)) {
        let expected = criteria(&posterior, &data()).unwrap();
        assert_same_totals(&criteria(&posterior, split.as_ref().unwrap()).unwrap(), &expected);
    }
}

#[test]
fn interruption_stops_the_work() {
    struct Impatient;
    impl Monitor for Impatient {
        fn interrupted(&self) -> bool {
            true
        }
    }
    let stopped = criteria_monitored(&posterior(ModelSpec::default(), 0.03), &data(), &Impatient);
    assert_eq!(stopped, Err(RunError::Interrupted.into()));
}
