//! The options of a fit.

use hazbayes_data::{Dataset, Grid, MAX_INTERVALS, PrepareOptions, Prepared, Ties};
use hazbayes_mcmc::{MAX_STORED_VALUES, RunError};
use hazbayes_models::{
    BaselinePrior, Bounds, CoefficientPrior, Constraint, MAX_CHAINS, Model, ModelSpec, Power,
    Priors, Sampling, StepPrior,
};

use crate::cautions::refuse_tiny_strata;
use crate::settings::settings;
use crate::{
    Error, MAX_THREADS, NamedPrior, SummaryOptions, TransitionOption, named_priors, parse,
};

/// The most warm-up iterations, draws, or iterations for each draw.
const MOST_ITERATIONS: usize = 10_000_000;
/// The most iterations after warm-up, over all chains.
const MOST_WORK: f64 = 1e10;

/// Everything about a fit but its data and formula. Set the fields, or use [`Settings`].
///
/// [`Settings`]: crate::Settings
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FitOptions {
    /// How the table is read as survival data.
    pub data: PrepareOptions,
    /// The Box-Cox power γ.
    pub gamma: Power,
    /// The interior cuts; by default chosen from the data.
    pub cuts: Option<Grid>,
    /// The number of intervals, in place of `cuts`.
    pub intervals: Option<usize>,
    /// How recorded event times are read.
    pub ties: Ties,
    /// Where the hazard must be positive when γ > 0.
    pub constraint: Constraint,
    /// The priors. The horseshoe usually wants [`PrepareOptions::allow_collinear`] too.
    pub priors: Priors,
    /// Priors by the name of a coefficient, a term or an SD. They override `priors`.
    pub named_priors: Vec<(String, NamedPrior)>,
    /// Bounds on coefficients by name, on top of those that `priors` sets by position.
    pub coefficient_bounds: Vec<(String, Bounds)>,
    /// The name of the coefficient that has the conditional-marginal prior.
    pub conditional_marginal: Option<String>,
    /// The sampler, the chains and the seed.
    pub sampling: Sampling,
    /// The number of threads; by default one for each core.
    pub threads: Option<usize>,
    /// Whether to compute LPML, DIC, WAIC and PSIS-LOO, which [`compare`](crate::compare) needs.
    pub criteria: bool,
    /// With several kinds of event, the terms and options of some transitions alone.
    pub transitions: Vec<TransitionOption>,
    /// How the fit is summarised.
    pub summary: SummaryOptions,
}

settings! { FitOptions, |options, text|
    "Model" {
        "gamma" "G" "0 (proportional hazards, the default) to 1 (additive hazards), or `estimate`"
            => options.gamma = parse::gamma(text)?;
        "effects" "KIND" "For terms that do not say: constant (default), varying or dynamic"
            => options.data.effect = parse::word(text)?;
        "cuts" "A,B,..." "The interior cuts of the time grid; by default chosen from the data"
            => options.cuts = Some(parse::cuts(text)?);
        "intervals" "K" "The number of intervals, which then hold equal shares of the events"
            => options.intervals = Some(parse::count(text, 1..=MAX_INTERVALS)?);
        "ties" "HOW" "How event times are read: grouped into periods, exact, or auto (default) to group where it matters"
            => options.ties = parse::word(text)?;
        "constraint" "WHERE" "Where the hazard must be positive at gamma > 0: at-risk (default) or all"
            => options.constraint = parse::word(text)?;
        "criteria" "" "Also give LPML, DIC, WAIC and PSIS-LOO"
            => options.criteria = parse::switch(text)?;
    }
    "Summary" {
        "level" "P" "The probability that intervals hold; default 0.95"
            => options.summary.level = Some(parse::level(text)?);
        "hypothesis" "CONDITION ..." "A statement whose probability is wanted, such as `exp(arm) < 0.8`; may be repeated"
            => options.summary.hypotheses.push(text.into());
    }
    "Priors" {
        "baseline-prior" "PRIOR" "smooth (default), jumps, gamma(SHAPE,RATE) or gamma_process(MEAN,CONFIDENCE)"
            => options.priors.baseline = parse::baseline_prior(text)?;
        "coef-prior" "PRIOR" "On constant coefficients: scaled (default), normal(MEAN,SD), student_t(DF,MEAN,SCALE), or horseshoe(N) when about N of many matter"
            => options.set_coefficient_prior(parse::coefficient_prior(text)?);
        "prior" "NAME=PRIOR" "On one coefficient or term, normal(MEAN,SD) or student_t(DF,MEAN,SCALE); on sd(g), exponential(RATE) or half_normal(SD); may be repeated"
            => options.named_priors.push(parse::named_prior(text)?);
        "step-prior" "PRIOR" "On a curve's step variance: scaled (default), inv_gamma(SHAPE,SCALE) or fixed(VARIANCE)"
            => options.priors.step = parse::step_prior(text)?;
        "a0" "A" "Under an explicit step prior, a curve's first level has A times the step variance; default 100"
            => options.priors.a0 = parse::number(text)?;
        "pieces-prior" "PRIOR" "On a dynamic curve's number of pieces: geometric (default) or uniform"
            => options.priors.pieces = parse::word(text)?;
        "coef-bounds" "NAME=LOWER,UPPER" "Limits on one coefficient, as in `age=0,inf`; may be repeated"
            => options.coefficient_bounds.push(parse::named_bounds(text)?);
        "baseline-bounds" "LOWER,UPPER" "Limits on the baseline hazard at z = 0, as in `0.01,inf`"
            => options.priors.baseline_bounds = parse::bounds(text)?;
        "conditional-marginal" "NAME" "Truncate and normalise this coefficient's normal prior given the rest"
            => options.conditional_marginal = Some(text.into());
    }
    "Sampling" {
        "sampler" "NAME" "auto (default), or arms for one parameter at a time; both target one posterior"
            => options.sampling.sampler = parse::word(text)?;
        "chains" "N" "The number of chains; default 4"
            => options.sampling.chains = parse::count(text, 1..=MAX_CHAINS)?;
        "warmup" "N" "Warm-up iterations of each chain; by default as many as the sampler needs"
            => options.sampling.warmup = Some(parse::count(text, 0..=MOST_ITERATIONS)?);
        "draws" "N" "Draws from each chain; by default sampling goes on until the chains converge"
            => options.sampling.draws = Some(parse::count(text, 1..=MOST_ITERATIONS)?);
        "thin" "N" "With a set number of draws, the iterations for each; default 1"
            => options.sampling.thin = parse::count(text, 1..=MOST_ITERATIONS)?;
        "seed" "N" "The seed; default 1. One seed gives one result, whatever the number of threads"
            => options.sampling.seed = parse::seed(text)?;
        "threads" "N" "The number of threads; by default one for each core"
            => options.threads = Some(parse::count(text, 1..=MAX_THREADS)?);
    }
    "Data" {
        "id" "COLUMN" "The column that names each row's subject, for start-stop rows"
            => options.data.id = Some(text.into());
        "weights" "COLUMN" "The column that says how many identical rows each row stands for"
            => options.data.weights = Some(text.into());
        "sampling-weights" "COLUMN" "The column of survey or inverse-probability weights; intervals are adjusted for them"
            => options.data.sampling_weights = Some(text.into());
        "subject-effect" "WHEN" "auto (default) adds (1 | id) when a subject has several events; none does not"
            => options.data.subject_effect = parse::word(text)?;
        "subset" "EXPRESSION" "Fit only the rows where this holds, as in `age >= 18 & site != \"B\"`"
            => options.data.subset = Some(text.parse().map_err(|error| format!("{error}"))?);
        "reference" "COLUMN=LEVEL" "A factor's reference level; may be repeated"
            => options.data.references.push(parse::assignment(text)?);
        "ignore-case" "COLUMN,..." "Columns whose labels are one level when they differ only in case"
            => options.data.ignore_case.extend(parse::names(text));
        "no-event" "VALUE" "The right end, such as 999, that means no event; or `none`"
            => options.data.no_event = text.parse()?;
        "drop-invalid" "" "Drop and count rows with impossible times, instead of refusing them"
            => options.data.drop_invalid = parse::switch(text)?;
    }
    "Several kinds of event" {
        "censored" "VALUE" "The cause that means no event, or `none`; default 0, or a factor's first level"
            => options.data.censored = Some(text.trim().into());
        "from" "COLUMN" "The state in which each row starts; by default the subject's previous state, by `id`"
            => options.data.from = Some(text.into());
        "absorbing" "STATE,..." "The states that nobody can leave, or `none`; by default those where most paths end"
            => options.data.absorbing = Some(parse::names(text).collect());
        "transition" "TO: NAME=VALUE" "Terms or an option for some transitions alone, as in `death: terms=. + age` or `ill -> dead: gamma=1`; may be repeated"
            => options.transitions.push(text.parse()?);
    }
}

impl FitOptions {
    fn set_coefficient_prior(&mut self, prior: CoefficientPrior) {
        self.priors.coefficients = prior;
        self.data.allow_collinear = matches!(prior, CoefficientPrior::Horseshoe { .. });
    }

    /// Checks all that can be checked without the data.
    pub fn validate(&self) -> Result<(), Error> {
        let Sampling { chains, draws, thin, .. } = self.sampling;
        Error::unless(
            self.cuts.is_none() || self.intervals.is_none(),
            "give either `cuts` or `intervals`, not both",
        )?;
        Error::unless(thin == 1 || draws.is_some(), "`thin` needs a set number of `draws`")?;
        let kept = chains.saturating_mul(draws.unwrap_or(1));
        Error::unless(kept <= MAX_STORED_VALUES, RunError::TooLarge)?;
        Error::unless(
            kept as f64 * thin as f64 <= MOST_WORK,
            format!("chains × draws × thin is above the limit of {MOST_WORK}; ask for fewer"),
        )?;
        Error::unless(
            self.priors.a0 == Priors::default().a0 || self.priors.step != StepPrior::Scaled,
            "`a0` needs an explicit `step-prior`, such as inv_gamma(2,1)",
        )?;
        let spec = ModelSpec {
            gamma: self.gamma,
            effects: vec![self.data.effect],
            constraint: self.constraint,
            priors: Priors {
                smooth_sds: Vec::new(),
                single_coefficients: Vec::new(),
                ..self.priors.clone()
            },
            smooths: Vec::new(),
        };
        Ok(spec.validate(usize::MAX)?)
    }

    /// The model of prepared data, whose rows the likelihood sees as `dataset`.
    pub(crate) fn model<'a>(
        &self,
        data: &Prepared,
        dataset: &'a Dataset,
    ) -> Result<Model<'a>, Error> {
        let spec = self.spec(data)?;
        if !hazbayes_models::conditions_on_strata(dataset, &spec) {
            refuse_tiny_strata(dataset, self.cuts.is_some() || self.intervals.is_some())?;
        }
        Ok(Model::new(dataset, self.grid(dataset)?, spec)?)
    }

    pub(crate) fn grid(&self, data: &Dataset) -> Result<Grid, Error> {
        match (&self.cuts, self.intervals) {
            (Some(grid), _) => Ok(grid.aligned_with(data)),
            (None, Some(intervals)) => {
                Grid::with_intervals(data, intervals).map_err(Error::invalid)
            }
            (None, None) if self.priors.baseline == BaselinePrior::Smooth => {
                Ok(Grid::from_data(data))
            }
            (None, None) => Ok(Grid::coarse(data)),
        }
    }

    /// The model, with coefficients' names turned into positions.
    pub(crate) fn spec(&self, data: &Prepared) -> Result<ModelSpec, Error> {
        let position = |name: &String| {
            data.names.iter().position(|known| known == name).ok_or_else(|| {
                let known = data.names.join(", ");
                Error::invalid(format!("there is no coefficient `{name}`; the model has: {known}"))
            })
        };
        let mut priors = self.priors.clone();
        for (name, bounds) in &self.coefficient_bounds {
            priors.coefficient_bounds.resize(data.names.len(), Bounds::default());
            priors.coefficient_bounds[position(name)?] = *bounds;
        }
        if let Some(name) = &self.conditional_marginal {
            priors.conditional_marginal = Some(position(name)?);
        }
        let effects = data.effects.clone();
        Error::unless(
            data.account.adjustment.is_none()
                || !priors
                    .coefficient_bounds
                    .iter()
                    .chain([&priors.baseline_bounds])
                    .any(Bounds::is_set),
            "bounds cannot be combined with cluster() or sampling weights, whose adjusted draws \
             would pass them",
        )?;
        let smooths = data.coding.smooths().into_iter().map(|smooth| smooth.penalised).collect();
        let mut spec =
            ModelSpec { gamma: self.gamma, effects, smooths, constraint: self.constraint, priors };
        named_priors::place(&self.named_priors, &data.coding, &mut spec)?;
        Ok(spec)
    }
}

#[cfg(any(feature = "csv", feature = "xlsx", feature = "parquet"))]
settings! { crate::ReadOptions, |options, text|
    "Files" {
        "delimiter" "CHARACTER" "The delimiter of a text file, or `tab`; by default detected"
            => options.delimiter = Some(match text.as_bytes() {
                b"tab" | b"\\t" => b'\t',
                &[byte] if byte != b'"' && !byte.is_ascii_alphanumeric() => byte,
                _ => return Err("expected one punctuation mark, or `tab`".into()),
            });
        "decimal" "MARK" "The decimal mark, point or comma, where numbers could be read two ways"
            => options.decimal_mark = Some(text.parse()?);
        "encoding" "NAME" "The encoding of a text file, such as windows-1252; by default detected"
            => options.encoding = Some(text.into());
        "dates" "ORDER" "dmy, mdy or ymd, where dates such as 03/04/2020 could be read two ways"
            => options.date_order = Some(text.parse()?);
        "sheet" "NAME" "The sheet of a workbook, when more than one has the columns"
            => options.sheet = Some(text.into());
        "missing" "WORD,..." "Further cells that mean missing, such as `unknown` or `-99`"
            => options.missing.extend(parse::names(text));
    }
}
