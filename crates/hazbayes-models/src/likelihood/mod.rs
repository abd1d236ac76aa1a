//! The likelihood. [`plain`] states it; the rest of this folder arranges the data once so that it
//! and its gradient are quick to compute, for every γ, kind of term and observation scheme.

mod anchors;
mod cumulative;
mod events;
mod factor;
mod memory;
mod moments;
mod partial;
mod patterns;
mod plain;
mod ranges;
mod rivals;
mod spans;
mod state;
mod taylor;
#[cfg(test)]
mod tests;

use fearless_simd::prelude::*;
use hazbayes_mcmc::quantile;

pub(crate) use self::anchors::Anchors;
use self::cumulative::{Cumulative, Term, whole_exponent};
use self::events::Events;
pub(crate) use self::factor::Factor;
pub(crate) use self::memory::Memory;
use self::moments::Moments;
pub use self::partial::conditions_on_strata;
use self::partial::{Partial, RiskSets};
pub(crate) use self::patterns::{Patterns, Row};
pub use self::plain::{row_log_likelihood, shift_log_hazard};
pub(crate) use self::ranges::{Cause, Ranges};
pub(crate) use self::rivals::{Rivals, Snapshot};
use self::spans::Spans;
pub(crate) use self::spans::{Gathered, GroupEffect};
pub(crate) use self::state::{Cell, Effects, Slopes, State};
use self::taylor::{Job, Taylor};
use crate::Scales;
use crate::simd::{Lanes, linear_predictor, vectorised};

/// In judging what an evaluation costs, a block's series are worth this many cells.
const TYPICAL_SERIES: f64 = 6.0;
/// The share of blocks that may be too low for a series, and how far the lowest predictor goes from
/// its value at the mode, times the root of the events.
const LOW_BLOCKS: f64 = 0.002;
const PREDICTOR_WANDER: f64 = 5.0;

/// The data, arranged once and shared by all chains.
#[derive(Debug)]
pub(crate) struct Likelihood {
    pub(crate) anchors: Anchors,
    /// The covariates that spans hold a column of.
    columns: Vec<usize>,
    /// Each cell's width, if the time at risk has a [`Taylor`] series.
    widths: Option<Vec<f64>>,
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
    risk_sets: RiskSets,
    /// What stands for the time at risk, wherever it can.
    taylor: Option<Taylor>,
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
            cumulative: Cumulative::new(&widths, effects, &patterns.columns, gamma == Some(0.0)),
            by_covariate: vec![Lanes::default(); p],
            risk_sets: partial.as_ref().map(Partial::risk_sets).unwrap_or_default(),
            taylor: None,
        };
        let has_series = gamma == Some(0.0)
            && effects.edges.len() == 2
            && gathered.groups.is_empty()
            && patterns.factors.is_empty()
            && !at_risk.is_empty();
        Self {
            anchors: Anchors::new(anchors, p, intervals),
            columns: patterns.columns.clone(),
            widths: has_series.then_some(widths),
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

    /// Makes about so many evaluations near `state` cheaper, if that is possible.
    pub(crate) fn expect(
        &self,
        evaluations: usize,
        (state, scales): (&State, &Scales),
        workspace: &mut Workspace,
    ) {
        if state.gamma > 0.0 && state.effects.edges.len() == 2 {
            let low = self.low_predictor(state.effects.of(0));
            workspace.cumulative.expect(low - PREDICTOR_WANDER / scales.events.sqrt());
        }
        let Some(widths) = self.widths.clone() else { return };
        let job = Job {
            spans: &self.at_risk,
            widths,
            intervals: state.effects.intervals(),
            spread: scales.correlation(&self.columns),
            events: scales.events,
            work: (evaluations as f64, self.cost_of(Term::Survived, Some(0.0), 0.0)),
        };
        workspace.taylor = Taylor::new(job, state.effects.of(0));
    }

    /// A linear predictor that few blocks go below.
    fn low_predictor(&self, coefficients: &[f64]) -> f64 {
        let (blocks, mut lows) = (self.at_risk.blocks().chain(self.brackets.blocks()), vec![0.0]);
        vectorised!(simd => for block in blocks {
            lows.push(linear_predictor(simd, coefficients, block.covariates).reduce_min());
        });
        quantile(&mut lows, LOW_BLOCKS)
    }

    fn cost_of(&self, term: Term, gamma: Option<f64>, segment_share: f64) -> f64 {
        let (spans, for_a_term) =
            if term == Term::Survived { (&self.at_risk, 4.0) } else { (&self.brackets, 16.0) };
        let for_a_cell = match gamma {
            Some(0.0) => 0.0,
            _ => gamma.and_then(whole_exponent).map_or(8.0, |count| 1.0 + 0.3 * f64::from(count)),
        };
        let [blocks, cells, ragged] = spans.size();
        blocks * (for_a_term + self.cost_of_a_segment())
            + ragged
            + (cells.min(ragged + TYPICAL_SERIES * blocks)) * for_a_cell
            + cells * segment_share * self.cost_of_a_segment()
    }

    fn cost_of_a_segment(&self) -> f64 {
        8.0 + 0.6 * self.columns.len() as f64
    }

    /// Roughly the arithmetic of one evaluation, in nanoseconds, if this share of the cuts end a
    /// segment.
    pub(crate) fn cost(
        &self,
        workspace: &Workspace,
        gamma: Option<f64>,
        segment_share: f64,
    ) -> f64 {
        let (p, for_a_segment) = (self.columns.len(), self.cost_of_a_segment());
        let mut spans =
            [Term::Survived, Term::Failed].map(|term| self.cost_of(term, gamma, segment_share));
        spans[0] = workspace.taylor.as_ref().map_or(spans[0], Taylor::cost);
        let events = self.events.as_ref().map_or(0, |events| events.blocks(p));
        let partial =
            self.partial.as_ref().map_or(0.0, |partial| partial.blocks() * (60.0 + for_a_segment));
        let cells = self.events.as_ref().map_or(0, Events::cells);
        spans[0] + spans[1] + 3.0 * cells as f64 + events as f64 * (for_a_segment - 6.0) + partial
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
        let Workspace { cumulative, by_covariate, risk_sets, taylor } = workspace;
        let effects = &state.effects;
        let mut total =
            self.moments.as_ref().map_or(0.0, |moments| moments.sum::<GRADIENT>(state, slopes));
        if let Some(partial) = &self.partial {
            total +=
                partial.evaluate::<GRADIENT>(effects.of(0), risk_sets, by_covariate, slopes.of(0));
        }
        let by_series = taylor.as_mut().and_then(|series| series.sum::<GRADIENT>(state, slopes));
        total += by_series.unwrap_or(0.0);
        let spans = [(&self.at_risk, Term::Survived), (&self.brackets, Term::Failed)];
        let spans = &spans[usize::from(by_series.is_some())..];
        if spans.iter().any(|(spans, _)| !spans.is_empty()) {
            total += cumulative.sum::<GRADIENT>(spans, (state, parameters), slopes, gradient);
        }
        if GRADIENT {
            self.anchors.add_slopes(state, slopes);
        }
        let Some(events) = &self.events else { return total };
        total
            + events.multipliers(parameters, gradient)
            + vectorised!(simd => events.sum::<_, GRADIENT>(simd, state, slopes, by_covariate))
    }
}
