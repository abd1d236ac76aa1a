//! Numbers and names as people read them.

use hazbayes_models::Power;

const LINE_WIDTH: usize = 100;
const MOST_LISTED: usize = 16;

/// A number to `digits` significant figures, in scientific form only when very large or small.
pub(crate) fn significant(value: f64, digits: i32) -> String {
    let size = value.abs();
    if value.is_nan() {
        "-".into()
    } else if value == 0.0 {
        "0".into()
    } else if (1e-4..1e9).contains(&size) {
        format!("{value:.*}", (digits - 1 - size.log10().floor() as i32).max(0) as usize)
    } else {
        format!("{value:.*e}", digits as usize - 1)
    }
}

/// An estimate, to three significant figures.
pub(crate) fn estimate(value: f64) -> String {
    significant(value, 3)
}

/// A time or a setting: up to six significant figures, without trailing zeros.
pub(crate) fn plain(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e12).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// A number with a set count of decimals, or a dash where it is undefined.
pub(crate) fn fixed(value: f64, decimals: usize) -> String {
    if value.is_nan() { "-".into() } else { format!("{value:.decimals$}") }
}

pub(crate) fn interval(lower: f64, upper: f64) -> String {
    format!("({}, {})", estimate(lower), estimate(upper))
}

/// A level, as in `95%`.
pub(crate) fn percent(level: f64) -> String {
    format!("{}%", plain(100.0 * level))
}

/// The heading of a column of intervals.
pub(crate) fn interval_name(level: f64) -> String {
    format!("{} interval", percent(level))
}

/// A count with its noun, as in `1 row` and `2 rows`.
pub(crate) fn counted(count: impl ToString, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub(crate) fn listed(mut items: impl Iterator<Item = String>) -> String {
    let shown = items.by_ref().take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Text on one line, without the control characters that would steer a terminal.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Lines that fit a terminal: the first starts with `label`, and the rest are indented past it.
pub(crate) fn wrapped(label: &str, text: &str) -> String {
    let indent = " ".repeat(if label.is_empty() { 0 } else { label.len() + 2 });
    let layout =
        textwrap::Options::new(LINE_WIDTH).initial_indent(label).subsequent_indent(&indent);
    textwrap::fill(text, layout.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}

/// γ as it is written in options.
pub(crate) fn power(gamma: Power) -> String {
    match gamma {
        Power::Fixed(gamma) => plain(gamma),
        Power::Estimate => "estimate".into(),
    }
}

/// Text for a CSV cell, marked where a spreadsheet would otherwise run it as a formula.
pub(crate) fn inert(text: &str) -> String {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_meaning_at_any_scale() {
        let estimates = [0.012_345, -1.0, 123_456.7, 2.5e-9, f64::INFINITY, f64::NAN].map(estimate);
        assert_eq!(estimates, ["0.0123", "-1.00", "123457", "2.50e-9", "inf", "-"]);
        assert_eq!([0.1 + 0.2, 786.0, 1e-100].map(plain), ["0.3", "786", "1e-100"]);
    }

    #[test]
    fn formulas_are_marked_and_numbers_are_not() {
        assert_eq!(
            ["=1+1", "@a", "-x", "-2.5", "a=b"].map(inert),
            ["'=1+1", "'@a", "'-x", "-2.5", "a=b"]
        );
    }
}
