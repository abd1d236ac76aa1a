//! Panels on a grid, with their legends.

use svg::node::element::{Group, Rectangle, Title};
use svg::{Document, Node};

use crate::panel::Panel;
use crate::style::INK;
use crate::{legend, text};

/// 180 mm, the usual width of a journal's page, at which the text is 9 points.
const WIDTH: f64 = 680.0;
const MARGIN: f64 = 6.0;
const MOST_COLUMNS: usize = 4;

/// One or more panels, which become one standalone SVG image 180 mm wide.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub(crate) panels: Vec<Panel>,
    pub(crate) columns: usize,
    panel_height: Option<f64>,
    has_separate_legends: bool,
    description: String,
}

impl Figure {
    /// Lays panels out row by row, two to a row.
    pub fn new(panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels = panels.into_iter().collect();
        Self {
            panels,
            columns: 2,
            panel_height: None,
            has_separate_legends: false,
            description: String::new(),
        }
    }

    /// The panels of several figures, each with its figure's name before its own title. The
    /// layout is the first figure's.
    pub fn joined(figures: impl IntoIterator<Item = (String, Self)>) -> Self {
        let named = figures.into_iter().map(|(name, mut figure)| {
            for Panel { title, .. } in &mut figure.panels {
                *title = if title.is_empty() { name.clone() } else { format!("{name}: {title}") };
            }
            figure
        });
        let join = |mut all: Self, figure: Self| {
            all.panels.extend(figure.panels);
            all
        };
        named.reduce(join).unwrap_or_else(|| Self::new([]))
    }

    /// Sets the number of panels in a row, from 1 to 4.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns: columns.clamp(1, MOST_COLUMNS), ..self }
    }

    /// Sets the height of each panel in pixels, at least 100. The figure is 680 wide.
    pub fn panel_height(self, pixels: u32) -> Self {
        Self { panel_height: Some(pixels.max(100).into()), ..self }
    }

    /// Gives each panel its own legend, in place of one for the figure.
    pub fn separate_legends(self) -> Self {
        Self { has_separate_legends: true, ..self }
    }

    /// Names the figure for screen readers. It is not drawn, since journals set their own captions.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Draws the figure.
    pub fn to_svg(&self) -> String {
        let columns = self.columns.min(self.panels.len()).max(1);
        let panel_width = (WIDTH - 2.0 * MARGIN) / columns as f64;
        let size = [panel_width, self.panel_height.unwrap_or(110.0 + 0.38 * panel_width)];
        let top = self.panels.iter().map(Panel::top_margin).fold(0.0, f64::max);
        let left_margin = |column: usize| {
            let panels = self.panels.iter().skip(column).step_by(columns);
            panels.map(|panel| panel.left_margin(size, top)).fold(0.0, f64::max)
        };
        let lefts: Vec<f64> = (0..columns).map(left_margin).collect();

        let (mut content, mut y) = (Group::new(), MARGIN);
        if !self.has_separate_legends {
            let layers = self.panels.iter().flat_map(|panel| &panel.layers);
            let (legend, height) = legend::draw(layers, WIDTH - 2.0 * MARGIN - lefts[0]);
            content.append(moved(legend, MARGIN + lefts[0], y));
            y += height;
        }
        let x = |column: usize| MARGIN + column as f64 * size[0] + lefts[column];
        for row in self.panels.chunks(columns) {
            let mut tallest: f64 = 0.0;
            for (column, panel) in row.iter().enumerate().filter(|_| self.has_separate_legends) {
                let (legend, height) = legend::draw(panel.layers.iter(), size[0] - lefts[column]);
                content.append(moved(legend, x(column), y));
                tallest = tallest.max(height);
            }
            y += tallest;
            for (column, panel) in row.iter().enumerate() {
                content.append(moved(panel.draw(size, [lefts[column], top]), x(column), y + top));
            }
            y += size[1] + MARGIN;
        }
        canvas(y.max(2.0 * MARGIN).ceil(), &self.description).add(content).to_string()
    }
}

impl From<Panel> for Figure {
    fn from(panel: Panel) -> Self {
        Self::new([panel])
    }
}

fn canvas(height: f64, description: &str) -> Document {
    Document::new()
        .set("width", WIDTH)
        .set("height", height)
        .set("viewBox", (0.0, 0.0, WIDTH, height))
        .set("role", "img")
        .set("font-family", "Helvetica, Arial, sans-serif")
        .set("font-size", text::FONT_SIZE)
        .set("fill", INK)
        .add(Title::new(text::one_line(description)))
        .add(Rectangle::new().set("width", WIDTH).set("height", height).set("fill", "white"))
}

fn moved(group: Group, x: f64, y: f64) -> Group {
    group.set("transform", format!("translate({x:.1} {y:.1})"))
}
