//! Harrell's concordance, by one sweep over the risk sets.

use rayon::prelude::*;
use serde::Serialize;

use super::ranks::Ranks;
use super::risk_sets::RiskSets;
use super::units::each_unit;
use crate::cohort::Cohort;

/// Among pairs of one stratum in which one had the event while the other was at risk and survived,
/// the share in which the fit gave the first the higher risk. Equal risks count a half.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Concordance {
    /// The share.
    pub mean: f64,
    /// Its standard error over samples of subjects, by the infinitesimal jackknife.
    pub sd: f64,
    /// The lower end of a confidence interval.
    pub lower: f64,
    /// Its upper end.
    pub upper: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Join,
    Leave,
    Fail,
}

/// Weights by rank, whose sums below a rank take logarithmic time: a Fenwick tree.
struct Ranked {
    partial: Vec<f64>,
    at: Vec<f64>,
    total: f64,
}

impl Ranked {
    fn new(ranks: usize) -> Self {
        Self { partial: vec![0.0; ranks], at: vec![0.0; ranks], total: 0.0 }
    }

    fn add(&mut self, mut rank: usize, weight: f64) {
        self.at[rank] += weight;
        self.total += weight;
        while let Some(sum) = self.partial.get_mut(rank) {
            *sum += weight;
            rank |= rank + 1;
        }
    }

    /// The weight below a rank, and half of that at it.
    fn below(&self, mut rank: usize) -> f64 {
        let mut sum = 0.5 * self.at[rank];
        while rank > 0 {
            sum += self.partial[rank - 1];
            rank &= rank - 1;
        }
        sum
    }
}

/// `None` if no pair can be compared. The interval reaches `z` standard errors to each side.
pub(super) fn concordance(
    cohort: Cohort,
    sets: &RiskSets,
    risks: &[f64],
    z: f64,
) -> Option<Concordance> {
    let (data, strata) = (cohort.data, cohort.strata());
    let distinct = Ranks::new(risks.to_vec());
    let rank = |&risk: &f64| distinct.up_to(risk).saturating_sub(1) as u32;
    let ranks: Vec<u32> = risks.par_iter().map(rank).collect();

    let mut steps = Vec::with_capacity(3 * data.rows());
    for (row, span) in sets.spans.iter().enumerate() {
        let has_event = data.observations()[row].has_event();
        let survives_to = span.end - u32::from(has_event);
        let step = |time: u32, step: Step| {
            let order = u64::from(strata[row]) << 34 | u64::from(time) << 2 | step as u64;
            (order, ranks[row], row as u32)
        };
        if span.start < survives_to {
            steps.extend([step(span.start, Step::Join), step(survives_to, Step::Leave)]);
        }
        steps.extend(has_event.then(|| step(survives_to, Step::Fail)));
    }
    steps.par_sort_unstable();

    // For each row, the weight of its concordant partners and of all its partners.
    let mut partners = vec![[0.0; 2]; data.rows()];
    let (mut surviving, mut failed) =
        (Ranked::new(distinct.count()), Ranked::new(distinct.count()));
    let (mut concordant, mut pairs) = (0.0, 0.0);
    for (order, rank, row) in steps {
        let step = [Step::Join, Step::Leave, Step::Fail][order as usize % 4];
        let (rank, weight) = (rank as usize, data.weights()[row as usize]);
        let [agreeing, all] = &mut partners[row as usize];
        if step == Step::Fail {
            let lower = surviving.below(rank);
            (*agreeing, *all) = (*agreeing + lower, *all + surviving.total);
            (concordant, pairs) = (concordant + weight * lower, pairs + weight * surviving.total);
            failed.add(rank, weight);
        } else {
            // A survivor's partners are those who failed by its leaving, less those by its joining.
            let sign = if step == Step::Join { -1.0 } else { 1.0 };
            *agreeing += sign * (failed.total - failed.below(rank));
            *all += sign * failed.total;
            surviving.add(rank, -sign * weight);
        }
    }

    let (mean, mut variance) = (concordant / pairs, 0.0);
    each_unit(data, |rows, copies| {
        let pull =
            |&row: &usize| data.weights()[row] * (partners[row][0] - mean * partners[row][1]);
        variance += (rows.iter().map(pull).sum::<f64>() / pairs).powi(2) / copies;
    });
    let sd = variance.sqrt();
    let [lower, upper] = [-z, z].map(|z| (mean + z * sd).clamp(0.0, 1.0));
    (pairs > 1e-9).then_some(Concordance { mean, sd, lower, upper })
}

#[cfg(test)]
mod tests {
    use hazbayes_data::{Dataset, Observation};
    use hazbayes_mcmc::{exponential, stream};

    use super::*;

    #[test]
    fn the_sweep_counts_what_comparing_every_pair_does() {
        let mut rng = stream(1, &[]);
        let mut whole = |scale: f64| (scale * exponential(&mut rng)).floor();
        let (mut rows, mut risks, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for i in 0..150 {
            let entry = whole(1.0);
            rows.push(Observation::followed(entry, entry + 1.0 + whole(3.0), i % 3 > 0).unwrap());
            risks.push(whole(3.0));
            weights.push(1.0 + whole(1.0));
        }
        let data = Dataset::new(rows.clone(), vec![]).unwrap();
        let data = data.with_strata((0..150).map(|i| i % 2).collect()).unwrap();
        let data = data.with_weights(weights.clone()).unwrap();
        let by_pairs = |weights: &[f64]| {
            let (mut concordant, mut pairs) = (0.0, 0.0);
            for (i, j) in (0..150).flat_map(|i| (i % 2..150).step_by(2).map(move |j| (i, j))) {
                let time = rows[i].right();
                if rows[j].entry() < time && time <= rows[j].left() && time < rows[j].right() {
                    let order = f64::from(risks[i] > risks[j]) + f64::from(risks[i] >= risks[j]);
                    concordant += weights[i] * weights[j] * order / 2.0;
                    pairs += weights[i] * weights[j];
                }
            }
            concordant / pairs
        };
        let found = concordance(Cohort::fitted(&data), &RiskSets::new(&data), &risks, 2.0).unwrap();
        assert!((found.mean - by_pairs(&weights)).abs() < 1e-12);
        let squared_slope = |i: usize| {
            let mut nudged = weights.clone();
            nudged[i] += 1e-4;
            weights[i] * ((by_pairs(&nudged) - found.mean) / 1e-4).powi(2)
        };
        assert!((found.sd - (0..150).map(squared_slope).sum::<f64>().sqrt()).abs() < 1e-6);
    }
}
