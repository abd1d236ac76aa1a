//! What a reader of the summary should know.

use hazbayes_models::{Criteria, Parameter};

use crate::format::{counted, plain};
use crate::{Fit, FitSummary, ties};

/// A sampled quantity in words.
pub(crate) fn describe(fit: &Fit, parameter: Parameter) -> String {
    let (names, strata) = (fit.names(), fit.coding().stratum_names());
    let baseline = |s: usize| match strata.get(s) {
        Some(name) => format!("the baseline of {name}"),
        None => "the baseline".into(),
    };
    let group = |term: usize, effect: usize| {
        let group = &fit.coding().groups()[term];
        format!("({} | {})", group.effects[effect], group.name)
    };
    match parameter {
        Parameter::Coefficient(j) => format!("`{}`", names[j]),
        Parameter::Level(j, k) => format!("`{}` in interval {}", names[j], k + 1),
        Parameter::LogHazard(s, k) => format!("{} in interval {}", baseline(s), k + 1),
        Parameter::Gamma => "gamma".into(),
        Parameter::SmoothSd(i) => format!("the SD of s({})", fit.coding().smooths()[i].name),
        Parameter::HorseshoeScale => "the horseshoe's scale".into(),
        Parameter::GroupSd(term, effect) => format!("the SD of {}", group(term, effect)),
        Parameter::GroupCorrelation(term, a, b) => {
            format!("the correlation of {} and {}", group(term, a), group(term, b))
        }
        Parameter::GroupEffect(term, effect, level) => {
            format!("level {} of {}", level + 1, group(term, effect))
        }
        Parameter::BaselineSd => "the baseline's step size".into(),
        Parameter::StepVariance(j) => format!("the step variance of `{}`", names[j]),
        Parameter::Pieces(j) => format!("the number of pieces of `{}`", names[j]),
        Parameter::BaselinePieces(s) => format!("the number of pieces of {}", baseline(s)),
    }
}

pub(super) fn notes(fit: &Fit, summary: &FitSummary) -> Vec<String> {
    let mut notes = summary.data.notes();
    notes.extend_from_slice(&fit.record.cautions);
    notes.extend(summary.dependence_notes());
    notes.extend(summary.rounding.as_ref().and_then(ties::note));
    let names = fit.names();
    notes
        .extend(fit.record.constrained.iter().filter_map(|held| held.note(&fit.posterior, &names)));
    let intervals = summary.cuts.len() + 1;
    if let Some(asked) =
        fit.record.intervals_asked.filter(|&asked| asked > intervals && !summary.model.conditional)
    {
        notes.push(format!(
            "The event times allow only {} of the {asked} asked for.",
            counted(intervals, "interval")
        ));
    }
    let (first, last) = (summary.model.first_entry, summary.model.last_time);
    let empty = summary.cuts.iter().filter(|&&cut| cut <= first || cut > last).count();
    if empty > 0 {
        notes.push(format!(
            "Follow-up runs from {} to {}, so nobody is at risk in {}, where the prior alone sets \
             the hazard.",
            plain(first),
            plain(last),
            counted(empty, "interval")
        ));
    }
    if summary.gamma.as_ref().is_some_and(|gamma| gamma.weakly_identified) {
        notes.push(
            "The data say little about gamma: its posterior is wide, or much like its prior. They \
             cannot tell proportional from additive hazards."
                .into(),
        );
    }
    let effects = summary.reference_effects.iter().flat_map(|reference| &reference.effects);
    notes.extend(effects.filter(|effect| effect.negative_draws > 0).map(|effect| {
        format!(
            "For the hazard ratio and difference of `{}`, a negative hazard was taken as zero in {}.",
            effect.name,
            counted(effect.negative_draws, "draw")
        )
    }));
    notes.extend(crate::sensitivity::note(&summary.prior_sensitivity));
    notes.extend(summary.criteria.as_ref().and_then(pareto_note));
    notes
}

/// A warning, if some subjects' leave-one-out values cannot be trusted.
pub(crate) fn pareto_note(criteria: &Criteria) -> Option<String> {
    (criteria.high_pareto_k > 0.0).then(|| {
        format!(
            "Pareto k is above {:.2} for {} of {}, so LOO and LPML may be too optimistic. Such a \
             subject has a large influence on the fit.",
            criteria.pareto_k_limit,
            criteria.high_pareto_k,
            counted(criteria.subjects, "subject")
        )
    })
}
