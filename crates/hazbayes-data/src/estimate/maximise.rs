//! Maximising the likelihood over the hazards of cells.
//!
//! EM steps alternate with steps of the iterative convex minorant algorithm (Wellner and Zhan's
//! hybrid): EM suits exact times, and the other moves hazard quickly between brackets. Each step
//! takes time linear in the rows.

use super::support::{Bracket, Problem, spread};

const MOST_ITERATIONS: usize = 500;
const MOST_HALVINGS: usize = 20;
/// Iteration stops when it gains less log-likelihood than this for each unit of weight.
const TOLERANCE: f64 = 1e-11;

/// The cumulative hazard across each cell; infinite where survival falls to zero.
pub(super) fn hazards(problem: &Problem) -> Vec<f64> {
    let survivors = &problem.survivors[..];
    let weights = |brackets: &[Bracket]| {
        spread(survivors.len(), brackets.iter().map(|b| (b.cells.clone(), b.weight)))
    };
    // A cell that nobody is known to survive explains every bracket over it at no cost.
    let covering = weights(&problem.brackets);
    let is_fatal = |cell: &usize| survivors[*cell] == 0.0 && covering[*cell] > 0.0;
    let fatal: Vec<usize> = (0..survivors.len()).filter(is_fatal).collect();
    let fatal_before = |cell: usize| fatal.partition_point(|&fatal| fatal < cell);
    let mut brackets = problem.brackets.clone();
    brackets.retain(|b| fatal_before(b.cells.start) == fatal_before(b.cells.end));

    let likelihood = Likelihood { survivors, covering: weights(&brackets), brackets };
    let mut hazards = likelihood.maximise();
    fatal.into_iter().for_each(|cell| hazards[cell] = f64::INFINITY);
    hazards
}

struct Likelihood<'a> {
    survivors: &'a [f64],
    /// The weight of the brackets over each cell.
    covering: Vec<f64>,
    brackets: Vec<Bracket>,
}

/// Hazards, with what the steps need to know about them.
struct Point {
    hazards: Vec<f64>,
    /// The hazard before each cell, and after the last.
    cumulative: Vec<f64>,
    /// Each bracket's probability of an event, given survival to its start.
    chances: Vec<f64>,
    log_likelihood: f64,
}

impl Likelihood<'_> {
    fn maximise(&self) -> Vec<f64> {
        // Sharing each event equally among its cells is the answer when each has only one.
        let events = self.over_cells(|_, bracket| bracket.weight / bracket.cells.len() as f64);
        let start = self.each_cell(|cell| (events[cell] / self.survivors[cell]).ln_1p());
        if self.brackets.iter().all(|bracket| bracket.cells.len() == 1) {
            return start;
        }
        let least_gain = TOLERANCE * self.brackets.iter().map(|b| b.weight).sum::<f64>();
        let mut point = self.evaluate(start);
        for _ in 0..MOST_ITERATIONS {
            let before = point.log_likelihood;
            point = self.em_step(&self.minorant_step(point));
            if point.log_likelihood - before < least_gain {
                break;
            }
        }
        point.hazards
    }

    fn over_cells(&self, amount: impl Fn(usize, &Bracket) -> f64) -> Vec<f64> {
        let brackets = self.brackets.iter().enumerate();
        spread(self.survivors.len(), brackets.map(|(i, b)| (b.cells.clone(), amount(i, b))))
    }

    /// Hazards from `hazard` in cells that some bracket covers, and zero elsewhere.
    fn each_cell(&self, hazard: impl Fn(usize) -> f64) -> Vec<f64> {
        let cells = self.covering.iter().enumerate();
        cells
            .map(|(cell, &weight)| if weight > 0.0 { hazard(cell).max(0.0) } else { 0.0 })
            .collect()
    }

    fn evaluate(&self, hazards: Vec<f64>) -> Point {
        let mut cumulative = vec![0.0; hazards.len() + 1];
        let mut log_likelihood = 0.0;
        for (cell, hazard) in hazards.iter().enumerate() {
            cumulative[cell + 1] = cumulative[cell] + hazard;
            log_likelihood -= self.survivors[cell] * hazard;
        }
        let chance = |Bracket { cells, weight }: &Bracket| {
            let chance = -(cumulative[cells.start] - cumulative[cells.end]).exp_m1();
            log_likelihood += weight * chance.ln();
            chance
        };
        let chances = self.brackets.iter().map(chance).collect();
        Point { hazards, cumulative, chances, log_likelihood }
    }

    /// Treats each bracket as a Poisson count known only to be positive.
    fn em_step(&self, point: &Point) -> Point {
        let rates = self.over_cells(|index, bracket| bracket.weight / point.chances[index]);
        self.evaluate(self.each_cell(|cell| {
            point.hazards[cell] * rates[cell] / (self.survivors[cell] + self.covering[cell])
        }))
    }

    /// A diagonal Newton step in the cumulative hazard, kept increasing, and halved until it gains.
    fn minorant_step(&self, point: Point) -> Point {
        let cells = self.survivors.len();
        // A little curvature everywhere keeps the step finite where no bracket starts or ends.
        let (mut slopes, mut curvatures) = (vec![0.0; cells + 1], vec![1e-6; cells + 1]);
        for (cell, survivors) in self.survivors.iter().enumerate() {
            slopes[cell] += survivors;
            slopes[cell + 1] -= survivors;
        }
        for (Bracket { cells, weight }, chance) in self.brackets.iter().zip(&point.chances) {
            let slope = weight * (1.0 - chance) / chance;
            slopes[cells.start] -= slope;
            slopes[cells.end] += slope;
            curvatures[cells.start] += slope / chance;
            curvatures[cells.end] += slope / chance;
        }
        let targets = (0..=cells).map(|j| point.cumulative[j] + slopes[j] / curvatures[j]);
        let fitted = increasing_fit(targets.zip(curvatures.iter().copied()));

        let mut share = 1.0;
        for _ in 0..MOST_HALVINGS {
            let trial = self.evaluate(self.each_cell(|cell| {
                (1.0 - share) * point.hazards[cell] + share * (fitted[cell + 1] - fitted[cell])
            }));
            if trial.log_likelihood > point.log_likelihood {
                return trial;
            }
            share /= 2.0;
        }
        point
    }
}

/// The increasing sequence nearest to weighted values, by pooling adjacent violators.
fn increasing_fit(values: impl Iterator<Item = (f64, f64)>) -> Vec<f64> {
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for (mut mean, mut weight) in values {
        let mut size = 1;
        while let Some((last_mean, last_weight, last_size)) = pools.pop_if(|last| last.0 >= mean) {
            mean = (mean * weight + last_mean * last_weight) / (weight + last_weight);
            weight += last_weight;
            size += last_size;
        }
        pools.push((mean, weight, size));
    }
    pools.into_iter().flat_map(|(mean, _, size)| std::iter::repeat_n(mean, size)).collect()
}
