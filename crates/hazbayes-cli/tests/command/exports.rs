//! Exports that are easy to misread give the fit of a clean file, or an error with the remedy.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::Value;

use crate::support::{Folder, Subject, Z, assert_within, cohort, csv, items, mcse, number};

const SITES: [&str; 3] = ["north", "south", "west"];

/// A row's cells. Every tenth row is the one that an export marks.
struct Row {
    days: u32,
    event: u8,
    arm: u8,
    age: u32,
    site: &'static str,
    is_marked: bool,
}

impl Row {
    fn or(&self, marker: &str, usual: impl ToString) -> String {
        if self.is_marked { marker.into() } else { usual.to_string() }
    }
}

/// Writes a file with `time`, `event` and `arm`, and then more columns.
fn export(folder: &Folder, name: &str, header: &str, more: impl Fn(&Row) -> String) {
    let line = |(i, Subject { exit, event, x, arm, .. }): (usize, Subject)| {
        let (days, age) = ((exit * 100.0).ceil() as u32, (60.0 + 10.0 * x) as u32);
        let row = Row { days, event, arm, age, site: SITES[i % 3], is_marked: i % 10 == 0 };
        format!("{},{},{},{}", row.days, row.event, row.arm, more(&row))
    };
    folder.write(
        name,
        csv(&format!("time,event,arm,{header}"), cohort(120).into_iter().enumerate().map(line)),
    );
}

fn fit(file: &str, formula: &str) -> String {
    format!("fit {file} --formula '{formula}' --intervals 3")
}

/// The coefficients' means, which one seed repeats exactly for the same data.
fn means(folder: &Folder, arguments: &str) -> Vec<Value> {
    items(&folder.json(arguments)["coefficients"]).iter().map(|c| c["mean"].clone()).collect()
}

#[test]
fn marked_cells_are_dropped_like_empty_ones() {
    let folder = Folder::new();
    let fitted = |age: &str, site: &str, options: &str| {
        export(&folder, "data", "age,site", |row| {
            format!("{},{}", row.or(age, row.age), row.or(site, row.site))
        });
        let summary = folder.json(&(fit("data", "Surv(time, event) ~ age + site") + options));
        assert_eq!(summary["dropped_rows"], 12);
        summary["coefficients"].clone()
    };
    let expected = fitted("", "", "");
    assert_eq!(fitted("-99.0", "north", " --missing=-99"), expected);
    for marker in ["#N/A", "\\N", "<NA>", ".a"] {
        assert_eq!(fitted("60", marker, ""), expected, "{marker}");
    }
}

#[test]
fn computed_responses_give_the_fit_of_the_clean_file() {
    let folder = Folder::new();
    export(&folder, "data", "to_death,to_visit,start,end,OS_CNSR,status,packs", |row| {
        let only = |event| if row.event == event { row.days.to_string() } else { "--".into() };
        let end = chrono::NaiveDate::from_ymd_opt(2020, 1, 15).unwrap()
            + chrono::Days::new(row.days.into());
        let status = if row.event == 1 { "Dead".into() } else { row.or("Unknown", "Alive") };
        let packs =
            if row.age % 5 < 3 { "[Not Available]".into() } else { (row.age % 7).to_string() };
        format!("{},{},15/01/2020,{end},{},{status},{packs}", only(1), only(0), 1 - row.event)
    });
    let on_arm = |response: &str| fit("data", &format!("Surv({response}) ~ arm"));
    let expected = means(&folder, &on_arm("time, event"));
    for response in ["end - start, event", "time, OS_CNSR == 0", "time, status == \"Dead\""] {
        assert_eq!(means(&folder, &on_arm(response)), expected, "{response}");
    }
    assert_eq!(
        means(&folder, &(on_arm("coalesce(to_death, to_visit), event") + " --missing=--")),
        expected
    );
    assert!(folder.ending(0, &on_arm("time, status == \"Dead\"")).1.contains("\"Unknown\" ("));
    assert!(folder.ending(0, &on_arm("end - start, event")).1.contains("in days"));
    folder.refuses(&(on_arm("to_death, event") + " --missing=--"), "coalesce(to_death");
    folder.refuses(&on_arm("time, OS_CNSR"), "OS_CNSR == 0");
    folder
        .refuses(&fit("data", "Surv(time, event) ~ packs"), "\"[Not Available]\" is not a number");

    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    packed.write_all(folder.read("data").as_bytes()).unwrap();
    folder.write("data", packed.finish().unwrap());
    assert_eq!(means(&folder, &on_arm("time, event")), expected);
}

#[test]
fn a_row_of_totals_is_named() {
    let folder = Folder::new();
    let rows = (1..=30).map(|i| format!("{i},{},{i}", i % 2));
    folder.write("data", csv("time,event,id", rows.chain(["465,15,Total".into()])));
    folder.refuses(&(fit("data", "Surv(time, event > 0) ~ 1") + " --id id"), "line 32");
}

#[test]
fn typed_files_keep_their_types() {
    let folder = Folder::new();
    let fixture =
        |name| format!("'{}/../hazbayes-data/tests/fixtures/{name}'", env!("CARGO_MANIFEST_DIR"));
    let summary = folder.json(&fit(&fixture("typed.parquet"), "Surv(time, event) ~ grade"));
    assert_eq!(summary["coefficients"][1]["name"], "grade[3]");
    assert!(summary["notes"].to_string().contains("in days") && number(&summary["cuts"][0]) < 30.0);
    let workbook = |terms| fit(&fixture("typed.xlsx"), &format!("Surv(time, event) ~ {terms}"));
    assert_eq!(folder.json(&workbook("site"))["dropped_rows"], 2);
    folder.refuses(&workbook("age"), "cell F4");
}

#[test]
fn a_saved_fit_predicts_from_raw_columns() {
    let folder = Folder::new();
    export(&folder, "data", "age,site,square,inland", |row| {
        let square = (f64::from(row.age) / 10.0).powi(2);
        format!("{},{},{square},{}", row.age, row.site, u8::from(row.site != "west"))
    });
    let computed = "Surv(time, event) ~ I((age / 10)^2) + I(site != \"west\") + strata(arm > 0)";
    folder.text(&(fit("data", computed) + " --out computed --report computed.html"));
    folder.text(
        &(fit("data", "Surv(time, event) ~ square + inland + strata(arm)") + " --out stored"),
    );
    let predict = |arguments| {
        folder.json(&format!("predict {arguments} --set arm=1 --times 50"))["predictions"][0]["mean"].clone()
    };
    let survival = number(&predict("computed --set age=50 --set site=south"));
    assert_within(survival, number(&predict("stored --set square=25 --set inland=1")), 1e-9);
    assert!(folder.read("computed.html").contains("site = west"));
}

#[test]
fn an_effect_in_each_stratum_is_that_of_its_subset() {
    let folder = Folder::new();
    export(&folder, "data", "site", |row| row.site.into());
    // With these priors nothing links the strata.
    let priors =
        " --cuts 60 --ties exact --baseline-prior 'gamma(1,100)' --coef-prior 'normal(0,2)'";
    let together =
        folder.json(&format!("fit data --formula 'Surv(time, event) ~ arm:strata(site)'{priors}"));
    for (site, joint) in SITES.iter().zip(items(&together["coefficients"])) {
        let alone = folder.json(&format!(
            "fit data --formula 'Surv(time, event) ~ arm' --subset 'site == \"{site}\"'{priors}"
        ));
        assert_eq!(
            [&alone["rows"], &alone["dropped_rows"], &alone["data"]["subset"]["excluded"]],
            [40, 0, 80]
        );
        let alone = &alone["coefficients"][0];
        assert_within(
            number(&joint["mean"]),
            number(&alone["mean"]),
            Z * mcse(joint).hypot(mcse(alone)),
        );
    }
}
