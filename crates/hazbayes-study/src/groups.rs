//! Groups of subjects, such as centres or pairs, that share a multiple of the hazard.

use hazbayes::Error;
use hazbayes_mcmc::{Rng, normal};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{Design, require};

const MOST_LEVELS: usize = hazbayes_data::MAX_GROUP_EFFECTS;
const LARGEST_SD: f64 = 5.0;

/// A way in which subjects are grouped. It has either a `count` or a `size`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    /// The name of its column.
    pub name: String,
    /// The number of levels, among which subjects are placed at random.
    pub count: Option<usize>,
    /// The number of consecutive subjects in each level.
    pub size: Option<usize>,
    /// The SD of the levels' normal effects on the log hazard.
    pub sd: f64,
}

impl Design {
    pub(crate) fn validate_groups(&self) -> Result<(), Error> {
        for Group { name, count, size, sd } in &self.groups {
            require(
                matches!((count, size), (Some(2..=MOST_LEVELS), None) | (None, Some(1..))),
                format!(
                    "group `{name}` needs either a `count` from 2 to {MOST_LEVELS}, or a `size`"
                ),
            )?;
            require(
                (0.0..=LARGEST_SD).contains(sd),
                format!("the `sd` of group `{name}` must be from 0 to {LARGEST_SD}"),
            )?;
        }
        let mut shared = self.covariates.iter().filter_map(|covariate| covariate.group.as_ref());
        shared.try_for_each(|name| {
            let is_known = self.groups.iter().any(|group| group.name == *name);
            require(is_known, format!("a covariate is shared within `{name}`, which is no group"))
        })
    }
}

/// What a subject has from its levels.
#[derive(Clone, Debug)]
pub(crate) struct Shared {
    /// What multiplies the hazard.
    pub factor: f64,
    /// The value of each covariate that is drawn once for a level.
    pub covariates: Vec<Option<f64>>,
}

impl Shared {
    /// For a subject who is alone in new levels.
    pub fn alone(design: &Design, rng: &mut Rng) -> Self {
        let levels: Vec<Self> = design.groups.iter().map(|g| Self::level(design, g, rng)).collect();
        Self::of(design, levels.iter())
    }

    fn level(design: &Design, group: &Group, rng: &mut Rng) -> Self {
        let factor = (group.sd * normal(rng)).exp();
        let covariates = design.covariates.iter().map(|covariate| {
            (covariate.group.as_ref() == Some(&group.name))
                .then(|| covariate.distribution.draw(rng))
        });
        Self { factor, covariates: covariates.collect() }
    }

    fn of<'a>(design: &Design, levels: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let covariate = |j: usize| levels.clone().find_map(|level| level.covariates[j]);
        Self {
            covariates: (0..design.covariates.len()).map(covariate).collect(),
            factor: levels.map(|level| level.factor).product(),
        }
    }
}

/// The levels of one cohort: for each group, every level and each subject's place among them.
pub(crate) struct Levels(Vec<(Vec<Shared>, Vec<usize>)>);

impl Levels {
    pub fn draw(design: &Design, subjects: usize, rng: &mut Rng) -> Self {
        let draw = |group: &Group| {
            let size = group.size.unwrap_or(1);
            let count = group.count.unwrap_or(subjects.div_ceil(size));
            let levels = (0..count).map(|_| Shared::level(design, group, rng)).collect();
            let place = |i: usize| group.count.map_or(i / size, |count| rng.random_range(0..count));
            (levels, (0..subjects).map(place).collect())
        };
        Self(design.groups.iter().map(draw).collect())
    }

    pub fn of_subject(&self, design: &Design, subject: usize) -> Shared {
        Shared::of(design, self.0.iter().map(|(levels, places)| &levels[places[subject]]))
    }

    /// Each group's name, and each subject's level counted from 1.
    pub fn columns(&self, design: &Design) -> impl Iterator<Item = (String, Vec<f64>)> {
        design.groups.iter().zip(&self.0).map(|(group, (_, places))| {
            (group.name.clone(), places.iter().map(|&place| place as f64 + 1.0).collect())
        })
    }
}
