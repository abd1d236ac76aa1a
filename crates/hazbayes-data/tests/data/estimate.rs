//! The Kaplan-Meier and Turnbull estimates.

use hazbayes_data::{Dataset, Observation, SurvivalEstimate};
use proptest::prelude::*;

use crate::support::{example, seeded};

const INF: f64 = f64::INFINITY;

fn dataset(rows: &[[f64; 3]]) -> Dataset {
    let rows = rows.iter().map(|row| Observation::interval(row[0], row[1], row[2]).unwrap());
    Dataset::new(rows.collect(), vec![]).unwrap()
}

fn group(data: &Dataset, value: f64, start: f64) -> SurvivalEstimate {
    let rows = (0..data.rows()).filter(|&row| data.covariates()[0][row] == value);
    SurvivalEstimate::of_rows(data, rows, start)
}

#[track_caller]
fn assert_curve(estimate: &SurvivalEstimate, points: &[(f64, f64)], tolerance: f64) {
    for &(time, survival) in points {
        assert!((estimate.at(time) - survival).abs() < tolerance, "at {time}: {estimate:?}");
    }
}

#[test]
fn kaplan_meier_with_delayed_entry_matches_r() {
    // survfit(Surv(entry, exit, death) ~ 1, start.time = 816.5) for each sex.
    let data = example("channing").dataset;
    let women = [(900.0, 0.8649333389), (1000.0, 0.6026983148), (1100.0, 0.2122165125)];
    let men = [(900.0, 0.8045311295), (1000.0, 0.5008203990), (1100.0, 0.1503274366)];
    assert_curve(&group(&data, 0.0, 816.5), &women, 1e-9);
    assert_curve(&group(&data, 1.0, 816.5), &men, 1e-9);
    // The two men who entered first both died before a third arrived.
    assert_eq!(group(&data, 1.0, 0.0).at(800.0), 0.0);
}

#[test]
fn turnbull_matches_r() {
    // survfit(Surv(left, right, type = "interval2") ~ 1), which stops at about this accuracy.
    let estimate = group(&example("cosmesis").dataset, 0.0, 0.0);
    let early = [(5.0, 0.95366), (7.0, 0.92027), (8.0, 0.83162), (12.0, 0.76088)];
    let late = [(25.0, 0.66823), (34.0, 0.58642), (40.0, 0.46586), (48.0, 0.0)];
    assert_curve(&estimate, &[early, late].concat(), 5e-4);
    assert_eq!(
        (estimate.steps[0].from, estimate.steps[0].to, estimate.bracketed),
        (4.0, 5.0, true)
    );
}

#[test]
fn weights_ties_and_events_without_exposure_count() {
    let data = dataset(&[[0., 0., 0.], [0., 2., 2.], [0., 2., INF], [2., 5., INF], [4., 4., 4.]]);
    let data = data.with_weights(vec![1.0, 2.0, 1.0, 3.0, 1.0]).unwrap();
    let points = [(0.0, 0.75), (2.0, 0.25), (4.0, 0.1875)];
    assert_curve(&SurvivalEstimate::new(&data, 0.0), &points, 1e-12);
    assert_curve(&SurvivalEstimate::new(&data, 2.0), &[(3.0, 1.0), (4.0, 0.75)], 1e-12);
    assert_eq!(SurvivalEstimate::of_rows(&data, [], 0.0).at(9.0), 1.0);
}

#[test]
fn truncation_moves_hazard_before_an_entry() {
    // One survivor bears hazard in (0, 1], but two would after it: the likelihood is (1 - s) s.
    let estimate =
        SurvivalEstimate::new(&dataset(&[[0., 0., 2.], [0., 3., INF], [1., 3., INF]]), 0.0);
    assert_curve(&estimate, &[(1.0, 0.5), (3.0, 0.5)], 1e-6);
}

/// The log-likelihood of hazards on the unit intervals `(k, k + 1]`.
fn log_likelihood(rows: &[[f64; 3]], hazards: &[f64]) -> f64 {
    let across = |from: f64, to: f64| hazards[from as usize..to as usize].iter().sum::<f64>();
    let event = |row: &[f64; 3]| if row[2] < INF { (-across(row[1], row[2])).exp() } else { 0.0 };
    rows.iter().map(|row| (-event(row)).ln_1p() - across(row[0], row[1])).sum()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_nearby_curve_is_more_likely(
        rows in proptest::collection::vec((0..4u8, 0..5u8, 0..5u8), 1..40),
    ) {
        let mut rows: Vec<[f64; 3]> = (rows.into_iter())
            .map(|(entry, stay, width)| {
                let left = f64::from(entry + stay);
                [f64::from(entry), left, if width == 0 { INF } else { left + f64::from(width) }]
            })
            .collect();
        rows.push([0.0, 12.0, INF]);
        let estimate = SurvivalEstimate::new(&dataset(&rows), 0.0);
        let hazard = |k: u8| (estimate.at(k.into()) / estimate.at((k + 1).into())).ln();
        let hazards: Vec<f64> = (0..12).map(hazard).collect();
        let best = log_likelihood(&rows, &hazards);
        for (k, change) in (0..12).flat_map(|k| [(k, -1e-3), (k, 1e-3)]) {
            let mut moved = hazards.clone();
            moved[k] = (moved[k] + change).max(0.0);
            prop_assert!(log_likelihood(&rows, &moved) < best + 1e-7);
        }
    }
}
