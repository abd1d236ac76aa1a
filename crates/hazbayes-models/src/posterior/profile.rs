//! Who a prediction is for.

use hazbayes_data::{Dataset, Design};

use crate::Scales;

/// New levels are averaged over by the trapezoid rule, with nodes this many SDs apart.
const SPACING: f64 = 0.5;
const NODES_A_SIDE: i32 = 12;

/// A subject to predict for.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// The value of each covariate.
    pub covariates: Vec<f64>,
    /// The stratum.
    pub stratum: usize,
    /// The subject's weight within a population.
    pub weight: f64,
    /// What is added to the log hazard.
    pub offset: f64,
    /// The subject's place in each group term. Terms past the end have no effect.
    pub groups: Vec<Membership>,
    /// Its covariate path: increasing times, each with the values that hold just after it.
    pub changes: Vec<(f64, Profile)>,
}

/// A subject's place in one group term.
#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    /// The level. `None` is a new one, whose effects are averaged over.
    pub level: Option<usize>,
    /// The value of each covariate on which the levels have a slope.
    pub slopes: Vec<f64>,
}

impl Profile {
    /// A subject of weight 1, with no offset or group effects, whose covariates never change.
    pub fn new(covariates: Vec<f64>, stratum: usize) -> Self {
        Self {
            covariates,
            stratum,
            weight: 1.0,
            offset: 0.0,
            groups: Vec::new(),
            changes: Vec::new(),
        }
    }

    /// One row of a design.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn of(design: &Design, row: usize) -> Self {
        let groups = design.groups.iter().map(|term| Membership {
            level: term.levels[row].map(|level| level as usize),
            slopes: term.slopes.iter().map(|column| column[row]).collect(),
        });
        Self {
            offset: design.offsets.as_ref().map_or(0.0, |offsets| offsets[row]),
            groups: groups.collect(),
            ..Self::new(design.row(row), design.strata[row] as usize)
        }
    }

    /// A row of the fitted data, with weight 1.
    pub fn of_row(data: &Dataset, row: usize) -> Self {
        let values = |columns: &[Vec<f64>]| columns.iter().map(|column| column[row]).collect();
        let groups = data.groupings().iter().map(|term| Membership {
            level: Some(term.levels()[row] as usize),
            slopes: values(term.slopes()),
        });
        Self {
            offset: data.offsets().map_or(0.0, |offsets| offsets[row]),
            groups: groups.collect(),
            ..Self::new(values(data.covariates()), data.strata()[row] as usize)
        }
    }

    /// Equal for subjects whose predictions are equal, whatever their weights.
    pub fn key(&self) -> Vec<u64> {
        let slopes = self.groups.iter().flat_map(|group| &group.slopes);
        let numbers = self.covariates.iter().chain(slopes).chain([&self.offset]);
        let levels = self.groups.iter().map(|group| group.level.unwrap_or(usize::MAX));
        let labels = levels.chain([self.stratum, self.changes.len()]).map(|label| label as u64);
        let mut key: Vec<u64> = numbers.map(|x| x.to_bits()).chain(labels).collect();
        for (time, later) in &self.changes {
            key.push(time.to_bits());
            key.extend(later.key());
        }
        key
    }

    /// Whether any of the subject's levels is new.
    pub fn has_new_level(&self) -> bool {
        self.groups.iter().any(|group| group.level.is_none())
            || self.changes.iter().any(|(_, later)| later.has_new_level())
    }

    /// Values of the summed effect of the new levels, in its own SDs, with shares that add to 1.
    pub(crate) fn deviates(&self) -> impl Iterator<Item = (f64, f64)> + use<> {
        let side = if self.has_new_level() { NODES_A_SIDE } else { 0 };
        let nodes = (-side..=side).map(|node| f64::from(node) * SPACING);
        let nodes = nodes.map(|deviate| (deviate, (-0.5 * deviate * deviate).exp()));
        let total: f64 = nodes.clone().map(|(_, density)| density).sum();
        nodes.map(move |(deviate, density)| (deviate, density / total))
    }

    /// Whether the subject has the shape of these data, and finite values.
    pub(crate) fn fits(&self, scales: &Scales) -> bool {
        let finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
        let mut groups = self.groups.iter().zip(&scales.groups);
        self.covariates.len() == scales.covariates()
            && finite(&self.covariates)
            && finite(&[self.weight, self.offset])
            && self.stratum < scales.strata()
            && self.weight > 0.0
            && self.changes.is_sorted_by(|a, b| a.0 < b.0)
            && self.changes.iter().all(|(time, later)| time.is_finite() && later.fits(scales))
            && self.groups.len() <= scales.groups.len()
            && groups.all(|(Membership { level, slopes }, term)| {
                level.is_none_or(|level| level < term.levels)
                    && slopes.len() == term.slopes.len()
                    && finite(slopes)
            })
    }
}
