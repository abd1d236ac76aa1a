//! Survival and hazard curves for chosen subjects.

use hazbayes_models::{Estimate, Power, Predictor, Quantity};
use hazbayes_report::{Axis, Figure, Layer, Panel};

use super::profiles::Subjects;
use super::{Drawn, Report, TIME, evenly};
use crate::format::plain;

pub(super) const CURVE_STEPS: usize = 120;

/// A curve's posterior mean and band.
pub(super) struct Band {
    pub centre: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
}

impl Band {
    pub fn of(estimates: &[Estimate]) -> Self {
        let each = |pick: fn(&Estimate) -> f64| estimates.iter().map(pick).collect();
        Self { centre: each(|e| e.centre), lower: each(|e| e.lower), upper: each(|e| e.upper) }
    }

    /// The band, and then the line.
    pub fn layers(&self, times: &[f64]) -> [Layer; 2] {
        [Layer::band(times, &self.lower, &self.upper), Layer::line(times, &self.centre)]
    }
}

pub(super) fn survival_axis(start: f64) -> Axis {
    let given = if start > 0.0 { format!(" from time {}", plain(start)) } else { String::new() };
    Axis::new(format!("Survival{given}")).range(0.0, 1.0)
}

pub(super) fn survival(report: &Report) -> Drawn {
    let scales = &report.structure().scales;
    let start = report.given.unwrap_or(scales.first_entry);
    let times = evenly(start, scales.last_time, CURVE_STEPS);
    let predictor =
        Predictor::new(report.fit.posterior(), Quantity::Survival, &times, Some(start))?;
    let mut caption =
        format!("Survival: the posterior mean, with pointwise {} credible bands.", report.level());
    if start > 0.0 {
        let why = if report.given.is_none() { ", the first entry" } else { "" };
        caption += &format!(" It is conditional on survival to time {}{why}.", plain(start));
    }
    if start < scales.first_entry {
        caption +=
            &format!(" Before the first entry, {}, it is extrapolated.", plain(scales.first_entry));
    }
    let blank = Panel::new(TIME, survival_axis(start));
    draw(report, &predictor, &blank, caption, |band| band.layers(&times))
}

pub(super) fn hazard(report: &Report) -> Drawn {
    let mut edges = report.edges();
    edges.dedup();
    let middles: Vec<f64> = edges.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
    let predictor = Predictor::new(report.fit.posterior(), Quantity::Hazard, &middles, None)?;
    // At γ = 0 an effect is a fixed distance on a log axis. Elsewhere a hazard may reach zero.
    let axis = if report.structure().spec.gamma == Power::Fixed(0.0) {
        Axis::new("Hazard (log scale)").log()
    } else {
        Axis::new("Hazard").including(0.0)
    };
    let caption = format!(
        "The hazard, in events per unit of time: the posterior mean in each interval, with {} \
         credible bands.",
        report.level()
    );
    draw(report, &predictor, &Panel::new(TIME, axis), caption, |band| {
        [Layer::step_band(&edges, &band.lower, &band.upper), Layer::step(&edges, &band.centre)]
    })
}

fn draw(
    report: &Report,
    predictor: &Predictor,
    blank: &Panel,
    mut caption: String,
    layers: impl Fn(&Band) -> [Layer; 2],
) -> Drawn {
    let subjects = match report.subjects {
        Some(table) => Subjects::of_rows(report.fit.coding(), table)?,
        None => Subjects::typical(report.fit.coding())?,
    };
    let (mut panels, mut negative_draws) = (Vec::new(), 0);
    for group in subjects.panels {
        let (mut bands, mut lines) = (Vec::new(), Vec::new());
        for (series, (label, profile)) in group.into_iter().enumerate() {
            let estimates = predictor.predict(&[profile], &())?;
            negative_draws =
                estimates.iter().map(|e| e.negative_draws).fold(negative_draws, usize::max);
            let [band, line] =
                layers(&Band::of(&estimates)).map(|layer| layer.series(series).label(&label));
            bands.push(band);
            lines.push(line);
        }
        panels.push(blank.clone().layers(bands).layers(lines));
    }
    caption += &subjects.description;
    let groups = report.fit.coding().groups();
    if groups.iter().any(|group| report.subjects.is_none_or(|table| !group.is_named_in(table))) {
        caption += " The curves are for a new group: they average over the groups' effects.";
    }
    if negative_draws > 0 {
        caption += &format!(
            " A negative hazard was taken as zero in up to {negative_draws} of {} draws.",
            predictor.draws()
        );
    }
    Ok((Figure::new(panels).separate_legends(), caption))
}
