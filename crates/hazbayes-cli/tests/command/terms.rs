//! Offsets, smooths, priors by name, group terms and matched sets.

use hazbayes_mcmc::{exponential, normal, stream};
use serde_json::Value;

use crate::adjustment::{assert_robust, veterans};
use crate::support::{Folder, Z, assert_within, csv, items, mcse, number};

/// Rows of `t,d,x,arm,g` in levels of `size`, whose hazard is `exp(shape(x) + 0.7 arm + b)`.
fn simulate(rows: usize, size: usize, sd: f64, shape: fn(f64) -> f64) -> Folder {
    let (folder, mut rng, mut effect) = (Folder::new(), stream(1, &[]), 0.0);
    let row = |i: usize| {
        if i.is_multiple_of(size) {
            effect = sd * normal(&mut rng);
        }
        let (x, arm) = (normal(&mut rng).clamp(-2.5, 2.5), (i % 2) as f64);
        let life = exponential(&mut rng) / (shape(x) + 0.7 * arm + effect).exp();
        format!("{},{},{x},{arm},<g{}>", life.min(2.0), u8::from(life < 2.0), i / size)
    };
    folder.write("a.csv", csv("t,d,x,arm,g", (0..rows).map(row)));
    folder
}

fn fit(terms: &str) -> String {
    format!("fit a.csv --formula 'Surv(t, d) ~ {terms}'")
}

fn mean(of: &Value) -> f64 {
    number(&of["mean"])
}

#[test]
fn an_offset_shifts_its_coefficient_and_no_prediction() {
    let folder = simulate(1000, 1, 0.0, |_| 0.0);
    // With more intervals, the baseline's prior would smooth a different average subject.
    let options = "--intervals 1";
    let [plain, shifted] = ["arm", "arm + offset(0.5 * arm)"].map(|terms| {
        let found = folder.json(&format!("{} --out a.fit {options}", fit(terms)))["coefficients"]
            [0]
        .clone();
        (found, folder.json("predict a.fit --set arm=1 --times 0.3")["predictions"][0].clone())
    });
    let error = mcse(&plain.0).hypot(mcse(&shifted.0));
    assert_within(mean(&shifted.0), mean(&plain.0) - 0.5, Z * error);
    let width = number(&plain.1["upper"]) - number(&plain.1["lower"]);
    assert_within(mean(&shifted.1), mean(&plain.1), 0.1 * width);
}

#[test]
fn a_smooth_finds_a_curve_and_stays_near_a_line() {
    for (shape, is_line) in [((|x| 0.4 * x * x) as fn(f64) -> f64, false), (|x| 0.4 * x, true)] {
        let folder = simulate(1500, 1, 0.0, shape);
        let found = folder.json(&format!("{} --report a.html --out a.fit", fit("s(x) + arm")));
        let data = folder.read("a.csv");
        let values =
            data.lines().skip(1).map(|row| row.split(',').nth(2).unwrap().parse().unwrap());
        let centre = values.map(shape).sum::<f64>() / 1500.0;
        let smooth = &found["smooths"][0];
        for (i, x) in items(&smooth["x"]).iter().enumerate() {
            let sd = (number(&smooth["upper"][i]) - number(&smooth["lower"][i])) / 3.92;
            assert_within(number(&smooth["mean"][i]), shape(number(x)) - centre, Z * sd);
        }
        assert_eq!(mean(&smooth["sd"]) < 0.15, is_line, "{}", smooth["sd"]);
        assert_eq!(items(&found["coefficients"]).len(), 1);
        assert!(folder.read("a.html").contains("Smooth effects"));
        assert_eq!(folder.json("summary a.fit")["smooths"], found["smooths"]);
    }
}

#[test]
fn priors_reach_what_they_name_and_are_listed() {
    let folder = veterans();
    let fit =
        "fit v.csv --formula 'Surv(time, status) ~ celltype + I(age / 10) + s(karno) + (1 | g)'";
    let found = folder.json(&format!(
        "{fit} --prior 'celltype[large]=normal(2,0.01)' --prior 'celltype=student_t(30,-1,0.01)' \
         --prior 'I(age / 10)=normal(0.5,0.01)' --prior 'sd(g)=half_normal(0.01)' \
         --prior 'sd(s(karno))=exponential(100)'"
    ));
    for (coefficient, centre) in items(&found["coefficients"]).iter().zip([2.0, -1.0, -1.0, 0.5]) {
        assert_within(mean(coefficient), centre, 0.03);
    }
    assert!(mean(&found["groups"][0]["sd"]) < 0.02 && mean(&found["smooths"][0]["sd"]) < 0.05);
    let listed = found["model"]["priors_in_words"].to_string();
    for words in ["celltype[large]: normal(mean 2,", "student_t(df 30,", "half_normal(SD 0.01)"] {
        assert!(listed.contains(words), "{listed}");
    }
    for (prior, cause) in [
        ("agee=normal(0,1)", "`sd(g)`, `sd(s(karno))`"),
        ("sd(g)=normal(0,1)", "which is an SD"),
        ("celltype=exponential(1)", "takes normal(MEAN,SD)"),
        ("celltype=horseshoe(1)", "expected normal(MEAN,SD)"),
        ("celltype=student_t(0,0,1)", "degrees of freedom"),
    ] {
        folder.refuses(&format!("{fit} --prior '{prior}'"), cause);
    }
    folder.refuses(&format!("{fit} --coef-prior 'horseshoe(5)'"), "than the 5 constant");
}

#[test]
fn groups_are_summarised_drawn_and_predicted_for() {
    let folder = simulate(600, 50, 0.8, |_| 0.0);
    let outputs = "--out a.fit --report a.html --draws-csv draws.csv";
    let found = folder.json(&format!("{} {outputs}", fit("arm + (1 | g)")));
    let (group, arm) = (&found["groups"][0], &found["coefficients"][0]);
    assert_within(mean(arm), 0.7, Z * number(&arm["sd"]));
    assert_within(mean(&group["sd"]), 0.8, Z * number(&group["sd"]["sd"]));
    let highest = (0.9539 * number(&group["sd"]["upper"])).exp();
    assert_within(number(&group["median_hazard_ratio"]["upper"]), highest, 1e-3);
    let (page, draws) = (folder.read("a.html"), folder.read("draws.csv"));
    assert!(page.contains("Each level") && !page.contains("<g3>"));
    assert!(draws.contains(",sd[1],\"b[1,1]\",") && draws.contains("\"b[1,12]\"\n"));

    let mut levels = items(&group["levels"]).to_vec();
    levels.sort_by(|a, b| mean(a).total_cmp(&mean(b)));
    let names = [&levels[0]["name"], &levels[11]["name"]].map(|name| name.as_str().unwrap());
    folder.write("new.csv", format!("arm,g\n0,{}\n0,elsewhere\n0,{}\n", names[0], names[1]));
    let each = folder.json("predict a.fit --data new.csv --times 0.5");
    let [best, new, worst] = [0, 1, 2].map(|row| mean(&each["predictions"][row]));
    assert!(best > new && new > worst && each["notes"][0].to_string().contains("line 3"), "{each}");
    assert_eq!(mean(&folder.json("predict a.fit --set arm=0 --times 0.5")["predictions"][0]), new);
}

#[test]
fn an_effect_for_each_subject_does_not_flatter_the_criteria() {
    let folder = simulate(300, 1, 0.0, |_| 0.0);
    let [plain, own] = ["arm", "arm + (1 | g)"]
        .map(|terms| folder.json(&format!("{} --criteria", fit(terms)))["criteria"].clone());
    assert_within(number(&own["elpd_loo"]), number(&plain["elpd_loo"]), 2.0);
    assert_within(number(&own["waic"]), number(&plain["waic"]), 4.0);
    assert_eq!(own["high_pareto_k"], 0.0);
}

#[test]
fn repeated_events_get_a_subject_effect_that_keeps_no_id() {
    let (folder, mut rng, mut rows) = (Folder::new(), stream(1, &[]), Vec::new());
    for id in 0..80 {
        let (rate, mut start) = (normal(&mut rng).exp(), 0.0);
        while start < 4.0 {
            let stop = start + exponential(&mut rng) / rate;
            rows.push(format!(
                "patient{id},{start},{},{},{}",
                stop.min(4.0),
                u8::from(stop < 4.0),
                id % 2
            ));
            start = stop;
        }
    }
    folder.write("a.csv", csv("id,start,stop,d,x", rows));
    let fit = "fit a.csv --formula 'Surv(start, stop, d) ~ x' --id id";
    let found = folder.json(&format!("{fit} --out a.fit --report a.html"));
    let naive = folder.json(&format!("{fit} --subject-effect none"));
    let sd = |fit: &Value| number(&fit["coefficients"][0]["sd"]);
    assert!(sd(&found) > 2.0 * sd(&naive) && naive["notes"].to_string().contains("too narrow"));
    assert!(found["notes"].to_string().contains("a subject effect was added"));
    let saved = String::from_utf8_lossy(&std::fs::read(folder.path("a.fit")).unwrap()).into_owned();
    assert!(!(saved + &folder.read("a.html")).contains("patient"));
}

#[test]
fn matched_pairs_give_the_conditional_estimate_and_say_what_they_cannot() {
    let folder = simulate(2400, 2, 1.0, |_| 0.0);
    let data = folder.read("a.csv");
    let times = data.lines().skip(1).map(|row| row.split(',').next().unwrap().parse().unwrap());
    let times: Vec<f64> = times.collect();
    let first =
        |arm: usize| times.chunks(2).filter(|pair| pair[arm] < pair[1 - arm]).count() as f64;
    let error = (1.0 / first(0) + 1.0 / first(1)).sqrt();

    let matched = fit("arm + strata(g)");
    let found = folder.json(&format!("{matched} --out a.fit --report a.html"));
    let arm = &found["coefficients"][0];
    assert_within(mean(arm), (first(1) / first(0)).ln(), Z * mcse(arm));
    assert_within(number(&arm["sd"]), error, Z * mcse(arm));
    assert!(
        items(&found["baselines"]).is_empty() && items(&found["notes"]).len() == 1,
        "{}",
        found["notes"]
    );
    for request in ["predict a.fit --set arm=1", "check a.fit --data a.csv", "compare a.fit a.fit"]
    {
        folder.refuses(request, "write (1 | g) in place of strata(g)");
    }
    folder.refuses(&format!("{matched} --gamma 1"), "(1 | g)");

    let sets = "fit v.csv --formula 'Surv(time, status) ~ karno + age + strata(g)' --draws 2000";
    assert_robust(&veterans().json(&format!("{sets} --sampling-weights w")), [0.008_275, 0.012_22]);
}
