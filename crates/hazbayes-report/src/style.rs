//! How series are told apart: by colour, and again by dashes and markers.

/// Okabe and Ito's palette without its yellow, which is too faint on white.
const COLOURS: [&str; 7] =
    ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"];
const DASHES: [&str; 6] = ["none", "7 3", "2 2.5", "8 2.5 2 2.5", "13 4", "7 2 2 2 2 2"];
/// A circle, a square, a triangle and a diamond, as paths that start from their centre.
const MARKERS: [&str; 4] = [
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0z",
    "m-2.7-2.7h5.4v5.4h-5.4z",
    "m0-3.8l3.5 6.2h-7z",
    "m0-3.8l3.8 3.8l-3.8 3.8l-3.8-3.8z",
];

pub(crate) const INK: &str = "#222222";
pub(crate) const GREY: &str = "#666666";
pub(crate) const GRID: &str = "#EBEBEB";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Style {
    pub series: usize,
    pub is_neutral: bool,
    pub is_thin: bool,
}

impl Style {
    pub fn colour(self) -> &'static str {
        if self.is_neutral { INK } else { COLOURS[self.series % COLOURS.len()] }
    }

    pub fn dashes(self) -> &'static str {
        DASHES[self.series % DASHES.len()]
    }

    pub fn marker(self) -> &'static str {
        MARKERS[self.series % MARKERS.len()]
    }

    pub fn line_width(self) -> f64 {
        if self.is_thin { 0.9 } else { 1.8 }
    }
}
