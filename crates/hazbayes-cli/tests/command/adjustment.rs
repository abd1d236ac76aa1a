//! Clusters and sampling weights, against `coxph`'s robust standard errors and against copied rows.

use serde_json::Value;

use crate::support::{Folder, Z, assert_within, cohort, csv, items, number};

/// `veteran.csv` with made-up weights `w`, ten times those in `w10`, and groups `g` of four rows.
pub fn veterans() -> Folder {
    let folder = Folder::new();
    let text = folder.read("veteran.csv");
    let (header, rows) = text.split_once('\n').unwrap();
    let rows = rows.lines().zip(1u32..).map(|(row, i)| {
        let weight = 1.0 + f64::from(i % 5).powi(2) / 3.0;
        format!("{row},{weight},{},{}", 10.0 * weight, (i - 1) / 4)
    });
    folder.write("v.csv", csv(&format!("{header},w,w10,g"), rows));
    folder
}

/// Checks each coefficient's SD against a robust standard error.
#[track_caller]
pub fn assert_robust(fit: &Value, errors: [f64; 2]) {
    for (found, error) in items(&fit["coefficients"]).iter().zip(errors) {
        assert_within(number(&found["sd"]), error, 0.1 * error);
    }
}

#[test]
fn intervals_are_as_wide_as_those_of_survival_3_5() {
    let folder = veterans();
    let fit = |terms: &str, options: &str| {
        let formula = format!("Surv(time, status) ~ trt + karno {terms}");
        folder.json(&format!("fit v.csv --formula '{formula}' --draws 2000 {options}"))
    };
    let weighted = fit("", "--sampling-weights w");
    assert_robust(&weighted, [0.2387, 0.006_012]);
    assert_robust(&fit("", "--sampling-weights w10"), [0.2387, 0.006_012]);
    assert_robust(&fit("+ strata(celltype)", "--sampling-weights w"), [0.1974, 0.006_26]);
    assert_robust(&fit("+ cluster(g)", ""), [0.2288, 0.005_167]);
    // The weights move this from 0.177.
    assert_within(number(&weighted["coefficients"][0]["mean"]), 0.3341, 0.3 * 0.2387);
    assert!(weighted["notes"].to_string().contains("adjusted for the sampling weights `w`"));
}

/// Nine copies of each subject in one cluster hold no more information than the subject does.
#[test]
fn copies_in_a_cluster_add_nothing_under_any_model() {
    let folder = Folder::new();
    let rows = cohort(1200).into_iter().enumerate().map(|(id, s)| {
        let visit = s.entry + 0.7 * ((s.exit - s.entry) / 0.7).floor();
        let right = if s.event == 1 { (visit + 0.7).to_string() } else { "Inf".into() };
        format!("{id},{},{},{},{visit},{right},{},9", s.entry, s.exit, s.event, s.arm)
    });
    folder.write("a.csv", csv("id,a,t,d,left,right,arm,n", rows));
    for (model, options) in [
        ("Surv(a, t, d) ~ arm", "--gamma 1"),
        ("Surv(a, t, d) ~ varying(arm)", "--step-prior fixed(9)"),
        ("Surv(left, right, type=\"interval2\", entry=a) ~ arm", ""),
        ("Surv(left, right, type=\"interval2\", entry=a) ~ arm", "--gamma 0.5"),
    ] {
        let widths = [("", ""), ("+ cluster(id)", "--weights n")].map(|(terms, weights)| {
            let fit = format!("fit a.csv --formula '{model} {terms}' --cuts 0.6,1.4 --draws 2000");
            folder.text(&format!("{fit} {options} {weights} --out a.fit"));
            ["--set arm=1", "--set arm=1 --versus arm=0"].map(|who| {
                let found =
                    &folder.json(&format!("predict a.fit --times 1.4 {who}"))["predictions"][0];
                number(&found["upper"]) - number(&found["lower"])
            })
        });
        // A sandwich from some 800 events is good to about 3%, and the quantiles to about 2%.
        for (alone, copied) in widths[0].into_iter().zip(widths[1]) {
            assert!((copied / alone - 1.0).abs() < Z * 0.036, "{model} {options}: {widths:?}");
        }
    }
}

#[test]
fn an_adjusted_fit_is_saved_whole_and_says_what_it_cannot_give() {
    let folder = veterans();
    let fit = "fit v.csv --formula 'Surv(time, status) ~ karno + cluster(celltype)'";
    let found = folder.json(&format!("{fit} --out a.fit"));
    assert_eq!(folder.json("summary a.fit"), found);
    let notes = found["notes"].to_string();
    assert!(notes.contains("only 4 clusters") && notes.contains("before adjustment"), "{notes}");
    folder.refuses(&format!("{fit} --coef-bounds karno=-1,0"), "bounds cannot be combined");
}
