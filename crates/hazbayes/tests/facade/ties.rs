//! Rounded times, against closed forms and the truth.

use hazbayes::{Report, Ties};

use crate::cohorts::{Row, coin, effect, fit, recorded, survival, weibull};

#[test]
fn one_period_gives_the_complementary_log_log_of_two_proportions() {
    // Of 2,000 in each arm, 600 and 1,400 fail in the one period.
    let row = |i: u32| {
        let (x, rank) = (i % 2, i / 2);
        Row { entry: 0.0, exit: 1.0, event: rank < 600 + 800 * x, x: f64::from(x) }
    };
    let found = effect(&fit(&(0..4000).map(row).collect::<Vec<_>>(), "x", "{}"));
    let log_hazard = |risk: f64| (-(1.0 - risk).ln()).ln();
    let variance = |risk: f64| risk / (2000.0 * (1.0 - risk) * (1.0 - risk).ln().powi(2));
    assert!(
        (found.mean - (log_hazard(0.7) - log_hazard(0.3))).abs() < 4.0 * found.mcse,
        "{found:?}"
    );
    let error = (variance(0.3) + variance(0.7)).sqrt();
    assert!((found.sd / error - 1.0).abs() < 4.0 / (2.0 * found.ess_bulk).sqrt(), "{found:?}");
}

#[test]
fn months_rounded_either_way_give_the_true_effect_and_survival() {
    let rows = weibull(20_000, 1.0, 1.2, 3.0, coin);
    for round in [f64::ceil, f64::floor] {
        let fit = fit(&recorded(&rows, |time| round(4.0 * time)), "x", "{}");
        let (beta, at_four) = (effect(&fit), survival(&fit, 4.0));
        assert!(fit.ties() == Ties::Grouped && (beta.mean - 1.2).abs() < 4.0 * beta.sd, "{beta:?}");
        // The interval is about four standard deviations wide.
        assert!(
            (at_four.mean - (-1f64).exp()).abs() < at_four.upper - at_four.lower,
            "{at_four:?}"
        );
        assert!(Report::new(&fit).methods().contains("treated as grouped"));
    }
}

#[test]
fn uneven_visits_give_the_true_effect_in_every_model() {
    let visit = |time: f64| [0.25, 0.5, 1.0, 2.0].into_iter().find(|&v| time <= v).unwrap();
    let rows = recorded(&weibull(3000, 1.0, 1.0, 2.0, coin), visit);
    // With a constant baseline of 1, exp(1) = (1 + γβ)^(1/γ).
    for (gamma, truth) in [(0.0, 1.0), (0.5, 2.0 * 0.5f64.exp_m1()), (1.0, 1f64.exp_m1())] {
        let beta = effect(&fit(&rows, "x", &format!(r#"{{"gamma": {gamma}}}"#)));
        assert!((beta.mean - truth).abs() < 4.0 * beta.sd, "{gamma}: {beta:?}");
    }
    let curve = fit(&rows, "dynamic(x)", "{}").summary().curves.remove(0);
    assert!(curve.mean.iter().zip(&curve.sd).all(|(mean, sd)| (mean - 1.0).abs() < 4.0 * sd));
}

#[test]
fn round_off_changes_nothing_under_either_reading() {
    let tenths = recorded(&weibull(300, 1.0, 0.5, 2.0, coin), |time| (time * 10.0).ceil() / 10.0);
    let subtracted = |(i, row): (usize, &Row)| {
        let start = (i % 50) as f64 / 10.0;
        Row { exit: (start + row.exit) - start, ..*row }
    };
    let noisy: Vec<Row> = tenths.iter().enumerate().map(subtracted).collect();
    assert!(noisy.iter().zip(&tenths).any(|(a, b)| a.exit != b.exit));
    for ties in ["auto", "exact"] {
        let options = format!(r#"{{"criteria": true, "ties": "{ties}"}}"#);
        let [clean, noisy] = [&tenths, &noisy].map(|rows| fit(rows, "x", &options).summary());
        let [a, b] = [&clean, &noisy].map(|summary| summary.criteria.as_ref().unwrap().elpd_loo);
        assert!(clean.cuts.len() == noisy.cuts.len() && (a - b).abs() < 1.0, "{a} and {b}");
    }
}
