//! When did a help desk's weekly number of calls change? Reversible jump on Poisson counts.

use hazbayes_mcmc::{
    CurveLikelihood, CurvePrior, LevelVariance, Pieces, ReversibleJump, StepVariance, stream,
};

/// Made up, with a rise after week 8 and a fall after week 15.
const CALLS: [f64; 20] = [
    9., 12., 8., 11., 10., 7., 13., 10., 24., 27., 22., 30., 25., 26., 23., 15., 12., 16., 14., 13.,
];

/// The curve is the log of the weekly rate.
struct Poisson;

impl CurveLikelihood for Poisson {
    fn expand(&mut self, _: &[f64], reference: &[f64], slopes: &mut [f64], curvatures: &mut [f64]) {
        for (week, calls) in CALLS.iter().enumerate() {
            curvatures[week] = reference[week].exp();
            slopes[week] = calls - curvatures[week];
        }
    }

    fn change(&mut self, current: &[f64], proposed: &[f64]) -> f64 {
        let log_likelihood = |curve: &[f64]| -> f64 {
            curve.iter().zip(CALLS).map(|(log_rate, calls)| calls * log_rate - log_rate.exp()).sum()
        };
        log_likelihood(proposed) - log_likelihood(current)
    }
}

fn main() {
    let (warmup, draws) = (500, 20_000);
    let prior = CurvePrior {
        intervals: CALLS.len(),
        pieces: Pieces::Random { ratio: 0.5 },
        anchors: vec![0],
        level_variance: LevelVariance::Fixed(25.0),
        step_variance: StepVariance::InverseGamma { shape: 2.0, scale: 1.0 },
    };
    let mut sampler = ReversibleJump::new(prior, CALLS.map(f64::ln).to_vec());
    let mut rng = stream(1, &[]);
    for done in 0..warmup {
        let accepted = sampler.step(&mut Poisson, &mut rng);
        sampler.tune(accepted, (done, warmup));
    }
    let mut jumps = [0; CALLS.len() - 1];
    for _ in 0..draws {
        sampler.step(&mut Poisson, &mut rng);
        for (count, pair) in jumps.iter_mut().zip(sampler.values().windows(2)) {
            *count += u32::from(pair[0] != pair[1]);
        }
    }
    for (week, count) in (1..).zip(jumps) {
        println!("P(change after week {week:2}) = {:.2}", f64::from(count) / f64::from(draws));
    }
}
