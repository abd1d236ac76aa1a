//! Reading a column as the levels of a factor.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::{Cells, Column, Table, Text, label_of, spell_date};
use crate::error::{listed, quoted};
use crate::mention::Mention;
use crate::{InputError, quote_name};

/// The code of a missing cell.
pub(crate) const NO_LEVEL: u32 = u32::MAX;

/// Among this many labels, looking at each is quicker than hashing.
const SEARCHED_LEVELS: usize = 4;

/// Spellings that differ only in case, spacing or Unicode form and were read as one level.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LevelMerge {
    /// The column.
    pub column: String,
    /// The commonest spelling, which names the level.
    pub level: String,
    /// The other spellings.
    pub variants: Vec<String>,
}

/// Which labels that differ only in case or spacing are the same level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CaseRule {
    Keep,
    MergeWords,
    MergeAll,
}

impl CaseRule {
    /// What labels of one level have in common.
    pub(crate) fn key(self, label: &str) -> String {
        if self.merges(label) { fold(label) } else { label.to_owned() }
    }

    fn merges(self, label: &str) -> bool {
        self == Self::MergeAll || (self == Self::MergeWords && !is_short_code(&fold(label)))
    }
}

/// A label without its case, extra spaces, final full stop or choice of Unicode form.
fn fold(label: &str) -> String {
    let plain = label.nfkc().collect::<String>().to_lowercase();
    plain.trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether case may carry meaning, as in the genotypes `Aa` and `AaBb`: one or two letters in use.
fn is_short_code(folded: &str) -> bool {
    let mut letters: Vec<char> = folded.chars().filter(|c| c.is_alphabetic()).collect();
    letters.sort_unstable();
    letters.dedup();
    matches!(letters.len(), 1 | 2) && folded != "no"
}

/// A column as codes into its distinct labels.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    pub labels: Vec<String>,
    pub codes: Vec<u32>,
    pub case: CaseRule,
}

impl Levels {
    /// Numbers the distinct cells in order of appearance.
    fn intern<K: Copy + Eq + Hash>(
        cells: impl Iterator<Item = Option<K>>,
        label: impl Fn(K) -> String,
    ) -> Self {
        let (mut labels, mut first, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let mut code = |cell: K| {
            let found = first.iter().position(|other| *other == cell).map(|code| code as u32);
            found.unwrap_or_else(|| {
                *known.entry(cell).or_insert_with(|| {
                    first.extend((first.len() < SEARCHED_LEVELS).then_some(cell));
                    labels.push(label(cell));
                    labels.len() as u32 - 1
                })
            })
        };
        let codes = cells.map(|cell| cell.map_or(NO_LEVEL, &mut code)).collect();
        Self { labels, codes, case: CaseRule::Keep }
    }

    pub(crate) fn of_text(text: &Text) -> Self {
        Self::intern(text.cells(), str::to_owned)
    }

    /// Distinct numbers as levels, in increasing order.
    pub(crate) fn of_numbers(numbers: &[f64]) -> Self {
        let bits = numbers.iter().map(|x| (!x.is_nan()).then_some((x + 0.0).to_bits()));
        let mut levels = Self::intern(bits, |bits| f64::from_bits(bits).to_string());
        let values: Vec<f64> = levels.labels.iter().flat_map(|label| label.parse()).collect();
        let mut order: Vec<usize> = (0..values.len()).collect();
        order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
        levels.select(&order);
        levels
    }

    /// Distinct dates as levels, in increasing order.
    pub(crate) fn of_dates(days: &[f64]) -> Self {
        let mut levels = Self::of_numbers(days);
        levels.labels = levels.labels.iter().flat_map(|day| day.parse().map(spell_date)).collect();
        levels
    }

    /// Numbers as levels that are named by their value labels, where they have them.
    fn of_labelled(numbers: &[f64], labels: &[(f64, String)]) -> Self {
        let mut levels = Self::of_numbers(numbers);
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut known: HashMap<String, usize> = HashMap::new();
        for (level, name) in levels.labels.iter_mut().enumerate() {
            if let Some(label) = name.parse().ok().and_then(|number| label_of(labels, number)) {
                label.clone_into(name);
            }
            // Two codes may share a label.
            let group = *known.entry(name.clone()).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(level);
        }
        levels.regroup(groups.iter().map(Vec::as_slice));
        levels
    }

    pub(crate) fn into_column(self) -> Column {
        let codes = self.codes.iter().map(|&code| (code != NO_LEVEL).then_some(code)).collect();
        Column::factor(self.labels, codes)
    }

    /// Puts the levels in the order of `labels`, and after them any that it lacks.
    pub(crate) fn order_as(&mut self, labels: &[String]) {
        let ranks: HashMap<&String, usize> = labels.iter().zip(0..).collect();
        let mut order: Vec<usize> = (0..self.labels.len()).collect();
        order.sort_by_key(|&level| ranks.get(&self.labels[level]).map_or(usize::MAX, |rank| *rank));
        self.select(&order);
    }

    /// Keeps these levels, in this order. Cells at other levels become missing.
    pub(crate) fn select(&mut self, order: &[usize]) {
        self.regroup(order.iter().map(std::slice::from_ref));
    }

    /// Makes one level of each group, named after its first member.
    fn regroup<'a>(&mut self, groups: impl Iterator<Item = &'a [usize]>) {
        let mut recoding = vec![NO_LEVEL; self.labels.len()];
        let mut labels = Vec::new();
        for group in groups {
            group.iter().for_each(|&old| recoding[old] = labels.len() as u32);
            labels.push(std::mem::take(&mut self.labels[group[0]]));
        }
        self.labels = labels;
        for code in self.codes.iter_mut().filter(|code| **code != NO_LEVEL) {
            *code = recoding[*code as usize];
        }
    }

    pub(crate) fn drop_unused(&mut self) {
        let counts = self.counts();
        self.select(&(0..counts.len()).filter(|&level| counts[level] > 0).collect::<Vec<_>>());
    }

    /// The number of cells at each level.
    pub(crate) fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.labels.len()];
        for &code in self.codes.iter().filter(|&&code| code != NO_LEVEL) {
            counts[code as usize] += 1;
        }
        counts
    }

    /// The first row at a level.
    pub(crate) fn first_row(&self, level: usize) -> usize {
        self.codes.iter().position(|&code| code as usize == level).unwrap_or(0)
    }
}

/// The level that `label` means: the same text, the same but for case, or the same number.
pub(crate) fn find_level(labels: &[String], case: CaseRule, label: &str) -> Option<usize> {
    let find = |matches: &dyn Fn(&str) -> bool| labels.iter().position(|level| matches(level));
    find(&|level| level == label)
        .or_else(|| find(&|level| case.key(level) == case.key(label)))
        .or_else(|| {
            let number = super::parse_any_number(label)?.to_string();
            find(&|level| level == number)
        })
}

impl Table {
    /// A column's distinct cells just as they are written.
    pub(crate) fn labels(&self, name: &str) -> Result<Levels, InputError> {
        match &self.column(name)?.0 {
            Cells::Numeric(numbers) | Cells::Durations(numbers) => Ok(Levels::of_numbers(numbers)),
            Cells::Text(text) => Ok(Levels::of_text(text)),
            Cells::Factor { levels, codes } => {
                let codes = codes.iter().map(|code| code.unwrap_or(NO_LEVEL)).collect();
                let mut levels = Levels { labels: levels.clone(), codes, case: CaseRule::Keep };
                levels.drop_unused();
                Ok(levels)
            }
            Cells::Labelled { numbers, labels } => Ok(Levels::of_labelled(numbers, labels)),
            Cells::Dates(days) => Ok(Levels::of_dates(days)),
        }
    }

    /// Refuses a label that a column never holds, as a comparison with it would.
    pub fn require_label(&self, name: &str, label: &str) -> Result<(), InputError> {
        if self.column(name)?.may_hold(label) {
            return Ok(());
        }
        Err(self.never(name, &self.labels(name)?, &[label]))
    }

    pub(crate) fn never(&self, name: &str, levels: &Levels, texts: &[&str]) -> InputError {
        let tests_missing = texts.iter().any(|text| super::means_missing(text));
        let advice =
            if tests_missing { ". To test for a missing value, write is.na()" } else { "" };
        self.error(format!(
            "`{name}` is never {}; its values are {}{advice}",
            listed(texts.iter().map(|text| quoted(text))),
            listed(levels.labels.iter().map(|label| quoted(label)))
        ))
    }

    /// Sorts text levels without regard to case, and merges spellings as `case` allows.
    pub(super) fn tidy_levels(
        &self,
        name: &str,
        mut levels: Levels,
        case: CaseRule,
        merges: &mut Vec<LevelMerge>,
    ) -> Result<Levels, InputError> {
        let (labels, counts) = (&levels.labels, levels.counts());
        let mut spellings: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (level, label) in labels.iter().enumerate() {
            spellings.entry(fold(label)).or_default().push(level);
        }
        let mut groups = Vec::new();
        for mut group in spellings.into_values() {
            group.sort_unstable_by_key(|&level| &labels[level]);
            if group.len() == 1 || case == CaseRule::Keep {
                groups.extend(group.into_iter().map(|level| vec![level]));
                continue;
            }
            group.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
            let level = labels[group[0]].clone();
            if !case.merges(&level) {
                let others = group.iter().filter(|&&other| other != group[1]);
                let problem = format!(
                    "differs only in case or form from {}. Write factor({}) to keep them apart, \
                     or pass {option} to make them one level",
                    listed(others.map(|&other| quoted(&labels[other]))),
                    quote_name(name),
                    option = Mention::Text("ignore-case", name)
                );
                return Err(self.cell_error(name, levels.first_row(group[1]), problem));
            }
            let variants = group[1..].iter().map(|&other| labels[other].clone()).collect();
            let merge = LevelMerge { column: name.to_owned(), level, variants };
            if !merges.contains(&merge) {
                merges.push(merge);
            }
            groups.push(group);
        }
        levels.regroup(groups.iter().map(Vec::as_slice));
        levels.case = case;
        Ok(levels)
    }
}
