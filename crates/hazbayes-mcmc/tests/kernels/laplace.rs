use hazbayes_mcmc::{
    Coupling, Expansion, Gradient, Laplace, Layout, LogDensity, Method, Prior, Scale, ScalePrior,
    stream,
};

use crate::assert_mean;

const DRAWS: usize = 30_000;
const EULER: f64 = 0.577_215_664_901_532_9;
const METHODS: [Method; 4] = [
    Method::Independence { acceptance: 0.5 },
    Method::SplitHmc { steps: 3 },
    Method::Nuts { is_careful: false },
    Method::Arms,
];

/// So much work that a guide is worth having, and is followed for several sweeps.
const COSTLY: f64 = 1e5;

/// A layout's priors, times a function that adds its gradient, and what that costs.
#[derive(Clone)]
struct Posterior(Layout, Data, f64);

impl LogDensity for Posterior {
    fn log_density(&mut self, point: &[f64]) -> f64 {
        self.gradient(point, &mut vec![0.0; point.len()])
    }
}

impl Gradient for Posterior {
    fn gradient(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        self.0.log_prior(point, gradient) + self.1(point, gradient)
    }

    fn cost(&self) -> f64 {
        self.2
    }
}

type Data = fn(&[f64], &mut [f64]) -> f64;

fn draws(layout: &Layout, data: Data, guide: Option<Data>, method: Method) -> Vec<Vec<f64>> {
    let (start, mut rng) = (vec![0.5; layout.values()], stream(5, &[]));
    let mut laplace =
        Laplace::fit(|own| Posterior(own.clone(), data, COSTLY), layout.clone(), start, &())
            .unwrap();
    if let Some(guide) = guide {
        assert!(laplace.offer_guide(Posterior(layout.clone(), guide, 0.0)));
    }
    let mut chain = laplace.chain(method, &mut rng);
    (0..300).for_each(|done| chain.warm_up(done, 300, &mut rng));
    let mut draw = |_| {
        chain.step(&mut rng);
        chain.state().1.to_vec()
    };
    (0..DRAWS).map(&mut draw).collect()
}

/// Coordinate 3 is the log of an exponential variable, and coordinate 2 a normal centred on it.
fn skewed(point: &[f64], gradient: &mut [f64]) -> f64 {
    let (x, gap) = (point[3], point[2] - point[3]);
    gradient[3] += 1.0 - x.exp() + gap;
    gradient[2] -= gap;
    x - x.exp() - 0.5 * gap * gap
}

#[test]
fn every_method_recovers_each_prior_down_its_funnel() {
    for (method, coupling) in
        METHODS.into_iter().zip([Coupling::LogRates, Coupling::Local].repeat(2))
    {
        let mut layout = Layout::default();
        let [dense, walk, diagonal] = [
            ScalePrior::HalfNormal(1.5),
            ScalePrior::Exponential(2.0),
            ScalePrior::InverseGamma { shape: 3.0, scale: 2.0 },
        ]
        .map(|prior| layout.add_scale(prior));
        layout.add_block(2, Coupling::Dense, Some(Prior::independent(&[1.0, 4.0], dense)));
        layout.add_block(1, Coupling::Dense, None);
        layout.add_block(4, coupling, Some(Prior::walk(&[0.2, 0.5, 0.3], walk)));
        layout.add_block(2, Coupling::Diagonal, Some(Prior::independent(&[1.0; 2], diagonal)));
        let draws = draws(&layout, skewed, None, method);
        let size = |point: &[f64], scale| layout.log_scale(scale, point).exp();
        assert_mean(&draws, |point| size(point, walk), 2.0);
        assert_mean(&draws, |point| f64::from(size(point, walk) < 0.1), -(-0.05f64).exp_m1());
        assert_mean(&draws, |point| ((point[6] - point[3]) / size(point, walk)).powi(2), 1.0);
        assert_mean(&draws, |point| point[1].powi(2), 4.0 * 1.5 * 1.5);
        assert_mean(&draws, |point| size(point, diagonal).powi(-2), 1.5);
        assert_mean(&draws, |point| point[2], -EULER);
    }
}

const SEEN: [f64; 3] = [1.5, 0.2, -0.9];

/// Each of the first three coordinates is seen with a normal error of variance ¼.
fn seen_directly(point: &[f64], gradient: &mut [f64]) -> f64 {
    (0..3).for_each(|i| gradient[i] -= 4.0 * (point[i] - SEEN[i]));
    gradient[6] -= point[6] - point[0];
    -2.0 * (0..3).map(|i| (point[i] - SEEN[i]).powi(2)).sum::<f64>()
        - 0.5 * (point[6] - point[0]).powi(2)
}

/// A guide that is wrong enough to fail the test below, were it not corrected.
fn seen_wrongly(point: &[f64], gradient: &mut [f64]) -> f64 {
    gradient[6] += 0.2;
    seen_directly(point, gradient) + 0.2 * point[6]
}

#[test]
fn jumps_match_enumeration_where_there_are_data_and_their_prior_where_there_are_none() {
    let mut layout = Layout::default();
    let unknown = layout.add_scale(ScalePrior::InverseGamma { shape: 3.0, scale: 2.0 });
    let known = hazbayes_mcmc::Scale::Known(1.0);
    layout.add_block(3, Coupling::Dense, Some(Prior::jumps(3, 0.5, known)));
    layout.add_block(3, Coupling::Dense, Some(Prior::jumps(3, 1.0, unknown)));
    layout.add_block(1, Coupling::Dense, None);
    let normal = |x: f64, variance: f64| (-0.5 * x * x / variance).exp() / variance.sqrt();
    let weight = |set: u32| {
        let count = set.count_ones() as usize;
        let evidence: f64 =
            (0..3).map(|i| normal(SEEN[i], 0.25 + f64::from(set >> i & 1))).product();
        evidence * 0.5f64.powi(count as i32) / [1.0, 3.0, 3.0, 1.0][count]
    };
    let total: f64 = (0..8).map(weight).sum();
    let guided = METHODS[..3].iter().map(|&method| (method, Some(seen_wrongly as Data)));
    for (method, guide) in METHODS.map(|method| (method, None)).into_iter().chain(guided) {
        let draws = draws(&layout, seen_directly, guide, method);
        for i in 0..3 {
            let chance = (0..8).filter(|set| set >> i & 1 == 1).map(weight).sum::<f64>() / total;
            assert_mean(&draws, |point| f64::from(point[i] != 0.0), chance);
            assert_mean(&draws, |point| point[i], chance * 0.8 * SEEN[i]);
        }
        assert_mean(&draws, |point| f64::from(point[3..6] == [0.0; 3]), 0.25);
        assert_mean(&draws, |point| (-2.0 * point[7]).exp(), 1.5);
        assert_mean(&draws, |point| point[6] - point[0], 0.0);
        assert_mean(&draws, |point| (point[6] - point[0]).powi(2), 1.0);
    }
}

/// Poisson counts in nine walks of two. The first and last coordinates are slopes in their log rates.
fn poisson(point: &[f64], gradient: &mut [f64]) -> f64 {
    let term = |cell: usize| {
        let (count, z) = ((cell % 4) as f64, [(cell % 2) as f64, (cell as f64).sin()]);
        let log_rate = point[cell] + z[0] * point[0] + z[1] * point[19];
        for (place, z) in [(cell, 1.0), (0, z[0]), (19, z[1])] {
            gradient[place] += z * (count - log_rate.exp());
        }
        count * log_rate - log_rate.exp()
    };
    (1..19).map(term).sum()
}

fn poisson_layout(walk_sd: f64) -> Layout {
    let mut layout = Layout::default();
    let walks = Prior::walk(&[[1.0]; 9].join(&f64::INFINITY), Scale::Known(walk_sd));
    layout.add_block(1, Coupling::Dense, None);
    layout.add_block(18, Coupling::LogRates, Some(walks));
    layout.add_block(1, Coupling::Shrunk(1.0), None);
    layout
}

#[test]
fn an_expansion_is_exact_for_poisson_log_rates() {
    let mut function = Posterior(Layout::default(), poisson, 0.0);
    let [centre, far] =
        [0.3, 1.7].map(|rate| Vec::from_iter((0..20).map(|k| (rate * f64::from(k)).cos())));
    let expansion = Expansion::measure(&function, &poisson_layout(1.0), &centre, &[1e-5; 20]);
    let (mut found, mut exact) = ([0.0; 20], [0.0; 20]);
    let change = function.gradient(&far, &mut exact) - function.log_density(&centre);
    assert!((expansion.evaluate(&far, &mut found, &mut Vec::new()) - change).abs() < 1e-5);
    assert!(found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() < 1e-5));
}

#[test]
fn a_rough_peak_moves_shrunk_blocks_too() {
    let layout = poisson_layout(0.3);
    let mut density = Posterior(layout.clone(), poisson, 0.0);
    let mut start = [0.0; 20];
    start[19] = 0.8;
    let peak = layout.rough_peak(density.clone(), &start).unwrap();
    let [before, after] = [&start[..], &peak].map(|point| {
        let mut gradient = [0.0; 20];
        density.gradient(point, &mut gradient);
        gradient[19].abs()
    });
    assert!(after < 0.05 * before, "{after} from {before}");
}

/// Its peak is at (1, 1). The second coordinate has no effect while the first is zero.
fn product(point: &[f64], gradient: &mut [f64]) -> f64 {
    let gaps = [1.0 - point[0], 1.0 - point[0] * point[1]];
    gradient[0] += 200.0 * (gaps[0] + gaps[1] * point[1]);
    gradient[1] += 200.0 * gaps[1] * point[0];
    -100.0 * (gaps[0] * gaps[0] + gaps[1] * gaps[1])
}

#[test]
fn a_rough_peak_holds_a_coordinate_that_starts_flat() {
    let mut layout = Layout::default();
    layout.add_block(2, Coupling::Dense, None);
    let peak = layout.rough_peak(Posterior(layout.clone(), product, 0.0), &[0.0, 0.5]).unwrap();
    assert!((peak[0] - 1.2).abs() < 1e-6 && (peak[1] - 0.5).abs() < 1e-6, "{peak:?}");
}

/// Each coordinate is the log of a gamma variable with shape 5.
fn log_gammas(point: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.iter_mut().zip(point).for_each(|(slope, x)| *slope += 5.0 - x.exp());
    point.iter().map(|x| 5.0 * x - x.exp()).sum()
}

#[test]
fn many_skewed_coordinates_take_few_steps_and_keep_their_moments() {
    const SIZE: usize = 3000;
    let (mut layout, mut rng) = (Layout::default(), stream(6, &[]));
    layout.add_block(SIZE, Coupling::Diagonal, None);
    let posterior = |own: &Layout| Posterior(own.clone(), log_gammas, 0.0);
    let mut laplace = Laplace::fit(posterior, layout, vec![1.0; SIZE], &()).unwrap();
    let method = laplace.tune(&()).unwrap();
    assert!(matches!(method, Method::SplitHmc { steps: ..=3 }), "{method:?}");
    let mut chain = laplace.chain(method, &mut rng);
    (0..20).for_each(|done| chain.warm_up(done, 20, &mut rng));
    let mut draw = |_| {
        chain.step(&mut rng);
        let point = chain.state().1;
        let mean = |power: f64| point.iter().map(|x| (power * x).exp()).sum::<f64>() / SIZE as f64;
        vec![mean(1.0), mean(2.0), mean(-1.0)]
    };
    let draws: Vec<Vec<f64>> = (0..1000).map(&mut draw).collect();
    for (moment, exact) in [5.0, 30.0, 0.25].into_iter().enumerate() {
        assert_mean(&draws, |means| means[moment], exact);
    }
}
