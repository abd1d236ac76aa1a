//! Criteria for choosing between models, all from the observed-data likelihood.

pub(crate) mod competing;
mod integrated;
mod matrix;

use fearless_simd::prelude::*;
use hazbayes_data::{Censoring, Dataset};
use hazbayes_mcmc::{Monitor, dot, pareto_k_limit, pareto_smooth};
pub use matrix::log_likelihoods;
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize};

use self::integrated::{Level, SmallLevels};
use crate::error::require;
use crate::posterior::batches::in_batches;
use crate::posterior::subject::{HazardDraws, Subject, add_multiple, update};
use crate::simd::{LANES, exp, exp_m1, ln};
use crate::{ModelError, Posterior};

/// Criteria and predictions use at most this many draws, evenly spaced.
pub const MOST_DRAWS_USED: usize = 4000;
/// With more subjects than this, none has much influence, and a quarter of the draws is enough.
const MANY_SUBJECTS: f64 = 10_000.0;
/// Among that many, ratios whose logs span less than this are not smoothed, and have a Pareto k of 0.
const EVEN_RATIOS: f64 = 0.5;

/// Criteria of one fit. Subjects, not rows, are left out.
///
/// With group terms, a subject is predicted from the other subjects of its levels. All but DIC
/// integrate out the intercept of a level that has few subjects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criteria {
    /// The log pseudo-marginal likelihood, that is the sum of log CPO. Higher is better.
    #[serde(deserialize_with = "number_or_nan")]
    pub lpml: f64,
    /// The deviance information criterion. Lower is better.
    ///
    /// Its plug-in is each subject's posterior mean hazard, which does not depend on units or on
    /// how the model is written, and is positive at every γ.
    #[serde(deserialize_with = "number_or_nan")]
    pub dic: f64,
    /// DIC's effective number of parameters.
    #[serde(deserialize_with = "number_or_nan")]
    pub p_dic: f64,
    /// The widely applicable information criterion, on the deviance scale. Lower is better.
    #[serde(deserialize_with = "number_or_nan")]
    pub waic: f64,
    /// WAIC's effective number of parameters.
    #[serde(deserialize_with = "number_or_nan")]
    pub p_waic: f64,
    /// The expected log predictive density by PSIS-LOO. Higher is better.
    #[serde(deserialize_with = "number_or_nan")]
    pub elpd_loo: f64,
    /// The standard error of `elpd_loo`.
    #[serde(deserialize_with = "number_or_nan")]
    pub se_elpd_loo: f64,
    /// PSIS-LOO's effective number of parameters.
    #[serde(deserialize_with = "number_or_nan")]
    pub p_loo: f64,
    /// The number of subjects, counting weights.
    pub subjects: f64,
    /// The number of draws used.
    pub draws: usize,
    /// Above this Pareto k, a subject's leave-one-out values are unreliable.
    pub pareto_k_limit: f64,
    /// The number of subjects above that limit, counting weights.
    pub high_pareto_k: f64,
    /// Each subject's part, in the order of their numbers. It is not serialised.
    #[serde(skip)]
    pub pointwise: Vec<Pointwise>,
}

/// Chains that went astray can give criteria that are not finite, which JSON writes as null.
fn number_or_nan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

/// One subject's part in the [`Criteria`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pointwise {
    /// How many identical subjects this one stands for.
    pub weight: f64,
    /// The log of the conditional predictive ordinate.
    pub log_cpo: f64,
    /// The leave-one-out log predictive density, by PSIS.
    pub elpd_loo: f64,
    /// The Pareto k of its importance ratios.
    pub pareto_k: f64,
}

/// The total of `(weight, value)` pairs over subjects, and its standard error.
pub fn total_and_error(parts: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64) {
    let count: f64 = parts.clone().map(|(weight, _)| weight).sum();
    let total: f64 = parts.clone().map(|(weight, value)| weight * value).sum();
    let squares: f64 = parts.map(|(weight, value)| weight * (value - total / count).powi(2)).sum();
    (total, (squares * count / (count - 1.0).max(1.0)).sqrt())
}

/// The criteria of a posterior, given the data that it was fitted to.
pub fn criteria(posterior: &Posterior, data: &Dataset) -> Result<Criteria, ModelError> {
    criteria_monitored(posterior, data, &())
}

/// [`criteria`], with progress counted in distinct subjects, and open to interruption.
pub fn criteria_monitored(
    posterior: &Posterior,
    data: &Dataset,
    monitor: &dyn Monitor,
) -> Result<Criteria, ModelError> {
    let rows = by_subject(posterior, data)?;
    let mut subjects: Vec<&[usize]> = rows.iter().collect();
    let weights: Vec<f64> = subjects.iter().map(|rows| copies(data, rows)).collect();
    let count: f64 = weights.iter().sum();
    let most = if count > MANY_SUBJECTS { MOST_DRAWS_USED / 4 } else { MOST_DRAWS_USED };
    let draws = HazardDraws::new(posterior, most);
    let small_levels = SmallLevels::new(&draws, data, &subjects);

    subjects.par_sort_unstable_by(|a, b| content(data, a).cmp(content(data, b)));
    let alike: Vec<&[&[usize]]> =
        subjects.chunk_by(|a, b| content(data, a).eq(content(data, b))).collect();
    let scores = in_batches(&alike, monitor, |batch| {
        let mut scorer = Scorer::new(&draws, data, small_levels.as_ref());
        batch.iter().map(|group| scorer.score(group[0])).collect::<Vec<Score>>()
    })?;

    let mut own = vec![None; weights.len()];
    for (group, score) in alike.iter().zip(scores.iter().flatten()) {
        group.iter().for_each(|rows| own[subject_of(data, rows[0])] = Some(score));
    }
    Ok(Criteria::total(weights.into_iter().zip(own.into_iter().flatten()), draws.count()))
}

impl Criteria {
    /// From each subject's weight and score.
    fn total<'s>(scores: impl Iterator<Item = (f64, &'s Score)>, draws: usize) -> Self {
        let mut pointwise = Vec::new();
        let [mut mean, mut variance, mut plug_in, mut lppd] = [0.0; 4];
        for (weight, score) in scores {
            pointwise.push(Pointwise { weight, ..score.left_out });
            mean += weight * score.mean;
            variance += weight * score.variance;
            plug_in += weight * score.plug_in;
            lppd += weight * score.log_mean;
        }
        let left_out = Self::left_out(pointwise, draws);
        Self {
            dic: 2.0 * plug_in - 4.0 * mean,
            p_dic: 2.0 * (plug_in - mean),
            waic: -2.0 * (lppd - variance),
            p_waic: variance,
            p_loo: lppd - left_out.elpd_loo,
            ..left_out
        }
    }

    /// The figures that follow from the subjects' own; the others are 0.
    fn left_out(pointwise: Vec<Pointwise>, draws: usize) -> Self {
        let (elpd_loo, se_elpd_loo) =
            total_and_error(pointwise.iter().map(|p| (p.weight, p.elpd_loo)));
        let limit = pareto_k_limit(draws);
        let high = pointwise.iter().filter(|p| p.pareto_k > limit);
        Self {
            lpml: pointwise.iter().map(|p| p.weight * p.log_cpo).sum(),
            dic: 0.0,
            p_dic: 0.0,
            waic: 0.0,
            p_waic: 0.0,
            elpd_loo,
            se_elpd_loo,
            p_loo: 0.0,
            subjects: pointwise.iter().map(|p| p.weight).sum(),
            draws,
            pareto_k_limit: limit,
            high_pareto_k: high.fold(0.0, |count, p| count + p.weight),
            pointwise,
        }
    }

    /// The criteria of a model whose parts have independent posteriors, so that a subject's
    /// predictive density is the product of its parts'. Each part comes with the number, among
    /// all `subjects`, of each subject that it has.
    ///
    /// # Panics
    /// If there is no such subject.
    pub fn of_independent(parts: &[(Self, Vec<usize>)], subjects: usize) -> Self {
        let blank = Pointwise { pareto_k: f64::NEG_INFINITY, ..Pointwise::default() };
        let mut pointwise = vec![blank; subjects];
        for (own, &subject) in parts.iter().flat_map(|(part, of)| part.pointwise.iter().zip(of)) {
            let all = &mut pointwise[subject];
            all.weight = own.weight;
            all.log_cpo += own.log_cpo;
            all.elpd_loo += own.elpd_loo;
            all.pareto_k = all.pareto_k.max(own.pareto_k);
        }
        let sum = |pick: fn(&Self) -> f64| parts.iter().map(|(part, _)| pick(part)).sum();
        let draws = parts.iter().map(|(part, _)| part.draws).min().unwrap_or(0);
        Self {
            dic: sum(|part| part.dic),
            p_dic: sum(|part| part.p_dic),
            waic: sum(|part| part.waic),
            p_waic: sum(|part| part.p_waic),
            p_loo: sum(|part| part.p_loo),
            ..Self::left_out(pointwise, draws)
        }
    }
}

fn subject_of(data: &Dataset, row: usize) -> usize {
    data.subjects().map_or(row, |subjects| subjects[row] as usize)
}

/// The rows in order of their subjects.
struct BySubject<'a> {
    data: &'a Dataset,
    rows: Vec<usize>,
}

impl BySubject<'_> {
    /// Each subject's rows.
    fn iter(&self) -> impl Iterator<Item = &[usize]> {
        self.rows.chunk_by(|&a, &b| subject_of(self.data, a) == subject_of(self.data, b))
    }
}

/// Fails unless the posterior can score these data.
fn by_subject<'a>(posterior: &Posterior, data: &'a Dataset) -> Result<BySubject<'a>, ModelError> {
    let scales = &posterior.structure().scales;
    posterior.structure().require_baseline("criteria")?;
    let shapes = data.groupings().iter().map(|term| (term.level_count(), term.effects()));
    require(
        scales.covariates() == data.covariates().len()
            && scales.strata() >= data.stratum_count()
            && shapes.eq(scales.groups.iter().map(|term| (term.levels, term.effects()))),
        "the posterior was fitted to other covariates, strata or groups",
    )?;
    let mut rows: Vec<usize> = (0..data.rows()).collect();
    rows.sort_by_key(|&row| subject_of(data, row));
    Ok(BySubject { data, rows })
}

/// How many identical subjects some rows stand for.
fn copies(data: &Dataset, rows: &[usize]) -> f64 {
    rows.iter().map(|&row| data.counts()[row]).fold(f64::INFINITY, f64::min)
}

/// Everything on which one copy of a subject's likelihood depends.
fn content<'a>(data: &'a Dataset, rows: &'a [usize]) -> impl Iterator<Item = u64> + 'a {
    let copies = copies(data, rows);
    let values = rows.iter().flat_map(move |&row| {
        let seen = data.observations()[row];
        let (stratum, share) = (f64::from(data.strata()[row]), data.weights()[row] / copies);
        let slopes = data.groupings().iter().flat_map(|term| term.slopes());
        // Levels come first, so that sorting brings their subjects together.
        (data.groupings().iter().map(move |term| f64::from(term.levels()[row])))
            .chain([seen.left(), seen.entry(), seen.right(), stratum, share])
            .chain(data.offsets().map(|offsets| offsets[row]))
            .chain(data.covariates().iter().chain(slopes).map(move |column| column[row]))
    });
    values.map(f64::to_bits)
}

/// Summaries over draws of one subject's log-likelihood.
struct Score {
    mean: f64,
    variance: f64,
    /// The log of the mean likelihood.
    log_mean: f64,
    /// The log-likelihood at the mean hazard.
    plug_in: f64,
    left_out: Pointwise,
}

struct Scorer<'a> {
    data: &'a Dataset,
    draws: &'a HazardDraws<'a>,
    subject: Subject<'a>,
    small_levels: Option<&'a SmallLevels<'a>>,
    /// The small level that was last met.
    level: Option<Level<'a>>,
    log_likelihood: Vec<f64>,
    work: Vec<f64>,
    smoothed: Vec<f64>,
    /// Each draw's share of a mean; the padding has none.
    shares: Vec<f64>,
}

impl<'a> Scorer<'a> {
    fn new(
        draws: &'a HazardDraws<'a>,
        data: &'a Dataset,
        small_levels: Option<&'a SmallLevels<'a>>,
    ) -> Self {
        let [log_likelihood, work, smoothed] = std::array::from_fn(|_| draws.zeros());
        let shares = vec![1.0 / draws.count() as f64; draws.count()];
        Self {
            data,
            draws,
            subject: draws.subject(),
            small_levels,
            level: None,
            log_likelihood,
            work,
            smoothed,
            shares,
        }
    }

    /// Adds a row to the log-likelihood `times` times, and returns its value at the mean hazard.
    fn add_row(&mut self, row: usize, times: f64) -> f64 {
        let Self { data, subject, log_likelihood, work, shares, .. } = self;
        let seen = data.observations()[row];
        subject.set_row(data, row);
        work.fill(0.0);
        subject.add_cumulative(seen.entry(), seen.left(), work);
        add_multiple(log_likelihood, -times, work);
        let survival = -dot(work, shares);
        let outcome = match seen.censoring() {
            Censoring::Right => 0.0,
            Censoring::Exact => {
                let hazard = subject.hazard(self.draws.grid().interval_of(seen.right()));
                update!(sum = log_likelihood, hazard = hazard => ln(hazard).mul_add(times, sum));
                dot(hazard, shares).ln()
            }
            Censoring::Left | Censoring::Interval => {
                work.fill(0.0);
                subject.add_cumulative(seen.left(), seen.right(), work);
                update!(sum = log_likelihood, h = work => ln(-exp_m1(-h)).mul_add(times, sum));
                (-(-dot(work, shares)).exp_m1()).ln()
            }
        };
        times * (survival + outcome)
    }

    /// Integrates the intercept out of the log-likelihood, if the subject's level is small.
    fn integrate(&mut self, rows: &[usize]) {
        let Some(small) = self.small_levels else { return };
        let Some(index) = small.level_of(rows[0]) else { return };
        let known = self.level.take().filter(|level| level.index == index);
        let level = known
            .unwrap_or_else(|| Level::new(index, small, self.draws, self.data, &mut self.subject));
        self.level.insert(level).log_likelihood(rows, &mut self.log_likelihood);
    }

    fn score(&mut self, rows: &[usize]) -> Score {
        let data = self.data;
        let copies = copies(data, rows);
        self.log_likelihood.fill(0.0);
        let plug_in = rows.iter().map(|&row| self.add_row(row, data.weights()[row] / copies)).sum();
        let mean = dot(&self.log_likelihood, &self.shares);
        self.integrate(rows);
        self.summarise(mean, plug_in)
    }

    /// The score of the log-likelihood that has been summed.
    fn summarise(&mut self, mean: f64, plug_in: f64) -> Score {
        let count = self.draws.count();
        let Self { log_likelihood, work, smoothed, shares, .. } = self;
        let (centre, (least, most)) = (dot(log_likelihood, shares), range(log_likelihood));
        update!(_ = work, value = log_likelihood => value - centre);
        let variance = dot(&work[..count], work) / (count - 1).max(1) as f64;
        update!(_ = work, value = log_likelihood => exp(value - most));
        let log_mean = most + dot(work, shares).ln();

        // Importance ratios are reciprocal likelihoods, scaled so that the largest is 1.
        update!(_ = work, value = log_likelihood => exp(-value + least));
        let log_cpo = least - dot(work, shares).ln();
        if self.data.rows() as f64 > MANY_SUBJECTS && most - least < EVEN_RATIOS {
            let left_out = Pointwise { weight: 1.0, log_cpo, elpd_loo: log_cpo, pareto_k: 0.0 };
            return Score { mean, variance, log_mean, plug_in, left_out };
        }
        smoothed.copy_from_slice(work);
        let pareto_k = pareto_smooth(&mut smoothed[..count]);
        update!(ratio = work, weight = smoothed => weight / ratio);
        let elpd_loo = (least + dot(work, shares).ln() - dot(smoothed, shares).ln()).min(most);
        let left_out = Pointwise { weight: 1.0, log_cpo, elpd_loo, pareto_k };
        Score { mean, variance, log_mean, plug_in, left_out }
    }
}

/// The least and greatest of a padded column.
fn range(column: &[f64]) -> (f64, f64) {
    let (mut least, mut most) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
    for block in column.as_chunks::<LANES>().0 {
        // Plain comparisons vectorise, where `f64::min` does not.
        least = std::array::from_fn(|i| if block[i] < least[i] { block[i] } else { least[i] });
        most = std::array::from_fn(|i| if block[i] > most[i] { block[i] } else { most[i] });
    }
    (least.into_iter().fold(least[0], f64::min), most.into_iter().fold(most[0], f64::max))
}

#[cfg(test)]
mod tests;
