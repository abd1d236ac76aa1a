//! Offsets, smooths, group terms, clusters and sampling weights.

use hazbayes_data::{Column, Formula, Prepared, Reading, SubjectEffect, Table};

use crate::support::{read, read_with, refused, table, with_events};

const WARDS: &str = "t|d|x|centre|ward|w\n1|1|0.5|Oslo|1|2\n2|1|1.5|oslo|2|4\n3|0|2.0|Rome|1|0\n\
                     4|1|3.5|Rome|1|6\n5|1|4.0||2|1\n6|1|7.0|Rome|2|4";
const EPISODES: &str = "id|a|b|d|x|site|n\np|0|1|1|0|A|2\np|1|3|1|0|A|2\nq|0|2|1|1|A|1\n\
                        r|0|4|0|1|B|1\ns|0|5|1|0|B|1";

fn wards(terms: &str) -> Result<Prepared, hazbayes_data::InputError> {
    read(&table(WARDS), &format!("Surv(t, d) ~ {terms}"))
}

fn group_terms(data: &Prepared) -> Vec<String> {
    let groups = data.coding.groups().iter();
    groups.map(|group| format!("{} | {}", group.effects.join(" + "), group.name)).collect()
}

#[test]
fn group_terms_expand_as_in_lme4() {
    for (terms, expected) in [
        ("(x | centre)", &["1 + x | centre"][..]),
        ("(1 | centre/ward)", &["1 | centre", "1 | centre/ward"]),
        ("(1 | centre:ward) + (x - 1 | ward)", &["1 | centre:ward", "x | ward"]),
        ("(1 + log(x) || factor(ward))", &["1 | ward", "log(x) | ward"]),
        ("(0 + centre | ward)", &["centre[Oslo] + centre[Rome] | ward"]),
        ("(1 | ward) + (1 | centre) + (1 | ward) - (1 | centre)", &["1 | ward"]),
    ] {
        assert_eq!(group_terms(&wards(terms).unwrap()), expected, "{terms}");
    }
    let nested = wards("x + (1 + x | centre/ward)").unwrap();
    assert_eq!(nested.coding.groups()[1].levels, ["Oslo/1", "Oslo/2", "Rome/1", "Rome/2"]);
    let inner = &nested.dataset.groupings()[1];
    assert_eq!(
        (inner.levels(), inner.slopes()),
        (&[0, 1, 2, 2, 3][..], nested.dataset.covariates())
    );
    assert_eq!((nested.names, nested.account.dropped[0].lines[0]), (vec!["x".to_owned()], 5));
}

#[test]
fn new_data_may_name_a_level_or_a_new_one_or_none() {
    let coding = wards("x + (1 | centre/ward)").unwrap().coding;
    let design = coding.encode(&table("x|centre|ward\n1|ROME|2.0\n1|Rome|9\n1||1")).unwrap();
    assert_eq!(design.groups[0].levels, [Some(1), Some(1), None]);
    assert_eq!(design.groups[1].levels, [Some(3), None, None]);
    assert_eq!(coding.encode(&table("x\n1")).unwrap().groups[0].levels, [None]);
    assert_eq!((coding.columns(), coding.group_columns()), (vec!["x"], vec!["centre", "ward"]));
}

#[test]
fn codes_that_are_equal_only_as_numbers_stay_apart() {
    let data = with_events(4, vec![("g", Column::text(["1.1", "1.10", "1.2", "1.1"]))]);
    let prepared = read(&data, "Surv(t, d) ~ (1 | g)").unwrap();
    assert_eq!(prepared.dataset.groupings()[0].levels(), [0, 1, 2, 0]);
}

#[test]
fn misspelt_and_misplaced_terms_are_refused_with_the_right_spelling() {
    for (terms, cause) in [
        ("frailty(ward)", "write (1 | ward)"),
        ("pspline(x, df = 4)", "write s(x)"),
        ("s(x, k = 5)", "the smoothness is estimated"),
        ("x + 1 | ward", "goes in parentheses"),
        ("(x > 1 | ward)", "I(a | b)"),
        ("(0 | ward)", "an intercept or a slope"),
        ("(1 | centre + ward)", "(1 | a) + (1 | b)"),
        ("(1 | ward) + (x | ward)", "the same effect"),
        ("s(x):ward", "part of an interaction"),
        ("dynamic(s(x))", "cannot change with time"),
        ("cluster(ward) + cluster(centre)", "one cluster()"),
        ("offset(2)", "expected a column"),
    ] {
        refused(Formula::parse(&format!("Surv(t, d) ~ {terms}")), &[cause]);
    }
    refused(wards("s(ward)"), &["at least 4 different values", "factor(ward)"]);
    refused(wards("x + s(x)"), &["`s(x)[linear]` is collinear with `x`"]);
    refused(wards("offset(log(w))"), &["row 3", "log(w)", "infinite"]);
    refused(wards("(1 | centre) + cluster(ward)"), &["cannot be combined", "cluster(centre)"]);
}

#[test]
fn offsets_add_up_and_are_computed_again_for_new_data() {
    let data = wards("offset(x) + offset(2 * ward)").unwrap();
    assert_eq!(data.dataset.offsets().unwrap(), [2.5, 5.5, 4.0, 5.5, 8.0, 11.0]);
    assert!(data.names.is_empty() && data.account.levels_without_events.is_empty());
    assert_eq!(data.coding.encode(&table("x|ward\n1|3")).unwrap().offsets, Some(vec![7.0]));
}

#[test]
fn a_smooth_is_centred_survives_saving_and_is_linear_beyond_the_data() {
    let x = |values: Vec<f64>| with_events(values.len(), vec![("x", Column::numeric(values))]);
    let values: Vec<f64> = (0..50).map(|i| f64::from(i % 30).powi(2)).collect();
    let data = read(&x(values.clone()), "Surv(t, d) ~ s(x)").unwrap();
    let saved: hazbayes_data::Coding =
        serde_json::from_str(&serde_json::to_string(&data.coding).unwrap()).unwrap();
    assert_eq!(saved.encode(&x(values.clone())).unwrap().covariates, data.dataset.covariates());
    let smooth = &saved.smooths()[0];
    assert_eq!((smooth.columns.clone(), smooth.penalised.clone()), (0..15, 1..15));
    let beyond = saved.encode(&x(vec![841.0, 1000.0, 1159.0, 0.0, -50.0, -100.0])).unwrap();
    for (j, column) in beyond.covariates.iter().enumerate() {
        assert!(values.iter().map(|&x| smooth.centred(x)[j]).sum::<f64>().abs() < 1e-9);
        assert!(column.chunks(3).all(|y| (y[0] - 2.0 * y[1] + y[2]).abs() < 1e-9), "{column:?}");
    }
}

#[test]
fn sampling_weights_are_relative_and_fractional_counts_point_to_them() {
    let (data, formula) = (table(WARDS), "Surv(t, d) ~ ward");
    let weighted = read_with(&data, formula, |o| o.sampling_weights = Some("w".into())).unwrap();
    let shares: Vec<f64> = weighted.dataset.weights().iter().map(|w| (w * 3.4e6).round()).collect();
    assert_eq!(shares, [2e6, 4e6, 6e6, 1e6, 4e6]);
    assert_eq!(weighted.account.adjustment.unwrap().clusters, 5);
    refused(read_with(&data, formula, |o| o.weights = Some("x".into())), &["--sampling-weights"]);
    let negative = table(&WARDS.replace("|6", "|-6"));
    let result = read_with(&negative, formula, |o| o.sampling_weights = Some("w".into()));
    refused(result, &["row 4", "not a sampling weight"]);
}

#[test]
fn repeated_events_get_a_subject_effect_unless_the_formula_allows_for_them() {
    let fit = |terms: &str, effect, weights: Option<&str>| {
        let formula = format!("Surv(a, b, d) ~ {terms}");
        let data = read_with(&table(EPISODES), &formula, |options| {
            (options.id, options.subject_effect) = (Some("id".into()), effect);
            options.weights = weights.map(String::from);
        });
        data.unwrap()
    };
    let auto = |terms| fit(terms, SubjectEffect::Auto, None);
    assert_eq!(auto("x").dataset.groupings()[0].levels(), [0, 0, 1, 2, 3]);
    assert_eq!(auto("x").coding.groups()[0].levels, ["#1", "#2", "#3", "#4"]);
    assert_eq!(group_terms(&auto("x + (1 | site)")), ["1 | site", "1 | id"]);
    assert_eq!(auto("x + (1 | id)").coding.groups().len(), 1);
    for allowed in ["x + cluster(site)", "strata(id)"] {
        assert!(
            auto(allowed).coding.groups().is_empty() && auto(allowed).account.readings.is_empty()
        );
    }
    let ignored = fit("x", SubjectEffect::None, None);
    let reading = Reading::RepeatedEvents { id: "id".into(), subjects: 1, effect: false };
    assert!(ignored.dataset.groupings().is_empty() && ignored.account.readings == [reading]);
    let counted = fit("x", SubjectEffect::Auto, Some("n"));
    assert!(counted.dataset.groupings().is_empty() && counted.account.adjustment.is_some());
}

#[test]
fn levels_are_limited_but_strata_and_clusters_are_not() {
    let data: Table = with_events(200_002, vec![]);
    refused(read(&data, "Surv(t, d) ~ (1 | t)"), &["limit of 200000", "cluster(t)"]);
    refused(read(&data, "Surv(t, d) ~ (1 | d)"), &["`d` has one level"]);
    let many = read(&data, "Surv(t, d) ~ strata(t) + cluster(t)").unwrap();
    assert_eq!(many.dataset.stratum_count(), 200_002);
}

#[test]
fn only_shrunk_covariates_may_outnumber_the_rows() {
    let names: Vec<String> = (0..8).map(|j| format!("x{j}")).collect();
    let column =
        |j: usize| Column::numeric((0..5).map(|i| ((i * i + j * j * i) as f64).sin()).collect());
    let data = with_events(5, (0..8).map(|j| (names[j].as_str(), column(j))).collect());
    let formula = format!("Surv(t, d) ~ {}", names.join(" + "));
    refused(read(&data, &formula), &["8 coefficients", "5 rows", "horseshoe(N)"]);
    assert_eq!(read_with(&data, &formula, |o| o.allow_collinear = true).unwrap().names, names);
    refused(read_with(&data, "Surv(t, d) ~ x1 + d", |o| o.allow_collinear = true), &["constant"]);
}
