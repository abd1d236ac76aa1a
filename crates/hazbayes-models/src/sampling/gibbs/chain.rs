//! One Gibbs sweep: event times, all coefficients together, each curve, and the baseline.

use hazbayes_mcmc::{
    Arms, Chain, CurveLikelihood, Langevin, LogDensity, ReversibleJump, Rng, add_scaled,
    log_gamma_draw, normal,
};

use super::Problem;
use super::conditionals::{BaselineCurve, EffectCurve};
use super::impute::Imputer;
use super::risk::{Risk, add_rate};
use super::shift::{Shift, ShiftSpace};
use crate::model::priors::jumping_baseline;
use crate::{Parameter, Sampler};

/// The warm-up iterations done and planned, during warm-up.
type Tuning = Option<(usize, usize)>;

pub(super) struct CurveChain<'a> {
    problem: &'a Problem<'a>,
    risk: Risk<'a>,
    /// By covariate: a constant coefficient, or the first level of a curve.
    firsts: Vec<f64>,
    curves: Vec<Option<ReversibleJump>>,
    baselines: Vec<ReversibleJump>,
    imputer: Imputer,
    shift: ShiftSpace,
    langevin: Langevin,
    /// Present under [`Sampler::Arms`].
    arms: Option<Arms>,
    proposed_risks: Vec<f64>,
    /// For ARMS: where each constant coefficient ended warm-up.
    typical: Vec<f64>,
}

impl<'a> CurveChain<'a> {
    pub(super) fn new(problem: &'a Problem<'a>, sampler: Sampler, rng: &mut Rng) -> Self {
        let Problem { structure, priors, table, anchors, rough_levels, .. } = problem;
        let (p, intervals) = (table.covariates.len(), structure.grid.intervals());
        let collapsed = priors.gamma_baseline.as_deref().filter(|_| sampler == Sampler::Auto);
        let firsts: Vec<f64> = (0..p).map(|_| 0.5 * normal(rng) / (p as f64).sqrt()).collect();
        let curve = |j| {
            priors
                .curve(structure, j)
                .map(|prior| ReversibleJump::new(prior, vec![firsts[j]; intervals]))
        };
        let baseline = |levels: &[f64]| {
            jumping_baseline(structure).map(|prior| ReversibleJump::new(prior, levels.to_vec()))
        };
        let mut chain = Self {
            problem,
            risk: Risk::new(table, anchors, collapsed),
            curves: (0..p).map(curve).collect(),
            baselines: rough_levels.chunks(intervals).filter_map(baseline).collect(),
            imputer: Imputer::new(structure.grid.intervals()),
            shift: ShiftSpace::new(table),
            langevin: Langevin::new(p),
            arms: (sampler == Sampler::Arms).then(Arms::default),
            proposed_risks: vec![0.0; table.cells.len()],
            typical: firsts.clone(),
            firsts,
        };
        let mut shift =
            Shift { risk: &mut chain.risk, space: &mut chain.shift, prior: &priors.coefficients };
        shift.log_density(&chain.firsts);
        shift.commit();
        chain.risk.levels.copy_from_slice(rough_levels);
        // A gamma baseline is the hazard at z = 0, which may be far from the mean subject's.
        if priors.gamma_baseline.is_some() {
            add_scaled(&mut chain.risk.levels, 1.0, &chain.risk.centres);
        }
        if table.brackets.is_empty() && chain.curves.iter().all(Option::is_none) {
            chain.risk.refresh(&mut chain.imputer, rng);
            chain.risk.is_rescaled = true;
        }
        chain
    }

    fn sweep(&mut self, tuning: Tuning, rng: &mut Rng) {
        self.risk.refresh(&mut self.imputer, rng);
        if !self.firsts.is_empty() {
            self.update_together(tuning, rng);
        }
        for (covariate, curve) in self.curves.iter_mut().enumerate() {
            let Some(curve) = curve else { continue };
            let likelihood = EffectCurve {
                risk: &mut self.risk,
                covariate,
                proposed_risks: &mut self.proposed_risks,
            };
            update_curve(curve, likelihood, self.arms.as_mut(), tuning, rng);
        }
        self.update_baseline(tuning, rng);
    }

    fn update_together(&mut self, tuning: Tuning, rng: &mut Rng) {
        for (j, curve) in self.curves.iter().enumerate() {
            if let Some(curve) = curve {
                (self.firsts[j], self.shift.precisions[j]) =
                    (curve.values()[0], curve.level_precision());
            }
        }
        self.shift.from.copy_from_slice(&self.firsts);
        let width = (1.0 + self.risk.counts.events.iter().sum::<f64>()).sqrt().recip();
        let (point, prior) = (&mut self.firsts, &self.problem.priors.coefficients);
        let mut shift = Shift { risk: &mut self.risk, space: &mut self.shift, prior };
        let moved = match (&mut self.arms, tuning) {
            (None, None) => self.langevin.step(point, &mut shift, rng),
            (None, Some(progress)) => self.langevin.warm_up(point, &mut shift, progress, rng),
            (Some(arms), _) => {
                for j in (0..point.len()).filter(|&j| self.curves[j].is_none()) {
                    let current = point[j];
                    let conditional = |value: f64| {
                        point[j] = value;
                        shift.log_density(point)
                    };
                    point[j] = arms.step(
                        current,
                        Arms::REAL_LINE,
                        (self.typical[j], 2.0 * width),
                        conditional,
                        rng,
                    );
                }
                if tuning.is_some() {
                    self.typical.copy_from_slice(point);
                }
                shift.log_density(point).is_finite()
            }
        };
        if moved {
            shift.commit();
            for (j, curve) in self.curves.iter_mut().enumerate() {
                curve
                    .iter_mut()
                    .for_each(|curve| curve.shift(|_| self.firsts[j] - self.shift.from[j]));
            }
        }
    }

    fn update_baseline(&mut self, tuning: Tuning, rng: &mut Rng) {
        let risk = &mut self.risk;
        if let Some(priors) = &self.problem.priors.gamma_baseline {
            for (cell, rows) in risk.table.cells.iter().enumerate() {
                let (shape, rate) = priors[rows.interval];
                let draw = log_gamma_draw(shape + risk.counts.events[cell], rng);
                risk.levels[cell] = draw - add_rate(risk.log_risks[cell], rate).0;
            }
        }
        for (index, curve) in self.baselines.iter_mut().enumerate() {
            let length = curve.values().len();
            let likelihood = BaselineCurve { risk, cells: index * length..(index + 1) * length };
            update_curve(curve, likelihood, self.arms.as_mut(), tuning, rng);
        }
    }

    fn coefficient(&self, covariate: usize, interval: usize) -> f64 {
        self.curves[covariate]
            .as_ref()
            .map_or(self.firsts[covariate], |curve| curve.values()[interval])
    }

    /// A quantity in the data's units.
    fn value(&self, parameter: Parameter) -> f64 {
        let Problem { structure, sds, reported_anchors, log_rate, .. } = self.problem;
        let curve = |j: usize| self.curves[j].as_ref().expect("only curves have pieces and steps");
        match parameter {
            Parameter::Coefficient(j) => self.firsts[j] / sds[j],
            Parameter::Level(j, k) => self.coefficient(j, k) / sds[j],
            Parameter::LogHazard(s, k) => {
                let cell = s * structure.grid.intervals() + k;
                let anchor = &reported_anchors[cell * sds.len()..][..sds.len()];
                let effect: f64 =
                    anchor.iter().enumerate().map(|(j, z)| self.coefficient(j, k) * z).sum();
                self.risk.levels[cell] + effect - self.risk.centres[cell] + log_rate
            }
            Parameter::StepVariance(j) => curve(j).variance() / sds[j].powi(2),
            Parameter::Pieces(j) => curve(j).pieces() as f64,
            Parameter::BaselinePieces(s) => self.baselines[s].pieces() as f64,
            _ => unreachable!("models with {parameter:?} have another sampler"),
        }
    }
}

fn update_curve(
    curve: &mut ReversibleJump,
    mut likelihood: impl CurveLikelihood,
    arms: Option<&mut Arms>,
    tuning: Tuning,
    rng: &mut Rng,
) {
    let accepted = match arms {
        None => curve.step(&mut likelihood, rng),
        Some(arms) => curve.step_singly(&mut likelihood, arms, rng),
    };
    if let Some(progress) = tuning {
        curve.tune(accepted, progress);
    }
}

impl Chain for CurveChain<'_> {
    fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        self.sweep(Some((done, total)), rng);
    }

    fn step(&mut self, rng: &mut Rng) {
        self.sweep(None, rng);
    }

    fn record(&mut self, draw: &mut [f64]) {
        for (slot, &parameter) in draw.iter_mut().zip(&self.problem.parameters) {
            *slot = self.value(parameter);
        }
    }

    fn cost(&self) -> f64 {
        let (table, curves) =
            (&self.problem.table, self.curves.iter().flatten().count() + self.baselines.len());
        let imputing: usize = table.brackets.iter().map(|b| 15 * b.count + 8 * b.cells.len()).sum();
        let passes = (3 + 3 * curves) * 5 * table.known.exposure.len();
        (imputing + passes + (200 + 300 * curves) * table.cells.len()) as f64
    }
}
