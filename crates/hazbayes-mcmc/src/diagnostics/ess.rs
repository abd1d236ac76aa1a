//! R-hat and effective sample size of chains that are already split.

use realfft::RealFftPlanner;

use crate::dot;
use crate::numeric::sum;
use crate::simd::vectorised;

/// Well-mixed chains need only a few lags, for which direct sums beat a transform.
const MOST_DIRECT_LAGS: usize = 128;

/// Chains of equal length, each less its own mean.
pub(crate) struct CentredChains<'a> {
    values: &'a [f64],
    length: usize,
    within: f64,
    between: f64,
}

impl<'a> CentredChains<'a> {
    pub(crate) fn new(values: &'a mut [f64], length: usize) -> Self {
        let chains = (values.len() / length) as f64;
        let origin = values[0];
        let (mut means, mut squared_means, mut squares) = (0.0, 0.0, 0.0);
        vectorised!(_ => for chain in values.chunks_exact_mut(length) {
            let mean = sum(chain) / length as f64;
            chain.iter_mut().for_each(|value| *value -= mean);
            means += mean - origin;
            squared_means += (mean - origin).powi(2);
            squares += dot(chain, chain);
        });
        Self {
            values,
            length,
            within: squares / (chains * (length - 1) as f64),
            between: (squared_means - means * means / chains) / (chains - 1.0),
        }
    }

    fn pooled_variance(&self) -> f64 {
        self.within * (self.length - 1) as f64 / self.length as f64 + self.between
    }

    /// NaN when nothing varies.
    pub(crate) fn rhat(&self) -> f64 {
        (self.pooled_variance() / self.within).sqrt()
    }

    /// Geyer's initial monotone sequence estimate; NaN when nothing varies.
    pub(crate) fn ess(&self) -> f64 {
        let pooled = self.pooled_variance();
        if !(pooled > 0.0 && pooled.is_finite()) {
            return f64::NAN;
        }
        let total = self.values.len() as f64;
        let mut transformed = None;
        let mut correlation = |lag: usize| {
            let products = if lag < MOST_DIRECT_LAGS {
                self.products_at(lag)
            } else {
                transformed.get_or_insert_with(|| self.lagged_products())[lag]
            };
            1.0 - (self.within - products / total) / pooled
        };
        let (mut even, mut pair) = (1.0, 1.0 + correlation(1));
        let (mut lag, mut smallest_pair, mut pairs) = (0, f64::INFINITY, 0.0);
        while lag + 5 < self.length && pair > 0.0 {
            smallest_pair = smallest_pair.min(pair);
            pairs += smallest_pair;
            lag += 2;
            even = correlation(lag);
            pair = even + correlation(lag + 1);
        }
        let last = if pair >= 0.0 { even } else { even.max(0.0) };
        total / (2.0 * pairs - 1.0 + last).max(1.0 / total.log10())
    }

    fn chains(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks_exact(self.length)
    }

    fn products_at(&self, lag: usize) -> f64 {
        let mut total = 0.0;
        vectorised!(_ => for chain in self.chains() { total += dot(chain, &chain[lag..]) });
        total
    }

    /// The sum over chains of products at each lag.
    fn lagged_products(&self) -> Vec<f64> {
        let size = (2 * self.length).next_power_of_two();
        let mut planner = RealFftPlanner::<f64>::new();
        let (forward, inverse) = (planner.plan_fft_forward(size), planner.plan_fft_inverse(size));
        let mut signal = forward.make_input_vec();
        let (mut spectrum, mut power) = (forward.make_output_vec(), forward.make_output_vec());
        for chain in self.chains() {
            signal.fill(0.0);
            signal[..self.length].copy_from_slice(chain);
            forward.process(&mut signal, &mut spectrum).expect("buffers come from the plan");
            for (power, value) in power.iter_mut().zip(&spectrum) {
                power.re += value.norm_sqr() / size as f64;
            }
        }
        inverse.process(&mut power, &mut signal).expect("the spectrum is real");
        signal
    }
}
