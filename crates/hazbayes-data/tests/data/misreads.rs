//! Data that would fit without complaint, and wrongly, if they were taken as they stand.

use hazbayes_data::{Column, InputError, Prepared, Table, quote_name};

use crate::support::{read, read_with, refused};

const ROWS: usize = 60;

fn text<T: ToString>(cell: impl Fn(usize) -> T) -> Column {
    Column::text((0..ROWS).map(|row| cell(row).to_string()))
}

fn time(row: usize) -> usize {
    1 + row * 37 % 101
}

fn died(row: usize) -> bool {
    !row.is_multiple_of(3)
}

/// A table with `t`, `d`, and this column as `name`.
fn with(name: &str, column: Column) -> Table {
    Table::new("trial", [("t", text(time)), ("d", text(|r| u8::from(died(r)))), (name, column)])
        .unwrap()
}

/// `x` is `marker` in every tenth row.
fn marked(marker: &str, usual: impl Fn(usize) -> String) -> Table {
    with("x", text(|row| if row % 10 == 0 { marker.to_owned() } else { usual(row) }))
}

fn site(row: usize) -> String {
    ["north", "south"][row % 2].to_owned()
}

fn age(row: usize) -> String {
    (40 + row % 31).to_string()
}

fn on_x(data: &Table) -> Result<Prepared, InputError> {
    read(data, "Surv(t, d) ~ x")
}

#[test]
fn markers_that_programs_write_are_missing() {
    for marker in [
        "#N/A", "#DIV/0!", "#NAME?", "#WERT!", "\\N", "NULL", "<NA>", "NaT", ".a", ".Z", "._",
        "N/A",
    ] {
        for usual in [site, age] {
            let prepared = on_x(&marked(marker, usual)).unwrap();
            assert_eq!((prepared.names.len(), prepared.account.dropped_rows()), (1, 6), "{marker}");
        }
    }
}

#[test]
fn words_that_may_mean_missing_are_questioned() {
    for marker in ["?", "-", "'--", "null", "[Not Available]", "n.a."] {
        let data = marked(marker, site);
        refused(on_x(&data), &[marker, "--missing", "factor(x)"]);
        assert_eq!(read(&data, "Surv(t, d) ~ factor(x)").unwrap().names.len(), 2);
        assert_eq!(on_x(&data.with_missing(&[marker.into()])).unwrap().account.dropped_rows(), 6);
    }
    let notes = on_x(&marked("Unknown", site)).unwrap().account.notes();
    assert!(notes[0].contains("\"Unknown\" (6)") && notes[0].contains("--missing"), "{notes:?}");
    assert!(on_x(&marked("-", |_| "+".into())).unwrap().account.notes().is_empty());
}

#[test]
fn a_numeric_code_is_questioned_and_matches_any_spelling() {
    for (cell, word) in
        [("-99.0", "-99"), ("-99", "-99.00"), ("999,0", "999"), ("-9", "-9"), ("998", "998")]
    {
        let data = marked(cell, age);
        refused(on_x(&data), &["row 1", "between 40 and 69", "--missing", "I(x)"]);
        refused(read(&data, "Surv(t, d) ~ I(x / 10)"), &["row 1", "--missing"]);
        let screened = read(&data, "Surv(t, d) ~ ifelse(x > 0 & x < 100, x, NA)");
        assert_eq!(screened.unwrap().account.dropped_rows(), 6);
        assert_eq!(read(&data, "Surv(t, d) ~ I(x)").unwrap().account.rows, ROWS);
        assert_eq!(on_x(&data.with_missing(&[word.into()])).unwrap().account.dropped_rows(), 6);
    }
    assert!(on_x(&marked("99", |row| (30 + row).to_string())).is_ok());
}

#[test]
fn numbers_among_many_words_are_no_factor() {
    for word in ["[Not Available]", "pending"] {
        let data =
            with("x", text(|r| if r % 5 < 3 { word.to_owned() } else { (r % 7 * 10).to_string() }));
        for terms in ["x", "is.na(x)", "coalesce(x, 0)", "I(x > 10)"] {
            refused(read(&data, &format!("Surv(t, d) ~ {terms}")), &[word, "--missing"]);
        }
    }
}

#[test]
fn a_column_named_for_survivors_needs_a_comparison() {
    let named = |name: &str, test: &str| {
        let data = with(name, text(|row| u8::from(!died(row))));
        read(&data, &format!("Surv(t, {}{test}) ~ 1", quote_name(name)))
    };
    for name in [
        "OS_CNSR",
        "PFSCNSR",
        "is_censored",
        "isAlive",
        "cens",
        "Survived",
        "event-free",
        "still living",
    ] {
        refused(named(name, ""), &[&format!("{} == 0", quote_name(name))]);
        assert_eq!(named(name, " == 0").unwrap().account.events, 40);
    }
    for name in ["status", "uncensored", "census_death", "liver_failure", "survival_status"] {
        assert_eq!(named(name, "").unwrap().account.events, 20, "{name}");
    }
    let data = with("CNSR", text(|row| u8::from(!died(row))));
    for event in ["1 - CNSR", "!CNSR"] {
        assert_eq!(read(&data, &format!("Surv(t, {event}) ~ 1")).unwrap().account.events, 40);
    }
}

#[test]
fn the_values_behind_each_outcome_are_listed() {
    let data = marked("Unknown", |row| if died(row) { "Dead" } else { "Alive" }.into());
    let note =
        |event| read(&data, &format!("Surv(t, {event}) ~ 1")).unwrap().account.notes().concat();
    let listed = "\"Dead\" (36) as the event, and \"Alive\" (18), \"Unknown\" (6) as no event";
    assert!(note("x == 'Dead'").contains(listed));
    assert!(note("x != 'Alive'").contains("\"Dead\" (36), \"Unknown\" (6) as the event"));
}

#[test]
fn dropped_rows_may_not_take_most_of_one_outcome() {
    let only = |event| {
        text(move |row| if died(row) == event { time(row).to_string() } else { String::new() })
    };
    let data = with("a", only(true)).with_column("b", only(false)).unwrap();
    let clean = read(&data, "Surv(t, d) ~ 1").unwrap().dataset;
    refused(read(&data, "Surv(a, d) ~ 1"), &["20 of the 20 rows without an event", "coalesce(a, "]);
    refused(
        read(&data, "Surv(b / 7, d) ~ 1"),
        &["40 of the 40 rows with an event", "coalesce(b/7, "],
    );
    assert_eq!(read(&data, "Surv(coalesce(a, b), d) ~ 1").unwrap().dataset, clean);
    refused(read(&data, "Surv(t, d) ~ a"), &["`a` is missing", "--subset '!is.na(a)'"]);
    let chosen = read_with(&data, "Surv(a, d) ~ 1", |o| o.subset = "!is.na(a)".parse().ok());
    assert_eq!(chosen.unwrap().account.rows, 40);

    let ticked = with("x", text(|row| if died(row) { "1" } else { "" }));
    refused(read(&ticked, "Surv(t, x) ~ 1"), &["marks only events", "coalesce(x, 0)"]);
    assert_eq!(read(&ticked, "Surv(t, coalesce(x, 0)) ~ 1").unwrap().dataset, clean);
    let coded = with("x", text(|row| if died(row) { time(row) as f64 } else { -1.0 }));
    refused(read_with(&coded, "Surv(x, d) ~ 1", |o| o.drop_invalid = true), &["would bias"]);

    let sparse = with("x", text(|row| if row % 4 == 0 { age(row) } else { String::new() }));
    assert_eq!(on_x(&sparse).unwrap().account.dropped_rows(), 45);
}

#[test]
fn a_last_row_of_sums_is_refused_without_a_label() {
    let sum: usize = (0..ROWS - 1).map(time).sum();
    let data = with("x", text(|row| if row + 1 < ROWS { time(row) } else { sum }));
    refused(read(&data, "Surv(x, d) ~ 1"), &["row 60", "summary"]);
}

#[test]
fn long_ids_stay_apart() {
    let data = with("x", text(|row| (1u64 << 60) + row as u64 % 3));
    assert_eq!(read(&data, "Surv(t, d) ~ strata(x)").unwrap().stratum_names.len(), 3);
}
