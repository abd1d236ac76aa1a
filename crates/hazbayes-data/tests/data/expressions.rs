//! Expressions: alone, in formulas, and as subsets.

use hazbayes_data::{Coding, Column, Expression, MAX_FORMULA_DEPTH, Prepared, Table};
use proptest::prelude::*;

use crate::support::{read, read_with, refused, seeded, table};

/// Columns, a blank line, and then expressions with R's values. `fixtures/make.R` writes it.
const FROM_R: &str = include_str!("../fixtures/expressions.tsv");

fn lines(text: &str) -> impl Iterator<Item = (&str, std::str::Split<'_, char>)> {
    text.lines()
        .map(|line| line.split_once('\t').unwrap())
        .map(|(name, cells)| (name, cells.split('\t')))
}

fn r_table() -> Table {
    let columns = lines(FROM_R.split_once("\n\n").unwrap().0);
    Table::new("r", columns.map(|(name, cells)| (name, Column::text(cells)))).unwrap()
}

#[test]
fn values_and_spelling_are_those_of_r() {
    for (text, expected) in lines(FROM_R.split_once("\n\n").unwrap().1) {
        let expression = Expression::parse(&text.replace(' ', "")).unwrap();
        assert_eq!(expression.to_string(), text);
        let values = expression.evaluate(&r_table()).unwrap();
        let expected: Vec<f64> = expected.map(|cell| cell.parse().unwrap_or(f64::NAN)).collect();
        let agree = |(a, b): (&f64, &f64)| {
            a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= 4.0 * f64::EPSILON * b.abs()
        };
        assert!(
            values.len() == 8 && values.iter().zip(&expected).all(agree),
            "{text}: {values:?}, not {expected:?}"
        );
    }
}

#[test]
fn known_names_need_no_backticks() {
    let names = ["age", "sex[male]", "age:sex[male]", "I(age/10)", "log(dose)"];
    let text = "age:sex[male] + I(age / 10) > log(dose) * log(age) - ages";
    let expression = Expression::parse_with_names(text, &names).unwrap();
    assert_eq!(expression.columns(), ["age:sex[male]", "I(age/10)", "log(dose)", "age", "ages"]);
}

#[test]
fn nesting_is_limited_but_length_is_not() {
    for (open, close) in [("(", ")"), ("abs(", ")"), ("-", ""), ("!", ""), ("1^", "")] {
        let nested = |n| Expression::parse(&format!("{}x{}", open.repeat(n), close.repeat(n)));
        assert!(nested(MAX_FORMULA_DEPTH).unwrap().evaluate(&r_table()).is_ok());
        refused(nested(MAX_FORMULA_DEPTH + 1), &["limit of 32"]);
        refused(nested(100_000), &["limit of 32"]);
    }
    let long = Expression::parse(&format!("x{}", " + 1".repeat(50_000))).unwrap();
    assert_eq!(long.evaluate(&r_table()).unwrap()[1], 50_000.0);
}

const TRIAL: &str = "t|d|age|stage|born|seen|lab
5|1|40|I|1980-01-01|2020-01-01|4
8|0|55|III|1965-06-30|2020-03-01|
9|1|61|IV|1959-02-01|2020-02-29|9
12|1|70|II|1950-01-01|2021-01-01|-1
15|0|48|III|1972-11-11|2020-12-25|16
20|1|66|I|1954-04-04|2020-07-07|1";

fn terms(terms: &str) -> Result<Prepared, hazbayes_data::InputError> {
    read(&table(TRIAL), &format!("Surv(t, d) ~ {terms}"))
}

#[test]
fn a_saved_coding_computes_from_raw_columns() {
    let formula =
        "I(age / 10) + I(stage %in% c('III', 'IV')) + I(seen - born) + strata(is.na(lab))";
    let prepared = terms(formula).unwrap();
    assert_eq!(prepared.names[..2], ["I(age/10)", "I(stage %in% c(\"III\", \"IV\"))[TRUE]"]);
    assert_eq!(prepared.account.notes()[0], "In `I(seen - born)`, time is counted in days.");
    let coding: Coding =
        serde_json::from_value(serde_json::to_value(&prepared.coding).unwrap()).unwrap();
    assert_eq!(coding.columns(), ["age", "stage", "seen", "born", "lab"]);
    let encode = |cells| coding.encode(&table(&format!("age|stage|born|seen|lab\n{cells}")));
    // One row alone shows neither every label nor that its numbers are dates.
    let design = encode("52|II|20000228|20000301|").unwrap();
    assert_eq!((design.row(0), design.strata), (vec![5.2, 0.0, 2.0], vec![1]));
    refused(encode("52|V|2000-02-28|2000-03-01|1"), &["`stage`", "\"V\" is not a level"]);
    refused(encode("|I|2000-02-28|2000-03-01|1"), &["no value for `I(age/10)`"]);
}

#[test]
fn an_expression_may_give_labels() {
    let prepared = terms("ifelse(age > 60, 'old', 'young') + factor(age %/% 10 %% 2)").unwrap();
    assert_eq!(prepared.names, ["ifelse(age > 60, \"old\", \"young\")[young]", "age%/%10%%2[1]"]);
    assert_eq!(prepared.dataset.covariates(), [[1., 1., 0., 0., 1., 0.], [0., 1., 0., 1., 0., 0.]]);
}

#[test]
fn mistyped_labels_and_undefined_values_are_refused() {
    refused(terms("I(stage != 'VI')"), &["`stage` is never \"VI\"", "\"III\""]);
    refused(terms("I(stage %in% c('3', '4'))"), &["never \"3\", \"4\""]);
    refused(terms("I(stage == 'NA')"), &["is.na()"]);
    refused(terms("I(stage > 'II')"), &["no order", "%in%"]);
    refused(terms("I(stage + 1)"), &["`stage` holds no numbers"]);
    refused(terms("sqrt(lab)"), &["row 4", "`lab` is -1", "--subset"]);
    refused(terms("I(1 / (age - 40))"), &["row 1", "infinite"]);
    refused(terms("I(seen / 2)"), &["`seen` holds dates"]);
    refused(terms("I(age - seen)"), &["`age` holds numbers, but dates"]);
    let notes = terms("I(stage %in% c('IV', 'V')) + I(lab %in% 1:4)").unwrap().account.notes();
    assert_eq!(notes[0], "`stage` is never \"V\".");
    assert!(notes[1].starts_with("`lab` is missing in 1 of the rows"));
}

#[test]
fn a_subset_is_the_same_as_fewer_rows() {
    let subset = |data: &str, condition: &str| {
        let formula = "Surv(t, d) ~ age + I(stage == 'II' | stage == 'I')";
        read_with(&table(data), formula, |o| o.subset = condition.parse().ok())
    };
    // A faulty cell does no harm in a row that is left out.
    let prepared = subset(&TRIAL.replace("|70|", "|old|"), "lab > 0").unwrap();
    let fewer: Vec<&str> =
        TRIAL.lines().filter(|row| !row.ends_with(['|']) && !row.ends_with("-1")).collect();
    let alone = read(&table(&fewer.join("\n")), "Surv(t, d) ~ age + I(stage == 'I')").unwrap();
    assert_eq!(prepared.dataset, alone.dataset);
    assert_eq!((&prepared.kept_rows[..], prepared.account.dropped_rows()), (&[0, 2, 4, 5][..], 0));
    assert_eq!(
        prepared.account.notes(),
        ["The subset lab > 0 leaves out 1 row, and 1 more where it is missing."]
    );
    refused(subset(&TRIAL.replace("|48|", "|old|"), "lab > 0"), &["row 5", "\"old\""]);
    refused(subset(TRIAL, "age"), &["`age` is 40 in row 1", "true or false"]);
    refused(subset(TRIAL, "age > 100"), &["no row meets"]);
}

#[test]
fn levels_that_other_terms_determine_are_left_out() {
    let rows = (0..12)
        .map(|i| format!("{}|1|{}|s{}|{}\n", i + 1, ["east", "west"][i % 4 / 2], i % 4, i * i));
    let data = table(&format!("t|d|region|site|x\n{}", rows.collect::<String>()));
    let terms = |terms: &str| read(&data, &format!("Surv(t, d) ~ {terms}"));
    // These are the coefficients that coxph does not give as NA.
    for (formula, names, left_out) in [
        ("region + site + x", "region[west] site[s1] site[s2] x", "`site[s3]`"),
        ("site + region", "site[s1] site[s2] site[s3]", "`region[west]`"),
        ("site + strata(region)", "site[s1] site[s2]", "`site[s3]`"),
    ] {
        let prepared = terms(formula).unwrap();
        assert_eq!(prepared.names.join(" "), names);
        assert!(prepared.account.notes()[0].starts_with(&format!("Left out {left_out}")));
        assert_eq!(
            prepared.coding.encode(&data).unwrap().covariates,
            prepared.dataset.covariates()
        );
    }
    refused(terms("region + I(region == 'west')"), &["collinear with `region[west]`"]);
    refused(terms("region + strata(site)"), &["constant within each stratum"]);
}

fn well_formed() -> impl Strategy<Value = String> {
    let leaves = "x y g h p a b 0 2.5 1e300 NA TRUE Inf 'I' '2020-01-01' `x`";
    let leaf =
        proptest::sample::select(leaves.split(' ').collect::<Vec<_>>()).prop_map(String::from);
    leaf.prop_recursive(4, 16, 3, |inner| {
        let operator = "(\\+|-|\\*|/|\\^|%%|%/%|&|\\||==|!=|<|>=)";
        let unary = "(-|!|I|log|sqrt|round|is\\.na|factor|as\\.Date|as\\.numeric)";
        prop_oneof![
            (inner.clone(), operator, inner.clone()).prop_map(|(a, op, b)| format!("({a}{op}{b})")),
            (unary, inner.clone()).prop_map(|(function, a)| format!("{function}({a})")),
            ("(pmin|pmax|coalesce|round|log)", inner.clone(), inner.clone())
                .prop_map(|(function, a, b)| format!("{function}({a}, {b})")),
            (inner.clone(), inner.clone(), inner.clone())
                .prop_map(|(a, b, c)| format!("ifelse({a}, {b}, {c})")),
            (inner, "('I'|1:3|NA|'2020-02-28', 0|)")
                .prop_map(|(a, set)| format!("({a}%in%c({set}))")),
        ]
    })
}

fn token_soup() -> impl Strategy<Value = String> {
    let tokens =
        "x g a 1 1L 1e 'I' ' ` + - * / ^ : ( ) , = == < & | ! %in% % c( ifelse( pmin( na.rm=TRUE é";
    let token = proptest::sample::select(tokens.split(' ').collect::<Vec<_>>());
    proptest::collection::vec(token, 0..9).prop_map(|tokens| tokens.join(" "))
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_is_computed_or_refused(text in prop_oneof![any::<String>(), token_soup(), well_formed()]) {
        match Expression::parse(&text) {
            Err(error) => prop_assert!(error.to_string().ends_with('^')),
            Ok(expression) => {
                let saved = serde_json::to_string(&expression).unwrap();
                let again: Expression = serde_json::from_str(&saved).unwrap();
                let bits = |e: &Expression| e.evaluate(&r_table()).map(|x| format!("{x:?}"));
                prop_assert_eq!(bits(&again), bits(&expression));
                prop_assert_eq!(again, expression);
            }
        }
    }

    #[test]
    fn a_row_alone_is_coded_as_it_was_in_the_fit(text in well_formed()) {
        let times = Column::numeric((1..=8).map(f64::from).collect());
        let data = r_table().with_column("t", times).unwrap();
        if let Ok(prepared) = read(&data, &format!("Surv(t, t > 0) ~ I({text})")) {
            for (index, &row) in prepared.kept_rows.iter().enumerate() {
                let fitted: Vec<f64> = prepared.dataset.covariates().iter().map(|x| x[index]).collect();
                let design = prepared.coding.encode(&data.select(&[row]));
                prop_assert_eq!(design.map(|design| design.row(0)), Ok(fitted));
            }
        }
    }
}
