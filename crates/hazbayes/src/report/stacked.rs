//! State probabilities, stacked so that they fill the panel.

use hazbayes_data::StateEstimate;
use hazbayes_report::{Axis, Figure, Layer, Panel};

use super::expected::of_those_at_risk;
use super::groups::by_risk;
use super::observed::steady_start;
use super::predicted::CURVE_STEPS;
use super::profiles::{MOST_ROWS, varying_first};
use super::states::StateReport;
use super::{Drawn, TIME, evenly};
use crate::cohort::Cohort;
use crate::format::{listed, plain};
use crate::{Error, PredictOptions};

/// The expected probabilities move on in this many small steps between two points of a curve.
const SMALL_STEPS: usize = 20;

/// For the subjects of a table, or for typical ones.
pub(super) fn predicted(report: &StateReport) -> Drawn {
    let fit = report.fit;
    let scales = &fit.posterior(0).structure().scales;
    let start = report.given.unwrap_or(scales.first_entry);
    let (table, described) = match report.subjects {
        Some(table) => (table.clone(), String::new()),
        None => varying_first(fit.fits.iter().map(|own| own.coding()))?,
    };
    let (source, rows) = (table.source(), table.rows());
    let problem =
        format!("a plot has room for 1 to {MOST_ROWS} subjects, but {source} has {rows} rows");
    Error::unless((1..=MOST_ROWS).contains(&rows), problem)?;
    let times = evenly(start, scales.last_time, CURVE_STEPS);
    let options = PredictOptions { times: times.clone(), given: Some(start), ..Default::default() };
    let all = fit.predict(Some(&table), &options, &())?.predictions;

    let mut varying = Vec::new();
    for name in fit.columns_to_predict(&options) {
        let cells = table.column(name)?.texts();
        varying.extend(cells.iter().any(|cell| *cell != cells[0]).then_some((name, cells)));
    }
    let panel = |(row, own): (usize, &[crate::Prediction])| {
        let at = |states: &[crate::Prediction]| states.iter().map(|state| state.mean).collect();
        let shares: Vec<Vec<f64>> = own.chunks(fit.states().len()).map(at).collect();
        let title = listed(varying.iter().map(|(name, cells)| format!("{name} = {}", cells[row])));
        stack(fit.states(), &times, &shares).title(title)
    };
    let panels = all.chunks(all.len() / rows).enumerate().map(panel);
    let caption = format!(
        "The posterior mean probability of each state, stacked, for a subject who is in {} at time \
         {}. A band's height is its state's probability.{described}",
        fit.states()[0],
        plain(start)
    );
    Ok((Figure::new(panels), caption))
}

/// The fit's probabilities under the Aalen-Johansen estimate's.
pub(super) fn observed(report: &StateReport) -> Drawn {
    let data = report.data.ok_or_else(|| Error::invalid("there are no data to plot"))?;
    let (stays, states) = (&data.stays, report.fit.states());
    let first: Vec<usize> = stays.rows_in(0).collect();
    let start = report.given.unwrap_or_else(|| steady_start(&stays.dataset, &first));
    let rows = stays.stays.iter().copied().enumerate();
    let estimate = StateEstimate::new(&stays.dataset, rows, states.len(), (0, start));
    let times = evenly(start, estimate.end, CURVE_STEPS);

    let mut panel = stack(states, &times, &expected(report, &times));
    let edges: Vec<f64> =
        estimate.steps.iter().map(|step| step.time).chain([estimate.end]).collect();
    let mut tops = vec![0.0; estimate.steps.len()];
    for state in (1..states.len()).rev() {
        tops.iter_mut()
            .zip(&estimate.steps)
            .for_each(|(top, step)| *top += step.probabilities[state]);
        panel = panel
            .layer(Layer::step(&edges, &tops).neutral().thin().label("Aalen-Johansen estimate"));
    }
    let mut caption = format!(
        "Fitted state probabilities, stacked, under the Aalen-Johansen estimate, which assumes no \
         model. Both are for those in {} at time {}, and the fit's hazards are averaged over \
         those at risk at each time. The estimate grows uncertain as fewer are at risk.",
        states[0],
        plain(start)
    );
    if stays.account.exact < stays.account.events {
        caption +=
            " The estimate places each event midway between its visits, so it is only a guide.";
    }
    Ok((panel.into(), caption))
}

/// What the Aalen-Johansen estimate should be at each time, if the fit is right.
fn expected(report: &StateReport, times: &[f64]) -> Vec<Vec<f64>> {
    let (fit, span) = (report.fit, [times[0], times[times.len() - 1]]);
    let mut cumulative_hazards = Vec::new();
    for (place, (transition, own)) in fit.transitions().iter().zip(&fit.fits).enumerate() {
        let data = report.data.expect("there are data");
        let rows = data.observed(place, &data.exits(transition.from), 0.5);
        let (cohort, posterior) = (Cohort::fitted(&rows), own.posterior());
        let (knots, band) =
            of_those_at_risk(posterior, cohort, &by_risk(own, cohort), span, posterior.level());
        let totals: Vec<f64> = band.centre.iter().map(|alive| -alive.max(1e-300).ln()).collect();
        cumulative_hazards.push(move |time: f64| {
            let k = knots.partition_point(|&knot| knot < time).clamp(1, knots.len() - 1);
            let share = (time - knots[k - 1]) / (knots[k] - knots[k - 1]).max(f64::MIN_POSITIVE);
            totals[k - 1] + share * (totals[k] - totals[k - 1])
        });
    }
    let mut shares: Vec<f64> = (0..fit.states().len()).map(|state| f64::from(state == 0)).collect();
    let mut all = vec![shares.clone()];
    for pair in times.windows(2) {
        for step in evenly(pair[0], pair[1], SMALL_STEPS).windows(2) {
            for (transition, total) in fit.transitions().iter().zip(&cumulative_hazards) {
                let moved = -shares[transition.from] * (total(step[0]) - total(step[1])).exp_m1();
                shares[transition.from] -= moved;
                shares[transition.to] += moved;
            }
        }
        all.push(shares.clone());
    }
    all
}

/// A band for each state, with the first on top. `shares` has each state's at each time.
fn stack(states: &[String], times: &[f64], shares: &[Vec<f64>]) -> Panel {
    let (mut layers, mut bottoms) = (Vec::new(), vec![0.0; times.len()]);
    for (state, name) in states.iter().enumerate().rev() {
        let tops: Vec<f64> = bottoms.iter().zip(shares).map(|(low, at)| low + at[state]).collect();
        let own = [Layer::band(times, &bottoms, &tops), Layer::line(times, &tops)];
        layers.splice(0..0, own.map(|layer| layer.series(state).label(name)));
        bottoms = tops;
    }
    let axis = Axis::new(TIME).range(times[0], times[times.len() - 1]);
    Panel::new(axis, Axis::new("Probability, stacked").range(0.0, 1.0)).layers(layers)
}
