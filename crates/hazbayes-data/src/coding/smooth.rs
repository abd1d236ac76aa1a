//! The design columns of `s(x)`: a line, and then its penalised basis.

use std::ops::Range;

use super::spline::{FEWEST_VALUES, Spline};
use super::{Coding, DesignColumn, Part, SourceKind, Variable};
use crate::table::Values;
use crate::{Effect, MAX_DESIGN_COLUMNS};

/// One `s(x)` of a [`Coding`].
#[derive(Clone, Debug)]
pub struct Smooth<'a> {
    /// The column or expression.
    pub name: &'a str,
    /// Its design columns.
    pub columns: Range<usize>,
    /// Those that are penalised: all but the line.
    pub penalised: Range<usize>,
    parts: Vec<Part>,
    spline: &'a Spline,
    mean: f64,
}

impl Smooth<'_> {
    /// The knots. Beyond the first and the last, the smooth goes on as a straight line.
    pub fn knots(&self) -> &[f64] {
        self.spline.knots()
    }

    /// Each of its design columns at `x`, less that column's mean over the fitted rows.
    pub fn centred(&self, x: f64) -> Vec<f64> {
        let value = |part: &Part| match *part {
            Part::Basis(j) => self.spline.at(j as usize, x) - self.spline.mean(j as usize),
            _ => x - self.mean,
        };
        self.parts.iter().map(value).collect()
    }
}

impl Coding {
    /// The smooths, in the order of their columns.
    pub fn smooths(&self) -> Vec<Smooth<'_>> {
        let (mut smooths, mut end) = (Vec::new(), 0);
        for run in self.0.columns.chunk_by(|a, b| a.parts[0].0 == b.parts[0].0) {
            end += run.len();
            let Variable { source, spline, .. } = &self.0.variables[run[0].parts[0].0];
            let parts: Vec<Part> = run.iter().map(|column| column.parts[0].1).collect();
            let basis = parts.iter().filter(|part| matches!(part, Part::Basis(_))).count();
            if let (Some(spline), &SourceKind::Numeric { mean, .. }, 1..) =
                (spline, &source.kind, basis)
            {
                let (columns, penalised) = (end - run.len()..end, end - basis..end);
                smooths.push(Smooth {
                    name: &source.name,
                    columns,
                    penalised,
                    parts,
                    spline,
                    mean,
                });
            }
        }
        smooths
    }

    /// Gives a variable its basis, and adds its design columns.
    pub(super) fn add_smooth(
        &mut self,
        variable: usize,
        values: &Values,
        weights: &[f64],
    ) -> Result<(), String> {
        let name = &self.source(variable).name;
        let spline = match values {
            Values::Numbers(numbers) => Spline::new(numbers, weights),
            Values::Levels(_) => None,
        };
        let spline = spline.ok_or_else(|| {
            format!(
                "s({name}) needs at least {FEWEST_VALUES} different values of ordinary size. \
                 Write {name}, or factor({name})"
            )
        })?;
        if self.0.columns.len() + spline.len() >= MAX_DESIGN_COLUMNS {
            return Err(format!(
                "with s({name}), the formula has more than the limit of {MAX_DESIGN_COLUMNS} \
                 coefficients. Use fewer smooths"
            ));
        }
        let parts = [Part::Value].into_iter().chain((0..spline.len() as u32).map(Part::Basis));
        let column =
            |part| DesignColumn { effect: Effect::Constant, parts: vec![(variable, part)] };
        self.0.columns.extend(parts.map(column));
        self.0.variables[variable].spline = Some(spline);
        Ok(())
    }
}
