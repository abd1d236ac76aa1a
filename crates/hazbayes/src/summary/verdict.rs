//! The verdict on convergence. It speaks of every sampled quantity, at the standard that it met.

use hazbayes_mcmc::{Check, DIVERGENT_SHARE_LIMIT, Summary};
use hazbayes_models::{MAX_ITERATIONS, Parameter};

use super::describe;
use crate::Fit;
use crate::format::{fixed, significant};

/// The quantities that are held to one check, and the worst of their diagnostics.
struct Standard {
    check: Check,
    kinds: Vec<&'static str>,
    rhat: f64,
    ess: f64,
}

impl Standard {
    fn add(&mut self, kind: &'static str, summary: &Summary) {
        if !self.kinds.contains(&kind) {
            self.kinds.push(kind);
        }
        let tail = if self.check == Check::Full { summary.ess_tail } else { f64::NAN };
        // These pass over the undefined diagnostics of a quantity that never varied.
        (self.rhat, self.ess) =
            (self.rhat.max(summary.rhat), self.ess.min(summary.ess_bulk).min(tail));
    }

    fn subject(&self) -> String {
        match self.kinds.split_last() {
            Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
            _ => self.kinds.concat(),
        }
    }

    fn result(&self) -> String {
        let (Self { rhat, ess, .. }, (limit, target)) = (self, self.check.limits());
        if rhat.is_nan() {
            return "the draws never varied".into();
        }
        format!(
            "R-hat is at most {rhat:.3} (limit {limit}) and ESS at least {ess:.0} (target {target})"
        )
    }

    fn criterion(&self) -> String {
        let ((limit, target), subject) = (self.check.limits(), self.subject());
        let sizes = match self.check {
            Check::Full => "bulk and tail effective sample sizes",
            _ => "a bulk effective sample size",
        };
        format!("R-hat at most {limit} and {sizes} of at least {target} for {subject}")
    }
}

fn kind(parameter: Parameter) -> &'static str {
    match parameter {
        Parameter::Coefficient(_) => "the coefficients",
        Parameter::Level(..) => "the curves",
        Parameter::LogHazard(..) => "the baseline hazard",
        Parameter::Gamma => "gamma",
        Parameter::Pieces(_) | Parameter::BaselinePieces(_) => "the numbers of pieces",
        Parameter::GroupSd(..) | Parameter::GroupCorrelation(..) => "the groups' spread",
        Parameter::GroupEffect(..) => "the groups' effects",
        _ => "the priors' scales",
    }
}

/// The standards that apply to a fit, the strictest first.
fn standards(fit: &Fit) -> Vec<Standard> {
    let mut all: Vec<Standard> = Vec::new();
    for (&parameter, summary) in fit.posterior.parameters().iter().zip(fit.posterior.summaries()) {
        let check = fit.posterior.structure().check(parameter);
        let index = all.iter().position(|known| known.check == check).unwrap_or_else(|| {
            all.push(Standard { check, kinds: Vec::new(), rhat: f64::NAN, ess: f64::NAN });
            all.len() - 1
        });
        all[index].add(kind(parameter), summary);
    }
    all.sort_by(|a, b| b.check.limits().1.total_cmp(&a.check.limits().1));
    all
}

pub(super) fn verdict(fit: &Fit) -> String {
    let posterior = &fit.posterior;
    let divergences = divergences(fit).map_or(String::new(), |text| format!(" {text}"));
    if posterior.divergent_share() > DIVERGENT_SHARE_LIMIT {
        return format!(
            "NOT CONVERGED, so do not rely on these results.{divergences} The chains may have missed \
             part of the posterior; use tighter priors, or simplify the model."
        );
    }
    let Some((parameter, worst)) = posterior.worst_unconverged() else {
        let results = standards(fit).into_iter().enumerate().map(|(index, standard)| {
            let start = if index == 0 { "Converged: for" } else { " For" };
            format!("{start} {}, {}.", standard.subject(), standard.result())
        });
        return results.chain([divergences]).collect();
    };
    let (limit, target) = posterior.structure().check(parameter).limits();
    let fault = if worst.sd == 0.0 {
        "whose draws never varied".into()
    } else if worst.rhat.is_nan() {
        "which has too few draws to be judged".into()
    } else {
        format!(
            "with R-hat {} (limit {limit}), bulk ESS {} and tail ESS {} (target {target})",
            significant(worst.rhat, 4),
            fixed(worst.ess_bulk, 0),
            fixed(worst.ess_tail, 0),
        )
    };
    let remedy = match fit.sampling().draws {
        Some(_) => format!(
            "Ask for more `draws`, or leave them unset to sample until convergence or the cap of \
             {MAX_ITERATIONS} iterations a chain."
        ),
        None => format!(
            "Sampling stopped at the cap of {MAX_ITERATIONS} iterations a chain; set `draws` and \
             `thin` to go further, or simplify the model."
        ),
    };
    let worst = describe(fit, parameter);
    format!(
        "NOT CONVERGED, so do not rely on these results. The worst is {worst}, {fault}. {remedy}"
    )
}

/// The verdict as sentences for a methods paragraph.
pub(crate) fn convergence_for_methods(fit: &Fit) -> Vec<String> {
    let criteria: Vec<String> = standards(fit).iter().map(Standard::criterion).collect();
    let verdict = if fit.converged() { "met" } else { "DID NOT meet" };
    let mut sentences = vec![format!(
        "Sampling {verdict} the criteria for convergence: rank-normalised {}.",
        criteria.join("; ")
    )];
    sentences.extend(divergences(fit));
    sentences
}

fn divergences(fit: &Fit) -> Option<String> {
    let share = fit.posterior.divergent_share();
    (share > 0.0).then(|| {
        let (share, limit) = (significant(100.0 * share, 2), 100.0 * DIVERGENT_SHARE_LIMIT);
        format!("Trajectories diverged in {share}% of iterations (limit {limit}%).")
    })
}
