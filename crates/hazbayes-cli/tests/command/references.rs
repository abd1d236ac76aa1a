//! Agreement with other software, and with a known truth.

use hazbayes_mcmc::{exponential, stream};

use crate::support::{Folder, Z, assert_within, csv, items, mcse, number};

/// A piecewise constant baseline and a partial likelihood are different models of the same data,
/// so their estimates agree only to a fraction of a standard error.
const FRACTION: f64 = 0.3;

fn assert_agrees_with_coxph(arguments: &str, expected: [(&str, f64, f64); 3]) {
    let fit = Folder::new().json(&format!("fit {arguments} --draws 2500"));
    for (found, (name, estimate, error)) in items(&fit["coefficients"]).iter().zip(expected) {
        assert_eq!(found["name"], name);
        assert_within(number(&found["mean"]), estimate, FRACTION * error + Z * mcse(found));
        assert_within(number(&found["sd"]), error, 0.1 * error + Z * mcse(found));
    }
}

#[test]
fn start_stop_rows_agree_with_coxph() {
    assert_agrees_with_coxph(
        "heart.csv --formula 'Surv(start, stop, event) ~ age + surgery + transplant' --id id",
        [
            ("age", 0.030536, 0.013893),
            ("surgery", -0.773328, 0.359668),
            ("transplant", 0.016095, 0.308586),
        ],
    );
}

#[test]
fn strata_agree_with_coxph() {
    assert_agrees_with_coxph(
        "veteran.csv --formula 'Surv(time, status) ~ trt + karno + age + strata(celltype)'",
        [("trt", 0.291439, 0.207374), ("karno", -0.037498, 0.005743), ("age", -0.011832, 0.009745)],
    );
}

/// The baseline is 0.1 until time 1 and then 1. From then on, half are treated, which takes 0.5 off
/// their hazard: more than the whole of the early baseline.
#[test]
fn a_late_treatment_is_recovered_unless_every_row_is_constrained_everywhere() {
    let mut rng = stream(1, &[]);
    let mut rows = Vec::new();
    for id in 0..2000 {
        let (early, treated) = (exponential(&mut rng) / 0.1, id % 2);
        rows.push(format!("{id},0,{},{},0", early.min(1.0), u8::from(early < 1.0)));
        if early >= 1.0 {
            let late = 1.0 + exponential(&mut rng) / (1.0 - 0.5 * f64::from(treated));
            rows.push(format!("{id},1,{},{},{treated}", late.min(3.0), u8::from(late < 3.0)));
        }
    }
    let folder = Folder::new();
    folder.write("late.csv", csv("id,start,stop,event,treated", rows));
    let fit = "fit late.csv --formula 'Surv(start, stop, event) ~ treated' --id id --gamma 1";
    let effect = &folder.json(fit)["coefficients"][0];
    assert!(number(&effect["sd"]) < 0.06);
    assert_within(number(&effect["mean"]), -0.5, Z * number(&effect["sd"]));
    let squeezed = folder.json(&format!("{fit} --cuts 1 --constraint all"));
    assert!(number(&squeezed["coefficients"][0]["lower"]) > -0.25);
}
