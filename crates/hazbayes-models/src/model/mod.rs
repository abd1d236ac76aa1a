//! A model joined to its data: its scales, its priors, and its terms.

mod coefficients;
pub(crate) mod counts;
mod groups;
mod horseshoe;
mod levels;
pub(crate) mod priors;
mod scales;
mod steps;
mod terms;

use hazbayes_data::{Dataset, Effect, Grid};
use hazbayes_mcmc::Monitor;

pub(crate) use self::coefficients::{CoefficientPriors, Explicit};
pub use self::groups::MAX_LEVEL_EFFECTS;
use self::priors::ScaledPriors;
pub use self::scales::{GroupScales, Scales};
pub(crate) use self::terms::Terms;
use crate::error::require;
use crate::likelihood::Patterns;
use crate::{
    BaselinePrior, ModelError, ModelSpec, Posterior, Power, Sampling, StepPrior, Structure,
    conditions_on_strata, constraint, sampling,
};

/// The most cells, that is strata × intervals, of one model.
pub const MAX_CELLS: usize = 20_000;
/// Beyond each of these numbers of intervals, default curves change only at cuts that lie at least
/// this share of the follow-up apart.
const KNOT_SPACINGS: [(usize, f64); 2] = [(20, 1.0 / 140.0), (65, 1.0 / 48.0)];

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
        let conditional = conditions_on_strata(data, &spec);
        let strata = if conditional { 1 } else { data.stratum_count() };
        let cells = strata * grid.intervals();
        require(
            cells <= MAX_CELLS,
            format!("strata × intervals is {cells}, above the limit of {MAX_CELLS}; use fewer"),
        )?;
        let scales = Scales::measure(data, &grid, strata, spec.gamma == Power::Fixed(0.0))?;
        Self::with_structure(data, Structure { spec, grid, scales, conditional })
    }

    /// A model whose priors rest on scales fixed beforehand, as a calibration study needs.
    pub fn with_structure(data: &'a Dataset, structure: Structure) -> Result<Self, ModelError> {
        let Structure { spec, grid, scales, conditional } = &structure;
        scales.validate(grid)?;
        spec.validate(scales.covariates())?;
        let groups = data.groupings().iter().map(|term| (term.level_count(), term.effects()));
        require(
            scales.covariates() == data.covariates().len()
                && if *conditional {
                    conditions_on_strata(data, spec)
                } else {
                    scales.strata() == data.stratum_count()
                }
                && groups.eq(scales.groups.iter().map(|term| (term.levels, term.effects()))),
            "the scales were measured on other covariates, strata or groups",
        )?;
        require(
            scales.groups.iter().all(|term| term.effects() <= MAX_LEVEL_EFFECTS),
            format!(
                "a group term may have at most {MAX_LEVEL_EFFECTS} effects, counting its intercept"
            ),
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
        sampling::sample(self, sampling, monitor)
    }

    /// When γ is estimated, the probability that its prior, once truncated to where the hazard is
    /// positive, gives to each of `bins` equal parts of `[0, 1]`. It is found by simulation, which
    /// does not cover Student-t or horseshoe priors, or a mixture of explicit and default ones.
    pub fn induced_gamma_prior(&self, bins: usize, seed: u64) -> Option<Vec<f64>> {
        (self.structure.spec.gamma == Power::Estimate && bins > 0).then_some(())?;
        constraint::induced_gamma_prior(
            self,
            &Patterns::new(self.data, &self.structure),
            bins,
            seed,
        )
    }
}

impl Structure {
    /// The log hazards that are sampled: strata × intervals, unless they are conditioned away.
    pub(crate) fn cells(&self) -> usize {
        if self.conditional { 0 } else { self.scales.strata() * self.grid.intervals() }
    }

    /// Each coefficient's SD under the default prior at γ = 0, whatever prior it has.
    pub fn default_coefficient_sds(&self) -> Result<Vec<f64>, ModelError> {
        let variances = CoefficientPriors::new(self)?.variances.into_iter();
        Ok(variances.enumerate().map(|(j, variance)| variance.sqrt() / self.scales.sd(j)).collect())
    }

    /// The intervals at whose start a curve may change; none if every effect is constant.
    ///
    /// On a coarse grid, or under explicit priors on steps or the baseline, that is all but the
    /// first. A fine grid serves the baseline, and has more cuts than any curve could use.
    pub fn knots(&self) -> Vec<usize> {
        let Self { spec, grid, scales, .. } = self;
        if spec.effects.iter().all(|&effect| effect == Effect::Constant) {
            return Vec::new();
        }
        let is_default =
            spec.priors.step == StepPrior::Scaled && spec.priors.baseline == BaselinePrior::Smooth;
        let spacing = KNOT_SPACINGS.iter().rfind(|limit| is_default && grid.intervals() > limit.0);
        let (spacing, mut since) = (spacing.map_or(0.0, |limit| limit.1), 0.0);
        let is_knot = |k: &usize| {
            since += scales.step_shares[k - 1];
            (since >= spacing).then(|| since = 0.0).is_some()
        };
        (1..grid.intervals()).filter(is_knot).collect()
    }
}
