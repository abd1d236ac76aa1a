//! Default cuts depend on the data, not on how they are written down.

use hazbayes_data::{Dataset, EventTimes, Grid, GridError, Observation};
use proptest::prelude::*;

use crate::support::seeded;

/// Entry, left end, right end, a covariate and a weight.
type Row = [f64; 5];

fn dataset(rows: impl IntoIterator<Item = Row>) -> Dataset {
    let rows: Vec<Row> = rows.into_iter().collect();
    let observations = rows.iter().map(|r| Observation::interval(r[0], r[1], r[2]).unwrap());
    let column = |j: usize| rows.iter().map(|row| row[j]).collect::<Vec<f64>>();
    Dataset::new(observations.collect(), vec![column(3)]).unwrap().with_weights(column(4)).unwrap()
}

fn cuts(rows: impl IntoIterator<Item = Row>) -> Vec<f64> {
    Grid::from_data(&dataset(rows)).into()
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let width = proptest::sample::select(vec![0.0, 0.0, 3.0, f64::INFINITY]);
    let row =
        (0..20u8, 1..50u8, width, 0..2u8, 1..4u8).prop_map(|(entry, stay, width, z, weight)| {
            let (entry, z) = (f64::from(entry + 10 * z), f64::from(z));
            let left = entry + f64::from(stay);
            [entry, left, left + width, z, f64::from(weight)]
        });
    proptest::collection::vec(row, 5..60)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn splitting_rows_keeps_the_cuts(rows in rows()) {
        let halves = rows.iter().flat_map(|&[entry, left, right, z, weight]| {
            let middle = (entry + left) / 2.0;
            [[entry, middle, f64::INFINITY, z, weight], [middle, left, right, z, weight]]
        });
        prop_assert_eq!(cuts(halves), cuts(rows));
    }

    #[test]
    fn weights_give_the_cuts_of_repeated_rows(rows in rows()) {
        let repeats = rows.iter().flat_map(|&[entry, left, right, z, weight]| {
            vec![[entry, left, right, z, 1.0]; weight as usize]
        });
        prop_assert_eq!(cuts(repeats), cuts(rows));
    }

    #[test]
    fn cuts_follow_the_time_unit_and_ignore_a_covariates(rows in rows()) {
        const UNIT: f64 = 365.25;
        let converted = rows.iter().map(|&[entry, left, right, z, weight]| {
            [entry * UNIT, left * UNIT, right * UNIT, 2000.0 + 5.0 * z, weight]
        });
        let converted = cuts(converted);
        let plain = cuts(rows);
        prop_assert_eq!(converted.len(), plain.len());
        prop_assert!(converted.iter().zip(plain).all(|(cut, plain)| (cut / (plain * UNIT) - 1.0).abs() < 1e-12));
    }
}

#[test]
fn intervals_share_the_events_equally() {
    let data = dataset((1..=12).map(f64::from).map(|time| [0.0, time, time, 0.0, 1.0]));
    assert_eq!(Grid::with_intervals(&data, 4).unwrap().cuts(), [3.0, 6.0, 9.0]);
    assert_eq!(Grid::with_intervals(&data, 0), Err(GridError::Intervals(0)));
    assert_eq!(EventTimes::new(&data).share_by(3.5), 0.25);
}

#[test]
fn a_late_treatment_gets_a_cut_where_it_starts() {
    let untreated = (1..=20).map(f64::from).map(|time| [0.0, time, time, 0.0, 1.0]);
    let treated = (11..=20).map(f64::from).map(|time| [7.5, time, time, 1.0, 1.0]);
    assert!(cuts(untreated.chain(treated)).contains(&7.5));
}
