//! Plots of the effects: hazard ratios, curves with their jumps, and γ.

use hazbayes_data::Effect;
use hazbayes_report::{Axis, Figure, Layer, Panel};

use super::{Drawn, Report, evenly, left_out};
use crate::format::plain;
use crate::{Curve, Interval};

const MOST_RATIOS: usize = 60;
const MOST_CURVES: usize = 12;
/// Numbers of pieces are drawn as far as the last with this probability.
const VISIBLE: f64 = 0.001;

pub(super) fn hazard_ratios(report: &Report) -> Drawn {
    let summary = &report.summary;
    let (ratios, meaning): (Vec<(String, Interval)>, String) = match &summary.reference_effects {
        None => {
            let terms = summary.coefficients.iter();
            let ratios = terms.filter_map(|term| Some((term.name.clone(), term.hazard_ratio?)));
            (ratios.collect(), "for one unit of each term".into())
        }
        Some(reference) => {
            let ratios =
                reference.effects.iter().map(|term| (term.name.clone(), term.hazard_ratio));
            let meaning = format!(
                "at time {} for the average subject then at risk, between a term's two values or \
                 else over one standard deviation",
                plain(reference.time)
            );
            (ratios.collect(), meaning)
        }
    };
    let shown = &ratios[..ratios.len().min(MOST_RATIOS)];
    // Positions count upwards, and the first term belongs at the top.
    let each = |pick: fn(&Interval) -> f64| -> Vec<f64> {
        shown.iter().rev().map(|(_, ratio)| pick(ratio)).collect()
    };
    let places: Vec<f64> = (0..shown.len()).map(|place| place as f64).collect();
    let terms = Axis::new("").categories(shown.iter().rev().map(|(name, _)| name));
    let (centres, lower, upper) = (each(|r| r.estimate), each(|r| r.lower), each(|r| r.upper));
    let panel = Panel::new(Axis::new("Hazard ratio").log(), terms)
        .layer(Layer::vertical(1.0))
        .layer(Layer::horizontal_intervals(&centres, &places, &lower, &upper));
    let rest = left_out(shown.len(), ratios.len(), "terms");
    Ok((
        Figure::from(panel).panel_height(70 + 24 * shown.len() as u32),
        format!("Hazard ratios {meaning}, with {} credible intervals.{rest}", report.level()),
    ))
}

pub(super) fn curves(report: &Report) -> Drawn {
    let edges = report.edges();
    let (figure, rest) = panel_for_each(report.summary.curves.iter(), |curve| {
        Panel::new(report.follow_up(), format!("{}, β(t)", report.summary.effect_scale()).as_str())
            .layers([
                Layer::horizontal(0.0),
                Layer::step_band(&edges, &curve.lower, &curve.upper),
                Layer::step(&edges, &curve.mean),
            ])
    });
    let caption = format!(
        "Effects that change with time: the posterior mean of the {}, with pointwise",
        report.summary.effect_scale().to_lowercase()
    );
    Ok((figure, format!("{caption} {} credible bands.{rest}", report.level())))
}

pub(super) fn jumps(report: &Report) -> Drawn {
    let (cuts, model) = (&report.summary.cuts, &report.summary.model);
    let span = model.last_time - model.first_entry;
    let closest = cuts.windows(2).map(|pair| pair[1] - pair[0]).fold(span, f64::min);
    let width = (0.7 * closest).min(span / 60.0).max(span / 250.0);
    let (figure, rest) = panel_for_each(dynamic_curves(report), |curve| {
        Panel::new(report.follow_up(), Axis::new("Probability of a jump").range(0.0, 1.0))
            .layer(Layer::bars(cuts, &curve.jump_probability, width))
    });
    let caption = "The posterior probability that each dynamic effect jumps at each cut. A jump \
                   whose time is uncertain is shared between neighbouring cuts.";
    Ok((figure.panel_height(190), format!("{caption}{rest}")))
}

pub(super) fn pieces(report: &Report) -> Drawn {
    let (figure, rest) = panel_for_each(dynamic_curves(report), |curve| {
        let most = curve.pieces.iter().rposition(|&p| p >= VISIBLE).map_or(1, |last| last + 1);
        let counts: Vec<f64> = (1..=most).map(|count| count as f64).collect();
        Panel::new(Axis::new("Number of pieces").integers().including(4.0), "Probability")
            .layer(Layer::bars(&counts, &curve.pieces, 0.8))
    });
    let caption = "The posterior of each dynamic effect's number of pieces. One piece is an \
                   effect that is constant in time.";
    Ok((figure.panel_height(190), format!("{caption}{rest}")))
}

pub(super) fn gamma(report: &Report) -> Drawn {
    let density = |bins: &[f64], layer: fn(&[f64], &[f64]) -> Layer| {
        let heights: Vec<f64> = bins.iter().map(|share| share * bins.len() as f64).collect();
        layer(&evenly(0.0, 1.0, bins.len()), &heights)
    };
    let layers = report.summary.gamma.iter().flat_map(|gamma| {
        [
            density(&gamma.posterior_bins, Layer::histogram).label("Posterior"),
            density(&gamma.prior_bins, Layer::step).series(1).neutral().label("Prior"),
        ]
    });
    let axis = Axis::new("γ (0: proportional hazards; 1: additive hazards)").range(0.0, 1.0);
    let caption = "The posterior of γ beside its prior, which is uniform until it is truncated to \
                   where the hazard is positive. The more alike they are, the less the data say.";
    Ok((Figure::from(Panel::new(axis, "Density").layers(layers)).panel_height(280), caption.into()))
}

fn dynamic_curves<'a>(report: &'a Report) -> impl Iterator<Item = &'a Curve> + Clone {
    report.summary.curves.iter().filter(|curve| curve.effect == Effect::Dynamic)
}

/// A figure with a panel for each curve, and what its caption must add.
fn panel_for_each<'a>(
    curves: impl Iterator<Item = &'a Curve> + Clone,
    panel: impl Fn(&Curve) -> Panel,
) -> (Figure, String) {
    let panels = curves.clone().take(MOST_CURVES).map(|curve| panel(curve).title(&curve.name));
    (Figure::new(panels), left_out(MOST_CURVES, curves.count(), "effects"))
}
