//! `hazbayes summary`, levels, hypotheses and sensitivity to the prior.

use std::f64::consts::LN_2;

use serde_json::json;

use crate::support::{CHANNING, Folder, Z, assert_within, number};

/// The draws of the first coefficient.
fn first_draws(folder: &Folder) -> Vec<f64> {
    let first = |line: &str| line.split(',').nth(3).unwrap().parse().unwrap();
    folder.read("d.csv").lines().skip(1).map(first).collect()
}

#[test]
fn a_saved_fit_is_summarised_again_at_any_level() {
    let folder = Folder::new();
    let fitted = folder.json(&format!("{CHANNING} --level 0.8 --out a.fit"));
    assert_eq!(folder.json("summary a.fit"), fitted);
    let again = folder.json("summary a.fit --level 0.5 --draws-csv d.csv --report a.html");
    let draws = first_draws(&folder);
    for (summary, tail) in [(&fitted, 0.1), (&again, 0.25)] {
        let term = &summary["coefficients"][0];
        for (end, share) in [("lower", tail), ("upper", 1.0 - tail)] {
            let below = draws.iter().filter(|&&draw| draw < number(&term[end])).count();
            assert_within(below as f64 / draws.len() as f64, share, 0.01);
            assert_within(number(&term["hazard_ratio"][end]), number(&term[end]).exp(), 1e-12);
        }
    }
    let page = folder.read("a.html");
    assert!(
        page.contains("50% interval") && page.contains("50% credible") && !page.contains("95% ")
    );
    folder.refuses("summary a.fit --level 95", "such as 0.9");
    folder.refuses("summary a.fit --report a.fit", "overwrite the input");
}

#[test]
fn a_hypothesis_is_the_share_of_draws_in_which_it_holds() {
    let folder = Folder::new();
    let asked = "--hypothesis 'exp(sex[male]) > 1.2' --hypothesis 'pmax(sex[male], 0) < 0.1'";
    let fitted = folder.json(&format!("{CHANNING} {asked} --out a.fit --draws-csv d.csv"));
    let draws = first_draws(&folder);
    let share = |holds: fn(&&f64) -> bool| draws.iter().filter(holds).count() as f64;
    let expected = [share(|beta| beta.exp() > 1.2), share(|&&beta| beta < 0.1)];
    for (index, count) in expected.into_iter().enumerate() {
        let (found, p) = (&fitted["hypotheses"][index], count / draws.len() as f64);
        assert_within(number(&found["probability"]), p, 1e-12);
        let if_independent = (p * (1.0 - p) / draws.len() as f64).sqrt();
        assert!((0.5..4.0).contains(&(number(&found["mcse"]) / if_independent)));
    }
    assert_eq!(folder.json("summary a.fit")["hypotheses"], fitted["hypotheses"]);
    let other = folder.text("summary a.fit --hypothesis '-sex[male] < 9'");
    assert!(other.contains("> 0.999") && !other.contains("pmax"));
    for (text, cause) in [
        ("age < 0", "the coefficients are `sex[male]`"),
        ("sex[male]", "must compare"),
        ("sex[male] == 0", "exact value"),
    ] {
        folder.refuses(&format!("{CHANNING} --hypothesis '{text}'"), cause);
    }
    folder.refuses(&format!("{CHANNING} --effects dynamic {asked}"), "changes with time");
}

/// For a normal likelihood and prior, where the prior holds the share `s` of the information, the
/// mean moves at the rate `s (prior mean − mean)` and the SD at `−s / 2` of itself.
#[test]
fn a_prior_that_drives_an_estimate_is_pointed_out() {
    let folder = Folder::new();
    let weak = folder.json(CHANNING);
    assert!(weak["prior_sensitivity"][0]["prior_driven"] == false && weak["notes"] == json!([]));
    for (prior_mean, prior_sd) in [(0.3, 0.05), (-2.0, 0.4)] {
        let fit =
            folder.json(&format!("{CHANNING} --coef-prior 'normal({prior_mean},{prior_sd})'"));
        let (term, found) = (&fit["coefficients"][0], &fit["prior_sensitivity"][0]);
        let (mean, sd) = (number(&term["mean"]), number(&term["sd"]));
        let share = (sd / prior_sd).powi(2);
        let shift = LN_2 * share * (prior_mean - mean) / sd;
        let error = Z * (2.0 * shift.abs() + share) / number(&term["ess_bulk"]).sqrt();
        assert_within(number(&found["mean_shift"]), shift, error);
        assert_within(number(&found["sd_change"]), -LN_2 * share / 2.0, error);
        assert!(fit["notes"].to_string().contains("`sex[male]` is sensitive to the prior"));
    }
}

#[test]
fn pooled_fits_have_the_moments_of_an_even_mixture() {
    let folder = Folder::new();
    let fits = [("a", 0.0, 1000), ("b", 1.0, 2000)].map(|(name, centre, draws)| {
        let options =
            format!("--coef-prior 'normal({centre},0.1)' --draws {draws} --out {name}.fit");
        folder.json(&format!("{CHANNING} {options} --hypothesis 'sex[male] > 0.5'"))
    });
    let pooled = folder.json("pool a.fit b.fit --hypothesis 'sex[male] > 0.5'");
    let each = |field: &str| fits.each_ref().map(|fit| number(&fit["coefficients"][0][field]));
    let ([a, b], [s, t], term) = (each("mean"), each("sd"), &pooled["coefficients"][0]);
    let (between, within) = ((a - b).powi(2) / 4.0, (s * s + t * t) / 2.0);
    assert_within(number(&term["mean"]), a.midpoint(b), Z * t / 400f64.sqrt());
    assert_within(number(&term["sd"]), (between + within).sqrt(), Z * t / 400f64.sqrt());
    assert_within(number(&term["missing_information"]), between / (between + within), 0.02);
    assert_within(number(&pooled["hypotheses"][0]["probability"]), 0.5, 0.01);
    folder.text(&format!("{CHANNING} --gamma 0.5 --out c.fit"));
    folder.refuses("pool a.fit c.fit", "fit 2 has other");
}
