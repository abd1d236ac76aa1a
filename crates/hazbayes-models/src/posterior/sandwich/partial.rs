//! The score residuals and information of the stratified partial likelihood, by Breslow's rule.

use hazbayes_data::Dataset;
use nalgebra::{DMatrix, DVector};

/// Each row's score, as a column. It adds the information to `information`.
pub(super) fn scores(data: &Dataset, beta: &[f64], information: &mut DMatrix<f64>) -> DMatrix<f64> {
    let mut scores = DMatrix::zeros(beta.len(), data.rows());
    let mut rows: Vec<usize> = (0..data.rows()).collect();
    rows.sort_by_key(|&row| data.strata()[row]);
    for rows in rows.chunk_by(|&a, &b| data.strata()[a] == data.strata()[b]) {
        add_stratum(data, rows, beta, &mut scores, information);
    }
    scores
}

fn add_stratum(
    data: &Dataset,
    rows: &[usize],
    beta: &[f64],
    scores: &mut DMatrix<f64>,
    information: &mut DMatrix<f64>,
) {
    let (p, seen, weights) = (beta.len(), data.observations(), data.weights());
    let events = rows.iter().filter(|&&row| seen[row].has_event());
    let mut times: Vec<f64> = events.map(|&row| seen[row].right()).collect();
    times.sort_unstable_by(f64::total_cmp);
    times.dedup();
    // Each row's covariates, measured from the first row's and followed by a 1.
    let values = |row: usize| {
        let own = data.covariates().iter().map(|column| column[row] - column[rows[0]]);
        DVector::from_iterator(p + 1, own.chain([1.0]))
    };
    let risk = |row: usize, values: &DVector<f64>| {
        let offset = data.offsets().map_or(0.0, |offsets| offsets[row] - offsets[rows[0]]);
        (offset + hazbayes_mcmc::dot(values.as_slice(), beta)).exp()
    };
    // The event times at which a row is at risk. Those who start at 0 meet the events at 0.
    let stay = |row: usize| {
        let (entry, last) = (seen[row].entry(), seen[row].last());
        let missed = times.partition_point(|&t| t <= entry && t < last && entry > 0.0);
        (missed, times.partition_point(|&t| t <= last))
    };

    let mut changes = DMatrix::zeros(p + 1, times.len() + 1);
    let mut deaths = vec![0.0; times.len()];
    for &row in rows {
        let (values, (first, end)) = (values(row), stay(row));
        let size = weights[row] * risk(row, &values);
        changes.column_mut(end).axpy(size, &values, 1.0);
        changes.column_mut(first).axpy(-size, &values, 1.0);
        if seen[row].has_event() {
            deaths[end - 1] += weights[row];
        }
    }
    // At each time, the risk set's mean values; and from each time on, their sum by hazard.
    let (mut means, mut later) = (changes.clone(), DMatrix::zeros(p + 1, times.len() + 1));
    let (mut at_risk, mut sum) = (DVector::zeros(p + 1), DVector::zeros(p + 1));
    for time in (0..times.len()).rev() {
        at_risk += changes.column(time + 1);
        let mean = &at_risk / at_risk[p];
        information.ger(-deaths[time], &mean.rows(0, p), &mean.rows(0, p), 1.0);
        sum.axpy(deaths[time] / at_risk[p], &mean, 1.0);
        later.set_column(time, &sum);
        means.set_column(time, &mean);
    }
    for &row in rows {
        let (values, (first, end)) = (values(row), stay(row));
        let expected = (later.column(first) - later.column(end)) * risk(row, &values);
        let own = values.rows(0, p);
        information.ger(weights[row] * expected[p], &own, &own, 1.0);
        let mut score = &expected - &values * expected[p];
        if seen[row].has_event() {
            score += &values - means.column(end - 1);
        }
        scores.set_column(row, &score.rows(0, p));
    }
}
