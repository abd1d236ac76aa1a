//! What is timed.

/// A data set to simulate, as lines of a study's design.
#[derive(Clone, Copy, PartialEq)]
pub struct Data {
    pub covariates: usize,
    /// Whether every covariate is continuous; otherwise every other one is binary.
    pub continuous: bool,
    /// The size of the linear predictor.
    pub strength: f64,
    pub observation: &'static str,
    pub layout: Layout,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Plain,
    /// Each subject's follow-up is split in two rows, between which `x1` changes sign.
    StartStop,
    /// Covariates and times are rounded, and repeated rows become the weight `w`.
    Weighted,
}

pub struct Case {
    pub name: &'static str,
    pub data: Data,
    pub rows: &'static [usize],
    /// Added to the covariates in the formula. The columns `g5` and `g100` have that many levels.
    pub terms: &'static str,
    pub options: &'static str,
}

const RIGHT: Data = Data {
    covariates: 4,
    continuous: false,
    strength: 0.4,
    observation: "censoring = { after = { uniform = [0, 3] } }",
    layout: Layout::Plain,
};
const LATE: Data = Data {
    observation: "entry = { uniform = [0, 0.5] }\ncensoring = { after = { uniform = [0, 3] } }",
    ..RIGHT
};
const VISITS: Data =
    Data { observation: "end = 3\nvisits = { gap = { log_normal = [-1.2, 0.4] } }", ..RIGHT };
const STATUS: Data =
    Data { observation: "visits = { gap = { uniform = [0.05, 3] }, count = 1 }", ..RIGHT };
const RARE: Data = Data { observation: "censoring = { share = 0.98 }", ..RIGHT };

const BOTH: &[usize] = &[500, 50_000];

const fn case(name: &'static str, data: Data, options: &'static str) -> Case {
    Case { name, data, rows: BOTH, terms: "", options }
}

pub const CASES: &[Case] = &[
    case("right-censored", RIGHT, ""),
    case("late entry", LATE, ""),
    case(
        "late entry, gamma priors",
        LATE,
        "--baseline-prior gamma(1,0.1) --coef-prior normal(0,10)",
    ),
    case("late entry, gamma 0.3", LATE, "--gamma 0.3"),
    case("late entry, gamma 0.5", LATE, "--gamma 0.5"),
    case("late entry, gamma 1", LATE, "--gamma 1"),
    case("gamma estimated", LATE, "--gamma estimate"),
    case("visits", VISITS, ""),
    case("visits, gamma 0.5", VISITS, "--gamma 0.5"),
    case("current status", STATUS, ""),
    case("start-stop", Data { layout: Layout::StartStop, ..RIGHT }, "--id id"),
    case("weights", Data { layout: Layout::Weighted, ..RIGHT }, "--weights w"),
    Case { terms: " + strata(g5)", ..case("5 strata", RIGHT, "") },
    case("varying", Data { covariates: 3, ..RIGHT }, "--effects varying"),
    case("dynamic", Data { covariates: 3, continuous: true, ..RIGHT }, "--effects dynamic"),
    case(
        "dynamic, visits",
        Data { covariates: 3, continuous: true, ..VISITS },
        "--effects dynamic",
    ),
    case("baseline with jumps", RIGHT, "--baseline-prior jumps"),
    case("hard: 50 covariates", Data { covariates: 50, ..RIGHT }, ""),
    case("hard: 200 intervals", RIGHT, "--intervals 200"),
    case("hard: rare events", RARE, ""),
    case("hard: binding constraint", Data { strength: 1.5, ..RIGHT }, "--gamma 1"),
    Case { terms: " + strata(g100)", ..case("hard: 100 strata", RIGHT, "") },
    Case { rows: &[500], ..case("arms", LATE, "--sampler arms --gamma 0.5") },
    Case { rows: &[500, 100_000], ..case("command: criteria", RIGHT, "--criteria") },
    Case { rows: &[500, 100_000], ..case("command: report", RIGHT, "--report report.html") },
    Case {
        rows: &[500, 100_000],
        ..case("command: save, predict and compare", RIGHT, "--out saved.fit")
    },
    Case {
        rows: &[500_000, 2_000_000],
        ..case("scale: fixed draws", Data { covariates: 10, ..LATE }, "--intervals 10 --draws 250")
    },
    Case {
        rows: &[1_000_000],
        ..case("scale: defaults with criteria", Data { covariates: 10, ..LATE }, "--criteria")
    },
];
