//! What a fit gives: draws, predictions, criteria, comparisons and plots.

use hazbayes::{
    AnyFit, AnyReport, Error, Output, Pointwise, PredictOptions, Prediction, Predictions, Table,
};
use savvy::{ListSexp, RawSexp, Sexp, savvy};

use crate::failure::{Outcome, guarded};
use crate::from_r::{self, Problem};
use crate::to_r::{self, named_list};
use crate::worker;

#[savvy]
fn draws(fit: RawSexp, named: bool) -> savvy::Result<Sexp> {
    guarded(|| {
        let fit = from_r::fit(&fit)?;
        let draws = fit.draws();
        let names =
            if named { fit.draw_labels() } else { draws.iter().map(|d| d.name()).collect() };
        let columns = draws.iter().map(|d| to_r::numbers(d.values.iter().copied()));
        Ok(to_r::list(names.iter().zip(columns))?)
    })
}

/// One fit's `bytes`, `options`, `set`, `versus` and perhaps `table`. `set` and `versus` come apart
/// from the options because a term's name may hold `=`.
fn request(list: &ListSexp, keep_draws: bool) -> Outcome<(AnyFit, PredictOptions, Option<Table>)> {
    let pairs = |name| from_r::pairs(&from_r::field(list, name)?);
    let (set, versus) = (pairs("set")?, pairs("versus")?);
    let options = from_r::settings(&from_r::field(list, "options")?)?;
    let table = list.get("table").filter(|table| !table.is_null());
    Ok((
        from_r::fit(&from_r::field(list, "bytes")?)?,
        PredictOptions { set, versus, keep_draws, ..options },
        table.map(|table| from_r::table(&table.try_into()?)).transpose()?,
    ))
}

/// Predicts for each request, and pools the results if there are several.
#[savvy]
fn predictions(requests: ListSexp, keep_draws: bool) -> savvy::Result<Sexp> {
    guarded(|| {
        let read = |list: Sexp| request(&list.try_into()?, keep_draws || requests.len() > 1);
        let requests = requests.values_iter().map(read).collect::<Outcome<Vec<_>>>()?;
        let all = worker::run(move |monitor| {
            let each = requests
                .iter()
                .map(|(fit, options, table)| fit.predict(table.as_ref(), options, monitor));
            let mut each = each.collect::<Result<Vec<_>, _>>()?;
            if each.len() == 1 { Ok(each.remove(0)) } else { Predictions::pool(&each) }
        })?;
        let names = if keep_draws { all.draw_names() } else { Vec::new() };
        let draws = names.iter().zip(&all.values).map(|(name, v)| (name, to_r::numbers(v.clone())));
        // A row, a time or a state is absent from every prediction or from none.
        let each = |pick: fn(&Prediction) -> Option<f64>| {
            to_r::numbers(all.predictions.iter().filter_map(pick))
        };
        Ok(named_list!(
            title = to_r::value(&all.title),
            estimate = to_r::value(&all.estimate),
            notes = to_r::value(&all.notes),
            draws = to_r::list(draws.clone()),
            states = to_r::value(&all.states),
            columns = named_list!(
                row = each(|p| p.row.map(|row| row as f64)),
                time = each(|p| p.time),
                state = each(|p| p.state.map(|state| state as f64 + 1.0)),
                mean = each(|p| Some(p.mean)),
                lower = each(|p| Some(p.lower)),
                upper = each(|p| Some(p.upper)),
                extrapolated = each(|p| Some(p.extrapolated.into())),
                negative_draws = each(|p| Some(p.negative_draws as f64)),
            ),
        )?)
    })
}

#[savvy]
fn pointwise(fit: RawSexp) -> savvy::Result<Sexp> {
    guarded(|| {
        let fit = from_r::fit(&fit)?;
        let subjects = &fit.require_criteria("this fit")?.pointwise;
        let each = |pick: fn(&Pointwise) -> f64| to_r::numbers(subjects.iter().map(pick));
        Ok(named_list!(
            weight = each(|subject| subject.weight),
            elpd_loo = each(|subject| subject.elpd_loo),
            pareto_k = each(|subject| subject.pareto_k),
            fingerprint = to_r::value(&fit.fingerprint()),
        )?)
    })
}

#[savvy]
fn comparison(fits: ListSexp) -> savvy::Result<Sexp> {
    guarded(|| {
        let loaded = from_r::fits(&fits)?;
        let ranked = AnyFit::compare(&fits.names_iter().zip(&loaded).collect::<Vec<_>>())?;
        Ok(named_list!(models = to_r::value(&ranked.models), notes = to_r::value(&ranked.notes),)?)
    })
}

/// Uses a fit's report. `view` may hold the `problem` that was fitted, `subjects` and `options`.
fn with_report<T: Send + 'static>(
    fit: &RawSexp,
    view: &ListSexp,
    work: impl FnOnce(&AnyReport) -> Result<T, Error> + Send + 'static,
) -> Outcome<T> {
    let part = |name| view.get(name).filter(|value| !value.is_null());
    let problem = part("problem").map(|list| Problem::new(&list.try_into()?)).transpose()?;
    let subjects: Option<Table> =
        part("subjects").map(|list| from_r::table(&list.try_into()?)).transpose()?;
    let options: Option<PredictOptions> =
        part("options").map(|list| from_r::settings(&list.try_into()?)).transpose()?;
    let fit = from_r::fit(fit)?;
    worker::run(move |_| {
        let data = problem.as_ref().map(Problem::prepare).transpose()?;
        work(&fit.report(
            data.as_ref(),
            subjects.as_ref(),
            options.and_then(|options| options.given),
        )?)
    })
}

#[savvy]
fn plot_sketch(fit: RawSexp, view: ListSexp, name: &str) -> savvy::Result<Sexp> {
    guarded(|| {
        let name = name.to_owned();
        let plot = with_report(&fit, &view, move |report| report.plot(&name))?;
        Ok(named_list!(
            caption = to_r::value(&plot.caption),
            figure = to_r::value(&plot.figure.sketch()),
        )?)
    })
}

#[savvy]
fn report_save(fit: RawSexp, view: ListSexp, path: &str) -> savvy::Result<Sexp> {
    guarded(|| {
        let output = Output::new(path)?;
        let html = with_report(&fit, &view, |report| report.to_html())?;
        output.write(|out| out.write_all(html.as_bytes()))?;
        Ok(savvy::NullSexp.into())
    })
}
