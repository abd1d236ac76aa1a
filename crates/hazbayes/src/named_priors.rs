//! Priors for single coefficients, terms and SDs, which the user picks out by name.

use hazbayes_data::{Coding, Effect};
use hazbayes_models::{CoefficientPrior, ModelSpec, SdPrior};

use crate::Error;
use crate::format::listed;

/// The prior of whatever a name picks out.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum NamedPrior {
    /// For a coefficient such as `sex[male]`, or for each of a term's.
    Coefficient(CoefficientPrior),
    /// For `sd(g)`, the SDs of the group terms of `g`; or for `sd(s(x))`, that of a smooth.
    Sd(SdPrior),
}

/// Puts each prior in its place. A coefficient's own prevails over its term's.
pub(crate) fn place(
    priors: &[(String, NamedPrior)],
    coding: &Coding,
    spec: &mut ModelSpec,
) -> Result<(), Error> {
    let (names, terms) = (coding.names(), coding.terms());
    let groups: Vec<String> = coding.groups().iter().map(|g| format!("sd({})", g.name)).collect();
    let smooths: Vec<String> =
        coding.smooths().iter().map(|s| format!("sd(s({}))", s.name)).collect();
    let mut ordered: Vec<_> = priors.iter().collect();
    ordered.sort_by_key(|(name, _)| !places(name, &names).is_empty());
    for (name, prior) in ordered {
        let refuse =
            |problem: &str| Err(Error::invalid(format!("`prior` names `{name}`, {problem}")));
        let mut coefficients = [places(name, &names), places(name, &terms)].concat();
        coefficients.retain(|&j| spec.smooth_of(j).is_none());
        let sds = [places(name, &groups), places(name, &smooths)];
        match (*prior, coefficients.is_empty(), sds.iter().all(Vec::is_empty)) {
            (_, true, true) => {
                let mut known: Vec<&String> = Vec::new();
                let ordinary = (0..names.len()).filter(|&j| spec.smooth_of(j).is_none());
                known.extend(groups.iter().chain(&smooths).chain(ordinary.map(|j| &names[j])));
                known.dedup();
                let known = listed(known.iter().map(|name| format!("`{name}`")));
                return refuse(&format!("but the model has only these, and their terms: {known}"));
            }
            (NamedPrior::Coefficient(prior), false, _) => {
                if coefficients.iter().any(|&j| spec.effect(j) != Effect::Constant) {
                    return refuse("whose effect changes with time; use `step-prior`");
                }
                set(&mut spec.priors.single_coefficients, &coefficients, Some(prior));
            }
            (NamedPrior::Sd(prior), _, false) => {
                set(&mut spec.priors.group_sds, &sds[0], prior);
                set(&mut spec.priors.smooth_sds, &sds[1], prior);
            }
            (NamedPrior::Coefficient(_), ..) => {
                return refuse("which is an SD and takes exponential(RATE) or half_normal(SD)");
            }
            (NamedPrior::Sd(_), ..) => {
                return refuse("which takes normal(MEAN,SD) or student_t(DF,MEAN,SCALE)");
            }
        }
    }
    Ok(())
}

/// Where a name stands among some, whatever its spacing and backticks.
fn places(wanted: &str, names: &[String]) -> Vec<usize> {
    let bare = |name: &str| name.replace([' ', '`'], "");
    let is_spelt = names.iter().any(|name| name == wanted);
    let matches = |name: &str| if is_spelt { name == wanted } else { bare(name) == bare(wanted) };
    (0..names.len()).filter(|&place| matches(&names[place])).collect()
}

fn set<T: Copy + Default>(priors: &mut Vec<T>, places: &[usize], prior: T) {
    for &place in places {
        priors.resize(priors.len().max(place + 1), T::default());
        priors[place] = prior;
    }
}
