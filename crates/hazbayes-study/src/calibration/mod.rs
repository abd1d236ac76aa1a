//! Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018).
//!
//! If parameters are drawn from the prior and data from the model, each parameter's rank among
//! draws from the posterior is uniform. Everything but the parameters and the event times is fixed
//! first, prior scales included, and the `all` constraint keeps the prior's support free of the
//! outcomes.

mod causes;
mod prior;
mod setting;
mod terms;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hazbayes::{Error, Monitor, Progress};
use hazbayes_data::{Dataset, Effect, Observation};
use hazbayes_mcmc::{Rng, derive_seed, stream};
use hazbayes_models::{
    BaselinePrior, CoefficientPrior, Constraint, Model, ModelSpec, PiecesPrior, Posterior, Power,
    Priors, Sampler, Sampling, StepPrior, Structure, row_log_likelihood,
};
use rand::RngExt;
use rayon::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF};

pub use self::setting::Scheme;
use self::setting::Setting;
pub use self::terms::Term;

/// A rank is taken among every eighth of these draws.
const DRAWS: usize = 120;
const SPACING: usize = 8;
/// Chains are thinned more until every quantity has this bulk effective sample size.
const ENOUGH_ESS: f64 = 20.0;
const THINNINGS: [usize; 4] = [1, 6, 36, 216];

/// Which model is calibrated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Constant effects.
    BoxCox(Power),
    /// The first effect is of this kind and the second constant.
    Curve(Effect),
    /// Both effects are dynamic, and the default baseline has its own jumps.
    Jumps,
    /// Two causes: one whose first effect is of this kind, and one with constant effects at γ = ½.
    Competing(Effect),
    /// A further term or prior, at this γ.
    With(Term, Power),
}

/// A mistake made on purpose, to show that the check can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Fits as if nobody entered late, which drops the truncation term.
    NoTruncation,
    /// Lowers the shape of a gamma baseline prior by 1, which drops the Jacobian of `ln λ`.
    NoJacobian,
    /// Fits each competing cause alone, with the other's events censored.
    NoRivals,
}

/// One combination to calibrate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The model.
    pub family: Family,
    /// Explicit priors in place of the defaults.
    pub explicit_priors: bool,
    /// How events are observed.
    pub scheme: Scheme,
    /// The sampler.
    pub sampler: Sampler,
    /// A deliberate mistake.
    pub fault: Option<Fault>,
}

/// One quantity's ranks, scaled and jittered so as to be uniform on `(0, 1)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranks {
    /// The quantity.
    pub name: String,
    /// One for each simulation.
    pub values: Vec<f64>,
}

impl Ranks {
    /// The p-value of Neyman's smooth test of uniformity, whose four terms respond to a wrong
    /// location, spread, skew and tails.
    pub fn p_value(&self) -> f64 {
        let mut sums = [0.0; 4];
        for x in self.values.iter().map(|u| 2.0 * u - 1.0) {
            let (mut before, mut legendre) = (1.0, x);
            for (sum, degree) in sums.iter_mut().zip([1.0f64, 2.0, 3.0, 4.0]) {
                *sum += (2.0 * degree + 1.0).sqrt() * legendre;
                (before, legendre) = (
                    legendre,
                    ((2.0 * degree + 1.0) * x * legendre - degree * before) / (degree + 1.0),
                );
            }
        }
        let statistic = sums.iter().map(|sum| sum * sum).sum::<f64>() / self.values.len() as f64;
        ChiSquared::new(4.0).expect("4 is positive").sf(statistic)
    }
}

impl Calibration {
    /// Ranks every parameter and the log-likelihood, on rayon's current pool. Also returns how many
    /// simulations were still poorly mixed at the most thinning; they are included.
    pub fn run(
        &self,
        simulations: usize,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<(Vec<Ranks>, usize), Error> {
        let families = match self.family {
            Family::Competing(effect) => causes::families(effect).to_vec(),
            family => vec![family],
        };
        let setting = |family| {
            let term = if let Family::With(term, _) = family { Some(term) } else { None };
            Setting::new(self.scheme, Self { family, ..*self }.spec(), term, &mut stream(seed, &[]))
        };
        let settings = families.into_iter().map(setting).collect::<Result<Vec<_>, _>>()?;
        let done = AtomicUsize::new(0);
        let simulate = |simulation: usize| {
            let seed = derive_seed(seed, &[simulation as u64]);
            let ranks = match &settings[..] {
                [setting] => self.simulate(setting, seed),
                _ => self.simulate_causes(&settings, seed),
            };
            monitor
                .progress(Progress { done: done.fetch_add(1, Relaxed) + 1, planned: simulations });
            ranks
        };
        let all: Vec<(Vec<f64>, bool)> =
            (0..simulations).into_par_iter().map(simulate).collect::<Result<_, _>>()?;
        let names = settings.iter().zip(["", "Rival"]).flat_map(|(setting, cause)| {
            setting.structure.parameters().into_iter().map(move |own| format!("{cause}{own:?}"))
        });
        let ranks = names
            .chain((settings.len() == 1).then(|| "LogLikelihood".into()))
            .enumerate()
            .map(|(column, name)| Ranks {
                name,
                values: all.iter().map(|simulation| simulation.0[column]).collect(),
            });
        Ok((ranks.collect(), all.iter().filter(|simulation| !simulation.1).count()))
    }

    fn spec(&self) -> ModelSpec {
        let mut priors = Priors::default();
        if self.explicit_priors {
            priors.baseline = BaselinePrior::Gamma { shape: 2.0, rate: 2.0 };
            priors.coefficients = CoefficientPrior::Normal { mean: 0.2, sd: 0.7 };
            priors.step = StepPrior::InverseGamma { shape: 3.0, scale: 1.0 };
            (priors.a0, priors.pieces) = (2.0, PiecesPrior::Uniform);
        } else if self.family == Family::Jumps {
            priors.baseline = BaselinePrior::Jumps;
        }
        let (gamma, effects) = match self.family {
            Family::BoxCox(gamma) | Family::With(_, gamma) => (gamma, Vec::new()),
            Family::Curve(effect) | Family::Competing(effect) => (Power::default(), vec![effect]),
            Family::Jumps => (Power::default(), vec![Effect::Dynamic; 2]),
        };
        let constraint = Constraint::All;
        let mut spec = ModelSpec { gamma, effects, constraint, priors, ..ModelSpec::default() };
        if let Family::With(term, _) = self.family {
            term.add_to_spec(&mut spec);
        }
        spec
    }

    /// The scaled ranks of one simulation, and whether its chain mixed well enough.
    fn simulate(&self, setting: &Setting, seed: u64) -> Result<(Vec<f64>, bool), Error> {
        let rng = &mut stream(seed, &[0]);
        let truth = prior::draw(setting, rng)?;
        let data = setting.simulate(&truth, rng)?;
        let (posterior, mixed) = self.fit(&data, setting, derive_seed(seed, &[1]))?;
        let kept = || (SPACING - 1..DRAWS).step_by(SPACING);
        let parameters = (0..truth.draws().width()).map(|column| {
            (
                truth.draws().column(column)[0],
                kept().map(|draw| posterior.draws().column(column)[draw]).collect(),
            )
        });
        let likelihood = (
            log_likelihood(&truth, 0, &data),
            kept().map(|draw| log_likelihood(&posterior, draw, &data)).collect(),
        );
        Ok((
            parameters
                .chain([likelihood])
                .map(|(truth, draws)| scaled_rank(truth, draws, rng))
                .collect(),
            mixed,
        ))
    }

    fn fit(
        &self,
        data: &Dataset,
        setting: &Setting,
        seed: u64,
    ) -> Result<(Posterior, bool), Error> {
        let (mut data, mut structure) = (data.clone(), setting.structure.clone());
        match (self.fault, &mut structure.spec.priors.baseline) {
            (Some(Fault::NoTruncation), _) => {
                let from_zero =
                    |row: &Observation| Observation::interval(0.0, row.left(), row.right());
                data = setting.with_rows(data.observations().iter().flat_map(from_zero).collect());
            }
            (Some(Fault::NoJacobian), BaselinePrior::Gamma { shape, .. }) => *shape -= 1.0,
            _ => {}
        }
        let model = Model::with_structure(&data, structure)?;
        let mut last = None;
        for thin in THINNINGS {
            let sampling = Sampling {
                sampler: self.sampler,
                chains: 1,
                draws: Some(DRAWS),
                thin,
                seed,
                ..Sampling::default()
            };
            let posterior = model.sample(&sampling, &())?;
            if posterior
                .summaries()
                .iter()
                .all(|summary| summary.ess_bulk >= ENOUGH_ESS || is_rare_count(summary))
            {
                return Ok((posterior, true));
            }
            last = Some(posterior);
        }
        Ok((last.expect("there is a thinning"), false))
    }
}

/// A count of pieces that never moved, as it need not.
fn is_rare_count(summary: &hazbayes_mcmc::Summary) -> bool {
    summary.sd == 0.0 && summary.mean.fract() == 0.0
}

fn log_likelihood(posterior: &Posterior, draw: usize, data: &Dataset) -> f64 {
    let Structure { grid, .. } = posterior.structure();
    let row = |(i, row)| {
        row_log_likelihood(row, grid, |k| setting::log_hazard(posterior, draw, data, i, k))
    };
    data.observations().iter().enumerate().map(row).sum()
}

/// Ties are broken at random.
fn scaled_rank(truth: f64, draws: Vec<f64>, rng: &mut Rng) -> f64 {
    let count = |holds: fn(&f64, &f64) -> bool| {
        draws.iter().filter(|draw| holds(draw, &truth)).count() as f64
    };
    (count(f64::lt) + rng.random::<f64>() * (count(f64::eq) + 1.0)) / (draws.len() + 1) as f64
}
