//! Checks on rows that belong to one subject.

use crate::error::quoted;
use crate::table::Levels;
use crate::{Dataset, InputError, Table};

/// Refuses rows of one subject that overlap in time or differ in weight.
///
/// `rows` gives the row of `table` behind each row of `data` and `ids`.
pub(super) fn check(
    table: &Table,
    ids: &Levels,
    data: &Dataset,
    rows: &[usize],
) -> Result<(), InputError> {
    let span = |index: usize| {
        let row = data.observations()[index];
        (row.entry(), row.last())
    };
    let mut order: Vec<usize> = (0..rows.len()).collect();
    // Times are not negative, so their bits sort as they do.
    order.sort_by_key(|&i| (ids.codes[i], span(i).0.to_bits(), span(i).1.to_bits()));
    for pair in order.windows(2).filter(|pair| ids.codes[pair[0]] == ids.codes[pair[1]]) {
        let (earlier, later) = (span(pair[0]), span(pair[1]));
        let weights = (data.counts()[pair[0]], data.counts()[pair[1]]);
        let problem = if later.0 < earlier.1 {
            format!(
                "overlap: one runs from {} to {}, the other from {} to {}. \
                 Each row of a subject must start at or after the end of the one before",
                earlier.0, earlier.1, later.0, later.1
            )
        } else if weights.0 != weights.1 {
            format!(
                "have weights {} and {}. Give all rows of a subject the same weight",
                weights.0, weights.1
            )
        } else {
            continue;
        };
        let place = table.locate(&[rows[pair[0]], rows[pair[1]]]);
        let subject = quoted(&ids.labels[ids.codes[pair[0]] as usize]);
        return Err(table.error(format!("{place}, both of subject {subject}, {problem}")));
    }
    Ok(())
}
