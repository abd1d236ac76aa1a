//! Saying when a prediction averages over a group term.

use hazbayes_data::{Coding, Design, GroupCoding, GroupDesign, Table};

/// A note for each group term in which some row has no level of the fit.
pub(super) fn notes(coding: &Coding, table: &Table, design: &Design) -> Vec<String> {
    let note = |(group, GroupDesign { levels, .. }): (&GroupCoding, &GroupDesign)| {
        let rows: Vec<usize> = (0..levels.len()).filter(|&row| levels[row].is_none()).collect();
        let name = &group.name;
        (!rows.is_empty()).then(|| match group.is_named_in(table) {
            true => format!(
                "In {}, `{name}` is missing or is not a level of the fit, so the predictions \
                 average over the levels' distribution.",
                table.locate(&rows)
            ),
            false => format!(
                "These predictions are for a new level of `{name}`: they average over the levels' \
                 distribution."
            ),
        })
    };
    let mut notes: Vec<String> =
        coding.groups().iter().zip(&design.groups).filter_map(note).collect();
    notes.dedup();
    notes
}
