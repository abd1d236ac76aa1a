//! Notes on data that bias a fit.

use crate::support::{CHANNING, Folder, csv};

/// The notes on a fit to 40 rows, each with a time, an event, a covariate and a group.
fn notes(time: fn(usize) -> usize, group: fn(usize) -> usize, terms: &str) -> String {
    let folder = Folder::new();
    let row = |i| format!("{},1,{},{}", time(i), i % 2, group(i));
    folder.write("a.csv", csv("t,d,x,g", (0..40).map(row)));
    folder.ending(3, &format!("fit a.csv --formula 'Surv(t, d) ~ {terms}' --draws 10")).1
}

#[test]
fn tied_times_are_grouped_and_said_to_be_and_readings_do_not_mix() {
    let folder = Folder::new();
    folder.write("a.csv", csv("t,d,x", (0..80).map(|i| format!("{},1,{}", 1 + i / 20, i % 2))));
    let fit = "fit a.csv --formula 'Surv(t, d) ~ x'";
    let (text, notes) = folder.ending(0, &format!("{fit} --out grouped.fit"));
    assert!(text.contains("the period of length 1 that ends at") && !notes.contains("tied"));
    assert_eq!(folder.json(fit)["ties"], "grouped");
    let (text, notes) = folder.ending(0, &format!("{fit} --ties exact --out exact.fit"));
    assert!(text.contains("read as exact") && notes.contains("heavily tied"), "{notes}");
    folder.refuses("compare exact.fit grouped.fit", "as exact and grouped.fit as grouped");
    assert_eq!(folder.json(CHANNING)["ties"], "exact");
}

#[test]
fn pairs_that_need_their_baselines_are_refused_unless_insisted_on_and_then_noted() {
    let folder = Folder::new();
    folder.write(
        "a.csv",
        csv("t,d,x,g", (0..40).map(|i| format!("{},1,{},{}", 1 + i, i % 2, i / 2))),
    );
    let fit = "fit a.csv --formula 'Surv(t, d) ~ x + strata(g)' --gamma 0.5";
    folder.refuses(fit, "20 strata average only 2.0 subjects");
    let pairs = folder.ending(3, &format!("{fit} --intervals 2 --draws 10")).1;
    assert!(pairs.contains("The 20 strata average only 2.0 subjects"), "{pairs}");
    assert_eq!(notes(|i| 1 + i, |i| i / 10, "x + strata(g)"), "");
}
