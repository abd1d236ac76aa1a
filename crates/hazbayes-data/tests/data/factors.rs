//! Levels: their order, their spellings and their limits.

use hazbayes_data::{Column, PrepareOptions};

use crate::support::{covariate, read, read_with, refused, table, with_events};

fn names_with(cells: &[&str], terms: &str, set: impl FnOnce(&mut PrepareOptions)) -> Vec<String> {
    let data = with_events(cells.len(), vec![("x", Column::text(cells))]);
    read_with(&data, &format!("Surv(t, d) ~ {terms}"), set).unwrap().names
}

#[test]
fn the_reference_is_first_without_regard_to_case_unless_chosen() {
    let cells = ["Placebo", "drug", "Other"];
    assert_eq!(covariate(&cells, "x").unwrap().names, ["x[Other]", "x[Placebo]"]);
    let choose = |o: &mut PrepareOptions| o.references.push(("x".into(), "placebo".into()));
    assert_eq!(names_with(&cells, "x", choose), ["x[drug]", "x[Other]"]);
    assert_eq!(
        covariate(&["10", "9", "9.0", "100"], "factor(x)").unwrap().names,
        ["x[10]", "x[100]"]
    );

    let data = table("t|d|x\n1|1|old\n2|1|young");
    refused(read_with(&data, "Surv(t, d) ~ x", choose), &["no level \"placebo\"", "\"old\""]);
    refused(read_with(&data, "Surv(t, d) ~ 1", choose), &["not a factor in the formula"]);
}

#[test]
fn spellings_of_a_word_merge_and_are_listed() {
    let cells = ["Male", "male", "male ", "female"];
    let prepared = covariate(&cells, "x").unwrap();
    assert_eq!(prepared.names, ["x[male]"]);
    assert_eq!(prepared.dataset.covariates(), [[1.0, 1.0, 1.0, 0.0]]);
    assert_eq!(prepared.account.notes(), ["In `x`, read \"Male\" as \"male\"."]);
    assert_eq!(covariate(&cells, "factor(x)").unwrap().names, ["x[Male]", "x[male]"]);
    let cities = ["Bern", "Zürich", "Zürich", "Zu\u{308}rich", "Zürich."];
    assert_eq!(covariate(&cities, "x").unwrap().names, ["x[Zürich]"]);
    assert_eq!(covariate(&["no", "No", "yes"], "x").unwrap().names, ["x[yes]"]);
}

#[test]
fn short_labels_that_differ_in_case_need_a_choice() {
    let cells = ["AA", "Aa", "aa", "BB"];
    refused(covariate(&cells, "x"), &["row 2", "\"Aa\"", "factor(x)", "--ignore-case x"]);
    assert_eq!(covariate(&cells, "factor(x)").unwrap().names, ["x[Aa]", "x[aa]", "x[BB]"]);
    assert_eq!(names_with(&cells, "x", |o| o.ignore_case.push("x".into())), ["x[BB]"]);
}

#[test]
fn a_users_factor_keeps_its_order_and_case() {
    let levels = ["unused", "low", "High", "high"].map(String::from).to_vec();
    let data = with_events(
        5,
        vec![
            ("x", Column::factor(levels, vec![Some(3), Some(1), None, Some(2), Some(1)])),
            ("flag", Column::logical([true, true, false, false, false].map(Some))),
        ],
    );
    let prepared = read(&data, "Surv(t, d) ~ x + flag").unwrap();
    assert_eq!(prepared.names, ["x[High]", "x[high]", "flag[TRUE]"]);
    assert_eq!(prepared.kept_rows, [0, 1, 3, 4]);
}

#[test]
fn a_level_seen_only_in_dropped_rows_is_dropped() {
    let data = table("t|d|x\n|1|early\n2|1|late\n3|1|middle");
    assert_eq!(read(&data, "Surv(t, d) ~ x").unwrap().names, ["x[middle]"]);
}

#[test]
fn levels_with_no_events_fit_with_a_note() {
    let data = table("t|d|x|z|g\n1|1|a|0|p\n2|1|a|0|p\n3|0|b|0|p\n4|0|a|1|p\n5|0|a|0|q");
    let account = read(&data, "Surv(t, d) ~ x + z + strata(g)").unwrap().account;
    assert_eq!(account.levels_without_events, ["x[b]", "z=1", "g=q"]);
    assert!(account.notes()[0].contains("the prior drives"));
}

#[test]
fn levels_strata_and_coefficients_are_limited() {
    let cycle = |n: usize| Column::numeric((0..1700).map(|i| (i % n) as f64).collect());
    let notes = Column::text((0..1700).map(|i| format!("note {i}")));
    let data = with_events(1700, vec![("a", cycle(40)), ("b", cycle(41)), ("note", notes)]);
    let terms = |terms: &str| read(&data, &format!("Surv(t, d) ~ {terms}"));
    refused(terms("factor(t)"), &["1700 levels", "limit of 1000"]);
    refused(terms("factor(a) * factor(b)"), &["limit of 1500 coefficients"]);
    refused(terms("note"), &["1700 different texts"]);
}
