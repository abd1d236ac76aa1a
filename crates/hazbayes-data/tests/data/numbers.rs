//! Numbers in text, and covariates that cannot be estimated.

use hazbayes_data::{Column, DecimalMark, Table};

use crate::support::{covariate, read, refused, table, with_events};

#[test]
fn a_column_shows_its_own_decimal_mark() {
    for text in ["x\n1,234\n0,5", "x\n1.234\n.5", "x\n 1.234 \n5e-1"] {
        assert_eq!(table(text).numbers("x").unwrap(), [1.234, 0.5]);
    }
    for text in ["x\n1,234\n2,000.5", "x\n1.234\n2.000,5", "x\n1 234\n2 000,5"] {
        assert_eq!(table(text).numbers("x").unwrap(), [1234.0, 2000.5]);
    }
    refused(table("x\n1.5\n2.5\n3,5").numbers("x"), &["row 3", "\"3,5\"", "decimal mark"]);
}

#[test]
fn a_possible_thousands_separator_is_never_guessed() {
    let data = table("x\n980\n1,234");
    refused(data.numbers("x"), &["row 2", "--decimal point", "as 1234", "as 1.234"]);
    let with = |mark| data.clone().with_decimal_mark(mark).numbers("x").unwrap()[1];
    assert_eq!((with(DecimalMark::Point), with(DecimalMark::Comma)), (1234.0, 1.234));
    assert_eq!(table("x|y\n1,234|0,5").numbers("x").unwrap(), [1.234]);
    refused(table("x|y\n1,234|0.5").numbers("x"), &["ambiguous"]);
    refused(table("x|y\n1.234|0,5").numbers("x"), &["ambiguous"]);
}

#[test]
fn faulty_numbers_never_become_a_factor() {
    let parts = ["trial, row 3, column `x`: \"unknown\" is not a number", "factor(x)"];
    refused(covariate(&["61", "47", "unknown", "55"], "x"), &parts);
    let with_units: Vec<String> = (50..80).map(|weight| format!("{weight} kg")).collect();
    let with_units: Vec<&str> = with_units.iter().map(String::as_str).collect();
    refused(covariate(&with_units, "x"), &["\"50 kg\" is not a number"]);
    refused(covariate(&["1/2/2020", "3/2/2020"], "x"), &["is a date"]);
    assert_eq!(covariate(&["1", "2", "2b"], "factor(x)").unwrap().names, ["x[2]", "x[2b]"]);
    assert_eq!(covariate(&["40-49", "50+", "40-49"], "x").unwrap().names, ["x[50+]"]);
}

#[test]
fn covariates_must_be_finite() {
    refused(covariate(&["1", "", "Inf"], "x"), &["row 3", "\"Inf\""]);
    refused(covariate(&["1", "0", "2"], "log(x)"), &["row 2", "logarithm"]);
}

#[test]
fn constant_covariates_are_named() {
    refused(covariate(&["7", "7"], "x"), &["`x` is constant", "7"]);
    refused(covariate(&["male", "Male"], "x"), &["`x` is constant"]);
    refused(covariate(&["1", "2", "1"], "x + strata(x)"), &["`x`", "within each stratum"]);
}

#[test]
fn collinearity_does_not_depend_on_origin_or_unit() {
    for (shift, scale) in
        [(0.0, 1.0), (2020.0, 1.0), (1.7e9, 86_400.0), (0.0, 1e-200), (0.0, 1e200)]
    {
        let column = |value: fn(f64) -> f64| {
            Column::numeric((0..300).map(|i| shift + scale * value(f64::from(i))).collect())
        };
        let data = with_events(
            300,
            vec![
                ("a", column(f64::sin)),
                ("b", column(|i| i % 7.0)),
                ("c", column(f64::cos)),
                ("sum", column(|i| 3.0 * i.sin() - i.cos())),
                ("near", column(|i| i.sin() + 1e-3 * (i % 2.0))),
                ("g", Column::text((0..300).map(|i| ["even", "odd"][i % 2]))),
            ],
        );
        let terms = |terms: &str| read(&data, &format!("Surv(t, d) ~ {terms}"));
        assert!(terms("a + b + c + near").is_ok(), "{shift} {scale}");
        refused(terms("a + b + c + sum"), &["`sum` is collinear with `a`, `c`,"]);
        refused(terms("a + near + strata(g)"), &["`near` is collinear with `a` within strata"]);
    }
}

#[test]
fn tables_check_their_shape() {
    let uneven = [("a", Column::numeric(vec![1.0])), ("b", Column::dates(vec![0.0; 2]))];
    refused(Table::new("frame", uneven), &["`b` has 2 values for 1 rows"]);
    refused(Table::new("frame", [("a", Column::factor(vec![], vec![Some(0)]))]), &["no level"]);
    refused(
        Table::new("frame", [("a", Column::dates(vec![0.0; hazbayes_data::MAX_ROWS + 1]))]),
        &["limit"],
    );
    refused(table("x\nten").with_lines(vec![40]).unwrap().numbers("x"), &["row 40"]);
}
