//! Cells whose baselines are hard for a grid to follow.

use hazbayes::{Column, FitOptions, PredictOptions, Quantity, Table};
use hazbayes_mcmc::{Rng, exponential, normal};

use super::{Cell, Target};

const ARM_EFFECT: f64 = 0.7;
const Z_EFFECT: f64 = 0.5;
const SIZES: [(&str, usize); 2] = [("small", 200), ("large", 20_000)];

/// A baseline, and how it is observed.
#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    cumulative_hazard: fn(f64) -> f64,
    inverse: fn(f64) -> f64,
    /// Follow-up ends at a uniform time in this range.
    ends: [f64; 2],
    /// Whether times are rounded up to whole numbers.
    is_rounded: bool,
    /// When survival is judged. The restricted mean runs to the last.
    times: [f64; 3],
}

const SHAPES: [Shape; 5] = [
    Shape {
        name: "falling",
        cumulative_hazard: |t| t.powf(0.3),
        inverse: |h| h.powf(1.0 / 0.3),
        ends: [2.0, 10.0],
        is_rounded: false,
        times: [0.001, 0.3, 5.0],
    },
    Shape {
        name: "rising",
        cumulative_hazard: |t| t.powi(4),
        inverse: |h| h.powf(0.25),
        ends: [0.8, 2.0],
        is_rounded: false,
        times: [0.5, 0.9, 1.2],
    },
    Shape {
        name: "late-onset",
        cumulative_hazard: |t| (t - 10.0).max(0.0).powf(1.5),
        inverse: |h| 10.0 + h.powf(1.0 / 1.5),
        ends: [11.0, 14.0],
        is_rounded: false,
        times: [10.2, 10.8, 11.6],
    },
    Shape {
        name: "cured",
        cumulative_hazard: |t| -0.6 * (-t).exp_m1(),
        inverse: |h| if h < 0.6 { -(-h / 0.6).ln_1p() } else { f64::INFINITY },
        ends: [2.0, 20.0],
        is_rounded: false,
        times: [0.3, 3.0, 18.0],
    },
    Shape {
        name: "rounded",
        cumulative_hazard: |t| (t / 6.0).powf(1.2),
        inverse: |h| 6.0 * h.powf(1.0 / 1.2),
        ends: [4.0, 16.0],
        is_rounded: true,
        times: [1.0, 4.0, 10.0],
    },
];

pub(super) fn cells() -> Vec<Cell> {
    let cell = |shape: Shape, (label, size): (&str, usize)| Cell {
        name: format!("{}-{label}", shape.name),
        simulate: Box::new(move |rng| Ok(shape.simulate(size, rng)?)),
        formula: "Surv(time, event) ~ arm + z",
        options: FitOptions::default(),
        targets: shape.targets(),
    };
    SHAPES.into_iter().flat_map(|shape| SIZES.map(|size| cell(shape, size))).collect()
}

impl Shape {
    fn simulate(&self, size: usize, rng: &mut Rng) -> Result<Table, hazbayes::InputError> {
        let subject = |i: usize| {
            let (arm, z) = ((i % 2) as f64, normal(rng));
            let life = (self.inverse)(exponential(rng) / (ARM_EFFECT * arm + Z_EFFECT * z).exp());
            let end = self.ends[0] + (self.ends[1] - self.ends[0]) * (-exponential(rng)).exp();
            let [life, end] = [life, end].map(|t| if self.is_rounded { t.ceil() } else { t });
            [life.min(end), f64::from(life <= end), arm, z]
        };
        let rows: Vec<[f64; 4]> = (0..size).map(subject).collect();
        let column =
            |(j, name)| (name, Column::numeric(rows.iter().map(|row: &[f64; 4]| row[j]).collect()));
        Table::new(self.name, ["time", "event", "arm", "z"].into_iter().enumerate().map(column))
    }

    /// The coefficients, and predictions for a subject whose covariates are 0.
    fn targets(&self) -> Vec<Target> {
        let survival = |time: f64| (-(self.cumulative_hazard)(time)).exp();
        let asking = |quantity, time| PredictOptions {
            quantity,
            times: vec![time],
            set: ["arm", "z"].map(|name| (name.into(), "0".into())).into(),
            ..PredictOptions::default()
        };
        let mut targets =
            vec![Target::coefficient("arm", ARM_EFFECT), Target::coefficient("z", Z_EFFECT)];
        targets.extend(self.times.map(|time| {
            let options = asking(Quantity::Survival, time);
            Target::prediction(format!("S({time})"), options, survival(time))
        }));
        let (end, steps) = (self.times[2], 1_000_000);
        let width = end / f64::from(steps);
        let area = (0..steps).map(|i| survival((f64::from(i) + 0.5) * width) * width).sum();
        targets.push(Target::prediction(format!("RMST({end})"), asking(Quantity::Rmst, end), area));
        targets
    }
}
