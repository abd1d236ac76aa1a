//! A model joined to its data, ready to sample.

use hazbayes_data::{Dataset, Grid};
use hazbayes_mcmc::{Chain, Length, Monitor, Rng, Run, RunError, RunSettings, run_chains};

use crate::error::require;
use crate::patterns::Patterns;
use crate::priors::ScaledPriors;
use crate::{
    MAX_CHAINS, MAX_ITERATIONS, ModelError, ModelSpec, Posterior, Power, Sampling, Scales,
    Structure, boxcox, curves,
};

/// The most cells, that is strata × intervals, of one model.
pub const MAX_CELLS: usize = 10_000;

/// A checked model of a data set.
#[derive(Clone, Debug)]
pub struct Model<'a> {
    pub(crate) data: &'a Dataset,
    pub(crate) structure: Structure,
    pub(crate) priors: ScaledPriors,
}

impl<'a> Model<'a> {
    /// A model whose default priors are scaled to these data.
    pub fn new(data: &'a Dataset, grid: Grid, spec: ModelSpec) -> Result<Self, ModelError> {
        let cells = data.stratum_count() * grid.intervals();
        require(
            cells <= MAX_CELLS,
            format!("strata × intervals is {cells}, above the limit of {MAX_CELLS}; use fewer"),
        )?;
        let mut scales = Scales::new(data, &grid)?;
        if spec.gamma == Power::Fixed(0.0) && scales.small_strata {
            scales.pool_anchors(data, &grid);
        }
        Self::with_structure(data, Structure::new(spec, grid, scales))
    }

    /// A model whose priors rest on scales fixed beforehand, as a calibration study needs.
    pub fn with_structure(data: &'a Dataset, structure: Structure) -> Result<Self, ModelError> {
        let Structure { spec, grid, scales, .. } = &structure;
        scales.validate(grid)?;
        spec.validate(scales.covariates())?;
        require(
            scales.covariates() == data.covariates().len()
                && scales.strata() == data.stratum_count(),
            "the scales were measured on other covariates or strata",
        )?;
        require(
            data.offsets().is_none()
                && data.groupings().is_empty()
                && spec.smooths.is_empty()
                && spec.priors.single_coefficients.is_empty(),
            "the samplers do not take offsets, groups, smooths or single priors",
        )?;
        Ok(Self { data, priors: ScaledPriors::new(&structure)?, structure })
    }

    /// The model without its data.
    pub fn structure(&self) -> &Structure {
        &self.structure
    }

    /// Samples the posterior on rayon's current pool.
    pub fn sample(
        &self,
        sampling: &Sampling,
        monitor: &dyn Monitor,
    ) -> Result<Posterior, ModelError> {
        require(
            sampling.chains <= MAX_CHAINS,
            format!("there may be at most {MAX_CHAINS} chains"),
        )?;
        run_settings(sampling, 0).validate(self.structure.parameters().len())?;
        let patterns = Patterns::new(self.data, &self.structure);
        let table = match self.structure.spec.has_curves() {
            true => Some(curves::Table::new(&patterns)?),
            false if self.gains_from_conjugacy(&patterns) => curves::Table::new(&patterns).ok(),
            false => None,
        };
        let run = match table {
            Some(table) => curves::sample(self, patterns, table, sampling, monitor)?,
            None => boxcox::sample(self, patterns, sampling, monitor)?,
        };
        Ok(Posterior::new(self.structure.clone(), run.draws, run.summaries))
    }

    /// Whether some log hazard is too far from normal for a Laplace approximation, while gamma
    /// priors at γ = 0 let it be drawn exactly.
    fn gains_from_conjugacy(&self, patterns: &Patterns) -> bool {
        // Bracketed events say far less about any one interval than their number suggests.
        let enough =
            if self.data.observations().iter().any(|row| row.is_bracketed()) { 50.0 } else { 3.0 };
        self.priors.gamma_baseline.as_ref().is_some_and(|priors| {
            let is_sparse = |(count, prior): (&(f64, f64), &(f64, f64))| count.0 + prior.0 < enough;
            self.structure.spec.is_conjugate()
                && patterns.rough_counts().iter().zip(priors.iter().cycle()).any(is_sparse)
        })
    }

    /// Runs chains that record [`Structure::parameters`], with `warmup` unless the user set it.
    pub(crate) fn run<C: Chain>(
        &self,
        start: impl Fn(&mut Rng) -> C + Sync,
        warmup: usize,
        sampling: &Sampling,
        monitor: &dyn Monitor,
    ) -> Result<Run, RunError> {
        let checks: Vec<_> =
            self.structure.parameters().into_iter().map(|p| self.structure.check(p)).collect();
        run_chains(start, &checks, &run_settings(sampling, warmup), monitor)
    }

    /// When γ is estimated, the probability that its prior, once truncated to where the hazard is
    /// positive, gives to each of `bins` equal parts of `[0, 1]`. It is found by simulation.
    pub fn induced_gamma_prior(&self, bins: usize, seed: u64) -> Option<Vec<f64>> {
        (self.structure.spec.gamma == Power::Estimate && bins > 0).then_some(())?;
        let patterns = Patterns::new(self.data, &self.structure);
        boxcox::induced_gamma_prior(&self.structure, &self.priors, &patterns, bins, seed)
    }
}

fn run_settings(sampling: &Sampling, warmup: usize) -> RunSettings {
    RunSettings {
        chains: sampling.chains,
        warmup: sampling.warmup.unwrap_or(warmup),
        length: match sampling.draws {
            Some(draws) => Length::Fixed { draws, thin: sampling.thin },
            None => Length::UntilConverged { cap: MAX_ITERATIONS },
        },
        seed: sampling.seed,
    }
}
