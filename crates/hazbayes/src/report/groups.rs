//! The groups of rows in which a fit is held against the data.

use hazbayes_data::{Source, SourceKind};

use crate::Fit;
use crate::cohort::Cohort;

const MOST_GROUPS: usize = 6;
/// A smaller group's curve would say little, and would give away its members' times.
const FEWEST_ROWS: usize = 5;

/// Some rows, in order of fitted risk.
pub(super) struct Group {
    pub label: String,
    pub rows: Vec<usize>,
}

/// A way to divide the rows.
struct Split {
    labels: Vec<String>,
    /// Each row's place among the labels.
    codes: Vec<usize>,
}

/// Crosses the strata and the first few categorical columns; failing those, takes thirds by risk.
pub(super) fn groups(fit: &Fit, cohort: Cohort) -> Vec<Group> {
    let by_risk = by_risk(fit, cohort);
    let sources = fit.coding().sources();
    let columns = sources.iter().filter_map(|source| Split::by_column(fit, cohort, source));
    let crossed = Split::by_stratum(fit, cohort).into_iter().chain(columns).reduce(Split::cross);
    let split =
        crossed.or_else(|| (!cohort.covariates().is_empty()).then(|| Split::in_thirds(&by_risk)));
    let groups = split.iter().flat_map(|split| {
        split.labels.iter().enumerate().map(|(code, label)| Group {
            label: label.clone(),
            rows: by_risk.iter().copied().filter(|&row| split.codes[row] == code).collect(),
        })
    });
    let groups: Vec<Group> = groups.filter(|group| group.rows.len() >= FEWEST_ROWS).collect();
    if groups.is_empty() { vec![Group { label: String::new(), rows: by_risk }] } else { groups }
}

/// The rows in order of their mean effect at the median event time.
pub(super) fn by_risk(fit: &Fit, cohort: Cohort) -> Vec<usize> {
    let interval = fit.posterior().structure().scales.central_interval;
    let mut risks = vec![0.0; cohort.data.rows()];
    for (j, column) in cohort.covariates().iter().enumerate() {
        let effect = fit.posterior().coefficient_summary(j, interval).mean;
        hazbayes_mcmc::add_scaled(&mut risks, effect, column);
    }
    let mut rows: Vec<usize> = (0..cohort.data.rows()).collect();
    rows.sort_by(|&a, &b| risks[a].total_cmp(&risks[b]));
    rows
}

impl Split {
    fn by_stratum(fit: &Fit, cohort: Cohort) -> Option<Self> {
        let labels = fit.coding().stratum_names();
        let codes = cohort.strata().iter().map(|&stratum| stratum as usize).collect();
        (2..=MOST_GROUPS).contains(&labels.len()).then_some(Self { labels, codes })
    }

    /// Reads a column's values back from the design, which needs the column to be a term itself.
    fn by_column(fit: &Fit, cohort: Cohort, source: &Source) -> Option<Self> {
        let (name, names) = (&source.name, fit.names());
        // Each level but the first is known by one design column having one value.
        let (levels, signs): (Vec<String>, Vec<(String, f64)>) = match &source.kind {
            SourceKind::Factor { levels, .. } if levels.len() <= MOST_GROUPS => {
                let sign = |level| (format!("{name}[{level}]"), 1.0);
                (levels.clone(), levels[1..].iter().map(sign).collect())
            }
            SourceKind::Numeric { two_values: Some(values), .. } => {
                (values.map(|value| value.to_string()).to_vec(), vec![(name.clone(), values[1])])
            }
            _ => return None,
        };
        let mut codes = vec![0; cohort.data.rows()];
        for (index, (term, sign)) in signs.iter().enumerate() {
            let column = &cohort.covariates()[names.iter().position(|known| known == term)?];
            for (code, _) in codes.iter_mut().zip(column).filter(|(_, value)| *value == sign) {
                *code = index + 1;
            }
        }
        Some(Self {
            labels: levels.iter().map(|level| format!("{name} = {level}")).collect(),
            codes,
        })
    }

    fn in_thirds(by_risk: &[usize]) -> Self {
        let labels =
            ["Lowest", "Middle", "Highest"].map(|third| format!("{third} third of fitted risk"));
        let mut codes = vec![0; by_risk.len()];
        for (rank, &row) in by_risk.iter().enumerate() {
            codes[row] = rank * labels.len() / by_risk.len();
        }
        Self { labels: labels.into(), codes }
    }

    /// Divides further by `other`, unless that makes too many groups.
    fn cross(self, other: Self) -> Self {
        let parts = other.labels.len();
        if self.labels.len() * parts > MOST_GROUPS {
            return self;
        }
        let both = |first| other.labels.iter().map(move |second| format!("{first}, {second}"));
        Self {
            labels: self.labels.iter().flat_map(both).collect(),
            codes: self.codes.iter().zip(&other.codes).map(|(a, b)| a * parts + b).collect(),
        }
    }
}
