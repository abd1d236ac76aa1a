//! The posterior probability of a statement about the coefficients.

use hazbayes_data::{Column, Effect, Expression, Table};
use hazbayes_mcmc::mcse_mean;
use hazbayes_models::{ModelSpec, Parameter, Power};
use serde::{Deserialize, Serialize};

use crate::format::{fixed, listed};
use crate::{Error, Fit};

const GAMMA: &str = "gamma";

/// A statement such as `exp(arm) < 0.8`, and how probable it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hypothesis {
    /// The statement, as it was given.
    pub text: String,
    /// The share of draws in which it holds.
    pub probability: f64,
    /// The Monte Carlo standard error of that share; none from too few draws.
    pub mcse: Option<f64>,
}

/// Reads a statement about a model with these coefficients. It needs no draws, so a mistake is
/// found before any time goes on the fit.
pub(crate) fn parse(text: &str, names: &[String], spec: &ModelSpec) -> Result<Expression, Error> {
    let refuse = |problem: String| Error::invalid(format!("the hypothesis `{text}` {problem}"));
    let mut known: Vec<&str> = names.iter().map(String::as_str).collect();
    known.extend((spec.gamma == Power::Estimate).then_some(GAMMA));
    let expression = Expression::parse_with_names(text, &known)?;
    let mut operators = expression.to_string();
    for name in expression.columns() {
        match known.iter().position(|known| *known == name) {
            Some(j) if spec.effect(j) == Effect::Constant => {
                operators = operators.replace(name, "")
            }
            Some(_) => {
                return Err(refuse(format!(
                    "names `{name}`, whose effect changes with time. Compare predictions at \
                     chosen times instead, with `versus`"
                )));
            }
            None => {
                let known = listed(known.iter().map(|name| format!("`{name}`")));
                return Err(refuse(format!("names `{name}`, but the coefficients are {known}")));
            }
        }
    }
    if !expression.is_condition() || expression.columns().is_empty() {
        Err(refuse("must compare a coefficient with something, as in `exp(arm) < 0.8`".into()))
    } else if ["==", "!=", "%in%"].iter().any(|operator| operators.contains(operator)) {
        Err(refuse(
            "asks for an exact value, which always has probability 0. Give a range, as in \
             `arm > -0.1 & arm < 0.1`"
                .into(),
        ))
    } else {
        Ok(expression)
    }
}

impl Fit {
    /// The probability of a statement in R's notation, in which each constant coefficient goes by
    /// its name and an estimated γ by `gamma`.
    pub fn hypothesis(&self, text: &str) -> Result<Hypothesis, Error> {
        let (posterior, names) = (&self.posterior, self.names());
        let expression = parse(text, &names, &posterior.structure().spec)?;
        let columns = expression.columns().into_iter().filter_map(|name| {
            let place = names.iter().position(|known| known == name);
            let column =
                posterior.column_of(place.map_or(Parameter::Gamma, Parameter::Coefficient));
            Some((name, Column::numeric(posterior.draws().column(column?).to_vec())))
        });
        let holds =
            expression.evaluate(&Table::new(format!("the draws for `{text}`"), columns)?)?;
        Error::unless(
            !holds.iter().any(|value| value.is_nan()),
            format!("the hypothesis `{text}` is undefined in some draws"),
        )?;
        let probability = holds.iter().sum::<f64>() / holds.len() as f64;
        let mcse = match probability {
            0.0 | 1.0 => 0.0,
            _ => mcse_mean(&holds, posterior.draws().chains()),
        };
        Ok(Hypothesis {
            text: text.trim().into(),
            probability,
            mcse: mcse.is_finite().then_some(mcse),
        })
    }
}

pub(crate) fn table(hypotheses: &[Hypothesis]) -> Option<(String, hazbayes_report::Table)> {
    let mut table = hazbayes_report::Table::new(["hypothesis", "probability", "MCSE"]);
    for Hypothesis { text, probability, mcse } in hypotheses {
        let probability = match *probability {
            ..0.001 => "< 0.001".into(),
            share if share > 0.999 => "> 0.999".into(),
            share => fixed(share, 3),
        };
        table.push([text.clone(), probability, fixed(mcse.unwrap_or(f64::NAN), 3)]);
    }
    (!hypotheses.is_empty()).then(|| ("Posterior probabilities".into(), table))
}
