//! Competing causes that are seen between visits, against quadrature.

use hazbayes::{Column, FitOptions, PredictOptions, Settings, Table};

use crate::{CHAINS, assert_agree, estimate};

const NEVER: f64 = f64::INFINITY;
/// Entry, the two visits, the cause and a covariate. The ranges are wide, so that fitting each cause
/// alone is far from right.
const ROWS: [[f64; 5]; 14] = [
    [0.0, 0.0, 2.5, 1.0, 1.0],
    [0.0, 0.0, 3.0, 2.0, 0.0],
    [0.2, 0.6, 2.0, 1.0, 1.0],
    [0.5, 0.5, 1.8, 2.0, 0.0],
    [0.0, 1.2, 3.5, 1.0, 0.0],
    [0.0, 0.3, 0.9, 1.0, 1.0],
    [1.1, 1.1, 4.0, 2.0, 1.0],
    [0.0, 0.4, 2.8, 2.0, 0.0],
    [0.0, 0.0, 1.5, 1.0, 0.0],
    [0.0, 0.7, 0.7, 2.0, 1.0],
    [0.3, 1.4, 1.4, 1.0, 1.0],
    [0.0, 2.0, NEVER, 0.0, 0.0],
    [0.4, 0.9, NEVER, 0.0, 1.0],
    [0.0, 1.6, NEVER, 0.0, 0.0],
];
/// The first cause's baseline changes here. The second's is constant, and has no covariate.
const CUT: f64 = 1.0;
const HORIZON: f64 = 2.0;

/// The causes' hazards before and after the cut.
type Hazards = [[f64; 2]; 2];

fn survival(hazards: &Hazards, from: f64, to: f64) -> f64 {
    let spent = [to.min(CUT) - from.min(CUT), to.max(CUT) - from.max(CUT)];
    (-(0..2).map(|k| spent[k] * (hazards[0][k] + hazards[1][k])).sum::<f64>()).exp()
}

/// The chance of failing from a cause between two times. While the hazards are constant, that is
/// the cause's share of the fall in survival.
fn incidence(hazards: &Hazards, cause: usize, entry: f64, [from, to]: [f64; 2]) -> f64 {
    let alive = [from, CUT.clamp(from, to), to].map(|time| survival(hazards, entry, time));
    (0..2)
        .map(|k| (alive[k] - alive[k + 1]) * hazards[cause][k] / (hazards[0][k] + hazards[1][k]))
        .sum()
}

/// The posterior means of β, β², the three hazards and the first cause's incidence at `x = 1`.
fn exact() -> [f64; 6] {
    let logs = || (0..24).map(|i| -6.0 + 0.35 * f64::from(i));
    let (mut sums, mut total) = ([0.0; 6], 0.0);
    for (early, late) in logs().flat_map(|a| logs().map(move |b| (a.exp(), b.exp()))) {
        for (other, beta) in logs().flat_map(|a| logs().map(move |b| (a.exp(), b + 2.0))) {
            let by_x = [1.0, beta.exp()].map(|ratio| [[early * ratio, late * ratio], [other; 2]]);
            let likelihood = ROWS.iter().map(|&[entry, left, right, cause, x]| {
                let (hazards, cause) = (&by_x[x as usize], (cause as usize).saturating_sub(1));
                match right {
                    NEVER => survival(hazards, entry, left),
                    _ if right > left => incidence(hazards, cause, entry, [left, right]),
                    _ => survival(hazards, entry, left) * hazards[cause][usize::from(left > CUT)],
                }
            });
            // Gamma(2, 2) priors as densities of the logs, and a standard normal one.
            let priors = [early, late, other].map(|hazard| hazard * hazard * (-2.0 * hazard).exp());
            let density = likelihood.chain(priors).product::<f64>() * (-0.5 * beta * beta).exp();
            let risk = incidence(&by_x[1], 0, 0.0, [0.0, HORIZON]);
            let values = [beta, beta * beta, early, late, other, risk];
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += density * value);
            total += density;
        }
    }
    sums.map(|sum| sum / total)
}

#[test]
fn causes_between_visits_match_the_exact_posterior() {
    let column = |j: usize| Column::numeric(ROWS.iter().map(|row| row[j]).collect());
    let names = ["entry", "left", "right", "why", "x"].into_iter().enumerate();
    let table = Table::new("visits", names.map(|(j, name)| (name, column(j)))).unwrap();
    let formula = r#"Surv(left, right, type="interval2", entry=entry, cause=why) ~ x"#;
    let exact = exact();
    for sampler in ["auto", "arms"] {
        let options = FitOptions::from_json(&format!(
            r#"{{"baseline_prior": "gamma(2,2)", "coef_prior": "normal(0,1)", "cuts": {CUT},
                "transition": {{"2": {{"terms": 1, "intervals": 1}}}}, "ties": "exact",
                "sampler": "{sampler}", "chains": {CHAINS}, "draws": 5000}}"#
        ));
        let fit = hazbayes::fit_states(&table, formula, &options.unwrap()).unwrap();
        let asked = PredictOptions { keep_draws: true, times: vec![HORIZON], ..Default::default() };
        let mut risks = fit.predict(None, &asked.with("set", "x=1").unwrap(), &()).unwrap().values;
        let (first, second) = (fit.posterior(0), fit.posterior(1));
        let beta = first.coefficient(0, 0);
        let draws = [
            beta.to_vec(),
            beta.iter().map(|beta| beta * beta).collect(),
            first.baseline_hazard(0, 0),
            first.baseline_hazard(0, 1),
            second.baseline_hazard(0, 0),
            risks.remove(1),
        ];
        for (place, (draws, expected)) in draws.iter().zip(exact).enumerate() {
            assert_agree(estimate(draws), (expected, 0.0), &format!("{sampler}, quantity {place}"));
        }
    }
}
