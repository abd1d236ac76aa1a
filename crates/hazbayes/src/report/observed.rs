//! Fitted survival over the Kaplan-Meier or Turnbull estimate.

use hazbayes_data::{Dataset, SurvivalEstimate};
use hazbayes_report::{Axis, Figure, Layer, Panel};

use super::expected::{self, stay};
use super::groups::groups;
use super::predicted::survival_axis;
use super::{Drawn, Report, TIME};
use crate::cohort::Cohort;
use crate::{Error, Fit};

/// Under delayed entry, one death among the first few at risk can halve the estimate or end it.
const ENOUGH_AT_RISK: f64 = 10.0;

pub(super) fn observed(report: &Report) -> Drawn {
    let data = report.data.ok_or_else(|| Error::invalid("there are no data to plot"))?;
    against(report.fit, Cohort::fitted(data), report.given, report.summary.level)
}

/// The same plot for any rows.
pub(crate) fn against(fit: &Fit, cohort: Cohort, given: Option<f64>, level: f64) -> Drawn {
    let data = cohort.data;
    let recorded_as_bracketed = data.observations().iter().any(|row| row.is_bracketed());
    let data = &*fit.as_fitted(data);
    let cohort = Cohort { data, ..cohort };
    let is_bracketed = data.observations().iter().any(|row| row.is_bracketed());
    let name = if recorded_as_bracketed { "Turnbull" } else { "Kaplan-Meier" };
    let (first, last) = data.time_range();
    let axis = Axis::new(TIME).range(given.unwrap_or(first), last);

    let mut panels = Vec::new();
    for group in groups(fit, cohort) {
        let start = given.unwrap_or_else(|| steady_start(data, &group.rows));
        let estimate = SurvivalEstimate::of_rows(data, group.rows.iter().copied(), start);
        let span = [start, estimate.end];
        let (times, band) = expected::survival(fit.posterior(), cohort, &group.rows, span, level)?;
        panels.push(
            Panel::new(axis.clone(), survival_axis(start))
                .title(group.label)
                .layers(band.layers(&times).map(|layer| layer.label("Fitted")))
                .layer(staircase(&estimate).neutral().thin().label(format!("{name} estimate"))),
        );
    }

    let level = crate::format::percent(level);
    let mut caption = format!(
        "Fitted survival, with its {level} credible band, over the {name} estimate, which assumes no \
         model. The band shows the fit's uncertainty, not the estimate's, which grows as fewer \
         are at risk."
    );
    if is_bracketed {
        caption += " The estimate slopes where the data do not say when it falls.";
    }
    if data.observations().iter().any(|row| row.entry() > 0.0) {
        caption +=
            " Both allow for delayed entry: the fit is averaged over those at risk at each time.";
        if given.is_none() {
            caption += &format!(
                " Each panel starts once {ENOUGH_AT_RISK} are at risk (in a small group, half of \
                 the most ever), so that one early event cannot decide the whole curve."
            );
        }
    }
    Ok((Figure::new(panels), caption))
}

/// The first time at which enough of these rows are at risk.
pub(crate) fn steady_start(data: &Dataset, rows: &[usize]) -> f64 {
    let mut changes = Vec::with_capacity(2 * rows.len());
    for &row in rows {
        let ([from, to], weight) = (stay(data, row), data.weights()[row]);
        changes.extend([(from, weight), (to, -weight)]);
    }
    changes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let at_risk = changes.chunk_by(|a, b| a.0 == b.0).scan(0.0, |count, at_once| {
        *count += at_once.iter().map(|(_, change)| change).sum::<f64>();
        Some((at_once[0].0, *count))
    });
    let most = at_risk.clone().map(|(_, count)| count).fold(0.0, f64::max);
    let mut enough = at_risk.filter(|(_, count)| *count >= ENOUGH_AT_RISK.min(most / 2.0));
    enough.next().map_or(0.0, |(time, _)| time)
}

fn staircase(estimate: &SurvivalEstimate) -> Layer {
    let (mut times, mut levels, mut level) = (vec![estimate.start], vec![1.0], 1.0);
    for step in &estimate.steps {
        times.extend([step.from, step.to]);
        levels.extend([level, step.survival]);
        level = step.survival;
    }
    times.push(estimate.end);
    levels.push(level);
    Layer::line(&times, &levels)
}

#[cfg(test)]
mod tests {
    use hazbayes_data::Observation;

    use super::*;

    fn start_of(stays: impl Iterator<Item = (f64, f64)>) -> f64 {
        let rows = stays.map(|(entry, exit)| Observation::followed(entry, exit, true).unwrap());
        let data = Dataset::new(rows.collect(), vec![]).unwrap();
        steady_start(&data, &(0..data.rows()).collect::<Vec<_>>())
    }

    #[test]
    fn the_start_passes_over_a_risk_set_that_dies_out() {
        let later = (0..40).map(|i| (10.0 + f64::from(i), 100.0));
        assert_eq!(start_of([(1.0, 3.0), (2.0, 4.0)].into_iter().chain(later)), 19.0);
    }

    #[test]
    fn without_delayed_entry_the_start_is_zero() {
        assert_eq!(start_of([(0.0, 3.0), (0.0, 4.0)].into_iter()), 0.0);
    }
}
