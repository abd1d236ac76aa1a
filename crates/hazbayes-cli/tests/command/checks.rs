//! `hazbayes check`.

use hazbayes_mcmc::{exponential, normal, stream};
use serde_json::Value;

use crate::support::{COSMESIS, Folder, Z, assert_within, csv, items, number};

const VETERAN: &str =
    "fit veteran.csv --formula 'Surv(time, status) ~ trt + karno + age + celltype' --out a.fit";

fn constancy(checks: &Value, name: &str) -> f64 {
    let term = items(&checks["constant_effect"]).iter().find(|term| term["name"] == name);
    number(&term.unwrap()["probability"])
}

fn martingales(folder: &Folder) -> Vec<f64> {
    let second = |line: &str| line.split(',').nth(1).unwrap().parse().unwrap();
    folder.read("r.csv").lines().skip(1).map(second).collect()
}

/// Covariates and a life whose hazard is `exp(x)`, whatever the second covariate.
fn lives(seed: u64, count: usize) -> impl Iterator<Item = [f64; 4]> {
    let mut rng = stream(seed, &[]);
    (0..count).map(move |_| {
        let [x, w] = [(); 2].map(|()| normal(&mut rng));
        [x, w, exponential(&mut rng) / x.exp(), exponential(&mut rng)]
    })
}

/// The figures are from `coxph`, `cox.zph` and `survfit` in survival 3.5-3.
#[test]
fn the_veteran_trial_is_judged_as_by_r() {
    let folder = Folder::new();
    folder.text(VETERAN);
    let checks = folder.json(
        "check a.fit --data veteran.csv --times 30,100,2000 --residuals-csv r.csv --report a.html \
         --plots plots",
    );
    assert!(constancy(&checks, "karno") < 0.005 && constancy(&checks, "trt") > 0.2);
    assert!(checks["notes"].to_string().contains("`karno`") && checks["fitted_data"] == true);
    assert_within(number(&checks["concordance"]["mean"]), 0.7384, 0.005);
    assert_within(number(&checks["concordance"]["sd"]), 0.0210, 0.001);
    let kaplan_meier = [[0.700_435, 0.627_735, 0.781_555], [0.417_995, 0.342_509, 0.510_117]];
    for (found, expected) in items(&checks["calibration"]).iter().zip(kaplan_meier) {
        for (field, expected) in ["observed", "lower", "upper"].into_iter().zip(expected) {
            assert_within(number(&found[field]), expected, 1e-6);
        }
    }
    let cox = [0.74, -0.415, -0.216, 0.443, 0.628, 0.864, 0.44, 0.78, -1.199, -0.273, 0.87, 0.953];
    for (found, expected) in martingales(&folder).into_iter().zip(cox) {
        // Breslow's baseline is uncertain by more than a tenth.
        assert_within(found, expected, 0.2 * (1.0 - expected));
    }
    for name in ["observed", "calibration", "constancy", "residuals"] {
        assert!(folder.read("a.html").contains(&format!("{name}.svg")));
        assert!(folder.read(&format!("plots/{name}.svg")).contains("<svg"));
    }
    folder.refuses("check a.fit --data veteran.csv --given 50 --times 30", "not after 50");
    folder.refuses("check a.fit --data veteran.csv --report veteran.csv", "overwrite the input");
    folder.refuses("check a.fit --data channing.csv", "`time`");
}

#[test]
fn splitting_weighting_and_missing_values_change_no_measure() {
    let folder = Folder::new();
    let all: Vec<_> = lives(1, 300).collect();
    let line = |id: usize, [x, w, ..]: [f64; 4], [start, stop]: [f64; 2], event: bool, n: u8| {
        format!("{id},{start},{stop},{},{x},{w},{n}", u8::from(event))
    };
    let header = "id,start,stop,event,x,w,n";
    let whole = |(id, row): (usize, &[f64; 4])| {
        line(id, *row, [0.0, row[2].min(row[3])], row[2] < row[3], 1)
    };
    folder.write("twice.csv", csv(header, all.iter().chain(&all).enumerate().map(whole)));
    let parts = all.iter().enumerate().flat_map(|(id, row)| {
        let exit = row[2].min(row[3]);
        [
            line(id, *row, [exit / 3.0, exit], row[2] < row[3], 2),
            line(id, *row, [0.0, exit / 3.0], false, 2),
        ]
    });
    folder.write("split.csv", csv(header, parts.chain(["999,0,1,1,,0,1".into()])));
    folder.text(
        "fit twice.csv --formula 'Surv(start, stop, event) ~ x + w' --id id --ties exact --out a.fit",
    );
    let [own, new] = ["twice.csv", "split.csv --weights n"]
        .map(|data| folder.json(&format!("check a.fit --times 0.5 --data {data}")));
    assert!(new["fitted_data"] == false && new["notes"].to_string().contains("`x` is missing"));
    for place in [
        "/expected_events",
        "/concordance/mean",
        "/concordance/sd",
        "/brier/0/mean",
        "/calibration/0/predicted",
        "/calibration/0/lower",
        "/constant_effect/1/probability",
    ] {
        assert_within(
            number(new.pointer(place).unwrap()),
            number(own.pointer(place).unwrap()),
            1e-7,
        );
    }
}

#[test]
fn censoring_and_delayed_entry_leave_the_scores_of_the_whole_cohort() {
    let folder = Folder::new();
    let header = "start,stop,event,x";
    let whole = |[x, _, life, _]: [f64; 4]| format!("0,{life},1,{x}");
    folder.write("train.csv", csv(header, lives(1, 1000).map(whole)));
    folder.write("whole.csv", csv(header, lives(2, 10_000).map(whole)));
    let seen = lives(2, 10_000).filter_map(|[x, w, life, wait]| {
        let (entry, end) = (0.5 * w.max(0.0), 0.5 * w.max(0.0) + 3.0 * wait);
        (life > entry).then(|| format!("{entry},{},{},{x}", life.min(end), u8::from(life < end)))
    });
    folder.write("seen.csv", csv(header, seen));
    folder.text("fit train.csv --formula 'Surv(start, stop, event) ~ x' --out a.fit");
    let [whole, seen] = ["whole", "seen"]
        .map(|name| folder.json(&format!("check a.fit --data {name}.csv --times 1")));
    // At most half of the cohort is lost, and no measure's SD in one subject is above a half.
    for place in ["/brier/0/mean", "/calibration/0/predicted", "/calibration/0/observed"] {
        let [found, expected] =
            [&seen, &whole].map(|checks| number(checks.pointer(place).unwrap()));
        assert_within(found, expected, Z * 0.5 / 100.0);
    }
    let brier = &whole["brier"][0];
    assert!(number(&brier["mean"]) < number(&brier["without_covariates"]) - 0.05);
}

#[test]
fn constant_effects_are_seldom_flagged_and_a_fading_one_is_in_every_design() {
    type Record = fn(f64, f64) -> [f64; 2];
    let designs: [Record; 4] = [
        |life, wait| if life < 2.0 * wait { [life; 2] } else { [2.0 * wait, f64::INFINITY] },
        |life, _| [(life / 0.25).floor() * 0.25, (life / 0.25).ceil() * 0.25],
        |life, _| [(life / 0.25).ceil() * 0.25; 2],
        |life, wait| if life < wait { [0.0, wait] } else { [wait, f64::INFINITY] },
    ];
    let (folder, mut flagged) = (Folder::new(), 0);
    for (seed, record) in (0..).zip(designs) {
        let mut rng = stream(seed, &[1]);
        let rows = (0..2000).map(|_| {
            let z: Vec<f64> = (0..11).map(|_| normal(&mut rng)).collect();
            // The first covariate acts only until time 0.5.
            let (budget, early) = (exponential(&mut rng) / (0.3 * z[1]).exp(), z[0].exp());
            let life =
                if budget < 0.5 * early { budget / early } else { budget + 0.5 * (1.0 - early) };
            let cells = record(life, exponential(&mut rng)).into_iter().chain(z);
            cells.map(|cell| cell.to_string()).collect::<Vec<_>>().join(",")
        });
        folder.write("a.csv", csv("left,right,fading,a,b,c,d,e,f,g,h,i,j", rows));
        folder.text(
            "fit a.csv --formula 'Surv(left, right, type=\"interval2\") ~ fading + a + b + c + d + \
             e + f + g + h + i + j' --out a.fit",
        );
        let checks = folder.json("check a.fit --data a.csv");
        assert!(constancy(&checks, "fading") < 0.01, "design {seed}");
        assert!(number(&checks["constant_effect"][0]["change"]) < 0.0);
        let constant = &items(&checks["constant_effect"])[1..];
        flagged += constant.iter().filter(|term| number(&term["probability"]) < 0.05).count();
    }
    // Of 40 tests at 5%, more than 8 reject once in 7,000 runs.
    assert!(flagged <= 8, "{flagged}");
}

#[test]
fn measures_that_a_design_does_not_allow_are_named() {
    let folder = Folder::new();
    folder.text(&format!("{COSMESIS} --out a.fit"));
    let visits = folder.json("check a.fit --data cosmesis.csv --times 20 --residuals-csv r.csv");
    assert!(visits["concordance"].is_null() && items(&visits["brier"]).is_empty());
    assert!(visits["unavailable"].to_string().contains("interval-censored"));
    let calibration = &visits["calibration"][0];
    assert_within(number(&calibration["predicted"]), number(&calibration["observed"]), 0.1);
    // They are the scores of the hazard's overall level, whose prior is weak.
    assert_within(martingales(&folder).iter().sum(), 0.0, 1.5);

    folder.text(
        "fit heart.csv --formula 'Surv(start, stop, event) ~ age + surgery + transplant' --id id \
         --out a.fit",
    );
    let paths = folder.json("check a.fit --data heart.csv");
    assert!(paths["notes"].to_string().contains("no Brier score: covariates change"));
    assert_within(number(&paths["concordance"]["mean"]), 0.5998, 0.01);
    assert_within(number(&paths["concordance"]["sd"]), 0.0359, 0.002);
}

#[test]
fn copies_within_a_cluster_add_no_evidence() {
    let folder = Folder::new();
    let checks = [1, 3].map(|copies| {
        let rows = lives(3, 400).enumerate().flat_map(|(id, [x, w, life, _])| {
            std::iter::repeat_n(format!("{id},{life},1,{x},{w}"), copies)
        });
        folder.write("a.csv", csv("g,time,event,x,w", rows));
        folder.text(
            "fit a.csv --formula 'Surv(time, event) ~ x + w + cluster(g)' --ties exact --out a.fit",
        );
        folder.json("check a.fit --data a.csv")
    });
    let both = |place: &str| checks.each_ref().map(|all| number(all.pointer(place).unwrap()));
    // The two fits have different grids, so they agree only roughly.
    for (place, tolerance) in [
        ("/constant_effect/0/probability", 0.1),
        ("/constant_effect/1/probability", 0.1),
        ("/concordance/sd", 0.0005),
    ] {
        assert_within(both(place)[1], both(place)[0], tolerance);
    }
}

#[test]
fn new_levels_are_averaged_over_as_predictions_do() {
    let folder = Folder::new();
    let rows = |first: usize| {
        let row = move |(i, [x, _, life, _]): (usize, [f64; 4])| {
            format!("{},{},1,{x}", first + i % 10, life * (0.3 * (i % 10) as f64).exp())
        };
        csv("site,time,event,x", lives(4, 300).enumerate().map(row))
    };
    folder.write("known.csv", rows(0));
    folder.write("new.csv", rows(100));
    folder.text("fit known.csv --formula 'Surv(time, event) ~ x + (1 | site)' --out a.fit");
    let [known, new] = ["known.csv", "new.csv"].map(|data| {
        let checks = folder.json(&format!("check a.fit --data {data} --times 2"));
        let average = folder.json(&format!("predict a.fit --data {data} --standardise --times 2"));
        let predicted = number(&checks["calibration"][0]["predicted"]);
        assert_within(predicted, number(&average["predictions"][0]["mean"]), 1e-9);
        number(&checks["brier"][0]["mean"])
    });
    assert!(known < new - 0.01, "{known}, {new}");
}
