//! One pair of axes with its layers.

use svg::Node;
use svg::node::element::{Group, Path, SVG};

use crate::axis::{Axis, Scale};
use crate::layer::{Datum, Layer};
use crate::marks::{self, through};
use crate::style::{GRID, INK};
use crate::text::{self, label, rounded};
use crate::ticks::Tick;

const TICK_LENGTH: f64 = 4.0;
/// The room that one line of text takes in a margin.
const LINE: f64 = 19.0;
/// The pixels between ticks, across and up.
const TICK_SPACING: [f64; 2] = [62.0, 32.0];

/// Layers drawn on one pair of axes, in the order added.
#[derive(Clone, Debug, PartialEq)]
pub struct Panel {
    pub(crate) title: String,
    pub(crate) axes: [Axis; 2],
    pub(crate) layers: Vec<Layer>,
}

impl Panel {
    /// An empty panel, from its axes or just their labels.
    pub fn new(x: impl Into<Axis>, y: impl Into<Axis>) -> Self {
        Self { title: String::new(), axes: [x.into(), y.into()], layers: Vec::new() }
    }

    /// Sets the heading above it.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds a layer on top.
    pub fn layer(self, layer: Layer) -> Self {
        self.layers([layer])
    }

    /// Adds layers on top.
    pub fn layers(mut self, layers: impl IntoIterator<Item = Layer>) -> Self {
        self.layers.extend(layers);
        self
    }

    pub(crate) fn scale(&self, dimension: usize) -> Scale<'_> {
        self.axes[dimension].scale(self.layers.iter().flat_map(|layer| layer.values(dimension)))
    }

    /// The room needed above the frame.
    pub(crate) fn top_margin(&self) -> f64 {
        6.0 + room_for(&self.title)
    }

    fn frame_height(&self, height: f64, top: f64) -> f64 {
        height - top - LINE - 8.0 - room_for(&self.axes[0].label)
    }

    /// The room needed to the left of the frame, in a panel of this size and top margin.
    pub(crate) fn left_margin(&self, [width, height]: [f64; 2], top: f64) -> f64 {
        let ticks = self.scale(1).ticks(self.frame_height(height, top), TICK_SPACING[1]);
        let widest = ticks.iter().map(|tick| text::width(&tick.label)).fold(0.0, f64::max);
        room_for(&self.axes[1].label) + widest.min(0.4 * width) + 3.0 * TICK_LENGTH
    }

    /// Draws the panel with its frame's top left corner at the origin. The margins are given, so
    /// that a figure's frames line up.
    pub(crate) fn draw(&self, [width, height]: [f64; 2], [left, top]: [f64; 2]) -> Group {
        let size = [rounded(width - left - 16.0), rounded(self.frame_height(height, top))];
        let frame = Frame { scales: [self.scale(0), self.scale(1)], size };
        let [x_axis, y_axis] = &self.axes;
        let mut panel = frame.draw_axes(left - room_for(&y_axis.label));

        // A nested viewport clips without an id, which two figures on a page might share.
        let mut viewport = SVG::new().set("width", size[0]).set("height", size[1]);
        for layer in &self.layers {
            let data: Vec<Datum> = layer.data.iter().map(|datum| frame.place(datum)).collect();
            viewport.append(marks::draw(layer.shape, layer.style, &data, size));
        }
        panel.append(viewport);

        let below = [size[0] / 2.0, size[1] + 2.0 * LINE - 2.0];
        let beside = [-size[1] / 2.0, 14.0 - left];
        panel
            .add(
                label(&self.title, 0.93 * size[0], "start", [0.0, -8.0]).set("font-weight", "bold"),
            )
            .add(label(&x_axis.label, size[0], "middle", below))
            .add(label(&y_axis.label, height, "middle", beside).set("transform", "rotate(-90)"))
    }
}

fn room_for(line: &str) -> f64 {
    if line.is_empty() { 0.0 } else { LINE }
}

/// The rectangle that holds the marks.
struct Frame<'a> {
    scales: [Scale<'a>; 2],
    size: [f64; 2],
}

impl Frame<'_> {
    fn x(&self, value: f64) -> f64 {
        self.size[0] * self.scales[0].share(value)
    }

    fn y(&self, value: f64) -> f64 {
        self.size[1] * (1.0 - self.scales[1].share(value))
    }

    fn place(&self, datum: &Datum) -> Datum {
        let [at, from, to] = [datum.at, datum.from, datum.to].map(|[x, y]| [self.x(x), self.y(y)]);
        Datum { at, from, to }
    }

    /// Ticks along the bottom, spread out if their labels are long.
    fn x_ticks(&self) -> Vec<Tick> {
        let ticks = self.scales[0].ticks(self.size[0], TICK_SPACING[0]);
        let needed = ticks.iter().map(|tick| 1.7 * text::width(&tick.label));
        self.scales[0].ticks(self.size[0], needed.fold(TICK_SPACING[0], f64::max).min(150.0))
    }

    fn draw_axes(&self, room_on_left: f64) -> Group {
        let [width, height] = self.size;
        let (mut axes, mut grid) = (Group::new(), String::new());
        let mut spines = through([[0.0, 0.0], [0.0, height], [width, height]]);
        let x_ticks = self.x_ticks();
        for tick in &x_ticks {
            let (x, room) = (self.x(tick.value), width / x_ticks.len() as f64);
            spines += &through([[x, height], [x, height + TICK_LENGTH]]);
            axes.append(label(&tick.label, room, "middle", [x, height + LINE - 2.0]));
        }
        for tick in self.scales[1].ticks(height, TICK_SPACING[1]) {
            let (y, room) = (self.y(tick.value), room_on_left - 2.0 * TICK_LENGTH);
            grid += &through([[0.0, y], [width, y]]);
            spines += &through([[-TICK_LENGTH, y], [0.0, y]]);
            axes.append(label(&tick.label, room, "end", [-TICK_LENGTH - 3.0, y + 4.0]));
        }
        let lines = |d, colour| Path::new().set("d", d).set("fill", "none").set("stroke", colour);
        axes.add(lines(grid, GRID)).add(lines(spines, INK).set("stroke-width", 0.8))
    }
}
