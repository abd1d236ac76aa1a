//! The regularised horseshoe (Piironen and Vehtari, 2017).
//!
//! A coefficient is normal with precision `1/(τλ)² + 1/c²`, for a local scale λ and a global scale
//! τ that are half-Cauchy, and the slab's SD `c`. It is sampled as a multiple of the SD that it would
//! have given those scales and the data's information. That is the non-centred form for an effect
//! that is shrunk to nothing and the centred form for a real one, so neither makes a funnel.

use std::ops::Range;

use hazbayes_mcmc::{Coupling, Layout, quantile};

use crate::HORSESHOE_SLAB_SD;

#[derive(Clone, Debug)]
pub(crate) struct Horseshoe {
    /// The places in a point of the coefficients, of each ln λ, and of `ln(τ/τ₀)`.
    pub(crate) coefficients: Range<usize>,
    locals: Range<usize>,
    global: usize,
    /// τ₀, at which about the expected number of coefficients escape shrinkage.
    typical_scale: f64,
    /// What the data say of one standardised coefficient, as a precision.
    information: f64,
}

impl Horseshoe {
    pub(super) fn new(layout: &mut Layout, count: usize, expected: f64, events: f64) -> Self {
        let (expected, information) = (expected.min(count as f64 - 0.5), events.max(1.0));
        Self {
            coefficients: layout.add_block(count, Coupling::Shrunk(1.0), None),
            locals: layout.add_block(count, Coupling::Unmeasured(1.4), None),
            global: layout.add_block(1, Coupling::Unmeasured(0.7), None).start,
            typical_scale: expected / (count as f64 - expected) / information.sqrt(),
            information,
        }
    }

    /// τ at a point.
    pub(crate) fn scale(&self, point: &[f64]) -> f64 {
        self.typical_scale * point[self.global].exp()
    }

    /// Sets the scales of a point so that they shrink nothing but by the slab.
    pub(crate) fn release(&self, point: &mut [f64]) {
        point[self.global] = 0.0;
        point[self.locals.clone()].fill((HORSESHOE_SLAB_SD / self.typical_scale).ln());
    }

    /// Takes a peak with released scales. Gives it scales that suit its coefficients, and shrinks
    /// those accordingly.
    pub(crate) fn tighten(&self, point: &mut [f64]) {
        // What a coefficient has beyond two of its standard errors, in those.
        let excess = |z: &f64| (z * z - 4.0).max(0.0).sqrt();
        let sizes: Vec<f64> = point[self.coefficients.clone()].iter().map(excess).collect();
        let typical = self.typical_scale * self.information.sqrt();
        let global = quantile(&mut sizes.clone(), 0.5).max(typical);
        point[self.global] = (global / typical).ln();
        for ((place, local), size) in self.coefficients.clone().zip(self.locals.clone()).zip(sizes)
        {
            let size = size.max(global);
            (point[place], point[local]) =
                (point[place] * size / size.hypot(1.0), (size / global).ln());
        }
    }

    /// For each coefficient: its place, that of its ln λ, λ², `1/(τλ)²`, and its precision.
    fn each<'a>(&'a self, point: &'a [f64]) -> impl Iterator<Item = (usize, usize, [f64; 3])> + 'a {
        let global = self.scale(point).powi(-2);
        self.coefficients.clone().zip(self.locals.clone()).map(move |(place, local)| {
            let square = (2.0 * point[local]).exp();
            (place, local, [square, global / square, global / square + HORSESHOE_SLAB_SD.powi(-2)])
        })
    }

    /// Sets the coefficients in `parameters`, and returns the log Jacobian.
    pub(crate) fn transform(&self, point: &[f64], parameters: &mut [f64]) -> f64 {
        let spreads = self.each(point).map(|(place, _, [.., precision])| {
            let spread = (precision + self.information).sqrt().recip();
            parameters[place] = point[place] * spread;
            spread
        });
        sum_of_logs(spreads)
    }

    /// Turns a gradient in the parameters into one in the point, adding that of the log Jacobian.
    pub(crate) fn pull_back(&self, point: &[f64], gradient: &mut [f64]) {
        for (place, local, [_, spike, precision]) in self.each(point) {
            let variance = (precision + self.information).recip();
            gradient[place] *= variance.sqrt();
            let by_log_scale = spike * variance * (gradient[place] * point[place] + 1.0);
            gradient[local] += by_log_scale;
            gradient[self.global] += by_log_scale;
        }
    }

    /// The log prior of the coefficients and the log scales. Its gradient is added to `gradient`
    /// unless that is empty.
    pub(crate) fn log_prior(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        let mut total = -parameters[self.global].cosh().ln();
        gradient
            .get_mut(self.global)
            .into_iter()
            .for_each(|sum| *sum -= parameters[self.global].tanh());
        let factors = self.each(parameters).map(|(place, local, [square, spike, precision])| {
            let b = parameters[place];
            total -= 0.5 * precision * b * b;
            if !gradient.is_empty() {
                let by_log_scale = spike * (b * b - precision.recip());
                gradient[place] -= precision * b;
                gradient[local] += by_log_scale + (1.0 - square) / (1.0 + square);
                gradient[self.global] += by_log_scale;
            }
            (precision * square).sqrt() / (1.0 + square)
        });
        sum_of_logs(factors) + total
    }
}

/// Through products, which spare most logarithms.
fn sum_of_logs(factors: impl Iterator<Item = f64>) -> f64 {
    let (total, product) = factors.fold((0.0, 1.0f64), |(total, product), factor| {
        match (1e-150..1e150).contains(&product) {
            true => (total, product * factor),
            false => (total + product.ln(), factor),
        }
    });
    total + product.ln()
}
