//! The likelihood. [`plain`] states it; the rest of this folder arranges the data once so that it
//! and its gradient are quick to compute, for every γ, kind of term and observation scheme.

mod cumulative;
mod events;
mod factor;
mod moments;
mod partial;
mod patterns;
mod plain;
mod rivals;
mod series;
mod spans;
mod state;
#[cfg(test)]
mod tests;

use self::cumulative::{Cumulative, Term, whole_exponent};
use self::events::Events;
use self::moments::Moments;
pub use self::partial::conditions_on_strata;
use self::partial::{Partial, RiskSets};
pub(crate) use self::patterns::{Patterns, Row};
pub use self::plain::{row_log_likelihood, shift_log_hazard};
pub(crate) use self::rivals::{Cause, Ranges, Rivals};
use self::spans::Spans;
pub(crate) use self::spans::{Gathered, GroupEffect};
pub(crate) use self::state::{Cell, Effects, Slopes, State};
use crate::simd::{Lanes, vectorised};

/// In judging what an evaluation costs, a block's series are worth this many cells.
const TYPICAL_SERIES: f64 = 6.0;

/// The data, arranged once and shared by all chains.
#[derive(Debug)]
pub(crate) struct Likelihood {
    /// Each cell's anchor, one after another.
    pub(crate) anchors: Vec<f64>,
    /// The covariates that spans hold a column of.
    columns: Vec<usize>,
    events: Option<Events>,
    /// Time at risk is in one of these two.
    at_risk: Spans,
    moments: Option<Moments>,
    brackets: Spans,
    /// All that there is, when the baselines are conditioned away.
    partial: Option<Partial>,
    blank: Workspace,
}

/// One chain's scratch space.
#[derive(Clone, Debug)]
pub(crate) struct Workspace {
    cumulative: Cumulative,
    by_covariate: Vec<Lanes>,
    /// The coefficients of the spans' columns in the first segment.
    selected: Vec<f64>,
    risk_sets: RiskSets,
}

impl Likelihood {
    /// `gamma` is `None` when it will vary. `effects` has room for as many segments as there will be.
    pub(crate) fn new(
        patterns: &Patterns,
        gamma: Option<f64>,
        effects: &Effects,
        gathered: Gathered,
    ) -> Self {
        let (p, intervals) = (patterns.covariates(), patterns.grid.intervals());
        let last_start = patterns.grid.start(intervals - 1);
        let width = |cell: usize| patterns.exposure(cell % intervals, 0.0, last_start);
        let widths: Vec<f64> = (0..patterns.cells()).map(width).collect();
        let partial = widths.is_empty().then(|| Partial::new(patterns));
        let anchors = patterns.anchors();
        let (mut at_risk, (brackets, events)) = match partial {
            Some(_) => Default::default(),
            None => rayon::join(
                || Spans::at_risk(patterns, gathered),
                || {
                    let events =
                        Events::new(patterns, &anchors, gathered.groups, gamma == Some(0.0));
                    (Spans::brackets(patterns, gathered), Some(events))
                },
            ),
        };
        let is_plain = effects.edges.len() == 2
            && gathered.groups.is_empty()
            && patterns.data.offsets().is_none();
        let moments = (is_plain && matches!(gamma, Some(0.5 | 1.0)))
            .then(|| Moments::new(&std::mem::take(&mut at_risk), &widths, p));
        let blank = Workspace {
            cumulative: Cumulative::new(&widths, effects),
            by_covariate: vec![Lanes::default(); p],
            selected: vec![0.0; patterns.columns.len()],
            risk_sets: partial.as_ref().map(Partial::risk_sets).unwrap_or_default(),
        };
        Self {
            anchors,
            columns: patterns.columns.clone(),
            events,
            at_risk,
            moments,
            brackets,
            partial,
            blank,
        }
    }

    pub(crate) fn workspace(&self) -> Workspace {
        self.blank.clone()
    }

    /// Roughly the arithmetic of one evaluation, in nanoseconds, if this share of the cuts end a
    /// segment.
    pub(crate) fn cost(&self, gamma: Option<f64>, segment_share: f64) -> f64 {
        let p = self.columns.len();
        let for_a_segment = 8.0 + 0.6 * p as f64;
        let for_a_cell = match gamma {
            Some(0.0) => 0.0,
            _ => gamma.and_then(whole_exponent).map_or(8.0, |count| 1.0 + 0.3 * f64::from(count)),
        };
        let spans = [(&self.at_risk, 4.0), (&self.brackets, 16.0)].map(|(spans, for_a_term)| {
            let [blocks, cells, ragged] = spans.size();
            blocks * (for_a_term + for_a_segment)
                + ragged
                + (cells.min(ragged + TYPICAL_SERIES * blocks)) * for_a_cell
                + cells * segment_share * for_a_segment
        });
        let events = self.events.as_ref().map_or(0, |events| events.blocks(p));
        let partial =
            self.partial.as_ref().map_or(0.0, |partial| partial.blocks() * (60.0 + for_a_segment));
        spans[0] + spans[1] + events as f64 * (for_a_segment - 6.0) + partial
    }

    /// The log-likelihood of a state that meets the constraint, with group effects from
    /// `parameters`. With `GRADIENT`, adds to `slopes`, which may hold only derivatives of hazards; those of the
    /// group effects are added to `gradient`.
    pub(crate) fn evaluate<const GRADIENT: bool>(
        &self,
        (state, parameters): (&State, &[f64]),
        workspace: &mut Workspace,
        slopes: &mut Slopes,
        gradient: &mut [f64],
    ) -> f64 {
        let Workspace { cumulative, by_covariate, selected, risk_sets } = workspace;
        let effects = &state.effects;
        let mut total =
            self.moments.as_ref().map_or(0.0, |moments| moments.sum::<GRADIENT>(state, slopes));
        if let Some(partial) = &self.partial {
            total +=
                partial.evaluate::<GRADIENT>(effects.of(0), risk_sets, by_covariate, slopes.of(0));
        }
        if !(self.at_risk.is_empty() && self.brackets.is_empty()) {
            cumulative.prepare(state);
            selected.iter_mut().zip(&self.columns).for_each(|(b, &j)| *b = effects.values[j]);
            let coefficients: &[f64] =
                if effects.segments == 1 { selected } else { &effects.values };
            for spans in [(&self.at_risk, Term::Survived), (&self.brackets, Term::Failed)] {
                total += cumulative.sum::<GRADIENT>(
                    spans,
                    (coefficients, parameters),
                    effects.segments > 1,
                    gradient,
                );
            }
            if GRADIENT {
                vectorised!(simd => cumulative.collect(simd, state, &self.columns, slopes));
            }
        }
        if GRADIENT {
            // Raising a cell's centre by δ does what lowering its log hazard by δ/c does.
            for (index, cell) in state.cells.iter().enumerate() {
                let by_centre = -slopes.cells[index] / cell.power;
                slopes.add_effect(cell, by_centre, &self.anchors[index * effects.covariates..]);
            }
        }
        let Some(events) = &self.events else { return total };
        total
            + events.multipliers(parameters, gradient)
            + vectorised!(simd => events.sum::<_, GRADIENT>(simd, state, slopes, by_covariate))
    }
}
