//! What a fit says about its own reliability.

use hazbayes::{Fit, Report};
use hazbayes_mcmc::{exponential, mean_and_variance, normal};

use crate::cohorts::{Row, coin, effect, fit, risk_sets, simulate, uniform, weibull};

fn constraint_note(fit: &Fit) -> Option<String> {
    fit.summary().notes.into_iter().find(|note| note.contains("positivity constraint"))
}

#[test]
fn a_coefficient_that_the_constraint_sets_is_named_with_its_lin_ying_estimate() {
    // A hazard that is exponential in x would be negative at low x if it were a line.
    let rows = weibull(1500, 1.0, 1.0, 0.3, normal);
    let fit = fit(&rows, "x", r#"{"gamma": 1}"#);
    let note = constraint_note(&Fit::from_bytes(&fit.to_bytes()).unwrap()).unwrap();
    assert!(note.contains("`x`") && note.contains("--gamma estimate"), "{note}");

    let everyone = |row: &Row| Row { event: true, ..*row };
    let sets = risk_sets(&rows.iter().map(everyone).collect::<Vec<_>>(), 0.0);
    let widths = sets.windows(2).map(|pair| pair[0].0 - pair[1].0).chain([sets[sets.len() - 1].0]);
    let spread = |[total, first, second]: [f64; 3]| second - first * first / total;
    let information: f64 = sets.iter().zip(widths).map(|(set, width)| spread(set.2) * width).sum();
    let score: f64 = risk_sets(&rows, 0.0).iter().map(|(_, x, sums)| x - sums[1] / sums[0]).sum();
    let stated: f64 =
        note.split("about ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!((stated / (score / information) - 1.0).abs() < 0.02, "{note} {}", score / information);
}

#[test]
fn data_from_the_model_get_no_such_note_even_where_the_hazard_nears_zero() {
    for gamma in [0.5, 1.0] {
        let rows = simulate(1500, |rng| {
            let x = uniform(rng);
            Row::until(exponential(rng) / (0.02 + gamma * x).powf(1.0 / gamma), 3.0, x)
        });
        assert_eq!(constraint_note(&fit(&rows, "x", &format!(r#"{{"gamma": {gamma}}}"#))), None);
    }
}

#[test]
fn the_monte_carlo_error_is_the_spread_over_seeds() {
    let (rows, seeds) = (weibull(100, 1.0, 0.5, 2.0, coin), 40);
    let fits: Vec<_> = (0..seeds)
        .map(|seed| effect(&fit(&rows, "x", &format!(r#"{{"seed": {seed}}}"#))))
        .collect();
    let spread = mean_and_variance(&fits.iter().map(|beta| beta.mean).collect::<Vec<_>>()).1;
    let stated = fits.iter().map(|beta| beta.mcse.powi(2)).sum::<f64>() / f64::from(seeds);
    assert!((spread / stated).ln().abs() < 4.0 * (2.0 / f64::from(seeds)).sqrt());
}

#[test]
fn the_verdict_and_the_methods_state_each_standard_that_was_used() {
    let rows = weibull(200, 1.0, 0.5, 2.0, coin);
    for terms in ["x", "dynamic(x)", "1"] {
        let fit = fit(&rows, terms, r#"{"baseline-prior": "jumps"}"#);
        let (verdict, methods) = (fit.summary().verdict, Report::new(&fit).methods());
        assert!(verdict.starts_with("Converged") && verdict.contains("the baseline hazard"));
        assert!(!verdict.contains("inf") && !verdict.contains("0.000"), "{verdict}");
        for &parameter in fit.posterior().parameters() {
            let (limit, target) = fit.posterior().structure().check(parameter).limits();
            assert!(methods.contains(&format!("at most {limit} ")), "{methods}");
            assert!(methods.contains(&format!("at least {target} ")), "{methods}");
        }
    }
    let short = fit(&rows, "x", r#"{"draws": 2}"#).summary().verdict;
    assert!(short.starts_with("NOT CONVERGED") && short.contains("too few draws"), "{short}");
}
