//! The three ways to run a chain from a Laplace approximation.

use rand::RngExt;
use rayon::prelude::*;

use super::Laplace;
use super::whitened::Whitened;
use crate::{
    AdaptiveNuts, Arms, Gradient, Independence, LogDensity, MetropolisHastings, Nuts, Rng, stream,
};

const PILOT_DRAWS: usize = 128;
/// This many standard deviations out, a normal log density has fallen by 10. One that has not
/// fallen by `LEAST_FALL` has a heavy tail.
const FAR: f64 = 4.5;
const LEAST_FALL: f64 = 4.5;
const TRIAL_ITERATIONS: usize = 80;
const TRIAL_GRADIENTS: f64 = 4000.0;
/// Below this acceptance rate, following the gradient is cheaper and safer.
const LEAST_ACCEPTANCE: f64 = 0.45;

/// How a [`LatentChain`] moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Independent proposals from the approximation.
    Independence {
        /// The expected acceptance rate, which sets how many proposals make an iteration.
        acceptance: f64,
    },
    /// The No-U-Turn sampler, on the whitened posterior.
    Nuts,
    /// ARMS on each coordinate in turn.
    Arms,
}

impl Method {
    /// The warm-up iterations that the method needs.
    pub fn warmup(self) -> usize {
        match self {
            Self::Independence { .. } => 20,
            Self::Nuts => 250,
            Self::Arms => 200,
        }
    }
}

impl<D: Gradient + Clone + Send + Sync> Laplace<D> {
    /// Tries draws from the approximation, and picks the faster of independent proposals and NUTS.
    pub fn fastest_method(&self) -> Method {
        let mut logs = self.log_weights(PILOT_DRAWS);
        logs.sort_by(|a, b| b.total_cmp(a));
        // The rate is the mean over pairs of the smaller weight, relative to the mean weight.
        let weights = logs.iter().map(|log| (log - logs[0]).exp());
        let smaller: f64 =
            weights.clone().enumerate().map(|(i, weight)| 2.0 * i as f64 * weight).sum();
        let acceptance = smaller / ((PILOT_DRAWS - 1) as f64 * weights.sum::<f64>());
        if acceptance >= LEAST_ACCEPTANCE && logs[0] > f64::MIN && !self.has_heavy_tail() {
            Method::Independence { acceptance }
        } else {
            Method::Nuts
        }
    }

    /// Draws from the approximation cannot reveal a tail that they never reach, and a chain that
    /// misses it looks well mixed. So this looks far along each axis.
    fn has_heavy_tail(&self) -> bool {
        let centre = vec![0.0; self.whitened_dimension()];
        let limit = Whitened::new(self).log_density(&centre) - LEAST_FALL;
        let is_heavy = |whitened: &mut Whitened<D>, probe: usize| {
            let mut u = centre.clone();
            u[probe / 2] = if probe.is_multiple_of(2) { FAR } else { -FAR };
            whitened.log_density(&u) > limit
        };
        (0..2 * centre.len())
            .into_par_iter()
            .map_init(|| Whitened::new(self), is_heavy)
            .any(|heavy| heavy)
    }

    /// The gradients that an iteration of NUTS takes, in a short trial.
    pub fn nuts_cost(&self) -> f64 {
        let rng = &mut stream(2, &[]);
        let (whitened, u) = self.start(rng);
        let mut nuts = AdaptiveNuts::new(whitened, u);
        let (mut done, mut gradients) = (0, 0.0);
        while done < TRIAL_ITERATIONS && gradients < TRIAL_GRADIENTS {
            gradients += nuts.warm_up(done, TRIAL_ITERATIONS, rng);
            done += 1;
        }
        gradients / done as f64
    }

    fn start(&self, rng: &mut Rng) -> (Whitened<'_, D>, Vec<f64>) {
        let mut whitened = Whitened::new(self);
        let mut u = self.standard_normal(rng);
        let mut mode = vec![0.0; u.len()];
        whitened.whiten(&self.mode, &mut mode);
        // A draw from a poor approximation can be impossible, or hopelessly far out.
        let floor = whitened.log_density(&mode) - 10.0 - 2.0 * u.len() as f64;
        for _ in 0..60 {
            if whitened.log_density(&u) > floor {
                break;
            }
            u.iter_mut().zip(&mode).for_each(|(u, mode)| *u = 0.5 * (*u + mode));
        }
        (whitened, u)
    }

    /// A chain that starts from a draw of the approximation.
    pub fn chain(&self, method: Method, rng: &mut Rng) -> LatentChain<'_, D> {
        let (mut whitened, u) = self.start(rng);
        LatentChain(match method {
            Method::Independence { acceptance } => {
                Kernel::Independence(Jumper::new(whitened, u, acceptance))
            }
            Method::Nuts => Kernel::Nuts(AdaptiveNuts::new(whitened, u)),
            Method::Arms => Kernel::Arms(Gibbs {
                point: whitened.locate_copy(&u),
                whitened,
                u,
                arms: Arms::default(),
            }),
        })
    }
}

/// A chain on a posterior that a [`Laplace`] approximates.
#[derive(Clone, Debug)]
pub struct LatentChain<'a, D>(Kernel<'a, D>);

#[derive(Clone, Debug)]
enum Kernel<'a, D> {
    Independence(Jumper<'a, D>),
    Nuts(AdaptiveNuts<Whitened<'a, D>>),
    Arms(Gibbs<'a, D>),
}

impl<D: Gradient> LatentChain<'_, D> {
    /// A warm-up iteration, after `done` of `total`.
    pub fn warm_up(&mut self, done: usize, total: usize, rng: &mut Rng) {
        match &mut self.0 {
            Kernel::Nuts(nuts) => _ = nuts.warm_up(done, total, rng),
            _ => self.step(rng),
        }
    }

    /// An iteration that leaves the posterior unchanged.
    pub fn step(&mut self, rng: &mut Rng) {
        match &mut self.0 {
            Kernel::Independence(jumper) => jumper.step(rng),
            Kernel::Nuts(nuts) => nuts.step(rng),
            Kernel::Arms(gibbs) => gibbs.sweep(rng),
        }
    }

    /// The chain's copy of the density, the current point, and σ.
    pub fn state(&mut self) -> (&mut D, &[f64], f64) {
        let (whitened, u) = match &mut self.0 {
            Kernel::Independence(jumper) => (&mut jumper.whitened, jumper.state.point()),
            Kernel::Nuts(nuts) => nuts.state(),
            Kernel::Arms(gibbs) => (&mut gibbs.whitened, gibbs.u.as_slice()),
        };
        whitened.locate(u);
        (&mut whitened.density, &whitened.point, whitened.log_size.exp())
    }
}

/// Independent proposals, with a trajectory now and then. A chain that lands where the
/// approximation is far too thin would otherwise stay there for a very long time.
#[derive(Clone, Debug)]
struct Jumper<'a, D> {
    whitened: Whitened<'a, D>,
    state: MetropolisHastings,
    proposal: Independence,
    /// Enough to make most iterations move.
    proposals: usize,
    nuts: Nuts,
    trajectory_chance: f64,
}

impl<'a, D: Gradient> Jumper<'a, D> {
    fn new(mut whitened: Whitened<'a, D>, u: Vec<f64>, acceptance: f64) -> Self {
        Self {
            proposal: Independence::new(u.len(), (0.4 * (1.0 - acceptance)).max(0.02)),
            proposals: (1.25 / acceptance.powi(2)).max(1.0) as usize,
            trajectory_chance: (1.0 - acceptance).powi(2),
            nuts: Nuts::new(u.clone(), &mut whitened),
            state: MetropolisHastings::new(u, &mut whitened),
            whitened,
        }
    }

    fn step(&mut self, rng: &mut Rng) {
        let Self { whitened, state, proposal, nuts, .. } = self;
        for _ in 0..self.proposals {
            state.step(whitened, proposal, rng);
        }
        if rng.random::<f64>() < self.trajectory_chance {
            let step_size = (state.point().len() as f64).powf(-0.25) * rng.random_range(0.15..1.0);
            nuts.move_to(state.point(), whitened);
            nuts.step(whitened, step_size, rng);
            state.move_to(nuts.point(), whitened);
        }
    }
}

#[derive(Clone, Debug)]
struct Gibbs<'a, D> {
    whitened: Whitened<'a, D>,
    /// The same state in the density's coordinates and in whitened ones.
    point: Vec<f64>,
    u: Vec<f64>,
    arms: Arms,
}

impl<D: LogDensity> Gibbs<'_, D> {
    fn sweep(&mut self, rng: &mut Rng) {
        let Self { whitened, point, u, arms } = self;
        let Laplace { layout, mode, widths, .. } = whitened.laplace;
        let tau = whitened.locate(u);
        // A tight walk pins each coordinate to its neighbours, so whole blocks move as well.
        let blocks = (0..layout.blocks).filter(|_| layout.walk.is_some());
        let blocks =
            blocks.map(|block| block * layout.block_length..(block + 1) * layout.block_length);
        for moved in (0..point.len()).map(|i| i..i + 1).chain(blocks) {
            let first = moved.start;
            let current = point[first];
            let conditional = |x: f64| {
                let step = x - point[first];
                point[moved.clone()].iter_mut().for_each(|value| *value += step);
                whitened.density.log_density(point) - 0.5 * tau * layout.roughness(point)
            };
            let placement = (mode[first], 1.5 * widths[first]);
            let next = arms.step(current, Arms::REAL_LINE, placement, conditional, rng);
            let step = next - point[first];
            point[moved].iter_mut().for_each(|value| *value += step);
        }
        whitened.whiten(point, u);
        // Given the blocks themselves σ could hardly move, so they move with it.
        if let Some(&current) = u.get(point.len()) {
            let conditional = |x: f64| {
                u[point.len()] = x;
                whitened.log_density(u)
            };
            u[point.len()] = arms.step(current, Arms::REAL_LINE, (0.0, 1.0), conditional, rng);
            whitened.locate(u);
            point.copy_from_slice(&whitened.point);
        }
    }
}
