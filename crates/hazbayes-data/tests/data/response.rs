//! Times, events, weights and subjects.

use hazbayes_data::{Column, NoEvent, Prepared, Table};

use crate::support::{example, read, read_with, refused, table};

const INTERVAL: &str = "Surv(l, r, type='interval2') ~ 1";
const INF: f64 = f64::INFINITY;

fn times(prepared: &Prepared) -> Vec<[f64; 3]> {
    prepared.dataset.observations().iter().map(|o| [o.entry(), o.left(), o.right()]).collect()
}

fn statuses(cells: [&str; 3]) -> Table {
    table(&format!("t|status\n1|{}\n2|{}\n3|{}", cells[0], cells[1], cells[2]))
}

#[test]
fn event_codings_agree() {
    for (cells, event) in [
        (["1", "0", "1"], "status"),
        (["1.0", "0.0", "1,0"], "status"),
        (["TRUE", "FALSE", "True"], "status"),
        (["yes", "No", "YES "], "status"),
        (["2", "1", "2"], "status == 2"),
        (["2", "0", "1"], "status > 0"),
        (["2", "0", "1"], "status != 0"),
        (["2", "1", "2"], "status == '2'"),
        (["died", "alive", "Died"], "status == \"died\""),
        (["died", "alive", "relapsed"], "status != 'alive'"),
        (["FALSE", "TRUE", "FALSE"], "status == 0"),
        (["0", "1", "0"], "status == FALSE"),
    ] {
        let prepared = read(&statuses(cells), &format!("Surv(t, {event}) ~ 1")).unwrap();
        assert_eq!(times(&prepared), [[0., 1., 1.], [0., 2., INF], [0., 3., 3.]], "{cells:?}");
        assert_eq!((prepared.account.events, prepared.account.right_censored), (2, 1));
    }
}

#[test]
fn other_event_codings_show_the_comparison_to_write() {
    let bare = |cells| read(&statuses(cells), "Surv(t, status) ~ 1");
    refused(bare(["1", "2", "2"]), &["row 2", "`status`", "status == 2", "status == 1"]);
    refused(bare(["dead", "alive", "dead"]), &["status == \"dead\""]);
    refused(bare(["1", "0", "?"]), &["row 3", "\"?\"", "--missing"]);
    refused(read(&table("t|CNSR\n1|0\n2|1"), "Surv(t, CNSR) ~ 1"), &["CNSR == 0"]);
    let misspelt = read(&statuses(["dead", "alive", "dead"]), "Surv(t, status != 'living') ~ 1");
    refused(misspelt, &["never \"living\"", "\"alive\", \"dead\""]);
}

#[test]
fn intervals_cover_every_kind_of_censoring() {
    let data = table("l|r\n2|2\n1|3\n0|4\n|5\n6|\n7|Inf\n8|NA\n-Inf|9\n|");
    let prepared = read(&data, INTERVAL).unwrap();
    let ends: Vec<_> = times(&prepared).iter().map(|row| (row[1], row[2])).collect();
    let censored = [(6., INF), (7., INF), (8., INF)];
    assert_eq!(
        ends,
        [&[(2., 2.), (1., 3.), (0., 4.), (0., 5.)], &censored[..], &[(0., 9.)]].concat()
    );
    let a = prepared.account;
    assert_eq!((a.exact, a.interval_censored, a.left_censored, a.right_censored), (1, 1, 3, 3));
    assert_eq!((a.events, a.dropped_rows()), (5, 1));
}

#[test]
fn left_censoring_starts_at_entry() {
    let formula = "Surv(l, r, type='interval2', entry=e) ~ 1";
    let prepared = read(&table("e|l|r\n2||5\n2|0|5\n2|3|"), formula).unwrap();
    assert_eq!(times(&prepared), [[2., 2., 5.], [2., 2., 5.], [2., 3., INF]]);
    refused(read(&table("e|l|r\n2||1\n2|1|5"), formula), &["before entry in rows 1, 2"]);
}

#[test]
fn a_far_right_end_is_questioned_until_settled() {
    for code in [999.0, 500.0] {
        let data = table(&format!("l|r\n1|4\n5|{code}\n9|{code}\n7|{code}\n3|12"));
        refused(read(&data, INTERVAL), &["row 2", "no event", &format!("--no-event {code}")]);
        let events = |answer: &str| {
            let answer: NoEvent = answer.parse().unwrap();
            read_with(&data, INTERVAL, |o| o.no_event = answer).unwrap().account.events
        };
        assert_eq!((events(&code.to_string()), events("none")), (2, 5));
    }
    assert!(read(&table("l|r\n0|6\n6|12\n6|12\n6|12"), INTERVAL).is_ok());
}

#[test]
fn missing_values_drop_rows_but_unused_columns_do_not() {
    let data = table("t|d|x|note\n1|1|2|\n|1|3|a\n3|NA|4|b\n4|1|NaN|c\n5|0|.|d\n6|0|1|NA");
    let prepared = read(&data, "Surv(t, d) ~ x").unwrap();
    assert_eq!(prepared.kept_rows, [0, 5]);
    assert_eq!(prepared.dataset.covariates(), [[2.0, 1.0]]);
    assert_eq!(prepared.account.dropped_rows(), 4);
    assert_eq!(prepared.account.notes()[2], "Dropped 2 rows where `x` is missing (lines 4, 5).");
    refused(read(&table("t|d|x\n1|1|"), "Surv(t, d) ~ x"), &["no rows are left", "`x` is missing"]);
}

#[test]
fn rows_without_exposure_are_kept_unchanged() {
    let prepared = read(&table("a|b|d\n0|0|1\n2|2|1\n3|3|0\n0|4|0"), "Surv(a, b, d) ~ 1").unwrap();
    assert_eq!(times(&prepared)[..3], [[0., 0., 0.], [2., 2., 2.], [3., 3., INF]]);
    refused(read(&table("t|d\n0|1"), "Surv(t, d) ~ 1"), &["any time at risk"]);
}

#[test]
fn impossible_times_are_listed_or_dropped() {
    let (data, formula) = (table("a|b|d\n0|5|1\n4|3|1\n0|-1|0\n9|8|0"), "Surv(a, b, d) ~ 1");
    let parts = ["before entry in rows 2, 4", "`b` is 3", "negative in row 3", "--drop-invalid"];
    refused(read(&data, formula), &parts);
    let account = read_with(&data, formula, |o| o.drop_invalid = true).unwrap().account;
    assert_eq!((account.rows, account.dropped_rows()), (1, 3));
    refused(read(&table("l|r\n1|2\n5|4"), INTERVAL), &["left end is above", "row 2"]);
}

#[test]
fn dates_are_not_times() {
    let formula = "Surv(t, d) ~ 1";
    refused(read(&table("t|d\n2020-01-31|1"), formula), &["\"2020-01-31\" is a date"]);
    let typed = Table::new(
        "trial",
        [("t", Column::dates(vec![18_292.0])), ("d", Column::logical([Some(true)]))],
    );
    refused(read(&typed.unwrap(), formula), &["`t` holds dates"]);
    let packed = "t|d\n20200131|1\n20191201|0\n20200229|1\n19991231|1\n20210704|0";
    refused(read(&table(packed), formula), &["row 1", "\"20200131\" is a date"]);
    assert!(read(&table(&format!("{packed}\n20209999|1")), formula).is_ok());
}

#[test]
fn a_right_end_of_zero_or_less_may_be_a_code() {
    for code in ["0", "-1"] {
        let data = table(&format!("l|r\n1|4\n5|{code}\n9|{code}"));
        refused(read(&data, INTERVAL), &["rows 2, 3", &format!("--no-event {code}.")]);
        let settled = read_with(&data, INTERVAL, |o| o.no_event = code.parse().unwrap());
        assert_eq!(settled.unwrap().account.right_censored, 2);
    }
}

#[test]
fn words_compared_with_a_number_are_listed() {
    let data = table("t|d\n1|died\n2|alive");
    refused(read(&data, "Surv(t, d == 1) ~ 1"), &["\"died\"", "\"alive\"", "in quotes"]);
}

#[test]
fn an_unknown_column_gets_the_nearest_name() {
    let data = table("time|status|age\n1|1|1");
    refused(read(&data, "Surv(time, stauts) ~ 1"), &["`stauts`", "nearest name is `status`"]);
    refused(read(&table("t|d|d\n1|1|0"), "Surv(t, d) ~ 1"), &["both named `d`"]);
}

#[test]
fn data_with_no_events_are_refused() {
    refused(read(&statuses(["0", "0", "0"]), "Surv(t, status) ~ 1"), &["no events"]);
}

#[test]
fn weights_are_counts() {
    let weighted =
        |text| read_with(&table(text), "Surv(t, d) ~ 1", |o| o.weights = Some("w".into()));
    let prepared = weighted("t|d|w\n1|1|3\n2|1|0\n3|0|2\n4|1|").unwrap();
    assert_eq!(prepared.dataset.weights(), [3.0, 2.0]);
    assert_eq!((prepared.account.total_weight, prepared.account.dropped_rows()), (Some(5.0), 2));
    refused(weighted("t|d|w\n1|1|1.5"), &["row 1", "\"1.5\" is not a count"]);
    refused(weighted("t|d|w\n1|1|-1"), &["not a count"]);
}

#[test]
fn a_subjects_rows_neither_overlap_nor_differ_in_weight() {
    let subjects = |rows: &str| {
        read_with(&table(&format!("id|a|b|d|w\n{rows}")), "Surv(a, b, d) ~ 1", |options| {
            (options.id, options.weights) = (Some("id".into()), Some("w".into()));
        })
    };
    let prepared = subjects("P7|4|9|1|2\ngone|0||0|1\nP2|0|5|0|1\nP7|0|4|0|2").unwrap();
    assert_eq!(prepared.dataset.subjects(), Some(&[0, 1, 0][..]));
    assert_eq!(prepared.account.subjects, Some(2));
    assert!(!serde_json::to_string(&(prepared.coding, prepared.account)).unwrap().contains("P7"));
    refused(subjects("P7|0|5|0|1\nP2|0|5|1|1\nP7|4|9|1|1"), &["rows 1, 3", "\"P7\"", "overlap"]);
    refused(subjects("P7|0|4|0|1\nP7|4|9|1|2"), &["rows 1, 2", "weights 1 and 2"]);
}

#[test]
fn the_examples_read_whole() {
    let (channing, cosmesis) = (example("channing"), example("cosmesis").account);
    assert_eq!(channing.names, ["sex[male]"]);
    assert_eq!((channing.account.rows, channing.account.events), (462, 176));
    assert_eq!((cosmesis.rows, cosmesis.exact, cosmesis.right_censored), (95, 2, 37));
    assert!(channing.account.notes().is_empty() && cosmesis.notes().is_empty());
}
