//! Ways of writing the same data, which must give the same answer.

use serde_json::Value;

use crate::support::{Folder, Subject, Z, assert_within, cohort, csv, items, mcse, number};

/// Makes a test of each check below for each model, so that one failure hides no other.
macro_rules! for_models {
    ($($name:ident: $options:literal,)*) => {$(
        mod $name {
            for_models!($options =>
                weights_equal_repeated_rows,
                splitting_rows_changes_neither_the_posterior_nor_loo,
                units_and_origins_change_the_fit_only_by_conversion,
                one_seed_gives_one_result_whatever_the_threads
            );
        }
    )*};
    ($options:literal => $($check:ident),*) => {$(
        #[test]
        fn $check() {
            super::$check($options);
        }
    )*};
}

for_models! {
    proportional: "",
    box_cox: "--gamma 0.3",
    additive: "--gamma 1",
    estimated: "--gamma estimate",
    dynamic: "--effects dynamic",
}

fn fit(rows: impl IntoIterator<Item = String>, options: &str) -> Value {
    let folder = Folder::new();
    folder.write("data.csv", csv("entry,exit,event,x,arm,extra", rows));
    folder.json(&format!(
        "fit data.csv --formula 'Surv(entry, exit, event) ~ constant(x) + arm' --criteria {options}"
    ))
}

fn line(Subject { entry, exit, event, x, arm }: Subject, extra: usize) -> String {
    format!("{entry},{exit},{event},{x},{arm},{extra}")
}

fn plain(options: &str) -> Value {
    fit(cohort(150).into_iter().map(|subject| line(subject, 0)), options)
}

/// Checks that `b`'s coefficients are `a`'s times `units`, and its LOO is `a`'s plus `shift`.
#[track_caller]
fn assert_same(a: &Value, b: &Value, units: [f64; 2], shift: f64) {
    let pairs = items(&a["coefficients"]).iter().zip(items(&b["coefficients"])).zip(units);
    for ((a, b), unit) in pairs.filter(|(_, unit)| unit.is_finite()) {
        assert_within(
            number(&b["mean"]) / unit,
            number(&a["mean"]),
            Z * mcse(a).hypot(mcse(b) / unit),
        );
    }
    if let (Some(a), Some(b)) = (a.get("gamma"), b.get("gamma")) {
        assert_within(number(&b["mean"]), number(&a["mean"]), Z * mcse(a).hypot(mcse(b)));
    }
    // LOO is about the mean of the log-likelihood over draws, whose variance is half the number of
    // parameters. A converged fit has 400 effective draws, and there are two fits.
    let (a, b) = (&a["criteria"], &b["criteria"]);
    let error = (number(&a["p_loo"]) / 400.0).sqrt();
    assert_within(number(&b["elpd_loo"]) - shift, number(&a["elpd_loo"]), Z * error);
    assert_within(number(&b["dic"]) + 2.0 * shift, number(&a["dic"]), 4.0 * Z * error);
    assert_eq!(a["subjects"], b["subjects"]);
}

fn weights_equal_repeated_rows(model: &str) {
    let subjects = || cohort(80).into_iter().zip((1..=3).cycle());
    let weighted =
        fit(subjects().map(|(s, weight)| line(s, weight)), &format!("{model} --weights extra"));
    let repeated = fit(subjects().flat_map(|(s, weight)| vec![line(s, 0); weight]), model);
    assert_eq!(weighted["cuts"], repeated["cuts"]);
    assert_same(&weighted, &repeated, [1.0; 2], 0.0);
}

fn splitting_rows_changes_neither_the_posterior_nor_loo(model: &str) {
    let halves = |(id, whole): (usize, Subject)| {
        let split = whole.entry.midpoint(whole.exit);
        [
            line(Subject { exit: split, event: 0, ..whole }, id),
            line(Subject { entry: split, ..whole }, id),
        ]
    };
    let split =
        fit(cohort(150).into_iter().enumerate().flat_map(halves), &format!("{model} --id extra"));
    let whole = plain(model);
    assert_eq!(whole["cuts"], split["cuts"]);
    assert_same(&whole, &split, [1.0; 2], 0.0);
}

fn units_and_origins_change_the_fit_only_by_conversion(model: &str) {
    const SECONDS: f64 = 31_557_600.0;
    let converted = |s: Subject| {
        line(
            Subject {
                entry: s.entry * SECONDS,
                exit: s.exit * SECONDS,
                x: 50_000.0 + 1000.0 * s.x,
                ..s
            },
            0,
        )
    };
    let (years, seconds) = (plain(model), fit(cohort(150).into_iter().map(converted), model));
    // An estimated gamma gives the coefficients no one unit.
    let unit =
        years["model"]["fixed_gamma"].as_f64().map_or(f64::NAN, |gamma| SECONDS.powf(-gamma));
    assert_same(&years, &seconds, [unit / 1000.0, unit], -number(&years["events"]) * SECONDS.ln());
    if let Some(effects) = years["reference_effects"]["effects"].as_array() {
        for (a, b) in effects.iter().zip(items(&seconds["reference_effects"]["effects"])) {
            for (effect, unit) in [("hazard_ratio", 1.0), ("hazard_difference", SECONDS)] {
                // The interval is four SDs wide, and a median's error is 1.25 times a mean's.
                let sd = (number(&a[effect]["upper"]) - number(&a[effect]["lower"])) / 4.0;
                let error = 1.25 * sd * (2.0f64 / 400.0).sqrt();
                assert_within(
                    number(&b[effect]["estimate"]) * unit,
                    number(&a[effect]["estimate"]),
                    Z * error,
                );
            }
        }
    }
}

fn one_seed_gives_one_result_whatever_the_threads(model: &str) {
    assert_eq!(plain(&format!("{model} --threads 1")), plain(&format!("{model} --threads 3")));
    assert_ne!(plain(&format!("{model} --seed 2"))["coefficients"], plain(model)["coefficients"]);
}
