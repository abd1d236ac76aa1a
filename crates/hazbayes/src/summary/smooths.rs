//! What a fit says about its smooths.

use hazbayes_data::Smooth;
use hazbayes_mcmc::add_scaled;
use hazbayes_models::Parameter;
use hazbayes_report::Table;
use serde::Serialize;

use super::text::INTERVAL;
use crate::format::{estimate, interval, significant};
use crate::{Fit, Statistics};

/// A smooth is given at this many points from each knot to the next.
const STEPS_BETWEEN_KNOTS: usize = 8;
const MOST_ROWS: usize = 9;

/// The effect of `s(x)` on the scale of the coefficients, less its mean over the fitted rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SmoothSummary {
    /// The column or expression.
    pub name: String,
    /// Increasing values, from the first knot to the last. Beyond those the effect is linear.
    pub x: Vec<f64>,
    /// The mean at each value.
    pub mean: Vec<f64>,
    /// The lower end of the interval at each value.
    pub lower: Vec<f64>,
    /// The upper end of the interval at each value.
    pub upper: Vec<f64>,
    /// The SD of the penalised coefficients: about how far the effect strays from a straight line.
    pub sd: Statistics,
}

impl Fit {
    pub(super) fn smooths(&self) -> Vec<SmoothSummary> {
        let all = self.coding().smooths();
        all.iter().enumerate().filter_map(|(index, smooth)| self.smooth(index, smooth)).collect()
    }

    fn smooth(&self, index: usize, smooth: &Smooth) -> Option<SmoothSummary> {
        let between = smooth.knots().windows(2).flat_map(|pair| {
            let step = (pair[1] - pair[0]) / STEPS_BETWEEN_KNOTS as f64;
            (0..STEPS_BETWEEN_KNOTS).map(move |i| pair[0] + step * i as f64)
        });
        let x: Vec<f64> = between.chain(smooth.knots().last().copied()).collect();
        let (mut mean, mut lower, mut upper) = (Vec::new(), Vec::new(), Vec::new());
        for &x in &x {
            let mut draws = vec![0.0; self.posterior.draws().total()];
            for (j, value) in smooth.columns.clone().zip(smooth.centred(x)) {
                add_scaled(&mut draws, value, self.posterior.coefficient(j, 0));
            }
            let (low, high) = self.posterior.interval(&draws);
            mean.push(draws.iter().sum::<f64>() / draws.len() as f64);
            lower.push(low);
            upper.push(high);
        }
        let sd = self.statistics(Parameter::SmoothSd(index))?;
        Some(SmoothSummary { name: smooth.name.into(), x, mean, lower, upper, sd })
    }
}

impl SmoothSummary {
    pub(super) fn table(&self, is_proportional: bool) -> (String, Table) {
        let header = [&self.name, "mean", INTERVAL].into_iter();
        let mut table = Table::new(header.chain(is_proportional.then_some("hazard ratio")));
        let last = self.x.len() - 1;
        let rows = MOST_ROWS.min(last / STEPS_BETWEEN_KNOTS + 1);
        // Enough digits to tell the rows apart, as for calendar years.
        let size = self.x[0].abs().max(self.x[last].abs()) / (self.x[last] - self.x[0]);
        let digits = 3 + size.log10().max(0.0).round() as i32;
        for i in (0..rows).map(|row| row * last / (rows - 1)) {
            let (mean, ends) = (self.mean[i], interval(self.lower[i], self.upper[i]));
            let cells = [significant(self.x[i], digits), estimate(mean), ends];
            table.push(cells.into_iter().chain(is_proportional.then(|| estimate(mean.exp()))));
        }
        let what = if is_proportional { "Log hazard ratio" } else { "Effect" };
        let title = format!(
            "{what} of s({}), against its mean over the rows. Its SD about a straight line is {} {}",
            self.name,
            estimate(self.sd.mean),
            interval(self.sd.lower, self.sd.upper)
        );
        (title, table)
    }
}
