use hazbayes_mcmc::{
    AdaptiveNuts, Arms, Gradient, Independence, Langevin, LogDensity, MetropolisHastings, Proposal,
    RandomWalk, log_gamma_draw, stream, truncated_exponential,
};

use crate::assert_mean;

const DRAWS: usize = 40_000;
const EULER: f64 = 0.577_215_664_901_532_9;

fn arms_chain(scale: f64, support: (f64, f64), log_density: impl Fn(f64) -> f64) -> Vec<f64> {
    let (mut arms, mut rng, mut x) = (Arms::default(), stream(1, &[]), 0.4);
    let mut step = |_| {
        x = arms.step(x, support, (0.5, scale), &log_density, &mut rng);
        x
    };
    (0..DRAWS).map(&mut step).collect()
}

#[test]
fn arms_recovers_a_bimodal_density() {
    let bump = |x: f64, mean: f64, sd: f64| (-0.5 * ((x - mean) / sd).powi(2)).exp() / sd;
    let draws = arms_chain(3.0, Arms::REAL_LINE, |x| {
        (0.3 * bump(x, -3.0, 0.5) + 0.7 * bump(x, 3.0, 0.8)).ln()
    });
    assert_mean(&draws, |&x| f64::from(x < 0.0), 0.3);
    assert_mean(&draws, |&x| x, 1.2);
    assert_mean(&draws, |x| x * x, 9.0 + 0.3 * 0.25 + 0.7 * 0.64);
}

#[test]
fn arms_recovers_a_skewed_density_on_a_half_line() {
    let draws = arms_chain(1.0, (0.0, f64::INFINITY), |x| -x.ln() - 2.0 * x.ln().powi(2));
    assert_mean(&draws, |&x| x, 0.125f64.exp());
    assert_mean(&draws, |&x| f64::from(x < 1.0), 0.5);
    assert_mean(&draws, |x| x.ln().powi(2), 0.25);
}

#[test]
fn arms_respects_bounds_whether_or_not_it_is_told_of_them() {
    for support in [(0.0, 1.0), Arms::REAL_LINE] {
        let draws = arms_chain(1.0, support, |x| x.ln() + 4.0 * (1.0 - x).ln());
        assert_mean(&draws, |&x| x, 2.0 / 7.0);
        assert_mean(&draws, |x| x * x, 3.0 / 28.0);
    }
}

#[test]
fn arms_finds_a_narrow_peak_far_from_its_first_guess() {
    let draws = arms_chain(1.0, Arms::REAL_LINE, |x| -0.5 * ((x - 300.0) / 0.01).powi(2));
    assert_mean(&draws[1..], |x| ((x - 300.0) / 0.01).powi(2), 1.0);
}

/// The log of an exponential variable, and a normal centred on it.
#[derive(Clone)]
struct Skewed;

impl LogDensity for Skewed {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self.gradient(point, &mut [0.0; 2])
    }
}

impl Gradient for Skewed {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (x, gap) = (point[0], point[1] - point[0]);
        gradient.copy_from_slice(&[1.0 - x.exp() + gap, -gap]);
        x - x.exp() - 0.5 * gap * gap
    }
}

fn assert_skewed(mut step: impl FnMut() -> Vec<f64>) {
    let draws: Vec<Vec<f64>> = (0..2 * DRAWS).map(|_| step()).collect();
    assert_mean(&draws, |point| point[0], -EULER);
    assert_mean(&draws, |point| point[0].exp(), 1.0);
    assert_mean(&draws, |point| (point[1] - point[0]).powi(2), 1.0);
}

fn assert_metropolis(mut proposal: impl Proposal) {
    let (mut state, mut rng) = (MetropolisHastings::new(vec![0.0; 2], &mut Skewed), stream(2, &[]));
    assert_skewed(|| {
        state.step(&mut Skewed, &mut proposal, &mut rng);
        state.point().to_vec()
    });
}

#[test]
fn metropolis_hastings_is_exact_with_either_proposal() {
    assert_metropolis(RandomWalk(1.5));
    assert_metropolis(Independence::new(2, 0.7));
}

#[test]
fn nuts_is_exact() {
    let (mut nuts, mut rng) = (AdaptiveNuts::new(Skewed, vec![0.0; 2]), stream(3, &[]));
    (0..300).for_each(|done| _ = nuts.warm_up(done, 300, &mut rng));
    assert_skewed(|| {
        nuts.step(&mut rng);
        nuts.state().1.to_vec()
    });
}

#[test]
fn langevin_is_exact() {
    let (mut langevin, mut rng, mut point) = (Langevin::new(2), stream(4, &[]), vec![0.0; 2]);
    (0..300).for_each(|done| _ = langevin.warm_up(&mut point, &mut Skewed, (done, 300), &mut rng));
    assert_skewed(|| {
        langevin.step(&mut point, &mut Skewed, &mut rng);
        point.clone()
    });
}

#[test]
fn direct_draws_have_the_right_means() {
    let mut rng = stream(6, &[]);
    let logs: Vec<f64> = (0..DRAWS).map(|_| log_gamma_draw(0.001, &mut rng)).collect();
    assert_mean(&logs, |&log| log, statrs::function::gamma::digamma(0.001));
    for limit in [1e-6, 0.01, 1.5] {
        let draws: Vec<f64> = (0..DRAWS).map(|_| truncated_exponential(limit, &mut rng)).collect();
        assert_mean(&draws, |&draw| draw, 1.0 - limit / f64::exp_m1(limit));
    }
}
