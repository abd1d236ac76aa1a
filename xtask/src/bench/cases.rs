//! What is timed.

use super::data::{Data, LATE, Layout, RIGHT, VISITS};

pub struct Case {
    pub name: &'static str,
    pub data: Data,
    pub rows: &'static [usize],
    /// Added to the covariates in the formula.
    pub terms: &'static str,
    pub options: &'static str,
    /// Commands to time afterwards, each with its name.
    pub then: &'static [(&'static str, &'static str)],
}

const STATUS: Data =
    Data { observation: "visits = { gap = { uniform = [0.05, 3] }, count = 1 }", ..VISITS };
const RARE: Data = Data { observation: "censoring = { share = 0.98 }", ..RIGHT };
const CAUSES: Data =
    Data { layout: Layout::Causes, response: "Surv(left, cause, type=\"mstate\")", ..RIGHT };
const CAUSES_AT_VISITS: Data = Data {
    layout: Layout::Causes,
    response: "Surv(left, right, type=\"interval2\", cause=cause)",
    ..VISITS
};
const FOUR: Data = Data { covariates: 4, ..RIGHT };
const TEN: Data = Data { covariates: 10, ..LATE };

/// `TIMES_20` and the like stand for that many times.
const USES: &[(&str, &str)] = &[
    ("load and summarise", "summary saved.fit"),
    ("predict each row at 3 times", "predict saved.fit --data data.csv --times 0.5,1,2"),
    ("standardise at 20 times", "predict saved.fit --data data.csv --standardise --times TIMES_20"),
    ("the same at 200", "predict saved.fit --data data.csv --standardise --times TIMES_200"),
    ("check", "check saved.fit --data data.csv"),
    ("report", "summary saved.fit --report report.html"),
    ("compare", "compare saved.fit other.fit"),
];

const fn case(name: &'static str, data: Data, options: &'static str) -> Case {
    Case { name, data, rows: &[500, 50_000], terms: "", options, then: &[] }
}

const fn term(name: &'static str, data: Data, terms: &'static str) -> Case {
    Case { terms, ..case(name, data, "") }
}

const fn saved(name: &'static str, data: Data, terms: &'static str) -> Case {
    Case { terms, then: USES, ..case(name, data, "--out saved.fit") }
}

pub const CASES: &[Case] = &[
    case("right-censored", RIGHT, ""),
    case("late entry", LATE, ""),
    case("gamma priors", LATE, "--baseline-prior gamma(1,0.1) --coef-prior normal(0,10)"),
    case("gamma 0.3", LATE, "--gamma 0.3"),
    case("gamma 0.5", LATE, "--gamma 0.5"),
    case("gamma 1", LATE, "--gamma 1"),
    case("gamma estimated", LATE, "--gamma estimate"),
    case("visits", VISITS, ""),
    case("visits, gamma 0.5", VISITS, "--gamma 0.5"),
    case("current status", STATUS, ""),
    case(
        "start-stop",
        Data { layout: Layout::StartStop, response: LATE.response, ..RIGHT },
        "--id id",
    ),
    case("rounded, with weights", Data { layout: Layout::Weighted, ..RIGHT }, "--weights w"),
    case("varying", RIGHT, "--effects varying"),
    case("dynamic", RIGHT, "--effects dynamic"),
    case("dynamic, gamma 0.5", RIGHT, "--effects dynamic --gamma 0.5"),
    case("dynamic, visits", VISITS, "--effects dynamic"),
    case("dynamic, gamma priors", RIGHT, "--effects dynamic --baseline-prior gamma(0.1,0.1)"),
    case("baseline with jumps", RIGHT, "--baseline-prior jumps"),
    term("offset", RIGHT, " + offset(x1 * x3 / 10)"),
    term("smooth", RIGHT, " + s(x1 * x3)"),
    case("horseshoe, 50 covariates", Data { covariates: 50, ..RIGHT }, "--coef-prior horseshoe(5)"),
    term("5 strata", RIGHT.grouped("count = 5"), " + strata(g)"),
    term("strata of 100", RIGHT.grouped("size = 100"), " + strata(g)"),
    term("matched pairs", RIGHT.grouped("size = 2"), " + strata(g)"),
    term("factor with levels of 100", RIGHT.grouped("size = 100"), " + factor(g)"),
    term("factor with levels of 100, visits", VISITS.grouped("size = 100"), " + factor(g)"),
    term("groups: 20", RIGHT.grouped("count = 20"), " + (1 | g)"),
    term("groups of 10", RIGHT.grouped("size = 10"), " + (1 | g)"),
    term("groups: 20, with slopes", RIGHT.grouped("count = 20"), " + (1 + x1 | g)"),
    term("groups of 50, with slopes", RIGHT.grouped("size = 50"), " + (1 + x1 | g)"),
    term("clusters of 10", RIGHT.grouped("size = 10"), " + cluster(g)"),
    case("two causes", CAUSES, ""),
    case("two causes, visits", CAUSES_AT_VISITS, ""),
    case("hard: 50 covariates", Data { covariates: 50, ..RIGHT }, ""),
    case("hard: 1,000 intervals", RIGHT, "--intervals 1000"),
    case("hard: rare events", RARE, ""),
    case("hard: binding constraint", Data { strength: 1.5, ..FOUR }, "--gamma 1"),
    Case { rows: &[500], ..case("arms", LATE, "--sampler arms --gamma 0.5") },
    saved("saved: constant effects", RIGHT, ""),
    saved("saved: groups of 10", RIGHT.grouped("size = 10"), " + (1 | g)"),
    saved("saved: two causes", CAUSES, ""),
    Case { rows: &[100_000, 1_000_000], ..case("scale: late entry", TEN, "") },
    Case {
        rows: &[1_000_000],
        then: &[("check", "check saved.fit --data data.csv")],
        ..case("scale: saved", TEN, "--out saved.fit")
    },
    Case {
        rows: &[100_000, 1_000_000],
        ..term("scale: groups of 10", RIGHT.grouped("size = 10"), " + (1 | g)")
    },
];
