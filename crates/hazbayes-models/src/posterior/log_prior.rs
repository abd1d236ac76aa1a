//! The prior's density at the draws.

use crate::Posterior;
use crate::model::priors::ScaledPriors;

impl Posterior {
    /// The log prior density of the constant coefficients in each draw, up to a constant.
    pub fn coefficient_log_prior(&self) -> Vec<f64> {
        let (scales, total) = (&self.structure().scales, self.draws().total());
        let Ok(priors) = ScaledPriors::new(self.structure()) else { return vec![0.0; total] };
        let in_draw = |draw: usize| {
            let (gamma, covariates) = (self.gamma(draw), 0..scales.covariates());
            let unit = scales.rate.powf(gamma);
            let scaled = covariates.map(|j| self.coefficient(j, 0)[draw] * scales.sd(j) / unit);
            priors.coefficients.log_density(&scaled.collect::<Vec<_>>(), gamma, &mut [])
        };
        (0..total).map(in_draw).collect()
    }
}
