//! A figure as plain data, for another graphics system to draw.

use serde::Serialize;

use crate::axis::Scale;
use crate::layer::{Datum, Shape};
use crate::{Figure, Layer, Panel};

/// Ticks are chosen as for an axis this many pixels long, with this many between them.
const NOMINAL_AXIS: [f64; 2] = [300.0, 60.0];

/// A [`Figure`]'s panels, axes and marks in the data's units, to be serialised.
///
/// Each mark lies at `x`, `y` and extends from `x0`, `y0` to `x1`, `y1`. Extents stop at the
/// panel's limits, so only a gap is not finite.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sketch {
    columns: usize,
    panels: Vec<PanelSketch>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct PanelSketch {
    title: String,
    x: AxisSketch,
    y: AxisSketch,
    layers: Vec<LayerSketch>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct AxisSketch {
    label: String,
    log: bool,
    limits: [f64; 2],
    ticks: Vec<f64>,
    tick_labels: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct LayerSketch {
    shape: Shape,
    label: Option<String>,
    colour: &'static str,
    series: usize,
    width: f64,
    x: Vec<f64>,
    y: Vec<f64>,
    x0: Vec<f64>,
    y0: Vec<f64>,
    x1: Vec<f64>,
    y1: Vec<f64>,
}

impl Figure {
    /// The figure as data, in place of an image.
    pub fn sketch(&self) -> Sketch {
        let columns = self.columns.min(self.panels.len()).max(1);
        Sketch { columns, panels: self.panels.iter().map(PanelSketch::new).collect() }
    }
}

impl PanelSketch {
    fn new(panel: &Panel) -> Self {
        let [x, y] = [0, 1].map(|d| AxisSketch::new(&panel.axes[d].label, &panel.scale(d)));
        let layer = |layer| LayerSketch::new(layer, [x.limits, y.limits]);
        Self { title: panel.title.clone(), layers: panel.layers.iter().map(layer).collect(), x, y }
    }
}

impl AxisSketch {
    fn new(label: &str, scale: &Scale) -> Self {
        let ticks = scale.ticks(NOMINAL_AXIS[0], NOMINAL_AXIS[1]);
        let (ticks, tick_labels) = ticks.into_iter().map(|tick| (tick.value, tick.label)).unzip();
        Self {
            label: label.into(),
            log: scale.is_log(),
            limits: scale.limits(),
            ticks,
            tick_labels,
        }
    }
}

impl LayerSketch {
    fn new(Layer { shape, data, style, label }: &Layer, limits: [[f64; 2]; 2]) -> Self {
        let within = |end: fn(&Datum) -> [f64; 2]| {
            [0, 1]
                .map(|d| data.iter().map(|v| end(v)[d].clamp(limits[d][0], limits[d][1])).collect())
        };
        let [x, y] = [0, 1].map(|d| data.iter().map(|datum| datum.at[d]).collect());
        let ([x0, y0], [x1, y1]) = (within(|datum| datum.from), within(|datum| datum.to));
        let (colour, series, width) = (style.colour(), style.series, style.line_width());
        Self { shape: *shape, label: label.clone(), colour, series, width, x, y, x0, y0, x1, y1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Axis;

    #[test]
    fn a_band_stops_at_the_limits_and_keeps_its_gaps() {
        let band = Layer::band(&[1.0, 2.0, 3.0], &[0.0, 2.0, f64::NAN], &[f64::INFINITY, 8.0, 9.0]);
        let sketch = Figure::from(Panel::new("x", Axis::new("y").log()).layer(band)).sketch();
        let PanelSketch { y, layers, .. } = &sketch.panels[0];
        assert!(y.log && 1.0 < y.limits[0] && y.limits[0] < 2.0 && y.limits[1] > 9.0);
        assert_eq!(layers[0].y0[..2], [y.limits[0], 2.0]);
        assert_eq!(layers[0].y1, [y.limits[1], 8.0, 9.0]);
        assert!(layers[0].y0[2].is_nan());
    }
}
