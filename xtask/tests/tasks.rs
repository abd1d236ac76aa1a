//! Short runs of the tasks.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// The exit status and standard output of a task.
fn run(arguments: &str, out: &Path) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = command.args(arguments.split(' ')).arg("--out").arg(out).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

fn rows(out: &Path) -> Vec<Value> {
    let tables: Value =
        serde_json::from_slice(&fs::read(out.join("tables.json")).unwrap()).unwrap();
    tables["rows"].as_array().unwrap().clone()
}

#[test]
fn tables_1_to_4_come_in_every_reading_and_table_4_matches_quadrature() {
    let out = tempfile::tempdir().unwrap();
    let (status, text) = run("reproduce-tables --reading all --replications 2", out.path());
    assert_eq!((status, text.matches("SD of quadrature").count()), (Some(0), 2), "{text}");
    assert!(text.contains("`matched` is inferred") && text.contains("--tooth tooth24.csv"));
    assert!(out.path().join("figure-1.svg").is_file() && out.path().join("tables.md").is_file());

    let (residents, simulated): (Vec<Value>, Vec<Value>) =
        rows(out.path()).into_iter().partition(|row| row["table"] == 4);
    assert_eq!((simulated.len(), residents.len()), (3 * 36, 3 * 9));
    let has_columns = |row: &Value, csv: &str| {
        csv.lines().next().unwrap().split(',').all(|name| !row[name].is_null())
    };
    assert!(
        simulated
            .iter()
            .all(|row| has_columns(row, include_str!("../reference/tables-1-3-published.csv"))
                && row["reading"].is_string())
    );
    assert!(residents.iter().all(|row| has_columns(row, include_str!("../reference/table-4.csv"))
        && row["p_value"].is_number()));
}

#[test]
fn the_dynamic_study_scores_three_models_under_both_sets_of_priors() {
    let out = tempfile::tempdir().unwrap();
    assert_eq!(run("reproduce-tables --table dynamic --replications 2", out.path()).0, Some(0));
    let rows = rows(out.path());
    assert_eq!(rows.len(), 6);
    assert!(
        rows.iter().all(|row| row["lpml"]["value"].as_f64().is_some_and(|lpml| lpml < 0.0)
            && row["failed"] == 0)
    );
    assert!(out.path().join("dynamic-paper.svg").is_file());
}

#[test]
fn calibration_fails_when_a_term_is_removed() {
    let out = tempfile::tempdir().unwrap();
    let (status, text) =
        run("calibrate --only gamma0-late-auto --simulations 200 --without truncation", out.path());
    assert!(status == Some(1) && text.contains("FAILED"), "{text}");
    assert!(out.path().join("gamma0-late-auto.svg").is_file());
}

#[test]
fn coverage_is_measured_for_the_chosen_cells() {
    let out = tempfile::tempdir().unwrap();
    let (status, text) = run("coverage --only rounded-small --replications 20", out.path());
    assert!(status == Some(0) && text.contains("RMST(10)") && !text.contains("cured"), "{text}");
}
