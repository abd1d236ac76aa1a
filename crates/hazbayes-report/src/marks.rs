//! A layer as one SVG path.

use svg::node::element::Path;

use crate::layer::{Datum, Shape};
use crate::style::{GREY, Style};
use crate::text::rounded;

/// Marks far outside the frame are drawn no further off than this, in pixels.
const FAR: f64 = 1e5;

/// Draws data that are already in pixels, in a frame of the given width and height.
pub(crate) fn draw(shape: Shape, style: Style, data: &[Datum], [width, height]: [f64; 2]) -> Path {
    let stroked = |d: String| {
        Path::new()
            .set("d", d)
            .set("fill", "none")
            .set("stroke-linejoin", "round")
            .set("stroke-width", if shape == Shape::Line { style.line_width() } else { 1.0 })
    };
    let filled = |d: String| Path::new().set("d", d).set("fill", style.colour());
    let reference = |ends: &dyn Fn([f64; 2]) -> [[f64; 2]; 2]| {
        let lines = data.iter().map(|datum| through(ends(datum.at)));
        stroked(lines.collect()).set("stroke", GREY).set("stroke-dasharray", "4 3")
    };
    match shape {
        Shape::Line => {
            let runs = data.split(|datum| !is_finite(datum.at));
            stroked(runs.map(|run| through(run.iter().map(|datum| datum.at))).collect())
                .set("stroke", style.colour())
                .set("stroke-dasharray", style.dashes())
        }
        Shape::Band => {
            let runs = data.split(|datum| has_nan(datum.from) || has_nan(datum.to));
            let outline = |run: &[Datum]| {
                through(run.iter().map(|d| d.from).chain(run.iter().rev().map(|d| d.to)))
            };
            filled(runs.map(outline).collect()).set("fill-opacity", 0.17)
        }
        Shape::Points => {
            let marked = |datum: &Datum| {
                through([datum.from, datum.to]) + &through([datum.at]) + style.marker()
            };
            filled(data.iter().filter(|datum| is_finite(datum.at)).map(marked).collect())
                .set("stroke", style.colour())
                .set("stroke-width", 1.3)
        }
        Shape::Bars => {
            let bar = |&Datum { from, to, .. }: &Datum| {
                through([from, [from[0], to[1]], to, [to[0], from[1]]])
            };
            filled(data.iter().map(bar).collect()).set("fill-opacity", 0.6)
        }
        Shape::Horizontal => reference(&|[_, y]| [[0.0, y], [width, y]]),
        Shape::Vertical => reference(&|[x, _]| [[x, 0.0], [x, height]]),
    }
}

/// Path data through points; empty if any of them is NaN.
pub(crate) fn through(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    let mut points: Vec<[f64; 2]> =
        points.into_iter().map(|point| point.map(|v| rounded(v.clamp(-FAR, FAR)))).collect();
    if points.iter().copied().any(has_nan) {
        return String::new();
    }
    points.dedup();
    let command =
        |(i, [x, y]): (usize, &[f64; 2])| format!("{}{x} {y}", if i == 0 { 'M' } else { 'L' });
    points.iter().enumerate().map(command).collect()
}

fn is_finite([x, y]: [f64; 2]) -> bool {
    x.is_finite() && y.is_finite()
}

fn has_nan([x, y]: [f64; 2]) -> bool {
    x.is_nan() || y.is_nan()
}
