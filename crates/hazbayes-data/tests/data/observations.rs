//! Observations, grids and data sets.

use hazbayes_data::ObservationError::{ExitBeforeEntry, LeftAboveRight, Negative, NotFinite};
use hazbayes_data::{Censoring, Dataset, DatasetError, Grid, GridError, Observation};

const INF: f64 = f64::INFINITY;

#[test]
fn an_observation_knows_its_kind_and_exposure() {
    for (left, right, censoring, last, exposure) in [
        (3.0, 3.0, Censoring::Exact, 3.0, 2.0),
        (3.0, INF, Censoring::Right, 3.0, 2.0),
        (1.0, 5.0, Censoring::Left, 5.0, 2.0),
        (3.0, 5.0, Censoring::Interval, 5.0, 3.0),
    ] {
        let row = Observation::interval(1.0, left, right).unwrap();
        assert_eq!((row.censoring(), row.last(), row.exposure()), (censoring, last, exposure));
    }
}

#[test]
fn impossible_observations_are_refused() {
    for (entry, left, right, error) in [
        (0.0, INF, INF, NotFinite),
        (0.0, 1.0, f64::NAN, NotFinite),
        (-1.0, 1.0, 1.0, Negative),
        (2.0, 1.0, 3.0, ExitBeforeEntry),
        (0.0, 2.0, 1.0, LeftAboveRight),
    ] {
        assert_eq!(Observation::interval(entry, left, right), Err(error));
    }
}

#[test]
fn a_time_on_a_cut_belongs_to_the_interval_that_ends_there() {
    let grid = Grid::new(vec![1.0, 3.0]).unwrap();
    assert_eq!([0.0, 1.0, 1.5, 3.0, 99.0].map(|time| grid.interval_of(time)), [0, 0, 1, 1, 2]);
    assert_eq!((grid.span(1.0, 3.0), grid.span(0.5, 3.5)), (1..2, 0..3));
    assert_eq!([0, 1, 2].map(|k| grid.overlap(k, 0.5, 2.0)), [0.5, 1.0, 0.0]);
    let touched = |event| grid.touched(&Observation::followed(3.0, 3.0, event).unwrap());
    assert_eq!((touched(true), touched(false).len()), (1..2, 0));
}

#[test]
fn cuts_must_increase_even_when_loaded() {
    assert_eq!(Grid::new(vec![2.0, 2.0]), Err(GridError::Cut(2.0)));
    assert_eq!(Grid::new(vec![0.0]), Err(GridError::Cut(0.0)));
    assert_eq!(Grid::new((1..=1000).map(f64::from).collect()), Err(GridError::Intervals(1001)));
    assert!(serde_json::from_str::<Grid>("[2, 1]").is_err());
}

#[test]
fn a_dataset_checks_its_columns() {
    let rows = [(1.0, 4.0, true), (2.0, 3.0, false)];
    let rows = rows.map(|(entry, exit, event)| Observation::followed(entry, exit, event).unwrap());
    let with = |column: &[f64]| Dataset::new(rows.to_vec(), vec![column.to_vec()]);
    assert_eq!(Dataset::new(vec![], vec![]), Err(DatasetError::Empty));
    assert_eq!(with(&[1.0]), Err(DatasetError::Length { rows: 2, found: 1 }));
    assert_eq!(with(&[1.0, INF]), Err(DatasetError::Covariate { column: 0, row: 1 }));

    let data = with(&[0.0, 1.0]).unwrap();
    assert_eq!(data.clone().with_weights(vec![1.0, 0.5]), Err(DatasetError::Weight { row: 1 }));
    assert_eq!(data.clone().with_strata(vec![1, 1]), Err(DatasetError::Numbering));
    assert_eq!(data.clone().with_subjects(vec![0, 2]), Err(DatasetError::Numbering));
    let data = data.with_weights(vec![3.0, 2.0]).unwrap();
    assert_eq!((data.events(), data.time_range()), (3.0, (1.0, 4.0)));
    assert_eq!(data.exposures().collect::<Vec<_>>(), [9.0, 2.0]);
}
