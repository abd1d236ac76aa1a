use hazbayes::with_threads;
use hazbayes_data::{Effect, Grid};
use hazbayes_models::{Model, ModelSpec, Power, Sampling};

use crate::{SAMPLERS, THREE_COVARIATE_STUDY, simulate, simulator};

#[test]
fn nothing_allocates_inside_an_iteration() {
    let data = simulate(&simulator(THREE_COVARIATE_STUDY), 60, 6);
    let powers = [Power::Fixed(0.0), Power::Fixed(1.0), Power::Estimate]
        .map(|gamma| ModelSpec { gamma, ..ModelSpec::default() });
    let curves =
        ModelSpec { effects: vec![Effect::Dynamic, Effect::Varying], ..ModelSpec::default() };
    for spec in powers.into_iter().chain([curves]) {
        let model = Model::new(&data, Grid::from_data(&data), spec).unwrap();
        for sampler in SAMPLERS {
            let [short, long] = [200, 400].map(|thin| {
                let sampling =
                    Sampling { sampler, thin, chains: 1, draws: Some(1), ..Sampling::default() };
                let count = || {
                    allocation_counter::measure(|| drop(model.sample(&sampling, &()).unwrap()))
                        .count_total
                };
                with_threads(Some(1), || Ok(count())).unwrap()
            });
            assert_eq!(short, long, "{sampler:?}, {:?}", model.structure().spec);
        }
    }
}
