//! The normal and Student-t priors of constant coefficients.

use hazbayes_mcmc::dot;
use nalgebra::{DMatrix, DVector};

use crate::{COEFFICIENT_SD, CoefficientPrior, ModelError, Structure};

/// A squared correlation below this is rounding error.
const ROUNDING: f64 = 1e-24;

/// An explicit prior on a standardised coefficient, in the data's time unit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Explicit {
    pub(crate) covariate: usize,
    pub(crate) mean: f64,
    pub(crate) scale: f64,
    /// `None` for a normal.
    pub(crate) df: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct CoefficientPriors {
    /// The covariates under the default prior, and its precision.
    pub(crate) joint: Vec<usize>,
    pub(crate) precision: DMatrix<f64>,
    /// The same as `S − μμ'`, by covariate. A factor's block of `S` is diagonal, so its cost is
    /// linear in the levels.
    entries: Vec<Vec<(usize, f64)>>,
    shares: Vec<f64>,
    pub(crate) explicit: Vec<Explicit>,
    /// Each covariate's variance under the default prior, whatever prior it has.
    pub(crate) variances: Vec<f64>,
    log_rate: f64,
}

impl CoefficientPriors {
    pub(super) fn new(Structure { spec, scales, .. }: &Structure) -> Result<Self, ModelError> {
        let p = scales.covariates();
        let factorise = |matrix: DMatrix<f64>| {
            let factor =
                matrix.cholesky().filter(|f| f.l_dirty().diagonal().iter().all(|&d| d > 1e-7));
            factor.ok_or_else(|| {
                ModelError::Invalid("the covariates are collinear among those at risk".into())
            })
        };
        // Shrinkage lets covariates be collinear, or outnumber the rows.
        let is_shrunk = |j: usize| {
            spec.smooth_of(j).is_some()
                || matches!(spec.coefficient_prior(j), Some(CoefficientPrior::Horseshoe { .. }))
        };
        let free: Vec<usize> = (0..p).filter(|&j| !is_shrunk(j)).collect();
        let mut correlation = scales.correlation(&free);
        let common = scales.levels.top_up(&free, &mut correlation);
        let factor = factorise(correlation.clone())?;
        let mut variances = vec![COEFFICIENT_SD.powi(2); p];
        for (place, &j) in free.iter().enumerate() {
            variances[j] *= inverse_diagonal(factor.l_dirty(), place);
        }

        let is_default =
            |&place: &usize| spec.coefficient_prior(free[place]) == Some(CoefficientPrior::Scaled);
        let places: Vec<usize> = (0..free.len()).filter(is_default).collect();
        let block = match places.len() == free.len() {
            true => correlation,
            false => {
                factorise(factor.inverse().select_rows(&places).select_columns(&places))?.inverse()
            }
        };
        let joint: Vec<usize> = places.iter().map(|&place| free[place]).collect();
        let (precision, mut shares) = (block / COEFFICIENT_SD.powi(2), vec![0.0; p]);
        places.iter().for_each(|&place| shares[free[place]] = common[place] / COEFFICIENT_SD);
        let entries = joint.iter().enumerate().map(|(column, &j)| {
            let entry = |(row, &i): (usize, &usize)| {
                let entry = precision[(row, column)] + shares[i] * shares[j];
                let size = precision[(row, row)] * precision[(column, column)];
                (entry * entry > ROUNDING * size).then_some((i, entry))
            };
            joint.iter().enumerate().filter_map(entry).collect()
        });
        let entries = entries.collect();
        let explicit = (0..p).filter_map(|covariate| {
            let (mean, scale, df) = match spec.coefficient_prior(covariate)? {
                CoefficientPrior::Normal { mean, sd } => (mean, sd, None),
                CoefficientPrior::StudentT { df, mean, scale } => (mean, scale, Some(df)),
                _ => return None,
            };
            let sd = scales.sd(covariate);
            Some(Explicit { covariate, mean: mean * sd, scale: scale * sd, df })
        });
        Ok(Self {
            joint,
            precision,
            entries,
            shares,
            explicit: explicit.collect(),
            variances,
            log_rate: scales.rate.ln(),
        })
    }

    /// The factor `r^γ` that takes sampled coefficients to the data's time unit.
    pub(crate) fn unit(&self, gamma: f64) -> f64 {
        (gamma * self.log_rate).exp()
    }

    pub(crate) fn explicit_of(&self, covariate: usize) -> Option<&Explicit> {
        self.explicit.iter().find(|prior| prior.covariate == covariate)
    }

    /// The log density of sampled coefficients, one for each covariate, up to a constant. Its
    /// gradient is added to `slopes` unless that is empty.
    pub(crate) fn log_density(&self, b: &[f64], gamma: f64, slopes: &mut [f64]) -> f64 {
        let mut total = gamma * self.log_rate * self.explicit.len() as f64;
        let mut add = |j: usize, log_density: f64, slope: f64| {
            total += log_density;
            slopes.get_mut(j).into_iter().for_each(|sum| *sum += slope);
        };
        let common = dot(&self.shares, b);
        for (&j, entries) in self.joint.iter().zip(&self.entries) {
            let own: f64 = entries.iter().map(|&(i, entry)| entry * b[i]).sum();
            let push = own - self.shares[j] * common;
            add(j, -0.5 * push * b[j], -push);
        }
        let unit = if self.explicit.is_empty() { 1.0 } else { self.unit(gamma) };
        for &Explicit { covariate, mean, scale, df } in &self.explicit {
            let z = (unit * b[covariate] - mean) / scale;
            let (log_density, weight) = df.map_or((-0.5 * z * z, 1.0), |df| {
                (-0.5 * (df + 1.0) * (z * z / df).ln_1p(), (df + 1.0) / (df + z * z))
            });
            add(covariate, log_density, -weight * z * unit / scale);
        }
        total
    }
}

/// One diagonal entry of `(LL')⁻¹`. All of them take a sixth of the work of the whole inverse.
fn inverse_diagonal(lower: &DMatrix<f64>, place: usize) -> f64 {
    let mut column = DVector::from_fn(lower.nrows() - place, |row, _| f64::from(row == 0));
    lower.view_range(place.., place..).solve_lower_triangular_unchecked_mut(&mut column);
    column.norm_squared()
}
