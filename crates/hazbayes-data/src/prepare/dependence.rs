//! What ties rows together: group terms, clusters, and subjects with several events.

use serde::{Deserialize, Serialize};

use crate::coding::GroupDesign;
use crate::table::Levels;
use crate::{Coding, Dataset, Grouping, MAX_GROUP_EFFECTS, PrepareOptions, Reading};

/// What to do when some subject has several events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SubjectEffect {
    /// Give each subject an effect, unless the formula already allows for them.
    #[default]
    #[serde(alias = "true")]
    Auto,
    /// Take a subject's events to be independent.
    #[serde(alias = "false")]
    None,
}

/// Why intervals are to be adjusted by the sandwich covariance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adjustment {
    /// The column whose levels are independent of each other; without one, the rows are.
    pub cluster: Option<String>,
    /// The number of independent units.
    pub clusters: usize,
    /// The column of sampling weights.
    pub sampling_weights: Option<String>,
}

/// Data with everything that ties their rows together.
pub(super) struct Dependence {
    pub dataset: Dataset,
    pub adjustment: Option<Adjustment>,
    pub reading: Option<Reading>,
}

impl Dependence {
    pub fn new(
        mut data: Dataset,
        groups: Vec<GroupDesign>,
        clusters: Option<(&str, &Levels)>,
        coding: &mut Coding,
        options: &PrepareOptions,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        for (GroupDesign { levels, slopes }, term) in groups.into_iter().zip(coding.groups()) {
            let levels = levels.into_iter().flatten().collect();
            data = data.with_grouping(Grouping::new(levels, term.has_intercept(), slopes)?)?;
        }
        if let Some((_, levels)) = clusters {
            data = data.with_clusters(levels.codes.clone())?;
        }
        let mut is_adjusted = clusters.is_some() || data.has_sampling_weights();
        let mut reading = None;
        let subjects = data.subjects().map(<[u32]>::to_vec);
        let units = subjects.iter().flatten().max().map_or(data.rows(), |&last| last as usize + 1);
        if let (Some(id), Some(subjects), false) = (&options.id, subjects, is_adjusted)
            && let repeating @ 1.. = with_several_events(&data, &subjects, units)
            && !tells_subjects_apart(&data, &subjects)
        {
            let (id, mut effect) = (id.clone(), false);
            if options.subject_effect == SubjectEffect::Auto {
                // The copies that a count stands for would each need an effect of their own.
                is_adjusted = data.counts().iter().any(|&count| count > 1.0);
                effect = !is_adjusted;
            }
            if effect {
                coding.add_subject_effect(&id, units);
                data = data.with_grouping(Grouping::intercepts(subjects)?)?;
            }
            let subjects = repeating;
            reading = (!is_adjusted).then_some(Reading::RepeatedEvents { id, subjects, effect });
        }
        let adjustment = is_adjusted.then(|| Adjustment {
            cluster: clusters.map(|(name, _)| name.to_owned()).or(options.id.clone()),
            clusters: clusters.map_or(units, |(_, levels)| levels.labels.len()),
            sampling_weights: options.sampling_weights.clone(),
        });
        check(&data, coding, adjustment.as_ref())?;
        Ok(Self { dataset: data, adjustment, reading })
    }
}

fn with_several_events(data: &Dataset, subjects: &[u32], count: usize) -> usize {
    let mut events = vec![0; count];
    for (row, &subject) in data.observations().iter().zip(subjects) {
        events[subject as usize] += usize::from(row.has_event());
    }
    events.into_iter().filter(|&events| events > 1).count()
}

/// Whether the strata, or the levels of some intercepts, each hold only one of several subjects.
fn tells_subjects_apart(data: &Dataset, subjects: &[u32]) -> bool {
    let intercepts = data.groupings().iter().filter(|term| term.has_intercept());
    intercepts.map(Grouping::levels).chain([data.strata()]).any(|levels| {
        let mut owners = vec![None; levels.len()];
        let mut rows = levels.iter().zip(subjects);
        rows.all(|(&level, subject)| *owners[level as usize].get_or_insert(subject) == subject)
    })
}

fn check(data: &Dataset, coding: &Coding, adjustment: Option<&Adjustment>) -> Result<(), String> {
    let effects: usize = data.groupings().iter().map(|g| g.level_count() * g.effects()).sum();
    let largest = coding.groups().iter().max_by_key(|group| group.levels.len());
    match (largest.map(|group| &group.name), adjustment) {
        (Some(name), _) if effects > MAX_GROUP_EFFECTS => Err(format!(
            "the groups have {effects} effects in all, more than the limit of \
             {MAX_GROUP_EFFECTS}. Write cluster({name}), which has no limit"
        )),
        (Some(name), Some(_)) => Err(format!(
            "the group effects of `{name}` cannot be combined with cluster(), with sampling \
             weights, or with weighted repeated events: the adjustment is for population-average \
             effects. Write cluster({name}) or strata({name}) in their place"
        )),
        (_, Some(Adjustment { cluster: Some(name), clusters: ..2, .. })) => Err(format!(
            "`{name}` has one level in the rows used, and adjusted intervals need several clusters"
        )),
        _ => Ok(()),
    }
}
