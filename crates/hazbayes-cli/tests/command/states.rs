//! Competing risks and multi-state models.

use hazbayes_mcmc::{exponential, normal, stream};
use serde_json::Value;

use crate::support::{Folder, Z, assert_within, cohort, csv, items, mcse, number};

const MGUS: &str = r#"fit mgus2.csv --formula 'Surv(time, cause, type="mstate") ~ "#;
const REMISSION: &str =
    r#"fit remission.csv --id id --formula 'Surv(start, stop, state, type="mstate") ~ arm + age'"#;
const SHORT: &str = "--intervals 4";

/// Checks coefficients against `coxph`'s, each given as from, to, name, estimate and its error.
fn assert_like_coxph(fit: &Value, expected: &[(&str, &str, &str, f64, f64)]) {
    assert_eq!(items(&fit["coefficients"]).len(), expected.len());
    for &(from, to, name, estimate, error) in expected {
        let is_it = |c: &&Value| c["from"] == from && c["to"] == to && c["name"] == name;
        let found = items(&fit["coefficients"]).iter().find(is_it).unwrap();
        assert_within(number(&found["mean"]), estimate, 0.3 * error);
        assert_within(number(&found["sd"]), error, 0.15 * error);
    }
}

/// Checks `check`'s estimates against `survfit`'s probabilities and errors, which are in order of
/// time and then state, and that the fit's lie in their bands.
fn assert_like_survfit(checks: &Value, expected: &[(f64, f64)]) {
    assert_eq!(items(&checks["calibration"]).len(), expected.len());
    for (found, &(probability, error)) in items(&checks["calibration"]).iter().zip(expected) {
        assert_within(number(&found["observed"]), probability, 1e-5);
        let width = (number(&found["upper"]) / probability).ln() * probability;
        assert_within(width, 1.96 * error, 0.03 * error);
        assert_within(number(&found["predicted"]), probability, 1.96 * error);
    }
}

fn means(predictions: &Value, state: Option<&str>) -> Vec<f64> {
    let all = items(&predictions["predictions"]).iter();
    let wanted = all.filter(|p| state.is_none_or(|state| p["state"] == state));
    wanted.map(|p| number(&p["mean"])).collect()
}

#[test]
fn mgus2_matches_r_survival() {
    let folder = Folder::new();
    for ties in ["exact", "grouped"] {
        let fit = folder.json(&format!("{MGUS} age + sex + mspike' --ties {ties} --out m.fit"));
        let coxph = [
            ("(start)", "pcm", "age", 0.01635, 0.00837),
            ("(start)", "pcm", "sex[M]", -0.0050, 0.1884),
            ("(start)", "pcm", "mspike", 0.8841, 0.1652),
            ("(start)", "death", "age", 0.06520, 0.00365),
            ("(start)", "death", "sex[M]", 0.3889, 0.0699),
            ("(start)", "death", "mspike", -0.0593, 0.0639),
        ];
        assert_like_coxph(&fit, &coxph);
        let survfit = [
            [(0.646468, 0.012926), (0.319170, 0.012602), (0.034362, 0.004926)],
            [(0.404271, 0.013941), (0.531610, 0.014102), (0.064119, 0.006837)],
            [(0.176473, 0.014569), (0.723237, 0.015644), (0.100290, 0.009821)],
        ];
        let checks = folder.json("check m.fit --data mgus2.csv --times 60,120,240");
        assert_like_survfit(&checks, survfit.as_flattened());
    }

    folder.text(&format!("{MGUS} strata(sex)' --ties exact --out sex.fit"));
    for (sex, years) in [("F", 1.323), ("M", 1.065)] {
        let spent = format!("predict sex.fit --set sex={sex} --type time-in-state --times 240");
        let spent = &folder.json(&spent)["predictions"][2];
        let (lower, upper) = (number(&spent["lower"]), number(&spent["upper"]));
        assert_within(number(&spent["mean"]), 12.0 * years, (upper - lower) / 4.0);
    }
}

#[test]
fn myeloid_matches_r_survival() {
    let folder = Folder::new();
    let formula = r#"Surv(tstart, tstop, state, type="mstate") ~ trt + sex"#;
    let fit = folder.json(&format!("fit myeloid.csv --id id --formula '{formula}' --out m.fit"));
    let coxph = [
        ("(start)", "relapse", "trt[B]", -0.1334, 0.1338),
        ("(start)", "relapse", "sex[m]", -0.0663, 0.1348),
        ("(start)", "death", "trt[B]", -0.4327, 0.1641),
        ("(start)", "death", "sex[m]", 0.1555, 0.1630),
        ("relapse", "death", "trt[B]", -0.3001, 0.1590),
        ("relapse", "death", "sex[m]", 0.2006, 0.1582),
    ];
    assert_like_coxph(&fit, &coxph);
    let survfit = [
        [(0.596212, 0.019780), (0.268952, 0.017864), (0.134836, 0.013797)],
        [(0.429965, 0.020024), (0.436995, 0.020096), (0.133041, 0.013854)],
        [(0.383511, 0.019880), (0.525363, 0.020456), (0.091126, 0.012128)],
    ];
    let checks = folder.json("check m.fit --data myeloid.csv --times 365,730,1825");
    for (found, (probability, error)) in items(&checks["calibration"]).iter().zip(survfit.concat())
    {
        assert_within(number(&found["observed"]), probability, 1e-5);
        assert_within(number(&found["predicted"]), probability, 1.96 * error);
    }
    assert_eq!(items(&checks["calibration"]).len(), 9);
}

#[test]
fn one_cause_is_the_plain_fit() {
    let folder = Folder::new();
    let rows =
        cohort(150).into_iter().map(|s| format!("{},{},{},{}", s.entry, s.exit, s.event, s.x));
    folder.write("d.csv", csv("a,t,d,x", rows));
    let fit = |kind: &str, name: &str| {
        folder.json(&format!(
            "fit d.csv --formula 'Surv(a, t, d{kind}) ~ x' --gamma 0.5 --out {name}"
        ))
    };
    let (plain, states) = (fit("", "plain.fit"), fit(", type=mstate", "states.fit"));
    assert_eq!(states["transitions"][0]["coefficients"], plain["coefficients"]);
    for name in ["elpd_loo", "se_elpd_loo", "dic", "waic"] {
        assert_within(number(&states["criteria"][name]), number(&plain["criteria"][name]), 1e-9);
    }
    let asked = "--data d.csv --standardise --given 0.3 --times 2,0.5 --versus x=1";
    for (one, several) in [("survival", "probability"), ("rmst", "time-in-state")] {
        let plain = folder.json(&format!("predict plain.fit {asked} --type {one}"));
        let states = folder.json(&format!("predict states.fit {asked} --type {several}"));
        assert_eq!(means(&states, None).len(), 4);
        for (found, expected) in
            means(&states, Some("(start)")).into_iter().zip(means(&plain, None))
        {
            assert_within(found, expected, 1e-10);
        }
    }
}

#[test]
fn names_and_threads_change_nothing() {
    let folder = Folder::new();
    let first = folder.json(&format!("{REMISSION} {SHORT} --out first.fit --threads 1"));
    let renamed = folder.read("remission.csv").replace("relapse", "=a<b>").replace("death", "z, z");
    folder.write("remission.csv", renamed.replace("z, z", "\"z, z\""));
    let outputs = "--out second.fit --report r.html --threads 3";
    let second = folder.json(&format!("{REMISSION} {SHORT} {outputs}"));
    for (old, new) in [(0, 1), (1, 0), (2, 2)] {
        let [old, new] = [&first["transitions"][old], &second["transitions"][new]];
        assert_eq!(old["coefficients"], new["coefficients"]);
    }
    let predict = |fit: &str| format!("predict {fit} --set arm=drug --set age=60 --times 1,4");
    let (first, second) = (folder.json(&predict("first.fit")), folder.json(&predict("second.fit")));
    for (old, new) in means(&first, Some("relapse")).into_iter().zip(means(&second, Some("=a<b>")))
    {
        assert_within(old, new, 1e-12);
    }
    assert!(folder.text(&(predict("second.fit") + " --csv")).contains(",'=a<b>,"));
    let page = folder.read("r.html");
    assert!(page.contains("Aalen-Johansen") && !page.contains("<b>"));
}

#[test]
fn probabilities_sum_to_one_in_every_draw_and_the_transitions_are_independent() {
    let folder = Folder::new();
    let own = "--transition 'death: gamma=0.5' --transition '(start) -> relapse: effects=dynamic'";
    let run = format!("{REMISSION} --intervals 4 {own} --out r.fit --draws-csv fit.csv");
    folder.text(&run);
    folder.text("predict r.fit --set arm=drug --set age=20 --times 3 --draws-csv p.csv");
    let draws = folder.read("p.csv");
    assert!(draws.lines().count() > 1000);
    for line in draws.lines().skip(1) {
        assert_within(line.split(',').skip(3).map(|p| p.parse::<f64>().unwrap()).sum(), 1.0, 1e-12);
    }

    folder.text(&format!("{REMISSION} {SHORT} --draws-csv fit.csv"));
    let draws = folder.read("fit.csv");
    let cells = |line: &str| line.split(',').skip(3).map(|cell| cell.parse().unwrap()).collect();
    let rows: Vec<Vec<f64>> = draws.lines().skip(1).map(cells).collect();
    let [a, b] = ["beta[1,1]", "beta[2,1]"].map(|name| {
        let place = draws.split_inclusive(']').position(|known| known.ends_with(name)).unwrap();
        let column: Vec<f64> = rows.iter().map(|row| row[place]).collect();
        let (mean, variance) = hazbayes_mcmc::mean_and_variance(&column);
        column.into_iter().map(move |value| (value - mean) / variance.sqrt())
    });
    let correlation = a.zip(b).map(|(a, b)| a * b).sum::<f64>() / rows.len() as f64;
    assert_within(correlation, 0.0, Z / hazbayes_mcmc::ESS_TARGET.sqrt());
}

/// People fall ill at the rate `exp(0.5 x)`, and recover at the rate 2.
#[test]
fn a_state_that_is_entered_again_has_the_closed_form() {
    let (folder, mut rng, mut rows) = (Folder::new(), stream(1, &[]), Vec::new());
    for id in 0..200 {
        let (x, mut time, mut is_ill) = (normal(&mut rng), 0.0, false);
        while time < 3.0 {
            let rate = if is_ill { 2.0 } else { (0.5 * x).exp() };
            let end = (time + exponential(&mut rng) / rate).min(3.0);
            let [from, to] = if is_ill { ["ill", "well"] } else { ["well", "ill"] };
            rows.push(format!("{id},{x},{time},{end},{from},{}", if end < 3.0 { to } else { "0" }));
            (time, is_ill) = (end, !is_ill);
        }
    }
    folder.write("d.csv", csv("id,x,a,t,was,is", rows));
    let run =
        "fit d.csv --formula 'Surv(a, t, is, type=mstate) ~ x' --id id --from was --intervals 1";
    for effect in ["none", "auto"] {
        let fit = folder.json(&format!("{run} --subject-effect {effect} --out d.fit"));
        let ill = &fit["coefficients"][0];
        assert_eq!((&ill["from"], &ill["to"]), (&"well".into(), &"ill".into()));
        assert_within(number(&ill["mean"]), 0.5, Z * (number(&ill["sd"]) + mcse(ill)));
        for (from, start) in [("well", 0.0), ("ill", 1.0)] {
            let asked = format!("predict d.fit --set x=0 --from {from} --given 1 --times 1.5");
            let ill = &folder.json(&asked)["predictions"][1];
            let sd = (number(&ill["upper"]) - number(&ill["lower"])) / 3.92;
            let exact = 1.0 / 3.0 + (start - 1.0 / 3.0) * (-1.5f64).exp();
            assert_within(number(&ill["mean"]), exact, Z * sd);
        }
    }
}

#[test]
fn a_covariate_path_joins_two_predictions() {
    let folder = Folder::new();
    let delayed = folder.read("mgus2.csv").replace('\n', ",0\n").replacen(",0\n", ",entry\n", 1);
    folder.write("d.csv", delayed);
    let formula = "Surv(entry, time, cause, type=mstate) ~ mspike";
    folder.text(&format!("fit d.csv --formula '{formula}' --ties exact --intervals 5 --out d.fit"));
    folder.write("path.csv", "id,entry,mspike\n1,0,0.5\n1,50,2.5\n");
    let draws = |asked: &str| -> Vec<Vec<f64>> {
        folder.text(&format!("predict d.fit {asked} --draws-csv p.csv"));
        let cells = |line: &str| line.split(',').skip(3).map(|p| p.parse().unwrap()).collect();
        folder.read("p.csv").lines().skip(1).map(cells).collect()
    };
    let whole = draws("--data path.csv --id id --times 120");
    let early = draws("--set mspike=0.5 --times 50");
    let late = draws("--set mspike=2.5 --given 50 --times 120");
    for ((whole, early), late) in whole.iter().zip(early).zip(late) {
        assert_within(whole[2], early[2] + early[0] * late[2], 1e-12);
    }
}

#[test]
fn terms_priors_and_hypotheses_can_be_one_transitions() {
    let folder = Folder::new();
    let own = "--transition 'relapse: terms=. - age' \
               --transition 'relapse -> death: prior=age=normal(1,0.0001)'";
    let fit =
        folder.json(&format!("{REMISSION} {SHORT} {own} --hypothesis 'age > 0.5' --out a.fit"));
    let names = |t: usize| items(&fit["transitions"][t]["coefficients"]).len();
    assert_eq!([0, 1, 2].map(names), [2, 1, 2]);
    let answers =
        items(&fit["hypotheses"]).iter().map(|h| (h["from"].clone(), number(&h["probability"])));
    assert_eq!(answers.collect::<Vec<_>>(), [("(start)".into(), 0.0), ("relapse".into(), 1.0)]);

    folder.text(&format!("{REMISSION} {SHORT} --out b.fit"));
    assert_eq!(folder.json("compare a.fit b.fit")["models"][0]["name"], "b.fit");
    assert_eq!(folder.json("summary a.fit")["coefficients"], fit["coefficients"]);
    folder.refuses(&format!("{REMISSION} --transition 'cure: gamma=1'"), "`relapse -> death`");
    folder
        .refuses(&format!("{REMISSION} --transition 'death: chains=1'"), "TRANSITION: NAME=VALUE");
    folder.refuses(&format!("{REMISSION} --transition 'death: terms=stage'"), "`stage`");
}

#[test]
fn the_output_opens_with_the_transitions_and_a_rare_one_still_fits() {
    let folder = Folder::new();
    let rare = folder.read("remission.csv") + "401,drug,50,0,2,moved\n401,drug,50,2,2.5,death\n";
    folder.write("remission.csv", rare + "402,control,60,0,1,moved\n402,control,60,1,4,0\n");
    let (text, notes) = folder.ending(0, &format!("{REMISSION} --out r.fit --plots plots"));
    assert!(text.starts_with("Multi-state model\n\nTransitions\n"), "{text}");
    assert!(notes.contains("moved -> death has only 1 event, so the prior drives"), "{notes}");
    assert!(notes.contains("In moved -> death: Left out `age`"), "{notes}");
    assert!(
        folder.path("plots/states.svg").exists() && !folder.path("plots/survival.svg").exists()
    );
    let all = folder.json("predict r.fit --data remission.csv --standardise --times 5");
    assert_within(means(&all, None).into_iter().sum(), 1.0, 1e-9);
}

#[test]
fn what_is_not_a_risk_is_not_offered_and_a_damaged_file_is_refused() {
    let folder = Folder::new();
    folder.text(&format!("{REMISSION} {SHORT} --out r.fit"));
    let predict = "predict r.fit --set arm=drug --set age=60";
    for kind in ["survival", "rmst", "median"] {
        folder.refuses(&format!("{predict} --type {kind}"), "is not a risk");
    }
    folder.refuses(&format!("{predict} --from death"), "nobody leaves `death`");
    folder.refuses(&format!("{predict} --from cured"), "`relapse`");
    let hazards = folder.json(&format!("{predict} --type hazard --times 1"));
    assert_eq!(hazards["predictions"][2]["state"], "relapse -> death");

    let bytes = std::fs::read(folder.path("r.fit")).unwrap();
    for place in [9, 30, bytes.len() / 2, bytes.len() - 1] {
        folder.write("cut.fit", &bytes[..place]);
        folder.refuses("summary cut.fit", "cut off");
        let mut changed = bytes.clone();
        changed[place] ^= 1;
        folder.write("changed.fit", changed);
        folder.refuses("summary changed.fit", "changed.fit");
    }
}

/// With a group effect in every transition, a new level is the average of the fitted ones.
#[test]
fn new_levels_are_averaged_over_in_every_transition() {
    let (folder, mut rng, mut rows) = (Folder::new(), stream(1, &[]), Vec::new());
    for centre in 0..150 {
        let rates = [(); 2].map(|()| (1.2 * normal(&mut rng)).exp());
        for _ in 0..8 {
            let [a, b] = rates.map(|rate| exponential(&mut rng) / rate);
            rows.push(format!("c{centre},{},{}", a.min(b), if a < b { 1 } else { 2 }));
        }
    }
    folder.write("d.csv", csv("centre,t,cause", rows));
    let formula = "Surv(t, cause, type=mstate) ~ (1 | centre)";
    folder.text(&format!(
        "fit d.csv --formula '{formula}' --intervals 1 --out d.fit --report d.html"
    ));
    let known = folder.json("predict d.fit --data d.csv --standardise --times 1");
    let new = folder.json("predict d.fit --times 1");
    for (new, known) in items(&new["predictions"]).iter().zip(means(&known, None)) {
        let sd = (number(&new["upper"]) - number(&new["lower"])) / 3.92;
        assert_within(number(&new["mean"]), known, sd);
    }
}
