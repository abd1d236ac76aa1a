use hazbayes_mcmc::{
    Arms, CurveLikelihood, CurvePrior, LevelVariance, Pieces, ReversibleJump, StepVariance, stream,
};
use nalgebra::{DMatrix, DVector};

use crate::assert_mean;

const INTERVALS: usize = 5;

/// Normal observations of each interval's value. Proposals may be guided by other data entirely.
struct Normal {
    data: [f64; INTERVALS],
    precision: f64,
    guide_precision: f64,
}

impl CurveLikelihood for Normal {
    fn expand(&mut self, _: &[f64], reference: &[f64], slopes: &mut [f64], curvatures: &mut [f64]) {
        curvatures.fill(self.guide_precision);
        (0..INTERVALS)
            .for_each(|k| slopes[k] = self.guide_precision * (self.data[k] - reference[k]));
    }

    fn change(&mut self, current: &[f64], proposed: &[f64]) -> f64 {
        let squares = |values: &[f64]| {
            values.iter().zip(self.data).map(|(value, y)| (value - y).powi(2)).sum::<f64>()
        };
        0.5 * self.precision * (squares(current) - squares(proposed))
    }
}

struct Draw {
    values: Vec<f64>,
    pieces: usize,
    variance: f64,
}

fn chain(prior: &CurvePrior, likelihood: &mut Normal, stride: f64, singly: bool) -> Vec<Draw> {
    let (mut arms, mut rng) = (Arms::default(), stream(1, &[]));
    let mut sampler = ReversibleJump::new(prior.clone(), vec![0.0; INTERVALS]);
    sampler.set_boldness(stride);
    let mut draw = |_| {
        match singly {
            true => sampler.step_singly(likelihood, &mut arms, &mut rng),
            false => sampler.step(likelihood, &mut rng),
        };
        Draw {
            values: sampler.values().to_vec(),
            pieces: sampler.pieces(),
            variance: sampler.variance(),
        }
    };
    (0..60_000).map(&mut draw).collect()
}

fn prior(ratio: f64, step_variance: StepVariance) -> CurvePrior {
    let (pieces, level_variance) = (Pieces::Random { ratio }, LevelVariance::Multiple(3.0));
    CurvePrior { intervals: INTERVALS, pieces, anchors: vec![0], level_variance, step_variance }
}

#[test]
fn with_no_information_the_prior_comes_back_whatever_the_proposals() {
    let settings = [
        (1.0, 1.0, 0.0, false),
        (0.5, 0.1, 0.0, false),
        (1.0, 0.4, 0.05, false),
        (0.5, 1.0, 0.05, true),
    ];
    for (ratio, stride, guide_precision, singly) in settings {
        let prior = prior(ratio, StepVariance::InverseGamma { shape: 3.0, scale: 2.0 });
        let draws = chain(
            &prior,
            &mut Normal { data: [1.0, -2.0, 0.0, 3.0, 1.0], precision: 0.0, guide_precision },
            stride,
            singly,
        );
        let weights: Vec<f64> =
            (0..INTERVALS as i32).map(|jumps| f64::powi(ratio, jumps)).collect();
        let total: f64 = weights.iter().sum();
        let mean_jumps: f64 =
            weights.iter().zip(0..).map(|(weight, jumps)| weight * f64::from(jumps) / total).sum();
        for k in 1..=INTERVALS {
            assert_mean(&draws, |draw| f64::from(draw.pieces == k), weights[k - 1] / total);
        }
        for k in 1..INTERVALS {
            assert_mean(
                &draws,
                |draw| f64::from(draw.values[k] != draw.values[k - 1]),
                mean_jumps / 4.0,
            );
        }
        assert_mean(&draws, |draw| draw.variance.recip(), 1.5);
        assert_mean(&draws, |draw| draw.values[0].powi(2) / draw.variance, 3.0);
    }
}

#[test]
fn change_points_agree_with_every_partition_enumerated() {
    const VARIANCE: f64 = 0.8;
    const PRECISION: f64 = 4.0;
    const PARTITIONS_BY_JUMPS: [f64; INTERVALS] = [1.0, 4.0, 6.0, 4.0, 1.0];
    let data = [0.1, -0.2, 1.4, 1.0, 0.3];
    let y = DVector::from_column_slice(&data);
    let (mut total, mut jumps, mut mean) = (0.0, [0.0; INTERVALS - 1], DVector::zeros(INTERVALS));
    for partition in 0u32..16 {
        let steps_before = |k: usize| f64::from((partition & ((1 << k) - 1)).count_ones());
        let covariance = DMatrix::from_fn(INTERVALS, INTERVALS, |a, b| {
            VARIANCE * (3.0 + steps_before(a.min(b)))
        });
        let margin =
            (&covariance + DMatrix::identity(INTERVALS, INTERVALS) / PRECISION).cholesky().unwrap();
        let evidence = (-0.5 * y.dot(&margin.solve(&y))).exp() / margin.determinant().sqrt();
        let weight = evidence / PARTITIONS_BY_JUMPS[partition.count_ones() as usize];
        total += weight;
        mean += weight * covariance * margin.solve(&y);
        (0..INTERVALS - 1).for_each(|cut| jumps[cut] += weight * f64::from(partition >> cut & 1));
    }
    for (guide_precision, singly) in [(PRECISION, false), (2.0, false), (2.0, true)] {
        let likelihood = &mut Normal { data, precision: PRECISION, guide_precision };
        let draws = chain(&prior(1.0, StepVariance::Fixed(VARIANCE)), likelihood, 1.0, singly);
        for k in 1..INTERVALS {
            assert_mean(
                &draws,
                |draw| f64::from(draw.values[k] != draw.values[k - 1]),
                jumps[k - 1] / total,
            );
            assert_mean(&draws, |draw| draw.values[k], mean[k] / total);
        }
    }
}
