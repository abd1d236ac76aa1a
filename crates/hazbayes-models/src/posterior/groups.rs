//! The draws of group terms.

use crate::{Membership, Parameter, Posterior, Profile};

impl Posterior {
    /// Draws of what one level adds to the log hazard, for each unit of the effect's covariate.
    pub fn group_effect(&self, term: usize, effect: usize, level: usize) -> &[f64] {
        self.draws.column(self.group_effect_column(term, effect, level))
    }

    pub(super) fn group_effect_column(&self, term: usize, effect: usize, level: usize) -> usize {
        let groups = &self.structure.scales.groups;
        let from_here: usize = groups[term..].iter().map(|g| g.effects() * g.levels).sum();
        self.parameters.len() - from_here + effect * groups[term].levels + level
    }

    /// Draws of the covariance of two effects of a group term.
    pub(crate) fn group_covariance(&self, term: usize, [a, b]: [usize; 2]) -> Vec<f64> {
        let column = |parameter| self.column_of(parameter).map(|column| self.draws.column(column));
        let correlation = Parameter::GroupCorrelation(term, a.min(b), a.max(b));
        let factors = [Parameter::GroupSd(term, a), Parameter::GroupSd(term, b), correlation];
        let factors: Vec<&[f64]> = factors.into_iter().filter_map(column).collect();
        (0..self.draws.total()).map(|draw| factors.iter().map(|f| f[draw]).product()).collect()
    }

    /// What each of a level's effects multiplies for a subject.
    pub(crate) fn group_values<'a>(
        &self,
        term: usize,
        member: &'a Membership,
    ) -> impl Iterator<Item = f64> + Clone + use<'a> {
        let intercept = self.structure.scales.groups[term].has_intercept.then_some(1.0);
        intercept.into_iter().chain(member.slopes.iter().copied())
    }

    /// A subject's offset and the effects of its known levels, in one draw.
    pub fn log_multiplier(&self, draw: usize, profile: &Profile) -> f64 {
        let effects = profile.groups.iter().enumerate().filter_map(|(term, member)| {
            let (level, values) = (member.level?, self.group_values(term, member).enumerate());
            Some(values.map(|(e, z)| z * self.group_effect(term, e, level)[draw]).sum::<f64>())
        });
        profile.offset + effects.sum::<f64>()
    }

    /// [`Self::log_hazard_at`], with the subject's offset and the effects of its known levels.
    pub fn log_hazard_of(&self, draw: usize, profile: &Profile, interval: usize) -> f64 {
        self.log_hazard_at(draw, &profile.covariates, profile.stratum, interval)
            + self.log_multiplier(draw, profile)
    }
}
