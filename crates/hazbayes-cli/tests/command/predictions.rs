//! `hazbayes predict`.

use std::f64::consts::LN_2;

use hazbayes_mcmc::{exponential, stream};
use serde_json::Value;

use crate::support::{CHANNING, Folder, Z, assert_within, cohort, csv, items, number};

fn means(predictions: &Value) -> Vec<f64> {
    items(&predictions["predictions"])
        .iter()
        .map(|prediction| number(&prediction["mean"]))
        .collect()
}

fn channing() -> Folder {
    let folder = Folder::new();
    folder.text(&format!("{CHANNING} --out a.fit"));
    folder.write("people.csv", "sex\nfemale\nmale\nmale\n");
    folder
}

/// With one interval and a gamma prior, the hazard's posterior is gamma too.
#[test]
fn a_conjugate_model_gives_its_closed_forms() {
    let folder = Folder::new();
    folder.write("a.csv", csv("time,event", (1..=40).map(|i| format!("{i},{}", i % 2))));
    folder.text("fit a.csv --formula 'Surv(time, event) ~ 1' --intervals 1 --baseline-prior 'gamma(2,30)' --draws 1000 --out a.fit");
    let (shape, rate, time) = (22.0, 850.0, 25.0_f64);
    let shrink = rate / (rate + time);
    for (quantity, expected) in [
        ("survival", shrink.powf(shape)),
        ("hazard", shape / rate),
        ("cumulative-hazard", time * shape / rate),
        ("rmst", rate / (shape - 1.0) * (1.0 - shrink.powf(shape - 1.0))),
        // The median of a gamma distribution of shape 22 and rate 1.
        ("median", LN_2 * rate / 21.667_58),
    ] {
        let found = &folder.json(&format!("predict a.fit --type {quantity} --times {time}"))["predictions"]
            [0];
        // Each quantity's SD is at most about the hazard's share of its mean.
        assert_within(number(&found["mean"]), expected, Z * expected / (shape * 400.0).sqrt());
    }
}

#[test]
fn survival_agrees_with_kaplan_meier_on_large_data() {
    let mut rng = stream(1, &[]);
    let mut rows = Vec::new();
    for arm in (0..2).cycle().take(20_000) {
        let life = (exponential(&mut rng) * (1.0 + f64::from(arm))).powf(1.0 / 1.5);
        let entry = 0.3 * exponential(&mut rng);
        let exit = life.min(entry + 3.0 * exponential(&mut rng));
        rows.extend((life > entry).then_some((entry, exit, exit == life, arm)));
    }
    let folder = Folder::new();
    folder.write(
        "a.csv",
        csv("entry,exit,event,arm", rows.iter().map(|(a, t, d, z)| format!("{a},{t},{d},{z}"))),
    );
    folder.text("fit a.csv --formula 'Surv(entry, exit, event) ~ arm' --out a.fit");
    for arm in 0..2 {
        let found = means(
            &folder.json(&format!("predict a.fit --set arm={arm} --given 0.2 --times 0.5,1,2")),
        );
        let own: Vec<_> = rows.iter().filter(|row| row.3 == arm).collect();
        for (found, time) in found.into_iter().zip([0.5, 1.0, 2.0]) {
            let (mut survival, mut greenwood) = (1.0, 0.0);
            for death in own.iter().filter(|row| row.2 && 0.2 < row.1 && row.1 <= time) {
                let at_risk =
                    own.iter().filter(|row| row.0 < death.1 && death.1 <= row.1).count() as f64;
                survival *= 1.0 - 1.0 / at_risk;
                greenwood += 1.0 / (at_risk * (at_risk - 1.0));
            }
            // Both come from the same data, so they differ by less than either does from the truth.
            assert_within(found, survival, 3.0 * survival * greenwood.sqrt());
        }
    }
}

#[test]
fn rows_averages_and_contrasts_agree_with_each_other() {
    let folder = channing();
    let predict =
        |options: &str| means(&folder.json(&format!("predict a.fit --times 1000,900 {options}")));
    let rows = predict("--data people.csv");
    assert!(rows[0] < rows[1] && rows[2..4] == rows[4..]);
    assert_eq!(predict("--set sex=male"), rows[2..4]);
    assert_within(
        predict("--data people.csv --standardise")[0],
        (rows[0] + 2.0 * rows[2]) / 3.0,
        1e-12,
    );
    folder.write("counts.csv", "sex,n\nfemale,1\nmale,2\nmale,0\n");
    assert_eq!(
        predict("--data counts.csv --standardise --weights n"),
        predict("--data people.csv --standardise")
    );
    for contrast in [
        "--data people.csv --contrast difference",
        "--set sex=male --versus sex=female",
        "--data channing.csv --standardise --set sex=male --versus sex=female",
    ] {
        assert_within(predict(contrast)[0], rows[2] - rows[0], 1e-12);
    }
    let ratio = predict("--set sex=male --versus sex=female --contrast ratio --type hazard");
    assert!(ratio[0] > 1.0);
    assert_within(ratio[0], ratio[1], 1e-12);
}

#[test]
fn conditioning_and_extrapolation_are_never_silent() {
    let folder = channing();
    let (table, notes) = folder.ending(0, "predict a.fit --set sex=male --times 900,1300");
    assert!(
        table.contains("given survival to 733") && notes.contains("conditional on survival to 733")
    );
    assert_eq!(table.matches("extrapolated").count(), 1);
    folder.refuses("predict a.fit --set sex=male --times 100", "before 733, the first entry");
    let from_birth = folder.json("predict a.fit --set sex=male --times 900 --given 0");
    assert_eq!(from_birth["predictions"][0]["extrapolated"], true);
    assert!(
        folder
            .text("predict a.fit --set sex=male --type median --given 1206")
            .contains("not reached")
    );
}

#[test]
fn requests_that_cannot_be_met_name_the_cause() {
    let folder = channing();
    for (options, cause) in [
        ("--set sex=other", "\"other\" is not a level"),
        ("--set age=3", "does not use a column `age`"),
        ("", "a value for each of: sex"),
        ("--data cosmesis.csv", "no column `sex`"),
        ("--set sex=male --contrast ratio", "at least two rows"),
        ("--set sex=male --times -1", "at least 0"),
        ("--set sex=male --type odds", "`cumulative-hazard`"),
    ] {
        folder.refuses(&format!("predict a.fit {options}"), cause);
    }
}

#[test]
fn negative_hazards_are_counted_and_survival_never_rises() {
    let folder = Folder::new();
    let rows =
        cohort(300).into_iter().map(|s| format!("{},{},{},{}", s.entry, s.exit, s.event, s.x));
    folder.write("a.csv", csv("entry,exit,event,x", rows));
    folder.text("fit a.csv --formula 'Surv(entry, exit, event) ~ x' --gamma 1 --out a.fit");
    let far = folder.json("predict a.fit --set x=-6");
    assert!(means(&far).is_sorted_by(|a, b| a >= b) && means(&far)[0] <= 1.0);
    assert!(number(&far["predictions"][0]["negative_draws"]) > 0.0);
    assert!(far["notes"].to_string().contains("hazard was negative"));
}

#[test]
fn a_level_like_a_formula_stays_text_in_csv() {
    let folder = Folder::new();
    folder.write("channing.csv", folder.read("channing.csv").replace(",male", ",=1+1"));
    folder.text(&format!("{CHANNING} --out a.fit"));
    let text = folder.text("predict a.fit --set sex==1+1 --times 900 --csv");
    assert!(
        text.starts_with(
            "row,sex,time,mean,lower,upper,extrapolated,negative_draws\n1,'=1+1,900,0."
        )
    );
}

#[test]
fn a_long_table_says_what_it_leaves_out() {
    let folder = channing();
    let request =
        "predict a.fit --data channing.csv --times 800,810,820,830,840,850,860,870,880,890,900";
    assert!(folder.text(request).ends_with("and 82 more; CSV and JSON give them all.\n"));
    assert_eq!(folder.text(&format!("{request} --csv")).lines().count(), 1 + 462 * 11);
}

#[test]
fn a_version_1_fit_predicts_as_it_did() {
    let folder = Folder::new();
    let expected = means(&serde_json::from_str(&folder.read("version-1.json")).unwrap());
    let request =
        "predict version-1.fit --set karno=60 --set trt=2 --set celltype=large --times 30,200";
    // The fit is too short to have converged, which keeps the file small.
    let found =
        means(&serde_json::from_str(&folder.ending(3, &format!("{request} --json")).0).unwrap());
    assert_eq!(found.len(), expected.len());
    found
        .into_iter()
        .zip(expected)
        .for_each(|(found, expected)| assert_within(found, expected, 1e-12));
}
