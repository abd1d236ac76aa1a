//! The checks that a [`ModelSpec`] must pass.

use hazbayes_data::Effect;

use crate::error::require;
use crate::{BaselinePrior, CoefficientPrior, ModelError, ModelSpec, Power, SdPrior, StepPrior};

impl ModelSpec {
    /// Checks the model for data with this many covariates.
    pub fn validate(&self, covariates: usize) -> Result<(), ModelError> {
        let priors = &self.priors;
        match self.gamma {
            Power::Fixed(gamma) => require(
                (0.0..=1.0).contains(&gamma),
                format!("gamma must be from 0 to 1, not {gamma}"),
            )?,
            Power::Estimate => require(
                covariates > 0,
                "gamma cannot be estimated without a covariate: every gamma gives the same model",
            )?,
        }
        require(
            self.effects.len().max(priors.coefficient_bounds.len()) <= covariates,
            "there are more effects or bounds than covariates",
        )?;
        if self.has_curves() {
            require(
                self.gamma == Power::Fixed(0.0) || priors.baseline != BaselinePrior::Jumps,
                "a baseline with jumps needs gamma = 0; set gamma to 0 or use the smooth baseline",
            )?;
            require(
                !self.has_bounds(),
                "bounds need constant effects and a baseline without jumps",
            )?;
        }
        for bounds in priors.coefficient_bounds.iter().chain([&priors.baseline_bounds]) {
            let finite = bounds.lower.iter().chain(&bounds.upper).all(|end| end.is_finite());
            let (lower, upper) = bounds.ends();
            require(
                finite && lower < upper,
                "a lower bound must be a number below its upper bound",
            )?;
        }
        let (floor, ceiling) = priors.baseline_bounds.ends();
        require(
            ceiling > 0.0 && (floor >= 0.0 || floor.is_infinite()),
            "bounds on the baseline hazard must be positive",
        )?;
        if let Some(chosen) = priors.conditional_marginal {
            require(chosen < covariates, "the conditional-marginal prior names no covariate")?;
            require(
                matches!(priors.coefficients, CoefficientPrior::Normal { .. })
                    && priors
                        .single_coefficients
                        .iter()
                        .flatten()
                        .all(|own| matches!(own, CoefficientPrior::Normal { .. }))
                    && !matches!(priors.baseline, BaselinePrior::Smooth | BaselinePrior::Jumps)
                    && self.gamma != Power::Estimate
                    && !self.has_curves(),
                "the conditional-marginal prior needs a fixed gamma, constant effects, a normal prior on the \
                 coefficients and a gamma prior on the baseline",
            )?;
        }
        self.validate_terms(covariates)?;
        self.validate_numbers()
    }

    fn validate_terms(&self, covariates: usize) -> Result<(), ModelError> {
        let (priors, mut end) = (&self.priors, 0);
        for basis in &self.smooths {
            require(
                end <= basis.start
                    && basis.start < basis.end
                    && basis.end <= covariates
                    && basis.clone().all(|j| self.effect(j) == Effect::Constant),
                "each smooth needs its own run of covariates, in order and constant in time",
            )?;
            end = basis.end;
        }
        require(
            priors.single_coefficients.len() <= covariates
                && priors.smooth_sds.len() <= self.smooths.len(),
            "there are more priors than covariates or smooths",
        )?;
        for (j, own) in priors.single_coefficients.iter().enumerate() {
            require(
                own.is_none() || self.coefficient_prior(j).is_some(),
                "a curve or a smooth's basis cannot have a coefficient's prior",
            )?;
            require(
                !matches!(own, Some(CoefficientPrior::Horseshoe { .. })),
                "the horseshoe is for the coefficients together, not for a single one",
            )?;
        }
        if let CoefficientPrior::Horseshoe { expected } = priors.coefficients {
            let listed = self.effects.len().max(priors.single_coefficients.len()).max(end);
            let others =
                (0..listed).filter(|&j| self.coefficient_prior(j) != Some(priors.coefficients));
            let shrunk = covariates - others.count();
            require(
                expected < shrunk as f64,
                format!(
                    "the horseshoe must expect fewer real effects than the {shrunk} constant \
                     coefficients that it covers, not {expected}"
                ),
            )?;
        }
        Ok(())
    }

    fn validate_numbers(&self) -> Result<(), ModelError> {
        let mut positive = vec![("a0", self.priors.a0)];
        match self.priors.baseline {
            BaselinePrior::Smooth | BaselinePrior::Jumps => {}
            BaselinePrior::Gamma { shape, rate } => positive.extend([
                ("the baseline prior's shape", shape),
                ("the baseline prior's rate", rate),
            ]),
            BaselinePrior::GammaProcess { mean, confidence } => positive.extend([
                ("the baseline prior's mean", mean),
                ("the baseline prior's confidence", confidence),
            ]),
        }
        let singles = self.priors.single_coefficients.iter().flatten();
        for &prior in singles.chain([&self.priors.coefficients]) {
            let mean = match prior {
                CoefficientPrior::Scaled => 0.0,
                CoefficientPrior::Normal { mean, sd } => {
                    positive.push(("the coefficient prior's standard deviation", sd));
                    mean
                }
                CoefficientPrior::StudentT { df, mean, scale } => {
                    positive.push(("the coefficient prior's degrees of freedom", df));
                    positive.push(("the coefficient prior's scale", scale));
                    mean
                }
                CoefficientPrior::Horseshoe { expected } => {
                    positive.push(("the horseshoe's number of real effects", expected));
                    0.0
                }
            };
            require(mean.is_finite(), "the coefficient prior's mean must be a finite number")?;
        }
        for &prior in self.priors.group_sds.iter().chain(&self.priors.smooth_sds) {
            match prior {
                SdPrior::Scaled => {}
                SdPrior::Exponential { rate } => {
                    positive.push(("an exponential prior's rate", rate))
                }
                SdPrior::HalfNormal { sd } => positive.push(("a half-normal prior's SD", sd)),
            }
        }
        match self.priors.step {
            StepPrior::Scaled => {}
            StepPrior::InverseGamma { shape, scale } => positive
                .extend([("the step prior's shape", shape), ("the step prior's scale", scale)]),
            StepPrior::Fixed(variance) => positive.push(("the step variance", variance)),
        }
        positive.into_iter().try_for_each(|(name, value)| {
            let message =
                format!("{name} must be a positive number from 1e-100 to 1e100, not {value}");
            require((1e-100..=1e100).contains(&value), message)
        })
    }
}
