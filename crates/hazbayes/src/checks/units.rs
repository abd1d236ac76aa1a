//! The units that are independent of each other: clusters, or else subjects, or else rows.

use hazbayes_data::Dataset;

/// Visits each unit's rows, with the number of identical and independent units that they stand for.
pub(super) fn each_unit(data: &Dataset, mut visit: impl FnMut(&[usize], f64)) {
    let labels = data.clusters().or(data.subjects());
    let unit = |row: usize| labels.map_or(row, |labels| labels[row] as usize);
    let mut rows: Vec<usize> = (0..data.rows()).collect();
    rows.sort_by_key(|&row| unit(row));
    for rows in rows.chunk_by(|&a, &b| unit(a) == unit(b)) {
        visit(rows, if data.clusters().is_some() { 1.0 } else { data.counts()[rows[0]] });
    }
}
