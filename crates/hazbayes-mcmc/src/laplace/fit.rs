//! Finding the approximation.

use rayon::prelude::*;

use super::Layout;
use super::climb::{Climb, DataPart, FIRST_WIDTH};
use super::curvature::{Curvature, Differences};
use super::gaussian::Gaussian;
use super::whitened::{Whitened, Whitening};
use crate::kernels::Metric;
use crate::{
    Gradient, LogDensity, Monitor, RunError, add_scaled, dot, mean_and_variance, normal, quantile,
    stream,
};

const MOST_CURVATURES: usize = 10;
/// A guide whose error has a larger standard deviation is expanded again, about its own peak. That
/// pays less with jumps, the second case, where a draw's pass is far cheaper than an expansion's.
const GUIDE_ERRORS: [[f64; 3]; 2] = [[0.15, 0.3, 0.5], [0.3, 0.3, 0.5]];
/// Pairs of opposite draws, which score an approximation and move its centre towards the mean.
const PAIRS: usize = 8;
/// An approximation whose log ratio to the density varies less than this needs no more rounds.
const CLOSE_SPREAD: f64 = 0.8;
/// A later approximation is usually the better one, so it must score this much worse to be refused.
const BENEFIT_OF_THE_DOUBT: f64 = 0.5;

/// A normal approximation to a posterior, with the density that it approximates.
#[derive(Clone, Debug)]
pub struct Laplace<D> {
    pub(super) density: D,
    /// A cheaper density that is nearly the same.
    pub(super) guide: Option<D>,
    pub(super) whitening: Whitening,
    /// What a pilot chain found still to be corrected after whitening.
    pub(super) metric: Metric,
    /// A high point, which is certainly possible.
    pub(super) mode: Vec<f64>,
    widths: Vec<f64>,
}

impl<D: Gradient + Clone + Send + Sync> Laplace<D> {
    /// Climbs from `start`, where the density must be positive. Coordinates should be scaled so
    /// that a change of 1 is large; those of the scales are ignored.
    ///
    /// `density_under` gives the whole posterior density, including the [`Layout::log_prior`] of
    /// the layout that it is given.
    pub fn fit(
        density_under: impl Fn(&Layout) -> D,
        layout: Layout,
        start: Vec<f64>,
        monitor: &dyn Monitor,
    ) -> Result<Self, RunError> {
        let relaxed = layout.relaxed();
        let mut climb = Climb::roughly(density_under(&relaxed), (&layout, &relaxed), start)?;
        let mut widths = vec![FIRST_WIDTH; layout.measured()];
        let mut best: Option<Candidate> = None;
        for round in 1..MOST_CURVATURES {
            if monitor.interrupted() {
                return Err(RunError::Interrupted);
            }
            let how = if round == 1 { Differences::Forward } else { Differences::Wide };
            let curvature = Curvature::measure(&climb.data, &relaxed, (&climb.point, &widths), how);
            let (gain, gaussian) = climb.ascend(&curvature, true);
            widths = climb.conditional_widths(&curvature);
            let gradient = climb.balancing_gradient();
            let candidate =
                Candidate::new(&relaxed, gaussian, (&climb.point, &gradient), &climb.data.density);
            let is_close = candidate.spread < CLOSE_SPREAD;
            candidate.challenge(&mut best);
            if is_close || (how == Differences::Wide && gain < 0.3 + 1e-3 * layout.values() as f64)
            {
                break;
            }
        }
        if let Some(centred) = best.as_ref().and_then(|best| best.centred_on_mean(&climb.data)) {
            centred.challenge(&mut best);
        }
        let Candidate { whitening, mode, .. } = best.expect("the first candidate has no rival");
        let density = density_under(&layout);
        let whitening = Whitening::new(layout, whitening.gaussian, whitening.quantiles);
        let metric = Metric::identity(whitening.dimension());
        Ok(Self { density, guide: None, whitening, metric, mode, widths })
    }

    /// The same, by way of guides, for when measuring a curvature is most of the work. `expand` is
    /// given a point and its coordinates' widths, and returns what `guide_under` needs to make a
    /// guide that holds near there. `None` if no such guide proves close to the density.
    pub fn fit_guided<E>(
        density_under: impl Fn(&Layout) -> D,
        (expand, guide_under): (impl Fn(&[f64], &[f64]) -> E, impl Fn(&E, &Layout) -> D),
        layout: &Layout,
        start: Vec<f64>,
        monitor: &dyn Monitor,
    ) -> Result<Option<Self>, RunError> {
        let relaxed = layout.relaxed();
        // Jumps are held at zero, where the density under their own layout is the cheaper.
        let mut point = Climb::roughly(density_under(layout), (layout, &relaxed), start)?.point;
        let mut widths = vec![FIRST_WIDTH; layout.measured()];
        for most_error in GUIDE_ERRORS[usize::from(relaxed != *layout)] {
            let expansion = expand(&point, &widths);
            let found =
                Self::fit(|own| guide_under(&expansion, own), layout.clone(), point, monitor);
            // A poor guide's peak may lie where the density is zero, and has no expansion.
            let mut laplace = match found {
                Err(RunError::ImpossibleStart) => break,
                found => found?,
            };
            let guide = std::mem::replace(&mut laplace.density, density_under(layout));
            if laplace.offer_guide_within(guide, most_error) {
                return Ok(Some(laplace));
            }
            (point, widths) = (laplace.mode, laplace.widths);
        }
        Ok(None)
    }
}

impl<D> Laplace<D> {
    /// The density that is approximated.
    pub fn density(&self) -> &D {
        &self.density
    }

    /// Lets the density and any guide prepare for the mode's neighbourhood. Their values must stay
    /// the same.
    pub fn prepare(&mut self, prepare: impl Fn(&mut D, &[f64])) {
        prepare(&mut self.density, &self.mode);
        self.guide.iter_mut().for_each(|guide| prepare(guide, &self.mode));
    }

    /// Whether chains move under a guide.
    pub fn is_guided(&self) -> bool {
        self.guide.is_some()
    }

    /// Makes chains move under the density itself.
    pub fn drop_guide(&mut self) {
        self.guide = None;
    }

    pub(super) fn cheapest(&self) -> &D {
        self.guide.as_ref().unwrap_or(&self.density)
    }

    pub(super) fn whitened(&self, density: &D) -> Whitened<'_, D>
    where
        D: Gradient + Clone,
    {
        Whitened::new(&self.whitening, density.clone(), &self.mode)
    }

    /// The point about which the approximation was made.
    pub fn mode(&self) -> &[f64] {
        &self.mode
    }

    /// Each coordinate's standard deviation given the others, up to the unmeasured blocks.
    pub fn widths(&self) -> &[f64] {
        &self.widths
    }
}

/// Curvature measured at a kink can be nonsense, so each approximation on the way up is scored
/// against the density, and a worse one does not replace a better.
struct Candidate {
    whitening: Whitening,
    mode: Vec<f64>,
    /// The typical log of the density over the approximation, and its standard deviation.
    score: f64,
    spread: f64,
}

impl Candidate {
    /// The data's part of the approximation is given `gradient` at `mode`.
    fn new<D: Gradient + Clone + Sync>(
        layout: &Layout,
        mut gaussian: Gaussian,
        (mode, gradient): (&[f64], &[f64]),
        density: &D,
    ) -> Self {
        let peak = gaussian.centre(layout, mode, gradient);
        let quantiles =
            (0..layout.scales.len()).map(|s| gaussian.scale_quantiles(layout, s, &peak)).collect();
        let whitening = Whitening::new(layout.clone(), gaussian, quantiles);
        let whitened = Whitened::new(&whitening, density.clone(), mode);
        let mut weights = log_weights(&whitened, whitening.dimension(), 2 * PAIRS);
        let score = quantile(&mut weights, 0.4) + whitening.log_determinant();
        Self { whitening, mode: mode.to_vec(), score, spread: mean_and_variance(&weights).1.sqrt() }
    }

    fn challenge(self, best: &mut Option<Self>) {
        if best.as_ref().is_none_or(|best| {
            self.score > best.score - BENEFIT_OF_THE_DOUBT || best.score.is_nan()
        }) {
            *best = Some(self);
        }
    }

    /// The same curvature, with the gradient averaged about the mode over the approximation's
    /// spread. That moves the centre of a skewed posterior towards its mean.
    fn centred_on_mean<D: Gradient + Clone + Sync>(&self, data: &DataPart<D>) -> Option<Self> {
        let Self { whitening, mode, .. } = self;
        let mut whitened = Whitened::new(whitening, data.clone(), mode);
        whitened.locate(&vec![0.0; whitening.dimension()]);
        let origin = whitened.point.clone();
        let gradient = |whitened: &mut Whitened<DataPart<D>>, draw: usize| {
            let mut u = fixed_draw(whitening.dimension(), draw);
            u[..whitening.scales()].fill(0.0);
            whitened.locate(&u);
            let (mut point, mut gradient) = (whitened.point.clone(), vec![0.0; mode.len()]);
            add_scaled(&mut point, -1.0, &origin);
            add_scaled(&mut point, 1.0, mode);
            whitened.density.gradient(&point, &mut gradient).is_finite().then_some(gradient)
        };
        let draws = (0..2 * PAIRS).into_par_iter().with_min_len(PAIRS / 2);
        let gradients: Option<Vec<_>> = draws.map_init(|| whitened.clone(), gradient).collect();
        let mut mean = vec![0.0; mode.len()];
        gradients?.iter().for_each(|gradient| add_scaled(&mut mean, 0.5 / PAIRS as f64, gradient));
        Some(Self::new(&whitening.layout, whitening.gaussian.clone(), (mode, &mean), &data.density))
    }
}

/// The log of a density over the standard normal's, at some fixed draws of that normal.
pub(super) fn log_weights<D: LogDensity + Clone + Sync>(
    density: &D,
    dimension: usize,
    draws: usize,
) -> Vec<f64> {
    let log_weight = |density: &mut D, draw: usize| {
        let u = fixed_draw(dimension, draw);
        (density.log_density(&u) + 0.5 * dot(&u, &u)).max(f64::MIN)
    };
    let draws = (0..draws).into_par_iter().with_min_len(draws / 4);
    draws.map_init(|| density.clone(), log_weight).collect()
}

/// Each odd draw is the opposite of the one before.
fn fixed_draw(dimension: usize, draw: usize) -> Vec<f64> {
    let side = if draw.is_multiple_of(2) { 1.0 } else { -1.0 };
    let mut rng = stream(0, &[draw as u64 / 2]);
    (0..dimension).map(|_| side * normal(&mut rng)).collect()
}
