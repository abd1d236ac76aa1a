//! What can be asked of fits: summaries at other levels, checks, log-likelihoods and pooling.

use hazbayes::{AnyChecks, AnyFit, CheckOptions, Error, Residual, Results, SummaryOptions};
use savvy::{ListSexp, RawSexp, Sexp, savvy};

use crate::failure::guarded;
use crate::fitting::described;
use crate::from_r::{self, Problem};
use crate::to_r::{self, named_list};
use crate::worker;

#[savvy]
fn fit_summarised(fit: RawSexp, options: ListSexp) -> savvy::Result<Sexp> {
    guarded(|| {
        let (fit, options) = (from_r::fit(&fit)?, from_r::settings::<SummaryOptions>(&options)?);
        Ok(described(&worker::run(move |_| fit.summarised(&options))?)?)
    })
}

/// `data` is the problem that was fitted, or else a table.
#[savvy]
fn checks(fit: RawSexp, data: ListSexp, options: ListSexp, plots: bool) -> savvy::Result<Sexp> {
    guarded(|| {
        let (fit, options) =
            (from_r::fit(&fit)?, CheckOptions { plots, ..from_r::settings(&options)? });
        let checks = if data.get("formula").is_some() {
            let problem = Problem::new(&data)?;
            worker::run(move |monitor| match &fit {
                AnyFit::Single(own) => own
                    .check_fitted(problem.prepare()?.single("this")?, &options, monitor)
                    .map(AnyChecks::Single),
                AnyFit::States(_) => fit.check(&problem.table, &options, monitor),
            })?
        } else {
            let table = from_r::table(&data)?;
            worker::run(move |monitor| fit.check(&table, &options, monitor))?
        };
        let (transitions, residuals): (Vec<_>, Vec<_>) = checks.residuals().into_iter().unzip();
        let transitions: Vec<String> = transitions.into_iter().flatten().collect();
        let each = |pick: fn(&Residual) -> f64| to_r::numbers(residuals.iter().copied().map(pick));
        let sketch = |plot: &hazbayes::Plot| {
            named_list!(
                caption = to_r::value(&plot.caption),
                figure = to_r::value(&plot.figure.sketch())
            )
        };
        Ok(named_list!(
            fields = to_r::value(&checks),
            text = to_r::value(&checks.to_text_with_notes()),
            html = to_r::value(&checks.to_html()),
            plots = to_r::list(checks.plots().iter().map(|plot| (plot.name, sketch(plot)))),
            transitions = to_r::value(&transitions),
            residuals = named_list!(
                row = each(|row| row.row as f64),
                martingale = each(|row| row.martingale),
                deviance = each(|row| row.deviance),
                expected = each(|row| row.expected),
                risk = each(|row| row.risk),
            ),
        )?)
    })
}

#[savvy]
fn log_likelihoods(fit: RawSexp, problem: ListSexp) -> savvy::Result<Sexp> {
    guarded(|| {
        let (fit, problem) = (from_r::fit(&fit)?, Problem::new(&problem)?);
        let values = worker::run(move |monitor| {
            fit.single("log_lik()")?
                .log_likelihoods(&problem.prepare()?.single("log_lik()")?.dataset, monitor)
        });
        Ok(to_r::numbers(values?)?)
    })
}

/// The design's columns for a table, and the draws of the coefficients that multiply them.
#[savvy]
fn linear_predictor(fit: RawSexp, table: ListSexp) -> savvy::Result<Sexp> {
    guarded(|| {
        let fit = from_r::fit(&fit)?;
        let fit = fit.single("emmeans")?;
        let (names, design) = (fit.names(), fit.coding().encode(&from_r::table(&table)?)?);
        let each = |column: &dyn Fn(usize) -> Vec<f64>| {
            to_r::list(names.iter().enumerate().map(|(j, name)| (name, to_r::numbers(column(j)))))
        };
        Ok(named_list!(
            design = each(&|j| design.covariates[j].clone()),
            draws = each(&|j| fit.posterior().coefficient(j, 0).to_vec()),
        )?)
    })
}

#[savvy]
fn pooled(fits: ListSexp, options: ListSexp) -> savvy::Result<Sexp> {
    guarded(|| {
        let (fits, options) = (from_r::fits(&fits)?, from_r::settings::<SummaryOptions>(&options)?);
        let pooled = worker::run(move |_| -> Result<_, Error> {
            AnyFit::pool(&fits.iter().collect::<Vec<_>>(), &options)
        })?;
        let draws = pooled.coefficients.iter().map(|c| (&c.name, to_r::numbers(c.draws.clone())));
        Ok(named_list!(
            summary = to_r::value(&pooled),
            text = to_r::value(&pooled.to_text_with_notes()),
            draws = to_r::list(draws.clone()),
        )?)
    })
}

/// Writes a file so that it is either whole or as it was.
#[savvy]
fn text_save(text: &str, path: &str) -> savvy::Result<Sexp> {
    guarded(|| {
        hazbayes::Output::new(path)?.write(|out| out.write_all(text.as_bytes()))?;
        Ok(savvy::NullSexp.into())
    })
}
