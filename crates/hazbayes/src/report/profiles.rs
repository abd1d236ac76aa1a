//! The subjects whose survival and hazard are drawn.

use hazbayes_data::{Coding, Column, Source, SourceKind, Table};
use hazbayes_models::Profile;

use super::left_out;
use crate::Error;
use crate::format::{listed, significant};

const MOST_PANELS: usize = 6;
const MOST_LEVELS: usize = 5;
pub(super) const MOST_ROWS: usize = 12;

/// Labelled subjects, grouped into panels.
pub(super) struct Subjects {
    pub panels: Vec<Vec<(String, Profile)>>,
    /// For a caption: who they are.
    pub description: String,
}

/// Values for one column, or for all that define the strata.
type Choice<'a> = Vec<(&'a str, String)>;

impl Subjects {
    /// One panel with each row of a table.
    pub fn of_rows(coding: &Coding, table: &Table) -> Result<Self, Error> {
        let (source, rows) = (table.source(), table.rows());
        Error::unless(
            (1..=MOST_ROWS).contains(&rows),
            format!("a plot has room for 1 to {MOST_ROWS} subjects, but {source} has {rows} rows"),
        )?;
        let design = coding.encode(table)?;
        let texts = |name| Ok::<_, Error>((name, table.column(name)?.texts()));
        let columns = coding.columns().into_iter().map(texts).collect::<Result<Vec<_>, _>>()?;
        let subject = |row: usize| {
            let choice = columns.iter().map(|(name, cells)| (*name, cells[row].clone())).collect();
            (label(&choice), Profile::of(&design, row))
        };
        Ok(Self { panels: vec![(0..rows).map(subject).collect()], description: String::new() })
    }

    /// A panel for each variable, in which that one varies and the rest stay typical.
    pub fn typical(coding: &Coding) -> Result<Self, Error> {
        let variables = variables(coding);
        let typical: Choice = variables.iter().flat_map(|v| v.typical.clone()).collect();
        let subject = |choice: &Choice| {
            let unchanged = |(name, _): &&(&str, String)| choice.iter().all(|c| c.0 != *name);
            Ok((label(choice), encode(coding, typical.iter().filter(unchanged).chain(choice))?))
        };
        let shown = &variables[..variables.len().min(MOST_PANELS)];
        let panel = |variable: &Variable| variable.choices.iter().map(subject).collect();
        let mut panels = shown.iter().map(panel).collect::<Result<Vec<_>, Error>>()?;
        if panels.is_empty() {
            panels.push(vec![(String::new(), Profile::new(Vec::new(), 0))]);
        }

        let mut description = String::new();
        if variables.len() > 1 {
            let held = label(&typical);
            description += &format!(" Each panel varies one column and holds the rest at: {held}.");
        }
        let mut remarks: Vec<&str> = shown.iter().map(|variable| variable.remark).collect();
        remarks.sort_unstable();
        remarks.dedup();
        description += &(remarks.concat() + &left_out(shown.len(), variables.len(), "columns"));
        Ok(Self { panels, description })
    }
}

struct Variable<'a> {
    /// What it is held at while another varies.
    typical: Choice<'a>,
    choices: Vec<Choice<'a>>,
    /// For a caption: how the choices were made, unless they are all that there are.
    remark: &'static str,
}

/// Strata count as one variable, since not every mix of their columns need exist.
fn variables(coding: &Coding) -> Vec<Variable<'_>> {
    let strata = coding.stratum_levels();
    let defines_strata = |name: &str| strata.iter().flatten().any(|(column, _)| *column == name);
    let sources = coding.sources().into_iter().filter(|source| !defines_strata(&source.name));
    let mut variables: Vec<Variable> = sources.map(Variable::of).collect();
    let choices: Vec<Choice> = strata
        .iter()
        .take(MOST_LEVELS)
        .map(|pairs| pairs.iter().map(|&(column, level)| (column, level.to_owned())).collect())
        .collect();
    if let Some(typical) = choices.first().cloned() {
        let remark = if strata.len() > MOST_LEVELS { " Later strata are left out." } else { "" };
        variables.push(Variable { typical, choices, remark });
    }
    variables
}

impl<'a> Variable<'a> {
    fn of(source: &'a Source) -> Self {
        let (typical, values, remark) = match &source.kind {
            SourceKind::Factor { levels, counts } => {
                let mut order: Vec<usize> = (0..levels.len()).collect();
                order[1..].sort_by(|&a, &b| counts[b].total_cmp(&counts[a]));
                order.truncate(MOST_LEVELS);
                order.sort_unstable();
                let is_cut = order.len() < levels.len();
                let remark = if is_cut { " A factor's rarer levels are left out." } else { "" };
                (levels[0].clone(), order.iter().map(|&i| levels[i].clone()).collect(), remark)
            }
            SourceKind::Dates { quartiles: [lower, median, upper] } => {
                let remark = " Dates are shown at their lower and upper quartiles.";
                (median.clone(), vec![lower.clone(), upper.clone()], remark)
            }
            SourceKind::Numeric { two_values: Some(values), .. } => {
                (values[0].to_string(), values.map(|value| value.to_string()).to_vec(), "")
            }
            &SourceKind::Numeric { mean, quartiles: [lower, median, upper], .. } => {
                let (ends, remark) = if lower < upper {
                    ([lower, upper], " Measurements are shown at their lower and upper quartiles.")
                } else {
                    (
                        [median, mean],
                        " A measurement that is mostly one value is also shown at its mean.",
                    )
                };
                let round = |value| shortest(value, (ends[1] - ends[0]).abs() / 50.0).to_string();
                (round(median), ends.map(round).to_vec(), remark)
            }
        };
        let choice = |value| vec![(source.name.as_str(), value)];
        Self { typical: choice(typical), choices: values.into_iter().map(choice).collect(), remark }
    }
}

/// The number with the fewest digits, but at least two, that is within `tolerance` of `value`.
fn shortest(value: f64, tolerance: f64) -> f64 {
    let mut rounded = (2..17).filter_map(|digits| significant(value, digits).parse::<f64>().ok());
    rounded.find(|rounded| (rounded - value).abs() <= tolerance).unwrap_or(value)
}

fn label(choice: &Choice) -> String {
    listed(choice.iter().map(|(name, value)| format!("{name} = {value}")))
}

fn encode<'a>(
    coding: &Coding,
    values: impl Iterator<Item = &'a (&'a str, String)>,
) -> Result<Profile, Error> {
    let table =
        Table::new("a typical subject", values.map(|(name, value)| (*name, column(&[value]))))?;
    let design = coding.encode(&table)?;
    Ok(Profile::of(&design, 0))
}

/// As text, a level called `NA` would be missing; as a level, a number would not be one.
fn column(values: &[&String]) -> Column {
    if values.iter().all(|value| value.parse::<f64>().is_ok_and(f64::is_finite)) {
        return Column::text(values);
    }
    let levels = crate::states::distinct(values.iter().map(|&value| value.clone()));
    let code = |value: &&String| levels.iter().position(|level| level == *value);
    let codes = values.iter().map(|value| code(value).map(|code| code as u32)).collect();
    Column::factor(levels, codes)
}

/// Subjects who are typical under some codings, but for each value of the first variable; and for
/// a caption, who they are.
pub(super) fn varying_first<'a>(
    codings: impl Iterator<Item = &'a Coding>,
) -> Result<(Table, String), Error> {
    let mut all = codings.flat_map(variables);
    let (choices, remark) = all.next().map_or((vec![Vec::new()], ""), |v| (v.choices, v.remark));
    let mut held: Choice = Vec::new();
    for (name, value) in all.flat_map(|variable| variable.typical) {
        if held.iter().chain(&choices[0]).all(|(known, _)| *known != name) {
            held.push((name, value));
        }
    }
    let varied = choices[0].iter().enumerate().map(|(place, (name, _))| {
        (*name, column(&choices.iter().map(|choice| &choice[place].1).collect::<Vec<_>>()))
    });
    let fixed = held.iter().map(|(name, value)| (*name, column(&vec![value; choices.len()])));
    let table = Table::new("typical subjects", varied.chain(fixed))?;
    let rest = if held.is_empty() {
        String::new()
    } else {
        format!(" Other columns are held at: {}.", label(&held))
    };
    Ok((table.with_lines((1..=choices.len() as u32).collect())?, rest + remark))
}
