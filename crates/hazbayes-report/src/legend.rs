//! The key to a figure's labelled layers.

use svg::Node;
use svg::node::element::Group;

use crate::layer::{Datum, Layer, Shape};
use crate::{marks, text};

const KEY: [f64; 2] = [28.0, 12.0];
const ROW_HEIGHT: f64 = 18.0;
const GAP: f64 = 6.0;

/// Draws the entries in rows no wider than `width`, and gives their total height.
pub(crate) fn draw<'a>(layers: impl Iterator<Item = &'a Layer>, width: f64) -> (Group, f64) {
    let mut entries: Vec<(&str, Vec<&Layer>)> = Vec::new();
    for (label, layer) in layers.filter_map(|layer| Some((layer.label.as_deref()?, layer))) {
        match entries.iter_mut().find(|(known, _)| *known == label) {
            None => entries.push((label, vec![layer])),
            Some((_, keys)) if keys.iter().any(|key| key.shape == layer.shape) => {}
            Some((_, keys)) => keys.push(layer),
        }
    }
    let (mut legend, mut x, mut y) = (Group::new(), 0.0, 0.0);
    let room = width - KEY[0] - GAP;
    for (label, layers) in &entries {
        let needed = KEY[0] + GAP + text::width(label).min(room);
        if x > 0.0 && x + needed > width {
            (x, y) = (0.0, y + ROW_HEIGHT);
        }
        let mut entry = Group::new().set("transform", format!("translate({x:.1} {y:.1})"));
        for layer in layers {
            entry.append(marks::draw(layer.shape, layer.style, &key(layer.shape), KEY));
        }
        legend.append(entry.add(text::label(label, room, "start", [KEY[0] + GAP, 10.0])));
        x += needed + 2.0 * GAP;
    }
    (legend, if entries.is_empty() { 0.0 } else { y + ROW_HEIGHT })
}

/// A small sample of a shape, in pixels.
fn key(shape: Shape) -> Vec<Datum> {
    let [width, height] = KEY;
    match shape {
        Shape::Line | Shape::Band => {
            [0.0, width].map(|x| Datum::upright(x, height / 2.0, 0.0, height)).to_vec()
        }
        Shape::Bars => vec![Datum::bar(width / 2.0, width, height)],
        _ => vec![Datum::point(width / 2.0, height / 2.0)],
    }
}
