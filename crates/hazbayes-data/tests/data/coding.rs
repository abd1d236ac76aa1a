//! Coding new data, and saving the coding.

use hazbayes_data::{Coding, Column, SourceKind, Table};
use proptest::prelude::*;
use serde_json::Value;

use crate::support::{read_with, refused, seeded, table};

const DATA: &str = "t|d|w|age|arm|site|wing
1|1|1|40|control|1|east
2|1|1|55|drug|1|east
3|1|5|60|herb|1|east
4|1|1|70|control|2|west
5|1|1|45|drug|2|west
6|1|1|52|herb|2|west";

fn coding() -> Coding {
    let formula = "Surv(t, d) ~ log(age) + dynamic(arm) + strata(site, wing)";
    read_with(&table(DATA), formula, |o| o.weights = Some("w".into())).unwrap().coding
}

fn patient(cells: &str) -> Table {
    table(&format!("age|arm|site|wing\n{cells}"))
}

#[test]
fn data_with_only_some_levels_use_the_stored_coding() {
    let design = coding().encode(&patient("1|Herb|2.0|west")).unwrap();
    assert_eq!((design.row(0), design.strata), (vec![0.0, 0.0, 1.0], vec![1]));
    assert_eq!(coding().stratum_levels()[1], [("site", "2"), ("wing", "west")]);
}

#[test]
fn what_the_fit_never_saw_is_named() {
    let encode = |cells| coding().encode(&patient(cells));
    refused(encode("50|diet|1|east"), &["row 1", "`arm`", "\"diet\"", "\"control\""]);
    refused(encode("50|drug|1|west"), &["stratum site=1, wing=west"]);
    refused(encode("|drug|1|east"), &["row 1 has no value for `age`"]);
    refused(encode("old|drug|1|east"), &["\"old\" is not a number"]);
    refused(coding().encode(&table("Age\n50")), &["no column `age`"]);
}

#[test]
fn a_model_without_covariates_codes_a_table_without_columns() {
    let coding = read_with(&table(DATA), "Surv(t, d) ~ 1", |_| {}).unwrap().coding;
    let empty = Table::new("profile", Vec::<(&str, Column)>::new()).unwrap();
    assert_eq!(coding.encode(&empty.with_lines(vec![1]).unwrap()).unwrap().strata, [0]);
}

#[test]
fn sources_are_summarised_with_weights() {
    let coding = coding();
    assert_eq!(coding.columns(), ["age", "arm", "site", "wing"]);
    let SourceKind::Numeric { mean, quartiles, two_values } = coding.sources()[0].kind else {
        panic!("age is numeric");
    };
    assert!((mean - 56.2).abs() < 1e-12);
    assert_eq!((quartiles, two_values), ([52.0, 60.0, 60.0], None));
    let levels = ["control", "drug", "herb"].map(String::from).to_vec();
    assert_eq!(coding.sources()[1].kind, SourceKind::Factor { levels, counts: vec![2., 2., 6.] });
}

#[test]
fn a_coding_survives_saving() {
    let saved = serde_json::to_string(&coding()).unwrap();
    assert_eq!(serde_json::from_str::<Coding>(&saved).unwrap(), coding());
    let damaged = saved.replace("{\"level\":2}", "{\"level\":3}");
    refused(serde_json::from_str::<Coding>(&damaged), &["inconsistent"]);
}

/// Follows `path` into the JSON, and there changes an index or shortens a list.
fn damage(value: &mut Value, path: &[usize], index: u32) {
    match (value, path) {
        (Value::Array(items), [step, rest @ ..]) if !items.is_empty() => {
            let position = step % items.len();
            damage(&mut items[position], rest, index);
        }
        (Value::Object(fields), [step, rest @ ..]) => {
            let position = step % fields.len();
            damage(fields.values_mut().nth(position).unwrap(), rest, index);
        }
        (Value::Array(items), []) => items.truncate(index as usize),
        (value, _) => *value = index.into(),
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_coding_is_refused_or_usable(
        path in proptest::collection::vec(0..12usize, 1..7),
        index in 0..6u32,
    ) {
        let mut saved = serde_json::to_value(coding()).unwrap();
        damage(&mut saved, &path, index);
        if let Ok(coding) = serde_json::from_value::<Coding>(saved) {
            let (names, strata) = (coding.names(), coding.stratum_names());
            if let Ok(design) = coding.encode(&table(DATA)) {
                prop_assert_eq!(design.covariates.len(), names.len());
                prop_assert!(design.strata.iter().all(|&s| (s as usize) < strata.len().max(1)));
            }
        }
    }
}
