//! Hazards that are hard for a grid to follow, fitted with the defaults.

use hazbayes_mcmc::{exponential, normal};

use crate::cohorts::{Row, coin, effect, fit, risk_sets, simulate, survival, uniform, weibull};

#[track_caller]
fn agrees_with_cox(rows: &[Row]) {
    let ((estimate, error), found) = (cox(rows), effect(&fit(rows, "x", "{}")));
    let limit = 0.3 * error + 4.0 * found.mcse;
    assert!((found.mean - estimate).abs() < limit, "{found:?} against {estimate} ({error})");
}

#[test]
fn a_steeply_falling_hazard() {
    agrees_with_cox(&weibull(30_000, 0.3, 1.0, f64::INFINITY, normal));
}

#[test]
fn a_steeply_rising_hazard_with_a_strong_effect() {
    agrees_with_cox(&weibull(30_000, 3.0, 2.5, 2.0, normal));
}

#[test]
fn age_at_entry_on_the_age_scale() {
    agrees_with_cox(&simulate(30_000, |rng| {
        let entry = 40.0 + 45.0 * uniform(rng);
        let death = 10.0 * ((0.1 * entry).exp() + 5000.0 * exponential(rng)).ln();
        Row { entry, ..Row::until(death, entry + 6.0, entry / 10.0) }
    }));
}

#[test]
fn one_row_censored_far_beyond_the_rest() {
    let mut rows = weibull(300, 1.0, 0.7, f64::INFINITY, coin);
    rows.push(Row::until(f64::INFINITY, 3000.0, 1.0));
    agrees_with_cox(&rows);
}

#[test]
fn nobody_fails_before_a_late_onset() {
    let mut rows = weibull(1000, 1.0, 0.5, 3.0, coin);
    rows.iter_mut().for_each(|row| row.exit += 10.0);
    // No event among 1,000 puts the risk below 3 in 1,000, with 95% confidence.
    let found = survival(&fit(&rows, "x", "{}"), 9.9);
    assert!(found.mean > 0.997, "{found:?}");
}

#[test]
fn a_cured_fraction_has_a_flat_tail() {
    let rows = simulate(2000, |rng| {
        let x = coin(rng);
        let spent = exponential(rng) / (0.4 * (0.5 * x).exp());
        let life = if spent < 1.0 { -(-spent).ln_1p() } else { f64::INFINITY };
        Row::until(life, 2.0 + 18.0 * uniform(rng), x)
    });
    let fit = fit(&rows, "x", "{}");
    let found = (survival(&fit, 5.0).mean / survival(&fit, 19.0).mean).ln();
    // Breslow's estimate of the cumulative hazard from 5 to 19.
    let sets = risk_sets(&rows, cox(&rows).0);
    let steps = || sets.iter().filter(|set| (5.0..19.0).contains(&set.0)).map(|set| 1.0 / set.2[0]);
    let error = steps().map(|step| step * step).sum::<f64>().sqrt();
    assert!((found - steps().sum::<f64>()).abs() < 2.0 * error, "{found}");
}

#[test]
fn a_dynamic_effect_on_a_steep_hazard_converges_and_is_constant() {
    let summary = fit(&weibull(2000, 0.2, 1.0, 5.0, coin), "dynamic(x)", "{}").summary();
    assert!(summary.converged, "{}", summary.verdict);
    let curve = &summary.curves[0];
    assert!(curve.pieces.iter().all(|&other| other <= curve.constant_probability), "{curve:?}");
    assert!(curve.mean.iter().zip(&curve.sd).all(|(mean, sd)| (mean - 1.0).abs() < 4.0 * sd));
}

/// The maximum of Cox's partial likelihood, and its standard error.
pub fn cox(rows: &[Row]) -> (f64, f64) {
    (0..10).fold((0.0, 0.0), |(beta, _), _| {
        let (mut score, mut information) = (0.0, 0.0);
        for (_, x, [total, first, second]) in risk_sets(rows, beta) {
            score += x - first / total;
            information += second / total - (first / total).powi(2);
        }
        (beta + score / information, information.sqrt().recip())
    })
}
