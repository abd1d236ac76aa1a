//! What a panel shows, in the data's units.

use serde::Serialize;

use crate::style::Style;

/// A layer keeps at most this many points, which is more than a panel has pixels across.
const MOST_POINTS: usize = 1200;

/// A position with a vertical or horizontal extent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Datum {
    pub at: [f64; 2],
    pub from: [f64; 2],
    pub to: [f64; 2],
}

impl Datum {
    pub fn point(x: f64, y: f64) -> Self {
        Self { at: [x, y], from: [x, y], to: [x, y] }
    }

    pub fn upright(x: f64, y: f64, low: f64, high: f64) -> Self {
        Self { at: [x, y], from: [x, low], to: [x, high] }
    }

    pub fn bar(left: f64, right: f64, height: f64) -> Self {
        Self { at: [left, height], from: [left, 0.0], to: [right, height] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    Line,
    Band,
    Points,
    Bars,
    Horizontal,
    Vertical,
}

/// One set of marks in a [`Panel`](crate::Panel).
///
/// Slices are paired up as far as the shortest goes. NaN leaves a gap. A layer with many more
/// points than can be seen keeps the lowest and highest of each run of neighbours.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub(crate) shape: Shape,
    pub(crate) data: Vec<Datum>,
    pub(crate) style: Style,
    pub(crate) label: Option<String>,
}

impl Layer {
    fn new(shape: Shape, data: impl IntoIterator<Item = Datum>) -> Self {
        let data = thin_out(data.into_iter().collect());
        Self { shape, data, style: Style::default(), label: None }
    }

    /// A line through points.
    pub fn line(x: &[f64], y: &[f64]) -> Self {
        Self::new(Shape::Line, zip([x, y]).map(|[x, y]| Datum::point(x, y)))
    }

    /// A step function that is `y[k]` from `edges[k]` to `edges[k + 1]`.
    pub fn step(edges: &[f64], y: &[f64]) -> Self {
        let steps = zip([edges, after_first(edges), y]);
        Self::new(Shape::Line, steps.flat_map(|[a, b, y]| [a, b].map(|x| Datum::point(x, y))))
    }

    /// A shaded band between two lines. An infinite end reaches the frame.
    pub fn band(x: &[f64], low: &[f64], high: &[f64]) -> Self {
        let datum = |[x, low, high]: [f64; 3]| Datum::upright(x, low, low, high);
        Self::new(Shape::Band, zip([x, low, high]).map(datum))
    }

    /// A shaded band between two [step functions](Self::step).
    pub fn step_band(edges: &[f64], low: &[f64], high: &[f64]) -> Self {
        let ends = |[a, b, low, high]: [f64; 4]| [a, b].map(|x| Datum::upright(x, low, low, high));
        Self::new(Shape::Band, zip([edges, after_first(edges), low, high]).flat_map(ends))
    }

    /// Markers.
    pub fn points(x: &[f64], y: &[f64]) -> Self {
        Self::intervals(x, y, y, y)
    }

    /// Markers with vertical intervals.
    pub fn intervals(x: &[f64], y: &[f64], low: &[f64], high: &[f64]) -> Self {
        let datum = |[x, y, low, high]: [f64; 4]| Datum::upright(x, y, low, high);
        Self::new(Shape::Points, zip([x, y, low, high]).map(datum))
    }

    /// Markers with horizontal intervals, as in a forest plot.
    pub fn horizontal_intervals(x: &[f64], y: &[f64], low: &[f64], high: &[f64]) -> Self {
        let datum =
            |[x, y, low, high]: [f64; 4]| Datum { at: [x, y], from: [low, y], to: [high, y] };
        Self::new(Shape::Points, zip([x, y, low, high]).map(datum))
    }

    /// Bars of one `width` that rise from zero, centred on `x`.
    pub fn bars(x: &[f64], heights: &[f64], width: f64) -> Self {
        let bar = |[x, height]: [f64; 2]| Datum::bar(x - width / 2.0, x + width / 2.0, height);
        Self::new(Shape::Bars, zip([x, heights]).map(bar))
    }

    /// Bars that rise from zero between `edges[k]` and `edges[k + 1]`.
    pub fn histogram(edges: &[f64], heights: &[f64]) -> Self {
        let bar = |[left, right, height]: [f64; 3]| Datum::bar(left, right, height);
        Self::new(Shape::Bars, zip([edges, after_first(edges), heights]).map(bar))
    }

    /// A grey reference line across the panel.
    pub fn horizontal(y: f64) -> Self {
        Self::new(Shape::Horizontal, [Datum::point(f64::NAN, y)])
    }

    /// A grey reference line up the panel.
    pub fn vertical(x: f64) -> Self {
        Self::new(Shape::Vertical, [Datum::point(x, f64::NAN)])
    }

    /// Takes the colour, dashes and marker of a series, counted from 0 (the default).
    pub fn series(mut self, series: usize) -> Self {
        self.style.series = series;
        self
    }

    /// Draws in black, whatever the series.
    pub fn neutral(mut self) -> Self {
        self.style.is_neutral = true;
        self
    }

    /// Draws a finer line.
    pub fn thin(mut self) -> Self {
        self.style.is_thin = true;
        self
    }

    /// Lists the layer in the figure's legend. Layers with one label share an entry, and an
    /// empty label has none.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()).filter(|label| !label.is_empty()), ..self }
    }

    /// Every value along one dimension: 0 for x, 1 for y.
    pub(crate) fn values(&self, dimension: usize) -> impl Iterator<Item = f64> {
        self.data.iter().flat_map(move |d| [d.at, d.from, d.to].map(|point| point[dimension]))
    }
}

fn zip<const N: usize>(columns: [&[f64]; N]) -> impl Iterator<Item = [f64; N]> {
    let rows = columns.iter().map(|column| column.len()).min().unwrap_or(0);
    (0..rows).map(move |row| columns.map(|column| column[row]))
}

fn after_first(edges: &[f64]) -> &[f64] {
    edges.get(1..).unwrap_or_default()
}

/// Keeps both ends and each run's extremes, so that spikes survive.
fn thin_out(data: Vec<Datum>) -> Vec<Datum> {
    if data.len() <= MOST_POINTS {
        return data;
    }
    let run_length = data.len().div_ceil(MOST_POINTS / 2 - 1);
    let mut kept = vec![0, data.len() - 1];
    for start in (0..data.len()).step_by(run_length) {
        let run = (start..data.len().min(start + run_length)).filter(|&i| !data[i].at[1].is_nan());
        let lowest = run.clone().min_by(|&a, &b| data[a].from[1].total_cmp(&data[b].from[1]));
        let highest = run.max_by(|&a, &b| data[a].to[1].total_cmp(&data[b].to[1]));
        kept.extend([lowest.unwrap_or(start), highest.unwrap_or(start)]);
    }
    kept.sort_unstable();
    kept.dedup();
    kept.into_iter().map(|i| data[i]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_ends_and_a_lone_spike() {
        let x: Vec<f64> = (0..100_000).map(f64::from).collect();
        let mut y = vec![0.0; x.len()];
        y[54_321] = 9.0;
        let data = Layer::line(&x, &y).data;
        assert!(data.len() <= MOST_POINTS);
        for point in [[0.0, 0.0], [54_321.0, 9.0], [99_999.0, 0.0]] {
            assert!(data.iter().any(|datum| datum.at == point), "{point:?} is gone");
        }
    }
}
