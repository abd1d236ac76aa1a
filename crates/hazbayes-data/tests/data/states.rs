//! Several kinds of event.

use hazbayes_data::{
    Column, Expression, Formula, InputError, PrepareOptions, StateEstimate, Stays,
};

use crate::support::{read, read_with, refused, table};

const PATHS: &str = r#"Surv(start, stop, state, type="mstate") ~ x"#;
const CAUSES: &str = r#"Surv(t, cause, type="mstate") ~ 1"#;
const VISITS: &str = r#"Surv(l, r, type="interval2", cause=why) ~ 1"#;
/// Subject 1's rows are out of order, and subject 4 recovers.
const ILLNESS: &str = "id|start|stop|state|x|was
1|4|9|dead|a|ill
1|0|4|ill|a|well
2|0|6|dead|b|well
3|0|2|0|b|well
3|2|7|0|b|well
4|0|1|ill|a|well
4|1|3|well|a|ill
4|3|8|dead|a|well
5|0|5|dead|b|well";

fn options(set: impl FnOnce(&mut PrepareOptions)) -> PrepareOptions {
    let mut options = PrepareOptions::default();
    set(&mut options);
    options
}

fn stays(text: &str, formula: &str, set: fn(&mut PrepareOptions)) -> Result<Stays, InputError> {
    Stays::read(&table(text), &Formula::parse(formula)?, &options(set))
}

fn by_id(options: &mut PrepareOptions) {
    options.id = Some("id".into());
}

fn by_column(options: &mut PrepareOptions) {
    (options.id, options.from) = (Some("id".into()), Some("was".into()));
}

/// Each row as `from>to`.
fn spelt(all: &Stays) -> String {
    let name = |state: Option<usize>| state.map_or("", |state| &all.states[state]);
    let rows = all.stays.iter().map(|stay| format!("{}>{}", name(Some(stay.from)), name(stay.to)));
    rows.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_row_starts_where_its_subject_last_went() {
    let expected = "ill>dead S>ill S>dead S> S> S>ill ill>well well>dead S>dead";
    assert_eq!(spelt(&stays(ILLNESS, PATHS, by_id).unwrap()), expected.replace('S', "(start)"));
    let given = stays(ILLNESS, PATHS, by_column).unwrap();
    assert_eq!(spelt(&given), expected.replace('S', "well"));
    assert_eq!(given.states, ["well", "dead", "ill"]);
}

#[test]
fn a_subset_does_not_change_the_state_of_a_row() {
    let late = stays(ILLNESS, PATHS, |options| {
        by_id(options);
        options.subset = Some(Expression::parse("start > 2").unwrap());
    });
    let late = late.unwrap();
    assert_eq!((spelt(&late).as_str(), &late.kept_rows[..]), ("ill>dead well>dead", &[0, 7][..]));
    assert_eq!((late.account.rows, late.account.subjects), (2, Some(2)));
}

#[test]
fn impossible_paths_and_gaps_are_refused() {
    let with = |old: &str, new: &str, set| stays(&ILLNESS.replace(old, new), PATHS, set);
    refused(with("1|4|9", "1|5|9", by_id), &["subject \"1\"", "a gap in states", "--from"]);
    assert!(with("1|4|9", "1|5|9", by_column).is_ok());
    refused(with("1|4|9|dead|a|ill", "1|4|9|dead|a|well", by_column), &["an impossible path"]);
    refused(with("1|4|9|dead|a|ill", "1|5|9|dead|a|well", by_column), &["a gap in states"]);
    refused(with("1|0|4|ill", "1|0|4|", by_id), &["a gap in states", "`state` is missing"]);
    refused(with("1|0|4|ill", "1|0||ill", by_id), &["row 2", "a gap in its subject's states"]);
    refused(with("1|4|9|dead", "1|4|9|ill", by_id), &["row 1 ", "from \"ill\" to \"ill\""]);
    refused(with("1|4|9", "1|3|9", by_id), &["overlap"]);

    let revived = format!("{ILLNESS}\n5|5|6|ill|b|dead");
    refused(
        stays(&revived, PATHS, by_id),
        &["row 10", "is in \"dead\"", "3 of the 4", "--absorbing"],
    );
    let allow = |options: &mut PrepareOptions| {
        (options.id, options.absorbing) = (Some("id".into()), Some(vec!["none".into()]));
    };
    assert!(spelt(&stays(&revived, PATHS, allow).unwrap()).ends_with("dead>ill"));
    let forbid = |options: &mut PrepareOptions| {
        (options.id, options.absorbing) = (Some("id".into()), Some(vec!["ill".into()]));
    };
    refused(stays(ILLNESS, PATHS, forbid), &["is in \"ill\"", "nobody leaves"]);
}

#[test]
fn the_value_that_means_no_event_is_never_guessed_from_text() {
    let text = "t|cause\n1|relapse\n2|alive\n3|death";
    refused(stays(text, CAUSES, |_| ()), &["--censored alive"]);
    refused(stays(text, CAUSES, |o| o.censored = Some("lost".into())), &["\"lost\"", "\"death\""]);
    let named = stays(text, CAUSES, |o| o.censored = Some("Alive".into())).unwrap();
    assert_eq!(spelt(&named), "(start)>relapse (start)> (start)>death");

    let factor = |levels: [&str; 3]| {
        let cause =
            Column::factor(levels.map(String::from).into(), vec![Some(0), Some(1), Some(2)]);
        let table = table(text).with_column("cause", cause).unwrap();
        Stays::read(&table, &Formula::parse(CAUSES).unwrap(), &PrepareOptions::default())
    };
    assert_eq!(factor(["well", "pcm", "death"]).unwrap().states, ["(start)", "pcm", "death"]);
    refused(factor(["death", "none", "pcm"]), &["as in --censored none"]);
}

#[test]
fn too_many_states_are_refused() {
    let rows: String = (1..=20).map(|i| format!("\n{i}|{i}")).collect();
    refused(stays(&format!("t|cause{rows}"), CAUSES, |_| ()), &["too many states", "20"]);
    assert!(stays(&format!("t|cause{}", rows.replace("|20", "|0")), CAUSES, |_| ()).is_ok());
}

#[test]
fn causes_and_visits_must_agree() {
    let text = "l|r|why\n1|2|a\n3||\n2|2|b\n0|4|b\n1|5|\n6||0";
    let all = stays(text, VISITS, |_| ()).unwrap();
    assert_eq!(spelt(&all).replace("(start)", ""), ">a > >b >b >");
    assert_eq!(all.account.notes(), ["Dropped 1 row where `why` is missing (line 5)."]);
    refused(stays(&text.replace("3||", "3||a"), VISITS, |_| ()), &["row 2", "no right end"]);
    refused(stays(&text.replace("1|5|", "1|5|0"), VISITS, |_| ()), &["row 5", "has a right end"]);
}

#[test]
fn a_term_that_is_constant_in_one_state_is_left_out_of_its_transitions_alone() {
    let (table, formula, options) =
        (table(ILLNESS), Formula::parse(PATHS).unwrap(), options(by_id));
    let all = Stays::read(&table, &formula, &options).unwrap();
    assert_eq!(all.prepare(&table, [0, 1], &formula, &options).unwrap().names, ["x[b]"]);
    let ill = all.prepare(&table, [2, 1], &formula, &options).unwrap();
    assert_eq!((ill.names.len(), &ill.kept_rows[..], ill.account.events), (0, &[0, 6][..], 1));
    assert!(ill.account.notes()[0].contains("`x[b]`"));
    assert!(ill.coding.encode(&table).is_ok());
}

#[test]
fn a_missing_value_drops_a_row_only_where_it_is_needed() {
    let table =
        table(&ILLNESS.replace("2|0|6|dead|b", "2|0|6|dead|").replace("3|well|a", "3|well|"));
    let (formula, options) = (Formula::parse(PATHS).unwrap(), options(by_id));
    let mut all = Stays::read(&table, &formula, &options).unwrap();
    all.drop_incomplete(&table, &[0], &formula, &options).unwrap();
    assert_eq!(all.account.notes(), ["Dropped 1 row where `x` is missing (line 3)."]);
    assert_eq!(all.kept_rows, [0, 1, 3, 4, 5, 6, 7, 8]);
}

#[test]
fn one_kind_of_event_points_to_several() {
    let table = table("t|cause\n1|1\n2|0\n3|2");
    let notes = read(&table, "Surv(t, cause == 1) ~ 1").unwrap().account.notes();
    assert!(notes[0].contains("censored") && notes[0].contains(r#"Surv(t, cause, type="mstate")"#));
    refused(read(&table, "Surv(t, cause) ~ 1"), &["type=\"mstate\""]);
    refused(read(&table, CAUSES), &["several kinds of event"]);
    let censored = |options: &mut PrepareOptions| options.censored = Some("0".into());
    refused(read_with(&table, "Surv(t, cause == 1) ~ 1", censored), &["--censored"]);
}

#[test]
fn aalen_johansen_gives_the_plain_shares_until_someone_is_censored() {
    let all = stays(ILLNESS, PATHS, by_column).unwrap();
    let estimate = StateEstimate::new(&all.dataset, all.stays.into_iter().enumerate(), 3, (0, 0.0));
    // Worked by hand: all five are at risk at time 1, and again at time 4.
    let expected = [(3.5, [1.0, 0.0, 0.0]), (4.0, [0.8, 0.0, 0.2]), (6.5, [0.4, 0.4, 0.2])];
    for (time, shares) in expected {
        let found = &estimate.at(time).probabilities;
        assert!(found.iter().zip(shares).all(|(a, b)| (a - b).abs() < 1e-12), "{time}: {found:?}");
    }
    // With no censoring so far, a share's standard error is the binomial one.
    assert!((estimate.at(6.5).errors[1] - (0.4f64 * 0.6 / 5.0).sqrt()).abs() < 1e-12);
}
