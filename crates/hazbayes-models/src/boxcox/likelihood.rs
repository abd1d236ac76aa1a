//! The fast form of the observation likelihood for constant effects.

use hazbayes_mcmc::add_scaled;

use super::cumulative::{Cumulative, Term};
use super::events::Events;
use super::moments::Moments;
use super::spans::Spans;
use super::state::{Slopes, State};
use crate::patterns::Patterns;
use crate::simd::{Lanes, vectorised};

/// The data, arranged once and shared by all chains.
#[derive(Debug)]
pub(super) struct Likelihood {
    /// Each cell's anchor, one after another.
    pub(super) anchors: Vec<f64>,
    events: Events,
    /// Time at risk is in one of these two.
    at_risk: Spans,
    moments: Option<Moments>,
    brackets: Spans,
    blank: Workspace,
}

/// One chain's scratch space.
#[derive(Clone, Debug)]
pub(super) struct Workspace {
    cumulative: Cumulative,
    by_covariate: Vec<Lanes>,
}

impl Likelihood {
    /// `gamma` is `None` when it will vary.
    pub(super) fn new(patterns: &Patterns, gamma: Option<f64>) -> Self {
        let (p, intervals) = (patterns.covariates(), patterns.grid.intervals());
        let last_start = patterns.grid.start(intervals - 1);
        let width = |cell: usize| patterns.exposure(cell % intervals, 0.0, last_start);
        let widths: Vec<f64> = (0..patterns.cells()).map(width).collect();
        let mut at_risk = Spans::at_risk(patterns);
        let moments = matches!(gamma, Some(0.5 | 1.0))
            .then(|| Moments::new(&std::mem::take(&mut at_risk), &widths, p));
        let anchors = patterns.anchors();
        Self {
            events: Events::new(patterns, &anchors, gamma == Some(0.0)),
            anchors,
            at_risk,
            moments,
            brackets: Spans::brackets(patterns),
            blank: Workspace {
                cumulative: Cumulative::new(&widths, intervals, p),
                by_covariate: vec![Lanes::default(); p],
            },
        }
    }

    pub(super) fn workspace(&self) -> Workspace {
        self.blank.clone()
    }

    /// The log-likelihood of a state that meets the constraint. With `GRADIENT`, also overwrites
    /// `slopes`.
    pub(super) fn evaluate<const GRADIENT: bool>(
        &self,
        state: &State,
        workspace: &mut Workspace,
        slopes: &mut Slopes,
    ) -> f64 {
        let Workspace { cumulative, by_covariate } = workspace;
        let b = state.coefficients.as_slice();
        if GRADIENT {
            slopes.cells.fill(0.0);
            slopes.coefficients.fill(0.0);
        }
        let mut total =
            self.moments.as_ref().map_or(0.0, |moments| moments.sum::<GRADIENT>(state, slopes));
        if self.at_risk.blocks.len() + self.brackets.blocks.len() > 0 {
            cumulative.prepare(state);
            vectorised!(simd => {
                for (spans, term) in [(&self.at_risk, Term::Survived), (&self.brackets, Term::Failed)] {
                    total += cumulative.sum::<_, GRADIENT>(simd, spans, term, b);
                }
                if GRADIENT {
                    cumulative.collect(simd, slopes);
                }
            });
        }
        if GRADIENT {
            // Raising a cell's centre by δ does what lowering its log hazard by δ/c does.
            for (index, cell) in state.cells.iter().enumerate() {
                let by_centre = -slopes.cells[index] / cell.power;
                add_scaled(slopes.coefficients, by_centre, &self.anchors[index * b.len()..]);
            }
        }
        total
            + vectorised!(simd => self.events.sum::<_, GRADIENT>(simd, state, slopes, by_covariate))
    }
}
