//! A methods paragraph for the user to adapt.

use hazbayes_data::{Account, Effect, Rounding};
use hazbayes_models::Sampler;

use super::Report;
use crate::format::{counted, listed, plain};
use crate::summary::convergence_for_methods;
use crate::{FitSummary, ties};

impl Report<'_> {
    /// What was done, worded for the methods section of a paper.
    pub fn methods(&self) -> String {
        let summary = &self.summary;
        [data(&summary.data, summary.rounding.as_ref()), self.model_methods()].concat().join(" ")
    }

    /// The sentences on the model, its priors and the sampling.
    pub(super) fn model_methods(&self) -> Vec<String> {
        let summary = &self.summary;
        let sampling = sampling(summary, convergence_for_methods(self.fit).join(" "));
        [model(summary), priors(summary), sampling].concat()
    }
}

pub(super) fn data(data: &Account, rounding: Option<&Rounding>) -> Vec<String> {
    let mut units = counted(data.rows, "observation");
    units.extend(data.subjects.map(|count| format!(" of {}", counted(count, "subject"))));
    units.extend(data.total_weight.map(|total| format!(" (frequency-weighted to {total})")));
    let kinds = [
        (data.exact, "with an observed event time"),
        (data.left_censored, "left-censored"),
        (data.interval_censored, "interval-censored"),
        (data.right_censored, "right-censored"),
    ];
    let kinds = kinds.iter().filter(|(count, _)| *count > 0).map(|(n, kind)| format!("{n} {kind}"));
    let mut sentences = vec![format!("We analysed {units}: {}.", listed(kinds))];
    if data.dropped_rows() > 0 {
        let dropped = counted(data.dropped_rows(), "further observation");
        let reasons = listed(data.dropped.iter().map(|rows| rows.reason.replace('`', "")));
        sentences.push(format!("We excluded {dropped} ({reasons})."));
    }
    sentences.extend(rounding.map(|rounding| {
        let period = ties::period_in_words(rounding);
        format!("Event times were treated as grouped: each event was taken to lie in {period}.")
    }));
    if data.delayed_entry > 0 {
        sentences.push(
            "The likelihood was conditioned on survival to each observation's entry time.".into(),
        );
    }
    sentences
}

fn model(summary: &FitSummary) -> Vec<String> {
    let box_cox = "Box-Cox transformation hazards model, h(t | z)^γ = λ(t)^γ + γβ′z, which is \
                   proportional at γ = 0 and additive at γ = 1, with γ";
    let model = match summary.model.fixed_gamma {
        Some(0.0) if !summary.curves.is_empty() => {
            "Cox model with time-varying coefficients, h(t | z) = λ(t) exp(β(t)′z)".into()
        }
        Some(0.0) => "proportional hazards model, h(t | z) = λ(t) exp(β′z)".into(),
        Some(1.0) => "additive hazards model, h(t | z) = λ(t) + β′z".into(),
        Some(gamma) => format!("{box_cox} = {}", plain(gamma)),
        None => format!("{box_cox} estimated"),
    };
    let mut baseline = match summary.cuts.len() {
        0 => "constant".into(),
        cuts => format!("constant within each of {} intervals", cuts + 1),
    };
    if summary.model.strata.len() > 1 {
        baseline += &format!(", and separate in each of {} strata", summary.model.strata.len());
    }
    if summary.model.conditional {
        let strata = summary.model.strata.len();
        baseline = format!("removed from each of {strata} strata by Cox's partial likelihood");
    }
    let mut sentences =
        vec![format!("We fitted a Bayesian {model}. The baseline hazard λ(t) was {baseline}.")];
    let constant = summary.coefficients.iter().map(|term| term.name.clone());
    let changing = |effect| {
        let curves = summary.curves.iter().filter(move |curve| curve.effect == effect);
        listed(curves.map(|curve| curve.name.clone()))
    };
    for (names, how) in [
        (listed(constant), "constant in time"),
        (changing(Effect::Varying), "free to change from each interval to the next"),
        (
            changing(Effect::Dynamic),
            "step functions whose number and times of jumps were estimated",
        ),
    ] {
        sentences
            .extend((!names.is_empty()).then(|| format!("Coefficients were {how} for {names}.")));
    }
    sentences.extend(other_terms(summary));
    sentences
}

fn other_terms(summary: &FitSummary) -> impl Iterator<Item = String> {
    let any = |names: String| Some(names).filter(|names| !names.is_empty());
    let smooths = any(listed(summary.smooths.iter().map(|smooth| smooth.name.clone())));
    let offsets = any(listed(summary.model.offsets.iter().cloned()));
    [
        smooths.map(|names| format!("We used penalised cubic splines for {names}.")),
        offsets.map(|names| format!("The log hazard had an offset of {names}.")),
        summary
            .group_sizes()
            .map(|sizes| format!("The log hazard had normal random effects for {sizes}.")),
        summary.adjusted_for().map(|causes| {
            let causes = causes.replace('`', "");
            format!("The draws were rescaled to the sandwich covariance, to allow for {causes}.")
        }),
    ]
    .into_iter()
    .flatten()
}

fn priors(summary: &FitSummary) -> Vec<String> {
    let (mut priors, mut sentences) = (Vec::new(), Vec::new());
    for (part, prior) in summary.model.priors_in_words.iter().filter_map(|l| l.split_once(": ")) {
        match part {
            "truncation" => sentences.push(format!("They were truncated so that {prior}.")),
            "bounds" => sentences.push(format!("They were bounded, with {prior}.")),
            "baseline" | "coefficients" | "other coefficients" | "curves" | "pieces" => {
                priors.push(format!("for the {part}, {prior}"));
            }
            _ => priors.push(format!("for {part}, {prior}")),
        }
    }
    sentences.insert(0, format!("The priors were: {}.", priors.join("; ")));
    sentences
}

fn sampling(summary: &FitSummary, convergence: String) -> Vec<String> {
    let model = &summary.model;
    let sampler = match model.sampler {
        Sampler::Arms => "adaptive rejection Metropolis sampling",
        Sampler::Auto => "Markov chain Monte Carlo",
    };
    vec![
        format!(
            "The posterior was sampled by {sampler} in hazbayes {}, keeping {} of {} after warm-up \
             (seed {}).",
            env!("CARGO_PKG_VERSION"),
            counted(model.chains, "chain"),
            counted(model.draws, "draw"),
            model.seed
        ),
        convergence,
        format!(
            "Coefficients are given as posterior means with equal-tailed {} credible intervals.",
            crate::format::percent(summary.level)
        ),
    ]
}
