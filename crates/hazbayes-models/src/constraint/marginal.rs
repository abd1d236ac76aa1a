//! The conditional-marginal prior, under which one coefficient's normal prior is truncated to where
//! the other parameters allow it to be, and normalised there.

use std::f64::consts::{PI, SQRT_2};

use fearless_simd::prelude::*;
use statrs::function::erf::erfc;

use super::Transform;
use crate::simd::{linear_predictor, splat, vectorised};

/// The log of the prior mass that the chosen coefficient has room for; 0 under other priors.
pub(crate) fn log_normaliser(Transform { problem, state, .. }: &Transform) -> f64 {
    let chosen = problem.structure.spec.priors.conditional_marginal.filter(|_| state.gamma > 0.0);
    let Some(prior) = chosen.and_then(|chosen| problem.priors.coefficients.explicit_of(chosen))
    else {
        return 0.0;
    };
    let (chosen, coefficients) = (prior.covariate, state.effects.of(0));
    // A row's hazard is zero once the coefficient has moved by −margin / z. Rows with z > 0 bound
    // it below, rows with z < 0 bound it above, and rows with z = 0 do not bound it.
    let (fall, rise) = vectorised!(simd => {
        let (mut most, mut least) = (splat(simd, 0.0), splat(simd, 0.0));
        for group in &problem.region.groups {
            let levels = state.cells[group.cells.clone()].iter().map(|cell| cell.power / state.gamma - cell.centre);
            let level = levels.fold(f64::INFINITY, f64::min);
            for block in group.blocks.clone() {
                let z = problem.region.block(block);
                let margin = (linear_predictor(simd, coefficients, z) + level).max(1e-200);
                let speed = (z[chosen].load(simd) - problem.origin[chosen]) / margin;
                (most, least) = (most.max(speed), least.min(speed));
            }
        }
        (most.reduce_max().abs().recip(), least.reduce_min().abs().recip())
    });
    let unit = problem.priors.coefficients.unit(state.gamma);
    let (lower, upper) =
        problem.coefficient_bounds.get(chosen).map_or((f64::NEG_INFINITY, f64::INFINITY), |b| b.0);
    let score = |value: f64| (value - prior.mean) / prior.scale;
    let current = coefficients[chosen];
    log_normal_mass(
        score(lower.max(unit * (current - fall))),
        score(upper.min(unit * (current + rise))),
    )
}

/// `ln(Φ(upper) − Φ(lower))`, also far out in a tail.
fn log_normal_mass(lower: f64, upper: f64) -> f64 {
    if upper < 0.0 {
        return log_normal_mass(-upper, -lower);
    }
    let (from, to) = (log_upper_tail(lower), log_upper_tail(upper));
    from + (-(to - from).exp_m1()).max(f64::MIN_POSITIVE).ln()
}

fn log_upper_tail(z: f64) -> f64 {
    if z < 30.0 {
        return (0.5 * erfc(z / SQRT_2)).ln();
    }
    let inverse = (z * z).recip();
    -0.5 * z * z - (z * (2.0 * PI).sqrt()).ln()
        + (inverse * (inverse * (3.0 - 15.0 * inverse) - 1.0)).ln_1p()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normal_mass_matches_r() {
        let cases = [
            (-1.0, 2.0, -0.200_166_294_324_463),
            (45.0, f64::INFINITY, -1_017.226_094_241_95),
            (f64::NEG_INFINITY, -45.0, -1_017.226_094_241_95),
        ];
        for (lower, upper, expected) in cases {
            assert!((log_normal_mass(lower, upper) - expected).abs() < 1e-9);
        }
    }
}
