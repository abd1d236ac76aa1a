//! Effects that mean the same at every γ.

use hazbayes_models::{Contrast, Estimate, Predictor, Profile, Quantity, Scales, Structure};
use serde::Serialize;

use crate::{Fit, Interval};

/// Each covariate's hazard ratio and difference at one time, for the average subject then at risk.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReferenceEffects {
    /// The time: the middle of the interval that holds the median event.
    pub time: f64,
    /// The stratum, when there are strata.
    pub stratum: Option<String>,
    /// One effect for each covariate.
    pub effects: Vec<ReferenceEffect>,
}

/// What moving one covariate does to the hazard, with the others held at their reference values.
/// The other levels of its own factor are held at 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReferenceEffect {
    /// The covariate.
    pub name: String,
    /// Its value while others move: its mean among those at risk.
    pub held_at: f64,
    /// Its lower value if it has only two, and otherwise half a standard deviation below that mean.
    pub from: f64,
    /// Its higher value, or half a standard deviation above that mean.
    pub to: f64,
    /// The hazard at `to` over that at `from`: the posterior median and interval.
    pub hazard_ratio: Interval,
    /// The hazard at `to` less that at `from`: the posterior mean and interval.
    pub hazard_difference: Interval,
    /// The draws in which either hazard was negative, and was taken as zero.
    pub negative_draws: usize,
}

impl Fit {
    /// Effects that can be compared between fits at different γ; none without covariates.
    pub fn reference_effects(&self) -> Option<ReferenceEffects> {
        let Structure { grid, scales, .. } = self.posterior.structure();
        let k = scales.central_interval;
        let time =
            grid.start(k).max(scales.first_entry).midpoint(grid.end(k).min(scales.last_time));
        let predictor = Predictor::new(&self.posterior, Quantity::Hazard, &[time], None).ok()?;
        let (anchor, two_values) = (scales.anchor(0, k), &self.record.two_values);
        let is_indicator = |j: usize| two_values[j] == Some([0.0, 1.0]);
        let effect = |(j, name): (usize, String)| {
            let [from, to] =
                two_values[j].unwrap_or([-0.5, 0.5].map(|step| anchor[j] + step * scales.sd(j)));
            let [before, after] = [from, to].map(|value| {
                let held = |i| match i {
                    _ if i == j => value,
                    _ if is_indicator(i) && is_indicator(j) && never_together(scales, i, j) => 0.0,
                    _ => anchor[i],
                };
                [Profile::new((0..anchor.len()).map(held).collect(), 0)]
            });
            let compare =
                |contrast| predictor.contrast(contrast, [&after, &before], &()).ok()?.pop();
            let (ratio, difference) = (compare(Contrast::Ratio)?, compare(Contrast::Difference)?);
            Some(ReferenceEffect {
                name,
                held_at: anchor[j],
                from,
                to,
                hazard_ratio: interval(ratio),
                hazard_difference: interval(difference),
                negative_draws: ratio.negative_draws,
            })
        };
        let effects: Vec<_> = self.plain_terms().map(effect).collect::<Option<_>>()?;
        let stratum = self.coding().stratum_names().into_iter().next();
        (!effects.is_empty()).then_some(ReferenceEffects { time, stratum, effects })
    }
}

/// Whether the product of two indicators has mean 0, as for two levels of one factor.
fn never_together(scales: &Scales, i: usize, j: usize) -> bool {
    let if_independent = scales.means[i] * scales.means[j];
    scales.covariance[i * scales.covariates() + j] + if_independent < 1e-9 * if_independent
}

fn interval(Estimate { centre, lower, upper, .. }: Estimate) -> Interval {
    Interval { estimate: centre, lower, upper }
}
