//! A model joined to its data, ready to sample.

use hazbayes_data::{Dataset, Grid};
use hazbayes_mcmc::Monitor;

use crate::error::require;
use crate::{ModelError, ModelSpec, Posterior, Sampling, Scales, Structure};

/// The most cells, that is strata × intervals, of one model.
pub const MAX_CELLS: usize = 10_000;

/// A checked model of a data set.
#[derive(Clone, Debug)]
pub struct Model<'a> {
    pub(crate) data: &'a Dataset,
    pub(crate) structure: Structure,
}

impl<'a> Model<'a> {
    /// A model whose default priors are scaled to these data.
    pub fn new(data: &'a Dataset, grid: Grid, spec: ModelSpec) -> Result<Self, ModelError> {
        let cells = data.stratum_count() * grid.intervals();
        require(
            cells <= MAX_CELLS,
            format!("strata × intervals is {cells}, above the limit of {MAX_CELLS}; use fewer"),
        )?;
        let scales = Scales::new(data, &grid)?;
        Self::with_structure(data, Structure { spec, grid, scales })
    }

    /// A model whose priors rest on scales fixed beforehand, as a calibration study needs.
    pub fn with_structure(data: &'a Dataset, structure: Structure) -> Result<Self, ModelError> {
        let Structure { spec, grid, scales } = &structure;
        scales.validate(grid)?;
        spec.validate(scales.covariates())?;
        require(
            scales.covariates() == data.covariates().len()
                && scales.strata() == data.stratum_count(),
            "the scales were measured on other covariates or strata",
        )?;
        Ok(Self { data, structure })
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
        let _ = (sampling, monitor, self.data);
        Err(ModelError::Invalid("no sampler yet".into()))
    }

    /// When γ is estimated, the probability that its prior, once truncated to where the hazard is
    /// positive, gives to each of `bins` equal parts of `[0, 1]`.
    pub fn induced_gamma_prior(&self, bins: usize, seed: u64) -> Option<Vec<f64>> {
        let _ = (bins, seed);
        None
    }
}
