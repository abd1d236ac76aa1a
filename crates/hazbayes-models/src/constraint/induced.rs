//! The prior that γ really has.
//!
//! The joint prior is truncated to where every hazard is positive, so γ's uniform prior is
//! reweighted by the prior probability of that region at each γ.

use hazbayes_mcmc::{Coupling, LevelVariance, Rng, dot, log_gamma_draw, normal, stream};
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use statrs::function::gamma::gamma_lr;

use super::region::Region;
use crate::likelihood::{Anchors, Patterns};
use crate::model::{Explicit, Terms};
use crate::{BASELINE_LEVEL_SD, Model, Structure, shift_log_hazard};

/// The probability of each of `bins` equal parts of `[0, 1]`, by simulation from the untruncated
/// prior; `None` if no simulated point was allowed, or the prior is not covered.
pub(crate) fn induced_gamma_prior(
    model: &Model,
    patterns: &Patterns,
    bins: usize,
    seed: u64,
) -> Option<Vec<f64>> {
    let Model { structure: structure @ Structure { spec, scales, .. }, priors, .. } = model;
    let (terms, prior) =
        (Terms::new(structure, priors, Coupling::LogRates, &[]), &priors.coefficients);
    // Explicit priors change their scale with γ. One pass over the data serves every γ only if all do.
    let is_explicit = !prior.explicit.is_empty();
    let is_normal =
        terms.horseshoe.is_none() && prior.explicit.iter().all(|prior| prior.df.is_none());
    (is_normal && (!is_explicit || prior.explicit.len() == scales.covariates())).then_some(())?;
    // The region is star-shaped about zero, so a centred prior's radius can be integrated out.
    let integrates_radius =
        !spec.has_bounds() && prior.explicit.iter().all(|prior| prior.mean == 0.0);
    let root = prior.precision.clone().cholesky()?.l().transpose();

    let (region, anchors, origin) = (
        Region::new(patterns, spec.constraint),
        Anchors::new(patterns.anchors(), patterns.covariates(), patterns.grid.intervals()),
        patterns.origin(),
    );
    let (mut state, cells) = (terms.state(), patterns.cells());
    let mut lowest = region.lowest(cells, &state.effects);
    let (floor, ceiling) = spec.priors.baseline_bounds.ends();
    let (mut rng, mut masses) = (stream(seed, &[]), vec![0.0; bins]);
    let work = region.blocks() * origin.len() * (1 + terms.knots.len() / 4) + 20 * cells * bins;
    for _ in 0..(50_000_000 / (work + 20 * terms.layout.values())).clamp(400, 4000) {
        let (parameters, squares) = draw_parameters(model, &terms, &root, &mut rng)?;
        terms.read(&parameters, true, &mut state);
        anchors.set_centres(&mut state);
        region.measure(&state.effects, &mut lowest);
        let at_origin = |cell: usize| dot(state.effects.of(state.cells[cell].segment), &origin);
        // The subject whose hazard the baseline's prior speaks of.
        let centre = |cell| {
            if priors.gamma_baseline.is_some() { at_origin(cell) } else { state.cells[cell].centre }
        };
        let centres: Vec<f64> = (0..cells).map(centre).collect();
        let level = |cell: usize| state.cells[cell].log_hazard;
        for (bin, mass) in masses.iter_mut().enumerate() {
            let gamma = (bin as f64 + 1.0 - rng.random::<f64>()) / bins as f64;
            let unit = if is_explicit { prior.unit(gamma) } else { 1.0 };
            let reach = |cell: usize| {
                gamma * (centres[cell] - lowest.values[cell]) / unit * (-gamma * level(cell)).exp()
            };
            let reach = (0..cells).map(reach).fold(0.0, f64::max);
            if integrates_radius {
                let half_square = 0.5 * squares.1 / reach.powi(2);
                *mass += if half_square.is_normal() {
                    gamma_lr(squares.0 / 2.0, half_square)
                } else {
                    half_square.min(1.0)
                };
                continue;
            }
            let coefficients_fit =
                spec.priors.coefficient_bounds.iter().enumerate().all(|(j, bounds)| {
                    let (lower, upper) = bounds.ends();
                    (lower..=upper).contains(
                        &(state.effects.of(0)[j] / unit * prior.unit(gamma) / scales.sd(j)),
                    )
                });
            let baseline_fits = !spec.priors.baseline_bounds.is_set()
                || (0..cells).all(|cell| {
                    let log_lambda = shift_log_hazard(
                        level(cell),
                        (at_origin(cell) - centres[cell]) / unit,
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

/// One draw from the prior, with the number and the sum of squares of the standard normals that
/// gave the effects. `root` is that of the default prior's precision.
fn draw_parameters(
    model: &Model,
    terms: &Terms,
    root: &DMatrix<f64>,
    rng: &mut Rng,
) -> Option<(Vec<f64>, (f64, f64))> {
    let (priors, scales) = (&model.priors, &model.structure.scales);
    let (mut parameters, mut noise) = terms.layout.draw_prior(rng);
    let joint = DVector::from_fn(root.nrows(), |_, _| normal(rng));
    for ((&j, value), z) in
        priors.coefficients.joint.iter().zip(&root.solve_upper_triangular(&joint)?).zip(&joint)
    {
        (parameters[terms.coefficients[j]], noise[terms.coefficients[j]]) = (*value, *z);
    }
    let explicit = priors
        .coefficients
        .explicit
        .iter()
        .map(|&Explicit { covariate, mean, scale, .. }| (covariate, mean, scale));
    let firsts = terms.curves.iter().map(|curve| match curve.first_level {
        LevelVariance::Fixed(variance) => (curve.covariate, 0.0, variance.sqrt()),
        LevelVariance::Multiple(factor) => (
            curve.covariate,
            0.0,
            factor.sqrt() * terms.layout.log_scale(curve.scale, &parameters).exp(),
        ),
    });
    for (j, mean, sd) in explicit.chain(firsts).collect::<Vec<_>>() {
        noise[terms.coefficients[j]] = normal(rng);
        parameters[terms.coefficients[j]] = mean + sd * noise[terms.coefficients[j]];
    }
    for (walks, level_sd) in [(&terms.cells, BASELINE_LEVEL_SD), (&terms.shape, 1.0)] {
        for walk in parameters[walks.clone()].chunks_mut(model.structure.grid.intervals()) {
            let shift = level_sd * normal(rng) - walk[scales.central_interval];
            for (k, level) in walk.iter_mut().enumerate() {
                *level = match &priors.gamma_baseline {
                    Some(shapes) => log_gamma_draw(shapes[k].0, rng) - shapes[k].1.ln(),
                    None => *level + shift,
                };
            }
        }
    }
    let used = terms.inside().map(|place| noise[place]).filter(|&z| z != 0.0);
    Some((parameters, used.fold((0.0, 0.0), |sums, z| (sums.0 + 1.0, sums.1 + z * z))))
}
