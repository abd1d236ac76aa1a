//! The checks that a [`ModelSpec`] must pass.

use crate::error::require;
use crate::{BaselinePrior, CoefficientPrior, ModelError, ModelSpec, Power, StepPrior};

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
                self.gamma == Power::Fixed(0.0),
                "varying or dynamic effects, and a baseline with jumps, need gamma = 0; \
                 set gamma to 0 or make the effects constant",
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
                priors.coefficients != CoefficientPrior::Scaled
                    && !matches!(priors.baseline, BaselinePrior::Smooth | BaselinePrior::Jumps)
                    && self.gamma != Power::Estimate,
                "the conditional-marginal prior needs a fixed gamma, a normal prior on the \
                 coefficients and a gamma prior on the baseline",
            )?;
        }
        self.validate_numbers()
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
        if let CoefficientPrior::Normal { mean, sd } = self.priors.coefficients {
            require(mean.is_finite(), "the coefficient prior's mean must be a finite number")?;
            positive.push(("the coefficient prior's standard deviation", sd));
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
