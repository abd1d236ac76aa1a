//! Round-off, and the periods that recorded times stand for.

use hazbayes_data::{Column, Dataset, Grid, Observation, Rounded, Table, Ties};
use proptest::prelude::*;

use crate::support::{read, read_with, seeded};

const NEVER: f64 = f64::INFINITY;

/// Rows of an entry, an exit, whether it is an event, and a count.
fn data(rows: &[(f64, f64, bool, f64)]) -> Dataset {
    let observations = rows.iter().map(|row| Observation::followed(row.0, row.1, row.2).unwrap());
    let data = Dataset::new(observations.collect(), vec![]).unwrap();
    data.with_weights(rows.iter().map(|row| row.3).collect()).unwrap()
}

fn events(times: &[f64], count: f64) -> Vec<(f64, f64, bool, f64)> {
    times.iter().map(|&time| (0.0, time, true, count)).collect()
}

fn ends(data: &Dataset) -> Vec<[f64; 3]> {
    data.observations().iter().map(|row| [row.entry(), row.left(), row.right()]).collect()
}

fn grouped(data: &Dataset) -> Vec<[f64; 3]> {
    ends(&Ties::Auto.lattice(data).unwrap().group(data))
}

fn merged(times: &[f64]) -> Vec<f64> {
    let columns =
        [("t", Column::numeric(times.to_vec())), ("d", Column::numeric(vec![1.0; times.len()]))];
    let data = read(&Table::new("trial", columns).unwrap(), "Surv(t, d) ~ 1").unwrap().dataset;
    data.observations().iter().map(Observation::last).collect()
}

/// Times that are on no lattice.
fn scattered(count: u32) -> Vec<f64> {
    (1..=count).map(|i| (f64::from(i).sin().abs() * 1e4).fract() * 10.0).collect()
}

#[test]
fn times_equal_up_to_round_off_take_the_plainest_value() {
    let times = [0.1 + 0.2, 0.3, (2020.1 + 0.3) - 2020.1, 0.3 - 0.1 - 0.2, 0.1 + 0.2 - 0.3, 0.4];
    assert_eq!(merged(&times), [0.3, 0.3, 0.3, 0.0, 0.0, 0.4]);
}

#[test]
fn distinct_times_stay_apart_beside_an_outlier_and_near_zero() {
    let outlying = [0.1, 0.2, 0.3, 0.4, 1e12];
    assert_eq!(merged(&outlying), outlying);
    let steep: Vec<f64> = (1..=500).map(|i| (f64::from(i) / 500.0).powi(8)).collect();
    assert_eq!(merged(&steep), steep);
}

#[test]
fn rows_that_overlap_by_round_off_meet() {
    let column = |values: [f64; 2]| Column::numeric(values.to_vec());
    let table = |start: f64| {
        let columns =
            [("a", [0.0, start]), ("b", [0.1 + 0.2, 1.0]), ("d", [0.0, 1.0]), ("id", [1.0; 2])];
        let table = Table::new("trial", columns.map(|(name, values)| (name, column(values))));
        read_with(&table.unwrap(), "Surv(a, b, d) ~ 1", |options| options.id = Some("id".into()))
    };
    assert_eq!(ends(&table(0.3).unwrap().dataset), [[0.0, 0.3, NEVER], [0.3, 1.0, 1.0]]);
    assert!(table(0.299_999).is_err());
}

#[test]
fn a_time_on_a_cut_up_to_round_off_ends_that_interval() {
    let data = data(&events(&[0.1 + 0.2, 1.0], 1.0));
    let grid = Grid::new(vec![0.3, 0.7]).unwrap().aligned_with(&data);
    assert_eq!((grid.interval_of(0.1 + 0.2), grid.cuts()[1]), (0, 0.7));
}

#[test]
fn an_even_lattice_gives_one_step_after_a_late_onset_and_in_a_sparse_tail() {
    let rows = [events(&[11.0, 12.0, 13.0, 14.0], 30.0), events(&[19.0, 40.0], 1.0)].concat();
    let data = data(&rows);
    assert!(grouped(&data).iter().zip(&rows).all(|(ends, row)| ends[1..] == [row.1 - 1.0, row.1]));
    let rounding = Ties::Auto.lattice(&data).unwrap().rounding(&data);
    assert_eq!((rounding.direction, rounding.periods, rounding.step), (Rounded::Up, 6, Some(1.0)));
}

#[test]
fn scaled_and_uneven_lattices_reach_back_to_the_time_before() {
    let in_years = [91.0, 183.0, 365.0, 730.0].map(|days: f64| days / 365.25);
    let lattices: [&[f64]; 5] = [
        &[3.0, 6.0, 12.0, 24.0],
        &[0.08, 0.17, 0.25, 0.33, 0.42, 0.5],
        &[31.0, 59.0, 90.0, 120.0],
        &[12.0, 18.0, 24.0, 36.0],
        &in_years,
    ];
    for times in lattices {
        let starts: Vec<f64> = grouped(&data(&events(times, 12.0))).iter().map(|e| e[1]).collect();
        assert_eq!(starts, [&[0.0], &times[..times.len() - 1]].concat());
    }
}

#[test]
fn events_at_zero_show_times_rounded_down_unless_they_are_strays() {
    let mut rows = events(&[0.0, 1.0, 2.0], 100.0);
    rows.extend([(0.0, 1.0, false, 5.0), (1.0, 2.0, true, 5.0), (0.0, 3.0, false, 50.0)]);
    let expected = [
        [0.0, 0.0, 1.0],
        [0.0, 1.0, 2.0],
        [0.0, 2.0, 3.0],
        [0.0, 2.0, NEVER],
        [2.0, 2.0, 3.0],
        [0.0, 3.0, NEVER],
    ];
    assert_eq!(grouped(&data(&rows)), expected);
    rows[0].3 = 2.0;
    assert_eq!(grouped(&data(&rows))[..2], [[0.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
}

#[test]
fn entries_and_censorings_between_visits_keep_the_risk_sets_of_kaplan_meier() {
    let mut rows = events(&[3.0, 6.0, 12.0], 20.0);
    rows.extend([
        (0.0, 7.3, false, 1.0),
        (7.3, 12.0, true, 1.0),
        (8.5, 12.0, true, 1.0),
        (6.0, 6.0, true, 1.0),
        (0.0, 15.5, false, 1.0),
    ]);
    let data = data(&rows);
    let expected = [
        [0.0, 6.0, NEVER],
        [6.0, 6.0, 12.0],
        [8.5, 8.5, 12.0],
        [6.0, 6.0, NEVER],
        [0.0, 15.5, NEVER],
    ];
    assert_eq!(grouped(&data)[3..], expected);
    assert_eq!(Ties::Auto.lattice(&data).unwrap().rounding(&data).events_at_entry, 1);
}

#[test]
fn auto_leaves_fine_times_exact_even_with_weights() {
    let days: Vec<f64> = scattered(300).iter().map(|time| (time * 300.0).ceil()).collect();
    assert_eq!(Ties::Auto.lattice(&data(&events(&days, 1.0))), None);
    assert_eq!(Ties::Auto.lattice(&data(&events(&scattered(300), 50.0))), None);
    let asked = data(&events(&days, 1.0));
    let periods = ends(&Ties::Grouped.lattice(&asked).unwrap().group(&asked));
    assert!(periods.iter().zip(&days).all(|(ends, &day)| ends[1..] == [day - 1.0, day]));
}

#[test]
fn a_spike_among_fine_times_is_grouped_alone() {
    let times = scattered(300);
    let first = times.iter().copied().fold(NEVER, f64::min);
    let ends = grouped(&data(&[events(&[0.0], 100.0), events(&times, 1.0)].concat()));
    assert_eq!(ends[0], [0.0, 0.0, first]);
    assert!(ends[1..].iter().zip(&times).all(|(ends, &time)| ends[1..] == [time; 2]));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn splitting_a_subjects_row_changes_neither_its_outcome_nor_its_time_at_risk(
        rows in prop::collection::vec((0..3_u8, 0..9_u8, any::<bool>(), 0.05..0.95), 2..40),
    ) {
        let whole: Vec<_> = (rows.iter())
            .map(|&(entry, stay, event, _)| (f64::from(entry), f64::from(entry + stay), event, 3.0))
            .collect();
        let halves = whole.iter().zip(&rows).flat_map(|(&(entry, exit, event, count), row)| {
            let middle = entry + row.3 * (exit - entry);
            [(entry, middle, false, count), (middle, exit, event, count)]
        });
        let subjects = (0..2 * rows.len() as u32).map(|row| row / 2).collect();
        let split = data(&halves.collect::<Vec<_>>()).with_subjects(subjects).unwrap();
        let whole = data(&whole).with_subjects((0..rows.len() as u32).collect()).unwrap();
        let lattice = Ties::Grouped.lattice(&whole);
        // Events that are all at 0 take their period from the other rows' times.
        prop_assume!(whole.observations().iter().any(|row| row.right() > row.entry() && row.has_event()));
        prop_assert_eq!(&Ties::Grouped.lattice(&split), &lattice);
        let Some(lattice) = lattice else { return Ok(()) };
        let (whole, split) = (lattice.group(&whole), lattice.group(&split));
        prop_assert_eq!(whole.events(), split.events());
        let (whole, split) = (ends(&whole), ends(&split));
        let pairs = whole.iter().zip(split.chunks(2)).zip(&rows);
        for ((whole, halves), _) in pairs.filter(|(_, row)| row.1 > 0) {
            prop_assert_eq!(halves[0][1], halves[1][0]);
            prop_assert_eq!(*whole, [halves[0][0], halves[1][1], halves[1][2]]);
        }
    }
}
