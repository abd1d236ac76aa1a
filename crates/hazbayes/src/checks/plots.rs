//! The checks as plots. They show groups of rows, never one.

use hazbayes_report::{Axis, Figure, Layer, Panel};

use super::constancy::Periods;
use super::{Agreement, Checks, Evidence, Obstacle, quantiles};
use crate::cohort::Cohort;
use crate::format::{percent, plain};
use crate::report::{left_out, observed};
use crate::{Error, Fit, Plot};

const MOST_PANELS: usize = 12;
const MOST_GROUPS: usize = 10;
const FEWEST_IN_A_GROUP: usize = 10;

/// `ends` bound the periods, and intervals reach `z` standard errors to each side.
pub(super) fn draw(
    fit: &Fit,
    checks: &Checks,
    cohort: Cohort,
    (periods, ends): (&Periods, &[f64]),
    given: Option<f64>,
    z: f64,
) -> Result<Vec<Plot>, Error> {
    let is_survival = !checks.unavailable.iter().any(|lacking| {
        matches!(lacking.reason, Obstacle::RecurrentEvents | Obstacle::CompetingEvents)
    });
    let drawn = [
        is_survival.then(|| observed::against(fit, cohort, given, checks.level)).transpose()?,
        calibration(checks),
        constancy(fit, checks, periods, ends, z),
        residuals(fit, checks, cohort, z),
    ];
    let plots = Checks::PLOT_NAMES.into_iter().zip(drawn).filter_map(|(name, drawn)| {
        let (figure, caption) = drawn?;
        Some(Plot { name, figure: figure.description(&caption), caption })
    });
    Ok(plots.collect())
}

fn figure(panels: Vec<Panel>, caption: String) -> Option<(Figure, String)> {
    (!panels.is_empty()).then(|| (Figure::new(panels), caption))
}

fn calibration(checks: &Checks) -> Option<(Figure, String)> {
    let panels = checks.calibration.iter().take(MOST_PANELS).map(|at| {
        let each = |pick: fn(&Agreement) -> f64| at.groups.iter().map(pick).collect::<Vec<_>>();
        // `min` and `max` pass over the NaN of a missing interval.
        let (lower, upper) = (each(|g| g.lower.min(g.observed)), each(|g| g.upper.max(g.observed)));
        let [x, y] = ["Predicted", "Observed"]
            .map(|how| Axis::new(format!("{how} survival")).range(0.0, 1.0));
        Panel::new(x, y)
            .title(format!("At time {}", plain(at.time)))
            .layer(Layer::line(&[0.0, 1.0], &[0.0, 1.0]).neutral().thin())
            .layer(Layer::intervals(&each(|g| g.predicted), &each(|g| g.observed), &lower, &upper))
    });
    let caption = format!(
        "Observed against mean predicted survival, in groups formed by the prediction, with {} \
         confidence intervals where the design allows. A calibrated fit lies on the diagonal.{}",
        percent(checks.level),
        left_out(MOST_PANELS, checks.calibration.len(), "times")
    );
    figure(panels.collect(), caption)
}

fn constancy(
    fit: &Fit,
    checks: &Checks,
    periods: &Periods,
    ends: &[f64],
    z: f64,
) -> Option<(Figure, String)> {
    let mut tested: Vec<_> = checks.constant_effect.iter().collect();
    tested.retain(|term| term.evidence == Evidence::ScoreTest && !term.probability.is_nan());
    tested.sort_by(|a, b| a.probability.total_cmp(&b.probability));
    let names = fit.names();
    let panels = tested.iter().take(MOST_PANELS).filter_map(|term| {
        let departures = periods.departures(names.iter().position(|name| *name == term.name)?);
        let middles = ends.windows(2).map(|pair| pair[0].midpoint(pair[1]));
        let points = middles.zip(departures).map(|(time, (step, error))| [time, step, z * error]);
        Some(about_zero("Time", "Log hazard ratio less fitted", points).title(&term.name))
    });
    let caption = format!(
        "How far each effect departs from the fitted one, in periods with about equal shares of the \
         events, with rough {} intervals. A constant effect scatters about zero. The most doubtful \
         come first.{}",
        percent(checks.level),
        left_out(MOST_PANELS, tested.len(), "effects")
    );
    figure(panels.collect(), caption)
}

fn residuals(fit: &Fit, checks: &Checks, cohort: Cohort, z: f64) -> Option<(Figure, String)> {
    let (spec, names) = (&fit.posterior.structure().spec, fit.names());
    let risks: Vec<f64> = checks.residuals.iter().map(|row| row.risk).collect();
    let numeric = (0..names.len())
        .filter(|&j| fit.record.two_values[j].is_none() && spec.smooth_of(j).is_none())
        .map(|j| (names[j].as_str(), &cohort.covariates()[j]));
    let columns: Vec<_> = [("Fitted log risk", &risks)].into_iter().chain(numeric).collect();
    let weights = cohort.data.weights();
    let parts = (risks.len() / FEWEST_IN_A_GROUP).min(MOST_GROUPS);
    let panels = columns.iter().take(MOST_PANELS).filter(|_| parts > 1).map(|(name, values)| {
        let mut weighted: Vec<_> = values.iter().copied().zip(weights.iter().copied()).collect();
        let limits = quantiles(&mut weighted, parts);
        let mut groups = vec![[0.0; 4]; limits.len() + 1];
        for ((value, row), &weight) in values.iter().zip(&checks.residuals).zip(weights) {
            let terms = [1.0, *value, row.martingale, row.martingale.powi(2)];
            let group = &mut groups[limits.partition_point(|limit| limit < value)];
            hazbayes_mcmc::add_scaled(group, weight, &terms);
        }
        let points = groups.into_iter().map(|[weight, value, residual, square]| {
            [value / weight, residual / weight, z * square.sqrt() / weight]
        });
        about_zero(name, "Mean martingale residual", points)
    });
    let caption = format!(
        "Events observed less expected, averaged in groups along the fitted risk and each numeric \
         term, with rough {} intervals. A bend suggests another form for the term, such as s().{}",
        percent(checks.level),
        left_out(MOST_PANELS, columns.len(), "panels")
    );
    figure(panels.collect(), caption)
}

/// Points that each have a place, a value and a margin.
fn about_zero(x: &str, y: &str, points: impl Iterator<Item = [f64; 3]>) -> Panel {
    let points: Vec<_> = points.filter(|point| point.iter().all(|v| v.is_finite())).collect();
    let each = |pick: fn(&[f64; 3]) -> f64| points.iter().map(pick).collect::<Vec<_>>();
    let (lower, upper) = (each(|p| p[1] - p[2]), each(|p| p[1] + p[2]));
    Panel::new(x, y).layer(Layer::horizontal(0.0)).layer(Layer::intervals(
        &each(|p| p[0]),
        &each(|p| p[1]),
        &lower,
        &upper,
    ))
}
