//! Whatever goes in, well-formed and bounded output comes out.

use hazbayes_report::{Axis, Figure, Layer, Page, Panel, Section, Table};
use proptest::prelude::*;

const MARKUP: &str = r#"</text><b a="1">&amp;"#;

fn every_layer(x: &[f64], y: &[f64]) -> Vec<Layer> {
    let first = x.first().copied().unwrap_or(f64::NAN);
    vec![
        Layer::line(x, y),
        Layer::step(x, y),
        Layer::band(x, y, x),
        Layer::step_band(x, x, y),
        Layer::intervals(x, y, x, y),
        Layer::horizontal_intervals(x, y, y, x),
        Layer::bars(x, y, first),
        Layer::histogram(x, y),
        Layer::horizontal(first),
        Layer::vertical(first),
    ]
}

fn axis(kind: u8, label: &str) -> Axis {
    let axis = Axis::new(label);
    match kind {
        0 => axis,
        1 => axis.log(),
        2 => axis.integers(),
        _ => axis.categories([label, "b"]),
    }
}

fn awkward_values() -> impl Strategy<Value = Vec<f64>> {
    let edge = prop::sample::select(vec![f64::MAX, f64::MIN, 5e-324, 1.0, 1.0 + 1e-15, 1e18]);
    prop::collection::vec(prop_oneof![prop::num::f64::ANY, edge, -3.0..3.0], 0..4)
}

proptest! {
    #[test]
    fn any_figure_is_valid_xml_with_finite_coordinates(
        x in awkward_values(), y in awkward_values(), kinds in [0..4u8, 0..4u8],
        label in "(?s).{0,200}", layer in 0..10usize,
    ) {
        let layer = every_layer(&x, &y).swap_remove(layer).label(&label);
        let panel = Panel::new(axis(kinds[0], &label), axis(kinds[1], &label)).title(&label);
        let svg = Figure::new(vec![panel.layer(layer); 4]).columns(4).description(&label).to_svg();
        let document = roxmltree::Document::parse(&svg).unwrap();
        for attribute in document.descendants().flat_map(|node| node.attributes()) {
            let value = attribute.value();
            prop_assert!(!value.contains("NaN") && !value.contains("inf"), "{value}");
            prop_assert!(attribute.name() != "width" || !value.starts_with('-'));
        }
        prop_assert!(svg.len() < 50_000);
    }
}

#[test]
fn a_million_points_make_a_small_file() {
    let x: Vec<f64> = (0..1_000_000).map(f64::from).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    let svg = Figure::from(Panel::new("x", "y").layers(every_layer(&x, &y))).to_svg();
    assert!(svg.len() < 500_000, "{} bytes", svg.len());
}

#[test]
fn a_missing_value_breaks_a_line() {
    let layer = Layer::line(&[0.0, 1.0, 2.0, 3.0, 4.0], &[0.0, 1.0, f64::NAN, 1.0, 0.0]);
    let svg = Figure::from(Panel::new("x", "y").layer(layer)).to_svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let line = document.descendants().find(|node| node.has_attribute("stroke-dasharray")).unwrap();
    assert_eq!(line.attribute("d").unwrap().matches('M').count(), 2);
}

#[test]
fn markup_in_labels_stays_text() {
    let layer = Layer::points(&[1.0], &[0.0]).label(MARKUP);
    let panel = Panel::new(MARKUP, Axis::new(MARKUP).categories([MARKUP])).title(MARKUP);
    let figure = Figure::from(panel.layer(layer)).description(MARKUP);
    let svg = figure.to_svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts = document.descendants().filter(|node| node.is_text()).filter_map(|n| n.text());
    assert_eq!(texts.filter(|text| text.trim() == MARKUP).count(), 6);

    let section = Section::new(MARKUP)
        .paragraph(MARKUP)
        .warning(MARKUP)
        .facts([(MARKUP, MARKUP)])
        .table(Table::new([MARKUP]).row([MARKUP]))
        .figure(MARKUP, &figure, MARKUP);
    assert!(!Page::new(MARKUP).subtitle(MARKUP).section(section).to_html().contains("<b "));
}

#[test]
fn tables_align_numbers_and_escape_markdown() {
    let table = Table::new(["term", "mean"]).row(["a|<b>", "-0.25"]).row(["é\n", "1.0"]).row(["c"]);
    assert_eq!(table.to_string(), "term    mean\na|<b>  -0.25\né        1.0\nc");
    let markdown = table.to_markdown();
    assert!(markdown.starts_with("| term | mean |\n| --- | ---: |\n| a\\|\\<b\\> | -0.25 |\n"));
}
