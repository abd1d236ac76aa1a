//! The summary of a fit with several kinds of event.

use hazbayes_data::{Account, Ties};
use hazbayes_models::Criteria;
use hazbayes_report::Table;
use serde::Serialize;
use serde_json::{Map, Value};

use super::{StateFit, distinct};
use crate::format::{counted, listed, plain, printable, wrapped};
use crate::summary::{counts, criteria_table, facts_text, pareto_note, tables_text};
use crate::{FitSummary, Results};

/// The lists of a transition's summary that the whole summary gathers.
const GATHERED: [&str; 6] =
    ["coefficients", "curves", "groups", "smooths", "hypotheses", "prior_sensitivity"];
/// A transition with fewer events than this, or than this many for each coefficient, gets a note.
const FEW_EVENTS: f64 = 10.0;
const FEW_FOR_A_COEFFICIENT: f64 = 3.0;

/// A multi-state fit's summary. See [`Results`] for its text and JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StateSummary {
    /// The formula.
    pub formula: String,
    /// The states. The first is the one in which most subjects start.
    pub states: Vec<String>,
    /// The value that means no event, if the data have it.
    pub censored: Option<String>,
    /// Rows used.
    pub rows: usize,
    /// Rows left out.
    pub dropped_rows: usize,
    /// Rows that end in a transition.
    pub events: usize,
    /// Grouped if the times of any transition were, and otherwise exact.
    pub ties: Ties,
    /// Whether every quantity of every transition meets its convergence check.
    pub converged: bool,
    /// The same in words, with the remedy if it does not.
    pub verdict: String,
    /// The probability that each interval holds.
    pub level: f64,
    /// In JSON, every transition's coefficients, curves and so on, each with `from` and `to`.
    #[serde(flatten)]
    gathered: Map<String, Value>,
    /// Each transition's count and summary.
    pub transitions: Vec<TransitionSummary>,
    /// LPML, DIC, WAIC and PSIS-LOO, if they were asked for. Pointwise values are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub criteria: Option<Criteria>,
    /// What was read, in detail.
    pub data: Account,
    /// What the transitions' models and draws have in common.
    pub model: StateModel,
    /// What the user should know.
    pub notes: Vec<String>,
}

/// What a [`StateSummary`] says of the whole model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StateModel {
    /// What kind of model it is, in words.
    pub title: String,
    /// γ, if it is fixed at one value in every transition.
    pub fixed_gamma: Option<f64>,
    /// The number of chains.
    pub chains: usize,
    /// The draws of each chain that every transition has.
    pub draws: usize,
}

/// One transition in a [`StateSummary`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TransitionSummary {
    /// The state that it leaves.
    pub from: String,
    /// The state that it enters.
    pub to: String,
    /// How often it happens, counting weights.
    pub count: f64,
    /// The rows spent in the state that it leaves, counting weights.
    pub at_risk: f64,
    /// The summary of its hazard.
    #[serde(flatten)]
    pub fit: FitSummary,
}

impl TransitionSummary {
    /// Its name, as in `ill -> dead`.
    pub fn label(&self) -> String {
        format!("{} -> {}", self.from, self.to)
    }

    /// How its model was set up, without what the whole summary says.
    pub(crate) fn overview(&self, whole: &StateSummary) -> Vec<(&'static str, Vec<String>)> {
        let mut overview = self.fit.overview();
        let is_own = self.fit.formula != whole.formula;
        overview.retain(|(label, _)| *label != "Data" && (is_own || *label != "Formula"));
        overview.insert(0, ("Model", vec![self.fit.model.title.clone()]));
        overview
    }
}

impl StateFit {
    /// The summary.
    pub fn summary(&self) -> StateSummary {
        let (record, account) = (&self.record, self.account());
        let summarise = |(transition, fit): (&super::Transition, &crate::Fit)| TransitionSummary {
            from: record.states[transition.from].clone(),
            to: record.states[transition.to].clone(),
            count: transition.events,
            at_risk: record.at_risk[transition.from],
            fit: fit.summary(),
        };
        let all: Vec<_> = self.transitions().iter().zip(&self.fits).map(summarise).collect();
        let are_competing = all.iter().all(|own| own.from == all[0].from);
        let is_grouped = all.iter().any(|own| own.fit.ties == Ties::Grouped);
        let title = if are_competing { "Competing risks model" } else { "Multi-state model" };
        let ([chains, draws], gamma) = (self.draws_shape(), all[0].fit.model.fixed_gamma);
        let fixed_gamma =
            gamma.filter(|_| all.iter().all(|own| own.fit.model.fixed_gamma == gamma));
        StateSummary {
            model: StateModel { title: title.into(), fixed_gamma, chains, draws },
            formula: record.formula.to_string(),
            states: record.states.clone(),
            censored: record.censored.clone(),
            rows: account.rows,
            dropped_rows: account.dropped_rows(),
            events: account.events,
            ties: if is_grouped { Ties::Grouped } else { Ties::Exact },
            converged: self.converged(),
            verdict: verdict(&all),
            level: all[0].fit.level,
            gathered: gather(all.iter().map(|own| ([&own.from, &own.to], &own.fit)), &GATHERED),
            criteria: self.criteria().map(|all| Criteria { pointwise: Vec::new(), ..*all }),
            data: account.clone(),
            notes: self.notes(&all),
            transitions: all,
        }
    }

    fn notes(&self, all: &[TransitionSummary]) -> Vec<String> {
        let record = &self.record;
        let mut notes = record.account.notes();
        if record.account.right_censored == 0 {
            notes.push(
                "No row is censored: every value is read as a kind of event. If one means no \
                 event, name it with `censored`."
                    .into(),
            );
        }
        for (state, name) in record.states.iter().enumerate() {
            if record.at_risk[state] > 0.0 && all.iter().all(|own| own.from != *name) {
                notes.push(format!(
                    "Nobody is seen to leave `{name}`, where {} spent, so predictions take it \
                     that nobody can.",
                    counted(plain(record.at_risk[state]), "row") + " of follow-up were"
                ));
            }
        }
        for (own, fit) in all.iter().zip(&self.fits) {
            let (label, coefficients) = (own.label(), fit.names().len() as f64);
            if own.count < FEW_EVENTS.max(FEW_FOR_A_COEFFICIENT * coefficients) {
                let events = counted(plain(own.count), "event");
                notes
                    .push(format!("{label} has only {events}, so the prior drives its estimates."));
            }
        }
        notes.extend(merged_notes(all.iter().map(|own| (own.label(), &own.fit.notes[..]))));
        if all.len() > 1 && all.iter().any(|own| own.fit.data.adjustment.is_some()) {
            notes.push(
                "Each transition's intervals are adjusted by themselves. Predictions take the \
                 transitions' errors to be independent of each other."
                    .into(),
            );
        }
        notes.extend(self.criteria().and_then(pareto_note));
        notes
    }
}

/// Each of the transitions' notes once, after the names of those that have it.
pub(crate) fn merged_notes<'a>(
    parts: impl Iterator<Item = (String, &'a [String])> + Clone,
) -> Vec<String> {
    let merge = |note: &String| {
        let concerned = parts.clone().filter(|(_, notes)| notes.contains(note));
        format!("In {}: {note}", listed(concerned.map(|(label, _)| label)))
    };
    distinct(parts.clone().flat_map(|(_, notes)| notes)).into_iter().map(merge).collect()
}

fn verdict(all: &[TransitionSummary]) -> String {
    let failing = all.iter().filter(|own| !own.fit.converged);
    let failing: Vec<_> =
        failing.map(|own| format!("In {}: {}", own.label(), own.fit.verdict)).collect();
    if failing.is_empty() { "Every transition converged.".into() } else { failing.join(" ") }
}

/// Joins the transitions' lists of these names, and marks each item with its `from` and `to`.
/// A curve also gets its transition's `cuts`.
pub(crate) fn gather<'a, T: Serialize + 'a>(
    parts: impl Iterator<Item = ([&'a String; 2], &'a T)>,
    keys: &[&str],
) -> Map<String, Value> {
    let mut gathered = Map::new();
    for ([from, to], part) in parts {
        let mut part = serde_json::to_value(part).expect("results have only text keys");
        for &key in keys {
            let Value::Array(mut items) = part[key].take() else { continue };
            for item in &mut items {
                (item["from"], item["to"]) = (from.clone().into(), to.clone().into());
                if key == "curves" {
                    item["cuts"] = part["cuts"].clone();
                }
            }
            let list = gathered.entry(key).or_insert(Value::Array(Vec::new()));
            list.as_array_mut().expect("it is an array").extend(items);
        }
    }
    gathered
}

impl StateSummary {
    /// The transitions and their counts.
    pub fn table(&self) -> Table {
        let mut table = Table::new(["from", "to", "events", "rows at risk"]);
        for own in &self.transitions {
            table.push([
                own.from.clone(),
                own.to.clone(),
                own.count.to_string(),
                own.at_risk.to_string(),
            ]);
        }
        table
    }

    /// What was fitted to what, as labels that each have some lines of text.
    pub fn overview(&self) -> Vec<(&'static str, Vec<String>)> {
        let mut data = counts(&self.data);
        data.extend(self.censored.iter().map(|value| format!("\"{value}\" means no event")));
        vec![("Formula", vec![self.formula.clone()]), ("Data", data)]
    }
}

impl Results for StateSummary {
    fn to_text(&self) -> String {
        let mut text = format!("{}\n\nTransitions\n{}\n\n", self.model.title, self.table());
        text += &facts_text(self.overview());
        for own in &self.transitions {
            text += &format!("\n== {} ==\n\n", printable(&own.label()));
            text += &(facts_text(own.overview(self)) + &tables_text(own.fit.tables()));
            text += &format!("\n{}", wrapped("", &printable(&own.fit.verdict)));
        }
        text += &tables_text(self.criteria.iter().map(criteria_table).collect());
        text + "\n" + &wrapped("", &printable(&self.verdict))
    }

    fn notes(&self) -> &[String] {
        &self.notes
    }
}
