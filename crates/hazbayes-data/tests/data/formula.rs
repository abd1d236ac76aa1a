//! The formula language. Expected columns are those of R's `model.matrix`.

use hazbayes_data::Effect::{Constant, Dynamic, Varying};
use hazbayes_data::{Column, Formula, MAX_FORMULA_DEPTH, Prepared, Table, quote_name};
use proptest::prelude::*;

use crate::support::{read, read_with, refused, seeded, with_events};

fn crossed() -> Table {
    let numbers = |step: usize| (0..60).map(|i| (i * i * step % 61 + 1) as f64).collect();
    let columns = vec![
        ("a", Column::text((0..60).map(|i| ["p", "q"][i % 2]))),
        ("b", Column::text((0..60).map(|i| ["u", "v", "w"][i % 3]))),
        ("x", Column::numeric(numbers(7))),
        ("z", Column::numeric(numbers(11))),
        ("dose (mg)", Column::numeric((0..60).map(|i| [10.0, 2.0][i / 30]).collect())),
    ];
    with_events(60, columns)
}

fn expand(terms: &str) -> Prepared {
    read(&crossed(), &format!("Surv(t, d) ~ {terms}")).unwrap()
}

#[test]
fn terms_expand_as_in_r() {
    for (terms, names) in [
        ("1", ""),
        ("1 + x + x", "x"),
        ("a*b", "a[q] b[v] b[w] a[q]:b[v] a[q]:b[w]"),
        ("a + a:b", "a[q] a[p]:b[v] a[q]:b[v] a[p]:b[w] a[q]:b[w]"),
        ("b:a + a", "a[q] b[v]:a[p] b[w]:a[p] b[v]:a[q] b[w]:a[q]"),
        ("x:a", "x:a[p] x:a[q]"),
        ("x + x:a", "x x:a[q]"),
        ("x:a + x:b", "x:a[p] x:a[q] x:b[v] x:b[w]"),
        ("(a + x + z)^2", "a[q] x z a[q]:x a[q]:z x:z"),
        ("a*x - x", "a[q] a[p]:x a[q]:x"),
        ("(x + z):log(x)", "x:log(x) z:log(x)"),
        ("factor(`dose (mg)`)", "dose (mg)[10]"),
        ("I(x / 10) + sqrt(z) + (x > 30)", "I(x/10) sqrt(z) x > 30[TRUE]"),
        ("x * strata(b)", "x x:b[v] x:b[w]"),
        ("x:strata(b)", "x:b[u] x:b[v] x:b[w]"),
        ("a:strata(b)", "a[q]:b[u] a[q]:b[v] a[q]:b[w]"),
        (
            "strata(a, `dose (mg)`) * x",
            "x x:a[p]:dose (mg)[10] x:a[q]:dose (mg)[2] x:a[q]:dose (mg)[10]",
        ),
        // R keeps the first cell too, and then cannot estimate the last.
        ("a:b", "a[q]:b[u] a[p]:b[v] a[q]:b[v] a[p]:b[w] a[q]:b[w]"),
    ] {
        assert_eq!(expand(terms).names.join(" "), names, "{terms}");
    }
}

#[test]
fn design_columns_are_products_of_their_parts() {
    let prepared = expand("x + log(z):a");
    let (x, z) = (crossed().numbers("x").unwrap(), crossed().numbers("z").unwrap());
    let at = |level| (0..60).map(|i| if i % 2 == level { z[i].ln() } else { 0.0 }).collect();
    assert_eq!(prepared.dataset.covariates(), [x, at(0), at(1)]);
}

#[test]
fn a_term_takes_its_own_effect_or_the_default() {
    assert_eq!(expand("dynamic(x + factor(b)) + z").effects, [Dynamic, Dynamic, Dynamic, Constant]);
    assert_eq!(expand("varying(x) * z").effects, [Varying, Constant, Varying]);
    assert_eq!(expand("x * z + dynamic(z)").effects, [Constant, Dynamic, Constant]);
    let prepared = read_with(&crossed(), "Surv(t, d) ~ constant(x) + z", |o| o.effect = Dynamic);
    assert_eq!(prepared.unwrap().effects, [Constant, Dynamic]);
}

#[test]
fn strata_cross_however_they_are_written() {
    let together = expand("x + strata(a, b)");
    assert_eq!(together.dataset, expand("strata(a) + x + survival::strata(b)").dataset);
    assert_eq!(together.stratum_names[..2], ["a=p, b=u", "a=p, b=v"]);
    assert_eq!(together.dataset.strata()[..6], [0, 4, 2, 3, 1, 5]);
}

#[test]
fn surv_takes_named_arguments_and_any_quotes() {
    let columns = |text: &str| Formula::parse(text).unwrap().columns().join(" ");
    assert_eq!(columns("Surv(event = d, t) ~ 1"), "t d");
    assert_eq!(columns("survival::Surv(time2 = b, time = a, event = d >= -1e-3) ~ 1"), "a b d");
    for kind in ["\"interval2\"", "'interval2'", "“interval2”", "interval2"] {
        assert_eq!(columns(&format!("Surv(l, r, type={kind}, entry=e) ~ x + y - y")), "e l r x");
    }
}

#[test]
fn errors_point_at_the_fault() {
    for (text, fault, problem) in [
        ("time ~ x", "time", "starts with Surv"),
        ("Surv(t) ~ x", "Surv", "fit none"),
        ("Surv(t, d) x", "x", "expected `~`"),
        ("Surv(t, status = 2) ~ x", "status", "`==`"),
        ("Surv(t, d) ~ x / 10", "/", "I(a / b)"),
        ("Surv(t, d) ~ a + x > 10", ">", "I()"),
        ("Surv(t, d) ~ x - 50", "50", "I(x - 50)"),
        ("Surv(t, d) ~ I(1 < x <= 2)", "<=", "`&`"),
        ("Surv(t, d) ~ I(a %in% b)", "b", "come values"),
        ("Surv(t, d) ~ ifelse(a, b)", "ifelse", "2 arguments"),
        ("Surv(a > 1, d) ~ x", "a", "not a comparison"),
        ("Surv(l, r, type=\"interval\") ~ x", "\"interval\"", "interval2"),
        ("Surv(t, d) ~ âge + tanh(x)", "tanh", "functions are"),
        ("Surv(t, d) ~ blood pressure", "pressure", "backticks"),
        ("Surv(t, d) ~ `x", "`x", "never closed"),
        ("Surv(t, d) ~ x +", "", "column name"),
        ("Surv(t, d) ~ x - 1", "1", "intercept"),
        ("Surv(t, d) ~ x^2", "^", "square"),
        ("Surv(t, d) ~ .", ".", "name them"),
        ("Surv(t, d) ~ dynamic(strata(g))", "dynamic", "only a covariate"),
        ("Surv(t, d) ~ dynamic(x) + varying(x)", "varying", "two kinds"),
    ] {
        let message = Formula::parse(text).unwrap_err().to_string();
        let lines: Vec<&str> = message.lines().collect();
        let marked = lines[1].chars().zip(lines[2].chars()).filter(|(_, mark)| *mark == '^');
        assert_eq!(marked.map(|(c, _)| c).collect::<String>(), fault, "{message}");
        assert!(lines[0].contains(problem), "{message}");
    }
}

#[test]
fn depth_and_size_are_limited() {
    let nested = |n| Formula::parse(&format!("Surv(t, d) ~ {}x{}", "(".repeat(n), ")".repeat(n)));
    assert!(nested(MAX_FORMULA_DEPTH).is_ok());
    refused(nested(100_000), &["deeper than the limit"]);
    let product: Vec<String> = (0..40).map(|i| format!("x{i}")).collect();
    refused(Formula::parse(&format!("Surv(t, d) ~ {}", product.join("*"))), &["1500 terms"]);
}

fn token_soup() -> impl Strategy<Value = String> {
    let tokens = "a b x z 1 2 + + : * - ^ ( ) ) , log( factor( strata( dynamic( varying( ` é";
    let token = proptest::sample::select(tokens.split(' ').collect::<Vec<_>>());
    proptest::collection::vec(token, 0..8).prop_map(|t| format!("Surv(t, d) ~ {}", t.join(" ")))
}

fn well_formed() -> impl Strategy<Value = String> {
    let leaves =
        vec!["a", "b", "x", "1", "log(z)", "factor(x)", "strata(a)", "I(x/z)", "I(b == 'u')"];
    let terms = proptest::sample::select(leaves).prop_map(String::from);
    let terms = terms.prop_recursive(4, 12, 2, |inner| {
        (inner.clone(), "[-+:*]", inner, "(dynamic|varying|||)", "(\\^2|||)")
            .prop_map(|(a, operator, b, call, power)| format!("{call}({a}{operator}{b}){power}"))
    });
    terms.prop_map(|terms| format!("Surv(t, d) ~ {terms}"))
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_parses_or_gets_a_caret(
        text in prop_oneof![any::<String>(), "Surv\\([ -~]{0,20}", token_soup(), well_formed()],
    ) {
        match Formula::parse(&text) {
            Err(error) => prop_assert!(error.to_string().ends_with('^')),
            Ok(formula) => {
                let saved = serde_json::to_string(&formula).unwrap();
                prop_assert_eq!(serde_json::from_str::<Formula>(&saved).unwrap(), formula);
                if let Ok(prepared) = read(&crossed(), &text) {
                    let design = prepared.coding.encode(&crossed()).unwrap();
                    prop_assert_eq!(design.covariates, prepared.dataset.covariates());
                    prop_assert_eq!(design.strata, prepared.dataset.strata());
                }
            }
        }
    }

    #[test]
    fn any_name_can_be_quoted(name in "[^.]\\PC{0,8}") {
        let formula = Formula::parse(&format!("Surv({0}, {0}) ~ {0}", quote_name(&name))).unwrap();
        prop_assert_eq!(formula.columns(), [name]);
    }
}
