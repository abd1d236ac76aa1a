//! What can be asked of a fit without fitting it again.

use crate::settings::settings;
use crate::{Error, Fit, parse};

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
}
