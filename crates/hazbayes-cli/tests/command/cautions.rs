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
fn heavy_ties_are_noted_whichever_way_times_were_rounded() {
    // Ten events at each time: the mean of 9/40, 9/30, 9/20 and 9/10.
    assert!(notes(|i| 1 + i / 10, |_| 0, "x").contains("with 47% of those at risk"));
    assert!(notes(|i| i / 10, |_| 0, "x").contains("with 47% of those at risk"));
    assert_eq!(notes(|i| 1 + i, |_| 0, "x"), "");
    assert_eq!(Folder::new().ending(0, CHANNING).1, "");
}

#[test]
fn matched_pairs_are_refused_unless_insisted_on_and_then_noted() {
    let folder = Folder::new();
    folder.write(
        "a.csv",
        csv("t,d,x,g", (0..40).map(|i| format!("{},1,{},{}", 1 + i, i % 2, i / 2))),
    );
    let fit = "fit a.csv --formula 'Surv(t, d) ~ x + strata(g)'";
    folder.refuses(fit, "20 strata average only 2.0 subjects");
    let pairs = folder.ending(3, &format!("{fit} --intervals 2 --draws 10")).1;
    assert!(pairs.contains("The 20 strata average only 2.0 subjects"), "{pairs}");
    assert_eq!(notes(|i| 1 + i, |i| i / 10, "x + strata(g)"), "");
}
