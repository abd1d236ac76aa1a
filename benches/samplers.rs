//! The library's hot paths, on one thread. `cargo xtask bench` times whole commands.

use std::hint::black_box;

use criterion::Criterion;
use hazbayes_data::{Dataset, Effect, Grid};
use hazbayes_mcmc::{Arms, Summary, normal, stream};
use hazbayes_models::{Model, ModelSpec, Power, Sampling, criteria};
use hazbayes_study::{Design, Simulator};

fn simulate(design: &str, rows: usize) -> Dataset {
    let simulator = Simulator::new(Design::from_toml(design).unwrap()).unwrap();
    let cohort = simulator.simulate(rows, &mut stream(1, &[])).unwrap();
    Dataset::new(
        cohort.observations,
        cohort.covariates.into_iter().map(|(_, column)| column).collect(),
    )
    .unwrap()
}

/// Each fit is one chain of 1,000 draws, with its set-up, warm-up and diagnostics.
fn fits(criterion: &mut Criterion) {
    let sampling = Sampling { chains: 1, draws: Some(1000), ..Sampling::default() };
    for rows in [500, 50_000] {
        let late = simulate(include_str!("../studies/box-cox.toml"), rows);
        let visits = simulate(include_str!("../studies/three-covariate.toml"), rows);
        let stratified =
            late.clone().with_strata((0..rows as u32).map(|i| i % 5).collect()).unwrap();
        let weighted = late
            .clone()
            .with_weights((0..rows as u32).map(|i| f64::from(1 + i % 3)).collect())
            .unwrap();
        let power = |gamma| ModelSpec { gamma: Power::Fixed(gamma), ..ModelSpec::default() };
        let curves = |effect| ModelSpec { effects: vec![effect; 3], ..ModelSpec::default() };
        let cases = [
            ("gamma 0", &late, power(0.0)),
            ("gamma 0.3", &late, power(0.3)),
            ("gamma 0.5", &late, power(0.5)),
            ("gamma 1", &late, power(1.0)),
            (
                "gamma estimated",
                &late,
                ModelSpec { gamma: Power::Estimate, ..ModelSpec::default() },
            ),
            ("strata", &stratified, power(0.0)),
            ("weights", &weighted, power(0.0)),
            ("visits", &visits, power(0.0)),
            ("visits, gamma 0.5", &visits, power(0.5)),
            ("visits, varying", &visits, curves(Effect::Varying)),
            ("visits, dynamic", &visits, curves(Effect::Dynamic)),
        ];
        let mut group = criterion.benchmark_group(format!("{rows} rows"));
        group.sample_size(10);
        for (name, data, spec) in cases {
            let model = Model::new(data, Grid::from_data(data), spec).unwrap();
            group.bench_function(name, |bencher| {
                bencher.iter(|| model.sample(&sampling, &()).unwrap())
            });
        }
        group.bench_function("criteria", |bencher| {
            let posterior = Model::new(&late, Grid::from_data(&late), power(0.0))
                .unwrap()
                .sample(&sampling, &())
                .unwrap();
            bencher.iter(|| criteria(&posterior, &late).unwrap());
        });
    }
}

fn kernels(criterion: &mut Criterion) {
    let (mut rng, mut arms) = (stream(1, &[]), Arms::default());
    let draws: Vec<f64> = (0..20_000).map(|_| normal(&mut rng)).collect();
    criterion.bench_function("summary of 20,000 draws", |bencher| {
        bencher.iter(|| Summary::new(black_box(&draws), 4))
    });
    criterion.bench_function("ARMS step", |bencher| {
        bencher.iter(|| arms.step(0.1, Arms::REAL_LINE, (0.0, 1.0), |x| x - x.exp(), &mut rng));
    });
}

fn main() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let mut criterion = Criterion::default().configure_from_args();
        kernels(&mut criterion);
        fits(&mut criterion);
        criterion.final_summary();
    });
}
