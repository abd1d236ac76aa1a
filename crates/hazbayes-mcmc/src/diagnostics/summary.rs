//! Posterior summaries with the rank-normalised diagnostics of Vehtari, Gelman, Simpson,
//! Carpenter and Bürkner (2021).

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;
use statrs::function::erf::erfc_inv;

use super::ess::CentredChains;
use crate::numeric::interpolate;
use crate::{Draws, mean_and_variance, quantile};

/// Diagnostics need at least this many draws in each half of a chain.
const SHORTEST_HALF: usize = 3;

/// One quantity's posterior summary. A diagnostic is NaN where it is undefined, as for a quantity
/// that never varied.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The 2.5% quantile.
    pub lower: f64,
    /// The median.
    pub median: f64,
    /// The 97.5% quantile.
    pub upper: f64,
    /// The larger of the rank-normalised split R-hat and its folded form.
    pub rhat: f64,
    /// The effective sample size of the normalised ranks.
    pub ess_bulk: f64,
    /// The smaller effective sample size of the 5% and 95% quantiles.
    pub ess_tail: f64,
}

impl Summary {
    /// Summarises `values`, which hold `chains` chains of equal length one after another.
    ///
    /// # Panics
    /// If there are fewer values than chains.
    pub fn new(values: &[f64], chains: usize) -> Self {
        let layout = Layout::new(chains, values.len() / chains);
        layout.summarise(values, &mut Scratch::default())
    }

    /// Summarises every quantity, in parallel.
    pub fn of_all(draws: &Draws) -> Vec<Self> {
        Self::of_columns(draws, 0..draws.width())
    }

    /// The same, but quicker where a quantity's R-hat, bulk ESS and tail ESS are given.
    pub fn of_all_given(draws: &Draws, diagnostics: &[[Option<f64>; 3]]) -> Vec<Self> {
        let layout = LazyLock::new(|| Layout::new(draws.chains(), draws.per_chain()));
        let summarise = |scratch: &mut Scratch, j: usize| {
            let Some(&[Some(rhat), Some(ess_bulk), Some(ess_tail)]) = diagnostics.get(j) else {
                return layout.summarise(draws.column(j), scratch);
            };
            let (mean, variance) = mean_and_variance(draws.column(j));
            draws.column(j).clone_into(&mut scratch.work);
            let [median, lower, upper] =
                [0.5, 0.025, 0.975].map(|at| quantile(&mut scratch.work, at));
            Self { mean, sd: variance.sqrt(), lower, median, upper, rhat, ess_bulk, ess_tail }
        };
        (0..draws.width()).into_par_iter().map_init(Scratch::default, summarise).collect()
    }

    pub(crate) fn of_columns(draws: &Draws, columns: Range<usize>) -> Vec<Self> {
        let layout = Layout::new(draws.chains(), draws.per_chain());
        columns
            .into_par_iter()
            .map_init(Scratch::default, |scratch, j| layout.summarise(draws.column(j), scratch))
            .collect()
    }
}

/// The Monte Carlo standard error of the mean of `chains` chains held one after another.
pub fn mcse_mean(values: &[f64], chains: usize) -> f64 {
    let per_chain = values.len() / chains;
    if per_chain / 2 < SHORTEST_HALF {
        return f64::NAN;
    }
    let mut halves: Vec<f64> = split(values, per_chain).flatten().copied().collect();
    (mean_and_variance(values).1 / CentredChains::new(&mut halves, per_chain / 2).ess()).sqrt()
}

/// Each chain's two halves, without the middle draw of an odd chain.
fn split(values: &[f64], per_chain: usize) -> impl Iterator<Item = &[f64]> {
    let half = per_chain / 2;
    values
        .chunks_exact(per_chain)
        .flat_map(move |chain| [&chain[..half], &chain[per_chain - half..]])
}

/// What all quantities of one run share.
struct Layout {
    per_chain: usize,
    /// The normal score of each rank in steps of a half, since ties take their mean rank.
    scores: Vec<f64>,
}

#[derive(Default)]
struct Scratch {
    /// Values with their places in the split chains.
    sorted: Vec<(f64, u32)>,
    folded: Vec<(f64, u32)>,
    keys: Vec<u64>,
    halves: Vec<f64>,
    work: Vec<f64>,
}

impl Layout {
    fn new(chains: usize, per_chain: usize) -> Self {
        let count = 2 * chains * (per_chain / 2);
        let mut scores = vec![0.0; (2 * count).saturating_sub(1)];
        for step in 0..count.saturating_sub(1) {
            let probability = (step as f64 / 2.0 + 0.625) / (count as f64 + 0.25);
            let score = std::f64::consts::SQRT_2 * erfc_inv(2.0 * probability);
            (scores[step], scores[2 * count - 2 - step]) = (-score, score);
        }
        Self { per_chain, scores }
    }

    fn summarise(&self, values: &[f64], scratch: &mut Scratch) -> Summary {
        let (mean, variance) = mean_and_variance(values);
        let half = self.per_chain / 2;
        scratch.halves.clear();
        split(values, self.per_chain).for_each(|part| scratch.halves.extend_from_slice(part));
        let count = scratch.halves.len();
        // Middle draws count towards quantiles but take no rank.
        if self.per_chain % 2 == 1 {
            scratch.halves.extend(values.chunks_exact(self.per_chain).map(|chain| chain[half]));
        }
        scratch.sort();
        let [lower, tail_low, median, tail_high, upper] =
            [0.025, 0.05, 0.5, 0.95, 0.975].map(|probability| scratch.quantile(probability));
        let [rhat, ess_bulk, ess_tail] = if half >= SHORTEST_HALF && variance > 0.0 {
            if scratch.sorted.len() > count {
                scratch.sorted.retain(|&(_, place)| (place as usize) < count);
            }
            self.diagnose(scratch, median, [tail_low, tail_high])
        } else {
            [f64::NAN; 3]
        };
        Summary { mean, sd: variance.sqrt(), lower, median, upper, rhat, ess_bulk, ess_tail }
    }

    fn diagnose(&self, scratch: &mut Scratch, median: f64, tails: [f64; 2]) -> [f64; 3] {
        let half = self.per_chain / 2;
        scratch.work.resize(scratch.sorted.len(), 0.0);
        self.score(&scratch.sorted, &mut scratch.keys, &mut scratch.work);
        let bulk = CentredChains::new(&mut scratch.work, half);
        let (bulk_rhat, ess_bulk) = (bulk.rhat(), bulk.ess());

        scratch.fold(median);
        self.score(&scratch.folded, &mut scratch.keys, &mut scratch.work);
        let rhat = bulk_rhat.max(CentredChains::new(&mut scratch.work, half).rhat());

        let [low, high] = tails.map(|tail| {
            for (indicator, &value) in scratch.work.iter_mut().zip(&scratch.halves) {
                *indicator = if value <= tail { 1.0 } else { 0.0 };
            }
            CentredChains::new(&mut scratch.work, half).ess()
        });
        [rhat, ess_bulk, if low.is_nan() || high.is_nan() { f64::NAN } else { low.min(high) }]
    }

    /// Rejected proposals leave ties at random, so this finds their ranks without branching.
    fn score(&self, sorted: &[(f64, u32)], lowest_ranks: &mut [u64], scores: &mut [f64]) {
        // Adding zero gives the two zeros the same bits.
        let bits = |&(value, _): &(f64, u32)| (value + 0.0).to_bits();
        let (mut last, mut end) = (u64::MAX, 0);
        for ((rank, own), lowest) in (0..).zip(sorted).zip(&mut *lowest_ranks) {
            (last, end) = (bits(own), select_unpredictable(bits(own) == last, end, rank));
            *lowest = end;
        }
        last = u64::MAX;
        for ((rank, own), lowest) in sorted.iter().enumerate().zip(lowest_ranks).rev() {
            (last, end) = (bits(own), select_unpredictable(bits(own) == last, end, rank as u64));
            scores[own.1 as usize] = self.scores[(*lowest + end) as usize];
        }
    }
}

impl Scratch {
    /// Sorts integers that pack a value's leading bits with its place, which is several times
    /// faster than sorting pairs, and then orders the few values that share those bits.
    fn sort(&mut self) {
        let places = (self.halves.len() as u64).next_power_of_two() - 1;
        self.keys.clear();
        self.keys.extend(self.halves.iter().zip(0..).map(|(value, place)| {
            let bits = value.to_bits();
            let ordered = if bits >> 63 == 0 { bits | 1 << 63 } else { !bits };
            ordered & !places | place
        }));
        self.keys.sort_unstable();
        self.sorted.clear();
        let unpack = |key: &u64| (self.halves[(key & places) as usize], (key & places) as u32);
        self.sorted.extend(self.keys.iter().map(unpack));
        if !self.sorted.is_sorted_by(|a, b| a.0 <= b.0) {
            self.sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
    }

    fn quantile(&self, probability: f64) -> f64 {
        let position = probability * (self.sorted.len() - 1) as f64;
        let at = |index: f64| self.sorted[index as usize].0;
        interpolate(at(position.floor()), at(position.ceil()), position.fract())
    }

    /// Orders distances from the median by merging the two sides, without a second sort.
    fn fold(&mut self, median: f64) {
        let sorted = &mut self.sorted[..];
        sorted.iter_mut().for_each(|(value, _)| *value = (*value - median).abs());
        let (mut low, mut high) = (0, sorted.len() - 1);
        self.folded.resize(sorted.len(), (0.0, 0));
        for slot in self.folded.iter_mut().rev() {
            // Distances are in the order of their bits, which are quicker to compare.
            let from_low = sorted[low].0.to_bits() > sorted[high].0.to_bits();
            *slot = sorted[select_unpredictable(from_low, low, high)];
            (low, high) = (low + usize::from(from_low), high.wrapping_sub(usize::from(!from_low)));
        }
    }
}
