//! Tables, SVG plots and self-contained HTML pages.
//!
//! ```
//! use hazbayes_report::{Axis, Figure, Layer, Page, Panel, Section, Table};
//!
//! let years = [0.0, 1.0, 2.0, 3.0];
//! let panel = Panel::new("Years", Axis::new("Share alive").range(0.0, 1.0))
//!     .layer(Layer::band(&years, &[1.0, 0.8, 0.6, 0.4], &[1.0, 0.95, 0.8, 0.7]))
//!     .layer(Layer::line(&years, &[1.0, 0.9, 0.7, 0.55]).label("Treated"))
//!     .layer(Layer::step(&years, &[1.0, 0.7, 0.4]).series(1).label("Control"));
//! let figure = Figure::from(panel);
//! assert!(figure.to_svg().starts_with("<svg"));
//!
//! let table = Table::new(["Arm", "Events"]).row(["Treated", "12"]).row(["Control", "30"]);
//! println!("{table}");
//!
//! let results = Section::new("Results").table(table).figure("survival", &figure, "By arm.");
//! let html = Page::new("Age < 65").section(results).to_html();
//! assert!(html.contains("<h1>Age &#60; 65</h1>"));
//! ```
//!
//! # Invariants
//!
//! - Text stays text: whatever a label holds, it is escaped in SVG, HTML and Markdown.
//! - Drawing cannot fail. A value that cannot be placed leaves a gap, and a layer's share of the
//!   output is bounded however many points it has.
//! - Series differ in dash pattern and marker as well as in (Okabe-Ito) colour.
//! - Nothing is read from the system, and a page makes no network request.

mod axis;
mod figure;
mod layer;
mod legend;
mod marks;
mod page;
mod panel;
mod sketch;
mod style;
mod table;
mod text;
mod ticks;

pub use axis::Axis;
pub use figure::Figure;
pub use layer::Layer;
pub use page::{Page, Section};
pub use panel::Panel;
pub use sketch::Sketch;
pub use table::Table;
