//! The prior that γ really has.
//!
//! The joint prior is truncated to where every hazard is positive, so γ's uniform prior is
//! reweighted by the prior probability of that region at each γ.

use hazbayes_mcmc::{Rng, dot, exponential, log_gamma_draw, normal, stream};
use nalgebra::DVector;
use rand::RngExt;
use statrs::function::gamma::gamma_lr;

use super::region::Region;
use crate::patterns::Patterns;
use crate::priors::ScaledPriors;
use crate::{
    BASELINE_CHANGE_MEAN, BASELINE_LEVEL_SD, SHARED_SHAPE_SD, Structure, shift_log_hazard,
};

/// The probability of each of `bins` equal parts of `[0, 1]`, by simulation from the untruncated
/// prior; `None` if no simulated point was allowed.
pub(crate) fn induced_gamma_prior(
    structure: &Structure,
    priors: &ScaledPriors,
    patterns: &Patterns,
    bins: usize,
    seed: u64,
) -> Option<Vec<f64>> {
    let Structure { spec, scales, .. } = structure;
    let region = Region::new(patterns, spec.constraint);
    let (p, cells, prior) = (patterns.covariates(), patterns.cells(), &priors.coefficients);
    let (anchors, origin) = (patterns.anchors(), patterns.origin());
    let root = prior.precision.clone().cholesky()?.l().transpose();
    // The region is star-shaped about zero, so a centred prior's radius can be integrated out.
    let integrates_radius = !spec.has_bounds() && prior.mean.iter().all(|&mean| mean == 0.0);
    let (floor, ceiling) = spec.priors.baseline_bounds.ends();

    let mut rng = stream(seed, &[]);
    let mut lowest = region.lowest(cells);
    let mut masses = vec![0.0; bins];
    for _ in 0..(50_000_000 / (region.blocks() * p + 20 * cells * bins)).clamp(400, 4000) {
        let noise = DVector::from_fn(p, |_, _| normal(&mut rng));
        let b = root.solve_upper_triangular(&noise)? + DVector::from_column_slice(&prior.mean);
        let b = b.as_slice();
        region.measure(b, &mut lowest);
        let levels = draw_levels(structure, priors, &mut rng);
        // The subject whose hazard the baseline's prior speaks of.
        let centre = |cell: usize| {
            dot(b, if priors.gamma_baseline.is_some() { &origin } else { &anchors[cell * p..] })
        };
        let centres: Vec<f64> = (0..cells).map(centre).collect();
        for (bin, mass) in masses.iter_mut().enumerate() {
            let gamma = (bin as f64 + 1.0 - rng.random::<f64>()) / bins as f64;
            let unit = prior.unit(gamma);
            let reach = |cell: usize| {
                gamma * (centres[cell] - lowest.values[cell]) / unit * (-gamma * levels[cell]).exp()
            };
            let reach = (0..cells).map(reach).fold(0.0, f64::max);
            if integrates_radius {
                let half_square = 0.5 * noise.norm_squared() / reach.powi(2);
                *mass += if half_square.is_normal() {
                    gamma_lr(p as f64 / 2.0, half_square)
                } else {
                    half_square.min(1.0)
                };
                continue;
            }
            let coefficients_fit =
                spec.priors.coefficient_bounds.iter().enumerate().all(|(j, bounds)| {
                    let (lower, upper) = bounds.ends();
                    (lower..=upper)
                        .contains(&(b[j] / unit * scales.rate.powf(gamma) / scales.sd(j)))
                });
            let baseline_fits = !spec.priors.baseline_bounds.is_set()
                || (0..cells).all(|cell| {
                    let log_lambda = shift_log_hazard(
                        levels[cell],
                        (dot(b, &origin) - centres[cell]) / unit,
                        gamma,
                    );
                    (floor..=ceiling).contains(&(scales.rate * log_lambda.exp()))
                });
            *mass += f64::from(reach < 1.0 && coefficients_fit && baseline_fits);
        }
    }
    let total: f64 = masses.iter().sum();
    (total > 0.0).then(|| masses.iter().map(|mass| mass / total).collect())
}

fn draw_levels(structure: &Structure, priors: &ScaledPriors, rng: &mut Rng) -> Vec<f64> {
    let scales = &structure.scales;
    let size = BASELINE_CHANGE_MEAN * exponential(rng);
    let walk = |size: f64, level_sd: f64, rng: &mut Rng| {
        let mut walk = vec![0.0];
        for (k, share) in scales.step_shares.iter().enumerate() {
            walk.push(walk[k] + size * share.sqrt() * normal(rng));
        }
        let shift = level_sd * normal(rng) - walk[scales.central_interval];
        walk.into_iter().map(move |level| level + shift)
    };
    let weight = f64::from(structure.has_shared_shape());
    let shape: Vec<f64> = walk(weight * SHARED_SHAPE_SD, weight, rng).collect();
    let mut levels = Vec::new();
    for _ in 0..scales.strata() {
        match &priors.gamma_baseline {
            Some(shapes) => levels
                .extend(shapes.iter().map(|&(shape, rate)| log_gamma_draw(shape, rng) - rate.ln())),
            None => levels.extend(
                walk(size, BASELINE_LEVEL_SD, rng).zip(&shape).map(|(own, shared)| own + shared),
            ),
        }
    }
    levels
}
