//! Calibration of two causes that compete, and so are sampled together.

use hazbayes::Error;
use hazbayes_data::{Dataset, Effect, of_cause};
use hazbayes_mcmc::{Rng, derive_seed, stream};
use hazbayes_models::{Model, Posterior, Power, Sampling, sample_competing};

use super::setting::Setting;
use super::{
    Calibration, DRAWS, ENOUGH_ESS, Family, Fault, SPACING, THINNINGS, is_rare_count, prior,
    scaled_rank,
};

/// The families of the two causes, when the first's first effect is of this kind.
pub(super) fn families(effect: Effect) -> [Family; 2] {
    [Family::Curve(effect), Family::BoxCox(Power::Fixed(0.5))]
}

impl Calibration {
    /// The scaled ranks of every cause's parameters, and whether the chain mixed well enough.
    pub(super) fn simulate_causes(
        &self,
        settings: &[Setting],
        seed: u64,
    ) -> Result<(Vec<f64>, bool), Error> {
        let rng = &mut stream(seed, &[0]);
        let truths = settings.iter().map(|setting| prior::draw(setting, rng));
        let truths: Vec<Posterior> = truths.collect::<Result<_, _>>()?;
        let data = race(settings, &truths, rng)?;
        let model = |(data, own): (_, &Setting)| Model::with_structure(data, own.structure.clone());
        let models = data.iter().zip(settings).map(model).collect::<Result<Vec<_>, _>>()?;

        let (mut posteriors, mut mixed) = (Vec::new(), false);
        for thin in THINNINGS {
            let (sampler, seed) = (self.sampler, derive_seed(seed, &[1]));
            let sampling = Sampling {
                sampler,
                chains: 1,
                draws: Some(DRAWS),
                thin,
                seed,
                ..Sampling::default()
            };
            posteriors = match self.fault {
                Some(Fault::NoRivals) => models
                    .iter()
                    .map(|model| model.sample(&sampling, &()))
                    .collect::<Result<_, _>>()?,
                _ => sample_competing(&models, &sampling, &())?,
            };
            let mut summaries = posteriors.iter().flat_map(Posterior::summaries);
            mixed = summaries.all(|own| own.ess_bulk >= ENOUGH_ESS || is_rare_count(own));
            if mixed {
                break;
            }
        }
        let mut ranks = Vec::new();
        for (truth, posterior) in truths.iter().zip(&posteriors) {
            for column in 0..truth.draws().width() {
                let kept = posterior.draws().column(column)[SPACING - 1..].iter().step_by(SPACING);
                ranks.push(scaled_rank(
                    truth.draws().column(column)[0],
                    kept.copied().collect(),
                    rng,
                ));
            }
        }
        Ok((ranks, mixed))
    }
}

/// Each cause's data, when only the earliest of a subject's events is seen.
fn race(settings: &[Setting], truths: &[Posterior], rng: &mut Rng) -> Result<Vec<Dataset>, Error> {
    let mut outcomes = Vec::new();
    for row in 0..settings[0].template.rows() {
        let times = settings.iter().zip(truths).map(|(own, truth)| own.event_time(truth, row, rng));
        let (cause, time) =
            times.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are causes");
        outcomes.push((cause, settings[0].observe(row, time)?));
    }
    let of = |(own, setting): (usize, &Setting)| {
        setting.with_rows(
            outcomes.iter().map(|(cause, seen)| of_cause(seen, *cause == own, 1.0)).collect(),
        )
    };
    Ok(settings.iter().enumerate().map(of).collect())
}
