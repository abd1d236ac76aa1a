//! What can be asked of a fit without fitting it again.

use hazbayes_data::Dataset;
use hazbayes_mcmc::Monitor;
use hazbayes_models::log_likelihoods;

use crate::settings::settings;
use crate::{Error, Fit, parse, with_threads};

/// How a fit is summarised. Set the fields, or use [`Settings`](crate::Settings).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SummaryOptions {
    /// The probability that intervals hold; by default the fit's, which starts at 0.95.
    pub level: Option<f64>,
    /// Statements whose probability is wanted, in place of any that the fit has.
    pub hypotheses: Vec<String>,
}

settings! { SummaryOptions, |options, text|
    "Summary" {
        "level" "P" "The probability that intervals hold; by default as when fitted"
            => options.level = Some(parse::level(text)?);
        "hypothesis" "CONDITION ..." "A statement whose probability is wanted, such as `exp(arm) < 0.8`; may be repeated"
            => options.hypotheses.push(text.into());
    }
}

impl Fit {
    /// The same fit, with its summary and report following these options.
    pub fn summarised(mut self, options: &SummaryOptions) -> Result<Self, Error> {
        self.record.level = options.level.or(self.record.level);
        if let Some(level) = self.record.level {
            self.posterior = self.posterior.with_level(level)?;
        }
        if !options.hypotheses.is_empty() {
            let answers = options.hypotheses.iter().map(|text| self.hypothesis(text));
            self.record.hypotheses = answers.collect::<Result<_, _>>()?;
        }
        Ok(self)
    }

    /// The log-likelihood of the data that were fitted: every draw of one subject, and then of the
    /// next. A subject is repeated for each that its weight stands for.
    pub fn log_likelihoods(
        &self,
        data: &Dataset,
        monitor: &dyn Monitor,
    ) -> Result<Vec<f64>, Error> {
        Error::unless(self.was_fitted_to(data), "these are not the data that were fitted")?;
        Error::unless(
            self.account().adjustment.is_none(),
            "this fit's draws were rescaled for clusters or sampling weights, so they give no \
             log-likelihoods to compute criteria from",
        )?;
        with_threads(None, || Ok(log_likelihoods(&self.posterior, &self.as_fitted(data), monitor)?))
    }
}
