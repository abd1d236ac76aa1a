//! How a fit allows for rows that belong together, in words.

use hazbayes_data::{Adjustment, Effect};

use crate::FitSummary;
use crate::format::{counted, listed};

/// With fewer clusters than this, the sandwich covariance tends to be too small.
const FEW_CLUSTERS: usize = 30;

impl FitSummary {
    /// Each group term's name, with its number of levels.
    pub(crate) fn group_sizes(&self) -> Option<String> {
        let mut sizes: Vec<String> = (self.groups.iter())
            .map(|group| format!("{} ({})", group.name, counted(group.levels.len(), "level")))
            .collect();
        sizes.dedup();
        (!sizes.is_empty()).then(|| listed(sizes.into_iter()))
    }

    /// What the intervals are adjusted for, if they are.
    pub(crate) fn adjusted_for(&self) -> Option<String> {
        let Adjustment { cluster, clusters, sampling_weights } = self.data.adjustment.as_ref()?;
        let causes = [
            sampling_weights.as_ref().map(|name| format!("the sampling weights `{name}`")),
            cluster.as_ref().map(|name| format!("{} of `{name}`", counted(clusters, "cluster"))),
        ];
        Some(causes.into_iter().flatten().collect::<Vec<_>>().join(" and "))
    }

    pub(super) fn dependence_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.model.conditional {
            notes.push(format!(
                "The {} strata are small, so their baselines were conditioned away, as in Cox's \
                 partial likelihood. The fit gives hazard ratios within a stratum, but no survival, \
                 hazard, median, restricted mean or criteria. For those, write (1 | g) in place of \
                 strata(g).",
                self.model.strata.len()
            ));
        }
        if let Some(causes) = self.adjusted_for() {
            let is_dynamic = self.curves.iter().any(|curve| curve.effect == Effect::Dynamic);
            let left = [
                self.gamma.is_some().then_some(" Gamma is not adjusted."),
                is_dynamic.then_some(" A dynamic effect's level is adjusted, but not its jumps."),
                self.criteria.is_some().then_some(
                    " The criteria come from the draws before adjustment, and leave out one \
                     subject at a time.",
                ),
            ];
            notes.push(format!(
                "Intervals are adjusted for {causes}: the draws were rescaled to the sandwich \
                 covariance, and the effects are population averages.{}",
                left.into_iter().flatten().collect::<String>()
            ));
        }
        if let Some(Adjustment { cluster: Some(name), clusters: count @ ..FEW_CLUSTERS, .. }) =
            &self.data.adjustment
        {
            notes.push(format!(
                "With only {count} clusters, adjusted intervals tend to be too narrow. \
                 (1 | {name}) has no such fault."
            ));
        }
        if self.criteria.is_some() && !self.groups.is_empty() {
            notes.push(
                "The criteria leave out one subject at a time, so they judge predictions for a \
                 new subject of a known group, not for a new group. In LOO, LPML and WAIC a \
                 subject has no say in its own group's effect; DIC counts each effect as a \
                 parameter."
                    .into(),
            );
        }
        notes
    }
}
