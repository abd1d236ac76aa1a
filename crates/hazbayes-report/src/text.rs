//! Labels: keeping them to one harmless line, and to the room that they have.

use svg::node::element::Text;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(crate) const FONT_SIZE: f64 = 12.0;
/// No font is at hand to measure, so this is a little over Helvetica's average.
const COLUMN_WIDTH: f64 = 0.55 * FONT_SIZE;

/// Replaces line breaks, terminal escapes and the characters that XML forbids.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

pub(crate) fn width(text: &str) -> f64 {
    text.width() as f64 * COLUMN_WIDTH
}

/// Cuts out the middle of a text that is too wide: long names tend to differ at their ends.
pub(crate) fn shorten(text: &str, room: f64) -> String {
    let text = one_line(text);
    if width(&text) <= room {
        return text;
    }
    let half = |characters: &mut dyn Iterator<Item = char>| -> Vec<char> {
        let mut left = (room / COLUMN_WIDTH - 1.0) / 2.0;
        let fits = |c: &char| {
            left -= c.width().unwrap_or(1) as f64;
            left >= 0.0
        };
        characters.take_while(fits).collect()
    };
    let (start, end) = (half(&mut text.chars()), half(&mut text.chars().rev()));
    start.iter().chain(&['…']).chain(end.iter().rev()).collect()
}

/// A coordinate to a tenth of a pixel, which is finer than print shows.
pub(crate) fn rounded(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}

/// An SVG label no wider than `room`, with its `anchor` (start, middle or end) at a point.
pub(crate) fn label(text: &str, room: f64, anchor: &str, [x, y]: [f64; 2]) -> Text {
    Text::new(shorten(text, room))
        .set("x", rounded(x))
        .set("y", rounded(y))
        .set("text-anchor", anchor)
}
