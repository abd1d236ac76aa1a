//! Plots of smooths and of group terms.

use hazbayes_report::{Axis, Figure, Layer, Panel};

use super::{Drawn, Report, left_out};
use crate::{GroupSummary, LevelEffect, SmoothSummary};

const MOST_PANELS: usize = 12;
const MOST_NAMED_LEVELS: usize = 40;
const MOST_LEVELS: usize = 60;

pub(super) fn smooths(report: &Report) -> Drawn {
    let smooths = &report.summary.smooths;
    let panel = |SmoothSummary { name, x, mean, lower, upper, .. }: &SmoothSummary| {
        let layers = [Layer::horizontal(0.0), Layer::band(x, lower, upper), Layer::line(x, mean)];
        Panel::new(Axis::new(name), report.summary.effect_scale()).layers(layers)
    };
    let caption = format!(
        "Smooth effects, against their mean over the rows: the posterior mean, with pointwise {} \
         credible bands. Beyond the range shown, each goes on as a straight line.{}",
        report.level(),
        left_out(MOST_PANELS, smooths.len(), "smooths")
    );
    Ok((Figure::new(smooths.iter().take(MOST_PANELS).map(panel)), caption))
}

pub(super) fn groups(report: &Report) -> Drawn {
    let all = &report.summary.groups;
    let shown = &all[..all.len().min(MOST_PANELS)];
    let mut caption = format!(
        "Each level's effect, as a hazard ratio against a typical level, with {} credible \
         intervals. Levels with little data are drawn towards 1, and ranks are uncertain where \
         intervals overlap.",
        report.level()
    );
    if shown.iter().any(|group| group.levels.len() > MOST_LEVELS) {
        caption += &format!(" Of many levels, {MOST_LEVELS} are shown, evenly spaced in rank.");
    }
    let rows = shown.iter().filter(|g| is_named(g)).map(|g| g.levels.len()).max().unwrap_or(0);
    let figure = Figure::new(shown.iter().map(caterpillar));
    let figure = figure.panel_height((90 + 16 * rows as u32).max(300));
    Ok((figure, caption + &left_out(shown.len(), all.len(), "effects")))
}

fn is_named(group: &GroupSummary) -> bool {
    !group.subjects && group.levels.len() <= MOST_NAMED_LEVELS
}

fn caterpillar(group: &GroupSummary) -> Panel {
    let mut levels: Vec<&LevelEffect> = group.levels.iter().collect();
    levels.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    let count = levels.len().min(MOST_LEVELS);
    let ranks: Vec<usize> =
        (0..count).map(|i| i * (levels.len() - 1) / (count - 1).max(1)).collect();
    let each = |pick: fn(&LevelEffect) -> f64| -> Vec<f64> {
        ranks.iter().map(|&rank| pick(levels[rank]).exp()).collect()
    };
    let (axis, first) = match is_named(group) {
        true => (Axis::new("").categories(levels.iter().map(|level| &level.name)), 0),
        false => (Axis::new("Rank").integers(), 1),
    };
    let places: Vec<f64> = ranks.iter().map(|rank| (first + rank) as f64).collect();
    let (centres, lower, upper) = (each(|l| l.mean), each(|l| l.lower), each(|l| l.upper));
    let intervals = Layer::horizontal_intervals(&centres, &places, &lower, &upper);
    Panel::new(Axis::new("Hazard ratio").log(), axis)
        .title(group.label())
        .layer(Layer::vertical(1.0))
        .layer(if is_named(group) { intervals } else { intervals.thin() })
}
